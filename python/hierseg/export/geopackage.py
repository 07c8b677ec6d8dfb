"""Regions as polygons in a GeoPackage."""

import itertools
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hierseg import _core
from hierseg._base.checks import as_number, check_choice
from hierseg._base.extras import needs_extra
from hierseg._base.files import atomic_path
from hierseg._base.types import Ints, PathLike
from hierseg._space.place import Place, as_place, to_map
from hierseg.export.blocks import as_label_raster, each_block
from hierseg.export.polygons import to_polygons

LAYER = "regions"

_SOFTWARE = {"software": "hierseg"}
_PIXELS = (1, 0, 0, 0, 1, 0)

Feature = tuple[int, int, Any]  # a region's label, its number of pixels and its polygon


def write_geopackage(
    path: PathLike,
    labels: Any,
    *,
    simplify: float = 0,
    place: Place | None = None,
    crs: str | None = None,
    transform: Iterable[float] | None = None,
) -> None:
    """Write the layer ``regions``, with a polygon and its ``label``, ``area`` and ``map_area``.

    A region that spans many blocks of a Dask array is still one polygon. The file appears only
    once it is complete. It replaces no file but an earlier one of its kind.

    Parameters
    ----------
    path : str or Path
        Ending in ``.gpkg``.
    labels, place, crs, transform
        As for `hierseg.export.geotiff.write_geotiff`. A label in several 4-connected parts gets
        a feature for each.
    simplify : float
        As for `hierseg.export.to_polygons`. The areas are those of the pixels.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import pyogrio
    >>> with TemporaryDirectory() as folder:
    ...     write_geopackage(f"{folder}/regions.gpkg", [[1, 1, 2]])
    ...     pyogrio.read_info(f"{folder}/regions.gpkg")["features"]
    2
    """
    with needs_extra("gis"):
        import pyogrio.raw
        import shapely

    check_choice(Path(path).suffix.lower(), f"the suffix of {path}", (".gpkg",))
    labels, tolerance = as_label_raster(labels), as_number(simplify, "simplify", minimum=0)
    place = as_place(place, crs=crs, transform=transform)
    a, b, _, d, e, _ = affine = place.transform or _PIXELS
    if Path(path).is_file() and Path(path).stat().st_size and not _is_ours(Path(path)):
        raise FileExistsError(f"{path} holds something other than hierseg's regions; move it first")
    with atomic_path(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        for features in _features(labels, tolerance):
            numbers, areas = np.array([f[:2] for f in features], np.int64).reshape(-1, 2).T
            polygons = np.fromiter((feature[2] for feature in features), object)
            placed = shapely.transform(polygons, lambda points: to_map(points, affine))
            columns: dict[str, Any] = {"label": numbers, "area": areas}
            if place.transform is not None:
                columns["map_area"] = areas * abs(a * e - b * d)
            pyogrio.raw.write(
                str(draft.absolute()),
                shapely.to_wkb(shapely.orient_polygons(placed)),
                [np.ascontiguousarray(column) for column in columns.values()],
                list(columns),
                layer=LAYER,
                driver="GPKG",
                geometry_type="Polygon",
                crs=place.crs,
                layer_metadata=_SOFTWARE,
                append=draft.exists(),
            )


def _is_ours(path: Path) -> bool:
    import pyogrio

    try:
        layers = pyogrio.list_layers(path.absolute())[:, 0].tolist()
        metadata = pyogrio.read_info(path.absolute(), layer=LAYER)["layer_metadata"]
    except RuntimeError:
        return False
    return bool(layers == [LAYER] and metadata == _SOFTWARE)


def _features(labels: Any, tolerance: float) -> Iterator[list[Feature]]:
    """Yield, after each row of blocks, the regions that do not go on into the next."""
    open_parts: dict[int, list[tuple[int, Any]]] = defaultdict(list)
    for _, blocks in itertools.groupby(each_block(labels, halo=1), lambda block: block[0]):
        going_on: set[int] = set()
        for top, left, block in blocks:
            for label, area, polygon in _trace(block, top, left, tolerance):
                open_parts[label].append((area, polygon))
            going_on.update(block[-1, 1:-1].tolist())
        done = sorted(open_parts.keys() - going_on)
        yield [feature for label in done for feature in _joined(label, open_parts.pop(label))]


def _trace(block: Ints, top: int, left: int, tolerance: float) -> Iterator[Feature]:
    """Outline the patches inside a block's halo, in the whole image's columns and rows."""
    patches = np.pad(_core.partition.connected_components(block[1:-1, 1:-1]), 1)
    areas = _core.partition.areas(patches)
    owners = np.zeros(len(areas) + 1, np.int32)
    owners[patches[1:-1, 1:-1]] = block[1:-1, 1:-1]
    # Stand-ins for the neighbours give the outlines a vertex wherever theirs have one.
    for side in (np.s_[0, :], np.s_[-1, :], np.s_[1:-1, 0], np.s_[1:-1, -1]):
        patches[side] = patches.max() + np.cumsum(np.diff(block[side], prepend=-1) != 0)
    outlines = to_polygons(patches, simplify=tolerance, transform=(1, 0, left - 1, 0, 1, top - 1))
    return zip(owners[1:].tolist(), areas.tolist(), outlines.values(), strict=False)


def _joined(label: int, parts: list[tuple[int, Any]]) -> list[Feature]:
    """Dissolve the seams between the patches of one label."""
    import shapely

    if len(parts) == 1:
        return [(label, *parts[0])]
    areas, patches = zip(*parts, strict=True)
    polygons = shapely.get_parts(shapely.union_all(patches))
    if len(polygons) == 1:
        return [(label, sum(areas), polygons[0])]
    patch, owner = shapely.STRtree(polygons).query(shapely.point_on_surface(patches), "within")
    totals = np.bincount(owner, np.take(areas, patch), len(polygons))
    return [(label, int(area), polygon) for area, polygon in zip(totals, polygons, strict=True)]
