"""Scenes of pebbles, particles, things on a table, crystals, and of nothing at all."""

import math

import numpy as np
from numpy.random import Generator

from hierseg._base.types import Doubles, Floats, Ints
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


def _sunk(labels: Ints) -> Floats:
    """Return how deep in its pile each object lies, from 0 to 1."""
    return floats(labels / max(labels.max(), 1))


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
    relief = blur(height * thickness(labels, depths), 1) * rng.uniform(0.3, 1)
    relief += between(rng, 0.1, 0.8) * clouds(rng, 3, diameter / 2)
    shading = np.exp(rng.uniform(0.15, 0.6) * np.tanh(slope(relief, light + math.pi)))
    shading *= _shadow(rng, height * (1.4 - 0.8 * _sunk(labels)), light, diameter)
    cracks = np.exp(-depths / 1.3) * ramp(noise(rng, diameter / 2), -1, 1)
    shading *= 1 - sometimes(rng, 0.7, 0.2, 0.7) * cracks

    stone = each_color(labels, rng, rng.uniform(0.12, 0.4), between(rng, 0.01, 0.09))
    veins = each_texture(labels, rng, 1.6) + clouds(rng, 3, diameter)
    stone *= np.exp(between(rng, 0.03, 0.14) * veins)[..., None]
    grit = rng.uniform(0.1, 0.35) * clouds(rng, 1.5, between(rng, 3, 9)) + 0.15 * noise(rng, 40)
    sand = floats([1, 0.92, 0.78]) ** rng.uniform(0, 1.5) * between(rng, 0.3, 1.2)
    image = mix(sand * np.exp(grit)[..., None], stone, inside) * shading[..., None]
    return photograph(rng, image ** rng.uniform(0.5, 1), softness=0.8, grain=0.02), labels


def particles(rng: Generator) -> Scene:
    """Particles under electrons: solid, hollow or lit at their edges."""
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
    return _under_electrons(rng, labels, diameter), labels


def _under_electrons(rng: Generator, labels: Ints, diameter: float) -> Floats:
    depths, inside = depth(labels), labels > 0
    height, inward = dome(labels, depths), depths / thickness(labels, depths)
    rough = between(rng, 0.01, 0.25) * clouds(rng, 1.5, diameter / 5)
    tone = np.exp(each(labels, rng, between(rng, 0.03, 0.35)))
    ground = between(rng, 0.01, 0.13) * clouds(rng, 1.5, between(rng, 3, 60))
    if rng.random() < 0.5:  # transmitted
        mass = height ** rng.uniform(0.1, 1) * tone * np.exp(rough)
        wall = rng.uniform(0.2, 0.6)
        core = ramp(inward, wall, wall + rng.uniform(0.05, 0.3))
        mass *= 1 - sometimes(rng, 0.35, -1.2, 0.9) * core
        image = np.exp(-mass * between(rng, 0.4, 2.5)) * (1 + ground)
        image += sometimes(rng, 0.4, 0.3, 1.5) * (blur(image, 1) - blur(image, 2.5))
    else:
        light, relief = rng.uniform(0, 7), blur(height * thickness(labels, depths), 1) + 6 * rough
        image = rng.uniform(0.1, 1) * height + rng.uniform(0.1, 0.6)
        image += sometimes(rng, 0.7, 0.2, 1) * np.exp(-depths / between(rng, 1, 1 + diameter / 8))
        image *= np.exp(rng.uniform(0, 0.5) * np.tanh(slope(relief, light)) + rough / 2)
        image *= tone * (1.2 - rng.uniform(0, 0.7) * _sunk(labels))
        image = np.where(inside, image, rng.uniform(0.05, 0.4) + ground / 2)
        image *= _shadow(rng, height * 0.5, light, diameter)
    return photograph(rng, image, softness=1.4, grain=0.13)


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
    return _on_a_table(rng, labels, diameter), labels


def assortment(rng: Generator) -> Scene:
    """A few very large particles or things, among very small ones."""
    large, small = between(rng, 50, 170), between(rng, 7, 16)
    labels = np.zeros((SIDE, SIDE), np.int32)
    for diameter, count in (
        (large, rng.integers(1, 5)),
        (large / 3, 3),
        (small, between(rng, 3, 60)),
    ):
        outlines = _solids(rng, int(count))
        more = layouts.scatter(rng, outlines, diameter, spread=0.25, overlap=0.05, contact="hide")
        labels = layouts.joined(labels, more)
    paint = _under_electrons if rng.random() < 0.5 else _on_a_table
    return paint(rng, labels, between(rng, small, large / 2)), labels


def _on_a_table(rng: Generator, labels: Ints, diameter: float) -> Floats:
    inside, depths, light = labels > 0, depth(labels), rng.uniform(0, 7)
    hue = sometimes(rng, 0.7, 0.05, 0.5)
    ground = floats(np.exp(rng.normal(0, hue, 3)))
    color = floats(np.exp(rng.normal(0, hue, 3) + rng.choice([-1, 1]) * rng.uniform(0.4, 1.3)))
    variety = sometimes(rng, 0.8, 0.03, 0.25), hue * sometimes(rng, 0.5, 0, 1)
    color = color * each_color(labels, rng, *variety)
    if rng.random() < 0.25:  # as in a diagram or a mask
        image = blur(mix(ground, color, inside), sometimes(rng, 0.6, 0.3, 1.5))
        return image + sometimes(rng, 0.5, 0, 0.12) * noise(rng, 1)[..., None]

    height, inward = dome(labels, depths), depths / thickness(labels, depths)
    stamp = np.tanh(2 * clouds(rng, diameter / 14, diameter / 4)) * sometimes(rng, 0.6, 0.2, 1.2)
    relief = height * thickness(labels, depths) * sometimes(rng, 0.6, 0.2, 1)
    relief += np.where(inward > 0.15, stamp, sometimes(rng, 0.4, 1, 3))
    shading = rng.uniform(0.2, 0.6) * np.tanh(slope(blur(relief * inside, 0.7), light + math.pi))
    shading += between(rng, 0.01, 0.15) * each_texture(labels, rng, 2) + 0.12 * stamp
    # A pale middle, as in a bubble or a red blood cell.
    middle = ramp(inward, rng.uniform(0.1, 0.4), rng.uniform(0.45, 0.9))
    color = mix(color, ground, sometimes(rng, 0.25, 0.4, 1) * middle)
    glint = ramp(np.roll(height, int(diameter / 10), 0), 0.97, 1)
    color += sometimes(rng, 0.2, 0.3, 1.5) * glint[..., None]

    texture = between(rng, 0.01, 0.16) * _ground(rng)
    texture += sometimes(rng, 0.5, 0, 0.25) * noise(rng, 200)
    image = mix(ground * np.exp(texture)[..., None], color * np.exp(shading)[..., None], inside)
    shadow = _shadow(rng, floats(inside / 2), light, diameter) ** sometimes(rng, 0.6, 0, 1)
    return photograph(rng, np.sqrt(image * shadow[..., None]))


def crystals(rng: Generator) -> Scene:
    """Polished metal and rock, whose grains differ in tone, colour and texture."""
    diameter, size = between(rng, 16, 45), between(rng, 4, 14)
    labels = layouts.mosaic(rng, diameter)
    labels = layouts.bent(rng, labels, size, size * sometimes(rng, 0.6, 0, 0.3))
    image = each_color(labels, rng, rng.uniform(0.1, 0.45), sometimes(rng, 0.6, 0.03, 0.35))
    detail = between(rng, 0.02, 0.15) * each_texture(labels, rng, 1.8)
    detail += between(rng, 0.01, 0.1) * clouds(rng, 4, diameter)
    etched = np.exp(-np.square(depth(labels) / rng.uniform(0.7, 1.8)))
    detail -= sometimes(rng, 0.55, 0.3, 1.3) * etched * ramp(noise(rng, diameter / 2), -1.5, 0.7)
    pits = specks(rng, between(rng, 3e-4, 5e-3), between(rng, 0.6, 1.4))
    scratches = ramp(noise(rng, 1.5, length=150), 1.8, 2.8)
    detail -= sometimes(rng, 0.5, 0.4, 1.5) * pits + sometimes(rng, 0.2, 0.1, 0.4) * scratches
    return photograph(rng, np.sqrt(image * np.exp(detail)[..., None]), softness=1.3), labels


def _ground(rng: Generator) -> Floats:
    if rng.random() < 0.3:
        return fibres(rng, between(rng, 1.2, 5))
    return clouds(rng, between(rng, 1, 2), between(rng, 2, 120))


def nothing(rng: Generator) -> Scene:
    """An empty slide, a dark frame, a ramp of light or a bare surface."""
    if rng.random() < 0.15:  # a few photons
        image = floats(rng.poisson(between(rng, 0.02, 3), (SIDE, SIDE)))
    else:
        image = noise(rng, 1) * sometimes(rng, 0.8, 0.1, 1)
        image += sometimes(rng, 0.4, 0.1, 1) * _ground(rng)
    if rng.random() < 0.6:
        row, column = rng.uniform(0, SIDE, 2).tolist()
        vignette = (np.square(ROWS - row) + np.square(COLUMNS - column)) / SIDE**2
        tilt = (ROWS * rng.normal() + COLUMNS * sometimes(rng, 0.7, -1, 1)) / SIDE
        light = (vignette, tilt, noise(rng, between(rng, 150, 600)) / 3)[rng.integers(3)]
        image += between(rng, 1, 40) * light
    image += sometimes(rng, 0.2, 2, 10) * specks(rng, between(rng, 1e-4, 2e-3), 0.5)
    image = blur(image, sometimes(rng, 0.3, 0.4, 1.5))
    if rng.random() < 0.25:
        colored = np.dstack([noise(rng, 1) for _ in range(3)])
        image = colored + image[..., None] if rng.random() < 0.5 else colored
    if rng.random() < 0.25:
        image = np.round(image * between(rng, 0.5, 3))
    return image, np.zeros((SIDE, SIDE), np.int32)
