"""Speed of cuts, region tables and polygons beside their peers, and on awkward inputs."""

import higra
import numpy as np
import rasterio.features
import shapely
from skimage.measure import regionprops_table

import hierseg
from harness import PROJECT, print_table, race
from hierseg import Hierarchy, _core
from hierseg.export import to_polygons
from hierseg.regions import region_table
from hierseg.tree import Tree

PROPERTIES = (
    *("label", "area", "perimeter_crofton", "centroid", "bbox", "solidity", "feret_diameter_max"),
    *("axis_major_length", "axis_minor_length", "orientation", "equivalent_diameter_area"),
    *("intensity_mean", "intensity_std", "intensity_min", "intensity_max"),
)


def higra_cuts(hierarchy, threshold, n_regions):
    """Higra's cuts of the same tree over the same basins, with all that can be prepared done."""
    graph = higra.get_4_adjacency_graph(hierarchy.shape)
    rag = higra.make_region_adjacency_graph_from_labelisation(graph, hierarchy.basins)
    leaves = np.empty(hierarchy.n_basins, int)
    leaves[rag.vertex_map] = hierarchy.basins.ravel() - 1
    order = np.concatenate([leaves, np.arange(hierarchy.n_basins, len(hierarchy.parents))])
    tree, altitudes = higra.Tree(hierarchy.parents[order]), np.float64(hierarchy.heights)
    higra.CptHierarchy.link(tree, rag)
    explorer = higra.HorizontalCutExplorer(tree, altitudes)

    def by_threshold():
        labels = higra.labelisation_horizontal_cut_from_threshold(tree, altitudes, threshold)
        return higra.rag_back_project_vertex_weights(rag, labels)

    def by_count():
        return explorer.horizontal_cut_from_num_regions(n_regions).labelisation_leaves(tree)

    assert by_threshold().shape == by_count().shape == hierarchy.shape
    return by_threshold, by_count


def gdal_polygons(labels):
    return [shapely.geometry.shape(shape) for shape, _ in rasterio.features.shapes(labels)]


def against_peers(image):
    hierarchy = hierseg.segment(image)
    threshold, labels = hierarchy.default_threshold, hierarchy.cut(n_regions=200)
    by_threshold, by_count = higra_cuts(hierarchy, threshold, 200)
    assert len(np.unique(by_threshold())) == hierarchy.cut().max()
    contests = {
        "cut(threshold) / Higra": (lambda: hierarchy.cut(threshold=threshold), by_threshold),
        "cut(n_regions) / Higra": (lambda: hierarchy.cut(n_regions=200), by_count),
        "region_table / scikit-image": (
            lambda: region_table(labels, image),
            lambda: regionprops_table(labels, image, properties=PROPERTIES),
        ),
        "to_polygons / rasterio": (lambda: to_polygons(labels), lambda: gdal_polygons(labels)),
    }
    for name, (ours, peer) in contests.items():
        ours, peer = race({"ours": ours, "peer": peer}, repeats=7).values()
        size = "{} x {}".format(*hierarchy.shape)
        yield name, size, f"{1e3 * ours:.2f}", f"{1e3 * peer:.2f}", f"{peer / ours:.1f}"


def with_random_borders(labels):
    basins = _core.partition.connected_components(np.int32(labels))
    borders = _core.partition.Borders(basins)
    strengths = np.random.default_rng(0).random(len(borders.pairs()), np.float32)
    tree = Tree.from_borders(borders.n_basins, borders.pairs(), strengths, borders.lengths())
    return Hierarchy(basins, tree)


def awkward(hierarchy):
    """Yield the cost of the calls on other hierarchies of the same size, over the photo's."""
    rows, columns = np.indices(hierarchy.shape)
    noise = np.random.default_rng(0).random(hierarchy.shape)
    others = {
        "photo": hierarchy,
        "noise": with_random_borders(hierseg.watershed.catchment_basins(noise)),
        "flat": with_random_borders(np.ones(hierarchy.shape)),
        "checkerboard": with_random_borders(1 + (rows // 4 + columns // 4) % 2),
        "strip": with_random_borders(hierarchy.basins.reshape(1, -1)),
    }
    calls = (Hierarchy.cut, Hierarchy.region_table, Hierarchy.to_polygons)
    times = [
        race({name: lambda h=h, f=call: f(h, n_regions=200) for name, h in others.items()})
        for call in calls
    ]
    for name in others:
        yield name, *(f"{seconds[name] / seconds['photo']:.1f}" for seconds in times)


def main():
    photo = hierseg.read_image(PROJECT / "python" / "hierseg" / "samples" / "coffee.png")
    rows = [*against_peers(photo), *against_peers(np.tile(photo, (4, 4, 1)))]
    print_table(["Ours / peer", "Size", "Ours, ms", "Peer, ms", "Times as fast"], rows)
    print()
    small = hierseg.segment(photo)
    print_table(["Cost over a photo's", "cut", "region_table", "to_polygons"], awkward(small))


if __name__ == "__main__":
    main()
