"""Every reason for the answer `unknown`. Programs may match these strings."""

# From the classifier, in the order in which it checks them.
FAULTY_SONARS = "faulty sonars"
TOO_DARK = "too dark"
INSEPARABLE = "the model cannot tell its labels apart"
UNFAMILIAR = "unlike anything taught"
LOW_CONFIDENCE = "low confidence"
