"""Checks on columns, whichever reader they came from. Each has a code, a test and a remedy."""
