"""Zarr: our own arrays, OME-Zarr images, and what xarray writes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hierseg._base.extras import needs_extra
from hierseg._space import NOWHERE, Place
from hierseg.io._arrays import ArrayDecoder, array_decoder
from hierseg.io._microscopy import calibration, in_unit_of
from hierseg.io._xarray import xarray_decoder
from hierseg.io.files import is_zarr
from hierseg.io.plane import MEASURED

with needs_extra("tiled"):
    import zarr

_CF_ATTRIBUTES = {"_ARRAY_DIMENSIONS", "_FillValue", "coordinates", "grid_mapping"}


def zarr_decoder(source: Any, channel_axis: int | None, name: str) -> ArrayDecoder:
    """Open an array, the full-size level of an OME-Zarr image, or a group's only raster."""
    node: Any = zarr.open(source, mode="r") if isinstance(source, Path) else source
    array = node if isinstance(node, zarr.Array) else _raster_in(node)
    folder = _folder(array)
    parent = zarr.open_group(folder.parent, mode="r") if folder and is_zarr(folder.parent) else None
    if folder and parent is not None:
        for group, level in ((node, array.path), (parent, folder.name)):
            if ome := _ome_decoder(array, dict(group.attrs), level):
                return ome
    decoder = array_decoder(array, channel_axis, name, _dimensions(array))
    own: dict[str, Any] = dict(array.attrs)
    if folder and parent is not None and _dimensions(array) and own.keys() & _CF_ATTRIBUTES:
        decoder = replace(
            xarray_decoder(_variable(folder, parent), channel_axis, name), array=array
        )
    nodata = own.get("nodata", own.get("_FillValue") if parent is None else decoder.nodata)
    if own.get("transform") is not None or not decoder.place:
        decoder = replace(decoder, place=Place(crs=own.get("crs"), transform=own.get("transform")))
    if own.get("software") == "hierseg" and "spacing" in own:
        place = replace(decoder.place, spacing=tuple(own["spacing"]), unit=own.get("unit"))
        decoder = replace(decoder, place=place)
    return replace(decoder, nodata=None if nodata is None else float(nodata))


def _raster_in(group: Any) -> Any:
    if pyramids := group.attrs.get("ome", group.attrs).get("multiscales"):
        return group[pyramids[0]["datasets"][0]["path"]]
    rasters = [array for _, array in group.arrays() if array.ndim >= 2]
    if len(rasters) != 1:
        raise ValueError(
            f"it holds {len(rasters)} rasters, not one; add the name of one of its members "
            f"({', '.join(sorted(group))}) to the path"
        )
    return rasters[0]


def _folder(array: Any) -> Path | None:
    root = getattr(array.store, "root", None)
    return None if root is None else Path(root, array.path)


def _dimensions(array: Any) -> Any:
    names = getattr(array.metadata, "dimension_names", None)
    return array.attrs.get("_ARRAY_DIMENSIONS", names or ())


def _variable(folder: Path, group: Any) -> Any:
    with needs_extra("tiled"):
        import xarray

    return xarray.open_zarr(
        folder.parent,
        chunks=None,
        consolidated=False,
        decode_coords="all",
        decode_times=False,
        mask_and_scale=False,
        drop_variables=[name for name, a in group.arrays() if len(_dimensions(a)) != a.ndim],
    )[folder.name]


def _ome_decoder(array: Any, attributes: dict[str, Any], level: str) -> ArrayDecoder | None:
    """Describe an array if a group's attributes list it as a level of their pyramid."""
    image = attributes.get("ome", attributes)
    pyramid = (image.get("multiscales") or [{}])[0]
    dataset = next((d for d in pyramid.get("datasets", ()) if d["path"] == level), None)
    if dataset is None:
        return None
    axes = [a if isinstance(a, dict) else {"name": a} for a in pyramid.get("axes", "tczyx")]
    decoder = array_decoder(array, -1, "it", [axis["name"] for axis in axes])
    y, x = map(decoder.axes.index, "yx")
    scales = np.ones(len(axes))
    for item in (dataset, pyramid):
        for change in item.get("coordinateTransformations", ()):
            if scale := change.get("scale"):
                scales *= scale
    unit = axes[x].get("unit")
    place = calibration(scales[[y, x]].tolist(), unit) if unit == axes[y].get("unit") else NOWHERE
    if (z := decoder.depth_axis) is not None:
        decoder = replace(decoder, depth_step=in_unit_of(place, scales[z], axes[z].get("unit")))
    n_bands = array.shape[decoder.axes.index("c")] if "c" in decoder.axes else 1
    names = tuple(str(c.get("label") or "") for c in image.get("omero", {}).get("channels", ()))
    names = names if len(names) == n_bands else ()
    return replace(decoder, roles=MEASURED * n_bands, names=names, place=place)
