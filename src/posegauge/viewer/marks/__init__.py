"""The user's verdicts on labels and models, which outlast changes to the files."""
