"""The result of a segmentation: basins, and the tree in which they merge."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg._base.checks import as_count, as_number
from hierseg._base.files import write_json
from hierseg._base.types import Bools, Doubles, Floats, Ints, PathLike, frozen
from hierseg._space import Place
from hierseg._space.areas import pixel_areas
from hierseg._space.place import with_pixel_size
from hierseg._space.units import Area
from hierseg.hierarchy import file
from hierseg.hierarchy.basins import Basins, BasinsInMemory
from hierseg.hierarchy.corrections import Correction
from hierseg.hierarchy.editor import Editor
from hierseg.hierarchy.levels import regions_at, without_discarded
from hierseg.hierarchy.objects import MIN_SCORE, choose_objects, node_scores
from hierseg.hierarchy.on_disk import BasinsOnDisk
from hierseg.hierarchy.pick.picker import Picker, Proposal
from hierseg.hierarchy.pick.prompt import Prompt
from hierseg.hierarchy.pixels import distances, node_holding
from hierseg.hierarchy.sizes import excess, node_boxes
from hierseg.provenance import Provenance
from hierseg.regions import Table, box_columns, region_table
from hierseg.snap import STIFFNESS, FigureGround, snap
from hierseg.tree import Node, Tree
from hierseg.tree.selection import Selection

if TYPE_CHECKING:
    from shapely import MultiPolygon, Polygon


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Nested partitions of an image or a volume into connected regions. It never changes.

    In a volume, a pixel is (plane, row, column), and an area is a number of voxels.

    Attributes
    ----------
    basins : (H, W) or (D, H, W) ndarray of int32
        The finest regions, numbered from 1; 0 is masked out.
    tree : Tree
        The order and heights at which they merge. Each join must name two basins that touch.
    provenance : Provenance
        The method, model, working scale and place.
    corrections : tuple of Correction
        What a person has changed, in order.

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
    corrections: tuple[Correction, ...] = ()
    _basins: Basins = field(init=False)

    def __post_init__(self) -> None:
        basins = BasinsInMemory.checked(self.basins, self.n_basins)
        basins.check_joins(self.tree)
        vars(self).update(basins=basins.labels, _basins=basins, corrections=tuple(self.corrections))

    def __repr__(self) -> str:
        size, method = "x".join(map(str, self.shape)), self.provenance.method
        return f"<{type(self).__name__} of {size}: {self.n_basins} basins, by {method}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return assemble, tuple(self._parts)

    @property
    def shape(self) -> tuple[int, ...]:
        """The image's (H, W), or the volume's (D, H, W)."""
        return self.basins.shape

    @property
    def place(self) -> Place:
        """The size of the image's pixels, and its position on Earth."""
        return self.provenance.place

    def with_pixel_size(
        self, spacing: float | Iterable[float] | None = None, unit: str | None = None
    ) -> Hierarchy:
        """Return the hierarchy with the `spacing` and `unit` that `hierseg.segment` takes."""
        place = with_pixel_size(self.place, spacing, unit, ndim=len(self.shape))
        # Scores that are not stored follow the place, and the objects must stay as they are.
        tree = self.tree.with_attributes({"score": self._scores})
        return assemble(self._basins, tree, self.provenance.placed(place), self.corrections)

    @property
    def is_tiled(self) -> bool:
        """Whether the basins stay on disk, so that images of the hierarchy are Dask arrays."""
        return isinstance(self._basins, BasinsOnDisk)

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
        return frozen(self.tree.accumulate(self._basins.areas()).astype(np.int64))

    @cached_property
    def boxes(self) -> NDArray[np.int64]:
        """Each node's first row and column, then one past its last."""
        return frozen(node_boxes(self.tree, self._basins))

    # Levels

    def cut(
        self,
        *,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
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
        min_area : float or str
            Merge smaller regions into the neighbour behind their weakest border. In pixels, or
            with a unit, as in ``"20 um2"``, ``"0.5 ha"`` or ``"90 um3"``.
        min_map_area : float
            The same for a georeferenced image, in the units of the tables' ``map_area``.

        Returns
        -------
        labels : (H, W) ndarray of int32
            Regions numbered from 1; 0 is masked out, or discarded.
        """
        return self.paint(self._level(n_regions, threshold, min_area, min_map_area))

    def cut_table(
        self,
        *,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
    ) -> Ints:
        """Return each basin label's region in a cut: ``cut_table()[basins]`` is ``cut()``."""
        return self._level(n_regions, threshold, min_area, min_map_area)

    def paint(self, table: Ints) -> Ints:
        """Return ``table[basins]``, for an int32 `table` with a value for 0 and for each basin."""
        return self._basins.paint(table)

    def _level(
        self, n_regions: int | None, threshold: float | None, min_area: Area, min_map_area: float
    ) -> Ints:
        is_small = self._is_small(min_area, min_map_area)
        return without_discarded(self.tree, regions_at(self, n_regions, threshold, is_small))

    def _is_small(self, min_area: Area, min_map_area: float) -> Bools:
        """Mark the nodes that fall short of either area."""
        is_small = np.zeros(len(self.parents), np.bool_)
        if min_area != 0:
            is_small |= excess(self, self._basins, min_area, "min_area") < 0
        if as_number(min_map_area, "min_map_area", minimum=0):
            # With slack, so that 3 pixels of 0.3 metres are 0.27 square metres and not a hair less.
            is_small |= self._map_areas < min_map_area * (1 - 1e-9)
        return is_small

    @cached_property
    def _map_areas(self) -> Doubles:
        pixels = pixel_areas(self.place, self._flat("min_map_area").shape)
        return self.tree.accumulate(self._basins.map_areas(pixels))

    @property
    def default_threshold(self) -> float:
        """Where ``cut()`` cuts when told nothing."""
        recorded = self.provenance.default_threshold
        return float(self.heights.max(initial=0)) / 2 if recorded is None else recorded

    def coarsen(
        self,
        *,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
    ) -> Hierarchy:
        """Drop what lies below a `cut`: its regions become the basins, with the same labels."""
        table = regions_at(self, n_regions, threshold, self._is_small(min_area, min_map_area))
        basins, tree = self._basins.regrouped(table), self.tree.contract(table)
        return assemble(basins, tree, self.provenance, self.corrections)

    def ucm2(self) -> Floats:
        """Return Berkeley's ultrametric contour map, of shape (2H + 1, 2W + 1).

        Odd rows and columns are pixels, which hold 0. The cracks between them hold the height
        at which their two sides merge, and 1 along the rim of the mask.
        """
        return self._flat("ucm2")._basins.ucm2(self.tree)

    def boundaries(self) -> Floats:
        """Return the (H, W) boundary strength that the BSDS benchmark scores."""
        return self._flat("boundaries")._basins.boundaries(self.tree)

    # Objects

    def objects(
        self,
        *,
        min_score: float = MIN_SCORE,
        min_area: Area = 0,
        max_area: Area | None = None,
        min_map_area: float = 0,
    ) -> Ints:
        """Return the objects as a label image: the best nodes that do not overlap.

        Parameters
        ----------
        min_score : float
            An object must score more than this. Lower it to find more, and more doubtful, ones.
        min_area, max_area, min_map_area : float or str
            Leave out smaller or larger objects; in pixels, or as for `cut`.

        Returns
        -------
        labels : (H, W) ndarray of int32
            Objects numbered from 1; 0 is background, or masked out.

        Examples
        --------
        >>> tree = Tree(3, [[0, 1], [1, 2]], [0.2, 0.9], {"score": [0.6, 0.6, 0.1, 0.9, 0.3]})
        >>> Hierarchy(np.array([[1, 2, 3]]), tree).objects()
        array([[1, 1, 0]], dtype=int32)
        """
        chosen = self.object_nodes(
            min_score=min_score, min_area=min_area, max_area=max_area, min_map_area=min_map_area
        )
        return self.paint(chosen.table)

    def object_table(
        self,
        image: ArrayLike | PathLike | None = None,
        *,
        channel_axis: int | None = -1,
        min_score: float = MIN_SCORE,
        min_area: Area = 0,
        max_area: Area | None = None,
        min_map_area: float = 0,
    ) -> Table:
        """Measure the `objects` as `region_table` does, with each one's ``score`` and ``node``."""
        chosen = self.object_nodes(
            min_score=min_score, min_area=min_area, max_area=max_area, min_map_area=min_map_area
        )
        return self._measured(chosen, image, channel_axis)[1]

    def object_nodes(
        self,
        *,
        min_score: float = MIN_SCORE,
        min_area: Area = 0,
        max_area: Area | None = None,
        min_map_area: float = 0,
    ) -> Selection:
        """Return the ``nodes`` that are the `objects`, and their ``table`` for `paint`."""
        is_left_out = self._is_small(min_area, min_map_area)
        if max_area is not None:
            is_left_out |= excess(self, self._basins, max_area, "max_area") > 0
        return choose_objects(self.tree, self._scores, min_score=min_score, is_left_out=is_left_out)

    @cached_property
    def _scores(self) -> Floats:
        return frozen(node_scores(self))

    # Picking

    def select(
        self, inside: ArrayLike = (), outside: ArrayLike = (), *, box: ArrayLike | None = None
    ) -> Bools:
        """Return the mask of the object that clicks or a box point at.

        To mend the result, add a click in the middle of its largest error and call again.

        Parameters
        ----------
        inside, outside : sequence of (row, column)
            Pixels that belong to the object, and pixels that do not, in the order of clicking.
        box : (top, left, bottom, right), optional
            A box around the object, in which `bottom` and `right` are one past its last pixel.

        Returns
        -------
        mask : (H, W) ndarray of bool
            It obeys every click, and stays in the box, which grows to hold the clicks `inside`.

        Examples
        --------
        >>> import hierseg
        >>> image = np.zeros((64, 64))
        >>> image[16:48, 16:48] = 1
        >>> mask = hierseg.segment(image).select(inside=[(32, 32)])
        >>> bool(mask[20, 20]), bool(mask[5, 5])
        (True, False)
        """
        return self._picker.select(Prompt.checked(self._basins, inside, outside, box))

    def proposals(self, count: int = 100) -> list[Proposal]:
        """Return up to `count` likely objects, which may overlap, the best first.

        Each has a ``mask``, a ``score``, an ``area``, a ``box`` and the ``nodes`` that it unites.

        Examples
        --------
        >>> import hierseg
        >>> image = np.zeros((64, 64))
        >>> image[16:48, 16:48] = 1
        >>> mask = hierseg.segment(image).proposals(5)[0].mask
        >>> bool(mask[20, 20]), bool(mask[5, 5])
        (True, False)
        """
        ranked = self._picker.ranked(as_count(count, "count"))
        return [Proposal(tuple(map(self.node, nodes)), score) for nodes, score in ranked]

    @cached_property
    def _picker(self) -> Picker:
        # It gets a twin: in a cycle with this one, both would hold their pixels until collected.
        return Picker(assemble(*self._parts))

    # Corrections

    def merge(
        self,
        first: ArrayLike,
        second: ArrayLike,
        *,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
        min_score: float | None = None,
    ) -> Hierarchy:
        """Return a hierarchy in which two touching regions are one at every level, and an object.

        Parameters
        ----------
        first, second : (row, column)
            A pixel in each region. The same pixel twice makes an object of its region, and
            brings back one that was discarded.
        n_regions, threshold, min_area, min_map_area
            The `cut` in which you see the regions.
        min_score : float, optional
            Or the `objects` among which you see them. A pixel of the background stands for the
            likeliest object there. With no level named, a hierarchy from an objects model shows
            its objects, and any other its default cut.

        Examples
        --------
        >>> tree = Tree(3, joins=[[0, 1], [1, 2]], join_heights=[0.2, 0.9])
        >>> merged = Hierarchy(np.array([[1, 2, 3]]), tree).merge((0, 1), (0, 2), threshold=0)
        >>> merged.cut(n_regions=3)
        array([[1, 2, 2]], dtype=int32)
        """
        editor = self._editor(n_regions, threshold, min_area, min_map_area, min_score)
        return assemble(*editor.merge(first, second))

    def split(
        self, first: ArrayLike, second: ArrayLike, *, min_score: float = MIN_SCORE
    ) -> Hierarchy:
        """Return a hierarchy in which two pixels lie in different regions at every level.

        The split follows the strongest boundary between them, or halves their basin if they share
        one. If they lie in one of the ``objects(min_score=min_score)``, both parts are objects.

        Examples
        --------
        >>> tree = Tree(3, joins=[[0, 1], [1, 2]], join_heights=[0.2, 0.9])
        >>> Hierarchy(np.array([[1, 2, 3]]), tree).split((0, 0), (0, 1)).cut(n_regions=1)
        array([[1, 2, 2]], dtype=int32)
        """
        return assemble(*self._editor(None, None, 0, 0, min_score).split(first, second))

    def discard(
        self,
        pixel: ArrayLike,
        *,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
        min_score: float | None = None,
    ) -> Hierarchy:
        """Return a hierarchy in which the region at a pixel is 0 in every cut, and no object.

        The options name the level that you see, as for `merge`. If they name a cut, an object
        that reaches beyond the region is trimmed; otherwise it goes too.

        Examples
        --------
        >>> tree = Tree(3, joins=[[0, 1], [1, 2]], join_heights=[0.2, 0.9])
        >>> Hierarchy(np.array([[1, 2, 3]]), tree).discard((0, 0)).cut(n_regions=1)
        array([[0, 0, 1]], dtype=int32)
        """
        editor = self._editor(n_regions, threshold, min_area, min_map_area, min_score)
        return assemble(*editor.discard(pixel, keep_rest=(n_regions, threshold) != (None, None)))

    def _editor(
        self,
        n_regions: int | None,
        threshold: float | None,
        min_area: Area,
        min_map_area: float,
        min_score: float | None,
    ) -> Editor:
        return Editor.of(
            self._parts,
            self._scores,
            self.default_threshold,
            lambda: self._level(n_regions, threshold, min_area, min_map_area),
            names_cut=(n_regions, threshold) != (None, None),
            min_score=min_score,
        )

    # Nodes

    def node(self, index: int) -> Node:
        """Return a node, which knows its mask, area, box, parent and children."""
        return Node(self, as_count(index, "index", minimum=0, maximum=len(self.parents) - 1))

    def node_at(
        self, row: float, column: float, *more: float, threshold: float | None = None
    ) -> Node:
        """Return the node of ``cut(threshold=threshold)`` at a pixel, or a (plane, row, column)."""
        return Node(self, node_holding(self, self._basins, (row, column, *more), threshold))

    def node_table(self) -> Table:
        """Return each node's ``parent``, ``height``, ``area`` and box, in columns for pandas."""
        columns: Table = {"node": np.arange(len(self.parents)), "parent": self.parents}
        columns |= {"height": self.heights, "area": self.areas}
        return columns | dict(zip(box_columns(len(self.shape)), self.boxes.T, strict=True))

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
        return distances(self.tree, self._basins, first, second)

    # Steering

    def propagate(self, scribbles: ArrayLike, *, previous: ArrayLike | None = None) -> Ints:
        """Spread the labels of a few marks over the image; see `hierseg.propagate.propagate`."""
        from hierseg.propagate import propagate

        return propagate(self.in_memory(), scribbles, previous=previous)

    def snap(
        self,
        soft_mask: ArrayLike,
        *,
        stiffness: float = STIFFNESS,
        value_range: tuple[float, float] | None = None,
        stretch: bool = False,
    ) -> FigureGround:
        """Snap a coarse object mask to the hierarchy's boundaries; see `hierseg.snap.snap`."""
        whole = self._whole("snap")
        return snap(whole, soft_mask, stiffness=stiffness, value_range=value_range, stretch=stretch)

    # Other tools

    def region_table(
        self,
        image: ArrayLike | PathLike | None = None,
        *,
        channel_axis: int | None = -1,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
    ) -> Table:
        """Measure the regions of a `cut`; see `hierseg.regions.region_table`."""
        level = self._level(n_regions, threshold, min_area, min_map_area)
        return self._measured(level, image, channel_axis)[1]

    def to_polygons(
        self,
        *,
        objects: bool = False,
        simplify: float = 0,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
    ) -> dict[int, Polygon | MultiPolygon]:
        """Outline a `cut` or the `objects`, on the map if any; see `hierseg.export.to_polygons`."""
        from hierseg.export import to_polygons

        level = self._exported(objects, n_regions, threshold, min_area, min_map_area)
        labels = self._whole("to_polygons")._painted(level)
        return to_polygons(labels, simplify=simplify, place=self.place)

    def to_geojson(
        self,
        path: PathLike | None = None,
        *,
        objects: bool = False,
        image: ArrayLike | PathLike | None = None,
        channel_axis: int | None = -1,
        simplify: float = 0,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
    ) -> dict[str, Any]:
        """Return a `cut` or the `objects` as GeoJSON, written to any `path`.

        The properties are their table, with the bands of any `image`. See
        `hierseg.export.to_geojson`.
        """
        from hierseg.export import to_geojson

        level = self._exported(objects, n_regions, threshold, min_area, min_map_area)
        labels, table = self._whole("to_geojson")._measured(level, image, channel_axis)
        document = to_geojson(labels, table=table, simplify=simplify, place=self.place)
        if path is not None:
            write_json(path, document)
        return document

    def to_coco(
        self,
        path: PathLike | None = None,
        *,
        image_name: str,
        objects: bool = False,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
    ) -> dict[str, Any]:
        """Return a `cut` or the `objects` as COCO data, written to any `path`.

        See `hierseg.export.to_coco`.
        """
        from hierseg.export import to_coco

        level = self._exported(objects, n_regions, threshold, min_area, min_map_area)
        document = to_coco({image_name: self._whole("to_coco")._painted(level)})
        if path is not None:
            write_json(path, document)
        return document

    def to_geotiff(
        self,
        path: PathLike,
        *,
        objects: bool = False,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
    ) -> None:
        """Stream a `cut` or the `objects` to a GeoTIFF; see `hierseg.export.write_geotiff`."""
        from hierseg.export import write_geotiff

        level = self._exported(objects, n_regions, threshold, min_area, min_map_area)
        write_geotiff(path, self._flat("to_geotiff")._painted(level), place=self.place)

    def to_zarr(
        self,
        path: PathLike,
        *,
        objects: bool = False,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
    ) -> None:
        """Stream a `cut` or the `objects` to a Zarr array; see `hierseg.export.write_zarr`."""
        from hierseg.export import write_zarr

        level = self._exported(objects, n_regions, threshold, min_area, min_map_area)
        write_zarr(path, self._painted(level), place=self.place)

    def to_geopackage(
        self,
        path: PathLike,
        *,
        objects: bool = False,
        image: ArrayLike | PathLike | None = None,
        channel_axis: int | None = -1,
        simplify: float = 0,
        n_regions: int | None = None,
        threshold: float | None = None,
        min_area: Area = 0,
        min_map_area: float = 0,
    ) -> None:
        """Stream the polygons of a `cut` or the `objects` to a GeoPackage.

        The fields are their table, with the bands of any `image`. See
        `hierseg.export.write_geopackage`.
        """
        from hierseg.export import write_geopackage

        level = self._exported(objects, n_regions, threshold, min_area, min_map_area)
        labels, table = self._flat("to_geopackage")._measured(level, image, channel_axis)
        write_geopackage(path, labels, table=table, simplify=simplify, place=self.place)

    def _exported(
        self,
        objects: bool,
        n_regions: int | None,
        threshold: float | None,
        min_area: Area,
        min_map_area: float,
    ) -> Selection | Ints:
        """Choose the objects, or the table of a cut."""
        if not objects:
            return self._level(n_regions, threshold, min_area, min_map_area)
        if (n_regions, threshold) != (None, None):
            raise ValueError("give objects=True, or n_regions or threshold for a cut, not both")
        return self.object_nodes(min_area=min_area, min_map_area=min_map_area)

    def _painted(self, level: Selection | Ints) -> Ints:
        return self.paint(level.table if isinstance(level, Selection) else level)

    def _measured(
        self, level: Selection | Ints, image: ArrayLike | PathLike | None, channel_axis: int | None
    ) -> tuple[Ints, Table]:
        labels = self._painted(level)
        table = region_table(labels, image, channel_axis=channel_axis, place=self.place)
        if isinstance(level, Selection):
            table |= {"score": self._scores[level.nodes], "node": level.nodes}
        return labels, table

    def to_linkage(self) -> Doubles:
        """Return a SciPy linkage matrix over the basins; see `hierseg.export.to_linkage`."""
        from hierseg.export import to_linkage

        return to_linkage(self)

    def to_higra(self) -> tuple[Any, Doubles]:
        """Return a Higra tree and its altitudes; see `hierseg.export.to_higra`."""
        from hierseg.export import to_higra

        return to_higra(self.in_memory())

    @staticmethod
    def from_higra(
        tree: Any,
        altitudes: ArrayLike,
        *,
        leaves: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        max_altitude: float | None = None,
    ) -> Hierarchy:
        """Take over a Higra tree; see `hierseg.export.from_higra`."""
        from hierseg.export import from_higra

        return from_higra(tree, altitudes, leaves=leaves, mask=mask, max_altitude=max_altitude)

    def to_html(
        self,
        image: ArrayLike | None = None,
        *,
        title: str = "hierseg",
        n_regions: int | None = None,
        max_side: int = 2048,
        channel_axis: int | None = -1,
        mask: ArrayLike | None = None,
        value_range: ArrayLike | None = None,
    ) -> str:
        """Return a page with a slider through the levels; see `hierseg.viewer.to_html`."""
        from hierseg.viewer import to_html

        return to_html(
            self._flat("to_html") if image is None else self._whole("to_html"),
            image,
            title=title,
            n_regions=n_regions,
            max_side=max_side,
            channel_axis=channel_axis,
            mask=mask,
            value_range=value_range,
        )

    def _repr_html_(self) -> str:
        from hierseg.viewer import notebook_html

        # The slider would read every tile whenever a notebook shows the object.
        if self.is_tiled or len(self.shape) != 2:
            return f"<pre>{html.escape(repr(self))}</pre>"
        return notebook_html(self)

    # Files

    def save(self, path: PathLike) -> None:
        """Write the hierarchy to exactly `path`, in one step, as a versioned ``.npz`` file.

        A tiled one is copied to the folder `path`, unless that ends in ``.npz``.
        """
        file.write(path, self._parts)

    @staticmethod
    def load(path: PathLike) -> Hierarchy:
        """Read what `save` or `hierseg.segment_tiled` wrote."""
        return assemble(*file.read(path))

    def in_memory(self) -> Hierarchy:
        """Return the hierarchy with its basins loaded, at 4 bytes a pixel, if it `is_tiled`."""
        if not self.is_tiled:
            return self
        return assemble(*self._parts._replace(basins=self._basins.in_memory()))

    @property
    def _parts(self) -> file.Parts:
        return file.Parts(self._basins, self.tree, self.provenance, self.corrections)

    def _flat(self, action: str) -> Hierarchy:
        if len(self.shape) != 2:
            raise ValueError(f"{action} needs the hierarchy of an image, not of a volume")
        return self

    def _whole(self, action: str) -> Hierarchy:
        """Return the hierarchy for an action that takes all pixels of an image at once."""
        return self._flat(action).in_memory()


class TiledHierarchy(Hierarchy):
    """The type of a `Hierarchy` that `is_tiled`, such as `hierseg.segment_tiled` returns.

    `basins`, `cut`, `objects`, `boundaries`, `ucm2` and a node's ``mask`` are Dask arrays.

    Examples
    --------
    >>> import hierseg
    >>> image = np.zeros((96, 96))
    >>> image[32:80, 32:80] = 1
    >>> hierarchy = hierseg.segment_tiled(image, tile_size=64, progress=False)
    >>> labels = hierarchy.cut(n_regions=2)
    >>> labels.chunks, int(labels[70, 70])
    (((64, 32), (64, 32)), 2)
    """


def assemble(
    basins: Basins, tree: Tree, provenance: Provenance, corrections: tuple[Correction, ...] = ()
) -> Hierarchy:
    """Make a hierarchy of parts that are known to fit, without a pass over their pixels."""
    hierarchy = object.__new__(TiledHierarchy if isinstance(basins, BasinsOnDisk) else Hierarchy)
    vars(hierarchy).update(basins=basins.labels, _basins=basins, tree=tree)
    vars(hierarchy).update(provenance=provenance, corrections=corrections)
    return hierarchy
