"""The flows that run on the robot and on a bag alike. They are handed time, and read no clock."""
