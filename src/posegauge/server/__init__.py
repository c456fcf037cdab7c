"""An evaluation server for a hidden test set: a thin layer over ``evaluate``."""
