"""Accuracy on the public photos and in the simulator."""
