"""``hierseg segment-motion``: outline what moves between two frames."""

from pathlib import Path
from typing import Literal

import click

from hierseg.cli._contours import ContourRun, contour_options
from hierseg.cli._options import EXISTING_FILE
from hierseg.cli._reading import Reading, reading_options
from hierseg.io import read_image
from hierseg.methods.motion import segment_motion


@click.command()
@click.argument("frame1", type=EXISTING_FILE)
@click.argument("frame2", type=EXISTING_FILE)
@contour_options
@click.option(
    "--features",
    type=click.Choice(["flow", "flow+grey"]),
    default="flow",
    show_default=True,
    help="What must differ between the object and the rest.",
)
@click.option("--flow", type=EXISTING_FILE, help="Your own flow, as an (H, W, 2) .npy file.")
@click.option(
    "--snap/--no-snap",
    default=True,
    show_default=True,
    help="Mend the contour with the first frame's regions and colours.",
)
@reading_options
def command(
    frame1: Path,
    frame2: Path,
    contour: ContourRun,
    features: Literal["flow", "flow+grey"],
    flow: Path | None,
    snap: bool,
    reading: Reading,
) -> None:
    """Outline an object that moves unlike the rest between two frames.

    Writes FRAME1.mask.png (white on the object) and FRAME1.contour.png (its outline).
    """
    contour.run(
        lambda image, start, options, steering: segment_motion(
            image,
            reading.read(frame2)[0],
            start,
            features=features,
            flow=None if flow is None else read_image(flow),
            snap=snap,
            **options,
            **steering,
        ),
        frame1,
        reading,
        frame2,
        flow,
    )
