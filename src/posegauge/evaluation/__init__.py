"""Load, join, check, settle the settings, score each category, summarize."""
