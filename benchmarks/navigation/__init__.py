"""Trips through the simulated office, with and without door alerts. See docs/accuracy.md."""
