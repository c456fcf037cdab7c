"""The values that the pipeline passes along, and the small tools that every stage shares."""
