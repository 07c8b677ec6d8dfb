"""``hierseg pb-lite``: an edge map from local cues, or from one of its baselines."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from hierseg._base.types import Floats
from hierseg.cli._batch import Batch, batch_options
from hierseg.cli._jobs import Job
from hierseg.cli._options import EXISTING_FILE
from hierseg.cli._outputs import Claim
from hierseg.cli._reading import Reading, reading_options
from hierseg.io import write_picture
from hierseg.methods.baselines import canny, sobel
from hierseg.methods.pb_lite import pb_lite

_DETECTORS: dict[str, Callable[..., Floats]] = {"pb-lite": pb_lite, "canny": canny, "sobel": sobel}


@dataclass(frozen=True)
class Detecting:
    """The `Task` of this command."""

    detector: str
    reading: Reading

    def claim(self, job: Job) -> Claim:
        return job.claim("edges", [f"{job.name}.png"], self.reading.mask)

    def __call__(self, job: Job, folder: Path) -> str:
        image, options = self.reading.read(job.source)
        edges = _DETECTORS[self.detector](image, **options)
        write_picture(folder / f"{job.name}.png", np.rint(edges * 255).astype(np.uint8))
        return f"{job.name}.png"


@click.command()
@click.argument("paths", metavar="IMAGE...", nargs=-1, required=True, type=EXISTING_FILE)
@batch_options
@click.option(
    "--detector",
    type=click.Choice(list(_DETECTORS)),
    default="pb-lite",
    show_default=True,
    help="pb-lite, or one of its baselines.",
)
@reading_options
def command(paths: tuple[Path, ...], batch: Batch, detector: str, reading: Reading) -> None:
    """Write each image's edge map as an 8-bit PNG of the same stem, for `hierseg evaluate`."""
    jobs = [Job(path, Path(path.stem)) for path in dict.fromkeys(paths)]
    batch.run(Detecting(detector, reading), jobs)
