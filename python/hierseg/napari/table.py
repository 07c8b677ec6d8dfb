"""A table of measurements, in a dock of its own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, Qt
from qtpy.QtWidgets import QTableView

from hierseg.regions import Table

_FIRST = ("label", "physical_area", "physical_volume", "physical_equivalent_diameter", "unit")


class _Rows(QAbstractTableModel):
    """Qt asks only for the cells that it shows, so a table of any length opens at once."""

    def __init__(self) -> None:
        super().__init__()
        self.table: Table = {"label": np.zeros(0, np.int32)}

    def fill(self, table: Table) -> None:
        self.beginResetModel()
        self.table = {name: table[name] for name in _FIRST if name in table} | table
        self.endResetModel()

    def label_and_centroid(self, row: int) -> list[Any]:
        names = "label", "plane", "row", "column"
        return [self.table[name][row] for name in names if name in self.table]

    def rowCount(self, parent: Any = None) -> int:
        return len(self.table["label"])

    def columnCount(self, parent: Any = None) -> int:
        return len(self.table)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = list(self.table.values())[index.column()][index.row()]
        if isinstance(value, np.floating):
            return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
        return str(value)

    def headerData(self, section: int, orientation: Any, role: int = 0) -> str | None:
        is_name = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return list(self.table)[section] if is_name else None

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        rows = np.argsort(list(self.table.values())[min(column, len(self.table) - 1)], stable=True)
        rows = rows if order == Qt.SortOrder.AscendingOrder else rows[::-1]
        self.fill({name: values[rows] for name, values in self.table.items()})


class TableView(QTableView):
    """Sorts by a click on a column's name, and reports a click on a row."""

    def __init__(self, on_pick: Callable[..., None]) -> None:
        """`on_pick` gets a region's label and its centroid."""
        super().__init__()
        self.rows = _Rows()
        self.setModel(self.rows)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSortingEnabled(True)
        self.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        header = self.horizontalHeader()
        assert header is not None
        self._header = header
        header.setResizeContentsPrecision(20)
        self.clicked.connect(lambda at: on_pick(*self.rows.label_and_centroid(at.row())))

    def fill(self, table: Table) -> None:
        self.rows.fill(table)
        self.rows.sort(self._header.sortIndicatorSection(), self._header.sortIndicatorOrder())
        self.resizeColumnsToContents()
