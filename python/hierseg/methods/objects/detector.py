"""The detector of the objects model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from hierseg import _core
from hierseg._base.types import Floats
from hierseg._space.grid import Grid, Window, relative
from hierseg._threads import in_threads, paste
from hierseg.methods.detector import Findings, LocalDetector, Summary, TileRule
from hierseg.methods.objects.basins import find_basins
from hierseg.methods.objects.maps import Maps, maps_at
from hierseg.methods.objects.merging import Regions, border_strengths
from hierseg.methods.objects.nodes import LEVEL, scored_tree
from hierseg.methods.objects.scales import enlargement, fused, octaves, standing
from hierseg.methods.objects.stretch import Stretch
from hierseg.model import Model
from hierseg.model.encoder import ImageNetwork, image_network
from hierseg.model.objects import STAGES
from hierseg.picture import Picture
from hierseg.tree import Tree

SAMPLE_SIDE = 512
N_SAMPLES = 12

_WINDOW_SIDE = 2048
_MAX_WINDOWS = 8  # at once; each takes much memory, and shares its own work among the cores
_MAX_WHOLE = 3600**2  # pixels; a larger picture goes in windows, so that memory stays flat
_MIN_ENLARGED = 16  # pixels; in a narrower strip, the frame makes every object thin


class _Seen(NamedTuple):
    picture: Picture
    maps: Maps


@dataclass(frozen=True, eq=False)
class Objects(LocalDetector):
    """Finds separate objects. It resizes the picture itself, and returns basins at full size.

    Attributes
    ----------
    model : Model
    stretch : Stretch
    scales : tuple of float
        The sizes at which the network sees the picture, from the finest.
    standings : (scales, 2) ndarray
        How well each does over the whole image.
    """

    model: Model
    stretch: Stretch
    scales: tuple[float, ...]
    standings: Floats
    device: str | None = None
    # A sample that was the whole image need not go through the network again.
    _seen: _Seen | None = field(default=None, repr=False)

    @classmethod
    def survey(
        cls,
        model: Model,
        sample: Sequence[Picture],
        scale: float | None = None,
        device: str | None = None,
    ) -> Self:
        """Adapt to an image, given it or some parts of it. A `scale` is the only one to be used."""
        stretch = Stretch.measure(sample)
        if scale is not None:
            return cls(model, stretch, (scale,), np.zeros((1, 2), np.float32), device)
        network, gate = image_network(model, device), model.networks["gate"]
        parts = [part for picture in sample for part in _parts(picture)]
        contrasts = list(in_threads(stretch.apply, parts))

        def blended(levels: Sequence[Sequence[Maps]], standings: Floats) -> list[Maps]:
            pyramids = list(zip(*levels, strict=True))
            return list(in_threads(partial(fused, gate, standings=standings), pyramids))

        side = max(min(part.shape) for part in parts)
        scales = octaves(side)
        levels = _levels(network, contrasts, scales)
        standings = np.array([standing(level) for level in levels])
        maps = blended(levels, standings)
        if side >= _MIN_ENLARGED and (larger := enlargement(maps, standings)) > 1:
            levels = [*_levels(network, contrasts, [larger]), maps]
            scales, standings = [larger, *scales], np.vstack([standing(levels[0]), standings])
            maps = blended(levels, standings)
        return cls(model, stretch, tuple(scales), standings, device, _Seen(parts[0], maps[0]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Objects, (self.model, self.stretch, self.scales, self.standings, self.device)

    @property
    def default_threshold(self) -> float:
        return LEVEL

    @property
    def own_scale(self) -> float:
        return self.scales[0]

    @property
    def tile_rule(self) -> TileRule:
        # The coarsest of several levels only has to say that an object is large.
        halo = self.model.halo / self.scales[-1] / min(len(self.scales), 2)
        stride = self.model.architectures["network"].alignment / self.scales[-1]
        return TileRule(math.ceil(halo), 2 * math.ceil(stride / 2))

    @property
    def adaptation(self) -> bytes:
        mixing, medians, spread = self.stretch
        numbers = (() if mixing is None else mixing, medians, spread, self.scales, self.standings)
        return np.hstack([np.ravel(part) for part in numbers]).tobytes()

    def examine(self, picture: Picture) -> Findings:
        # A picture that the survey takes whole may be enlarged up to twice.
        scale = max(min(self.scales[0], 1), self.scales[0] / 2)
        if self._seen and self._seen.picture is picture:
            maps = self._seen.maps
        elif math.prod(picture.shape) * scale**2 <= _MAX_WHOLE:
            maps = self._maps(picture)
        else:
            maps = self._maps_by_window(picture)
        return find_basins(maps, picture.shape, picture.mask)

    def calibrate(self, strength: Floats) -> Floats:
        return strength

    def weigh(self, summary: Summary) -> Floats:
        scorers = [self.model.networks[name] for name in STAGES]
        return border_strengths(self._regions(summary), scorers)

    def finish(self, draft: Tree, summary: Summary, strengths: Floats) -> Tree:
        if not draft.n_leaves:
            return draft.with_attributes({"score": np.zeros(0, np.float32)})
        scorer, threshold = self.model.networks["node"], self._least_score
        basins = self._regions(summary)
        return scored_tree(draft, basins, strengths, scorer, threshold, self._parting)

    @property
    def _least_score(self) -> float:
        return float(self.model.arrays["threshold"])

    @property
    def _parting(self) -> float:
        return 0

    def _regions(self, summary: Summary) -> Regions:
        return Regions(*summary, self.scales[0])

    def _maps(self, picture: Picture) -> Maps:
        contrast, network = self.stretch.apply(picture), image_network(self.model, self.device)
        levels = [maps_at(network, contrast, scale) for scale in self.scales]
        return fused(self.model.networks["gate"], levels, self.standings)

    def _maps_by_window(self, picture: Picture) -> Maps:
        def halved(spans: Sequence[slice]) -> list[slice]:
            return [slice(span.start // 2, (span.stop + 1) // 2) for span in spans]

        grid = Grid(picture.shape, _WINDOW_SIDE)
        masks = _core.image.zeros(2, picture.shape)
        votes = _core.image.zeros(4, [(side + 1) // 2 for side in picture.shape])

        def fill(window: Window) -> None:
            grown = grid.grown(window, *self.tile_rule)
            part, core = picture.crop(*grown), relative(window, grown)
            maps = self._maps(part).reduced(part.shape)
            paste(masks[:, *window], maps.masks[:, *core])
            paste(votes[:, *halved(window)], maps.votes[:, *halved(core)])

        list(in_threads(fill, list(grid.windows()), at_most=_MAX_WINDOWS))
        return Maps(masks, votes, self.scales[0])


def _levels(
    network: ImageNetwork, contrasts: Sequence[Floats], scales: Sequence[float]
) -> list[list[Maps]]:
    """Return for each scale the maps of all pictures, found side by side if those are large."""
    jobs = [(contrast, scale) for scale in scales for contrast in contrasts]
    size = sum(contrast[0].size for contrast in contrasts)
    maps = list(in_threads(lambda job: maps_at(network, *job), jobs, size=size))
    return [maps[first : first + len(contrasts)] for first in range(0, len(maps), len(contrasts))]


def _parts(picture: Picture) -> list[Picture]:
    """Return the picture, or if it is large, squares from all over it."""
    if math.prod(picture.shape) <= _MAX_WHOLE:
        return [picture]
    windows = list(Grid(picture.shape, SAMPLE_SIDE).windows())
    filled = [one for one in windows if picture.mask is None or picture.mask[one].any()] or windows
    chosen = np.random.default_rng(0).permutation(len(filled))[: 2 * N_SAMPLES]
    return list(in_threads(lambda index: picture.crop(*filled[index]), chosen))
