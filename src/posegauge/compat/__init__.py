"""Drop-in ``COCO`` and ``COCOeval``: see ``pycocotools``, ``xtcocotools`` and ``install``."""

from posegauge.compat._install import install

__all__ = ["install"]
