"""The work away from the robot: import, train, replay, evaluate and report."""
