"""Charts, HTML and PDF. Draws results, and computes none."""
