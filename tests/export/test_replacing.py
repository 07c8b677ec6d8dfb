"""What the library's writers do to the file that was there, and to those beside it."""

import os
import shutil
import sqlite3
import stat
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import zarr

from hierseg._base import files
from hierseg.export import write_geopackage, write_geotiff, write_zarr
from hierseg.io import read_values, write_labels
from shared_data import PROJECT
from tiled_scenes import CRS, TRANSFORM

WRITERS = {
    "a.png": write_labels,
    "a.tif": write_geotiff,
    "a.zarr": write_zarr,
    "a.gpkg": write_geopackage,
}
every_writer = pytest.mark.parametrize(("name", "write"), WRITERS.items())
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs modes and links")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def count_regions(path):
    if path.suffix == ".gpkg":
        return pyogrio.read_info(shutil.copy(path, "plain.gpkg"))["features"]
    return (zarr.open_array(path)[:] if path.is_dir() else read_values(path)).max()


@on_posix
@every_writer
@pytest.mark.parametrize("is_one_disk", [True, False])
def test_a_link_stays_a_link_to_a_private_file(name, write, is_one_disk, monkeypatch):
    Path("real").mkdir()
    write(target := Path("real", name), [[1]])
    target.chmod(0o700)
    Path(name).symlink_to(target)
    answers = iter([is_one_disk, True])
    monkeypatch.setattr(files, "_are_on_one_disk", lambda *_: next(answers))
    write(name, [[1, 2]])
    assert Path(name).is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o700
    assert list(Path("real").iterdir()) == [target]
    assert count_regions(target) == 2


@on_posix
def test_a_draft_is_private_but_a_new_file_is_not():
    Path("usual").touch()
    with files.atomic_path("new") as draft:
        draft.touch()
        assert stat.S_IMODE(draft.parent.stat().st_mode) == 0o700
    assert Path("new").stat().st_mode == Path("usual").stat().st_mode


@every_writer
@pytest.mark.parametrize("folder", ["new!survey", "a.zip!b;c #d%20"])
def test_a_path_is_never_a_uri(name, write, folder):
    Path(folder).mkdir()
    for labels in ([[1]], [[1, 2]]):
        write(Path(folder, name), labels)
    assert count_regions(Path(folder, name)) == 2


def test_an_interrupted_store_is_put_back(monkeypatch):
    write_zarr("a.zarr", [[1]])
    rename = Path.rename

    def stop(path, target):
        rename(path, target)
        if target.name == "old":
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", stop)
    with pytest.raises(KeyboardInterrupt):
        write_zarr("a.zarr", [[1, 2]])
    assert count_regions(Path("a.zarr")) == 1


def test_side_files_go_and_come_with_their_raster():
    write_geotiff("a.tif", np.full((64, 64), 9), crs=CRS, transform=TRANSFORM)
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open("a.tif", "r+") as file:
        file.build_overviews([2])
        file.stats()
    write_geotiff("a.tif", [[1]], crs=CRS, transform=TRANSFORM)
    assert list(Path().iterdir()) == [Path("a.tif")]
    write_geotiff("a.tif", [[1]], crs="+proj=eqearth +lon_0=11 +datum=WGS84", transform=TRANSFORM)
    with rasterio.open("a.tif") as file:
        assert file.crs.to_dict()["proj"] == "eqearth"
    Path("a.tif.aux.xml").write_text("<PAMDataset><CategoryNames>")
    with pytest.raises(FileExistsError, match="names the classes"):
        write_geotiff("a.tif", [[1]])


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM regions WHERE fid = 1",
        "ALTER TABLE regions ADD COLUMN crop TEXT",
        "CREATE TABLE layer_styles (style TEXT)",
    ],
)
def test_a_geopackage_that_was_worked_in_is_kept(edit):
    write_geopackage("a.gpkg", [[1, 2]])
    with closing(sqlite3.connect("a.gpkg")) as database, database:
        database.execute(edit)
    with pytest.raises(FileExistsError, match="move it first"):
        write_geopackage("a.gpkg", [[1]])


def test_a_geopackage_is_replaced_only_once_it_is_closed():
    write_geopackage("a.gpkg", [[1]])
    with closing(sqlite3.connect("a.gpkg")) as database:
        database.execute("PRAGMA journal_mode = wal")
        database.execute("SELECT * FROM regions").fetchall()
        with pytest.raises(FileExistsError, match="open in another program"):
            write_geopackage("a.gpkg", [[1, 2]])
    write_geopackage("a.gpkg", [[1, 2]])
    assert count_regions(Path("a.gpkg")) == 2


def test_a_geopackage_of_the_first_release_is_ours():
    with tarfile.open(PROJECT / "tests/data/output_v0.1.tar.gz") as archive:
        archive.extract("out/gpkg/a.gpkg", filter="data")
    write_geopackage("out/gpkg/a.gpkg", [[1, 2, 3]])
    assert count_regions(Path("out/gpkg/a.gpkg")) == 3
