"""Take the screenshots of docs/viewers.md. Needs Chromium, Playwright, napari and Xvfb."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import hierseg

PROJECT = Path(__file__).resolve().parents[2]
IMAGES = PROJECT / "docs" / "images"


def photograph_page():
    image = hierseg.read_image(PROJECT / "python/hierseg/samples/coffee.png")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 616, "height": 470})
        tab.set_content(hierseg.segment(image).to_html(image, title="Coffee", n_regions=20))
        tab.wait_for_selector("canvas[data-regions]")
        tab.screenshot(path=IMAGES / "page.jpg", quality=80)


def photograph_napari():
    with tempfile.TemporaryDirectory() as folder:
        screenshot = Path(folder, "napari.png")
        scenario = PROJECT / "tests" / "support" / "test_napari.py"
        subprocess.run(["xvfb-run", "-a", sys.executable, scenario, screenshot], check=True)
        Image.open(screenshot).convert("RGB").save(IMAGES / "napari.jpg", quality=70)


if __name__ == "__main__":
    photograph_page()
    photograph_napari()
