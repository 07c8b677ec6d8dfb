"""Scores as a table, as JSON, and as the text files of Berkeley's benchmark."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hierseg._base.files import atomic_path
from hierseg._base.types import PathLike
from hierseg.benchmark.object_scores import ObjectScores, figures_of
from hierseg.benchmark.scores import FIGURES, BoundaryScores, RegionScores, Scores

_TABLES = ("bdry", "bdry_img", "bdry_thr", "cover", "cover_img", "cover_th", "RI_VOI", "RI_VOI_thr")
BERKELEY_FILES = tuple(f"eval_{name}.txt" for name in _TABLES)


def format_table(methods: Mapping[str, Scores | ObjectScores]) -> str:
    """Lay out the figures of one or more methods, a row each.

    Examples
    --------
    >>> from hierseg import evaluate
    >>> labels = np.repeat([[1, 2]], 9, axis=1)
    >>> print(format_table({"perfect": evaluate(labels, labels, measures="boundaries")}))
    method     ODS    OIS     AP
    perfect  1.000  1.000  0.000
    """
    return _align([{"method": name, **_headline(scores)} for name, scores in methods.items()])


def format_images(scores: Scores | ObjectScores) -> str:
    """Lay out the figures of each image."""
    return _align(scores.per_image)


def to_json(scores: Scores | ObjectScores) -> dict[str, Any]:
    """Return all figures and curves as plain values, for `json.dump`.

    Examples
    --------
    >>> from hierseg import evaluate
    >>> labels = np.repeat([[1, 2]], 9, axis=1)
    >>> to_json(evaluate(labels, labels))["regions"]["pri"]
    {'threshold': 1.0, 'ods': 1.0, 'ois': 1.0}
    """
    if isinstance(scores, ObjectScores):
        return {
            **figures_of(scores),
            "n_images": len(scores.names),
            "ap_by_iou": {f"{iou:.2f}": ap for iou, ap in scores.ap_by_iou.items()},
            "per_image": scores.per_image,
        }
    return {
        **{figure: getattr(scores, figure) for figure in FIGURES},
        "n_images": len(scores.names),
        "boundaries": _boundary_json(scores.boundaries) if scores.boundaries else None,
        "regions": _region_json(scores.regions) if scores.regions else None,
        "per_image": scores.per_image,
    }


def write_berkeley_files(scores: Scores, folder: PathLike) -> None:
    """Write the ``eval_*.txt`` files that Berkeley's benchmark does, making `folder` if need be.

    Examples
    --------
    >>> import os, tempfile
    >>> from hierseg import evaluate
    >>> labels = np.repeat([[1, 2]], 9, axis=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_berkeley_files(evaluate(labels, labels, measures="boundaries"), folder)
    ...     sorted(os.listdir(folder))
    ['eval_bdry.txt', 'eval_bdry_img.txt', 'eval_bdry_thr.txt']
    """
    numbers = np.arange(1, len(scores.names) + 1)
    tables: dict[str, Any] = {}
    if boundaries := scores.boundaries:
        tables |= {
            "bdry": [[*boundaries.ods, *boundaries.ois[1:], boundaries.ap]],
            "bdry_img": np.column_stack([numbers, boundaries.per_image]),
            "bdry_thr": np.column_stack([boundaries.thresholds, boundaries.curve]),
        }
    if regions := scores.regions:
        tables |= {
            "cover": [[*regions.covering, regions.best_covering]],
            "cover_img": np.column_stack([numbers, regions.per_image]),
            "cover_th": np.column_stack([regions.thresholds, regions.curve[:, 0]]),
            "RI_VOI": [[*regions.pri, *regions.vi]],
            "RI_VOI_thr": np.column_stack([regions.thresholds, regions.curve[:, 1:]]),
        }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        with atomic_path(Path(folder, f"eval_{name}.txt")) as draft:
            np.savetxt(draft, table, fmt="%10g")


def _headline(scores: Scores | ObjectScores) -> dict[str, float]:
    if isinstance(scores, ObjectScores):
        return figures_of(scores)
    row: dict[str, float] = {}
    if boundaries := scores.boundaries:
        row |= {"ODS": boundaries.ods.f, "OIS": boundaries.ois.f, "AP": boundaries.ap}
    if regions := scores.regions:
        row |= {
            "cover ODS": regions.covering.ods,
            "cover OIS": regions.covering.ois,
            "cover best": regions.best_covering,
            "PRI ODS": regions.pri.ods,
            "PRI OIS": regions.pri.ois,
            "VI ODS": regions.vi.ods,
            "VI OIS": regions.vi.ois,
        }
    return row


def _align(rows: Sequence[Mapping[str, Any]]) -> str:
    """Print the first column as text and the others as numbers, with a dash for a missing one."""
    title, *keys = dict.fromkeys(key for row in rows for key in row)
    lines = [[title, *keys]]
    lines += [[row[title], *(_cell(row.get(key)) for key in keys)] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
    )


def _cell(figure: float | None) -> str:
    return "-" if figure is None else str(figure) if isinstance(figure, int) else f"{figure:.3f}"


def _boundary_json(boundaries: BoundaryScores) -> dict[str, Any]:
    return {
        "ods": boundaries.ods._asdict(),
        "ois": boundaries.ois._asdict() | {"threshold": None},
        "thresholds": boundaries.thresholds.tolist(),
        "curve": dict(zip(("recall", "precision", "f"), boundaries.curve.T.tolist(), strict=True)),
    }


def _region_json(regions: RegionScores) -> dict[str, Any]:
    return {
        "covering": regions.covering._asdict() | {"best": regions.best_covering},
        "pri": regions.pri._asdict(),
        "vi": regions.vi._asdict(),
        "thresholds": regions.thresholds.tolist(),
        "curve": dict(zip(("covering", "pri", "vi"), regions.curve.T.tolist(), strict=True)),
    }
