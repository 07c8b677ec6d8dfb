"""The large models, with the real encoder."""

import multiprocessing
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import hierseg
from cell_scenes import nuclei
from hierseg import Hierarchy, Model
from hierseg.cli import main
from hierseg.model import Input
from hierseg.model.encoder import Encoding
from hierseg.model.hub import FOLDER_VARIABLE, SAM_TINY, encoder_file
from manual_files import save
from scenes import PHOTO, are_connected, best_iou, content, disc, photo

torch = pytest.importorskip("torch")
pytest.importorskip("huggingface_hub")


def segment(image, **options):
    return hierseg.segment(image, model="photo-large", **options)


def test_the_encoder_matches_that_of_transformers():
    transformers = pytest.importorskip("transformers")
    from safetensors.torch import load_file

    from hierseg.model.hiera import Hiera

    published = load_file(encoder_file(SAM_TINY)).items()
    weights = {k.removeprefix("vision_encoder."): v for k, v in published if "vision_enc" in k}
    with torch.device("meta"):
        peer = transformers.Sam2VisionModel(transformers.Sam2VisionConfig()).eval()
    peer.load_state_dict(weights, assign=True)
    rgb = torch.from_numpy(np.float32(photo(2)[:64, :256] / 255))
    normal = (rgb - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    with torch.no_grad():
        stages = peer.backbone(normal.permute(2, 0, 1)[None]).intermediate_hidden_states
        expected = [stages[0][0], stages[1][0], peer.neck(stages)[0][1][0].permute(1, 2, 0)]
        torch.testing.assert_close(
            Hiera(weights).features(rgb.permute(2, 0, 1)), expected, atol=1e-4, rtol=0
        )


def test_it_finds_an_object_that_differs_only_in_texture():
    target, (y, x) = disc((128, 160), 40), np.indices((128, 160))
    hierarchy = segment(0.5 + 0.3 * np.sin(np.where(target, y, x)))
    assert best_iou(hierarchy, target) > 0.85
    assert hierarchy.provenance.model == Model.shipped("photo-large").fingerprint


@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (70, 5, 2), (33, 31, 5)])
def test_any_shape_and_bands(shape):
    hierarchy = segment(np.random.default_rng(0).random(shape))
    assert hierarchy.shape == shape[:2]
    assert are_connected(hierarchy.cut())


def test_a_strip_goes_to_the_small_model():
    used = [segment(photo()[:rows, :64]).provenance.model for rows in (7, 8)]
    assert used == [Model.shipped(name).fingerprint for name in ("photo", "photo-large")]


def test_tiles_keep_the_large_model():
    tiled = hierseg.segment_tiled(photo()[:64, :64], model="photo-large", progress=False)
    assert tiled.provenance.model == Model.shipped("photo-large").fingerprint


def test_masked_values_have_no_effect():
    image, mask = photo(8), disc(photo(8).shape[:2], 22)
    hierarchy = segment(image, mask=mask)
    assert ((hierarchy.basins > 0) == mask).all()
    assert content(segment(image * mask[..., None], mask=mask)) == content(hierarchy)


def test_threads_change_nothing_and_are_given_back():
    before, results = torch.get_num_threads(), set()
    for count in (1, 2):
        with hierseg.limit_threads(count):
            results.add(content(segment(photo(4))))
    assert len(results) == 1
    assert torch.get_num_threads() == before


def test_windows_and_tiles_leave_no_seam(monkeypatch):
    pytest.importorskip("dask")
    target = disc((80, 420), 30, (40, 208))
    image = np.where(target[..., None], (0.8, 0.3, 0.2), (0.2, 0.3, 0.6))
    tiled = hierseg.segment_tiled(image, model="photo-large", tile_size=208, progress=False)
    monkeypatch.setattr("hierseg.picture.windows._MAX_WHOLE", 0)
    monkeypatch.setattr("hierseg.methods.learned.detector._WINDOW_SIDE", 140)
    for hierarchy in (tiled, segment(image)):
        assert ((np.asarray(hierarchy.cut()) != 1) == target).mean() > 0.995


def _content_of_photo():
    with hierseg.limit_threads(2):
        return content(segment(photo(8)))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_child_that_is_forked_after_a_run_gives_the_same():
    ours = _content_of_photo()
    here, there = multiprocessing.Pipe()
    fork = multiprocessing.get_context("fork")
    fork.Process(target=lambda: there.send(_content_of_photo()), daemon=True).start()
    assert here.poll(100)
    assert here.recv() == ours


def test_a_batch_takes_it_by_name(tmp_path):
    for name in "ab":
        save(tmp_path / f"in/{name}.png", photo(8))
    options = ["-o", str(tmp_path / "out"), "--model", "photo-large", "--device", "cpu", "-j", "2"]
    outcome = CliRunner().invoke(main, ["segment", str(tmp_path / "in"), *options])
    assert outcome.exit_code == 0, outcome.output
    assert content(Hierarchy.load(tmp_path / "out/b.npz")) == content(
        segment(photo(8), device="cpu")
    )


def test_large_chooses_the_model_of_the_images_kind():
    image, *labels = nuclei(side=112)
    hierarchy = hierseg.segment(image, model="large")
    assert hierarchy.provenance.model == Model.shipped("objects-large").fingerprint
    assert hierseg.evaluate_objects([hierarchy.objects()], [sum(labels)]).f1 == 1
    assert content(hierseg.segment(photo(4), model="large")) == content(segment(photo(4)))


def test_the_large_model_of_objects_takes_masks_bands_and_tiles():
    pytest.importorskip("dask")
    image, *labels = nuclei(side=112)
    mask = np.indices(image.shape)[1] < 84
    options = {"model": "large", "diameter": 20, "mask": mask}
    bands = np.dstack([image] * 5)
    tiled = hierseg.segment_tiled(bands, tile_size=64, progress=False, **options)
    for hierarchy in (tiled, hierseg.segment(bands, **options)):
        found = np.asarray(hierarchy.objects())
        assert hierseg.evaluate_objects([found], [sum(labels) * mask]).f1 == 1


def test_hierseg_objects_takes_large_to_mean_objects(tmp_path):
    save(tmp_path / "in/a.png", nuclei(side=56)[0])
    options = ["-o", str(tmp_path / "out"), "--model", "large"]
    outcome = CliRunner().invoke(main, ["objects", str(tmp_path / "in"), *options])
    assert outcome.exit_code == 0, outcome.output
    assert (tmp_path / "out/objects.csv").read_text().count("\n") == 1 + 4


def test_a_decoder_cannot_ask_for_what_the_encoder_lacks():
    with pytest.raises(ValueError, match="the encoder gives"):
        Encoding(SAM_TINY, (Input("middle", 192, cell=1),))(np.zeros((3, 32, 32), np.float32))


def test_a_folder_must_hold_the_right_encoder(tmp_path, monkeypatch):
    expected, published = content(segment(photo(8))), encoder_file(SAM_TINY)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(FileNotFoundError, match=f"download https://.*{SAM_TINY.name}"):
        segment(photo(8))
    (path := tmp_path / "model.safetensors").write_bytes(b"other weights")
    with pytest.raises(ValueError, match="not the encoder that the model was fitted to"):
        segment(photo(8))
    path.unlink()
    path.symlink_to(published)
    assert content(segment(photo(8))) == expected


def test_without_a_network_it_says_what_to_fetch(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), FOLDER_VARIABLE: ""}
    command = [sys.executable, "-m", "hierseg", "segment", PHOTO, "-o", tmp_path / "out"]
    run = subprocess.run(
        [*command, "--model", "photo-large"],
        env=os.environ | offline,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1
    assert run.stderr.count("\n") == 1
    assert f"model.safetensors into a folder, and set {FOLDER_VARIABLE}" in run.stderr


def test_a_model_cannot_choose_what_is_downloaded():
    model = replace(Model.shipped("photo-large"), encoder=replace(SAM_TINY, name="some/other"))
    with pytest.raises(ValueError, match="this hierseg has only"):
        hierseg.segment(photo(8), model=model)


@pytest.mark.parametrize("device", ["abacus", "cuda:99", "meta", ""])
def test_a_device_that_cannot_be_used_is_named(device):
    with pytest.raises(ValueError, match=f"device '{device}' cannot be used"):
        segment(photo(8), device=device)


def test_the_small_models_need_none_of_this():
    code = "import sys, numpy, hierseg; hierseg.segment(numpy.eye(9)); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "huggingface_hub", "safetensors"} & set(modules)
