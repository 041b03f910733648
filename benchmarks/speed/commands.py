"""The commands on the usual amount of data and on ten times that, and captures in a large file."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import common
from tc_perception.storage.store import SnapshotStore

COUNTS = 200, 2000


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        common.header("Command", *(f"{count:,} snapshots" for count in COUNTS))
        calls = [_calls(folder / str(count), count) for count in COUNTS]
        for work in calls[0]:
            times = common.interleaved(*(own[work] for own in calls), rounds=1)
            common.row(f"`{work}`", *map(common.duration, times))

        common.header("Work", "Time")
        (taken,) = common.interleaved(lambda: common.run("--help"), rounds=15)
        common.row("`tc-perception --help`", common.duration(taken))
        _captures(folder)


def _calls(folder, count):
    folder.mkdir()
    data = "--data", common.write_data(folder / "door.db", count)
    arguments = {
        "train": (*data, "--out", folder / "door.tcm"),
        "evaluate": (*data, "--out", folder / "report.html"),
        "review": (*data, "--out", folder / "review.html"),
        "suggest": data,
    }
    return {work: lambda w=work, a=own: common.run(w, *a) for work, own in arguments.items()}


def _captures(folder):
    """What the collector does with the file for one capture: store it durably, and count."""
    counts, fresh = (100, 100_000), common.entries(200, prefix="new")
    small, large = (common.write_data(folder / f"{count}.db", count) for count in counts)
    with SnapshotStore(small) as one, SnapshotStore(large) as other:
        calls = (lambda s=store: (s.add([next(fresh)]), s.counts()) for store in (one, other))
        for count, taken in zip(counts, common.interleaved(*calls, rounds=100), strict=True):
            common.row(f"Storing a capture among {count:,} snapshots", common.duration(taken))
