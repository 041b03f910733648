"""Snapshots to a model, and advice on what to collect next."""
