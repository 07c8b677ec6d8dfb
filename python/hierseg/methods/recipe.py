"""From the options that a user gave to those that suit an image."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from hierseg._base.checks import as_number, check_choice
from hierseg._base.types import PathLike, Seed
from hierseg._space import Place
from hierseg.methods.choice import choose_kind
from hierseg.methods.registry import METHODS, Method, Plan
from hierseg.model import Model, as_model, leaves_kind_open
from hierseg.model.choice import LARGE
from hierseg.model.model import Kind
from hierseg.model.objects import WORKING_DIAMETER
from hierseg.picture import Picture
from hierseg.picture.overview import Overview
from hierseg.picture.scale import choose_scale, is_strip
from hierseg.ranges import RangeRule, image_ranges
from hierseg.spectral import SpectralStep

_MIN_DIAMETER, _MAX_DIAMETER = 2, 10_000  # pixels
_MAX_ENLARGEMENT = 3


@dataclass(frozen=True)
class Recipe:
    """The options of `segment`, checked. None leaves a choice to the image."""

    method: Method
    model: Model | None
    scale: float | None
    spectral: SpectralStep
    rng: Seed
    diameter: float | None = None
    device: str | None = None
    family: str | None = None  # the name of the models to choose between, if not the small

    @classmethod
    def of(
        cls,
        method: Method,
        model: Model | PathLike | None,
        scale: float | None,
        spectral: SpectralStep,
        rng: Seed,
        diameter: float | None = None,
        device: str | None = None,
    ) -> Self:
        check_choice(method, "method", METHODS)
        if spectral != SpectralStep() and not METHODS[method].is_spectral:
            raise ValueError(f"eigenproblem and affinity belong to method='gpb', not {method!r}")
        if model is not None and not METHODS[method].takes_model:
            raise ValueError(f"method={method!r} takes no model")
        if diameter is not None:
            diameter = as_number(diameter, "diameter", minimum=_MIN_DIAMETER, maximum=_MAX_DIAMETER)
            if scale is not None:
                raise ValueError("diameter sets the scale; give only one of diameter and scale")
            if method != "learned":
                raise ValueError(f"diameter belongs to method='learned', not {method!r}")
            model = as_model(model, "objects")
            if model.kind != "objects":
                raise ValueError("diameter needs a model of objects, such as model='objects'")
        if leaves_kind_open(model) and method == "learned":
            return cls(method, None, scale, spectral, rng, None, device, LARGE if model else None)
        given = None if model is None else as_model(model)
        return cls(method, given, scale, spectral, rng, diameter, device)

    @property
    def range_rule(self) -> RangeRule:
        return image_ranges if self.model is None else self.model.range_rule

    def with_model(self, overview: Callable[[], Overview]) -> Self:
        """Choose between the shipped models, unless the model is settled."""
        if self.model is not None or self.method != "learned":
            return self
        return self.for_kind(choose_kind(overview()))

    def for_kind(self, kind: Kind) -> Self:
        """Take the shipped model of a kind, unless the model is settled."""
        return replace(self, model=as_model(self.model or self.family, kind))

    def for_volumes(self) -> Self:
        """Settle the model for a volume, which is never a photograph."""
        if self.method != "learned":
            raise ValueError(
                f"method={self.method!r} segments images, not volumes; leave it out, or pass one "
                "plane at a time (--no-volume)"
            )
        return self.for_kind("objects")

    def plan(self, shape: tuple[int, ...], place: Place, whole: Picture | None = None) -> Plan:
        """Choose what was left open, once for an image. Only a `whole` one can be reduced."""
        model, scale = as_model(self.model), self.scale
        voxel = (place.spacing or (1, 1, 1)) if len(shape) == 3 else None
        is_large_photo = model.kind == "photo" and model.encoder and model.base is None
        if is_large_photo and not voxel and is_strip(shape):  # an encoder works on 32 rows at least
            model = Model.shipped("photo")
        if model.kind == "objects":
            if self.diameter is not None:
                scale = min(WORKING_DIAMETER / self.diameter, _MAX_ENLARGEMENT)
            elif scale is None and model.scale_rule == "native":
                scale = 1
        if model.kind == "objects" or voxel:
            return Plan(self.method, model, 1, self.spectral, self.rng, scale, self.device, voxel)
        if scale is None:
            # A map's pixels have a size on the ground.
            is_reduced = model.scale_rule == "photo" and not place.is_on_map
            scale = choose_scale(whole) if whole and is_reduced else 1
        return Plan(self.method, model, scale, self.spectral, self.rng, device=self.device)
