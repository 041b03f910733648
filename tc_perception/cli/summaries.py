"""The readable summaries that commands print without --json."""

from collections.abc import Mapping
from typing import Any

from tc_perception.cli.output import counted, say, say_all, table

Result = Mapping[str, Any]
MAX_NOTES = 10


def imported(result: Result) -> None:
    changed = f", and changed {result['changed']}" if result["changed"] else ""
    say(f"Added {result['added']} snapshots{changed}.", bold=True)
    if result["skipped"]:
        say(f"Skipped: {counted(result['skipped'])}.")
    say(f"The data file now has {result['snapshots']}: {counted(result['labels'])}.")
    say_all("", result["notes"][:MAX_NOTES])
    if more := len(result["notes"][MAX_NOTES:]):
        say(f"... and {more} more notes; --json has them all.")


def trained(result: Result) -> None:
    say(f"Wrote {result['model']} in {result['seconds']:.1f} s.", bold=True)
    model(result)


def model(result: Result) -> None:
    from tc_perception.view import FRAME, View

    sonar = f"{result['beams']} sonar beams" if result["beams"] else "camera only"
    sessions = "1 session" if result["sessions"] == 1 else f"{result['sessions']} sessions"
    say(f"Task: {result['task']}, from {counted(result['labels'])} in {sessions}.")
    say(f"Learner: {result['learner']}. Encoder: {result['encoder']}, {sonar}.")
    say(f"It looks at {View(result.get('view', FRAME), tuple(result.get('region', ())))}.")
    if result["doors"]:
        say(f"Doors with a classifier of their own: {', '.join(result['doors'])}.")
    for door, others in result.get("drew_on", {}).items():
        say(f"For {door}, it also drew on what it knows of {', '.join(others)}.")
    if result["support_tasks"]:
        tasks, changed = len(result["support_tasks"]), len(result["recomputed"])
        say(f"Support tasks: {tasks}, of which {changed} were recomputed.")
    if result["placed_with"]:
        say(f"Placed with: {', '.join(result['placed_with'])}.")
    heaviest = sorted(result["metric"].items(), key=lambda item: -item[1])[:4]
    if heaviest:
        say(f"Metric: {', '.join(f'{name} {weight:.0%}' for name, weight in heaviest)}.")
    say_all("Note: ", result["notes"])
    say_all("To do: ", result.get("advice", []))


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
    for title, counts in (("Labels", result["labels"]), ("Doors", result["doors"])):
        if counts:
            say(f"{title}: {counted(counts)}.")
    say(f"Waiting for review: {result['pending']}. Deleted: {result['deleted']}.")
    table(("Session", "Snapshots"), (session.values() for session in result["sessions"]))
    profiles = enumerate(result["profiles"], 1)
    table(("Profile", "Sensors", "Snapshots"), ((n, *profile.values()) for n, profile in profiles))
    say_all("To do: ", result["advice"])


def _model(result: Result) -> None:
    say(f"{result['path']}: a model (format {result['format']}).", bold=True)
    model(result)
