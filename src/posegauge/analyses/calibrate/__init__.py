"""Sigmas and annotator agreement from repeated annotation."""
