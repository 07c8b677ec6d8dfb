"""From labels as people keep them to lessons."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.ndimage import binary_erosion
from skimage.segmentation import expand_labels

import hierseg
from cell_scenes import nuclei, some_of
from hierseg.export import write_rois
from hierseg.training.adapt.bases import kind_for
from hierseg.training.examples import Example
from hierseg.training.labels.completeness import check_complete
from hierseg.training.labels.lesson import UNKNOWN, UNLABELLED, areas, hold_out
from hierseg.training.labels.pairs import pair_up
from hierseg.training.labels.reading import Reader
from scenes import photo

IMAGE, BRIGHT, DIM = nuclei()
ALL = BRIGHT + DIM
COLOURS = np.uint8([[0, 0, 0], [255, 0, 0], [0, 200, 0], [0, 90, 255]])
REUSED = np.uint8((ALL % 3 + 1) * (ALL > 0))


def lesson_of(labels, image=IMAGE, **options):
    (lesson,) = Reader(**options).lessons(image, labels)
    return lesson


def assert_objects(lesson, labels, blank):
    found = lesson.as_objects().labels[0]
    assert_array_equal(found[labels == 0], blank)
    assert np.unique([found[labels > 0], labels[labels > 0]], axis=1).shape[1] == found.max()
    assert sorted(areas(found)) == sorted(areas(labels))


def palette():
    picture = Image.fromarray(REUSED)
    picture.putpalette(COLOURS.tobytes())
    return picture


@pytest.mark.parametrize(
    ("picture", "blank"),
    [
        (Image.fromarray(np.uint16(ALL * 1000)), 0),
        (Image.fromarray(np.uint8(255 * (ALL > 0))), 0),
        (palette(), 0),
        (Image.fromarray(COLOURS[REUSED]), 0),
        (Image.fromarray(255 - COLOURS[REUSED]), 0),
        (Image.fromarray(np.dstack([COLOURS[REUSED], np.uint8(255 * (ALL > 0))])), UNLABELLED),
    ],
    ids=["numbers", "mask", "palette", "colours", "on white", "on a clear sheet"],
)
def test_label_images_give_the_same_objects(tmp_path, picture, blank):
    picture.save(tmp_path / "a.png")
    assert_objects(lesson_of(tmp_path / "a.png"), ALL, blank)


def test_partial_selections_leave_the_rest_unlabelled_and_far_pixels_unread(tmp_path, monkeypatch):
    write_rois(tmp_path / "a.zip", few := some_of(ALL, 5))
    assert_objects(lesson_of(tmp_path / "a.zip", partial=True), few, UNLABELLED)
    monkeypatch.setattr("hierseg.training.labels.reading.MAX_PIXELS", 300_000)
    long = np.pad(IMAGE, ((0, 0), (0, 5000)))
    assert lesson_of(tmp_path / "a.zip", long, partial=True).picture.shape[1] < 1200
    with pytest.raises(ValueError, match="over 300,000 pixels"):
        lesson_of(tmp_path / "a.zip", long)


@pytest.mark.parametrize("partial", [None, True])
def test_one_object_is_labels_but_hollow_outlines_must_be_explained(partial):
    assert_objects(
        lesson_of(ALL == 1, partial=partial), ALL * (ALL == 1), UNLABELLED * bool(partial)
    )
    rings = (ALL > 0) & ~binary_erosion(ALL > 0, iterations=3)
    with pytest.raises(ValueError, match="truth_kind"):
        lesson_of(rings, partial=partial)


def test_strokes_are_a_label_or_a_mask():
    few, strokes = some_of(ALL, 5), np.zeros(ALL.shape, bool)
    strokes[0] = True
    by_label = lesson_of(np.where(strokes, 99, few), partial=True, background=99)
    assert_array_equal(by_label.labels[0] == 0, strokes)
    assert_array_equal(lesson_of(few, partial=True, background=strokes).labels, by_label.labels)
    with pytest.raises(ValueError, match="label 99 marks no pixel"):
        lesson_of(few, partial=True, background=99)


@pytest.mark.parametrize("masked", ["image", "labels"])
def test_masked_pixels_are_no_region_and_their_rim_is_no_boundary(masked):
    pytest.importorskip("torch")
    from hierseg.training.augment import CropSampler
    from hierseg.training.objects.targets import targets

    hidden = np.indices(ALL.shape)[1] >= 70  # through a column of objects
    pair = {"image": IMAGE, "labels": ALL}
    lesson = lesson_of(**pair | {masked: np.ma.masked_array(pair[masked], hidden)})
    assert_array_equal(lesson.labels[0] == UNKNOWN, hidden)
    assert not (targets(lesson.labels[0]).boundary > targets(ALL).boundary).any()
    one_region = Example(lesson.picture.bands, np.int32(~hidden)[None])
    batch = CropSampler([one_region], np.random.default_rng(0)).draw(2)
    assert 0 < batch.known.mean() < 1
    assert not (batch.boundary * batch.known).any()


def test_only_objects_and_their_rims_are_known_among_partial_labels():
    pytest.importorskip("cv2")
    from hierseg.training.objects.targets import targets

    few = some_of(ALL, 5)
    wanted, whole = targets(lesson_of(few, partial=True).labels[0]), targets(few)
    assert_array_equal(wanted.boundary, whole.boundary)
    assert_array_equal(wanted.known, np.maximum(whole.boundary, whole.foreground))


def test_labels_that_look_partial_are_refused_unless_the_user_says_which_they_are():
    with pytest.raises(ValueError, match=r"look partial.*partial=True \(--partial\)"):
        hierseg.train(IMAGE, some_of(ALL, 12))
    check_complete([lesson_of(some_of(ALL, 12), partial=False)])
    for complete in (ALL, BRIGHT, some_of(ALL, 33)):
        check_complete([lesson_of(complete)])


def test_a_corrected_hierarchy_teaches_all_its_objects_or_only_the_corrections(tmp_path):
    pixels = [tuple(np.argwhere(number == ALL).mean(axis=0).astype(int)) for number in (1, 2)]
    hierarchy = hierseg.segment(IMAGE, model="objects")
    hierarchy.save(tmp_path / "b.npz")
    hierarchy = hierarchy.discard(pixels[1]).split(pixels[0], np.add(pixels[0], 4))
    hierarchy.save(tmp_path / "a.npz")
    assert_objects(lesson_of(hierarchy), hierarchy.objects(), 0)
    labels = lesson_of(tmp_path / "a.npz", partial=True).labels[0]
    assert len(areas(labels)) == 2
    assert (labels[pixels[0]] > 0, labels[pixels[1]], labels[-14, -14]) == (True, 0, UNLABELLED)
    (images := tmp_path / "images").mkdir()
    for name in "ab":
        (images / f"{name}.png").touch()
    assert [pair.truth.name for pair in pair_up(images, tmp_path)] == ["a.npz"]


def test_files_pair_up_by_suffix_in_one_folder_or_two(tmp_path):
    labels = ["a_mask.png", "b_masks.tif", "c_label.png", "d_seg.png", "e_rois.zip", "f.gpkg"]
    images = [f"{name}.tif" for name in "abcdef"]
    folders = {"both": [*labels, *images, "g.tif", "b_seg.npy", "model.npz", "a_background.png"]}
    for folder, names in (folders | {"images": images, "labels": labels}).items():
        (tmp_path / folder).mkdir()
        for name in names:
            (tmp_path / folder / name).touch()
    for first, second in (("both", "both"), ("images", "labels")):
        pairs = pair_up(tmp_path / first, tmp_path / second, tmp_path / "both")
        assert [(x.image.name, x.truth.name) for x in pairs] == list(
            zip(images, labels, strict=True)
        )
        assert [x.strokes is not None for x in pairs] == [True] + 5 * [False]
    (tmp_path / "labels" / "a.png").touch()
    with pytest.raises(ValueError, match="stand for the same image"):
        pair_up(tmp_path / "images", tmp_path / "labels")


def test_a_stack_is_a_collection_and_colours_are_one_image():
    assert len(pair_up(np.array([IMAGE] * 3), np.array([ALL] * 3))) == 3
    assert len(pair_up(np.dstack([IMAGE] * 3), COLOURS[REUSED])) == 1


def test_cellposes_pickle_is_not_opened(tmp_path):
    np.save(tmp_path / "a_seg.npy", np.array({"masks": ALL}))
    with pytest.raises(ValueError, match="is a pickle"):
        lesson_of(tmp_path / "a_seg.npy")


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.integers(2, 36), min_size=1, max_size=9))
def test_each_object_either_teaches_or_judges(counts):
    lessons = [lesson_of(some_of(ALL, count), partial=True) for count in counts]
    seen, held = (
        [area for lesson in part for area in areas(lesson.labels[0])]
        for part in hold_out(lessons, by_objects=True)
    )
    assert seen
    assert held
    assert sorted(seen + held) == sorted(a for x in lessons for a in areas(x.labels[0]))


def test_the_base_suits_the_images_and_their_labels():
    regions = hierseg.segment(photo()).cut(n_regions=12)
    assert kind_for([lesson_of(ALL)]) == kind_for([lesson_of(BRIGHT, partial=True)]) == "objects"
    assert kind_for([lesson_of(regions - 1, photo())]) == "photo"
    assert kind_for([lesson_of([ALL, ALL])]) == "photo"
    packed = expand_labels(ALL, 99)
    assert [kind_for([lesson_of(packed - less)]) for less in (0, 1)] == ["objects", "photo"]
