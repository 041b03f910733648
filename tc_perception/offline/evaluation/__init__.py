"""How well a model does on snapshots that it was not taught with."""
