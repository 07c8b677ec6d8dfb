"""Turns each image's matched objects into F1, average precision and the other figures."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hierseg.benchmark.matching import Matches

OBJECT_FIGURES = ("f1", "ap", "panoptic_quality", "count_error", "precision", "recall")
OBJECT_COUNTS = ("n_true", "n_found", "n_matched")
IOU_THRESHOLDS = tuple(twentieths / 20 for twentieths in range(10, 20))


@dataclass(frozen=True, eq=False, repr=False)
class ObjectScores:
    """What `evaluate_objects` returns. Objects are pooled over the images.

    Where there is nothing to find and nothing is found, the scores are perfect.

    Attributes
    ----------
    names : tuple of str
        The images: stems of files, keys or positions.
    matches : tuple of (n_true, n_found, ious)
        For each image, its numbers of objects and the IoU of each matched pair.
    """

    names: tuple[str, ...]
    matches: tuple[Matches, ...]

    def __repr__(self) -> str:
        listed = (f"{name}={getattr(self, name):.4f}" for name in OBJECT_FIGURES)
        return f"<ObjectScores of {len(self.names)} images: {', '.join(listed)}>"

    @property
    def n_true(self) -> int:
        """The number of objects in the ground truth."""
        return sum(image.n_true for image in self.matches)

    @property
    def n_found(self) -> int:
        """The number of objects in the results."""
        return sum(image.n_found for image in self.matches)

    @property
    def n_matched(self) -> int:
        """The number of pairs with an IoU of at least 0.5."""
        return sum(len(image.ious) for image in self.matches)

    @property
    def precision(self) -> float:
        """The share of found objects that are matched."""
        return self._share(self.n_matched, self.n_found)

    @property
    def recall(self) -> float:
        """The share of true objects that are matched."""
        return self._share(self.n_matched, self.n_true)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return self._share(2 * self.n_matched, self.n_true + self.n_found)

    @property
    def ap_by_iou(self) -> dict[float, float]:
        """TP / (TP + FP + FN) at each IoU from 0.5 to 0.95, which StarDist calls accuracy."""
        ious, total = np.concatenate([m.ious for m in self.matches]), self.n_true + self.n_found
        hits = {iou: int(np.count_nonzero(ious >= iou)) for iou in IOU_THRESHOLDS}
        return {iou: self._share(count, total - count) for iou, count in hits.items()}

    @property
    def ap(self) -> float:
        """Average precision: the mean of `ap_by_iou`."""
        return sum(self.ap_by_iou.values()) / len(IOU_THRESHOLDS)

    @property
    def panoptic_quality(self) -> float:
        """F1 times the mean IoU of the matched pairs."""
        overlap = sum(float(image.ious.sum()) for image in self.matches)
        return self._share(2 * overlap, self.n_true + self.n_found)

    @property
    def count_error(self) -> float:
        """The images' absolute errors of the count, summed, over `n_true` or at least 1."""
        errors = (abs(image.n_found - image.n_true) for image in self.matches)
        return sum(errors) / max(self.n_true, 1)

    @property
    def per_image(self) -> list[dict[str, Any]]:
        """A row of figures and counts for each image; `pandas.DataFrame` takes it."""
        return [
            {"name": name, **figures_of(ObjectScores((name,), (image,)))}
            for name, image in zip(self.names, self.matches, strict=True)
        ]

    def _share(self, part: float, whole: int) -> float:
        return part / whole if whole else float(self.n_true == self.n_found == 0)


def figures_of(scores: ObjectScores) -> dict[str, float]:
    """Return the figures and counts by name."""
    return {name: getattr(scores, name) for name in OBJECT_FIGURES + OBJECT_COUNTS}
