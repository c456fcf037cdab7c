"""The charts of a diagnosis."""
