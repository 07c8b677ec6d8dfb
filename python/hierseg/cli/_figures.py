"""The files that ``snap`` and ``apply-fragments`` write for an object."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hierseg.cli._jobs import Job
from hierseg.cli._results import PICTURE
from hierseg.draw import draw_regions
from hierseg.io import write_picture
from hierseg.picture import ImageOptions
from hierseg.snap import FigureGround

_FOLDERS = ("masks", "confidence", PICTURE.folder)


def figure_files(job: Job) -> list[str]:
    """List the mask, the confidence map and the picture."""
    return [f"{folder}/{job.name.as_posix()}.png" for folder in _FOLDERS]


def write_figure(
    result: FigureGround, job: Job, folder: Path, image: NDArray[Any] | None, options: ImageOptions
) -> str:
    """Write `figure_files` below `folder`, and describe the object. A picture needs `image`."""
    mask, confidence, picture = (folder / file for file in figure_files(job))
    write_picture(mask, result.mask * np.uint8(255))
    write_picture(confidence, np.rint(255 * result.confidence).astype(np.uint8))
    if image is not None:
        write_picture(picture, draw_regions(image, result.mask + 1, **options))
    return f"an object of {result.mask.sum()} pixels" if result.mask.any() else "no object"
