"""Regions as a set for ImageJ's ROI Manager."""

import itertools
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_labels, check_choice
from hierseg._base.files import atomic_path
from hierseg._base.types import Ints, PathLike

_MOVE_TO, _LINE_TO, _CLOSE = 0, 1, 4  # the steps of a java.awt.geom.PathIterator
_MAX_POLYGON_POSITION = 2**15 - 2  # a polygon's positions have 16 bits, but a path's are floats


def write_rois(path: PathLike, labels: ArrayLike) -> None:
    """Write a ``.zip`` file with a selection for each region, named after its label.

    A selection follows the sides of the pixels and keeps its holes, so it covers exactly the
    region's pixels.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import roifile
    >>> with TemporaryDirectory() as folder:
    ...     write_rois(f"{folder}/RoiSet.zip", [[1, 1, 7]])
    ...     [roi.name for roi in roifile.roiread(f"{folder}/RoiSet.zip")]
    ['1', '7']
    """
    import roifile

    check_choice(Path(path).suffix.lower(), f"the suffix of {path}", (".zip",))
    vertices, ring_starts, shells, owners = _core.partition.trace(as_labels(labels, "labels"))
    rings = np.split(vertices, ring_starts[1:-1])
    outlines: dict[int, list[Ints]] = defaultdict(list)
    for label, (first, end) in zip(owners.tolist(), itertools.pairwise(shells), strict=True):
        outlines[label] += rings[first:end]
    with atomic_path(path) as draft:
        rois = (_selection(str(label), outlines[label]) for label in sorted(outlines))
        roifile.roiwrite(draft, rois, mode="w")


def _selection(name: str, rings: list[Ints]) -> Any:
    from roifile import ROI_TYPE, ImagejRoi

    corners = np.concatenate(rings)
    roi = ImagejRoi.frompoints(corners[:-1], name=name)
    roi.right, roi.bottom = corners.max(axis=0).tolist()
    if len(rings) == 1 and corners.max() <= _MAX_POLYGON_POSITION:
        roi.roitype = ROI_TYPE.TRACED
        return roi
    steps = [_path(ring[:-1]) for ring in rings]
    return ImagejRoi(
        roitype=ROI_TYPE.RECT,
        name=name,
        top=roi.top,
        left=roi.left,
        bottom=roi.bottom,
        right=roi.right,
        multi_coordinates=np.concatenate(steps, dtype=np.float32),
        shape_roi_size=sum(map(len, steps)),
    )


def _path(ring: Ints) -> Ints:
    steps = np.insert(ring, 0, _LINE_TO, axis=1)
    steps[0, 0] = _MOVE_TO
    return np.append(steps, np.int32(_CLOSE))
