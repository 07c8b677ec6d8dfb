"""From an image to its hierarchy, by any method."""

from dataclasses import replace
from typing import Literal, Protocol, Unpack

from numpy.typing import ArrayLike

from hierseg._checks import check_choice
from hierseg._types import Floats, PathLike, Seed
from hierseg.hierarchy import Hierarchy
from hierseg.methods.gpb import Gpb
from hierseg.methods.learned import Learned
from hierseg.model import Model, as_model, palette_of
from hierseg.picture import ImageOptions, Picture, as_picture, place_of
from hierseg.provenance import Provenance
from hierseg.spectral import Affinity, Eigenproblem, SpectralStep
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
    picture = as_picture(image, **options)
    if method == "swa":
        from hierseg.methods.swa import swa_hierarchy

        hierarchy = swa_hierarchy(picture)
    elif method == "gpb":
        detector = Gpb.for_pictures([picture], as_model(model), spectral, rng)
        hierarchy = detect_hierarchy(detector, picture, method)
    else:
        hierarchy = detect_hierarchy(
            Learned(as_model(model), palette_of(picture.bands)), picture, method
        )
    return replace(hierarchy, provenance=replace(hierarchy.provenance, **place_of(image)))


def detect_hierarchy(detector: Detector, picture: Picture, method: Method) -> Hierarchy:
    """Run a detector on a whole picture."""
    graph = detector.region_graph(picture)
    provenance = Provenance(method, detector.model.fingerprint, 1, detector.default_threshold)
    return Hierarchy(graph.basins, graph.merge_tree(detector.calibrate), provenance)
