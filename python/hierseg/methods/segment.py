"""From an image to its hierarchy, by any method."""

from dataclasses import replace
from typing import Literal, Protocol, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.checks import as_number, check_choice
from hierseg._base.types import Doubles, Floats, PathLike, Seed
from hierseg._space import place_of
from hierseg.hierarchy import Hierarchy
from hierseg.methods.gpb import Gpb
from hierseg.methods.learned import Learned
from hierseg.model import Model, as_model, palette_of
from hierseg.picture import ImageOptions, Picture, as_picture
from hierseg.picture.scale import MAX_SCALE, choose_scale, resized, restored
from hierseg.provenance import Provenance
from hierseg.spectral import Affinity, Eigenproblem, SpectralStep
from hierseg.tree import Tree
from hierseg.watershed import RegionGraph

Method = Literal["learned", "gpb", "swa"]


class Detector(Protocol):
    """A method that weighs the borders of basins, ready for one image or any part of it."""

    @property
    def model(self) -> Model: ...
    @property
    def default_threshold(self) -> float: ...
    def region_graph(self, picture: Picture) -> RegionGraph: ...
    def calibrate(self, strength: Floats) -> Floats: ...


def segment(
    image: ArrayLike,
    *,
    method: Method = "learned",
    model: Model | PathLike | None = None,
    scale: float | None = None,
    eigenproblem: Eigenproblem = "basins",
    affinity: Affinity = "logistic",
    rng: Seed = 0,
    **options: Unpack[ImageOptions],
) -> Hierarchy:
    """Turn an image into a hierarchy of regions.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        Grey, RGB or any number of bands, of any real dtype. It may be a masked array.
    method : {"learned", "gpb", "swa"}
        A small neural network, which is the most accurate; Berkeley's gPb-OWT-UCM; or
        segmentation by weighted aggregation.
    model : Model or path-like, optional
        Weights from `hierseg.train`, for "learned" and "gpb".
    scale : float, optional
        Seek contours in a copy of this relative size, up to 4. The regions always come back at
        full resolution. By default a large photograph is reduced until its objects, and not its
        grain, stand out; georeferenced images and users' own models work at 1.
    eigenproblem, affinity, rng
        For "gpb"; see `hierseg.gpb`.
    channel_axis : int or None
        The axis of the bands; the last by default.
    mask : (H, W) array_like of bool, optional
        True on the pixels to segment. The values elsewhere have no effect.
    value_range : (2,) or (C, 2) array_like, optional
        The values that stand for black and white. By default they follow from the data.

    Returns
    -------
    hierarchy : Hierarchy
        Its attribute ``"color"`` holds each node's mean of the first three bands, in [0, 1].

    Examples
    --------
    >>> image = np.zeros((64, 64))
    >>> image[16:48, 16:48] = 1
    >>> labels = segment(image).cut(n_regions=2)
    >>> int(labels[0, 0]), int(labels[32, 32])
    (1, 2)
    """
    check_choice(method, "method", ("learned", "gpb", "swa"))
    spectral = SpectralStep(eigenproblem, affinity)
    if method != "gpb" and spectral != SpectralStep():
        raise ValueError(f"eigenproblem and affinity belong to method='gpb', not {method!r}")
    if method == "swa" and model is not None:
        raise ValueError("method='swa' takes no model")
    weights = as_model(model)
    picture = as_picture(image, **options)
    place = place_of(image)
    if scale is None:
        # A map's pixels have a size on the ground.
        scale = 1 if place.is_on_map or weights.scale_rule == "native" else choose_scale(picture)
    elif not as_number(scale, "scale", minimum=0, maximum=MAX_SCALE):
        raise ValueError("scale must be above 0; leave it out to have it chosen")
    working = resized(picture, scale)
    if method == "swa":
        from hierseg.methods.swa import swa_hierarchy

        hierarchy = swa_hierarchy(working)
    elif method == "gpb":
        detector = Gpb.for_pictures([working], weights, spectral, rng)
        hierarchy = detect_hierarchy(detector, working, method)
    else:
        palette = palette_of(len(working.bands))
        hierarchy = detect_hierarchy(Learned(weights, palette), working, method)
    provenance = replace(hierarchy.provenance, scale=scale).placed(place)
    sums = _core.partition.label_sums(hierarchy.basins, working.bands[:3], 1)
    tree = with_mean_colors(hierarchy.tree, sums, hierarchy.areas[: hierarchy.n_basins])
    return restored(replace(hierarchy, tree=tree, provenance=provenance), working, picture)


def detect_hierarchy(detector: Detector, picture: Picture, method: Method) -> Hierarchy:
    """Run a detector on a whole picture."""
    if picture.is_narrow:
        graph = detector.region_graph(picture.transposed())
        graph = graph._replace(basins=graph.basins.T)
    else:
        graph = detector.region_graph(picture)
    provenance = Provenance(method, detector.model.fingerprint, 1, detector.default_threshold)
    return Hierarchy(graph.basins, graph.merge_tree(detector.calibrate), provenance)


def with_mean_colors(tree: Tree, sums: Doubles, areas: ArrayLike) -> Tree:
    """Add the attribute ``"color"``, given each basin's (C,) sums of bands and its area."""
    colors = np.clip(tree.accumulate(sums) / tree.accumulate(areas)[:, None], 0, 1)
    return replace(tree, attributes={**tree.attributes, "color": colors.astype(np.float32)})
