import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.interpolate import BSpline
from skimage.measure import label

import hierseg
from hierseg import _core
from hierseg.io import GeoImage
from hierseg.methods.registry import photo_model
from hierseg.picture import as_picture
from hierseg.picture.scale import choose_scale
from scenes import are_connected, disc, photo
from shared_data import dataset
from strategies import generators, shapes


@given(generators, shapes(6), shapes(20), st.integers(1, 4))
def test_each_pixel_takes_the_label_with_most_votes(simd_level, rng, small, large, n_bands):
    labels = rng.integers(1, 4, small, np.int32)
    coarse, fine = (rng.random((n_bands, *shape), np.float32) for shape in (small, large))
    spline = BSpline.basis_element([-2, -1, 0, 1, 2], extrapolate=False)
    down, across = (
        np.nan_to_num(
            spline((np.arange(big)[:, None] + 0.5) * few / big - 0.5 - np.arange(-2, few + 2))
        )
        for few, big in zip(small, large, strict=True)
    )
    cells = np.pad(coarse, ((0, 0), (2, 2), (2, 2)), "edge")
    likeness = (0.005 + np.square(fine[..., None, None] - cells[:, None, None]).sum(axis=0)) ** -2
    votes = np.einsum(
        "yxij,yi,xj,ijl->yxl", likeness, down, across, np.eye(4)[np.pad(labels, 2, "edge")]
    )
    chosen = _core.partition.resample_labels(labels, coarse, fine)
    won = np.take_along_axis(votes, chosen[..., None], axis=-1)[..., 0]
    np.testing.assert_allclose(won, votes.max(axis=-1), rtol=1e-4)


@given(
    generators, shapes(60), st.sampled_from([0.1, 0.37, 0.5, 2]), st.sampled_from([0.6, 0.97, 1])
)
def test_any_scale_gives_connected_regions_at_full_size(rng, shape, scale, valid_share):
    mask = rng.random(shape) < valid_share
    hierarchy = hierseg.segment(rng.random((*shape, 3)), scale=scale, mask=mask)
    assert hierarchy.provenance.scale == scale
    assert ((hierarchy.basins > 0) == mask).all()
    assert all(are_connected(hierarchy.cut(n_regions=k)) for k in (2, 5, 1000))
    assert hierarchy.cut(n_regions=1).max() == label(mask, connectivity=1).max()


@pytest.mark.parametrize("method", ["learned", "gpb", "swa"])
def test_borders_follow_the_full_size_edge_without_a_staircase(method):
    target = disc((800, 960), 250)
    options = {"scale": 1 / 8, "method": method, "model": photo_model(method)}
    labels = hierseg.segment(0.2 + 0.6 * target, **options).cut(n_regions=2)
    assert ((labels == 2) != target).sum() < 80  # of a rim of 1,570; blocks would miss 3,000


def enlarged(factor):
    return np.asarray(Image.fromarray(photo(1)).resize((600 * factor, 400 * factor)))


def test_a_photograph_is_reduced_however_grainy():
    grain = np.random.default_rng(0).normal(0, 25, (1600, 2400, 1))
    assert choose_scale(as_picture(photo(1))) == 1
    assert choose_scale(as_picture(enlarged(4))) == 1 / 5
    assert choose_scale(as_picture(np.clip(enlarged(4) + grain, 0, 255))) == 1 / 5


@pytest.mark.parametrize("file", ["free_photos/gravel.png", "isbi2012_cells/images/07.png"])
@pytest.mark.parametrize("repeats", [(3, 3), (6, 8)])
def test_a_field_of_small_objects_is_not_reduced(file, repeats):
    name, _, rest = file.partition("/")
    field = np.tile(hierseg.read_image(dataset(name) / rest), repeats)
    lighting = np.linspace(0.6, 1, field.shape[1], dtype=np.float32)
    assert choose_scale(as_picture(field * lighting)) == 1


def test_maps_work_at_native_resolution():
    image = enlarged(2)[:700, :700]
    placed = GeoImage(image).placed("EPSG:32618", (10, 0, 500, 0, -10, 900))
    assert hierseg.segment(image).provenance.scale == 0.5
    provenance = hierseg.segment(placed).provenance
    assert (provenance.scale, provenance.crs, provenance.transform[2]) == (1, "EPSG:32618", 500)


def test_planes_without_bands_are_refused():
    labels, planes = np.eye(4, dtype=np.int32) + 1, np.zeros((0, 4, 4), np.float32)
    with pytest.raises(ValueError, match="no bands"):
        _core.partition.resample_labels(labels, planes, planes)
