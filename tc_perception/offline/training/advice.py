"""What a collection still lacks, in words for the operator."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from tc_perception.offline.training.coverage import ENOUGH, DoorCoverage
from tc_perception.storage.snapshot import Tally
from tc_perception.storage.tasks import Task, with_close

LISTED = 4


def advise(tallies: Sequence[Tally], task: Task, doors: Sequence[DoorCoverage] = ()) -> list[str]:
    task = with_close(task, {tally.label for tally in tallies})
    counts: Counter[str] = Counter()
    sessions: defaultdict[int, set[str]] = defaultdict(set)
    for tally in tallies:
        if tally.usable and tally.label in task.classes:
            counts[task.classes[tally.label]] += tally.number
            sessions[tally.session].add(task.classes[tally.label])
    advice = [
        f"{name}: only {counts[name]}; take {ENOUGH} or more"
        if counts[name]
        else f"{name}: none yet"
        for name in dict.fromkeys(task.classes.values())
        if counts[name] < ENOUGH
    ]
    if len(counts) > 1 and all(len(names) == 1 for names in sessions.values()):
        advice.append("each label comes from its own session, so the model may learn the light")
    if lacking := [door.name for door in doors if not door.complete]:
        advice.append(
            f"{listed(lacking)}: take {ENOUGH} of open and of closed from each side; `suggest` "
            "says which are missing"
        )
    return advice


def listed(names: Iterable[str], most: int = LISTED) -> str:
    """As in "a, b, c and 5 more"."""
    names = list(names)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
