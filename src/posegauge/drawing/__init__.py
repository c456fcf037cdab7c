"""Poses on photos, and charts: what the report and the viewer both show."""
