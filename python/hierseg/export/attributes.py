"""The columns that go with exported outlines."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hierseg._base.types import Ints
from hierseg._space import Place
from hierseg.regions import Table, region_table


class Attributes:
    """A table whose rows are found by label: the user's, or else the measurements of the labels."""

    def __init__(self, table: Mapping[str, ArrayLike] | None, labels: Any, place: Place) -> None:
        table = region_table(labels, place=place) if table is None else table
        self._columns = {str(name): np.asarray(column) for name, column in table.items()}
        shapes = {column.shape for column in self._columns.values()}
        if "label" not in self._columns or shapes != {(self._columns["label"].size,)}:
            raise ValueError("table must have the column 'label', and columns of one length")
        self._rows = {label: row for row, label in enumerate(self._columns["label"].tolist())}

    def of(self, labels: Ints) -> Table:
        """Return the rows of some labels."""
        try:
            rows = np.array([self._rows[label] for label in labels.tolist()], np.intp)
        except KeyError as error:
            raise ValueError(
                f"table has no row for the label {error}; to leave a region out, set it to 0"
            ) from None
        return {name: column[rows] for name, column in self._columns.items()}
