"""The commands that rebuild shipped models, on a few small pictures."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import hierseg
from hierseg import Model
from hierseg.model import Network
from hierseg.model.decoder import OBJECT_DECODER
from manual_files import bsds, save, small_photo

pytest.importorskip("torch")
pytest.importorskip("huggingface_hub")


def shorten(monkeypatch, module, **values):
    for name, value in values.items():
        monkeypatch.setattr(f"hierseg.training.{module}.{name}", value)


def test_an_interrupted_rebuild_gives_the_same_model(tmp_path, monkeypatch):
    from hierseg.training import photo_large

    bsds(tmp_path / "bsds500")
    shorten(monkeypatch, "photo_large", _N_VIEWS=1, _STEPS=4, _ZOOM=1, MARGIN=0)
    shorten(monkeypatch, "descent", _CHECKPOINT_STEPS=2)
    shorten(monkeypatch, "decoder", _N_CROPS=2)
    shorten(monkeypatch, "merging", _STEPS=3)
    loss, losses = photo_large._loss, []

    def interrupting(*arguments):
        losses.append(loss(*arguments))
        if len(losses) == 4 + 3:
            raise KeyboardInterrupt
        return losses[-1]

    def rebuild(work):
        return CliRunner().invoke(photo_large.main, [str(tmp_path), str(tmp_path / work)]).exit_code

    monkeypatch.setattr(photo_large, "_loss", interrupting)
    assert rebuild("whole") == 0
    shutil.copytree(tmp_path / "whole/views", tmp_path / "resumed/views")
    assert [rebuild("resumed"), rebuild("resumed")] == [1, 0]
    assert len(losses) == 4 + 3 + 2
    whole, resumed = (Model.load(tmp_path / x / "photo-large.npz") for x in ("whole", "resumed"))
    assert whole.fingerprint == resumed.fingerprint
    assert hierseg.segment(small_photo(), model=whole).n_basins > 1


def test_the_photo_model_is_rebuilt_with_a_teacher(tmp_path, monkeypatch):
    from hierseg.training import photo

    bsds(tmp_path / "bsds500")
    save(tmp_path / "unlabelled_cid22/train/images/a.jpg", small_photo())
    shorten(monkeypatch, "photo", _STEPS=2, _PIXELS=64**2)
    shorten(monkeypatch, "teaching", _SIDE=96)
    shorten(monkeypatch, "merging", _STEPS=3)
    outcome = CliRunner().invoke(photo.main, [str(tmp_path), str(tmp_path)], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    built, shipped = Model.load(tmp_path / "photo.npz"), Model.shipped("photo")
    assert replace(built, arrays=shipped.arrays).fingerprint == shipped.fingerprint
    assert len(list(tmp_path.glob("taught/*.pt"))) == 2 + 1


def test_a_teachers_own_maps_have_the_least_loss():
    import torch

    from hierseg.training.teaching import Taught, taught_loss

    rgb = np.float32(np.moveaxis(small_photo(), -1, 0)[:, :64, :64] / 255)
    rgb = np.tile(rgb, (1, 3, 3))[:, :96, :96]
    teacher = Model.shipped("photo").networks["network"]
    taught = Taught(*(part[None] for part in Taught.of(teacher, rgb)))
    outputs = {k: torch.tensor(v[None], requires_grad=True) for k, v in teacher(rgb - 0.5).items()}
    taught_loss(outputs, taught, np.random.default_rng(0)).backward()
    assert max(planes.grad.abs().max() for planes in outputs.values()) < 1e-8


def test_objects_large_is_rebuilt_as_the_mean_of_two_networks(tmp_path, monkeypatch):
    pytest.importorskip("cv2")
    from hierseg.training.objects import large

    monkeypatch.setattr(large, "read_permissive_sets", lambda _: [])
    shorten(monkeypatch, "objects.large", _N_FILES=1, _VIEWS_A_FILE=2, _STEPS=2)
    shorten(monkeypatch, "decoder", _N_CROPS=2)
    outcome = CliRunner().invoke(large.main, [str(tmp_path), str(tmp_path)], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    built, shipped = Model.load(tmp_path / "objects-large.npz"), Model.shipped("objects-large")
    assert replace(built, arrays=shipped.arrays).fingerprint == shipped.fingerprint

    rng = np.random.default_rng(0)
    inputs = [
        rng.random((x.channels, 32 // x.cell, 32 // x.cell), np.float32)
        for x in OBJECT_DECODER.inputs
    ]
    small = Model.shipped("objects").networks["network"](inputs[0])
    decoded = Network(OBJECT_DECODER, built.part("network.large"))(*inputs)
    for name, planes in built.networks["network"](*inputs).items():
        np.testing.assert_allclose(planes, (small[name] + decoded[name]) / 2, atol=1e-4)
