"""Projections of a histogram, coloured by basin."""

import itertools

import numpy as np

from hierseg._base.extras import needs_extra
from hierseg._base.types import Doubles, Ints

with needs_extra("plot"):
    from matplotlib import colormaps
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANEL_INCHES = 3.2


def plot_basins(counts: Ints, basins: Ints, means: Doubles) -> Figure:
    """Draw one panel for each pair of channels, or a bar chart for a single channel."""
    palette = colormaps["tab10"](np.arange(-1, len(means)) % 10)
    pairs = list(itertools.combinations(range(counts.ndim), 2))
    n_panels = max(1, len(pairs))
    figure = Figure((n_panels * _PANEL_INCHES, _PANEL_INCHES), layout="constrained")
    panels = figure.subplots(1, n_panels, squeeze=False)[0]
    if counts.ndim == 1:
        width = 1 / len(counts)
        starts = np.arange(len(counts)) * width
        panels[0].bar(starts, counts, width, align="edge", color=palette[basins])
        panels[0].set(xlabel="value", ylabel="pixels", yscale="symlog", xlim=(0, 1))
    for panel, pair in zip(panels, pairs, strict=False):
        _draw_projection(panel, counts, basins, palette, pair)
        for label, (x, y) in enumerate(means[:, pair], 1):
            panel.text(x, y, str(label), ha="center", va="center", fontweight="bold")
    return figure


def _draw_projection(
    panel: Axes, counts: Ints, basins: Ints, palette: Doubles, pair: tuple[int, int]
) -> None:
    """Along each line of sight, the fullest cell gives the hue and the total the opacity."""
    x, y = pair
    counts, basins = (np.atleast_3d(np.moveaxis(cube, (y, x), (0, 1))) for cube in (counts, basins))
    fullest = counts.argmax(axis=2, keepdims=True)
    colors = palette[np.take_along_axis(basins, fullest, axis=2)[..., 0]]
    density = np.log1p(counts.sum(axis=2))
    colors[..., 3] = density / max(density.max(), 1)
    panel.imshow(colors, origin="lower", extent=(0, 1, 0, 1), interpolation="nearest")
    panel.set(xlabel=f"channel {x}", ylabel=f"channel {y}")
