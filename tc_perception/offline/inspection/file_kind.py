"""What a path holds, judged by its contents."""

from pathlib import Path

from tc_perception.errors import StorageError
from tc_perception.sensing.pictures import IMAGE_SUFFIXES
from tc_perception.storage.database import APPLICATION_ID

BAG_SUFFIXES = (".db3", ".mcap", ".bag", ".zstd")


def kind_of(path: Path) -> str:
    """`bag`, `data`, `model`, or a `folder` of images."""
    try:
        if path.is_dir():
            bag_files = any(p.suffix.lower() in BAG_SUFFIXES for p in path.iterdir())
            subfolders = any(p.is_dir() for p in path.iterdir())
            is_bag = (path / "metadata.yaml").exists() or (bag_files and not subfolders)
            return "bag" if is_bag else "folder"
        if path.exists() and not path.is_file():
            raise StorageError(f"{path} is a device or a pipe. Give a file or a folder.")
        with path.open("rb") as file:
            head = file.read(72)
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
    if head.startswith(b"SQLite format 3"):
        return "data" if head[68:] == APPLICATION_ID.to_bytes(4, "big") else "bag"
    if head.startswith(b"PK"):
        return "model"
    if path.suffix.lower() in (*BAG_SUFFIXES, ".yaml") or head.startswith(
        (b"\x89MCAP", b"#ROSBAG")
    ):
        return "bag"
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise StorageError(f"{path} is one photo. Give the folder that holds it.")
    raise StorageError(f"{path} is not a bag, a data file or a model, or its start is damaged.")
