import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from tc_perception.cli import cli
from tc_perception.layout import Layout
from tc_perception.offline.evaluation import evaluate, folds, trials
from tc_perception.offline.training.dataset import Dataset
from tc_perception.settings import TrainSettings
from tc_perception.storage.snapshot import Profile, Session, Snapshot
from tc_perception.storage.store import SnapshotStore
from world import entry, refusal, run, write_data


@pytest.fixture(autouse=True)
def short_curves(monkeypatch):
    monkeypatch.setattr(trials, "SHOTS", (2,))
    monkeypatch.setattr(trials, "DRAWS", 1)


def noise(*runs, beams=0):
    """A data set of unlike views, from runs of (session, label, count)."""
    layout = Layout.of("grid", beams)
    rows = [(session, label) for session, label, count in runs for _ in range(count)]
    X = np.random.default_rng(0).random((len(rows), layout.width), np.float32)
    snapshots = [
        Snapshot(str(n), label, Session(session, session), n, Profile(layout), X[n], id=n + 1)
        for n, (session, label) in enumerate(rows)
    ]
    return Dataset(snapshots, X, np.uint8(X[:, :300] * 255), layout)


def stored(path, entries):
    with SnapshotStore(path, create=True) as store:
        store.add(entries)
    return path


def parsed(path):
    """A page's tags, the addresses in them, and its text."""
    tags, addresses, text = set(), [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            addresses.extend(value for name, value in attributes if name in ("src", "href"))

        def handle_data(self, data):
            text.append(data)

    Reader().feed(path.read_text())
    return tags, addresses, re.sub(r"\s+", " ", "".join(text))


@given(
    st.lists(
        st.tuples(
            st.sampled_from("abcdefgh"),
            st.sampled_from(["open", "closed", "person"]),
            st.integers(1, 9),
        ),
        max_size=12,
    )
)
def test_each_snapshot_is_tested_once_and_never_with_its_session_unless_that_is_said(runs):
    dataset = noise(("a", "open", 4), ("b", "closed", 4), *runs)
    split, sessions = folds.split(dataset), folds.sessions_of(dataset)
    labels = np.array([snapshot.label for snapshot in dataset.snapshots])
    tested = np.sort(np.concatenate([fold.test for fold in split.folds]))
    assert tested.tolist() == np.flatnonzero(labels != "person").tolist()
    for taught, others, test in split.folds:
        assert not set(test) & {*taught, *others}
        assert set(labels[taught]) == {"open", "closed"}
        whole = set(sessions[test[~np.isin(labels[test], split.by_time)]])
        assert not whole & set(sessions[others])
        assert not whole & set(sessions[taught[~np.isin(labels[taught], split.by_time)]])


def test_one_session_is_cut_into_stretches_for_each_label():
    split = folds.split(noise(("a", "open", 10), ("a", "closed", 5)))
    assert split.by_time == ["closed", "open"]
    assert [fold.test.tolist() for fold in split.folds[:2]] == [[0, 1, 10], [2, 3, 11]]


def test_only_the_label_that_has_one_session_is_held_out_by_time():
    runs = [(session, label, 4) for session in "ab" for label in ("open", "closed")]
    assert folds.split(noise(*runs, ("a", "no_door", 4))).by_time == ["no_door"]


def test_a_few_stray_snapshots_are_no_session_to_teach_from():
    runs = [(name, label, n) for name, n in (("a", 30), ("b", 3)) for label in ("open", "closed")]
    assert folds.split(noise(*runs)).by_time == ["closed", "open"]


def test_a_near_copy_of_a_tested_snapshot_is_not_taught():
    dataset = noise(("a", "open", 10), ("a", "closed", 10))
    dataset.grids[7] = dataset.grids[0] ^ 1
    split = folds.split(dataset)
    assert set(range(20)) - {*split.folds[0].taught, *split.folds[0].test} == {7}
    assert not split.duplicates_kept
    dataset.grids[:10] = dataset.grids[0]
    assert folds.split(dataset).duplicates_kept


@pytest.mark.parametrize("near", ["open", "closed"])
def test_the_sonar_threshold_is_learned_in_either_direction(near):
    dataset = noise(("a", "open", 10), ("a", "closed", 10), ("a", "no_door", 5), beams=24)
    dataset.X[:, 300] = [0.3 if s.label == near else 0.8 for s in dataset.snapshots]
    fold = folds.split(dataset).folds[0]
    answers = trials.Trials(dataset).sonar(fold, ["closed", "open"])
    assert answers["guess"].tolist() == ["open", "open", "closed", "closed"]


def test_scores_count_a_rare_class_in_full_and_unknown_as_no_answer():
    answers = np.zeros(4, trials.ANSWER)
    answers["truth"] = "open", "open", "open", "closed"
    answers["guess"] = "open", "open", "closed", "open"
    answers["label"] = "open", "open", "closed", "unknown"
    assert trials.scores(answers, ["closed", "open"]) == pytest.approx(
        {
            "error": 2 / 3,
            "pair_error": 2 / 3,
            "answered": 0.75,
            "confident_wrong": 0.25,
            "false_closed": 1,
        }
    )


def test_the_report_stands_alone_and_shows_a_wrong_label_as_the_worst_mistake(tmp_path):
    data = write_data(tmp_path / "door.db")
    stored(data, [entry("open", 300, "second", looks="closed")])
    result = run("evaluate", "--data", data, "--out", tmp_path / "report.html")
    assert result["held_out"]["by"] == "session"
    assert list(result["methods"]) == ["this model", "plain KNN", "front-sonar threshold"]
    assert list(result["encoders"]) == ["grid", "edges"]
    assert sum(sum(row.values()) for row in result["confusion"].values()) == 49
    worst = result["mistakes"][0]
    assert (worst["id"], worst["guess"]) == (49, "closed")
    assert 9 <= worst["nearest"] <= 16  # A closed door of the other session.
    assert len(result["clusters"]["transfer_matrix"]) == 2
    tags, addresses, text = parsed(tmp_path / "report.html")
    assert "script" not in tags
    assert addresses and all(address.startswith("data:") for address in addresses)
    assert text.index(result["verdict"]["headline"]) < text.index("Baselines")
    assert "Nothing to show" not in text


def test_labels_that_mean_nothing_are_not_ready(tmp_path):
    entries = [
        entry(label, 50 * number + seed, session, 0, looks="closed")
        for number, (session, label) in enumerate((s, n) for s in "ab" for n in ("open", "closed"))
        for seed in range(10)
    ]
    assert evaluate.evaluate(stored(tmp_path / "d.db", entries))["verdict"]["grade"] == "poor"


def test_labels_stay_text_and_empty_sections_say_why(tmp_path):
    looks = {"<script>$\\x{$": "open", "_門&amp;": "closed"}
    entries = [entry(name, n, "<i>", 0, looks=looks[name]) for name in looks for n in range(5)]
    data, out = stored(tmp_path / "d.db", entries), tmp_path / "r.html"
    arguments = ["--data", data, "--out", out, "--task", "things", "--encoder", "edges"]
    said = CliRunner().invoke(cli, ["evaluate", *map(str, arguments)]).output
    assert "only one session" in said and "model with edges" in said
    tags, _, text = parsed(out)
    assert not tags & {"script", "i"}
    for words in (*looks, "Encoder: edges", "no support tasks", "no sonar here", "so no ring"):
        assert words in text


def test_large_data_is_sampled_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate, "MAX_SNAPSHOTS", 24)
    result = evaluate.evaluate(write_data(tmp_path / "d.db"), None, TrainSettings(learner="paper"))
    assert (result["snapshots"], result["tested"]) == (48, 24)
    assert "24 of the 48" in result["notes"][0]


def test_waiting_and_deleted_snapshots_do_not_count_toward_enough(tmp_path):
    entries = [entry(label, seed) for label in ("open", "closed") for seed in range(5)]
    entries[0] = replace(entries[0][0], pending=True), entries[0][1]
    entries[1] = replace(entries[1][0], deleted=True), entries[1][1]
    said = refusal("evaluate", "--data", stored(tmp_path / "d.db", entries))
    assert "Too few snapshots" in said and "3 open" in said


@pytest.mark.parametrize("command", ["evaluate", "review"])
def test_only_a_page_is_overwritten(command, sonar_model):
    data = sonar_model.with_suffix(".db")
    for out in (data, sonar_model):
        before = out.read_bytes()
        assert "not an HTML page" in refusal(command, "--data", data, "--out", out)
        assert out.read_bytes() == before
    assert "Cannot write" in refusal(command, "--data", data, "--out", data.parent)
