"""The table of a label image's regions."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.types import Doubles, PathLike
from hierseg._space import place_of
from hierseg._space.areas import PixelAreas, pixel_areas, pixel_sizes
from hierseg._space.blocks import as_label_raster, each_block
from hierseg._space.grid import window_at
from hierseg._space.place import Place, as_place, with_pixel_size
from hierseg.regions.bands import Measured, band_columns, open_image
from hierseg.regions.shapes import PIXELS, ellipses, perimeters
from hierseg.regions.solids import ellipsoids, surfaces
from hierseg.regions.sums import Sums, in_batches, sum_block

Table = dict[str, NDArray[Any]]

_AXES = ("plane", "row", "column")


def box_columns(ndim: int) -> list[str]:
    """Name the columns of the boxes in an image or a volume."""
    return [f"{end}_{axis}" for end in ("min", "max") for axis in _AXES[-ndim:]]


def region_table(
    labels: ArrayLike,
    image: ArrayLike | PathLike | None = None,
    *,
    channel_axis: int | None = -1,
    place: Place | None = None,
    spacing: float | Iterable[float] | None = None,
    unit: str | None = None,
    transform: Iterable[float] | None = None,
    crs: str | None = None,
) -> Table:
    """Measure each region, in columns that ``pandas.DataFrame`` takes as they are.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) array_like or Dask array of int
        Any numbers; 0 is left out. A Dask array of any size is read a few blocks at a time.
    image : array_like, with or without an axis of bands, or path-like, optional
        Adds each band's ``mean``, ``std``, ``min``, ``max`` and ``sum`` over the unmasked pixels,
        in the image's own units, as in ``mean_0`` or ``sum_DAPI``.
    channel_axis : int or None
        The axis of the image's bands.
    place : Place, optional
        Such as ``hierarchy.place``; by default, that of an `image` from `hierseg.read_image`.
        With a pixel size or on a map, it adds ``physical_area``, the other ``physical_`` sizes
        and their ``unit``. On a map, it also adds the centroid's ``x`` and ``y``, and ``map_area``.
    spacing, unit, transform, crs : optional
        As in `hierseg.segment` and `hierseg.Provenance`. They replace those of `place`.

    Returns
    -------
    table : dict of str to ndarray
        A row for each label that occurs, in rising order. The manual's page on measurements
        defines the columns.

    Examples
    --------
    >>> table = region_table([[1, 1, 5]], [[10, 20, 70]], spacing=0.5, unit="um")
    >>> table["label"].tolist(), table["physical_area"].tolist(), table["mean_0"].tolist()
    ([1, 5], [0.5, 0.25], [15.0, 70.0])
    """
    labels = as_label_raster(labels, ndim=(2, 3))
    place = as_place(place_of(image) if place is None else place, crs=crs, transform=transform)
    place = with_pixel_size(place, spacing, unit, ndim=labels.ndim)
    measured = open_image(image, labels, channel_axis)
    sizes = on_map = None
    if labels.ndim == 2:
        sizes = pixel_sizes(place, labels.shape)
        on_map = None if place.transform is None else pixel_areas(place, labels.shape)
    blocks = _sums(labels, measured, [areas for areas in (sizes, on_map) if areas is not None])
    parts, shape = [], labels.shape
    for sums in in_batches(blocks):
        table = _geometry(sums, shape, sizes) if len(shape) == 2 else _solids(sums, shape, place)
        if on_map is not None:
            table["x"], table["y"] = place.to_map(sums.centroids[:, ::-1] + 0.5).T
            table["map_area"] = sums.true_areas[:, 1]
        parts.append(table | band_columns(sums.spreads, measured.bands))
    del blocks
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def _sums(labels: Any, measured: Measured, pixels: Sequence[PixelAreas]) -> list[Sums]:
    blocks = []
    for corner, framed in each_block(labels, halo=1):
        window = window_at(corner, [side - 2 for side in framed.shape])
        blocks.append(sum_block(framed, corner, *measured.read(window), pixels))
    return blocks


def _solids(sums: Sums, shape: tuple[int, ...], place: Place) -> Table:
    in_voxels = true = _solid_sizes(sums, np.ones(3)) | {"volume": sums.areas}
    physical: Table = {}
    if place.spacing is not None:
        true = _solid_sizes(sums, np.array(place.spacing))
        physical = {f"physical_{name}": values for name, values in true.items()}
        physical["unit"] = np.full(len(sums.labels), place.unit or "")
    return {
        "label": sums.labels,
        "area": sums.areas,
        **in_voxels,
        **dict(zip(_AXES, sums.centroids.T, strict=True)),
        **dict(zip(box_columns(3), sums.boxes.T, strict=True)),
        "sphericity": np.minimum(np.pi * true["equivalent_diameter"] ** 2 / true["surface"], 1),
        "touches_frame": _touch_frame(sums, shape),
        **physical,
    }


def _solid_sizes(sums: Sums, spacing: Doubles) -> Table:
    volumes, axes = sums.areas * spacing.prod(), ellipsoids(sums.covariances, spacing)
    return {
        "volume": volumes,
        "surface": surfaces(sums.chords, spacing),
        "equivalent_diameter": np.cbrt(6 / np.pi * volumes),
        **dict(zip(("major_axis", "middle_axis", "minor_axis"), axes, strict=True)),
    }


def _touch_frame(sums: Sums, shape: tuple[int, ...]) -> NDArray[Any]:
    starts, stops = np.hsplit(sums.boxes, 2)
    return np.asarray(((starts == 0) | (stops == shape)).any(axis=1))


def _geometry(sums: Sums, shape: tuple[int, ...], sizes: PixelAreas | None) -> Table:
    count, (rows, columns) = len(sums.labels), sums.centroids.T
    metrics = PIXELS if sizes is None else sizes.metrics_at(rows, columns)
    each = np.broadcast_to(metrics, (count, 3))
    hull_areas, ferets, physical_ferets = _core.partition.hull_sizes(
        sums.corners.astype(np.int64), each
    )
    in_pixels = true = _sizes(sums, sums.areas, PIXELS, ferets)
    physical: Table = {}
    if sizes is not None:
        true = _sizes(sums, sums.true_areas[:, 0], metrics, physical_ferets)
        physical = {f"physical_{name}": values for name, values in true.items()}
        physical["unit"] = np.full(count, sizes.unit)
    return {
        "label": sums.labels,
        **{name: in_pixels[name] for name in ("area", "perimeter")},
        "row": rows,
        "column": columns,
        **dict(zip(box_columns(2), sums.boxes.T, strict=True)),
        **{name: in_pixels[name] for name in ("major_axis", "minor_axis")},
        "orientation": ellipses(sums.covariances, PIXELS)[2],
        **in_pixels,
        "circularity": np.minimum(4 * np.pi * true["area"] / true["perimeter"] ** 2, 1),
        "solidity": sums.areas / hull_areas,
        "touches_frame": _touch_frame(sums, shape),
        **physical,
    }


def _sizes(sums: Sums, areas: NDArray[Any], metrics: Doubles, ferets: Doubles) -> Table:
    major, minor, _ = ellipses(sums.covariances, metrics)
    return {
        "area": areas,
        "perimeter": perimeters(sums.chords, metrics),
        "major_axis": major,
        "minor_axis": minor,
        "equivalent_diameter": np.sqrt(4 / np.pi * areas),
        "max_feret": ferets[:, 1],
        "min_feret": ferets[:, 0],
    }
