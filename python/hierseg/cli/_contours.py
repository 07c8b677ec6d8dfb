"""What ``active-contour`` and ``segment-motion`` share: the start, the options and the results."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools
from hierseg.cli._options import EXISTING_FILE, option_group, output_option, overwrite_option
from hierseg.cli._outputs import Claim, write_outputs
from hierseg.cli._reading import Reading
from hierseg.draw import draw_regions
from hierseg.io import read_mask, write_picture
from hierseg.methods.active_contour import (
    Animation,
    Contour,
    ContourOptions,
    box_mask,
    ellipse_mask,
)
from hierseg.picture import ImageOptions

Box = tuple[float, float, float, float]
Evolve = Callable[[NDArray[Any], Bools, ImageOptions, ContourOptions], Contour]

_FAILURES = {
    "vanished": "the contour vanished; start it closer to the object, or lower --smoothness",
    "filled": "the contour filled the image; start it closer to the object",
    "indistinct": "the two sides of the contour are alike; start it on the object",
}


@dataclass(frozen=True)
class ContourRun:
    """Where the user wants a contour started, how it is to move, and where the results go."""

    output: Path
    overwrite: bool
    ellipse: Box | None
    box: Box | None
    init: Path | None
    smoothness: float
    max_iter: int | None
    animate: bool

    def __post_init__(self) -> None:
        if sum(start is not None for start in (self.ellipse, self.box, self.init)) != 1:
            raise click.UsageError("give one of --ellipse, --box and --init")

    def run(self, evolve: Evolve, path: Path, reading: Reading, *others: Path | None) -> None:
        """Apply `evolve` to the image in `path` and write the results; `others` are inputs too."""
        mask, picture, film = (
            f"{path.name}.{kind}" for kind in ("mask.png", "contour.png", "contour.gif")
        )
        files, inputs = [mask, picture, *[film] * self.animate], [*others, self.init, reading.mask]
        claim = Claim(path.name, "contour", files, [path], inputs)
        with write_outputs(self.output, claim, overwrite=self.overwrite) as drafts:
            image, options = reading.read(path)
            shape = image.shape[:2]
            animation = Animation(image, **options) if self.animate else None
            steering = ContourOptions(
                smoothness=self.smoothness, max_iter=self.max_iter, callback=animation
            )
            contour = evolve(image, self._start(shape), options, steering)
            failure = _FAILURES.get(contour.status)
            if animation is not None:
                animation.save(drafts / film)  # of a failure too, to show what went wrong
            elif failure:
                raise click.ClickException(f"{path}: {failure}")
            if not failure:
                write_picture(drafts / mask, contour.mask * np.uint8(255))
                write_picture(drafts / picture, draw_regions(image, contour.mask, **options))
        if failure:
            raise click.ClickException(f"{path}: {failure}")
        ending = "converged" if contour.converged else "still moving"
        click.echo(
            f"{path}: {contour.mask.sum()} pixels, {ending} after {contour.n_iter} iterations"
        )

    def _start(self, shape: tuple[int, ...]) -> Bools:
        if self.init is not None:
            return read_mask(self.init)
        return (
            ellipse_mask(shape, self.ellipse) if self.ellipse else box_mask(shape, self.box or ())
        )


contour_options = option_group(
    "contour",
    ContourRun,
    output_option,
    overwrite_option,
    click.option(
        "--ellipse",
        type=(float,) * 4,
        metavar="TOP LEFT BOTTOM RIGHT",
        help="Start from the ellipse in this box.",
    ),
    click.option(
        "--box", type=(float,) * 4, metavar="TOP LEFT BOTTOM RIGHT", help="Start from this box."
    ),
    click.option("--init", type=EXISTING_FILE, help="Start from what is not black in this image."),
    click.option(
        "--smoothness",
        type=float,
        default=1.0,
        show_default=True,
        help="The weight of the contour's length.",
    ),
    click.option(
        "--max-iter",
        type=click.IntRange(min=1),
        metavar="N",
        help="Stop after N iterations.  [default: the image's longer side, at least 200]",
    ),
    click.option("--animate", is_flag=True, help="Also write the evolution as a GIF."),
)
