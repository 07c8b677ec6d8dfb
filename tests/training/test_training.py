import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy.spatial import KDTree
from skimage.metrics import variation_of_information
from skimage.segmentation import find_boundaries

import hierseg
from hierseg import Model
from hierseg.cli import main
from hierseg.training.targets import count_overlaps, parted_share
from scenes import photo


def cells(seed, side=96):
    """Cells with faint, dark walls, crossed by a bright bar that is no boundary."""
    rng = np.random.default_rng(seed)
    labels = KDTree(rng.uniform(0, side, (9, 2))).query(np.indices((side, side)).T)[1]
    image = 0.4 - 0.25 * find_boundaries(labels) + rng.normal(0, 0.02, labels.shape)
    image[:, rng.integers(20, side - 30) :][:, :14] += 0.5
    return np.uint8(255 * image.clip(0, 1)), labels


def write_set(folder, count):
    for name in ("images", "labels"):
        (folder / name).mkdir()
    for seed in range(count):
        for name, array in zip(("images", "labels"), cells(seed), strict=True):
            Image.fromarray(np.uint8(array)).save(folder / name / f"{seed}.png")
    return ["train", str(folder / "images"), str(folder / "labels"), "-o", str(folder / "own.npz")]


def test_a_model_learns_its_users_boundaries(tmp_path):
    pytest.importorskip("torch")
    outcome = CliRunner().invoke(main, [*write_set(tmp_path, 6), "--steps", "60"])
    assert outcome.exit_code == 0, outcome.output
    assert "100%" in outcome.stderr
    image, labels = cells(99)
    shipped, own = (
        variation_of_information(labels, hierseg.segment(image, model=model).cut()).sum()
        for model in (None, tmp_path / "own.npz")
    )
    assert own < shipped / 2
    fitted = hierseg.segment(image, method="gpb", model=tmp_path / "own.npz")
    assert fitted.provenance.model == Model.load(tmp_path / "own.npz").fingerprint


def test_the_seed_fixes_a_model_from_scratch(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("hierseg.training.merging._STEPS", 3)
    fits = (hierseg.train(*cells(0), base=None, steps=2, seed=seed) for seed in (0, 0, 1))
    first, again, other = fits
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert (first.base, first.scale_rule) == (None, "native")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "labels" / "1.png").unlink(), "no ground truth for"),
        (lambda folder: (folder / "images" / "1.png").unlink(), "no image for"),
        (lambda folder: Image.new("L", (40, 40)).save(folder / "labels" / "1.png"), "has shape"),
        (lambda folder: (folder / "images" / "1.png").write_bytes(b"junk"), "1.png"),
        (lambda folder: [path.unlink() for path in folder.glob("*/*.png")], "holds no labels"),
    ],
)
def test_bad_files_stop_training_before_it_starts(tmp_path, spoil, message):
    arguments = write_set(tmp_path, 3)
    spoil(tmp_path)
    outcome = CliRunner().invoke(main, arguments)
    assert outcome.exit_code == 1
    assert message in outcome.stderr
    assert outcome.stderr.count("\n") == 1


def test_training_takes_a_choice_of_bands(tmp_path):
    outcome = CliRunner().invoke(main, [*write_set(tmp_path, 3), "--bands", "DAPI"])
    assert "no bands are called 'DAPI'" in outcome.stderr


def test_blank_labels_are_refused():
    with pytest.raises(ValueError, match="more than one region"):
        hierseg.train([photo()] * 3, [np.ones((100, 150), int)] * 3)


def test_the_target_is_the_share_of_people_who_part_two_regions():
    basins = np.array([[1, 1, 2, 2, 2, 3]])
    people = np.array([[[1, 1, 1, 2, 2, 2]], [[1, 1, 1, 1, 2, 2]]])
    shares = parted_share(count_overlaps(basins, people), np.arange(3), np.array([[0, 1], [1, 2]]))
    assert shares.tolist() == [0.5, 0.5]
