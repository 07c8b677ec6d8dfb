"""The slider page, in Chromium."""

import base64
import io
import re
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy import ndimage

from hierseg import Hierarchy
from hierseg.draw import OUTLINE, outlines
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
