"""Arrays of NumPy, Dask, xarray, Zarr and the like, whatever the order of their axes.

Axes are spelled with a letter each: y, x, c for the bands, and p for one along which pages lie.
A volume is a page that has the axis z too.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import as_count
from hierseg._space import NOWHERE, Place, bands_of, place_of
from hierseg.io.plane import MEASURED, RGB, Decoder, PageAxes, Plane, Role

_DEPTHS = "z depth plane"
_LETTERS = {
    name: letter
    for letter, names in {
        "y": "y lat latitude",
        "x": "x lon longitude",
        "c": "c s band bands channel channels",
        "p": f"t {_DEPTHS}",
    }.items()
    for name in names.split()
}


@dataclass(frozen=True, eq=False)
class ArrayDecoder(Decoder):
    """An array, its axes, and what is known of all its pages."""

    array: Any
    axes: str
    roles: tuple[Role, ...] = ()
    names: tuple[str, ...] = ()
    nodata: float | None = None
    place: Place = NOWHERE
    is_guessed: bool = False
    depth_axis: int | None = None
    depth_step: float | None = None
    n_pages: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        vars(self)["n_pages"] = count_planes(self.axes, self.array.shape)

    def page_axes(self) -> list[PageAxes]:
        return [page_axes(self.axes, self.array.shape, self.depth_axis)]

    def volume(self, index: int) -> Any:
        """Return a volume as (D, H, W, C). If no axis is called depth, the longest of pages is."""
        lengths = [n * (a == "p") for a, n in zip(self.axes, self.array.shape, strict=True)]
        z = lengths.index(max(lengths)) if self.depth_axis is None else self.depth_axis
        return page_of(self.array, f"{self.axes[:z]}z{self.axes[z + 1 :]}", index)

    def plane(self, page: int) -> Plane:
        samples = page_of(self.array, self.axes, page)
        return Plane(
            samples=samples,
            roles=self.roles,
            names=self.names,
            nodata=(self.nodata,) * samples.shape[2],
            place=self.place,
            depth_step=self.depth_step,
            is_guessed=self.is_guessed,
        )


def array_decoder(
    array: Any, channel_axis: int | None, name: str, dimensions: Sequence[Any] = ()
) -> ArrayDecoder:
    """Check an array, and follow the names of its `dimensions` if they tell rows from columns."""
    shape = tuple(array.shape)
    if np.dtype(array.dtype).kind not in "buif":
        raise TypeError(f"{name} must be a path or an array of real numbers, not of {array.dtype}")
    if not np.prod(shape, dtype=float) > 0:
        raise ValueError(f"{name} is empty, or of unknown size: its shape is {shape}")
    named = _named_axes(dimensions, shape)
    decoder = ArrayDecoder(array, named or _numbered_axes(shape, channel_axis, name))
    depths = [i for i, axis in enumerate(dimensions) if str(axis).lower() in _DEPTHS.split()]
    if named and len(depths) == 1:
        decoder = replace(decoder, depth_axis=depths[0])
    if (bands := bands_of(array)) is None:
        return replace(decoder, place=place_of(array), is_guessed=not named and len(shape) > 2)
    roles = RGB * bands.are_colors + MEASURED * len(bands.names)
    roles = roles[: len(bands.names)]
    return replace(decoder, place=place_of(array), roles=roles, names=bands.names)


def count_planes(axes: str, shape: Sequence[int]) -> int:
    return math.prod(n for axis, n in zip(axes, shape, strict=True) if axis == "p")


def page_axes(axes: str, shape: Sequence[int], depth_axis: int | None) -> PageAxes:
    paged = [i for i, axis in enumerate(axes) if axis == "p" and shape[i] > 1]
    depth = next((rank for rank, i in enumerate(paged) if i == depth_axis), None)
    return PageAxes(tuple(int(shape[i]) for i in paged), depth)


def page_index(axes: str, shape: Sequence[int], page: int) -> list[Any]:
    """Return the index of a page, of which the last axis varies fastest."""
    lengths = [n for axis, n in zip(axes, shape, strict=True) if axis == "p"]
    position = iter(np.unravel_index(page, lengths or [1]))
    return [int(next(position)) if axis == "p" else slice(None) for axis in axes]


def page_of(array: Any, axes: str, page: int) -> Any:
    """Return a page as (H, W, C) or (D, H, W, C), without reading it."""
    index = page_index(axes, array.shape, page)
    if isinstance(array, np.ndarray) or hasattr(array, "dask"):
        return _bands_last(array[*index], axes)
    return _Page(array, axes, index)


class _Page:
    """A page of an array that reads whatever is sliced from it."""

    def __init__(self, array: Any, axes: str, index: list[Any]) -> None:
        self._array, self._axes, self._index = array, axes, index
        self.shape = tuple(array.shape[axes.index(a)] if a in axes else 1 for a in _order(axes))
        self.dtype = np.dtype(array.dtype)

    def __getitem__(self, index: tuple[Any, ...]) -> NDArray[Any]:
        bands = np.arange(self.shape[-1])[index[-1]]
        first, last = int(bands.min()), int(bands.max())
        spans = dict(zip(_order(self._axes), (*index[:-1], slice(first, last + 1)), strict=True))
        window = (spans.get(axis, at) for axis, at in zip(self._axes, self._index, strict=True))
        values: NDArray[Any] = _bands_last(np.asanyarray(self._array[*window]), self._axes)
        return values if isinstance(index[-1], slice) else values[..., bands - first]


def _order(axes: str) -> str:
    return "zyxc" if "z" in axes else "yxc"


def _bands_last(page: Any, axes: str) -> Any:
    kept, order = axes.replace("p", ""), _order(axes)
    page = page.transpose([i for axis in order for i, letter in enumerate(kept) if letter == axis])
    return page[..., None] if "c" not in kept else page.reshape(*page.shape[: len(order) - 1], -1)


def _named_axes(names: Sequence[Any], shape: tuple[int, ...]) -> str | None:
    letters = [_LETTERS.get(str(name).lower(), "?") for name in names]
    if len(letters) != len(shape) or letters.count("y") != 1 or letters.count("x") != 1:
        return None
    axes = "".join(a if a in "yx" or n > 1 else "p" for a, n in zip(letters, shape, strict=True))
    # A lone further axis, such as a map's dates or variables, holds the bands.
    axes = axes.replace("?", "c" if axes.count("?") == 1 and "c" not in axes else "p")
    return axes.replace("c", "p", axes.count("c") - 1)


def _numbered_axes(shape: tuple[int, ...], channel_axis: int | None, name: str) -> str:
    if len(shape) == 4 and channel_axis is not None:
        axis = as_count(channel_axis, "channel_axis", minimum=-4, maximum=3)
        return ("cpyx", "pcyx", "pycx", "pyxc")[axis]
    if len(shape) not in (2, 3):
        raise ValueError(f"{name} must have 2 or 3 axes, or 4 with bands, but its shape is {shape}")
    if len(shape) == 2 or channel_axis is None:
        return "pyx"[-len(shape) :]
    return ("cyx", "ycx", "yxc")[as_count(channel_axis, "channel_axis", minimum=-3, maximum=2)]
