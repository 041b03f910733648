"""Doors drawn at random, each between two rooms of its own, for teaching the starter model."""

from simulator.random_doors.views import DoorView, Studio

__all__ = ["DoorView", "Studio"]
