"""The saved hierarchy: round trips, old files, and files that are damaged or hostile."""

import io
import json
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from hierseg import Hierarchy, Provenance
from hierseg._base.files import atomic_path
from hierseg.hierarchy import Correction
from mutations import mutated_bytes
from strategies import hierarchies

# Never write this file again: it stands for the files that users already have.
VERSION_1 = Path(__file__).parents[1] / "data" / "hierarchy_v1.npz"


def members():
    with zipfile.ZipFile(VERSION_1) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, changes, compression=zipfile.ZIP_DEFLATED):
    """Write the version 1 file with other members, and checksums that match them."""
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in (members() | changes).items():
            if content is not None:
                archive.writestr(name, content)
    return path


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def npy_claiming(shape):
    fields = {"descr": "<i4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), fields)
    return buffer.getvalue()


def header(**changes):
    return {"header.json": json.dumps(json.loads(members()["header.json"]) | changes)}


@given(hierarchies())
def test_what_is_saved_loads_and_saves_to_the_same_bytes(tmp_path, hierarchy):
    hierarchy.save(first := tmp_path / "no suffix is added")
    loaded = Hierarchy.load(str(first))
    for name in ("basins", "parents", "heights"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(hierarchy, name), strict=True)
    loaded.save(second := tmp_path / "second.npz")
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("resave", [False, True])
def test_version_1_opens(tmp_path, resave):
    hierarchy = Hierarchy.load(VERSION_1)
    if resave:
        hierarchy.save(tmp_path / "again.npz")
        hierarchy = Hierarchy.load(tmp_path / "again.npz")
    assert hierarchy.basins.tolist() == [[1, 1, 2, 0], [3, 3, 2, 0], [0, 0, 0, 4]]
    assert hierarchy.parents.tolist() == [4, 5, 4, 3, 5, 5]
    assert hierarchy.heights.tolist() == [0, 0, 0, 0, 0.25, 0.75]
    assert hierarchy.attributes["color"][5].tolist() == [0.625, 0.625, 0.625]
    assert hierarchy.attributes["größe/px"].tolist() == [2, 2, 2, 1, 4, 6]
    transform = (10, 0, 500_000, 0, -10, 4_000_000)
    assert hierarchy.provenance == Provenance("gpb", "0a1b", 0.5, 0.3, "EPSG:32633", transform)


@pytest.mark.parametrize("resave", [None, "folder", "file.npz"])
def test_a_tiled_version_1_opens(tmp_path, resave):
    hierarchy = Hierarchy.load(VERSION_1.with_name("tiled_v1.hierseg"))
    if resave:
        hierarchy.save(tmp_path / resave)
        hierarchy = Hierarchy.load(tmp_path / resave)
    assert hierarchy.is_tiled == (resave != "file.npz")
    assert hierarchy.areas[:6].tolist() == [2722, 1246, 1258, 362, 722, 346]
    assert hierarchy.boxes[-1].tolist() == [0, 0, 80, 96]
    assert hierarchy.heights[-1] == np.float32(0.76360214)
    assert hierarchy.attributes["color"][-1] == np.float32(0.19930713)
    labels = np.asarray(hierarchy.cut(n_regions=2))
    assert np.bincount(labels.ravel()).tolist() == [1024, 5398, 1258]
    place = "EPSG:32633", (2, 0, 500_000, 0, -2, 4_000_000)
    assert hierarchy.provenance == Provenance(
        "learned", "886dc9c2", 1, float(np.float32(0.39)), *place
    )


def test_a_version_1_file_opens_though_its_joins_do_not_touch(tmp_path):
    apart = zipped(tmp_path / "apart.npz", {"joins.npy": npy(np.int32([[0, 3], [0, 1]]))})
    assert Hierarchy.load(apart).cut(threshold=0.5)[2, 3] == 1


def test_corrections_and_place_are_saved(tmp_path):
    old = Hierarchy.load(VERSION_1)
    provenance = Provenance(spacing=(0.5, 0.25), unit="µm", model_kind="objects")
    corrections = (Correction("merge", ((0, 0), (1, 0))), Correction("discard", ((2, 3),)))
    Hierarchy(old.basins, old.tree, provenance, corrections).save(tmp_path / "new.npz")
    loaded = Hierarchy.load(tmp_path / "new.npz")
    assert (loaded.provenance, loaded.corrections) == (provenance, corrections)


def test_numpy_opens_the_file_without_pickle():
    with np.load(VERSION_1, allow_pickle=False) as archive:
        assert archive["joins"].tolist() == [[0, 2], [0, 1]]


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    (path := tmp_path / "kept.npz").write_bytes(b"old")
    hierarchy = Hierarchy.load(VERSION_1)
    monkeypatch.setattr(zipfile.ZipFile, "writestr", fail)
    with pytest.raises(failure):
        hierarchy.save(path)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"kept.npz": b"old"}


@pytest.mark.parametrize(("name", "message"), [("absent/a", "no folder"), (".", "is a folder")])
def test_a_target_that_cannot_be_a_file_is_named(tmp_path, name, message):
    with pytest.raises(OSError, match=message), atomic_path(tmp_path / name):
        pass


HOSTILE = {
    "needs a newer hierseg": header(version=3),
    "kind must be one of": header(corrections=[{"kind": "paint", "pixels": []}]),
    "holds a model": header(kind="model"),
    "n_basins must be from": header(n_basins=2**29),
    "name must be text": header(attributes=[1]),
    "lacks a part.*joins": {"joins.npy": None},
    "lacks a part.*header": {"header.json": None},
    "recursion": {"header.json": "[" * 100_000},
    "Expecting value": {"header.json": " " * 2**25 + "{}"},
    "basins.npy does not match": {"basins.npy": npy_claiming((2**20, 2**20))},
    "heights.npy does not match": {"heights.npy": npy(np.array([print]))},
    "basins go up to": {"basins.npy": npy(np.full((3, 4), 2**31 - 1))},
    "inside one region": {"joins.npy": npy([[0, 1], [1, 0]])},
}


@pytest.mark.parametrize("message", HOSTILE)
def test_a_hostile_file_is_refused_in_little_memory(tmp_path, message):
    path = zipped(tmp_path / "hostile.npz", HOSTILE[message])
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"hostile.npz .*{message}"):
            Hierarchy.load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_sizes_beyond_what_deflate_can_hold_are_refused(tmp_path):
    with pytest.raises(ValueError, match="compressed in an unknown way"):
        Hierarchy.load(zipped(tmp_path / "bzip.npz", {}, zipfile.ZIP_BZIP2))
    with zipfile.ZipFile(zipped(tmp_path / "liar.npz", {"basins.npy": None}), "a") as archive:
        archive.writestr("basins.npy", claim := npy_claiming((2**15, 2**14)))
        archive.getinfo("basins.npy").file_size = len(claim) + 2**31
    with pytest.raises(ValueError, match="more than its size allows"):
        Hierarchy.load(tmp_path / "liar.npz")


@pytest.mark.filterwarnings("ignore")  # NumPy remarks on odd headers
def test_fuzzed_files_are_refused_or_work(tmp_path):
    rng, path, parts = np.random.default_rng(0), tmp_path / "fuzzed.npz", members()
    refused = 0
    for attempt in range(1200):
        if attempt % 3:
            name = rng.choice(list(parts))
            zipped(path, {name: mutated_bytes(parts[name], rng)})
        else:
            path.write_bytes(mutated_bytes(VERSION_1.read_bytes(), rng))
        try:
            hierarchy = Hierarchy.load(path)
        except ValueError:
            refused += 1
        else:
            assert hierarchy.cut(n_regions=2, min_area=2).shape == hierarchy.boundaries().shape
    assert 600 < refused < 1200
