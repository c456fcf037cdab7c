"""Whether one model really beats another."""
