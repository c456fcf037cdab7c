"""The Jinja environment of the report and of the server's pages."""

from __future__ import annotations

import re
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from posegauge._utils.text import printable
from posegauge._utils.version import VERSION
from posegauge.output.blocks import laid_out


def environment(*packages: str) -> Environment:
    """Make a Jinja environment that escapes everything that is not marked as markup."""
    loaders = [PackageLoader(package) for package in (*packages, "posegauge.output")]
    jinja = Environment(
        loader=ChoiceLoader(loaders),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals.update(version=VERSION, laid_out=laid_out, kind=lambda b: type(b).__name__)
    jinja.filters["heading"] = heading
    return jinja


def heading(text: str) -> str:
    """Begin a column's name with a capital, unless it is a symbol such as "r", "px" or "mOKS"."""
    return text[0].upper() + text[1:] if re.match("[a-z]{2} ?[a-z]", text) else text


def _as_text(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
