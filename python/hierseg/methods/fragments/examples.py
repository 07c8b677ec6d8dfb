"""Training images, checked and brought to one place, size and direction."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.checks import as_real_array, check_shape
from hierseg._base.types import Bools, Doubles, Floats
from hierseg._threads import serial_blas
from hierseg.methods.fragments.frames import MIN_RADIUS, Frame, Planes, Pose, mirror
from hierseg.picture import ImageOptions, as_picture

_KEPT_RADIUS = 56  # objects of twice this are shrunk: no frame needs their detail
_MAX_LABELS = 8  # more values than this in a mask are shades, not parts
_THUMBNAIL = Frame((96, 96), 12)


class Example(NamedTuple):
    """An image of the class. `radius` is the object's as given, and `pose` is after shrinking."""

    image: Planes
    figure: Planes
    pose: Pose
    radius: float

    def figure_in(self, frame: Frame) -> Floats:
        """See the mask through a frame."""
        return self.figure.view(self.pose, frame).reshape(frame.shape)


def as_examples(
    images: Iterable[ArrayLike], masks: Iterable[ArrayLike], **options: Unpack[ImageOptions]
) -> list[Example]:
    """Check images with their masks, and mirror those that face the other way from most."""
    examples = []
    for index, (image, mask) in enumerate(itertools.zip_longest(images, masks)):
        if image is None or mask is None:
            lacking = "images" if image is None else "masks"
            raise ValueError(f"each image needs one mask, but there is no {lacking}[{index}]")
        picture = as_picture(image, name=f"images[{index}]", **options)
        figure = _as_figure(mask, f"masks[{index}]", picture.shape)
        pose = Pose.of_mask(figure)
        planes = Planes.of_picture(picture), Planes(figure[None].astype(np.float32), outside=0)
        factor = _shrink(planes, pose.radius)
        shrunk = Pose(pose.row / factor, pose.column / factor, pose.radius / factor)
        examples.append(Example(*planes, shrunk, pose.radius))
    if not examples:
        raise ValueError("images is empty; give some images of the class, 20 or more if you can")
    return _facing_one_way(examples)


def _as_figure(mask: ArrayLike, name: str, shape: tuple[int, ...]) -> Bools:
    """Check a mask that outlines an object."""
    values = as_real_array(np.ma.filled(mask, 0), name, ndim=(2,))
    check_shape(values, name, shape)
    figure: Bools = values > (values.max() / 2 if len(np.unique(values)) > _MAX_LABELS else 0)
    rim = np.concatenate([figure[0], figure[-1], figure[:, 0], figure[:, -1]])
    if not figure.any() or rim.mean() > 0.9:
        fault = "surrounds the image" if figure.any() else "is empty"
        raise ValueError(f"the object in {name} {fault}; make it positive, and the ground 0")
    if (radius := Pose.of_mask(figure).radius) < MIN_RADIUS:
        raise ValueError(
            f"the object in {name} has a radius of {radius:.1f} pixels, and at least "
            f"{MIN_RADIUS} are needed; enlarge the image or leave it out"
        )
    return figure


def as_scenes(
    negatives: Iterable[ArrayLike], radius: float, **options: Unpack[ImageOptions]
) -> tuple[list[Planes], int]:
    """Check non-class images; return them, shrunk to suit objects of `radius`, and by how much."""
    scenes = []
    for index, image in enumerate(negatives):
        scenes.append(Planes.of_picture(as_picture(image, name=f"negatives[{index}]", **options)))
        factor = _shrink(scenes[-1:], radius)
    if not scenes:
        raise ValueError("negatives is empty; give images without the class, 20 or more if you can")
    return scenes, factor


def extent(examples: list[Example]) -> Doubles:
    """Measure how far up or down, and how far across, objects reach from their centre, in radii."""
    mean = np.mean([example.figure_in(_THUMBNAIL) for example in examples], axis=0)
    offsets = np.argwhere(mean >= 0.02 * mean.max()) + 0.5 - np.divide(_THUMBNAIL.shape, 2)
    furthest: Doubles = np.abs(offsets).max(axis=0) + 0.5
    return furthest / _THUMBNAIL.radius


def _shrink(planes: Iterable[Planes], radius: float) -> int:
    factor = max(int(radius / _KEPT_RADIUS), 1)
    for each in planes:
        each.shrink(factor)
    return factor


def _facing_one_way(examples: list[Example]) -> list[Example]:
    """Mirroring negates a shape's asymmetry, so the main axis of that parts the two directions."""
    shapes = np.array([example.figure_in(_THUMBNAIL) for example in examples])
    asymmetries = (shapes - mirror(shapes)).reshape(len(shapes), -1)
    with serial_blas:
        sides = np.linalg.eigh(asymmetries @ asymmetries.T).eigenvectors[:, -1] > 0
    majority = 2 * sides.sum() + sides[0] > len(sides)
    return [
        example._replace(pose=example.pose._replace(mirrored=bool(side != majority)))
        for example, side in zip(examples, sides, strict=True)
    ]
