"""The image under the regions: how it is read, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import check_shape, is_path
from hierseg._base.types import Bools, Doubles
from hierseg._space import Bands, bands_of
from hierseg._space.blocks import is_lazy
from hierseg._space.grid import Window
from hierseg.picture import stored_bands
from hierseg.picture.volume import stored_voxels
from hierseg.regions.sums import Spreads

_TAKEN = ("", "row", "column", "feret")  # min_row and the like are other columns


class Measured(NamedTuple):
    """An image whose windows give (C, h, w) or (C, d, h, w) values and their valid pixels."""

    read: Callable[[Window], tuple[NDArray[Any], Bools | None]]
    bands: Bands | None


def open_image(image: Any, labels: Any, channel_axis: int | None) -> Measured:
    """Check an image. A file, or an array under Dask's labels, is read a window at a time."""
    if image is None:
        nothing = np.empty((0, *labels.shape), np.uint8)
        return Measured(lambda window: (nothing[:, *window], None), None)
    if labels.ndim == 3:
        return _open_volume(image, labels, channel_axis)
    from hierseg.io.source import Source, open_source

    if isinstance(image, Source) or is_path(image) or is_lazy(labels):
        source = image if isinstance(image, Source) else None
        source = source or open_source(image, channel_axis=channel_axis, shape=labels.shape)
        check_shape(labels, "the regions", source.shape)
        known = bands_of(image) or source.bands
        return Measured(lambda window: stored_bands(source.read(window), channel_axis=2), known)
    whole = stored_bands(image, channel_axis=channel_axis)
    check_shape(labels, "the regions", whole[0].shape[1:])
    return Measured(lambda _: whole, bands_of(image))


def _open_volume(volume: Any, labels: Any, channel_axis: int | None) -> Measured:
    from hierseg.io.stack import Stack, open_stack

    if not (isinstance(volume, Stack) or is_path(volume) or is_lazy(labels)):
        whole = stored_voxels(volume, channel_axis=channel_axis, name="image")
        check_shape(labels, "the regions", whole[0].shape[1:])
        return Measured(lambda _: whole, bands_of(volume))
    stack = volume if isinstance(volume, Stack) else open_stack(volume, channel_axis=channel_axis)
    check_shape(labels, "the regions", stack.shape)
    return Measured(lambda window: stored_voxels(stack.read(window), channel_axis=3), stack.bands)


def band_names(bands: Bands | None, count: int) -> list[str]:
    """Name each band as its file does, or else by its number, as a part of a column's name."""
    numbers = [str(number) for number in range(count)]
    if bands is None or len(bands.names) != count:
        return numbers
    names = [re.sub(r"\W+", "_", name).strip("_") for name in bands.names]
    # A GeoPackage takes names that differ only in case for one.
    uses = Counter(name.casefold() for name in (*names, *numbers, *_TAKEN))
    return [name if uses[name.casefold()] == 1 else numbers[i] for i, name in enumerate(names)]


def band_columns(spreads: Spreads, bands: Bands | None) -> dict[str, Doubles]:
    """Describe each band. A region with no unmasked value has NaN, and the sum 0."""
    variances = np.maximum(spreads.deviations, 0) / np.maximum(spreads.counts, 1)
    is_unknown = (spreads.counts == 0) | np.isnan(spreads.sums)
    known = spreads.means, np.sqrt(variances), spreads.least, spreads.greatest
    figures = [*(np.where(is_unknown, np.nan, values) for values in known), spreads.sums]
    names = band_names(bands, spreads.sums.shape[1])
    columns = {
        f"{figure}_{name}": values[:, band]
        for band, name in enumerate(names)
        for figure, values in zip(("mean", "std", "min", "max", "sum"), figures, strict=True)
    }
    return columns | {f"mean_{band}": means for band, means in enumerate(figures[0].T)}
