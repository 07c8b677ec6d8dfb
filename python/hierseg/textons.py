"""Textons: classes of filter responses, which describe texture."""

import functools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_floats
from hierseg._base.types import Bytes, Doubles, Floats, Ints, Seed
from hierseg._threads import serial_blas
from hierseg.kmeans import fit_centres
from hierseg.picture import Picture

N_SAMPLES = 3000
_N_ITER = 5


@dataclass(frozen=True, eq=False)
class FilterBank:
    """Filters written in one basis of separable filters, which makes them cheap to apply.

    Attributes
    ----------
    kernels : (R, S) ndarray
        Orthonormal one-dimensional kernels.
    products : (P, 2) ndarray
        The kernel down and the kernel across of each basis filter.
    coefficients : (F, P) ndarray
    """

    kernels: Floats
    products: Ints
    coefficients: Floats

    @classmethod
    def approximating(cls, filters: ArrayLike, *, energy: float = 0.95) -> Self:
        """Find few basis filters that keep a share of the `energy` of (F, S, S) filters, S odd."""
        dense = as_floats(filters, "filters", ndim=(3,)).astype(np.float64)
        size = dense.shape[1]
        lines = np.concatenate([dense, dense.transpose(0, 2, 1)]).reshape(-1, size)
        with serial_blas:
            kernels = np.linalg.eigh(lines.T @ lines).eigenvectors.T[::-1]
            coefficients = (kernels @ dense @ kernels.T).reshape(len(dense), -1)
        energies = np.square(coefficients).sum(axis=0)
        order = np.argsort(-energies, kind="stable")
        count = np.searchsorted(np.cumsum(energies[order]), energy * energies.sum()) + 1
        kept = np.sort(order[:count])
        products = np.column_stack(np.divmod(kept, size)).astype(np.int32)
        kernels, coefficients = kernels[: products.max() + 1], coefficients[:, kept]
        # Truncation leaves the filters a small mean; restore theirs, so brightness stays unseen.
        sums = kernels.sum(axis=1)[products].prod(axis=1)
        coefficients += np.outer(dense.sum(axis=(1, 2)) - coefficients @ sums, sums / (sums @ sums))
        return cls(kernels.astype(np.float32), products, coefficients.astype(np.float32))

    @functools.cached_property
    def filters(self) -> Floats:
        """The (F, S, S) filters."""
        down, across = self.kernels[self.products.T]
        basis = np.einsum("py,px->pyx", down, across)
        return np.asarray(np.einsum("fp,pyx->fyx", self.coefficients, basis))

    def sample(self, grey: Floats, pixels: ArrayLike) -> Floats:
        """Return the (N, F) responses at the pixels with the given flat indices."""
        plane, places = np.require(grey, np.float32, "A"), np.asarray(pixels, np.int32)
        return _core.contours.sample_filters(plane, self.filters, places).T

    def nearest(self, grey: Floats, centres: Floats) -> Bytes:
        """Label each pixel by the nearest of (K, F) centres to its responses."""
        weights = np.einsum("kf,fp->kp", centres, self.coefficients)
        biases = -0.5 * np.square(centres).sum(axis=1)
        return _core.contours.strongest_filter(grey, self.kernels, self.products, weights, biases)


def gpb_filters() -> Doubles:
    """Return gPb's 34 filters, each with mean 0 and unit L1 norm.

    For sigma 2 and 2 * sqrt(2) there are 8 second derivatives of an elongated Gaussian, their
    Hilbert transforms, and a centre-surround filter.
    """
    sigmas = (2, 2 * math.sqrt(2))
    reach = math.ceil(3 * sigmas[-1])
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    angles = np.arange(8)[:, None, None] * np.pi / 8
    along, across = y * np.cos(angles) + x * np.sin(angles), x * np.cos(angles) - y * np.sin(angles)
    # A profile and its Hilbert transform are the two parts of one sum over positive frequencies.
    frequencies, distances = np.linspace(0, 5, 64), np.linspace(-20, 20, 401)
    spectrum = -(frequencies**2) * np.exp(-0.5 * frequencies**2)
    profile = (np.exp(1j * np.outer(distances, frequencies)) * spectrum).sum(axis=1)
    filters = []
    for sigma in sigmas:
        pairs = np.interp(3 * across / sigma, distances, profile) * np.exp(
            -0.5 * (along / sigma) ** 2
        )
        surround = np.exp(-0.5 * (x**2 + y**2) / sigma**2)
        group = np.array([*pairs.real, *pairs.imag, surround - 2 * surround**2])
        support = np.maximum(abs(x), abs(y)) <= math.ceil(3 * sigma)
        filters.extend((group - group[:, support].mean(axis=1)[:, None, None]) * support)
    return np.array([kernel / abs(kernel).sum() for kernel in filters])


@functools.cache
def gpb_bank() -> FilterBank:
    """Return `gpb_filters` as a `FilterBank`."""
    return FilterBank.approximating(gpb_filters())


def fit_textons(responses: Floats, n_textons: int = 32, *, rng: Seed = 0) -> Floats:
    """Cluster the (N, F) responses from `FilterBank.sample` into `n_textons` centres."""
    return fit_centres(responses, n_textons, n_iter=_N_ITER, rng=rng)


def sample_pixels(picture: Picture, count: int = N_SAMPLES, *, rng: Seed = 0) -> Ints:
    """Draw up to `count` flat indices of valid pixels, sorted so that reads stay in cache."""
    mask = picture.mask
    valid = np.flatnonzero(mask).astype(np.int32) if mask is not None and mask.any() else None
    size = picture.bands[0].size if valid is None else len(valid)
    drawn = np.random.default_rng(rng).integers(size, size=min(count, 4 * size), dtype=np.int32)
    return np.sort(drawn if valid is None else valid[drawn])


def texton_map(
    grey: ArrayLike, *, n_textons: int = 32, bank: FilterBank | None = None, rng: Seed = 0
) -> Bytes:
    """Label each pixel by the texture around it.

    Parameters
    ----------
    grey : (H, W) array_like
    n_textons : int
        At most 256. They are fitted to a sample of this image.
    bank : FilterBank, optional
        By default, gPb's.
    rng : int or numpy.random.Generator

    Returns
    -------
    textons : (H, W) ndarray of uint8

    Examples
    --------
    >>> len(np.unique(texton_map(np.zeros((20, 20)))))
    1
    """
    plane, bank = as_floats(grey, "grey"), bank or gpb_bank()
    responses = bank.sample(plane, sample_pixels(Picture(plane[None]), rng=rng))
    return bank.nearest(plane, fit_textons(responses, n_textons, rng=rng))
