"""Hypothesis strategies for label images and hierarchies."""

import numpy as np
from hypothesis import strategies as st

from hierseg import Hierarchy, _core
from hierseg.watershed import RegionGraph, catchment_basins

# Drawing a seed, not each pixel, gives the tangled images that hypothesis would shrink away.
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def shapes(max_side=24):
    """Strips, and more often images with room for several regions."""
    roomy = st.integers(max_side // 2, max_side)
    return st.tuples(roomy, roomy) | st.tuples(*[st.integers(1, max_side)] * 2)


def hierarchy_of(landscape, mask=None):
    """Merge the basins of a landscape in [0, 1] by its mean along their borders."""
    basins = catchment_basins(landscape, mask=mask)
    cracks = _core.partition.Cracks(basins)
    strengths = np.float32(landscape).take(cracks.pixels()).mean(axis=0)
    return Hierarchy(basins, RegionGraph.of_cracks(basins, cracks, strengths).merge_tree())


@st.composite
def hierarchies(draw, *, masked=True, ties=True, max_side=24):
    """Hierarchies of noise; some with many equal heights, some with holes and islands."""
    rng, shape = draw(generators), draw(shapes(max_side))
    landscape = rng.random(shape)
    if ties and draw(st.booleans()):
        landscape = np.round(landscape * 2) / 2
    masked_share = draw(st.sampled_from([0, 0.1, 0.4])) if masked else 0
    return hierarchy_of(landscape, rng.random(shape) >= masked_share)


@st.composite
def label_images(draw, *, max_side=16):
    """Noise of a few labels and 0: full of holes, split regions and corners that touch."""
    rng, shape = draw(generators), draw(shapes(max_side))
    shares = rng.dirichlet(np.ones(draw(st.integers(2, 5))))
    return rng.choice(len(shares), shape, p=shares).astype(np.int32)
