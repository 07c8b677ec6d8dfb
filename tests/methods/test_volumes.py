"""Volumes in Python: segmenting them, and all that takes their hierarchies."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import hierseg
from hierseg import Hierarchy, _core, evaluate_objects
from hierseg.methods.objects.merging import Regions
from hierseg.methods.objects.nodes import node_features
from hierseg.methods.volumes import VolumeObjects
from hierseg.methods.volumes.solids import in_working_pixels
from hierseg.methods.volumes.views import Views, resampled
from hierseg.picture.volume import as_volume
from shared_data import dataset
from volume_scenes import SPACING, balls, cells


@pytest.fixture(scope="module")
def scene():
    volume, truth = balls()
    return volume, truth, hierseg.segment(volume, channel_axis=None, spacing=SPACING, unit="um")


def test_touching_balls_are_found_and_measured(scene):
    volume, truth, hierarchy = scene
    scores = evaluate_objects(hierarchy, truth)
    assert scores.f1 == 1
    assert scores.panoptic_quality > 0.8
    table = hierarchy.object_table(volume)
    assert_allclose(table["physical_equivalent_diameter"], 11, rtol=0.1)
    assert (table["sphericity"] > 0.9).all()
    assert (table["mean_0"] > 80).all()
    cut = hierarchy.cut(n_regions=9)
    assert all(ndimage.label(cut == label)[1] == 1 for label in range(1, 10))


def test_threads_and_the_order_of_axes_do_not_matter(scene):
    volume, _, hierarchy = scene
    with hierseg.limit_threads(3):
        again = hierseg.segment(volume[None], channel_axis=0, spacing=SPACING)
    assert_array_equal(again.basins, hierarchy.basins)
    assert_array_equal(again.attributes["score"], hierarchy.attributes["score"])
    turned = hierseg.segment(volume.transpose(1, 2, 0), spacing=(0.5, 0.5, 1))
    assert evaluate_objects(turned.objects().transpose(2, 0, 1), hierarchy.objects()).f1 == 1


def test_slabs_add_up_alike_in_runs_of_any_length(monkeypatch):
    volume = as_volume(np.random.default_rng(0).random((9, 14, 11)))
    views = Views.of((3, 1, 1), 1, [volume], stride=2)
    monkeypatch.setattr("hierseg.methods.volumes.views._MAX_RUN", 3)
    for axis in range(3):
        seen = resampled(volume.bands[0], (9, 7 if axis == 1 else 14, 6 if axis == 2 else 11))
        total = np.zeros(volume.shape, np.float32)
        views.look(volume, axis, lambda slab: [np.ones_like(slab.bands)], [[total]])
        assert_allclose(total, 1, 1e-5)
        means = np.moveaxis(seen, axis, 0).mean(axis=(1, 2), keepdims=True)
        views.look(volume, axis, lambda slab: [slab.bands.mean((1, 2), keepdims=True)], [[total]])
        assert_allclose(total - 1, resampled(np.moveaxis(means, 0, axis), total.shape), atol=1e-3)


def test_planes_that_lie_far_apart_are_linked():
    volume, truth = balls(step=10)
    hierarchy = hierseg.segment(volume, channel_axis=None, spacing=(10, 1, 1))
    starts, stops = hierarchy.boxes[: hierarchy.n_basins, [0, 3]].T
    assert (stops - starts == 1).all()
    found = hierarchy.objects()
    for label in (1, 2, 5):  # the others lie on top of each other
        assert np.mean(found[truth == label] == np.median(found[truth == label])) > 0.8
    assert found.max() in (4, 5)


@pytest.mark.parametrize("spacing", [None, (12, 1, 1)])
def test_the_photo_model_follows_membranes(spacing):
    walls, truth = cells()
    volume, truth = (walls[:10], truth[:10]) if spacing else (walls, truth)
    hierarchy = hierseg.segment(
        0.9 - 0.7 * volume, model="photo", channel_axis=None, spacing=spacing
    )
    assert evaluate_objects(hierarchy.cut(n_regions=truth.max(), min_area=400), truth).f1 > 0.8
    assert spacing or evaluate_objects(hierarchy.cut(), truth).f1 > 0.8


def test_masked_voxels_have_no_effect():
    volume = balls(step=4)[0].astype(np.float32)
    mask = np.ones(volume.shape[1:], bool)
    mask[:, 48:] = False
    options = {"channel_axis": None, "spacing": (4, 1, 1), "diameter": 30}
    plain = hierseg.segment(volume, mask=mask, **options)
    spoilt = hierseg.segment(np.ma.masked_invalid(np.where(mask, volume, np.nan)), **options)
    assert_array_equal(plain.basins, spoilt.basins)
    assert_array_equal(plain.basins > 0, np.broadcast_to(mask, volume.shape))


@pytest.mark.parametrize("model", ["objects", "photo"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 9, 20), (20, 2, 9), (7, 7, 7)])
def test_tiny_and_blank_volumes(shape, model):
    options = {"channel_axis": None, "model": model}
    assert not hierseg.segment(np.zeros(shape), **options).objects().any()
    assert hierseg.segment(np.random.default_rng(0).random(shape), **options).cut().all()
    assert not hierseg.segment(np.zeros(shape), mask=np.zeros(shape), **options).cut().any()


def test_three_axes_are_still_an_image_with_bands():
    assert hierseg.segment(np.zeros((20, 24, 7))).shape == (20, 24)
    with pytest.raises(ValueError, match="channel_axis=None"):
        hierseg.segment(np.zeros((40, 64, 64)))
    with pytest.raises(ValueError, match="four axes"):
        hierseg.segment(np.zeros((2, 20, 32, 32)))


def test_a_detector_pickles():
    volume = as_volume(balls(step=4)[0])
    detector = VolumeObjects.of(hierseg.Model.shipped("objects"), [volume], (4, 1, 1), 0.5)
    assert pickle.loads(pickle.dumps(detector)).adaptation == detector.adaptation


def test_the_sums_of_solids():
    rng = np.random.default_rng(0)
    labels = np.repeat(rng.integers(0, 4, (4, 6, 4), np.int32), 2, axis=2)
    masks, votes = rng.random((2, 4, 6, 8), np.float32), rng.random((5, 2, 3, 4), np.float32)
    p = np.indices(labels.shape) + np.reshape([3, 5, 7], (3, 1, 1, 1))
    *u, s, t = np.kron(votes, np.ones((1, 2, 2, 2)))
    w, u = masks[1] * (1 - masks[0]), np.array(u)
    terms = [np.ones_like(w), *p, *p * p, *p.prod(axis=0) / p, *masks, t, w, *w * p, *w * p * p]
    terms += [*w * u, *w * u * u, *w * u * p, w * s, w * s * s]
    expected = [[term[labels == label].sum() for term in terms] for label in (1, 2, 3)]
    assert_allclose(
        _core.methods.objects.solid_sums(labels, masks, votes, (3, 5, 7)), expected, 1e-5
    )


def test_a_ball_looks_like_a_disc_on_any_voxels():
    inside = np.linalg.norm(np.mgrid[-21:21:3, -21:21, -21:21], axis=0) < 20
    masks, votes = np.ones((2, *inside.shape), np.float32), np.zeros((5, 1, 1, 1), np.float32)
    sums = _core.methods.objects.solid_sums(inside.astype(np.int32), masks, votes, (0, 0, 0))
    sums = in_working_pixels(sums, np.array([3.0, 1, 1]))
    disc = np.linalg.norm(np.mgrid[-21:21, -21:21], axis=0) < 20 * 0.8**0.5
    flat = _core.methods.objects.basin_sums(
        disc.astype(np.int32), masks[:, 0], votes[:4, 0], (0, 0)
    )
    pairs, none = np.zeros((0, 2), np.int32), np.zeros(0, np.float32)
    both = Regions(pairs, none, none, sums, 1, (0, 1, 2)), Regions(pairs, none, none, flat, 1)
    assert_allclose(*(node_features(one.tree(none), one)[:3] for one in both), atol=0.03)


def test_nuclei_in_a_noisy_stack():
    folder = dataset("volume_nuclei_plantseg") / "val"
    hierarchy = hierseg.segment(hierseg.read_volume(*(folder / "images").iterdir()))
    assert evaluate_objects(hierarchy, *(folder / "labels").iterdir()).f1 >= 0.8


def test_edges_close_across_a_hole():
    walls, truth = cells()
    walls[11, 4:8, 5:9] = 0
    hierarchy = hierseg.from_edges(walls, channel_axis=None)
    assert evaluate_objects(hierarchy.cut(), truth).f1 == 1
    given = hierseg.from_edges(walls, superpixels=truth, channel_axis=None)
    assert_array_equal(given.basins, truth)


def test_borders_are_weighed_by_their_area():
    # The corner touches the rest through one face across each axis, but only one is on an edge.
    superpixels, edges = np.ones((2, 2, 2)), np.zeros((2, 2, 2))
    superpixels[0, 0, 0], edges[1, 0, 0] = 2, 1
    for spacing, height in [((1, 1, 1), 1 / 3), ((4, 1, 1), 1 / 9), ((1, 4, 4), 2 / 3)]:
        found = hierseg.from_edges(
            edges, superpixels=superpixels, channel_axis=None, spacing=spacing
        )
        assert found.heights.max() == pytest.approx(height, abs=1e-3)


def test_noise_does_not_make_a_basin_of_every_few_voxels(monkeypatch):
    monkeypatch.setattr("hierseg.methods.edges._FEW_BASINS", 10)
    walls, truth = cells()
    noisy = (
        0.6 * ndimage.maximum_filter(walls, 2) + np.random.default_rng(0).random(walls.shape) / 3
    )
    hierarchy = hierseg.from_edges(noisy, channel_axis=None)
    assert hierarchy.n_basins <= walls.size / 200
    assert evaluate_objects(hierarchy.cut(n_regions=8), truth).f1 == 1


def test_corrections_survive_saving(scene, tmp_path):
    _, _, hierarchy = scene
    left, right, far = (6, 14, 14), (6, 14, 35), (16, 15, 46)
    corrected = hierarchy.merge(left, right).discard(far).split((7, 40, 16), (7, 40, 28))
    corrected.save(tmp_path / "a.npz")
    loaded = Hierarchy.load(tmp_path / "a.npz")
    found = loaded.objects()
    assert found[left] == found[right] > found[far] == 0
    assert 0 < found[7, 40, 16] != found[7, 40, 28] > 0
    assert loaded.place == hierarchy.place
    assert_array_equal(hierarchy.select([far]), hierarchy.node_at(*far).mask)
    assert_array_equal(hierarchy.node_table()["max_plane"], hierarchy.boxes[:, 3])


def test_scribbles_spread_through_the_volume(scene):
    _, truth, hierarchy = scene
    marks = np.zeros(truth.shape, int)
    marks[6, 12:17, 12:17], marks[6, 12:17, 33:38], marks[6, 28, :], marks[6, 40, :] = 1, 2, 9, 9
    marks[16] = np.where(truth[16] > 3, 9, 0)
    spread = hierarchy.propagate(marks)
    for label in (1, 2):
        assert np.sum((spread == label) & (truth == label)) > 0.7 * np.sum(
            (spread == label) | (truth == label)
        )
    marks[6, 14, 13] = 5  # in a basin that holds another mark
    assert_array_equal(hierarchy.propagate(marks)[marks > 0], marks[marks > 0])


def test_sizes_in_a_unit(scene):
    _, _, hierarchy = scene
    limit = int(np.median(hierarchy.object_table()["volume"]))
    assert_array_equal(
        hierarchy.objects(min_area=f"{limit / 4} µm³"), hierarchy.objects(min_area=limit)
    )
    assert hierarchy.objects(min_area=limit).max() == 3
    with pytest.raises(ValueError, match="must be a volume"):
        hierarchy.cut(min_area="20um2")


def test_to_higra_and_back():
    higra = pytest.importorskip("higra")
    hierarchy = hierseg.from_edges(cells()[0], channel_axis=None)
    tree, altitudes = hierarchy.to_higra()
    theirs = higra.labelisation_horizontal_cut_from_threshold(tree, altitudes, 0.5)
    assert evaluate_objects(theirs + 1, hierarchy.cut(threshold=0.5)).panoptic_quality == 1
    back = Hierarchy.from_higra(tree, altitudes)
    assert evaluate_objects(back.cut(threshold=0.5), theirs + 1).panoptic_quality == 1


def test_what_needs_an_image_says_so(scene, tmp_path):
    volume, _, hierarchy = scene
    for call in (
        lambda: hierseg.segment(volume, channel_axis=None, method="gpb"),
        lambda: hierseg.segment(volume, channel_axis=None, method="swa"),
        lambda: hierseg.gpb(volume, channel_axis=None),
        lambda: hierseg.from_edges(volume, channel_axis=None, spectral=True),
        lambda: hierarchy.to_geotiff(tmp_path / "a.tif"),
        lambda: hierarchy.to_coco(image_name="a"),
        *(hierarchy.ucm2, hierarchy.boundaries, hierarchy.to_polygons, hierarchy.to_html),
    ):
        with pytest.raises(ValueError, match="volume"):
            call()
