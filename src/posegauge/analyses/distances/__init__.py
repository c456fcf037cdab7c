"""Errors in pixels over every labelled truth, and confidence cut-offs. Needs no sigmas."""
