"""How a network for images sees a volume: in slabs across each axis that the spacing resolves.

Lengths are in *working pixels*, those of the slabs, which are square whatever the voxels are.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hierseg._base.types import Bools, Floats, Ints
from hierseg._threads import in_threads
from hierseg.methods.detector import TileRule
from hierseg.picture import Picture
from hierseg.picture.filters import resized
from hierseg.picture.volume import smoothed
from hierseg.watershed import RegionGraph, catchment_basins

Shape = tuple[int, ...]

# Fewer planes make no picture from the side, nor do planes more (working) pixels apart than this.
_MAX_STEP = 9
_MIN_PLANES = 6
_HALO = 32
_RUN_VOXELS = 2**23  # that the slabs of one run span
_MIN_RUN, _MAX_RUN = 32, 256  # slabs
_PART = 16  # planes; across the last axis, they fill a cache line
_SIGMA = 0.4  # removes the shallow minima of a landscape


@dataclass(frozen=True)
class Views:
    """The slabs of one volume, or of any block of it.

    Attributes
    ----------
    steps : tuple of 3 floats
        The working pixels from one voxel to the next, along each axis.
    axes : tuple of int
        Those across which the slabs lie, the coarsest first: all three, or only that.
    stride : float
        The working pixels from one slab to the next, unless the planes lie farther apart.
    blur : float
        The deviation of the Gaussian that averages a slab with its neighbours, in working pixels.
        Within the slab it is a third of that.
    """

    steps: tuple[float, ...]
    axes: tuple[int, ...]
    stride: float = 1
    blur: float = 0

    @classmethod
    def of(
        cls,
        spacing: Sequence[float],
        scale: float,
        sample: Sequence[Picture],
        stride: float = 1,
        blur: float = 0,
    ) -> Self:
        """The middle one of a voxel's three sides becomes `scale` working pixels."""
        steps = tuple(scale * side / sorted(spacing)[1] for side in spacing)
        axes = tuple(sorted(range(3), key=lambda axis: -steps[axis]))
        shape = np.max([block.shape for block in sample], axis=0).tolist()
        if min(shape) < _MIN_PLANES:
            axes = (shape.index(min(shape)),)
        is_coarse = max(steps) > _MAX_STEP * max(scale, 1)
        return cls(steps, axes[:1] if is_coarse else axes, stride, blur)

    @property
    def is_resolved(self) -> bool:
        """Whether it is seen from the side too. If not, each basin lies in one plane."""
        return len(self.axes) == 3

    @property
    def scale(self) -> float:
        return sorted(self.steps)[1]

    @property
    def face_areas(self) -> list[float]:
        """The area of a voxel's face across each axis."""
        return [math.prod(self.steps) / step for step in self.steps]

    @property
    def tile_rule(self) -> TileRule:
        return TileRule(tuple(math.ceil(_HALO / step) for step in self.steps), 1)

    def grid(self, shape: Shape, cell: float = 1) -> Shape:
        """Count cells of some working pixels along each axis, but no more than there are voxels."""
        return tuple(
            min(math.ceil(n * step / cell), n) for n, step in zip(shape, self.steps, strict=True)
        )

    def some_slabs(self, sample: Sequence[Picture], count: int) -> list[Picture]:
        """Return about `count` slabs across the first axis, from all over some volumes."""
        axis, slabs = self.axes[0], []
        reach = math.ceil(2 * self.blur / self.steps[axis])
        for volume in sample:
            n_planes = volume.shape[axis]
            n_slabs = min(math.ceil(count / len(sample)), n_planes)
            for plane in (2 * np.arange(n_slabs) + 1) * n_planes // (2 * n_slabs):
                around = slice(max(plane - reach, 0), plane + reach + 1)
                stack = self._stack(part := volume.crop(*[slice(None)] * axis, around), axis)
                slabs.append(self._slab(part, axis, stack, len(stack[0]) // 2))
        return slabs

    def look(
        self,
        volume: Picture,
        axis: int,
        see: Callable[[Picture], Sequence[Floats]],
        totals: Sequence[Sequence[Floats]],
    ) -> None:
        """Map each slab across an axis to some kinds of (K, h, w) planes, and add them up.

        Each kind has K `totals`, which span the volume on a grid of their own.
        """
        stack = self._stack(volume, axis)
        count, turned = len(stack[0]), [[np.moveaxis(x, axis, 0) for x in kind] for kind in totals]

        def look(index: int) -> list[Floats]:
            found = zip(see(self._slab(volume, axis, stack, index)), turned, strict=True)
            return [resized(planes, kind[0].shape[1:]) for planes, kind in found]

        # In runs, so that what one view says is never whole in memory.
        length = min(max(_RUN_VOXELS * count // totals[0][0].size, _MIN_RUN), _MAX_RUN)
        for start in range(0, count, length):
            run = range(count)[start : start + length]
            places = np.eye(count, len(run), -start, np.float32)[None]
            for kind, *slabs in zip(turned, *in_threads(look, run), strict=True):
                _add(kind, slabs, resized(places, (len(kind[0]), len(run)))[0])

    def flooded(self, boundary: Floats, floor: float, mask: Bools | None) -> RegionGraph:
        """Find the basins of a map that covers the voxels, and weigh their borders by area."""
        axis = self.axes[0]
        sigmas = _SIGMA / self.steps[axis] * self.is_resolved, _SIGMA / self.scale
        landscape = smoothed(np.moveaxis(boundary, axis, 0), *sigmas)
        np.maximum(landscape, floor, out=landscape)
        if mask is not None:
            landscape[~np.moveaxis(mask, axis, 0)] = np.nan
        # Unseen from the side, a surface between two planes would let the flood through.
        basins = catchment_basins(landscape) if self.is_resolved else _in_each_plane(landscape)
        del landscape
        basins = np.ascontiguousarray(np.moveaxis(basins, 0, axis))
        return RegionGraph.over(basins, boundary, self.face_areas)

    def _stack(self, volume: Picture, axis: int) -> list[Floats]:
        """Return (slabs, h, w) bands, shrunk but not yet enlarged. The last may be the mask."""
        grid = list(self.grid(volume.shape))
        grid[axis] = self.grid(volume.shape, self.stride)[axis]
        layers = [*volume.bands, *([] if volume.mask is None else [volume.mask])]
        sigma = self.blur / (self.steps[axis] * volume.shape[axis] / grid[axis])
        moved = (np.moveaxis(resampled(layer, tuple(grid)), axis, 0) for layer in layers)
        return [smoothed(layer, sigma, 0) for layer in moved]

    def _slab(self, volume: Picture, axis: int, stack: Sequence[Floats], index: int) -> Picture:
        sides = [max(round(n * step), 1) for n, step in zip(volume.shape, self.steps, strict=True)]
        del sides[axis]
        planes = np.array([layer[index] for layer in stack])
        planes = smoothed(resized(planes, tuple(sides)), 0, self.blur / 3)
        return Picture(planes) if volume.mask is None else Picture(planes[:-1], planes[-1] > 0.25)


def _add(totals: Sequence[Floats], slabs: Sequence[Floats], shares: Floats) -> None:
    """Add (K, h, w) slabs to K totals, whose planes each take the `shares` in one row."""
    taking = np.flatnonzero(shares.any(axis=1))

    def add(start: int) -> None:
        rows = shares[start : min(start + _PART, taking[-1] + 1)]
        for index, total in enumerate(totals):
            part = np.zeros((len(rows), *total.shape[1:]), np.float32)
            for row, slab in np.argwhere(rows).tolist():
                part[row] += rows[row, slab] * slabs[slab][index]
            total[start : start + len(rows)] += part

    list(in_threads(add, range(taking[0], taking[-1] + 1, _PART), size=totals[0].size))


def resampled(volume: Floats | Bools, shape: Shape) -> Floats:
    """Interpolate a (D, H, W) array linearly, or average it along the axes that shrink."""
    planes = resized(np.ascontiguousarray(volume, np.float32), shape[1:])
    lines = planes.reshape(1, len(planes), -1)
    return resized(lines, (shape[0], lines.shape[2])).reshape(shape)


def _in_each_plane(landscape: Floats) -> Ints:
    basins, count = np.empty(landscape.shape, np.int32), 0
    for plane, own in zip(basins, in_threads(catchment_basins, list(landscape)), strict=True):
        np.multiply(own + count, own > 0, out=plane)
        count += own.max()
    return basins
