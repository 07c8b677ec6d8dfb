from hierseg._base.types import Doubles, Floats, Ints

def describe_borders(
    regions: Ints, pairs: Ints, contours: Floats, lengths: Floats, sums: Doubles, n_groups: int
) -> tuple[Ints, Ints, Floats]: ...
