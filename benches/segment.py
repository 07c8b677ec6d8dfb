"""On BSDS photographs: `from_edges` beside Higra, and the time of each stage of `segment`."""

import collections
import cProfile
import pstats
import statistics

import higra
import numpy as np

import hierseg
from harness import PHOTOS, peak_megabytes, print_table, race
from hierseg.picture.filters import gaussian

# Each stage, and the functions whose cumulative time it is.
STAGES = {
    "input check": ["as_picture"],
    "choice of model": ["with_model"],
    "textons": ["for_pictures", "texton_maps"],
    "Lab": ["to_lab"],
    "cues": ["contours.weighted_cues"],
    "thinning": ["thin_mpb"],
    "watersheds": ["catchment_basins"],
    "affinity": ["contours.affinity"],
    "eigenvectors": ["lowest_modes"],
    "sPb": ["contours.add_spectral_gradient"],
    "network": ["contour_network"],
    "learned merging": ["partition.areas_and_sums", "rescored"],
    "merge tree": ["from_borders"],
    "whole call": ["segment"],
}


def higra_from_edges(edges):
    graph = higra.get_4_adjacency_graph(edges.shape)
    weights = higra.weight_graph(graph, edges, higra.WeightFunction.mean)
    return higra.mean_pb_hierarchy(graph, weights)


def calls_on(image):
    edges = hierseg.gpb(image).max(axis=-1)
    down, across = (gaussian(np.float32(image.mean(axis=-1)), 1, order=o) for o in ((1, 0), (0, 1)))
    maps = {"gPb": edges, "gradient": np.hypot(down, across) / 100}
    calls = {}
    for name, edge_map in maps.items():
        calls[f"from_edges, {name}"] = lambda edge_map=edge_map: hierseg.from_edges(edge_map)
        calls[f"mean_pb_hierarchy, {name}"] = lambda edge_map=edge_map: higra_from_edges(edge_map)
    return calls


def stage_times(images, method):
    for image in images:  # any of them may be the first to need a model
        hierseg.segment(image, method=method)
    with cProfile.Profile() as profile:
        for image in images:
            hierseg.segment(image, method=method)
    seconds = collections.Counter()
    for (_, _, name), timing in pstats.Stats(profile).stats.items():
        seconds[name.removeprefix("<built-in method ").removesuffix(">")] += timing[3]
    return [sum(seconds[name] for name in names) / len(images) for names in STAGES.values()]


def peak_memory(method):
    image = f"hierseg.read_image({str(PHOTOS[0])!r})"
    return peak_megabytes(f"import hierseg; hierseg.segment({image}, method={method!r})")


def main():
    images = [hierseg.read_image(path) for path in PHOTOS]
    races = [race(calls_on(image), repeats=3) for image in images]
    peers = {f"from_edges, {name}": f"mean_pb_hierarchy, {name}" for name in ("gPb", "gradient")}
    rows = []
    for ours, peer in peers.items():
        times = [statistics.median(seconds[name] for seconds in races) for name in (ours, peer)]
        ratio = statistics.median(seconds[ours] / seconds[peer] for seconds in races)
        rows.append((ours, f"{1e3 * times[0]:.0f}", peer, f"{1e3 * times[1]:.0f}", f"{ratio:.2f}"))
    print_table(("call", "ms", "peer", "ms", "ratio"), rows)

    columns = {}
    for method in ("gpb", "learned"):
        columns[f"{method}, ms"] = stage_times(images, method)
        with hierseg.limit_threads(1):
            columns[f"{method}, one thread"] = stage_times(images, method)
    cells = [[f"{1e3 * t:.1f}" if t else "" for t in column] for column in columns.values()]
    print()
    print_table(("stage", *columns), zip(STAGES, *cells, strict=True))
    print("\nPeak memory of the process, MB:", {m: peak_memory(m) for m in ("gpb", "learned")})


if __name__ == "__main__":
    main()
