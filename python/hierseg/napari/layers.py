"""Between napari's layers and our arrays."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import check_size
from hierseg._space import NOWHERE, Bands, GeoImage, Place, bands_of, place_of
from hierseg._space.units import as_unit
from hierseg.io import read_image
from hierseg.io.formats import open_header

Pixel = tuple[int, int]

_COLORS = ("red", "green", "blue")
_MAX_CHANNELS = 8  # more layers of one shape are a series of images


@dataclass(frozen=True)
class Plane:
    """The slice of an image layer that was on show, and its place in the viewer."""

    layer: Any
    name: str
    index: tuple[int, ...]  # along the layer's leading axes
    image: NDArray[Any]  # the channels to segment
    measured: NDArray[Any]  # all of them
    placement: dict[str, Any]  # keywords for a layer that is to lie exactly over it

    def as_layer_data(self, labels: NDArray[Any]) -> NDArray[Any]:
        """Give labels the layer's leading axes, so that they show on this slice alone."""
        return np.array(labels, ndmin=len(self.placement["scale"]))

    def pixel_at(self, position: Sequence[float]) -> Pixel | None:
        """Find the pixel at a position in the viewer, if that lies on this slice."""
        *index, row, column = np.round(self.layer.world_to_data(position)).astype(int).tolist()
        is_inside = 0 <= row < self.image.shape[0] and 0 <= column < self.image.shape[1]
        return (row, column) if is_inside and tuple(index) == self.index else None


def channel_names(layer: Any, layers: Sequence[Any]) -> list[str]:
    """List a photograph's colours, or the layers that lie exactly over a grey one, and itself."""
    return list(_COLORS) if layer.rgb else [other.name for other in _siblings(layer, layers)]


def plane_on_show(layer: Any, viewer: Any, channels: Sequence[str] = ()) -> Plane:
    """Take an image layer's current slice, with its transparent and NaN pixels masked.

    `channels` are among its `channel_names`; without any, it is the layer as it shows.
    """
    dims, shape = viewer.dims, _data(layer).shape
    if sorted(dims.displayed) != [dims.ndim - 2, dims.ndim - 1]:
        raise ValueError("hierseg segments a layer's last two axes; show those in a 2-D view")
    index = np.round(layer.world_to_data(dims.point)[:-2]).astype(int)
    if not ((index >= 0) & (index < shape[: len(index)])).all():
        raise ValueError(f"{layer.name} has no slice here; move to one on which it shows")
    check_size(layer.name, *shape[len(index) :][:2])

    def read(source: Any) -> Any:
        return np.ma.masked_invalid(np.asanyarray(_data(source)[(*index.tolist(), ...)]))

    image = measured = read(layer)
    if layer.rgb:
        if image.shape[2] == 4:
            image[image[..., 3] == 0] = np.ma.masked
        image = measured = image[..., :3]
        if 0 < len(channels) < len(_COLORS):
            image = _named(image, _COLORS)[..., [_COLORS.index(name) for name in channels]]
    elif len(siblings := _siblings(layer, viewer.layers)) > 1:
        chosen = list(channels) or [layer.name]
        kept = [s for s in siblings if len(siblings) <= _MAX_CHANNELS or s.name in chosen]
        planes = {source.name: read(source) for source in kept}
        image, measured = (
            _named(np.ma.dstack([planes[name] for name in names]), names)
            for names in (chosen, list(planes))
        )
    image = GeoImage(image).described(_place(layer, image.shape[:2]), bands_of(image))
    placement = {
        key: getattr(layer, key) for key in ("scale", "rotate", "shear", "affine", "units")
    }
    placement["translate"] = layer.translate + layer.scale * np.append(index, [0, 0])
    return Plane(layer, layer.name, tuple(index.tolist()), image, measured, placement)


def _data(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def _siblings(layer: Any, layers: Sequence[Any]) -> list[Any]:
    """napari shows each channel of a microscope as a layer."""
    return [
        other
        for other in layers
        if getattr(other, "rgb", None) is False
        and _data(other).shape == _data(layer).shape
        and np.array_equal([other.scale, other.translate], [layer.scale, layer.translate])
    ]


def _named(image: Any, names: Sequence[str]) -> GeoImage:
    return GeoImage(image).described(bands=Bands(tuple(names)))


def _place(layer: Any, shape: tuple[int, ...]) -> Place:
    """Take the layer's own scale, or else what its array or its file knows."""
    spacing, (unit, other) = tuple(np.abs(layer.scale[-2:])), map(str, layer.units[-2:])
    if unit == other != "pixel":
        return Place(spacing=spacing, unit=as_unit(unit))
    if known := place_of(layer.data):
        return known
    with suppress(ValueError, OSError):  # napari opens more than we do
        header = open_header(Path(layer.source.path), 0, -1) if layer.source.path else None
        if header is not None and header.shape == shape and header.place:
            return header.place
    return NOWHERE if spacing == (1, 1) else Place(spacing=spacing)


def coffee() -> list[tuple[NDArray[Any], dict[str, str]]]:
    """Return the sample layer: a photograph by Rachel Michetti (CC0)."""
    return [(read_image(Path(__file__).parents[1] / "samples" / "coffee.png"), {"name": "coffee"})]
