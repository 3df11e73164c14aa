"""These aliases say what the arrays that kernels take must hold."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
