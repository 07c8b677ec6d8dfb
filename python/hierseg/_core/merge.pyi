import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Floats, Ints

def average_linkage(
    n_regions: int, pairs: Ints, strengths: Floats, lengths: Floats, ceiling: float
) -> tuple[NDArray[np.uint32], Floats]: ...
