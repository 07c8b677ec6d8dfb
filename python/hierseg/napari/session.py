"""One hierarchy in the viewer: the layers that show it and steer it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg.hierarchy import Hierarchy
from hierseg.napari.layers import Plane

_OPACITY = {"regions": 0.5, "objects": 0.45, "scribbles": 1.0}


class Session:
    """Adds layers of its own as they are needed, and adds them again if the user deletes them."""

    def __init__(self, viewer: Any, plane: Plane, hierarchy: Hierarchy) -> None:
        self.hierarchy = hierarchy
        self._viewer, self._plane = viewer, plane
        self._layers: dict[str, Any] = {}
        self._shown: dict[str, NDArray[Any]] = {}  # what each layer held when we filled it

    def show_level(self, n_regions: int, min_area: int) -> None:
        labels = self.hierarchy.cut(n_regions=n_regions, min_area=min_area)
        self._fill("regions", labels).visible = True

    def start_painting(self) -> None:
        """Hand the user a brush, with the objects that its marks make shown beneath them."""
        if not self._has("scribbles"):
            blank = np.zeros(self.hierarchy.shape, np.int32)
            if self._has("objects") and self._layers["objects"].data.any():
                self._hand_over("objects")  # it is all that is left of the earlier scribbles
            self._fill("objects", blank)
            scribbles = self._fill("scribbles", blank)
            scribbles.brush_size = max(2, max(blank.shape) // 80)
            scribbles.events.paint.connect(self._spread_scribbles)
            scribbles.events.set_data.connect(self._spread_scribbles)  # on undo and redo
        self._layers["regions"].visible = False
        self._viewer.layers.selection.active = self._layers["scribbles"]
        self._layers["scribbles"].mode = "paint"

    def hide(self) -> None:
        """Make way for another session. The layers stay, as the user may have worked on them."""
        for role in filter(self._has, self._layers):
            self._layers[role].visible = False

    def _spread_scribbles(self) -> None:
        marks = np.asarray(self._layers["scribbles"].data).reshape(self.hierarchy.shape)
        active = self._viewer.layers.selection.active
        has_marks = np.logical_and(marks, self.hierarchy.basins).any()
        self._fill("objects", self.hierarchy.propagate(marks) if has_marks else marks * 0)
        if active is not None:
            self._viewer.layers.selection.active = active  # a new layer would take the brush

    def _has(self, role: str) -> bool:
        return role in self._layers and self._layers[role] in self._viewer.layers

    def _hand_over(self, role: str) -> None:
        """Leave a layer to the user for good."""
        layer = self._layers.pop(role)
        layer.name, layer.visible = f"{layer.name} (edited)", False

    def _fill(self, role: str, labels: NDArray[Any]) -> Any:
        """Show labels in a role's layer; in a new one, if the user has painted in that."""
        if self._has(role) and not np.array_equal(self._layers[role].data, self._shown[role]):
            self._hand_over(role)
        data = self._plane.as_layer_data(labels)
        self._shown[role] = data.copy()
        if self._has(role):
            self._layers[role].data = data
        else:
            self._layers[role] = self._viewer.add_labels(
                data,
                name=f"{self._plane.name} {role}",
                opacity=_OPACITY[role],
                **self._plane.placement,
            )
        return self._layers[role]
