"""``hierseg active-contour``: outline one object from a rough start."""

from pathlib import Path

import click

from hierseg.cli._contours import ContourRun, contour_options
from hierseg.cli._options import EXISTING_FILE
from hierseg.cli._reading import Reading, reading_options
from hierseg.methods.active_contour import active_contour


@click.command()
@click.argument("path", metavar="IMAGE", type=EXISTING_FILE)
@contour_options
@reading_options
def command(path: Path, contour: ContourRun, reading: Reading) -> None:
    """Outline an object whose grey levels or colours are unlike the rest.

    Writes IMAGE.mask.png (white on the object) and IMAGE.contour.png (its outline).
    """
    contour.run(
        lambda image, start, options, steering: active_contour(image, start, **options, **steering),
        path,
        reading,
    )
