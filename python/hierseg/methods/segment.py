"""From an image to its hierarchy, by any method."""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from hierseg._base.checks import as_number
from hierseg._base.types import PathLike, Seed
from hierseg._space import Place, bands_of, place_of
from hierseg._space.place import with_pixel_size
from hierseg.hierarchy import BasinsInMemory, Hierarchy, assemble
from hierseg.methods.choice import finds_no_objects, has_sure_boundary
from hierseg.methods.recipe import Recipe
from hierseg.methods.registry import Method
from hierseg.model import Model
from hierseg.picture import Picture, as_picture
from hierseg.picture.overview import Overview
from hierseg.picture.scale import MAX_SCALE, is_narrow, resized
from hierseg.picture.volume import as_volume, is_volume
from hierseg.spectral import Affinity, Eigenproblem, SpectralStep


def segment(
    image: ArrayLike,
    *,
    method: Method = "learned",
    model: Model | PathLike | None = None,
    diameter: float | None = None,
    scale: float | None = None,
    device: str | None = None,
    eigenproblem: Eigenproblem = "basins",
    affinity: Affinity = "logistic",
    rng: Seed = 0,
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    value_range: ArrayLike | None = None,
    spacing: float | Iterable[float] | None = None,
    unit: str | None = None,
) -> Hierarchy:
    """Turn an image or a volume into a hierarchy of regions.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        Grey, RGB or any number of bands, of any real dtype. It may be a masked array. A volume
        is (D, H, W) with ``channel_axis=None``, has four axes, or comes from `hierseg.read_volume`.
        Its model is "objects" by default, and "learned" is its only method.
    method : {"learned", "gpb", "swa"}
        A small neural network, which is the most accurate; Berkeley's gPb-OWT-UCM; or
        segmentation by weighted aggregation.
    model : str, Model or path-like, optional
        A shipped model ("photo", "objects", "photo-large" or "objects-large"), or one from
        `hierseg.train`. By default "learned" chooses between the two small models by the look of
        the image, and records the choice as ``provenance.model_kind``; "large" chooses between the
        large ones. Those need the ``large`` extra, and download their encoder on first use.
    diameter : float, optional
        For the objects model, which it selects: how many pixels the objects are across. By default
        it finds them at all sizes from 8 to 300 pixels.
    scale : float, optional
        Seek contours in a copy of this relative size, up to 4. The regions always come back at
        full resolution. By default a large photograph is reduced until its objects, and not its
        grain, stand out; georeferenced images and users' own models work at 1.
    device : str, optional
        Where PyTorch runs a large model's encoder, such as "cpu" or "cuda:1". By default on a GPU,
        if there is one. All else runs on the processor.
    eigenproblem, affinity, rng
        For "gpb"; see `hierseg.gpb`.
    channel_axis : int or None
        The axis of the bands; the last by default.
    mask : (H, W) or (D, H, W) array_like of bool, optional
        True on the pixels to segment. The values elsewhere have no effect.
    value_range : (2,) or (C, 2) array_like, optional
        The values that stand for black and white. By default they follow from the data.
    spacing : float or sequence of float, optional
        A pixel's size, or its side along each axis. It gives tables physical sizes, and a volume
        its proportions. By default it is the one that was found in the file.
    unit : str, optional
        That of `spacing`, such as ``"um"``. Alone, it is the unit to convert the file's size to.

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
    if scale is not None and not as_number(scale, "scale", minimum=0, maximum=MAX_SCALE):
        raise ValueError("scale must be above 0; leave it out to have it chosen")
    spectral = SpectralStep(eigenproblem, affinity)
    recipe = Recipe.of(method, model, scale, spectral, rng, diameter, device)
    ndim = 3 if is_volume(image, channel_axis, spacing) else 2
    recipe = recipe.for_volumes() if ndim == 3 else recipe
    picture = (as_volume if ndim == 3 else as_picture)(
        image, channel_axis=channel_axis, mask=mask, value_range=value_range, rule=recipe.range_rule
    )
    place = with_pixel_size(place_of(image), spacing, unit, ndim=ndim)
    chosen = recipe.with_model(lambda: Overview.of(picture, place, bands_of(image)))
    hierarchy = _follow(chosen, picture, place)
    if chosen is not recipe and finds_no_objects(hierarchy):
        as_photo = _follow(recipe.for_kind("photo"), picture, place)
        if has_sure_boundary(as_photo):
            return as_photo
    return hierarchy


def _follow(recipe: Recipe, picture: Picture, place: Place) -> Hierarchy:
    is_turned = is_narrow(picture.shape)
    picture = picture.transposed() if is_turned else picture
    plan = recipe.plan(picture.shape, place, picture)
    working = picture if picture.is_volume else resized(picture, plan.scale)
    detector = plan.detector([working])
    basins, tree = detector.partition(working, picture)
    labels = basins.T if is_turned else basins
    return assemble(BasinsInMemory(labels), tree, plan.provenance(detector, place))
