"""Notice labels that leave many objects out. Taken as background, those would be unlearned."""

from collections.abc import Sequence

import numpy as np

from hierseg._base.types import Doubles, Ints
from hierseg.hierarchy import Hierarchy
from hierseg.methods.objects import Objects
from hierseg.model import Model
from hierseg.picture import Picture
from hierseg.training.labels.lesson import Lesson, spread

_MAX_LOOKED_AT = 12  # pieces
_PIECE_SIDE = 1024
_MIN_SCORE = 0.7
_MIN_LEFT_OUT, _LEFT_OUT_SHARE = 5, 0.25  # objects, and of as many as are labelled
_SIZE_SLACK = 0.4  # in the logarithm of the area


def check_complete(lessons: Sequence[Lesson]) -> None:
    """Refuse if the objects model is sure of many objects like the labelled ones, labelled 0."""
    doubtful = [lesson for lesson in lessons if lesson.may_be_partial and lesson.has_ground]
    pieces = [piece for x in spread(doubtful, _MAX_LOOKED_AT) for piece in x.pieces(_PIECE_SIDE)]
    pieces.sort(key=lambda piece: not (piece.labels > 0).any())  # a map may be mostly blank
    labelled, left_out, names = [], [], []
    for piece in pieces[:_MAX_LOOKED_AT]:
        labels, found = piece.as_objects().labels[0], _sure_objects(piece.picture)
        is_blank = np.bincount(found.ravel(), labels.ravel() == 0) > 0.9 * np.bincount(
            found.ravel()
        )
        labelled.append(_looks(labels, piece.picture))
        left_out.append(_looks(found * is_blank[found], piece.picture))
        names += [piece.name] * len(left_out[-1])
    if not sum(map(len, labelled)):
        return
    known = np.vstack(labelled)
    low, high = np.quantile(known, [0.05, 0.95], axis=0)
    slack = np.maximum((high - low) / 4, [_SIZE_SLACK, 0.03, 0.03, 0.03])
    are_alike = (np.abs(np.vstack(left_out) - (low + high) / 2) <= (high - low) / 2 + slack).all(1)
    if (count := are_alike.sum()) >= max(_MIN_LEFT_OUT, _LEFT_OUT_SHARE * len(known)):
        raise ValueError(
            f"the labels look partial: beside {len(known)} labelled objects, {count} like them are "
            f"labelled 0, as in {names[are_alike.argmax()]}. Pass partial=True (--partial) if 0 is "
            "unlabelled, or partial=False (--complete) if it is background"
        )


def _sure_objects(picture: Picture) -> Ints:
    detector = Objects.survey(Model.shipped("objects"), [picture])
    return Hierarchy(*detector.merged_basins(picture)).objects(min_score=_MIN_SCORE)


def _looks(labels: Ints, picture: Picture) -> Doubles:
    """Describe each object by the logarithm of its area, and its mean in three bands."""
    inside = labels > 0
    numbers = np.unique_inverse(labels[inside])[1]
    areas = np.bincount(numbers)
    bands = picture.bands[np.arange(3) % len(picture.bands)]
    return np.column_stack(
        [np.log(areas), *(np.bincount(numbers, x[inside]) / areas for x in bands)]
    )
