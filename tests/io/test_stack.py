"""Volumes in files."""

import pickle

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from hierseg import Place, read_volume
from hierseg.export import write_zarr
from hierseg.io import count_volumes, write_labels
from hierseg.io.stack import has_depth, open_stack
from volume_scenes import SPACING, save_imagej

TZCYX = np.random.default_rng(0).integers(0, 4000, (2, 5, 2, 12, 14), np.uint16)
VOLUME = TZCYX[0, :, 0]


def save_ome(path):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 1000}
    notes = {"axes": "CZTYX", "PhysicalSizeZUnit": "nm", **sizes}
    tifffile.imwrite(path, TZCYX.transpose(2, 1, 0, 3, 4), ome=True, metadata=notes)


def save_ome_zarr(path):
    axes = [{"name": "t"}, {"name": "c"}, *({"name": a, "unit": "micrometer"} for a in "zyx")]
    level = {"path": "0", "coordinateTransformations": [{"scale": [9, 1, *SPACING]}]}
    attributes = {"multiscales": [{"axes": axes, "datasets": [level]}]}
    group = zarr.create_group(path, attributes=attributes, zarr_format=2)
    group.create_array("0", data=TZCYX.swapaxes(1, 2), chunks=(1, 1, 3, 8, 8))


@pytest.mark.parametrize(
    "save", [save_ome, save_ome_zarr, lambda path: save_imagej(path, TZCYX, "TZCYX")]
)
def test_depth_time_and_channels_are_told_apart(save, tmp_path):
    save(path := tmp_path / "a")
    assert has_depth(path)
    assert count_volumes(path) == 2
    volume = read_volume(path, time=1)
    assert_array_equal(volume, np.moveaxis(TZCYX[1], 1, -1))
    assert_allclose(volume.spacing, SPACING)
    assert volume.unit == "um"
    stack = pickle.loads(pickle.dumps(open_stack(path, time=1, bands=1)))
    assert_array_equal(stack.read(np.s_[1:4, 3:, :9]), volume[1:4, 3:, :9, 1:])
    with pytest.raises(ValueError, match="2 volumes"):
        read_volume(path)


def save_by_page(path):
    with tifffile.TiffWriter(path) as writer:
        for plane in VOLUME:
            writer.write(plane)


def save_npy(path):
    with path.open("wb") as file:
        np.save(file, VOLUME)


@pytest.mark.parametrize(
    "save",
    [
        save_npy,
        save_by_page,
        lambda path: tifffile.imwrite(path, VOLUME),
        lambda path: tifffile.imwrite(path, VOLUME, imagej=True),
        lambda path: save_imagej(path, VOLUME, "TYX"),
    ],
)
def test_pages_of_any_kind_can_be_a_volume(save, tmp_path):
    save(path := tmp_path / "a")
    assert not has_depth(path)
    assert_array_equal(read_volume(path), VOLUME)


def test_what_is_no_volume_is_refused(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", VOLUME[0])
    with pytest.raises(ValueError, match="one plane"):
        read_volume(path)
    tifffile.imwrite(path, VOLUME[0, :6], append=True)
    with pytest.raises(ValueError, match="differ in size"):
        read_volume(path)
    tifffile.imwrite(path, TZCYX[0])
    with pytest.raises(ValueError, match="calls none its depth"):
        read_volume(path)
    assert_array_equal(read_volume(path, channel_axis=1), np.moveaxis(TZCYX[0], 1, -1))


def test_the_spacing_follows_slices(tmp_path):
    save_imagej(tmp_path / "a.tif", TZCYX[0], "ZCYX")
    volume = pickle.loads(
        pickle.dumps(read_volume(tmp_path / "a.tif", nodata=VOLUME[1, 2, 3], bands=0))
    )
    assert volume.mask[1, 2, 3]
    assert (volume[::2, :, ::3] / 2).spacing == (2, 0.5, 1.5)
    assert volume[1:].is_volume
    assert (volume[2].spacing, volume[2].is_volume) == ((0.5, 0.5), False)
    for other in (volume[:, 2], volume.T, volume.max(axis=0), volume[None]):
        assert (other.spacing, other.is_volume) == (None, False)


@pytest.mark.parametrize("place", [Place(), Place(spacing=(3, 0.5, 0.25), unit="um")])
@pytest.mark.parametrize(("name", "gain"), [("a.tif", 1), ("a.tif", 1000), ("a.zarr", 1)])
def test_labels_come_back_with_their_depth(name, gain, place, tmp_path):
    labels, path = VOLUME[:3, :, :4].astype(np.int32) * gain, tmp_path / name
    write = write_zarr if path.suffix == ".zarr" else write_labels
    for given in (labels, da.from_array(labels, chunks=(2, 7, 3))):
        write(path, given, place=place)
        assert has_depth(path)
        assert_array_equal(read_volume(path), labels)
        assert read_volume(path).place == place
    with pytest.raises(ValueError, match="only one plane"):
        write_labels(tmp_path / "a.png", labels)
