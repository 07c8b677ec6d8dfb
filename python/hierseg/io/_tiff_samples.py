"""Windows of a TIFF's image, whose bands may lie in several pages and files."""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._threads import in_threads
from hierseg.io.plane import as_index, check_declared_size, inks_to_rgb

_ROWS_PER_TASK = 256


class TiffSamples:
    """Some of the 2-D layers of one of tifffile's series, as an (H, W, C) array.

    It holds no open file, and decodes only the strips or tiles that a slice meets.
    """

    def __init__(self, series: Any, layers: NDArray[Any]) -> None:
        n_separate, depth, height, width, n_joint = series.keyframe.shaped
        self.shape, self.dtype = (height, width, len(layers)), series.dtype
        # A slab is what is decoded together: one sample of all pixels, or all if they alternate.
        self._slab_of, self._sample_of = np.divmod(layers, n_joint)
        self._slabs = {
            slab: _Slab(series, *divmod(slab, n_separate * depth))
            for slab in set(self._slab_of.tolist())
        }

    def __getitem__(self, index: tuple[slice, slice, Any]) -> NDArray[Any]:
        rows, columns, bands = index
        slabs, samples = self._slab_of[bands].tolist(), self._sample_of[bands].tolist()
        decoded = {slab: self._slabs[slab].read(rows, columns) for slab in set(slabs)}
        if len(decoded) == 1:
            return decoded[slabs[0]][..., as_index(samples)]
        return np.dstack([decoded[slab][..., at] for slab, at in zip(slabs, samples, strict=True)])


class InkSamples:
    """CMYK samples as RGB."""

    dtype = np.dtype(np.uint8)

    def __init__(self, inks: Any, profile: bytes | None) -> None:
        self._inks, self._profile, self.shape = inks, profile, (*inks.shape[:2], 3)

    def __getitem__(self, index: tuple[slice, slice, Any]) -> NDArray[Any]:
        return inks_to_rgb(self._inks[*index[:2], :], self._profile)[..., index[2]]


class _Slab:
    def __init__(self, series: Any, number: int, layer: int) -> None:
        is_headless = number >= len(series.pages)  # ImageJ gives a large stack a single header
        if is_headless and series.dataoffset is None:
            raise ValueError("the file is cut off")
        if (page := series.pages[0 if is_headless else number]) is None:
            raise LookupError(number)
        self._header = header = page.keyframe
        self._path, self._layer = Path(page.parent.filehandle.path), layer
        self._dtype = header.dtype.newbyteorder(page.parent.byteorder)
        self._offsets, self._sizes = page.dataoffsets, page.databytecounts
        if header.is_final:
            self._offsets = [page.dataoffsets[0] + is_headless * number * header.nbytes]
            self._sizes = [header.nbytes]
        elif len(self._offsets) < math.prod(header.chunked):
            size = f"{header.imagelength} x {header.imagewidth}"
            raise ValueError(f"it holds too few strips or tiles for {size} pixels")
        else:
            self._decode = header.decode
            self._tables = {"jpegtables": page.jpegtables, "jpegheader": header.jpegheader}

    def read(self, rows: slice, columns: slice) -> NDArray[Any]:
        """Return a window as (h, w, samples)."""
        header = self._header
        if not header.is_final:
            return self._assemble(rows, columns)
        if self._offsets[0] + header.nbytes > self._path.stat().st_size:
            raise ValueError("the file is cut off")
        stored = np.memmap(self._path, self._dtype, "r", self._offsets[0], header.shaped)
        return np.array(stored.reshape(-1, *header.shaped[2:])[self._layer, rows, columns])

    def _assemble(self, rows: slice, columns: slice) -> NDArray[Any]:
        header = self._header
        n_separate, depth, height, width, n_joint = header.shaped
        deep, down, across = (
            (header.tiledepth, header.tilelength, header.tilewidth)
            if header.is_tiled
            else (1, min(header.rowsperstrip, height), width)
        )
        check_declared_size(down, across, deep * n_joint)
        separate, z = divmod(self._layer, depth)
        grid = n_separate, -(-depth // deep), -(-height // down), -(-width // across)
        window = np.zeros(
            (rows.stop - rows.start, columns.stop - columns.start, n_joint), header.dtype
        )

        tops = range(rows.start // down * down, rows.stop, down)
        lefts = range(columns.start // across * across, columns.stop, across)

        def paste(some_tops: range) -> None:
            with self._path.open("rb") as file:
                for top, left in itertools.product(some_tops, lefts):
                    position = separate, z // deep, top // down, left // across
                    number = int(np.ravel_multi_index(position, grid))
                    if (block := self._block(file, number)) is not None:
                        y, x = top - rows.start, left - columns.start
                        part = window[max(y, 0) : y + down, max(x, 0) : x + across]
                        cut = block[z % deep, max(-y, 0) :, max(-x, 0) :]
                        part[:] = cut[: part.shape[0], : part.shape[1]]

        count = -(-_ROWS_PER_TASK // down)
        tasks = [tops[first : first + count] for first in range(0, len(tops), count)]
        list(in_threads(paste, tasks, size=count * down * window.shape[1]))
        return window

    def _block(self, file: Any, number: int) -> Any:
        """Decode a strip or a tile as (depth, h, w, samples); None if the file leaves it blank."""
        if not (self._offsets[number] and (size := self._sizes[number])):
            return None
        if self._offsets[number] + size > file.seek(0, 2):
            raise ValueError("the file is cut off")
        file.seek(self._offsets[number])
        return self._decode(file.read(size), number, **self._tables)[0]
