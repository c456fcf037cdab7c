"""The data in a pickle, read without calling anything that the pickle names.

Each allowed name stands for an inert record of the call. NumPy itself never sees the pickle's
instructions: an array is made afterwards, from its bytes.
"""

from __future__ import annotations

import pickle
import re
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

_ALLOWED = re.compile(
    r"numpy\.(ndarray|dtype)"
    r"|numpy\._?core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer)"
    r"|ruamel[._]yaml\.(scalarfloat|scalarint|scalarstring|comments|anchor)\.\w+"
    r"|sleap\.instance\.(Predicted)?PointArray|pathlib\.(_local\.)?\w*Path"
    r"|_codecs\.encode|copy_?reg\._reconstructor|(builtins|__builtin__)\.(float|bytes)"
)
_NUMBERS = re.compile(r"[iuf][1248]")


class _Call:
    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None
    items: Sequence[Any] = ()

    def __new__(cls, *arguments: Any) -> _Call:
        call = super().__new__(cls)
        call.arguments = arguments
        return call

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Container(_Call):
    """Stands for any class, and keeps the items of one that is a list."""

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def append(self, item: Any) -> None:
        vars(self).setdefault("items", []).append(item)


class _Inert(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if not _ALLOWED.fullmatch(f"{module}.{name}"):
            raise pickle.UnpicklingError(f"it holds a {module}.{name}, which is not loaded")
        # A class of its own each time, as a pickle can set the attributes of what it is given.
        return type("Call", (_Call,), {"name": name})


class _AnyName(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type("Call", (_Container,), {"name": name})


def read_pickle(file: IO[bytes], *, any_name: bool = False) -> Any:
    """Read lists, dicts, text and numbers; ``unpacked`` opens the rest. Raises ValueError.

    With ``any_name``, objects of unknown classes are passed over, and not refused.
    """
    try:
        return (_AnyName if any_name else _Inert)(file, encoding="latin1").load()
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise ValueError(str(error) or "it is damaged") from None


def unpacked(value: Any) -> Any:
    """Give a NumPy array as a flat list, a NumPy number as a number, and all else as it is."""
    if not isinstance(value, _Call):
        return value
    try:
        if value.name == "_reconstruct":
            *_, kind, _, content = value.state
            return content if isinstance(content, list) else _numbers(content, kind)
        if value.name == "_frombuffer":
            return _numbers(*value.arguments[:2])
        if value.name == "scalar":
            return _numbers(value.arguments[1], value.arguments[0])[0]
    except (TypeError, LookupError, AttributeError):
        raise ValueError("an array in it is damaged") from None
    return value.items or value


def _numbers(content: Any, kind: _Call) -> list[Any]:
    if isinstance(content, _Call):
        # Before protocol 3, bytes are pickled as a call that encodes text.
        content = content.arguments[0] if content.arguments else b""
    code, order = kind.arguments[0], ">" if kind.state[1] == ">" else "<"
    if not _NUMBERS.fullmatch(code):
        raise ValueError("an array in it holds no numbers")
    content = content.encode("latin1") if isinstance(content, str) else content
    return list(np.frombuffer(content, order + code).tolist())
