"""``hierseg cluster-colors``: sort an image's pixels into colour classes."""

from pathlib import Path
from typing import Literal

import click

from hierseg._base.files import atomic_path
from hierseg.cli._options import EXISTING_FILE, output_option, prepare_outputs
from hierseg.cli._reading import Reading, reading_options
from hierseg.draw import draw_regions
from hierseg.io import write_labels, write_picture
from hierseg.methods.cluster_colors import cluster_colors


@click.command()
@click.argument("path", metavar="IMAGE", type=EXISTING_FILE)
@output_option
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
    classes: int | None,
    labeling: Literal["markov", "color"],
    n_bins: int | None,
    plot: bool,
    reading: Reading,
) -> None:
    """Sort pixels into colour classes, whose number is found from the histogram.

    Writes IMAGE.classes.png (the labels) and IMAGE.colors.png (each class in its mean colour).
    """
    labels, picture, chart = (
        output / f"{path.name}.{kind}.png" for kind in ("classes", "colors", "histogram")
    )
    prepare_outputs([labels, picture, *[chart] * plot], inputs=[path, reading.mask])
    image, options = reading.read(path)
    clusters = cluster_colors(image, labeling=labeling, n_bins=n_bins, **options)
    if classes is not None:
        clusters = clusters.merge(classes)
    if plot:
        with atomic_path(chart) as draft:
            clusters.plot().savefig(draft)
    write_labels(labels, clusters.labels)
    write_picture(picture, draw_regions(image, clusters.labels, fill="mean", color=None, **options))
    click.echo(f"{path}: {clusters.n_classes} {'class' if clusters.n_classes == 1 else 'classes'}")
