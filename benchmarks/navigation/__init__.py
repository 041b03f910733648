"""Trips through the simulated office, with and without door alerts. See docs/nav2.md."""
