"""Vega-Lite specifications, shared by the page, the PDF and notebooks."""
