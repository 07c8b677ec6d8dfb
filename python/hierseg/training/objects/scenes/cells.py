"""Scenes from light microscopes: nuclei, bacteria, cultured cells and sheets of cells."""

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
    dome,
    each,
    each_color,
    fibres,
    floats,
    mix,
    noise,
    photograph,
    ramp,
    slope,
    sometimes,
    specks,
    thickness,
)


def glowing_nuclei(rng: Generator) -> Scene:
    """Fluorescent nuclei and plain blobs, from scattered to packed."""
    diameter = between(rng, 12, 40)
    labels = round_cells(rng, diameter, between(rng, 0.08, 2.5), between(rng, 1.1, 2.5))
    depths = depth(labels)
    glow = dome(labels, depths) ** rng.uniform(0.1, 1.3)
    glow *= np.exp(each(labels, rng, between(rng, 0.08, 0.5)))
    glow *= np.exp(between(rng, 0.02, 0.3) * clouds(rng, 1.5, diameter / 3))
    glow *= 1 + sometimes(rng, 0.3, 0.3, 1.5) * specks(rng, 5 / diameter**2, diameter / 20)
    nucleoli = np.minimum(specks(rng, 3 / diameter**2, diameter / 11), 1)
    glow *= 1 - sometimes(rng, 0.3, 0.3, 0.8) * nucleoli
    glow *= 1 + sometimes(rng, 0.15, 0.3, 2) * np.exp(-depths / (diameter / 12))
    haze = blur(glow, diameter / 3) * np.exp(0.3 * clouds(rng, 3, diameter))
    glow += sometimes(rng, 0.6, 0.1, 0.9) * haze + sometimes(rng, 0.3, 0, 0.1) * clouds(rng, 4, 80)
    glow += sometimes(rng, 0.2, 0.2, 1) * specks(rng, 5e-4, 0.8)
    return photograph(rng, glow, softness=0.6 + diameter / 16, grain=0.09), labels


def _transmitted(rng: Generator, mass: Floats, size: float) -> Floats:
    """Show clear objects of an optical thickness by phase contrast, defocus or interference."""
    choice, shear = rng.random(), rng.uniform(0, 7)
    if choice < 0.4:
        return rng.uniform(0.7, 1.05) * blur(mass, size * between(rng, 0.08, 0.35)) - mass
    if choice < 0.8:
        near, focus = between(rng, 0.6, 1.5), 1 if rng.random() < 0.75 else -1
        image = focus * (blur(mass, near) - blur(mass, near * rng.uniform(1.6, 3)))
        image += sometimes(rng, 0.4, 0, 0.7) * slope(blur(mass, 1), shear)
        return floats(image - sometimes(rng, 0.3, 0, 0.1) * mass)
    return slope(blur(mass, 0.8), shear) - sometimes(rng, 0.5, 0, 0.08) * mass


def bacteria(rng: Generator) -> Scene:
    """Colonies of rods or cocci: dark within a halo, fluorescent, or in bright field."""
    width = between(rng, 5, 11)
    labels = layouts.colonies(rng, width, rng.uniform(2.2, 5.5) if rng.random() < 0.85 else 1.1)
    labels = layouts.grown(labels, rng.choice([0, 1, 1, 1.5]))
    labels = layouts.bent(rng, labels, 6 * width, width * sometimes(rng, 0.7, 0, 0.6))
    body = layouts.shrunk(labels, sometimes(rng, 0.15, 1, 2), round(width / 6))
    mass = dome(body, depth(body)) ** between(rng, 0.35, 1.2)
    mass *= np.exp(each(labels, rng, between(rng, 0.01, 0.1)))
    mass *= np.exp(between(rng, 0.01, 0.08) * noise(rng, width / 2))
    choice = rng.random()
    if choice < 0.68:
        halo = rng.uniform(0.5, 1.1) * blur(mass, width * rng.uniform(0.8, 2.5))
        image = np.exp(rng.uniform(0.5, 2.5) * (halo - blur(mass, width * rng.uniform(0.09, 0.2))))
    elif choice < 0.85:
        image = blur(mass * np.exp(each(labels, rng, 0.3)), width / 9)
        image += rng.uniform(0, 0.6) * blur(mass, width)
    else:
        image = _transmitted(rng, mass, 2 * width)
    return photograph(rng, image, softness=0.8, grain=0.03), labels


def _spread_cells(rng: Generator, diameter: float) -> Ints:
    outlines = layouts.stars(
        rng,
        layouts.count_for(diameter, between(rng, 0.2, 3)),
        length=between(rng, 1.2, 4),
        reach=between(rng, 0.08, 0.6),
    )
    labels = layouts.scatter(
        rng,
        outlines,
        diameter,
        spread=rng.uniform(0.12, 0.35),
        overlap=rng.uniform(0.1, 0.4),
        contact="press" if rng.random() < 0.6 else "hide",
        clumping=rng.uniform(0.2, 1),
        aligned=rng.random() < 0.5,
    )
    labels = layouts.grown(labels, sometimes(rng, 0.4, 1, diameter / 8))
    labels = layouts.bent(rng, labels, diameter, diameter / 16)
    return layouts.bent(rng, labels, diameter / 6, rng.uniform(0, 0.7))


def _nuclei_of(rng: Generator, labels: Ints, depths: Floats) -> Floats:
    """Return the cover of one nucleus in the thick part of each cell."""
    inward = blur(depths / thickness(labels, depths) * (labels > 0), 2.5)
    level = rng.uniform(0.5, 0.68)
    return ramp(inward, level, level + 0.08)


def cultured_cells(rng: Generator) -> Scene:
    """Unstained cells, flat or rounded up, alone or crowded. The whole cell counts."""
    diameter = between(rng, 22, 50)
    is_flat = rng.random() < 0.72
    if is_flat:
        labels = _spread_cells(rng, diameter)
    else:
        labels = round_cells(rng, diameter * 0.7, between(rng, 0.15, 2), 1.5)
    inside, depths = labels > 0, depth(labels)
    height, nuclei = dome(labels, depths), _nuclei_of(rng, labels, depths)
    edge = inside * (1 - np.exp(-depths / rng.uniform(0.6, 2.5)))
    mass = rng.uniform(0.2, 0.8) * edge + height ** rng.uniform(1, 4)
    # Cells stand taller where they press on each other.
    mass += sometimes(rng, 0.6, 0.2, 1.2) * edge * ramp(blur(inside, diameter / 8), 0.7, 1)
    mass *= np.exp(each(labels, rng, rng.uniform(0.15, 0.5)))
    mass *= np.exp(rng.uniform(0.1, 0.4) * noise(rng, diameter / 2))

    texture = between(rng, 0.03, 0.2) * clouds(rng, 1.5, diameter / 7)
    texture += sometimes(rng, 0.6, 0.2, 0.9) * specks(rng, 0.01, 0.9)
    mass += height * texture * (1 - 0.6 * nuclei)
    if is_flat:
        nucleoli = specks(rng, 14 / diameter**2, diameter / 28)
        mass += nuclei * (rng.normal(-0.1, 0.2) + rng.uniform(0.3, 1.2) * nucleoli)
    debris = specks(rng, between(rng, 1e-4, 2e-3), between(rng, 0.7, 1.6))
    mass += sometimes(rng, 0.6, 0.2, 1.2) * debris
    return photograph(rng, _transmitted(rng, mass, diameter), softness=0.9, grain=0.07), labels


def stained_cells(rng: Generator) -> Scene:
    """Whole cells with fluorescent cytoplasm, and often a nucleus in another colour."""
    diameter = between(rng, 20, 45)
    if rng.random() < 0.7:
        labels = _spread_cells(rng, diameter)
    else:
        labels = round_cells(rng, diameter, between(rng, 0.3, 3), 1.6)
    depths = depth(labels)
    nuclei, membranes = _nuclei_of(rng, labels, depths), np.exp(-depths / 1.5) * (labels > 0)
    body = dome(labels, depths) ** rng.uniform(0.2, 2) + sometimes(rng, 0.35, 0.3, 1.5) * membranes
    texture = fibres(rng, 2) if rng.random() < 0.3 else clouds(rng, 1.5, diameter / 3)
    body *= np.exp(each(labels, rng, rng.uniform(0.1, 0.45)) + between(rng, 0.06, 0.35) * texture)
    body *= 1 - sometimes(rng, 0.7, 0.2, 0.85) * nuclei
    image = body + 0.2 * blur(body, diameter / 4)
    if rng.random() < 0.6:
        dyes = floats(np.eye(3)[rng.permutation(3)[:2]] + 0.25 * rng.random((2, 3)) ** 3)
        nuclei *= np.exp(each(labels, rng, 0.2) + 0.15 * noise(rng, 3))
        image = np.dstack([image, nuclei]) @ dyes
    return photograph(rng, image, softness=1.4), labels


def _walls(rng: Generator, diameter: float) -> Scene:
    labels = layouts.mosaic(rng, diameter)
    if rng.random() < 0.25:  # the sheet ends
        sheet = noise(rng, 130) > rng.uniform(-1, 0.3)
        labels = labels * (np.bincount(labels.ravel(), sheet.ravel() - 0.5) > 0)[labels]
    if rng.random() < 0.25:  # thick walls, which belong to no cell
        gap, rounding = rng.uniform(1.1, 1.5 + diameter / 8), diameter * rng.uniform(0.05, 0.16)
        sheet, labels = labels > 0, layouts.shrunk(labels, gap, rounding)
        walls = floats(sheet & (labels == 0))
    else:
        width = between(rng, 0.6, 0.8 + diameter / 18) * np.exp(0.25 * noise(rng, diameter / 2))
        walls = np.exp(-np.square(depth(labels) / width))
        walls /= walls.max() + 1e-3
    walls *= np.exp(rng.uniform(0.1, 0.5) * noise(rng, diameter / 2))
    walls *= 1 - sometimes(rng, 0.4, 0.5, 1) * ramp(noise(rng, diameter / 3), 0.6, 1.3)
    return walls, labels


def walled_cells(rng: Generator) -> Scene:
    """Sheets of cells with dark or bright walls: epithelia, plants, fibres, etched metal, foam."""
    diameter = between(rng, 14, 45)
    walls, labels = _walls(rng, diameter)
    depths, inside = depth(labels), labels > 0
    content = between(rng, 0.02, 0.2) * clouds(rng, 1.5, diameter / 2)
    content += each(labels, rng, between(rng, 0.01, 0.2))
    content += sometimes(rng, 0.35, -0.3, 0.6) * _nuclei_of(rng, labels, depths)
    bodies = specks(rng, between(rng, 1, 10) / diameter**2, between(rng, 0.7, 1 + diameter / 20))
    content += sometimes(rng, 0.35, 0.3, 1) * bodies
    content += sometimes(rng, 0.4, 0.1, 0.6) * (1 - dome(labels, depths)) + rng.uniform(0, 0.25)
    image = (walls + inside * content) * np.exp(sometimes(rng, 0.6, 0, 0.35) * noise(rng, 100))
    image += sometimes(rng, 0.25, 0.3, 1.5) * slope(blur(walls, 1), rng.uniform(0, 7))
    if rng.random() < 0.35:
        fill = each_color(labels, rng, 0.15, between(rng, 0.02, 0.3)) * inside[..., None]
        fill *= floats(rng.random(3)) * rng.uniform(0.1, 0.8)
        image = mix(fill, rng.dirichlet([1, 1, 1]) + 0.5, np.minimum(image, 1.3))
    image = np.exp(-image * rng.uniform(0.3, 1.2)) if rng.random() < 0.6 else image
    return photograph(rng, image, softness=1.3, grain=0.08), labels
