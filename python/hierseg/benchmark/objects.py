"""Scores the objects found in a dataset against those that people outlined."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hierseg.benchmark.datasets import Pair, each_image, pair_up
from hierseg.benchmark.matching import Matches, match_objects
from hierseg.benchmark.object_labels import Content, load_objects
from hierseg.benchmark.object_scores import ObjectScores


def evaluate_objects(
    results: Any, ground_truth: Any, *, partial: bool = False, progress: bool = False
) -> ObjectScores:
    """Match found objects with true ones by their intersection over union (IoU).

    Unlabelled pixels are taken out of every object before the IoU is measured. An object that
    loses over half of its pixels so counts only if it is matched.

    Parameters
    ----------
    results : folder, mapping, sequence, or one result
        For each image a label image with any number of axes, in which 0 is background; a
        `Hierarchy`, which stands for its ``objects()``; or a file that holds either. An array is
        always one image. The objects of a boolean or black and white mask are its connected parts.
    ground_truth : folder, mapping, sequence, or one label image
        Paired with `results` as by `evaluate`. Its masked pixels are unlabelled, and so are those
        that a hierarchy masks out. Files are masked as by `hierseg.io.read_labels`, except that a
        nodata value of 0 is background.
    partial : bool
        Label 0 of the ground truth is unlabelled too, not background. A found object with over
        half of its pixels there is neither matched nor counted.
    progress : bool
        Show a progress bar, if standard error is a terminal.

    Returns
    -------
    scores : ObjectScores
        With ``f1``, ``ap``, ``panoptic_quality``, ``count_error``, counts and each image's figures.

    Examples
    --------
    >>> truth = np.array([[1, 1, 1, 1, 0, 2, 2, 0, 0]])
    >>> found = np.array([[7, 7, 7, 0, 0, 3, 3, 0, 5]])
    >>> scores = evaluate_objects(found, truth)
    >>> scores.f1, scores.panoptic_quality, scores.count_error
    (0.8, 0.7, 0.5)
    >>> evaluate_objects(found, truth, partial=True).f1
    1.0
    """

    def score(pair: Pair) -> tuple[Matches, Content, Content]:
        found = load_objects(pair.result, pair.name, is_truth=False)
        true = load_objects(pair.truth, pair.truth_name, is_truth=True)
        pair.check_shapes({found.labels.shape}, true.labels.shape)
        hidden = np.broadcast_to(found.hidden | true.hidden, true.labels.shape)
        matches = match_objects(found.labels, true.labels, hidden, partial=partial)
        return matches, found.content, true.content

    pairs = pair_up(results, ground_truth, is_one=hasattr(results, "ndim"))
    matches, found, true = zip(*each_image(score, pairs, progress=progress), strict=True)
    _refuse_masks(found, [pair.name for pair in pairs])
    _refuse_masks(true, [pair.truth_name for pair in pairs])
    if partial and set(true) == {"blank"}:
        raise ValueError("the ground truth is all 0, so partial (--partial) leaves none to score")
    return ObjectScores(tuple(pair.key for pair in pairs), matches)


def _refuse_masks(contents: Sequence[Content], names: Sequence[str]) -> None:
    """One image with several labels shows that the others hold labels too."""
    if "scattered" in contents and "several" not in contents:
        raise ValueError(
            f"{names[contents.index('scattered')]} holds only 0 and 1, so it is unclear whether "
            "its patches are one object; give each object a number of its own, or make it a "
            "mask of booleans, or of 0 and 255"
        )
