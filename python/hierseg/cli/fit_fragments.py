"""``hierseg fit-fragments``."""

import re
from pathlib import Path

import click

from hierseg.benchmark.folders import files_by_stem, pair_files
from hierseg.cli._options import EXISTING_FOLDER, overwrite_option
from hierseg.cli._outputs import file_claim, write_outputs
from hierseg.cli._reading import Reading, reading_options
from hierseg.io import read_soft_mask
from hierseg.methods.fragments.model import N_FRAGMENTS, FragmentModel


@click.command()
@click.argument("images", type=EXISTING_FOLDER)
@click.argument("masks", type=EXISTING_FOLDER)
@click.argument("negatives", type=EXISTING_FOLDER)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The model file to write, such as horses.npz.",
)
@overwrite_option
@click.option(
    "--fragments",
    type=int,
    default=N_FRAGMENTS,
    show_default=True,
    metavar="N",
    help="How many fragments to keep.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
@reading_options
def command(
    images: Path,
    masks: Path,
    negatives: Path,
    output: Path,
    overwrite: bool,
    fragments: int,
    seed: int,
    quiet: bool,
    reading: Reading,
) -> None:
    """Learn a class of objects from three folders.

    IMAGES show one object each. MASKS, named as they are, are black on the ground. NEGATIVES are
    images without the class. Use the result with `hierseg apply-fragments`.
    """
    image_files, mask_files = zip(*pair_files(images, masks, noun="image").values(), strict=True)
    negative_files = tuple(files_by_stem(negatives).values())
    files = {"images": image_files, "masks": mask_files, "negatives": negative_files}
    claim = file_claim(output, [images], [masks, negatives, reading.mask])
    with write_outputs(output.parent, claim, overwrite=overwrite) as drafts:
        try:
            model = FragmentModel.fit(
                (reading.read(path)[0] for path in image_files),
                map(read_soft_mask, mask_files),
                (reading.read(path)[0] for path in negative_files),
                n_fragments=fragments,
                progress=not quiet,
                rng=seed,
                **reading.read(image_files[0])[1],
            )
        except ValueError as error:
            # The library knows an input by its place in a list, and the user by its file.
            item = r"\b(images|masks|negatives)\[(\d+)\]"
            named = re.sub(item, lambda found: str(files[found[1]][int(found[2])]), str(error))
            raise ValueError(named) from error
        model.save(drafts / output.name)
    if not quiet:
        click.echo(output)
