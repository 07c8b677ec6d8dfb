"""What ``active-contour`` and ``segment-motion`` share: the start, the options and the results."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from hierseg._base.types import Bools
from hierseg.cli._options import EXISTING_FILE, option_group, prepare_outputs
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
Method = Callable[[NDArray[Any], Bools, ImageOptions, ContourOptions], Contour]

_FAILURES = {
    "vanished": "the contour vanished; start it closer to the object, or lower --smoothness",
    "filled": "the contour filled the image; start it closer to the object",
    "indistinct": "the two sides of the contour are alike; start it on the object",
}


@dataclass(frozen=True)
class ContourRun:
    """Where the user wants a contour started, and how it is to move."""

    ellipse: Box | None
    box: Box | None
    init: Path | None
    smoothness: float
    max_iter: int | None
    animate: bool

    def __post_init__(self) -> None:
        if sum(start is not None for start in (self.ellipse, self.box, self.init)) != 1:
            raise click.UsageError("give one of --ellipse, --box and --init")

    def run(
        self, method: Method, path: Path, output: Path, reading: Reading, *others: Path | None
    ) -> None:
        """Apply `method` to the image in `path` and write the results, sparing `others` too."""
        mask, picture, film = (
            output / f"{path.name}.{kind}" for kind in ("mask.png", "contour.png", "contour.gif")
        )
        inputs = [path, *others, self.init, reading.mask]
        prepare_outputs([mask, picture, *[film] * self.animate], inputs=inputs)
        image, options = reading.read(path)
        shape = image.shape[:2]
        animation = Animation(image, **options) if self.animate else None
        steering = ContourOptions(
            smoothness=self.smoothness, max_iter=self.max_iter, callback=animation
        )
        contour = method(image, self._start(shape), options, steering)
        if animation is not None:
            animation.save(film)
        if contour.status in _FAILURES:
            raise click.ClickException(f"{path}: {_FAILURES[contour.status]}")
        write_picture(mask, contour.mask * np.uint8(255))
        write_picture(picture, draw_regions(image, contour.mask, **options))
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
