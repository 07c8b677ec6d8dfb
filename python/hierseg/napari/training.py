"""The buttons that close the loop: train on what was corrected or painted, and segment a folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui import widgets
from napari.qt.threading import create_worker

from hierseg.model import as_model, leaves_kind_open
from hierseg.napari import processes
from hierseg.napari.history import Level
from hierseg.napari.layers import Plane, channel_names
from hierseg.napari.session import Session
from hierseg.napari.settings import OWN, Settings

WHOLE, CORRECTIONS, NONE = "the corrected result", "only the corrections", "none"


class TrainingDialog(widgets.Dialog):
    """Asks what to learn from."""

    def __init__(self, layers: list[str], *, has_session: bool) -> None:
        choices = [WHOLE, CORRECTIONS] * has_session + layers
        if not choices:
            raise ValueError("segment and correct the image, or paint some objects in a layer")
        self.source = widgets.ComboBox(choices=choices, label="learn from")
        self.is_complete = widgets.CheckBox(text="every object in the layer is labelled")
        self.strokes = widgets.ComboBox(choices=[NONE, *layers], label="background strokes")
        super().__init__(widgets=[self.source, self.is_complete, self.strokes])
        self.native.setWindowTitle("Train")
        self.source.changed.connect(self._offer_what_applies)
        self._offer_what_applies()

    def _offer_what_applies(self) -> None:
        self.is_complete.enabled = self.source.value not in (WHOLE, CORRECTIONS)


class Training:
    """Both work in the background, and `tell` how it went."""

    def __init__(
        self,
        viewer: napari.Viewer,
        settings: Settings,
        on_show: Callable[[], tuple[Session, Level] | None],
        voxel_size: Callable[[], dict[str, Any]],
        tell: Callable[[str], object],
    ) -> None:
        self._viewer, self._settings, self._on_show, self._tell = viewer, settings, on_show, tell
        self._voxel_size = voxel_size
        self.train = widgets.PushButton(text="Train…")
        self.folder = widgets.PushButton(text="Segment folder…")
        self.train.changed.connect(self._train)
        self.folder.changed.connect(self._segment_folder)

    def _train(self) -> None:
        layers = [x.name for x in self._viewer.layers[::-1] if isinstance(x, napari.layers.Labels)]
        dialog = TrainingDialog(layers, has_session=self._on_show() is not None)
        dialog.native.setParent(self.train.native, dialog.native.windowFlags())  # for the theme
        if not dialog.exec():
            return
        plane, labels, partial = self._lesson(dialog)
        strokes = None if dialog.strokes.value == NONE else self._over(plane, dialog.strokes.value)
        base = self._settings.keywords()["model"] or "auto"
        path = widgets.show_file_dialog("w", caption="Save model", filter="Model (*.npz)")
        if not path:
            return
        arguments = {"images": plane.image, "ground_truth": labels, "truth_kind": "labels"}
        arguments |= {"base": base, "partial": partial, "background": strokes}
        if plane.ndim == 3:
            arguments["spacing"] = self._voxel_size().get("spacing")

        def adopt(summary: str) -> None:
            self._settings.model_file.value, self._settings.model.value = Path(path), OWN
            self._tell(f"{summary}. Segment now uses {Path(path).name}.")

        self._start(self.train, "Training", lambda: processes.train_apart(path, arguments), adopt)

    def _lesson(self, dialog: TrainingDialog) -> tuple[Plane, Any, bool]:
        """Return the image, its labels, and whether they are partial."""
        source, shown = dialog.source.value, self._on_show()
        if shown is None or source not in (WHOLE, CORRECTIONS):
            plane = self._settings.plane()
            return plane, self._over(plane, source), not dialog.is_complete.value
        session, level = shown
        if source == CORRECTIONS:
            return session.plane, session.hierarchy, True
        return session.plane, session.hierarchy.paint(level.table(session.hierarchy)), False

    def _over(self, plane: Plane, name: str) -> Any:
        """Copy the slice of a label layer that lies over a plane."""
        data = self._viewer.layers[name].data
        is_stack = (
            data.ndim == len(plane.index) + plane.ndim and np.prod(data.shape[: -plane.ndim]) > 1
        )
        return np.array(data[plane.index] if is_stack else data).squeeze()

    def _segment_folder(self) -> None:
        command, options = self._command()
        images = widgets.show_file_dialog("d", caption="Folder of images")
        if not (output := images and widgets.show_file_dialog("d", caption="Folder for results")):
            return

        def work() -> str:
            # The command line guards earlier results, and goes on after a bad image.
            processes.run("hierseg", command, f"--output={output}", *options, "--", str(images))
            return f"The results are in {output}."

        self._start(self.folder, "Segmenting the folder", work, self._tell)

    def _command(self) -> tuple[str, list[str]]:
        """Return the subcommand and the options that do what the controls say."""
        keywords, shown = self._settings.keywords(), self._on_show()
        level = shown[1] if shown else Level(1, None, 0)
        if leaves_kind_open(keywords["model"]):
            has_objects = level.min_score is not None or keywords["diameter"] is not None
        else:
            has_objects = as_model(keywords["model"]).kind == "objects"
        if has_objects := has_objects and keywords["method"] == "learned":
            keywords |= {"method": None, "min-score": level.min_score}
        keywords |= {"min-area": level.min_area or None, "bands": self._bands()}
        if size := self._voxel_size():
            keywords["pixel-size"] = "x".join(map(str, size["spacing"])) + (size["unit"] or "")
        options = [f"--{name}={value}" for name, value in keywords.items() if value is not None]
        if self._settings.volume.enabled:  # a stack is on show
            options.append("--volume" if self._settings.volume.value else "--no-volume")
        return "objects" if has_objects else "segment", options

    def _bands(self) -> str | None:
        """Number the chosen channels as the layer's file does."""
        if (layer := self._settings.image.value) is None:
            return None
        layers, chosen = self._viewer.layers, list(self._settings.channels.value)
        names = channel_names(layer, layers)
        if not layer.rgb:  # layers from other files are other images
            names = [name for name in names if layers[name].source.path == layer.source.path]
            chosen = chosen or [layer.name]
        if set(chosen) - set(names):
            raise ValueError("the chosen channels must come from one file, as a folder's do")
        return ",".join(str(names.index(x)) for x in chosen) if chosen and len(names) > 1 else None

    def _start(
        self,
        button: widgets.PushButton,
        title: str,
        work: Callable[[], str],
        adopt: Callable[[str], object],
    ) -> None:
        def release() -> None:
            button.enabled = True

        button.enabled = False
        self._tell(f"{title}…")
        create_worker(
            work,
            _connect={
                "returned": adopt,
                "errored": lambda error: self._tell(f"Not done: {error}."),
                "finished": release,
            },
            _progress={"desc": title},
        )
