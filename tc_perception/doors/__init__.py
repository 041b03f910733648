"""The door map, the robot's pose, the three-reading gate and the keepout mask."""
