"""What clicks have made of a hierarchy, step by step."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hierseg._base.types import Ints
from hierseg.hierarchy import Hierarchy
from hierseg.napari.layers import Pixel


@dataclass(frozen=True)
class Level:
    """The objects of at least a score, or else a cut."""

    n_regions: int
    min_score: float | None
    min_area: int

    @property
    def keywords(self) -> dict[str, Any]:
        if self.min_score is None:
            return {"n_regions": self.n_regions, "min_area": self.min_area}
        return {"min_score": self.min_score, "min_area": self.min_area}

    def table(self, hierarchy: Hierarchy) -> Ints:
        if self.min_score is None:
            return hierarchy.cut_table(**self.keywords)
        return hierarchy.object_nodes(**self.keywords).table


@dataclass(frozen=True)
class Step:
    """A corrected hierarchy, and the objects that were selected in it."""

    hierarchy: Hierarchy
    extra_regions: int = 0  # by which the corrections have changed the cuts that they were made in
    kept: Ints | None = None  # the selected objects that are finished
    inside: tuple[Pixel, ...] = ()  # the clicks for the next one
    outside: tuple[Pixel, ...] = ()

    def merged(self, first: Pixel, second: Pixel, level: Level) -> Self:
        a, b = self._labels(level, first, second)
        change = 1 - len({a, b} - {0})
        return self._with(self.hierarchy.merge(first, second, **level.keywords), change, level)

    def split(self, first: Pixel, second: Pixel, level: Level) -> Self:
        a, b = self._labels(level, first, second)
        score = {} if level.min_score is None else {"min_score": level.min_score}
        return self._with(self.hierarchy.split(first, second, **score), int(a == b), level)

    def discarded(self, pixel: Pixel, level: Level) -> Self:
        if self._labels(level, pixel) == [0]:
            raise ValueError("there is nothing to discard here")
        return self._with(self.hierarchy.discard(pixel, **level.keywords), -1, level)

    def clicked(self, pixel: Pixel, *, is_inside: bool) -> Self:
        """Add a click to the object that is being selected; it overrules one on the same pixel."""
        if not self.hierarchy.basins[pixel]:
            raise ValueError("this pixel is masked out")
        if not (is_inside or self.inside):
            raise ValueError("click inside the object first")
        inside, outside = (tuple(p for p in ps if p != pixel) for ps in (self.inside, self.outside))
        if is_inside:
            return replace(self, inside=(*inside, pixel), outside=outside)
        return replace(self, inside=inside, outside=(*outside, pixel))

    def with_selection_kept(self) -> Self:
        return replace(self, kept=self.selection(), inside=(), outside=())

    def selection(self) -> Ints:
        """Return the selected objects. A later one takes no pixels from an earlier one."""
        kept = np.zeros(self.hierarchy.shape, np.int32) if self.kept is None else self.kept
        if not self.inside:
            return kept
        mask = self.hierarchy.select(inside=self.inside, outside=self.outside)
        return np.where(mask & (kept == 0), kept.max() + 1, kept)

    def _labels(self, level: Level, *pixels: Pixel) -> list[int]:
        table = level.table(self.hierarchy)
        return [int(table[self.hierarchy.basins[pixel]]) for pixel in pixels]

    def _with(self, hierarchy: Hierarchy, change: int, level: Level) -> Self:
        extra = self.extra_regions + change * (level.min_score is None)
        return replace(self, hierarchy=hierarchy, extra_regions=extra)


class History:
    """Steps that can be undone and done again."""

    def __init__(self, first: Step) -> None:
        self.done, self.undone = [first], list[Step]()

    @property
    def now(self) -> Step:
        return self.done[-1]

    def add(self, step: Step) -> None:
        self.done.append(step)
        self.undone.clear()

    def undo(self) -> None:
        self.undone.append(self.done.pop())

    def redo(self) -> None:
        self.done.append(self.undone.pop())
