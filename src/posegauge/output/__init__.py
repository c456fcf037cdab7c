"""Blocks, and a renderer for each medium: terminal, HTML, PDF, Markdown, LaTeX and CSV."""
