"""What `segment` and `segment_tiled` ask of a method."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.types import Doubles, Floats, Ints
from hierseg._threads import side_by_side
from hierseg.picture import Picture
from hierseg.picture.scale import Enlarged, enlarged
from hierseg.picture.specks import Specks
from hierseg.picture.windows import ALIGNMENT
from hierseg.tree import Tree
from hierseg.watershed import RegionGraph


def _no_sums(labels: Ints, origin: tuple[int, ...]) -> Doubles:
    return np.zeros((labels.max(), 0))


class Findings(NamedTuple):
    """What a detector sees in a picture, which may be a part of the image.

    `sums` takes any labels over the picture, and the image's row and column at which the picture
    starts. It returns a row for each label of whatever else merging needs. Rows add up.
    """

    graph: RegionGraph
    sums: Callable[[Ints, tuple[int, ...]], Doubles] = _no_sums


class Summary(NamedTuple):
    """The `Findings` of a whole image without its pixels, which may never be in memory at once."""

    pairs: Ints  # as in `RegionGraph`, but two basins may have several borders
    strengths: Floats
    lengths: Floats
    sums: Doubles  # a row for each basin


class TileRule(NamedTuple):
    """How far past a tile a detector must see, in working pixels, for tiles to agree."""

    halo: int | tuple[int, ...] = 80  # for a volume, in voxels along each axis
    stride: int = ALIGNMENT  # what it sees starts at a multiple of this,
    overlap: int = 0  # and ends this far past one


class Detector(Protocol):
    """A method, ready for one image."""

    @property
    @abstractmethod
    def default_threshold(self) -> float: ...

    @property
    def own_scale(self) -> float:
        """The factor by which it resizes the pictures that it is given, at most."""
        return 1

    @abstractmethod
    def merged_basins(self, working: Picture) -> tuple[Ints, Tree]:
        """Return the basins of a picture at the working scale, and their tree."""

    def basins_first(self, working: Picture) -> tuple[Ints, Callable[[], Tree]]:
        """Return the basins, and a call that does the rest: it gives their tree, with colours."""
        basins, tree = self.merged_basins(working)

        def colored() -> Tree:
            sums = _core.partition.areas_and_sums(basins, [(working.bands[:3], 1)])
            return with_mean_colors(tree, sums[:, 1:], sums[:, 0])

        return basins, colored

    def partition(self, working: Picture, picture: Picture) -> tuple[Ints, Tree]:
        """Return the basins of the `picture`, as found in its `working` copy, and their tree."""
        if working is picture:
            basins, merge = self.basins_first(working)
            return basins, merge()
        # Work on the large picture keeps the cores busy where that on the small one cannot.
        (basins, merge), specks = side_by_side(
            lambda: self.basins_first(working), lambda: Specks.lost_in(working, picture)
        )
        large, tree = side_by_side(lambda: enlarged(basins, working, picture, specks), merge)
        return large.basins, _at_full_size(tree, large, specks, self.default_threshold)


@runtime_checkable
class LocalDetector(Detector, Protocol):
    """A detector that can examine an image tile by tile, and merge without the pixels."""

    @property
    def tile_rule(self) -> TileRule:
        return TileRule()

    @property
    def face_areas(self) -> list[float] | None:
        """What a pixel's face across each axis adds to the length of a border, if not 1."""
        return None

    @property
    def adaptation(self) -> bytes:
        """All that it took from the image's sample, so that runs can be told apart."""
        return b""

    @abstractmethod
    def examine(self, picture: Picture) -> Findings: ...

    @abstractmethod
    def calibrate(self, strength: Floats) -> Floats:
        """Turn the mean strengths of borders into heights, by a rising map."""

    def weigh(self, summary: Summary) -> Floats:
        """Return the strengths by which the borders merge. A tile asks for those that it sees."""
        return summary.strengths

    def finish(self, draft: Tree, summary: Summary, strengths: Floats) -> Tree:
        """Score and rearrange the whole image's tree, for a detector whose findings have sums."""
        return draft

    def merge(self, summary: Summary) -> Tree:
        strengths = self.weigh(summary)
        borders = summary.pairs, strengths, summary.lengths
        draft = Tree.from_borders(len(summary.sums), *borders, self.calibrate)
        return self.finish(draft, summary, strengths)

    def merged_basins(self, working: Picture) -> tuple[Ints, Tree]:
        graph, sums = self.examine(working)
        origin = (0,) * graph.basins.ndim
        summary = Summary(graph.pairs, graph.strengths, graph.lengths, sums(graph.basins, origin))
        return graph.basins, self.merge(summary)


def _at_full_size(tree: Tree, large: Enlarged, specks: Specks, default_threshold: float) -> Tree:
    """Carry a tree over to the `large` basins, among which are the specks."""
    leaves = np.flatnonzero(large.specks >= 0)
    floors = np.zeros(len(large.sources), np.float32)
    # Leaves and glints are specks too. Only the starkest outlast the fine cuts.
    floors[leaves] = default_threshold / 2 * specks.contrasts[large.specks[leaves]] ** 2
    tree = tree.carried_to(large.sources, large.pairs, floors)
    colors = tree.attributes["color"].copy()
    colors[leaves] = specks.colors[large.specks[leaves]]
    return tree.with_attributes({"color": colors})


def with_mean_colors(tree: Tree, sums: Doubles, areas: ArrayLike) -> Tree:
    """Add the attribute ``"color"``, given each basin's (C,) sums of bands and its area."""
    colors = _core.tree.node_means(tree.parents, sums, np.asarray(areas, np.float64))
    return tree.with_attributes({"color": colors.clip(0, 1, out=colors)})
