"""Measurements of the regions of any label image."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.checks import as_labels, check_shape
from hierseg._base.types import Doubles, Ints
from hierseg._space.areas import pixel_areas
from hierseg._space.place import Place, as_place
from hierseg.picture import stored_bands

Table = dict[str, NDArray[Any]]

BOX_COLUMNS = ("min_row", "min_column", "max_row", "max_column")


def region_table(
    labels: ArrayLike,
    image: ArrayLike | None = None,
    *,
    channel_axis: int | None = -1,
    place: Place | None = None,
    transform: Iterable[float] | None = None,
    crs: str | None = None,
) -> Table:
    """Measure each region, in columns that ``pandas.DataFrame`` takes as they are.

    Parameters
    ----------
    labels : (H, W) array_like of int
        Any numbers; 0 is left out.
    image : (H, W) or (H, W, C) array_like, optional
        Adds ``mean_0``, ``mean_1`` and so on: each band's mean over the unmasked pixels, in the
        image's own units.
    channel_axis : int or None
        The axis of the image's bands.
    place : Place, optional
        On a map, adds the centroid's ``x`` and ``y``, and the ``map_area``: in the map's units
        if it is projected and true to scale or has no CRS, and otherwise in square metres.
    transform, crs : optional
        As in `hierseg.Provenance`. They replace those of `place`.

    Returns
    -------
    table : dict of str to ndarray
        A row for each label that occurs, in rising order: ``label``, ``area``, ``perimeter``
        (in pixel sides), the centroid's ``row`` and ``column``, the box from ``min_row`` and
        ``min_column`` up to but not including ``max_row`` and ``max_column``, and the
        ``major_axis``, ``minor_axis`` and ``orientation`` of the ellipse with the same moments.

    Examples
    --------
    >>> table = region_table([[1, 1, 5]], [[10, 20, 70]])
    >>> table["label"].tolist(), table["area"].tolist(), table["mean_0"].tolist()
    ([1, 5], [2, 1], [15.0, 70.0])
    """
    dense, numbers = renumbered(as_labels(labels, "labels"))
    regions = _core.partition.measure(dense)
    rows, columns = regions.centroids.T
    table: Table = {
        "label": numbers,
        "area": regions.areas,
        "perimeter": regions.perimeters,
        "row": rows,
        "column": columns,
        **dict(zip(BOX_COLUMNS, regions.boxes.T, strict=True)),
        **_ellipses(regions.covariances),
    }
    place = as_place(place, crs=crs, transform=transform)
    if place.transform is not None:
        table["x"], table["y"] = place.to_map(regions.centroids[:, ::-1] + 0.5).T
        table["map_area"] = pixel_areas(place, dense.shape).of_regions(dense, regions.areas)
    if image is not None:
        table |= _band_means(dense, regions.areas, image, channel_axis)
    return table


def renumbered(labels: Ints) -> tuple[Ints, Ints]:
    """Close the gaps in the numbering; also return the old numbers of the new labels 1, 2, ..."""
    if labels.max() > labels.size:
        numbers = np.union1d(labels, np.int32(0))
        return np.searchsorted(numbers, labels).astype(np.int32), numbers[1:]
    occurs = np.append(False, _core.partition.areas(labels) > 0)
    if not occurs[1:].all():
        labels = _core.partition.relabel(labels, np.cumsum(occurs, dtype=np.int32))
    return labels, np.flatnonzero(occurs).astype(np.int32)


def _ellipses(covariances: Doubles) -> Table:
    down, mixed, across = covariances.T
    mean, spread = (down + across) / 2, np.hypot((down - across) / 2, mixed)
    return {
        "major_axis": 4 * np.sqrt(mean + spread),
        "minor_axis": 4 * np.sqrt(np.maximum(mean - spread, 0)),
        "orientation": np.arctan2(2 * mixed, down - across) / 2,
    }


def _band_means(
    labels: Ints, areas: NDArray[np.int64], image: ArrayLike, channel_axis: int | None
) -> Table:
    bands, valid = stored_bands(image, channel_axis=channel_axis)
    check_shape(labels, "the regions", bands.shape[1:])
    bins = (labels if valid is None else labels * valid).astype(np.intp).ravel()

    def totals(weights: NDArray[Any] | None) -> NDArray[Any]:
        return np.bincount(bins, weights, minlength=len(areas) + 1)[1:]

    counts = areas if valid is None else totals(None)
    with np.errstate(invalid="ignore"):  # a region that is all masked has the mean NaN
        return {f"mean_{i}": totals(band.ravel()) / counts for i, band in enumerate(bands)}
