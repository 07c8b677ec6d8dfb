from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools, Doubles, Floats, Ints

def thin(image: Bools) -> Bools: ...
def match_pixels(predicted: Bools, human: Bools, radius: float) -> Ints: ...
def boundary_counts(
    strength: Floats, thresholds: Floats, people: Sequence[Bools], radius: float
) -> NDArray[np.int64]: ...
def region_scores(
    basins: Ints, joins: Ints, cuts: Sequence[int], people: Sequence[Ints]
) -> tuple[Doubles, Doubles]: ...
