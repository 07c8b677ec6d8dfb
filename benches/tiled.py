"""Measure `segment_tiled` on mosaics of validation images. Memory is read as on Linux.

``python benches/tiled.py`` prints the costs of a 16-megapixel GeoTIFF. ``seams`` and ``objects``
compare tiled runs with untiled ones, and ``memory`` merges copies of one tile.
"""

import argparse
import itertools
import math
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import dask.array as da
import numpy as np
import rasterio

import hierseg
from harness import DATA, print_table
from hierseg._space.grid import Grid
from hierseg.hierarchy import assemble
from hierseg.hierarchy.store import Folder, Run
from hierseg.io import read_values
from hierseg.tiled.merging import default_max_basins, merge
from hierseg.tiled.tiles import TileStore
from hierseg.tiled.worker import Worker
from object_sets import files

BSDS = DATA / "bsds500"
HEIGHT, WIDTH = 321, 481
OBJECT_SETS = ("nuclei_dsb2018", "cells_phase_usiigaci", "particles_emps", "grains_gravel")
VOLUMES = "volume_nuclei_plantseg"
SQUARE = 256
TILE = 2048
GOAL = 10**10  # pixels
MAP = {"crs": "EPSG:32633", "transform": (0.1, 0, 5e5, 0, -0.1, 5e6)}


def photos(count, split="val"):
    """Return some of the photos in landscape format, by name."""
    images = ((p.stem, hierseg.read_image(p)) for p in sorted(BSDS.glob(f"images/{split}/*.jpg")))
    return dict(itertools.islice(((n, i) for n, i in images if i.shape[0] == HEIGHT), count))


def mosaic(images, down, across, first=0):
    cycle = itertools.islice(itertools.cycle(images), first, None)
    return np.vstack([np.hstack([next(cycle) for _ in range(across)]) for _ in range(down)])


def object_mosaic(name, count):
    """Return a mosaic of grey squares from a set of objects, and its labels."""

    def squares():
        for image_path, labels_path in itertools.cycle(files(name, "val")):
            labels = read_values(labels_path).astype(np.int32)
            if min(labels.shape) >= SQUARE and ("dsb" not in name or "fluo" in image_path.name):
                grey = np.atleast_3d(hierseg.read_image(image_path).data).mean(axis=2)
                yield (255 * grey / grey.max())[:SQUARE, :SQUARE], labels[:SQUARE, :SQUARE]

    images, labels = zip(*itertools.islice(squares(), count**2), strict=True)
    labels = [np.where(own, own + 10_000 * index, 0) for index, own in enumerate(labels)]
    return mosaic(images, count, count).astype(np.uint8), mosaic(labels, count, count)


def scaled_limit(model, shape):
    """Return the `max_basins` that is as tight as the default is on 10 gigapixels."""
    return round(default_max_basins(model, len(shape)) * math.prod(shape) / GOAL)


def three_runs(image, tile_size, **options):
    runs = {"untiled": hierseg.segment(image, **options)}
    limits = {"tiled": None, "limited": scaled_limit(options["model"], runs["untiled"].shape)}
    with tempfile.TemporaryDirectory() as store:  # in which the last run finds its tiles
        for name, limit in limits.items():
            runs[name] = hierseg.segment_tiled(
                image, store, tile_size=tile_size, max_basins=limit, progress=False, **options
            ).in_memory()
    return runs


def density_ratio(labels, tile_size):
    """Divide the share of cracks that are boundaries on the seams by that 3 to 10 pixels away."""
    on, near = [], []
    for image in (labels, labels.T):
        shares = (image[1:] != image[:-1]).sum(axis=1)
        seams = np.arange(tile_size - 1, len(shares) - 10, tile_size)
        on += [shares[seams].sum()]
        near += [sum(shares[seams + d].sum() for d in range(-10, 11) if abs(d) > 2) / 16]
    return sum(on) / sum(near)


def seams(method, count=5):
    """With tiles of a multiple of 208, no join of the mosaic comes within 10 pixels of a seam."""
    images, tile_size, rows = photos(count**2), 416 if method == "gpb" else 208, []
    truths = [BSDS / "groundTruth" / "val" / f"{name}.mat" for name in images]
    image = mosaic(images.values(), count, count)
    runs = three_runs(image, tile_size, method=method, model="photo", scale=1)
    for name, hierarchy in runs.items():
        cells = hierarchy.ucm2()
        crops = [
            cells[2 * HEIGHT * row :, 2 * WIDTH * column :][: 2 * HEIGHT + 1, : 2 * WIDTH + 1]
            for row, column in np.ndindex(count, count)
        ]
        scores = hierseg.evaluate(crops, truths, n_thresholds=25, measures="boundaries")
        figures = (
            hierarchy.tree.join_heights[0],
            scores.ods,
            density_ratio(hierarchy.cut(), tile_size),
        )
        rows.append([name, hierarchy.n_basins, *(f"{figure:.3f}" for figure in figures)])
    print_table(
        [method, "Basins", "Lowest merge", "ODS", "Boundary on the seams, against nearby"], rows
    )


def objects():
    cases, rows = {name: (*object_mosaic(name, 6), 592) for name in OBJECT_SETS}, []
    cases[VOLUMES] = *map(hierseg.read_volume, files(VOLUMES, "val")[0]), 64
    for name, (image, truth, tile_size) in cases.items():
        runs = three_runs(image, tile_size, model="objects")
        scores = [hierseg.evaluate_objects([run.objects()], [truth]).f1 for run in runs.values()]
        rows.append([name, *(f"{f1:.3f}" for f1 in scores), *(r.n_basins for r in runs.values())])
    print_table(["Set", *(f"{of}, {name}" for of in ("F1", "Basins") for name in runs)], rows)


def write_mosaic(path, side, images):
    profile = {"dtype": "uint8", "tiled": True, "compress": "deflate", "zlevel": 1, "nodata": 0}
    place = MAP | {"transform": rasterio.Affine(*MAP["transform"])}
    with rasterio.open(path, "w", "GTiff", side, side, 3, **profile, **place) as file:
        for row, top in enumerate(range(0, side, 4 * HEIGHT)):
            band = mosaic(images, 4, side // WIDTH + 1, 7 * row)[: side - top, :side]
            window = (top, top + len(band)), (0, side)
            file.write(np.moveaxis(band.clip(1), 2, 0), window=window)


def cost(call):
    """Return the CPU seconds of a call, and the most bytes that the process holds during it."""
    Path("/proc/self/clear_refs").write_text("5")
    start = time.process_time()
    call()
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return time.process_time() - start, 1024 * int(peak)


def alone(call, *arguments):
    """Call in a new process, whose memory is all its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def costs(folder, megapixels, method):
    images, store = list(photos(20).values()), folder / "store"
    options = {"method": method, "model": "photo", "progress": False}
    alone(write_mosaic, folder / "full.tif", round(1000 * megapixels**0.5), images)
    hierseg.segment_tiled(images[0], **options)
    with hierseg.limit_threads(1):
        small, _ = cost(lambda: [hierseg.segment(i, method=method, model="photo") for i in images])
    rows = [
        ["`segment` on small photos", f"{small * 1e6 / (len(images) * HEIGHT * WIDTH):.3f}", ""]
    ]
    load = partial(hierseg.Hierarchy.load, store)
    steps = {
        "`segment_tiled`": lambda: hierseg.segment_tiled(folder / "full.tif", store, **options),
        "`to_zarr`": lambda: load().to_zarr(folder / "labels.zarr"),
        "`to_geotiff`": lambda: load().to_geotiff(folder / "labels.tif"),
        "`region_table` with the image": lambda: load().region_table(folder / "full.tif"),
        "`to_geopackage`": lambda: load().to_geopackage(folder / "regions.gpkg"),
    }
    for name, step in steps.items():
        seconds, peak = cost(step)
        rows.append([name, f"{seconds / megapixels:.3f}", f"{peak / 1e9:.2f}"])
    print_table([f"{megapixels} megapixels", "CPU seconds a megapixel", "Peak, GB"], rows)
    on_disk = sum(path.stat().st_size for path in store.rglob("*")) / 1e6
    print(f"{load().n_basins:,} basins; a folder of {on_disk:.0f} MB")


def pattern_of(scene):
    """Return one tile's pixels, with an axis of bands."""
    if scene == "photo":
        return mosaic(photos(35).values(), 7, 5)[:TILE, :TILE]
    if scene == "objects":
        return object_mosaic("grains_gravel", TILE // SQUARE)[0][..., None]
    block = hierseg.read_volume(files(VOLUMES, "val")[0][0]).data[:64, :64, :64, None]
    return np.pad(block, [(0, 64)] * 3 + [(0, 0)], "symmetric")


def repeated(pattern, count):
    return da.tile(da.from_array(pattern, chunks=-1), [count] * (pattern.ndim - 1) + [1])


def middle_tile(pattern, model, folder):
    """Segment one tile of a raster that repeats it, so that it can stand for any other."""
    segment, found = Worker.segment, []

    def only_middle(worker, raster, wanted, progress):
        found.append(worker)
        return segment(worker, raster, np.arange(len(wanted)) == len(wanted) // 2, progress=False)

    options = {"model": model, "tile_size": len(pattern)} | (
        MAP if pattern.ndim == 3 else {"scale": 1}
    )
    with mock.patch.object(Worker, "segment", only_middle):
        hierarchy = hierseg.segment_tiled(repeated(pattern, 3), folder, progress=False, **options)
    return found[0], hierarchy.provenance


def merge_copies(worker, provenance, count, folder):
    """Link a tile's files into a grid, and merge and save that."""
    source = worker.tiles.run
    grid = Grid(tuple(count * side for side in source.grid.sides), source.grid.side)
    tiles = TileStore(Run.of(Folder(folder), grid))
    tiles.start()
    (graph,), (chunk,) = (
        source.path.glob("graphs/*"),
        source.pieces_path.glob("c" + "/1" * len(grid.shape)),
    )
    for index, place in enumerate(np.ndindex(grid.counts)):
        copy = tiles.run.pieces_path.joinpath("c", *map(str, place))
        copy.parent.mkdir(parents=True, exist_ok=True)
        os.link(chunk, copy)
        os.link(graph, tiles.run.path / f"graphs/{index}.npz")
    counts = np.full(math.prod(grid.counts), len(tiles.graph(0).areas))
    limit = scaled_limit(provenance.model_kind, grid.shape)
    return counts.sum(), cost(
        lambda: assemble(*merge(tiles, counts, worker.detector, limit), provenance).save(folder)
    )


USES = {
    "`load` and `cut`": lambda h, _: h.cut(),
    "`cut` with `min_area`": lambda h, _: h.cut(min_area=2500),
    "`objects`": lambda h, _: h.objects(),
    "`object_table` with the image": lambda h, image: h.object_table(image),
}


def use(folder, name, image):
    return cost(lambda: USES[name](hierseg.Hierarchy.load(folder), image))


def memory(folder, scene, counts):
    """Peaks lie on a line, whose slope between the last two sizes gives the estimate."""
    pattern, model = pattern_of(scene), "photo" if scene == "photo" else "objects"
    tile, pixels, found = middle_tile(pattern, model, folder / "tile"), [], []
    for count in counts:
        n_pieces, merging = alone(merge_copies, *tile, count, store := folder / str(count))
        image = repeated(pattern, count)
        pixels.append(math.prod(image.shape[:-1]))
        found.append({"Merging and saving": merging})
        for name in USES:
            print(count, "tiles a side, so far:", found[-1], flush=True)
            found[-1][name] = alone(use, store, name, image)
    loaded, rows = hierseg.Hierarchy.load(store), []
    for name, (seconds, _) in found[-1].items():
        peaks = [steps[name][1] for steps in found]
        slope = (peaks[-1] - peaks[-2]) / (pixels[-1] - pixels[-2])
        sizes = (f"{peak / 1e9:.2f}" for peak in (*peaks, peaks[-1] + slope * (GOAL - pixels[-1])))
        each = f"{slope:.2f}", f"{slope * pixels[-1] / loaded.n_basins:.0f}"
        rows.append([name, *sizes, *each, f"{seconds * 1e9 / pixels[-1]:.1f}"])
    sizes = (f"GB at {count / 1e9:.2f} gigapixels" for count in (*pixels, GOAL))
    print_table([scene, *sizes, "Bytes a pixel", "Bytes a basin", "CPU s a gigapixel"], rows)
    n_objects = len(loaded.object_nodes().nodes)
    print(
        f"{n_pieces:,} pieces, {loaded.n_basins:,} basins and {n_objects:,} objects at the largest"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="?", choices=["seams", "objects", "memory"])
    parser.add_argument("--megapixels", type=int, default=16)
    parser.add_argument("--method", default="learned")
    parser.add_argument("--scene", default="photo", choices=["photo", "objects", "volume"])
    parser.add_argument("--tiles", type=int, nargs="+", default=[6, 12], help="a side, for memory")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        {
            None: lambda: costs(Path(name), given.megapixels, given.method),
            "seams": lambda: seams(given.method),
            "objects": objects,
            "memory": lambda: memory(Path(name), given.scene, given.tiles),
        }[given.what]()


if __name__ == "__main__":
    main()
