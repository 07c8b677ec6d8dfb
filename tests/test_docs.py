"""Run the Python examples of the manual."""

import re
import shutil

import pytest

from scenes import PHOTO
from shared_data import PROJECT

EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    shutil.copy(PHOTO, "photo.png")
    namespace = {"__name__": "example"}
    for number, example in enumerate(EXAMPLE.findall(page.read_text("utf-8")), 1):
        exec(compile(example, f"{page.name}, example {number}", "exec"), namespace)
