"""The one way to open an image, be it a file or an array. Whole reading is the largest window."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import as_number, check_choice, is_path
from hierseg._base.types import Bools
from hierseg._space import Bands, Place
from hierseg._space.bands import BandChoice
from hierseg._space.grid import Window
from hierseg.io.formats import naming, open_plane
from hierseg.io.hidden import Alpha, are_unknown, judge_alpha, nodata_pixels
from hierseg.io.plane import RGB, WHOLE, Plane

Part = np.ma.MaskedArray[Any, Any]  # (h, w, C); all bands of a pixel are masked, or none

_ALPHAS = ("alpha", "claimed alpha", "premultiplied")


class Stored(NamedTuple):
    """A window's numbers, before any palette."""

    values: NDArray[Any]  # (h, w, C)
    opacity: NDArray[Any] | None  # (h, w), from an alpha band or a palette
    missing: Bools | None  # (h, w): nodata, NaN, or under the source's own mask


@dataclass(frozen=True, eq=False)
class Source:
    """An open image, from which any thread or process can read windows.

    Attributes
    ----------
    plane : Plane
    kept : list of int
        The stored bands to read, in order.
    chosen : list of int
        The columns of the palette to show, if there is one.
    alpha : int or None
        The stored band that holds transparency.
    nodata : float or None
        The user's value, which counts as well as the source's own.
    bands : Bands or None
        None if there is no more to say than of a plain array.
    path : Path or None
    """

    plane: Plane
    kept: list[int]
    chosen: list[int]
    alpha: int | None = None
    nodata: float | None = None
    bands: Bands | None = None
    path: Path | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.plane.shape

    @property
    def n_bands(self) -> int:
        return len(self.kept if self.plane.palette is None else self.chosen)

    @property
    def place(self) -> Place:
        return self.plane.place

    def check_not_empty(self, has_data: bool) -> None:
        """Refuse a file of which no pixel is left to segment."""
        if self.path is not None and not has_data:
            raise ValueError(
                f"nothing is left of {self.path}: every pixel is masked, transparent or nodata"
            )

    def over(self, samples: Any) -> Self:
        """Return a source that reads other samples in the same way, such as a part of these."""
        return replace(self, plane=replace(self.plane, samples=samples))

    def read(self, window: Window = WHOLE) -> Part:
        """Read a window as a viewer shows it, with transparent and missing pixels masked."""
        values, opacity, missing = self.stored(window)
        if self.plane.palette is not None:
            values = _looked_up(self.plane.palette[:, self.chosen], values)
        return masked(values, _union([missing, None if opacity is None else opacity == 0]))

    def stored(self, window: Window = WHOLE) -> Stored:
        """Read the numbers of a window."""
        plane, n_kept = self.plane, len(self.kept)
        raw = plane.read(window, self.kept if self.alpha is None else [*self.kept, self.alpha])
        samples = np.asarray(raw, raw.dtype.newbyteorder("="))
        values, opacity = samples[..., :n_kept], None
        gaps: list[Any] = [
            np.ma.getmaskarray(raw)[..., :n_kept].any(axis=2) if np.ma.is_masked(raw) else None,
            nodata_pixels(values, [plane.nodata[band] for band in self.kept if plane.nodata]),
            nodata_pixels(values, [self.nodata] * n_kept),
        ]
        if values.dtype.kind == "f" and are_unknown(np.array([values.min(), values.max()])).any():
            gaps.append(are_unknown(values).any(axis=2))
        if self.alpha is not None:
            opacity = samples[..., n_kept]
            if plane.roles[self.alpha] == "premultiplied":
                values = _unmultiplied(values, opacity[..., None])
        elif plane.palette is not None and plane.palette.shape[1] == 4:
            opacity = _looked_up(plane.palette[:, 3], values)
        return Stored(values, opacity, _union(gaps))

    def sample(self) -> Stored:
        """Read pixels from all over the image, as one column: the same ones on every call."""
        patches = zip(*map(self.stored, self.plane.patches()), strict=True)
        values, opacities, _ = ([a for a in arrays if a is not None] for arrays in patches)
        column = np.concatenate([patch.reshape(-1, 1, len(self.kept)) for patch in values])
        opacity = np.concatenate([a.reshape(-1, 1) for a in opacities]) if opacities else None
        return Stored(column, opacity, None)


def open_source(
    source: Any,
    *,
    page: int | None = None,
    channel_axis: int | None = -1,
    bands: BandChoice | None = None,
    nodata: float | None = None,
    alpha: Alpha = "auto",
    name: str = "image",
    shape: tuple[int, ...] | None = None,
) -> Source:
    """Open a path or an array; see `read_image`.

    An array that must have a known (H, W) `shape` may have its bands first or last. `name` is what
    error messages call an array.
    """
    plane = open_plane(source, page, channel_axis, name)
    if plane.is_guessed and (plane.shape[1], plane.n_bands) == shape != plane.shape:
        plane = open_plane(source, page, 0, name)
    if shape not in (None, plane.shape):
        raise ValueError(f"{name} must have the shape {shape}, not {plane.shape}")
    return as_source(plane, source, bands, nodata, alpha)


def as_source(
    plane: Plane, source: Any, bands: BandChoice | None, nodata: float | None, alpha: Alpha
) -> Source:
    """Apply the options of `read_image` to a plane of a path or an array."""
    check_choice(alpha, "alpha", get_args(Alpha))
    if nodata is not None:  # NaN and infinity are left out in any case
        is_number = not isinstance(nodata, float) or np.isfinite(nodata)
        nodata = as_number(nodata, "nodata") if is_number else None
    with naming(source):
        opened = _with_bands(with_alpha(plane, alpha), bands)
    return replace(opened, nodata=nodata, path=Path(source) if is_path(source) else None)


def with_alpha(plane: Plane, alpha: Alpha, *, may_refuse: bool = True) -> Source:
    """Open all the bands of a plane, red, green and blue first, and set any transparency aside."""
    roles = plane.roles
    first = [roles.index(role) for role in RGB] if set(RGB) <= set(roles) else []
    order = first + [band for band in range(plane.n_bands) if band not in first]
    columns = [] if plane.palette is None else list(range(min(plane.palette.shape[1], 3)))
    if alpha in ("band", "ignore") and plane.palette is not None:
        plane, alpha = replace(plane, palette=plane.palette[:, columns]), "ignore"
    band = next((band for band, role in enumerate(roles) if role in _ALPHAS), None)
    if band is None or plane.n_bands == 1:
        return Source(plane, order, columns)
    source = Source(plane, [other for other in order if other != band], columns, band)
    is_claimed = roles[band] == "claimed alpha" and plane.palette is None
    if alpha == "auto" and (may_refuse or is_claimed):
        opacity = Source(plane, [band], []).sample().values[:, 0, 0]
        alpha = judge_alpha(opacity, lambda: source.sample().values[:, 0], is_claimed=is_claimed)
        if alpha == "auto" and may_refuse:
            raise ValueError(
                f"its alpha band would hide {np.mean(opacity == 0):.1%} of the picture; set alpha "
                "(--alpha) to 'mask' if it should, to 'band' if it is a measurement, or to 'ignore'"
            )
    if alpha == "band":
        return Source(plane, order, columns)
    return replace(source, alpha=None) if alpha == "ignore" else source


def masked(values: NDArray[Any], hidden: Bools | None) -> Part:
    """Mask whole pixels of an (H, W, C) array."""
    mask = np.ma.nomask if hidden is None else np.broadcast_to(hidden[..., None], values.shape)
    # Dask cannot send small integers between workers with NumPy's own fill value, 999999.
    return np.ma.MaskedArray(values, mask, fill_value=0)


def _with_bands(source: Source, choice: BandChoice | None) -> Source:
    """Name the bands, and keep the chosen ones."""
    plane = source.plane
    roles = [plane.roles[band] if plane.roles else "" for band in source.kept]
    names = [plane.names[band] if plane.names else "" for band in source.kept]
    if plane.palette is not None and len(source.chosen) == 3:
        roles, names = list(RGB), [""] * 3
    are_colors = tuple(roles[:3]) == RGB
    shown = (name or role * (role in RGB) for name, role in zip(names, roles, strict=True))
    bands = Bands(tuple(shown), are_colors)
    picks = list(range(len(roles))) if choice is None else bands.find(choice)
    bands = bands.picked(picks)
    is_photo = bands.are_colors and len(picks) == 3
    is_plain = not any(names) and (is_photo or len(picks) == 1 or "" in roles)
    source = replace(source, bands=None if is_plain else bands)
    if plane.palette is not None:
        return replace(source, chosen=picks)
    return replace(source, kept=[source.kept[pick] for pick in picks])


def _looked_up(table: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.take(table, values[..., 0], axis=0, mode="clip"))


def _unmultiplied(values: NDArray[Any], alpha: NDArray[Any]) -> NDArray[Any]:
    full = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "ui" else 1
    gain = full / np.where(alpha > 0, alpha, full)
    return np.asarray(np.minimum(values * gain, np.maximum(values, full)), values.dtype)


def _union(masks: Iterable[Bools | None]) -> Bools | None:
    present = [mask for mask in masks if mask is not None]
    return functools.reduce(np.logical_or, present) if present else None
