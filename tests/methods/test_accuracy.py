"""The shipped model's scores on BSDS500 val, with room for another processor's rounding."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.data import gravel

import hierseg
from shared_data import dataset


@pytest.mark.parametrize(
    ("method", "ods", "ois", "covering"),
    [("learned", 0.766, 0.787, 0.655), ("gpb", 0.705, 0.735, 0.57)],
)
def test_validation_scores(method, ods, ois, covering):
    results = {
        path.stem: hierseg.segment(hierseg.read_image(path), method=method)
        for path in (dataset("bsds500") / "images" / "val").glob("*.jpg")
    }
    scores = hierseg.evaluate(results, dataset("bsds500") / "groundTruth" / "val")
    assert scores.ods > ods
    assert scores.ois > ois
    assert scores.covering > covering


def test_fine_cuts_of_a_texture_hardly_favour_the_frame():
    labels = hierseg.segment(gravel(), model="photo").cut(n_regions=400)
    centres = np.array(ndimage.center_of_mass(labels, labels, np.arange(1, 401)))
    # This band is 18% of the area, and holds more than that of any regions that the frame cuts.
    assert (np.minimum(centres, 511 - centres).min(axis=1) < 24).mean() < 0.3
