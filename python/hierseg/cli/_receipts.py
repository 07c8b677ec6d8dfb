"""An output folder's record of which files each job wrote there, and from what."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from hierseg._base.files import atomic_path

FOLDER = ".hierseg"


@dataclass(frozen=True)
class Receipt:
    """The files of one name that we wrote, and the stamp of the job if it was finished.

    `origins` holds, for each kind of task, the `marks` of the input that it last read.
    """

    files: list[str] = field(default_factory=list)
    origins: dict[str, list[str]] = field(default_factory=dict)
    stamp: str | None = None

    @classmethod
    def load(cls, output: Path, name: Path) -> Self:
        """Return an empty receipt if there is no readable one."""
        try:
            return cls(**json.loads(_path(output, name).read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()

    def save(self, output: Path, name: Path) -> None:
        _path(output, name).parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(_path(output, name)) as draft:
            draft.write_text(json.dumps(asdict(self)))


def stamp(settings: object, inputs: Iterable[Path | None]) -> str:
    """Digest what results depend on: the repr of `settings`, and the state of each input."""
    states = [
        (path.resolve(), path.stat().st_size, path.stat().st_mtime_ns)
        for given in inputs
        if given
        for path in (sorted(given.rglob("*")) if given.is_dir() else [given])
        if path.exists()
    ]
    return hashlib.sha256(ascii((settings, states)).encode()).hexdigest()


def marks(source: Path) -> list[str]:
    """Digest an input's place and its state: an edited file keeps one, a moved file the other."""
    status = source.stat() if source.exists() else None
    facts = (source.resolve(), status and (status.st_size, status.st_mtime_ns))
    return [hashlib.sha256(ascii(fact).encode()).hexdigest() for fact in facts]


def _path(output: Path, name: Path) -> Path:
    return output / FOLDER / f"{name}.json"
