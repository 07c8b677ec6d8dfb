"""The pixels of a hierarchy, which may be in memory or on disk."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.checks import as_labels
from hierseg._base.types import Bools, Doubles, Floats, Ints, frozen
from hierseg._space.areas import PixelAreas
from hierseg.tree import Tree


class Basins(Protocol):
    """The finest regions, numbered from 1. Arrays of the image's size may be Dask's."""

    @property
    def labels(self) -> Ints: ...

    def areas(self) -> NDArray[np.int64]:
        """Return each basin's number of pixels."""

    def map_areas(self, pixels: PixelAreas) -> Doubles:
        """Return each basin's area on the map."""

    def boxes(self) -> NDArray[np.int64]:
        """Return each basin's first index along each axis, then one past its last."""

    def at(self, pixels: NDArray[np.intp]) -> Ints:
        """Return the labels at (..., axes) positions."""

    def paint(self, table: Ints) -> Ints:
        """Return ``table[labels]``."""

    def regrouped(self, table: Ints) -> "Basins":
        """Return the basins whose labels are ``table[labels]``."""

    def ucm2(self, tree: Tree) -> Floats:
        """Draw the heights of a tree over these basins on the cracks between them."""

    def boundaries(self, tree: Tree) -> Floats:
        """Return the corners of `ucm2` that lie below and to the right of the pixels."""

    def near(self, leaves: Bools) -> "BasinsInMemory":
        """Load a part of the labels that holds the marked basins and the pixels around them."""

    def in_memory(self) -> "BasinsInMemory":
        """Load all the labels, if they are not too many."""


@dataclass(frozen=True, eq=False)
class BasinsInMemory:
    """`Basins` in an array that nobody else holds, and that is known to fit its tree."""

    labels: Ints

    def __post_init__(self) -> None:
        vars(self)["labels"] = frozen(np.ascontiguousarray(self.labels))

    def __reduce__(self) -> tuple[Any, ...]:
        return BasinsInMemory, (self.labels,)

    @classmethod
    def checked(cls, basins: ArrayLike, n_basins: int) -> Self:
        """Copy an image or a volume that should use each label from 1 to `n_basins`."""
        labels = np.array(as_labels(basins, "basins", ndim=(2, 3)), order="C")
        if labels.max() != n_basins:
            raise ValueError(f"basins go up to {labels.max()}, but the tree has {n_basins}")
        if n_basins > labels.size or not _core.partition.areas(labels).all():
            raise ValueError(f"basins must use every label from 1 to {n_basins}")
        return cls(labels)

    def check_joins(self, tree: Tree) -> None:
        """Refuse a tree that would make regions of parts that lie apart."""
        pairs = _core.partition.Borders(self.labels).pairs()
        key = np.array([tree.n_leaves, 1], np.int64)
        do_touch = np.isin(np.sort(tree.joins, axis=1) @ key, pairs @ key)
        if not do_touch.all():
            first, second = tree.joins[do_touch.argmin()].tolist()
            raise ValueError(
                f"join {do_touch.argmin()} unites the leaves {first} and {second}, but the basins "
                f"{first + 1} and {second + 1} do not touch; name two basins that share a side, "
                "or build the tree with Tree.from_parents"
            )

    def areas(self) -> NDArray[np.int64]:
        return self._areas

    def map_areas(self, pixels: PixelAreas) -> Doubles:
        return pixels.of_regions(self.labels, self.areas())

    def boxes(self) -> NDArray[np.int64]:
        return self._boxes

    # Kept, since a hierarchy shares its basins with its corrected copies.
    @cached_property
    def _areas(self) -> NDArray[np.int64]:
        return frozen(_core.partition.areas(self.labels))

    @cached_property
    def _boxes(self) -> NDArray[np.int64]:
        return frozen(_core.partition.measure(self.labels).boxes)

    def at(self, pixels: NDArray[np.intp]) -> Ints:
        return np.asarray(self.labels[*np.moveaxis(pixels, -1, 0)])

    def paint(self, table: Ints) -> Ints:
        return _core.partition.relabel(self.labels, table)

    def regrouped(self, table: Ints) -> "BasinsInMemory":
        return BasinsInMemory(self.paint(table))

    def ucm2(self, tree: Tree) -> Floats:
        return self._contour_map(tree, only_corners=False)

    def boundaries(self, tree: Tree) -> Floats:
        return self._contour_map(tree, only_corners=True)

    def _contour_map(self, tree: Tree, *, only_corners: bool) -> Floats:
        joins, heights = tree.joins, tree.join_heights
        # Each row has a cost of its own, so a column is drawn lying down.
        axes = (1, 0) if self.labels.shape[1] == 1 else (0, 1)
        labels = self.labels.transpose(axes)
        drawn = _core.tree.contour_map(labels, tree.n_leaves, joins, heights, only_corners)
        return drawn.transpose(axes)

    def near(self, leaves: Bools) -> Self:
        return self

    def in_memory(self) -> Self:
        return self
