"""Scoring tracks against labelled ones."""
