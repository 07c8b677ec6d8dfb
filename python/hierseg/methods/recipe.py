"""From the options that a user gave to those that suit an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from hierseg._base.checks import check_choice
from hierseg._base.types import PathLike, Seed
from hierseg._space import Place
from hierseg.methods.registry import METHODS, Method, Plan
from hierseg.model import Model, as_model
from hierseg.picture import Picture
from hierseg.picture.scale import choose_scale
from hierseg.spectral import SpectralStep


@dataclass(frozen=True)
class Recipe:
    """The options of `segment`, checked. None leaves the choice to `plan`."""

    method: Method
    model: Model | None
    scale: float | None
    spectral: SpectralStep
    rng: Seed

    @classmethod
    def of(
        cls,
        method: Method,
        model: Model | PathLike | None,
        scale: float | None,
        spectral: SpectralStep,
        rng: Seed,
    ) -> Self:
        check_choice(method, "method", METHODS)
        if spectral != SpectralStep() and not METHODS[method].is_spectral:
            raise ValueError(f"eigenproblem and affinity belong to method='gpb', not {method!r}")
        if model is not None and not METHODS[method].takes_model:
            raise ValueError(f"method={method!r} takes no model")
        return cls(method, None if model is None else as_model(model), scale, spectral, rng)

    def plan(self, sample: Sequence[Picture], place: Place) -> Plan:
        """Choose what was left open, once for an image, given it or some parts of it."""
        model, scale = as_model(self.model), self.scale
        if scale is None:
            # A map's pixels have a size on the ground.
            is_reduced = model.scale_rule == "photo" and not place.is_on_map
            scale = choose_scale(sample[0]) if is_reduced else 1
        return Plan(self.method, model, scale, self.spectral, self.rng)
