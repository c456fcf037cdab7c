"""How much of a figure is chance. Every interval and every verdict comes from here.

A ``Statistic`` says how a figure follows from the images, and ``Units`` say which images are
independent. Together they make an ``Estimate``, which has an interval. Two estimates have a
``difference`` with a verdict, and many can be ranked.
"""

import lazy_loader

# A plain evaluation needs next to none of this, and should not wait for it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
