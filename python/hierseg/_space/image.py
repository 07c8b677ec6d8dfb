"""An image that knows where on Earth it lies."""

from typing import Any, Self

import numpy as np

from hierseg._space.place import NOWHERE, Place, Transform, moved


class GeoImage(np.ma.MaskedArray[Any, Any]):
    """A masked array with a place on Earth, which `hierseg.segment` passes on to its result.

    The place survives arithmetic, copies and a choice of bands, and follows slices. Whatever
    else rearranges rows or columns sets both attributes to None.

    Attributes
    ----------
    crs : str or None
    transform : tuple of 6 floats, or None
        As in `hierseg.Provenance`.

    Examples
    --------
    >>> image = GeoImage(np.zeros((4, 4))).placed("EPSG:32618", (10, 0, 500, 0, -10, 900))
    >>> image[2:, 1:].transform
    (10, 0, 510.0, 0, -10, 880.0)
    """

    crs: str | None = None
    transform: Transform | None = None

    def placed(self, crs: str | None, transform: Transform | None) -> Self:
        """Set the place, and return the same array."""
        self.crs, self.transform = crs, transform
        return self

    def _update_from(self, source: Any) -> None:
        # numpy.ma calls this on every array that it derives from another.
        super()._update_from(source)  # type: ignore[misc]
        if isinstance(source, GeoImage) and source.shape[:2] == self.shape[:2]:
            self.placed(source.crs, source.transform)

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        if not isinstance(part, GeoImage) or self.transform is None:
            return part
        rows, columns, *bands = _index_per_axis(index, self.ndim)
        if not (isinstance(rows, slice) and isinstance(columns, slice) and len(bands) <= 1):
            return part.placed(None, None)
        row, _, down = rows.indices(self.shape[0])
        column, _, across = columns.indices(self.shape[1])
        # The pixels that are kept keep their centres.
        a, b, c, d, e, f = moved(self.transform, row + (1 - down) / 2, column + (1 - across) / 2)
        return part.placed(self.crs, (a * across, b * down, c, d * across, e * down, f))

    def transpose(self, *axes: Any) -> Any:
        return super().transpose(*axes).placed(None, None)

    def swapaxes(self, *axes: Any) -> Any:
        return super().swapaxes(*axes).placed(None, None)

    def take(self, *arguments: Any, **options: Any) -> Any:
        taken = super().take(*arguments, **options)
        return taken.placed(None, None) if isinstance(taken, GeoImage) else taken

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.data, self.mask, self.crs, self.transform)


def place_of(image: object) -> Place:
    """Return the place that `hierseg.read_image` gave an image."""
    return (
        Place(crs=image.crs, transform=image.transform) if isinstance(image, GeoImage) else NOWHERE
    )


def _restore(values: Any, mask: Any, crs: str | None, transform: Transform | None) -> GeoImage:
    return GeoImage(values, mask).placed(crs, transform)


def _index_per_axis(index: Any, ndim: int) -> list[Any]:
    """Spell out the whole axes that an index leaves implied."""
    parts = list(index) if isinstance(index, tuple) else [index]
    gap = next((i for i, part in enumerate(parts) if part is Ellipsis), len(parts))
    n_named = sum(part is not None and part is not Ellipsis for part in parts)
    parts[gap : gap + 1] = [slice(None)] * (ndim - n_named)
    return parts
