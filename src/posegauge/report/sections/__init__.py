"""A module for each result: its words, tables and charts."""
