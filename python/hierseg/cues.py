"""Local cues: how much the histograms on the two sides of a line differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_count, as_labels, as_number
from hierseg._base.types import Bytes, Floats
from hierseg.color import to_lab

N_ORIENTATIONS = 8

# A value is shared among bins by a cubic B-spline, whose sigma is sqrt(1/3) bins. These widths
# make that the published smoothing: a tenth of L's range, and a twentieth of a's and b's.
_BIN_WIDTHS = (10 * 3**0.5, 8.4 * 3**0.5, 8.4 * 3**0.5)
_LOWEST = (0, -73, -73)
_HIGHEST = (100, 95, 95)


class Cue(NamedTuple):
    """A channel seen through a disc, which lies on cells of ``2 ** halvings`` pixels a side."""

    channel: int
    radius: float
    halvings: int


_FINE = ((3, 0), (5, 0), (10, 1))
_COARSE = ((5, 1), (10, 1), (20, 2))


def _cues_of(*channels: Sequence[tuple[int, int]]) -> tuple[Cue, ...]:
    return tuple(Cue(index, *disc) for index, discs in enumerate(channels) for disc in discs)


COLOR_CUES = _cues_of(_FINE, _COARSE, _COARSE, _COARSE)  # L, a, b, textons
GREY_CUES = _cues_of(_FINE, _COARSE)  # L, textons


def half_disc_gradient(
    labels: ArrayLike, *, radius: float = 5, n_orientations: int = N_ORIENTATIONS
) -> Floats:
    """Measure how much the labels differ across a line through each pixel.

    Parameters
    ----------
    labels : (H, W) array_like of int
        Histogram bin of each pixel, from 0 to 255.
    radius : float
        In pixels, from 1.5 to 128. The disc leaves out its centre, and the border is mirrored.
    n_orientations : int
        Number K of lines. Line k runs along (cos t, sin t) with ``t = k * pi / K``.
        A pixel on the line counts half to each side.

    Returns
    -------
    gradient : (H, W, K) ndarray of float32
        The chi-squared distance: 0 where the halves have one histogram, 1 where they share no bin.

    Examples
    --------
    >>> step = np.repeat([[0] * 8 + [1] * 8], 16, axis=0)
    >>> int(half_disc_gradient(step)[8, 8].argmax())
    0
    """
    count = as_count(n_orientations, "n_orientations", maximum=32)
    return np.moveaxis(_label_gradient(labels, radius, count), 0, -1)


def ring_gradient(labels: ArrayLike, *, radius: float = 5) -> Floats:
    """Compare the inner half of a disc's area with its ring, as `half_disc_gradient` does halves.

    Examples
    --------
    >>> ring_gradient(np.zeros((4, 6), int)).shape
    (4, 6)
    """
    return _label_gradient(labels, radius, None).squeeze(axis=0)


def _label_gradient(labels: ArrayLike, radius: float, n_orientations: int | None) -> Floats:
    bins = as_labels(labels, "labels")
    if bins.max() > 255:
        raise ValueError(f"labels must be bins from 0 to 255, but go up to {bins.max()}")
    radius = as_number(radius, "radius", minimum=1.5, maximum=128)
    return _core.contours.histogram_gradient(bins.astype(np.uint8), radius, n_orientations)


def weighted_cues(bands: Floats, textons: Bytes, weights: Floats) -> Floats:
    """Return weighted sums of gPb's sharpened cues.

    Parameters
    ----------
    bands : (3, H, W) or (1, H, W) ndarray of float32
        RGB or grey, in [0, 1].
    textons : (H, W) ndarray of uint8
    weights : (N, 12) or (N, 6) ndarray of float32
        A column for each of `COLOR_CUES` or `GREY_CUES`. The identity gives the cues themselves.

    Returns
    -------
    sums : (N, 8, H, W) ndarray of float32
    """
    return np.stack(cue_sums(bands, textons, weights))


def cue_sums(bands: Floats, textons: Bytes, weights: Floats) -> list[Floats]:
    """Return the `weighted_cues` as separate arrays, each of which can be freed alone."""
    lab = to_lab(np.broadcast_to(bands, (3, *textons.shape)))[: len(bands)]
    colors = zip(lab, _LOWEST, _HIGHEST, _BIN_WIDTHS, strict=False)
    labels = np.asarray(textons, np.uint8)
    cues = COLOR_CUES if len(bands) == 3 else GREY_CUES
    return _core.contours.weighted_cues([*colors, labels], cues, weights, N_ORIENTATIONS)
