"""A rough mask snapped to a hierarchy's boundaries (Borenstein, Sharon and Ullman 2004)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hierseg import _core
from hierseg._base.checks import as_number, as_real_array
from hierseg._base.types import Bools, Floats
from hierseg._threads import batches
from hierseg.picture.filters import resized
from hierseg.ranges import full_scale
from hierseg.tree import BasinTree

STIFFNESS = 0.6
_SOFTENING = 0.25  # the height, in default thresholds, over which a tie weakens by e
_ASPECT_SLACK = 0.05  # for sides that were rounded to a network's stride
_OVERSHOOT = 0.2  # beyond 0 and 1, as cubic resampling leaves it


@dataclass(frozen=True, eq=False)
class FigureGround:
    """An object's pixels, and how sure each pixel's label is.

    Attributes
    ----------
    mask : (H, W) ndarray of bool
        True on the object.
    confidence : (H, W) ndarray of float32
        From 0, where the other label would do as well, to 1. It is 0 on masked pixels.
    """

    mask: Bools
    confidence: Floats


def snap(
    hierarchy: BasinTree,
    soft_mask: ArrayLike,
    *,
    stiffness: float = STIFFNESS,
    value_range: tuple[float, float] | None = None,
    stretch: bool = False,
) -> FigureGround:
    """Label each region of a hierarchy figure or ground, so as to follow a rough mask.

    A basin pays for each pixel at which it contradicts the mask. A region pays for taking
    another label than its parent, in proportion to its area, and less the stronger the boundary
    between it and its sibling. The labelling of least cost is found exactly.

    Parameters
    ----------
    hierarchy : Hierarchy
        Made by any method.
    soft_mask : (h, w) array_like
        Of any size with the image's aspect ratio. Booleans, probabilities, 8- or 16-bit
        grey levels, or signed scores such as logits, which are positive on the object. Further
        axes of length 1 are ignored, and masked entries say nothing.
    stiffness : float
        The cost for each pixel of parting regions with no boundary between them, where 1 is that
        of contradicting a sure mask. At 0 each basin takes its own majority.
    value_range : (float, float), optional
        The values for sure ground and sure figure, if they are not to follow from the data.
    stretch : bool
        Take a mask of another aspect ratio, as from a network that squeezes images into squares.

    Returns
    -------
    result : FigureGround

    Notes
    -----
    Values from 0 to 1 are probabilities, which may overshoot by 0.2, as cubic resampling makes
    them. Values up to 255, 4095 or 65535 are grey levels, and those of both signs are undecided at
    0. Others, such as the labels 0 and 3, are refused: pass ``labels == 3``.

    With the mask as T in [-1, 1], calling a basin ground costs the sum of T over it more than
    calling it figure. Giving a node another label than its parent costs ``stiffness * area * exp(-4
    h / t)``, where h is the height at which it joins its parent and t the default threshold. A
    pixel's confidence is what it would cost to force the other label on its basin, as a share of
    the most that this can cost. Below a `stiffness` of 1, a sure mask that already follows the
    basins is never changed.

    Examples
    --------
    >>> import hierseg
    >>> image = np.zeros((64, 64))
    >>> image[12:45, 20:50] = 1
    >>> coarse = image.reshape(8, 8, 8, 8).mean(axis=(1, 3))
    >>> np.array_equal(hierseg.segment(image, method="swa").snap(coarse).mask, image)
    True
    """
    stiffness = as_number(stiffness, "stiffness", minimum=0, maximum=1e12)
    scores = _as_scores(soft_mask, value_range)
    if not stretch:
        _check_aspect(scores.shape, hierarchy.shape)
    planes = resized(scores[None], hierarchy.shape)
    basins, n_basins = np.asarray(hierarchy.basins), hierarchy.n_basins
    evidence = np.zeros(len(hierarchy.parents))
    evidence[:n_basins] = _core.partition.label_sums(basins, planes, 1)[:, 0]
    outlines = hierarchy.heights[hierarchy.parents].astype(np.float64)
    unit = _SOFTENING * max(hierarchy.default_threshold, 1e-6)
    ties = stiffness * hierarchy.areas * np.exp(-outlines / unit)
    is_figure, margins = _core.tree.min_sum(hierarchy.parents, evidence, ties)
    greatest = np.maximum(hierarchy.areas[:n_basins], 1) * (1 + stiffness)
    confidence = np.minimum(np.abs(margins[:n_basins]) / greatest, 1, dtype=np.float32)
    # The core paints whole numbers: here the bits of floats, whose sign marks the figure.
    signed = np.pad(np.where(is_figure[:n_basins], -confidence, confidence), (1, 0))
    painted = _core.partition.relabel(basins, signed.view(np.int32)).view(np.float32)
    return FigureGround(np.signbit(painted), np.abs(painted, out=painted))


def _as_scores(soft_mask: ArrayLike, value_range: tuple[float, float] | None) -> Floats:
    """Check a mask, and bring it to -1 for sure ground and 1 for sure figure."""
    values = as_real_array(soft_mask, "soft_mask", ndim=(2, 3, 4))
    if values.ndim > 2 and np.squeeze(values).ndim > 2:
        raise ValueError(
            f"soft_mask must be one map, but its shape is {values.shape}; pass the object's channel"
        )
    shape = values.shape if values.ndim == 2 else np.atleast_2d(np.squeeze(values)).shape
    unknown = np.ma.getmaskarray(soft_mask) if np.ma.isMaskedArray(soft_mask) else None
    known = values if unknown is None else values[~unknown]
    if not np.isfinite(known).all():
        raise ValueError("soft_mask holds NaN or infinity; pass np.ma.masked_invalid(soft_mask)")
    ends = _sure_values(known) if value_range is None else _as_ends(value_range)
    (scores,), given = _core.image.zeros(1, shape), values.reshape(shape)
    with np.errstate(over="ignore", invalid="ignore"):  # masked values may be anything
        for rows in batches(shape[0], cost=shape[1] / 16):
            part = given[rows].astype(np.float32)
            if ends is None:
                np.tanh(part / 2, out=scores[rows])
            else:
                part -= (ends[0] + ends[1]) / 2
                np.clip(part * (2 / (ends[1] - ends[0])), -1, 1, out=scores[rows])
    if unknown is not None:
        scores[unknown.reshape(shape)] = 0
    return np.asarray(scores)


def _sure_values(values: NDArray[Any]) -> tuple[float, float] | None:
    """Tell from a mask's values which stand for sure ground and figure; None for logits."""
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if low < -_OVERSHOOT:
        return (-1, 1) if max(-low, high) <= 1 + _OVERSHOOT else None
    if high <= 1 + _OVERSHOOT:
        return 0, 1
    full = full_scale(0, high) or 0
    # Twelve bits that do not reach their top are more likely a dim map of sixteen.
    if (full if full == 4095 else full / 2) <= high <= full:
        return 0, full
    # Dim grey levels may be a map that finds nothing, but a few small numbers are likely labels.
    if values.dtype.kind == "u" and values.itemsize <= 2 and len(np.unique(values)) > 8:
        return 0, 255 if high <= 255 else 65535
    raise ValueError(
        f"soft_mask holds values from {values.min()} to {values.max()}, so it is not clear which "
        "are figure; give value_range=(ground, figure), or a boolean mask such as labels == 2"
    )


def _as_ends(value_range: tuple[float, float]) -> tuple[float, float]:
    if np.shape(value_range) != (2,) or value_range[0] == value_range[1]:
        raise ValueError(f"value_range must be two numbers, (ground, figure), not {value_range!r}")
    return as_number(value_range[0], "value_range"), as_number(value_range[1], "value_range")


def _check_aspect(mask_shape: tuple[int, ...], shape: tuple[int, ...]) -> None:
    """Refuse a mask that may have been padded, cropped or turned, and not only resized."""
    (height, width), aspect = mask_shape, shape[1] / shape[0]
    if mask_shape == shape[::-1] != shape:
        remedy = "transpose the mask"
    elif abs(width - height * aspect) >= max(1, aspect, _ASPECT_SLACK * width):
        remedy = "their aspect ratios differ, so crop any padding off the mask"
    else:
        return
    raise ValueError(
        f"soft_mask has the shape {mask_shape}, and the image {shape}; {remedy}, or give "
        "stretch=True (--stretch) if it covers the whole image as it is"
    )
