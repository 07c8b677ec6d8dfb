"""Segmentation from a few scribbles."""

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_labels
from hierseg._base.types import Ints
from hierseg.propagate.dots import dot_by_dot, find_dots
from hierseg.propagate.graph import BasinGraph
from hierseg.tree import BasinTree

__all__ = ["propagate"]


def propagate(
    hierarchy: BasinTree, scribbles: ArrayLike, *, previous: ArrayLike | None = None
) -> Ints:
    """Give every pixel one of the labels that a user has drawn.

    Parameters
    ----------
    hierarchy : Hierarchy
        Its attribute ``"color"`` is used if it has one.
    scribbles : (H, W) or (D, H, W) array_like of int
        0 is unmarked. Any other numbers are labels; the background needs one too.
    previous : array_like of int, optional
        The result before the latest marks were added. A new dot then changes only the patch
        around it. Scribbles keep no order, so without this, that of the dots must be guessed.

    Returns
    -------
    labels : ndarray of int32
        The scribbles' own numbers, which marked pixels keep. 0 on masked pixels, and on a mask's
        islands that hold no mark.

    Examples
    --------
    >>> from hierseg import Hierarchy
    >>> from hierseg.tree import Tree
    >>> tree = Tree(4, joins=[[0, 1], [2, 3], [1, 2]], join_heights=[0.1, 0.2, 0.9])
    >>> Hierarchy(np.array([[1, 2, 3, 4]]), tree).propagate([[7, 0, 0, 3]])
    array([[7, 7, 3, 3]], dtype=int32)
    """
    if np.ndim(scribbles) == len(hierarchy.shape) + 1:
        raise ValueError(
            f"scribbles of shape {np.shape(scribbles)} must be one label a pixel, not colours; "
            "number the colours from 1, with 0 for unmarked"
        )
    drawn = as_labels(scribbles, "scribbles", hierarchy.shape)
    basins, leaves, marks = _core.tree.seed_basins(np.asarray(hierarchy.basins), drawn)
    if not marks.any():
        raise ValueError("scribbles mark no pixel outside the mask; draw with labels from 1")
    numbers = np.union1d(marks, np.int32(0))
    seeds = np.searchsorted(numbers, marks).astype(np.int32)
    graph = BasinGraph(hierarchy, basins, leaves)
    before = None
    if previous is not None:
        held = np.zeros(len(seeds) + 1, np.int32)
        held[basins] = as_labels(previous, "previous", hierarchy.shape)
        if np.array_equal(np.union1d(held[1:], 0), numbers):  # a new label starts afresh
            before = np.searchsorted(numbers, held[1:]).astype(np.int32)
    classes = dot_by_dot(graph, seeds, *find_dots(graph, basins, drawn, seeds), before)
    return _core.partition.relabel(basins, numbers[np.append(0, classes)])
