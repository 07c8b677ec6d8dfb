"""Packs a hierarchy and its image into page.html, whose scripts draw and measure them."""

import base64
import html
import io
import json
import math
from importlib.resources import files
from string import Template
from typing import Any, Protocol, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from hierseg._base.checks import as_count, as_mask, check_shape
from hierseg._base.types import Bools, Ints
from hierseg._space import NOWHERE, bands_of
from hierseg.draw import as_rgb
from hierseg.picture import ImageOptions, stored_bands
from hierseg.provenance import Provenance
from hierseg.tree import BasinTree
from hierseg.tree.selection import Selection
from hierseg.viewer.contents import levels, measurements, packed

MAX_REGIONS = 20_000  # more than a screen can tell apart

_MAX_EXACT_STEP = 3  # up to this reduction, the page holds every pixel's region
_SCRIPTS = ("levels", "measure", "files", "camera", "paint", "page")
_NOTEBOOK_SIDE = 1024
_NOTEBOOK_WIDTH = 720
_CONTROLS_HEIGHT = 140


class Viewable(BasinTree, Protocol):
    """A hierarchy that may have objects."""

    @property
    def provenance(self) -> Provenance: ...
    def object_nodes(self) -> Selection: ...


def to_html(
    hierarchy: Viewable,
    image: ArrayLike | None = None,
    *,
    title: str = "hierseg",
    n_regions: int | None = None,
    objects: Selection | None = None,
    max_side: int = 2048,
    **options: Unpack[ImageOptions],
) -> str:
    """Return a page that needs no other file and no network. Save it as UTF-8.

    Parameters
    ----------
    hierarchy : Hierarchy
    image : (H, W) or (H, W, C) array_like, optional
        Shown under the regions, and measured. Without it, each region gets a colour.
    title : str
        Shown as text, whatever it holds.
    n_regions : int, optional
        Where the slider starts; by default, at ``hierarchy.cut()``.
    objects : optional
        What ``hierarchy.object_nodes(...)`` returns; by default, those of an objects model. The
        page opens on them, unless `n_regions` is given.
    max_side : int
        A larger image is shown reduced, by a whole factor. Beyond three times this side, the page
        neither measures nor corrects.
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
    if objects is None and hierarchy.provenance.model_kind == "objects":
        objects = hierarchy.object_nodes()
    start = int(hierarchy.cut_table().max(initial=1)) if n_regions is None else n_regions
    finest = max(MAX_REGIONS, as_count(start, "n_regions"))
    leaf_of, tree = levels(hierarchy, finest, _checked(objects, hierarchy))
    is_exact = step <= _MAX_EXACT_STEP
    kept = np.s_[:: 1 if is_exact else step]
    leaves = leaf_of[np.asarray(hierarchy.basins[kept, kept])]
    bands, valid = _bands(hierarchy, image, options)
    if valid is not None:
        leaves[~valid[kept, kept]] = 0  # outlines would give away what is masked
    place, bands = (hierarchy.place, bands) if is_exact else (NOWHERE, bands[:0, kept, kept])
    data = {
        "height": leaves.shape[0],
        "width": leaves.shape[1],
        "step": step if is_exact else 1,
        "isExact": is_exact,
        "start": int(start),
        "showsObjects": objects is not None and n_regions is None,
        "leaves": packed(leaves),
        "photo": None if image is None else _photo(hierarchy, image, step, valid, options),
        **tree,
        **measurements(leaves, tree["nLeaves"], place, bands, bands_of(image)),
    }
    return Template(_resource("page.html")).substitute(
        # A file's name may hold bytes that are not text, which UTF-8 could not save.
        title=html.escape(str(title).encode(errors="replace").decode()),
        data=json.dumps(data).replace("<", r"\u003c"),  # a unit must not end the script
        script="\n".join(_resource(f"{name}.js") for name in _SCRIPTS),
    )


def notebook_html(
    hierarchy: Viewable, image: ArrayLike | None = None, **options: Unpack[ImageOptions]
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
        '<iframe sandbox="allow-scripts allow-downloads" title="Hierarchy of regions" '
        f'style="border: 0; width: 100%; max-width: {_NOTEBOOK_WIDTH}px; height: {frame_height}px" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


def _checked(objects: Selection | None, hierarchy: BasinTree) -> Ints | None:
    if objects is None:
        return None
    if not isinstance(objects, Selection) or len(objects.table) != hierarchy.n_basins + 1:
        raise TypeError("objects must be what this hierarchy's object_nodes returns")
    return objects.table


def _bands(
    hierarchy: BasinTree, image: ArrayLike | None, options: ImageOptions
) -> tuple[NDArray[Any], Bools | None]:
    """Return the (C, H, W) values, and the mask that was passed combined with the image's own."""
    mask = options.get("mask")
    if image is None:
        valid = None if mask is None else as_mask(mask, "mask", hierarchy.shape)
        return np.empty((0, *hierarchy.shape), np.uint8), valid
    bands, valid = stored_bands(image, channel_axis=options.get("channel_axis", -1), mask=mask)
    check_shape(bands[0], "image", hierarchy.shape)
    return bands, valid


def _photo(
    hierarchy: BasinTree, image: ArrayLike, step: int, valid: Bools | None, options: ImageOptions
) -> str:
    """Encode the image without the pixels that were masked out, which may be private."""
    is_segmented = np.asarray(hierarchy.basins) > 0
    shown = options | ImageOptions(mask=is_segmented if valid is None else is_segmented & valid)
    picture = Image.fromarray(as_rgb(image, **shown)).reduce(step)
    picture.save(buffer := io.BytesIO(), "JPEG", quality=90)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


def _resource(name: str) -> str:
    return (files("hierseg.viewer") / name).read_text(encoding="utf-8")
