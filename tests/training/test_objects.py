"""The objects model's scenes, crops, targets and fit."""

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import hierseg
from hierseg.methods.objects.scales import fused
from hierseg.model.objects import UNIT_RADIUS

pytest.importorskip("cv2")
torch = pytest.importorskip("torch")

from hierseg.training.layers import TorchNetwork  # noqa: E402
from hierseg.training.objects import __main__ as command  # noqa: E402
from hierseg.training.objects import crops, gate, network, scenes, sources, targets  # noqa: E402


@pytest.fixture(autouse=True)
def _one_thread():
    """On batches this small, PyTorch's threads only wait for each other."""
    count = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(count)


@pytest.mark.parametrize("kind", scenes.KINDS, ids=lambda kind: kind.draw.__name__)
def test_a_scene_follows_from_its_seed(kind):
    first, again = (scenes.draw_scene(np.random.default_rng(5), kind) for _ in range(2))
    np.testing.assert_array_equal(first.pyramid[0], again.pyramid[0])
    assert np.isfinite(first.pyramid[0]).all()
    assert first.labels.any() == (kind.draw is not scenes.matter.nothing)


@pytest.mark.parametrize("zoom", [0.2, 0.45, 1, 3])
def test_a_crop_keeps_its_labels_on_its_objects(zoom, monkeypatch):
    monkeypatch.setattr(crops, "_recolor", lambda image, *_: image)
    monkeypatch.setattr(crops, "_spoil", lambda image, *_: image)
    rows, columns = np.indices((200, 240))
    labels = (rows // 50 * 5 + columns // 50 + 1) * (rows % 50 < 30) * (columns % 50 < 30)
    source, rng = crops.Source.prepare(np.float32(labels > 0), labels), np.random.default_rng(0)
    for _ in range(5):
        contrast, cropped = source.crop(rng, 96, zoom)
        known = cropped != crops.UNKNOWN
        assert ((contrast[..., 0] > 0.5) == (cropped > 0))[known].mean() > 0.95
        assert not contrast[~known].any()


def test_targets_point_at_the_centroid_and_skip_what_is_unlabelled():
    labels = np.zeros((12, 16), np.int32)
    labels[2:8, 4:12], labels[:, 12:] = 7, crops.UNKNOWN
    wanted = targets.targets(labels)
    inside, radius = wanted.weight > 0, np.exp(wanted.size) * UNIT_RADIUS
    np.testing.assert_array_equal(inside, labels[::2, ::2] > 0)
    votes = 2 * np.indices(inside.shape) + 0.5 + wanted.centre * radius
    np.testing.assert_allclose(votes[:, inside].T - [4.5, 7.5], 0, atol=1e-4)
    np.testing.assert_allclose(np.pi * radius[inside] ** 2, 48, rtol=1e-5)
    assert np.flatnonzero(wanted.boundary[5]).tolist() == [3, 4]


def test_the_gate_is_fitted_as_it_is_used():
    networks = hierseg.Model.shipped("objects").networks
    pyramid = gate.Pyramid.draw(networks["network"], sources.Supply([], np.random.default_rng(0)))
    masks, votes = gate.blended(TorchNetwork.starting_from(networks["gate"]), [pyramid])
    used = fused(networks["gate"], pyramid.levels, pyramid.standings)
    np.testing.assert_allclose(masks[0].detach(), used.masks, atol=1e-3)
    np.testing.assert_allclose(votes[0].detach(), used.votes, atol=1e-3)


def test_the_network_learns_and_a_checkpoint_keeps_it(tmp_path, monkeypatch):
    monkeypatch.setattr(network, "_BATCHES", [(4, 64)])
    monkeypatch.setattr("hierseg.training.descent._WARM_UP", 1)
    scene = scenes.draw_scene(np.random.default_rng(0), scenes.KINDS[0])
    supply = sources.Supply([sources.LabelledSet([scene], 1)], np.random.default_rng(0))
    batch, losses = network.batch_of(supply, 4, 64), []
    monkeypatch.setattr(network, "batch_of", lambda *_: batch)
    first, resumed = (
        network.fit_object_network(
            supply, steps=16, seed=seed, on_step=losses.append, checkpoint=tmp_path / "checkpoint"
        ).weights
        for seed in (0, 1)
    )
    assert len(losses) == 16
    assert losses[8] < 0.7 * losses[0]
    np.testing.assert_equal(first, resumed)


def test_the_command_builds_a_model_that_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(network, "_BATCHES", [(2, 64)])
    # Two steps give a network that finds nothing, so the shipped one stands in for it afterwards.
    shipped, complete = hierseg.Model.shipped("objects").networks["network"], command.complete_model
    monkeypatch.setattr(command, "complete_model", lambda _, *a, **k: complete(shipped, *a, **k))
    labels = np.uint8(np.indices((64, 64)).prod(axis=0) // 500)
    for name in sources.PERMISSIVE_SETS:
        for part in ("images", "labels"):
            (tmp_path / name / "train" / part).mkdir(parents=True)
            Image.fromarray(labels).save(tmp_path / name / "train" / part / "one.png")
    arguments = [str(tmp_path), str(tmp_path / "model.npz"), "--steps", "2", "--crops", "2"]
    outcome = CliRunner().invoke(command.main, arguments, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    built = hierseg.Model.load(tmp_path / "model.npz")
    assert built.architectures == hierseg.Model.shipped("objects").architectures
    assert "score" in hierseg.segment(labels, model=built).attributes
