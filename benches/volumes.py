"""Score volumes against their peers, and weigh the time and memory of large ones.

``python benches/volumes.py [nuclei] [neurons] [edges] [large]``. Every setting that is tuned is
tuned on the training block, and scored on the validation block.
"""

import itertools
import math
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from skimage import feature, filters, metrics, morphology, segmentation

import hierseg
from harness import DATA

N_FITS = 3


def block(name, split):
    """Return a volume and its labels."""
    folder = DATA / f"volume_{name}" / split
    volume, labels = (
        hierseg.read_volume(*(folder / kind).iterdir()) for kind in ("images", "labels")
    )
    return volume, np.asarray(labels)


def report_tuned(title, method, settings, name, score):
    """Choose the setting whose `score` is the greatest on train, and print that on val."""
    scores = {}
    for split in ("train", "val"):
        volume, truth = block(name, split)
        run = method(volume)
        found = {setting: score(run(*setting), truth) for setting in settings}
        settings = [max(found, key=found.get)]
        scores[split] = abs(found[settings[0]])
    tuned = f" at {settings[0]}" if settings[0] else ""
    print(f"{title}: val {scores['val']:.3f}, train {scores['train']:.3f}{tuned}", flush=True)


def without_small(labels, least):
    return np.where(np.bincount(labels.ravel())[labels] >= least, labels, 0)


def distance_watershed(volume):
    """Blur, threshold near Otsu's level, and flood the distance to the ground from its peaks."""
    steps = np.divide(volume.spacing, min(volume.spacing))

    @cache
    def depths(sigma, factor):
        smooth = ndimage.gaussian_filter(np.asarray(volume, np.float32), sigma / steps)
        return ndimage.distance_transform_edt(
            smooth > factor * filters.threshold_otsu(smooth), steps
        )

    @cache
    def flooded(sigma, factor, apart):
        distance = depths(sigma, factor)
        box = np.ones(2 * np.ceil(apart / steps).astype(int) + 1, bool)
        peaks = feature.peak_local_max(distance, footprint=box, exclude_border=False)
        markers = np.zeros(volume.shape, bool)
        markers[*peaks.T] = True
        markers = ndimage.label(ndimage.maximum_filter(markers, 3))[0]
        return segmentation.watershed(-distance, markers, mask=distance > 0)

    return lambda sigma, factor, apart, least: without_small(flooded(sigma, factor, apart), least)


def linked_slices(volume):
    """Find the objects of each plane, and link those that overlap in neighbouring planes."""

    @cache
    def planes(diameter):
        found = [hierseg.segment(p, model="objects", diameter=diameter).objects() for p in volume]
        firsts = np.cumsum([0, *(plane.max() for plane in found[:-1])])
        return np.where(np.array(found) > 0, found + firsts[:, None, None], 0)

    def run(diameter, least_iou, least):
        labels = planes(diameter)
        both = (labels[1:] > 0) & (labels[:-1] > 0)
        areas = np.bincount(labels.ravel())
        (a, b), shared = np.unique(
            [labels[1:][both], labels[:-1][both]], axis=1, return_counts=True
        )
        linked = shared / (areas[a] + areas[b] - shared) >= least_iou
        links = coo_array((shared[linked], (a[linked], b[linked])), (len(areas),) * 2)
        return without_small(connected_components(links, directed=False)[1][labels], least)

    return run


def nuclei():
    """Object F1 at an IoU of 0.5."""

    def report(title, method, *options):
        def f1(found, truth):
            return hierseg.evaluate_objects(found, truth).f1

        report_tuned(title, method, list(itertools.product(*options)), "nuclei_plantseg", f1)

    report("F1, hierseg", lambda volume: hierseg.segment(volume).objects)
    report("F1, linked slices", linked_slices, (None, 24, 34), (0.1, 0.3, 0.5), (0, 300, 1000))
    options = (2.5, 3.5), (1, 1.15, 1.3), (8, 12, 16), (0, 100, 300, 1000)
    report("F1, scikit-image", distance_watershed, *options)


def minima_watershed(volume):
    """Blur the membranes, and flood them from the minima that are deep enough."""

    def run(sigma, depth):
        landscape = ndimage.gaussian_filter(255 - np.asarray(volume), sigma)
        return segmentation.watershed(
            landscape, ndimage.label(morphology.h_minima(landscape, depth))[0]
        )

    return run


def neurons():
    """The variation of information in bits, without the truth's dividing sheets."""

    def report(title, method, *options):
        def fit(found, truth):
            return -metrics.variation_of_information(truth[truth > 0], found[truth > 0]).sum()

        report_tuned(title, method, list(itertools.product(*options)), "neurons_gala", fit)

    report("VI, scikit-image", minima_watershed, (0.8, 1.2, 1.7), (22, 32, 44, 52, 58, 66, 76))
    for seed in range(N_FITS):
        model = hierseg.train(*block("neurons_gala", "train"), channel_axis=None, seed=seed)
        report(
            f"VI, trained with seed {seed}", lambda x, own=model: hierseg.segment(x, model=own).cut
        )


def foam(side, noise):
    """Return the membranes of cells that are about 24 voxels across, from 0 to 1."""
    rng, block_side = np.random.default_rng(0), 128
    seeds = rng.random((block_side,) * 3) > 24**-3
    nearest = ndimage.distance_transform_edt(seeds, return_distances=False, return_indices=True)
    walls = segmentation.find_boundaries(np.ravel_multi_index(nearest, seeds.shape))
    membranes = ndimage.gaussian_filter(walls.astype(np.float32), 1)
    grain = ndimage.gaussian_filter(rng.standard_normal(seeds.shape, np.float32), noise)
    membranes = np.clip(0.15 + 0.7 * membranes + 0.04 * grain / grain.std(), 0, 1)
    return np.pad(membranes, (0, side - block_side), "symmetric")


def by_higra(edges):
    import higra

    graph = higra.get_nd_regular_graph(
        edges.shape, [*(-np.eye(3, dtype=int)).tolist(), *np.eye(3, dtype=int).tolist()]
    )
    higra.watershed_hierarchy_by_area(
        graph, higra.weight_graph(graph, edges, higra.WeightFunction.max)
    )


def by_from_edges(edges):
    hierseg.from_edges(edges, channel_axis=None)


def by_segment(edges):
    hierseg.segment(edges, channel_axis=None)


def by_segment_with_far_planes(edges):
    hierseg.segment(edges, channel_axis=None, spacing=(3, 1, 1))


def _measure(method, path):
    with hierseg.limit_threads(1):
        method(np.random.default_rng(0).random((8, 8, 8)))
        before, start = peak_memory(), time.process_time()
        method(np.load(path))
    return time.process_time() - start, peak_memory(), peak_memory() - before


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def weigh(method, side, noise):
    """Run a method in a process of its own, on one thread. The memory includes its input."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "foam.npy")
        for task in ((_save_foam, path, side, noise), (_measure, method, path)):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                outcome = pool.submit(*task).result()
    seconds, peak, added = outcome
    print(
        f"{method.__name__}, {side}^3, noise blurred by {noise}: {seconds:.2f} CPU-seconds, "
        f"{added / math.pow(side, 3):.1f} bytes a voxel, a peak of {peak / 1e9:.2f} GB",
        flush=True,
    )


def _save_foam(path, side, noise):
    np.save(path, foam(side, noise))


def edges():
    weigh(by_from_edges, 256, 1.5)
    weigh(by_from_edges, 256, 0)
    weigh(by_higra, 256, 1.5)


def large():
    weigh(by_from_edges, 512, 1.5)
    weigh(by_segment, 512, 1.5)
    weigh(by_segment_with_far_planes, 512, 1.5)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (nuclei, neurons, edges, large)}
    for name in sys.argv[1:] or parts:
        parts[name]()
