"""Random door leaves: flush, panelled, glazed or louvred, with their fittings."""

from __future__ import annotations

from itertools import pairwise, product

import mujoco
import numpy as np

from simulator.model import Span, add_box, add_round
from simulator.plan import WHITE, Colour, Pose
from simulator.random_doors.materials import PICTURES, any_colour, pale_colour

THICKNESS = 0.04
METALS = ((0.75, 0.75, 0.73), (0.7, 0.55, 0.25), (0.08, 0.08, 0.08), (0.4, 0.4, 0.4))
# The shares of the styles.
STYLES = {"flush": 0.27, "panels": 0.2, "window": 0.18, "half glazed": 0.15, "glazed": 0.15}
STYLES["louvred"] = 0.05
PANES = {"clear": 0.25, "frosted": 0.25, "reflection": 0.3, "curtain": 0.12, "pattern": 0.08}


class Leaf:
    """Runs along x from its hinge, and is alike on both faces."""

    def __init__(
        self, body: mujoco.MjsBody, width: float, height: float, colour: Colour, finish: str
    ) -> None:
        self._body, self._width, self._height = body, width, height
        self._colour, self._finish = colour, finish

    def build(self, rng: np.random.Generator, plain: bool = False) -> None:
        """A `plain` leaf is flush and has no fittings, like a lift's."""
        style = "flush" if plain else rng.choice(list(STYLES), p=list(STYLES.values()))
        width, height, stile = self._width, self._height, rng.uniform(0.07, 0.15)
        across, up = (stile, width - stile), (rng.uniform(0.12, 0.3), height - stile)
        waist = rng.uniform(0.75, 1.3)
        if style == "flush":
            self._slab((0, width), (0.01, height))
        elif style == "window":
            wide = rng.uniform(0.15, 0.65) * width
            left = (width - wide) / 2 if rng.random() < 0.6 else width - wide - 0.15
            across, up = (
                (left, left + wide),
                (rng.uniform(0.3, 1.5), height - rng.uniform(0.15, 0.35)),
            )
        if style != "flush":
            self._surround(across, up)
        if style in ("window", "glazed"):
            self._glazing(across, up, rng, bars=style == "glazed")
        elif style == "panels":
            self._panels(across, up, rng)
        elif style != "flush":
            self._panels(across, (up[0], waist), rng)
            self._slab(across, (waist, waist + stile))
            if style == "louvred":
                self._louvres(across, (waist + stile, up[1]), rng)
            else:
                self._glazing(across, (waist + stile, up[1]), rng, bars=True)
        if not plain:
            self._fittings(rng)

    def _slab(self, across: Span, up: Span, thickness: float = THICKNESS, shade: float = 1) -> None:
        red, green, blue = (shade * value for value in self._colour)
        self._plate(across, up, thickness, (red, green, blue), self._finish)

    def _plate(
        self,
        across: Span,
        up: Span,
        thickness: float,
        colour: Colour,
        material: str = "",
        alpha: float = 1.0,
    ) -> None:
        centre = Pose(sum(across) / 2, 0, 0)
        add_box(self._body, centre, across[1] - across[0], thickness, up, colour, material, alpha)

    def _surround(self, across: Span, up: Span) -> None:
        for side in ((0, across[0]), (across[1], self._width)):
            self._slab(side, (0.01, self._height))
        for end in ((0.01, up[0]), (up[1], self._height)):
            self._slab(across, end)

    def _cells(
        self, across: Span, up: Span, columns: int, rows: int, bar: float
    ) -> list[tuple[Span, Span]]:
        """Divide an area by bars, and give the cells between them."""
        xs = np.linspace(across[0] - bar, across[1], columns + 1).tolist()
        zs = np.linspace(up[0] - bar, up[1], rows + 1).tolist()
        for x in xs[1:-1]:
            self._slab((x, x + bar), up)
        for z in zs[1:-1]:
            self._slab(across, (z, z + bar), 0.98 * THICKNESS)
        cells = product(pairwise(xs), pairwise(zs))
        return [((left + bar, right), (low + bar, high)) for (left, right), (low, high) in cells]

    def _panels(self, across: Span, up: Span, rng: np.random.Generator) -> None:
        self._slab(across, up, 0.01, shade=rng.uniform(0.55, 0.9))
        rows = int(rng.integers(1, int(2 + 2 * (up[1] - up[0]))))
        groove, shade = rng.uniform(0.01, 0.03), rng.uniform(0.85, 1.05)
        columns = int(rng.integers(1, 3)) if self._width > 0.6 else 1
        for (left, right), (low, high) in self._cells(across, up, columns, rows, 0.09):
            self._slab((left + groove, right - groove), (low + groove, high - groove), 0.03, shade)

    def _louvres(self, across: Span, up: Span, rng: np.random.Generator) -> None:
        self._slab(across, up, 0.005, shade=rng.uniform(0.1, 0.6))
        self._cells(across, up, 1, int(rng.integers(6, 12)), 0.035)

    def _glazing(self, across: Span, up: Span, rng: np.random.Generator, bars: bool) -> None:
        if bars and rng.random() < 0.6:
            self._cells(across, up, int(rng.integers(1, 4)), int(rng.integers(2, 6)), 0.03)
        kind = rng.choice(list(PANES), p=list(PANES.values()))
        if rng.random() < 0.12:
            hanging = (rng.uniform(up[0], sum(up) / 2), up[1])
            self._plate(across, hanging, 0.07, pale_colour(rng), "curtain")
        if kind == "clear":
            self._plate(across, up, 0.008, (0.7, 0.8, 0.8), "reflection", rng.uniform(0.15, 0.6))
        else:
            colour = any_colour(rng) if rng.random() < 0.5 else WHITE
            grey = rng.uniform(0.03, 0.7)
            self._plate(across, up, 0.008, (grey,) * 3 if kind == "reflection" else colour, kind)

    def _fittings(self, rng: np.random.Generator) -> None:
        width, metal = self._width, METALS[rng.integers(len(METALS))]
        x, z, handle = width - rng.uniform(0.05, 0.08), rng.uniform(0.9, 1.1), rng.random()
        if rng.random() < 0.5:
            self._plate((x - 0.02, x + 0.02), (z - 0.14, z + 0.07), 0.05, metal)
        for y in (0.06, -0.06):
            if handle < 0.6:
                add_round(self._body, "ellipsoid", (x - 0.05, y, z), (0.08, 0.012, 0.013), metal)
            elif handle < 0.75:
                add_round(self._body, "sphere", (x, y, z), (0.03, 0, 0), metal)
            elif handle < 0.87:
                add_round(
                    self._body, "capsule", (x, y, z), (0.013, rng.uniform(0.1, 0.4), 0), metal
                )
        if 0.87 <= handle < 0.94:
            self._plate((0.08, x), (z, z + 0.05), 0.14, metal)
        if rng.random() < 0.15:
            self._plate((0.02, width - 0.02), (0.02, rng.uniform(0.15, 0.4)), 0.046, metal)
        if rng.random() < 0.15:
            self._plate((0.1, 0.35), (self._height - 0.09, self._height - 0.03), 0.12, metal)
        for number in range(rng.choice(4, p=(0.62, 0.24, 0.09, 0.05))):
            wide, low, tall = rng.uniform((0.15, 0.9, 0.06), (0.7, 1.4, 0.55))
            left = width * (1 - wide) * rng.uniform(0.25, 0.75)
            across, thickness = (left, left + wide * width), 0.048 + 0.004 * number
            self._plate(across, (low, low + tall), thickness, WHITE, rng.choice(PICTURES))
