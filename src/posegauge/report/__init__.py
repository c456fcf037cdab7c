"""Lays out results as HTML and PDF, and computes none."""
