"""Which image and which category of the ground truth each record belongs to."""
