"""Every run of a project, on its training and test frames."""
