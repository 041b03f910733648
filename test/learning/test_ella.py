import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from tc_perception.errors import LearningError
from tc_perception.learning.lifelong.ella import ELLA


def related(count, n=40, d=6, rank=2, regression=False, seed=0, gap=1.5):
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(rank, d))
    tasks = []
    for _ in range(count):
        w = rng.normal(size=rank) @ directions
        w /= np.linalg.norm(w)
        X, y = rng.normal(size=(n, d)), np.arange(n) % 2
        if regression:
            tasks.append((X, X @ w + 3 + 0.3 * rng.normal(size=n)))
        else:
            tasks.append((X + gap * np.outer(2 * y - 1, w), y))
    return tasks


def learn(tasks, rows=None, **options):
    ella = ELLA(**options)
    for number, (X, y) in enumerate(tasks):
        ella.fit_task(number, X[:rows], y[:rows])
    return ella


def error_rates(tasks, rows, **options):
    """Held-out error of ELLA, and of each task learned alone."""
    ella = learn(tasks, rows, **options)
    rates = [
        [
            np.mean(model.predict(name, X[rows:]) != y[rows:])
            for model, name in [(ella, number), (learn([(X, y)], rows), 0)]
        ]
        for number, (X, y) in enumerate(tasks)
    ]
    return np.mean(rates, axis=0)


def direct_basis(ella):
    """Least squares on the stacked residuals D^½(θ - Ls), with no Kronecker sums."""
    d, k = ella.basis.shape
    rows, right = [], []
    for name, code in zip(ella.tasks, ella.state()["codes"], strict=True):
        model = ella.task_model(name)
        half = np.linalg.cholesky(model.times(np.eye(d))).T
        rows.append(np.einsum("ra,j->raj", half, code).reshape(d, d * k))
        right.append(half @ model.theta)
    rows.append(np.diag(np.sqrt(len(ella.tasks) * ella.basis_penalty * model.units.repeat(k))))
    right.append(np.zeros(d * k))
    return np.linalg.lstsq(np.vstack(rows), np.hstack(right), rcond=None)[0].reshape(d, k)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("n", [4, 40])
def test_the_update_is_the_direct_solution_also_after_relearning(regression, n):
    tasks = related(9, n, regression=regression)
    ella = ELLA(regression=regression, basis_penalty=1e-3)
    for name, task in zip([0, 1, 0, 2, 3, 4, 1, 5, 4], tasks, strict=True):
        ella.fit_task(name, *task)
        np.testing.assert_allclose(ella.basis, direct_basis(ella), atol=1e-7)
    assert ella.tasks == list("012345")


def test_the_first_tasks_seed_the_columns_and_a_task_without_signal_does_not():
    first, second = related(2)
    ella = learn([first, (np.ones((40, 6)), first[1]), second], k=2)
    np.testing.assert_array_equal(ella.state()["codes"], [[1, 0], [0, 0], [0, 1]])
    np.testing.assert_allclose(ella.basis[:, 1], ella.task_model(2).theta, atol=5e-3)


def test_without_shrinkage_the_weights_are_the_basis_times_the_code():
    ella = learn(related(8), shrinkage=False)
    np.testing.assert_allclose(ella.weights(5)[0], ella.basis @ ella.code(5))


def test_relearning_forgets_even_data_on_a_huge_scale():
    tasks = related(3)
    ella = learn([*tasks[:2], (tasks[2][0] * 1e9, 1 - tasks[2][1])]).fit_task(2, *tasks[2])
    np.testing.assert_allclose(ella.basis, learn(tasks).basis, atol=1e-9)


@settings(max_examples=20)
@given(st.integers(0, 999), st.booleans(), st.sampled_from([4, 40]))
def test_scale_offset_and_constant_columns_change_nothing(seed, regression, n):
    rng = np.random.default_rng(seed)
    scale, offset = 10 ** rng.uniform(-12, 12, 6), rng.uniform(-1e3, 1e3, 6)
    gain = 1e4 if regression else 1

    def rescaled(X):
        return np.column_stack([(X + offset) * scale, np.tile([1, 0, 0.1], (len(X), 1))])

    tasks = related(6, n, regression=regression, seed=seed)
    plain = learn(tasks, regression=regression)
    other = learn([(rescaled(X), y * gain) for X, y in tasks], regression=regression)
    for number, (X, _) in enumerate(tasks):
        scores = other.decision_function(number, rescaled(X)) / gain
        np.testing.assert_allclose(scores, plain.decision_function(number, X), atol=2e-2)
        assert not other.weights(number)[0][6:].any()


def test_a_feature_that_varies_only_in_later_tasks_gets_no_wild_weight():
    tasks = related(12, regression=True)
    for X, _ in tasks[:3]:
        X[:, 0] = 0
    ella = learn(tasks, regression=True)
    assert max(abs(ella.weights(number)[0][0]) for number in range(12)) < 1.5


@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], [0.0, 1.0], [False, True], ["closed", "open"]])
@pytest.mark.parametrize("dtype", [None, object])
def test_any_two_labels_come_back_as_given(labels, dtype):
    ((X, y),) = related(1, gap=5)
    named = np.array(labels, dtype=dtype)[y]
    ella = ELLA().fit_task("door", X.tolist(), named)
    weights, bias = ella.weights("door")
    assert ella.predict("door", X).tolist() == named.tolist()
    assert ella.classes("door").tolist() == labels
    np.testing.assert_allclose(ella.decision_function("door", X), X @ weights + bias)
    np.testing.assert_allclose(ella.predict_proba("door", X).sum(axis=1), 1)
    assert (ella.predict_proba("door", X).argmax(axis=1) == y).all()
    assert ella.predict("door", X[:0]).shape == (0,)


def test_few_shot_tasks_gain_from_related_ones():
    shared, alone = error_rates(related(12, 120, d=324, gap=2.5), rows=20)
    assert shared < 0.5 * alone


def test_tasks_that_the_basis_cannot_hold_lose_little():
    tasks = related(20, 300, d=20, rank=20)
    shared, alone = error_rates(tasks, rows=100)
    assert shared < alone + 0.01
    assert error_rates(tasks, rows=100, shrinkage=False)[0] > alone + 0.05


def test_noiseless_and_constant_regressions_are_recovered():
    rng = np.random.default_rng(0)
    X, truths = rng.normal(size=(30, 5)), [np.zeros(5), *rng.normal(size=(6, 5)), np.zeros(5)]
    ella = learn([(X, X @ w + 7) for w in truths], regression=True)
    for number, w in enumerate(truths):
        np.testing.assert_allclose(ella.predict(number, X), X @ w + 7, atol=1e-4)


def test_identical_tasks_do_not_break_the_basis():
    ((X, y),) = related(1, gap=5)
    ella = learn([(X, y)] * 8, sparsity=0)
    assert (ella.predict(7, X) == y).all()


def through_npz(ella):
    file = io.BytesIO()
    np.savez(file, **ella.state())
    file.seek(0)
    return ELLA.from_state(np.load(file, allow_pickle=False))


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("saved", [0, 1, 5])
def test_a_loaded_model_predicts_the_same_and_goes_on_learning(regression, saved):
    tasks = related(7, regression=regression)
    ella = learn(tasks[:saved], k=2, regression=regression, ridge=0.02)
    loaded, X = through_npz(ella), tasks[0][0]
    for name in ella.tasks:
        assert (loaded.decision_function(name, X) == ella.decision_function(name, X)).all()
    for model in (ella, loaded):
        model.fit_task("new", *tasks[5]).fit_task(0, *tasks[6])
    np.testing.assert_allclose(loaded.predict("new", X), ella.predict("new", X), atol=1e-7)
    np.testing.assert_allclose(loaded.basis, ella.basis, atol=1e-7)


def test_every_damaged_array_is_refused():
    state = learn(related(4)).state()
    for key, array in state.items():
        spoilt = [None, array[None], array.astype(object), np.full(array.shape, np.nan)]
        if array.ndim:
            spoilt.append(array[1:])
        for value in spoilt:
            with pytest.raises(LearningError):
                ELLA.from_state({**state, key: value})
    for key in ("version", "ridge", "noise", "ranks", "common_variance"):
        with pytest.raises(LearningError):
            ELLA.from_state({**state, key: -state[key]})
    with pytest.raises(LearningError, match="mapping"):
        ELLA.from_state([])


X4, Y4 = np.arange(24.0).reshape(4, 6), [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("name", "X", "y", "message"),
    [
        (None, X4, Y4, "name"),
        ("", X4, Y4, "name"),
        (0, X4[0], Y4, "table"),
        (0, X4[:, :5], Y4, "share 6 features"),
        (0, X4[:1], [0], "at least 2"),
        (0, X4 * np.nan, Y4, "NaN"),
        (0, X4 * 1e200, Y4, "beyond"),
        (0, X4 * 1j, Y4, "real numbers"),
        (0, [[1, 2], [3]], Y4, "real numbers"),
        (0, "text", Y4, "real numbers"),
        (0, X4, Y4[:3], "4 rows"),
        (0, X4, [1, 1, 1, 1], "exactly 2 classes"),
        (0, X4, [0, 1, 2, 3], "regression=True"),
        (0, X4, [0, np.nan, 0, np.nan], "none missing"),
        (0, X4, [0, None, 0, None], "label"),
    ],
)
def test_bad_examples_are_refused_and_change_nothing(name, X, y, message):
    ella = learn(related(2))
    before = ella.state()
    with pytest.raises(LearningError, match=message):
        ella.fit_task(name, X, y)
    np.testing.assert_equal(ella.state(), before)


@pytest.mark.parametrize(
    "options",
    [{"k": 0}, {"k": 2.5}, {"ridge": 0}, {"sparsity": -1}, {"basis_penalty": np.nan}],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(LearningError, match=next(iter(options))):
        ELLA(**options)


def test_bad_queries_and_oversized_problems_are_refused():
    ella = learn(related(1, regression=True), regression=True)
    with pytest.raises(LearningError, match="not been learned"):
        ella.predict("door", X4)
    with pytest.raises(LearningError, match="share 6 features"):
        ella.predict(0, X4.T)
    with pytest.raises(LearningError, match="no class probabilities"):
        ella.predict_proba(0, X4)
    with pytest.raises(LearningError, match="smaller k"):
        ELLA().fit_task(0, np.eye(2, 100_000), [0, 1])


def test_land_mine_gains_over_single_tasks(shared_data):
    table = dict(np.load(shared_data / "tables" / "landmine.npz"))
    tasks = [
        (table["X"][m], table["y"][m]) for m in table["task"] == np.unique(table["task"])[:, None]
    ]
    rng, gains = np.random.default_rng(0), []

    def auc(ella, name, X, y):
        scores = ella.decision_function(name, X)
        return mannwhitneyu(scores[y > 0], scores[y == 0])[0] / y.sum() / (y == 0).sum()

    for _ in range(5):
        halves = [np.array_split(rng.permutation(len(y)), 2) for _, y in tasks]
        train, test = (
            [(X[half[i]], y[half[i]]) for (X, y), half in zip(tasks, halves, strict=True)]
            for i in (0, 1)
        )
        ella = learn(train)
        gains += [
            auc(ella, i, *held) - auc(learn([train[i]]), 0, *held) for i, held in enumerate(test)
        ]
    assert np.mean(gains) > 0.005
