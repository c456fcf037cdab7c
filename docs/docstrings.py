"""Prepares the docstrings for the site's API page."""

import re

import griffe


class ExamplesAsCode(griffe.Extension):
    """griffe takes ``>>>`` for code only under the heading "Examples", in the plural."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^Example:$", "Examples:", obj.docstring.value)
