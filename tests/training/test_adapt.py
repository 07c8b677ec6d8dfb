"""Adapting a model to a few labels."""

import os
import re
import signal
import tempfile

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import hierseg
from cell_scenes import nuclei, some_of
from hierseg import Model
from hierseg.cli import main

pytest.importorskip("cv2")
torch = pytest.importorskip("torch")

from hierseg.training.adapt import tuning  # noqa: E402
from hierseg.training.adapt.objects import ObjectCourse  # noqa: E402
from hierseg.training.adapt.photo import PhotoCourse  # noqa: E402
from hierseg.training.labels.reading import Reader  # noqa: E402
from hierseg.training.layers import TorchNetwork  # noqa: E402

IMAGE, BRIGHT, DIM = nuclei()


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for course in (ObjectCourse, PhotoCourse):
        monkeypatch.setattr(course, "batch", (3, 96))
        monkeypatch.setattr(course, "view_side", 96)
    with hierseg.limit_threads(1):
        yield


def scores(line):
    return list(map(float, re.findall(r"\d\.\d+", line)))


def test_a_few_outlines_and_strokes_in_one_image_teach_which_objects_count(tmp_path):
    labels = np.where(DIM > 0, 255, some_of(BRIGHT, 10))
    for name, array in (("a.png", IMAGE), ("a_mask.png", labels), ("b.png", IMAGE)):
        Image.fromarray(np.uint8(array)).save(tmp_path / name)
    options = f"--partial --background 255 --steps 60 -o {tmp_path / 'own.npz'}"
    outcome = CliRunner().invoke(main, ["train", str(tmp_path), *options.split()])
    assert outcome.exit_code == 0, outcome.output
    before, after = scores(outcome.stderr.splitlines()[-1])
    assert before < after
    model, (image, bright, _) = Model.load(tmp_path / "own.npz"), nuclei(1)
    assert model.base == Model.shipped("objects").fingerprint
    shipped, own = (
        hierseg.evaluate_objects(hierseg.segment(image, model=one).objects(), bright).f1
        for one in ("objects", model)
    )
    assert (shipped < 0.7, own) == (True, 1)
    assert not list(tmp_path.glob("*.checkpoint"))


def test_a_model_that_is_worse_than_its_base_is_not_returned(monkeypatch):
    monkeypatch.setattr(tuning, "_RATE", 3.0)
    lines = []
    model = hierseg.train(IMAGE, BRIGHT + DIM, steps=5, report=lines.append)
    assert model.fingerprint == Model.shipped("objects").fingerprint
    assert "the base's weights are kept" in lines[0]


@pytest.mark.usefixtures("_ctrl_c")
def test_ctrl_c_keeps_a_checkpoint_from_which_the_same_model_results(monkeypatch, tmp_path):
    monkeypatch.setattr(ObjectCourse, "score", lambda *_: 1)
    whole = hierseg.train(IMAGE, BRIGHT, steps=6)
    batch_loss, calls = tuning.batch_loss, []

    def interrupting(*arguments):
        calls.append(None)
        if len(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return batch_loss(*arguments)

    monkeypatch.setattr(tuning, "batch_loss", interrupting)
    with pytest.raises(KeyboardInterrupt) as caught:
        hierseg.train(IMAGE, BRIGHT, steps=6)
    (checkpoint,) = tmp_path.glob("*.checkpoint")
    assert str(checkpoint) in caught.value.__notes__[0]
    assert os.name == "nt" or not checkpoint.stat().st_mode & 0o077
    assert hierseg.train(IMAGE, BRIGHT, steps=6).fingerprint == whole.fingerprint
    assert len(calls) == 6
    assert hierseg.train(IMAGE, BRIGHT, steps=6, seed=1).fingerprint != whole.fingerprint


@pytest.mark.parametrize("name", hierseg.model.SHIPPED)
def test_every_shipped_model_is_a_base(name, monkeypatch):
    base = Model.shipped(name)
    if base.encoder:
        pytest.importorskip("huggingface_hub")
    for course in (ObjectCourse, PhotoCourse):
        monkeypatch.setattr(course, "score", lambda *_: 1)
    model = hierseg.train(IMAGE, some_of(BRIGHT, 9), base=name, partial=True, steps=3)
    assert (model.kind, model.encoder, model.base) == (base.kind, base.encoder, base.fingerprint)
    changed = {k for k, array in model.arrays.items() if not np.array_equal(array, base.arrays[k])}
    assert {key.split(".")[0] for key in changed} - {"threshold"} == {"network"}
    for key in (key for key in changed if key.endswith("kernel")):
        step = np.linalg.norm(model.arrays[key] - base.arrays[key])
        assert step < 0.02 * np.linalg.norm(base.arrays[key])


def test_three_fully_labelled_images_still_serve_gpb(monkeypatch):
    monkeypatch.setattr("hierseg.training.gpb._STEPS", 1)
    monkeypatch.setattr("hierseg.training.gpb._LINE_STEPS", ())
    images, labels, _ = zip(*(nuclei(seed, 112) for seed in range(3)), strict=True)
    model = hierseg.train(images, labels, steps=1)
    assert model.kind == "objects"
    assert hierseg.segment(images[0], method="gpb", model=model).cut().max() > 1


@pytest.mark.parametrize("name", ["photo", "objects"])
def test_no_tensor_stays_behind_on_the_processor(name):
    """The device "meta" computes nothing, but refuses to mix its tensors with others."""
    base, lessons = Model.shipped(name), Reader(partial=True).lessons(IMAGE, BRIGHT)
    course = ObjectCourse(lessons) if name == "objects" else PhotoCourse(lessons, base)
    network = TorchNetwork.resuming(base.networks["network"]).to("meta")
    tuning.batch_loss(network, course, [], np.random.default_rng(0), "meta").backward()
    assert {parameter.grad.device.type for parameter in network.parameters()} == {"meta"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ground_truth": some_of(BRIGHT, 1), "partial": True}, "fewer than two objects"),
        ({"base": "cells"}, "neither a file nor a shipped model"),
        ({"device": "abacus"}, "device 'abacus' cannot be used"),
        ({"partial": "yes"}, "partial must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((ValueError, TypeError, OSError), match=message):
        hierseg.train(IMAGE, **{"ground_truth": BRIGHT} | options)
