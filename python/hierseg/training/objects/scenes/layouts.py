"""Where the objects of a scene lie: label images, with 0 for background."""

import math
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from hierseg._base.types import Bools, Doubles, Ints
from hierseg.training.objects.scenes.paint import (
    COLUMNS,
    ROWS,
    SIDE,
    between,
    depth,
    floats,
    noise,
    sometimes,
    warped,
)

Box = tuple[slice, slice]

_ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_MAX_TRIES = 700


def ovals(
    rng: Generator, count: int, *, length: float, bumps: float, squareness: float = 2
) -> Doubles:
    """Return (count, corners) complex outlines of radius 1, some `length` times as long as wide."""
    waves = np.arange(2, 8)[:, None]
    amounts = rng.normal(0, bumps, (count, len(waves), 1)) * 2 / waves**1.3
    ripple = (amounts * np.cos(waves * _ANGLES + rng.uniform(0, 7, amounts.shape))).sum(axis=1)
    norm = np.abs(np.cos(_ANGLES)) ** squareness + np.abs(np.sin(_ANGLES)) ** squareness
    return _stretched(rng, np.exp(ripple + 1j * _ANGLES) / norm ** (1 / squareness), length)


def polygons(rng: Generator, count: int, *, length: float, jitter: float) -> Doubles:
    corners = int(rng.choice([3, 4, 4, 5, 6, 6, 7]))
    angles = (
        (np.arange(corners) + 0.5 + rng.normal(0, jitter, (count, corners))) * 2 * np.pi / corners
    )
    return _stretched(
        rng, 1.15 * np.exp(1j * angles + rng.normal(0, jitter / 2, angles.shape)), length
    )


def stars(rng: Generator, count: int, *, length: float, reach: float) -> Doubles:
    """Return the outlines of cells that are pulled out to a few points."""
    tips = rng.choice(_ANGLES, (count, 5, 1))
    tips[:, 0], tips[:, 1] = 0, np.pi
    gaps = np.abs(np.angle(np.exp(1j * (_ANGLES - tips))))
    spikes = rng.exponential(reach, tips.shape) * np.exp(-gaps / rng.uniform(0.1, 0.45, tips.shape))
    outlines = ovals(rng, count, length=1, bumps=0.1) * (0.85 + spikes.max(axis=1))
    return _stretched(rng, outlines, length)


def _stretched(rng: Generator, outlines: Doubles, length: float) -> Doubles:
    factor = length ** (rng.uniform(0.15, 1, (len(outlines), 1)) / 2)
    return np.asarray(outlines.real * factor + 1j * outlines.imag / factor)


def fill(outline: Doubles) -> tuple[Box, Bools]:
    """Return the part of the scene that an outline spans, and its mask there."""
    corners = (outline.view(float).reshape(-1, 2) * 16).astype(np.int32)
    x, y, width, height = cv2.boundingRect(corners)
    left, top = min(max(x // 16, 0), SIDE - 1), min(max(y // 16, 0), SIDE - 1)
    right, bottom = (
        min(max(end // 16 + 2, start + 1), SIDE)
        for start, end in ((left, x + width), (top, y + height))
    )
    mask = np.zeros((bottom - top, right - left), np.uint8)
    cv2.fillPoly(mask, [corners - np.array([16 * left, 16 * top], np.int32)], [1], shift=4)
    return (slice(top, bottom), slice(left, right)), mask.view(bool)


def count_for(diameter: float, cover: float) -> int:
    """Return how many objects to try, so that their areas add up to `cover` times the scene's."""
    return min(math.ceil(cover * SIDE**2 / (math.pi / 4 * diameter**2)) + 1, _MAX_TRIES)


def scatter(
    rng: Generator,
    outlines: Doubles,
    diameter: float,
    *,
    spread: float,
    overlap: float,
    contact: Literal["press", "hide"],
    clumping: float = 0,
    aligned: bool = False,
) -> Ints:
    """Drop outlines at random, leaving out those that overlap earlier ones by too large a share.

    Objects that meet either "press" each other flat, or the earlier one will "hide" the later.
    `clumping` is the share that are put next to an earlier one.
    """
    radii = np.clip(diameter / 2 * np.exp(rng.normal(0, spread, len(outlines))), 2.2, SIDE / 3)
    if spread > 0.35:  # or the large ones would find no room
        radii[::-1].sort()
    flow = noise(rng, 130) * 0.7 + rng.uniform(0, 7)
    labels = np.zeros((SIDE, SIDE), np.int32)
    centres, sizes = np.zeros(len(radii) + 1, complex), np.zeros(len(radii) + 1)
    count = 0
    for outline, radius, (x, y, chance, which, way, turn) in zip(
        outlines, radii, rng.random((len(radii), 6)), strict=True
    ):
        centre = complex(x, y) * SIDE
        if count and chance < clumping:
            other = 1 + int(which * count)
            centre = centres[other] + (radius + sizes[other]) * (1.05 - x * overlap) * np.exp(
                7j * way
            )
        if not (0 <= centre.real < SIDE and 0 <= centre.imag < SIDE):
            continue
        angle = flow[int(centre.imag), int(centre.real)] + turn / 2 if aligned else 7 * turn
        box, mask = fill(centre + radius * np.exp(1j * angle) * outline)
        under = labels[box]
        taken = mask & (under > 0)
        n_taken = np.count_nonzero(taken)
        if n_taken > overlap * np.count_nonzero(mask):
            continue
        if n_taken and contact == "press":
            points, others = COLUMNS[box][taken] + 1j * ROWS[box][taken], under[taken]
            taken[taken] = (
                np.abs(points - centres[others]) / sizes[others] < np.abs(points - centre) / radius
            )
        count += 1
        under[mask & ~taken] = count
        centres[count], sizes[count] = centre, radius
    return labels


def round_cells(rng: Generator, diameter: float, cover: float, length: float) -> Ints:
    """Scatter ovals, as nuclei or rounded cells lie."""
    outlines = ovals(rng, count_for(diameter, cover), length=length, bumps=between(rng, 0.015, 0.1))
    return scatter(
        rng,
        outlines,
        diameter,
        spread=between(rng, 0.1, 0.4),
        overlap=between(rng, 0.04, 0.35),
        contact="press" if rng.random() < 0.7 else "hide",
        clumping=rng.uniform(0, 0.9),
        aligned=rng.random() < 0.5,
    )


def colonies(rng: Generator, width: float, length: float) -> Ints:
    """Grow clumps of rods, each new one beside or behind an old one; `length` is in widths."""
    cap = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 7)) * (width - 1) / 2
    labels = np.zeros((SIDE, SIDE), np.int32)
    rods: list[tuple[complex, complex, float]] = []
    n_seeds, disorder, bend = (
        int(between(rng, 3, 40)),
        between(rng, 0.02, 0.2),
        sometimes(rng, 0.4, 0, 0.01),
    )
    tries = int(between(rng, 0.8, 7) * SIDE**2 / (width**2 * length)) + n_seeds
    for which, way, size, x, y in rng.random((min(tries, 2 * _MAX_TRIES), 5)):
        half = width * max(length * (0.65 + 0.7 * size) - 1, 0) / 2
        if len(rods) < n_seeds:
            centre, heading = complex(x, y) * SIDE, np.exp(7j * way)
        else:
            centre, heading, other = rods[int(which**0.6 * len(rods))]
            turn = np.exp(1j * rng.normal(0, disorder * (3 if way < 0.45 else 1)))
            side = 1 if y < 0.5 else -1
            if way < 0.45:
                centre += side * heading * (other + width * 0.45 + turn * (half + width * 0.45))
            else:
                centre += heading * (1j * side * width * 0.98 + (2 * x - 1) * (other + width / 2))
            heading *= turn
        if not (0 <= centre.real < SIDE and 0 <= centre.imag < SIDE):
            continue
        outline = np.concatenate(
            [cap + half, [0.5j * (width - 1)], -cap - half, [-0.5j * (width - 1)]]
        )
        box, mask = fill(centre + heading * (outline + 1j * rng.normal(0, bend) * outline.real**2))
        free = mask & (labels[box] == 0)
        if np.count_nonzero(free) > 0.76 * np.count_nonzero(mask):
            rods.append((centre, heading, half))
            labels[box][free] = len(rods)
    return labels


def joined(labels: Ints, others: Ints) -> Ints:
    """Add those of the `others` that lie wholly on background."""
    is_clear = (others > 0) & ~np.isin(others, others[labels > 0])
    return np.where(is_clear, others + labels.max(), labels)


def grown(labels: Ints, reach: float = SIDE) -> Ints:
    """Give background within `reach` of an object to the nearest one."""
    empty = labels == 0
    if empty.all():
        return labels
    distance, nearest = cv2.distanceTransformWithLabels(
        empty.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.where(distance <= reach, labels[~empty].take(nearest - 1), 0)


def bent(rng: Generator, labels: Ints, size: float, amount: float) -> Ints:
    return warped(rng, floats(labels), size, amount, exact=True).astype(np.int32)


def mosaic(rng: Generator, diameter: float) -> Ints:
    """Tile the scene with cells, from an even honeycomb to long or winding ones of mixed sizes."""
    if rng.random() < 0.35:
        step = diameter * 0.95
        rows, columns = np.indices((int(1.8 * SIDE / step) + 2,) * 2) - 0.9 * SIDE / step
        points = columns + rows % 2 / 2 + 0.87j * rows
        points += (
            rng.uniform(0.08, 0.22) * rng.standard_normal((*rows.shape, 2)).view(complex)[..., 0]
        )
        points = (points * step * np.exp(7j * rng.random())).ravel() + (1 + 1j) * SIDE / 2
        points = points[
            (np.minimum(points.real, points.imag) >= 0)
            & (np.maximum(points.real, points.imag) < SIDE)
        ]
        seeds = np.zeros((SIDE, SIDE), np.int32)
        seeds[points.imag.astype(int), points.real.astype(int)] = np.arange(len(points)) + 1
    else:
        outlines = ovals(rng, count_for(diameter, 2), length=between(rng, 1.1, 5), bumps=0.08)
        seeds = scatter(
            rng,
            outlines,
            diameter * 0.7,
            spread=between(rng, 0.15, 0.7),
            overlap=0.08,
            contact="press",
            aligned=rng.random() < 0.5,
        )
    labels = bent(rng, grown(seeds), 2 * diameter, diameter * rng.uniform(0, 0.15))
    return bent(rng, labels, diameter / 3, diameter * sometimes(rng, 0.5, 0, 0.06))


def shrunk(labels: Ints, gap: float, rounding: float) -> Ints:
    """Part objects by a gap, and round their corners."""
    return grown(np.where(depth(labels) > gap / 2 + rounding, labels, 0), rounding)


def parcels(rng: Generator, diameter: float) -> tuple[Ints, Ints]:
    """Return blocks of land, and the parcels into which straight cuts divide them."""
    seeds = np.zeros(SIDE * SIDE, np.int32)
    count = int(between(rng, 0.04, 0.2) * SIDE**2 / diameter**2) + 2
    seeds[rng.integers(seeds.size, size=count)] = np.arange(count) + 1
    blocks = (
        grown(seeds.reshape(SIDE, SIDE)) if rng.random() < 0.75 else np.ones((SIDE, SIDE), np.int32)
    )
    labels = np.zeros(SIDE * SIDE, np.int32)
    points, north = (COLUMNS + 1j * ROWS).ravel(), rng.uniform(0, 7)
    disorder, skew, strips = (
        between(rng, 0.05, 1),
        sometimes(rng, 0.7, 0, 0.12),
        between(rng, 0.2, 1),
    )
    pending = [
        (np.flatnonzero(blocks == block), north + rng.normal(0, disorder))
        for block in np.unique(blocks)
    ]
    count = 0
    while pending:
        pixels, angle = pending.pop()
        if (
            len(pixels) < diameter**2 * 1.3 * math.exp(min(rng.normal(0, 0.9), 2.2))
            or len(pixels) < 60
        ):
            count += 1
            labels[pixels] = count
            continue
        turned = points[pixels] * np.complex64(np.exp(1j * (angle + rng.normal(0, skew))))
        along = max(
            (turned.real, turned.imag),
            key=lambda axis: np.ptp(axis) * math.exp(rng.normal(0, strips)),
        )
        first = along < along.min() + np.ptp(along) * rng.uniform(0.3, 0.7)
        pending += [(pixels[first], angle), (pixels[~first], angle)]
    return blocks, labels.reshape(SIDE, SIDE)
