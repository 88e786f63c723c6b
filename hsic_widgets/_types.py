"""Type aliases that every layer shares."""

from collections.abc import Hashable
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Label: TypeAlias = Hashable
