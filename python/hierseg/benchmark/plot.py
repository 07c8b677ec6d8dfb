"""The precision-recall plot."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from hierseg._base.extras import needs_extra
from hierseg._base.files import atomic_path
from hierseg._base.types import PathLike
from hierseg.benchmark.scores import BoundaryScores, Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TICKS = np.linspace(0, 1, 11)
_ISO_F_COLOR = "#6aa66a"


def plot_curves(
    methods: Mapping[str, Scores], path: PathLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot each method's precision against its recall, over lines of equal F.

    A dot marks each method's ODS. Needs the ``plot`` extra.

    Parameters
    ----------
    methods : mapping of str to Scores
    path : path-like, optional
        Where to save the figure, in the format of its suffix.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Examples
    --------
    >>> from hierseg import evaluate
    >>> labels = np.repeat([[1, 2]], 9, axis=1)
    >>> ax = plot_curves({"perfect": evaluate(labels, labels)})
    >>> ax.get_legend().get_texts()[0].get_text()
    '[F = 1.000] perfect'
    """
    curves = {name: _boundaries_of(scores, name) for name, scores in methods.items()}
    ax = ax or new_axes()
    _draw_frame(ax)
    for name, boundaries in sorted(curves.items(), key=lambda item: -item[1].ods.f):
        # Precision is undefined where nothing is predicted.
        recall, precision, _ = boundaries.curve[boundaries.counts[..., 3].any(axis=0)].T
        best = boundaries.ods
        (line,) = ax.plot(recall, precision, linewidth=2, label=f"[F = {best.f:.3f}] {name}")
        ax.plot(best.recall, best.precision, "o", color=line.get_color(), clip_on=False)
    for text in ax.legend(loc="lower left", framealpha=1).get_texts():
        text.set_parse_math(False)
    if path is not None and (figure := ax.get_figure(root=True)):
        with atomic_path(path) as draft:
            figure.savefig(draft, format=draft.suffix[1:] or "png", dpi=150, bbox_inches="tight")
    return ax


def new_axes() -> Axes:
    """Make square axes on a figure that needs no display."""
    with needs_extra("plot"):
        from matplotlib.figure import Figure

    return Figure(figsize=(6.5, 6.5)).add_subplot()


def _boundaries_of(scores: Scores, name: str) -> BoundaryScores:
    if scores.boundaries is None:
        raise ValueError(f"{name} has no precision-recall curve: only its regions were scored")
    return scores.boundaries


def _draw_frame(ax: Axes) -> None:
    for f in _TICKS[1:-1]:
        recall = np.geomspace(f / (2 - f), 1, 100)
        precision = f * recall / (2 * recall - f)
        ax.plot(recall, precision, color=_ISO_F_COLOR, linewidth=0.6)
        ax.text(1.01, precision[-1], f"F = {f:.1f}", color=_ISO_F_COLOR, size=8, va="center")
    ax.set(xlabel="Recall", ylabel="Precision", xticks=_TICKS, yticks=_TICKS)
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    ax.grid(color="0.92")
