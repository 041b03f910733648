"""Every reason for the answer `unknown`. Programs may match these strings."""

# From the picture itself. So is TOO_DARK, which the classifier also gives.
OVEREXPOSED = "overexposed"
BLANK = "blank picture"
COLOUR_LOST = "grey picture"

# From the door map and the robot's pose.
NO_POSE = "no usable pose"
NO_DOOR_IN_VIEW = "no mapped door in view"
TWO_DOORS_IN_VIEW = "{} and {} are both in view"
NO_LENS = "no camera_info"
TOO_SLANTED = "view too slanted"
OUT_OF_FRAME = "doorway partly out of frame"
IN_THE_WAY = "something is in the way"
LEAF_ECHO = "the sonar hears a shut door"
NO_CLEAR_ECHO = "no clear echo"
# For a whole-frame model at a mapped door.
NOT_TAUGHT_FROM_HERE = "not taught from here"
OPEN_LOOKS_CLOSED = "open can look closed from here"

# From the classifier, in the order in which it checks them.
FAULTY_SONARS = "faulty sonars"
TOO_DARK = "too dark"
INSEPARABLE = "the model cannot tell its labels apart"
UNFAMILIAR = "unlike anything taught"
LOW_CONFIDENCE = "low confidence"
# In place of UNFAMILIAR, for a starter that is given no region.
NOT_A_DOORWAY = "no doorway fills the picture"
