"""Between napari's layers and our arrays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._base.checks import check_size
from hierseg.io import read_image


@dataclass(frozen=True)
class Plane:
    """The slice of an image layer that was on show, and its place in the viewer."""

    name: str
    image: NDArray[Any]
    placement: dict[str, Any]  # keywords for a layer that is to lie exactly over it

    def as_layer_data(self, labels: NDArray[Any]) -> NDArray[Any]:
        """Give labels the layer's leading axes, so that they show on this slice alone."""
        return np.array(labels, ndmin=len(self.placement["scale"]))


def plane_on_show(layer: Any, dims: Any) -> Plane:
    """Take an image layer's current slice, with its transparent and NaN pixels masked."""
    if sorted(dims.displayed) != [dims.ndim - 2, dims.ndim - 1]:
        raise ValueError("hierseg segments a layer's last two axes; show those in a 2-D view")
    stack = layer.data[0] if layer.multiscale else layer.data
    index = np.round(layer.world_to_data(dims.point)[:-2]).astype(int)
    if not ((index >= 0) & (index < stack.shape[: len(index)])).all():
        raise ValueError(f"{layer.name} has no slice here; move to one on which it shows")
    check_size(layer.name, *stack.shape[len(index) :][:2])
    image = np.ma.masked_invalid(np.asanyarray(stack[(*index.tolist(), ...)]))
    if layer.rgb and image.shape[2] == 4:
        image[image[..., 3] == 0] = np.ma.masked
        image = image[..., :3]
    placement = {
        key: getattr(layer, key) for key in ("scale", "rotate", "shear", "affine", "units")
    }
    placement["translate"] = layer.translate + layer.scale * np.append(index, [0, 0])
    return Plane(layer.name, image, placement)


def coffee() -> list[tuple[NDArray[Any], dict[str, str]]]:
    """Return the sample layer: a photograph by Rachel Michetti (CC0)."""
    return [(read_image(Path(__file__).parents[1] / "samples" / "coffee.png"), {"name": "coffee"})]
