"""Reading and writing files: one module per format, all ending in the same columns."""
