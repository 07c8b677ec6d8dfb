"""The dock widget: segment a layer, slide through the levels, and steer with scribbles."""

import math
from typing import Any

import hierseg
from hierseg._base.extras import needs_extra
from hierseg.hierarchy import Hierarchy
from hierseg.methods.registry import METHODS
from hierseg.napari.layers import Plane, plane_on_show
from hierseg.napari.session import Session

with needs_extra("napari"):
    import napari
    from magicgui import widgets
    from napari.qt.threading import create_worker

_SLIDER_STEPS = 1000


class HierarchyWidget(widgets.Container[widgets.Widget]):
    """The controls, which act on the hierarchy that was made last."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self._viewer = napari_viewer
        self._sessions: list[Session] = []  # earlier ones still answer their own scribbles

        self.image: Any = widgets.create_widget(annotation=napari.layers.Image, label="image")
        self.method = widgets.ComboBox(choices=list(METHODS), label="method")
        self.segment = widgets.PushButton(text="Segment")
        self.level = widgets.Slider(max=_SLIDER_STEPS, readout=False, label="level")
        self.regions = widgets.SpinBox(min=1, label="regions")
        self.min_area = widgets.SpinBox(max=10**9, step=10, label="least area")
        self.scribble = widgets.PushButton(text="Paint scribbles")
        self.save = widgets.PushButton(text="Save hierarchy…")
        self._steering: list[widgets.Widget] = [
            self.level,
            self.regions,
            self.min_area,
            self.scribble,
            self.save,
        ]
        super().__init__(widgets=[self.image, self.method, self.segment, *self._steering])
        for control in self._steering:
            control.enabled = False

        self.segment.changed.connect(self._start)
        self.level.changed.connect(self._slide)
        self.regions.changed.connect(self._type)
        self.min_area.changed.connect(self._show_level)
        self.scribble.changed.connect(self._start_painting)
        self.save.changed.connect(self._save)

    def _start(self) -> None:
        if self.image.value is None:
            raise ValueError("there is no image layer; open an image first")
        plane, method = plane_on_show(self.image.value, self._viewer.dims), self.method.value
        self.segment.enabled = False
        create_worker(
            lambda: (plane, hierseg.segment(plane.image, method=method)),
            _connect={"returned": self._adopt, "finished": self._allow_segmenting},
            _progress={"desc": f"Segmenting {plane.name}"},
        )

    def _allow_segmenting(self) -> None:
        self.segment.enabled = True

    def _adopt(self, result: tuple[Plane, Hierarchy]) -> None:
        plane, hierarchy = result
        if self._sessions:
            self._sessions[-1].hide()
        self._sessions.append(Session(self._viewer, plane, hierarchy))
        with self.regions.changed.blocked():
            self.regions.max = max(hierarchy.n_basins, 1)
            self.regions.value = int(hierarchy.cut_table().max(initial=1))
        for control in self._steering:
            control.enabled = True
        self._type()

    # The slider is logarithmic, because the coarse levels are the few that matter most.

    def _slide(self) -> None:
        with self.regions.changed.blocked():
            self.regions.value = round(self.regions.max ** (self.level.value / _SLIDER_STEPS))
        self._show_level()

    def _type(self) -> None:
        share = math.log(self.regions.value, max(self.regions.max, 2))
        with self.level.changed.blocked():
            self.level.value = round(share * _SLIDER_STEPS)
        self._show_level()

    def _show_level(self) -> None:
        self._sessions[-1].show_level(self.regions.value, self.min_area.value)

    def _start_painting(self) -> None:
        self._sessions[-1].start_painting()

    def _save(self) -> None:
        path = widgets.show_file_dialog("w", caption="Save hierarchy", filter="Hierarchy (*.npz)")
        if path:
            self._sessions[-1].hierarchy.save(path)
