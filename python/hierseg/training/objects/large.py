"""Rebuild ``"objects-large"``: ``python -m hierseg.training.objects.large DATA WORK``.

A decoder learns from the encoder alone, and is then averaged with the small model's network. Fitted
together, they would lean on whichever knows the training images best.

It takes about 28 CPU-minutes and 9 GB of disk, and resumes if run again.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from torch import Tensor
from tqdm import tqdm, trange

from hierseg._base.types import Floats
from hierseg.model import Architecture, Layer, Model, Network
from hierseg.model.decoder import OBJECT_DECODER
from hierseg.model.encoder import Encoding
from hierseg.model.hub import SAM_TINY
from hierseg.model.network import Weights
from hierseg.training.decoder import View, fit_decoder, view_of
from hierseg.training.layers import TorchNetwork
from hierseg.training.objects.network import batch_of, object_loss
from hierseg.training.objects.sources import LabelledSet, Supply, read_permissive_sets
from hierseg.training.rebuild import data_argument, kept, kept_arrays, work_argument

_ENCODING = Encoding(SAM_TINY, OBJECT_DECODER.inputs[1:], "stretch")
_N_FILES, _VIEWS_A_FILE = 80, 100
_VIEW_SIDE, _CROP_SIDE = 160, 128
_STEPS = 16_000


def encoded_views(sets: Sequence[LabelledSet], work: Path) -> list[View]:
    """Encode crops such as the small network learns from."""

    def make(seed: int) -> list[tuple[Tensor, list[Tensor], list[Tensor]]]:
        supply = Supply(sets, np.random.default_rng(seed))
        images, (masks, votes) = batch_of(supply, _VIEWS_A_FILE, _VIEW_SIDE)
        crops = zip(images, masks.bool(), votes.half(), strict=True)
        return [view_of(_ENCODING, image, targets) for image, *targets in crops]

    files = (
        kept(work / f"views/{seed}.pt", functools.partial(make, seed))
        for seed in trange(_N_FILES, desc="views")
    )
    return [View(*parts) for file in files for parts in file]


def fit_objects(data: Path, work: Path) -> Weights:
    views = encoded_views(read_permissive_sets(data), work)
    with tqdm(desc="decoder", total=_STEPS) as bar:
        return fit_decoder(
            TorchNetwork.seeded(OBJECT_DECODER, 0),
            views,
            lambda outputs, targets, _: object_loss(outputs, targets),
            side=_CROP_SIDE,
            dropout=0.1,
            steps=_STEPS,
            on_step=lambda _: bar.update(),
            checkpoint=work / "descent.pt",
        ).weights


def averaged(members: Mapping[str, Network]) -> Network:
    """Join named networks that have the same outputs into one, which gives their mean."""
    layers, weights, totals = [], dict[str, Floats](), dict[str, str]()
    share = np.float32(1 / len(members))
    for member, network in members.items():
        shape = network.architecture
        names = {layer.name: f"{member}.{layer.name}" for layer in shape.layers}
        for layer in shape.layers:
            source = names.get(layer.source, layer.source)
            shortcut = layer.shortcut and names.get(layer.shortcut, layer.shortcut)
            layers.append(replace(layer, name=names[layer.name], source=source, shortcut=shortcut))
        weights |= {f"{member}.{name}": array for name, array in network.weights.items()}
        for output in shape.outputs:
            name, channels = f"{member}.total.{output.name}", shape.planes[output.source].channels
            source, so_far = names[output.source], totals.get(output.name)
            layers.append(Layer(name, source, channels, size=1, shortcut=so_far, rectify=False))
            weights[f"{name}.kernel"] = np.eye(channels, dtype=np.float32)[None, None] * share
            weights[f"{name}.bias"] = np.zeros(channels, np.float32)
            totals[output.name] = name
    inputs = dict.fromkeys(x for one in members.values() for x in one.architecture.inputs)
    outputs = tuple(replace(output, source=totals[output.name]) for output in shape.outputs)
    return Network(Architecture(tuple(inputs), tuple(layers), outputs, shape.padding), weights)


def with_decoder(small: Model, decoder: Network) -> Model:
    """Let the decoder have as much say as the small model's own network."""
    network = averaged({"small": small.networks["network"], "large": decoder})
    model = small.with_parts({"network": network})
    return replace(model, licence=f"{small.licence}; encoder Apache 2.0", encoder=SAM_TINY)


@click.command()
@data_argument
@work_argument
def main(data: Path, work: Path) -> None:
    """Fit to the permissive sets in DATA, and write WORK/objects-large.npz.

    Run it again to resume.
    """
    weights = kept_arrays(work / "decoder.pt", lambda: fit_objects(data, work))
    model = with_decoder(Model.shipped("objects"), Network(OBJECT_DECODER, weights))
    model.save(work / "objects-large.npz")


if __name__ == "__main__":
    main()
