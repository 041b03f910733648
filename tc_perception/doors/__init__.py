"""Readings to decisions."""
