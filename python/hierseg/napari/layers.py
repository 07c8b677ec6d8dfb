"""Between napari's layers and our arrays."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import check_size
from hierseg._space import NOWHERE, Bands, GeoImage, Place, bands_of, place_of
from hierseg._space.units import as_unit
from hierseg.io import read_image
from hierseg.io.formats import open_header
from hierseg.io.stack import has_depth, open_stack

Pixel = tuple[int, ...]

_COLORS = ("red", "green", "blue")
_MAX_CHANNELS = 8  # more layers of one shape are a series of images


@dataclass(frozen=True)
class Plane:
    """The slice or the volume of an image layer that was on show, and its place in the viewer."""

    layer: Any
    name: str
    index: tuple[int, ...]  # along the layer's leading axes
    image: NDArray[Any]  # the channels to segment
    measured: NDArray[Any]  # all of them
    placement: dict[str, Any]  # keywords for a layer that is to lie exactly over it

    @property
    def ndim(self) -> int:
        return len(self.placement["scale"]) - len(self.index)

    def as_layer_data(self, labels: NDArray[Any]) -> NDArray[Any]:
        """Give labels the layer's leading axes, so that they show on this slice alone."""
        return np.array(labels, ndmin=len(self.placement["scale"]))

    def pixel_at(self, position: Sequence[float]) -> Pixel | None:
        """Find the pixel at a position in the viewer, if that lies on this slice."""
        place = tuple(np.round(self.layer.world_to_data(position)).astype(int).tolist())
        index, pixel = place[: -self.ndim], place[-self.ndim :]
        is_inside = all(0 <= at < n for at, n in zip(pixel, self.image.shape, strict=False))
        return pixel if is_inside and index == self.index else None


def channel_names(layer: Any, layers: Sequence[Any]) -> list[str]:
    """List a photograph's colours, or the layers that lie exactly over a grey one, and itself."""
    return list(_COLORS) if layer.rgb else [other.name for other in _siblings(layer, layers)]


def is_z_stack(layer: Any) -> bool:
    """Tell whether a layer's array or file says that its last three axes are a volume."""
    if layer.ndim < 3:
        return False
    return getattr(layer.data, "is_volume", False) or _stack_place(layer) is not None


def plane_on_show(layer: Any, viewer: Any, channels: Sequence[str] = (), ndim: int = 2) -> Plane:
    """Take a layer's current slice of `ndim` axes, with its transparent and NaN pixels masked.

    `channels` are among its `channel_names`; without any, it is the layer as it shows.
    """
    dims, shape = viewer.dims, _data(layer).shape
    if ndim == 2 and sorted(dims.displayed) != [dims.ndim - 2, dims.ndim - 1]:
        raise ValueError("show the layer's last two axes in a 2-D view, or tick 'whole volume'")
    index = np.round(layer.world_to_data(dims.point)[:-ndim]).astype(int)
    if not ((index >= 0) & (index < shape[: len(index)])).all():
        raise ValueError(f"{layer.name} has no slice here; move to one on which it shows")
    check_size(layer.name, *shape[len(index) :][:ndim])

    def read(source: Any) -> Any:
        return np.ma.masked_invalid(np.asanyarray(_data(source)[(*index.tolist(), ...)]))

    image = measured = read(layer)
    if layer.rgb:
        if image.shape[-1] == 4:
            image[image[..., 3] == 0] = np.ma.masked
        image = measured = image[..., :3]
        if 0 < len(channels) < len(_COLORS):
            image = _named(image[..., [_COLORS.index(name) for name in channels]], channels)
    elif len(siblings := _siblings(layer, viewer.layers)) > 1:
        chosen = list(channels) or [layer.name]
        kept = [s for s in siblings if len(siblings) <= _MAX_CHANNELS or s.name in chosen]
        planes = {source.name: read(source) for source in kept}
        image, measured = (
            _named(np.ma.stack([planes[name] for name in names], axis=-1), names)
            for names in (chosen, list(planes))
        )
    place = _place(layer, image.shape[:ndim])
    image = GeoImage(image).described(place, bands_of(image), is_volume=ndim == 3)
    placement = {
        key: getattr(layer, key) for key in ("scale", "rotate", "shear", "affine", "units")
    }
    placement["translate"] = layer.translate + layer.scale * np.append(index, [0] * ndim)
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
    ndim = len(shape)
    spacing, (unit, *others) = tuple(np.abs(layer.scale[-ndim:])), map(str, layer.units[-ndim:])
    if set(others) == {unit} != {"pixel"}:
        return Place(spacing=spacing, unit=as_unit(unit))
    known = place_of(layer.data) or (
        _stack_place(layer) if ndim == 3 else _page_place(layer, shape)
    )
    if known and (ndim == 2 or len(known.spacing or ()) == 3):
        return replace(known, spacing=known.spacing and known.spacing[-ndim:])
    return NOWHERE if set(spacing) == {1} else Place(spacing=spacing)


def _page_place(layer: Any, shape: tuple[int, ...]) -> Place | None:
    with suppress(ValueError, OSError):  # napari opens more than we do
        header = open_header(Path(layer.source.path), 0, -1) if layer.source.path else None
        if header is not None and header.shape == shape:
            return header.place
    return None


def _stack_place(layer: Any) -> Place | None:
    """Return the place of the layer's file, if that is a z-stack of its last three axes."""
    with suppress(ValueError, OSError):
        if layer.source.path and has_depth(path := Path(layer.source.path)):
            stack = open_stack(path, time=0)
            if stack.shape == _data(layer).shape[: layer.ndim][-3:]:
                return stack.place
    return None


def coffee() -> list[tuple[NDArray[Any], dict[str, str]]]:
    """Return the sample layer: a photograph by Rachel Michetti (CC0)."""
    return [(read_image(Path(__file__).parents[1] / "samples" / "coffee.png"), {"name": "coffee"})]
