"""Fit the order in which a photo model merges the basins of volumes."""

import functools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Floats, Ints
from hierseg.methods.volumes import VolumeContours
from hierseg.model import Model
from hierseg.picture import Picture
from hierseg.training.adapt.course import Stage
from hierseg.training.labels.lesson import Block, Lesson, spread
from hierseg.training.merging import fit_stages
from hierseg.training.targets import Overlaps, bulk_labels, count_overlaps

_MAX_BLOCKS = 6
_STEPS = 400  # a block has few large borders, which more steps would learn by heart
_AREA_POWER = 0.6  # and their errors outweigh those of all the small ones
_NOISE = 0.4  # of the deviation of the values


def with_volume_merging(
    model: Model, lessons: Sequence[Lesson], device: str, stage: Stage
) -> Model:
    """Add stages for the kinds of volume from which the lessons were sliced, if any.

    The borders of a few outlined objects are too unlike the rest.
    """
    complete = (lesson for lesson in lessons if not lesson.is_partial)
    blocks = list(dict.fromkeys(block for lesson in complete for block in lesson.blocks))
    if not blocks:
        return model
    blocks, examples = spread(blocks, _MAX_BLOCKS), defaultdict(list)
    rng = np.random.default_rng(0)
    with stage("merging, volumes") as advance:
        for block in blocks:
            detector = VolumeContours.of(model, [block.picture], block.spacing, device=device)
            for picture in (block.picture, _noisy(block.picture, rng)):
                first = detector.first_stage(picture)
                judge = functools.partial(parted_in_slices, _overlaps(first.graph.basins, block))
                shares = judge(first.regions, first.graph.pairs.T)
                if 0 in shares and 1 in shares:
                    examples[*detector.stage_names].append((first, judge))
            advance(0.9 / len(blocks))
        for names, found in examples.items():
            firsts, judges = zip(*found, strict=True)
            networks = fit_stages(firsts, judges, rng, steps=_STEPS, area_power=_AREA_POWER)
            model = model.with_parts(dict(zip(names, networks, strict=True)))
    return model


def _noisy(picture: Picture, rng: np.random.Generator) -> Picture:
    """Make the network about as unsure of a volume that it knows as it will be of a new one."""
    noise = rng.standard_normal(picture.bands.shape, np.float32)
    noise *= _NOISE * picture.bands.std(axis=(1, 2, 3), keepdims=True)
    return Picture(np.clip(picture.bands + noise, 0, 1), picture.mask)


def _overlaps(basins: Ints, block: Block) -> Overlaps:
    return [
        table
        for at, labels in block.slices
        for table in count_overlaps(basins[at] * (labels >= 0), labels[None])
    ]


def parted_in_slices(overlaps: Overlaps, regions: Ints, sides: NDArray[np.integer]) -> Floats:
    """Return 1 where the slices that show both regions part them, and NaN where none shows both.

    So a few labelled planes will do, and their numbers need not agree from one to the next. A slice
    has as much say as it shows of the smaller region.
    """
    votes = np.zeros(sides.shape[1])
    for table in overlaps:
        first, second = bulk_labels(table, regions)[sides]
        areas = np.bincount(regions[table.row], table.data, regions.max() + 1)[sides].min(axis=0)
        votes += np.where(first == second, -areas, areas)
    return np.where(votes == 0, np.nan, votes > 0).astype(np.float32)
