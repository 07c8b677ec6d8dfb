from collections.abc import Sequence

from hierseg._base.types import Doubles, Floats, Ints
from hierseg._core.image import Network

def describe_borders(
    regions: Ints, pairs: Ints, contours: Floats, lengths: Floats, sums: Doubles, n_groups: int
) -> tuple[Ints, Ints, Floats]: ...
def rescore(
    stages: Sequence[tuple[Network, float | None]],
    pairs: Ints,
    contours: Floats,
    lengths: Floats,
    sums: Doubles,
    n_groups: int,
) -> tuple[Floats, Ints]: ...
