"""Finding the classes and labelling the pixels."""

from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_count, as_number, check_choice
from hierseg._base.types import Floats, Ints
from hierseg._threads import serial_blas
from hierseg.methods._histogram import JointHistogram, check_channels
from hierseg.methods.cluster_colors.basins import histogram_basins
from hierseg.methods.cluster_colors.clusters import ColorClusters
from hierseg.methods.cluster_colors.moments import Moments
from hierseg.picture import ImageOptions, as_picture

_DEFAULT_BINS = {1: 64, 2: 48, 3: 32}


def cluster_colors(
    image: ArrayLike,
    *,
    labeling: Literal["markov", "color"] = "markov",
    n_bins: int | None = None,
    sigma: float = 0.7,
    closing_radius: int = 1,
    min_depth: float = 0.04,
    min_share: float = 0.002,
    beta: float = 1.0,
    max_sweeps: int = 10,
    **options: Unpack[ImageOptions],
) -> ColorClusters:
    """Sort the pixels into colour classes, whose number is found from the histogram.

    Each cluster of the histogram becomes a valley, and a watershed gives every colour to one of
    the valleys (Géraud, Strub and Darbon, ICIP 2001).

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        Colours, or any features of one to three channels.
    labeling : {"markov", "color"}
        "color" gives each pixel the basin of its colour. "markov" then fits a Gaussian to each
        basin, and weighs a pixel's Mahalanobis distances against its 8 neighbours' classes.
    n_bins : int, optional
        Bins a channel; by default 64, 48 and 32 for one, two and three channels. More bins part
        closer colours, and need more pixels.
    sigma : float
        Smoothing of the histogram, in bins.
    closing_radius : int
        Valleys narrower than a ball of this radius, in bins, are filled.
    min_depth : float
        How deep a valley must be to make a class, as a share of the deepest one. Lower it to
        find more classes.
    min_share : float
        The least share of the pixels that makes a class, from 0.00025 to 1.
    beta : float
        The Markov field's cost for two neighbours of different classes.
    max_sweeps : int
        The most passes of the relaxation over the image.
    **options
        ``channel_axis``, ``mask`` and ``value_range``, as in `hierseg.segment`.

    Returns
    -------
    clusters : ColorClusters
        With ``labels``, ``histogram``, ``basins``, ``means``, ``merge(n)`` and ``plot()``.

    Notes
    -----
    1. The colours are counted in a histogram. Smoothing, a logarithm and inversion turn each
       cluster into a valley. The paper smooths after the logarithm; that breaks shaded surfaces
       into several classes.
    2. A closing fills narrow pits, a cut flattens stray colours, and valleys that are too shallow
       or hold too few pixels are filled.
    3. A watershed gives every colour to one valley. ``labeling="color"`` stops here.
    4. ``labeling="markov"``, the default, fits a Gaussian to each basin. Iterated conditional modes
       then weigh each pixel's Mahalanobis distances against its 8 neighbours' classes.

    Examples
    --------
    >>> flag = np.repeat([[0, 85, 164], [255, 255, 255], [239, 65, 53]], [30, 20, 10], axis=0)
    >>> noisy = flag + np.random.default_rng(0).normal(0, 8, (40, 60, 3))
    >>> cluster_colors(noisy.clip(0, 255)).sizes
    array([1200,  800,  400])
    """
    check_choice(labeling, "labeling", ("markov", "color"))
    sigma = as_number(sigma, "sigma", minimum=0, maximum=32)
    closing_radius = as_count(closing_radius, "closing_radius", minimum=0, maximum=4)
    min_depth = as_number(min_depth, "min_depth", minimum=0, maximum=1)
    min_share = as_number(min_share, "min_share", minimum=0.00025, maximum=1)
    beta = as_number(beta, "beta", minimum=0, maximum=1000)
    max_sweeps = as_count(max_sweeps, "max_sweeps", maximum=10_000)
    picture = as_picture(image, **options)
    bands = picture.bands
    check_channels(len(bands), "image")

    histogram = JointHistogram.of(picture, _DEFAULT_BINS[len(bands)] if n_bins is None else n_bins)
    counts = histogram.counts
    if not counts.any():
        no_class = Moments.of(bands, histogram.cells, 0)
        return ColorClusters(histogram.cells, counts, np.zeros_like(counts), no_class)
    basins = histogram_basins(
        counts, sigma=sigma, closing_radius=closing_radius, min_depth=min_depth, min_share=min_share
    )
    n_classes = int(basins.max())
    labels = histogram.look_up(basins)
    moments = Moments.of(bands, labels, n_classes)
    groups = np.arange(n_classes, dtype=np.int32)
    if labeling == "markov" and n_classes > 1:
        means = moments.means
        whitenings = _whitenings(moments, bin_width=1 / len(counts))
        labels = _core.methods.cluster_colors.relax(
            bands, labels, means.astype(np.float32), whitenings, beta, max_sweeps
        )
        moments = Moments.of(bands, labels, n_classes)
        groups = _heirs(means.astype(np.float32), moments)
    return ColorClusters(labels, counts, basins, moments)._regrouped(groups)


def _whitenings(moments: Moments, bin_width: float) -> Floats:
    """Return the inverse Cholesky factor of each class's covariance."""
    covariances = moments.covariances
    # The variance within one bin keeps flat colours from being singular.
    covariances += np.eye(covariances.shape[1]) * bin_width**2 / 12
    with serial_blas:
        return np.linalg.inv(np.linalg.cholesky(covariances)).astype(np.float32)


def _heirs(means: Floats, relaxed: Moments) -> Ints:
    """Map each class to itself, or to the nearest survivor if the relaxation emptied it."""
    distances = ((means[:, None] - means) ** 2).sum(axis=2)
    np.fill_diagonal(distances, -1)
    heirs: Ints = np.where(relaxed.sizes > 0, distances, np.inf).argmin(axis=1).astype(np.int32)
    return heirs
