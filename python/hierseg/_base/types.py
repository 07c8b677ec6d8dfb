"""Short names for the array types that cross into the core."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
PathLike = str | os.PathLike[str]
Seed: TypeAlias = "int | np.random.Generator | None"  # as text, it spares a slow import


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Make an array of our own read-only."""
    array.flags.writeable = False
    return array
