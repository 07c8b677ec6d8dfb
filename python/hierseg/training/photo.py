"""Rebuild the model ``"photo"``: ``python -m hierseg.training.photo DATA WORK``.

It needs the ``train`` and ``large`` extras, takes about an hour of CPU time, and resumes if run
again. A third of the crops are of the BSDS500's training split, with people's segmentations. The
rest are model-labelled by "photo-large": the same photographs, CID22 and COCO. gPb's weights are
carried over; `hierseg.train` with ``base=None`` fits them.
"""

import functools
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from torch import Tensor
from tqdm import tqdm

from hierseg._base.types import Floats
from hierseg.io import read_image
from hierseg.model import Model, Network
from hierseg.model.encoder import image_network
from hierseg.model.network import Weights
from hierseg.model.photo import MARGIN, PHOTO_NETWORK
from hierseg.picture import as_picture
from hierseg.picture.scale import resized
from hierseg.training.examples import Example, hold_out
from hierseg.training.peaks import with_peaks
from hierseg.training.rebuild import (
    BSDS_CREDIT,
    data_argument,
    kept,
    kept_arrays,
    read_bsds,
    with_merging,
    work_argument,
)
from hierseg.training.teaching import Taught, fit_pupil

_STEPS = 30_000
_UNLABELLED = ("unlabelled_cid22", "photos_coco")
_PIXELS = 481 * 321  # of a photograph in the BSDS
_TRAINING_DATA = (
    f"{BSDS_CREDIT}; and, model-labelled by photo-large, 175 of those, 209 pictures of CID22 "
    "(Sneyers, Ben Baruch and Vaxman, CC BY-SA 4.0) and 30 of COCO (Lin et al. 2014)"
)


def taught_photos(examples: Sequence[Example], data: Path, work: Path) -> list[Taught]:
    """Have the large model label the examples' photographs, and those that nobody labelled."""
    teacher = image_network(Model.shipped("photo-large"))

    def read(path: Path) -> Floats:
        picture = as_picture(read_image(path))
        return resized(picture, (_PIXELS / picture.bands[0].size) ** 0.5).bands

    def label(photo: Floats) -> tuple[Tensor, ...]:
        return tuple(Taught.of(teacher, photo))

    paths = (path for name in _UNLABELLED for path in sorted(data.glob(f"{name}/train/images/*")))
    photos = [example.bands for example in examples] + list(map(read, paths))
    return [
        Taught(*kept(work / f"taught/{index}.pt", functools.partial(label, photo)))
        for index, photo in enumerate(tqdm(photos, "labelling"))
    ]


def fit_contours(examples: Sequence[Example], data: Path, work: Path) -> Weights:
    photos = taught_photos(examples, data, work)
    with tqdm(desc="network", total=_STEPS) as bar:
        return fit_pupil(
            examples,
            photos,
            steps=_STEPS,
            on_step=lambda _: bar.update(),
            checkpoint=work / "descent.pt",
        ).weights


@click.command()
@data_argument
@work_argument
def main(data: Path, work: Path) -> None:
    """Fit to DATA/bsds500 and unlabelled photographs, and write WORK/photo.npz.

    Run it again to resume. The weights of gPb are carried over from the shipped model.
    """
    examples = read_bsds(data)
    seen, _ = hold_out(examples)
    weights = kept_arrays(work / "network.pt", lambda: fit_contours(seen, data, work))
    photos = (example.bands - np.float32(0.5) for example in examples)
    network = with_peaks(Network(PHOTO_NETWORK, weights), photos)
    model = Model(
        {},
        scale_rule="photo",
        halo=96,
        margin=MARGIN,
        training_data=_TRAINING_DATA,
        licence="Fitted to BSDS500, which is meant for research and teaching, and to CID22",
    ).with_parts({"network": network, "gpb": Model.shipped("photo").part("gpb")})
    with_merging(model, examples, work).save(work / "photo.npz")


if __name__ == "__main__":
    main()
