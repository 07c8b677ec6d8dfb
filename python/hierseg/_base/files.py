"""Writing a file in one step, so that it is never seen half written."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hierseg._base.types import PathLike


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to, with the same suffix, that becomes `path` if the block succeeds."""
    target = Path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise FileExistsError(f"cannot write {target}: it is a folder or a device, not a file")
    draft = target.with_name(f".hierseg-{secrets.token_hex(6)}{target.suffix}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: PathLike, document: object) -> None:
    """Write compact JSON in one step."""
    with atomic_path(path) as draft:
        draft.write_text(json.dumps(document, separators=(",", ":"), allow_nan=False), "ascii")
