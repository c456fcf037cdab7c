"""Evaluate pose estimators: exact COCO keypoint metrics, error diagnosis, sigmas, comparison."""

import lazy_loader

from posegauge._utils.version import VERSION as __version__

# The public names are listed in __init__.pyi. They are imported on first use, because start-up
# time is much of an evaluation's.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ += ["__version__"]
