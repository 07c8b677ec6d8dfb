"""Volumes: the pages of a file or an array that lie along its depth."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import as_count, check_size, is_path
from hierseg._base.types import PathLike
from hierseg._space import NOWHERE, Bands, GeoImage, Place
from hierseg._space.bands import BandChoice
from hierseg._threads import in_threads
from hierseg.io._arrays import ArrayDecoder
from hierseg.io.formats import check_samples, naming, opened
from hierseg.io.hidden import Alpha
from hierseg.io.plane import Decoder, PageAxes, Plane, check_page_count
from hierseg.io.source import Part, Source, as_source

_WHOLE = (slice(None),) * 3


@dataclass(frozen=True, eq=False)
class Stack:
    """An open volume, from which any thread or process can read blocks.

    Attributes
    ----------
    middle : Source
        One of its planes, which says how all of them are read.
    samples : (D, H, W, C) array, or anything sliced like one
    place : Place
    reopen : callable
        Opens it again, in another process.
    """

    middle: Source
    samples: Any
    place: Place
    reopen: Callable[[], "Stack"]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reopen, ()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(int, self.samples.shape[:3]))

    @property
    def n_bands(self) -> int:
        return self.middle.n_bands

    @property
    def bands(self) -> Bands | None:
        return self.middle.bands

    @property
    def path(self) -> Path | None:
        return self.middle.path

    def check_not_empty(self, has_data: bool) -> None:
        self.middle.check_not_empty(has_data)

    def read(self, window: Sequence[slice] = _WHOLE) -> Part:
        """Read a block as (d, h, w, C), as `Source.read` does a window."""
        spans = [slice(*span.indices(n)) for span, n in zip(window, self.shape, strict=True)]
        with naming(self.path):
            block = _Block(self.samples, spans)
            part: Part = self.middle.over(block).read().reshape(*block.sides, -1)
        return part

    def whole(self) -> GeoImage:
        """Read all of it, as `read_volume` returns it."""
        part = self.read()
        part = part[..., 0] if self.n_bands == 1 else part
        mask = np.ma.getmaskarray(part).copy() if np.ma.is_masked(part) else np.ma.nomask
        volume = GeoImage(np.require(part.data, requirements=["C", "W"]), mask)
        return volume.described(self.place, self.bands, is_volume=True)


def read_volume(
    path: PathLike,
    *,
    time: int | None = None,
    bands: BandChoice | None = None,
    nodata: float | None = None,
    alpha: Alpha = "auto",
    channel_axis: int | None = -1,
) -> GeoImage:
    """Read a z-stack whole, with its voxel size, for `hierseg.segment`.

    Parameters
    ----------
    path : str or Path
        A TIFF, OME-Zarr or NPY file. If it names no axis of depth, its pages are the planes.
    time : int, optional
        Which volume to read, from 0, if it holds several time points or positions.
    bands, nodata, alpha
        As for `read_image`.
    channel_axis : int or None
        The axis of the bands, if the file has four axes and does not name them.

    Returns
    -------
    volume : (D, H, W) or (D, H, W, C) GeoImage
        It has a ``spacing`` only if the file gives all three sides of a voxel.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from hierseg.io import write_labels
    >>> place = Place(spacing=(2, 0.5, 0.5), unit="um")
    >>> with TemporaryDirectory() as folder:
    ...     write_labels(f"{folder}/a.tif", np.ones((5, 6, 7), int), place=place)
    ...     volume = read_volume(f"{folder}/a.tif")
    >>> volume.shape, volume.spacing
    ((5, 6, 7), (2.0, 0.5, 0.5))
    """
    return open_stack(
        Path(path), time=time, channel_axis=channel_axis, bands=bands, nodata=nodata, alpha=alpha
    ).whole()


def open_stack(
    source: Any,
    *,
    time: int | None = None,
    channel_axis: int | None = -1,
    bands: BandChoice | None = None,
    nodata: float | None = None,
    alpha: Alpha = "auto",
    name: str = "volume",
) -> Stack:
    """Open a path or an array; see `read_volume`. `name` is what error messages call an array."""
    index = 0 if time is None else as_count(time, "time", minimum=0)
    subject = "it" if is_path(source) else name
    with opened(source, _band_axis(source, channel_axis, name), name) as decoder:
        volumes = _pages_of_volumes(decoder.page_axes())
        if (last := len(volumes) - 1) < index or (time is None and last > 0):
            raise ValueError(f"{subject} has {last + 1} volumes; choose a time from 0 to {last}")
        plane, samples = _samples(decoder, index, volumes[index])
        check_samples(samples)
    place = NOWHERE
    if plane.place.spacing is not None and len(plane.place.spacing) == 3:
        place = plane.place
    elif plane.place.spacing is not None and plane.depth_step is not None:
        place = Place(spacing=(plane.depth_step, *plane.place.spacing), unit=plane.place.unit)
    options: dict[str, Any] = {"bands": bands, "nodata": nodata, "alpha": alpha}
    address = Path(source).absolute() if is_path(source) else source
    reopen = functools.partial(open_stack, address, time=time, channel_axis=channel_axis, **options)
    return Stack(as_source(plane, source, **options), samples, place, reopen)


def open_label_stack(source: Any, *, time: int | None = None, name: str = "mask") -> Stack:
    """Open a volume of labels, or a mask, whose stored numbers count and not their colours."""
    stack = open_stack(source, time=time, alpha="ignore", name=name)
    plane = replace(stack.middle.plane, palette=None)
    if plane.n_bands > 1:
        subject = source if is_path(source) else name
        raise ValueError(f"{subject} has several pages in colour; save one number for each voxel")
    reopen = functools.partial(open_label_stack, stack.path or source, time=time)
    return replace(stack, middle=replace(stack.middle, plane=plane), reopen=reopen)


def has_depth(source: Any, *, channel_axis: int | None = -1) -> bool:
    """Tell whether a file or an array says that its pages are the planes of volumes."""
    with opened(source, channel_axis) as decoder:
        is_map = isinstance(decoder, ArrayDecoder) and decoder.place.is_on_map
        return not is_map and all(series.depth is not None for series in decoder.page_axes())


def count_volumes(path: PathLike, *, channel_axis: int | None = -1) -> int:
    """Count the time points or positions that `read_volume` can read from a file."""
    with opened(Path(path), _band_axis(Path(path), channel_axis, "it")) as decoder:
        return len(_pages_of_volumes(decoder.page_axes()))


def _band_axis(source: Any, channel_axis: int | None, name: str) -> int | None:
    """Where there is no other axis to be the depth, what would be the bands are the planes."""
    if len(getattr(source, "shape", ())) == 3:
        return None
    with opened(source, channel_axis, name) as decoder:
        return None if decoder.n_pages == 1 else channel_axis


def _pages_of_volumes(all_series: Sequence[PageAxes]) -> list[Sequence[int]]:
    counts = [math.prod(series.lengths) for series in all_series]
    if check_page_count(sum(counts)) == 1:
        raise ValueError("it holds one plane, not a volume")
    if max(counts) == 1:  # each page was written on its own
        return [range(len(counts))]
    volumes: list[Sequence[int]] = []
    for (lengths, depth), stop, count in zip(all_series, np.cumsum(counts), counts, strict=True):
        if depth is None and len(lengths) > 1:
            raise ValueError(
                f"its pages lie along axes of the lengths {lengths}, and it calls none its depth; "
                "set channel_axis (--channel-axis), or save it with the names of its axes"
            )
        if lengths:
            pages = np.moveaxis(np.arange(stop - count, stop).reshape(lengths), depth or 0, -1)
            volumes += pages.reshape(-1, pages.shape[-1]).tolist()
    return volumes


def _samples(decoder: Decoder, index: int, pages: Sequence[int]) -> tuple[Plane, Any]:
    """Return a volume's middle plane, and all its samples."""
    if isinstance(decoder, ArrayDecoder):  # whose chunks may be many planes deep
        return decoder.plane(pages[len(pages) // 2]), decoder.volume(index)
    planes = [decoder.plane(page) for page in pages]
    if len({(plane.samples.shape, plane.samples.dtype) for plane in planes}) > 1:
        raise ValueError("its pages differ in size or type, so they are not one volume")
    return planes[len(planes) // 2], _Pages([plane.samples for plane in planes])


class _Pages:
    """The samples of planes of one shape, as one (D, H, W, C) array."""

    def __init__(self, pages: list[Any]) -> None:
        self._pages, self.shape, self.dtype = pages, (len(pages), *pages[0].shape), pages[0].dtype

    def __getitem__(self, index: tuple[Any, ...]) -> NDArray[Any]:
        planes = list(in_threads(lambda page: page[index[1:]], self._pages[index[0]]))
        is_masked = any(map(np.ma.is_masked, planes))
        block: NDArray[Any] = np.ma.stack(planes) if is_masked else np.stack(planes)
        return block


class _Block:
    """A block's samples as one tall plane, which is only ever read whole."""

    def __init__(self, samples: Any, spans: Sequence[slice]) -> None:
        self._samples, self._spans = samples, spans
        self.sides = depth, height, width = [span.stop - span.start for span in spans]
        self.shape = depth * height, width, samples.shape[3]
        check_size("it", *self.sides)

    def __getitem__(self, index: tuple[Any, ...]) -> NDArray[Any]:
        values = np.asanyarray(self._samples[*self._spans, index[2]])
        values = np.array(values) if isinstance(values, np.memmap) else values
        return values.reshape(*self.shape[:2], -1)
