"""`segment_tiled`: seams, sources, the hierarchy and its folder."""

import base64
import gc
import os
import pickle
import shutil
import struct

import dask.array as da
import numpy as np
import pytest
import rasterio
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import hierseg
from hierseg import Hierarchy, _core
from hierseg._base.archive import read_archive, write_archive
from hierseg._space.grid import Grid, relative
from hierseg.hierarchy.store import INDEX
from hierseg.tiled.raster import open_raster
from hierseg.tiled.tiles import TileStore
from shared_data import dataset
from tiled_scenes import (
    CRS,
    PHOTO,
    SMALL,
    TRANSFORM,
    assert_same,
    assert_same_partition,
    save_geotiff,
    tiled,
)

HOLED = np.ones(SMALL.shape[:2], bool)
HOLED[:64, :70] = HOLED[:, 100:103] = False  # an empty tile, and two islands


@pytest.fixture(scope="module")
def plain():
    return tiled()


@pytest.fixture(scope="module")
def holed():
    return tiled(mask=HOLED, crs=CRS, transform=TRANSFORM)


@pytest.fixture
def written(monkeypatch):
    """The tiles that are written during a test."""
    indices, write = [], TileStore.write

    def record(run, index, *rest):
        write(run, index, *rest)
        indices.append(index)

    monkeypatch.setattr(TileStore, "write", record)
    return indices


# Seams


@pytest.mark.parametrize("options", [{}, {"method": "gpb"}, {"scale": 0.5}], ids=str)
def test_seams_do_not_show_in_a_photo(options):
    whole = hierseg.segment(PHOTO, **{"scale": 1} | options)
    hierarchy = tiled(PHOTO, tile_size=304, **options).in_memory()
    assert hierarchy.provenance == whole.provenance
    assert _core.partition.connected_components(hierarchy.basins).max() == hierarchy.n_basins
    ours, theirs = hierarchy.cut(n_regions=100), whole.cut(n_regions=100)
    on_seams = [(x[303] != x[304]).sum() + (x[:, 303] != x[:, 304]).sum() for x in (ours, theirs)]
    assert on_seams[0] <= on_seams[1] + 15
    assert hierseg.evaluate([ours], [theirs], truth_kind="labels").ods > 0.85


def test_tiles_share_their_range_and_their_bands():
    image = SMALL.astype(np.uint16) * 4
    image = np.hstack([image, np.repeat(image[..., :1] // 4, 3, axis=2).repeat(2, axis=1)])
    hierarchy, whole = tiled(image, tile_size=128), hierseg.segment(image, scale=1)
    far = np.s_[:, 400:]  # grey and dim, in a tile that sees nothing else
    assert_allclose(hierarchy.boundaries()[far].mean(), whole.boundaries()[far].mean(), rtol=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 130), (65, 1), (65, 129)])
@pytest.mark.parametrize("scale", [1, 0.3, 2])
def test_any_shape_merges_into_one_region(shape, scale):
    hierarchy = tiled(np.random.default_rng(0).random(shape), scale=scale)
    assert_array_equal(hierarchy.cut(n_regions=1), np.ones(shape))
    assert hierarchy.ucm2().compute().shape == (2 * shape[0] + 1, 2 * shape[1] + 1)


def test_nodes_know_their_mean_colors(plain):
    node = plain.node_at(64, 64)
    mean = SMALL[node.mask.compute()].mean(axis=0) / 255
    assert_allclose(plain.attributes["color"][node.index], mean, rtol=1e-5)


def test_gpb_does_not_depend_on_where_the_seams_are():
    strip = np.pad(PHOTO, [(0, 112), (0, 700), (0, 0)], "wrap")
    first, second = (tiled(strip, method="gpb", tile_size=side) for side in (512, 768))
    assert first.provenance.scale == 1
    assert_same_partition(first.cut(n_regions=50), second.cut(n_regions=50))


def test_a_flat_raster_has_no_regions_at_its_seams():
    assert tiled(np.full((130, 200), 7)).cut().max().compute() == 1


@pytest.mark.parametrize("method", ["learned", "gpb"])
def test_a_raster_without_data(method, written, tmp_path):
    tiled(np.full((70, 70), np.nan), tmp_path, method=method)
    hierarchy = Hierarchy.load(tmp_path)
    assert (hierarchy.n_basins, written, hierarchy.cut().max().compute()) == (0, [], 0)


def test_windows_grow_onto_the_detectors_grid():
    window = slice(64, 128), slice(0, 64)
    grown = Grid((150, 999), 64).grown(window, 20, 48)
    assert grown == (slice(0, 150), slice(0, 96))
    assert relative(window, (slice(48, 150), slice(0, 96))) == (slice(16, 80), slice(0, 64))


# Sources


def test_all_sources_give_the_same(plain, tmp_path):
    planes = np.moveaxis(SMALL, 2, 0)
    np.save(tmp_path / "a.npy", SMALL)
    zarr.create_array(tmp_path / "a.zarr", data=planes, dimension_names=["band", "y", "x"])
    axes = [{"name": name} for name in "tczyx"]
    pyramid = {"multiscales": [{"axes": axes, "datasets": [{"path": "0"}]}]}
    group = zarr.create_group(tmp_path / "ome.zarr", zarr_format=2, attributes=pyramid)
    group.create_array("0", data=planes[None, :, None])
    for source in ("a.npy", "a.zarr", "ome.zarr", save_geotiff(tmp_path / "a.tif")):
        assert_array_equal(open_raster(tmp_path / source).sample(1), SMALL)
    assert_same(tiled(zarr.open_array(tmp_path / "a.zarr")), plain)
    assert_same(tiled(da.from_array(planes, chunks=(1, 37, 50)), channel_axis=0), plain)


def test_all_ways_to_leave_pixels_out_give_the_same(holed, written, tmp_path):
    blanked = SMALL * HOLED[..., None]
    assert_same(tiled(save_geotiff(tmp_path / "a.tif", blanked, nodata=0)), holed)
    assert sorted(written) == [1, 2, 3, 4, 5]
    assert_same(tiled(da.ma.masked_equal(da.from_array(blanked, chunks=50), 0)), holed)
    assert_array_equal(holed.basins > 0, HOLED)
    assert holed.cut(n_regions=1).max().compute() == 2


@pytest.mark.parametrize("name", ["RGB.byte", "RGBA.uint16", "float_raster_with_nodata"])
def test_real_geotiffs_are_read_as_read_image_does(name):
    path = dataset("image_files") / "public" / "geotiff" / f"{name}.tif"
    raster, image = open_raster(path), hierseg.read_image(path)
    assert raster.place == image.place
    assert_array_equal(raster.sample(1).mask, np.atleast_3d(np.ma.getmaskarray(image)))
    assert_array_equal(raster.sample(3).filled(0), np.atleast_3d(image.filled(0))[::3, ::3])


def test_a_palette_and_a_mask_band_are_followed(tmp_path):
    path = save_geotiff(tmp_path / "a.tif", SMALL[..., 0], photometric="palette")
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "r+") as file:
        file.write_colormap(1, {i: (i, 255 - i, 9) for i in range(256)})
        file.write_mask(HOLED)
    assert_array_equal(open_raster(path).sample(1).filled(0), hierseg.read_image(path).filled(0))


def test_long_strips_are_copied_into_tiles_for_the_run(holed, tmp_path, monkeypatch):
    monkeypatch.setattr("hierseg.tiled.raster._MAX_BLOCK_WIDTH", {2: 100})
    path = save_geotiff(tmp_path / "a.tif", SMALL * HOLED[..., None], nodata=0, compress="lzw")
    assert open_raster(path).source.plane.block[1] == 150
    hierarchy = tiled(path, tmp_path / "store")
    assert_same(hierarchy, holed)
    assert hierarchy.provenance == holed.provenance
    assert not (tmp_path / "store/.input").exists()


def test_a_cf_dataset_gives_its_place_and_nodata(tmp_path):
    group = zarr.create_group(tmp_path)
    fill = base64.b64encode(struct.pack("<d", -9999)).decode()
    attributes = {"grid_mapping": "spatial_ref", "_FillValue": fill}
    heights = np.where(HOLED, SMALL[..., 0], -9999.0)
    group.create_array("height", data=heights, dimension_names=["y", "x"], attributes=attributes)
    group.create_array("x", data=500_000.25 + np.arange(150) / 2, dimension_names=["x"])
    group.create_array("y", data=3_999_999.75 - np.arange(100) / 2, dimension_names=["y"])
    group.create_array("spatial_ref", shape=(), dtype=int, attributes={"crs_wkt": CRS})
    raster = open_raster(tmp_path)
    assert (raster.place.crs, raster.place.transform) == (CRS, TRANSFORM)
    assert_array_equal(raster.sample(1).mask[..., 0], ~HOLED)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (SMALL, {"tile_size": 100}, "multiple of 16"),
        (SMALL, {"method": "swa"}, "method must be"),
        (SMALL, {"max_basins": 0}, "max_basins must be"),
        (SMALL, {"scale": 0}, "scale must be"),
        (SMALL, {"mask": HOLED.T}, "mask must have the shape"),
        (SMALL, {"value_range": (5, 5)}, "value_range must be"),
        (SMALL, {"crs": "some/file"}, "crs must be"),
        (SMALL.transpose(2, 0, 1), {}, "channel_axis"),
        (np.zeros((2, 3, 4, 5)), {"method": "gpb"}, "not volumes"),
        (np.zeros((2, 3, 4, 5)), {"page": 0, "time": 0}, "not both"),
        (np.zeros((2, 3, 4, 5)), {"tile_size": 2048}, "tile_size must be"),
        (np.zeros((2, 3, 4, 5, 3)), {}, "axes"),
        (np.zeros((0, 5)), {}, "empty"),
        (np.zeros((5, 5), complex), {}, "real numbers"),
        (np.broadcast_to(0, (10**6, 10**6)), {}, "raise tile_size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_named(image, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tiled(image, **options)


def test_a_cut_off_tiff_is_named(tmp_path):
    path = save_geotiff(tmp_path / "a.tif", compress="deflate")
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(ValueError, match=r"cannot read .*a\.tif"):
        tiled(path)


# The hierarchy


def test_it_agrees_with_its_copy_in_memory(holed):
    whole = holed.in_memory()
    for call in (
        lambda h: h.cut(n_regions=9, min_area=30),
        lambda h: h.objects(),
        lambda h: h.ucm2(),
        lambda h: h.boundaries(),
        lambda h: h.coarsen(n_regions=20).boundaries(),
        lambda h: h.node_at(70, 70).mask,
    ):
        assert isinstance(call(holed), da.Array)
        assert_array_equal(call(holed), call(whole))
    scribbles = np.zeros(holed.shape, int)
    scribbles[70, 5], scribbles[5, 90] = 1, 2
    for call in (
        lambda h: h.areas,
        lambda h: h.boxes,
        lambda h: h.coarsen(n_regions=20).boxes,
        lambda h: h.distance([[[70, 3]], [[0, 0]]], [[99, 90], [99, 149]]),
        lambda h: h.propagate(scribbles),
        lambda h: h.region_table(SMALL)["mean_1"],
        lambda h: h.to_linkage(),
    ):
        assert_array_equal(call(holed), call(whole))
    assert holed.to_geojson(n_regions=5) == whole.to_geojson(n_regions=5)
    assert holed.to_html().partition("<script")[2] == whole.to_html().partition("<script")[2]


def test_a_table_is_the_same_in_batches_of_any_size(holed, monkeypatch):
    whole = holed.in_memory().region_table(SMALL, n_regions=40)
    monkeypatch.setattr("hierseg.regions.sums._BATCH", 7)
    table = holed.region_table(SMALL, n_regions=40)
    assert list(table) == list(whole)
    for name in set(table) - {"unit", "orientation"}:
        assert_allclose(table[name], whole[name], atol=1e-6, err_msg=name)


def test_what_needs_all_pixels_is_refused_past_the_limit(plain, monkeypatch):
    monkeypatch.setattr("hierseg.hierarchy.on_disk.MAX_PIXELS", 100)
    for call in (
        lambda h: h.propagate([[1]]),
        lambda h: h.snap([[1]]),
        lambda h: h.to_coco(image_name="a.png"),
        Hierarchy.to_polygons,
        Hierarchy.to_higra,
    ):
        with pytest.raises(ValueError, match="to_geopackage"):
            call(plain)
    assert plain.region_table()["area"].sum() == np.prod(plain.shape)
    assert len(plain.object_table()["label"]) == plain.objects().max().compute()


def test_minimum_area_in_map_units(plain, holed):
    assert_array_equal(
        holed.cut(threshold=0, min_map_area=50), holed.cut(threshold=0, min_area=200)
    )
    with pytest.raises(ValueError, match="georeferenced"):
        plain.cut(min_map_area=50)


# The folder


def test_saving_and_pickling(holed, tmp_path):
    coarse = holed.coarsen(n_regions=30)
    for name in ("folder", "file.npz"):
        coarse.save(tmp_path / name)
        loaded = Hierarchy.load(tmp_path / name)
        assert_same(loaded, coarse)
        assert loaded.provenance == holed.provenance
    assert_same(pickle.loads(pickle.dumps(holed)), holed)


def test_a_temporary_folder_lasts_as_long_as_its_arrays(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    labels = tiled(SMALL[:70, :20]).cut(n_regions=3)
    gc.collect()
    assert labels.max().compute() == 3
    del labels
    gc.collect()
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_leaves_its_parents_temporary_folder():
    labels = tiled(SMALL[:70, :20]).cut(n_regions=3)
    if (child := os.fork()) == 0:
        try:
            del labels
            gc.collect()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert labels.max().compute() == 3


def test_an_interrupted_run_is_unfinished_and_resumes(plain, written, tmp_path, monkeypatch):
    write = TileStore.write

    def write_two(*arguments):
        if len(written) == 2:
            raise KeyboardInterrupt
        write(*arguments)

    with monkeypatch.context() as patch, hierseg.limit_threads(1):
        patch.setattr(TileStore, "write", write_two)
        with pytest.raises(KeyboardInterrupt):
            tiled(SMALL, tmp_path)
    with pytest.raises(ValueError, match="unfinished"):
        Hierarchy.load(tmp_path)
    tiled(SMALL, tmp_path)
    assert sorted(written) == list(range(6))
    assert_same(Hierarchy.load(tmp_path), plain)


def test_another_raster_replaces_the_result_and_reuses_nothing(plain, tmp_path):
    changed = SMALL.copy()
    changed[70:90, 70:90] = 99
    earlier = tiled(changed, tmp_path)
    tiled(SMALL, tmp_path)
    assert_same(Hierarchy.load(tmp_path), plain)
    assert len(list(tmp_path.iterdir())) == 2
    with pytest.raises(ValueError, match="replaced"):
        earlier.cut().compute()


def test_a_folder_with_other_files_is_left_alone(plain, tmp_path):
    (tmp_path / "notes.txt").touch()
    for write in (lambda: tiled(SMALL, tmp_path), lambda: plain.save(tmp_path)):
        with pytest.raises(FileExistsError, match=r"notes\.txt"):
            write()
    assert len(list(tmp_path.iterdir())) == 1


def test_segmenting_again_mends_a_damaged_store(plain, tmp_path):
    tiled(SMALL, tmp_path)
    next(tmp_path.glob("run-*/pieces.zarr/c/0/0")).unlink()
    assert_same(tiled(SMALL, tmp_path), plain)


def test_damage_to_the_tiles_is_noticed(plain, tmp_path):
    plain.save(tmp_path)
    (chunks,) = tmp_path.glob("run-*/pieces.zarr/c")
    (chunks / "0/0").unlink()
    (chunks / "0/1").write_bytes((chunks / "0/1").read_bytes()[:-9])
    for column in (0, 64):
        with pytest.raises(ValueError, match="damaged"):
            Hierarchy.load(tmp_path).cut()[0, column].compute()
    shutil.rmtree(chunks.parent)
    with pytest.raises(ValueError, match="damaged"):
        Hierarchy.load(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        {"run": "../elsewhere"},
        {"shape": [10**9, 10**9]},
        {"tile_size": 0},
        {"tile_size": [64] * 3},
        {"n_basins": 1},
    ],
    ids=str,
)
def test_damage_to_the_index_is_noticed(plain, tmp_path, change):
    plain.save(tmp_path)
    with read_archive(tmp_path / INDEX, "tiled hierarchy", 2) as (header, arrays):
        write_archive(tmp_path / INDEX, "tiled hierarchy", 2, header | change, arrays)
    with pytest.raises(ValueError, match="not a readable"):
        Hierarchy.load(tmp_path)


def test_a_thin_strip_has_longer_tiles():
    strip = np.repeat(np.arange(8) % 2, 2500)[None].repeat(3, axis=0)
    labels = hierseg.segment_tiled(strip, model="photo", progress=False).cut(n_regions=8)
    assert labels.chunks == ((3,), (20000,))
    assert_array_equal(labels[1, 1250::2500].compute(), np.arange(1, 9))


@pytest.mark.parametrize("options", [{"model": "photo"}, {"model": "objects"}, {"method": "gpb"}])
def test_a_narrow_raster_gives_what_its_transpose_does(options):
    rows, columns = np.indices((24, 700))
    wide = np.hypot(rows - 12, columns % 50 - 25) < 9
    flat, upright = (
        hierseg.segment_tiled(image, tile_size=256, progress=False, **options).cut(n_regions=15)
        for image in (wide, wide.T)
    )
    assert hierseg.evaluate_objects(np.asarray(upright).T, np.asarray(flat)).f1 == 1
