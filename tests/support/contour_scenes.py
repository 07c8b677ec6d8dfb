"""Objects of known outline, for the tests and the benchmark of active contours."""

import numpy as np

from hierseg.methods.active_contour import ellipse_mask

# Each has mean 0 and variance 1.
TEXTURES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "two-peaked": lambda rng, shape: rng.normal(rng.choice([-0.96, 0.96], shape), 0.28),
    "skewed": lambda rng, shape: rng.exponential(size=shape) - 1,
    "uniform": lambda rng, shape: rng.uniform(-(3**0.5), 3**0.5, shape),
}


def flower(side):
    """Return a square mask with five petals."""
    y, x = np.indices((side, side)) / side - 0.5
    return np.hypot(y, x) < 0.27 + 0.06 * np.cos(5 * np.arctan2(y, x))


def two_textures(inner, outer, *, side=256, rng=0):
    """Return an image, the flower in it, and a start that lies half beside the flower."""
    rng, shape, truth = np.random.default_rng(rng), (side, side), flower(side)
    image = np.where(truth, TEXTURES[inner](rng, shape), TEXTURES[outer](rng, shape))
    return image, truth, ellipse_mask(shape, np.array([0.3, 0.45, 0.8, 0.95]) * side)


def ellipse_in_box_of(mask):
    rows, columns = np.nonzero(mask)
    return ellipse_mask(mask.shape, (rows.min(), columns.min(), rows.max() + 1, columns.max() + 1))


def iou(a, b):
    return (a & b).sum() / (a | b).sum()
