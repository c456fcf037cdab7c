"""A lab's project folder: its labels, its evaluated runs and their splits."""
