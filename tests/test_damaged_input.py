"""Fuzz every reader of users' files and text: each gives a result or an ordinary error, at once."""

import json
import os
import pickle
import re
import shutil
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import click
import numpy as np
import pytest
import rasterio
import roifile
import tifffile
import zarr
from hypothesis import example, given
from hypothesis import strategies as st

import hierseg
from commands import invoke, run, save, scene, without_workers
from hierseg import Hierarchy, Model, Place
from hierseg.benchmark import load_ground_truth
from hierseg.berkeley import read_ucm2, write_ucm2
from hierseg.cli._pixel_size import PixelSize
from hierseg.export import to_geojson, write_geopackage, write_rois, write_zarr
from hierseg.io import count_pages, input_files, read_labels
from hierseg.io.outlines import Outlines
from hierseg.model.model import WEIGHTS
from hierseg.regions import region_table
from hierseg.tree import Tree
from image_files import (
    CRS,
    GREY,
    STACK,
    TRANSFORM,
    WORLD,
    by_gdal,
    by_pillow,
    by_tifffile,
    ome_zarr,
)
from mutations import NUMBERS, mutated, pick

pytestmark = pytest.mark.filterwarnings("ignore")

EFFORT = int(os.environ.get("HIERSEG_FUZZ_ROUNDS", "200")) / 200
MAP = Place(crs=CRS, transform=TRANSFORM)
LABELS = np.int32(scene(0) > 50) + (scene(0) > 200)
SQUARE = Hierarchy(np.int32([[1, 2]]), Tree(2, [[0, 1]], [0.5]))

_MAX_SECONDS, _MAX_BYTES = 3, 2**32
# What Python says of a value that nothing had checked.
_STRAY = "not subscriptable|unhashable|unsupported operand|has no len|not iterable|not supported"


@contextmanager
def limited_memory():
    if sys.platform != "linux":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + _MAX_BYTES, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def works(call):
    """Any other error fails the test, and so does a panic."""
    start, message = time.process_time(), None
    try:
        call()
    except (ValueError, TypeError, OSError) as error:
        message = str(error)
        if re.search(_STRAY, message) and not re.search(r"\ba\.\w", message):  # it names no file
            raise
    assert time.process_time() - start < _MAX_SECONDS
    return message is None


def use_hierarchy(hierarchy):
    first, last = (0,) * len(hierarchy.shape), np.subtract(hierarchy.shape, 1)
    for call in (
        lambda: np.asarray(hierarchy.cut(n_regions=2, min_area=2)),
        lambda: np.asarray(hierarchy.objects(min_area="1 um2")),
        hierarchy.object_table,
        hierarchy.node_table,
        hierarchy.proposals,
        lambda: hierarchy.select([first], [last]),
        lambda: hierarchy.split(first, last).merge(first, first).discard(last).cut(),
        lambda: hierarchy.propagate(LABELS),
        lambda: hierarchy.snap(LABELS > 0),
        lambda: hierarchy.to_geojson(n_regions=3),
        hierarchy.to_html,
        lambda: pickle.dumps(hierarchy.coarsen(n_regions=2)),
    ):
        works(call)


def use_image(path):
    works(partial(input_files, path))
    works(partial(read_labels, path))
    image = hierseg.read_image(path)
    works(lambda: region_table(np.ones(image.shape[:2], int), image))


def use_volume(path):
    works(partial(hierseg.read_image, path, page=0))
    volume = hierseg.read_volume(path)
    works(lambda: region_table(np.ones(volume.shape[:3], int), volume))


def use_outlines(path, place=MAP):
    outlines = Outlines.read(path, LABELS.shape, place)
    if outlines.shapes:
        outlines.painted(outlines.window(LABELS.shape, 4))


# Each of these writes files in the current folder, and returns the function that reads them.


def photo_hierarchy():
    hierarchy = hierseg.segment(scene(0), model="photo")
    hierarchy.save("a.npz")
    return lambda: use_hierarchy(Hierarchy.load("a.npz"))


def corrected_hierarchy():
    hierarchy = hierseg.segment(scene(0), model="objects", spacing=0.5, unit="um")
    hierarchy.split((5, 5), (12, 12)).discard((17, 22)).save("a.npz")
    return lambda: use_hierarchy(Hierarchy.load("a.npz"))


def tiled_hierarchy():
    shutil.copytree(Path(__file__).with_name("data") / "tiled_v1.hierseg", "a.hierseg")
    Hierarchy.load("a.hierseg").save("a.hierseg")

    def use():
        hierarchy = Hierarchy.load("a.hierseg")
        works(hierarchy.node_table)
        works(lambda: hierarchy.cut(min_map_area=9))
        hierarchy.region_table(n_regions=2)

    return use


def _model(name):
    shutil.copy(WEIGHTS / f"{name}.npz", "a.npz")
    if "large" in name:
        return lambda: Model.load("a.npz").networks["network"]
    return lambda: hierseg.segment(scene(0), model=Model.load("a.npz")).objects()


def photo_model():
    return _model("photo")


def objects_model():
    return _model("objects")


def large_model():
    return _model("photo-large")


def imagej_rois():
    write_rois("a.zip", LABELS)
    return partial(use_outlines, Path("a.zip"), Place())


def imagej_oval():
    corners = {"left": 3, "top": 4, "right": 20, "bottom": 15}
    roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, name="cell", **corners).tofile("a.roi")
    return partial(use_outlines, Path("a.roi"), Place())


def geojson():
    named = {"crs": {"properties": {"name": CRS}}}
    document = to_geojson(LABELS, table={"label": [1, 2]}, transform=TRANSFORM)
    Path("a.geojson").write_text(json.dumps(named | document))
    return partial(use_outlines, Path("a.geojson"))


def geopackage():
    pytest.importorskip("pyogrio")
    write_geopackage("a.gpkg", LABELS, place=MAP)
    return partial(use_outlines, Path("a.gpkg"))


def ome_tiff():
    sizes = {f"PhysicalSize{axis}": 0.5 for axis in "XYZ"} | {"Channel": {"Name": ["a", "b"]}}
    by_tifffile("a.ome.tif", STACK[..., :4, :5], "ZCYX", metadata=sizes)
    return partial(use_volume, "a.ome.tif")


def imagej_tiff():
    notes = {"unit": "um", "spacing": 2, "Labels": ["a", "b"]}
    by_tifffile("a.tif", STACK[..., :4, :5], "ZCYX", metadata=notes, imagej=True, resolution=(2, 2))
    return partial(use_volume, "a.tif")


def ome_zarr_2():
    return partial(use_volume, ome_zarr(Path("a.zarr"), STACK[..., :4, :5]))


def ome_zarr_3():
    return partial(use_volume, ome_zarr(Path("a.zarr"), STACK[..., :4, :5], zarr_format=3))


def our_zarr():
    write_zarr("a.zarr", LABELS, place=MAP)
    return partial(use_image, "a.zarr")


def xarray_zarr():
    rioxarray = pytest.importorskip("rioxarray")
    with rioxarray.open_rasterio(by_gdal("a.tif")) as data:
        data.rename("v").to_zarr("a.zarr", consolidated=False)
    Path("a.tif").unlink()
    return partial(use_image, "a.zarr")


def world_file():
    Path("a.pgw").write_text(WORLD)
    Path("a.prj").write_text(rasterio.CRS.from_user_input(CRS).to_wkt())
    return partial(use_image, by_pillow("a.png", GREY[:4, :5]))


def gdal_side_file():
    return partial(use_image, by_gdal("a.png", GREY[:4, :5], driver="PNG", nodata=0))


def label_array():
    np.save("a.npy", LABELS)
    return lambda: (
        works(partial(load_ground_truth, "a.npy")),
        hierseg.evaluate_objects([Path("a.npy")], [LABELS]),
    )


def berkeley_contours():
    write_ucm2(hierseg.from_edges(GREY[:9, :9]), "a.mat")
    return partial(read_ucm2, "a.mat")


ROUNDS = {
    photo_hierarchy: 40,
    corrected_hierarchy: 40,
    tiled_hierarchy: 40,
    photo_model: 12,
    objects_model: 12,
    large_model: 8,
    imagej_rois: 100,
    imagej_oval: 100,
    geojson: 100,
    geopackage: 30,
    ome_tiff: 60,
    imagej_tiff: 60,
    ome_zarr_2: 30,
    ome_zarr_3: 30,
    our_zarr: 20,
    xarray_zarr: 10,
    world_file: 30,
    gdal_side_file: 20,
    label_array: 40,
    berkeley_contours: 40,
}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def damaging(pattern, rounds):
    """Yield once for each round, with one of the files that match damaged."""
    paths = sorted(path for path in Path().glob(pattern) if path.is_file())
    for seed in range(round(rounds * EFFORT)):
        rng = np.random.default_rng(seed)
        content = (path := pick(paths, rng)).read_bytes()
        path.write_bytes(mutated(path.name, content, rng))
        yield seed
        path.write_bytes(content)


@pytest.mark.parametrize("write", ROUNDS, ids=lambda write: write.__name__)
def test_a_damaged_file_is_refused_or_works(write):
    use = write()
    assert works(use)
    with limited_memory():
        outcomes = [works(use) for _ in damaging("**/*", ROUNDS[write])]
    assert not all(outcomes)


@pytest.mark.parametrize("ending", [".json", ".csv"])
def test_a_run_outlives_any_damage_to_the_records_of_its_folder(monkeypatch, ending):
    without_workers(monkeypatch)
    save("a.png", scene(0))
    save("b.png", scene(1))
    run("objects a.png -o sound --pixel-size 2um")
    for _ in damaging(f"sound/.hierseg/**/*{ending}", 12):
        shutil.copytree("sound", "out")
        for inputs in "b.png", "a.png --skip-finished":
            output = invoke(f"objects {inputs} -o out --pixel-size 2um").output
            assert not re.search(_STRAY, output) or "cannot read" in output
        run("objects a.png -o out --overwrite")
        shutil.rmtree("out")


@pytest.mark.parametrize("read", [count_pages, hierseg.read_volume])
def test_billions_of_pages_are_refused_before_they_are_listed(read):
    axes = {"dimension_names": list("tzyx"), "chunks": (1, 1, 4, 4)}
    zarr.create_array("a.zarr", shape=(2**16, 2**16, 4, 4), dtype="u1", **axes)
    with limited_memory(), pytest.raises(ValueError, match="pages, over the limit"):
        read("a.zarr")


@pytest.mark.parametrize("name", ["SizeZ", "PlaneCount"])
def test_billions_of_planes_in_an_ome_tiff_are_refused(name):
    read = ome_tiff()
    xml = re.sub(rf' {name}="\d+"', f' {name}="{2**31}"', tifffile.tiffcomment("a.ome.tif"))
    tifffile.tiffcomment("a.ome.tif", xml.encode())
    with limited_memory(), pytest.raises(ValueError, match="pages, over the limit"):
        read()


@pytest.mark.parametrize("number", [10**400, np.float32("inf"), np.nan], ids=["int", "inf", "nan"])
def test_a_number_beyond_any_float_is_refused(number):
    with pytest.raises(ValueError, match="threshold must be finite"):
        SQUARE.cut(threshold=number)


def test_colours_without_bands_count_as_none():
    hierarchy = hierseg.segment(scene(0), model="photo")
    tree = hierarchy.tree.with_attributes({"color": np.zeros((len(hierarchy.parents), 0))})
    use_hierarchy(Hierarchy(hierarchy.basins, tree))


_NUMBERS = st.sampled_from([*map(str, NUMBERS), "1e999", "٣", ".", "1e-320"])
_UNITS = st.sampled_from(["", "um", "µm", "km", "nm", "ha", "px", "us-ft", "x", "e"])
_POWERS = st.sampled_from(["", "2", "^2", "²", "3", "³"])


@given(st.text() | st.tuples(_NUMBERS, _UNITS, _POWERS).map("".join))
@example("1" * 100_000)
@example("1" + " " * 100_000)
def test_any_size_is_refused_or_works(text):
    works(lambda: SQUARE.with_pixel_size(2, "um").cut(min_area=text))


@given(st.text() | st.lists(_NUMBERS, min_size=1, max_size=4).map("x".join), _UNITS, _UNITS)
@example("1" * 100_000 + "!", "", "")
@example("1" + " " * 100_000 + "!", "", "")
@example("1e300x1e-300x1", "km", "nm")
@example("1e19x1e-19x1", "um", "")
@example("1e-19x1e-19x1e19", "um", "")
def test_any_pixel_size_is_refused_or_gives_a_finite_table(text, unit, wanted):
    def measure(labels):
        place = PixelSize(text + unit, wanted or None).of(Place(), labels.ndim)
        table = region_table(labels, place=place)
        assert all(np.isfinite(x).all() for x in table.values() if x.dtype.kind == "f")

    for labels in LABELS, np.stack([LABELS] * 2):
        with suppress(click.UsageError):
            works(partial(measure, labels))
