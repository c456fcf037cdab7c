"""Winning AP back without training: fitting remedies, and the recipe that applies them."""
