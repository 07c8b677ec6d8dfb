"""What an image's bands hold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from hierseg._base.checks import as_count

BandChoice = int | str | Iterable[int | str]


@dataclass(frozen=True)
class Bands:
    """What a file says of its bands.

    Attributes
    ----------
    names : tuple of str
        One for each band; empty where it has none.
    are_colors : bool
        Whether the first three are a photograph's colours. Any other band is a measurement on a
        scale of its own.

    Examples
    --------
    >>> bands = Bands(("red", "green", "blue", "nir"), are_colors=True)
    >>> bands.picked(bands.find(["NIR", 0]))
    Bands(names=('nir', 'red'), are_colors=False)
    """

    names: tuple[str, ...]
    are_colors: bool = False

    def picked(self, indices: Sequence[int]) -> Self:
        """Describe some of the bands."""
        names = tuple(self.names[index] for index in indices)
        return type(self)(names, self.are_colors and sorted(indices[:3]) == [0, 1, 2])

    def find(self, choice: BandChoice) -> list[int]:
        """Return the indices of bands that are given by number, from 0, or by name."""
        chosen = [choice] if isinstance(choice, str) or not isinstance(choice, Iterable) else choice
        if not (indices := [self._index(band) for band in chosen]):
            raise ValueError("bands is empty; leave it out to have them all")
        return indices

    def _index(self, band: int | str) -> int:
        last = len(self.names) - 1
        if not isinstance(band, str):
            return as_count(band, "a band's number", minimum=0, maximum=last)
        found = [i for i, name in enumerate(self.names) if name.casefold() == band.casefold()]
        if len(found) != 1:
            named = ", ".join(repr(name) for name in self.names if name)
            raise ValueError(
                f"{len(found) or 'no'} bands are called {band!r}; give a number from 0 to {last}"
                + (f", or one of {named}" if named else "")
            )
        return found[0]
