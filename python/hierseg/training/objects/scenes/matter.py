"""Scenes of grains, pebbles, particles, things on a table, farmland, and of nothing at all."""

import math

import numpy as np
from numpy.random import Generator

from hierseg._base.types import Doubles, Floats
from hierseg.training.objects.scenes import layouts
from hierseg.training.objects.scenes.paint import (
    COLUMNS,
    ROWS,
    SIDE,
    Scene,
    between,
    blur,
    clouds,
    depth,
    dome,
    each,
    each_color,
    each_texture,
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

# Crops, stubble, grass and bare soil, as a satellite sees them.
_LAND = (
    (0.2, 0.3, 0.14),
    (0.3, 0.38, 0.18),
    (0.4, 0.44, 0.25),
    (0.62, 0.52, 0.42),
    (0.46, 0.37, 0.33),
    (0.7, 0.64, 0.45),
)


def _solids(rng: Generator, count: int) -> Doubles:
    choice = rng.random()
    if choice < 0.35:
        return layouts.ovals(
            rng, count, length=rng.uniform(1, 1.15), bumps=between(rng, 0.002, 0.03)
        )
    if choice < 0.6:
        return layouts.ovals(rng, count, length=between(rng, 1.2, 4), bumps=between(rng, 0.02, 0.2))
    if choice < 0.8:
        return layouts.ovals(
            rng, count, length=between(rng, 1, 8), bumps=0.01, squareness=rng.uniform(2.5, 8)
        )
    return layouts.polygons(
        rng, count, length=between(rng, 1, 2.5), jitter=between(rng, 0.02, 0.25)
    )


def _shadow(rng: Generator, height: Floats, light: float, size: float) -> Floats:
    """Return the light that reaches each point past the higher ground around it."""
    reach = size * rng.uniform(0.03, 0.2)
    shift = round(reach * math.sin(light)), round(reach * math.cos(light))
    cast = blur(np.roll(height, (-shift[0], -shift[1]), (0, 1)), size / 15) - height
    hollow = blur(height, size / 6) - height
    return floats(
        np.exp(
            -rng.uniform(0, 1.5) * np.maximum(cast, 0) - rng.uniform(0.3, 3) * np.maximum(hollow, 0)
        )
    )


def pebbles(rng: Generator) -> Scene:
    """Stones of mixed sizes, in a pile or bedded in sand."""
    diameter = between(rng, 14, 36)
    count, length = layouts.count_for(diameter, between(rng, 0.3, 4)), between(rng, 1.5, 2.8)
    if rng.random() < 0.7:
        outlines = layouts.ovals(
            rng,
            count,
            length=length,
            bumps=between(rng, 0.04, 0.13),
            squareness=rng.uniform(2, 2.8),
        )
    else:
        outlines = layouts.polygons(rng, count, length=length, jitter=0.2)
    labels = layouts.scatter(
        rng,
        outlines,
        diameter,
        spread=rng.uniform(0.25, 0.65),
        overlap=rng.uniform(0.1, 0.55),
        contact="hide",
    )
    inside, depths, light = labels > 0, depth(labels), rng.uniform(0, 7)
    height = dome(labels, depths) ** rng.uniform(0.5, 1)
    sand = clouds(rng, 1.5, between(rng, 3, 9))
    relief = blur(height * thickness(labels, depths), 1) * rng.uniform(0.3, 1) + between(
        rng, 0.1, 0.8
    ) * clouds(rng, 3, diameter / 2)
    shading = np.exp(rng.uniform(0.15, 0.6) * np.tanh(slope(relief, light + math.pi)))
    shading *= _shadow(rng, height * (1.4 - 0.8 * labels / max(labels.max(), 1)), light, diameter)
    shading *= 1 - sometimes(rng, 0.7, 0.2, 0.7) * np.exp(-depths / 1.3) * ramp(
        noise(rng, diameter / 2), -1, 1
    )
    stone = each_color(labels, rng, rng.uniform(0.12, 0.4), between(rng, 0.01, 0.09))
    stone *= np.exp(
        between(rng, 0.03, 0.14) * (each_texture(labels, rng, 1.6) + clouds(rng, 3, diameter))
    )[..., None]
    ground = np.exp(rng.uniform(0.1, 0.35) * sand + 0.15 * noise(rng, 40))[..., None] * between(
        rng, 0.3, 1.2
    )
    image = (
        mix(ground * floats([1, 0.92, 0.78]) ** rng.uniform(0, 1.5), stone, inside)
        * shading[..., None]
    )
    return photograph(rng, image ** rng.uniform(0.5, 1), softness=0.8, grain=0.02), labels


def particles(rng: Generator) -> Scene:
    """Particles under electrons: solid, hollow or lit at their edges, often of two sizes."""
    diameter = between(rng, 12, 60)
    outlines = _solids(rng, layouts.count_for(diameter, between(rng, 0.1, 3)))
    labels = layouts.scatter(
        rng,
        outlines,
        diameter,
        spread=between(rng, 0.04, 0.7),
        overlap=between(rng, 0.02, 0.45),
        contact="hide",
        clumping=rng.uniform(0, 1),
    )
    depths, inside = depth(labels), labels > 0
    height, inward = dome(labels, depths), depths / thickness(labels, depths)
    rough = between(rng, 0.01, 0.25) * clouds(rng, 1.5, diameter / 5)
    tone = np.exp(each(labels, rng, between(rng, 0.03, 0.35)))
    ground = between(rng, 0.01, 0.13) * clouds(rng, 1.5, between(rng, 3, 60))
    if rng.random() < 0.5:  # transmitted
        mass = height ** rng.uniform(0.1, 1) * tone * np.exp(rough)
        wall = rng.uniform(0.2, 0.6)
        mass *= 1 - sometimes(rng, 0.35, -1.2, 0.9) * ramp(
            inward, wall, wall + rng.uniform(0.05, 0.3)
        )
        image = np.exp(-mass * between(rng, 0.4, 2.5)) * (1 + ground)
        image += sometimes(rng, 0.4, 0.3, 1.5) * (blur(image, 1) - blur(image, 2.5))
    else:
        light = rng.uniform(0, 7)
        image = (
            rng.uniform(0.1, 1) * height
            + rng.uniform(0.1, 0.6)
            + sometimes(rng, 0.7, 0.2, 1) * np.exp(-depths / between(rng, 1, 1 + diameter / 8))
        )
        image *= np.exp(
            rng.uniform(0, 0.5)
            * np.tanh(slope(blur(height * thickness(labels, depths), 1) + 6 * rough, light))
            + rough / 2
        )
        image = np.where(
            inside,
            image * tone * (1.2 - rng.uniform(0, 0.7) * labels / max(labels.max(), 1)),
            rng.uniform(0.05, 0.4) + ground / 2,
        )
        image *= _shadow(rng, height / 2, light, diameter)
    return photograph(rng, image, softness=1.4, grain=0.13), labels


def things(rng: Generator) -> Scene:
    """Coins, seeds, pills, colonies, bubbles and flat shapes on some ground."""
    diameter = between(rng, 16, 70)
    outlines = _solids(rng, layouts.count_for(diameter, between(rng, 0.1, 2)))
    labels = layouts.scatter(
        rng,
        outlines,
        diameter,
        spread=between(rng, 0.05, 0.8),
        overlap=between(rng, 0.005, 0.15),
        contact="press",
        clumping=sometimes(rng, 0.5, 0, 0.9),
    )
    inside, depths, light = labels > 0, depth(labels), rng.uniform(0, 7)
    hue = sometimes(rng, 0.7, 0.05, 0.5)
    ground = floats(np.exp(rng.normal(0, hue, 3)))
    color = floats(np.exp(rng.normal(0, hue, 3) + rng.choice([-1, 1]) * rng.uniform(0.4, 1.3)))
    color = color * each_color(
        labels, rng, sometimes(rng, 0.8, 0.03, 0.25), hue * sometimes(rng, 0.5, 0, 1)
    )
    if rng.random() < 0.25:  # as in a diagram or a mask
        image = blur(mix(ground, color, inside), sometimes(rng, 0.6, 0.3, 1.5))
        return image + sometimes(rng, 0.5, 0, 0.12) * noise(rng, 1)[..., None], labels
    height, inward = dome(labels, depths), depths / thickness(labels, depths)
    stamp = np.tanh(2 * clouds(rng, diameter / 14, diameter / 4)) * sometimes(rng, 0.6, 0.2, 1.2)
    relief = (
        height * thickness(labels, depths) * sometimes(rng, 0.6, 0.2, 1)
        + stamp * (inward > 0.15)
        + sometimes(rng, 0.4, 1, 3) * (inward < 0.15)
    )
    shading = rng.uniform(0.2, 0.6) * np.tanh(slope(blur(relief * inside, 0.7), light + math.pi))
    shading += between(rng, 0.01, 0.15) * each_texture(labels, rng, 2) + 0.12 * stamp
    # A pale middle, as in a bubble or a red blood cell.
    color = mix(
        color,
        ground,
        sometimes(rng, 0.25, 0.4, 1) * ramp(inward, rng.uniform(0.1, 0.4), rng.uniform(0.45, 0.9)),
    )
    color += (
        sometimes(rng, 0.2, 0.3, 1.5)
        * ramp(np.roll(height, int(diameter / 10), 0), 0.97, 1)[..., None]
    )
    ground = (
        ground
        * np.exp(
            between(rng, 0.01, 0.16) * _ground(rng) + sometimes(rng, 0.5, 0, 0.25) * noise(rng, 200)
        )[..., None]
    )
    image = mix(ground, color * np.exp(shading)[..., None], inside)
    image *= (_shadow(rng, floats(inside) / 2, light, diameter) ** sometimes(rng, 0.6, 0, 1))[
        ..., None
    ]
    return photograph(rng, np.sqrt(image)), labels


def crystals(rng: Generator) -> Scene:
    """Polished metal and rock, whose grains differ in tone, colour and texture."""
    diameter, size = between(rng, 16, 45), between(rng, 4, 14)
    labels = layouts.bent(
        rng, layouts.mosaic(rng, diameter), size, size * sometimes(rng, 0.6, 0, 0.3)
    )
    image = each_color(labels, rng, rng.uniform(0.1, 0.45), sometimes(rng, 0.6, 0.03, 0.35))
    detail = between(rng, 0.02, 0.15) * each_texture(labels, rng, 1.8) + between(
        rng, 0.01, 0.1
    ) * clouds(rng, 4, diameter)
    detail -= (
        sometimes(rng, 0.55, 0.3, 1.3)
        * np.exp(-np.square(depth(labels) / rng.uniform(0.7, 1.8)))
        * ramp(noise(rng, diameter / 2), -1.5, 0.7)
    )
    detail -= sometimes(rng, 0.5, 0.4, 1.5) * specks(
        rng, between(rng, 3e-4, 5e-3), between(rng, 0.6, 1.4)
    )
    detail -= sometimes(rng, 0.2, 0.1, 0.4) * ramp(
        noise(rng, 1.5, length=150), 1.8, 2.8
    )  # scratches
    return photograph(rng, np.sqrt(image * np.exp(detail)[..., None]), softness=1.3), labels


def farmland(rng: Generator) -> Scene:
    """Fields from above. Roads, woods and towns are background."""
    diameter = between(rng, 14, 38)
    blocks, labels = layouts.parcels(rng, diameter)
    both = layouts.bent(rng, blocks * 4096 + labels, 50, sometimes(rng, 0.7, 0, 2))
    blocks, labels = np.divmod(both, 4096)
    count = labels.max() + 1
    crops = np.array(_LAND) * np.exp(rng.normal(0, 0.08, (len(_LAND), 3)))
    colors = floats(crops[rng.choice(len(crops), count, p=rng.dirichlet([1.5] * len(crops)))])
    image = colors[labels] * each_color(labels, rng, rng.uniform(0.06, 0.18), 0.035)
    soil = between(rng, 0.01, 0.05) * each_texture(labels, rng, 1.6) + between(
        rng, 0.015, 0.08
    ) * clouds(rng, 4, diameter) * np.exp(each(labels, rng, 0.5))
    image *= np.exp(soil)[..., None]

    trees = (
        floats([0.15, 0.2, 0.12]) * np.exp(rng.uniform(0.12, 0.35) * clouds(rng, 1.5, 6))[..., None]
    )
    beside = layouts.grown(labels * (depth(labels) > 1), 2)
    margins = np.exp(-np.square(depth(labels) / rng.uniform(0.7, 1.5))) * ramp(
        each(beside, rng) + 0.5 * noise(rng, diameter), -0.7, 1
    )
    image = mix(image, crops[rng.integers(len(crops))], margins * rng.uniform(0.3, 1))
    image = mix(
        image,
        trees,
        (depth(labels) + 0.4 * noise(rng, 3) < 1.1)
        * ramp(noise(rng, diameter * 1.5) - rng.uniform(0, 2), 0, 0.4),
    )

    use = rng.random(count)[labels]
    woods = (use < sometimes(rng, 0.8, 0, 0.15)) | (clouds(rng, 8, 60) > rng.uniform(1.6, 3.5))
    towns = (use > 1 - sometimes(rng, 0.7, 0, 0.08)) | (
        specks(rng, between(rng, 3e-5, 4e-4), 4) > 0.35
    )
    roofs = mix(
        trees * 1.6, rng.uniform(0.7, 1.2, 3), ramp(noise(rng, between(rng, 1.5, 3.5)), 0.2, 1.8)
    )
    image = mix(mix(image, trees, woods), roofs, towns)
    roads = (depth(blocks) < rng.uniform(0.6, 2.2)) & (noise(rng, 120) > rng.normal(-0.3, 0.7))
    image = mix(image, np.full(3, rng.uniform(0.35, 0.8)), roads * np.float32(rng.uniform(0.5, 1)))
    labels = labels * ~(woods | towns | roads)
    labels *= np.bincount(labels.ravel())[labels] > 20
    return photograph(rng, image, softness=0.9, grain=0.015), labels


def _ground(rng: Generator) -> Floats:
    if rng.random() < 0.3:
        return fibres(rng, between(rng, 1.2, 5))
    return clouds(rng, between(rng, 1, 2), between(rng, 2, 120))


def nothing(rng: Generator) -> Scene:
    """An empty slide, a dark frame, a ramp of light or a bare surface."""
    if rng.random() < 0.15:  # a few photons
        image = floats(rng.poisson(between(rng, 0.02, 3), (SIDE, SIDE)))
    else:
        image = noise(rng, 1) * sometimes(rng, 0.8, 0.1, 1) + sometimes(rng, 0.4, 0.1, 1) * _ground(
            rng
        )
    if rng.random() < 0.6:
        row, column = rng.uniform(0, SIDE, 2).tolist()
        vignette = (np.square(ROWS - row) + np.square(COLUMNS - column)) / SIDE**2
        tilt = (ROWS * rng.normal() + COLUMNS * sometimes(rng, 0.7, -1, 1)) / SIDE
        light = (vignette, tilt, noise(rng, between(rng, 150, 600)) / 3)[rng.integers(3)]
        image += between(rng, 1, 40) * light
    image += sometimes(rng, 0.2, 2, 10) * specks(rng, between(rng, 1e-4, 2e-3), 0.5)
    image = blur(image, sometimes(rng, 0.3, 0.4, 1.5))
    if rng.random() < 0.25:
        image = image[..., None] * rng.integers(2, dtype="i1") + np.dstack(
            [noise(rng, 1) for _ in range(3)]
        )
    if rng.random() < 0.25:
        image = np.round(image * between(rng, 0.5, 3))
    return image, np.zeros((SIDE, SIDE), np.int32)
