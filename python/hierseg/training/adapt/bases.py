"""Which kind of model suits some lessons."""

from collections.abc import Sequence

from hierseg.methods.choice import choose_kind
from hierseg.model.model import Kind
from hierseg.training.labels.lesson import Lesson, areas, spread

_MAX_ASKED = 5  # lessons
_MANY = 10  # objects
_TISSUE = 0.9  # of a volume's slice, if that is labelled
_SMALL, _LARGE = 0.05, 0.25  # the largest one's share of the image


def kind_for(lessons: Sequence[Lesson]) -> Kind:
    """Choose as `segment` would for most of the images, unless their labels say otherwise."""
    asked = spread([lesson for lesson in lessons if (lesson.labels > 0).any()], _MAX_ASKED)
    return "objects" if 2 * sum(map(_shows_objects, asked)) > len(asked) else "photo"


def _shows_objects(lesson: Lesson) -> bool:
    if len(lesson.labels) > 1:
        return False
    if lesson.blocks and (lesson.labels > 0).mean() > _TISSUE:
        return False  # only a photo model learns how to merge in depth
    sizes = areas(lesson.as_objects().labels[0]) / lesson.labels.size
    if lesson.has_ground:
        is_crowd = len(sizes) >= _MANY and sizes.max() < _SMALL
        return is_crowd or choose_kind(lesson.overview) == "objects"
    # Packed cells or grains, unless one of them is numbered 0.
    is_packed = len(sizes) >= _MANY and sizes.max() < _LARGE and bool(lesson.labels.all())
    return is_packed and choose_kind(lesson.overview) == "objects"
