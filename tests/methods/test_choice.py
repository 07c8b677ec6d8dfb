"""The choice between the photo model and the objects model."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage import data

import hierseg
from hierseg._space import NOWHERE, Place, bands_of, place_of
from hierseg.methods.choice import choose_kind
from hierseg.picture import as_picture
from hierseg.picture.overview import Overview
from scenes import PHOTO, disc, iou
from shared_data import dataset

SAMPLES = {
    "photo": (hierseg.read_image(PHOTO), data.astronaut(), data.camera()),
    "objects": (data.coins(), data.gravel()),
}


def choice(image):
    return choose_kind(Overview.of(as_picture(image), place_of(image), bands_of(image)))


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_choice_ignores_exposure_and_size(kind):
    for image in SAMPLES[kind]:
        assert choice(image) == choice(image * 0.37 + 900) == kind
        assert choice(image.repeat(3, axis=0).repeat(3, axis=1)) == kind


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_default_is_the_model_that_it_records_whole_or_in_tiles(kind):
    image = SAMPLES[kind][0][::2, ::2]
    chosen, named = hierseg.segment(image), hierseg.segment(image, model=kind)
    assert chosen.provenance == named.provenance
    assert chosen.provenance.model_kind == kind
    assert_array_equal(chosen.cut(), named.cut())
    tiled = hierseg.segment_tiled(image, tile_size=128, progress=False)
    assert tiled.provenance.model == chosen.provenance.model


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_lone_large_shape_is_a_region(noise):
    rng = np.random.default_rng(0)
    for shape in (np.pad(np.ones((200, 200), bool), 100), disc((600, 600), 240)):
        labels = hierseg.segment(0.2 + 0.6 * shape + rng.normal(0, noise, shape.shape)).cut()
        assert labels.max() == 2
        assert iou(labels != labels[0, 0], shape) > 0.97


def test_a_lone_large_shape_is_a_region_in_tiles():
    shape = np.pad(np.ones((200, 200), bool), 100)
    image = 0.2 + 0.6 * shape + np.random.default_rng(0).normal(0, 0.02, shape.shape)
    assert choice(image) == "objects"
    labels = hierseg.segment_tiled(image, tile_size=256, progress=False).cut().compute()
    assert iou(labels != labels[0, 0], shape) > 0.97


def test_an_empty_field_has_no_objects():
    rows, columns = np.mgrid[-1:1:300j, -1:1:300j]
    for light in (0 * rows, 40 * rows, -60 * (rows**2 + columns**2)):
        field = 150 + light + np.random.default_rng(0).normal(0, 3, rows.shape)
        assert not hierseg.segment(field).objects().any()


def test_a_strip_too_thin_for_objects_is_a_photo():
    assert choice(data.gravel()[:7]) == choice(data.gravel()[:, :1]) == "photo"


def test_what_no_camera_takes_has_objects():
    picture = as_picture(SAMPLES["photo"][0])
    assert choose_kind(Overview.of(picture, Place(crs="EPSG:32633"), None)) == "photo"
    assert choose_kind(Overview.of(picture, NOWHERE, None, (20_000, 20_000))) == "objects"
    assert choice(np.tile(SAMPLES["photo"][0], 2)) == "objects"


@pytest.mark.parametrize(
    ("name", "folder", "kind"),
    [
        ("bsds500", "images/val", "photo"),
        ("nuclei_dsb2018", "val/images", "objects"),
        ("nuclei_monuseg", "val/images", "objects"),
        ("fields_denmark", "val/images", "objects"),
    ],
)
def test_public_sets_are_told_apart(name, folder, kind):
    choices = [choice(hierseg.read_image(path)) for path in (dataset(name) / folder).iterdir()]
    assert choices.count(kind) >= 0.95 * len(choices)
