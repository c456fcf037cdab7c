"""The real pycocotools, which scores whatever is not keypoints."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from posegauge.model.problems import refusal

# The attribute under which a module that ``install`` put in place keeps the one it replaced.
REPLACED = "_posegauge_replaced"


def reference(name: str, what: str) -> Any:
    """Give the real class ``COCO``, ``COCOeval`` or ``Params``, which ``what`` needs."""
    if (module := _real("pycocotools.coco" if name == "COCO" else "pycocotools.cocoeval")) is None:
        raise refusal(
            "keypoints-only",
            f"posegauge scores keypoints only, and hands {what} to the classes from pycocotools, "
            "which is not installed: pip install pycocotools",
        )
    return getattr(module, name)


def _real(name: str) -> Any:
    try:
        module = import_module(name)
    except ImportError:
        return None
    return vars(module).get(REPLACED, module)
