"""Berkeley's ultrametric contour maps, and the MATLAB files in which the BSDS keeps its data."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.checks import as_mask, as_real_array
from hierseg._base.files import atomic_path
from hierseg._base.types import Bools, Floats, PathLike
from hierseg.hierarchy import BasinsInMemory, Hierarchy, assemble
from hierseg.provenance import Provenance
from hierseg.tree import Tree

__all__ = ["from_ucm2", "read_ucm2", "write_ucm2"]

_MASK = "hierseg_mask"  # the variable that we store beside ucm2


def from_ucm2(ucm2: ArrayLike, *, mask: ArrayLike | None = None) -> Hierarchy:
    """Build the hierarchy that an ultrametric contour map draws; the inverse of `Hierarchy.ucm2`.

    Parameters
    ----------
    ucm2 : (2H + 1, 2W + 1) array_like
        Odd rows and columns are pixels and hold 0. The cracks between them hold heights in
        [0, 1], or 0 to 255 as uint8. Two regions merge at the weakest crack between them.
    mask : (H, W) array_like of bool, optional
        False on the pixels to leave out, which a contour map itself draws as regions.

    Examples
    --------
    >>> hierarchy = from_ucm2([[0, 0, 0.2, 0, 0.9, 0, 0]] * 3)
    >>> hierarchy.cut(threshold=0.5)
    array([[1, 1, 2]], dtype=int32)
    """
    cells = as_ucm2(ucm2)
    is_open = np.zeros(cells.shape, np.int32)
    is_open[1:-1, 1:-1] = cells[1:-1, 1:-1] == 0
    is_open[::2, ::2] = 0
    if mask is not None:
        rows, columns = np.nonzero(~as_mask(mask, "mask", cells[1::2, 1::2].shape))
        for down, right in ((1, 1), (0, 1), (2, 1), (1, 0), (1, 2)):  # a pixel and its cracks
            is_open[2 * rows + down, 2 * columns + right] = 0
    basins = np.ascontiguousarray(_core.partition.connected_components(is_open)[1::2, 1::2])
    sides = [
        (basins[:, :-1], basins[:, 1:], cells[1::2, 2:-1:2]),
        (basins[:-1], basins[1:], cells[2:-1:2, 1::2]),
    ]
    pairs, heights = [], []
    for before, after, cracks in sides:
        parted = np.nonzero((before != after) & (before > 0) & (after > 0))
        pairs.append(np.column_stack([before[parted], after[parted]]) - 1)
        heights.append(cracks[parted])
    all_pairs, all_heights = np.concatenate(pairs), np.concatenate(heights)
    tree = Tree.from_ranked_pairs(int(basins.max()), all_pairs, all_heights, all_heights)
    return assemble(BasinsInMemory(basins), tree, Provenance(method="ucm2"))


def read_ucm2(path: PathLike) -> Hierarchy:
    """Read the variable ``ucm2`` of a MATLAB file as a hierarchy, with any mask that we stored.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_ucm2(from_ucm2([[0, 0, 0.5, 0, 0]] * 3), f"{folder}/pair.mat")
    ...     read_ucm2(f"{folder}/pair.mat")
    <Hierarchy of 1x2: 2 basins, by ucm2>
    """
    _, ucm2 = read_variable(path, "ucm2")
    return from_ucm2(as_ucm2(ucm2, f"ucm2 in {path}"), mask=read_mask(path, ucm2))


def write_ucm2(hierarchy: Hierarchy, path: PathLike) -> None:
    """Write a hierarchy to exactly `path` as the MATLAB file that Berkeley's tools read.

    A contour map cannot hold a mask, so one is stored beside it, as ``hierseg_mask``, which is true
    on the pixels that count. See `read_ucm2` for an example.
    """
    from scipy.io import savemat

    if not isinstance(hierarchy, Hierarchy):
        raise TypeError(f"hierarchy must be a Hierarchy, not {type(hierarchy).__name__}")
    variables: dict[str, Any] = {"ucm2": np.asarray(hierarchy.ucm2(), np.float64)}
    if not (mask := np.asarray(hierarchy.basins > 0)).all():
        variables[_MASK] = mask
    with atomic_path(path) as draft:
        savemat(draft, variables, appendmat=False, do_compression=True)


def as_ucm2(ucm2: ArrayLike, name: str = "ucm2") -> Floats:
    """Check an ultrametric contour map."""
    array = as_real_array(ucm2, name, ndim=(2,))
    if any(side < 3 or side % 2 == 0 for side in array.shape) or array[1::2, 1::2].any():
        raise ValueError(
            f"{name} of shape {array.shape} is no contour map, which has shape (2H + 1, 2W + 1) "
            "and 0 at odd rows and columns; for an edge map, use hierseg.from_edges"
        )
    full_scale = 255 if array.dtype == np.uint8 and array.max() > 1 else 1
    low, high = array.min(), array.max()
    if not 0 <= low <= high <= full_scale:
        raise ValueError(f"{name} must lie in [0, 1], but goes from {low} to {high}; rescale it")
    return array.astype(np.float32, order="C") / np.float32(full_scale)


def read_mask(path: PathLike, ucm2: NDArray[Any]) -> Bools | None:
    """Return the mask that `write_ucm2` stored beside a contour map, if any."""
    mask, shape = _load(path, _MASK).get(_MASK), tuple(side // 2 for side in ucm2.shape)
    return None if mask is None else as_mask(mask, f"{_MASK} in {path}", shape)


def read_variable(path: PathLike, *names: str) -> tuple[str, NDArray[Any]]:
    """Return the first of `names` that a MATLAB file holds, and its value."""
    variables = _load(path, *names)
    for name in names:
        if name in variables:
            return name, np.asarray(variables[name])
    raise ValueError(f"{path} holds no variable named {' or '.join(names)}")


def _load(path: PathLike, *names: str) -> dict[str, Any]:
    from scipy.io import loadmat

    with Path(path).open("rb") as file:
        try:
            return dict(loadmat(file, variable_names=names))  # type: ignore[arg-type]
        except NotImplementedError as error:
            raise ValueError(f"{path} is a MATLAB 7.3 file; save it with '-v7'") from error
        except Exception as error:  # SciPy meets damage with errors of a dozen types
            raise ValueError(f"{path} is not a readable MATLAB file: {error}") from error
