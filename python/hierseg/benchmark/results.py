"""Brings one image's result, in any of its forms, into the form that is scored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import is_path
from hierseg._base.types import Floats, Ints
from hierseg.benchmark.maps import as_map, as_partition, as_strength, guess_content
from hierseg.benchmark.truth import is_list_of_maps
from hierseg.berkeley import as_ucm2, from_ucm2, read_variable
from hierseg.hierarchy import Hierarchy
from hierseg.io import read_image, read_values
from hierseg.ridges import suppress_non_maxima

ResultKind = Literal["auto", "edges", "labels"]
RESULT_KINDS = get_args(ResultKind)


@dataclass(frozen=True)
class Graded:
    """A result that is cut at thresholds: an edge map, and the hierarchy that it draws, if any."""

    strength: Floats
    hierarchy: Hierarchy | None
    form: str

    @property
    def shapes(self) -> set[tuple[int, ...]]:
        return {self.strength.shape}


@dataclass(frozen=True)
class Partitions:
    """A result that brings its own levels. A blank image has no `form`: it fits among any."""

    levels: list[Ints]
    form: str | None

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
            return _from_contour_map(source, name, regions)
        source = list(source.flat) if source.dtype == object else [source]
    elif path:
        source = Hierarchy.load(path) if path.suffix.lower() == ".npz" else read_image(path)
    if isinstance(source, Hierarchy):
        return Graded(np.asarray(source.boundaries()), source, "a hierarchy")
    if is_list_of_maps(source):
        levels = [_as_labels(level, name) for level in source]
        return Partitions(levels, f"a list of {len(levels)} label images")
    array = as_map(source, name)
    if array.shape == tuple(2 * side + 1 for side in shape) and not array[1::2, 1::2].any():
        return _from_contour_map(array, name, regions)
    match _guess_kind(array, name) if kind == "auto" else kind:
        case "edges":
            strength = as_strength(array, name)
            return Graded(suppress_non_maxima(strength) if nms else strength, None, "an edge map")
        case "labels":
            # Read again: a palette may give two labels one colour, and nodata is a label.
            return Partitions([_as_labels(path or array, name)], "a label image")
        case _:
            return Partitions([np.zeros(array.shape, np.int32)], None)


def _guess_kind(array: NDArray[Any], name: str) -> str:
    content = guess_content(array)
    if content is None:
        raise ValueError(
            f"it is unclear whether {name} holds edges or labels; "
            "set kind (--kind) to 'edges' or 'labels'"
        )
    if content == "edges" and np.mean(array == array.max()) > 0.5:
        raise ValueError(
            f"{name} seems to hold dark edges on white; invert it, or set kind (--kind) to "
            "'edges' to score it as it is"
        )
    return content


def _as_labels(source: Any, name: str) -> Ints:
    return as_partition(as_map(read_values(source) if is_path(source) else source, name), name)


def _from_contour_map(array: NDArray[Any], name: str, regions: bool) -> Graded:
    ucm2 = as_ucm2(array, name)
    return Graded(ucm2[2::2, 2::2].copy(), from_ucm2(ucm2) if regions else None, "a hierarchy")
