"""`hierseg.evaluate_objects`, against StarDist's matching and a slow obvious version."""

from fractions import Fraction

import numpy as np
import pytest
import tifffile
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from hierseg import Hierarchy, evaluate_objects
from hierseg.benchmark.object_scores import figures_of
from hierseg.io import read_values
from hierseg.tree import Tree
from shared_data import PROJECT, dataset

# Written by benches/stardist_matching.py, with StarDist 0.9.2.
with np.load(PROJECT / "tests/data/stardist_matching.npz") as archive:
    STARDIST = dict(archive)

SQUARES = np.kron([[1, 0, 2], [0, 3, 0], [4, 0, 0]], np.ones((8, 8), int))


def like_stardist(scores):
    names = ("f1", "panoptic_quality", "precision", "recall", "n_true", "n_found", "n_matched")
    figures = [*(getattr(scores, name) for name in names), *scores.ap_by_iou.values()]
    return pytest.approx(figures, abs=1e-6)


def counts(*arguments, **options):
    scores = evaluate_objects(*arguments, **options)
    return scores.n_true, scores.n_found, scores.n_matched


def row(text):
    """One label for each character: a dot is 0, and a question mark is masked."""
    labels = [0 if letter in ".?" else int(letter) for letter in text]
    return np.ma.array([labels], mask=[[letter == "?" for letter in text]])


def test_drawn_scenes_score_as_in_stardist():
    for (found, true), expected in zip(STARDIST["labels"], STARDIST["each"], strict=True):
        assert expected.tolist() == like_stardist(evaluate_objects(found, true))
    pooled = evaluate_objects(*map(list, STARDIST["labels"].swapaxes(0, 1)))
    assert STARDIST["pooled"].tolist() == like_stardist(pooled)
    assert pooled.ap == pytest.approx(STARDIST["pooled"][-10:].mean())


@pytest.mark.parametrize("name", sorted(STARDIST.keys() - {"labels", "each", "pooled"}))
def test_shifted_real_labels_score_as_in_stardist(name):
    folder = dataset(name) / "val" / "labels"
    shifted = {path.stem: np.roll(read_values(path), (2, 3), (0, 1)) for path in folder.iterdir()}
    assert STARDIST[name].tolist() == like_stardist(evaluate_objects(shifted, folder))


def slow_matches(found, true, hidden, partial):
    def objects(labels):
        return [set(np.flatnonzero(labels == value)) for value in np.unique(labels) if value]

    unseen = set(np.flatnonzero(hidden))
    unlabelled = unseen | set(np.flatnonzero(true == 0)) if partial else unseen
    free, n_found, ious = [theirs - unseen for theirs in objects(true) if theirs - unseen], 0, []
    n_true = len(free)
    for whole in objects(found):
        ours = whole - unlabelled
        may_match = 2 * len(ours) >= len(whole - unseen)
        overlaps = [(Fraction(len(ours & t), len(ours | t)), t) for t in free if may_match]
        iou, theirs = max(overlaps, key=lambda overlap: overlap[0], default=(0, None))
        if iou >= 0.5:
            free.remove(theirs)
            ious.append(float(iou))
        n_found += iou >= 0.5 or 2 * len(ours) >= len(whole)
    return n_true, n_found, sorted(ious)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.data(), array_shapes(max_dims=3, min_side=2, max_side=3), st.booleans())
def test_matches_equal_the_slow_obvious_ones(data, shape, partial):
    labels = arrays(np.int64, shape, elements=st.sampled_from([0, 1, 2, 3, 2**40]))
    true, other = data.draw(labels), data.draw(labels)
    hidden, changed = (data.draw(arrays(bool, shape)) for _ in range(2))
    assume(true[~hidden].any())
    found = np.where(changed, other, true)
    (ours,) = evaluate_objects(found, np.ma.array(true, mask=hidden), partial=partial).matches
    assert (*ours[:2], sorted(ours.ious)) == slow_matches(found, true, hidden, partial)


@pytest.mark.parametrize(
    ("found", "true", "partial", "expected"),
    [
        ("1122", "3333", False, (1, 2, 1)),  # only one of two exact halves is matched
        ("3333", "1122", False, (2, 1, 1)),
        ("11.22", "11...", False, (1, 2, 1)),
        ("11.22", "11...", True, (1, 1, 1)),
        ("11.22", "11.??", False, (1, 1, 1)),
        ("11.22", "11..?", False, (1, 2, 1)),  # half of the stray object is seen
        ("11111", "1????", False, (1, 1, 1)),  # the object may go on under the mask
        ("11111", "1....", True, (1, 0, 0)),  # but an outline says where it ends
        ("1111.", "11...", True, (1, 1, 1)),
    ],
)
def test_what_counts(found, true, partial, expected):
    assert counts(row(found), row(true), partial=partial) == expected


def test_a_results_masked_pixels_are_background():
    assert counts(row("11???"), row("11.22")) == (2, 1, 1)


@pytest.mark.parametrize(
    ("found", "true", "score", "count_error"),
    [("...", "...", 1, 0), ("1.2", "...", 0, 2), ("...", "1.2", 0, 1)],
)
def test_images_without_objects(found, true, score, count_error):
    scores = evaluate_objects(row(found), row(true))
    assert {scores.f1, scores.ap, scores.panoptic_quality, scores.precision, scores.recall} == {
        score
    }
    assert scores.count_error == count_error


def test_objects_are_pooled_and_errors_of_the_count_do_not_cancel():
    scores = evaluate_objects([row("1234"), row("1...")], [row("123."), row("12..")])
    assert (scores.f1, scores.count_error) == (0.8, 0.4)
    assert [image["f1"] for image in scores.per_image] == [6 / 7, 2 / 3]


def test_every_form_of_labels_scores_the_same(tmp_path):
    colours = np.uint8([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255], [9, 9, 9]])
    Image.fromarray(colours[SQUARES]).save(tmp_path / "colour.png")
    Image.fromarray(np.uint16(SQUARES * 999)).save(tmp_path / "deep.tif")
    Image.fromarray(np.uint8(SQUARES > 0) * 255).save(tmp_path / "mask.png")
    np.save(tmp_path / "float.npy", np.float32(SQUARES))
    forms = [*tmp_path.iterdir(), SQUARES > 0, np.asfortranarray(SQUARES), np.uint64(SQUARES) << 60]
    expected = figures_of(evaluate_objects([SQUARES] * 7, [SQUARES] * 7))
    assert (expected["f1"], expected["n_matched"]) == (1, 28)
    assert figures_of(evaluate_objects(forms, [SQUARES] * 7)) == expected
    assert figures_of(evaluate_objects([SQUARES] * 7, forms)) == expected


def test_volumes_are_read_whole(tmp_path):
    volume = np.uint16([SQUARES, SQUARES, 0 * SQUARES, SQUARES[::-1] * 5, SQUARES[::-1] * 5])
    tifffile.imwrite(tmp_path / "pages.tif", volume, photometric="minisblack")
    np.save(tmp_path / "array.npy", volume)
    assert counts(tmp_path / "pages.tif", tmp_path / "array.npy") == (8, 8, 8)


def test_a_file_is_unlabelled_where_it_is_transparent_or_nodata_other_than_0(tmp_path):
    truth, hidden = np.uint8(SQUARES % 4), SQUARES == 4
    Image.fromarray(np.dstack([truth, np.uint8(~hidden) * 255])).save(tmp_path / "alpha.png")
    for nodata, labels in ((0, truth), (99, np.where(hidden, 99, truth))):
        tag = ("GDAL_NODATA", "s", 0, str(nodata))
        tifffile.imwrite(tmp_path / f"{nodata}.tif", labels, extratags=[tag])
    assert counts(SQUARES, tmp_path / "alpha.png") == (3, 3, 3)
    assert counts(SQUARES, tmp_path / "99.tif") == (3, 3, 3)
    assert counts(SQUARES, tmp_path / "0.tif") == (3, 4, 3)


def test_a_hierarchy_stands_for_its_objects_within_its_mask(tmp_path):
    tree = Tree(3, [[0, 1], [1, 2]], [0.2, 0.9], {"score": [0.6, 0.6, 0.1, 0.9, 0.3]})
    hierarchy = Hierarchy(np.array([[1, 2, 3, 3, 0, 0]]), tree)
    hierarchy.save(tmp_path / "a.npz")
    for result in (hierarchy, tmp_path / "a.npz"):
        assert counts(result, row("11.233")) == (2, 1, 1)


def test_a_million_objects_need_no_table_of_all_pairs():
    labels = np.arange(10**6).reshape(100, 100, 100) + 1
    assert counts(labels[::-1], labels) == (10**6,) * 3


def test_an_object_in_pieces_is_one_among_label_images():
    assert counts([np.minimum(SQUARES, 1), SQUARES], [SQUARES] * 2) == (8, 5, 4)


@pytest.mark.parametrize(
    ("found", "true", "options", "message"),
    [
        (SQUARES[1:], SQUARES, {}, r"results\[0\] has shape \(23, 24\)"),
        (SQUARES / 3, SQUARES, {}, "whole numbers"),
        (SQUARES, SQUARES * np.nan, {}, "whole numbers"),
        (SQUARES, SQUARES - 1, {}, "negative"),
        (SQUARES, np.minimum(SQUARES, 1), {}, "only 0 and 1"),
        (SQUARES, np.ma.array(SQUARES, mask=True), {}, "all of ground_truth"),
        (SQUARES, 0 * SQUARES, {"partial": True}, "all 0"),
        ({"a": SQUARES}, {"b": SQUARES}, {}, "no ground truth for a"),
    ],
)
def test_bad_input_is_explained(found, true, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate_objects(found, true, **options)
