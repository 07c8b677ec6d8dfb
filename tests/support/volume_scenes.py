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


def tissue(seed, shape=(32, 40, 48)):
    """Return a noisy volume of packed cells with dark walls and specks, and their labels."""
    rng, places = np.random.default_rng(seed), np.moveaxis(np.indices(shape), 0, -1)
    centres = rng.random((12, 3)) * shape
    labels = 1 + np.linalg.norm(places[..., None, :] - centres, axis=-1).argmin(axis=-1)
    walls = ndimage.maximum_filter(labels, 2) != ndimage.minimum_filter(labels, 2)
    specks = ndimage.binary_dilation(rng.random(shape) < 0.001, iterations=2)
    light = ndimage.gaussian_filter(200.0 - 150 * (walls | specks), 0.7)
    return rng.normal(light, 12).clip(0, 255).astype(np.uint8), labels * ~walls


def save_imagej(path, volume, axes="ZYX"):
    notes = {"axes": axes, "unit": "um", "spacing": SPACING[0]}
    tifffile.imwrite(path, volume, imagej=True, resolution=(2, 2), metadata=notes)
