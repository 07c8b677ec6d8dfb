"""Regions as a COCO instance dataset."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_labels
from hierseg._base.types import Ints
from hierseg.regions import renumbered


def to_coco(
    label_images: Mapping[str, ArrayLike] | Iterable[tuple[str, ArrayLike]],
    *,
    category: str = "region",
) -> dict[str, Any]:
    """Make each region of each image an annotation.

    Masks are run-length encoded, because COCO's polygons cannot have holes.

    Parameters
    ----------
    label_images : mapping or iterable of pairs
        Each photo's file name, and its (H, W) labels; 0 is left out.
    category : str
        The name of the one category.

    Examples
    --------
    >>> annotation = to_coco({"a.png": [[1, 1, 2]]})["annotations"][1]
    >>> annotation["bbox"], annotation["segmentation"]
    ([2, 0, 1, 1], {'size': [1, 3], 'counts': [2, 1]})
    """
    if isinstance(label_images, np.ndarray):
        raise TypeError("label_images needs the photo's name: pass {file_name: labels}")
    pairs = label_images.items() if isinstance(label_images, Mapping) else label_images
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, (name, values) in enumerate(pairs, 1):
        labels = as_labels(values, f"the labels of {name}")
        height, width = labels.shape
        images.append({"id": image_id, "file_name": str(name), "height": height, "width": width})
        for region in _regions(labels):
            ids = {"id": len(annotations) + 1, "image_id": image_id, "category_id": 1}
            annotations.append(ids | region)
    return {
        "info": {"description": "Regions from hierseg"},
        "licenses": [],
        "images": images,
        "categories": [{"id": 1, "name": category, "supercategory": category}],
        "annotations": annotations,
    }


def _regions(labels: Ints) -> Iterator[dict[str, Any]]:
    dense, numbers = renumbered(labels)
    regions = _core.partition.measure(dense)
    rows = numbers.tolist(), regions.areas.tolist(), regions.boxes.tolist(), _run_lengths(dense)
    for label, area, (top, left, bottom, right), counts in zip(*rows, strict=True):
        yield {
            "label": label,
            "area": area,
            "bbox": [left, top, right - left, bottom - top],
            "iscrowd": 0,
            "segmentation": {"size": list(labels.shape), "counts": counts},
        }


def _run_lengths(labels: Ints) -> Iterator[list[int]]:
    """For each label from 1, the runs that are outside and inside it in turn, down the columns."""
    pixels = labels.ravel(order="F")
    edges = np.flatnonzero(np.concatenate([[True], pixels[1:] != pixels[:-1], [True]]))
    owners = pixels[edges[:-1]]
    runs = np.column_stack([edges[:-1], edges[1:]])[np.argsort(owners, kind="stable")]
    for own in np.split(runs, np.cumsum(np.bincount(owners)))[1:-1]:
        counts = np.diff(own.ravel(), prepend=0, append=pixels.size).tolist()
        yield counts if counts[-1] else counts[:-1]
