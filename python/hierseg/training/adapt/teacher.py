"""From lessons to a model that does no worse than its base on those that were held out."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
import torch
from tqdm import tqdm

from hierseg import _core
from hierseg.model import Model, Network, Palette
from hierseg.model.network import Weights
from hierseg.model.photo import MARGIN
from hierseg.training import examples
from hierseg.training.adapt.course import Course
from hierseg.training.adapt.objects import ObjectCourse
from hierseg.training.adapt.photo import PhotoCourse
from hierseg.training.adapt.tuning import tuned_network
from hierseg.training.adapt.volumes import with_volume_merging
from hierseg.training.examples import Example
from hierseg.training.gpb import fit_gpb
from hierseg.training.labels.lesson import Lesson
from hierseg.training.peaks import with_peaks

_MAX_STEPS = 20_000
_RETREATS = (0.6, 0.3)  # shares of the way from the base's weights to the new ones
_PEAK_CROPS, _HEADROOM = 64, 1.25
_GPB_PIECES, _GPB_PIECES_ANEW = 8, 200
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
        steps = self.steps or min(course.steps, _MAX_STEPS)
        with _within_thread_limit(), _checkpoint(self._digest(lessons, steps)) as checkpoint:
            network = tuned_network(
                base,
                course,
                steps=steps,
                seed=self.seed,
                device=self.device,
                checkpoint=checkpoint,
                stage=self._stage,
            )
            fitted = _with_network(base, network, 1, course)
            fitted = course.completed(fitted, self.device, self._stage)
            model, summary = self._judged(course, fitted, network)
            if not has_objects:
                model = with_volume_merging(model, lessons, self.device, self._stage)
            if self.fits_gpb:
                model = model.with_parts(self._gpb_parts(lessons))
        return Outcome(self._described(model, len(lessons)), summary)

    @contextmanager
    def _stage(self, title: str) -> Iterator[Callable[[float], object]]:
        with tqdm(desc=title, total=1, disable=not self.progress, bar_format=_BAR) as bar:
            yield lambda share: bar.update(min(share, 1 - bar.n))
            bar.update(1 - bar.n)

    def _gpb_parts(self, lessons: Sequence[Lesson]) -> dict[str, Weights]:
        limit = _GPB_PIECES if self.base else _GPB_PIECES_ANEW
        pieces, parts = examples.pieces(list(map(Example.of, lessons)), limit), dict[str, Weights]()
        for palette in get_args(Palette):
            with self._stage(f"gPb, {palette}") as advance:
                fitted = fit_gpb([piece.in_palette(palette) for piece in pieces], palette, advance)
            parts[f"gpb.{palette}"] = fitted
        return parts

    def _judged(self, course: Course, fitted: Model, network: Network) -> Outcome:
        """Take the fitted model, or else the first on the way back to the base that is no worse."""
        score, start = course.score(fitted, self.device), course.measure
        if self.base is None:
            return Outcome(fitted, f"{start}: {score:.3f}")
        before = course.score(self.base, self.device)
        if score >= before:
            return Outcome(fitted, f"{start}: {before:.3f} before, {score:.3f} after")
        for share in _RETREATS:
            model = _with_network(self.base, network, share, course)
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


def _with_network(base: Model | None, network: Network, share: float, course: Course) -> Model:
    """Go a `share` of the way from the base's network to a new one, and measure its peaks."""
    if base is not None:
        old, new = base.part("network"), network.weights
        mixed = {name: share * new[name] + (1 - share) * old[name] for name in new}
        network = Network(network.architecture, old | mixed)
    if len(network.architecture.inputs) == 1:  # a decoder takes little of its model's time
        rng, (_, side) = np.random.default_rng(0), course.batch
        crops = (course.crop(rng, side).image.numpy() for _ in range(_PEAK_CROPS))
        network = with_peaks(network, crops, headroom=_HEADROOM)
    return (base or Model({}, margin=MARGIN)).with_parts({"network": network})


@contextmanager
def _checkpoint(digest: str) -> Iterator[Path]:
    """Yield a path that only the same work would use, and leave it only to interrupted work."""
    folder = Path(tempfile.gettempdir(), f"hierseg-{digest}.checkpoint")
    folder.mkdir(mode=0o700, exist_ok=True)  # weights can tell of the images
    is_kept = False
    try:
        yield folder / "descent.pt"
    except KeyboardInterrupt as interruption:
        if is_kept := any(folder.iterdir()):
            interruption.add_note(f"The work so far is in {folder}; train again, alike, to go on.")
        raise
    finally:
        if not is_kept:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _within_thread_limit() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(min(before, _core.runtime.thread_count()))
    try:
        yield
    finally:
        torch.set_num_threads(before)
