"""The whole loop on the bundled recording of a simulated office."""

from pathlib import Path
from typing import Any

from tc_perception.offline.ingest.importing import ImportOptions, import_source
from tc_perception.offline.training.train import train
from tc_perception.progress import Progress, quietly

RECORDING = Path(__file__).resolve().parents[2] / "recording"
TEACHING, SPANS = RECORDING / "teach.mcap", RECORDING / "teach.csv"
DRIVE, TRUTH = RECORDING / "drive.mcap", RECORDING / "drive.csv"
DATA, MODEL = "door.db", "door.tcm"


def teach(folder: Path, progress: Progress = quietly) -> dict[str, Any]:
    """Import the teaching bag and train, leaving the data file and the model in `folder`."""
    import_source(TEACHING, folder / DATA, ImportOptions(spans=SPANS), progress)
    return train(folder / DATA, folder / MODEL, progress=progress)
