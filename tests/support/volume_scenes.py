"""Small volumes of which the truth is known."""

import numpy as np
import tifffile
from scipy import ndimage

SPACING = (1.0, 0.5, 0.5)
CENTRES = [(13, 14, 14), (13, 14, 35), (14, 40, 22), (33, 38, 24), (32, 15, 46)]  # in pixels


def balls(step=2, radius=11):
    """Return a noisy volume of five balls, of which two pairs touch, and their labels."""
    places = np.stack(np.mgrid[:48:step, :56, :64], axis=-1)
    distances = np.array([np.linalg.norm(places - centre, axis=-1) for centre in CENTRES])
    nearest = distances.min(axis=0) / radius
    labels = np.where(nearest < 1, distances.argmin(axis=0) + 1, 0)
    light = ndimage.gaussian_filter((labels > 0) * (1 - 0.5 * nearest**4), (1 / step, 1, 1))
    return np.random.default_rng(0).poisson(10 + 120 * light).astype(np.uint8), labels


def cells():
    """Return the membranes of eight cells, from 0 to 1, and their labels."""
    planes, rows, columns = np.ogrid[:24, :32, :40]
    labels = 1 + (planes >= 11) * 4 + (rows >= 15) * 2 + (columns >= 22)
    walls = ndimage.maximum_filter(labels, 2) != ndimage.minimum_filter(labels, 2)
    return walls.astype(np.float32), labels


def save_imagej(path, volume, axes="ZYX"):
    notes = {"axes": axes, "unit": "um", "spacing": SPACING[0]}
    tifffile.imwrite(path, volume, imagej=True, resolution=(2, 2), metadata=notes)
