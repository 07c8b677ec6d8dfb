"""What people drew on one image."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from hierseg import _core
from hierseg._base.checks import as_real_array, check_choice, is_path
from hierseg._base.types import Bools, Ints, PathLike
from hierseg.benchmark.folders import describe
from hierseg.benchmark.maps import as_map, as_partition, guess_content, is_binary
from hierseg.benchmark.masks import in_all, mask_of, mask_of_lines
from hierseg.benchmark.pixels import boundaries_within, label_boundaries, thin
from hierseg.berkeley import read_variable
from hierseg.io import count_pages, read_labels

TruthKind = Literal["auto", "labels", "boundaries", "membranes"]
TRUTH_KINDS = get_args(TruthKind)


class _Drawing(NamedTuple):
    lines: Bools
    labels: Ints | None
    mask: Bools | None = None


@dataclass(frozen=True, eq=False)
class GroundTruth:
    """One image's segmentations, as `load_ground_truth` returns them.

    Attributes
    ----------
    boundaries : tuple of (H, W) ndarray of bool
        Each person's boundaries, one pixel wide.
    labels : tuple of (H, W) ndarray of int32
        Each person's regions; 0 is a region like any other. Empty if only lines were drawn.
    mask : (H, W) ndarray of bool, or None
        False on the pixels that are not scored: masked, transparent or nodata ones.
    """

    boundaries: tuple[Bools, ...]
    labels: tuple[Ints, ...] = ()
    mask: Bools | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The image's (H, W)."""
        return self.boundaries[0].shape


def load_ground_truth(
    source: Any, *, kind: TruthKind = "auto", name: str = "ground_truth"
) -> GroundTruth:
    """Load one image's ground truth, to train on it or to score against it many times.

    Parameters
    ----------
    source : path-like, (H, W) array_like, list of those, or GroundTruth
        A BSDS ``.mat`` file, an image or ``.npy`` file, or an array; a list has one for each
        person.
    kind : {"auto", "labels", "boundaries", "membranes"}
        What an image holds. Boundaries and membranes are lines of any width, drawn in the rarer
        of two values. Membranes enclose regions, which share out the lines' pixels; boundaries
        need not close, and give no regions. ``"auto"`` raises a ValueError when in doubt.
    name : str
        What error messages call an array.

    Examples
    --------
    >>> truth = load_ground_truth(np.array([[9, 9, 0, 0, 9, 9]]), kind="membranes")
    >>> truth.labels
    (array([[1, 1, 1, 2, 2, 2]], dtype=int32),)
    """
    check_choice(kind, "truth_kind", TRUTH_KINDS)
    if isinstance(source, GroundTruth):
        return source
    name = describe(source, name)
    drawings = []
    for person in source if is_list_of_maps(source) else [source]:
        if is_path(person) and Path(person).suffix.lower() == ".mat":
            drawings += _read_bsds(person)
        else:
            label = describe(person, name)
            if is_path(person) and count_pages(person) > 1:
                raise ValueError(
                    f"{label} has several pages; score a volume with evaluate_objects (--objects), "
                    "or save each person's labels in a file of their own"
                )
            values = read_labels(person) if is_path(person) else person
            drawings.append(_interpret(values, kind, label))
    shapes = {part.shape for drawing in drawings for part in drawing if part is not None}
    if len(shapes) != 1:
        raise ValueError(f"{name} must hold segmentations of one shape, not {sorted(shapes)}")
    lines, labels, masks = zip(*drawings, strict=True)
    has_regions = all(regions is not None for regions in labels)
    return GroundTruth(lines, labels if has_regions else (), in_all(*masks))


def is_list_of_maps(source: object) -> bool:
    """Tell a list of images or paths from one image written as a list of rows."""
    return isinstance(source, list | tuple) and all(
        is_path(item) or np.ndim(item) >= 2 for item in source
    )


def _read_bsds(path: PathLike) -> list[_Drawing]:
    _, people = read_variable(path, "groundTruth")
    drawings: list[_Drawing] = []
    for person in people.flat:
        fields = np.asarray(person).dtype.names or ()
        if person.size != 1 or not {"Boundaries", "Segmentation"} & set(fields):
            raise ValueError(f"groundTruth in {path} lacks Segmentation and Boundaries")
        maps = {
            field: as_real_array(np.ravel(person)[0][field], f"{field} in {path}", ndim=(2,))
            for field in {"Boundaries", "Segmentation"} & set(fields)
        }
        labels = as_partition(maps["Segmentation"], str(path)) if "Segmentation" in maps else None
        if "Boundaries" in maps:
            drawings.append(_Drawing(np.not_equal(maps["Boundaries"], 0, order="C"), labels))
        else:
            drawings.append(_Drawing(label_boundaries(maps["Segmentation"]), labels))
    return drawings


def _interpret(values: Any, kind: TruthKind, name: str) -> _Drawing:
    array = as_map(values, name)
    mask = mask_of(values, array.shape)
    if mask is not None and not mask.any():
        raise ValueError(f"all of {name} is masked, transparent or nodata")
    if kind == "auto":
        kind = _guess_kind(array, mask, name)
    if kind == "labels":
        labels = as_partition(array, name)
        return _Drawing(boundaries_within(labels, mask), labels, mask)
    mask = mask_of_lines(array, mask)
    lines = _lines(array, mask, kind, name)
    if kind == "boundaries":
        return _Drawing(thin(lines), None, mask)
    labels = _enclosed_regions(lines, mask)
    return _Drawing(boundaries_within(labels, mask), labels, mask)


def _guess_kind(array: NDArray[Any], mask: Bools | None, name: str) -> TruthKind:
    content = guess_content(array)
    if content == "edges" and is_binary(array):
        return "boundaries"
    known = array if mask is None else array[mask]
    if content == "labels" or known.min() == known.max():
        return "labels"
    raise ValueError(
        f"it is unclear whether {name} holds labels or boundaries; set truth_kind (--truth-kind) "
        "to 'labels', to 'boundaries', or to 'membranes' for lines that enclose regions"
    )


def _lines(array: NDArray[Any], mask: Bools | None, kind: TruthKind, name: str) -> Bools:
    known = array if mask is None else array[mask]
    if not is_binary(known):
        raise ValueError(f"{name} has over two values, so it cannot hold {kind}; threshold it")
    low = known.min()
    lines: Bools = array > low if np.mean(known > low) <= 0.5 else array == low
    return lines if mask is None else lines & mask


def _enclosed_regions(membranes: Bools, mask: Bools | None) -> Ints:
    from scipy.ndimage import distance_transform_edt

    membranes = membranes if mask is None else membranes | ~mask
    cells = _core.partition.connected_components((~membranes).astype(np.int32))
    nearest = distance_transform_edt(membranes, return_distances=False, return_indices=True)
    return np.asarray(cells[tuple(nearest)])
