"""xarray's arrays, whose CF conventions rioxarray interprets."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from hierseg._base.extras import needs_extra
from hierseg._space import NOWHERE, Place
from hierseg._space.place import as_crs
from hierseg.io._arrays import ArrayDecoder, array_decoder
from hierseg.io.gdal import crs_text
from hierseg.io.plane import RGB


def xarray_decoder(data: Any, channel_axis: int | None, name: str) -> ArrayDecoder:
    """Describe a ``DataArray``."""
    # Without chunks, asking for its data would load a file's whole variable.
    array = data.data if data.chunks else data.variable
    decoder = array_decoder(array, channel_axis, name, data.dims)
    dimensions = dict(zip(decoder.axes, data.dims, strict=True))
    names = _band_names(data, dimensions.get("c"))
    roles = [next((role for role in RGB if role == n.lower()), "measured") for n in names]
    return replace(
        decoder,
        names=names,
        roles=tuple(roles),  # type: ignore[arg-type]
        nodata=data.attrs.get("_FillValue", data.attrs.get("missing_value")),
        place=_place(data, dimensions["y"], dimensions["x"]),
    )


def _band_names(data: Any, dimension: str | None) -> tuple[str, ...]:
    if dimension is None:
        return ()
    labels = data[dimension].values
    names = labels if labels.dtype.kind in "OTU" else np.ravel(data.attrs.get("long_name", ()))
    return tuple(map(str, names)) if len(names) == len(labels) else ()


def _place(data: Any, y: str, x: str) -> Place:
    mapping = data.encoding.get("grid_mapping", data.attrs.get("grid_mapping", "spatial_ref"))
    if mapping not in data.coords:
        return NOWHERE
    with needs_extra("tiled"):
        import rioxarray  # noqa: F401 (it gives arrays their `rio`)

    for attributes in (data.attrs, data[mapping].attrs):
        for key in attributes.keys() & {"crs", "crs_wkt", "spatial_ref"}:
            as_crs(attributes[key])
    for axis in {y, x} & data.coords.keys():
        centres = data[axis].values.astype(np.float64)
        even = np.linspace(centres[0], centres[-1], len(centres))
        if np.abs(centres - even).max() > np.ptp(even) / len(even) / 2:
            raise ValueError(f"its {axis} coordinates are unevenly spaced; resample it to a grid")
    rio = data.rio.set_spatial_dims(x, y, inplace=False).rio
    with warnings.catch_warnings(action="ignore"):  # that a rotated grid keeps its own transform
        transform = rio.set_spatial_dims(x, y).rio.transform(recalc=True)
    return Place(crs=crs_text(rio.crs), transform=None if transform.is_identity else transform)
