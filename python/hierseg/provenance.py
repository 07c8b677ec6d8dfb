"""What made a hierarchy, and where it lies."""

from dataclasses import dataclass, replace
from typing import Self

from hierseg._base.checks import as_number
from hierseg._space import Place, Transform


@dataclass(frozen=True)
class Provenance:
    """The record that a `Hierarchy` keeps of its making.

    Attributes
    ----------
    method : str
        Such as ``"learned"``, ``"gpb"`` or ``"edges"``.
    model : str or None
        The fingerprint of the fitted weights. Heights compare within one method and model.
    scale : float
        The size at which contours were sought, as a share of the image's own.
    default_threshold : float or None
        Where ``cut()`` cuts; None for half the greatest height.
    crs, transform, spacing, unit
        The parts of its `place`.
    model_kind : str or None
        ``"photo"`` or ``"objects"``: the kind of learned model, whether given or chosen.
    """

    method: str = "custom"
    model: str | None = None
    scale: float = 1.0
    default_threshold: float | None = None
    crs: str | None = None
    transform: Transform | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    model_kind: str | None = None

    def __post_init__(self) -> None:
        are_text = all(isinstance(text, str | None) for text in (self.model, self.model_kind))
        if not (are_text and isinstance(self.method, str)):
            raise TypeError(f"method, model and model_kind must be text: {self}")
        vars(self).update(vars(self.place), scale=as_number(self.scale, "scale", minimum=0))
        if self.default_threshold is not None:
            threshold = as_number(self.default_threshold, "default_threshold", minimum=0)
            vars(self)["default_threshold"] = threshold

    @property
    def place(self) -> Place:
        """The size of the image's pixels, and its position on Earth."""
        return Place(spacing=self.spacing, unit=self.unit, transform=self.transform, crs=self.crs)

    def placed(self, place: Place) -> Self:
        """Return the same record with another `place`."""
        return replace(self, **vars(place))
