"""Tables as CSV files that are safe to open in a spreadsheet."""

import csv
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.files import atomic_path
from hierseg._base.types import PathLike

_ROWS_AT_ONCE = 10_000


def write_csv(path: PathLike, table: Mapping[str, ArrayLike]) -> None:
    """Write a table in UTF-8, in one step. Text that a spreadsheet would run gets ``./`` before it.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_csv(f"{folder}/a.csv", {"image": ["=a.png"], "area": [7]})
    ...     Path(folder, "a.csv").read_text().split()
    ['image,area', './=a.png,7']
    """
    columns = [np.asarray(column) for column in table.values()]
    with atomic_path(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_as_cell, table))
        for start in range(0, max(map(len, columns), default=0), _ROWS_AT_ONCE):
            parts = (column[start : start + _ROWS_AT_ONCE] for column in columns)
            cells = (p.tolist() if p.dtype.kind in "buif" else map(_as_cell, p) for p in parts)
            writer.writerows(zip(*cells, strict=True))


def _as_cell(value: Any) -> str:
    text = str(value).encode(errors="backslashreplace").decode()  # a file's name may not be UTF-8
    return f"./{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
