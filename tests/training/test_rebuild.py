"""The commands that rebuild shipped models, on a few small pictures."""

import shutil

import pytest
from click.testing import CliRunner

import hierseg
from hierseg import Model
from manual_files import bsds, small_photo

pytest.importorskip("torch")
pytest.importorskip("huggingface_hub")


def test_an_interrupted_rebuild_gives_the_same_model(tmp_path, monkeypatch):
    from hierseg.training import photo_large

    bsds(tmp_path / "bsds500")
    for name, value in {
        "photo_large._N_VIEWS": 1,
        "photo_large._STEPS": 4,
        "descent._CHECKPOINT_STEPS": 2,
        "decoder._N_CROPS": 2,
        "merging._STEPS": 3,
    }.items():
        monkeypatch.setattr(f"hierseg.training.{name}", value)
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
