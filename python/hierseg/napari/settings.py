"""The controls that say what is segmented, and how."""

from pathlib import Path
from typing import Any

import napari
from magicgui import widgets
from qtpy.QtWidgets import QSizePolicy

from hierseg.methods.registry import METHODS
from hierseg.model import NAMES
from hierseg.napari.layers import Plane, channel_names, is_z_stack, plane_on_show

AUTOMATIC, OWN = "automatic", "from a file"


class Settings:
    """The arguments of `hierseg.segment`."""

    def __init__(self, viewer: napari.Viewer) -> None:
        self._viewer = viewer
        image: Any = widgets.create_widget(annotation=napari.layers.Image, label="image")
        self.image = image
        self.channels = widgets.Select(
            choices=self._channel_names,
            label="channels",
            tooltip="The channels to segment. With none chosen, the image as it shows.",
        )
        self.volume = widgets.CheckBox(
            text="whole volume", tooltip="Segment the last three axes, not the slice on show."
        )
        self.method = widgets.ComboBox(choices=list(METHODS), label="method")
        self.model = widgets.ComboBox(choices=[AUTOMATIC, *NAMES, OWN], label="model")
        self.model_file = widgets.FileEdit(filter="*.npz", label="model file", visible=False)
        self.diameter = widgets.SpinBox(
            max=10_000, label="diameter", tooltip="The objects' usual size in pixels; 0 for any."
        )
        self.channels.max_height = 64
        self.channels.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.controls: list[widgets.Widget] = [
            self.image,
            self.channels,
            self.volume,
            self.method,
            self.model,
            self.model_file,
            self.diameter,
        ]
        self.image.changed.connect(self.channels.reset_choices)
        self.image.changed.connect(self._offer_a_volume)
        self._offer_a_volume()
        self.model.changed.connect(self._offer_a_file)

    def plane(self) -> Plane:
        if self.image.value is None:
            raise ValueError("there is no image layer; open an image first")
        ndim = 3 if self.volume.value and self.image.value.ndim > 2 else 2
        return plane_on_show(self.image.value, self._viewer, self.channels.value, ndim)

    def keywords(self) -> dict[str, Any]:
        model: str | Path | None = None if self.model.value == AUTOMATIC else self.model.value
        if model == OWN and not (model := Path(str(self.model_file.value))).is_file():
            raise ValueError("choose the model's file, such as `hierseg train` writes")
        return {
            "method": self.method.value,
            "model": model,
            "diameter": self.diameter.value or None,
        }

    def _channel_names(self, _: object) -> list[str]:
        layer = self.image.value
        return [] if layer is None else channel_names(layer, self._viewer.layers)

    def _offer_a_volume(self) -> None:
        layer = self.image.value
        self.volume.enabled = layer is not None and layer.ndim > 2
        self.volume.value = layer is not None and is_z_stack(layer)

    def _offer_a_file(self) -> None:
        self.model_file.visible = self.model.value == OWN
