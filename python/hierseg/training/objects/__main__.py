"""Rebuild the shipped objects model: ``python -m hierseg.training.objects DATA MODEL``.

DATA holds the sets of `sources`, each with ``train/images`` and ``train/labels``. It takes about 70
CPU-minutes, and resumes if run again. The shipped network's scenes were revised during its fit, so
this gives a like model and not the same bytes.
"""

from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from hierseg.training.objects.model import complete_model
from hierseg.training.objects.network import fit_object_network
from hierseg.training.objects.sources import Supply, read_permissive_sets


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("model", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--steps", type=click.IntRange(1), default=40_000, show_default=True)
@click.option(
    "--crops",
    type=click.IntRange(2),
    default=900,
    show_default=True,
    help="For the gate and the scorers.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def main(data: Path, model: Path, steps: int, crops: int, seed: int) -> None:
    """Fit the objects model to drawn scenes and the six permissive sets in DATA.

    An interrupted fit goes on from the checkpoint that it keeps beside MODEL.
    """
    sets, checkpoint = read_permissive_sets(data), model.with_name(f"{model.name}.checkpoint")
    with tqdm(desc="network", total=steps) as bar:
        network = fit_object_network(
            Supply(sets, np.random.default_rng(seed)),
            steps=steps,
            seed=seed,
            on_step=lambda _: bar.update(),
            checkpoint=checkpoint,
        )
    supply = Supply(sets, np.random.default_rng(seed))
    complete_model(network, supply, n_crops=crops).save(model)


if __name__ == "__main__":
    main()
