"""Runs bags through the detector that the live node runs."""

from tc_perception.offline.replay.run import ReplayOptions, combine, replay, replay_many

__all__ = ["ReplayOptions", "combine", "replay", "replay_many"]
