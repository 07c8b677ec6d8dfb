"""Small files, written by the programs that people use."""

import warnings

import numpy as np
import rasterio
import tifffile
import zarr
from PIL import Image

RGB = np.random.default_rng(0).integers(1, 256, (40, 56, 3), np.uint8)
GREY = RGB[..., 0]
VALID = np.tri(40, 56, 9, dtype=bool)
RGBA = np.dstack([RGB, VALID * np.uint8(255)])
STACK = np.random.default_rng(1).integers(1, 4096, (5, 2, 40, 56), np.uint16)  # ZCYX
CRS, TRANSFORM = "EPSG:32618", (10.0, 0.0, 500.0, 0.0, -10.0, 900.0)
WORLD = "10\n0\n0\n-10\n505\n895\n"


def by_gdal(path, image=RGB, *, edit=None, env=(), **profile):
    """Write an (H, W) or (H, W, C) map, and let `edit` add to the open dataset."""
    bands = np.moveaxis(np.atleast_3d(image), 2, 0)
    count, height, width = bands.shape
    profile = {"driver": "GTiff", "crs": CRS, "transform": rasterio.Affine(*TRANSFORM)} | profile
    size = {"width": width, "height": height, "count": count, "dtype": bands.dtype}
    quietly = warnings.catch_warnings(action="ignore")
    with quietly, rasterio.Env(**dict(env)), rasterio.open(path, "w", **size, **profile) as file:
        file.write(bands)
        if edit is not None:
            edit(file)
    return path


def by_tifffile(path, array, axes=None, *, metadata=(), **options):
    notes = None if metadata is None else dict(metadata) | ({"axes": axes} if axes else {})
    tifffile.imwrite(path, array, metadata=notes, **options)
    return path


def by_pillow(path, array, *, palette=None, **options):
    image = Image.fromarray(array)
    if palette is not None:
        image.putpalette(np.uint8(palette).tobytes())
    image.save(path, **options)
    return path


def ome_zarr(path, stack=STACK, *, zarr_format=2):
    """Write a ZCYX stack as an OME-Zarr image of two levels."""
    axes = [{"name": name} for name in "tcz"] + [{"name": n, "unit": "micrometer"} for n in "yx"]
    scales = ([1, 1, 2, 0.5 * step, 0.25 * step] for step in (1, 2))
    datasets = [
        {"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        for level, scale in enumerate(scales)
    ]
    axes[2]["unit"] = "micrometer"
    image = {
        "multiscales": [{"axes": axes, "datasets": datasets}],
        "omero": {"channels": [{"label": "DAPI"}, {"label": "GFP"}]},
    }
    attributes = image if zarr_format == 2 else {"ome": image}
    group = zarr.create_group(path, zarr_format=zarr_format, attributes=attributes)
    for level, step in enumerate((1, 2)):
        group.create_array(str(level), data=stack.swapaxes(0, 1)[None, ..., ::step, ::step].copy())
    return path


def ome_set(folder, names):
    """Write one plane in each file, as the channels of one image."""
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{name}">urn:uuid:{c}</UUID></TiffData>'
        for c, name in enumerate(names)
    )
    for c, name in enumerate(names):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{c}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint16" '
            'DimensionOrder="XYCZT" SizeX="56" SizeY="40" SizeZ="1" SizeC="2" SizeT="1">'
            f"{planes}</Pixels></Image></OME>"
        )
        tifffile.imwrite(folder / name, STACK[0, c], description=xml, metadata=None)
    return [folder / name for name in names]
