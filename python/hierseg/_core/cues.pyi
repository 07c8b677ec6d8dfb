from collections.abc import Sequence

from hierseg._base.types import Floats

def histogram_gradient(
    places: Floats, is_smooth: bool, radius: float, n_orientations: int | None
) -> Floats: ...
def weighted_cues(
    places: Floats,
    are_smooth: Sequence[bool],
    cues: Sequence[tuple[int, float, int]],
    weights: Floats,
    n_orientations: int,
) -> Floats: ...
