"""Drawn scenes with exact labels, which teach the kinds of image that no permissive set shows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hierseg.training.objects.crops import Source
from hierseg.training.objects.scenes import cells, land, matter, tissue
from hierseg.training.objects.scenes.paint import Scene, captioned


class Kind(NamedTuple):
    draw: Callable[[Generator], Scene]
    weight: float
    inversion: float  # low where light and dark tell an object from its ground
    captions: float = 0.04


KINDS = (
    Kind(cells.glowing_nuclei, 7, 0.3),
    Kind(tissue.stained_tissue, 16, 0.03),
    Kind(cells.bacteria, 10, 0.1),
    Kind(cells.cultured_cells, 14, 0.15),
    Kind(cells.stained_cells, 5, 0.2),
    Kind(cells.walled_cells, 8, 0.2),
    Kind(matter.pebbles, 10, 0.03),
    Kind(matter.particles, 7, 0.15, captions=0.3),
    Kind(matter.things, 7, 0.2, captions=0.1),
    Kind(matter.crystals, 4, 0.2),
    Kind(land.farmland, 9, 0.08),
    Kind(matter.nothing, 7, 0.5, captions=0.2),
)
# No one scale suits these, so they are for the gate between scales, and not for the network.
MIXED_SIZES = Kind(matter.assortment, 0, 0.2)


def draw_scene(rng: Generator, kind: Kind | None = None) -> Source:
    """Draw a scene of one kind, or of any."""
    weights = np.array([kind.weight for kind in KINDS])
    kind = kind or KINDS[rng.choice(len(KINDS), p=weights / weights.sum())]
    image, labels = kind.draw(rng)
    if rng.random() < kind.captions:
        image, labels = captioned(rng, image, labels)
    return Source.prepare(image, labels, inversion=kind.inversion)
