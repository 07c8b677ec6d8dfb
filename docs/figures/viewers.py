"""Take the screenshots of docs/viewers.md. Needs Chromium, Playwright, napari and Xvfb."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import hierseg

PROJECT = Path(__file__).resolve().parents[2]
IMAGES = PROJECT / "docs" / "images"


def photograph_page():
    data = Path(os.environ.get("HIERSEG_DATA", PROJECT.parent / "shared" / "data"))
    image = hierseg.read_image(data / "nuclei_dsb2018/val/images/fluo_98a463483f.png")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 760, "height": 560})
        hierarchy = hierseg.segment(image, model="objects")
        tab.set_content(hierarchy.to_html(image, title="Nuclei"))
        tab.wait_for_selector("canvas[data-regions]")
        tab.click("#zoomIn")
        box, table = tab.locator("#view").bounding_box(), hierarchy.object_table()
        centres = np.column_stack([table["column"], table["row"]]) / image.shape[1::-1]
        x, y = centres[np.abs(centres - 0.5).max(axis=1).argmin()]
        tab.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        tab.screenshot(path=IMAGES / "page.jpg", quality=80)


def photograph_napari():
    with tempfile.TemporaryDirectory() as folder:
        scenario = PROJECT / "tests" / "napari" / "test_napari.py"
        display = ["xvfb-run", "-a", "-s", "-screen 0 1280x1024x24"]
        subprocess.run([*display, sys.executable, scenario, folder], check=True)
        Image.open(Path(folder, "nuclei.png")).convert("RGB").save(
            IMAGES / "napari.jpg", quality=70
        )


if __name__ == "__main__":
    photograph_page()
    photograph_napari()
