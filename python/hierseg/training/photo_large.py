"""Rebuild the model ``"photo-large"``: ``python -m hierseg.training.photo_large DATA WORK``.

The decoder is fitted to 5 views of each of 175 photographs of the BSDS500, and 25 more calibrate
it. That takes about 9 CPU-minutes and 4 GB of disk, and resumes if run again.
"""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from torch import Tensor
from tqdm import tqdm

from hierseg.model import Model, Network
from hierseg.model.decoder import CONTOUR_DECODER
from hierseg.model.encoder import Encoding
from hierseg.model.hub import SAM_TINY
from hierseg.model.network import Weights
from hierseg.model.photo import MARGIN
from hierseg.training.augment import CROP_SIZE, Batch, CropSampler
from hierseg.training.decoder import View, fit_decoder, view_of
from hierseg.training.examples import Example, hold_out
from hierseg.training.network import contour_loss, new_contour_network
from hierseg.training.rebuild import (
    BSDS_CREDIT,
    data_argument,
    kept,
    kept_arrays,
    read_bsds,
    with_merging,
    work_argument,
)

_ENCODING = Encoding(SAM_TINY, CONTOUR_DECODER.inputs[1:])
_N_VIEWS = 5  # of each photograph
_STEPS = 3000
_ZOOM = 1.4  # the encoder was fitted to larger pictures than the BSDS has
_HALO = 128  # the encoder sees all of a window, but little of what is further matters
_UPRIGHT_SHARE = 0.85  # the encoder knows things best the right way up


def encoded_views(examples: Sequence[Example], work: Path) -> list[View]:
    """Make augmented views of each example, each of about its size."""

    def make(index: int) -> Any:
        example = examples[index % len(examples)]
        sampler = CropSampler(examples, np.random.default_rng(index), _UPRIGHT_SHARE)
        height, width = (max(side // 32 * 32, CROP_SIZE) for side in example.labels.shape[1:])
        rgb, labels, boundary, known = sampler.batch_of([example], (height, width))
        return view_of(_ENCODING, rgb[0] - 0.5, [labels[0], boundary.half(), known.bool()])

    indices = tqdm(range(_N_VIEWS * len(examples)), "views")
    return [View(*kept(work / f"views/{i}.pt", functools.partial(make, i))) for i in indices]


def _loss(outputs: dict[str, Tensor], targets: list[Tensor], rng: np.random.Generator) -> Tensor:
    labels, boundary, known = targets
    batch = Batch(Tensor(), labels, boundary[:, 0].float(), known[:, 0].float())
    return contour_loss(outputs, batch, rng)


def fit_contours(examples: Sequence[Example], work: Path) -> Weights:
    views = encoded_views(examples, work)
    with tqdm(desc="decoder", total=_STEPS) as bar:
        return fit_decoder(
            new_contour_network(CONTOUR_DECODER, seed=0),
            views,
            _loss,
            side=CROP_SIZE,
            dropout=0.25,
            steps=_STEPS,
            on_step=lambda _: bar.update(),
            checkpoint=work / "descent.pt",
        ).weights


@click.command()
@data_argument
@work_argument
def main(data: Path, work: Path) -> None:
    """Fit to DATA/bsds500, and write WORK/photo-large.npz. Run it again to resume."""
    examples = read_bsds(data)
    weights = kept_arrays(work / "decoder.pt", lambda: fit_contours(hold_out(examples)[0], work))
    model = Model(
        {},
        scale_rule="photo",
        halo=_HALO,
        training_data=BSDS_CREDIT,
        licence="Fitted to BSDS500, which is meant for research and teaching; encoder Apache 2.0",
        encoder=SAM_TINY,
        zoom=_ZOOM,
        margin=MARGIN,
    ).with_parts({"network": Network(CONTOUR_DECODER, weights)})
    with_merging(model, examples, work).save(work / "photo-large.npz")


if __name__ == "__main__":
    main()
