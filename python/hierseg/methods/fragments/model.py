"""The model of a class: fitting it, applying it and keeping it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.archive import read_archive, write_archive
from hierseg._base.checks import as_count, as_number, check_choice
from hierseg._base.types import Floats, PathLike, Seed
from hierseg.methods.fragments.bank import ARRAY_NAMES, Bank
from hierseg.methods.fragments.cover import figure_map
from hierseg.methods.fragments.examples import as_examples, as_scenes, extent
from hierseg.methods.fragments.fitting import Fitted, Plan, fit_bank
from hierseg.methods.fragments.frames import MIN_RADIUS, Planes, Pose
from hierseg.methods.fragments.search import find, support
from hierseg.methods.registry import METHODS, Method, photo_model
from hierseg.methods.segment import segment
from hierseg.picture import ImageOptions, as_picture, stored_bands
from hierseg.snap import FigureGround

FORMAT_VERSION = 1
N_FRAGMENTS = 2600
SIZES = (0.5, 2.0)

_KIND = "fragment model"
# The object's radius in the frame, the reach, and the share of the fragments. The first bank votes.
_BANKS = ((24, 2, 0.15), (36, 3, 0.4), (56, 5, 0.45))
_REJECTED = 0.9  # the share of the non-class images whose score is at most the threshold


@dataclass(frozen=True, eq=False)
class Detection:
    """What the fragments alone say of an image.

    Attributes
    ----------
    soft_mask : (H, W) ndarray of float32
        From 0 for ground to 1 for figure. It is all 0 unless the object was found.
    pose : Pose or None
        The object's centre, radius and direction; None if it was not found.
    score : float
        That of the best pose, found or not. Compare it with `FragmentModel.threshold`.
    """

    soft_mask: Floats
    pose: Pose | None
    score: float


@dataclass(frozen=True, eq=False, repr=False)
class FragmentModel:
    """Finds and outlines one object of a class that it has learned from examples.

    Attributes
    ----------
    banks : tuple of Bank
        The fragments, from large to small.
    radii : (float, float)
        The radius in pixels of the small examples and of the large ones.
    threshold : float
        The score above which an image is said to hold the object.

    Examples
    --------
    >>> from hierseg.synthetic import clutter, teapot
    >>> images, masks = zip(*(teapot(seed) for seed in range(12)))
    >>> negatives = [clutter(seed) for seed in range(100, 110)]
    >>> model = FragmentModel.fit(images, masks, negatives, n_fragments=400, progress=False)
    >>> image, truth = teapot(50)
    >>> bool((model.segment(image).mask == truth).mean() > 0.95)
    True
    """

    banks: tuple[Bank, ...]
    radii: tuple[float, float]
    threshold: float

    def __repr__(self) -> str:
        count = sum(len(bank.homes) for bank in self.banks)
        small, large = self.radii
        return f"<FragmentModel: {count} fragments, radius {small:.0f} to {large:.0f} pixels>"

    @classmethod
    def fit(
        cls,
        images: Iterable[ArrayLike],
        masks: Iterable[ArrayLike],
        negatives: Iterable[ArrayLike],
        *,
        n_fragments: int = N_FRAGMENTS,
        progress: bool = True,
        rng: Seed = 0,
        **options: Unpack[ImageOptions],
    ) -> Self:
        """Learn a class from outlined examples.

        Parameters
        ----------
        images : iterable of array_like
            Each shows one object, upright, of any size and facing either way. They are read as
            `hierseg.segment` reads an image, one at a time.
        masks : iterable of (H, W) array_like
            For each image, 0 on the ground and anything else on the object. A mask with many
            grey levels, such as a JPEG, is parted at half its greatest value.
        negatives : iterable of array_like
            Images without the class. The more they are like those that the model will see, the
            fewer its false alarms.
        n_fragments : int
            How many to keep, at most. Fewer are quicker, and less exact.
        progress : bool
            Show a bar on standard error.
        rng : int or numpy.random.Generator
        channel_axis, mask, value_range
            For all the images; see `hierseg.segment`.

        Returns
        -------
        model : FragmentModel
        """
        from tqdm import tqdm

        n_fragments = as_count(n_fragments, "n_fragments", minimum=20, maximum=8000)
        generator = np.random.default_rng(rng)
        examples = as_examples(images, masks, **options)
        small, usual, large = np.quantile([e.radius for e in examples], [0.05, 0.5, 0.95]).tolist()
        scenes, shrinkage = as_scenes(negatives, small, **options)
        spread = extent(examples)
        plans = [Plan(radius, reach, round(share * n_fragments)) for radius, reach, share in _BANKS]
        fitted = [
            fit_bank(plan, examples, spread, scenes, usual / shrinkage, generator)
            for plan in tqdm(plans, "cutting fragments", unit="bank", disable=not progress)
        ]
        banks = tuple(each.bank for each in fitted)
        sightings = [
            find(banks, scene, SIZES[0] * small / shrinkage, SIZES[1] * large / shrinkage)
            for scene in tqdm(scenes, "searching negatives", unit="image", disable=not progress)
        ]
        alarms = [found[0].score for found in sightings if found]
        if not alarms:
            raise ValueError(
                f"negatives are all too small to hold an object of radius {small:.0f} pixels; "
                "give images of about the size of the others"
            )
        return cls(banks, (small, large), _threshold(alarms, fitted))

    def detect(
        self,
        image: ArrayLike,
        *,
        sizes: tuple[float, float] = SIZES,
        threshold: float | None = None,
        **options: Unpack[ImageOptions],
    ) -> Detection:
        """Find the object and cover it with fragments, with no regard to the image's regions.

        The parameters are those of `segment`.
        """
        smallest, largest = _as_sizes(sizes)
        threshold = self.threshold if threshold is None else as_number(threshold, "threshold")
        picture = as_picture(image, **options)
        planes = Planes.of_picture(picture)
        sightings = find(self.banks, planes, smallest * self.radii[0], largest * self.radii[1])
        score = sightings[0].score if sightings else 0.0
        if not sightings or score <= threshold:
            return Detection(np.zeros(picture.shape, np.float32), None, score)
        soft_mask = figure_map(self.banks, sightings, picture.shape)
        if picture.mask is not None:
            soft_mask *= picture.mask
        return Detection(soft_mask, sightings[0].pose, score)

    def segment(
        self,
        image: ArrayLike,
        *,
        bottom_up: Method | None = "learned",
        sizes: tuple[float, float] = SIZES,
        threshold: float | None = None,
        **options: Unpack[ImageOptions],
    ) -> FigureGround:
        """Find the object, and snap its cover of fragments to the image's boundaries.

        Parameters
        ----------
        image : (H, W) or (H, W, C) array_like
        bottom_up : {"learned", "gpb", "swa"} or None
            The method whose hierarchy gives the boundaries; None for the fragments alone.
        sizes : (float, float)
            Seek objects from this share of the small examples' size to this multiple of the
            large ones'. The time grows with the inverse square of the first.
        threshold : float, optional
            In place of the model's own. Use 0 if every image is known to hold the object.
        channel_axis, mask, value_range
            See `hierseg.segment`.

        Returns
        -------
        result : FigureGround
            Its mask is empty if the object was not found.
        """
        if bottom_up is not None:
            check_choice(bottom_up, "bottom_up", METHODS)
        found = self.detect(image, sizes=sizes, threshold=threshold, **options)
        if bottom_up is not None and found.pose is not None:
            hierarchy = segment(image, method=bottom_up, model=photo_model(bottom_up), **options)
            return hierarchy.snap(found.soft_mask)
        confidence = np.abs(2 * found.soft_mask - 1)
        if found.pose is None:
            # The nearer the best pose came to passing, the less sure is the empty mask.
            bar = self.threshold if threshold is None else threshold
            confidence *= min(max(1 - found.score / max(bar, 1e-6), 0), 1)
        channel_axis, mask = options.get("channel_axis", -1), options.get("mask")
        if (valid := stored_bands(image, channel_axis=channel_axis, mask=mask)[1]) is not None:
            confidence *= valid
        return FigureGround(found.soft_mask > 0.5, confidence)

    def save(self, path: PathLike) -> None:
        """Write the model to exactly `path`, in one step, as a versioned ``.npz`` file."""
        headers, contents = zip(*(bank.pack() for bank in self.banks), strict=True)
        header = {"radii": self.radii, "threshold": self.threshold, "banks": headers}
        arrays = {
            f"{name}_{index}": array
            for index, content in enumerate(contents)
            for name, array in content.items()
        }
        write_archive(path, _KIND, FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote. No code in the file is ever run."""
        with read_archive(path, _KIND, FORMAT_VERSION) as (header, arrays):
            as_count(len(header["banks"]), "the number of banks", maximum=8)
            banks = tuple(
                Bank.unpack(bank, {name: arrays[f"{name}_{index}"] for name in ARRAY_NAMES})
                for index, bank in enumerate(header["banks"])
            )
            small, large = (as_number(r, "radii", minimum=MIN_RADIUS) for r in header["radii"])
            return cls(banks, (small, large), as_number(header["threshold"], "threshold"))


def _threshold(alarms: list[float], fitted: list[Fitted]) -> float:
    """Pass few of the non-class images, and fewer still if the examples leave room for that."""
    banks = [each.bank for each in fitted]
    held_out = zip(*(each.held_out for each in fitted), strict=True)
    weak_example = np.quantile([support(banks, strengths) for strengths in held_out], 0.05)
    strong_alarm = np.quantile(alarms, _REJECTED, method="higher")
    return float(strong_alarm + max(weak_example - strong_alarm, 0) / 4)


def _as_sizes(sizes: tuple[float, float]) -> tuple[float, float]:
    if np.shape(sizes) != (2,):
        raise ValueError(f"sizes must be two numbers, (smallest, largest), not {sizes!r}")
    smallest = as_number(sizes[0], "the smaller of sizes", minimum=0)
    return smallest, as_number(sizes[1], "the larger of sizes", minimum=smallest)
