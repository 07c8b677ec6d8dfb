"""Contour maps and MATLAB files."""

import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage
from scipy.io import loadmat, savemat

from hierseg.berkeley import from_ucm2, read_ucm2, write_ucm2
from shared_data import dataset
from strategies import hierarchies


def same_partition(a, b):
    n_pairs = np.unique([a.ravel(), b.ravel()], axis=1).shape[1]
    return n_pairs == len(np.unique(a)) == len(np.unique(b))


@given(hierarchies())
def test_a_contour_map_survives_a_file(tmp_path, hierarchy):
    write_ucm2(hierarchy, tmp_path / "no_suffix")
    rebuilt = read_ucm2(tmp_path / "no_suffix")
    np.testing.assert_array_equal(rebuilt.ucm2(), hierarchy.ucm2())
    np.testing.assert_array_equal(rebuilt.basins == 0, hierarchy.basins == 0)
    assert same_partition(rebuilt.cut(threshold=1), hierarchy.cut(threshold=1))


@given(hierarchies(masked=False))
def test_cuts_survive_a_contour_map(hierarchy):
    rebuilt = from_ucm2(hierarchy.ucm2())
    for threshold in (0, 0.3, 0.5, 1):
        assert same_partition(rebuilt.cut(threshold=threshold), hierarchy.cut(threshold=threshold))


def test_berkeleys_own_file_is_cut_and_written_as_berkeley_does(tmp_path):
    path = dataset("bsds_bench_demo") / "ucm2/2018.mat"
    ucm2, hierarchy = loadmat(path)["ucm2"], read_ucm2(path)
    for threshold in (0, 0.1, 0.4):
        expected = ndimage.label(ucm2 <= threshold, np.ones((3, 3)))[0][1::2, 1::2]
        assert same_partition(hierarchy.cut(threshold=threshold), expected)
    write_ucm2(hierarchy, tmp_path / "copy.mat")
    copy = loadmat(tmp_path / "copy.mat")["ucm2"]
    assert copy.dtype == ucm2.dtype
    np.testing.assert_allclose(copy, ucm2, atol=1e-7)


def test_bytes_stand_for_heights_up_to_one():
    heights = from_ucm2(np.uint8([[0, 0, 51, 0, 255, 0, 0]] * 3)).tree.join_heights
    assert heights.tolist() == pytest.approx([0.2, 1])


@pytest.mark.parametrize(
    ("ucm2", "message"),
    [
        (np.zeros((4, 5)), "no contour map"),
        (np.ones((5, 5)), "from_edges"),
        ([[0, 0, 7.0, 0, 0]] * 3, "rescale"),
        ([[0, 0, np.nan, 0, 0]] * 3, "nan"),
    ],
)
def test_other_arrays_are_refused(ucm2, message):
    with pytest.raises(ValueError, match=message):
        from_ucm2(ucm2)


def test_unusable_files_are_named(tmp_path):
    path = tmp_path / "bad.mat"
    savemat(path, {"edges": np.eye(3)})
    with pytest.raises(ValueError, match=r"bad\.mat holds no variable named ucm2"):
        read_ucm2(path)
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400))
    with pytest.raises(ValueError, match=r"bad\.mat is a MATLAB 7\.3 file"):
        read_ucm2(path)
    write_ucm2(from_ucm2([[0, 0, 0.5, 0, 0]] * 3), path)
    whole = path.read_bytes()
    for length in range(0, len(whole) - 8, 7):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"bad\.mat"):
            read_ucm2(path)
