"""The shipped model's scores on BSDS500 val, with room for another processor's rounding."""

import pytest

import hierseg
from shared_data import dataset


@pytest.mark.parametrize(
    ("method", "ods", "ois", "covering"),
    [("learned", 0.76, 0.78, 0.66), ("gpb", 0.705, 0.735, 0.57)],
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
