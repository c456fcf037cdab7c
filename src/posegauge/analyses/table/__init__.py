"""Many models side by side, as a paper's table."""
