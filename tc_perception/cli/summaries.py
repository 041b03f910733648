"""The readable summaries that commands print without --json."""

from collections.abc import Mapping
from typing import Any

from tc_perception.cli.output import counted, say, say_all, table

Result = Mapping[str, Any]
MAX_IMPORT_NOTES, MAX_MODEL_NOTES = 10, 5
MAX_DOORS, MAX_HELPED = 12, 6


def imported(result: Result) -> None:
    changed = f", and changed {result['changed']}" if result["changed"] else ""
    say(f"Added {result['added']} snapshots{changed}.", bold=True)
    if result["skipped"]:
        say(f"Skipped: {counted(result['skipped'])}.")
    say(f"The data file now has {result['snapshots']}: {counted(result['labels'])}.")
    _say_notes("", result["notes"], MAX_IMPORT_NOTES)


def trained(result: Result) -> None:
    say(f"Wrote {result['model']} in {result['seconds']:.1f} s.", bold=True)
    model(result)


def model(result: Result) -> None:
    """Support tasks and the metric are for --json and the report of `evaluate`."""
    from tc_perception.offline.training.advice import listed
    from tc_perception.offline.training.tasks import without_session_key
    from tc_perception.view import FRAME, View

    sonar = f"{result['beams']} sonar beams" if result["beams"] else "camera only"
    sessions = "1 session" if result["sessions"] == 1 else f"{result['sessions']} sessions"
    sources = [f"{counted(result['labels'])} in {sessions}"] if result["labels"] else []
    if examples := result.get("starter_examples"):
        sources.append(f"the starter's {examples} simulated examples")
    say(f"Task: {result['task']}, from {', and '.join(sources)}.")
    say(f"Learner: {result['learner']}. Encoder: {result['encoder']}, {sonar}.")
    say(f"It looks at {View(result.get('view', FRAME), tuple(result.get('region', ())))}.")
    if result["doors"]:
        say(f"Doors with a classifier of their own: {listed(result['doors'], MAX_DOORS)}.")
    if helped := result.get("drew_on"):
        lines = [f"{door} drew on {listed(others)}" for door, others in helped.items()]
        more = f"; --json has {len(lines) - MAX_HELPED} more" if lines[MAX_HELPED:] else ""
        say(f"Help from other doors: {'; '.join(lines[:MAX_HELPED])}{more}.")
    if result["placed_with"]:
        say(f"Placed with: {listed(map(without_session_key, result['placed_with']))}.")
    _say_notes("Note: ", result["notes"], MAX_MODEL_NOTES)
    say_all("To do: ", result.get("advice", []))


def _say_notes(prefix: str, notes: list[str], most: int) -> None:
    say_all(prefix, notes[:most])
    if notes[most:]:
        say(f"... and {len(notes) - most} more; --json has every note.")


def inspected(result: Result) -> None:
    {"bag": _bag, "data": _data, "model": _model}[result["kind"]](result)


def _bag(result: Result) -> None:
    say(f"{result['path']}: a bag of {result['duration']:.1f} s.", bold=True)
    table(("Topic", "Type", "Messages"), (topic.values() for topic in result["topics"]))
    say_all("", result["notes"])


def _data(result: Result) -> None:
    say(
        f"{result['path']}: {result['snapshots']} snapshots (format {result['format']}).", bold=True
    )
    if result["labels"]:
        say(f"Labels: {counted(result['labels'])}.")
    if result["doors"]:
        say(f"Doors: {counted(result['doors'])}.")
    say(f"With no door: {result['without_door']}. With a doorway outlined: {result['doorways']}.")
    say(
        f"Waiting for review: {result['pending']}. Confirmed: {result['confirmed']}. "
        f"Deleted: {result['deleted']}."
    )
    if result["self_labelled"]:
        say(f"Labelled by the robot: {result['self_labelled']}. `forget` takes those back.")
    if result["coverage"]:
        sides = ((door["door"], side) for door in result["coverage"] for side in door["sides"])
        rows = ((door, side["side"], *side["snapshots"].values()) for door, side in sides)
        table(("Door", "From", "Open", "Closed"), rows)
    table(("Session", "Snapshots"), (session.values() for session in result["sessions"]))
    profiles = enumerate(result["profiles"], 1)
    table(("Profile", "Sensors", "Snapshots"), ((n, *profile.values()) for n, profile in profiles))
    say_all("To do: ", result["advice"])


def _model(result: Result) -> None:
    say(f"{result['path']}: a model (format {result['format']}).", bold=True)
    model(result)
