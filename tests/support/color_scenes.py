"""Noisy scenes of known colour classes, for the tests and the benchmark."""

import numpy as np


def color_scene(n_colors, noise, rng, *, side=256, n_channels=3, separation=5):
    """Return an 8-bit image of Voronoi cells and its classes, of which the last covers 1%.

    No two colours are closer than `separation` times the noise, or than 40 levels.
    """
    rng = np.random.default_rng(rng)
    colors = np.empty((0, n_channels))
    while len(colors) < n_colors:
        color = rng.uniform(0, 255, n_channels)
        if (np.linalg.norm(colors - color, axis=1) >= max(separation * noise, 40)).all():
            colors = np.vstack([colors, color])
    pixels = np.moveaxis(np.indices((side, side)), 0, -1)
    lattice = np.argwhere(np.ones((4, 4))) + rng.uniform(0.2, 0.8, (16, 2))
    nearest = np.linalg.norm(pixels[:, :, None] - lattice * side / 4, axis=-1).argmin(axis=-1)
    classes = rng.permutation(16)[nearest] % (n_colors - 1)
    from_centre = np.linalg.norm(pixels - rng.uniform(0.2, 0.8, 2) * side, axis=-1)
    classes[from_centre < side * np.sqrt(0.01 / np.pi)] = n_colors - 1
    image = colors[classes] + rng.normal(0, noise, (side, side, n_channels))
    return image.clip(0, 255).round().astype(np.uint8), classes


def agreement(labels, classes):
    """Return the share of pixels that agree under the best one-to-one matching of the numbers."""
    from scipy.optimize import linear_sum_assignment

    table = np.zeros((labels.max() + 1, classes.max() + 1))
    np.add.at(table, (labels, classes), 1)
    return table[linear_sum_assignment(table, maximize=True)].sum() / labels.size
