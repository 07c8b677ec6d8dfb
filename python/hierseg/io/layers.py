"""Files that are drawn over an image: masks, scribbles, labels and ground truth.

People keep the same drawing as numbers, in a palette, in colours, in alpha or in a JPEG. All are
read as a `Layer`, which is 0 wherever nothing is drawn.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools, PathLike
from hierseg._space.grid import Window
from hierseg.io.formats import naming, open_plane
from hierseg.io.plane import WHOLE
from hierseg.io.read import as_result
from hierseg.io.source import Part, Source, masked, with_alpha

_JPEG_BLOCK = 8
_JPEG_NOISE = 12  # of 255, in a flat block
_MAX_JPEG_STRAYS = 0.05  # the share of pixels that ringing leaves between two tones
_MAX_MASK_COLORS = 64
_RARE = 0.1


@dataclass(frozen=True, eq=False)
class Layer(Source):
    """A drawing, whose windows are 0 where it is black or transparent, and masked on nodata.

    Attributes
    ----------
    is_in_alpha : bool
        Whether it has one colour, so that its shape is all in its transparency.
    blank : int
        The palette index that changes places with 0.
    floor : float or None
        For lossy compression, the value halfway between its two tones.
    """

    is_in_alpha: bool = False
    blank: int = 0
    floor: float | None = None

    @property
    def has_transparency(self) -> bool:
        palette = self.plane.palette
        return self.alpha is not None or (palette is not None and palette.shape[1] == 4)

    def read(self, window: Window = WHOLE) -> Part:
        values, opacity, missing = self.stored(window)
        if self.is_in_alpha and opacity is not None:
            values = (opacity > 0).view(np.uint8)[..., None]
        elif self.floor is not None:
            values = (values.max(axis=2, keepdims=True) > self.floor).view(np.uint8)
        elif self.blank:
            numbers = values.astype(np.promote_types(values.dtype, np.uint8))
            values = np.where(
                (numbers == 0) | (numbers == self.blank), self.blank - numbers, numbers
            )
        for is_empty in (missing, None if opacity is None else opacity == 0):
            if is_empty is not None:
                values = np.where(is_empty[..., None], values.dtype.type(0), values)
        return masked(values, missing)


def open_layer(source: Any, *, page: int | None = None, name: str = "mask") -> Layer:
    """Open a path or an array, and settle from a sample how all its windows are to be read."""
    plane = open_plane(source, page, -1, name)
    if plane.is_guessed and plane.shape[0] < min(plane.shape[1], plane.n_bands):
        plane = open_plane(source, page, 0, name)  # as networks keep their outputs
    with naming(source):
        layer = Layer(**vars(with_alpha(plane, "mask")))
        if plane.palette is None and layer.alpha is None and not plane.is_lossy:
            return layer
        values, opacity, _ = layer.sample()
    is_claimed = "claimed alpha" in plane.roles and opacity is not None
    if is_claimed and values.any() and _is_one_hot(np.dstack([values, np.asarray(opacity)])):
        return Layer(**vars(with_alpha(plane, "band")))
    is_clear = np.zeros(values.shape[:2], np.bool_) if opacity is None else opacity == 0
    colors = values if plane.palette is None else _colors(plane.palette, values)
    shown = colors[~is_clear]
    if is_clear.any() and not shown.any():
        return replace(layer, is_in_alpha=True)
    if plane.is_lossy and plane.palette is None:
        return replace(layer, floor=max(float(values.max()) / 2, _JPEG_NOISE))
    if plane.palette is None:
        return layer
    blanks = values[is_clear if is_clear.any() else ~colors.any(axis=2)]
    return replace(layer, blank=int(blanks.min()) if blanks.size else 0)


def read_mask(path: PathLike, *, page: int | None = None) -> Bools:
    """Read a file as true wherever it is neither black, transparent nor nodata.

    Black on a transparent sheet is true, and the noise of a JPEG is not.

    Examples
    --------
    >>> from importlib.resources import files
    >>> read_mask(files("hierseg") / "samples/coffee.png").dtype
    dtype('bool')
    """
    layer = open_layer(Path(path), page=page)
    with naming(path):
        return as_result(np.atleast_3d(layer.read().data.any(axis=2)), layer.place)


def read_labels(path: PathLike, *, page: int | None = None) -> NDArray[Any]:
    """Read a label image, scribbles or ground truth, however it was saved.

    Numbers and palette indices are kept. Colours are numbered from 1, and one-hot bands by their
    position. Black and transparent pixels are 0. A JPEG must hold one colour on black, which
    becomes 1, because its noise would make up labels.

    Returns
    -------
    labels : (H, W) ndarray
        A masked array, with 0 under its mask, if any pixel is nodata or NaN, or is transparent
        although there is a black ground too.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from hierseg.io import write_picture
    >>> with TemporaryDirectory() as folder:
    ...     write_picture(f"{folder}/a.png", np.uint8([[[255, 0, 0], [0, 0, 0], [0, 0, 255]]]))
    ...     read_labels(f"{folder}/a.png").tolist()
    [[2, 0, 1]]
    """
    layer = open_layer(Path(path), page=page)
    with naming(path):
        part = layer.read()
        labels, hidden = _numbered(layer, part.data), np.ma.getmaskarray(part)[..., 0]
        opacity = layer.stored().opacity if layer.has_transparency else None
    if opacity is not None and not labels[opacity > 0].all():
        hidden = hidden | (opacity == 0)  # beside a ground of its own, this is left unlabelled
    return as_result(masked(labels[..., None], hidden), layer.place)


def read_soft_mask(path: PathLike, *, page: int | None = None) -> NDArray[Any]:
    """Read a rough mask, with the greys or the partial transparency that tell how sure it is.

    Returns
    -------
    soft_mask : (H, W) ndarray
        Greatest on the object. A masked array if any pixel is NaN, or nodata other than 0.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from hierseg.io import write_picture
    >>> with TemporaryDirectory() as folder:
    ...     write_picture(f"{folder}/a.png", np.uint8([[[255, 0], [255, 99], [255, 255]]]))
    ...     read_soft_mask(f"{folder}/a.png").tolist()
    [[0, 99, 255]]
    """
    layer = open_layer(Path(path), page=page)
    with naming(path):
        values, opacity, missing = layer.stored()
        palette = layer.plane.palette
        colors = values if palette is None else _colors(palette, values)
        greys = colors.max(axis=2)
        if opacity is not None and opacity.min() < opacity.max():
            greys = _with_opacity(greys, opacity)
        elif colors.shape[2] > 1 and _is_colored(colors, _JPEG_NOISE * layer.plane.is_lossy):
            labels = _numbered(layer, layer.read().data)
            if labels.all() or len(np.unique(labels)) > _MAX_MASK_COLORS:
                raise ValueError("it is in colour, but a mask must be grey, or drawn on black")
            greys = labels > 0
    if missing is not None:
        missing = missing & values.any(axis=2)
    return as_result(masked(greys[..., None], missing), layer.place)


def _is_colored(colors: NDArray[Any], noise: int) -> bool:
    return bool((colors.max(axis=2) > colors.min(axis=2) + np.float32(noise)).any())


def _is_one_hot(values: NDArray[Any]) -> bool:
    return bool(((values == 0) | (values == 1)).all() and values.sum(axis=2).max() == 1)


def _colors(palette: NDArray[Any], indices: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.take(palette[:, :3], indices[..., 0], axis=0, mode="clip"))


def _with_opacity(greys: NDArray[Any], opacity: NDArray[Any]) -> NDArray[Any]:
    """Read a cut-out by its alpha alone, and a grey map with transparent parts by both."""
    shown = greys[opacity > 0]
    if not shown.any() or np.mean(shown <= _RARE * shown.max()) < _RARE:
        return opacity
    return np.asarray(greys * (opacity / opacity.max()), greys.dtype)


def _numbered(layer: Layer, values: NDArray[Any]) -> NDArray[Any]:
    """Turn a layer's (H, W, C) values into one number for each pixel."""
    if layer.floor is not None:
        _check_two_tones(layer.stored().values)
    if (values == values[..., :1]).all():
        labels = values[..., 0]
    elif _is_one_hot(values):
        labels = values.argmax(axis=2) + (0 if values.any(axis=2).all() else values.any(axis=2))
    elif values.shape[2] == 3 and values.dtype in (np.uint8, np.uint16):
        colors, labels = np.unique(values @ np.array([1 << 32, 1 << 16, 1]), return_inverse=True)
        labels = (labels + (colors[0] > 0)).astype(np.int32)
    else:
        raise ValueError(
            f"it has {values.shape[2]} bands that are neither colours nor one-hot; "
            "save one number for each pixel"
        )
    if layer.alpha is None or layer.is_in_alpha or layer.floor is not None:
        return labels
    # A few black strokes among coloured ones on a transparent sheet are a label too.
    is_shown = np.asarray(layer.stored().opacity) > 0
    is_ink = is_shown & (labels == 0)
    if 0 < np.count_nonzero(is_ink) < _RARE * np.count_nonzero(~is_shown):
        return np.where(is_ink, np.int64(labels.max()) + 1, labels)
    return labels


def _check_two_tones(values: NDArray[Any]) -> None:
    """Refuse a lossy picture unless it is one colour on black, whose shape outlasts the noise."""
    side, greys = _JPEG_BLOCK, values.max(axis=2)
    down, across = (length // side for length in greys.shape)
    blocks = values[: down * side, : across * side].reshape(
        down, side, across, side, values.shape[2]
    )
    low, high = blocks.min(axis=(1, 3)), blocks.max(axis=(1, 3))
    tones = high[((high - low).max(axis=2) <= _JPEG_NOISE) & (low.max(axis=2) > _JPEG_NOISE)]
    top = float(greys.max())
    strays = np.mean((greys > top / 3) & (greys < top * 2 / 3))
    is_mixed = len(tones) and np.ptp(tones, axis=0).max() > 2 * _JPEG_NOISE
    if is_mixed or strays > _MAX_JPEG_STRAYS or 0 < top < 4 * _JPEG_NOISE or greys.min() > top / 3:
        raise ValueError(
            "lossy compression, such as JPEG's, has changed its labels; save them as PNG or TIFF"
        )
