"""Rebuild the shipped objects model: ``python -m hierseg.training.objects DATA MODEL``."""

from pathlib import Path

import click
import numpy as np
from tqdm import trange

from hierseg.training.objects.model import complete_model
from hierseg.training.objects.network import NetworkFit
from hierseg.training.objects.sources import Supply, read_permissive_sets

_STEPS_PER_CHECKPOINT = 500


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
    fit, checkpoint = NetworkFit(seed), model.with_name(f"{model.name}.checkpoint")
    if checkpoint.exists():
        fit.load(checkpoint)
    sets = read_permissive_sets(data)
    supply = Supply(sets, np.random.default_rng([seed, fit.steps]))
    for step in trange(fit.steps, steps, initial=fit.steps, total=steps, desc="Fitting"):
        fit.step(supply, step / steps)
        if fit.steps % _STEPS_PER_CHECKPOINT == 0 or fit.steps == steps:
            fit.save(checkpoint)
    supply = Supply(sets, np.random.default_rng(seed))
    complete_model(fit.network.export(), supply, n_crops=crops).save(model)


if __name__ == "__main__":
    main()
