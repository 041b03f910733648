"""The keyboard front end of the collector. It needs only a terminal, so it works over SSH."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from tc_perception.errors import GraphError, TCError
from tc_perception.labels import UNKNOWN, clean_label, name_key
from tc_perception.nodes.client import CollectorClient
from tc_perception.offline.training.advice import listed
from tc_perception.offline.training.coverage import ENOUGH

HELP = "1-9 snapshot   space again   r record   u undo   t train   n new label   d door   q quit"
SERVICES = {" ": "capture", "u": "undo"}
PROMPTS = {"n": "label", "d": "door"}
LISTED_DOORS = 8
INDENT = " " * 9


def run_keyboard(client: CollectorClient, labels: list[str]) -> dict[str, Any]:
    """Until `q` or the end of input. Gives the collector's last status."""
    keyboard = Keyboard(client, [clean_label(label) for label in labels] or client.status["labels"])
    with _cbreak_mode(), Live(console=Console(stderr=True), auto_refresh=False) as live:
        try:
            while True:
                client.listen(0.05)
                live.update(keyboard.screen(), refresh=True)
                if select.select([sys.stdin], [], [], 0.05)[0]:
                    keys = os.read(sys.stdin.fileno(), 256).decode(errors="ignore")
                    # An arrow key is an escape and some letters, which must not act as keys.
                    if not keys or not all(
                        map(keyboard.press, keys[:1] if keys[0] == "\x1b" else keys)
                    ):
                        break
        except KeyboardInterrupt:
            pass
        finally:
            # A recording left running would give this label to wherever the robot goes next.
            if client.status["recording"]:
                with suppress(GraphError):
                    client.call("stop")
    client.listen(0.6)
    return client.status


class Keyboard:
    def __init__(self, client: CollectorClient, labels: list[str]) -> None:
        self._client, self._labels = client, labels[:9]
        self._prompt, self._typed = "", ""
        self._answer = Text()

    def press(self, key: str) -> bool:
        """False for the key that quits."""
        if not self._prompt and key in ("q", "Q", "\x04"):
            return False
        try:
            answer = self._type(key) if self._prompt else self._act(key.lower())
            self._answer = Text(answer, "green") if answer else self._answer
        except TCError as error:
            self._answer = Text(str(error), "red")
        return True

    def screen(self) -> Group:
        status = self._client.status
        door = f" at {status['door']}" if status["door"] else ""
        title = Text(f"Teaching {status['task']}{door} into {status['data']}", "bold")
        if status["recording"]:
            title.append(f"  RECORDING {status['label']} ", "bold white on red")
        lines = [title, Text()]
        for number, label in enumerate(self._labels, 1):
            mark = ">" if label == status["label"] else " "
            lines.append(
                Text(f" {mark} [{number}] {label:<20} {status['counts'].get(label, 0):>5}")
            )
        faults = status["faults"] if self._client.alive else ["The collector has gone silent."]
        lines += [Text(), *_door_in_view(status), *_doors_left(status["doors"])]
        lines += [Text(f"Sensors: {_rates(status)}"), *(Text(f, "red") for f in faults)]
        lines += [Text(f"Model:   {_prediction(status)}"), *_training(status["recluster"])]
        lines += [Text(f"To do:   {advice}", "yellow") for advice in status["advice"]]
        lines += _suggestion(status)
        prompt = Text(f"New {self._prompt} (Enter to set, Esc to cancel): {self._typed}_")
        return Group(*lines, Text(), prompt if self._prompt else self._answer, Text(HELP, "dim"))

    def _act(self, key: str) -> str:
        client = self._client
        if key in PROMPTS:
            self._prompt, self._typed = PROMPTS[key], ""
        elif key in SERVICES:
            return client.call(SERVICES[key])
        elif key == "t":
            client.call("recluster")
            self._answer = Text()  # The Train line follows it to its end.
        elif key == "r":
            return client.call("stop" if client.status["recording"] else "start")
        elif key in "123456789"[: len(self._labels)]:
            client.set("label", self._labels[int(key) - 1])
            return client.call("start" if client.status["recording"] else "capture")
        return ""

    def _type(self, key: str) -> str:
        if key in ("\x7f", "\b"):
            self._typed = self._typed[:-1]
        elif key.isprintable():
            self._typed += key
        elif key == "\x1b":
            self._prompt = ""
        elif key in "\r\n":
            name, self._prompt = self._prompt, ""
            value = clean_label(self._typed) if name == "label" else self._typed.strip()
            self._client.set(name, value)
            if name == "label" and value not in self._labels:
                self._labels = [*self._labels[:8], value]
            return f"The {name} is {value or 'not named'}."
        return ""


def _door_in_view(status: dict[str, Any]) -> list[Text]:
    """The door, and a line for each of its sides, with the robot's first."""
    seen = status["in_view"]
    if not (seen and (seen["door"] or status["doors"])):
        return []
    if not seen["door"]:
        return [Text(f"Door:    {seen['refusal'] or 'none in view; name one with d'}", "yellow")]
    lines = [Text(f"Door:    {seen['door']}", "bold")]
    if seen["refusal"]:
        lines[0].append(f" ({seen['refusal']})", "not bold yellow")
    own = (door for door in status["doors"] if name_key(door["door"]) == name_key(seen["door"]))
    sides = [side for door in own for side in door["sides"]]
    placed = len(sides) > 1 and any(side["side"] == seen["side"] for side in sides)
    for side in sorted(sides, key=lambda side: side["side"] != seen["side"]):
        here = placed and side["side"] == seen["side"]
        counts = ", ".join(
            f"{label} {min(count, ENOUGH)}/{ENOUGH}" for label, count in side["snapshots"].items()
        )
        text = f"{INDENT}{counts} from {'this side' if here else side['side']}"
        lines.append(Text(text, "yellow") if side["needs"] else Text(f"{text}: done", "green"))
    return lines


def _doors_left(doors: list[dict[str, Any]]) -> list[Text]:
    left = [door["door"] for door in doors if not door["complete"]]
    if not doors:
        return []
    if not left:
        return [Text(f"Doors:   {len(doors)} of {len(doors)} done", "green")]
    done = f"{len(doors) - len(left)} of {len(doors)} done"
    return [Text(f"Doors:   {done}. Left: {listed(left, LISTED_DOORS)}")]


def _suggestion(status: dict[str, Any]) -> list[Text]:
    """The lines about doors already say what the model's own task needs."""
    best = status["suggestion"]
    if not best or (status["doors"] and (best["door"] or best["task"] == status["task"])):
        return []
    return [Text(f"Next:    {best['task']}: {best['reason']}", "cyan")]


def _rates(status: dict[str, Any]) -> str:
    rates = (f"{name} {values['rate (Hz)']:.0f} Hz" for name, values in status["sensors"].items())
    return ", ".join(rates) or "starting"


def _prediction(status: dict[str, Any]) -> str:
    opinion = status["opinion"]
    if not opinion:
        return "no prediction yet"
    if opinion["label"] == UNKNOWN:
        guess = "" if opinion["guess"] == UNKNOWN else f"; its best guess is {opinion['guess']}"
        return f"unknown ({opinion['reason'] or 'cannot tell from here'}){guess}"
    return f"{opinion['label']} ({opinion['confidence']:.0%})"


def _training(job: dict[str, Any]) -> list[Text]:
    if job["state"] == "running":
        return [Text(f"Train:   {job['stage']} {job['done']}/{job['total']}")]
    if job["state"] != "done":
        return []
    result = job["result"]
    if result.get("kept"):
        return [Text(f"Train:   left the model as it was. {result['kept']}")]
    wrote = Text(f"Train:   wrote {result['model']} from {result['snapshots']} snapshots")
    return [wrote, *(Text(INDENT + note, "yellow") for note in result["notes"])]


@contextmanager
def _cbreak_mode() -> Iterator[None]:
    if not sys.stdin.isatty():
        yield
        return
    before = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)
