"""Brings one image's result, in any of its forms, into the form that is scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import check_size, is_path
from hierseg._base.types import Bools, Floats, Ints
from hierseg.benchmark.folders import holds_hierarchy, is_saved_cut
from hierseg.benchmark.maps import as_map, as_partition, as_strength, guess_content
from hierseg.benchmark.masks import in_all, mask_of, mask_of_lines
from hierseg.benchmark.truth import is_list_of_maps
from hierseg.berkeley import as_ucm2, from_ucm2, read_mask, read_variable
from hierseg.hierarchy import Hierarchy
from hierseg.io import read_image, read_labels
from hierseg.ranges import has_dark_lines
from hierseg.ridges import suppress_non_maxima

ResultKind = Literal["auto", "edges", "labels"]
RESULT_KINDS = get_args(ResultKind)


@dataclass(frozen=True)
class Graded:
    """A result that is cut at thresholds: an edge map, and the hierarchy that it draws, if any."""

    strength: Floats
    hierarchy: Hierarchy | None
    form: str
    mask: Bools | None

    @property
    def shapes(self) -> set[tuple[int, ...]]:
        return {self.strength.shape}


@dataclass(frozen=True)
class Partitions:
    """A result that brings its own levels. A blank image has no `form`: it fits among any."""

    levels: list[Ints]
    form: str | None
    mask: Bools | None

    @property
    def shapes(self) -> set[tuple[int, ...]]:
        return {labels.shape for labels in self.levels}


def load_result(
    source: Any, name: str, shape: tuple[int, ...], *, kind: ResultKind, nms: bool, regions: bool
) -> Graded | Partitions:
    """Load the result for an image of the given shape; without `regions`, only its edges."""
    path = Path(source) if is_path(source) else None
    if path and path.suffix.lower() == ".mat":
        variable, source = read_variable(path, "ucm2", "segs")
        if variable == "ucm2":
            return _from_contour_map(source, read_mask(path, source), name, regions)
        source = list(source.flat) if source.dtype == object else [source]
    elif path and holds_hierarchy(path):
        source = Hierarchy.load(path)
    elif path and kind != "edges" and is_saved_cut(path):
        return _partitions([np.ma.masked_equal(read_labels(path), 0)], name, "a label image")
    elif path:
        source = read_image(path)
    if isinstance(source, Hierarchy):
        check_size(name, *source.shape)
        strength = np.asarray(source.boundaries())
        return Graded(strength, source, "a hierarchy", np.asarray(source.basins > 0))
    if is_list_of_maps(source):
        return _partitions(source, name, f"a list of {len(source)} label images")
    array = as_map(source, name, oriented=True)
    if array.shape == tuple(2 * side + 1 for side in shape) and not array[1::2, 1::2].any():
        return _from_contour_map(array, None, name, regions)
    mask = mask_of_lines(array, mask_of(source, array.shape))
    match _guess_kind(array, name) if kind == "auto" else kind:
        case "edges":
            strength = as_strength(array, name)
            strength = suppress_non_maxima(strength) if nms else strength
            return Graded(strength, None, "an edge map", mask)
        case "blank" if np.ma.min(source) == np.ma.max(source):
            return Partitions([np.zeros(array.shape, np.int32)], None, mask)
        case _:  # labels, or one-hot bands, whose maximum is blank
            # Read again: a palette may give two labels one colour.
            return _partitions([path or source], name, "a label image")


def _guess_kind(array: NDArray[Any], name: str) -> str:
    content = guess_content(array)
    if content is None:
        raise ValueError(
            f"it is unclear whether {name} holds edges or labels; "
            "set kind (--kind) to 'edges' or 'labels'"
        )
    if content == "edges" and has_dark_lines(array):
        raise ValueError(
            f"{name} seems to hold dark edges on white; invert it, or set kind (--kind) to "
            "'edges' to score it as it is"
        )
    return content


def _partitions(sources: Sequence[Any], name: str, form: str) -> Partitions:
    images = [read_labels(source) if is_path(source) else source for source in sources]
    levels = [as_partition(as_map(image, name), name) for image in images]
    masks = [mask_of(image, level.shape) for image, level in zip(images, levels, strict=True)]
    has_one_shape = len({level.shape for level in levels}) == 1  # or the caller refuses them
    return Partitions(levels, form, in_all(*masks) if has_one_shape else None)


def _from_contour_map(array: NDArray[Any], mask: Bools | None, name: str, regions: bool) -> Graded:
    ucm2 = as_ucm2(array, name)
    hierarchy = from_ucm2(ucm2, mask=mask) if regions else None
    return Graded(ucm2[2::2, 2::2].copy(), hierarchy, "a hierarchy", mask)
