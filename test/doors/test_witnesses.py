import pytest

from tc_perception.doors.echo import Echo
from tc_perception.doors.witnesses import (
    BLOCKED,
    PASSAGE,
    PLAIN,
    SONAR,
    STARTER,
    opened_late,
    sonar_says,
    starter_says,
    verdict_of,
)


def sweeps(letters):
    kinds = {"p": Echo.PLANE, "b": Echo.BEYOND, "f": Echo.BEFORE, "?": Echo.UNCLEAR}
    return [kinds[letter] for letter in letters]


@pytest.mark.parametrize(
    ("heard", "label"),
    [
        ("pppppppb?p", "closed"),
        ("??bbbb??", "open"),
        ("pp", None),
        ("bb", None),
        ("ppp????", None),
        ("ppppppppbb", None),
    ],
)
def test_the_sonar_speaks_only_when_most_of_several_sweeps_agree(heard, label):
    assert sonar_says(sweeps(heard)).get(SONAR) == label


def test_a_leaf_in_the_first_sweeps_means_that_the_door_opened_late():
    assert opened_late(sweeps("pfp?bbbbbbbbbbbb"))
    assert not opened_late(sweeps("pbbbbbbbbbbbfff"))


def test_the_starter_speaks_only_when_its_answers_agree():
    assert starter_says(["open", "unknown", "open"]) == {STARTER: "open"}
    assert starter_says(["open", "unknown"]) == starter_says(["open", "open", "closed"]) == {}


@pytest.mark.parametrize(
    ("label", "witnesses", "agreed"),
    [
        ("open", (PASSAGE, SONAR), True),
        ("open", (SONAR, STARTER), False),
        ("closed", (SONAR, PLAIN), True),
        ("closed", (SONAR, STARTER), True),
        ("closed", (SONAR, BLOCKED), False),
    ],
)
def test_witnesses_that_can_share_a_mistake_do_not_count_as_two(label, witnesses, agreed):
    assert verdict_of(label, dict.fromkeys(witnesses, label)).agreed == agreed


def test_a_starter_that_disagrees_is_no_witness():
    assert verdict_of("open", {PASSAGE: "open", STARTER: "closed"}) == ("open", (PASSAGE,), False)
