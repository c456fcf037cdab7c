"""Names for annotations that must resolve at run time on every supported Python."""

import sys
from typing import TYPE_CHECKING, Any

if sys.version_info >= (3, 11):
    from typing import Unpack
else:
    from typing_extensions import Unpack

__all__ = ["DataFrame", "Unpack"]


if TYPE_CHECKING:
    from pandas import DataFrame
else:
    # pandas is slow to import.
    DataFrame = Any
