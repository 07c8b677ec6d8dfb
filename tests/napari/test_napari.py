"""The plugin in a real napari window. The scenario runs in a process of its own, under Xvfb.

To see it: ``xvfb-run -a python tests/napari/test_napari.py screenshot.png``.
"""

import importlib.util
import itertools
import os
import shutil
import subprocess
import sys
import time
from importlib.resources import files

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hierseg


@pytest.mark.skipif(not importlib.util.find_spec("napari"), reason="needs napari")
@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs Xvfb")
def test_the_plugin_in_napari(tmp_path):
    screenshot = tmp_path / "screenshot.png"
    homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CONFIG", "CACHE", "DATA", "STATE")}
    command = ["xvfb-run", "-a", sys.executable, __file__, screenshot]
    subprocess.run(command, env=os.environ | homes, check=True)
    assert hierseg.read_image(screenshot).std() > 20


def open_plugin():
    import napari
    import npe2

    plugins = npe2.PluginManager.instance()
    plugins.discover()
    if "hierseg" not in plugins:  # in a checkout that is not installed
        plugins.register(npe2.PluginManifest.from_file(files("hierseg.napari") / "napari.yaml"))
    viewer = napari.Viewer()
    viewer.window.resize(1200, 720)
    return viewer, viewer.window.add_plugin_dock_widget("hierseg")[1]


def press_segment(widget):
    from qtpy.QtWidgets import QApplication

    widget.segment.native.click()
    while not widget.segment.enabled:
        QApplication.processEvents()
        time.sleep(0.01)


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
    press_segment(widget)
    regions = viewer.layers["cells regions"]
    assert_array_equal(regions.data[0], hierseg.segment(np.ma.masked_invalid(stack[1])).cut())
    assert_array_equal(regions.data_to_world((0, 7, 9)), layer.data_to_world((1, 7, 9)))
    widget.scribble.native.click()
    viewer.layers["cells scribbles"].paint((0, 20, 20), 7)
    assert_array_equal(viewer.layers["cells objects"].data[0], 7 * np.isfinite(stack[1]))
    viewer.layers["cells scribbles"].undo()
    assert not viewer.layers["cells objects"].data.any()


if __name__ == "__main__":
    viewer, widget = open_plugin()
    photo = slide_and_scribble(viewer, widget, sys.argv[1])
    segment_a_slice_of_a_placed_stack(viewer, widget, photo)
    viewer.close()
