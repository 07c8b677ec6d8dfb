"""The plugin in a real napari window. The scenario runs in a process of its own, under Xvfb.

For its screenshots: ``xvfb-run -a python tests/napari/test_napari.py FOLDER``.
"""

import importlib.util
import itertools
import os
import shutil
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hierseg

sys.path.append(str(Path(__file__).parents[1] / "support"))


@pytest.mark.skipif(not importlib.util.find_spec("napari"), reason="needs napari")
@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs Xvfb")
def test_the_plugin_in_napari(tmp_path):
    homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CONFIG", "CACHE", "DATA", "STATE")}
    command = ["xvfb-run", "-a", "-s", "-screen 0 1280x1024x24", sys.executable, __file__, tmp_path]
    subprocess.run(command, env=os.environ | homes, check=True)
    for screenshot in ("coffee.png", "nuclei.png"):
        assert hierseg.read_image(tmp_path / screenshot).std() > 20


def open_plugin():
    import napari
    import npe2

    plugins = npe2.PluginManager.instance()
    plugins.discover()
    if "hierseg" not in plugins:  # in a checkout that is not installed
        plugins.register(npe2.PluginManifest.from_file(files("hierseg.napari") / "napari.yaml"))
    viewer = napari.Viewer()
    viewer.window.resize(1200, 860)
    return viewer, viewer.window.add_plugin_dock_widget("hierseg")[1]


def press(button):
    from qtpy.QtWidgets import QApplication

    button.native.click()
    while not button.enabled:
        QApplication.processEvents()
        time.sleep(0.01)


def press_segment(widget):
    press(widget.segment)


def click_the_canvas(viewer):
    from qtpy.QtCore import Qt
    from qtpy.QtTest import QTest

    QTest.mouseClick(viewer.window._qt_viewer.canvas.native, Qt.MouseButton.LeftButton)


def slide_and_scribble(viewer, widget, screenshot):
    (photo,) = viewer.open_sample("hierseg", "coffee")
    hierarchy = hierseg.segment(photo.data)
    press_segment(widget)
    regions = viewer.layers["coffee regions"]
    assert_array_equal(regions.data, hierarchy.cut())
    widget.level.value = 1000
    assert regions.data.max() == widget.regions.value == hierarchy.n_basins
    widget.regions.value, widget.min_area.value = 12, 200
    assert_array_equal(regions.data, hierarchy.cut(n_regions=12, min_area=200))

    regions.paint((9, 9), 99)
    painted = regions.data.copy()
    widget.regions.value = 11
    widget.regions.value = 12
    assert_array_equal(viewer.layers["coffee regions (edited)"].data, painted)
    regions = viewer.layers["coffee regions"]
    assert_array_equal(regions.data, hierarchy.cut(n_regions=12, min_area=200))
    viewer.layers.remove("coffee regions (edited)")
    assert len(viewer.layers) == 2

    widget.scribble.native.click()
    scribbles, objects = viewer.layers["coffee scribbles"], viewer.layers["coffee objects"]
    assert viewer.layers.selection.active is scribbles
    strokes = {
        1: [(380, 20), (20, 20), (20, 130)],
        2: [(130, 240), (150, 340)],
        6: [(290, 370), (250, 360)],
        7: [(130, 195), (55, 260), (55, 330)],
        3: [(200, 110), (330, 170), (360, 280)],
        4: [(20, 480), (20, 580), (380, 580), (385, 450)],
    }
    for label, corners in strokes.items():
        with scribbles.block_history():
            for start, end in itertools.pairwise(corners):
                for point in np.linspace(start, end, 80):
                    scribbles.paint(point, label, refresh=False)
    assert_array_equal(objects.data, hierarchy.propagate(scribbles.data))
    scribbles.refresh()
    viewer.reset_view()
    viewer.screenshot(screenshot, canvas_only=False, flash=False)
    scribbles.undo()
    assert 4 not in objects.data
    scribbles.selected_label = 5
    click_the_canvas(viewer)
    assert 5 in objects.data
    objects.paint((9, 9), 99)
    with scribbles.block_history():  # as the mouse does
        scribbles.paint((300, 300), 8)
    assert 99 in viewer.layers["coffee objects (edited)"].data
    assert_array_equal(viewer.layers["coffee objects"].data, hierarchy.propagate(scribbles.data))
    assert viewer.layers.selection.active is scribbles

    viewer.layers.remove(regions)
    widget.regions.value = 3
    assert viewer.layers["coffee regions"].data.max() == 3
    return photo.data


def segment_a_slice_of_a_placed_stack(viewer, widget, photo):
    viewer.layers.clear()
    widget.min_area.value = 0
    stack = np.float32([photo[::8, ::8, band] for band in range(3)])
    stack[1, :5] = np.nan
    layer = viewer.add_image(stack, name="cells", scale=(5, 2, 2), translate=(10, 30, 40))
    viewer.dims.set_current_step(0, 1)
    widget.settings.model.value = "photo"
    press_segment(widget)
    regions, plane = viewer.layers["cells regions"], np.ma.masked_invalid(stack[1])
    assert_array_equal(regions.data[0], hierseg.segment(plane, model="photo").cut())
    assert_array_equal(regions.data_to_world((0, 7, 9)), layer.data_to_world((1, 7, 9)))
    widget.scribble.native.click()
    viewer.layers["cells scribbles"].paint((0, 20, 20), 7)
    assert_array_equal(viewer.layers["cells objects"].data[0], 7 * np.isfinite(stack[1]))
    viewer.layers["cells scribbles"].undo()
    assert not viewer.layers["cells objects"].data.any()


def click_on(viewer, layer, *pixels, shift=False):
    """Click with the mouse, wherever the camera shows these pixels."""
    from qtpy.QtCore import QPoint, Qt
    from qtpy.QtTest import QTest

    canvas = viewer.window._qt_viewer.canvas
    keys = Qt.KeyboardModifier.ShiftModifier if shift else Qt.KeyboardModifier.NoModifier
    for pixel in pixels:
        world = layer.data_to_world(pixel)[:-3:-1]
        x, y = canvas.view.scene.node_transform(canvas.view.canvas.scene).map(world)[:2]
        QTest.mouseClick(canvas.native, Qt.MouseButton.LeftButton, keys, QPoint(round(x), round(y)))


def segment_with_a_large_model(viewer, widget):
    from cell_scenes import nuclei

    viewer.layers.clear()
    settings = widget.settings
    settings.image.value = viewer.add_image(nuclei(side=56)[0], name="few")
    settings.model.value = "objects-large"
    press_segment(widget)
    assert viewer.layers["few regions"].data.max() == 4


def correct_and_measure_nuclei(viewer, widget, folder):
    from qtpy.QtCore import Qt
    from qtpy.QtWidgets import QApplication

    from walkthrough_scenes import nuclei

    viewer.layers.clear()
    channels = nuclei(1)[0]
    shown = {"name": ["DAPI", "GFP"], "colormap": ["gray", "green"], "scale": (0.65, 0.65)}
    dapi, gfp = viewer.add_image(channels, channel_axis=0, units="um", **shown)
    hierseg.Model.shipped("objects").save(own := folder / "own.npz")
    settings = widget.settings
    settings.image.value, settings.model.value, settings.model_file.value = gfp, "from a file", own
    settings.channels.value, settings.diameter.value = ["DAPI"], 20
    press_segment(widget)
    hierarchy = hierseg.segment(channels[0], diameter=20)
    regions, objects = viewer.layers["GFP regions"], hierarchy.objects()
    assert_array_equal(regions.data, objects)

    widget.table.native.click()
    QApplication.processEvents()
    viewer.reset_view()
    rows, table = widget.table_view.rows, hierarchy.object_table(channels[1])
    assert_allclose(rows.table["physical_area"], table["area"] * 0.65**2)
    assert_array_equal(rows.table["mean_GFP"], table["mean_0"])
    centres = np.column_stack([table["row"], table["column"]]).round().astype(int)
    first, second = centres[np.argsort(-table["area"])[:2]]
    halves = np.add(first, [(0, -5), (0, 5)])

    widget.tool.choice.value = "split"
    click_on(viewer, dapi, *halves)
    assert_array_equal(regions.data, (split := hierarchy.split(*halves)).objects())
    widget.tool.choice.value = "merge"
    click_on(viewer, dapi, centres[0], centres[-1])
    assert "do not touch" in widget.status.text()
    click_on(viewer, dapi, *halves)
    assert_array_equal(regions.data, objects)
    widget.undo.native.click()
    widget.tool.choice.value = "discard"
    click_on(viewer, dapi, second)
    assert_array_equal(regions.data, split.discard(second).objects())
    assert rows.rowCount() == objects.max()
    widget.undo.native.click()
    assert_array_equal(regions.data, split.objects())
    widget.redo.native.click()
    settings.model.value = "objects"
    QApplication.processEvents()
    viewer.screenshot(folder / "nuclei.png", canvas_only=False, flash=False)

    widget.pixel_size.value = "2 mm"
    paths = [folder / "table.csv", folder / "corrected.npz"]
    with mock.patch("magicgui.widgets.show_file_dialog", side_effect=paths):
        widget.save_table.native.click()
        widget.save.native.click()
    corrected = hierseg.Hierarchy.load(paths[1])
    assert [change.kind for change in corrected.corrections] == ["split", "discard"]
    saved = np.genfromtxt(paths[0], delimiter=",", names=True)["physical_area"]
    assert_array_equal(saved, 4 * corrected.object_table()["area"])
    widget.table_view.sortByColumn(1, Qt.SortOrder.DescendingOrder)
    widget.table_view.clicked.emit(rows.index(0, 0))
    assert regions.selected_label == saved.argmax() + 1
    viewer.reset_view()

    widget.tool.choice.value = "select"
    click_on(viewer, dapi, centres[5])
    click_on(viewer, dapi, centres[9], shift=True)
    mask = corrected.select([centres[5]], [centres[9]])
    assert_array_equal(viewer.layers["GFP selection"].data, mask)
    widget.keep.native.click()
    click_on(viewer, dapi, centres[9])
    assert viewer.layers["GFP selection"].data[*centres[[5, 9]].T].tolist() == [1, 2]
    assert rows.rowCount() == 2

    widget.tool.choice.value = "look"
    press_segment(widget)
    assert not regions.visible
    widget.undo.native.click()
    assert regions.visible
    assert_array_equal(regions.data, corrected.objects())


def correct_a_volume(viewer, widget, folder):
    from qtpy.QtWidgets import QApplication

    from volume_scenes import balls, save_imagej

    widget.tool.choice.value = "look"
    viewer.layers.clear()
    save_imagej(path := folder / "balls.tif", balls()[0])
    (layer,) = viewer.open(path, plugin="napari")
    widget.settings.model.value, widget.settings.diameter.value = "automatic", 0
    widget.settings.image.value = layer
    assert widget.settings.volume.value
    press_segment(widget)
    hierarchy, regions = hierseg.segment(hierseg.read_volume(path)), viewer.layers["balls regions"]
    assert_array_equal(regions.data, hierarchy.objects())
    widget.table.native.click()
    rows = widget.table_view.rows
    assert_allclose(rows.table["physical_volume"], rows.table["volume"] / 4)
    widget.table_view.clicked.emit(rows.index(rows.table["plane"].argmax(), 0))
    assert viewer.dims.current_step[0] in (16, 17)
    viewer.reset_view()
    viewer.dims.set_current_step(0, 6)
    widget.tool.choice.value = "merge"
    QApplication.processEvents()
    click_on(viewer, layer, (6, 14, 14), (6, 14, 35))
    assert_array_equal(regions.data, hierarchy.merge((6, 14, 14), (6, 14, 35)).objects())
    viewer.dims.ndisplay = 3
    viewer.camera.angles = 20, 30, 70
    QApplication.processEvents()
    viewer.screenshot(folder / "volume.png", canvas_only=False, flash=False)
    viewer.dims.ndisplay = 2
    widget.scribble.native.click()
    scribbles = viewer.layers["balls scribbles"]
    scribbles.paint((16, 15, 46), 1)
    scribbles.paint((16, 50, 58), 2)
    assert viewer.layers["balls objects"].data[[13, 0], 15, 46].tolist() == [1, 2]


def train_and_segment_a_folder(viewer, widget, folder):
    from cell_scenes import nuclei, some_of
    from hierseg.io import read_labels, write_picture
    from hierseg.napari import processes
    from hierseg.napari.training import TrainingDialog

    def briefly(path, arguments, train=processes.train_apart):
        assert_array_equal(arguments["background"], dim)
        assert (arguments["partial"], arguments["ground_truth"].max() > 0) == (True, True)
        return train(path, arguments | {"steps": 2})

    def answer(dialog):
        dialog.source.value, dialog.strokes.value = "outlines", "ground"
        dialog.native.grab().save(str(folder / "dialog.png"))
        return True

    viewer.layers.clear()
    image, bright, dim = nuclei()
    settings = widget.settings
    settings.image.value = viewer.add_image(image)
    settings.model.value, settings.diameter.value, widget.min_area.value = "automatic", 0, 0
    viewer.add_labels(some_of(bright, 10), name="outlines")
    viewer.add_labels(dim, name="ground")
    (images := folder / "images").mkdir()
    write_picture(images / "a.png", nuclei(1)[0])
    paths = [str(folder / name) for name in ("bright.npz", "images", "results")]
    with (
        mock.patch.object(TrainingDialog, "exec", answer),
        mock.patch("magicgui.widgets.show_file_dialog", side_effect=paths),
        mock.patch.object(processes, "train_apart", briefly),
    ):
        press(widget.training.train)
        assert "Segment now uses bright.npz" in widget.status.text(), widget.status.text()
        viewer.screenshot(folder / "trained.png", canvas_only=False, flash=False)
        press(widget.training.folder)
    own = hierseg.segment(nuclei(1)[0], model=paths[0]).objects()
    assert_array_equal(read_labels(folder / "results/labels/a.png"), own)
    assert hierseg.Model.load(paths[0]).base == hierseg.Model.shipped("objects").fingerprint


def train_on_a_volume_and_segment_a_folder(viewer, widget, folder):
    """The file names neither depth nor size, so the controls must say all."""
    import tifffile

    from hierseg.napari import processes
    from hierseg.napari.training import CORRECTIONS, TrainingDialog
    from volume_scenes import SPACING, balls

    def briefly(path, arguments, train=processes.train_apart):
        assert (arguments["images"].shape, arguments["spacing"]) == (volume.shape, SPACING)
        return train(path, arguments | {"steps": 2})

    def answer(dialog):
        dialog.source.value = sources.pop()
        return True

    viewer.layers.clear()
    (stacks := folder / "stacks").mkdir()
    (volume, truth), sources = balls(), [CORRECTIONS, "outlines"]
    tifffile.imwrite(stacks / "a.tif", volume, photometric="minisblack")
    settings = widget.settings
    (settings.image.value,) = viewer.open(stacks / "a.tif", plugin="napari")
    settings.model.value, settings.volume.value, widget.tool.choice.value = (
        "automatic",
        True,
        "look",
    )
    press_segment(widget)
    widget.pixel_size.value = "1x0.5x0.5 um"
    press_segment(widget)
    viewer.add_labels(truth * (np.arange(24) % 5 == 1)[:, None, None], name="outlines")
    paths = [str(folder / name) for name in ("balls.npz", "stacks", "solids", "none.npz")]
    with (
        mock.patch.object(TrainingDialog, "exec", answer),
        mock.patch("magicgui.widgets.show_file_dialog", side_effect=paths),
        mock.patch.object(processes, "train_apart", briefly),
    ):
        press(widget.training.train)
        assert "Segment now uses balls.npz" in widget.status.text(), widget.status.text()
        press(widget.training.folder)
        assert "The results are in" in widget.status.text(), widget.status.text()
        press(widget.training.train)
        assert "labels nothing" in widget.status.text(), widget.status.text()
    found = hierseg.read_volume(folder / "solids/labels/a.tif")
    assert (found.spacing, found.max()) == (SPACING, 5)
    assert_array_equal(found, hierseg.segment(volume, model=paths[0], spacing=SPACING).objects())
    widget.pixel_size.value = ""


if __name__ == "__main__":
    viewer, widget = open_plugin()
    photo = slide_and_scribble(viewer, widget, Path(sys.argv[1], "coffee.png"))
    segment_a_slice_of_a_placed_stack(viewer, widget, photo)
    correct_and_measure_nuclei(viewer, widget, Path(sys.argv[1]))
    correct_a_volume(viewer, widget, Path(sys.argv[1]))
    if importlib.util.find_spec("torch"):
        train_on_a_volume_and_segment_a_folder(viewer, widget, Path(sys.argv[1]))
        train_and_segment_a_folder(viewer, widget, Path(sys.argv[1]))
        segment_with_a_large_model(viewer, widget)
    viewer.close()
