"""Images and labels as lessons, checked before any long work starts."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.checks import as_mask, check_choice, is_path
from hierseg._base.types import Bools
from hierseg._space import NOWHERE, Place
from hierseg._space.bands import BandChoice
from hierseg._space.grid import Window
from hierseg._space.place import with_pixel_size
from hierseg.benchmark.folders import describe
from hierseg.benchmark.truth import TRUTH_KINDS, TruthKind
from hierseg.io import read_mask
from hierseg.io.formats import naming
from hierseg.io.hidden import Alpha
from hierseg.io.outlines import OUTLINE_SUFFIXES, Outlines
from hierseg.io.read import as_result
from hierseg.io.source import Source, open_source
from hierseg.io.stack import open_stack
from hierseg.picture import as_picture
from hierseg.picture.overview import Overview
from hierseg.picture.volume import as_volume
from hierseg.ranges import RangeRule, image_ranges
from hierseg.training.labels.drawings import Drawing, read_drawing
from hierseg.training.labels.lesson import UNKNOWN, Lesson
from hierseg.training.labels.pairs import Pair, pair_up
from hierseg.training.labels.volumes import (
    as_rows,
    blocks,
    holds_volume,
    slices,
    time_points,
    without_sheets,
)

MIN_SIDE = 32
MAX_PIXELS = 500_000_000  # in all, since they are held in memory

_MARGIN = 1024  # pixels around partial outlines, beyond which a map is not read


@dataclass(frozen=True, kw_only=True)
class Reader:
    """The options of `hierseg.train` that say how images and labels are read."""

    truth_kind: TruthKind = "auto"
    partial: bool | None = None
    background: Any = None
    bands: BandChoice | None = None
    nodata: float | None = None
    alpha: Alpha = "auto"
    channel_axis: int | None = -1
    mask: ArrayLike | None = None
    value_range: ArrayLike | None = None
    spacing: Sequence[float] | None = None
    range_rule: RangeRule = field(default_factory=lambda: image_ranges)

    def lessons(self, images: Any, ground_truth: Any) -> list[Lesson]:
        check_choice(self.truth_kind, "truth_kind", TRUTH_KINDS)
        if not isinstance(self.partial, bool | np.bool_ | None):
            raise TypeError(f"partial must be True, False or None, not {self.partial!r}")
        strokes = None if isinstance(self.background, Integral) else self.background
        lessons: list[Lesson] = []
        room, is_marked = MAX_PIXELS, False
        pairs = pair_up(
            images,
            ground_truth,
            strokes,
            partial=bool(self.partial),
            channel_axis=None if self.spacing and self.channel_axis == -1 else self.channel_axis,
        )
        for pair in pairs:
            for found, drawing in self._read(pair, room):
                lessons += found
                room -= sum(lesson.labels[0].size for lesson in found)
                is_marked |= drawing.ground is not None and bool(drawing.ground.any())
        if self.background is not None and not is_marked:
            what = describe(strokes, "it") if strokes is not None else f"label {self.background}"
            raise ValueError(f"background is given, but {what} marks no pixel")
        return lessons

    def _read(self, pair: Pair, room: int) -> Iterator[tuple[list[Lesson], Drawing]]:
        if not holds_volume(pair.image, self.channel_axis, self.spacing):
            yield self._lesson(pair, room)
            return
        volumes = (self._slices(*one) for one in time_points(pair, self.channel_axis))
        labelled = filter(operator.itemgetter(0), volumes)
        if (first := next(labelled, None)) is None:
            raise ValueError(f"{_truth_name(pair)} labels nothing")
        yield first
        yield from labelled

    def _lesson(self, pair: Pair, room: int) -> tuple[list[Lesson], Drawing]:
        source = open_source(
            pair.image,
            channel_axis=self.channel_axis,
            bands=self.bands,
            nodata=self.nodata,
            alpha=self.alpha,
            name=pair.name,
        )
        if min(source.shape) < MIN_SIDE:
            raise ValueError(
                f"{pair.name} has shape {source.shape}; both sides must reach {MIN_SIDE}"
            )
        drawing, window = self._drawing(pair, source, room)
        with naming(source.path):
            image = as_result(source.read(window), source.place, source.bands)
        picture = as_picture(
            image,
            channel_axis=-1 if self.channel_axis == -1 else 2,  # where reading puts the bands
            mask=None if self.mask is None else as_mask(self.mask, "mask", source.shape)[window],
            value_range=self.value_range,
            rule=self.range_rule,
            name=pair.name,
        )
        if pair.strokes is not None:
            strokes = _as_strokes(pair.strokes, source.shape)[window]
            ground = strokes if drawing.ground is None else strokes | drawing.ground
            drawing = drawing._replace(ground=ground)
        labels = drawing.settled(partial=bool(self.partial))
        if picture.mask is not None:
            labels[:, ~picture.mask] = UNKNOWN
        overview = Overview.of(picture, source.place, source.bands)
        is_in_doubt = self.partial is None and not drawing.is_vouched_for
        return [Lesson(picture, labels, pair.name, overview, is_in_doubt)], drawing

    def _slices(self, pair: Pair, time: int | None) -> tuple[list[Lesson], Drawing]:
        stack = open_stack(
            pair.image,
            time=time,
            channel_axis=self.channel_axis,
            bands=self.bands,
            nodata=self.nodata,
            alpha=self.alpha,
            name=pair.name,
        )
        if min(stack.shape[1:]) < MIN_SIDE:
            raise ValueError(f"{pair.name} has shape {stack.shape}; planes must reach {MIN_SIDE}")
        options: dict[str, Any] = {"mask": self.mask, "value_range": self.value_range}
        volume = as_volume(stack.whole(), channel_axis=3, rule=self.range_rule, **options)
        name, place = _truth_name(pair), with_pixel_size(stack.place, self.spacing, None, ndim=3)
        drawing = self._read_drawing(as_rows(pair.truth, stack.shape, name, time), NOWHERE, name)
        labels = drawing.settled(partial=bool(self.partial))[0].reshape(stack.shape)
        if drawing.ground is None or not drawing.ground.any():
            labels = without_sheets(labels)
        if pair.strokes is not None:
            strokes = np.ma.filled(as_rows(pair.strokes, stack.shape, "background", time), 0) != 0
            labels[strokes.reshape(stack.shape) & (labels <= 0)] = 0
            drawing = drawing._replace(ground=strokes)
        if volume.mask is not None:
            labels[~volume.mask] = UNKNOWN
        if not (found := slices(volume, labels, place, MIN_SIDE)):
            return [], drawing
        overview = Overview.of(found[0][1], stack.place, stack.bands)
        is_in_doubt = self.partial is None and not drawing.is_vouched_for
        parts = blocks(volume, labels, place, MIN_SIDE)
        return [
            Lesson(picture, own, f"{pair.name}, {where}", overview, is_in_doubt, parts)
            for where, picture, own in found
        ], drawing

    def _drawing(self, pair: Pair, source: Source, room: int) -> tuple[Drawing, Window]:
        """Return the labels, and the part of the image that they lie over."""
        window: Window = slice(0, source.shape[0]), slice(0, source.shape[1])
        if is_path(pair.truth) and Path(pair.truth).suffix.lower() in OUTLINE_SUFFIXES:
            outlines = Outlines.read(Path(pair.truth), source.shape, source.place)
            if self.partial and outlines.shapes:
                window = outlines.window(source.shape, _MARGIN)
            _check_room(window, room)
            labels, ground = outlines.painted(window)
            return Drawing(labels[None], ground=ground), window
        _check_room(window, room)
        name = _truth_name(pair)
        drawing = self._read_drawing(pair.truth, source.place, name)
        if (shape := drawing.labels.shape[1:]) != source.shape:
            raise ValueError(f"{pair.name} has shape {source.shape}, but {name} has {shape}")
        return drawing, window

    def _read_drawing(self, truth: Any, place: Place, name: str) -> Drawing:
        return read_drawing(
            truth,
            place,
            name=name,
            kind=self.truth_kind,
            partial=bool(self.partial),
            ground_label=int(self.background) if isinstance(self.background, Integral) else None,
        )


def _truth_name(pair: Pair) -> str:
    return describe(pair.truth, f"the ground truth of {pair.name}")


def _as_strokes(strokes: Any, shape: tuple[int, int]) -> Bools:
    marked = read_mask(strokes) if is_path(strokes) else np.ma.filled(strokes, 0) != 0
    return as_mask(marked, describe(strokes, "background"), shape)


def _check_room(window: Window, room: int) -> None:
    if math.prod(span.stop - span.start for span in window) > room:
        raise ValueError(f"the training images hold over {MAX_PIXELS:,} pixels; use fewer")
