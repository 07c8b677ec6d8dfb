"""Which kind of model suits an image.

The chooser scores a thumbnail. Where it is in doubt, the objects model must find enough objects
there; fewer will do in an image with a place, a pixel size or measured channels.
"""

import math

import numpy as np

from hierseg._base.checks import MAX_PHOTO_PIXELS
from hierseg._base.types import Floats
from hierseg.hierarchy import Hierarchy
from hierseg.model import Model
from hierseg.model.chooser import Chooser
from hierseg.model.model import Kind
from hierseg.picture import Picture
from hierseg.picture.overview import Overview
from hierseg.picture.scale import is_strip
from hierseg.tree.selection import best_disjoint

_MAX_CAMERA_BANDS = 4
# The chooser's scores lie near -1 for plain photographs, and near 1 for plain objects.
_SURELY_OBJECTS = 0.15
_LIKELY_OBJECTS_IF_GREY = -0.15  # most micrographs are grey, and few photographs
_SURELY_PHOTO = -0.35
_SURELY_PHOTO_IF_MEASURED = -0.6
_MIN_OBJECTS = 20
_MIN_OBJECTS_IF_MEASURED = 5
_MIN_GRAINS = 10
_MIN_MEAN_SCORE = 0.75
_SURE_BOUNDARY = 0.5


def choose_kind(overview: Overview) -> Kind:
    """Choose between the photo model and the objects model."""
    return "objects" if _has_objects(overview) else "photo"


def finds_no_objects(hierarchy: Hierarchy) -> bool:
    """Whether an objects model saw only background, as it does around a lone, large, flat shape."""
    return hierarchy.provenance.model_kind == "objects" and not len(hierarchy.object_nodes().nodes)


def has_sure_boundary(hierarchy: Hierarchy) -> bool:
    """Whether a photo model's hierarchy holds a boundary that most people would draw."""
    return bool(hierarchy.heights.max(initial=0) > _SURE_BOUNDARY)


def _has_objects(overview: Overview) -> bool:
    thumbnail = overview.thumbnail
    if len(thumbnail) > _MAX_CAMERA_BANDS or math.prod(overview.shape) > MAX_PHOTO_PIXELS:
        return True
    if is_strip(overview.shape):  # in which the objects model finds nothing
        return False
    score = Chooser.shipped().score(thumbnail)
    if score > _SURELY_OBJECTS:
        return True
    is_grey = len(thumbnail) < 3
    if is_grey and score > _LIKELY_OBJECTS_IF_GREY:
        return overview.is_measured or not _is_texture(_object_scores(Picture(thumbnail)))
    if is_grey and not overview.is_measured:
        return False
    if score <= (_SURELY_PHOTO_IF_MEASURED if overview.is_measured else _SURELY_PHOTO):
        return False
    scores = _object_scores(Picture(thumbnail))
    if overview.is_measured:
        return len(scores) >= _MIN_OBJECTS_IF_MEASURED
    return len(scores) >= _MIN_OBJECTS and not _is_texture(scores)


def _is_texture(scores: Floats) -> bool:
    """The objects model is sure of tissue and gravel, but not of sand or foliage."""
    return len(scores) >= _MIN_GRAINS and bool(scores.mean() <= _MIN_MEAN_SCORE)


def _object_scores(picture: Picture) -> Floats:
    from hierseg.methods.objects import Objects

    detector = Objects.survey(Model.shipped("objects"), [picture])
    _, tree = detector.merged_basins(picture)
    scores = tree.attributes["score"]
    return scores[best_disjoint(tree, scores - np.float32(detector.default_threshold)).nodes]
