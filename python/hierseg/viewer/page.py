"""Packs a hierarchy and its image into page.html, where page.js draws them."""

import base64
import html
import io
import json
import math
import zlib
from importlib.resources import files
from string import Template
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from hierseg._base.checks import as_count, as_mask, check_shape
from hierseg._base.types import Bools
from hierseg.draw import as_rgb
from hierseg.picture import ImageOptions, stored_bands
from hierseg.tree import BasinTree

MAX_REGIONS = 20_000  # more than a screen can tell apart

_NOTEBOOK_SIDE = 1024
_NOTEBOOK_WIDTH = 720
_CONTROLS_HEIGHT = 90


def to_html(
    hierarchy: BasinTree,
    image: ArrayLike | None = None,
    *,
    title: str = "hierseg",
    n_regions: int | None = None,
    max_side: int = 2048,
    **options: Unpack[ImageOptions],
) -> str:
    """Return a page that needs no other file and no network. Save it as UTF-8.

    Parameters
    ----------
    hierarchy : Hierarchy
    image : (H, W) or (H, W, C) array_like, optional
        Shown under the regions. Without it, each region gets a colour.
    title : str
        Shown as text, whatever it holds.
    n_regions : int, optional
        Where the slider starts; by default, at ``hierarchy.cut()``.
    max_side : int
        A larger image is shown reduced, by a whole factor.
    **options
        ``channel_axis``, ``mask`` and ``value_range``, as for `hierseg.segment`. The page holds
        neither the colours nor the regions of masked pixels.

    Examples
    --------
    >>> from hierseg import Hierarchy
    >>> from hierseg.tree import Tree
    >>> hierarchy = Hierarchy(np.array([[1, 2]]), Tree(2, [[0, 1]], [0.5]))
    >>> "<title>a &lt; b</title>" in to_html(hierarchy, title="a < b")
    True
    """
    step = math.ceil(max(hierarchy.shape) / as_count(max_side, "max_side", maximum=16384))
    if n_regions is None:
        n_regions = int(hierarchy.cut_table().max(initial=1))
    # The page's leaves are the regions of its finest level, and only the later joins are sent.
    leaf_of = hierarchy.cut_table(n_regions=max(MAX_REGIONS, as_count(n_regions, "n_regions")))
    n_leaves = int(leaf_of.max())
    later = np.not_equal(*leaf_of[hierarchy.tree.joins + 1].T)
    leaves = leaf_of[np.asarray(hierarchy.basins[::step, ::step])]
    if (valid := _valid_pixels(hierarchy, image, options)) is not None:
        leaves[~valid[::step, ::step]] = 0  # outlines would give away what is masked
    data = {
        "height": leaves.shape[0],
        "width": leaves.shape[1],
        "nLeaves": n_leaves,
        "start": n_regions,
        "leaves": _packed(leaves, "<i4"),
        "joins": _packed(leaf_of[hierarchy.tree.joins[later] + 1], "<i4"),
        "heights": _packed(hierarchy.tree.join_heights[later], "<f4"),
        "photo": None if image is None else _photo(hierarchy, image, step, valid, options),
    }
    return Template(_resource("page.html")).substitute(
        # A file's name may hold bytes that are not text, which UTF-8 could not save.
        title=html.escape(str(title).encode(errors="replace").decode()),
        data=json.dumps(data),
        script=_resource("page.js"),
    )


def notebook_html(
    hierarchy: BasinTree, image: ArrayLike | None = None, **options: Unpack[ImageOptions]
) -> str:
    """Return the page of `to_html` in a frame that keeps it apart from the notebook's own.

    Examples
    --------
    >>> from hierseg import Hierarchy
    >>> from hierseg.tree import Tree
    >>> notebook_html(Hierarchy(np.array([[1, 2]]), Tree(2, [[0, 1]], [0.5])))[:7]
    '<iframe'
    """
    page = to_html(hierarchy, image, title=repr(hierarchy), max_side=_NOTEBOOK_SIDE, **options)
    height, width = hierarchy.shape
    frame_height = round(_NOTEBOOK_WIDTH * min(height / width, 0.75)) + _CONTROLS_HEIGHT
    return (
        f'<iframe sandbox="allow-scripts" title="Hierarchy of regions" style="border: 0; '
        f'width: 100%; max-width: {_NOTEBOOK_WIDTH}px; height: {frame_height}px" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


def _valid_pixels(
    hierarchy: BasinTree, image: ArrayLike | None, options: ImageOptions
) -> Bools | None:
    """Combine the mask that was passed with the image's own."""
    mask = options.get("mask")
    if image is None:
        return None if mask is None else as_mask(mask, "mask", hierarchy.shape)
    bands, valid = stored_bands(image, channel_axis=options.get("channel_axis", -1), mask=mask)
    check_shape(bands[0], "image", hierarchy.shape)
    return valid


def _photo(
    hierarchy: BasinTree, image: ArrayLike, step: int, valid: Bools | None, options: ImageOptions
) -> str:
    """Encode the image without the pixels that were masked out, which may be private."""
    is_segmented = np.asarray(hierarchy.basins) > 0
    shown = options | ImageOptions(mask=is_segmented if valid is None else is_segmented & valid)
    picture = Image.fromarray(as_rgb(image, **shown)).reduce(step)
    picture.save(buffer := io.BytesIO(), "JPEG", quality=90)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


def _packed(values: NDArray[Any], dtype: str) -> str:
    return base64.b64encode(zlib.compress(values.astype(dtype).tobytes(), level=4)).decode()


def _resource(name: str) -> str:
    return (files("hierseg.viewer") / name).read_text(encoding="utf-8")
