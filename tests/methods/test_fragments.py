"""`FragmentModel`, on drawn teapots, and the commands that fit, apply and snap."""

import contextlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import hierseg
from contour_scenes import iou
from hierseg import FragmentModel
from hierseg.cli import main
from hierseg.methods.fragments import Pose, fitting
from hierseg.methods.fragments.bank import FALSE_ALARM_RATE
from hierseg.methods.fragments.examples import as_examples, as_scenes, extent
from hierseg.synthetic import clutter, teapot
from shared_data import PROJECT

IMAGES, MASKS = zip(*map(teapot, range(12)), strict=True)
NEGATIVES = [clutter(seed) for seed in range(100, 110)]
IMAGE, TRUTH = teapot(50)


def fit(images=IMAGES, masks=MASKS, negatives=NEGATIVES, **options):
    options = {"n_fragments": 400, "progress": False, **options}
    return FragmentModel.fit(images, masks, negatives, **options)


@pytest.fixture(scope="module")
def model():
    with hierseg.limit_threads(1):
        return fit()


@pytest.mark.parametrize("bottom_up", [None, "swa", "learned"])
def test_unseen_objects_are_outlined(model, bottom_up):
    for image, truth in map(teapot, range(50, 53)):
        result = model.segment(image, bottom_up=bottom_up)
        assert iou(result.mask, truth) > 0.88
        assert 0 <= result.confidence.min() <= result.confidence.max() <= 1


def test_wrong_pixels_have_low_confidence(model):
    result = model.segment(IMAGE, bottom_up=None)
    assert result.confidence[result.mask != TRUTH].mean() < 0.6 * result.confidence.mean()


@pytest.mark.parametrize("size", [0.5, 0.8, 1.4, 2])
def test_any_size_place_and_direction_is_found(model, size):
    image, truth = teapot(60, shape=(280, 400), size=size)
    found, flipped = model.detect(image), model.detect(image[:, ::-1])
    assert iou(found.soft_mask > 0.5, truth) > 0.8
    assert iou(flipped.soft_mask[:, ::-1] > 0.5, truth) > 0.8
    assert found.pose.mirrored != flipped.pose.mirrored
    true_pose = Pose.of_mask(truth)
    assert found.pose[:3] == pytest.approx(true_pose[:3], abs=0.25 * true_pose.radius)


@settings(max_examples=4)
@given(st.integers(0, 40), st.integers(0, 40))
def test_shifting_the_object_shifts_the_map(model, down, across):
    scene = np.pad(IMAGE, ((0, 40), (0, 40), (0, 0)))
    moved = model.detect(np.roll(scene, (down, across), (0, 1))).soft_mask
    expected = np.roll(model.detect(scene).soft_mask, (down, across), (0, 1))
    assert iou(moved > 0.5, expected > 0.5) > 0.93


def test_images_without_the_object_give_an_empty_mask(model):
    scenes = [*map(clutter, range(200, 208)), np.zeros((99, 99)), np.eye(1), np.ones((1, 5000))]
    for scene in scenes:
        result = model.segment(scene)
        assert result.mask.shape == result.confidence.shape == scene.shape[:2]
        assert not result.mask.any()
    assert model.segment(scenes[0], threshold=0, bottom_up=None).mask.any()


def test_images_are_read_as_segment_reads_them(model):
    expected = model.segment(IMAGE, bottom_up="swa").mask
    for image, options in [
        (IMAGE / 255, {}),
        (IMAGE.astype(np.uint16) * 257, {}),
        (IMAGE.transpose(2, 0, 1), {"channel_axis": 0}),
        (255 - IMAGE, {}),
        (np.dstack([IMAGE, IMAGE]), {}),
    ]:
        assert iou(model.segment(image, bottom_up="swa", **options).mask, expected) > 0.97
    assert iou(model.segment(IMAGE.mean(axis=2), bottom_up=None).mask, TRUTH) > 0.8


@pytest.mark.parametrize("bottom_up", [None, "swa"])
def test_masked_pixels_are_ground_and_have_no_effect(model, bottom_up):
    valid = np.indices(TRUTH.shape)[0] != int(Pose.of_mask(TRUTH).row)
    result = model.segment(IMAGE, mask=valid, bottom_up=bottom_up)
    assert not (result.mask | (result.confidence > 0))[~valid].any()
    holed = np.ma.masked_invalid(np.where(valid[..., None], IMAGE, np.nan))
    assert np.array_equal(model.segment(holed, bottom_up=bottom_up).mask, result.mask)
    assert iou(result.mask, TRUTH) > 0.85


def test_thresholds_keep_false_alarms_at_their_rate_and_fragments_spread(monkeypatch):
    backgrounds, random_view = [], fitting._random_view

    def recorded_view(*arguments):
        backgrounds.append(random_view(*arguments))
        return backgrounds[-1]

    monkeypatch.setattr(fitting, "_random_view", recorded_view)
    examples, scenes = as_examples(IMAGES, MASKS), as_scenes(NEGATIVES, 32)[0]
    plan, rng = fitting.Plan(36, 3, 100), np.random.default_rng(0)
    bank = fitting.fit_bank(plan, examples, extent(examples), scenes, 32, rng).bank
    alarms = np.mean([bank.match_cells(cells).strengths > 1 for cells in backgrounds], axis=0)
    assert FALSE_ALARM_RATE / 2 < alarms.min() <= alarms.max() <= FALSE_ALARM_RATE
    assert np.median(bank.reliabilities) > 5
    covered = np.zeros(bank.frame.shape, bool)
    for row, column in 4 * bank.homes + 2:
        covered[row : row + 32, column : column + 32] = True
    assert covered[(bank.mean_mask > 64) & (bank.mean_mask < 192)].all()


def test_examples_are_turned_to_face_one_way():
    examples = as_examples([IMAGE, IMAGE[:, ::-1], IMAGE], [TRUTH, TRUTH[:, ::-1], TRUTH])
    assert [example.pose.mirrored for example in examples] == [False, True, False]


def test_one_large_example_is_enough_to_fit():
    image, truth = teapot(1, shape=(500, 700), size=4)
    single = fit([image], [truth], [clutter(2, shape=(500, 700))], n_fragments=100)
    assert iou(single.segment(image, bottom_up=None).mask, truth) > 0.85


def test_the_file_is_the_same_whatever_the_threads_and_loads_back(model, tmp_path, capsys):
    model.save(tmp_path / "one")
    with hierseg.limit_threads(3):
        fit(iter(IMAGES), iter(MASKS), iter(NEGATIVES), progress=True).save(tmp_path / "three")
        loaded = FragmentModel.load(tmp_path / "three").detect(IMAGE)
    assert "100%" in capsys.readouterr().err
    assert (tmp_path / "one").read_bytes() == (tmp_path / "three").read_bytes()
    assert np.array_equal(loaded.soft_mask, model.detect(IMAGE).soft_mask)


def damaged(members, rng):
    """Spoil one entry of the header or one array, in a way that zip's checksums do not see."""
    header = json.loads(members["header.json"])
    if rng.random() < 0.4:
        entry = [header, *header["banks"]][rng.integers(4)]
        junk = [None, -1, 0, 9, 1e300, 10**30, float("nan"), "x", [], [1e9, 1e-9], [{}]]
        entry[rng.choice(list(entry))] = junk[rng.integers(len(junk))]
        return {**members, "header.json": json.dumps(header)}
    name = rng.choice([name for name in members if name.endswith(".npy")])
    array = np.load(io.BytesIO(members[name]))
    noisy = array.copy()
    noisy.reshape(-1).view(np.uint8)[rng.integers(array.nbytes, size=5)] = rng.integers(256)
    changes = [noisy, noisy, array[1:], array[:0], array[None], array.T, array * 0, array > 0]
    np.save(buffer := io.BytesIO(), changes[rng.integers(len(changes))])
    return {**members, name: buffer.getvalue()}


def test_a_damaged_file_is_refused_or_works(model, tmp_path):
    path, rng = tmp_path / "model.npz", np.random.default_rng(0)
    model.save(path)
    content = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for length in (0, 100, len(content) // 2):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="not a readable hierseg fragment model"):
            FragmentModel.load(path)
    survivors = []
    for _ in range(60):
        with zipfile.ZipFile(path, "w") as archive:
            for name, member in damaged(members, rng).items():
                archive.writestr(name, member)
        with contextlib.suppress(ValueError):
            survivors.append(FragmentModel.load(path))
    assert 0 < len(survivors) < 40
    for survivor in survivors:
        assert np.isfinite(survivor.detect(IMAGE[:60, :60], threshold=-9).soft_mask).all()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"images": [], "masks": []}, "images is empty"),
        ({"masks": MASKS[:3]}, r"no masks\[3\]"),
        ({"masks": [TRUTH[1:]]}, r"masks\[0\] must have the image's shape"),
        ({"masks": [~TRUTH]}, "surrounds"),
        ({"masks": [0 * TRUTH]}, "is empty"),
        ({"masks": [np.pad(np.ones((4, 4)), ((73, 73), (98, 98)))]}, "radius"),
        ({"negatives": []}, "negatives is empty"),
        ({"negatives": [np.eye(9)]}, "too small"),
        ({"n_fragments": 0}, "n_fragments"),
    ],
)
def test_bad_training_data_is_named(arguments, reason):
    with pytest.raises(ValueError, match=reason):
        fit(**arguments)


@pytest.mark.parametrize("options", [{"sizes": (2, 1)}, {"sizes": 1}, {"bottom_up": "slic"}])
def test_bad_options_are_named(model, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        model.segment(IMAGE, **options)


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def save(folder, images, suffix="png"):
    Path(folder).mkdir()
    for index, image in enumerate(images):
        Image.fromarray(image).save(f"{folder}/{index}.{suffix}")


def test_the_commands_fit_with_jpeg_masks_and_apply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("images", IMAGES)
    save("outlines", [mask * np.uint8(255) for mask in MASKS], "jpg")
    save("others", NEGATIVES[:4])
    save("new", [IMAGE, clutter(200)])
    assert run("fit-fragments images outlines others -o pots.npz --fragments 400").exit_code == 0
    assert "no object" in run("apply-fragments pots.npz new -o out -j 1").output
    assert iou(hierseg.read_image("out/masks/0.png") == 255, TRUTH) > 0.88
    assert not hierseg.read_image("out/masks/1.png").any()
    assert Path("out/pictures/0.png").is_file()

    assert "overwrite" in run("fit-fragments images outlines others -o others/0.png").output
    assert "not a readable" in run("apply-fragments new/0.png new -o out").output
    Image.new("L", (5, 5)).save("outlines/3.jpg")
    assert "3.jpg must have" in run("fit-fragments images outlines others -o b.npz").output


def test_the_snap_command_takes_images_hierarchies_and_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rough = np.uint8(ndimage.gaussian_filter(255.0 * TRUTH, 2)[1::3, 1::3])
    save("images", [IMAGE, IMAGE])
    save("rough", [rough, 0 * rough])
    hierarchy = hierseg.segment(IMAGE, method="swa")
    hierarchy.save("saved.npz")
    assert run("snap images --soft-mask rough --method swa -o out -j 1").exit_code == 0
    assert run("snap saved.npz --soft-mask rough/0.png -o out").exit_code == 0
    expected = hierarchy.snap(rough)
    for name in ("0", "saved"):
        assert np.array_equal(hierseg.read_image(f"out/masks/{name}.png") > 0, expected.mask)
    confidence = hierseg.read_image("out/confidence/0.png") / 255
    np.testing.assert_allclose(confidence, expected.confidence, atol=0.002)
    assert not hierseg.read_image("out/masks/1.png").any()

    assert "must be a folder" in run("snap images --soft-mask rough/0.png -o out").output
    assert "no mask for saved.npz" in run("snap saved.npz --soft-mask rough -o out").output


def test_a_version_1_model_gives_the_result_that_it_gave():
    # Release 0.1.0 fitted and saved the model, and found the mask with it.
    model = FragmentModel.load(PROJECT / "tests/data/fragments_v1.npz")
    then = np.asarray(Image.open(PROJECT / "tests/data/fragments_v1.png"))
    assert iou(model.detect(IMAGE).soft_mask > 0.5, then) > 0.99
