"""The image in a Zarr store, and what its metadata say of axes, nodata and place."""

import base64
import struct
from pathlib import Path
from typing import Any

import zarr

from hierseg._space.place import moved


def open_zarr(path: Path) -> tuple[Any, dict[str, Any]]:
    """Open an array, the full-size level of an OME-Zarr image, or a group's only raster."""
    node: Any = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        return node, zarr_metadata(node)
    if pyramids := node.attrs.get("ome", node.attrs).get("multiscales"):
        axes = [a["name"] if isinstance(a, dict) else a for a in pyramids[0].get("axes", "tczyx")]
        return node[pyramids[0]["datasets"][0]["path"]], {"axes": axes}
    rasters = {name: array for name, array in node.arrays() if array.ndim >= 2}
    if len(rasters) != 1:
        raise ValueError(
            f"{path} holds {len(rasters)} rasters, not one; add the name of one of its members "
            f"({', '.join(sorted(node))}) to the path"
        )
    (array,) = rasters.values()
    return array, zarr_metadata(array)


def zarr_metadata(array: Any) -> dict[str, Any]:
    """Return the `axes`, `nodata`, `crs` and `transform` that we, or xarray, stored."""
    if not isinstance(array, zarr.Array):
        return {}
    attributes: dict[str, Any] = dict(array.attrs)
    known = {key: attributes[key] for key in attributes.keys() & {"nodata", "crs", "transform"}}
    if "_ARRAY_DIMENSIONS" in attributes:  # xarray in format 2, where the fill value is nodata
        known = {"axes": attributes["_ARRAY_DIMENSIONS"], "nodata": array.fill_value} | known
    elif names := getattr(array.metadata, "dimension_names", None):
        known["axes"] = names
    if (fill := attributes.get("_FillValue")) is not None:
        is_packed = isinstance(fill, str)  # as xarray stores a float in format 3
        known["nodata"] = struct.unpack("<d", base64.b64decode(fill))[0] if is_packed else fill
    if "grid_mapping" in attributes and "transform" not in known:
        known |= _cf_place(array, attributes["grid_mapping"], known.get("axes", ()))
    return known


def _cf_place(array: Any, grid_mapping: str, axes: Any) -> dict[str, Any]:
    """Read the CRS and the pixels' centres from the arrays that CF puts beside a raster."""
    folder = getattr(array.store, "root", None)
    if folder is None:
        return {}
    group: Any = zarr.open_group((folder / array.path).parent, mode="r")
    (x0, x1), (y0, y1) = (group[name][[0, -1]].tolist() for name in axes[:-3:-1])
    width, height = (x1 - x0) / (array.shape[-1] - 1), (y1 - y0) / (array.shape[-2] - 1)
    transform = moved((width, 0.0, x0, 0.0, height, y0), -0.5, -0.5)
    return {"crs": group[grid_mapping].attrs.get("crs_wkt"), "transform": transform}
