"""The whole of training, in order."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from hierseg._base.checks import as_count
from hierseg._base.extras import needs_extra
from hierseg._base.types import PathLike
from hierseg._space import NOWHERE
from hierseg._space.bands import BandChoice
from hierseg._space.place import with_pixel_size
from hierseg.benchmark.truth import TruthKind
from hierseg.io.hidden import Alpha
from hierseg.model import Model, as_model, leaves_kind_open
from hierseg.ranges import image_ranges
from hierseg.training.adapt.bases import kind_for
from hierseg.training.labels.completeness import check_complete
from hierseg.training.labels.reading import Reader

AUTOMATIC = "auto"

_MIN_FOR_GPB = 3  # fully labelled images


def train(
    images: Any,
    ground_truth: Any,
    *,
    base: Model | PathLike | None = AUTOMATIC,
    partial: bool | None = None,
    background: Any = None,
    truth_kind: TruthKind = "auto",
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: bool = False,
    report: Callable[[str], object] | None = None,
    bands: BandChoice | None = None,
    nodata: float | None = None,
    alpha: Alpha = "auto",
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    value_range: ArrayLike | None = None,
    spacing: Sequence[float] | None = None,
) -> Model:
    """Adapt a model to labelled images, of which one is enough. This needs the ``train`` extra.

    A part of the labels is held out, and the result is never worse there than its base. After
    Ctrl-C, the same call goes on from where it stopped.

    Parameters
    ----------
    images, ground_truth : array_like, path-like, sequence or mapping
        One image and its labels, two folders whose files pair up by name, or two collections.
        Labels are a label image, a corrected `Hierarchy`, an ImageJ ROI set, GeoJSON or GeoPackage
        polygons, a map of membranes, a list of label images from several people, or a BSDS
        ``.mat`` file. Masked or transparent labels are unlabelled. A volume teaches through those
        of its slices in which anything is labelled.
    base : str, Model, path-like or None
        The model to start from, as for `hierseg.segment`. "auto" is the small shipped one that
        suits the images and labels, and None fits a photo model from scratch.
    partial : bool, optional
        Whether 0 is unlabelled, and not background or a region. If this is left out, labels that
        look partial are refused.
    background : int, array_like, path-like, sequence or mapping, optional
        Strokes that mark background among partial labels: the label that they have, or masks of
        them, given as `images` are. Selections and polygons named "background" are such strokes.
    truth_kind : {"auto", "labels", "membranes"}
        What the ground truth holds; see `hierseg.benchmark.load_ground_truth`.
    steps : int, optional
        Of the network's fit. By default up to 20,000, by the amount of labels.
    seed : int
        With the same processor and thread count, one seed gives one model.
    device : str, optional
        Where PyTorch computes, such as "cpu" or "cuda:1". By default on a GPU, if there is one.
    progress : bool
        Show a progress bar.
    report : callable, optional
        Takes the line with the scores before and after, which otherwise goes to standard error.
    bands, nodata, alpha
        As for `hierseg.read_image`, for every image.
    channel_axis, mask, value_range
        As for `hierseg.segment`, for every image.
    spacing : sequence of 3 floats, optional
        The sides of every volume's voxels, if they are not cubes and the files do not say.

    Returns
    -------
    model : Model
        Pass it, or the file that its ``save`` writes, to `hierseg.segment`.

    Examples
    --------
    >>> model = train("a.tif", "a_rois.zip", partial=True)  # doctest: +SKIP
    F1 on 7 held-out objects: 0.615 before, 0.857 after
    >>> hierseg.segment(image, model=model).objects()  # doctest: +SKIP
    """
    seed = as_count(seed, "seed", minimum=0, maximum=2**63)
    steps = None if steps is None else as_count(steps, "steps")
    is_automatic = isinstance(base, str) and base == AUTOMATIC
    is_open = is_automatic or (base is not None and leaves_kind_open(base))
    start = None if is_open or base is None else as_model(base)
    lessons = Reader(
        truth_kind=truth_kind,
        partial=partial,
        background=background,
        bands=bands,
        nodata=nodata,
        alpha=alpha,
        channel_axis=channel_axis,
        mask=mask,
        value_range=value_range,
        spacing=None
        if spacing is None
        else with_pixel_size(NOWHERE, spacing, None, ndim=3).spacing,
        range_rule=image_ranges if start is None else start.range_rule,
    ).lessons(images, ground_truth)
    check_complete(lessons)
    if is_open:
        start = as_model(None if is_automatic else base, kind_for(lessons))
    with needs_extra("train"):
        from hierseg.model.device import choose_device
        from hierseg.training.adapt.teacher import Teacher

    serves_gpb = is_automatic or start is None or bool(start.part("gpb"))
    n_complete = sum(not (x.is_partial or x.blocks) for x in lessons)  # gPb refuses volumes
    model, summary = Teacher(
        base=start,
        steps=steps,
        seed=seed,
        device=str(choose_device(device)),
        fits_gpb=serves_gpb and n_complete == len(lessons) >= _MIN_FOR_GPB,
        progress=progress,
    ).teach(lessons)
    if report is None:
        print(summary, file=sys.stderr)
    else:
        report(summary)
    return model
