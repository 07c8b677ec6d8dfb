"""An output folder's record of which files were written there, and from what.

Each name of results has a JSON file in the folder ``.hierseg``, with a receipt for each run that
has files left. Inputs, their paths and the options appear in it only as digests.
"""

import hashlib
import json
import os
import secrets
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Self

from hierseg.cli._digests import State

FOLDER = ".hierseg"
DRAFTS = ".drafts"
HIERARCHIES = (".npz", ".hierseg")

# Results of one family describe the same thing, so those of two runs may contradict each other.
REGIONS = "regions"
FIGURE = "figure"


@dataclass(frozen=True)
class Receipt:
    """What one run wrote for one input."""

    name: str
    family: str
    files: dict[str, State]
    marks: list[str]  # its input's content and `places`, and those of the image behind a hierarchy
    places: list[str] = field(default_factory=list)
    content: str | None = None
    level: str | None = None
    stamp: str | None = None  # of all inputs and options, while the run's files are complete
    inputs: list[State] = field(default_factory=list)  # so that they need not be read again
    date: int | None = None  # in nanoseconds, in place of the files' states, from hierseg 0.1

    @property
    def digests(self) -> set[str]:
        return {state.digest for state in self.files.values()}

    def without(self, files: Collection[str]) -> Self:
        return replace(self, files={f: state for f, state in self.files.items() if f not in files})


def load(output: Path, name: str) -> list[Receipt]:
    """Return the receipts of a name; none if they cannot be read."""
    path = output / FOLDER / f"{name}.json"
    try:
        record = json.loads(path.read_bytes())
        if "origins" in record:
            receipts = list(_from_first_release(record, name, path.stat().st_mtime_ns))
        else:
            receipts = [_parsed(entry, name) for entry in record["receipts"]]
        return receipts if all(map(_is_sound, receipts)) else []
    except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return []


def save(output: Path, name: str, receipts: Sequence[Receipt]) -> None:
    path = output / FOLDER / f"{name}.json"
    if entries := [asdict(receipt) for receipt in receipts if receipt.files]:
        draft = output / FOLDER / DRAFTS / secrets.token_hex(8)
        for folder in (path.parent, draft.parent):
            folder.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps({"receipts": entries}))
        draft.replace(path)
    else:
        path.unlink(missing_ok=True)


def names(output: Path) -> Iterator[str]:
    """List the names that have receipts, except hidden ones."""
    for folder, subfolders, files in os.walk(output / FOLDER):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        parents = Path(folder).relative_to(output / FOLDER).parts
        for file in files:
            if file.endswith(".json") and not file.startswith("."):
                yield "/".join([*parents, file.removesuffix(".json")])


def results_in(output: Path) -> set[Path]:
    """List the files, other than hierarchies, that runs wrote below a folder."""
    files = (file for name in names(output) for run in load(output, name) for file in run.files)
    return {output / file for file in files if not file.endswith(HIERARCHIES)}


class FirstMarks(NamedTuple):
    """The digests by which hierseg 0.1 knew an input."""

    place: str
    size_and_date: str


def first_release_marks(source: Path) -> FirstMarks:
    status = source.stat() if source.exists() else None
    facts = (source.resolve(), status and (status.st_size, status.st_mtime_ns))
    return FirstMarks(*(hashlib.sha256(ascii(fact).encode()).hexdigest() for fact in facts))


def _is_sound(receipt: Receipt) -> bool:
    """A folder may come from someone else, and its record says what a run deletes."""
    states = chain(*receipt.files.values(), *receipt.inputs)
    texts = [receipt.family, *receipt.marks, *receipt.places, *states]
    return (
        all(isinstance(text, str) for text in texts)
        and all(isinstance(x, str | None) for x in (receipt.content, receipt.level, receipt.stamp))
        and isinstance(receipt.date, int | None)
        and all(map(_lies_inside, receipt.files))
    )


def _lies_inside(file: str) -> bool:
    path = PurePath(file)
    return bool(path.parts) and not (path.anchor or ".." in path.parts or 0 in os.fsencode(file))


def _parsed(entry: dict[str, Any], name: str) -> Receipt:
    return replace(
        Receipt(**entry),
        name=name,
        files={file: State(*state) for file, state in entry["files"].items()},
        inputs=[State(*state) for state in entry["inputs"]],
    )


def _from_first_release(record: dict[str, Any], name: str, date: int) -> Iterator[Receipt]:
    """Read a record that has one list of files, without digests and without a tiled hierarchy."""
    origins, files = record["origins"], list(record["files"])
    if "Segmenting" in origins and f"{name}.npz" not in files:
        files.append(f"{name}.hierseg")
    of_figure = [file for file in files if file.startswith(("masks/", "confidence/", "pictures/"))]
    of_regions = [file for file in files if not file.startswith(("masks/", "confidence/"))]
    for family, tasks, own in (
        (REGIONS, ("Segmenting", "Cutting"), of_regions),
        (FIGURE, ("Snapping", "Applying"), of_figure),
    ):
        if marks := [mark for task in tasks for mark in origins.get(task, [])]:
            yield Receipt(name, family, dict.fromkeys(own, State("", "")), marks, date=date)
