"""Finding the annotations that are probably mislabelled."""
