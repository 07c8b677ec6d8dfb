"""The result of a segmentation: basins, and the tree in which they merge."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._checks import as_count, as_labels, as_number
from hierseg._files import Arrays, Header, read_archive, write_archive
from hierseg._types import Floats, Ints, PathLike
from hierseg.provenance import Provenance
from hierseg.tree import Tree, frozen

if TYPE_CHECKING:
    from hierseg.snap import FigureGround

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Nested partitions of an image into 4-connected regions. It never changes.

    Attributes
    ----------
    basins : (H, W) ndarray of int32
        The finest regions, numbered from 1; 0 is masked out.
    tree : Tree
        The order and heights at which they merge.
    provenance : Provenance
        The method, model, working scale and georeferencing.

    Examples
    --------
    >>> tree = Tree(3, joins=[[0, 1], [1, 2]], join_heights=[0.2, 0.9])
    >>> hierarchy = Hierarchy(np.array([[1, 2, 3]]), tree)
    >>> hierarchy.cut(n_regions=2)
    array([[1, 1, 2]], dtype=int32)
    """

    basins: Ints
    tree: Tree
    provenance: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        basins = np.array(as_labels(self.basins, "basins"), order="C")
        if basins.max() != self.n_basins:
            raise ValueError(f"basins go up to {basins.max()}, but the tree has {self.n_basins}")
        vars(self)["basins"] = frozen(basins)

    def __repr__(self) -> str:
        height, width = self.shape
        method = self.provenance.method
        return f"<{type(self).__name__} of {height}x{width}: {self.n_basins} basins, by {method}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Hierarchy, (self.basins, self.tree, self.provenance)

    @property
    def shape(self) -> tuple[int, int]:
        """The image's (H, W)."""
        return self.basins.shape[0], self.basins.shape[1]

    @property
    def n_basins(self) -> int:
        """The number of leaves. Node ``i < n_basins`` is the basin labelled ``i + 1``."""
        return self.tree.n_leaves

    @property
    def parents(self) -> Ints:
        """Each node's parent; a root is its own."""
        return self.tree.parents

    @property
    def heights(self) -> Floats:
        """The height in [0, 1] at which each node forms."""
        return self.tree.heights

    @property
    def attributes(self) -> Mapping[str, NDArray[Any]]:
        """Named values with a row for each node."""
        return self.tree.attributes

    @cached_property
    def areas(self) -> NDArray[np.int64]:
        """The number of pixels in each node."""
        return frozen(self.tree.accumulate(self._basin_areas()).astype(np.int64))

    def cut(
        self, *, n_regions: int | None = None, threshold: float | None = None, min_area: float = 0
    ) -> Ints:
        """Return one level as a label image.

        With neither `n_regions` nor `threshold`, cut at the method's default threshold.

        Parameters
        ----------
        n_regions : int, optional
            Exactly this many regions, but no fewer than the mask has islands, and no more than
            the basins and `min_area` allow.
        threshold : float, optional
            Remove every boundary of at most this height.
        min_area : float
            Merge regions of fewer pixels into the neighbour behind their weakest border.

        Returns
        -------
        labels : (H, W) ndarray of int32
            Regions numbered from 1; 0 is masked out.
        """
        table = self.cut_table(n_regions=n_regions, threshold=threshold, min_area=min_area)
        return self._paint(table)

    def cut_table(
        self, *, n_regions: int | None = None, threshold: float | None = None, min_area: float = 0
    ) -> Ints:
        """Return each basin label's region in a cut: ``cut_table()[basins]`` is ``cut()``."""
        if n_regions is not None and threshold is not None:
            raise ValueError(f"give n_regions ({n_regions}) or threshold ({threshold}), not both")
        tree = self.tree
        joined = np.zeros(len(tree.joins), np.bool_)
        if as_number(min_area, "min_area", minimum=0) > 1:
            joined = self.areas[tree.children].min(axis=1) < min_area
        if n_regions is None:
            level = self.default_threshold if threshold is None else threshold
            joined |= tree.join_heights <= np.float32(min(as_number(level, "threshold"), 1))
        else:
            excess = self.n_basins - int(joined.sum()) - as_count(n_regions, "n_regions")
            joined[np.flatnonzero(~joined)[: max(excess, 0)]] = True
        return _core.tree.region_table(self.n_basins, tree.joins.compress(joined, axis=0))

    @property
    def default_threshold(self) -> float:
        """Where ``cut()`` cuts when told nothing."""
        recorded = self.provenance.default_threshold
        return float(self.heights.max(initial=0)) / 2 if recorded is None else recorded

    def ucm2(self) -> Floats:
        """Return Berkeley's ultrametric contour map, of shape (2H + 1, 2W + 1).

        Odd rows and columns are pixels, which hold 0. The cracks between them hold the height
        at which their two sides merge, and 1 along the rim of the mask.
        """
        return _core.tree.ucm2(self.basins, self.n_basins, self.tree.joins, self.tree.join_heights)

    def boundaries(self) -> Floats:
        """Return the (H, W) boundary strength that the BSDS benchmark scores."""
        return self.ucm2()[2::2, 2::2].copy()

    def snap(self, soft_mask: ArrayLike, **options: Any) -> FigureGround:
        """Snap a coarse object mask to the hierarchy's boundaries; see `hierseg.snap.snap`."""
        from hierseg.snap import snap

        return snap(self, soft_mask, **options)

    def save(self, path: PathLike) -> None:
        """Write the hierarchy to exactly `path`, in one step, as a versioned ``.npz`` file."""
        header, arrays = pack_tree(self.tree, self.provenance)
        write_archive(path, "hierarchy", FORMAT_VERSION, header, {"basins": self.basins, **arrays})

    @staticmethod
    def load(path: PathLike) -> Hierarchy:
        """Read what `save` or `hierseg.segment_tiled` wrote."""
        if Path(path).is_dir():
            from hierseg.tiled import load_tiled

            return load_tiled(path)
        with read_archive(path, "hierarchy", FORMAT_VERSION) as (header, arrays):
            return Hierarchy(arrays["basins"], *unpack_tree(header, arrays, arrays["basins"].size))

    # A hierarchy that keeps its basins on disk overrides these two.

    def _basin_areas(self) -> NDArray[np.int64]:
        return np.bincount(self.basins.ravel(), minlength=self.n_basins + 1)[1:]

    def _paint(self, table: Ints) -> Ints:
        return _core.labels.relabel(self.basins, table)


def pack_tree(tree: Tree, provenance: Provenance) -> tuple[Header, Arrays]:
    """Lay out all of a hierarchy but its basins for `write_archive`."""
    names = list(tree.attributes)
    header = {"n_basins": tree.n_leaves, "attributes": names, "provenance": asdict(provenance)}
    attributes = {f"attribute_{i}": tree.attributes[name] for i, name in enumerate(names)}
    return header, {"joins": tree.joins, "heights": tree.join_heights, **attributes}


def unpack_tree(header: Header, arrays: Arrays, max_basins: int) -> tuple[Tree, Provenance]:
    """Undo `pack_tree`."""
    n_basins = as_count(header["n_basins"], "n_basins", minimum=0, maximum=max_basins)
    attributes = {name: arrays[f"attribute_{i}"] for i, name in enumerate(header["attributes"])}
    tree = Tree(n_basins, arrays["joins"], arrays["heights"], attributes)
    return tree, Provenance(**header["provenance"])
