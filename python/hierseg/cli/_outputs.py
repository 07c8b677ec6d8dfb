"""The one way into an output folder, which decides what a run may replace and must remove.

A command states a `Claim` for each input, and writes among drafts::

    claim = Claim(path.name, "classes", [file], [path], [reading.mask])
    with write_outputs(output, claim, overwrite=overwrite) as drafts:
        write_labels(drafts / file, method(reading.read(path)))

The rules are checked before the work and again after it. docs/cli.md states them for users.
"""

import os
import re
import signal
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Self

from hierseg._base import files
from hierseg.cli import _digests, _receipts
from hierseg.cli._digests import State, content_digest, file_identity, fingerprint, without_tiles
from hierseg.cli._drafts import Drafts, excluding_others, open_drafts, tidy
from hierseg.cli._receipts import HIERARCHIES, Receipt

_STORES = (".zarr", ".hierseg")
_MAX_LISTED = 5
# What users correct, as opposed to what holds the image's pixels.
_CORRECTED = ("labels/", "masks/", "csv/", "geojson/", "gpkg/", "coco/")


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


@dataclass
class Writing:
    """Where to write a claim's files; afterwards, which stale ones were removed."""

    drafts: Path
    removed: list[str] = field(default_factory=list)


class Outputs:
    """An output folder, for the length of one run."""

    def __init__(self, folder: Path, claims: Sequence[Claim], *, overwrite: bool) -> None:
        self._shown, self._folder, self._overwrite = folder, files.real_path(folder), overwrite
        paths = {path for claim in claims for path in (*claim.sources, *claim.inputs) if path}
        self._parts = {path: _digests.parts_of(path) for path in paths}
        self._inputs = {file_identity(p): p for parts in self._parts.values() for p in parts}
        self._known: dict[str, str] = {}
        # An input's results change their name with its neighbours, its pages and the command.
        self._other_names = defaultdict(list)
        for name in set(_receipts.names(self._folder)) - {claim.name for claim in claims}:
            self._other_names[_stem(name)].append(name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        tidy(self._folder)

    def check(self, claims: Sequence[Claim]) -> set[str]:
        """Refuse to start if anything is in the way; else list the files that may change."""
        try:
            return self._check(claims)
        except (FileExistsError, FileNotFoundError):
            with excluding_others(self._folder):  # another run may have been publishing
                return self._check(claims)

    def finished(self, claim: Claim) -> list[str] | None:
        """If the results of this very claim are all there, list those that were changed since."""
        earlier = self._earlier(claim)
        if not any(old.stamp for old in earlier):
            return None
        new = self._receipt(claim, earlier)
        old = next((old for old in earlier if old.stamp == new.stamp), None)
        if old is None or any(files.is_vacant(self._folder / file) for file in old.files):
            return None
        now = {file: _state(self._folder / file, then) for file, then in old.files.items()}
        changed = [file for file in now if now[file].digest != old.files[file].digest]
        if any(file.endswith(".hierseg") for file in changed):
            return None
        # The folder or the input may have been moved or copied. Next time, neither need be read.
        fresh = replace(new, files=now | {file: old.files[file] for file in changed})
        if fresh != old:
            with suppress(OSError), excluding_others(self._folder):
                receipts = _receipts.load(self._folder, claim.name)
                self._save([claim.name], [fresh if r == old else r for r in receipts])
        return changed

    @contextmanager
    def writing(self, claim: Claim) -> Iterator[Writing]:
        """Publish the files that the block writes among the drafts, if it succeeds."""
        with open_drafts(self._folder, claim.name) as drafts:
            # Before the work, so that an input that changes meanwhile is not called finished.
            new = self._receipt(claim, self._earlier(claim))
            for file in claim.files:
                (drafts.folder / file).parent.mkdir(parents=True, exist_ok=True)
            yield (writing := Writing(drafts.folder))
            written = (file for file in claim.files if (drafts.folder / file).exists())
            states = {file: State(content_digest(drafts.folder / file), "") for file in written}
            drafts.exclude_others()
            writing.removed = self._publish(claim, replace(new, files=states), drafts)

    def _check(self, claims: Sequence[Claim]) -> set[str]:
        touched, obstacles = set(), []
        for claim in claims:
            earlier = self._earlier(claim)
            # With nothing to compare it to, the input is left for a worker to digest.
            new = self._receipt(claim, earlier) if earlier else Receipt("", "", {}, [])
            changing = {*claim.files, *self._stale(claim, new, earlier, claim.files)}
            obstacles += self._obstacles(changing, claim, new, earlier, quickly=True)
            touched |= changing
        if obstacles:
            raise FileExistsError(_refusal(obstacles))
        return touched

    def _publish(self, claim: Claim, new: Receipt, drafts: Drafts) -> list[str]:
        earlier = self._earlier(claim)
        stale = self._stale(claim, new, earlier, new.files)
        changing = {*new.files, *stale}
        try:
            if obstacles := self._obstacles(changing, claim, new, earlier, quickly=False):
                raise FileExistsError(_refusal(obstacles))
        except (OSError, ValueError) as error:
            drafts.keep()
            raise OSError(f"{error}. The new results are kept in {drafts.folder}") from error
        removed = sorted(file for file in stale if os.path.lexists(self._folder / file))
        names = {claim.name, *(old.name for old in earlier if changing & old.files.keys())}
        others = [r for name in names for r in _receipts.load(self._folder, name)]
        others = [replace(r, stamp=None) if changing & r.files.keys() else r for r in others]
        with _uninterrupted():
            # Both the old and the new are on record until the end, in case the process is killed.
            self._save(names, [*others, replace(new, stamp=None)])
            for file in changing & {f for old in earlier if old.date for f in old.files}:
                self._set_aside(file)
            for file in stale:
                files.remove(self._folder / file, drafts.folder)
            for file in new.files:
                (self._folder / file).parent.mkdir(parents=True, exist_ok=True)
                files.replace(drafts.folder / file, self._folder / file)
                signature = _digests.signature(self._folder / file)
                new.files[file] = new.files[file]._replace(signature=signature)
            self._save(names, [*(other.without(changing) for other in others), new])
        return removed

    def _save(self, names: Collection[str], receipts: Sequence[Receipt]) -> None:
        for name in names:
            _receipts.save(self._folder, name, [r for r in receipts if r.name == name])

    def _set_aside(self, file: str) -> None:
        """Keep a file of hierseg 0.1, as only its date says that nobody has corrected it."""
        path, kept = self._folder / file, self._folder / _receipts.FOLDER / ".replaced" / file
        if file.startswith(_CORRECTED) and path.exists() and not self._overwrite:
            kept.parent.mkdir(parents=True, exist_ok=True)
            files.replace(path, kept)

    # What is known of the input

    def _earlier(self, claim: Claim) -> list[Receipt]:
        """Load the receipts of a claim's name, and those of its input under other names."""
        places = {*self._places(claim), *self._first_release_marks(claim)[::2]}
        names = self._other_names.get(_stem(claim.name), ())
        others = (old for name in names for old in _receipts.load(self._folder, name))
        own = _receipts.load(self._folder, claim.name)
        return own + [old for old in others if not places.isdisjoint(old.marks)]

    def _places(self, claim: Claim) -> list[str]:
        """Digest where an input lies, and the way there from the folder: either may be moved."""
        paths = [files.real_path(path.parent) / path.name for path in claim.sources]
        near = (path for path in paths if path.anchor == self._folder.anchor)
        ways = (Path(os.path.relpath(path, self._folder)).as_posix() for path in near)
        return [fingerprint(str(way)) for way in (*paths, *ways)]

    def _first_release_marks(self, claim: Claim) -> list[str]:
        return [mark for path in claim.sources for mark in _receipts.first_release_marks(path)]

    def _receipt(self, claim: Claim, earlier: Sequence[Receipt]) -> Receipt:
        """Describe a claim's inputs as they are now."""
        self._known |= {key: digest for old in earlier for digest, key in old.inputs if key}
        sources, others = (
            [
                _digests.input_state(p, self._known)
                for path in paths
                if path
                for p in self._parts[path]
            ]
            for paths in (claim.sources, claim.inputs)
        )
        digests, places = [state.digest for state in sources], self._places(claim)
        content = digests[0] if len(digests) == 1 else fingerprint(digests or places)
        # A hierarchy that was written here stands for the image behind it.
        marks, read = {content, *places}, {files.real_path(path) for path in claim.sources}
        for old in earlier:
            for file, state in old.files.items():
                is_source = state.digest == content or self._folder / file in read
                if is_source and file.endswith(HIERARCHIES):
                    marks.update(old.marks)
        stamp = fingerprint(claim.name, claim.settings, digests, [s.digest for s in others])
        level = None if claim.level is None else fingerprint(claim.level)
        return Receipt(
            claim.name,
            claim.family,
            {},
            sorted(marks),
            places,
            content,
            level,
            stamp,
            sources + others,
        )

    # What must go, and what may not

    def _stale(
        self, claim: Claim, new: Receipt, earlier: Sequence[Receipt], written: Collection[str]
    ) -> set[str]:
        """List the earlier files that the new ones would contradict."""

        def is_read(file: str, state: State) -> bool:
            return state.digest == new.content or self._input_in(self._folder / file) is not None

        going = {
            file: state.digest
            for old in earlier
            if _supersedes(new, old, adds=claim.adds)
            for file, state in old.files.items()
            if not is_read(file, state)
        }
        ours = (old for old in earlier if not set(old.marks).isdisjoint(new.marks))
        derived = (old for old in ours if old.content in going.values())
        also = {f for old in derived for f, state in old.files.items() if not is_read(f, state)}
        return {*going, *also} - set(written)

    def _obstacles(
        self,
        changing: Collection[str],
        claim: Claim,
        new: Receipt,
        earlier: Sequence[Receipt],
        *,
        quickly: bool,
    ) -> list[str]:
        """Describe the files that only --overwrite may change; raise for those that none may."""
        obstacles, marks = [], {*new.marks, *self._first_release_marks(claim)}
        for file in sorted(changing):
            path = self._folder / file
            if victim := self._input_in(path):
                raise ValueError(
                    f"a result would overwrite the input {victim}; choose another output"
                )
            files.check_replaceable(path, is_folder=file.endswith(_STORES))
            if self._overwrite:
                continue
            owners = [old for old in earlier if file in old.files]
            ours = [old for old in owners if not marks.isdisjoint(old.marks)]
            if files.has_attribute_table(path):
                reason = "has been given an attribute table"
            elif files.is_vacant(path) or _holds_only_tiles(path):
                continue
            elif not owners:
                reason = "hierseg has no record of writing"
            elif not ours:
                reason = f"comes from another input than {claim.sources[0]}"
            elif path.is_symlink() or not any(_is_as_written(path, file, r, quickly) for r in ours):
                reason = "has changed since hierseg wrote it"
            else:
                continue
            obstacles.append(f"{self._shown / file}, which {reason}")
        return obstacles

    def _input_in(self, path: Path) -> Path | None:
        """Find an input that would go with a file or a store, under whatever name."""
        if not path.exists():
            return None
        going = (path, *files.side_files(path), *(path.rglob("*") if path.is_dir() else ()))
        found = (self._inputs.get(file_identity(part)) for part in going if part.exists())
        return next(filter(None, found), None)


@contextmanager
def write_outputs(folder: Path, claim: Claim, *, overwrite: bool) -> Iterator[Path]:
    """Make a whole run of one claim. Yield the folder of its drafts."""
    with Outputs(folder, [claim], overwrite=overwrite) as outputs:
        outputs.check([claim])
        with outputs.writing(claim) as writing:
            yield writing.drafts


def check_outputs(folder: Path, claims: Sequence[Claim], *, overwrite: bool) -> None:
    """Refuse now what `write_outputs` would refuse after other work."""
    with Outputs(folder, claims, overwrite=overwrite) as outputs:
        outputs.check(claims)


def file_claim(path: Path, sources: Sequence[Path], inputs: Sequence[Path | None] = ()) -> Claim:
    """Claim one file that the user has named, in the folder that holds it."""
    return Claim(f".{path.name}", "file", [path.name], sources, inputs)


def _supersedes(new: Receipt, old: Receipt, *, adds: bool) -> bool:
    if old.content not in (None, new.content) and not set(old.places).isdisjoint(new.places):
        return True  # the input has changed
    if old.family != new.family or _page(old.name) != _page(new.name):
        return False
    has_same_hierarchy = old.content in (None, new.content) or new.content in old.digests
    return not (adds and has_same_hierarchy and len({old.level, new.level} - {None}) <= 1)


def _is_as_written(path: Path, file: str, receipt: Receipt, quickly: bool) -> bool:
    if receipt.date is not None:
        return all(member.stat().st_mtime_ns <= receipt.date for member in _digests.members(path))
    then = receipt.files[file]
    digest = _state(path, then).digest if quickly else content_digest(path)
    return without_tiles(digest) == without_tiles(then.digest)


def _state(path: Path, then: State) -> State:
    signature = _digests.signature(path)
    return then if signature == then.signature else State(content_digest(path), signature)


def _holds_only_tiles(path: Path) -> bool:
    """Whether a store is unfinished, so that there is no result in it to lose."""
    names = (member.relative_to(path).parts[0] for member in _digests.members(path))
    return path.suffix == ".hierseg" and all(name.startswith("run-") for name in names)


def _stem(name: str) -> str:
    return PurePosixPath(name).name.partition(".")[0].casefold()


def _page(name: str) -> int | None:
    return int(found[1]) if (found := re.search(r"\.page(\d+)$", name)) else None


def _refusal(obstacles: Sequence[str]) -> str:
    more = f"; and {len(obstacles) - _MAX_LISTED} more" if len(obstacles) > _MAX_LISTED else ""
    return (
        f"this run would replace or remove {'; '.join(obstacles[:_MAX_LISTED])}{more}; move "
        f"{'them' if obstacles[1:] else 'it'}, choose another output, or pass --overwrite"
    )


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and SIGTERM, so that an input's files are all old or all new."""
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for pending in received:
            signal.raise_signal(pending)
