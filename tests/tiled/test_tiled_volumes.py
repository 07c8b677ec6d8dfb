"""`segment_tiled` on volumes, in Python and on the command line."""

import csv
import pickle

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import hierseg
from hierseg import Hierarchy
from hierseg._space import Place
from hierseg._space.grid import Grid
from hierseg.cli import main
from hierseg.io.stack import open_stack
from hierseg.methods.recipe import Recipe
from hierseg.methods.volumes import VolumeObjects
from hierseg.picture.volume import as_volume
from hierseg.ranges import image_ranges
from hierseg.spectral import SpectralStep
from hierseg.tiled.raster import Raster, holds_volume, readable_in_windows
from hierseg.tiled.sample import draw_sample
from hierseg.tiled.survey import survey
from tiled_scenes import assert_same, tiled

SPACING = 4, 1, 1
CENTRES = [(20, 24, 24), (64, 64, 30), (30, 30, 64), (64, 20, 62)]  # all but the first on seams


def balls():
    places = np.moveaxis(np.indices((22, 84, 84)), 0, -1) * SPACING
    inside = np.any([np.linalg.norm(places - centre, axis=-1) < 14 for centre in CENTRES], axis=0)
    return np.random.default_rng(0).normal(50 + 120 * inside, 8).clip(1, 255).astype(np.uint8)


VOLUME = balls()
OPTIONS = {"spacing": SPACING, "unit": "um", "scale": 1, "channel_axis": None}


@pytest.fixture(scope="module")
def hierarchy():
    return tiled(da.from_array(VOLUME, chunks=30), **OPTIONS)


def save_stack(path, **options):
    notes = {"axes": "ZYX", "spacing": 4, "unit": "um"}
    tifffile.imwrite(path, VOLUME, imagej=True, resolution=(1, 1), metadata=notes, **options)
    return path


def test_objects_cross_the_seams_of_all_axes(hierarchy):
    assert hierarchy.basins.chunks == ((16, 6), (64, 20), (64, 20))
    whole = hierseg.segment(VOLUME, **OPTIONS)
    assert hierarchy.provenance == whole.provenance
    ours, theirs = hierarchy.objects().compute(), whole.objects()
    assert ours.max() == theirs.max() == len(CENTRES)
    assert hierseg.evaluate_objects([ours], [theirs]).panoptic_quality > 0.9


def test_it_agrees_with_its_copy_in_memory(hierarchy, tmp_path):
    whole, voxels = hierarchy.in_memory(), np.array(CENTRES) // SPACING
    for call in (
        lambda h: h.areas,
        lambda h: h.boxes,
        lambda h: h.cut(min_area="500um3"),
        lambda h: h.distance(voxels, voxels[::-1]),
        lambda h: h.discard(voxels[1]).objects(),
        lambda h: h.merge(voxels[1], (0, 0, 0), n_regions=5).cut(),
    ):
        assert_array_equal(call(hierarchy), call(whole))
    ours, theirs = (h.object_table(VOLUME, channel_axis=None) for h in (hierarchy, whole))
    for name in set(theirs) - {"unit"}:
        assert_allclose(ours[name], theirs[name], err_msg=name)
    hierarchy.save(tmp_path)
    assert_same(Hierarchy.load(tmp_path), hierarchy)
    assert_same(pickle.loads(pickle.dumps(hierarchy)), hierarchy)


@pytest.mark.parametrize("mask", [VOLUME > 100, VOLUME[5] > 100], ids=["volume", "plane"])
def test_a_mask_leaves_voxels_out(mask):
    part = np.s_[..., :40, :70]
    hierarchy = tiled(
        VOLUME[:8][part],
        mask=mask[:8][part] if mask.ndim == 3 else mask[part],
        model="photo",
        **OPTIONS,
    )
    assert_array_equal(hierarchy.basins > 0, np.broadcast_to(mask, VOLUME.shape)[:8][part])


def test_what_is_a_volume(tmp_path):
    np.save(npy := tmp_path / "a.npy", VOLUME)
    named = zarr.create_array(tmp_path / "a.zarr", data=VOLUME, dimension_names=list("zyx"))
    for image in (named, tmp_path / "a.zarr", save_stack(tmp_path / "a.tif"), VOLUME[..., None]):
        assert holds_volume(image, -1, None)
    for image in (VOLUME, npy):
        assert holds_volume(image, None, None)
        assert holds_volume(image, -1, SPACING)
        assert not holds_volume(image, 0, None)
    assert not holds_volume(VOLUME[:1], None, None)


def test_the_survey_finds_the_range_of_the_whole_volume():
    volume = VOLUME * np.linspace(1, 9, len(VOLUME))[:, None, None]
    raster = Raster(open_stack(volume, channel_axis=None))
    ranges = [
        survey(
            raster, Grid(volume.shape, side), None, image_ranges, progress=False
        ).tones.value_range
        for side in (99, (16, 32, 48))
    ]
    assert_array_equal(*ranges)


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 2, 0)])
def test_any_sample_finds_a_small_specimen_and_its_scale(axes, monkeypatch):
    monkeypatch.setattr("hierseg.tiled.survey._CELL", tuple(np.take((8, 84, 84), axes).tolist()))
    for name, value in {"_N_BLOCKS": 6, "_BLOCK_DEPTH": 8, "_BLOCK_SIDE": 84}.items():
        monkeypatch.setattr(f"hierseg.tiled.sample.{name}", value)
    volume = np.random.default_rng(0).normal(50, 8, (24, 420, 420)).astype(np.uint8)
    volume[:22, 84:168, 252:336] = VOLUME
    place, model = Place(spacing=tuple(np.take(SPACING, axes))), hierseg.Model.shipped("objects")
    raster = Raster(open_stack(volume.transpose(axes), channel_axis=None))
    found = survey(raster, Grid(raster.shape, 420), None, image_ranges, progress=False)
    recipe = Recipe.of("learned", model, None, SpectralStep(), 0)
    alone = as_volume(VOLUME, value_range=found.tones.value_range)
    wanted = VolumeObjects.of(model, [alone], SPACING)
    for seed in range(5):
        sample = draw_sample(raster, found, recipe, place, np.random.default_rng(seed))
        detector = VolumeObjects.of(model, sample, place.spacing)
        assert detector.own_scale == wanted.own_scale
        assert detector.stretch.spread == pytest.approx(wanted.stretch.spread, rel=0.15)


def test_pages_that_decode_only_whole_are_copied_for_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr("hierseg.tiled.raster._MAX_BLOCK_PIXELS", {3: 1000})
    stack = open_stack(save_stack(tmp_path / "a.tif", compression="zlib"))
    window = np.s_[3:21, 9:70, 1:5]
    with readable_in_windows(Raster(stack), tmp_path / "scratch") as raster:
        assert list(raster.copies) == [stack]
        assert_array_equal(raster.part(window).compute()[..., 0], VOLUME[window])


def test_the_command_line_tiles_a_large_stack(hierarchy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hierseg.cli._tiling._MAX_VOXELS", 1000)
    monkeypatch.setattr("hierseg.tiled.segment._BLOCK_SIDE", 64)
    save_stack("a.tif")
    for line in ("a.tif -o out --scale 1", "out/a.hierseg -o again --image a.tif --labels zarr"):
        result = CliRunner().invoke(main, ["objects", *line.split()], catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert_same(Hierarchy.load("out/a.hierseg"), hierarchy)
    assert_array_equal(tifffile.imread("out/labels/a.tif"), hierarchy.objects())
    assert_array_equal(zarr.open_array("again/labels/a.zarr/0")[:], hierarchy.objects())
    rows = list(csv.DictReader((tmp_path / "again/objects.csv").read_text().splitlines()))
    assert [float(row["mean_0"]) > 140 for row in rows] == [True] * len(CENTRES)
