"""Random crops of the examples: turned, flipped, rescaled and recoloured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hierseg.color.spaces import LUMA
from hierseg.picture import Picture
from hierseg.training.examples import Example

CROP_SIZE = 160
BATCH_SIZE = 8

_MAX_PEOPLE = 5
_UPRIGHT_SHARE = 0.6  # photographs have an up; maps and micrographs do not
_GREY_SHARE = 0.15
_ZOOM = (0.65, 1.4)
_NEIGHBOURS = ((0, 1), (2, 1), (1, 0), (1, 2))  # of the middle of 3 x 3 pixels


class Batch(NamedTuple):
    """Crops with their targets; B crops of side S, each labelled by P people."""

    rgb: Tensor  # (B, 3, S, S)
    labels: Tensor  # (B, P, S / 4, S / 4): one for each cell of the embedding
    boundary: Tensor  # (B, S, S): share of people with a boundary beside the pixel
    known: Tensor  # (B, S, S): 1 where the pixel is labelled


class CropSampler:
    """An endless source of training batches."""

    def __init__(
        self,
        examples: Sequence[Example],
        rng: np.random.Generator,
        upright_share: float = _UPRIGHT_SHARE,
    ) -> None:
        self._examples = examples
        self._rng = rng
        self._upright_share = upright_share
        self._n_people = min(_MAX_PEOPLE, max(len(example.labels) for example in examples))
        areas = np.array([example.labels[0].size for example in examples])
        self._shares = areas / areas.sum()

    def draw(self, count: int = BATCH_SIZE, side: int = CROP_SIZE) -> Batch:
        chosen = self._rng.choice(len(self._examples), count, p=self._shares)
        return self.batch_of([self._examples[index] for index in chosen], (side, side))

    def batch_of(self, examples: Sequence[Example], shape: tuple[int, int]) -> Batch:
        """Cut one crop of a given shape from each example."""
        crops = [self._crop(example, shape) for example in examples]
        rgb, labels = (torch.stack(part) for part in zip(*crops, strict=True))
        centre = labels[..., 1:-1, 1:-1]
        around = [labels[..., y:, x:][..., : shape[0], : shape[1]] for y, x in _NEIGHBOURS]
        # The rim of a mask is no boundary.
        beside = torch.stack([(other != centre) & (other > 0) for other in around]).any(0)
        return Batch(
            rgb[..., 1:-1, 1:-1].contiguous(memory_format=torch.channels_last),
            centre[..., 2::4, 2::4].contiguous(),
            beside.float().mean(1),
            (centre[:, 0] > 0).float(),
        )

    def _crop(self, example: Example, shape: tuple[int, int]) -> tuple[Tensor, Tensor]:
        """Cut one crop with a margin of a pixel, mirroring where it leaves the image."""
        outer = (shape[0] + 2, shape[1] + 2)
        grid = random_grid(self._rng, example.labels.shape[1:], outer, self._upright_share)
        groups = Picture(example.bands).band_groups()
        bands = warped(torch.from_numpy(groups[self._rng.integers(len(groups))]), grid, "bicubic")
        people = np.resize(self._rng.permutation(len(example.labels)), self._n_people)
        labels = warped(torch.from_numpy(example.labels[people]).float(), grid, "nearest")
        return recoloured(bands, self._rng), labels


def random_grid(
    rng: np.random.Generator,
    source: tuple[int, ...],
    shape: tuple[int, int],
    upright_share: float = _UPRIGHT_SHARE,
) -> Tensor:
    """Return where each pixel of a crop of some `shape` lies in an image of the shape `source`."""
    upright = rng.random() < upright_share
    angle = rng.normal(0, 0.15) if upright else rng.uniform(0, 2 * np.pi)
    reach = np.array(shape[::-1]) / np.exp(rng.uniform(*np.log(_ZOOM)))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = np.exp(rng.normal(0, 0.08, 2)) * (rng.choice([-1, 1]), 1)
    sides = np.array(source[::-1])
    centre = rng.uniform(-1, 1, 2) * np.maximum(1 - 0.8 * reach / sides, 0)
    affine = np.column_stack([turn * stretch * reach / sides[:, None], centre])
    size = [1, 1, *shape]
    return functional.affine_grid(torch.from_numpy(affine).float()[None], size, False)


def warped(planes: Tensor, grid: Tensor, mode: str) -> Tensor:
    """Sample (C, H, W) planes on a grid, mirroring where it leaves them."""
    return functional.grid_sample(planes[None], grid, mode, "reflection", False)[0]


def recoloured(bands: Tensor, rng: np.random.Generator) -> Tensor:
    """Map grey or RGB planes to RGB planes of another exposure, hue and noise."""
    rgb = bands.clamp(0, 1).expand(3, -1, -1)
    if rng.random() < 0.2:
        rgb = rgb[rng.permutation(3)]
    grey = (torch.tensor(LUMA)[:, None, None] * rgb).sum(0)
    if rng.random() < _GREY_SHARE:
        rgb = grey.expand(3, -1, -1)
    else:
        cast = torch.from_numpy(np.exp(rng.normal(0, 0.05, (3, 1, 1)))).float()
        rgb = (grey + (rgb - grey) * np.exp(rng.normal(0, 0.25))) * cast
    rgb = (rgb - 0.45) * np.exp(rng.normal(-0.05, 0.2)) + 0.45 + rng.normal(0, 0.06)
    if rng.random() < 0.15:
        noise = rng.standard_normal(grey.shape, dtype=np.float32) * rng.uniform(0, 0.05)
        rgb = rgb + torch.from_numpy(noise)
    return torch.clamp(rgb, 0, 1)
