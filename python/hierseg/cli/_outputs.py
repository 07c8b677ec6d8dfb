"""The one way into an output folder.

A command states a `Claim` for each input, and writes among drafts::

    claim = Claim(path.name, "classes", [file], [path], [reading.mask])
    with write_outputs(output, claim, overwrite=overwrite) as drafts:
        write_labels(drafts / file, method(reading.read(path)))

The rules are checked before the work and again after it. docs/cli.md states them for users.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Self

from hierseg._base import files
from hierseg._base.signals import uninterrupted
from hierseg.cli import _digests, _receipts
from hierseg.cli._digests import State, content_digest, fingerprint
from hierseg.cli._drafts import Drafts, excluding_others, open_drafts, tidy
from hierseg.cli._receipts import HIERARCHIES, Receipt
from hierseg.cli._rules import Claim, Review, refuse, split_name
from hierseg.io import SUFFIXES

__all__ = ["Claim", "Outputs", "check_outputs", "file_claim", "write_outputs"]

# What users correct, as opposed to what holds the image's pixels.
_CORRECTED = ("labels/", "masks/", "csv/", "geojson/", "gpkg/", "coco/")


@dataclass
class Writing:
    """Where to write a claim's files; afterwards, which stale ones were removed."""

    drafts: Path
    removed: list[str] = field(default_factory=list)


class Outputs:
    """An output folder, for the length of one run. Worker processes may use copies of it."""

    def __init__(self, folder: Path, claims: Sequence[Claim], *, overwrite: bool) -> None:
        self._shown, self._folder, self._overwrite = folder, files.real_path(folder), overwrite
        paths = {path for claim in claims for path in (*claim.sources, *claim.inputs) if path}
        self._parts = {path: _digests.parts_of(path) for path in paths}
        self._inputs = {_digests.file_identity(p): p for of in self._parts.values() for p in of}
        self._known: dict[str, str] = {}
        # An input's results change their name with its neighbours, its pages and the command.
        self._other_names: dict[tuple[str, str], set[str]] = defaultdict(set)
        stems = {_stem(claim.name) for claim in claims}
        for name in set(_receipts.names(self._folder)) - {claim.name for claim in claims}:
            for old in _receipts.load(self._folder, name) if _stem(name) in stems else ():
                for mark in old.marks:
                    self._other_names[_stem(name), mark].add(name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        tidy(self._folder)

    def check(self, claims: Sequence[Claim]) -> set[str]:
        """Refuse to start if anything is in the way; else list the files that may change."""
        with suppress(FileExistsError, FileNotFoundError):
            return self._check(claims)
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
        now = {f: _digests.state_now(self._folder / f, then) for f, then in old.files.items()}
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
            new = replace(new, files=states)
            drafts.exclude_others()
            review = Review(self._folder, claim, new, self._earlier(claim), self._inputs)
            changing = review.changing(new.files)
            try:
                refuse(self._shown, self._obstacles(review, changing, trusts_dates=False))
            except (OSError, ValueError) as error:
                drafts.keep()
                raise OSError(f"{error}. The new results are kept in {drafts.folder}") from error
            stale = changing - new.files.keys()
            writing.removed = sorted(file for file in stale if (self._folder / file).exists())
            with uninterrupted():  # so that an input's files are all old or all new
                self._publish(review, changing, drafts)

    def _check(self, claims: Sequence[Claim]) -> set[str]:
        touched: set[str] = set()
        obstacles: dict[str, str] = {}
        for claim in claims:
            earlier = self._earlier(claim)
            # With nothing to compare it to, the input is left for a worker to digest.
            new = self._receipt(claim, earlier) if earlier else Receipt("", "", {}, [])
            review = Review(self._folder, claim, new, earlier, self._inputs)
            touched |= (changing := review.changing(claim.files))
            obstacles |= self._obstacles(review, changing, trusts_dates=True)
        refuse(self._shown, obstacles)
        return touched

    def _obstacles(
        self, review: Review, changing: set[str], *, trusts_dates: bool
    ) -> dict[str, str]:
        review.check_possible(changing)
        return {} if self._overwrite else review.obstacles(changing, trusts_dates=trusts_dates)

    def _publish(self, review: Review, changing: set[str], drafts: Drafts) -> None:
        new, affected = review.new, [old for old in review.earlier if changing & old.files.keys()]
        names = {new.name, *(old.name for old in affected)}
        others = [r for name in names for r in _receipts.load(self._folder, name)]
        others = [replace(r, stamp=None) if r in affected else r for r in others]
        for file in changing & {file for old in affected if old.date for file in old.files}:
            self._keep_a_copy(file)
        # Both the old and the new are on record until the end, in case the process is killed.
        self._save(names, [*others, replace(new, stamp=None)])
        for file in changing - new.files.keys():
            files.remove(self._folder / file, drafts.folder)
        states = {}
        for file, state in new.files.items():
            (self._folder / file).parent.mkdir(parents=True, exist_ok=True)
            files.replace(drafts.folder / file, self._folder / file)
            states[file] = State(state.digest, _digests.signature(self._folder / file))
        self._save(names, [*(r.without(changing) for r in others), replace(new, files=states)])

    def _save(self, names: Collection[str], receipts: Sequence[Receipt]) -> None:
        for name in names:
            _receipts.save(self._folder, name, [r for r in receipts if r.name == name])

    def _keep_a_copy(self, file: str) -> None:
        """Keep a file of hierseg 0.1, as only its date says that nobody has corrected it."""
        path, copies = self._folder / file, self._folder / _receipts.FOLDER / ".replaced"
        if file.startswith(_CORRECTED) and path.exists() and not self._overwrite:
            copies.mkdir(files.PRIVATE_FOLDER, exist_ok=True)
            for member in _digests.members(path):
                copy = copies / member.relative_to(self._folder)
                copy.parent.mkdir(parents=True, exist_ok=True)
                if not copy.exists():  # else a killed run has made it, and replaced the file
                    shutil.copy2(member, copy)

    def _earlier(self, claim: Claim) -> list[Receipt]:
        """Load the receipts of a claim's name, and those of its input under other names."""
        former = (_receipts.first_release_marks(path).place for path in claim.sources)
        places, stem = {*self._places(claim), *former}, _stem(claim.name)
        names = {name for place in places for name in self._other_names.get((stem, place), ())}
        others = (old for name in sorted(names) for old in _receipts.load(self._folder, name))
        own = _receipts.load(self._folder, claim.name)
        return own + [old for old in others if not places.isdisjoint(old.marks)]

    def _places(self, claim: Claim) -> list[str]:
        """Digest where an input lies, and the way there from the folder: either may be moved."""
        paths = [files.real_path(path.parent) / path.name for path in claim.sources]
        near = (path for path in paths if path.anchor == self._folder.anchor)
        ways = (Path(os.path.relpath(path, self._folder)).as_posix() for path in near)
        return [fingerprint(str(way)) for way in (*paths, *ways)]

    def _receipt(self, claim: Claim, earlier: Sequence[Receipt]) -> Receipt:
        """Describe a claim's inputs as they are now."""
        self._known |= {key: digest for old in earlier for digest, key in old.inputs if key}
        sources, others = self._states(claim.sources), self._states(claim.inputs)
        digests, places = [state.digest for state in sources], self._places(claim)
        content = digests[0] if len(digests) == 1 else fingerprint(digests or places)
        # A hierarchy that was written here stands for the image behind it.
        marks, read = {content, *places}, {files.real_path(path) for path in claim.sources}
        for old in earlier:
            for file, state in old.files.items():
                is_source = state.digest == content or self._folder / file in read
                if is_source and file.endswith(HIERARCHIES):
                    marks.update(old.marks)
        return Receipt(
            claim.name,
            claim.family,
            files={},
            marks=sorted(marks),
            places=places,
            content=content,
            level=None if claim.level is None else fingerprint(claim.level),
            stamp=fingerprint(claim.name, claim.settings, digests, [s.digest for s in others]),
            inputs=sources + others,
        )

    def _states(self, paths: Sequence[Path | None]) -> list[State]:
        parts = (part for path in paths if path for part in self._parts[path])
        return [_digests.input_state(part, self._known) for part in parts]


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


def _stem(name: str) -> str:
    """Return what all the names have in common that one input's results may get."""
    stem = PurePosixPath(split_name(name)[0].casefold())
    while stem.suffix in (*SUFFIXES, *HIERARCHIES, ".zarr"):
        stem = stem.with_suffix("")
    return stem.name
