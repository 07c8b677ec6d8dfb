"""gPb-OWT-UCM (Arbeláez, Maire, Fowlkes and Malik, TPAMI 2011)."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hierseg import _core
from hierseg._base.types import Bools, Bytes, Floats, PathLike, Seed
from hierseg._threads import in_threads
from hierseg.color import to_grey
from hierseg.cues import N_ORIENTATIONS, cue_sums
from hierseg.methods.detector import Findings, LocalDetector, TileRule
from hierseg.model import Model, Palette, as_model, palette_of
from hierseg.picture import Picture, as_picture
from hierseg.picture.scale import is_narrow
from hierseg.picture.windows import OVERLAP, WINDOW_SIDE, blend_windows
from hierseg.spectral import Affinity, Eigenproblem, SpectralStep
from hierseg.textons import N_SAMPLES, fit_textons, gpb_bank, sample_pixels
from hierseg.watershed import RegionGraph, catchment_basins, crack_strengths

_THIN_GAIN = 1.2


def gpb(
    image: ArrayLike,
    *,
    model: Model | PathLike | None = None,
    eigenproblem: Eigenproblem = "basins",
    affinity: Affinity = "logistic",
    rng: Seed = 0,
    channel_axis: int | None = -1,
    mask: ArrayLike | None = None,
    value_range: ArrayLike | None = None,
) -> Floats:
    """Return the globalised probability of boundary, at the image's own resolution.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
    model : str, Model or path-like, optional
        The name of a shipped model, or weights from `hierseg.train`.
    eigenproblem : {"basins", "pixels"}
        Solve it on the watershed basins of mPb, or on pixels as the paper does, which takes
        about 10 s for a small photograph.
    affinity : {"logistic", "exponential"}
        The curve behind Berkeley's published results, or the paper's ``exp(-c / 0.1)``.
    rng : int or numpy.random.Generator
        Seeds the textons.
    channel_axis, mask, value_range
        As for `hierseg.segment`.

    Returns
    -------
    strength : (H, W, 8) ndarray of float32
        In [0, 1], and 0 where masked. Orientation k is a boundary that runs along
        (d_row, d_column) = (cos t, sin t), with ``t = k * pi / 8``.

    Examples
    --------
    >>> step = np.repeat([[0] * 16 + [255] * 16], 32, axis=0)
    >>> int(gpb(step)[16, 16].argmax())
    0
    """
    weights = as_model(model)
    picture = as_picture(
        image,
        channel_axis=channel_axis,
        mask=mask,
        value_range=value_range,
        rule=weights.range_rule,
    )
    detector = Gpb.for_pictures([picture], weights, SpectralStep(eigenproblem, affinity), rng)
    if is_narrow(picture.shape):
        mirrored = (N_ORIENTATIONS // 2 - np.arange(N_ORIENTATIONS)) % N_ORIENTATIONS
        oriented = detector.oriented(picture.transposed())[mirrored].swapaxes(1, 2)
    else:
        oriented = detector.oriented(picture)

    def calibrate(rows: Floats) -> None:
        np.clip(detector.probability(rows), 0, 1, out=rows)

    # In place and in pieces, since a large image's planes are too many to copy.
    pieces = np.array_split(oriented, min(oriented.size // 2**17 + 1, picture.shape[0]), axis=1)
    list(in_threads(calibrate, pieces, size=oriented.size))
    if picture.mask is not None:
        oriented *= picture.mask
    return np.moveaxis(oriented, 0, -1)


@dataclass(frozen=True, eq=False)
class Gpb(LocalDetector):
    """The detector, with the textons that all parts of one image share."""

    model: Model
    palette: Palette
    textons: Sequence[Floats]  # the centres for each of `Picture.band_groups`
    spectral: SpectralStep = field(default_factory=SpectralStep)

    def __post_init__(self) -> None:
        if not self._part(self.palette):
            raise ValueError(f"{self.model} has no weights for method='gpb'; use model='photo'")

    @classmethod
    def for_pictures(
        cls, pictures: Sequence[Picture], model: Model, spectral: SpectralStep, rng: Seed = 0
    ) -> Self:
        """Fit the textons to an image, or to some parts of one."""
        generator = np.random.default_rng(rng)

        def responses(picture: Picture) -> list[Floats]:
            pixels = sample_pixels(picture, -(-N_SAMPLES // len(pictures)), rng=generator)
            return [gpb_bank().sample(to_grey(bands), pixels) for bands in picture.band_groups()]

        groups = zip(*map(responses, pictures), strict=True)
        textons = [fit_textons(np.concatenate(parts), rng=generator) for parts in groups]
        return cls(model, palette_of(len(pictures[0].bands)), textons, spectral)

    @property
    def default_threshold(self) -> float:
        return float(self._part(self.palette)["threshold"])

    @property
    def tile_rule(self) -> TileRule:
        # The eigenvectors depend on all of a window, so tiles agree only in the very same windows.
        return TileRule(stride=WINDOW_SIDE - OVERLAP, overlap=OVERLAP)

    @property
    def adaptation(self) -> bytes:
        return np.concatenate(self.textons).tobytes()

    def examine(self, picture: Picture) -> Findings:
        return Findings(self.region_graph(picture))

    def region_graph(self, picture: Picture) -> RegionGraph:
        """Return the basins and their borders' strengths, before `calibrate`."""
        return root_watershed(self.oriented(picture), picture.mask)

    def calibrate(self, strength: Floats) -> Floats:
        """Undo the root of `root_watershed`, and apply the output sigmoid."""
        return self.probability(np.square(strength))

    def probability(self, strength: Floats) -> Floats:
        gain, offset = self._part(self.palette)["sigmoid"]
        return rising_sigmoid(strength, gain, offset)

    def oriented(self, picture: Picture) -> Floats:
        """Return (8, H, W) gPb, before the sigmoid. It may dip below 0."""
        return blend_windows(self._window, picture)[0]

    def texton_maps(self, picture: Picture) -> list[tuple[Floats, Bytes]]:
        """Pair each group of bands with its textons."""
        groups = zip(picture.band_groups(), self.textons, strict=True)
        return [(bands, gpb_bank().nearest(to_grey(bands), centres)) for bands, centres in groups]

    def _window(self, picture: Picture) -> list[Floats]:
        sums = (
            cue_sums(bands, textons, self._part(palette_of(len(bands)))["cues"])
            for bands, textons in self.texton_maps(picture)
        )
        mpb, oriented = functools.reduce(lambda a, b: list(map(np.maximum, a, b)), sums)
        weight = float(self._part(self.palette)["spectral"])
        strength, contours = thin_mpb(mpb)
        del mpb
        self.spectral.add_to(oriented, weight, strength, contours)
        return [oriented]

    def _part(self, palette: Palette) -> dict[str, Floats]:
        return self.model.part(f"gpb.{palette}")


def thin_mpb(mpb: Floats) -> tuple[Floats, Floats]:
    """Return the strongest of (8, H, W) mPb, and its crests as the affinity takes them."""
    strength, orientation = _core.contours.strongest(mpb)
    crests = _core.contours.suppress_non_maxima(strength, orientation, N_ORIENTATIONS)
    return strength, np.clip(_THIN_GAIN * crests, 0, 1)


def root_watershed(oriented: Floats, mask: Bools | None) -> RegionGraph:
    """Return the oriented watershed of the square root of (8, H, W) gPb.

    Borders average the root, so that one strong stretch cannot hold up a long, weak border.
    """
    # Sharpening undershoots beside an edge, and would dig a row of basins there.
    basins = catchment_basins(_core.contours.strongest(oriented)[0].clip(0), mask=mask)
    cracks = _core.partition.Cracks(basins)
    return RegionGraph.of_cracks(basins, cracks, np.sqrt(crack_strengths(cracks, oriented)))


def rising_sigmoid(strength: Floats, gain: float, offset: float) -> Floats:
    """Return ``sigmoid(gain * strength + offset)``, stretched to start from 0."""
    fall = np.exp(np.maximum(strength, 0) * -np.float32(gain))
    return np.asarray((1 - fall) / (1 + fall * np.exp(-np.float32(offset))))
