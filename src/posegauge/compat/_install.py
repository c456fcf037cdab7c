"""Taking over other evaluators' module names, on request."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

from posegauge.compat._reference import REPLACED

_COCO, _COCOEVAL = ("COCO",), ("COCOeval", "Params")
_FASTER = ("COCO", "COCOeval_faster")
# By package, the names to put into each of its modules. A parent comes before its children.
_NAMES = {
    "pycocotools": {"": (), ".coco": _COCO, ".cocoeval": _COCOEVAL},
    "xtcocotools": {"": (), ".coco": _COCO, ".cocoeval": _COCOEVAL},
    "faster_coco_eval": {
        "": (*_FASTER, "init_as_pycocotools"),
        ".core": _FASTER,
        ".core.coco": _COCO,
        ".core.faster_eval_api": ("COCOeval", "COCOeval_faster"),
    },
}


def install() -> None:
    """Make later imports of pycocotools, xtcocotools and faster_coco_eval score keypoints here.

    Call it before importing the framework: what has been imported already stays as it is. The
    packages need not be installed. Where they are, all else in them keeps working, and boxes and
    masks are scored by the real pycocotools. A second call does nothing.

    Example:
        >>> import subprocess, sys
        >>> script = "import posegauge.compat as c; c.install(); import xtcocotools.coco"
        >>> subprocess.run([sys.executable, "-c", script]).returncode
        0
    """
    for package, modules in _NAMES.items():
        if hasattr(sys.modules.get(package), REPLACED):
            continue
        ours = import_module(f"posegauge.compat.{package}")
        real = {suffix: _imported(package + suffix) for suffix in modules}
        for suffix, names in modules.items():
            module = _stand_in(package + suffix, real[suffix])
            vars(module).update({name: getattr(ours, name) for name in names})
    # mmpose imports this beside the evaluator, and it is the same in both packages.
    if _imported("xtcocotools.mask") is None and (mask := _imported("pycocotools.mask")):
        _register("xtcocotools.mask", mask)


def _imported(name: str) -> ModuleType | None:
    try:
        return import_module(name)
    except (ImportError, ValueError):  # xtcocotools' wheels raise the second under NumPy 2.
        return None


def _stand_in(name: str, real: ModuleType | None) -> ModuleType:
    """A copy of the real module, whose own functions go on using their own classes."""
    module = ModuleType(name)
    absent = {"__path__": [], "__spec__": ModuleSpec(name, None, is_package=True)}
    vars(module).update(absent if real is None else vars(real), **{REPLACED: real})
    _register(name, module)
    return module


def _register(name: str, module: ModuleType) -> None:
    sys.modules[name] = module
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
