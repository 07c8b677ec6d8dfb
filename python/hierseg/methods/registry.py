"""The methods of `segment`, by name. Each is imported when it is first used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hierseg._base.types import Seed
from hierseg._space import Place
from hierseg.methods.detector import Detector
from hierseg.model import Model, palette_of
from hierseg.picture import Picture
from hierseg.provenance import Provenance
from hierseg.spectral import SpectralStep

Method = Literal["learned", "gpb", "swa"]


@dataclass(frozen=True)
class Plan:
    """How one image is to be segmented, with nothing left to choose."""

    method: Method
    model: Model
    scale: float
    spectral: SpectralStep
    rng: Seed
    network_scale: float | None = None  # an objects model resizes by itself; None lets it search
    device: str | None = None
    voxel: tuple[float, ...] | None = None  # a volume's spacing; any model resizes those itself

    def detector(self, sample: Sequence[Picture]) -> Detector:
        """Ready the method, given the image or some parts of it at the working scale."""
        return METHODS[self.method].prepare(self, sample)

    def provenance(self, detector: Detector, place: Place) -> Provenance:
        return Provenance(
            self.method,
            self.model.fingerprint if METHODS[self.method].takes_model else None,
            self.scale * detector.own_scale,
            detector.default_threshold,
            model_kind=self.model.kind if self.method == "learned" else None,
            **vars(place),
        )


class Entry(NamedTuple):
    """A method, and what it takes."""

    prepare: Callable[[Plan, Sequence[Picture]], Detector]
    takes_model: bool = True
    is_spectral: bool = False
    # The number and the side of the squares that it wants of a tiled raster, if it can be tiled.
    sampling: Callable[[Model | None], tuple[int, int]] | None = None


def _learned(plan: Plan, sample: Sequence[Picture]) -> Detector:
    if plan.voxel is not None:
        from hierseg.methods.volumes import VolumeContours, VolumeObjects

        kind = VolumeObjects if plan.model.kind == "objects" else VolumeContours
        return kind.of(plan.model, sample, plan.voxel, plan.network_scale, plan.device)
    if plan.model.kind == "objects":
        from hierseg.methods.objects import Objects

        return Objects.survey(plan.model, sample, plan.network_scale, plan.device)
    from hierseg.methods.learned import Learned

    return Learned(plan.model, palette_of(len(sample[0].bands)), plan.device)


def _learned_sampling(model: Model | None) -> tuple[int, int]:
    from hierseg.methods.objects.detector import N_SAMPLES, SAMPLE_SIDE

    return N_SAMPLES if model and model.kind == "objects" else 0, SAMPLE_SIDE


def _gpb(plan: Plan, sample: Sequence[Picture]) -> Detector:
    from hierseg.methods.gpb import Gpb

    return Gpb.for_pictures(sample, plan.model, plan.spectral, plan.rng)


def _swa(plan: Plan, sample: Sequence[Picture]) -> Detector:
    from hierseg.methods.swa import Swa

    return Swa()


METHODS: dict[Method, Entry] = {
    "learned": Entry(_learned, sampling=_learned_sampling),
    "gpb": Entry(_gpb, is_spectral=True, sampling=lambda _: (48, 256)),
    "swa": Entry(_swa, takes_model=False),
}
TILED_METHODS = [name for name, entry in METHODS.items() if entry.sampling]


def photo_model(method: Method) -> str | None:
    """Return the `model` with which a method treats any image as a photograph."""
    return "photo" if METHODS[method].takes_model else None
