"""The engine: group, match, accumulate. It knows one category, and nothing of files."""
