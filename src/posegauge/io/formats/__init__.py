"""A module for each format of poses. All end in the same columns."""
