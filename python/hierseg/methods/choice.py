"""Which kind of model suits an image.

The chooser scores a thumbnail. Where it is in doubt, the objects model must find enough objects
there; fewer will do in an image with a place, a pixel size or measured channels.
"""

import numpy as np

from hierseg._base.checks import MAX_PHOTO_PIXELS
from hierseg._base.types import Floats
from hierseg.model import Model, palette_of
from hierseg.model.chooser import Chooser
from hierseg.model.model import Kind
from hierseg.picture import Picture
from hierseg.picture.overview import Overview
from hierseg.tree.selection import best_disjoint

_MAX_CAMERA_BANDS = 4
# The chooser's scores lie near -1 for plain photographs, and near 1 for plain objects.
_SURELY_OBJECTS = {"color": 0.15, "grey": -0.15}
_SURELY_PHOTO = {"color": -0.35, "grey": -0.15}
_SURELY_PHOTO_IF_MEASURED = -0.6
_MIN_OBJECTS = 20
_MIN_OBJECTS_IF_MEASURED = 5
_MIN_MEAN_SCORE = 0.75


def choose_kind(overview: Overview) -> Kind:
    """Choose between the photo model and the objects model."""
    return "objects" if _has_objects(overview) else "photo"


def _has_objects(overview: Overview) -> bool:
    thumbnail = overview.thumbnail
    if len(thumbnail) > _MAX_CAMERA_BANDS or overview.n_pixels > MAX_PHOTO_PIXELS:
        return True
    score = Chooser.shipped().score(thumbnail)
    palette = palette_of(len(thumbnail))
    if score > _SURELY_OBJECTS[palette]:
        return True
    if score <= (_SURELY_PHOTO_IF_MEASURED if overview.is_measured else _SURELY_PHOTO[palette]):
        return False
    # The objects model is sure of tissue and gravel, but not of sand or foliage.
    scores = _object_scores(Picture(thumbnail))
    if overview.is_measured:
        return len(scores) >= _MIN_OBJECTS_IF_MEASURED
    return len(scores) >= _MIN_OBJECTS and bool(scores.mean() > _MIN_MEAN_SCORE)


def _object_scores(picture: Picture) -> Floats:
    from hierseg.methods.objects import Objects

    detector = Objects.survey(Model.shipped("objects"), [picture])
    _, tree = detector.merged_basins(picture)
    scores = tree.attributes["score"]
    return scores[best_disjoint(tree, scores - np.float32(detector.default_threshold)).nodes]
