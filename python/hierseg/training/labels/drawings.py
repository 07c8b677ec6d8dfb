"""One image's labels, in any of their forms, as the labels of a `Lesson`."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import is_path
from hierseg._base.types import Bools, Ints
from hierseg._space import Place, place_of
from hierseg.benchmark.folders import holds_hierarchy
from hierseg.benchmark.maps import as_map, check_whole, guess_content, is_binary
from hierseg.benchmark.masks import mask_of
from hierseg.benchmark.truth import GroundTruth, TruthKind, is_list_of_maps, load_ground_truth
from hierseg.hierarchy import Hierarchy
from hierseg.io import read_labels
from hierseg.io.layers import open_layer
from hierseg.picture.check import check_same_place
from hierseg.training.labels.lesson import UNKNOWN, UNLABELLED

# Without a 0, a label is the background if it has this share of the image, and so many times the
# area of the next.
_GROUND_SHARE, _GROUND_LEAD = 0.25, 4
_MOST_FILLED = 1.5  # the area of objects without their holes, over that with them


class Drawing(NamedTuple):
    """What people drew."""

    labels: Ints  # (P, H, W); 0 is blank
    hidden: Bools | None = None
    ground: Bools | None = None  # marked as background
    is_vouched_for: bool = False  # whether its blank is known to hold no objects

    def settled(self, *, partial: bool) -> Ints:
        """Say what the blank and the hidden pixels stand for."""
        labels = np.where(self.labels == 0, np.int32(UNLABELLED * partial), self.labels)
        if self.hidden is not None:
            is_sheet = _is_drawn_on(self.hidden, self.labels[0])
            labels[:, self.hidden] = UNLABELLED if is_sheet else UNKNOWN
        if self.ground is not None:
            labels[:, self.ground & (labels[0] <= 0)] = 0
        return labels


def read_drawing(
    truth: Any, place: Place, *, name: str, kind: TruthKind, partial: bool, ground_label: int | None
) -> Drawing:
    """Read a hierarchy, a label image or any other ground truth, of an image in a `place`."""
    if is_path(truth) and holds_hierarchy(truth):
        truth = Hierarchy.load(truth)
    if isinstance(truth, Hierarchy):
        return _of_hierarchy(truth, partial)
    is_mat = is_path(truth) and Path(truth).suffix.lower() == ".mat"
    is_one_map = not (is_mat or isinstance(truth, GroundTruth) or is_list_of_maps(truth))
    if is_one_map and kind in ("auto", "labels"):
        values = _read(Path(truth)) if is_path(truth) else truth
        check_same_place(place_of(values), name, place)
        array = as_map(values, name)
        if kind == "labels" or _holds_labels(array, partial):
            return _of_labels(array, mask_of(values, array.shape), ground_label, name)
    drawn = load_ground_truth(truth, kind=kind, name=name)
    if not drawn.labels:
        raise ValueError(
            f"{name} holds lines, but training needs regions; if the lines enclose them, "
            "set truth_kind (--truth-kind) to 'membranes'"
        )
    labels = np.array([np.unique_inverse(x)[1] + 1 for x in drawn.labels], np.int32)
    hidden = None if drawn.mask is None else ~drawn.mask
    return Drawing(_with_ground(labels) if partial else labels, hidden, is_vouched_for=True)


def _of_hierarchy(hierarchy: Hierarchy, partial: bool) -> Drawing:
    """Take its objects as they stand; if `partial`, only those that corrections have made."""
    hierarchy = hierarchy.in_memory()
    hidden = np.asarray(hierarchy.basins) == 0
    if partial:
        chosen = hierarchy.object_nodes()
        scores = hierarchy.attributes.get("score", np.zeros(len(hierarchy.parents)))
        labels = hierarchy.paint(
            chosen.table * np.append(False, scores[chosen.nodes] == 1)[chosen.table]
        )
    else:
        has_objects = hierarchy.provenance.model_kind == "objects"
        labels = hierarchy.objects() if has_objects else hierarchy.cut()
    discarded = (hierarchy.cut() == 0) & ~hidden
    return Drawing(labels[None], hidden, discarded, is_vouched_for=True)


def _read(path: Path) -> NDArray[Any]:
    """Read a label image, masked wherever it is transparent."""
    try:
        labels = read_labels(path)
    except ValueError as error:
        if path.name.endswith("_seg.npy"):
            raise ValueError(
                f"{path} is a pickle, which could run any code; have Cellpose save its masks as "
                "PNG or TIFF, or its outlines for ImageJ"
            ) from error
        raise
    if (layer := open_layer(path)).has_transparency:
        return np.ma.masked_where(layer.stored().opacity == 0, labels)
    return labels


def _holds_labels(array: NDArray[Any], partial: bool) -> bool:
    """Tell labels and masks from what may be lines: hollow outlines, or a net of membranes."""
    from scipy.ndimage import binary_fill_holes, label

    content = None if partial else guess_content(array)
    if content is not None or not (partial or is_binary(array)):
        return content != "edges"
    drawn = array != 0
    if is_binary(array) and drawn.mean() > 0.5 and label(drawn)[1] > 2:
        return False
    return bool(binary_fill_holes(drawn).sum() <= _MOST_FILLED * drawn.sum())


def _of_labels(
    array: NDArray[Any], mask: Bools | None, ground_label: int | None, name: str
) -> Drawing:
    check_whole(array, name)
    ground = None if ground_label is None else array == ground_label
    is_drawn = (array != 0) if ground is None else (array != 0) & ~ground
    labels = np.zeros((1, *array.shape), np.int32)
    labels[0, is_drawn] = np.unique_inverse(array[is_drawn])[1] + 1
    return Drawing(_with_ground(labels), None if mask is None else ~mask, ground)


def _with_ground(labels: Ints) -> Ints:
    """Give the number 0 to a background that has another, such as white paper."""
    sizes = np.bincount(labels[0].ravel())
    if len(labels) > 1 or sizes[0] or len(sizes) < 3:
        return labels
    second, first = np.sort(sizes)[-2:]
    is_ground = first > max(_GROUND_SHARE * labels.size, _GROUND_LEAD * second)
    return labels * (labels != sizes.argmax()) if is_ground else labels


def _is_drawn_on(hidden: Bools, labels: Ints) -> bool:
    """Tell a clear sheet, on which most outlines lie, from a mask that may cut through objects."""
    numbers = np.where(hidden, -1, labels)
    lengths = np.zeros(2)
    for plane in (numbers, numbers.T):
        low, high = np.minimum(plane[1:], plane[:-1]), np.maximum(plane[1:], plane[:-1])
        lengths += np.bincount(low[(high > 0) & (low != high)] < 0, minlength=2)
    return bool(lengths[1] > lengths[0])
