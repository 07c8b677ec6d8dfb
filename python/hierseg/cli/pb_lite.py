"""``hierseg pb-lite``: an edge map from local cues, or from one of its baselines."""

from collections.abc import Callable
from pathlib import Path

import click
import numpy as np

from hierseg._base.types import Floats
from hierseg.cli._options import EXISTING_FILE, output_option, prepare_outputs
from hierseg.cli._reading import Reading, reading_options
from hierseg.io import write_picture
from hierseg.methods.baselines import canny, sobel
from hierseg.methods.pb_lite import pb_lite

_DETECTORS: dict[str, Callable[..., Floats]] = {"pb-lite": pb_lite, "canny": canny, "sobel": sobel}


@click.command()
@click.argument("paths", metavar="IMAGE...", nargs=-1, required=True, type=EXISTING_FILE)
@output_option
@click.option(
    "--detector",
    type=click.Choice(list(_DETECTORS)),
    default="pb-lite",
    show_default=True,
    help="pb-lite, or one of its baselines.",
)
@reading_options
def command(paths: tuple[Path, ...], output: Path, detector: str, reading: Reading) -> None:
    """Write each image's edge map as an 8-bit PNG of the same stem, for `hierseg evaluate`."""
    sources: dict[str, Path] = {}
    for path in paths:
        # Some file systems take names that differ only in case for one.
        if (rival := sources.setdefault(path.stem.casefold(), path)) != path:
            raise ValueError(f"{rival} and {path} would have one result; give them separate runs")
    results = {path: output / f"{path.stem}.png" for path in paths}
    prepare_outputs(results.values(), inputs=[*paths, reading.mask])
    for path, result in results.items():
        image, options = reading.read(path)
        edges = _DETECTORS[detector](image, **options)
        write_picture(result, np.rint(edges * 255).astype(np.uint8))
        click.echo(f"{path}: {result}")
