"""The basins that the constructor takes: of images and of volumes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hierseg import Hierarchy, Provenance
from hierseg.tree import Tree
from hierseg.watershed import catchment_basins
from strategies import generators

# Basin 1 lies over 3 and 4. Were the planes laid end to end, 2 would touch 3.
VOLUME = Hierarchy(
    [[[1, 1], [0, 2]], [[3, 3], [4, 0]]],
    Tree(4, [[2, 3], [0, 1], [0, 2]], [0.1, 0.2, 0.9]),
    Provenance(spacing=(2, 0.5, 0.5), unit="um"),
)


def touch(basins, first, second):
    lines = (np.moveaxis(basins, axis, 0) for axis in range(basins.ndim))
    steps = (step for x in lines for step in zip(x[1:].flat, x[:-1].flat, strict=True))
    return {first, second} in map(set, steps)


@given(st.lists(st.integers(2, 6), min_size=2, max_size=3), generators)
def test_a_join_is_taken_exactly_if_its_basins_touch(shape, rng):
    basins = catchment_basins(rng.random(shape))
    for first, second in zip(*np.triu_indices(min(basins.max(), 6), 1), strict=True):
        tree = Tree(int(basins.max()), [[second, first]], [0.5])
        if touch(basins, first + 1, second + 1):
            assert Hierarchy(basins, tree).cut(threshold=1).max() == basins.max() - 1
        else:
            with pytest.raises(ValueError, match="do not touch"):
                Hierarchy(basins, tree)


def test_a_volume_is_cut_measured_and_saved(tmp_path):
    VOLUME.save(tmp_path / "volume.npz")
    loaded = Hierarchy.load(tmp_path / "volume.npz")
    assert loaded.cut(n_regions=2).tolist() == [[[1, 1], [0, 1]], [[2, 2], [2, 0]]]
    assert loaded.areas.tolist() == [2, 1, 2, 1, 3, 3, 6]
    assert loaded.node(4).box == (1, 0, 0, 2, 2, 2)
    assert loaded.distance((0, 1, 1), (1, 1, 0)) == np.float32(0.9)
    assert (loaded.place.spacing, loaded.place.unit) == ((2, 0.5, 0.5), "um")


@pytest.mark.parametrize("name", ["ucm2", "to_polygons", "to_html"])
def test_what_needs_an_image_refuses_a_volume(name):
    with pytest.raises(ValueError, match="not of a volume"):
        getattr(VOLUME, name)()
