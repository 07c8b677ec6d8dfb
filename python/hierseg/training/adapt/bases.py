"""Which kind of model suits some lessons."""

from collections.abc import Sequence

from hierseg.methods.choice import choose_kind
from hierseg.model.model import Kind
from hierseg.training.labels.lesson import Lesson, areas, spread

_MAX_ASKED = 5  # lessons
_MANY, _SMALL = 10, 0.05  # objects, and the largest one's share of the image


def kind_for(lessons: Sequence[Lesson]) -> Kind:
    """Choose as `segment` would for most of the images, unless their labels say otherwise."""
    asked = spread([lesson for lesson in lessons if (lesson.labels > 0).any()], _MAX_ASKED)
    return "objects" if 2 * sum(map(_shows_objects, asked)) > len(asked) else "photo"


def _shows_objects(lesson: Lesson) -> bool:
    if len(lesson.labels) > 1 or not lesson.has_ground:
        return False  # regions, of which none is background
    sizes = areas(lesson.as_objects().labels[0])
    is_crowd = len(sizes) >= _MANY and sizes.max() < _SMALL * lesson.labels.size
    return is_crowd or choose_kind(lesson.overview) == "objects"
