"""Finding bad frames without labels."""
