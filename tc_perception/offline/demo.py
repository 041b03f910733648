"""The whole loop on the bundled recording of a simulated office."""

from pathlib import Path
from typing import Any

from tc_perception.offline.importing import ImportOptions, import_source
from tc_perception.offline.progress import Progress, quietly
from tc_perception.offline.train import train

RECORDING = Path(__file__).resolve().parents[1] / "recording"
DRIVE = RECORDING / "drive.mcap"
TRUTH = RECORDING / "drive.csv"


def teach(folder: Path, progress: Progress = quietly) -> dict[str, Any]:
    """Import the teaching bag and train, leaving door.db and door.tcm in `folder`."""
    options = ImportOptions(spans=RECORDING / "teach.csv")
    import_source(RECORDING / "teach.mcap", folder / "door.db", options, progress)
    return train(folder / "door.db", folder / "door.tcm", progress=progress)
