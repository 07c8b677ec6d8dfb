"""From the tiles' views to one tree: seams, linkage by blocks, and the limit on basins."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hierseg
from hierseg import Hierarchy, Provenance, _core
from hierseg._space.grid import Grid
from hierseg.hierarchy import assemble
from hierseg.hierarchy.store import Folder, Run
from hierseg.tiled import engine
from hierseg.tiled.merging import merge
from hierseg.tiled.pieces import RIM, View, cut_out
from hierseg.tiled.tiles import TileStore
from hierseg.watershed import RegionGraph, catchment_basins, oriented_watershed
from tiled_scenes import assert_same, assert_same_partition, tiled

LINKAGE = SimpleNamespace(calibrate=np.asarray, default_threshold=1, finish=lambda draft, *_: draft)


def merged(grid, graph_of, max_basins=10**6, face_areas=(1, 1)):
    """Return the hierarchy of tiles that each see the whole raster, as the given graph."""
    tiles, counts = TileStore(Run.of(Folder(None), grid)), []
    tiles.start()
    for index, window in enumerate(grid.windows()):
        basins, pairs, strengths, _ = graph_of(index)
        no_sums = lambda labels: np.zeros((labels.max(), 0))  # noqa: E731
        view = View(basins, pairs, strengths[:, None], no_sums, face_areas)
        pieces, graph, rims = cut_out(view, np.zeros((1, *grid.shape), np.float32), window)
        tiles.write(index, window, pieces, graph, rims)
        counts.append(pieces.max())
    return assemble(*merge(tiles, np.array(counts), LINKAGE, max_basins), Provenance())


def random_graph(shape, seed):
    rng = np.random.default_rng(seed)
    graph = oriented_watershed(rng.random((*shape, 1)), mask=rng.random(shape) > 0.1)
    return graph._replace(strengths=rng.random(len(graph.pairs), np.float32))  # without ties


@settings(max_examples=12, deadline=None)
@given(st.integers(1, 50), st.integers(1, 50), st.integers(RIM, 20), st.integers(0, 99))
def test_tiles_that_agree_give_the_untiled_hierarchy(height, width, side, seed):
    whole = random_graph((height, width), seed)
    hierarchy = merged(Grid((height, width), side), lambda _: whole).in_memory()
    assert_same_partition(hierarchy.basins, whole.basins)
    assert_allclose(hierarchy.ucm2(), Hierarchy(whole.basins, whole.merge_tree()).ucm2(), atol=1e-6)


@pytest.mark.parametrize("sides", [(8, 16, 9), (30, 8, 8)])
def test_blocks_that_agree_give_the_untiled_hierarchy_of_a_volume(sides):
    rng, face_areas = np.random.default_rng(0), (1, 2.5, 4)
    landscape = rng.random((17, 20, 26), np.float32)
    basins = catchment_basins(np.where(rng.random(landscape.shape) > 0.1, landscape, np.nan))
    graph = RegionGraph.over(basins, landscape, face_areas)
    graph = graph._replace(strengths=rng.random(len(graph.pairs), np.float32))
    whole = Hierarchy(basins, graph.merge_tree())
    ours = merged(Grid(basins.shape, sides), lambda _: graph, face_areas=face_areas)
    assert_allclose(ours.heights, whole.heights, atol=1e-6)
    assert_same_partition(ours.cut(n_regions=30), whole.cut(n_regions=30))


@pytest.mark.parametrize("first", [-1, 0, 1])
@pytest.mark.parametrize("second", [-1, 0, 1])
@pytest.mark.parametrize("slope", [0, 1, 40])
def test_a_contour_that_two_tiles_see_a_pixel_apart_does_not_leak(first, second, slope):
    rows, columns = np.mgrid[:20, :40]

    def graph_of(index):
        shift = (first, second)[index]
        is_past = columns >= 20 + shift + slope * (rows - 10 + (slope > 1) * shift)
        one = np.ones(1, np.float32)
        return RegionGraph(1 + is_past.astype(np.int32), np.int32([[0, 1]]), 0.9 * one, one)

    labels = merged(Grid((20, 40), 20), graph_of).cut(threshold=0.5).compute()
    assert labels[0, 39 * (slope == 0)] != labels[19, 0 if slope == 0 else 39]
    assert np.sort(np.bincount(labels.ravel()))[-2:].sum() >= labels.size - 40


@pytest.mark.parametrize("max_basins", [1, 400])
def test_too_many_basins_give_way_to_the_finest_cut_that_fits(max_basins):
    graph = random_graph((60, 70), 0)
    whole = Hierarchy(graph.basins, graph.merge_tree())
    level = {"n_regions": max_basins} if max_basins > 1 else {"threshold": 0.8}
    ours, theirs = merged(Grid((60, 70), 32), lambda _: graph, max_basins), whole.coarsen(**level)
    assert ours.n_basins == theirs.n_basins < whole.n_basins
    assert_same_partition(ours.basins, theirs.basins)
    assert_allclose(ours.ucm2(), theirs.ucm2(), atol=1e-6)
    copy = ours.in_memory()
    assert_array_equal(ours.areas, copy.areas)
    assert_array_equal(ours.boxes, copy.boxes)


def test_objects_outlast_the_seams_and_the_limit_on_basins(tmp_path):
    rows, columns = np.mgrid[:200, :200]
    discs = np.hypot(rows % 28 - 13, (columns + rows // 28 * 5) % 28 - 13) < 10
    image = np.random.default_rng(0).normal(0.2 + 0.5 * discs, 0.15).clip(0, 1)
    options = {"model": "objects", "scale": 1}
    whole = hierseg.segment(image, **options)
    full = tiled(image, tmp_path, tile_size=96, **options)
    assert hierseg.evaluate_objects([full.objects().compute()], [whole.objects()]).f1 > 0.95
    limited = tiled(image, tmp_path, tile_size=96, max_basins=1, **options)
    assert limited.n_basins < full.n_basins
    assert hierseg.evaluate_objects([limited.objects().compute()], [whole.objects()]).f1 > 0.95
    assert _core.partition.connected_components(limited.basins.compute()).max() == limited.n_basins
    assert_same(Hierarchy.load(tmp_path), limited)
    assert len(list(tmp_path.glob("run-*"))) == 1


@pytest.mark.parametrize("options", [{}, {"model": "objects", "max_basins": 50}], ids=str)
def test_the_index_has_the_same_bytes_at_any_thread_count(options, tmp_path):
    for count in (1, 5):
        with hierseg.limit_threads(count):
            tiled(store=tmp_path / str(count), **options)
    assert len({path.read_bytes() for path in tmp_path.glob("*/*.npz")}) == 1


@pytest.mark.parametrize(
    ("threads", "gigabytes", "expected"), [(16, 64, 16), (16, 8, 4), (16, 1, 1), (4, 16, 2)]
)
def test_tiles_at_once_suit_the_cores_and_the_memory(threads, gigabytes, expected, monkeypatch):
    monkeypatch.setattr(engine, "CPU_COUNT", 16)
    monkeypatch.setattr(engine, "memory_limit", lambda: gigabytes * 1e9)
    with hierseg.limit_threads(threads):
        assert engine.at_once(1e9) == expected
