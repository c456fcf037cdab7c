"""Motion over time: from a reference and its estimates to frames that they share."""
