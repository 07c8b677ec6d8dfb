"""A hierarchy from any map of boundary strength."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.checks import as_real_array, check_shape
from hierseg._base.types import Bools, Floats, Ints
from hierseg._space import place_of
from hierseg._space.place import with_pixel_size
from hierseg._threads import in_threads
from hierseg.cues import N_ORIENTATIONS
from hierseg.hierarchy import BasinsInMemory, Hierarchy, assemble
from hierseg.picture import Picture, as_picture, stored_bands
from hierseg.picture.volume import as_volume, is_volume, smoothed, stored_voxels
from hierseg.picture.windows import blend_windows
from hierseg.provenance import Provenance
from hierseg.ranges import edge_range, full_scale, has_dark_lines
from hierseg.ridges import structure_tensor, suppress_non_maxima
from hierseg.spectral import SpectralStep
from hierseg.watershed import RegionGraph, catchment_basins, crack_strengths

_ORIENTATION_SIGMA = 1.5
_SPECTRAL_WEIGHT = 0.02
_MIN_FLOOR = 0.1  # share of pixels at the lowest value, from which it is a plateau worth splitting
_GAP_STRENGTH = 1e-3  # of the map's range; enough to order merges, too little to show
_MIN_BASIN = 200  # voxels, on average; with smaller ones, a volume's graph would outweigh it
_FEW_BASINS = 50_000
_SIGMAS = (1, 1.5, 2.5)  # with which a noisy volume is smoothed, until it has few enough basins


def from_edges(
    edge_map: ArrayLike,
    *,
    superpixels: ArrayLike | None = None,
    spectral: bool = False,
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    value_range: ArrayLike | None = None,
    spacing: float | Iterable[float] | None = None,
    unit: str | None = None,
) -> Hierarchy:
    """Close the contours of an edge map into a hierarchy of regions.

    Parameters
    ----------
    edge_map : (H, W) or (H, W, K) array_like
        Boundary strength, high on edges. Lines may be thick or thin, saturated, or broken.
        K channels are orientations, as `hierseg.gpb` returns them; with one, the orientation is
        estimated. With ``channel_axis=None``, three axes are a volume, which has one strength for
        each voxel.
    superpixels : (H, W) or (D, H, W) array_like of int, optional
        The finest regions, in place of the watershed's. Every value is a region, 0 too, and
        the separate pieces of one are told apart.
    spectral : bool
        Average the map with its sPb, which favours long contours and bridges their gaps. Not for
        a volume.
    channel_axis, mask, spacing, unit
        As for `hierseg.segment`. A volume's borders are weighed by their physical area.
    value_range : (2,) array_like, optional
        The strengths that become heights 0 and 1. By default, see
        `hierseg.ranges.edge_range`. ``(255, 0)`` reads dark lines on white.

    Returns
    -------
    hierarchy : Hierarchy
        A height is the mean strength along the border that its merge removes.

    Examples
    --------
    >>> edges = np.zeros((20, 21))
    >>> edges[:, 10] = 0.8
    >>> from_edges(edges).heights.max().round(2)
    np.float32(0.8)
    """
    ndim = 3 if is_volume(edge_map, channel_axis, spacing) else 2
    place = with_pixel_size(place_of(edge_map), spacing, unit, ndim=ndim)
    if ndim == 2:
        graph = _image_graph(edge_map, superpixels, spectral, channel_axis, mask, value_range)
    elif spectral:
        raise ValueError("spectral (--spectral) needs an image, not a volume")
    else:
        faces = place.face_areas(3).tolist()
        graph = _volume_graph(edge_map, superpixels, faces, channel_axis, mask, value_range)
    provenance = Provenance("edges").placed(place)
    return assemble(BasinsInMemory(graph.basins), graph.merge_tree(), provenance)


def _volume_graph(
    edge_map: ArrayLike,
    superpixels: ArrayLike | None,
    face_areas: list[float],
    channel_axis: int | None,
    mask: ArrayLike | None,
    value_range: ArrayLike | None,
) -> RegionGraph:
    stored, valid = stored_voxels(edge_map, channel_axis=channel_axis, mask=mask, name="edge_map")
    if len(stored) > 1:
        raise ValueError(
            f"edge_map has {len(stored)} channels, but a volume of edges must have one"
        )
    if value_range is None:
        rows = -1, stored.shape[-1]
        value_range = _default_range(
            stored.reshape(rows), None if valid is None else valid.reshape(rows)
        )
    volume = as_volume(stored[0], mask=valid, value_range=value_range, name="edge_map")
    landscape = _with_gaps_bridged(volume.bands[0])
    if superpixels is not None:
        return RegionGraph.over(_as_basins(superpixels, volume), landscape, face_areas)
    del volume
    basins = catchment_basins(landscape, mask=valid)
    for sigma in _SIGMAS:
        if basins.max() > max(basins.size / _MIN_BASIN, _FEW_BASINS):
            del basins
            basins = catchment_basins(smoothed(landscape, sigma, sigma), mask=valid)
    return RegionGraph.over(basins, landscape, face_areas)


def _image_graph(
    edge_map: ArrayLike,
    superpixels: ArrayLike | None,
    spectral: bool,
    channel_axis: int | None,
    mask: ArrayLike | None,
    value_range: ArrayLike | None,
) -> RegionGraph:
    stored, valid = stored_bands(edge_map, channel_axis=channel_axis, mask=mask, name="edge_map")
    _check_orientations(stored)
    if value_range is None:
        value_range = _default_range(functools.reduce(np.maximum, stored), valid)
    picture = as_picture(
        edge_map, channel_axis=channel_axis, mask=mask, value_range=value_range, name="edge_map"
    )
    planes = picture.bands
    strength = functools.reduce(np.maximum, planes)
    landscape = _with_gaps_bridged(strength)
    if spectral:
        (spb,) = blend_windows(_spectral_window, Picture(strength[None], picture.mask))
        landscape = landscape + spb.max(axis=0)
    if superpixels is None:
        basins = catchment_basins(landscape, mask=picture.mask)
    else:
        basins = _as_basins(superpixels, picture)
    cracks = _core.partition.Cracks(basins)
    if len(planes) == 1:
        ridges = strength if spectral else landscape
        strengths = cracks.along_ridges(ridges, structure_tensor(ridges, _ORIENTATION_SIGMA))
    else:
        strengths = crack_strengths(cracks, planes)
    if spectral:
        strengths = (strengths + crack_strengths(cracks, spb)) / 2
    return RegionGraph.of_cracks(basins, cracks, strengths)


def _check_orientations(planes: NDArray[Any]) -> None:
    """Refuse channels that are plainly something else."""
    sample = planes[:, :: max(planes.shape[1] // 16, 1)]
    sample = sample.astype(np.float64)
    full = full_scale(0, sample.max()) or np.nan
    if len(planes) == 2 and np.allclose(sample.sum(axis=0) / full, 1, atol=0.01):
        kind = "the two classes of a softmax"
    elif len(planes) == 4 and (sample[:3] == sample[0]).all() and sample[3].min() == full:
        kind = "grey with alpha"
    else:
        return
    raise ValueError(f"edge_map's channels are {kind}, not orientations; pass the edges' channel")


def _default_range(strength: NDArray[Any], valid: Bools | None) -> tuple[float, float]:
    low, high = edge_range(strength, valid)
    if has_dark_lines(strength, valid):
        raise ValueError(
            f"edge_map seems to hold dark lines on white; invert it with value_range=({high:g}, "
            f"{low:g}) (--value-range {high:g} {low:g}), or swap the two to take it as it is"
        )
    return low, high


def _with_gaps_bridged(strength: Floats) -> Floats:
    """Tilt the flat floor away from the edges.

    Its basins then part at the gaps in a contour. A gap is also the last part of the floor to
    merge, by when it has been averaged with the contour around it.
    """
    low, high = strength.min(), strength.max()
    floor = strength == low
    if low == high or floor.mean() < _MIN_FLOOR:
        return strength
    tilted, rise = np.empty(strength.shape, np.float32), np.float32(_GAP_STRENGTH * (high - low))

    def tilt(plane: tuple[int, ...]) -> None:  # a hole in a surface is narrow in any plane
        slope = rise / (1 + _core.contours.distance_to_edges(floor[plane]))
        np.maximum(strength[plane], low + slope, out=tilted[plane])

    list(in_threads(tilt, list(np.ndindex(strength.shape[:-2]))))
    return tilted


def _spectral_window(picture: Picture) -> list[Floats]:
    (strength,) = picture.bands
    spb = np.zeros((N_ORIENTATIONS, *strength.shape), np.float32)
    SpectralStep().add_to(spb, _SPECTRAL_WEIGHT, strength, suppress_non_maxima(strength))
    return [np.tanh(spb)]


def _as_basins(superpixels: ArrayLike, picture: Picture) -> Ints:
    values = as_real_array(superpixels, "superpixels", ndim=(len(picture.shape),))
    check_shape(values, "superpixels", picture.shape)
    if values.dtype.kind == "f" and (values % 1 != 0).any():
        raise ValueError("superpixels must be a label image of whole numbers")
    labels = np.unique(values, return_inverse=True)[1].astype(np.int32) + 1
    return _core.partition.connected_components(
        labels if picture.mask is None else labels * picture.mask
    )
