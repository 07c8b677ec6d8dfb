"""A digest inside our GeoPackages, which tells whether anyone has worked in them since."""

import functools
import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hierseg._base.files import atomic_path
from hierseg._base.types import PathLike

if TYPE_CHECKING:
    from sqlite3 import Connection

_BLANK = "0" * 64
_UNSEALED_COLUMNS = {"fid", "geom", "label", "area", "map_area"}  # hierseg 0.1 wrote no digest
_BOOKKEEPING = ("gpkg_", "rtree_", "sqlite_")

METADATA = {"software": "hierseg", "digest": _BLANK}


@contextmanager
def sealed_draft(path: PathLike, layer: str) -> Iterator[Path]:
    """As `atomic_path`, for a GeoPackage of one layer that is written with `METADATA`."""
    import sqlite3

    with atomic_path(path, is_ours=functools.partial(_is_untouched, layer=layer)) as draft:
        with _name_for_pyogrio(draft) as name:
            yield name
        with closing(sqlite3.connect(draft)) as database, database:
            update = "UPDATE gpkg_metadata SET metadata = replace(metadata, ?, ?)"
            database.execute(update, (_BLANK, _digest(database, layer)))


@contextmanager
def _name_for_pyogrio(path: Path) -> Iterator[Path]:
    """Go through a temporary file where pyogrio would read a path as a URI, as at "!" or ";"."""
    from pyogrio.util import vsi_path

    if vsi_path(str(path)) == str(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        yield (stand_in := Path(folder, "draft.gpkg"))
        shutil.copyfile(stand_in, path)


def _is_untouched(path: Path, layer: str) -> bool:
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as base:
            names = base.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
            tables = [name for (name,) in names if not name.startswith(_BOOKKEEPING)]
            columns = {row[1] for row in base.execute(f"PRAGMA table_info({layer})")}
            notes = str(base.execute("SELECT metadata FROM gpkg_metadata").fetchall())
            items = dict(re.findall(r'<MDI key="([^"]*)">([^<]*)', notes))
            digest = items.pop("digest", None)
            is_bare = tables == [layer] and items == {"software": "hierseg"}
            is_same = digest == _digest(base, layer) if digest else columns <= _UNSEALED_COLUMNS
            return is_bare and is_same
    except sqlite3.DatabaseError:
        return False


def _digest(database: "Connection", layer: str) -> str:
    """Digest the features. The file's bytes change whenever a GIS so much as opens it."""
    rows = database.execute(f"SELECT * FROM {layer} ORDER BY fid")
    digest = hashlib.sha256(repr([column[0] for column in rows.description]).encode())
    for row in rows:
        for value in row:
            digest.update(value if isinstance(value, bytes) else f"{value!r},".encode())
    return digest.hexdigest()
