"""What made a hierarchy, and where on Earth it lies."""

from dataclasses import dataclass

from hierseg._checks import as_number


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
    crs : str or None
        The coordinate reference system, in any form that GDAL reads.
    transform : tuple of 6 floats, or None
        ``(a, b, c, d, e, f)``: the pixel corner at (row, column) lies at
        ``x = a * column + b * row + c`` and ``y = d * column + e * row + f``.
    """

    method: str = "custom"
    model: str | None = None
    scale: float = 1.0
    default_threshold: float | None = None
    crs: str | None = None
    transform: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(text, str | None) for text in (self.method, self.model, self.crs)):
            raise TypeError(f"method, model and crs must be text: {self}")
        object.__setattr__(self, "scale", as_number(self.scale, "scale", minimum=0))
        if self.default_threshold is not None:
            threshold = as_number(self.default_threshold, "default_threshold", minimum=0)
            object.__setattr__(self, "default_threshold", threshold)
        if self.transform is not None:
            transform = tuple(as_number(value, "transform") for value in self.transform)
            if len(transform) != 6:
                raise ValueError(f"transform must have 6 numbers, not {transform}")
            object.__setattr__(self, "transform", transform)
