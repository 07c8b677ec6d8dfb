"""What a run replaces, removes and refuses in an output folder."""

import csv
import os
import shutil
import tarfile
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
import tifffile

from commands import contents, run, save, scene, without_workers
from hierseg import Hierarchy
from hierseg.cli import _digests
from hierseg.cli._batch import Batch
from hierseg.cli._drafts import Drafts
from hierseg.cli._jobs import find_jobs
from hierseg.cli._receipts import REGIONS
from hierseg.cli._tables import rows_folder
from hierseg.io import read_values
from hierseg.tiled.tiles import TileStore
from shared_data import PROJECT


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    without_workers(monkeypatch)
    save("a.png", scene(0))


def listing(folder="out"):
    return " ".join(sorted(contents(folder)))


def record_files():
    return [path.name for path in Path("out/.hierseg").iterdir()]


def refused(line, *words):
    before = contents()
    output = run(line, status=1)
    assert all(word in output for word in words), output
    assert contents() == before


def test_corrected_labels_are_kept_until_the_user_says_otherwise():
    run("segment a.png -o out")
    save("out/labels/a.png", corrected := scene(1))
    refused("segment a.png -o out", "labels/a.png, which has changed", "--overwrite")
    refused("segment a.png -o out --labels tif", "labels/a.png, which has changed")
    assert "labels/a.png has changed" in run("segment a.png -o out --skip-finished")
    assert (read_values("out/labels/a.png") == corrected).all()
    run("segment a.png -o out --labels tif --overwrite")
    assert listing() == "a.npz labels/a.tif pictures/a.png"


def test_overwrite_spares_inputs_and_files_that_are_not_in_the_way():
    save("labels/a.png", scene(0) > 0)
    os.link("labels/a.png", "mask.png")
    refused("segment a.png --mask mask.png -o . --overwrite", "overwrite the input mask.png")
    save("labels/a.tif", scene(1))
    run("segment a.png -o . --overwrite")
    assert (read_values("labels/a.tif") == scene(1)).all()


def test_inputs_are_told_apart_by_content_and_side_files():
    for folder, seed in (("x", 1), ("y", 2), ("z", 1)):
        save(f"{folder}/c.bmp", scene(seed))
        os.utime(f"{folder}/c.bmp", (0, 0))
    Path("z/c.wld").write_text("1\n0\n0\n-1\n5\n5\n")
    run("pb-lite x/c.bmp -o out")
    for other in ("y", "z"):
        refused(f"pb-lite {other}/c.bmp -o out", "another input")
    Path("z/c.wld").unlink()
    assert "1 skipped" in run("pb-lite z/c.bmp -o out --skip-finished")


def test_a_changed_side_file_or_mask_is_not_finished():
    line = "segment a.png -o out --mask mask.png --skip-finished"
    save("mask.png", scene(0) > 0)
    for size in (1, 2):
        Path("a.pgw").write_text(f"{size}\n0\n0\n-1\n5\n5\n")
        assert "1 done" in run(line)
        assert Hierarchy.load("out/a.npz").place.transform[0] == size
    save("mask.png", scene(0) > 15)
    assert "1 done" in run(line)


def test_cut_and_export_keep_the_hierarchy_and_what_agrees_with_it():
    run("segment a.png -o out --regions 3 --also csv")
    run("export out -o out --regions 3 --to gpkg --to html")
    run("export out -o out --to ucm2")
    assert (
        listing()
        == "a.npz csv/a.csv gpkg/a.gpkg html/a.html labels/a.png pictures/a.png ucm2/a.mat"
    )
    assert "removed the stale csv/a.csv" in run("export out -o out --regions 2 --to geojson")
    assert listing() == "a.npz geojson/a.geojson ucm2/a.mat"
    shutil.copy("out/a.npz", "a.npz")
    run("cut a.npz -o out")
    assert listing() == "a.npz labels/a.png pictures/a.png"


def test_what_was_made_from_a_hierarchy_goes_with_it():
    run("segment a.png -o out")
    run("snap out/a.npz --soft-mask a.png -o out")
    run("pb-lite a.png -o out")
    run("segment a.png -o out --method swa")
    assert listing() == "a.npz a.png labels/a.png pictures/a.png"


def test_results_under_an_inputs_former_names_are_removed():
    Path("in").mkdir()
    tifffile.imwrite("in/s.tif", np.stack([scene(0), scene(1)]))
    run("segment in/s.tif -o out --page 0")
    run("segment in/s.tif -o out --page 1")
    assert sorted(Path("out").glob("*.npz")) == [Path("out/s.page0.npz"), Path("out/s.page1.npz")]
    save("in/s.tif", scene(3))
    run("segment . -o out")
    save("in/s.png", scene(4))
    run("segment in/s.tif -o out")
    assert {path.as_posix() for path in Path().rglob("*.npz")} == {"out/a.npz", "out/s.tif.npz"}


def test_the_users_own_pictures_folder_is_searched_on_every_run():
    save("pictures/p.png", scene(1))
    for count in (2, 3):
        assert f"{count} done" in run("segment . -o .")
        save("pictures/new.png", scene(2))


def test_an_edit_during_the_run_loses_neither_the_edit_nor_the_work(monkeypatch):
    run("segment a.png -o out")
    monkeypatch.setattr(Drafts, "exclude_others", lambda _: save("out/labels/a.png", scene(1)))
    output = run("segment a.png -o out --regions 2", status=1)
    assert (read_values("out/labels/a.png") == scene(1)).all()
    assert read_values(Path(output.split()[-1], "labels/a.png")).max() == 2


def test_a_link_or_an_attribute_table_is_the_users_work():
    run("segment a.png -o out")
    Path("out/labels/a.png.aux.xml").write_text("<PAMDataset><GDALRasterAttributeTable>")
    refused("segment a.png -o out", "attribute table")
    Path("out/labels/a.png.aux.xml").unlink()
    Path("out/labels/a.png").symlink_to(Path("out/labels/a.png").rename("kept.png").absolute())
    refused("segment a.png -o out", "has changed")
    run("segment a.png -o out --regions 2 --overwrite")
    assert read_values("kept.png").max() == 2


def test_an_open_geopackage_is_not_replaced_even_on_request():
    run("segment a.png -o out --also gpkg")
    Path("out/gpkg/a.gpkg-wal").touch()
    for options in ("--also gpkg", ""):
        refused(f"segment a.png -o out --overwrite {options}", "open in another program")


def test_models_and_plots_of_other_data_are_kept():
    run("segment a.png -o out")
    run("cut out -o coarse --regions 2")
    line = "evaluate {} out/labels -o scores --plot scores/plot.svg"
    run(line.format("out"))
    refused(line.format("coarse/labels"), "another input")
    run("evaluate out out/labels -o scores --measures boundaries")
    assert listing("scores") == "eval_bdry.txt eval_bdry_img.txt eval_bdry_thr.txt plot.svg"
    for command in ("train . .", "fit-fragments . . ."):
        refused(f"{command} -o out/a.npz", "out/a.npz", "--overwrite")


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_folder_keeps_working_and_its_record_names_no_path(tmp_path, monkeypatch, move):
    save("mask.png", scene(0) > 0)
    line = "segment {0}/a.png --mask {0}/mask.png -o {0}/out --skip-finished"
    run(line.format(Path.cwd()))
    assert "project" not in Path("out/.hierseg/a.json").read_text()
    monkeypatch.chdir(move(Path.cwd(), tmp_path / "elsewhere"))
    assert "1 skipped" in run(line.format(Path.cwd()))
    save("a.png", scene(1))
    assert "1 done" in run(line.format(Path.cwd()))


def test_skipping_reads_no_file_twice(monkeypatch):
    monkeypatch.setattr(_digests, "_CLOCK_TICK", 0)
    run("segment a.png -o out")
    shutil.copytree("out", "copy")
    run("segment a.png -o copy --skip-finished")
    monkeypatch.setattr("hashlib.file_digest", None)
    for folder in ("out", "copy"):
        assert "1 skipped" in run(f"segment a.png -o {folder} --skip-finished")


@pytest.mark.parametrize("damage", ["{", "[]", '{"receipts": [{}]}', "outside"])
def test_a_bad_record_makes_nothing_ours(damage):
    run("segment a.png -o out")
    record = Path("out/.hierseg/a.json")
    if damage == "outside":
        shutil.copy("out/labels/a.png", "mine.png")
        damage = record.read_text().replace("labels/a.png", "../mine.png")
    record.write_text(damage)
    refused("segment a.png -o out", "no record")


@pytest.mark.skipif(os.name != "posix", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_runs_at_once_leave_the_results_of_one():
    run("segment a.png -o warm")
    kinds = ["png", "tif", "npy"]
    lines = [f"segment a.png -o out --regions {n} --labels {k}" for n, k in enumerate(kinds, 1)]
    with get_context("fork").Pool(len(lines)) as pool:
        pool.map(run, lines * 3, chunksize=1)
    (labels,) = Path("out/labels").iterdir()
    assert read_values(labels).max() == 1 + kinds.index(labels.suffix[1:])
    assert record_files() == ["a.json"]
    assert "1 skipped" in run(f"{lines[kinds.index(labels.suffix[1:])]} --skip-finished")


# Tiled hierarchies

TILED = "segment t.tif -o out --tile-size 64 -q"


@pytest.fixture
def tiles_made(monkeypatch):
    save("t.tif", np.tile(scene(0), (1, 4)))
    made, write = [], TileStore.write
    monkeypatch.setattr(TileStore, "write", lambda *given: (write(*given), made.append(given[1])))
    return made


def test_a_lost_or_damaged_store_is_made_again_from_its_sound_tiles(tiles_made):
    run(TILED)
    whole = contents("out")
    (run_folder,) = Path("out/t.hierseg").glob("run-*")
    for damage, count in (
        ((run_folder / "pieces.zarr/c/0/0").unlink, 1),
        (lambda: (run_folder / "pieces.zarr/c/0/1").write_bytes(b"x"), 1),
        (lambda: (run_folder / "graphs/0.npz").write_bytes(b"PK"), 1),
        (lambda: (run_folder / "pieces.zarr/zarr.json").write_text("{"), 2),
        (Path("out/t.hierseg/tiled-hierarchy.npz").unlink, 0),
        (lambda: shutil.rmtree("out/t.hierseg"), 2),
    ):
        tiles_made.clear()
        damage()
        run(f"{TILED} --skip-finished")
        assert len(tiles_made) == count
        assert contents("out").keys() == whole.keys()
        assert (Hierarchy.load("out/t.hierseg").cut() == read_values("out/labels/t.tif")).all()


def test_export_takes_all_that_segment_writes(tiles_made):
    Path("in/day").mkdir(parents=True)
    tifffile.imwrite("in/day/s.tif", np.stack([scene(0), scene(1)]))
    run("segment in -o out")
    run(f"{TILED} --labels zarr")
    kinds = ("html", "csv", "geojson", "gpkg", "coco", "ucm2")
    run(f"export out -o to!gis --image-suffix tif --to {' --to '.join(kinds)}")
    written = {file.rpartition(".")[0] for file in contents("to!gis")}
    assert written == {f"{k}/{n}" for k in kinds for n in ("t", "day/s.page0", "day/s.page1")}


def test_an_interrupted_run_keeps_its_tiles_and_the_earlier_results(tiles_made, monkeypatch):
    run("segment t.tif -o out")
    before = contents("out")
    with monkeypatch.context() as patch:
        patch.setattr("hierseg.tiled.segment.merge", None)
        run(TILED, status=1)
    assert contents("out") == before
    run(TILED)
    assert sorted(tiles_made) == [0, 1]
    assert not Path("out/t.npz").exists()
    assert record_files() == ["t.json"]


# A table for the whole folder


@dataclass(frozen=True)
class Counting:
    def claim(self, job):
        return job.claim(REGIONS, [f"{rows_folder('all.csv')}/{job.name}.csv"])

    def __call__(self, job, folder):
        rows = f"image,{job.name}\n{job.name},{read_values(job.source)[0, 0]}\n"
        (folder / f"{rows_folder('all.csv')}/{job.name}.csv").write_text(rows)
        return "counted"


def test_a_table_holds_the_rows_of_every_input_in_the_folder():
    def count(*inputs, **options):
        Batch(Path("out"), **options).run(Counting(), find_jobs(list(map(Path, inputs)), {".png"}))
        return list(csv.reader(Path("out/all.csv").read_text().splitlines()))

    for name, value in (("a", 1), ("b", 2)):
        save(f"{name}.png", np.full((9, 9), value, np.uint8))
    count("a.png")
    both = [["image", "a", "b"], ["a", "1", ""], ["b", "", "2"]]
    assert count(".", skip_finished=True) == count("b.png") == both
    Path("out/all.csv").write_text("mine")
    assert count(".", skip_finished=True) == [["mine"]]
    with pytest.raises(FileExistsError, match=r"all\.csv, which has changed"):
        count("a.png")
    assert count("a.png", overwrite=True) == both
    run("segment a.png -o out")
    assert Path("out/all.csv").read_text().split() == ["image,b", "b,2"]
    run("segment b.png -o out")
    assert not Path("out/all.csv").exists()


# A folder that hierseg 0.1.0 wrote, by segment a.png, snap b.png and segment t.tif --tiled


@pytest.fixture
def _first_release():
    with tarfile.open(PROJECT / "tests/data/output_v0.1.tar.gz") as archive:
        archive.extractall(filter="data")


@pytest.mark.usefixtures("_first_release")
def test_a_folder_of_the_first_release_is_taken_over():
    labels = Path("out/labels/a.png").read_bytes()
    run("export out -o out --to geojson")
    run("cut out/a.npz -o out --regions 3")
    assert Path("out/.hierseg/.replaced/labels/a.png").read_bytes() == labels
    run("segment a.png t.tif -o out")
    run("snap b.png --soft-mask rough.png -o out")
    assert listing() == (
        "a.npz confidence/b.png labels/a.png labels/t.png masks/b.png "
        "pictures/a.png pictures/b.png pictures/t.png t.npz"
    )


@pytest.mark.usefixtures("_first_release")
def test_edits_and_other_inputs_are_noticed_in_a_folder_of_the_first_release():
    save("other/b.png", scene(1))
    refused("snap other/b.png --soft-mask rough.png -o out", "another input")
    save("out/labels/a.png", scene(1))
    os.utime("out/labels/a.png", (later := Path("out/.hierseg/a.json").stat().st_mtime + 9, later))
    refused("segment a.png -o out", "labels/a.png, which has changed")
