"""From lessons to a model that does no worse than its base on those that were held out."""

import hashlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import torch
from tqdm import tqdm

from hierseg import _core
from hierseg._base.types import Floats
from hierseg.model import Model, Network, Palette
from hierseg.model.photo import MARGIN
from hierseg.training import examples
from hierseg.training.adapt.course import Course
from hierseg.training.adapt.objects import ObjectCourse
from hierseg.training.adapt.photo import PhotoCourse
from hierseg.training.adapt.tuning import count_views, tuned_network
from hierseg.training.examples import Example
from hierseg.training.gpb import fit_gpb
from hierseg.training.labels.lesson import Lesson

_STEP_LIMITS = {"adapting": (200, 20_000), "anew": (1000, 20_000)}
_RETREATS = (0.6, 0.3)  # shares of the way from the base's weights to the new ones
_GPB_PIECES = 8  # for an adapted model
# About their times, in steps of the network.
_VIEW_TIME, _PIECE_TIME, _MERGING_TIME = 5, 10, 100
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


class Outcome(NamedTuple):
    model: Model
    summary: str  # of its scores


@dataclass(frozen=True, kw_only=True)
class Teacher:
    """The options of `hierseg.train` that say how a model is fitted."""

    base: Model | None
    steps: int | None
    seed: int
    device: str
    fits_gpb: bool
    progress: bool

    def teach(self, lessons: Sequence[Lesson]) -> Outcome:
        base = self.base
        has_objects = base is not None and base.kind == "objects"
        course: Course = ObjectCourse(lessons) if has_objects else PhotoCourse(lessons, base)
        limits = _STEP_LIMITS["anew" if base is None else "adapting"]
        steps = self.steps or int(np.clip(course.steps, *limits))
        limit = _GPB_PIECES if base else 200
        for_gpb = examples.pieces(list(map(Example.of, lessons)), limit) if self.fits_gpb else []
        merging_time = 0 if has_objects else _MERGING_TIME + _PIECE_TIME * min(len(lessons), 100)
        total = _VIEW_TIME * count_views(base, steps) + steps + merging_time
        total += 2 * _PIECE_TIME * len(for_gpb)
        with (
            _within_thread_limit(),
            _checkpoint(self._digest(lessons, steps)) as checkpoint,
            tqdm(desc="network", total=total, disable=not self.progress, bar_format=_BAR) as bar,
        ):
            network = tuned_network(
                base,
                course,
                steps=steps,
                seed=self.seed,
                device=self.device,
                checkpoint=checkpoint,
                on_view=lambda: bar.update(_VIEW_TIME),
                on_step=bar.update,
            )
            _advance(bar, total - merging_time - 2 * _PIECE_TIME * len(for_gpb) - bar.n)
            bar.set_description_str("judging" if has_objects else "merging")
            fitted = _with_network(base, network, 1)
            fitted = course.completed(
                fitted, self.device, lambda x: _advance(bar, x * merging_time)
            )
            model, summary = self._judged(course, fitted, network)
            if for_gpb:
                bar.set_description_str("gPb")
                model = replace(model, arrays={**model.arrays, **_gpb_arrays(for_gpb, bar)})
            _advance(bar, total)
        return Outcome(self._described(model, len(lessons)), summary)

    def _judged(self, course: Course, fitted: Model, network: Network) -> Outcome:
        """Take the fitted model, or else the first on the way back to the base that is no worse."""
        score, start = course.score(fitted, self.device), f"{course.measure} on the held-out labels"
        if self.base is None:
            return Outcome(fitted, f"{start}: {score:.3f}")
        before = course.score(self.base, self.device)
        if score >= before:
            return Outcome(fitted, f"{start}: {before:.3f} before, {score:.3f} after")
        for share in _RETREATS:
            model = _with_network(self.base, network, share)
            if (after := course.score(model, self.device)) >= before:
                scores = f"{before:.3f} before, {after:.3f} after"
                return Outcome(model, f"{start}: {scores}, with {share:.0%} of the change")
        return Outcome(
            self.base,
            f"{start}: {before:.3f} before, but {score:.3f} after, so the base's weights are kept. "
            "Label more, above all where it errs",
        )

    def _described(self, model: Model, n_images: int) -> Model:
        own = f"{n_images} labelled image{'s' * (n_images > 1)}"
        if self.base is None:
            return replace(model, training_data=own)
        earlier = self.base.training_data and f", after: {self.base.training_data}"
        return replace(model, training_data=own + earlier, base=self.base.fingerprint)

    def _digest(self, lessons: Sequence[Lesson], steps: int) -> str:
        facts = version("hierseg"), self.base and self.base.fingerprint, steps, self.seed
        digest = hashlib.sha256(repr(facts).encode())
        for lesson in lessons:
            digest.update(np.ascontiguousarray(lesson.picture.bands).data)
            digest.update(np.ascontiguousarray(lesson.labels).data)
        return digest.hexdigest()[:24]


def _with_network(base: Model | None, network: Network, share: float) -> Model:
    weights = {f"network.{name}": array for name, array in network.weights.items()}
    if base is None:
        return Model(weights, architectures={"network": network.architecture}, margin=MARGIN)
    mixed = {name: share * new + (1 - share) * base.arrays[name] for name, new in weights.items()}
    return replace(base, arrays={**base.arrays, **mixed})


def _gpb_arrays(pieces: Sequence[Example], bar: "tqdm[Any]") -> Mapping[str, Floats]:
    arrays, time = dict[str, Floats](), _PIECE_TIME * len(pieces)
    for palette in get_args(Palette):
        converted = [piece.in_palette(palette) for piece in pieces]
        fitted = fit_gpb(converted, palette, lambda share: _advance(bar, share * time))
        arrays |= {f"gpb.{palette}.{name}": array for name, array in fitted.items()}
    return arrays


def _advance(bar: "tqdm[Any]", time: float) -> None:
    bar.update(min(time, (bar.total or 0) - bar.n))


@contextmanager
def _checkpoint(digest: str) -> Iterator[Path]:
    """Yield a path that only the same work would use, and leave it only to interrupted work."""
    path = Path(tempfile.gettempdir(), f"hierseg-{digest}.checkpoint")
    try:
        yield path
    except KeyboardInterrupt as interruption:
        if path.exists():
            interruption.add_note(f"The work so far is in {path}; train again, alike, to go on.")
        raise
    except Exception:
        path.unlink(missing_ok=True)
        raise
    path.unlink(missing_ok=True)


@contextmanager
def _within_thread_limit() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(min(before, _core.runtime.thread_count()))
    try:
        yield
    finally:
        torch.set_num_threads(before)
