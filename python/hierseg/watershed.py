"""Catchment basins, and the strength of the borders between them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_count, as_floats, as_labels, as_mask, as_real_array
from hierseg._base.types import Floats, Ints
from hierseg._threads import blanked, in_batches
from hierseg.tree import Tree


class RegionGraph(NamedTuple):
    """Basins and the borders between them."""

    basins: Ints  # (H, W) or (D, H, W), numbered from 1
    pairs: Ints  # (N, 2): the two basins of each border, numbered from 0
    strengths: Floats  # (N,): the mean along each border
    lengths: Floats  # (N,): in pixel sides; in a volume, areas

    @classmethod
    def over(
        cls, basins: Ints, strength: Floats, face_areas: Sequence[float] | None = None
    ) -> Self:
        """Read a map on the stronger side of each face, whose area is that given for its axis."""
        borders = _core.partition.Borders(basins, strength, face_areas)
        return cls(basins, borders.pairs(), borders.strengths(), borders.lengths())

    @classmethod
    def of_cracks(cls, basins: Ints, cracks: _core.partition.Cracks, strengths: Floats) -> Self:
        """Take the strength of each of the basins' cracks."""
        borders = cracks.borders
        return cls(basins, borders.pairs(), cracks.average(strengths), borders.lengths())

    def merge_tree(self, calibrate: Callable[[Floats], Floats] = np.asarray) -> Tree:
        """Merge the weakest border first; `calibrate` is a rising map of the heights to [0, 1]."""
        return Tree.from_borders(int(self.basins.max()), *self[1:], calibrate)


def catchment_basins(landscape: ArrayLike, *, mask: ArrayLike | None = None) -> Ints:
    """Flood an image or a volume from its minima, leaving no dividing line.

    Parameters
    ----------
    landscape : (H, W) or (D, H, W) array_like
        Heights. A plateau is split by the distance to its outlets. NaN is masked out.
    mask : array_like of bool, optional
        True on the pixels to flood.

    Returns
    -------
    basins : ndarray of int32
        One face-connected region for each regional minimum, numbered from 1; 0 is masked out.

    Examples
    --------
    >>> catchment_basins([[0, 1, 5, 2, 0]])
    array([[1, 1, 1, 2, 2]], dtype=int32)
    """
    heights = np.require(as_real_array(landscape, "landscape", ndim=(2, 3)), np.float32, "A")
    if mask is not None:
        heights = blanked(heights, as_mask(mask, "mask", heights.shape), np.nan)
    return _core.partition.watershed(heights)


def oriented_watershed(
    oriented: ArrayLike, *, basins: ArrayLike | None = None, mask: ArrayLike | None = None
) -> RegionGraph:
    """Flood an oriented edge map, and weigh each border in the direction in which it runs.

    Borders are split into straight pieces, each of which reads the map at its own orientation.
    So a weak border gains nothing from a strong one that it runs into.

    Parameters
    ----------
    oriented : (H, W, K) array_like
        Strength of a boundary along (cos t, sin t), with ``t = k * pi / K``.
    basins : (H, W) array_like of int, optional
        Connected regions, numbered from 1, to use in place of the watershed's.
    mask : (H, W) array_like of bool, optional
        True on the pixels to flood.

    Examples
    --------
    >>> wall = np.zeros((4, 5, 8))
    >>> wall[:, 2, 0] = 0.5
    >>> oriented_watershed(wall).strengths
    array([0.5], dtype=float32)
    """
    planes = np.ascontiguousarray(np.moveaxis(as_floats(oriented, "oriented", ndim=(3,)), -1, 0))
    as_count(len(planes), "the number of orientations", maximum=256)
    if basins is None:
        labels = catchment_basins(_core.contours.strongest(planes)[0], mask=mask)
    else:
        labels = as_labels(basins, "basins", planes.shape[1:])
    if len(planes) == 1:
        return RegionGraph.over(labels, planes[0])
    cracks = _core.partition.Cracks(labels)
    return RegionGraph.of_cracks(labels, cracks, crack_strengths(cracks, planes))


def crack_strengths(cracks: _core.partition.Cracks, planes: Floats) -> Floats:
    """Read (K, H, W) planes at each crack's orientation, on the stronger of its two pixels."""
    crests = cracks.crests(planes)
    return in_batches(lambda batch: planes.take(crests[batch]).clip(0), len(crests), cost=1 / 16)
