"""The result of a segmentation: basins, and the tree in which they merge."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.archive import Arrays, Header, read_archive, write_archive
from hierseg._base.checks import as_count, as_labels, as_number
from hierseg._base.files import write_json
from hierseg._base.types import Doubles, Floats, Ints, PathLike, frozen
from hierseg.provenance import Provenance
from hierseg.regions import BOX_COLUMNS, Table, region_table
from hierseg.tree import Tree
from hierseg.tree.nodes import Node, as_pixels

if TYPE_CHECKING:
    from shapely import MultiPolygon, Polygon

    from hierseg.snap import FigureGround

FORMAT_VERSION = 1


class Level(TypedDict, total=False):
    """The keywords that choose a level; see `Hierarchy.cut`."""

    n_regions: int | None
    threshold: float | None
    min_area: float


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
        if self.n_basins > basins.size or not _core.partition.areas(basins).all():
            raise ValueError(f"basins must use every label from 1 to {self.n_basins}")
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

    @cached_property
    def boxes(self) -> NDArray[np.int64]:
        """Each node's first row and column, then one past its last."""
        leaves = self._basin_boxes()
        starts = self.tree.accumulate(leaves[:, :2], "min")
        stops = self.tree.accumulate(leaves[:, 2:], "max")
        return frozen(np.hstack([starts, stops]).astype(np.int64))

    # Levels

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
            level = min(max(as_number(level, "threshold"), -1), 1)
            joined |= tree.join_heights <= np.float32(level)
        else:
            excess = self.n_basins - int(joined.sum()) - as_count(n_regions, "n_regions")
            joined[np.flatnonzero(~joined)[: max(excess, 0)]] = True
        return tree.region_table(joined)

    @property
    def default_threshold(self) -> float:
        """Where ``cut()`` cuts when told nothing."""
        recorded = self.provenance.default_threshold
        return float(self.heights.max(initial=0)) / 2 if recorded is None else recorded

    def coarsen(self, **level: Unpack[Level]) -> Hierarchy:
        """Drop what lies below a `cut`: its regions become the basins, with the same labels."""
        table = self.cut_table(**level)
        return Hierarchy(self._paint(table), self.tree.contract(table), self.provenance)

    def ucm2(self) -> Floats:
        """Return Berkeley's ultrametric contour map, of shape (2H + 1, 2W + 1).

        Odd rows and columns are pixels, which hold 0. The cracks between them hold the height
        at which their two sides merge, and 1 along the rim of the mask.
        """
        return _core.tree.ucm2(self.basins, self.n_basins, self.tree.joins, self.tree.join_heights)

    def boundaries(self) -> Floats:
        """Return the (H, W) boundary strength that the BSDS benchmark scores."""
        return self.ucm2()[2::2, 2::2].copy()

    # Nodes

    def node(self, index: int) -> Node:
        """Return a node, which knows its mask, area, box, parent and children."""
        return Node(self, as_count(index, "index", minimum=0, maximum=len(self.parents) - 1))

    def node_at(self, row: int, column: int, *, threshold: float | None = None) -> Node:
        """Return the node that holds a pixel in ``cut(threshold=threshold)``."""
        basin = self._basins_at(as_pixels((row, column), "the pixel", self.shape))
        if basin == 0:
            raise ValueError(f"the pixel ({row}, {column}) is masked out, so no node holds it")
        table = self.cut_table(threshold=threshold)
        inside = self.tree.accumulate(table[1:] == table[basin], "min")
        return Node(self, int(np.flatnonzero(inside)[-1]))

    def node_table(self) -> Table:
        """Return each node's ``parent``, ``height``, ``area`` and box, in columns for pandas."""
        columns: Table = {"node": np.arange(len(self.parents)), "parent": self.parents}
        columns |= {"height": self.heights, "area": self.areas}
        return columns | dict(zip(BOX_COLUMNS, self.boxes.T, strict=True))

    def distance(self, first: ArrayLike, second: ArrayLike) -> Floats:
        """Return the ultrametric distance: the height at which two pixels come into one region.

        Parameters
        ----------
        first, second : (..., 2) array_like of int
            Pixels as (row, column). They broadcast against each other.

        Returns
        -------
        distance : (...) float32
            Infinity between a mask's islands, and NaN for a masked pixel.
        """
        a, b = np.broadcast_arrays(
            self._basins_at(as_pixels(first, "first", self.shape)),
            self._basins_at(as_pixels(second, "second", self.shape)),
        )
        valid = (a > 0) & (b > 0)
        distances = np.full(a.shape, np.nan, np.float32)
        distances[valid] = self.tree.meeting_heights(a[valid] - 1, b[valid] - 1)
        return distances[()]

    # Steering

    def propagate(self, scribbles: ArrayLike) -> Ints:
        """Spread the labels of a few marks over the image; see `hierseg.propagate.propagate`."""
        from hierseg.propagate import propagate

        return propagate(self, scribbles)

    def snap(self, soft_mask: ArrayLike, **options: Any) -> FigureGround:
        """Snap a coarse object mask to the hierarchy's boundaries; see `hierseg.snap.snap`."""
        from hierseg.snap import snap

        return snap(self, soft_mask, **options)

    # Other tools

    def region_table(
        self,
        image: ArrayLike | None = None,
        *,
        channel_axis: int | None = -1,
        **level: Unpack[Level],
    ) -> Table:
        """Measure the regions of a `cut`; see `hierseg.regions.region_table`."""
        labels, transform = self.cut(**level), self.provenance.transform
        return region_table(labels, image, channel_axis=channel_axis, transform=transform)

    def to_polygons(
        self, *, simplify: float = 0, **level: Unpack[Level]
    ) -> dict[int, Polygon | MultiPolygon]:
        """Outline the regions of a `cut`, on the map if any; see `hierseg.export.to_polygons`."""
        from hierseg.export import to_polygons

        transform = self.provenance.transform
        return to_polygons(self.cut(**level), simplify=simplify, transform=transform)

    def to_geojson(
        self, path: PathLike | None = None, *, simplify: float = 0, **level: Unpack[Level]
    ) -> dict[str, Any]:
        """Return a `cut` as GeoJSON, written to any `path`; see `hierseg.export.to_geojson`."""
        from hierseg.export import to_geojson

        transform, crs = self.provenance.transform, self.provenance.crs
        document = to_geojson(self.cut(**level), simplify=simplify, transform=transform, crs=crs)
        if path is not None:
            write_json(path, document)
        return document

    def to_coco(
        self, path: PathLike | None = None, *, image_name: str, **level: Unpack[Level]
    ) -> dict[str, Any]:
        """Return a `cut` as COCO data, written to any `path`; see `hierseg.export.to_coco`."""
        from hierseg.export import to_coco

        document = to_coco({image_name: self.cut(**level)})
        if path is not None:
            write_json(path, document)
        return document

    def to_linkage(self) -> Doubles:
        """Return a SciPy linkage matrix over the basins; see `hierseg.export.to_linkage`."""
        from hierseg.export import to_linkage

        return to_linkage(self)

    def to_higra(self) -> tuple[Any, Doubles]:
        """Return a Higra tree and its altitudes; see `hierseg.export.to_higra`."""
        from hierseg.export import to_higra

        return to_higra(self)

    @staticmethod
    def from_higra(tree: Any, altitudes: ArrayLike, **options: Any) -> Hierarchy:
        """Take over a Higra tree; see `hierseg.export.from_higra`."""
        from hierseg.export import from_higra

        return from_higra(tree, altitudes, **options)

    def to_html(self, image: ArrayLike | None = None, **options: Any) -> str:
        """Return a page with a slider through the levels; see `hierseg.viewer.to_html`."""
        from hierseg.viewer import to_html

        return to_html(self, image, **options)

    def _repr_html_(self) -> str:
        from hierseg.viewer import notebook_html

        return notebook_html(self)

    # Files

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

    # A hierarchy that keeps its basins on disk overrides these.

    def _basin_areas(self) -> NDArray[np.int64]:
        return _core.partition.areas(self.basins)

    def _basin_boxes(self) -> NDArray[np.int64]:
        return _core.partition.measure(self.basins).boxes

    def _basins_at(self, pixels: NDArray[np.intp]) -> Ints:
        return self.basins[pixels[..., 0], pixels[..., 1]]

    def _paint(self, table: Ints) -> Ints:
        return _core.partition.relabel(self.basins, table)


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
