"""`hierseg.evaluate` leaves masked pixels out."""

import numpy as np
import pytest
from hypothesis import assume, given
from scipy import ndimage

from hierseg import evaluate
from hierseg.benchmark import label_boundaries, to_json
from hierseg.berkeley import write_ucm2
from strategies import generators, hierarchies, hierarchy_of

FIELD = ndimage.gaussian_filter(np.random.default_rng(0).random((90, 120)), 5)
FIELD = (FIELD - FIELD.min()) / np.ptp(FIELD)
HOLE = np.hypot(*(np.indices(FIELD.shape) - 45)) < 30
LABELS = hierarchy_of(FIELD).cut(n_regions=12)
KINDS = {"kind": "labels", "truth_kind": "labels"}


def figures(scores):
    return pytest.approx([scores.ods, scores.covering, scores.pri, scores.vi], abs=1e-9)


@given(hierarchies(), generators)
def test_what_lies_under_a_mask_changes_nothing(hierarchy, rng):
    hidden = hierarchy.basins == 0
    assume(not hidden.all())
    truth, other = rng.integers(0, 3, (2, *hidden.shape))
    scores = [evaluate(hierarchy, t, **KINDS) for t in (truth, np.where(hidden, other, truth))]
    assert to_json(scores[0]) == to_json(scores[1])


@pytest.mark.parametrize("side", [1, -1], ids=["result", "truth"])
def test_agreement_outside_a_mask_is_perfect(side):
    pair = np.ma.array(LABELS, mask=HOLE), np.where(HOLE, LABELS[::-1], LABELS)
    assert figures(evaluate(*pair[::side])) == [1, 1, 1, 0]


def test_a_masked_margin_scores_as_a_crop():
    other = np.roll(LABELS, 3, axis=0)
    masked = np.ma.array(LABELS, mask=np.indices(LABELS.shape)[1] >= 70)
    cropped = evaluate(other[:, :70], LABELS[:, :70])
    assert to_json(evaluate(other, masked))["regions"] == to_json(cropped)["regions"]


def test_a_masked_hierarchy_scores_the_same_from_a_contour_map(tmp_path):
    hierarchy = hierarchy_of(FIELD, ~HOLE)
    write_ucm2(hierarchy, tmp_path / "a.mat")
    level = hierarchy.cut(threshold=0.5)
    truth = np.where(HOLE, LABELS, level)
    for result in (hierarchy, tmp_path / "a.mat"):
        assert figures(evaluate(result, truth)) == [1, 1, 1, 0]


def test_lines_are_masked_too_unless_the_mask_is_their_ground():
    lines = label_boundaries(LABELS)
    holed, on_nothing = np.ma.array(lines, mask=HOLE), np.ma.array(lines, mask=~lines)
    assert evaluate(holed, LABELS).ods > 0.99
    assert evaluate(LABELS, holed).ods > 0.99
    assert evaluate(on_nothing, LABELS).ods == evaluate(LABELS, on_nothing).ods == 1


def test_membranes_enclose_nothing_under_a_mask():
    walls = ndimage.binary_dilation(label_boundaries(LABELS))
    truth = np.ma.array(np.uint8(~walls) * 255, mask=np.indices(walls.shape)[1] >= 110)
    scores = evaluate(LABELS, truth, truth_kind="membranes")
    assert min(scores.ods, scores.covering) > 0.9
