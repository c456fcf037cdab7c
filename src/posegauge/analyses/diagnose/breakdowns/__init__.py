"""Closer looks at a diagnosis. Each gives a table and its ranked worst cases."""
