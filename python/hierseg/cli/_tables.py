"""Tables with rows from all the inputs of an output folder, such as ``objects.csv``.

Each input's rows are a hidden result of their own, so they are skipped, replaced and removed with
its other results, and the table is only ever their sum.
"""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from hierseg.cli import _sizes
from hierseg.cli._digests import content_digest, members
from hierseg.cli._outputs import Claim, Outputs, check_outputs
from hierseg.cli._receipts import FOLDER
from hierseg.io.formats import naming

OBJECTS = "objects.csv"

_ROWS = f"{FOLDER}/.rows"


def rows_folder(table: str) -> str:
    """Name the folder in which each input has its part of a table, as `write_csv` writes it."""
    return f"{_ROWS}/{table}"


def check_tables(output: Path, touched: Iterable[str], *, overwrite: bool) -> None:
    """Refuse to start a run that would change the rows of a table that it may not replace."""
    if claims := [_claim(output, table) for table in _tables_in(touched)]:
        check_outputs(output, claims, overwrite=overwrite)


def update_tables(output: Path, touched: Iterable[str], *, overwrite: bool) -> None:
    """Bring up to date the tables whose rows are among these files, and others if they may be."""
    own = _tables_in(touched)
    for table in own:
        _update(output, table, overwrite)
    for table in {rows.name for rows in (output / _ROWS).glob("*")} - own:
        if (output / table).exists():  # a run may have been killed before it came to this
            with suppress(FileExistsError):
                _update(output, table, overwrite=False)


def _update(output: Path, table: str, overwrite: bool) -> None:
    claim = _claim(output, table)
    with Outputs(output, [claim], overwrite=overwrite) as outputs:
        changed = outputs.finished(claim)
        if changed is None or (changed and overwrite):
            outputs.check([claim])
            with outputs.writing(claim) as writing:
                _join(output / _ROWS / table, writing.drafts / table)
                if table == OBJECTS and (writing.drafts / table).exists():
                    with naming(output / _ROWS / table):
                        samples = _sizes.read_samples(writing.drafts / table)
                    _sizes.write_sizes(samples, writing.drafts)


def _tables_in(files: Iterable[str]) -> set[str]:
    return {file.split("/")[2] for file in files if file.startswith(f"{_ROWS}/")}


def _claim(output: Path, table: str) -> Claim:
    rows = output / _ROWS / table
    content = content_digest(rows) if rows.is_dir() else None
    files = [table, *_sizes.FILES] if table == OBJECTS else [table]
    return Claim(f".{table}", "table", files, [output / _ROWS], settings=content)


def _join(rows: Path, table: Path) -> None:
    """Write a table with every column that any input has; or none, if there are no inputs."""
    if not (parts := members(rows) if rows.is_dir() else []):
        return
    columns = {column: None for part in parts for column in next(_read(part))}
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        for part in parts:
            writer.writerows(islice(_read(part), 1, None))


def _read(path: Path) -> Iterator[dict[str, str]]:
    """Yield each line by its columns, starting with the header."""
    with path.open(newline="", encoding="utf-8") as file, naming(path):
        header = next(lines := csv.reader(file), [])
        yield from (dict(zip(header, line, strict=True)) for line in chain([header], lines))
