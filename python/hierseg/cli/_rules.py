"""Which files of an output folder a new result makes stale, and which it may not touch."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hierseg._base import files
from hierseg.cli._digests import content_digest, file_identity, members, state_now, without_tiles
from hierseg.cli._receipts import Receipt, first_release_marks

_STORES = (".zarr", ".hierseg")
_MAX_LISTED = 5


@dataclass(frozen=True)
class Claim:
    """What a command is about to write for one input.

    Attributes
    ----------
    name : str
        What the results are called. It starts with a dot if the user chose it, and not the input.
    family : str
        The results replace all earlier ones of their input and family.
    files : sequence of str
        All that may be written, below the output folder.
    sources, inputs : sequence of Path
        What the results are of, and whatever else is read.
    settings : object
        The options, in dataclasses, tuples and the like.
    level : object
        Those options that choose a level of a hierarchy, if the results depend on one.
    adds : bool
        Whether earlier results of the same hierarchy and level stay.
    """

    name: str
    family: str
    files: Sequence[str]
    sources: Sequence[Path]
    inputs: Sequence[Path | None] = ()
    settings: object = None
    level: object = None
    adds: bool = False


@dataclass(frozen=True)
class Review:
    """A claim and its `new` receipt, held against the `earlier` ones of its name and its input."""

    folder: Path
    claim: Claim
    new: Receipt
    earlier: Sequence[Receipt]
    inputs: Mapping[tuple[int, int], Path]  # all that the run reads, by `file_identity`

    def changing(self, written: Collection[str]) -> set[str]:
        """List the `written` files, and the earlier ones that they would contradict."""
        stale = self._unread([old for old in self.earlier if self._supersedes(old)])
        ours = (old for old in self.earlier if self._is_of_this_input(old))
        derived = self._unread([old for old in ours if old.content in stale.values()])
        return {*written, *stale, *derived}

    def obstacles(self, changing: Collection[str], *, trusts_dates: bool) -> dict[str, str]:
        """Say why some of these files may be changed only on request."""
        reasons = {file: self._reason_to_keep(file, trusts_dates) for file in sorted(changing)}
        return {file: reason for file, reason in reasons.items() if reason}

    def check_possible(self, changing: Collection[str]) -> None:
        """Refuse what no request allows."""
        for file in sorted(changing):
            if victim := self._input_in(self.folder / file):
                raise ValueError(
                    f"a result would overwrite the input {victim}; choose another output"
                )
            files.check_replaceable(self.folder / file, is_folder=file.endswith(_STORES))

    def _supersedes(self, old: Receipt) -> bool:
        new = self.new
        has_same_content = old.content in (None, new.content)
        if not has_same_content and not set(old.places).isdisjoint(new.places):
            return True  # the input has changed
        if old.family != new.family or split_name(old.name)[1] != split_name(new.name)[1]:
            return False
        has_same_hierarchy = has_same_content or new.content in old.digests
        has_same_level = len({old.level, new.level} - {None}) <= 1
        return not (self.claim.adds and has_same_hierarchy and has_same_level)

    def _unread(self, receipts: Sequence[Receipt]) -> dict[str, str]:
        """Return the digests of their files, but for the run's inputs and copies of its source."""
        return {
            file: state.digest
            for old in receipts
            for file, state in old.files.items()
            if state.digest != self.new.content and not self._input_in(self.folder / file)
        }

    def _reason_to_keep(self, file: str, trusts_dates: bool) -> str | None:
        path = self.folder / file
        if files.has_attribute_table(path):
            return "has been given an attribute table"
        if files.is_vacant(path) or _is_unfinished_store(path):
            return None
        if not (owners := [old for old in self.earlier if file in old.files]):
            return "hierseg has no record of writing"
        if not (ours := [old for old in owners if self._is_of_this_input(old)]):
            return f"comes from another input than {self.claim.sources[0]}"
        if path.is_symlink() or not any(self._is_as_written(file, r, trusts_dates) for r in ours):
            return "has changed since hierseg wrote it"
        return None

    def _is_of_this_input(self, old: Receipt) -> bool:
        former = (mark for path in self.claim.sources for mark in first_release_marks(path))
        return not set(old.marks).isdisjoint([*self.new.marks, *former])

    def _is_as_written(self, file: str, old: Receipt, trusts_dates: bool) -> bool:
        path, then = self.folder / file, old.files[file]
        if old.date is not None:
            return all(member.stat().st_mtime_ns <= old.date for member in members(path))
        digest = state_now(path, then).digest if trusts_dates else content_digest(path)
        return without_tiles(digest) == without_tiles(then.digest)

    def _input_in(self, path: Path) -> Path | None:
        """Find an input that would go with a file or a store, under whatever name."""
        if not path.exists():
            return None
        going = (path, *files.side_files(path), *(path.rglob("*") if path.is_dir() else ()))
        found = (self.inputs.get(file_identity(part)) for part in going if part.exists())
        return next(filter(None, found), None)


def refuse(folder: Path, obstacles: Mapping[str, str]) -> None:
    """Name the `Review.obstacles` and the remedy, if there are any."""
    if not obstacles:
        return
    listed = [f"{folder / file}, which {reason}" for file, reason in obstacles.items()]
    if len(listed) > _MAX_LISTED:
        listed[_MAX_LISTED:] = [f"and {len(listed) - _MAX_LISTED} more"]
    raise FileExistsError(
        f"this run would replace or remove {'; '.join(listed)}; move "
        f"{'them' if listed[1:] else 'it'}, choose another output, or pass --overwrite"
    )


def split_name(name: str) -> tuple[str, int | None]:
    """Take a page's number off the name of its results."""
    paged = re.fullmatch(r"(.+)\.page(\d+)", name)
    return (paged[1], int(paged[2])) if paged else (name, None)


def _is_unfinished_store(path: Path) -> bool:
    """Whether a tiled hierarchy has only tiles, so that there is no result in it to lose."""
    names = (member.relative_to(path).parts[0] for member in members(path))
    return path.suffix == ".hierseg" and all(name.startswith("run-") for name in names)
