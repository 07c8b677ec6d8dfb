"""``hierseg train``."""

from pathlib import Path
from typing import Any

import click

from hierseg._space import NOWHERE
from hierseg.benchmark.truth import TruthKind
from hierseg.cli._options import EXISTING_FILE, overwrite_option
from hierseg.cli._outputs import file_claim, write_outputs
from hierseg.cli._pixel_size import PixelSize
from hierseg.cli._reading import Reading, image_options
from hierseg.model import NAMES
from hierseg.training import train
from hierseg.training.fit import AUTOMATIC

_EXISTING = click.Path(exists=True, path_type=Path)


def _as_base(context: click.Context, option: click.Parameter, text: str) -> Any:
    if text == "none":
        return None
    return text if text in (AUTOMATIC, *NAMES) else EXISTING_FILE.convert(text, option, context)


def _as_background(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    is_number = text.removeprefix("-").isdecimal()
    return int(text) if is_number else _EXISTING.convert(text, option, context)


@click.command()
@click.argument("images", type=_EXISTING)
@click.argument("labels", type=_EXISTING, required=False)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The model file to write, such as cells.npz.",
)
@overwrite_option
@click.option(
    "--base",
    default=AUTOMATIC,
    metavar="NAME|FILE",
    callback=_as_base,
    help=f"The model to start from: {', '.join(NAMES)}, a file, or 'none' to start from scratch.  "
    "[default: the small one that suits the images]",
)
@click.option(
    "--partial/--complete",
    default=None,
    help="Whether label 0 is unlabelled, or background.  [default: background, but refuse labels "
    "that look partial]",
)
@click.option(
    "--background",
    metavar="LABEL|PATH",
    callback=_as_background,
    help="Strokes that mark background: their label, or a mask or a folder of masks.",
)
@click.option(
    "--truth-kind",
    type=click.Choice(["auto", "labels", "membranes"]),
    default="auto",
    help="Whether the labels number the regions, or draw the lines that enclose them.",
)
@image_options
@click.option(
    "--pixel-size",
    metavar="SIZE",
    help="A voxel's depth, height and width, as 2x0.5x0.5um.  [default: the file's]",
)
@click.option("--steps", type=click.IntRange(min=1), help="[default: by the amount of labels]")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--device", help="Such as cpu or cuda:1.  [default: a GPU, if there is one]")
def command(
    images: Path,
    labels: Path | None,
    output: Path,
    overwrite: bool,
    base: str | Path | None,
    partial: bool | None,
    background: int | Path | None,
    truth_kind: TruthKind,
    reading: Reading,
    pixel_size: str | None,
    steps: int | None,
    seed: int,
    device: str | None,
) -> None:
    """Adapt a model to IMAGES and their LABELS: two files, two folders, or one folder with both.

    The labels of a.tif are named a, a_mask, a_masks, a_label, a_seg or a_rois. They are a label
    image, an ImageJ ROI set, GeoJSON or GeoPackage polygons, or a corrected hierarchy.

    After Ctrl-C, the same command goes on from where it stopped. Use the result with
    `hierseg objects --model` or `hierseg segment --model`.
    """
    if labels is None and not images.is_dir():
        raise click.UsageError(f"name the labels of {images} after it")
    labels = labels or images
    others = [path for path in (labels, base, background) if isinstance(path, Path)]
    claim = file_claim(output, [images], others)
    with write_outputs(output.parent, claim, overwrite=overwrite) as drafts:
        try:
            model = train(
                images,
                labels,
                base=base,
                partial=partial,
                background=background,
                truth_kind=truth_kind,
                steps=steps,
                seed=seed,
                device=device,
                progress=True,
                bands=reading.bands,
                nodata=reading.nodata,
                alpha=reading.alpha,
                channel_axis=reading.channel_axis,
                value_range=reading.value_range,
                spacing=PixelSize(pixel_size).of(NOWHERE, 3).spacing,
            )
        except KeyboardInterrupt as interruption:
            click.echo("".join(getattr(interruption, "__notes__", ())), err=True, nl=False)
            raise
        model.save(drafts / output.name)
    click.echo(output)
