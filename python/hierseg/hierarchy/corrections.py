"""What a person has changed in a hierarchy."""

from dataclasses import dataclass
from typing import Literal, get_args

from hierseg._base.checks import as_count, check_choice

Kind = Literal["merge", "split", "discard"]


@dataclass(frozen=True)
class Correction:
    """The record of one change, whose effect the basins and the tree already hold.

    Attributes
    ----------
    kind : {"merge", "split", "discard"}
    pixels : tuple of tuples of int
        The pixels that were pointed at.
    """

    kind: Kind
    pixels: tuple[tuple[int, ...], ...]

    def __post_init__(self) -> None:
        check_choice(self.kind, "a correction's kind", get_args(Kind))
        vars(self)["pixels"] = tuple(
            tuple(as_count(index, "a correction's pixel", minimum=0) for index in pixel)
            for pixel in self.pixels
        )
        if len(self.pixels) != (1 if self.kind == "discard" else 2):
            raise ValueError(f"a {self.kind} cannot have {len(self.pixels)} pixels")
        if {len(pixel) for pixel in self.pixels} not in ({2}, {3}):
            raise ValueError(f"a correction's pixels need 2 or 3 axes, not {self.pixels}")
