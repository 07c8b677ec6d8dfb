"""One image of a file or an array, as it is stored: what every format's decoder returns."""

import io
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import MAX_PIXELS, check_size
from hierseg._base.types import Bytes
from hierseg._space import NOWHERE, Place
from hierseg._space.grid import Window

WHOLE: Window = (slice(None), slice(None))

# tifffile and GDAL tag any fourth band as alpha, so a TIFF's word for it is only a claim.
Role = Literal["", "red", "green", "blue", "measured", "alpha", "claimed alpha", "premultiplied"]
RGB: tuple[Role, ...] = ("red", "green", "blue")
MEASURED: tuple[Role, ...] = ("measured",)

_MAX_VALUES = 4 * MAX_PIXELS
_MAX_PAGES = 20_000_000
_N_PATCHES, _PATCH_SIDE = 8, 128  # of a sample, along each axis


@dataclass(frozen=True, kw_only=True, eq=False)
class Plane:
    """Stored samples, and what their source says of them.

    Attributes
    ----------
    samples : (H, W, C) array, or anything sliced like one by [rows, columns, bands]
        A slice is masked where the source has a mask of its own.
    roles, names, nodata : tuples
        One entry for each band, or none at all.
    palette : (N, 1), (N, 3) or (N, 4) ndarray, optional
        The grey, RGB or RGBA for which each value of the first band stands.
    depth_step : float or None
        The distance to the next plane of a volume, in the unit of `place`.
    block : (int, int)
        The rows and columns that can only be decoded together.
    is_lossy : bool
        Whether compression has left noise in the values.
    is_guessed : bool
        Whether only `channel_axis` told the bands from the rows and columns.
    """

    samples: Any
    roles: tuple[Role, ...] = ()
    names: tuple[str, ...] = ()
    nodata: tuple[float | None, ...] = ()
    palette: NDArray[Any] | None = None
    place: Place = NOWHERE
    depth_step: float | None = None
    block: tuple[int, int] = (1, 1)
    is_lossy: bool = False
    is_guessed: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.samples.shape[0]), int(self.samples.shape[1])

    @property
    def n_bands(self) -> int:
        return int(self.samples.shape[2])

    def read(self, window: Window, bands: Sequence[int]) -> NDArray[Any]:
        """Read some bands of a window, which must fit in memory."""
        rows, columns = (
            slice(*span.indices(n)) for span, n in zip(window, self.shape, strict=True)
        )
        check_declared_size(rows.stop - rows.start, columns.stop - columns.start, len(bands))
        values: NDArray[Any] = np.asanyarray(self.samples[rows, columns, as_index(bands)])
        return values

    def patches(self) -> list[Window]:
        """Choose windows that stand for the image: all of it, unless that costs much more."""
        (height, width), side = self.shape, _PATCH_SIDE
        if height * width <= _N_PATCHES**2 * max(side, self.block[0]) * max(side, self.block[1]):
            return [WHOLE]
        tops, lefts = (np.linspace(0, max(n - side, 0), _N_PATCHES, dtype=int) for n in self.shape)
        across = [slice(None)] if self.block[1] >= width else [np.s_[x : x + side] for x in lefts]
        return list(itertools.product([np.s_[y : y + side] for y in tops], across))


class PageAxes(NamedTuple):
    """The axes along which a series of pages lies, of which the last varies fastest."""

    lengths: tuple[int, ...]
    depth: int | None = None  # which of them the file calls depth


class Decoder(Protocol):
    """A file or an array of which no pixel has been read."""

    n_pages: int

    def plane(self, page: int) -> Plane: ...

    def page_axes(self) -> list[PageAxes]:
        """Describe each series of pages, in order."""
        return [PageAxes((self.n_pages,))]


def as_index(bands: Sequence[int]) -> slice | list[int]:
    """Index bands by a slice if they follow one another, so that NumPy does not copy them."""
    run = range(bands[0], bands[-1] + 1)
    return slice(run.start, run.stop) if list(run) == list(bands) else list(bands)


def check_declared_size(height: int, width: int, n_bands: int) -> None:
    """Refuse a header that asks for too much memory, before any is taken."""
    check_size("it", height, width)
    if height * width * n_bands > _MAX_VALUES:
        raise ValueError(
            f"it has {n_bands} bands of {height} x {width} pixels, over the limit of "
            f"{_MAX_VALUES:,} values; choose fewer bands, or use hierseg.segment_tiled"
        )


def check_page_count(count: int) -> int:
    """Refuse a header that declares more pages than can be listed."""
    if count > _MAX_PAGES:
        raise ValueError(f"it has {count:,} pages, over the limit of {_MAX_PAGES:,}; open a part")
    return count


def upright(values: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Undo an orientation, as EXIF and TIFF number them."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return values[::-1] if orientation in (3, 4, 7, 8) else values


def inks_to_rgb(inks: NDArray[Any], profile: bytes | None) -> Bytes:
    """Convert (H, W, 4) CMYK, through the file's colour profile if it has one for inks."""
    from PIL import Image, ImageCms

    levels = np.ascontiguousarray(inks >> 8 * (inks.itemsize - 1), np.uint8)
    image = Image.frombytes("CMYK", inks.shape[1::-1], levels.tobytes())
    if not profile or profile[16:20] != b"CMYK":  # where its header names its colour space
        return np.array(image.convert("RGB"))
    screen = ImageCms.createProfile("sRGB")
    return np.array(ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB"))
