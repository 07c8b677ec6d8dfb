"""`hierseg.evaluate` and its command, against Berkeley's figures and on users' folders."""

import json
import pickle
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib import colormaps
from PIL import Image
from scipy import ndimage
from scipy.io import savemat

import hierseg
from hierseg import evaluate
from hierseg.benchmark import (
    label_boundaries,
    load_ground_truth,
    plot_curves,
    to_json,
    write_berkeley_files,
)
from hierseg.berkeley import write_ucm2
from hierseg.cli import main
from shared_data import dataset
from strategies import hierarchy_of


def scene(seed):
    """A hierarchy, and a person who agrees with one of its levels."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).random((120, 150)), 6)
    hierarchy = hierarchy_of((field - field.min()) / np.ptp(field))
    return hierarchy, hierarchy.cut(n_regions=8)


HIERARCHY, LABELS = scene(0)
EDGES = np.uint8(255 * HIERARCHY.boundaries())


def save(path, item):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, item)
    else:
        Image.fromarray(item).save(path)
    return path


@pytest.fixture
def folders(tmp_path):
    results, truth = tmp_path / "results", tmp_path / "truth"
    results.mkdir()
    for seed, stem in enumerate("ab"):
        hierarchy, labels = scene(seed)
        hierarchy.save(results / f"{stem}.npz")
        save(truth / f"{stem}.png", np.uint8(labels))
    return results, truth


def run(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)])


@pytest.mark.parametrize(
    ("case", "results", "measures"),
    [
        ("test_1", "ucm2", "auto"),
        ("test_2", "png", "auto"),
        ("test_3", "segs", "boundaries"),
        ("test_4", "segs", "both"),
        ("test_5", "segs", "regions"),
    ],
)
def test_berkeleys_worked_example(tmp_path, case, results, measures):
    demo = dataset("bsds_bench_demo")
    scores = evaluate(demo / results, demo / "groundTruth", n_thresholds=5, measures=measures)
    write_berkeley_files(scores, tmp_path)
    names = {path.name for path in (demo / case).iterdir()}
    assert {path.name for path in tmp_path.iterdir()} == names
    for name in names:
        # For one image, Berkeley's own runs differ by 0.001: compare test_1 with test_2.
        tolerance = 0.0015 if "bdry_img" in name else 0.001 if "bdry" in name else 1e-5
        ours, theirs = np.loadtxt(tmp_path / name), np.loadtxt(demo / case / name)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg=name)


def test_berkeleys_output_on_the_validation_split():
    bsds = dataset("bsds500")
    scores = evaluate(bsds / "berkeley_ucm2/val", bsds / "groundTruth/val")
    figures = [scores.ods, scores.ois, scores.ap, scores.covering, scores.pri, scores.vi]
    assert figures == pytest.approx([0.711, 0.739, 0.732, 0.588, 0.808, 1.653], abs=0.002)


def test_labels_give_the_boundaries_that_the_bsds_stores():
    truth = load_ground_truth(dataset("bsds_bench_demo") / "groundTruth/2018.mat")
    for labels, boundaries in zip(truth.labels, truth.boundaries, strict=True):
        np.testing.assert_array_equal(label_boundaries(labels), boundaries)


def test_a_perfect_result_scores_perfectly():
    scores = evaluate(LABELS, LABELS)
    figures = [scores.ods, scores.ois, scores.covering, scores.pri, scores.vi]
    assert figures == pytest.approx([1, 1, 1, 1, 0])


def test_scores_depend_neither_on_threads_nor_on_how_images_are_given(folders):
    hierarchies, labels = zip(scene(0), scene(1), strict=True)
    expected = to_json(evaluate(*folders))
    by_name = dict(zip("ab", hierarchies, strict=True))
    for n_threads in (1, 3):
        with hierseg.limit_threads(n_threads):
            assert to_json(evaluate(by_name, folders[1])) == expected
    by_position = evaluate(iter(hierarchies), [load_ground_truth(image) for image in labels])
    assert to_json(pickle.loads(pickle.dumps(by_position)))["regions"] == expected["regions"]


def test_every_form_of_a_hierarchy_scores_the_same(tmp_path):
    write_ucm2(HIERARCHY, tmp_path / "a.mat")
    expected = evaluate(HIERARCHY, LABELS)
    for form in (tmp_path / "a.mat", HIERARCHY.ucm2(), save(tmp_path / "a.npy", HIERARCHY.ucm2())):
        scores = evaluate(form, LABELS)
        np.testing.assert_array_equal(scores.boundaries.counts, expected.boundaries.counts)
        np.testing.assert_allclose(scores.regions.curve, expected.regions.curve, atol=1e-12)


def test_every_form_of_an_edge_map_scores_the_same(tmp_path):
    floats = np.float32(EDGES / 255)
    palette = Image.fromarray(255 - EDGES).convert("P")
    palette.putpalette(np.arange(255, -1, -1, dtype=np.uint8).repeat(3).tobytes())
    palette.save(tmp_path / "palette.png")
    forms = [
        save(tmp_path / "grey.png", EDGES),
        save(tmp_path / "rgb.png", np.dstack([EDGES] * 3)),
        save(tmp_path / "deep.png", np.uint16(EDGES) * 257),
        save(tmp_path / "float.tif", floats),
        save(tmp_path / "float.npy", floats),
        tmp_path / "palette.png",
        np.float32(EDGES),
        np.asfortranarray(floats),
        floats[None],
        np.dstack([floats / 2, floats]),
    ]
    scores = evaluate(forms, [LABELS] * len(forms))
    assert scores.ods > 0.9
    assert scores.covering is None
    assert (scores.boundaries.counts == scores.boundaries.counts[0]).all()


def test_every_form_of_a_label_image_scores_the_same(tmp_path):
    colours = np.random.default_rng(0).integers(0, 256, (9, 3), np.uint8)
    forms = [
        save(tmp_path / "grey.png", np.uint8(LABELS)),
        save(tmp_path / "deep.png", np.uint16(LABELS * 7000)),
        save(tmp_path / "colour.png", colours[LABELS]),
        save(tmp_path / "float.npy", np.float64(LABELS)),
        LABELS - 1,
        np.int64(LABELS) * -(2**40),
    ]
    for results, truths in (forms, [LABELS] * 6), ([LABELS] * 6, forms):
        scores = evaluate(results, truths)
        assert [scores.ods, scores.covering] == pytest.approx([1, 1])


def test_truth_in_alpha_one_hot_or_a_jpeg_scores_as_a_plain_file(tmp_path):
    mask = np.uint8(LABELS > 4) * 255
    Image.fromarray(mask).save(tmp_path / "mask.jpg", quality=95)
    alpha = save(tmp_path / "alpha.png", np.dstack([0 * mask] * 3 + [mask]))
    for truth in (alpha, tmp_path / "mask.jpg"):
        assert evaluate(mask, truth, kind="labels", truth_kind="labels").ods == 1
    one_hot = save(tmp_path / "one_hot.npy", np.eye(9, dtype=np.float32)[LABELS])
    assert evaluate(one_hot, LABELS).ods == evaluate(LABELS, one_hot).ods == 1


def test_labels_in_a_jpeg_are_refused(tmp_path):
    jpeg = save(tmp_path / "labels.jpg", np.uint8(LABELS * 30))
    for pair in ((jpeg, LABELS), (LABELS, jpeg)):
        with pytest.raises(ValueError, match=r"labels\.jpg.*JPEG.*PNG"):
            evaluate(*pair, kind="labels", truth_kind="labels")
        with pytest.raises(ValueError, match="JPEG"):
            hierseg.evaluate_objects(*pair)


def test_a_blank_result_fits_among_edge_maps_or_labels():
    blank = np.zeros_like(EDGES)
    edges = evaluate([blank, EDGES], [LABELS] * 2)
    assert edges.covering is None
    assert edges.boundaries.curve[0, 0] == pytest.approx(0.5, abs=0.01)
    labels = evaluate([LABELS, blank], [LABELS] * 2)
    assert labels.ods == pytest.approx(2 / 3)
    assert labels.per_image[0]["covering"] == 1


def test_ground_truth_of_one_region_is_scored_if_it_is_meant():
    assert evaluate(0 * LABELS, 0 * LABELS, truth_kind="labels").covering == 1


def test_suppression_finds_the_crest_of_a_lopsided_edge():
    profile = np.interp(np.arange(150), [48, 50, 90], [0, 1, 0])
    edges, truth = np.tile(profile, (120, 1)), np.tile(1 + (np.arange(150) > 50), (120, 1))
    assert evaluate(edges, truth, n_thresholds=1).ods < 0.1
    assert evaluate(edges, truth, n_thresholds=1, nms=True).ods == 1


def test_the_tolerance_is_a_share_of_the_diagonal():
    lines = [np.tile(np.arange(80) == column, (60, 1)) for column in (30, 33)]
    assert evaluate(*lines, tolerance=0.029).ods == 0
    assert evaluate(*lines, tolerance=0.031).ods == 1


@pytest.mark.parametrize("invert", [False, True])
def test_boundary_images_as_ground_truth(invert):
    lines = label_boundaries(LABELS)
    scores = evaluate(LABELS, np.uint8(lines ^ invert) * 255)
    assert (scores.ods, scores.covering) == (1, None)

    thick = np.uint8(ndimage.binary_dilation(lines, iterations=2) ^ invert) * 255
    with pytest.raises(ValueError, match=r"unclear whether ground_truth.*--truth-kind"):
        evaluate(LABELS, thick)
    scores = evaluate(LABELS, thick, truth_kind="membranes")
    assert min(scores.ods, scores.covering) > 0.95


def test_real_membranes_give_cells_that_fill_the_image():
    path = dataset("isbi2012_cells") / "membranes/00.png"
    (labels,) = load_ground_truth(path, kind="membranes").labels
    cells, n_cells = ndimage.label(hierseg.read_image(path))
    assert (labels.min(), labels.max()) == (1, n_cells)
    np.testing.assert_array_equal(labels[cells > 0], cells[cells > 0])


@pytest.mark.parametrize(
    "result",
    [
        np.uint8(LABELS > 4) * 255,
        np.int64(EDGES),
        colormaps["viridis"](EDGES, bytes=True)[..., :3],
        255 - EDGES,
    ],
    ids=["mask", "int64 edges", "colour-mapped edges", "inverted edges"],
)
def test_doubtful_images_name_the_option(result):
    with pytest.raises(ValueError, match=r"results\[0\].*--kind"):
        evaluate([result], [LABELS])


@pytest.mark.parametrize(
    ("results", "truths", "options", "message"),
    [
        ([LABELS], [LABELS] * 2, {}, "1 results, but ground truth for 2"),
        ([], [], {}, "results is empty"),
        ({"a": LABELS}, {"b": LABELS}, {}, "no ground truth for a; there is no result for b"),
        ([EDGES, LABELS], [LABELS] * 2, {}, r"an edge map, but results\[1\] holds a label image"),
        ([[LABELS] * 2, [LABELS] * 3], [LABELS] * 2, {}, "a list of 3 label images"),
        ([LABELS] * 2, [LABELS, label_boundaries(LABELS)], {}, "boundaries alone"),
        (LABELS, [LABELS, LABELS.T], {}, "one shape"),
        (EDGES, LABELS, {"measures": "regions"}, "from_edges"),
        (EDGES / 20 - 6, LABELS, {}, "rescale"),
        (EDGES * np.nan, LABELS, {}, "NaN"),
        (EDGES / 255, LABELS, {"kind": "labels"}, "whole numbers"),
        (LABELS, LABELS, {"truth_kind": "membranes"}, "over two values"),
        (LABELS, 0 * LABELS, {}, "one region.*--truth-kind"),
        (LABELS, np.ma.masked_greater(LABELS, 1), {}, "one value beside its masked"),
        (LABELS, np.eye(9)[LABELS], {"truth_kind": "labels"}, "argmax"),
        (LABELS, np.ma.array(LABELS, mask=True), {}, "all of ground_truth"),
        (np.ma.masked_less(LABELS, 5), np.ma.masked_greater(LABELS, 4), {}, "every pixel"),
        (LABELS, LABELS, {"tolerance": 2}, "share of the image's diagonal"),
        (LABELS, LABELS, {"n_thresholds": 10**9}, "n_thresholds"),
    ],
)
def test_bad_input_is_explained(results, truths, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(results, truths, **options)


def test_stray_files_are_ignored(folders):
    expected = to_json(evaluate(*folders))
    for folder in folders:
        for name in ("Thumbs.db", ".DS_Store", "._a.png", "eval_bdry.txt"):
            (folder / name).write_bytes(b"stray")
        (folder / "labels").mkdir()
    assert to_json(evaluate(*folders)) == expected


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda root: (root / "truth/b.png").unlink(), "b.npz"),
        (lambda root: (root / "results/b.npz").unlink(), "b.png"),
        (lambda root: (root / "results/b.npz").write_bytes(b"PK"), "b.npz"),
        (lambda root: (root / "truth/b.png").write_bytes(b""), "b.png"),
        (lambda root: save(root / "truth/b.png", np.uint8(LABELS.T)), "b.png"),
        (lambda root: save(root / "results/b.tif", EDGES), "b.tif"),
    ],
)
def test_a_faulty_folder_gives_one_line_that_names_the_file(tmp_path, folders, damage, named):
    damage(tmp_path)
    outcome = run(*folders)
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert named in outcome.stderr
    assert outcome.stderr.count("\n") == 1


@pytest.mark.parametrize("people", [np.eye(3), np.array([[1.0, "a"]], object), {"Other": 1}])
def test_a_foreign_mat_file_is_named(tmp_path, people):
    savemat(tmp_path / "odd.mat", {"groundTruth": people})
    with pytest.raises(ValueError, match=r"odd\.mat lacks Segmentation"):
        load_ground_truth(tmp_path / "odd.mat")


def test_the_command_prints_json_with_the_attributes_as_keys(folders):
    report = json.loads(run(*folders, "--json", "--thresholds", 9).stdout)
    scores = evaluate(*folders, n_thresholds=9)
    for key in ("ods", "ois", "ap", "covering", "pri", "vi", "per_image"):
        assert report[key] == getattr(scores, key)
    json.dumps(report, allow_nan=False)


def test_the_command_compares_methods(tmp_path, folders):
    results, truth = folders
    other = shutil.copytree(truth, tmp_path / "other/results")
    outcome = run(results, other, truth, "-o", tmp_path / "out", "--plot", tmp_path / "pr.svg")
    assert outcome.stdout.splitlines()[2].split()[:3] == ["other/results", "1.000", "1.000"]
    assert np.loadtxt(tmp_path / "out/other/results/eval_cover.txt").tolist() == [1, 1, 1, 1]
    assert "[F = 1.000] other/results" in (tmp_path / "pr.svg").read_text()


def test_the_plot_never_replaces_an_input(folders):
    victim = folders[1] / "a.png"
    before = victim.read_bytes()
    assert "would overwrite" in run(*folders, "--plot", victim).stderr
    assert victim.read_bytes() == before


def test_the_plot_ranks_methods_and_keeps_their_names_as_text(tmp_path):
    methods = {r"$\bad$": evaluate(EDGES, LABELS[::-1]), "good": evaluate(EDGES, LABELS)}
    legend = plot_curves(methods, tmp_path / "pr.png").get_legend()
    assert [text.get_text().split()[-1] for text in legend.get_texts()] == ["good", r"$\bad$"]


def test_a_volume_is_sent_to_the_scores_of_objects(tmp_path):
    hierseg.io.write_labels(path := tmp_path / "a.tif", np.stack([LABELS] * 5))
    with pytest.raises(ValueError, match="--objects"):
        evaluate([path], [path])
