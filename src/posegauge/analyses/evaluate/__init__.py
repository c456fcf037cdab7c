"""From a dataset to its metrics."""
