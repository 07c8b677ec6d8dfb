"""The page, in Chromium."""

import base64
import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy import ndimage

from hierseg import Hierarchy, read_image
from hierseg.draw import OUTLINE, outlines
from hierseg.regions import region_table
from hierseg.tree import Tree
from hierseg.viewer import notebook_html, to_html
from strategies import hierarchy_of

RNG = np.random.default_rng(0)
LANDSCAPE = ndimage.uniform_filter(RNG.random((60, 90)), 5)
HIERARCHY = hierarchy_of(LANDSCAPE)
PHOTO = (np.clip(1.5 * LANDSCAPE - 0.25, 0, 1) * 255).astype(np.uint8)
AWKWARD_TITLE = '</title></h1><script>document.body.remove()</script> "$data" &amp; été.png'


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or pytest.skip("needs chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page from a file; afterwards, check that it fetched nothing and raised nothing."""
    tab, trouble = browser.new_page(), []
    tab.on("dialog", lambda dialog: dialog.accept())  # on leaving corrections that are not saved
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    tab.on("request", lambda request: request.url.startswith("http") and trouble.append(request))

    def open_page(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        tab.goto((tmp_path / "page.html").as_uri())
        tab.frames[-1].wait_for_selector("canvas[data-regions]")
        return tab.frames[-1]

    yield open_page
    tab.close()
    assert not trouble


def canvas(page):
    encoded = page.eval_on_selector("canvas", "canvas => canvas.toDataURL()").partition(",")[2]
    return np.array(Image.open(io.BytesIO(base64.b64decode(encoded))))[..., :3]


def assert_shows(page, labels):
    assert_array_equal((canvas(page) == OUTLINE).all(axis=2), outlines(labels))
    assert page.input_value("#count") == str(labels.max())


def test_controls_show_the_same_levels_as_cut(visit):
    page = visit(to_html(HIERARCHY, PHOTO))
    assert_shows(page, HIERARCHY.cut())
    for position, n_regions in [("0", 1), ("1000", HIERARCHY.n_basins)]:
        page.fill("#slider", position)
        assert_shows(page, HIERARCHY.cut(n_regions=n_regions))
    page.fill("#count", "7")
    assert_shows(page, HIERARCHY.cut(n_regions=7))
    page.press("#slider", "ArrowRight")
    assert_shows(page, labels := HIERARCHY.cut(n_regions=8))

    page.uncheck("#outlines")
    assert np.abs(canvas(page)[..., 0].astype(int) - PHOTO).mean() < 3
    page.check("#fill")
    assert np.abs(canvas(page)[..., 0] - ndimage.mean(PHOTO, labels, labels)).max() < 2


def test_large_hierarchies_lose_only_their_finest_levels(visit, monkeypatch):
    monkeypatch.setattr("hierseg.viewer.page.MAX_REGIONS", 20)
    page = visit(to_html(HIERARCHY, PHOTO, n_regions=5, max_side=45))
    assert_shows(page, HIERARCHY.cut(n_regions=5)[::2, ::2])
    page.fill("#slider", "1000")
    assert_shows(page, HIERARCHY.cut(n_regions=20)[::2, ::2])


def test_islands_stay_apart_and_masked_values_stay_out(visit):
    mask = np.ones(PHOTO.shape, bool)
    mask[:, 40:50] = False
    hierarchy = hierarchy_of(LANDSCAPE, mask)
    html = to_html(hierarchy, np.where(mask, LANDSCAPE, np.nan))
    assert html == to_html(hierarchy, np.where(mask, LANDSCAPE, 0.9))
    page = visit(html)
    page.fill("#slider", "0")
    assert_shows(page, hierarchy.cut(n_regions=2))


@pytest.mark.parametrize("n_basins", [0, 1])
def test_hierarchies_without_joins(visit, n_basins):
    page = visit(to_html(Hierarchy(np.array([[n_basins]]), Tree(n_basins, np.int32([]), []))))
    assert page.input_value("#count") == str(n_basins)


def test_title_stays_text(visit):
    page = visit(to_html(HIERARCHY, title=AWKWARD_TITLE + "\udce9"))
    assert page.title() == page.text_content("h1") == AWKWARD_TITLE + "?"


def test_notebook_frame_works_without_an_image(visit):
    frame = visit(notebook_html(HIERARCHY))
    assert frame.parent_frame is not None
    frame.uncheck("#outlines")
    frame.fill("#count", "6")
    assert len(np.unique(canvas(frame).reshape(-1, 3), axis=0)) == 6


def test_image_of_another_shape_is_refused():
    with pytest.raises(ValueError, match=re.escape("image must have the image's shape (60, 90)")):
        to_html(HIERARCHY, PHOTO.T)


def point_at(page, pixel):
    """Return a pixel's position on the screen."""
    box = page.locator("#view").bounding_box()
    size = page.eval_on_selector("#view", "view => view.width")
    return box["x"] + (pixel[1] + 0.5) * box["width"] / size, box["y"] + (pixel[0] + 0.5) * box[
        "width"
    ] / size


def click(page, *pixels):
    for pixel in pixels:
        page.page.mouse.click(*point_at(page, pixel))


def saved(page, button):
    with page.page.expect_download() as download:
        page.click(button)
    return download.value.path()


def assert_saves(page, labels, image, place=None):
    found = read_image(saved(page, "#saveLabels"))
    assert_array_equal(found, labels)
    table = pd.read_csv(saved(page, "#saveTable"))
    expected = pd.DataFrame(region_table(labels, image, place=place))
    is_round = np.isclose(expected["major_axis"], expected["minor_axis"])
    for frame in (table, expected):  # an axis turned by half a circle is the same
        frame["orientation"] = np.sin(2 * frame["orientation"]) * ~is_round
    pd.testing.assert_frame_equal(table, expected, check_like=True, check_dtype=False, atol=1e-5)
    return found


def neighbours(labels):
    row, column = np.argwhere(
        (labels[:, :-1] != labels[:, 1:]) & (labels[:, 1:] * labels[:, :-1] > 0)
    )[0]
    return (row, column), (row, column + 1)


def test_corrections_by_click_reach_the_saved_labels_and_table(visit):
    hierarchy = HIERARCHY.with_pixel_size((0.3, 0.5), "um")
    page = visit(hierarchy.to_html(PHOTO, n_regions=30))
    page.select_option("#tool", "merge")
    click(page, (0, 0), (59, 89))
    assert "do not touch" in page.text_content("#note")
    click(page, *(pair := neighbours(hierarchy.cut(n_regions=30))))
    merged = hierarchy.merge(*pair, n_regions=30)
    assert_shows(page, merged.cut(n_regions=29))
    page.select_option("#tool", "discard")
    click(page, (30, 45))
    corrected = merged.discard((30, 45), n_regions=29)
    found = assert_saves(page, corrected.cut(n_regions=28), PHOTO, hierarchy.place)
    assert (found.spacing, found.unit) == (pytest.approx((0.3, 0.5)), "um")
    page.fill("#count", "50")
    assert_shows(page, corrected.cut(n_regions=50))
    page.click("#undo")
    assert_shows(page, merged.cut(n_regions=29))


def test_objects_of_a_reduced_image_are_saved_at_full_size(visit, monkeypatch):
    monkeypatch.setattr("hierseg.viewer.page.MAX_REGIONS", 5)  # coarser than the objects
    scores = np.random.default_rng(0).random(len(HIERARCHY.parents)) * 0.7
    scored = Hierarchy(HIERARCHY.basins, HIERARCHY.tree.with_attributes({"score": scores}))
    objects = scored.objects()
    page = visit(to_html(scored, PHOTO, objects=scored.object_nodes(), max_side=45))
    assert page.text_content("#summary") == f"{objects.max()} objects"
    page.select_option("#tool", "discard")
    click(page, pixel := np.argwhere(objects[::2, ::2] == 3)[0])
    assert_saves(page, scored.discard(2 * pixel, min_score=0.5).objects(), PHOTO)
    page.uncheck("#showObjects")
    page.click("#undo")
    page.fill("#count", "4")
    assert_shows(page, scored.cut(n_regions=4)[::2, ::2])
    assert not visit(to_html(scored, PHOTO, max_side=20)).is_visible("#saveLabels")


def test_pointing_measures_after_zoom_and_pan_and_units_stay_text(visit):
    unit = "=</script><b>"
    page = visit(HIERARCHY.with_pixel_size(2, unit).to_html(PHOTO, n_regions=9))
    mouse, start = page.page.mouse, point_at(page, (20, 30))
    mouse.move(*start)
    mouse.wheel(0, -400)
    page.wait_for_function("() => document.getElementById('view').getBoundingClientRect().top < 0")
    assert point_at(page, (20, 30)) == pytest.approx(start, abs=2)
    mouse.down()
    mouse.move(start[0] + 50, start[1] + 30)
    mouse.up()
    assert point_at(page, (20, 30)) == pytest.approx(np.add(start, (50, 30)), abs=2)
    mouse.move(*point_at(page, (21, 30)))
    labels = HIERARCHY.cut(n_regions=9)
    assert f"area{4 * (labels == labels[21, 30]).sum()} {unit}²" in page.text_content("#tip")
    assert set(pd.read_csv(saved(page, "#saveTable"))["unit"]) == {f"./{unit}"}


def test_contrast_stretches_the_image(visit):
    page = visit(to_html(HIERARCHY, PHOTO))
    page.uncheck("#outlines")
    before = canvas(page).astype(int)
    page.fill("#black", "100")
    page.fill("#white", "151")
    assert_array_equal(canvas(page), np.clip(5 * (before - 100), 0, 255))
