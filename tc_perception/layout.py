"""What the columns of a vector mean."""

from __future__ import annotations

from dataclasses import dataclass

from tc_perception.errors import LearningError, SettingsError

GRID = 10
ORIENTATIONS = 6
DEFAULT_ENCODER = "grid"
DEFAULT_BEAMS = 24
DEFAULT_MAX_RANGE = 5.0
MAX_BEAMS = 360
# With more of its beams faulty than this, a sweep says too little to be judged.
MAX_DEAD_SHARE = 0.25
BUILT_IN_WIDTHS = {"grid": GRID * GRID * 3, "edges": GRID * GRID * ORIENTATIONS}
ONNX_PREFIX = "onnx:"


def onnx_path(encoder: str) -> str | None:
    """The file that an encoder's name points to, or None for a built-in encoder."""
    if encoder in BUILT_IN_WIDTHS:
        return None
    if encoder.startswith(ONNX_PREFIX) or encoder.lower().endswith(".onnx"):
        return encoder.removeprefix(ONNX_PREFIX)
    raise SettingsError(f"There is no encoder {encoder!r}. Choose grid, edges or onnx:FILE.")


@dataclass(frozen=True)
class Layout:
    """A vector is `image_width` values from the encoder, then `beams` ranges over `max_range`.

    Beam 0 points forward and the rest follow counter-clockwise. `digest` identifies the contents
    of an ONNX encoder's file, and is empty for a built-in encoder.
    """

    encoder: str = DEFAULT_ENCODER
    image_width: int = BUILT_IN_WIDTHS[DEFAULT_ENCODER]
    beams: int = 0
    max_range: float = DEFAULT_MAX_RANGE
    digest: str = ""

    @property
    def width(self) -> int:
        return self.image_width + self.beams

    @classmethod
    def of(cls, encoder: str, beams: int = 0, max_range: float = DEFAULT_MAX_RANGE) -> Layout:
        """The layout of the vectors that a named encoder and a ring of `beams` give."""
        path = onnx_path(encoder)
        if path is None:
            return cls(encoder, BUILT_IN_WIDTHS[encoder], beams, max_range)
        from tc_perception.network import open_network

        network = open_network(path)
        return cls(f"{ONNX_PREFIX}{network.path}", network.width, beams, max_range, network.digest)

    @classmethod
    def resolve(cls, encoder: str | Layout, columns: int) -> Layout:
        """The layout of `columns`-wide vectors. After a name's own columns, the rest are sonar."""
        if isinstance(encoder, Layout):
            if columns != encoder.width:
                raise LearningError(f"The layout has {encoder.width} columns, but X has {columns}.")
            return encoder
        own = cls.of(encoder).image_width
        if not own <= columns <= own + MAX_BEAMS:
            raise LearningError(
                f"The {encoder} encoder gives {own} values, followed by up to {MAX_BEAMS} ranges, "
                f"but X has {columns} columns."
            )
        return cls.of(encoder, beams=columns - own)
