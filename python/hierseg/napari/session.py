"""One hierarchy in the viewer: the layers that show it and steer it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg._space import Place
from hierseg.hierarchy import Hierarchy
from hierseg.napari.history import History, Level, Step
from hierseg.napari.layers import Plane
from hierseg.regions import Table, region_table

_OPACITY = {"regions": 0.5, "selection": 0.6, "objects": 0.45, "scribbles": 1.0}


class Session:
    """Adds layers of its own as they are needed, and adds them again if the user deletes them."""

    def __init__(
        self, viewer: Any, plane: Plane, hierarchy: Hierarchy, on_change: Callable[[], None]
    ) -> None:
        self.plane, self.history = plane, History(Step(hierarchy))
        self._viewer, self._on_change = viewer, on_change
        self._layers: dict[str, Any] = {}
        self._shown: dict[str, NDArray[Any]] = {}  # what each layer held when we filled it
        self._result = "regions"  # the role of the layer that is measured
        self._last_spread: tuple[Hierarchy, NDArray[Any], NDArray[Any]] | None = None

    @property
    def hierarchy(self) -> Hierarchy:
        return self.history.now.hierarchy

    def show(self, level: Level, *, with_selection: bool) -> int:
        """Show a level, or the selection in its place. Return the level's number of regions."""
        table = level.table(self.hierarchy)
        self._result, other = (
            ("selection", "regions") if with_selection else ("regions", "selection")
        )
        labels = self.history.now.selection() if with_selection else self.hierarchy.paint(table)
        self._fill(self._result, labels).visible = True
        if self._has(other):
            self._layers[other].visible = False
        self._on_change()
        return int(table.max())

    def measure(self, place: Place) -> Table:
        """Measure the layer that was filled last, with whatever the user has painted in it."""
        labels = np.asarray(self._layers[self._result].data).reshape(self.hierarchy.shape)
        return region_table(labels, self.plane.measured, channel_axis=self.plane.ndim, place=place)

    def point_out(self, label: int, *centroid: float) -> None:
        layer = self._layers[self._result]
        layer.selected_label = int(label)
        position = self.plane.layer.data_to_world((*self.plane.index, *centroid))
        dims = self._viewer.dims
        dims.set_point(range(dims.ndim - len(position), dims.ndim), position)
        self._viewer.camera.center = [dims.point[axis] for axis in dims.displayed]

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
        for role in filter(self._has, ("regions", "selection")):
            self._layers[role].visible = False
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
        self._fill("objects", self._propagated(marks) if has_marks else marks * 0)
        if active is not None:
            self._viewer.layers.selection.active = active  # a new layer would take the brush
        self._result = "objects"
        self._on_change()

    def _propagated(self, marks: NDArray[Any]) -> NDArray[Any]:
        """Go on from the last result, unless a mark was taken back or the hierarchy corrected."""
        previous = None
        if self._last_spread is not None:
            hierarchy, earlier, labels = self._last_spread
            if hierarchy is self.hierarchy and ((earlier == marks) | (earlier == 0)).all():
                previous = labels
        labels = self.hierarchy.propagate(marks, previous=previous)
        self._last_spread = self.hierarchy, marks.copy(), labels.copy()
        return labels

    def _has(self, role: str) -> bool:
        return role in self._layers and self._layers[role] in self._viewer.layers

    def _hand_over(self, role: str) -> None:
        """Leave a layer to the user for good."""
        layer = self._layers.pop(role)
        layer.name, layer.visible = f"{layer.name} (edited)", False

    def _fill(self, role: str, labels: NDArray[Any]) -> Any:
        """Show labels in a role's layer; in a new one, if the user has painted in that."""
        data = self.plane.as_layer_data(labels)
        if self._has(role) and not np.array_equal(self._layers[role].data, self._shown[role]):
            if np.array_equal(data, self._shown[role]):
                return self._layers[role]
            self._hand_over(role)
        self._shown[role] = data.copy()
        if self._has(role):
            self._layers[role].data = data
        else:
            self._layers[role] = self._viewer.add_labels(
                data,
                name=f"{self.plane.name} {role}",
                opacity=_OPACITY[role],
                **self.plane.placement,
            )
            if role != "scribbles":
                self._layers[role].events.paint.connect(lambda _: self._on_change())
        return self._layers[role]
