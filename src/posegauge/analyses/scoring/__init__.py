"""Scoring by a protocol: the matches, curves and metrics that most analyses build on."""
