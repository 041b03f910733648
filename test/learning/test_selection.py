import numpy as np
import pytest

from tc_perception.errors import LearningError
from tc_perception.learning.lifelong.ella import ELLA
from tc_perception.learning.lifelong.task_selection import (
    SELECTORS,
    TARGET_FIT,
    TARGET_INFORMATION,
    fit_pilots,
    rank_tasks,
)

WIDTH = 8


def along(axis, seed, n=60, regression=False):
    """A task that depends on one feature."""
    rng = np.random.default_rng([axis, seed])
    X, y = rng.normal(size=(n, WIDTH)), np.arange(n) % 2
    X[:, axis] += 3 * y
    return X, (y + 0.1 * rng.normal(size=n) if regression else y)


def learned(axes, **options):
    ella = ELLA(**options)
    for number, axis in enumerate(axes):
        ella.fit_task(number, *along(axis, number, regression=ella.regression))
    return ella


def scores(ranking):
    return {task.name: task.score for task in ranking}


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("k", [1, 2, 4])
@pytest.mark.parametrize("n", [4, 60])
def test_the_shortcuts_equal_the_log_determinants(regression, k, n):
    ella = learned([0, 1, 2, 3, 0, 1], k=k, regression=regression, basis_penalty=1e-3)
    candidates = {f"axis {axis}": along(axis, 99, n, regression) for axis in range(5)}
    models = fit_pilots(ella, list(candidates.items()))
    units, eye = models[0].units, np.eye(WIDTH)

    def term(model, code):
        return np.kron(np.outer(code, code), model.in_units(units).times(eye))

    before = 7e-3 * np.kron(np.eye(k), np.diag(units))
    for name, code in zip(ella.tasks, ella.state()["codes"], strict=True):
        before += term(ella.task_model(name), code)
    psi = np.kron(ella.code(0)[:, None], eye)

    def entropies(matrix):
        target = psi.T @ np.linalg.solve(matrix, psi)
        return np.array([-np.linalg.slogdet(matrix)[1], np.linalg.slogdet(target)[1]]) / 2

    general = scores(rank_tasks(ella, candidates, "infomax"))
    targeted = scores(rank_tasks(ella, candidates, "targeted", target=0))
    for name, model in zip(candidates, models, strict=True):
        after = before + term(model, model.encode(ella.basis, ella.sparsity)[0])
        gains = entropies(before) - entropies(after)
        np.testing.assert_allclose([general[name], targeted[name]], gains, atol=1e-6)


@pytest.mark.parametrize("axes", [[0], [0, 1, 0, 1]])
def test_diversity_takes_what_the_basis_lacks(axes):
    ranking = rank_tasks(learned(axes, k=2), {"known": along(0, 50), "new": along(5, 50)})
    assert [task.name for task in ranking] == ["new", "known"]
    assert ranking[0].novelty > 0.8 > 0.3 > ranking[1].novelty


def test_diversity_plus_plus_draws_in_proportion_to_the_loss():
    ella, rng = learned([0, 1], k=2), np.random.default_rng(0)
    candidates = {"known": along(0, 50), "new": along(5, 50)}
    losses = scores(rank_tasks(ella, candidates, "diversity"))
    firsts = [rank_tasks(ella, candidates, "diversity++", seed=rng)[0].name for _ in range(400)]
    expected = losses["known"] / sum(losses.values())
    assert firsts.count("known") / 400 == pytest.approx(expected, abs=0.04)
    assert "known" in firsts


@pytest.mark.parametrize(
    ("axes", "measure"), [([], TARGET_FIT), ([4], TARGET_FIT), ([0, 1], TARGET_INFORMATION)]
)
@pytest.mark.parametrize("axis", [0, 1])
def test_targeted_takes_the_relative_of_the_target(axes, measure, axis):
    candidates = {"0": along(0, 50), "1": along(1, 50), "7": along(7, 50)}
    best = rank_tasks(learned(axes, k=2), candidates, "targeted", target=along(axis, 60))[0]
    assert (best.name, best.measure) == (str(axis), measure)


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize("axes", [[], [0], [0, 1, 2, 0]])
def test_a_blank_candidate_is_last_and_the_model_is_untouched(selector, axes):
    ella = learned(axes)
    before = ella.state()
    blank = (np.ones((4, WIDTH)), [0, 1, 0, 1])
    candidates = {"blank": blank, "real": along(0, 50)}
    ranking = rank_tasks(ella, candidates, selector, target=along(0, 60))
    assert [task.name for task in ranking] == ["real", "blank"]
    assert np.isfinite(rank_tasks(ella, {"blank": blank}, selector, target=blank)[0].score)
    assert rank_tasks(ella, {}, selector, target=blank) == []
    np.testing.assert_equal(ella.state(), before)


@pytest.mark.parametrize("selector", SELECTORS)
def test_scores_ignore_scale_and_constant_columns_and_survive_saving(selector):
    def ranking(change):
        ella = ELLA(k=2)
        for number, axis in enumerate([0, 1, 2, 0]):
            ella.fit_task(number, *change(*along(axis, number)))
        candidates = {str(axis): change(*along(axis, 50)) for axis in range(4)}
        return scores(rank_tasks(ELLA.from_state(ella.state()), candidates, selector, target=0))

    scale = np.logspace(-9, 9, WIDTH)
    changed = ranking(lambda X, y: (np.column_stack([(X + 50) * scale, np.ones(len(X))]), y))
    assert changed == pytest.approx(ranking(lambda X, y: (X, y)), rel=1e-4, abs=1e-7)


@pytest.mark.parametrize(
    ("candidates", "options", "message"),
    [
        ({}, {"selector": "best"}, "Choose infomax"),
        ({}, {"selector": "targeted"}, "needs a target"),
        ({}, {"selector": "targeted", "target": "door"}, "not been learned"),
        ({}, {"selector": "targeted", "target": 1.5}, "The target must be a pair"),
        ({"hall": along(0, 0)}, {"selector": "diversity++", "seed": -1}, "seed"),
        ([along(0, 0)], {}, "mapping"),
        ({"hall": np.eye(2)}, {}, "'hall' must be a pair"),
        ({"hall": (np.eye(2), [0, 1])}, {}, "'hall'.*share 8 features"),
        ({"hall": (np.eye(2, WIDTH), [1, 1])}, {}, "'hall'.*2 classes"),
    ],
)
def test_bad_requests_are_refused(candidates, options, message):
    with pytest.raises(LearningError, match=message):
        rank_tasks(learned([0]), candidates, **options)
