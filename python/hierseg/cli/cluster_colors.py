"""``hierseg cluster-colors``: sort an image's pixels into colour classes."""

from pathlib import Path
from typing import Literal

import click

from hierseg.cli._options import EXISTING_FILE, output_option, overwrite_option
from hierseg.cli._outputs import Claim, write_outputs
from hierseg.cli._reading import Reading, reading_options
from hierseg.draw import draw_regions
from hierseg.io import write_labels, write_picture
from hierseg.methods.cluster_colors import cluster_colors


@click.command()
@click.argument("path", metavar="IMAGE", type=EXISTING_FILE)
@output_option
@overwrite_option
@click.option("--classes", type=click.IntRange(min=1), metavar="N", help="Merge down to N classes.")
@click.option(
    "--labeling",
    type=click.Choice(["markov", "color"]),
    default="markov",
    show_default=True,
    help="Let neighbours vote, or go by each pixel's colour alone.",
)
@click.option(
    "--bins",
    "n_bins",
    type=int,
    metavar="N",
    help="Bins a channel; more part closer colours.  [default: 32 for colour, 64 for grey]",
)
@click.option("--plot", is_flag=True, help="Also draw the histogram and its basins.")
@reading_options
def command(
    path: Path,
    output: Path,
    overwrite: bool,
    classes: int | None,
    labeling: Literal["markov", "color"],
    n_bins: int | None,
    plot: bool,
    reading: Reading,
) -> None:
    """Sort pixels into colour classes, whose number is found from the histogram.

    Writes IMAGE.classes.png (the labels) and IMAGE.colors.png (each class in its mean colour).
    """
    labels, picture, chart = (f"{path.name}.{k}.png" for k in ("classes", "colors", "histogram"))
    claim = Claim(path.name, "classes", [labels, picture, *[chart] * plot], [path], [reading.mask])
    with write_outputs(output, claim, overwrite=overwrite) as drafts:
        image, options = reading.read(path)
        clusters = cluster_colors(image, labeling=labeling, n_bins=n_bins, **options)
        if classes is not None:
            clusters = clusters.merge(classes)
        if plot:
            clusters.plot().savefig(drafts / chart)
        write_labels(drafts / labels, clusters.labels)
        colors = draw_regions(image, clusters.labels, fill="mean", color=None, **options)
        write_picture(drafts / picture, colors)
    click.echo(f"{path}: {clusters.n_classes} {'class' if clusters.n_classes == 1 else 'classes'}")
