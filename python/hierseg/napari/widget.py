"""The dock widget: segment a layer, move through the levels, correct, and measure."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import hierseg
from hierseg._base.extras import needs_extra
from hierseg._space import Place, place_of
from hierseg._space.units import split_length
from hierseg.export import write_csv
from hierseg.hierarchy import Hierarchy
from hierseg.hierarchy.objects import MIN_SCORE
from hierseg.napari.history import Level
from hierseg.napari.layers import Pixel, Plane
from hierseg.napari.session import Session
from hierseg.regions import Table

with needs_extra("napari"):
    import napari
    from magicgui import widgets
    from napari.qt.threading import create_worker
    from qtpy.QtCore import Qt
    from qtpy.QtWidgets import QLabel

    from hierseg.napari.clicks import Tool, stays_in_place
    from hierseg.napari.settings import Settings
    from hierseg.napari.table import TableView
    from hierseg.napari.training import Training

_SLIDER_STEPS = 1000


class HierarchyWidget(widgets.Container[widgets.Widget]):
    """The controls, which act on the hierarchy that was made last."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self._viewer = napari_viewer
        self._sessions: list[Session] = []  # earlier ones still answer their own scribbles
        self.settings, self.tool = Settings(napari_viewer), Tool()
        self.table_view: TableView | None = None

        self.segment = _button("Segment", self._start)
        self.objects = widgets.CheckBox(text="objects only")
        self.min_score = widgets.FloatSlider(value=MIN_SCORE, max=1, step=0.01, label="least score")
        self.level = widgets.Slider(max=_SLIDER_STEPS, readout=False, label="level")
        self.regions = widgets.SpinBox(min=1, label="regions")
        self.min_area = widgets.SpinBox(max=10**9, step=10, label="least area")
        self.undo = _button("Undo", self._undo)
        self.redo = _button("Redo", lambda: self._travel(self._session.history.redo))
        self.keep = _button("Next object", self._keep_selection)
        self.scribble = _button("Paint scribbles", self._start_painting)
        self.pixel_size = widgets.LineEdit(
            label="pixel size", tooltip="Such as 0.65 um, or 2 x 0.5 x 0.5 um"
        )
        self.table = _button("Show table", self._open_table)
        self.save_table = _button("Save table…", self._save_table)
        self.save = _button("Save hierarchy…", self._save)
        self.status = QLabel()
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.status.setWordWrap(True)
        self.status.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.status.setMinimumHeight(3 * self.status.fontMetrics().lineSpacing())
        self._steering: list[widgets.Widget] = [
            *(self.objects, self.min_score, self.level, self.regions, self.min_area),
            self.tool.choice,
            _row(self.undo, self.redo, self.keep),
            self.scribble,
            self.pixel_size,
            _row(self.table, self.save_table, self.save),
        ]
        self.training = Training(
            napari_viewer, self.settings, self._on_show, self._voxel_size, self.status.setText
        )
        self.actions = _row(self.segment, self.training.train, self.training.folder)
        super().__init__(widgets=[*self.settings.controls, self.actions, *self._steering])
        self.native.layout().addWidget(self.status)
        self.min_score.visible = False
        for control in self._steering:
            control.enabled = False

        self.level.changed.connect(self._slide)
        self.regions.changed.connect(self._type)
        for setting in (self.objects, self.min_score, self.min_area):
            setting.changed.connect(self._show_level)
        self.tool.choice.changed.connect(self._take_tool)
        self.pixel_size.native.editingFinished.connect(self._fill_table)
        callbacks, on_press = napari_viewer.mouse_drag_callbacks, self._on_press
        callbacks.append(on_press)
        self.native.destroyed.connect(lambda: callbacks.remove(on_press))

    @property
    def _session(self) -> Session:
        return self._sessions[-1]

    def _on_show(self) -> tuple[Session, Level] | None:
        return (self._session, self._level) if self._sessions else None

    # Segmenting

    def _start(self) -> None:
        plane, keywords = self.settings.plane(), self.settings.keywords() | self._voxel_size()
        self.segment.enabled = False
        create_worker(
            lambda: (plane, hierseg.segment(plane.image, **keywords)),
            _connect={"returned": self._adopt, "finished": self._allow_segmenting},
            _progress={"desc": f"Segmenting {plane.name}"},
        )

    def _allow_segmenting(self) -> None:
        self.segment.enabled = True

    def _adopt(self, result: tuple[Plane, Hierarchy]) -> None:
        plane, hierarchy = result
        before = self._session if self._sessions else None
        self._sessions.append(Session(self._viewer, plane, hierarchy, self._fill_table))
        self._take_over_from(before)

    def _take_over_from(self, before: Session | None) -> None:
        hierarchy = self._session.hierarchy
        if before is not None:
            before.hide()
            if before.plane.layer is not self._session.plane.layer:
                self.pixel_size.value = ""  # it was another image's
        self.pixel_size.native.setPlaceholderText(_pixel_size_of(hierarchy))
        with self.objects.changed.blocked():
            self.objects.value = hierarchy.provenance.model_kind == "objects"
        for control in self._steering:
            control.enabled = True
        self._move_to(int(hierarchy.cut_table().max(initial=1)))

    # Levels. The slider is logarithmic, because the coarse ones are the few that matter most.

    @property
    def _level(self) -> Level:
        min_score = self.min_score.value if self.objects.value else None
        return Level(self.regions.value, min_score, self.min_area.value)

    def _move_to(self, n_regions: int) -> None:
        with self.regions.changed.blocked():
            self.regions.max = max(int(self._session.hierarchy.cut_table(threshold=-1).max()), 1)
            self.regions.value = min(max(n_regions, 1), self.regions.max)
        self._type()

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
        history, is_selecting = self._session.history, self.tool.choice.value == "select"
        self.min_score.visible = self.objects.value
        self.level.visible = self.regions.visible = not self.objects.value
        self.undo.enabled = any(len(session.history.done) > 1 for session in self._sessions)
        self.redo.enabled = bool(history.undone)
        self.keep.enabled = is_selecting and bool(history.now.inside)
        self.tool.reset()
        count = self._session.show(self._level, with_selection=is_selecting)
        noun = "object" if self.objects.value else "region"
        self.status.setText(f"{count} {noun}{'s' * (count != 1)}. {self.tool.hint}")

    # Clicks

    def _take_tool(self) -> None:
        if self.tool.choice.value != "look" and (active := self._viewer.layers.selection.active):
            active.mode = "pan_zoom"
        self._show_level()

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        active = viewer.layers.selection.active
        is_free = active is None or active.mode == "pan_zoom"  # and no brush has the mouse
        if is_free and self.tool.choice.value != "look" and self.visible:
            pixel, is_shifted = (
                self._session.plane.pixel_at(event.position),
                "Shift" in event.modifiers,
            )
            if not (yield from stays_in_place(event)):
                return
            if viewer.dims.ndisplay == 3:
                self.status.setText("Not done: click in a 2-D view, where a click has a depth.")
            elif pixel is not None:
                self._click(pixel, is_shifted)

    def _click(self, pixel: Pixel, is_shifted: bool) -> None:
        history = self._session.history
        try:
            step = self.tool.applied(history.now, pixel, self._level, is_shifted=is_shifted)
        except ValueError as error:
            self.status.setText(f"Not done: {error}.")
            return
        if step is None:
            self.status.setText(self.tool.hint)
        else:
            self._travel(lambda: history.add(step))

    def _keep_selection(self) -> None:
        history = self._session.history
        self._travel(lambda: history.add(history.now.with_selection_kept()))

    def _undo(self) -> None:
        """Take back a click, or else the segmentation that has hidden earlier clicks."""
        if len(self._session.history.done) > 1:
            self._travel(self._session.history.undo)
        else:
            self._take_over_from(self._sessions.pop())

    def _travel(self, move: Callable[[], None]) -> None:
        """Move through the history, and keep the other regions of the cut as they are."""
        before = self._session.history.now.extra_regions
        move()
        self._move_to(self.regions.value + self._session.history.now.extra_regions - before)

    def _start_painting(self) -> None:
        self.tool.choice.value = "look"
        self._session.start_painting()

    # Results

    def _typed_size(self, ndim: int, place: Place) -> dict[str, Any]:
        if not (typed := self.pixel_size.value.strip()):
            return {}
        return dict(zip(("spacing", "unit"), split_length(typed, ndim, place.depth), strict=True))

    def _voxel_size(self) -> dict[str, Any]:
        """Return the keywords for a size that was typed for the chosen volume: its proportions."""
        plane = self._session.plane if self._sessions else None
        if plane is None or plane.ndim != 3 or plane.layer is not self.settings.image.value:
            return {}
        return self._typed_size(3, place_of(plane.image)) if self.settings.volume.value else {}

    def _calibrated(self) -> Hierarchy:
        hierarchy = self._session.hierarchy
        typed = self._typed_size(len(hierarchy.shape), hierarchy.place)
        return hierarchy.with_pixel_size(**typed) if typed else hierarchy

    def _measure(self) -> Table:
        return self._session.measure(self._calibrated().place)

    def _open_table(self) -> None:
        if self.table_view is None:
            self.table_view = TableView(lambda *region: self._session.point_out(*region))
            self.table_view.destroyed.connect(self._forget_table)
            self._dock = self._viewer.window.add_dock_widget(
                self.table_view, name="Measurements", area="bottom"
            )
        self._dock.show()
        self.table_view.fill(self._measure())

    def _forget_table(self) -> None:
        self.table_view = None

    def _fill_table(self) -> None:
        if self.table_view is not None and self.table_view.isVisible():
            try:
                self.table_view.fill(self._measure())
            except ValueError as error:
                self.status.setText(f"The table is out of date: {error}.")

    def _save_table(self) -> None:
        table = self._measure()
        if path := widgets.show_file_dialog("w", caption="Save table", filter="Table (*.csv)"):
            write_csv(path, table)

    def _save(self) -> None:
        hierarchy = self._calibrated()
        path = widgets.show_file_dialog("w", caption="Save hierarchy", filter="Hierarchy (*.npz)")
        if path:
            hierarchy.save(path)


def _button(text: str, action: Callable[[], None]) -> widgets.PushButton:
    button = widgets.PushButton(text=text)
    button.changed.connect(lambda: action())
    return button


def _row(*buttons: widgets.Widget) -> widgets.Container[widgets.Widget]:
    row = widgets.Container(widgets=buttons, layout="horizontal", labels=False)
    row.margins = 0, 0, 0, 0
    return row


def _pixel_size_of(hierarchy: Hierarchy) -> str:
    if (spacing := hierarchy.place.spacing) is None:
        return "the map's" if hierarchy.place.is_on_map else "not known"
    sides = spacing if len(spacing) == 3 else dict.fromkeys(spacing)
    return f"{' x '.join(f'{step:g}' for step in sides)} {hierarchy.place.unit or ''}"
