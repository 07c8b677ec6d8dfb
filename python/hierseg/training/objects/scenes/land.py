"""Farmland from above."""

import numpy as np
from numpy.random import Generator

from hierseg._base.types import Floats, Ints
from hierseg.training.objects.scenes import layouts
from hierseg.training.objects.scenes.paint import (
    Scene,
    between,
    clouds,
    depth,
    each,
    each_color,
    each_texture,
    floats,
    mix,
    noise,
    photograph,
    ramp,
    sometimes,
    specks,
)

# Crops, stubble, grass and bare soil, as a satellite sees them.
_LAND = (
    (0.2, 0.3, 0.14),
    (0.3, 0.38, 0.18),
    (0.4, 0.44, 0.25),
    (0.62, 0.52, 0.42),
    (0.46, 0.37, 0.33),
    (0.7, 0.64, 0.45),
)


def _fields(rng: Generator, labels: Ints, diameter: float) -> Floats:
    crops = floats(np.array(_LAND) * np.exp(rng.normal(0, 0.08, (len(_LAND), 3))))
    sown = rng.choice(len(crops), labels.max() + 1, p=rng.dirichlet([1.5] * len(crops)))
    image = crops[sown][labels] * each_color(labels, rng, rng.uniform(0.06, 0.18), 0.035)
    rows = between(rng, 0.01, 0.05) * each_texture(labels, rng, 1.6)
    soil = between(rng, 0.015, 0.08) * clouds(rng, 4, diameter) * np.exp(each(labels, rng, 0.5))
    image *= np.exp(rows + soil)[..., None]

    depths = depth(labels)
    beside = layouts.grown(labels * (depths > 1), 2)
    margins = np.exp(-np.square(depths / rng.uniform(0.7, 1.5)))
    margins *= ramp(each(beside, rng) + 0.5 * noise(rng, diameter), -0.7, 1)
    return mix(image, crops[rng.integers(len(crops))], margins * rng.uniform(0.3, 1))


def farmland(rng: Generator) -> Scene:
    """Fields from above. Roads, woods and towns are background."""
    diameter = between(rng, 14, 38)
    blocks, labels = layouts.parcels(rng, diameter)
    both = layouts.bent(rng, blocks * 4096 + labels, 50, sometimes(rng, 0.7, 0, 2))
    blocks, labels = np.divmod(both, 4096)
    foliage = np.exp(rng.uniform(0.12, 0.35) * clouds(rng, 1.5, 6))
    trees = floats([0.15, 0.2, 0.12]) * foliage[..., None]
    hedges = ramp(noise(rng, diameter * 1.5) - rng.uniform(0, 2), 0, 0.4)
    hedges *= depth(labels) + 0.4 * noise(rng, 3) < 1.1
    image = mix(_fields(rng, labels, diameter), trees, hedges)

    use = rng.random(labels.max() + 1)[labels]
    woods = (use < sometimes(rng, 0.8, 0, 0.15)) | (clouds(rng, 8, 60) > rng.uniform(1.6, 3.5))
    farms = specks(rng, between(rng, 3e-5, 4e-4), 4) > 0.35
    towns = farms | (use > 1 - sometimes(rng, 0.7, 0, 0.08))
    roofs = ramp(noise(rng, between(rng, 1.5, 3.5)), 0.2, 1.8)
    image = mix(mix(image, trees, woods), mix(trees * 1.6, rng.uniform(0.7, 1.2, 3), roofs), towns)
    roads = (depth(blocks) < rng.uniform(0.6, 2.2)) & (noise(rng, 120) > rng.normal(-0.3, 0.7))
    image = mix(image, np.full(3, rng.uniform(0.35, 0.8)), roads * np.float32(rng.uniform(0.5, 1)))
    labels = labels * ~(woods | towns | roads)
    labels *= np.bincount(labels.ravel())[labels] > 20
    return photograph(rng, image, softness=0.9, grain=0.015), labels
