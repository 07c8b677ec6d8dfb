"""The drawn scenes of the manual's walk-throughs, with their true labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from hierseg.regions import region_table

MICROMETRES, MILLIMETRES, METRES = 0.65, 0.8, 5  # a pixel of each scene


def noise(rng, shape, sigma):
    smooth = ndimage.gaussian_filter(rng.normal(size=shape), sigma)
    return smooth / smooth.std()


def scattered(rng, shape, radii, *, roughness):
    """Place rounded shapes, the largest first, wherever they overlap no other."""
    labels = np.zeros(shape, np.int32)
    for radius in np.sort(radii)[::-1]:
        reach = int(1.6 * radius) + 1
        rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1]
        angles, phases = np.arctan2(rows, columns), rng.uniform(0, 2 * np.pi, 3)
        waves = [0.17, roughness, roughness / 2] * np.cos(angles[..., None] * [2, 3, 5] + phases)
        offsets = np.argwhere(np.hypot(rows, columns) < radius * (1 + waves.sum(axis=2))) - reach
        for centre in rng.integers(0, shape, (60, 2)):
            pixels = offsets + centre
            pixels = tuple(pixels[((pixels >= 0) & (pixels < shape)).all(axis=1)].T)
            if not labels[pixels].any():
                labels[pixels] = labels.max() + 1
                break
    return labels


def depths(labels):
    """Each pixel's distance from its region's outline."""
    is_inside = ndimage.maximum_filter(labels, 2) == ndimage.minimum_filter(labels, 2)
    return ndimage.distance_transform_edt(is_inside) * (labels > 0)


def nuclei(seed):
    """Two channels: all nuclei, and a marker that some have."""
    rng = np.random.default_rng(seed)
    labels = scattered(rng, (240, 320), rng.normal(10, 1.3, 60), roughness=0.02)
    stain, marker = rng.uniform(900, 1800, 61), np.where(rng.random(61) < 0.3, 1200, 60)
    texture = (labels > 0) * (1 + 0.1 * noise(rng, labels.shape, 1.5))
    light = [ndimage.gaussian_filter(of[labels] * texture, 1) + 100 for of in (stain, marker)]
    return rng.poisson(light).astype(np.uint16), labels


def gravel(seed):
    """Pebbles on sand, lit from the top left."""
    rng = np.random.default_rng(seed)
    labels = scattered(rng, (300, 400), rng.lognormal(2.65, 0.35, 130), roughness=0.06)
    height = ndimage.gaussian_filter(np.sqrt(depths(labels)), 1.5)
    shadow = ndimage.gaussian_filter(np.roll(1.0 * (labels > 0), (3, 3), (0, 1)), 3)
    stones = rng.uniform(120, 210, (131, 1)) * rng.normal([1, 0.98, 0.94], 0.025, (131, 3))
    lit = 0.9 + 0.6 * sum(np.gradient(height)) + 0.04 * noise(rng, labels.shape, 1)
    sand = (1 - 0.7 * shadow) * (1 + 0.12 * noise(rng, labels.shape, 0.6))
    image = np.where(
        labels[..., None], stones[labels] * lit[..., None], sand[..., None] * [120, 108, 90]
    )
    return np.uint8(image.clip(0, 255)), labels


def farm():
    """Fields of a few crops, with hedges between them."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices((300, 400))
    along, across = 0.97 * rows + 0.24 * columns, 0.97 * columns - 0.24 * rows
    strips = np.searchsorted(np.cumsum(rng.uniform(40, 65, 12)), along)
    cuts = np.cumsum(rng.uniform(35, 80, (13, 16)), axis=1) - 130
    fields = 17 * strips + (across[..., None] > cuts[strips]).sum(axis=2) + 1
    labels = np.int32(fields * (depths(fields) > 0.5))
    crops = np.array(
        [[95, 135, 70], [190, 175, 115], [150, 120, 90], [125, 160, 85], [205, 200, 90]]
    )
    colors = crops[rng.integers(5, size=250)] * rng.uniform(0.85, 1.1, (250, 1))
    colors[0] = 45, 70, 45
    texture = 1 + 0.025 * noise(rng, labels.shape, 6) + 0.02 * noise(rng, labels.shape, 0.6)
    image = ndimage.gaussian_filter(colors[labels] * texture[..., None], (0.7, 0.7, 0))
    return np.uint8(image.clip(0, 255)), labels


def save_nuclei(folder):
    import tifffile

    Path(folder).mkdir()
    notes = {"axes": "CYX", "PhysicalSizeX": MICROMETRES, "PhysicalSizeY": MICROMETRES}
    notes["Channel"] = {"Name": ["DAPI", "GFP"]}
    for seed in (1, 2):
        tifffile.imwrite(f"{folder}/well{seed}.tif", nuclei(seed)[0], ome=True, metadata=notes)


def save_gravel(folder):
    from PIL import Image

    Path(folder).mkdir()
    for seed in (1, 2):
        Image.fromarray(gravel(seed)[0]).save(f"{folder}/bar{seed}.jpg", quality=92)


def save_farm(path):
    import rasterio

    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(METRES, 0, 5e5, 0, -METRES, 62e5)}
    with rasterio.open(path, "w", "GTiff", 400, 300, 3, dtype="uint8", **place) as file:
        file.write(np.moveaxis(farm()[0], 2, 0))


def whole_objects(scenes, spacing):
    tables = (pd.DataFrame(region_table(labels, spacing=spacing)) for _, labels in scenes)
    return pd.concat(tables).query("not touches_frame")


def outcomes():
    """Return what the walk-throughs have found in the working folder, beside the truth."""
    import pyogrio.raw

    cells = pd.read_csv("counted/objects.csv").query("not touches_frame")
    true_cells = whole_objects(map(nuclei, (1, 2)), MICROMETRES)
    sizes = pd.read_csv("grains/sizes.csv").query("size == 'minor_axis' and by == 'number'").iloc[0]
    true_sizes = whole_objects(map(gravel, (1, 2)), MILLIMETRES)["physical_minor_axis"]
    layer, *_, columns = pyogrio.raw.read("parcels.gpkg")
    fields = dict(zip(layer["fields"], columns, strict=True))
    is_cut, areas = fields["touches_frame"], fields["physical_area"]
    true_areas = whole_objects([farm()], METRES)["physical_area"]
    return {
        "nuclei": (len(cells), len(true_cells)),
        "median area, um2": (cells["physical_area"].median(), true_cells["physical_area"].median()),
        "pebbles": (sizes["count"], len(true_sizes)),
        **{f"D{p}, mm": (sizes[f"D{p}"], np.percentile(true_sizes, p)) for p in (16, 50, 84)},
        "parcels": ((~is_cut).sum(), len(true_areas)),
        "median area, ha": (np.median(areas[~is_cut]) / 1e4, true_areas.median() / 1e4),
    }


def check_outcomes():
    for name, (found, true) in outcomes().items():
        assert found == pytest.approx(true, rel=0.15), name
