"""Snapshots into and out of a data file: bags, image folders and their labels."""
