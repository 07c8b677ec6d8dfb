"""Training on volumes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hierseg
from hierseg import Model, evaluate_objects
from hierseg.training.adapt.bases import kind_for
from hierseg.training.labels.reading import Reader
from hierseg.training.labels.volumes import without_sheets
from volume_scenes import SPACING, balls, save_imagej, tissue


def test_a_volume_teaches_through_its_labelled_slices():
    volume, truth = balls(step=1)
    lessons = Reader(channel_axis=None).lessons(volume, truth)
    assert {lesson.picture.shape for lesson in lessons} == {(56, 64), (48, 64), (48, 56)}
    assert all(lesson.labels.max() > 0 for lesson in lessons)
    assert kind_for(lessons) == "objects"
    lessons = Reader(spacing=(3, 1, 1)).lessons(volume, truth)
    assert {lesson.picture.shape for lesson in lessons} == {(56, 64)}
    truth[np.arange(48) != 13] = 0
    (lesson,) = Reader(channel_axis=None).lessons(volume, truth)
    assert_array_equal(lesson.labels[0], truth[13])


def test_corrections_teach_through_the_planes_that_they_touch():
    volume, _ = balls()
    merged = hierseg.segment(volume, spacing=SPACING).merge((6, 14, 14), (6, 14, 35))
    lessons = Reader(channel_axis=None, partial=True).lessons(volume, merged)
    assert len(lessons) == (merged.objects() == merged.objects()[6, 14, 14]).any(axis=(1, 2)).sum()


def test_each_labelled_time_point_teaches(tmp_path):
    volume, truth = balls()
    labels = np.zeros((3, *truth.shape), np.uint8)
    labels[1, 6], labels[2, 16] = truth[6], truth[16]
    save_imagej(film := tmp_path / "a.tif", np.stack([volume] * 3), "TZYX")
    save_imagej(tmp_path / "all.tif", labels, "TZYX")
    save_imagej(tmp_path / "one.tif", labels[1])
    names = [lesson.name for lesson in Reader().lessons(film, tmp_path / "all.tif")]
    assert names == [f"{film}, time 1, plane 6", f"{film}, time 2, plane 16"]
    with pytest.raises(ValueError, match="holds 3 volumes"):
        Reader().lessons(film, tmp_path / "one.tif")


def test_sheets_between_regions_are_shared_out_but_a_background_is_not():
    _, labels = tissue(0)
    filled = without_sheets(labels)
    assert filled.all()
    assert_array_equal(filled[labels > 0], labels[labels > 0])
    labels[:, :8] = 0
    assert without_sheets(labels) is labels


@pytest.mark.parametrize("step", [1, 10], ids=["volume", "planes"])
def test_the_default_cut_suits_new_tissue(step, monkeypatch, tmp_path):
    pytest.importorskip("torch")
    monkeypatch.setattr("hierseg.training.adapt.photo.PhotoCourse.batch", (4, 64))
    monkeypatch.setattr("hierseg.training.adapt.photo.fit_merging", shipped_merging)
    monkeypatch.setattr("hierseg.training.adapt.volumes._STEPS", 150)
    monkeypatch.setattr("hierseg.training.labels.volumes._SLICES", 6)
    (volume, labels), (new, truth), spacing = tissue(0), tissue(1), (step, 1, 1)
    trained = hierseg.train(volume, labels, spacing=spacing, steps=40, report=print)
    trained.save(tmp_path / "own.npz")
    model = Model.load(tmp_path / "own.npz")
    assert model.part("learned.volume" if step == 1 else "learned.planes")
    cut = hierseg.segment(new, model=model, spacing=spacing).cut(min_area=50)
    assert evaluate_objects(cut * (truth > 0), truth).f1 > 0.75


def shipped_merging(*_):
    """What planes need takes longer to fit than all else."""
    return Model.shipped("photo").part("learned.grey")
