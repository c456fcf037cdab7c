"""A folder for each question that posegauge answers. Each starts from a dataset."""
