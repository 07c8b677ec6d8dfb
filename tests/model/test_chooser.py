"""The chooser's description of a thumbnail, against its definition in NumPy."""

import numpy as np
import pytest

import hierseg
from hierseg._space import NOWHERE
from hierseg.model.chooser import N_STATISTICS, Chooser, describe, likeness
from hierseg.picture import as_picture
from hierseg.picture.overview import Overview
from scenes import PHOTO
from seams import each_way


def standardised(planes):
    return (planes - planes[..., ::3, :].mean()) / max(planes[..., ::3, :].std(), 1e-4)


def halved(planes):
    return sum(planes[..., y::2, x::2] for y, x in np.ndindex(2, 2)) / 4


def quantiles(values, *shares):
    return np.sort(values, axis=None)[[int(share * values.size) for share in shares]]


def colors(planes):
    pixels = planes.reshape(3, -1)[:, ::7]
    cast = pixels.mean(axis=1) - pixels.mean()
    hues = np.maximum(np.linalg.eigvalsh(np.cov(pixels))[:2], 0)
    tones = quantiles(pixels.mean(axis=0), 0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995)
    is_grey = cast.std() + hues[1] < 1e-3
    return [*np.log(hues + 1e-4), *cast, np.log(cast.std() + 0.01), is_grey, *tones]


def grain(grey):
    for stride in (8, 4, 2, 1, 1, 1):
        here, below = grey[:-1:stride], grey[1::stride]
        steps = below - here, here[:, 1:] - here[:, :-1], below[:, 1:] - here[:, :-1]
        means = np.log([abs(step).mean() + 0.01 for step in steps])
        spread = np.log(quantiles(abs(steps[2]), 0.15, 0.5, 0.95) + 0.01)
        yield from [*means, *spread, abs(means[0] - means[1])]
        grey = halved(grey)


@pytest.mark.parametrize(("n_bands", "gain"), [(1, 1), (2, 1), (3, 1), (4, 0.01), (3, 0)])
def test_features_follow_their_definitions(simd_level, n_bands, gain):
    bands = Overview.of(as_picture(hierseg.read_image(PHOTO)), NOWHERE, None).thumbnail
    thumbnail, encoder = gain * np.vstack([bands, bands])[:n_bands], Chooser.shipped().encoder
    planes = standardised(np.float64(thumbnail[np.arange(3) % n_bands]))
    half = halved(planes)
    half /= np.sqrt(1 + abs(half))
    outputs = encoder(np.float32(0.3 * half)).values()
    pooled = [np.sqrt([output.mean((1, 2)), output.std((1, 2))]).ravel() for output in outputs]
    statistics = [*colors(half), *grain(standardised(planes.sum(axis=0)))]
    assert len(statistics) == N_STATISTICS
    for features in each_way(lambda: describe(encoder, thumbnail)):
        np.testing.assert_allclose(features, np.hstack([*pooled, statistics]), atol=2e-3)


def test_likeness_is_a_gaussian_of_the_distance():
    features, examples = np.random.default_rng(0).random((2, 5, 7), np.float32)
    squares = np.square(features[:, None] - examples).sum(axis=2)
    np.testing.assert_allclose(likeness(features, examples), np.exp(-squares), rtol=1e-5)
