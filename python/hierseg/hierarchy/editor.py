"""Merging, splitting and discarding regions, so that the change holds at every level.

A merge fuses the joins inside two regions, and a split removes the join between two pixels, which
leaves them in separate trees. A discarded region becomes a tree of its own. Nodes that change lose
their scores, and the objects that a correction makes get the score 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.types import Bools, Floats, Ints
from hierseg.hierarchy.basins import Basins
from hierseg.hierarchy.contacts import contacts, divided
from hierseg.hierarchy.corrections import Correction, Kind
from hierseg.hierarchy.file import Parts
from hierseg.hierarchy.objects import MIN_SCORE, choose_objects
from hierseg.hierarchy.on_disk import BasinsOnDisk
from hierseg.tree import Tree
from hierseg.tree.nodes import as_pixels
from hierseg.tree.rewiring import (
    DISCARDED,
    FUSED,
    Joins,
    holding_any,
    holding_leaf,
    holding_only,
    inside_fused,
    marked,
)
from hierseg.tree.selection import Selection


@dataclass(frozen=True)
class Editor:
    """A hierarchy as a person sees it.

    Attributes
    ----------
    parts : Parts
        Its tree has the attribute ``"score"``.
    objects : Selection
    regions : ndarray or None
        The table of the cut that is seen, or None if the objects are.
    ground_level : float or None
        For a hierarchy of objects, the threshold at which they stand apart from the background.
    """

    parts: Parts
    objects: Selection
    regions: Ints | None
    ground_level: float | None

    @classmethod
    def of(
        cls,
        parts: Parts,
        scores: Floats,
        default_threshold: float,
        cut: Callable[[], Ints],
        *,
        names_cut: bool,
        min_score: float | None,
    ) -> Self:
        """See the level that is named, or else a model's objects, or else the default `cut`."""
        if names_cut and min_score is not None:
            raise ValueError("give min_score for the objects, or n_regions or threshold, not both")
        has_ground = parts.provenance.model_kind == "objects"
        shows_cut = names_cut or (min_score is None and not has_ground)
        tree = parts.tree.with_attributes({"score": scores})
        # Left unrecorded, it would follow the greatest height.
        provenance = replace(parts.provenance, default_threshold=default_threshold)
        return cls(
            parts._replace(tree=tree, provenance=provenance),
            choose_objects(tree, scores, min_score=MIN_SCORE if min_score is None else min_score),
            cut() if shows_cut else None,
            default_threshold if has_ground else None,
        )

    def merge(self, first: ArrayLike, second: ArrayLike) -> Parts:
        pixels, (a, b) = self._pointed(first=first, second=second)
        return self._recorded(
            "merge", pixels, self._united(self._region(a), self._region(b), pixels)
        )

    def split(self, first: ArrayLike, second: ArrayLike) -> Parts:
        pixels, (a, b) = self._pointed(first=first, second=second)
        if (pixels[0] == pixels[1]).all():
            raise ValueError(f"split needs two pixels, not {tuple(pixels[0].tolist())} twice")
        basins, tree = self.parts.basins, self.parts.tree
        numbers = self.objects.table[1:]
        whole = (numbers == numbers[a]) & (numbers[a] == numbers[b] > 0)
        if marked(tree, DISCARDED)[a] and (region := self._region(a))[b]:
            tree, whole = self._united(region, region, pixels), region
        if a == b:
            basins, tree = _with_basin_divided(basins, tree, a, pixels)
            whole, b = np.append(whole, whole[a]), tree.n_leaves - 1
        tree = _as_objects(_parted(tree, a, b), whole)
        return self._recorded("split", pixels, tree, basins)

    def discard(self, pixel: ArrayLike, *, keep_rest: bool) -> Parts:
        """With `keep_rest`, an object that reaches beyond the region stays one, without it."""
        pixels, (leaf,) = self._pointed(pixel=pixel)
        region = self._region(leaf)
        whole = self._with_objects(region)
        tree = _unscored(self.parts.tree, holding_any(self.parts.tree, whole))
        joins = Joins.of(tree)
        joins = joins.fusing(joins.inside(region))
        leaving = joins.leaving(region)
        pairs = contacts(self.parts.basins.near(region), tree.cut_table(~leaving))
        spare = Joins.spare(tree, pairs)
        spare = spare.only(spare.inside(~region) & np.isfinite(spare.ranks))
        tree = joins.only(~leaving).plus(spare).grown(tree)
        tree = _with_discarded(tree, self._discarded | region)
        return self._recorded("discard", pixels, _as_objects(tree, whole & ~region & keep_rest))

    def _pointed(self, **given: ArrayLike) -> tuple[NDArray[np.intp], list[int]]:
        """Check the pixels, and find their leaves."""
        shape = self.parts.basins.labels.shape
        checked = [as_pixels(pixel, name, shape) for name, pixel in given.items()]
        if any(pixel.ndim != 1 for pixel in checked):
            raise TypeError(f"{' and '.join(given)} must be one pixel at a time, not a list")
        pixels = np.array(checked)
        labels = self.parts.basins.at(pixels)
        if not labels.all():
            raise ValueError(f"the pixel {tuple(pixels[labels.argmin()].tolist())} is masked out")
        return pixels, (labels - 1).tolist()

    @property
    def _discarded(self) -> Bools:
        return marked(self.parts.tree, DISCARDED)[: self.parts.tree.n_leaves]

    def _region(self, leaf: int) -> Bools:
        """Mark the leaves of what is seen at a leaf; in the background, of the best node there."""
        tree = self.parts.tree
        numbers = (self.objects.table if self.regions is None else self.regions)[1:]
        if numbers[leaf]:
            return np.asarray(numbers == numbers[leaf])
        is_free = holding_only(tree, numbers == 0) & ~inside_fused(tree)
        free = np.flatnonzero(holding_leaf(tree, leaf) & is_free)
        return tree.leaves_under(int(free[tree.attributes["score"][free].argmax()]))

    def _with_objects(self, region: Bools) -> Bools:
        """Add to a region the objects that it overlaps."""
        numbers = self.objects.table[1:]
        overlaps = np.zeros(len(self.objects.nodes) + 1, np.bool_)
        overlaps[numbers[region]] = True
        overlaps[0] = False
        return np.asarray(region | overlaps[numbers])

    def _united(self, first: Bools, second: Bools, pixels: NDArray[np.intp]) -> Tree:
        """Fuse two regions, and make one node of them and the objects that they overlap."""
        region = first | second
        whole = self._with_objects(region)
        tree = _unscored(self.parts.tree, holding_any(self.parts.tree, whole))
        rank, height = self._completion(whole & ~region)
        joins = Joins.of(tree)
        groups = tree.cut_table(~(joins.leaving(whole) & (joins.ranks < rank)))
        groups[1:][first], groups[1:][second] = -1, -2
        spare = Joins.spare(tree, contacts(self.parts.basins.near(whole), groups))
        is_link = spare.inside(region)
        if not (is_link.any() or (first & second).any()):
            here, there = map(tuple, pixels.tolist())
            raise ValueError(
                f"the regions at {here} and {there} do not touch, and a region must be connected; "
                "merge what lies between them first"
            )
        # A region that was discarded finds its way back into the tree, at the top.
        discarded = self._discarded & ~region
        returns = spare.leaving(self._discarded & region) & spare.inside(~discarded)
        links = spare.only(is_link)._replace(ranks=np.full(is_link.sum(), np.inf))
        joins = joins.fusing(joins.inside(region)).plus(links.fusing(links.inside(region)))
        joins = joins.plus(spare.only(~is_link & (np.isfinite(spare.ranks) | returns)))
        tree = joins.delaying(joins.leaving(whole), rank, height).grown(tree)
        return _as_objects(self._with_splits_kept(_with_discarded(tree, discarded)), whole)

    def _completion(self, rest: Bools) -> tuple[float, float]:
        """Return the rank and the height before which a merged object may join nothing else."""
        tree = self.parts.tree
        last = self.objects.nodes[self.objects.table[1:][rest] - 1].max(initial=0)
        n_joins, height = max(last + 1 - tree.n_leaves, 0), tree.heights[last]
        if self.ground_level is not None and height <= np.float32(self.ground_level):
            height = np.nextafter(np.float32(min(self.ground_level, 1)), np.float32(1))
            n_joins = max(n_joins, np.searchsorted(tree.join_heights, height))
        return n_joins - 0.5, float(height)

    def _with_splits_kept(self, tree: Tree) -> Tree:
        """Part again the pixels that a merge has linked in passing, but has not fused."""
        pixels = [change.pixels for change in self.parts.corrections if change.kind == "split"]
        if not pixels:
            return tree
        basins, before = self.parts.basins, self.parts.tree
        pairs = basins.at(as_pixels(pixels, "a split's pixel", basins.labels.shape)) - 1
        pairs = pairs[before.meeting_nodes(pairs) == len(before.parents)]
        while (linked := np.append(~marked(tree, FUSED), False)[tree.meeting_nodes(pairs)]).any():
            tree = _parted(tree, *pairs[linked.argmax()])
        return tree

    def _recorded(
        self, kind: Kind, pixels: NDArray[np.intp], tree: Tree, basins: Basins | None = None
    ) -> Parts:
        basins = basins or self.parts.basins
        record = (*self.parts.corrections, Correction(kind, pixels.tolist()))
        return Parts(basins, _recolored(tree, basins), self.parts.provenance, record)


def _parted(tree: Tree, first: int, second: int) -> Tree:
    """Remove the join at which two leaves meet, if they do."""
    shared = holding_leaf(tree, first) & holding_leaf(tree, second)
    if not shared.any():
        return tree
    joins = Joins.of(tree)
    return joins.only(joins.nodes != shared.argmax()).grown(_unscored(tree, shared))


def _with_basin_divided(
    basins: Basins, tree: Tree, leaf: int, pixels: NDArray[np.intp]
) -> tuple[Basins, Tree]:
    """Give each part of the basin the joins with the neighbours that it touches."""
    if isinstance(basins, BasinsOnDisk):
        raise ValueError(
            "both pixels lie in one basin, which a tiled hierarchy cannot divide; "
            "point farther apart, or call in_memory() first"
        )
    basins, neighbours = divided(basins.in_memory(), pixels)
    moves = (tree.joins == leaf) & ~np.isin(tree.joins[:, ::-1], neighbours)
    joins = Joins.of(tree)._replace(pairs=np.where(moves, np.int32(tree.n_leaves), tree.joins))
    tree = _unscored(tree, holding_leaf(tree, leaf))
    return basins, joins.grown(tree, np.append(np.arange(tree.n_leaves), leaf))


def _unscored(tree: Tree, nodes: Bools) -> Tree:
    return tree.with_attributes({"score": tree.attributes["score"] * ~nodes})


def _as_objects(tree: Tree, leaves: Bools) -> Tree:
    """Make objects of the largest nodes among some leaves, whatever score is asked for."""
    if not leaves.any():
        return tree
    inside = holding_only(tree, leaves)
    is_largest = inside & ~inside[tree.parents]
    is_largest[tree.roots] = inside[tree.roots]
    scores = np.where(holding_any(tree, leaves), is_largest, tree.attributes["score"])
    return tree.with_attributes({"score": scores})


def _with_discarded(tree: Tree, leaves: Bools) -> Tree:
    return tree.with_attributes({DISCARDED: np.append(leaves, leaves[tree.joins[:, 0]])})


def _recolored(tree: Tree, basins: Basins) -> Tree:
    """Bring the mean colours of the merges up to date."""
    colors = tree.attributes.get("color")
    if colors is None or colors.ndim != 2 or colors.dtype.kind != "f":
        return tree
    areas = basins.areas()[:, None]
    sums = tree.accumulate(np.hstack([areas, areas * colors[: tree.n_leaves]]))
    return tree.with_attributes({"color": (sums[:, 1:] / sums[:, :1]).astype(colors.dtype)})
