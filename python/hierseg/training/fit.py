"""The whole of training, in order."""

import functools
from collections.abc import Mapping
from typing import Any, Unpack, get_args

import numpy as np

from hierseg import _core
from hierseg._base.checks import as_count
from hierseg._base.extras import needs_extra
from hierseg._base.types import Floats
from hierseg._space.bands import BandChoice
from hierseg.benchmark.truth import TruthKind
from hierseg.io.hidden import Alpha
from hierseg.io.source import open_source
from hierseg.model import Model, Palette
from hierseg.picture import ImageOptions
from hierseg.training.examples import hold_out, load_examples

_PIXELS_A_STEP = 1200  # each pixel is then seen about 170 times
_STEP_LIMITS = (1000, 20_000)


def train(
    images: Any,
    ground_truth: Any,
    *,
    truth_kind: TruthKind = "auto",
    steps: int | None = None,
    seed: int = 0,
    progress: bool = False,
    bands: BandChoice | None = None,
    nodata: float | None = None,
    alpha: Alpha = "auto",
    **options: Unpack[ImageOptions],
) -> Model:
    """Fit every weight of ``method="learned"`` and ``method="gpb"`` to labelled images.

    This needs the ``train`` extra. The images are used at their own resolution.

    Parameters
    ----------
    images, ground_truth : path-like, sequence or mapping
        Two folders whose files pair up by name, or two collections of arrays or paths; at least
        three images. Ground truth is a label image in which every value is a region, a list of
        them from several people, a map of membranes, or a BSDS ``.mat`` file.
    truth_kind : {"auto", "labels", "membranes"}
        What the ground truth holds; see `hierseg.benchmark.load_ground_truth`.
    steps : int, optional
        For the network, each on eight crops of 160 x 160 pixels. By default from 1,000 to
        20,000, by the amount of data.
    seed : int
        With the same processor and thread count, one seed gives one model.
    progress : bool
        Show a progress bar.
    bands, nodata, alpha
        As for `hierseg.read_image`, for every image.
    channel_axis, mask, value_range
        As for `hierseg.segment`, for every image.

    Returns
    -------
    model : Model
        Pass it, or the file that its ``save`` writes, to `hierseg.segment`.

    Examples
    --------
    >>> model = train("cells/images", "cells/labels", progress=True)  # doctest: +SKIP
    >>> hierseg.segment(image, model=model)  # doctest: +SKIP
    """
    from tqdm import tqdm

    seed = as_count(seed, "seed", minimum=0, maximum=2**63)
    opener = functools.partial(open_source, bands=bands, nodata=nodata, alpha=alpha)
    examples = load_examples(images, ground_truth, truth_kind, opener, **options)
    seen, _ = hold_out(examples)
    if steps is None:
        steps = int(np.clip(sum(e.labels[0].size for e in seen) // _PIXELS_A_STEP, *_STEP_LIMITS))
    steps = as_count(steps, "steps")
    with needs_extra("train"):
        import torch

        from hierseg.training.gpb import fit_gpb
        from hierseg.training.learned import fit_merging
        from hierseg.training.network import fit_network

    arrays: dict[str, Floats] = {}

    def keep(part: str, fitted: Mapping[str, Floats]) -> None:
        arrays.update({f"{part}.{name}": array for name, array in fitted.items()})

    short_part = 5 * min(len(examples), 200)  # about its time, in steps of the network
    total = steps + 4 * short_part
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    threads_before = torch.get_num_threads()
    torch.set_num_threads(min(threads_before, _core.runtime.thread_count()))
    bar = tqdm(desc="network", total=total, disable=not progress, bar_format=layout)

    def advance(share: float) -> None:
        bar.update(min(share * short_part, total - bar.n))

    try:
        network = fit_network(seen, steps=steps, seed=seed, on_step=lambda _: bar.update())
        keep("network", network.weights)
        for palette in get_args(Palette):
            converted = [example.in_palette(palette) for example in examples]
            bar.set_description_str(f"merging, {palette}")
            rng = np.random.default_rng(seed)
            keep(f"learned.{palette}", fit_merging(network, *hold_out(converted), rng, advance))
            bar.set_description_str(f"gPb, {palette}")
            keep(f"gpb.{palette}", fit_gpb(converted, palette, advance))
        advance(4)  # the line searches may stop early
    finally:
        bar.close()
        torch.set_num_threads(threads_before)
    return Model(arrays, training_data=f"{len(examples)} labelled images")
