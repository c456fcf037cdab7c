"""Whether one model can replace another with the same thresholds."""
