"""``hierseg train``."""

from pathlib import Path

import click

from hierseg.benchmark.truth import TruthKind
from hierseg.cli._options import EXISTING_FOLDER, overwrite_option
from hierseg.cli._outputs import file_claim, write_outputs
from hierseg.cli._reading import Reading, image_options
from hierseg.training import train


@click.command()
@click.argument("images", type=EXISTING_FOLDER)
@click.argument("ground_truth", type=EXISTING_FOLDER)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The model file to write, such as cells.npz.",
)
@overwrite_option
@click.option(
    "--truth-kind",
    type=click.Choice(["auto", "labels", "membranes"]),
    default="auto",
    help="Whether the ground truth numbers the regions, or draws the lines that enclose them.",
)
@image_options
@click.option("--steps", type=click.IntRange(min=1), help="[default: by the amount of data]")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def command(
    images: Path,
    ground_truth: Path,
    output: Path,
    overwrite: bool,
    truth_kind: TruthKind,
    reading: Reading,
    steps: int | None,
    seed: int,
) -> None:
    """Fit a model to the IMAGES and their GROUND_TRUTH, two folders whose files pair up by name.

    Use the result with `hierseg segment --model`.
    """
    claim = file_claim(output, [images], [ground_truth])
    with write_outputs(output.parent, claim, overwrite=overwrite) as drafts:
        model = train(
            images,
            ground_truth,
            truth_kind=truth_kind,
            steps=steps,
            seed=seed,
            progress=True,
            bands=reading.bands,
            nodata=reading.nodata,
            alpha=reading.alpha,
            channel_axis=reading.channel_axis,
            value_range=reading.value_range,
        )
        model.save(drafts / output.name)
    click.echo(output)
