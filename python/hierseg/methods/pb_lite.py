"""pb-lite: Canny's edges, weighted by how much texture and colour differ across them."""

import functools
import math
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import check_choice
from hierseg._base.types import Bytes, Doubles, Floats, Ints, Seed
from hierseg.color import to_grey
from hierseg.cues import N_ORIENTATIONS, Cue, ring_gradient
from hierseg.kmeans import fit_centres, nearest_centres
from hierseg.methods.baselines import on_long_rows, soft_canny
from hierseg.picture import ImageOptions, Picture, as_picture
from hierseg.picture.filters import in_tiles
from hierseg.textons import FilterBank, fit_textons, sample_pixels

N_TEXTONS = 16
N_COLORS = 16

_SIGMAS = (1, math.sqrt(2), 2)
_SURROUND = 1.6
# Each radius, with the halvings of the half discs' grid and the step between the ring's samples.
_DISCS = ((5, 1, 2), (10, 1, 3), (20, 2, 5))
_REACH = 48  # of the largest disc, with its sharpening


def pb_lite(
    image: ArrayLike,
    *,
    combine: Literal["l2", "max"] = "l2",
    rings: bool = True,
    dither: bool = True,
    rng: Seed = 0,
    **options: Unpack[ImageOptions],
) -> Floats:
    """Find boundaries from local cues alone, with nothing trained.

    It multiplies `hierseg.methods.baselines.canny` by `label_contrast`, which is low inside a
    texture and high between two. A square root then spreads the products over [0, 1].

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
    combine : {"l2", "max"}
        Take the root mean square of the contrasts of all orientations, or the largest.
    rings : bool
        Count an inner disc against its ring as one more orientation, which responds to spots.
    dither : bool
        Diffuse the errors of the colour map, so that smooth shading makes no false contours.
    rng : int or numpy.random.Generator
        Seeds the textons and the palette.
    **options
        ``channel_axis``, ``mask`` and ``value_range``, as in `hierseg.segment`.

    Returns
    -------
    edges : (H, W) ndarray of float32
        Thin, in [0, 1], and 0 where masked. `hierseg.from_edges` makes regions of them.

    Notes
    -----
    1. Textons. Three scales of first and second Gaussian derivatives at 8 orientations, and
       differences of Gaussians, are clustered into 16 classes.
    2. Colours. The image is dithered to a palette of 16, so that smooth shading makes no false
       contours (`dither`).
    3. Contrast. Both maps' histograms are compared by chi-squared between the halves of a disc at 8
       orientations, and between an inner disc and its ring (``rings``). Radii of 5, 10 and 20
       pixels are averaged. The half discs are gPb's: pooled, then sharpened.
    4. Orientations are combined by their root mean square, or their maximum (``combine``).
    5. Soft Canny is the share of 56 detectors, at 4 sigmas and 14 thresholds, that mark a pixel.
       The result is the square root of its product with the contrast.

    The settings were chosen on 25 training images of the BSDS500.

    Examples
    --------
    >>> step = np.repeat([[0] * 16 + [128] + [255] * 16], 32, axis=0)
    >>> np.flatnonzero(pb_lite(step)[16])
    array([16])
    """
    check_choice(combine, "combine", ("l2", "max"))
    generator = np.random.default_rng(rng)

    def contrast(bands: Floats, pixels: Ints) -> Floats:
        grey, bank = to_grey(bands), filter_bank()
        centres = fit_textons(bank.sample(grey, pixels), N_TEXTONS, rng=generator)
        maps = [bank.nearest(grey, centres), color_map(bands, pixels, dither=dither, rng=generator)]
        return label_contrast(maps, combine=combine, rings=rings)

    def detect(picture: Picture) -> Floats:
        pixels, edges = sample_pixels(picture, rng=generator), soft_canny(picture)
        contrasts = (contrast(bands, pixels) for bands in picture.band_groups())
        edges *= functools.reduce(np.maximum, contrasts)
        return np.sqrt(edges, out=edges)

    return on_long_rows(detect, as_picture(image, **options))


def derivative_filters() -> Doubles:
    """Return 51 filters of mean 0 and unit L1 norm.

    Each of three scales has a Gaussian's first and second derivative at 8 orientations, and a
    difference of Gaussians.

    Examples
    --------
    >>> derivative_filters().shape
    (51, 17, 17)
    """
    reach = math.ceil(2.5 * _SURROUND * _SIGMAS[-1])
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    angles = np.arange(N_ORIENTATIONS)[:, None, None] * np.pi / N_ORIENTATIONS
    across = x * np.cos(angles) - y * np.sin(angles)
    kernels = []
    for sigma in _SIGMAS:
        centre, surround = (np.exp(-0.5 * (x**2 + y**2) / s**2) for s in (sigma, _SURROUND * sigma))
        kernels += [*(across * centre), *((across**2 - sigma**2) * centre)]
        kernels.append(centre / centre.sum() - surround / surround.sum())
    filters = kernels - np.mean(kernels, axis=(1, 2), keepdims=True)
    return np.asarray(filters / np.abs(filters).sum(axis=(1, 2), keepdims=True))


@functools.cache
def filter_bank() -> FilterBank:
    """Return `derivative_filters` in the form that `hierseg.textons.texton_map` takes."""
    return FilterBank.approximating(derivative_filters())


def color_map(bands: Floats, pixels: Ints, *, dither: bool = True, rng: Seed = 0) -> Bytes:
    """Map (1 or 3, H, W) planes to 16 colours, fitted to the `pixels` of the given flat indices.

    Examples
    --------
    >>> len(np.unique(color_map(np.float32([[[0, 0, 1, 1]]]), np.arange(4))))
    2
    """
    colors = bands.reshape(len(bands), -1).T
    palette = fit_centres(colors[pixels], N_COLORS, rng=rng)
    if dither:
        return _core.methods.pb_lite.dither(bands, palette)
    return nearest_centres(colors, palette).reshape(bands.shape[1:])


def label_contrast(
    maps: list[Bytes], *, combine: Literal["l2", "max"] = "l2", rings: bool = True
) -> Floats:
    """Return how much (H, W) label maps differ across each pixel, from 0 to 1.

    Each orientation's chi-squared distance is averaged over the maps and over radii of 5, 10 and
    20 pixels. Half discs are measured as in gPb: on pooled histograms, then sharpened.

    Examples
    --------
    >>> halves = np.repeat(np.uint8([[0] * 32 + [1] * 32]), 64, axis=0)
    >>> contrast = label_contrast([halves])
    >>> bool(contrast[32, 32] > 0.3), float(contrast[32, 0].round(3))
    (True, 0.0)
    """
    cues = [Cue(index, r, halvings) for index in range(len(maps)) for r, halvings, _ in _DISCS]
    weights = np.full((1, len(cues)), 1 / len(cues), np.float32)

    def of_half_discs(tile: Bytes) -> list[Floats]:
        (sums,) = _core.contours.weighted_cues(list(tile), cues, weights, N_ORIENTATIONS)
        np.clip(sums, 0, 1, out=sums)
        return [sums.max(axis=0) if combine == "max" else np.einsum("kyx,kyx->yx", sums, sums)]

    (total,) = in_tiles(of_half_discs, np.array(maps, np.uint8), reach=_REACH)
    if combine == "max":
        return np.maximum(total, _ring_contrast(maps), out=total) if rings else total
    if rings:
        total += _ring_contrast(maps) ** 2
    total /= N_ORIENTATIONS + rings
    return np.sqrt(total, out=total)


def _ring_contrast(maps: list[Bytes]) -> Floats:
    height, width = maps[0].shape
    total = np.zeros((height, width), np.float32)
    for radius, _, step in _DISCS:
        # The middle of each block of `step` pixels a side stands for the block.
        rows, columns = (np.arange(0, n, step) + step // 2 for n in (height, width))
        samples = (m.take(rows, 0, mode="clip").take(columns, 1, mode="clip") for m in maps)
        blocks = np.sum([ring_gradient(labels, radius=radius / step) for labels in samples], axis=0)
        total += blocks.repeat(step, axis=1).repeat(step, axis=0)[:height, :width]
    total /= len(maps) * len(_DISCS)
    return total
