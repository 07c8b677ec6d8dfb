"""Which kind of model suits an image."""

import numpy as np

from hierseg._base.checks import MAX_PHOTO_PIXELS
from hierseg.model import Model
from hierseg.model.chooser import Chooser
from hierseg.model.model import Kind
from hierseg.picture import Picture
from hierseg.picture.overview import Overview
from hierseg.tree.selection import best_disjoint

_MAX_CAMERA_BANDS = 4
# The chooser's scores lie near -1 for plain photographs, and near 1 for plain objects.
_THRESHOLD_IF_MEASURED = -0.6
_THRESHOLD_IN_GREY = -0.15
_DOUBT_IN_COLOR = (-0.35, 0.15)
_MIN_OBJECTS = 20
_MIN_MEAN_SCORE = 0.75


def choose_kind(overview: Overview) -> Kind:
    """Choose between the photo model and the objects model."""
    return "objects" if _has_objects(overview) else "photo"


def _has_objects(overview: Overview) -> bool:
    thumbnail = overview.thumbnail
    if len(thumbnail) > _MAX_CAMERA_BANDS or overview.n_pixels > MAX_PHOTO_PIXELS:
        return True
    score = Chooser.shipped().score(thumbnail)
    if overview.is_measured:
        return score > _THRESHOLD_IF_MEASURED
    if len(thumbnail) < 3:
        return score > _THRESHOLD_IN_GREY
    low, high = _DOUBT_IN_COLOR
    return score > high or (score > low and _shows_many_sure_objects(Picture(thumbnail)))


def _shows_many_sure_objects(picture: Picture) -> bool:
    """Ask the objects model, which is sure of tissue and gravel, but not of sand or foliage."""
    from hierseg.methods.objects import Objects

    detector = Objects.survey(Model.shipped("objects"), [picture])
    _, tree = detector.merged_basins(picture)
    scores = tree.attributes["score"]
    found = scores[best_disjoint(tree, scores - np.float32(detector.default_threshold)).nodes]
    return bool(len(found) >= _MIN_OBJECTS and found.mean() > _MIN_MEAN_SCORE)
