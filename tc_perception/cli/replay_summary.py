"""What `replay`, `classify` and `demo` print without --json."""

from pathlib import Path

from tc_perception.cli.output import counted, say, say_all, wants_json
from tc_perception.cli.summaries import Result


def printable(text: str) -> str:
    """A file's name need not be valid UTF-8."""
    return text.encode(errors="replace").decode()


def alert(entry: Result) -> None:
    door = f"  at {entry['door']}" if entry["door"] else ""
    line = f"{entry['time']:8.2f} s  {entry['state']:<8} {entry['confidence']:4.0%}{door}"
    say(line, fg="red" if entry["state"] == "closed" else "green")


def totals(result: Result) -> None:
    counts = result["frames"], result["readings"], len(result["alerts"])
    say(f"{', '.join(map(_number_of, counts, ('frame', 'reading', 'alert')))}.")


def _number_of(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def doubts(result: Result) -> None:
    if result["reasons"]:
        say("Unknown, by reason:")
    for reason, count in result["reasons"].items():
        say(f"{count:8}  {reason}")


def written(*paths: Path | None) -> None:
    for path in paths:
        if path and not wants_json():
            say(f"Wrote {printable(str(path))}.")


def replayed(result: Result) -> None:
    if "bags" in result:
        for one in result["bags"]:
            replayed(one)
            say()
        totals(result)
        return doubts(result)
    say(result["bag"], bold=True)
    if "error" in result:
        return say(result["error"], fg="red")
    for entry in result["alerts"]:
        alert(entry)
    totals(result)
    doubts(result)
    if result["dropped"]:
        say(f"Dropped frames: {counted(result['dropped'])}.")
    for change in result["blocks"]:
        say(f"From {change['time']:.2f} s, blocked: {', '.join(change['blocked']) or 'nothing'}.")
    say_all("", [f"At {fault['time']:.1f} s: {fault['message']}" for fault in result["faults"]])
    say_all("", result["notes"])
    return scored(result["score"]) if "score" in result else None


def scored(score: Result) -> None:
    false, missed = _number_of(len(score["false_alerts"]), "false alert"), len(score["misses"])
    say(f"Against the truth: {false}, {missed} of {_number_of(score['spans'], 'span')} missed.")
    if score["unjudged_alerts"]:
        say(f"Outside every span, so not judged: {_number_of(score['unjudged_alerts'], 'alert')}.")
    if score["max_delay"] is not None:
        say(f"Delay: {score['mean_delay']:.2f} s on average, {score['max_delay']:.2f} s at most.")
    for a in score["false_alerts"]:
        say(f"False: {a['state']} at {a['time']:.2f} s, when it was {a['truth']}", fg="yellow")
    for miss in score["misses"]:
        say(f"Missed: {miss['label']} from {miss['start']:g} to {miss['end']:g} s", fg="yellow")
