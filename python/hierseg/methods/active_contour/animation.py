"""A film of a contour's evolution."""

import math
from pathlib import Path
from typing import Unpack

from numpy.typing import ArrayLike

from hierseg._base.checks import check_choice, check_shape
from hierseg._base.files import atomic_path
from hierseg._base.types import Bools, PathLike
from hierseg.draw import as_rgb, draw_regions
from hierseg.methods.active_contour.contour import Contour
from hierseg.picture import ImageOptions

_MAX_SIDE = 1000
_MAX_FRAMES = 100
_FRAME_MILLISECONDS = 60
_LAST_FRAME_MILLISECONDS = 1500


class Animation:
    """A callback that records one evolution over an image, to save as a GIF.

    It keeps at most 100 evenly spaced frames and the last one, of up to 1000 pixels a side.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The background.
    **options
        ``channel_axis``, ``mask`` and ``value_range``, as in `hierseg.segment`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from hierseg.methods.active_contour import active_contour, box_mask
    >>> image = box_mask((32, 32), (8, 8, 24, 24))
    >>> film = Animation(image)
    >>> contour = active_contour(image, box_mask(image.shape, (4, 4, 20, 20)), callback=film)
    >>> with TemporaryDirectory() as folder:
    ...     film.save(f"{folder}/evolution.gif")
    """

    def __init__(self, image: ArrayLike, **options: Unpack[ImageOptions]) -> None:
        picture = as_rgb(image, **options)
        self._shape = picture.shape[:2]
        self._step = math.ceil(max(self._shape) / _MAX_SIDE)
        self._background = picture[:: self._step, :: self._step].copy()
        self._masks: list[Bools] = []
        self._latest: Bools | None = None
        self._interval = 1

    def __call__(self, contour: Contour) -> None:
        check_shape(contour.mask, "the contour", self._shape)
        self._latest = contour.mask[:: self._step, :: self._step].copy()
        if contour.n_iter % self._interval == 0:
            self._masks.append(self._latest)
        if len(self._masks) > _MAX_FRAMES:
            self._masks, self._interval = self._masks[::2], 2 * self._interval

    def save(self, path: PathLike) -> None:
        """Write the film to a ``.gif`` file."""
        from PIL import Image

        check_choice(Path(path).suffix.lower(), f"the suffix of {path}", (".gif",))
        if self._latest is None:
            raise ValueError("nothing is recorded yet; pass this animation as callback= first")
        pictures = (draw_regions(self._background, mask) for mask in (*self._masks, self._latest))
        first = Image.fromarray(next(pictures)).quantize()
        # With one palette and no dither, frames differ only along the contour, and pack well.
        rest = (
            Image.fromarray(p).quantize(palette=first, dither=Image.Dither.NONE) for p in pictures
        )
        durations = [_FRAME_MILLISECONDS] * len(self._masks) + [_LAST_FRAME_MILLISECONDS]
        with atomic_path(path) as draft:
            first.save(draft, save_all=True, append_images=rest, duration=durations, loop=0)
