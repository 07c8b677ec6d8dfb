"""An image that knows where it lies, how large its pixels are and what its bands hold."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from hierseg._space.bands import Bands
from hierseg._space.place import NOWHERE, Place, Transform


class GeoImage(np.ma.MaskedArray[Any, Any]):
    """A masked array with what its file says of it, which `hierseg.segment` passes on.

    The place survives arithmetic, copies and a choice of bands, and follows slices. Whatever
    else rearranges rows or columns drops it.

    Attributes
    ----------
    crs : str or None
    transform : tuple of 6 floats, or None
        As in `hierseg.Provenance`.
    spacing : tuple of floats, or None
        The height and width of a microscope's pixels, after their depth in a volume.
    unit : str or None
        That of `spacing`, such as ``"um"``.
    band_names : tuple of str, or None
    is_volume : bool
        Whether its first axis is depth, as from `hierseg.read_volume`.

    Examples
    --------
    >>> image = GeoImage(np.zeros((4, 4))).placed("EPSG:32618", (10, 0, 500, 0, -10, 900))
    >>> image[2:, 1:].transform
    (10.0, 0.0, 510.0, 0.0, -10.0, 880.0)
    """

    place: Place = NOWHERE
    bands: Bands | None = None
    is_volume: bool = False

    @property
    def crs(self) -> str | None:
        return self.place.crs

    @crs.setter
    def crs(self, crs: str | None) -> None:
        self.place = replace(self.place, crs=crs)

    @property
    def transform(self) -> Transform | None:
        return self.place.transform

    @transform.setter
    def transform(self, transform: Transform | None) -> None:
        self.place = replace(self.place, transform=transform)

    @property
    def spacing(self) -> tuple[float, ...] | None:
        return self.place.spacing

    @property
    def unit(self) -> str | None:
        return self.place.unit

    @property
    def band_names(self) -> tuple[str, ...] | None:
        return None if self.bands is None else self.bands.names

    def placed(self, crs: str | None, transform: Transform | None) -> Self:
        """Set the place on Earth, and return the same array."""
        self.crs, self.transform = crs, transform
        return self

    def described(
        self, place: Place = NOWHERE, bands: Bands | None = None, *, is_volume: bool = False
    ) -> Self:
        """Set all that is known, and return the same array."""
        self.place, self.bands, self.is_volume = place, bands, is_volume
        return self

    def _update_from(self, source: Any) -> None:
        # numpy.ma calls this on every array that it derives from another.
        super()._update_from(source)  # type: ignore[misc]
        if not isinstance(source, GeoImage):
            return
        n_axes = 2 + source.is_volume
        if source.shape[:n_axes] == self.shape[:n_axes]:
            bands = source.bands if source.shape == self.shape else None
            self.described(source.place, bands, is_volume=source.is_volume)

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        if not isinstance(part, GeoImage) or not (self.place or self.bands or self.is_volume):
            return part
        indices, place, is_volume = _index_per_axis(index, self.ndim), self.place, self.is_volume
        if is_volume:
            planes = indices.pop(0)
            if not isinstance(planes, slice | int | np.integer):
                return part.described()
            is_volume, place = isinstance(planes, slice), _across_planes(place, planes)
        if not 2 <= len(indices) <= 3:
            return part.described()
        rows, columns, *chosen = indices
        if not (isinstance(rows, slice) and isinstance(columns, slice)):
            return part.described()
        height, width = self.shape[self.is_volume :][:2]
        (row, _, down), (column, _, across) = rows.indices(height), columns.indices(width)
        # The pixels that are kept keep their centres.
        place = place.moved(row + (1 - down) / 2, column + (1 - across) / 2, down, across)
        bands = self.bands
        if bands is not None:
            bands = bands.picked(np.ravel(np.arange(len(bands.names))[*chosen]).tolist())
        return part.described(place, bands, is_volume=is_volume)

    def transpose(self, *axes: Any) -> Any:
        return super().transpose(*axes).described()

    def swapaxes(self, *axes: Any) -> Any:
        return super().swapaxes(*axes).described()

    def take(self, *arguments: Any, **options: Any) -> Any:
        taken = super().take(*arguments, **options)
        return taken.described() if isinstance(taken, GeoImage) else taken

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.data, self.mask, self.place, self.bands, self.is_volume)


def place_of(image: object) -> Place:
    """Return the place that `hierseg.read_image` gave an image."""
    return image.place if isinstance(image, GeoImage) else NOWHERE


def bands_of(image: object) -> Bands | None:
    """Return what `hierseg.read_image` learnt of the bands, which lie along the last axis.

    It is None for a plain array, as which an ordinary photograph is read.
    """
    return image.bands if isinstance(image, GeoImage) else None


def _restore(
    values: Any, mask: Any, place: Place, bands: Bands | None, is_volume: bool = False
) -> GeoImage:
    return GeoImage(values, mask).described(place, bands, is_volume=is_volume)


def _across_planes(place: Place, planes: Any) -> Place:
    """Return the place of a slice of a volume's planes, or of one of them."""
    if place.spacing is None:
        return place
    depth, *sides = place.spacing
    kept = [depth * abs(planes.step or 1)] if isinstance(planes, slice) else []
    return replace(place, spacing=(*kept, *sides))


def _index_per_axis(index: Any, ndim: int) -> list[Any]:
    """Spell out the whole axes that an index leaves implied."""
    parts = list(index) if isinstance(index, tuple) else [index]
    gap = next((i for i, part in enumerate(parts) if part is Ellipsis), len(parts))
    n_named = sum(part is not None and part is not Ellipsis for part in parts)
    parts[gap : gap + 1] = [slice(None)] * (ndim - n_named)
    return parts
