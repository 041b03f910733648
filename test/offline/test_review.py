import html
import os
import pty
import re
import select
import shlex
import subprocess
import sys
import termios
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tc_perception.errors import SettingsError
from tc_perception.offline.ingest.importing import import_source
from tc_perception.offline.review.changes import format_ids, parse_ids
from tc_perception.offline.review.listing import list_snapshots
from tc_perception.offline.review.terminal import ECHO, half_blocks
from tc_perception.storage.store import SnapshotStore
from world import entry, refusal, run, write_data


@pytest.fixture
def data(tmp_path, monkeypatch):
    """1-8 and 17-24 are open, 9-16 and 25-32 closed; 33 and 34 are waiting."""
    monkeypatch.chdir(tmp_path)
    path = write_data(tmp_path / "it's a.db", labels=("open", "closed"))
    add(
        path,
        entry("", 1, looks="closed", pending=True, source="looked <odd>"),
        entry("closed", 2, looks="open", pending=True, source="the robot was blocked"),
    )
    return path


def add(path, *entries):
    with SnapshotStore(path, create=True) as store:
        return store.add(entries)


def standings(path):
    with SnapshotStore(path) as store:
        everything = store.snapshots(pending=True, deleted=True)
        return {s.id: (s.label, s.pending, s.deleted) for s in everything}


def ids(cards):
    return [card["id"] for card in cards]


@given(st.sets(st.integers(1, 40), min_size=1))
def test_ids_survive_being_written(chosen):
    assert parse_ids(format_ids(chosen)) == sorted(chosen)


@pytest.mark.parametrize("text", ["", "a", "5-3", "1-", "-1", "1.5", "1-99999999999", "9" * 30])
def test_bad_ids_are_refused(text):
    with pytest.raises(SettingsError):
        parse_ids(text)


def test_wrong_labels_come_first_and_the_queue_is_apart(data):
    run("review", "--data", data, "--relabel", "closed", "3", "--relabel", "open", "28")
    result = run("review", "--data", data)
    assert set(ids(result["labelled"][:2])) == {3, 28}
    assert result["suspects"] == 2
    waiting = [(card["id"], card["guess"], card["suspect"]) for card in result["waiting"]]
    assert waiting == [(33, "closed", False), (34, "open", True)]


def test_near_copies_do_not_vouch_for_each_other(data):
    snapshot, picture = entry("open", 7, "third", looks="closed")
    wrong = add(data, *((replace(snapshot, key=str(n)), picture) for n in range(5)))
    assert sorted(ids(run("review", "--data", data)["labelled"][:5])) == wrong


def test_flipped_labels_of_real_photos_come_first(shared_data, tmp_path):
    import_source(shared_data / "doors" / "bus_video", tmp_path / "d.db")
    flipped = np.random.default_rng(0).choice(np.arange(1, 109), 6, replace=False).tolist()
    with SnapshotStore(tmp_path / "d.db") as store:
        for number in flipped:
            store.relabel([number], "open" if store.standing(number)[0] == "closed" else "closed")
        first = list_snapshots(store, limit=8).sections["labelled"]
    assert set(flipped) <= {card.snapshot.id for card in first}


def test_changes_are_made_and_told(data):
    options = (
        "--relabel",
        "No Door",
        "1-2,33",
        "--accept",
        "34,5",
        "--delete",
        "9",
        "--delete",
        "10",
    )
    result = run("review", "--data", data, *options)
    assert result["changed"] == [
        {"ids": [1, 2], "was": "open", "now": "no_door"},
        {"ids": [9, 10], "was": "closed", "now": "closed (deleted)"},
        {"ids": [33], "was": "no label (waiting)", "now": "no_door"},
        {"ids": [34], "was": "closed (waiting)", "now": "closed"},
    ]
    assert (result["unchanged"], result["new_labels"], result["waiting"]) == ([5], ["no_door"], 0)
    assert run("review", "--data", data)["deleted"] == []
    assert ids(run("review", "--data", data, "--deleted")["deleted"]) == [9, 10]
    run("review", "--data", data, "--restore", "9")
    assert [standings(data)[number][2] for number in (9, 10)] == [False, True]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--restore", "99"), "no snapshot 99"),
        (("--accept", "33"), "no label to accept"),
        (("--relabel", "unknown", "2"), "cannot be a label"),
        (("--confirm", "33"), "no label to accept"),
        (("--assign", "a", "2", "--assign", "b", "2"), "two for 2"),
        (("--assign", "a\n b", "2"), "printable"),
        (("--delete", "1"), "two for 1"),
        (("--delete", "4", "--restore", "4"), "two for 4"),
    ],
)
def test_one_bad_change_stops_them_all(data, options, cause):
    before = standings(data)
    said = refusal("review", "--data", data, "--relabel", "closed", "1", *options)
    assert cause in said and "Nothing changed" in said
    assert standings(data) == before


def test_pages_and_labels_narrow_the_list(data):
    options = "review", "--data", data, "--label", "Open", "--limit", 10
    pages = [ids(run(*options, "--page", page)["labelled"]) for page in (1, 2)]
    assert sorted(pages[0] + pages[1]) == [*range(1, 9), *range(17, 25)]
    assert "the last is 2" in refusal(*options, "--page", 3)
    assert "has: closed, open" in refusal("review", "--data", data, "--label", "shelf")


def test_a_door_is_assigned_and_chosen(data, doors_file):
    review = "review", "--data", data
    result = run(*review, "--doors", doors_file, "--assign", "LAB", "1-2,33")
    assert result["changed"][0] == {"ids": [1, 2], "was": "open at no door", "now": "open at lab"}
    assert "It has: lab" in refusal(*review, "--doors", doors_file, "--assign", "lap", "3")
    assert run(*review, "--assign", "lap", "3", "--assign", "", "2")["new_doors"] == ["lap"]
    chosen = run(*review, "--door", "Lab")
    assert (ids(chosen["labelled"]), ids(chosen["waiting"])) == ([1], [33])
    assert run(*review, "--door", "")["totals"] == {"waiting": 1, "labelled": 30, "deleted": 0}
    assert "has: lab, lap" in refusal(*review, "--door", "attic")


def test_a_confirmed_label_is_no_suspect_until_it_changes(data):
    review = "review", "--data", data
    unusual = add(data, *(entry("closed", n, "third", looks="open", door="bay") for n in range(3)))
    listing = run(*review)
    assert listing["suspects"] == 3 and "At bay, several" in listing["notes"][0]
    assert (
        run(*review, "--confirm", format_ids(unusual))["changed"][0]["now"] == "closed (confirmed)"
    )
    listing = run(*review)
    assert (listing["suspects"], listing["notes"]) == (0, [])
    run(*review, "--relabel", "ajar", unusual[0])
    assert [card["id"] for card in run(*review)["labelled"] if card["suspect"]] == unusual[:1]


def test_the_robots_labels_can_be_seen_alone_and_stay_its_own_until_confirmed(data):
    review = "review", "--data", data
    own = add(data, *(entry("open", n, "third", self_labelled=True) for n in range(2)))
    result = run(*review, "--confirm", own[0], "--assign", "lab", own[1])
    assert result["changed"][0]["was"] == "open (the robot's label)"
    assert ids(run(*review, "--self-labelled")["labelled"]) == own[1:]


def test_the_page_keeps_its_choices_until_they_are_made(data, page):
    door = "it's <b>"
    run("review", "--data", data, "--assign", door, "1-4")
    run("review", "--data", data)
    page.goto(data.with_name("review.html").as_uri())
    command = page.locator("#command")

    def card(number):
        return page.locator(f".card[data-id='{number}']")

    for number, text in (
        (1, "delete"),
        (1, "confirm"),
        (2, "closed"),
        (3, "delete"),
        (3, "delete"),
    ):
        card(number).get_by_role("button", name=text).click()
    card(33).get_by_role("combobox").select_option(label=f"move to {door}")
    card(33).get_by_role("button", name="closed").click()
    chosen = command.input_value()
    page.reload()
    assert command.input_value() == chosen and page.locator("[aria-pressed=true]").count() == 3
    page.locator("#door").select_option(door)
    assert page.locator(".card:visible").count() == 4 and command.input_value() == chosen

    changed = run(*shlex.split(chosen)[1:])["changed"]
    assert [(change["ids"], change["now"]) for change in changed] == [
        ([1], "open (confirmed)"),
        ([2], "closed"),
        ([33], f"closed at {door}"),
    ]
    card(4).get_by_role("button", name="delete").click()
    run("review", "--data", data)
    page.reload()
    assert shlex.split(command.input_value())[4:] == ["--delete", "4"]
    page.get_by_role("button", name="clear choices").click()
    page.reload()
    assert command.input_value() == ""


def test_the_page_keeps_text_as_text_and_quotes_its_command(data):
    label = "<b>'$x;\""
    add(data, entry(label, 1, looks="open"))
    run("review", "--data", data)
    page = data.with_name("review.html").read_text()
    assert "<odd>" not in page and label not in page
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="(.*?)"', page))
    start = html.unescape(re.search(r'data-start="(.*?)"', page)[1])
    option = html.unescape(re.search(r'data-id="33" data-option="(.*?)"', page)[1])
    run(*shlex.split(f"{start} {option} 33")[1:])
    assert standings(data)[33] == (label, False, False)


def test_a_queue_alone_takes_its_suggestions_from_a_model(tmp_path, sonar_model):
    queue = tmp_path / "queue.db"
    add(queue, *(entry("", 1, beams=beams, looks="open", pending=True) for beams in (24, 0)))
    options = "review", "--data", queue, "--out", tmp_path / "r.html"
    assert "--model" in run(*options)["notes"][0]
    waiting = run(*options, "--model", sonar_model)["waiting"]
    assert [card["guess"] for card in waiting] == ["open", None]


def test_mixed_sensors_and_a_lone_label_can_be_reviewed(data):
    _, lone = add(data, entry("open", 9, beams=0), entry("no_door", 9))
    result = run("review", "--data", data)
    assert result["suspects"] == 0
    assert [card["id"] for card in result["labelled"] if not card["guess"]] == [lone]


def test_the_terminal_ring_has_the_left_beam_on_the_left():
    snapshot, picture = entry("open", 0)
    metres = np.where(np.arange(24) == 6, 4.5, 0)
    text = half_blocks(replace(snapshot, ranges=metres), picture, 90, 15)
    width = text.plain.index("\n")
    assert width <= 90 and text.plain.count("\n") == 15
    echoes = [s.start % (width + 1) for s in text.spans if s.style.color.triplet == ECHO]
    assert echoes and all(width - 30 <= column < width - 15 for column in echoes)


def test_one_key_a_decision_in_a_terminal(data):
    assert "needs a terminal" in refusal("review", "--data", data, "-i")
    before, (ours, theirs) = standings(data), pty.openpty()
    command = [sys.executable, "-m", "tc_perception", "review", "--data", data, "-i"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            for key in "db1aq":
                screen = b""
                while b"discard all" not in screen:
                    assert select.select([ours], [], [], 60)[0], screen
                    screen += os.read(ours, 1 << 16)
                while termios.tcgetattr(theirs)[3] & termios.ICANON and process.poll() is None:
                    time.sleep(0.01)  # A key that comes before the command listens is dropped.
                os.write(ours, key.encode())
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert standings(data) == {**before, 33: ("closed", False, False), 34: ("closed", False, False)}
