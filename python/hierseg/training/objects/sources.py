"""What the model learns from: labelled sets, and an endless supply of drawn scenes."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hierseg.io import read_image
from hierseg.training.objects.crops import Source
from hierseg.training.objects.scenes import draw_scene

# The sets whose licences let anyone use the weights, and each one's share of the crops.
PERMISSIVE_SETS = {
    "nuclei_dsb2018": 0.11,
    "cells_phase_usiigaci": 0.115,
    "cells_axons": 0.045,
    "particles_emps": 0.095,
    "grains_metal_tbm": 0.1,
    "grains_gravel": 0.04,
}

_POOL = 500  # scenes
_CROPS_PER_SCENE = 8


class LabelledSet(NamedTuple):
    sources: Sequence[Source]
    share: float


def read_permissive_sets(folder: Path) -> list[LabelledSet]:
    """Read ``NAME/train/images`` and ``NAME/train/labels`` of each set."""

    def read(path: Path) -> Source:
        labels = read_image(path.parents[1] / "labels" / f"{path.stem}.png")
        return Source.prepare(np.asarray(read_image(path)), np.asarray(labels))

    return [
        LabelledSet(
            [read(path) for path in sorted((folder / name / "train/images").iterdir())], share
        )
        for name, share in PERMISSIVE_SETS.items()
    ]


class Supply:
    """Picks sources at random: each set by its share, and drawn scenes for the rest."""

    def __init__(self, sets: Sequence[LabelledSet], rng: Generator) -> None:
        self.rng = rng
        self._labelled = [source for one in sets for source in one.sources]
        chances = []
        for sources, share in sets:
            # An image with many objects has more to teach.
            counts = np.array([len(np.unique(one.labels[::2, ::2])) for one in sources]) ** 0.4
            chances += list(share * counts / counts.sum())
        self._ends = np.cumsum(chances)
        self._scenes: deque[Source] = deque(maxlen=_POOL)

    def pick(self) -> Source:
        index = int(np.searchsorted(self._ends, self.rng.random()))
        if index < len(self._labelled):
            return self._labelled[index]
        if len(self._scenes) < _POOL // 8 or self.rng.random() < 1 / _CROPS_PER_SCENE:
            self._scenes.append(draw_scene(self.rng))
        return self._scenes[self.rng.integers(len(self._scenes))]
