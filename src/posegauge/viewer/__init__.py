"""A local page on which to look through instances, label findings and timelines."""
