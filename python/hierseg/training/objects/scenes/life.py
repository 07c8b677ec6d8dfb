"""Scenes from light microscopes: nuclei, tissue, bacteria, cultured cells and sheets of cells."""

import numpy as np
from numpy.random import Generator

from hierseg._base.types import Floats, Ints
from hierseg.training.objects.scenes import layouts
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

# How much red, green and blue each stain absorbs.
_HAEMATOXYLIN, _EOSIN = (0.72, 0.95, 0.45), (0.14, 0.85, 0.45)
_BLUED, _DAB = (0.85, 0.75, 0.38), (0.4, 0.62, 0.88)  # haematoxylin beside an antibody's brown


def _round_cells(rng: Generator, diameter: float, cover: float, length: float) -> Ints:
    outlines = layouts.ovals(
        rng, layouts.count_for(diameter, cover), length=length, bumps=between(rng, 0.015, 0.1)
    )
    return layouts.scatter(
        rng,
        outlines,
        diameter,
        spread=between(rng, 0.1, 0.4),
        overlap=between(rng, 0.04, 0.35),
        contact="press" if rng.random() < 0.7 else "hide",
        clumping=rng.uniform(0, 0.9),
        aligned=rng.random() < 0.5,
    )


def glowing_nuclei(rng: Generator) -> Scene:
    """Fluorescent nuclei and plain blobs, from scattered to packed."""
    diameter = between(rng, 12, 40)
    labels = _round_cells(rng, diameter, between(rng, 0.08, 2.5), between(rng, 1.1, 2.5))
    depths = depth(labels)
    glow = dome(labels, depths) ** rng.uniform(0.1, 1.3) * np.exp(
        each(labels, rng, between(rng, 0.08, 0.5))
    )
    glow *= np.exp(between(rng, 0.02, 0.3) * clouds(rng, 1.5, diameter / 3))
    glow *= 1 + sometimes(rng, 0.3, 0.3, 1.5) * specks(rng, 5 / diameter**2, diameter / 20)
    glow *= 1 - sometimes(rng, 0.3, 0.3, 0.8) * np.minimum(
        specks(rng, 3 / diameter**2, diameter / 11), 1
    )
    glow *= 1 + sometimes(rng, 0.15, 0.3, 2) * np.exp(-depths / (diameter / 12))
    haze = blur(glow, diameter / 3) * np.exp(0.3 * clouds(rng, 3, diameter))
    glow += sometimes(rng, 0.6, 0.1, 0.9) * haze + sometimes(rng, 0.3, 0, 0.1) * clouds(rng, 4, 80)
    glow += sometimes(rng, 0.2, 0.2, 1) * specks(rng, 5e-4, 0.8)
    return photograph(rng, glow, softness=0.6 + diameter / 16, grain=0.09), labels


def stained_tissue(rng: Generator) -> Scene:
    """Sections in which only the nuclei count, among fibres, cytoplasm and clear spaces."""
    diameter = between(rng, 14, 30)
    labels = _round_cells(rng, diameter, between(rng, 0.15, 1.3), between(rng, 1.4, 3))
    if rng.random() < 0.6:  # lymphocytes, or the thin nuclei of the stroma
        others = _round_cells(rng, diameter * 0.6, between(rng, 0.02, 0.2), between(rng, 1.2, 8))
        clear = ~np.isin(others, others[labels > 0])
        labels = np.where(clear & (others > 0), others + labels.max(), labels)
    labels = layouts.bent(rng, labels, diameter / 4, rng.uniform(0, 0.7))
    inside, depths = labels > 0, depth(labels)

    stroma = ramp(noise(rng, 90) + rng.normal(-0.3, 0.7), -0.3, 0.3)
    grain = clouds(rng, 1.5, diameter)
    ground = np.exp(
        rng.uniform(0.15, 0.4)
        * (grain + stroma * (1.6 * fibres(rng, between(rng, 2, 6)) - grain / 2))
    )
    cells = layouts.bent(rng, layouts.grown(labels), diameter / 2, 1.5)
    walls = np.exp(-depth(cells) / rng.uniform(0.7, 2.5)) * ramp(noise(rng, diameter), -1, 1)
    ground *= np.exp(each(cells, rng, sometimes(rng, 0.5, 0, 0.3)))
    gaps = ramp(
        clouds(rng, diameter / 4, diameter * 3),
        *(rng.uniform(0.2, 2) + np.array([0, rng.uniform(0.2, 1)])).tolist(),
    )
    if rng.random() < 0.45:  # clear cytoplasm around some nuclei
        halo = (each(cells, rng) > rng.uniform(-1, 1)) & (
            depths + 2 * grain < diameter * rng.uniform(0.15, 0.8)
        )
        gaps = np.maximum(gaps, rng.uniform(0.5, 0.95) * blur(halo, 1.2))
    if rng.random() < 0.4:  # vacuoles and fat
        holes = _round_cells(rng, diameter * between(rng, 0.5, 2.5), rng.uniform(0.03, 0.3), 2.5)
        gaps = np.maximum(gaps, blur(layouts.bent(rng, holes, 8, 1.5) > 0, 1))
    ground = ground * (1 - 0.93 * gaps) + sometimes(rng, 0.6, 0.3, 1.3) * walls * (1 - stroma)
    if rng.random() < 0.5:  # loose stroma, with clefts between its strands
        strands = ramp(
            fibres(rng, between(rng, 2, 7)) + 0.5 * grain, rng.uniform(-2, 0), rng.uniform(0.2, 1.5)
        )
        ground *= 1 - stroma * (1 - rng.uniform(0.3, 1) * strands)

    pale = ramp(
        each(labels, rng) + rng.normal(-0.2, 0.8), -0.6, 1.2
    )  # open chromatin within a dark rim
    rim = np.exp(-depths / rng.uniform(1, 2.2)) * np.exp(0.4 * noise(rng, 5))
    chromatin = np.exp((0.13 + pale * rng.uniform(0.15, 0.45)) * clouds(rng, 1.8, diameter / 4))
    chromatin *= 1 - pale * rng.uniform(0.45, 0.8) * (1 - np.minimum(rim, 1))
    chromatin += pale * specks(rng, 3 / diameter**2, diameter / 14)
    chromatin *= 1 - sometimes(rng, 0.7, 0.1, 0.5) * np.exp(-depths) * (1 - pale)
    nuclei = inside * chromatin * np.exp(each(labels, rng, 0.22)) * between(rng, 0.9, 2.6)
    cover = blur(inside, 0.8)
    blue = nuclei + between(rng, 0.05, 0.7) * ground * (1 - 0.7 * stroma) * (1 - 0.3 * cover)
    blue += sometimes(rng, 0.4, 0.1, 0.35) * blur(
        _round_cells(rng, diameter * 0.7, 0.1, 3) > 0, diameter / 7
    )
    if rng.random() < 0.7:
        counterstain, other = (
            _EOSIN,
            between(rng, 0.3, 1.5) * ground * (1 - rng.uniform(0, 0.7) * cover),
        )
        if rng.random() < 0.3:  # red blood cells
            other += blur((_round_cells(rng, diameter * 0.5, 0.03, 2) > 0) & ~inside, 0.8) * 1.2
    elif rng.random() < 0.4:  # an antibody marks some nuclei
        marked = each(labels, rng) > rng.normal()
        counterstain, other, blue = (
            _DAB,
            1.5 * nuclei * marked + 0.1 * ground,
            0.6 * blue * (1 - 0.6 * marked * inside),
        )
    else:  # or cytoplasm and membranes
        counterstain, other, blue = (
            _DAB,
            between(rng, 0.4, 1.5)
            * (ground + sometimes(rng, 0.6, 0.5, 2) * walls)
            * (1 - 0.95 * stroma)
            * (1 - rng.uniform(0.4, 0.9) * cover),
            between(rng, 0.25, 0.7) * blue,
        )
    haematoxylin = _HAEMATOXYLIN if counterstain is _EOSIN else _BLUED
    stains = floats(np.array([haematoxylin, counterstain]) * np.exp(rng.normal(0, 0.14, (2, 3))))
    image = np.exp(-blur(np.dstack([blue, other]), 0.5) @ stains)
    return photograph(rng, image, softness=1.2, grain=0.03), labels


def _transmitted(rng: Generator, mass: Floats, size: float) -> Floats:
    """Show clear objects of an optical thickness by phase contrast, defocus or interference."""
    choice = rng.random()
    if choice < 0.4:
        return rng.uniform(0.7, 1.05) * blur(mass, size * between(rng, 0.08, 0.35)) - mass
    if choice < 0.8:
        near = between(rng, 0.6, 1.5)
        fringes = blur(mass, near) - blur(mass, near * rng.uniform(1.6, 3))
        return (
            fringes * float(rng.choice([-1, 1], p=[0.25, 0.75]))
            + sometimes(rng, 0.4, 0, 0.7) * slope(blur(mass, 1), rng.uniform(0, 7))
            - sometimes(rng, 0.3, 0, 0.1) * mass
        )
    return slope(blur(mass, 0.8), rng.uniform(0, 7)) - sometimes(rng, 0.5, 0, 0.08) * mass


def bacteria(rng: Generator) -> Scene:
    """Colonies of rods or cocci: dark within a halo, fluorescent, or in bright field."""
    width = between(rng, 5, 11)
    labels = layouts.colonies(rng, width, rng.uniform(2.2, 5.5) if rng.random() < 0.85 else 1.1)
    labels = layouts.grown(labels, rng.choice([0, 1, 1, 1.5]))
    labels = layouts.bent(rng, labels, 6 * width, width * sometimes(rng, 0.7, 0, 0.6))
    body = layouts.shrunk(labels, sometimes(rng, 0.15, 1, 2), round(width / 6))
    mass = dome(body, depth(body)) ** between(rng, 0.35, 1.2) * np.exp(
        each(labels, rng, between(rng, 0.01, 0.1))
    )
    mass *= np.exp(between(rng, 0.01, 0.08) * noise(rng, width / 2))
    choice = rng.random()
    if choice < 0.68:
        image = rng.uniform(0.5, 1.1) * blur(mass, width * rng.uniform(0.8, 2.5)) - blur(
            mass, width * rng.uniform(0.09, 0.2)
        )
        image = np.exp(rng.uniform(0.5, 2.5) * image)
    elif choice < 0.85:
        image = blur(mass * np.exp(each(labels, rng, 0.3)), width / 9) + rng.uniform(0, 0.6) * blur(
            mass, width
        )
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
    return layouts.bent(
        rng, layouts.bent(rng, labels, diameter, diameter / 16), diameter / 6, rng.uniform(0, 0.7)
    )


def _nuclei_of(rng: Generator, labels: Ints, depths: Floats) -> Floats:
    """Return the cover of one nucleus in the thick part of each cell."""
    inward = blur(depths / thickness(labels, depths) * (labels > 0), 2.5)
    level = rng.uniform(0.5, 0.68)
    return ramp(inward, level, level + 0.08)


def cultured_cells(rng: Generator) -> Scene:
    """Unstained cells, flat or rounded up, alone or crowded. The whole cell counts."""
    diameter = between(rng, 22, 50)
    is_flat = rng.random() < 0.72
    labels = (
        _spread_cells(rng, diameter)
        if is_flat
        else _round_cells(rng, diameter * 0.7, between(rng, 0.15, 2), 1.5)
    )
    depths = depth(labels)
    height, nuclei = dome(labels, depths), _nuclei_of(rng, labels, depths)
    plump = np.exp(
        each(labels, rng, rng.uniform(0.15, 0.5)) + rng.uniform(0.1, 0.4) * noise(rng, diameter / 2)
    )
    edge = (labels > 0) * (1 - np.exp(-depths / rng.uniform(0.6, 2.5)))
    mass = plump * (rng.uniform(0.2, 0.8) * edge + height ** rng.uniform(1, 4))
    # Cells stand taller where they press on each other.
    mass += (
        sometimes(rng, 0.6, 0.2, 1.2) * edge * ramp(blur(labels > 0, diameter / 8), 0.7, 1) * plump
    )
    texture = between(rng, 0.03, 0.2) * clouds(rng, 1.5, diameter / 7) + sometimes(
        rng, 0.6, 0.2, 0.9
    ) * specks(rng, 0.01, 0.9)
    mass += height * texture * (1 - 0.6 * nuclei)
    if is_flat:
        mass += nuclei * (
            rng.normal(-0.1, 0.2)
            + rng.uniform(0.3, 1.2) * specks(rng, 14 / diameter**2, diameter / 28)
        )
    mass += sometimes(rng, 0.6, 0.2, 1.2) * specks(
        rng, between(rng, 1e-4, 2e-3), between(rng, 0.7, 1.6)
    )
    return photograph(rng, _transmitted(rng, mass, diameter), softness=0.9, grain=0.07), labels


def stained_cells(rng: Generator) -> Scene:
    """Whole cells with fluorescent cytoplasm, and often a nucleus in another colour."""
    diameter = between(rng, 20, 45)
    labels = (
        _spread_cells(rng, diameter)
        if rng.random() < 0.7
        else _round_cells(rng, diameter, between(rng, 0.3, 3), 1.6)
    )
    depths = depth(labels)
    nuclei = _nuclei_of(rng, labels, depths)
    body = dome(labels, depths) ** rng.uniform(0.2, 2) + sometimes(rng, 0.35, 0.3, 1.5) * np.exp(
        -depths / 1.5
    ) * (labels > 0)
    texture = fibres(rng, 2) if rng.random() < 0.3 else clouds(rng, 1.5, diameter / 3)
    body *= np.exp(each(labels, rng, rng.uniform(0.1, 0.45)) + between(rng, 0.06, 0.35) * texture)
    body *= 1 - sometimes(rng, 0.7, 0.2, 0.85) * nuclei
    image = body + 0.2 * blur(body, diameter / 4)
    if rng.random() < 0.6:
        colors = floats(np.eye(3)[rng.permutation(3)[:2]] + 0.25 * rng.random((2, 3)) ** 3)
        image = (
            np.dstack([image, nuclei * np.exp(each(labels, rng, 0.2) + 0.15 * noise(rng, 3))])
            @ colors
        )
    return photograph(rng, image, softness=1.4), labels


def walled_cells(rng: Generator) -> Scene:
    """Sheets of cells with dark or bright walls: epithelia, plants, fibres, etched metal, foam."""
    diameter = between(rng, 14, 45)
    labels = layouts.mosaic(rng, diameter)
    if rng.random() < 0.25:  # the sheet ends
        sheet = noise(rng, 130) > rng.uniform(-1, 0.3)
        kept = np.bincount(labels.ravel(), sheet.ravel() - 0.5) > 0
        labels = labels * kept[labels]
    width = between(rng, 0.6, 0.8 + diameter / 18)
    if rng.random() < 0.25:  # thick walls, which belong to no cell
        sheet, labels = (
            labels > 0,
            layouts.shrunk(
                labels, rng.uniform(1.1, 1.5 + diameter / 8), diameter * rng.uniform(0.05, 0.16)
            ),
        )
        walls = floats(sheet & (labels == 0))
    else:
        walls = np.exp(-np.square(depth(labels) / width / np.exp(0.25 * noise(rng, diameter / 2))))
        walls /= walls.max() + 1e-3
    depths, inside = depth(labels), labels > 0
    walls *= np.exp(rng.uniform(0.1, 0.5) * noise(rng, diameter / 2))
    walls *= 1 - sometimes(rng, 0.4, 0.5, 1) * ramp(noise(rng, diameter / 3), 0.6, 1.3)
    content = between(rng, 0.02, 0.2) * clouds(rng, 1.5, diameter / 2) + each(
        labels, rng, between(rng, 0.01, 0.2)
    )
    content += sometimes(rng, 0.35, -0.3, 0.6) * _nuclei_of(rng, labels, depths)
    content += sometimes(rng, 0.35, 0.3, 1) * specks(
        rng, between(rng, 1, 10) / diameter**2, between(rng, 0.7, 1 + diameter / 20)
    )
    content += sometimes(rng, 0.4, 0.1, 0.6) * (1 - dome(labels, depths)) + rng.uniform(0, 0.25)
    image = (walls + inside * content) * np.exp(sometimes(rng, 0.6, 0, 0.35) * noise(rng, 100))
    image += sometimes(rng, 0.25, 0.3, 1.5) * slope(blur(walls, 1), rng.uniform(0, 7))
    if rng.random() < 0.35:
        fill = (
            floats(rng.random(3))
            * each_color(labels, rng, 0.15, between(rng, 0.02, 0.3))
            * rng.uniform(0.1, 0.8)
        )
        image = mix(
            fill * inside[..., None], rng.dirichlet([1, 1, 1]) + 0.5, np.minimum(image, 1.3)
        )
    image = np.exp(-image * rng.uniform(0.3, 1.2)) if rng.random() < 0.6 else image
    return photograph(rng, image, softness=1.3, grain=0.08), labels
