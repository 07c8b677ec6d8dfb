"""Regions as polygons in a GeoPackage."""

import itertools
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_number, check_choice
from hierseg._base.extras import needs_extra
from hierseg._base.types import Doubles, Ints, PathLike
from hierseg._space.areas import PixelAreas, pixel_areas
from hierseg._space.blocks import as_label_raster, each_block
from hierseg._space.place import Place, as_place
from hierseg.export._seal import METADATA, sealed_draft
from hierseg.export.attributes import Attributes
from hierseg.export.polygons import to_polygons
from hierseg.regions import Table

LAYER = "regions"

_TRUE_AREAS = ("map_area", "physical_area")

Feature = tuple[int, Doubles, Any]  # a label, its areas in pixels and on the map, a polygon


def write_geopackage(
    path: PathLike,
    labels: Any,
    *,
    table: Mapping[str, ArrayLike] | None = None,
    simplify: float = 0,
    place: Place | None = None,
    crs: str | None = None,
    transform: Iterable[float] | None = None,
) -> None:
    """Write the layer ``regions``, with a polygon and the measurements of each region.

    A region that spans many blocks of a Dask array is still one polygon. The file appears only
    once it is complete. It replaces no file but an earlier one of its kind that nobody has edited,
    added to, or has open.

    Parameters
    ----------
    path : str or Path
        Ending in ``.gpkg``.
    labels, place, crs, transform
        As for `hierseg.export.geotiff.write_geotiff`. A label in several 4-connected parts gets
        a feature for each, with its own areas and the label's other columns.
    table : dict of columns, or pandas.DataFrame, optional
        The fields, with a row for each ``label``; by default, `hierseg.regions.region_table`.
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
    pixels = None if place.transform is None else pixel_areas(place, labels.shape)
    with sealed_draft(path, LAYER) as draft, warnings.catch_warnings():
        attributes = Attributes(table, labels, place)
        warnings.filterwarnings("ignore", "'crs' was not provided")
        for features in _features(labels, tolerance, pixels):
            columns = _fields(features, attributes)
            polygons = np.fromiter((feature[2] for feature in features), object)
            placed = shapely.transform(polygons, place.to_map)
            pyogrio.raw.write(
                str(draft),
                shapely.to_wkb(shapely.orient_polygons(placed)),
                [np.ascontiguousarray(column) for column in columns.values()],
                list(columns),
                layer=LAYER,
                driver="GPKG",
                geometry_type="Polygon",
                crs=place.crs,
                layer_metadata=METADATA,
                append=draft.exists(),
            )


def _fields(features: list[Feature], attributes: Attributes) -> Table:
    """Look up the features' rows. A part of a region keeps only its share of the areas."""
    numbers = np.array([feature[0] for feature in features], np.int32)
    areas, map_areas = np.reshape([feature[1] for feature in features], (-1, 2)).T
    columns = attributes.of(numbers) | {"label": numbers.astype(np.int64)}
    if "area" in columns and (is_part := areas < columns["area"]).any():
        shares = np.where(is_part, map_areas / columns.get("map_area", columns["area"]), 1)
        columns |= {key: shares * columns[key] for key in _TRUE_AREAS if key in columns}
        columns["area"] = areas.astype(columns["area"].dtype)
    return {key: c.astype(object) if c.dtype.kind == "U" else c for key, c in columns.items()}


def _features(labels: Any, tolerance: float, pixels: PixelAreas | None) -> Iterator[list[Feature]]:
    """Yield, after each row of blocks, the regions that do not go on into the next."""
    open_parts: dict[int, list[tuple[Doubles, Any]]] = defaultdict(list)
    for _, blocks in itertools.groupby(each_block(labels, halo=1), lambda block: block[0][0]):
        going_on: set[int] = set()
        for (top, left), block in blocks:
            for label, area, polygon in _trace(block, top, left, tolerance, pixels):
                open_parts[label].append((area, polygon))
            going_on.update(block[-1, 1:-1].tolist())
        done = sorted(open_parts.keys() - going_on)
        yield [feature for label in done for feature in _joined(label, open_parts.pop(label))]


def _trace(
    block: Ints, top: int, left: int, tolerance: float, pixels: PixelAreas | None
) -> Iterator[Feature]:
    """Outline the patches inside a block's halo, in the whole image's columns and rows."""
    patches = np.pad(_core.partition.connected_components(block[1:-1, 1:-1]), 1)
    areas = _core.partition.areas(patches)
    map_areas = (
        areas if pixels is None else pixels.of_regions(patches[1:-1, 1:-1], areas, (top, left))
    )
    owners = np.zeros(len(areas) + 1, np.int32)
    owners[patches[1:-1, 1:-1]] = block[1:-1, 1:-1]
    # Stand-ins for the neighbours give the outlines a vertex wherever theirs have one.
    for side in (np.s_[0, :], np.s_[-1, :], np.s_[1:-1, 0], np.s_[1:-1, -1]):
        patches[side] = patches.max() + np.cumsum(np.diff(block[side], prepend=-1) != 0)
    outlines = to_polygons(patches, simplify=tolerance, transform=(1, 0, left - 1, 0, 1, top - 1))
    sizes = np.column_stack([areas, map_areas]).astype(np.float64)
    return zip(owners[1:].tolist(), sizes, outlines.values(), strict=False)


def _joined(label: int, parts: list[tuple[Doubles, Any]]) -> list[Feature]:
    """Dissolve the seams between the patches of one label."""
    import shapely

    if len(parts) == 1:
        return [(label, *parts[0])]
    areas, patches = zip(*parts, strict=True)
    polygons = shapely.get_parts(shapely.union_all(patches))
    if len(polygons) == 1:
        return [(label, np.sum(areas, axis=0), polygons[0])]
    patch, owner = shapely.STRtree(polygons).query(shapely.point_on_surface(patches), "within")
    totals = np.zeros((len(polygons), 2))
    np.add.at(totals, owner, np.take(areas, patch, axis=0))
    return [(label, area, polygon) for area, polygon in zip(totals, polygons, strict=True)]
