import io

import numpy as np
import pytest
from hypothesis import given
from PIL import Image
from scipy import ndimage

import hierseg
from hierseg import _core
from hierseg.picture import Picture
from hierseg.picture.specks import Specks
from scenes import are_connected, best_iou, content, disc, photo
from strategies import generators

BLUE = (0, 0, 255)


def found(planes, max_cell):
    pixels, areas, _ = _core.partition.find_specks(np.float32(planes), max_cell)
    return {frozenset(speck.tolist()) for speck in np.split(pixels, areas.cumsum())[:-1]}


@given(generators)
def test_the_specks_are_the_small_components_of_a_plain_scene(simd_level, rng):
    shapes = np.zeros((200, 300), bool)
    for top, left in np.ndindex(2, 3):
        side, corner = rng.integers(8, 33), np.multiply((top, left), 100) + rng.integers(0, 24, 2)
        shapes[corner[0] :, corner[1] :][:side, : side + rng.integers(2)] = rng.random() < 0.8
    expected = {frozenset(np.flatnonzero(ndimage.label(shapes)[0] == k)) for k in range(1, 7)}
    shapes[:, 280:] = shapes[185:187] = True  # neither a large thing nor a line is one
    planes = rng.normal(0.3, 0.02, (rng.integers(1, 5), *shapes.shape))
    planes[-1] += 0.5 * shapes
    assert found(planes, 8) == expected - {frozenset()}


def test_a_faint_object_and_grain_are_no_specks():
    grain = np.random.default_rng(0).normal(0.4, 0.08, (3, 200, 200))
    assert not found(grain + 0.15 * disc((200, 200), 7), 16)


@pytest.mark.parametrize("is_jpeg", [False, True])
def test_small_things_in_a_large_photo_are_nodes(is_jpeg):
    image = np.array(Image.fromarray(photo(1)).resize((3600, 2400)))
    sides = [12] * 10 + [8, 18, 26, 36, 50, 70]
    boxes = [
        np.s_[y : y + n, x : x + n]
        for n, y, x in zip(sides, range(101, 2400, 141), range(3400, 0, -213), strict=False)
    ]
    for box in boxes:
        image[box] = BLUE
    if is_jpeg:
        Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=85)
        image = np.asarray(Image.open(file))
    hierarchy = hierseg.segment(image, model="photo")
    assert hierarchy.provenance.scale == 1 / 7
    labels = hierarchy.cut(n_regions=500)
    areas = _core.partition.areas(labels)
    for box, side in zip(boxes, sides, strict=True):
        inside = np.bincount(labels[box].ravel(), minlength=len(areas) + 1)[1:]
        leaves = np.bincount(hierarchy.basins[box].ravel(), minlength=hierarchy.n_basins + 1)[1:]
        held = hierarchy.tree.accumulate(leaves)
        node = np.argmax(ious := held / (hierarchy.areas + side**2 - held))
        assert ious[node] > (0.7 if is_jpeg else 0.9), side
        if side == 12 and not is_jpeg:
            assert (inside / (areas + side**2 - inside)).max() == 1
            np.testing.assert_allclose(hierarchy.tree.attributes["color"][node], (0, 0, 1))


@given(generators)
def test_specks_keep_regions_connected_under_any_mask(rng):
    image = np.kron(rng.random((12, 12)) < 0.1, np.ones((9, 9))) * 0.8 + 0.1
    mask = rng.random(image.shape) < rng.choice([0.7, 0.97, 1])
    hierarchy = hierseg.segment(image, model="photo", scale=1 / 6, mask=mask)
    assert ((hierarchy.basins > 0) == mask).all()
    assert all(are_connected(hierarchy.cut(n_regions=k)) for k in (2, 9, 10**4))
    assert hierarchy.cut(n_regions=1).max() == ndimage.label(mask)[1]


def test_a_speck_on_a_border_neither_bridges_it_nor_enters_the_default_cut():
    image = np.full((960, 960, 3), (200, 180, 40), np.uint8)
    image[:, 480:] = (90, 10, 10)
    image[speck := disc((960, 960), 5)] = BLUE
    hierarchy = hierseg.segment(image, model="photo", scale=1 / 12)
    assert best_iou(hierarchy, speck) == 1
    assert hierarchy.cut().max() == 2
    with hierseg.limit_threads(1):
        assert content(hierseg.segment(image, model="photo", scale=1 / 12)) == content(hierarchy)


def test_nothing_is_lost_at_full_size():
    picture = Picture(np.float32([disc((64, 64), 5)]))
    assert not len(Specks.lost_in(picture, picture).pixels)
    assert len(Specks.lost_in(Picture(picture.bands[:, ::2, ::2]), picture).contrasts) == 1
