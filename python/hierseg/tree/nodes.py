"""A hierarchy's regions one at a time, at whatever level they lie."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.types import Bools
from hierseg.tree.protocol import BasinTree


@dataclass(frozen=True, repr=False)
class Node:
    """One region of a `Hierarchy`, from `Hierarchy.node` or `Hierarchy.node_at`.

    Attributes
    ----------
    hierarchy : Hierarchy
    index : int
        The node's row in the hierarchy's `parents`, `heights`, `areas` and `attributes`.
    """

    hierarchy: BasinTree
    index: int

    def __repr__(self) -> str:
        return f"<Node {self.index}: {self.area} pixels, at height {self.height:.3g}>"

    @property
    def height(self) -> float:
        """The height at which the node forms."""
        return float(self.hierarchy.heights[self.index])

    @property
    def area(self) -> int:
        """The number of pixels."""
        return int(self.hierarchy.areas[self.index])

    @property
    def box(self) -> tuple[int, ...]:
        """The first row and column, then one past the last."""
        return tuple(self.hierarchy.boxes[self.index].tolist())

    @property
    def parent(self) -> Node | None:
        """The node that this one merges into; None for a root."""
        parent = int(self.hierarchy.parents[self.index])
        return None if parent == self.index else Node(self.hierarchy, parent)

    @property
    def children(self) -> tuple[Node, ...]:
        """The two nodes that merge into this one; none for a basin."""
        join = self.index - self.hierarchy.n_basins
        children = self.hierarchy.tree.children[join].tolist() if join >= 0 else []
        return tuple(Node(self.hierarchy, child) for child in children)

    @property
    def mask(self) -> Bools:
        """(H, W), true on the node's pixels."""
        table = np.append(False, self.hierarchy.tree.leaves_under(self.index))
        return self.hierarchy.paint(table.astype(np.int32)) > 0


def as_pixels(pixels: ArrayLike, name: str, shape: tuple[int, ...]) -> NDArray[np.intp]:
    """Check (..., axes) positions in an image or a volume, and take the nearest pixels.

    Examples
    --------
    >>> as_pixels([-0.3, 2.5], "centroid", (4, 4)).tolist()
    [0, 3]
    """
    array = np.asarray(pixels)
    if array.dtype == object:  # as is a row of a table that has a column of text
        array = np.array(array.tolist())
    if array.dtype.kind not in "iuf" or array.shape[-1:] != (len(shape),):
        axes = ", ".join(("plane", "row", "column")[-len(shape) :])
        raise TypeError(f"{name} must be ({axes}) in numbers, not {pixels!r}")
    nearest = np.floor(array + 0.5) if array.dtype.kind == "f" else array
    outside = array[~((nearest >= 0) & (nearest < shape)).all(axis=-1)]
    if len(outside):
        raise ValueError(f"{name} {tuple(outside[0].tolist())} lies outside the shape {shape}")
    return nearest.astype(np.intp)
