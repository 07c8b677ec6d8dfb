"""Where the tests find the public datasets, which are not part of the project."""

import os
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
ROOT = Path(os.environ.get("HIERSEG_DATA", PROJECT.parent / "shared" / "data"))


def dataset(name):
    """Return a dataset's folder, or skip the calling test."""
    if not (ROOT / name).is_dir():
        pytest.skip(f"needs the dataset {name}; set HIERSEG_DATA to the folder that holds it")
    return ROOT / name
