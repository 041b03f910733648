import pytest

from tc_perception.errors import SettingsError
from tc_perception.offline.training.tasks import door_tasks, support_tasks
from tc_perception.storage.tasks import DOOR, load_tasks
from world import entry

CLEAN = "tasks:\n  answer: [yes, no]\n  presence:\n    door: [open, closed]\n    wall: no_door\n"


def snapshots(*groups):
    return [
        entry(label, seed, session, 0, door=door)[0]
        for label, session, door in groups
        for seed in range(5)
    ]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# My tasks\n---\n\n{CLEAN.upper()}\n\n".encode(),
    ],
)
def test_a_task_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "t.yaml").write_bytes(saved)
    assert {name: task.classes for name, task in load_tasks(tmp_path / "t.yaml").items()} == {
        "answer": {"yes": "yes", "no": "no"},
        "presence": {"open": "door", "closed": "door", "no_door": "wall"},
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "must hold `tasks:`"),
        ("tasks:\n\ta: [x, y]", "line 2"),
        ("tasks: {a: [x]}", "two classes"),
        ("tasks: {a: x}", "list of labels"),
        ("tasks: {a: {p: [x], q: [x]}}", "two classes"),
        ("tasks:\n  a: [x, y]\n  a: [y, z]", "second time on line 3"),
        ("tasks: {a: [x, unknown]}", "cannot be a label"),
        ("tasks: " + "[" * 50_000, "nested"),
        ("#" * 300_000, "limit"),
        ("tasks: &a {b: *a}", "t.yaml"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_task_file_is_refused_with_its_cause(tmp_path, text, words):
    (tmp_path / "t.yaml").write_text(text)
    with pytest.raises(SettingsError, match=words):
        load_tasks(tmp_path / "t.yaml")


def test_one_session_is_never_set_against_another():
    apart = snapshots(("open", "a", ""), ("closed", "b", ""), ("bin", "c", ""), ("coat", "d", ""))
    assert support_tasks(DOOR, {}, apart) == []


def test_support_tasks_come_from_doors_sessions_and_other_labels():
    data = snapshots(
        *(
            (label, s, door)
            for label in ("open", "closed")
            for s, door in (("a", "lab"), ("b", "hall"))
        ),
        ("bin", "a", ""),
        ("coat", "a", ""),
        ("open", "c", "attic"),
    )
    names = [task.name for task in support_tasks(DOOR, {}, data)]
    assert names == ["door in a (a)", "door in b (b)", "door at hall", "door at lab", "bin or coat"]
    assert [task.door for task in door_tasks(DOOR, data)] == ["hall", "lab"]
