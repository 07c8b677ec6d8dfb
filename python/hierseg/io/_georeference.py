"""Where a file says that it lies on Earth, read without GDAL where that can be done."""

import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hierseg._space.place import Transform, moved

_USER_DEFINED = 32767
_GEOGRAPHIC = 2
_PIXEL_IS_POINT = 2


def geotiff_transform(keys: Mapping[str, Any]) -> Transform | None:
    """Return the affine transform in a GeoTIFF's keys, as tifffile names them."""
    if "ModelTransformation" in keys:
        (a, b, _, c), (d, e, _, f) = keys["ModelTransformation"][:2]
        transform: Transform = (a, b, c, d, e, f)
    elif "ModelPixelScale" in keys and "ModelTiepoint" in keys:
        column, row, _, x, y = np.ravel(keys["ModelTiepoint"])[:5].tolist()
        width, height = keys["ModelPixelScale"][:2]
        transform = moved((width, 0.0, x, 0.0, -height, y), -row, -column)
    else:
        return None
    names_centres = keys.get("GTRasterTypeGeoKey") == _PIXEL_IS_POINT
    return moved(transform, -0.5, -0.5) if names_centres else transform


def geotiff_crs(keys: Mapping[str, Any], path: Path) -> str | None:
    """Return a GeoTIFF's EPSG code. Only GDAL can spell out a system that has none."""
    is_geographic = keys.get("GTModelTypeGeoKey") == _GEOGRAPHIC
    code = keys.get("GeographicTypeGeoKey" if is_geographic else "ProjectedCSTypeGeoKey", 0)
    if 0 < code < _USER_DEFINED:
        return f"EPSG:{int(code)}"
    if importlib.util.find_spec("rasterio") is None:
        return None
    import rasterio

    with rasterio.open(path.absolute()) as raster:
        return raster.crs.to_wkt() if raster.crs else None


def world_file(path: Path) -> tuple[str | None, Transform | None]:
    """Return the CRS and transform kept beside an image: for a.jpg, in a.prj and a.jgw."""
    suffix = path.suffix
    w = "W" if suffix.isupper() else "w"
    for ending in (suffix[:2] + suffix[-1] + w, suffix + w, ".wld") if suffix else ():
        if (world := path.with_suffix(ending)).is_file():
            try:
                a, d, b, e, c, f = map(float, world.read_text().replace(",", ".").split())
            except ValueError:
                raise ValueError(f"its world file {world.name} must hold six numbers") from None
            projection = path.with_suffix(".prj")
            crs = projection.read_text(errors="replace").strip() if projection.is_file() else None
            return crs, moved((a, b, c, d, e, f), -0.5, -0.5)
    return None, None
