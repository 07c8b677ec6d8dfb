"""Labels that are kept as shapes: ImageJ's selections, and the polygons of a GIS."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from hierseg._base.extras import needs_extra
from hierseg._base.types import Bools, Doubles, Ints
from hierseg._space import Place
from hierseg._space.grid import Window
from hierseg._space.place import as_crs
from hierseg._space.projection import reproject
from hierseg.io.formats import naming

_GEOJSON_CRS = "OGC:CRS84"
_BACKGROUND = re.compile(r"\s*background[\s\d_-]*", re.IGNORECASE)

Feature = tuple[Any, Iterable[Any]]  # a geometry, and the values of its fields


class Shape(NamedTuple):
    """An area within its rings, by the even-odd rule, or a line. Points are (column, row)."""

    paths: list[Doubles]
    is_line: bool
    is_background: bool


@dataclass(frozen=True)
class Outlines:
    """The shapes of one file, on an image's pixels. Each is an object, or marks background."""

    shapes: Sequence[Shape]

    @classmethod
    def read(cls, path: Path, shape: tuple[int, int], place: Place) -> Self:
        """Read a file that was drawn over an image of this `shape`, in this `place`."""
        with naming(path):
            shapes = list(_READERS[path.suffix.lower()](path, place))
            if any(one.is_line and not one.is_background for one in shapes):
                raise ValueError(
                    "it holds a line or a point, which encloses no object; remove it, or name "
                    "it 'background' if it marks that"
                )
            inside = [one for one in shapes if _reaches(one, shape)]
            if shapes and not inside:
                raise ValueError("none of its shapes lies on the image; check its coordinates")
        return cls(inside)

    def window(self, shape: tuple[int, int], margin: int) -> Window:
        """Return the part of an image that holds all the shapes."""
        points = np.vstack([path for one in self.shapes for path in one.paths])[:, ::-1]
        starts = np.maximum(points.min(axis=0) - margin, 0).astype(int).tolist()
        stops = np.minimum(points.max(axis=0) + margin, shape).astype(int).tolist()
        return slice(starts[0], stops[0]), slice(starts[1], stops[1])

    def painted(self, window: Window) -> tuple[Ints, Bools]:
        """Return the objects' labels, and the marked background. Smaller objects lie on top."""
        objects = sorted((one for one in self.shapes if not one.is_background), key=_extent)[::-1]
        ground = [one for one in self.shapes if one.is_background]
        return _painted(objects, window), _painted(ground, window) > 0


def _selections(path: Path, _: Place) -> Iterator[Shape]:
    from roifile import ROI_TYPE, roiread

    areas = (ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
    read = roiread(path)
    rois = read if isinstance(read, list) else [read]
    if len({(roi.z_position, roi.t_position) for roi in rois} - {(0, 0)}) > 1:
        raise ValueError("its selections lie on several slices; save a set for each image")
    for roi in rois:
        paths = [np.asarray(path, float) for path in roi.coordinates(multi=True) if len(path)]
        is_line = roi.roitype not in areas
        if roi.roitype == ROI_TYPE.POINT:
            paths = [point[None] for path in paths for point in path]
        # The points of a line name pixels, and those of an area their corners.
        yield Shape([path + is_line / 2 for path in paths], is_line, _says_background([roi.name]))


def _shapes_of(features: Iterable[Feature], crs: str | None, place: Place) -> Iterator[Shape]:
    import shapely

    features = [one for one in features if one[0] is not None and not one[0].is_empty]
    geometries = np.array([geometry for geometry, _ in features], object)
    geometries = shapely.transform(geometries, lambda points: _to_pixels(points, crs, place))
    for geometry, (_, values) in zip(geometries, features, strict=True):
        is_line, parts = shapely.get_dimensions(geometry) < 2, shapely.get_parts(geometry)
        paths = map(shapely.get_coordinates, parts if is_line else shapely.get_rings(parts))
        yield Shape(list(paths), bool(is_line), _says_background(values))


def _geojson(path: Path, place: Place) -> Iterator[Shape]:
    # Not through GDAL, which would fetch a reference system that the file gives as a link.
    with needs_extra("polygons"):
        from shapely.geometry import shape

    document = json.loads(path.read_bytes())
    document = {"features": document} if isinstance(document, list) else document  # QuPath's
    crs = as_crs(document["crs"]["properties"]["name"]) if document.get("crs") else _GEOJSON_CRS
    features = [
        (shape(one["geometry"]), (one.get("properties") or {}).values())
        for one in document.get("features", [document])
        if one["geometry"]
    ]
    return _shapes_of(features, crs, place)


def _geopackage(path: Path, place: Place) -> Iterator[Shape]:
    with needs_extra("gis"):
        import pyogrio.raw
        import shapely
        from pyogrio.util import vsi_path

    with path.open("rb") as file:
        if file.read(6) != b"SQLite":  # GDAL would try formats that point at other data
            raise ValueError("it is not a GeoPackage")
    name = str(path.absolute())
    source = name if vsi_path(name) == name else path.read_bytes()  # "!" would mean an archive
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*non conformant file extension")
        names = [layer for layer, geometry in pyogrio.list_layers(source) if geometry]
        if sum(not _says_background([layer]) for layer in names) > 1:
            raise ValueError(f"it has the layers {', '.join(names)}; save the objects' alone")
        layers = {layer: pyogrio.raw.read(source, layer=layer) for layer in names}
    for layer, (meta, _, encoded, fields) in layers.items():
        if meta["crs"] is not None and place.transform is None:
            raise ValueError("it lies on a map, but the image has no place on one")
        values = zip([layer] * len(encoded), *fields, strict=True)
        features = zip(shapely.from_wkb(encoded), values, strict=True)
        yield from _shapes_of(features, meta["crs"], place)


def _to_pixels(points: Doubles, crs: str | None, place: Place) -> Doubles:
    """Over an image that is no map, points are pixels already."""
    from rasterio import CRS, Affine

    if place.transform is None or not len(points):
        return points
    if crs is not None and place.crs is not None:
        points = reproject(points, CRS.from_user_input(crs), CRS.from_user_input(place.crs))
    return Place(transform=tuple(~Affine(*place.transform))).to_map(points)


_READERS = {".zip": _selections, ".roi": _selections, ".geojson": _geojson, ".gpkg": _geopackage}
OUTLINE_SUFFIXES = frozenset(_READERS)


def _says_background(values: Iterable[Any]) -> bool:
    names = (x.get("name") if isinstance(x, dict) else x for x in values)  # as of QuPath's classes
    return any(isinstance(name, str) and _BACKGROUND.fullmatch(name) for name in names)


def _reaches(shape: Shape, sides: tuple[int, int]) -> bool:
    points = np.vstack([np.empty((0, 2)), *shape.paths])
    is_near = len(points) and (points.max(axis=0) > 0).all()
    return bool(is_near and (points.min(axis=0) < sides[::-1]).all())


def _extent(shape: Shape) -> float:
    return float(np.ptp(np.vstack(shape.paths), axis=0).prod())


def _painted(shapes: Sequence[Shape], window: Window) -> Ints:
    from rasterio import Affine
    from rasterio.features import rasterize

    rows, columns = window
    labels = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.int32)
    if shapes:
        numbered = ((_geometry(shape), number) for number, shape in enumerate(shapes, 1))
        rasterize(numbered, out=labels, transform=Affine.translation(columns.start, rows.start))
    return labels


def _geometry(shape: Shape) -> dict[str, Any]:
    # Repeating the last point gives even a dot as many points as GDAL asks of a line or a ring.
    paths = [np.pad(path, ((0, 3), (0, 0)), "edge").tolist() for path in shape.paths]
    if shape.is_line:
        return {"type": "MultiLineString", "coordinates": paths}
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]] for ring in paths]}
