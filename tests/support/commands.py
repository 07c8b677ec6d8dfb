"""Running the command line on tiny images, quickly and in this process."""

from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import Image

from hierseg.cli import main
from hierseg.cli._workers import _attempt


def scene(seed):
    """Two blocks on a dark ground. The first is the same in all scenes."""
    image = np.random.default_rng(seed).integers(10, 20, (24, 32), np.uint8)
    image[4:14, 4:14], image[14:21, 18 + seed % 4 : 29] = 220, 60
    return image


def save(path, image):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)


def without_workers(monkeypatch):
    """Do a batch's jobs one by one, where a test can interfere with them."""
    monkeypatch.setattr(
        "hierseg.cli._batch.run_in_workers",
        lambda call, jobs, _: ((job, _attempt(call, job)) for job in jobs),
    )


def invoke(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def run(line, status=0):
    result = invoke(line)
    assert result.exit_code == status, result.output
    return result.output


def contents(folder="."):
    """Return the bytes of each file below a folder, apart from hierseg's record."""
    files = (path for path in Path(folder).rglob("*") if ".hierseg" not in path.parts)
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in files if path.is_file()
    }
