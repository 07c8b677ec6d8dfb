"""Label images as Zarr arrays, and volumes as OME-Zarr."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import numpy as np

from hierseg._base.extras import needs_extra
from hierseg._base.files import atomic_path
from hierseg._base.types import PathLike
from hierseg._space.blocks import as_label_raster
from hierseg._space.place import Place, as_place
from hierseg._space.units import full_name

_CHUNKS = {2: (1024, 1024), 3: (32, 256, 256)}


def write_zarr(
    path: PathLike,
    labels: Any,
    *,
    place: Place | None = None,
    crs: str | None = None,
    transform: Iterable[float] | None = None,
) -> None:
    """Write labels to an int32 Zarr array with the attributes ``crs``, ``transform``, ``nodata``.

    Any pixel size is in ``spacing`` and ``unit``. A volume is written as an OME-Zarr label image
    (version 0.5), a group whose array is called ``0``.
    The store appears only once it is complete. It replaces nothing but an earlier one of its kind.

    Parameters
    ----------
    path, labels, place, crs, transform
        As for `hierseg.export.geotiff.write_geotiff`. On a cluster, the workers write the chunks.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import zarr
    >>> with TemporaryDirectory() as folder:
    ...     write_zarr(f"{folder}/labels.zarr", [[1, 2]])
    ...     zarr.open_array(f"{folder}/labels.zarr")[:].tolist()
    [[1, 2]]
    """
    with needs_extra("tiled"):
        import dask.array as da
        import zarr

    labels = da.asarray(as_label_raster(labels, ndim=(2, 3)))
    labels = labels.rechunk(_CHUNKS[labels.ndim])
    place = as_place(place, crs=crs, transform=transform)
    attributes: dict[str, Any] = {
        "software": "hierseg",
        "nodata": 0,
        "crs": place.crs,
        "transform": place.transform,
    }
    if place.spacing is not None:
        attributes |= {"spacing": place.spacing, "unit": place.unit}
    with atomic_path(path, is_folder=True, is_ours=_is_ours) as draft:
        if labels.ndim == 3:
            zarr.create_group(draft, attributes={"software": "hierseg", "ome": _ome(place)})
        array = zarr.create_array(
            draft / "0" if labels.ndim == 3 else draft,
            shape=labels.shape,
            chunks=labels.chunksize,
            dtype=np.int32,
            dimension_names=("z", "y", "x")[-labels.ndim :],
            attributes=attributes,
            zarr_format=3,
        )
        da.store(labels, cast(Any, array), lock=False)  # Dask's annotation leaves out Zarr arrays


def _ome(place: Place) -> dict[str, Any]:
    unit = {"unit": full_name(place.unit)} if place.unit else {}
    scale = {"type": "scale", "scale": place.spacing or (1.0, 1.0, 1.0)}
    pyramid = {
        "name": "labels",
        "axes": [{"name": axis, "type": "space", **unit} for axis in "zyx"],
        "datasets": [{"path": "0", "coordinateTransformations": [scale]}],
    }
    return {"version": "0.5", "multiscales": [pyramid], "image-label": {}}


def _is_ours(path: Path) -> bool:
    import zarr

    try:
        return zarr.open(path.absolute(), mode="r").attrs.get("software") == "hierseg"
    except (OSError, ValueError):
        return False
