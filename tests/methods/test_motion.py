import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from contour_scenes import ellipse_in_box_of, flower, iou
from hierseg import read_image, segment_motion
from hierseg.methods.active_contour import box_mask
from hierseg.methods.motion import optical_flow
from scenes import photo
from shared_data import dataset

FLOWER = flower(160)
START = box_mask(FLOWER.shape, (50, 60, 110, 140))
BLANK = np.zeros(FLOWER.shape)
FLOW = np.random.default_rng(0).normal(FLOWER[..., None] * [2, -1], 0.2)


def camouflaged_frames():
    """Return frames in which the flower has the background's texture, and both move."""
    front, back = ndimage.gaussian_filter(np.random.default_rng(0).random((2, 160, 160)), (0, 1, 1))
    moved = [np.roll(layer, (3, -2), axis=(0, 1)) for layer in (FLOWER, front)]
    return np.where(FLOWER, front, back), np.where(*moved, np.roll(back, 2, axis=1))


@pytest.mark.parametrize("features", ["flow", "flow+grey"])
def test_a_camouflaged_object_is_found_by_its_motion(features):
    contour = segment_motion(*camouflaged_frames(), START, features=features)
    assert contour.converged
    assert iou(contour.mask, FLOWER) > 0.8
    np.testing.assert_allclose(contour.flow[[80, 20], 80], [[3, -2], [0, 2]], atol=0.2)


@pytest.mark.parametrize("scene", ["RubberWhale", "Hydrangea"])
def test_flow_goes_forward_in_row_column_order(scene):
    folder = dataset("middlebury_flow") / scene
    flow = optical_flow(read_image(folder / "frame10.png"), read_image(folder / "frame11.png"))
    truth = np.fromfile(folder / "flow10.flo", "<f4", offset=12).reshape(flow.shape)[..., ::-1]
    is_known = (abs(truth) < 1e9).all(axis=2)
    right, reversed_, swapped = (
        np.linalg.norm((guess - truth)[is_known], axis=1).mean()
        for guess in (flow, -flow, flow[..., ::-1])
    )
    assert right < 0.3
    assert min(reversed_, swapped) > 1


def test_the_contour_improves_on_its_start_in_davis():
    gains = []
    for folder in sorted(dataset("davis2016_pairs").glob("*/")):
        truth = read_image(folder / "00020_mask.png") > 0
        start = ellipse_in_box_of(truth)
        frames = (read_image(folder / name) for name in ("00020.jpg", "00021.jpg"))
        gains.append(iou(segment_motion(*frames, start).mask, truth) - iou(start, truth))
    assert np.mean(gains) >= 0.22


@given(st.tuples(*[st.floats(-50, 50)] * 2), st.floats(-0.1, 0.1), st.booleans())
def test_pan_and_zoom_change_nothing(pan, zoom, swap):
    flow = FLOW + pan + zoom * np.moveaxis(np.indices(FLOWER.shape), 0, -1)
    contour = segment_motion(BLANK, BLANK, START, flow=flow[..., ::-1] if swap else flow)
    assert iou(contour.mask, FLOWER) > 0.97


def test_two_motions_of_equal_area_do_not_pass_for_a_zoom():
    right = box_mask(FLOWER.shape, (0, 80, 160, 160))
    flow = np.random.default_rng(0).normal(right[..., None] * [0, 4], 0.1)
    contour = segment_motion(BLANK, BLANK, box_mask(right.shape, (50, 90, 110, 140)), flow=flow)
    assert iou(contour.mask, right) > 0.98


@pytest.mark.parametrize("unknown", [np.nan, 1.7e9])
def test_unknown_flow_is_masked(unknown):
    flow = np.ma.masked_invalid(np.where(np.eye(160, dtype=bool)[..., None], unknown, FLOW))
    contour = segment_motion(BLANK, BLANK, START, flow=flow)
    assert iou(contour.mask, FLOWER & ~np.eye(160, dtype=bool)) > 0.97
    assert not contour.mask.diagonal().any()


def test_a_still_scene_is_indistinct():
    frame = camouflaged_frames()[0]
    assert segment_motion(frame, frame, START).status == "indistinct"


@pytest.mark.parametrize("pan", [2, 3])
def test_a_pan_alone_is_indistinct_at_once(pan):
    frame = photo(2)
    contour = segment_motion(
        frame, np.roll(frame, pan, 1), box_mask(frame.shape, (40, 60, 160, 240))
    )
    assert (contour.status, contour.n_iter) == ("indistinct", 0)


def test_a_large_object_in_large_frames_is_found_on_coarser_flow():
    frame = photo(1).repeat(3, axis=0).repeat(2, axis=1)
    truth = box_mask(frame.shape, (300, 300, 900, 900))
    later = np.where(moved(truth, (6, 6))[..., None], moved(frame, (6, 6)), frame)
    contour = segment_motion(frame, later, ellipse_in_box_of(truth))
    assert iou(contour.mask, truth) > 0.85


def moved(layer, step=(3, -2)):
    return np.roll(layer, step, axis=(0, 1))


@pytest.mark.parametrize("order", [None, 1, -1])
def test_a_part_of_a_photo_that_has_no_outline_is_found_by_its_motion(order):
    frame = photo(2)[20:180, 60:220]
    later = np.where(moved(FLOWER)[..., None], moved(frame), frame)
    flow = order and (FLOWER[..., None] * [3.0, -2.0])[..., ::order]
    assert iou(segment_motion(frame, later, START, flow=flow).mask, FLOWER) > 0.78


@pytest.mark.parametrize("bands", [0, slice(None)])
@pytest.mark.parametrize("mask", [None, ~box_mask(FLOWER.shape, (0, 0, 160, 10))])
def test_flow_that_spills_is_snapped_to_the_outline(bands, mask):
    noise = np.random.default_rng(0).normal(0, 0.02, (160, 160, 3))
    frames = [
        (np.where(shape[..., None], [0.8, 0.5, 0.2], [0.2, 0.4, 0.3]) + noise)[..., bands]
        for shape in (FLOWER, moved(FLOWER))
    ]
    flow = ndimage.binary_dilation(FLOWER, iterations=6)[..., None] * [3.0, -2.0]
    seen = []
    options = {"flow": flow, "mask": mask, "callback": seen.append}
    contour = segment_motion(*frames, START, **options)
    assert iou(contour.mask, FLOWER) > 0.95
    assert [step.status for step in seen] == ["running"] * contour.n_iter + ["converged"]
    assert (seen[-1].mask == contour.mask).all()
    assert iou(segment_motion(*frames, START, snap=False, **options).mask, FLOWER) < 0.8


def test_both_frames_share_one_value_range():
    frame = camouflaged_frames()[0] * 100
    flash = frame.copy()
    flash[0, 0] = 200
    assert abs(optical_flow(frame, flash)[40:, 40:]).max() < 0.01


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 9), (33, 2000), (2000, 40)])
def test_flow_takes_any_shape(shape):
    assert optical_flow(*np.random.default_rng(0).random((2, *shape))).shape == (*shape, 2)


def test_only_finding_flow_needs_opencv(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert segment_motion(BLANK, BLANK, START, flow=FLOW).converged
    with pytest.raises(ModuleNotFoundError, match="'flow' extra"):
        segment_motion(BLANK, BLANK, START)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frame2": BLANK[1:]}, r"\(160, 160\) and \(159, 160\)"),
        ({"frame2": BLANK + np.nan}, "frame2 holds NaN"),
        ({"flow": np.moveaxis(FLOW, 2, 0)}, "flow must have the shape"),
        ({"flow": FLOW * np.nan}, "flow holds NaN"),
        ({"init": BLANK}, "init is empty"),
        ({"features": "grey"}, "features"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        segment_motion(**{"frame1": BLANK, "frame2": BLANK, "init": START} | options)
