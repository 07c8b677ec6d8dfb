"""Measure `segment_tiled` on mosaics of BSDS500's validation images.

``python benches/tiled.py`` prints the costs of a 16-megapixel GeoTIFF, ``--megapixels 100`` those
of a larger one, and ``--seams`` compares a tiled run with an untiled one.
"""

import argparse
import itertools
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import rasterio

import hierseg
from harness import DATA, print_table, race
from hierseg import _core

BSDS = DATA / "bsds500"
HEIGHT, WIDTH = 321, 481


def photos(count, split="val"):
    """Return some of the photos in landscape format, by name."""
    images = ((p.stem, hierseg.read_image(p)) for p in sorted(BSDS.glob(f"images/{split}/*.jpg")))
    return dict(itertools.islice(((n, i) for n, i in images if i.shape[0] == HEIGHT), count))


def mosaic(images, down, across, first=0):
    cycle = itertools.islice(itertools.cycle(images), first, None)
    return np.vstack([np.hstack([next(cycle) for _ in range(across)]) for _ in range(down)])


def density_ratio(labels, tile_size):
    """Divide the share of cracks that are boundaries on the seams by that 3 to 10 pixels away."""
    on, near = [], []
    for image in (labels, labels.T):
        shares = (image[1:] != image[:-1]).sum(axis=1)
        seams = np.arange(tile_size - 1, len(shares) - 10, tile_size)
        on += [shares[seams].sum()]
        near += [sum(shares[seams + d].sum() for d in range(-10, 11) if abs(d) > 2) / 16]
    return sum(on) / sum(near)


def seams(method, split, tile_size, down=5, across=5):
    """With tiles of a multiple of 208, no join of the mosaic comes within 10 pixels of a seam."""
    images = photos(down * across, split)
    image = mosaic(images.values(), down, across)
    truths = [BSDS / "groundTruth" / split / f"{name}.mat" for name in images]
    runs = {
        "untiled": hierseg.segment(image, method=method, model="photo", scale=1),
        "tiled": hierseg.segment_tiled(
            image, method=method, model="photo", tile_size=tile_size
        ).in_memory(),
    }
    rows = []
    for name, hierarchy in runs.items():
        cells = hierarchy.ucm2()
        crops = [
            cells[2 * HEIGHT * row :, 2 * WIDTH * column :][: 2 * HEIGHT + 1, : 2 * WIDTH + 1]
            for row, column in np.ndindex(down, across)
        ]
        ods = hierseg.evaluate(crops, truths, n_thresholds=49, measures="boundaries").ods
        default = hierarchy.default_threshold
        levels = [hierarchy.basins, *(hierarchy.cut(threshold=t) for t in (default / 4, default))]
        rows.append([name, f"{ods:.4f}", *(f"{density_ratio(x, tile_size):.3f}" for x in levels)])
    print_table([method, "ODS", "density: basins", "a quarter of the default", "default"], rows)


def write_mosaic(path, side, images, *, empty=False):
    profile = {"dtype": "uint8", "tiled": True, "compress": "deflate", "zlevel": 1, "nodata": 0}
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.1, 0, 5e5, 0, -0.1, 5e6)}
    with rasterio.open(path, "w", "GTiff", side, side, 3, **profile, **place) as file:
        for row, top in enumerate(range(0, 0 if empty else side, 4 * HEIGHT)):
            band = mosaic(images, 4, side // WIDTH + 1, 7 * row)[: side - top, :side]
            window = (top, top + len(band)), (0, side)
            file.write(np.moveaxis(band.clip(1), 2, 0), window=window)


def cpu_seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def costs(folder, megapixels, method):
    """Runs in a new process, so that the peak of memory is its own."""
    images, store = list(photos(20).values()), folder / "store"
    hierseg.segment_tiled(images[0], method=method, model="photo", progress=False)

    def small():
        with hierseg.limit_threads(1):
            seconds = cpu_seconds(
                lambda: [hierseg.segment(i, method=method, model="photo") for i in images]
            )
        return seconds / (len(images) * HEIGHT * WIDTH / 1e6)

    merge, merges = _core.tree.average_linkage, []

    def timed_merge(*graph):
        start = time.process_time()
        result = merge(*graph)
        merges.append(time.process_time() - start)
        return result

    before = small()
    _core.tree.average_linkage = timed_merge
    start = time.perf_counter()
    whole = cpu_seconds(
        lambda: hierseg.segment_tiled(folder / "full.tif", store, method=method, model="photo")
    )
    waited = (time.perf_counter() - start) / megapixels
    _core.tree.average_linkage = merge
    peak, photo = peak_megabytes(), (before + small()) / 2
    hierarchy = hierseg.Hierarchy.load(store)
    steps = {
        "`segment` on 481 x 321 photos": photo * megapixels,
        "`segment_tiled`": whole,
        "of which merging": merges[-1],
        "`segment_tiled` on nodata": cpu_seconds(
            lambda: hierseg.segment_tiled(
                folder / "empty.tif", method=method, model="photo", progress=False
            )
        ),
        "`to_zarr`": cpu_seconds(lambda: hierarchy.to_zarr(folder / "labels.zarr")),
        "`to_geotiff`": cpu_seconds(lambda: hierarchy.to_geotiff(folder / "labels.tif")),
        "`to_geopackage`": cpu_seconds(lambda: hierarchy.to_geopackage(folder / "regions.gpkg")),
    }
    rows = [[k, f"{s / megapixels:.3f}", f"{s / megapixels / photo:.2f}"] for k, s in steps.items()]
    print_table([f"{megapixels} megapixels", "CPU seconds a megapixel", "ratio"], rows)
    each = race(
        {0: lambda: [hierseg.segment(image, method=method, model="photo") for image in images]}, 3
    )[0]
    ratio = waited / (each / (len(images) * HEIGHT * WIDTH / 1e6))
    print(f"on all cores: {waited:.3f} s a megapixel by the clock, {ratio:.2f} times a photo's")
    on_disk = sum(path.stat().st_size for path in store.rglob("*")) / 1e6
    print(f"{hierarchy.n_basins:,} basins; a folder of {on_disk:.0f} MB")
    print(f"peak memory {peak:.0f} MB, and {peak_megabytes():.0f} MB with the writers")


def merge_memory(folder, method):
    """Repeat the run in a new process. Its tiles are done, so the merge makes the peak."""
    hierseg.segment_tiled(np.eye(8), method=method, model="photo", progress=False)
    before, source = peak_megabytes(), folder / "full.tif"
    hierarchy = hierseg.segment_tiled(
        source, folder / "store", method=method, model="photo", progress=False
    )
    growth = (peak_megabytes() - before) * 1e6
    print(f"sewing and merging: {growth / hierarchy.n_basins:.0f} bytes a basin")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=int, default=16)
    parser.add_argument("--method", default="learned")
    parser.add_argument("--seams", action="store_true")
    parser.add_argument("--split", default="val", help="with --seams; tune on 'train'")
    parser.add_argument("--tile-size", type=int, default=208, help="with --seams")
    arguments = parser.parse_args()
    if arguments.seams:
        return seams(arguments.method, arguments.split, arguments.tile_size)
    side, images = round(arguments.megapixels**0.5 * 1000), list(photos(60).values())
    spawn = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(1, spawn, max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as name, pool:
        # Not in this process, whose peak of memory its children would inherit.
        pool.submit(write_mosaic, Path(name, "full.tif"), side, images).result()
        pool.submit(write_mosaic, Path(name, "empty.tif"), side, images, empty=True).result()
        pool.submit(costs, Path(name), arguments.megapixels, arguments.method).result()
        pool.submit(merge_memory, Path(name), arguments.method).result()


if __name__ == "__main__":
    main()
