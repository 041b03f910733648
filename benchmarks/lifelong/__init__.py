"""ELLA and active task selection."""
