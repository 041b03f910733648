"""Finding snapshots that need a look, and changing them."""
