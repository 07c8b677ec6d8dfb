"""When and how ``hierseg segment`` works tile by tile."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from hierseg._base.checks import MAX_PHOTO_PIXELS, MAX_PIXELS
from hierseg._base.extras import needs_extra
from hierseg.cli._options import option_group
from hierseg.cli._reading import Reading
from hierseg.io.files import is_zarr
from hierseg.io.formats import open_header

_MAX_WORKING_PIXELS = 4096**2  # of three bands; whole, they take over a gigabyte
_MAX_OBJECT_PIXELS = 8192**2  # unlike a photograph, an image of objects is not reduced
_MAX_VOXELS = 512**3
_MAX_PIXELS_PER_BYTE = 4096  # well past what deflate achieves


@dataclass(frozen=True)
class Tiling:
    """What the user said about tiles."""

    tiled: bool | None = None
    tile_size: int | None = None
    cluster: str | None = None
    max_basins: int | None = None

    def __post_init__(self) -> None:
        if self.tiled is False and self.is_asked_for:
            raise click.UsageError("--no-tiled cannot be used with --tile-size or --cluster")

    @property
    def is_asked_for(self) -> bool:
        return bool(self.tiled or self.tile_size or self.cluster)

    def suits(
        self, path: Path, scale: float | None, reading: Reading, *, seeks_objects: bool = False
    ) -> bool:
        """Whether a file is to be tiled, judging by its header."""
        if self.is_asked_for or self.tiled is False:
            return self.is_asked_for
        if reading.volume:
            stack = reading.open_volume(path)
            return _count_pixels(path, stack.shape) * max(stack.n_bands / 3, 1) > _MAX_VOXELS
        if path.is_dir():
            return is_zarr(path)
        if (header := open_header(path, reading.page, reading.channel_axis)) is None:
            return False
        n_pixels = _count_pixels(path, header.shape)
        if n_pixels > (_MAX_OBJECT_PIXELS if seeks_objects else MAX_PHOTO_PIXELS):
            return True
        if scale is None and not header.place.is_on_map:
            return False
        n_bands = len(reading.bands) if reading.bands else header.n_bands
        return n_pixels * (scale or 1) ** 2 * max(n_bands / 3, 1) > _MAX_WORKING_PIXELS

    @contextmanager
    def scheduler(self) -> Iterator[None]:
        """Send Dask's work to the user's cluster, if there is one."""
        if self.cluster is None:
            yield
            return
        with needs_extra("tiled"):
            from distributed import Client

        with Client(self.cluster):
            yield


def _count_pixels(path: Path, shape: tuple[int, ...]) -> int:
    count = math.prod(shape)
    if path.is_file() and count > max(MAX_PIXELS, _MAX_PIXELS_PER_BYTE * path.stat().st_size):
        raise ValueError(
            f"it is a small file that declares {count:,} pixels; if it really is "
            "that large and mostly empty, pass --tiled"
        )
    return count


tiling_options = option_group(
    "tiling",
    Tiling,
    click.option(
        "--tiled/--no-tiled",
        default=None,
        help="Work tile by tile, in little memory.  [default: for Zarr images and large files]",
    ),
    click.option(
        "--tile-size",
        type=click.IntRange(min=64),
        metavar="PIXELS",
        help="Use tiles of this side, a multiple of 16.  [default: 2048; in a volume, 256]",
    ),
    click.option(
        "--max-basins",
        type=click.IntRange(min=1),
        metavar="N",
        help="Keep at most so many basins of a tiled raster.  [default: what fits 8 GB]",
    ),
    click.option(
        "--cluster", metavar="ADDRESS", help="Run the tiles on the Dask scheduler at this address."
    ),
)
