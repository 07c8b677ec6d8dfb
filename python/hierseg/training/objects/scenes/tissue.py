"""Stained sections of tissue, in which only the nuclei count."""

import numpy as np
from numpy.random import Generator

from hierseg._base.types import Floats, Ints
from hierseg.training.objects.scenes import layouts
from hierseg.training.objects.scenes.layouts import round_cells
from hierseg.training.objects.scenes.paint import (
    Scene,
    between,
    blur,
    clouds,
    depth,
    each,
    fibres,
    floats,
    noise,
    photograph,
    ramp,
    sometimes,
    specks,
)

# How much red, green and blue each stain absorbs.
_HAEMATOXYLIN, _EOSIN = (0.72, 0.95, 0.45), (0.14, 0.85, 0.45)
_BLUED, _DAB = (0.85, 0.75, 0.38), (0.4, 0.62, 0.88)  # haematoxylin beside an antibody's brown


def _nuclei(rng: Generator, diameter: float) -> Ints:
    labels = round_cells(rng, diameter, between(rng, 0.15, 1.3), between(rng, 1.4, 3))
    if rng.random() < 0.6:  # lymphocytes, or the thin nuclei of the stroma
        others = round_cells(rng, diameter * 0.6, between(rng, 0.02, 0.2), between(rng, 1.2, 8))
        labels = layouts.joined(labels, others)
    return layouts.bent(rng, labels, diameter / 4, rng.uniform(0, 0.7))


def _surroundings(rng: Generator, labels: Ints, diameter: float) -> tuple[Floats, Floats, Floats]:
    """Return the density of what lies around some nuclei, where that is stroma, and cell walls."""
    stroma = ramp(noise(rng, 90) + rng.normal(-0.3, 0.7), -0.3, 0.3)
    grain = clouds(rng, 1.5, diameter)
    texture = grain + stroma * (1.6 * fibres(rng, between(rng, 2, 6)) - grain / 2)
    ground = np.exp(rng.uniform(0.15, 0.4) * texture)
    cells = layouts.bent(rng, layouts.grown(labels), diameter / 2, 1.5)
    walls = np.exp(-depth(cells) / rng.uniform(0.7, 2.5)) * ramp(noise(rng, diameter), -1, 1)
    ground *= np.exp(each(cells, rng, sometimes(rng, 0.5, 0, 0.3)))

    level = rng.uniform(0.2, 2)
    gaps = ramp(clouds(rng, diameter / 4, diameter * 3), level, level + rng.uniform(0.2, 1))
    if rng.random() < 0.45:  # clear cytoplasm around some nuclei
        is_near = depth(labels) + 2 * grain < diameter * rng.uniform(0.15, 0.8)
        halo = is_near & (each(cells, rng) > rng.uniform(-1, 1))
        gaps = np.maximum(gaps, rng.uniform(0.5, 0.95) * blur(halo, 1.2))
    if rng.random() < 0.4:  # vacuoles and fat
        holes = round_cells(rng, diameter * between(rng, 0.5, 2.5), rng.uniform(0.03, 0.3), 2.5)
        gaps = np.maximum(gaps, blur(layouts.bent(rng, holes, 8, 1.5) > 0, 1))
    ground = ground * (1 - 0.93 * gaps) + sometimes(rng, 0.6, 0.3, 1.3) * walls * (1 - stroma)
    if rng.random() < 0.5:  # loose stroma, with clefts between its strands
        strands = fibres(rng, between(rng, 2, 7)) + 0.5 * grain
        strands = ramp(strands, rng.uniform(-2, 0), rng.uniform(0.2, 1.5))
        ground *= 1 - stroma * (1 - rng.uniform(0.3, 1) * strands)
    return ground, stroma, walls


def _chromatin(rng: Generator, labels: Ints, diameter: float) -> Floats:
    """Return the density of nuclei, from dark and even to pale and speckled."""
    inside, depths = labels > 0, depth(labels)
    pale = ramp(each(labels, rng) + rng.normal(-0.2, 0.8), -0.6, 1.2)
    rim = np.exp(-depths / rng.uniform(1, 2.2)) * np.exp(0.4 * noise(rng, 5))
    chromatin = np.exp((0.13 + pale * rng.uniform(0.15, 0.45)) * clouds(rng, 1.8, diameter / 4))
    chromatin *= 1 - pale * rng.uniform(0.45, 0.8) * (1 - np.minimum(rim, 1))
    chromatin += pale * specks(rng, 3 / diameter**2, diameter / 14)
    chromatin *= 1 - sometimes(rng, 0.7, 0.1, 0.5) * np.exp(-depths) * (1 - pale)
    return floats(inside * chromatin * np.exp(each(labels, rng, 0.22)) * between(rng, 0.9, 2.6))


def stained_tissue(rng: Generator) -> Scene:
    """Haematoxylin with eosin, or with an antibody that marks nuclei, cytoplasm or membranes."""
    diameter = between(rng, 14, 30)
    labels = _nuclei(rng, diameter)
    ground, stroma, walls = _surroundings(rng, labels, diameter)
    inside, nuclei = labels > 0, _chromatin(rng, labels, diameter)
    cover = blur(inside, 0.8)
    blue = nuclei + between(rng, 0.05, 0.7) * ground * (1 - 0.7 * stroma) * (1 - 0.3 * cover)
    out_of_focus = blur(round_cells(rng, diameter * 0.7, 0.1, 3) > 0, diameter / 7)
    blue += sometimes(rng, 0.4, 0.1, 0.35) * out_of_focus

    stains = _BLUED, _DAB
    if rng.random() < 0.7:
        stains = _HAEMATOXYLIN, _EOSIN
        other = between(rng, 0.3, 1.5) * ground * (1 - rng.uniform(0, 0.7) * cover)
        if rng.random() < 0.3:  # red blood cells
            other += blur((round_cells(rng, diameter * 0.5, 0.03, 2) > 0) & ~inside, 0.8) * 1.2
    elif rng.random() < 0.4:
        marked = inside & (each(labels, rng) > rng.normal())
        other = 1.5 * nuclei * marked + 0.1 * ground
        blue *= 0.6 * (1 - 0.6 * marked)
    else:
        other = between(rng, 0.4, 1.5) * (ground + sometimes(rng, 0.6, 0.5, 2) * walls)
        other *= (1 - 0.95 * stroma) * (1 - rng.uniform(0.4, 0.9) * cover)
        blue *= between(rng, 0.25, 0.7)
    absorption = floats(np.array(stains) * np.exp(rng.normal(0, 0.14, (2, 3))))
    image = np.exp(-blur(np.dstack([blue, other]), 0.5) @ absorption)
    return photograph(rng, image, softness=1.2, grain=0.03), labels
