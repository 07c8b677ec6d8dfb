"""Each stage beside the output of Berkeley's program.

Exact agreement is not the aim, so stages are compared by correlation. Berkeley's discs sit half
a pixel off centre, which is undone here by averaging; ours smooth bins with a spline, pool
the large discs, and have 32 textons from another random start. Each bound lies a little under
the measured value, and far above what a wrong orientation, radius or channel gives.
"""

import numpy as np
import pytest
from scipy import ndimage

import hierseg
from hierseg.color import to_grey
from hierseg.cues import weighted_cues
from hierseg.methods.gpb import rising_sigmoid, thin_mpb
from hierseg.picture import as_picture
from hierseg.spectral import SpectralStep, affinity_matrix, eigenvectors
from hierseg.textons import texton_map
from hierseg.training.published import PUBLISHED
from hierseg.watershed import catchment_basins, oriented_watershed
from shared_data import dataset

WEIGHTS = PUBLISHED["color"]


def load(name):
    image = hierseg.read_image(dataset("bsds500") / "images" / "val" / f"{name}.jpg")
    stages = np.load(dataset("gpb_stages") / f"{name}.npz")
    return image, {key: np.float32(a) if a.dtype == np.float16 else a for key, a in stages.items()}


@pytest.fixture(scope="module", params=["101087", "42049"])
def case(request):
    return load(request.param)


def correlation(ours, theirs):
    return np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]


def recentred(planes):
    """Move our planes half a pixel down and right, where Berkeley's peak."""
    return ndimage.uniform_filter(planes, 2, axes=(-2, -1))


def test_cues(case):
    image, stages = case
    cues = weighted_cues(as_picture(image).bands, stages["textons"], np.eye(12, dtype=np.float32))
    top, left = stages["crop_corner"]
    crops = 8 * recentred(cues)[..., top : top + 96, left : left + 96]
    found = [correlation(*pair) for pair in zip(crops, stages["cues_smoothed"], strict=True)]
    assert min(found) > 0.94
    means = [planes.mean(axis=(1, 2, 3)) for planes in (crops, stages["cues_smoothed"])]
    np.testing.assert_allclose(*means, rtol=0.08)


def test_mpb_with_our_own_textons(case):
    image, stages = case
    bands = as_picture(image).bands
    mpb, _ = weighted_cues(bands, texton_map(to_grey(bands)), WEIGHTS["cues"])
    strength = recentred(thin_mpb(mpb)[0])
    assert correlation(strength, stages["mpb_max"]) > 0.98
    assert strength.std() == pytest.approx(stages["mpb_max"].std(), rel=0.1)


def test_eigenvectors_on_basins_match_those_on_pixels(case):
    _, stages = case
    basins = catchment_basins(stages["mpb_max"])
    values, vectors = eigenvectors(affinity_matrix(stages["mpb_thin"], basins))
    # Vectors that are constant on basins cannot bend inside them, so eigenvalues come out higher.
    ratios = values / stages["eigenvalues"][1:]
    assert ((ratios > 1) & (ratios < 3.5)).all()
    # Close eigenvalues swap and mix their vectors, so compare with the span.
    span = np.column_stack([vectors[:, :8], np.ones(len(vectors))])[basins.ravel() - 1]
    theirs = stages["eigenvectors"].reshape(-1, 4)
    fitted = span @ np.linalg.lstsq(span, theirs)[0]
    assert min(map(correlation, fitted.T, theirs.T)) > 0.93


def test_spb(case):
    _, stages = case
    spb = np.zeros((8, *stages["mpb_max"].shape), np.float32)
    SpectralStep().add_to(spb, 1, stages["mpb_max"], stages["mpb_thin"])
    assert correlation(spb.max(axis=0) ** 2, stages["spb_max"]) > 0.85


def test_ucm_from_berkeleys_gpb():
    _, stages = load("101087")
    graph = oriented_watershed(stages["gpb_orient"])
    tree = graph.merge_tree(lambda heights: rising_sigmoid(heights, *WEIGHTS["sigmoid"]))
    # Their watershed has lines a pixel wide, so a border may lie one crack over.
    ours, theirs = (
        ndimage.gaussian_filter(ucm2, 4)
        for ucm2 in (hierseg.Hierarchy(graph.basins, tree).ucm2(), stages["ucm2"])
    )
    assert correlation(ours, theirs) > 0.95
