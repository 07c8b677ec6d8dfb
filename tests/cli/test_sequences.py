"""Random sequences of all commands, users' edits and interruptions, against one folder.

The test keeps its own account of who wrote each file, from what it sees change on disk. It never
reads hierseg's record. Only the fitting of models is stubbed, as that takes seconds.
"""

import gc
import itertools
import os
import shutil
import signal
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from commands import invoke, save, scene, without_workers
from hierseg.cli._drafts import Drafts
from hierseg.methods.fragments import FragmentModel
from hierseg.snap import FigureGround

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="kills forked runs"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
    pytest.mark.usefixtures("_ctrl_c"),
]

IMAGES = ("x/a.tif", "y/a.tif", "x/b.tif")  # two of one name
TABLE = "out/objects.csv"
SHARED = (TABLE, "out/sizes.csv", "out/sizes.svg")  # the results of all inputs together
FIGURE = scene(0) > 200
CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod")
STOPPED = 9  # the exit code of an interrupted run


@dataclass(frozen=True, repr=False)
class Command:
    """A command line, and what the user expects of it."""

    line: str
    family: str
    level: int | None = None
    reads_hierarchy: bool = False
    adds: bool = False
    is_batch: bool = True

    def __repr__(self):
        return f"<{self.line}>"


def at_levels(line, **traits):
    return [Command(f"{line} --regions {n}", "regions", n, **traits) for n in (2, 3)]


SEGMENT = at_levels("segment {image} -o out") + at_levels("segment {image} -o out --also csv")
CUT = at_levels("cut {hierarchy} -o out --labels npy", reads_hierarchy=True)
EXPORT = at_levels("export {hierarchy} -o out --to geojson", reads_hierarchy=True, adds=True)
TILED = Command("segment {image} -o out --tiled --labels zarr --regions 2", "regions", 2)
OBJECTS = Command("objects {image} -o out --model photo", "regions")
KINDS = "--kind labels --truth-kind labels"
OTHERS = [
    TILED,
    OBJECTS,
    Command("segment {image} -o out --labels tif --also gpkg --regions 3", "regions", 3),
    Command("snap {image} --soft-mask rough.png -o out", "figure"),
    Command("apply-fragments rough.png {image} -o out", "figure"),
    Command("pb-lite {image} -o out --detector sobel", "edges"),
    Command("cluster-colors {image} -o out", "classes", is_batch=False),
    Command("active-contour {image} -o out --box 3 3 15 15 --animate", "contour", is_batch=False),
    Command(
        "segment-motion {image} {image} -o out --box 3 3 15 15 --flow flow.npy",
        "contour",
        is_batch=False,
    ),
    Command("train {folder} {folder} -o out/model.npz", "model", is_batch=False),
    Command("fit-fragments {folder} {folder} x -o out/model.npz", "model", is_batch=False),
    Command(f"evaluate rough.png rough.png {KINDS} -o out", "scores", is_batch=False),
]
COMMANDS = SEGMENT + CUT + EXPORT + OTHERS
PLANTED = ("labels/a.png", "labels/a.tif", "a.png", "a.npz", "csv/b.csv", "model.npz", "notes.txt")

commands = st.sampled_from(COMMANDS)
images = st.sampled_from(IMAGES + IMAGES[:1] * 3)
indices = st.integers(0, 30)
steps = st.one_of(
    st.tuples(st.just("run"), commands, images, st.just("")),
    st.tuples(
        st.just("run"), st.sampled_from([*SEGMENT, *CUT, *EXPORT, OBJECTS]), images, st.just("")
    ),
    st.tuples(
        st.just("run"), commands, images, st.sampled_from(["--overwrite", "--skip-finished"])
    ),
    st.tuples(st.just("interrupt"), commands, images, st.integers(0, 60), st.booleans()),
    st.tuples(st.just("edit_during"), commands, images, indices),
    st.tuples(
        st.sampled_from(["edit", "delete", "plant", "change_input", "move", "view"]), indices
    ),
)


@dataclass(frozen=True)
class Origin:
    """The run that wrote a file."""

    source: str
    version: int
    command: Command
    number: int


def results():
    """Return the bytes and dates of each result's files. A store counts as one result."""
    found = {}
    for path in Path("out").rglob("*"):
        if path.is_file() and path.parts[1] != ".hierseg":
            store = next((p for p in path.parents if p.suffix in (".zarr", ".hierseg")), path)
            status = path.stat()
            state = path.read_bytes(), status.st_ino, status.st_mtime_ns
            found.setdefault(store.as_posix(), {})[path.as_posix()] = state
    return found


class Project:
    """A user's folder, and all that they have done in it."""

    def __init__(self, folder):
        folder.mkdir()
        os.chdir(folder)
        self.numbers = itertools.count(len(IMAGES))
        self.versions = dict(zip(IMAGES, itertools.count()))
        for image, version in self.versions.items():
            save(image, scene(version))
        save("rough.png", np.uint8(255 * FIGURE))
        np.save("flow.npy", FIGURE[..., None] * np.float32([3, -1]))
        self.users = {}  # the results that hold their work, with all their bytes
        self.origins = {}

    # What users do

    def edit(self, index):
        if files := sorted(file for file in results() if not file.endswith(".ovr")):
            result = Path(files[index % len(files)])
            path = result / "notes" if result.is_dir() else result
            status = path.stat() if path.exists() else None
            old = path.read_bytes() if status else b"0"
            path.write_bytes(old[:-1] + bytes([old[-1] + 1 & 255]))
            if status:  # neither its size nor its date gives the edit away
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            self.users[result.as_posix()] = results()[result.as_posix()]

    def delete(self, index):
        if files := sorted(results()):
            path = files[index % len(files)]
            (shutil.rmtree if Path(path).is_dir() else os.remove)(path)
            self.users.pop(path, None)
            self.origins.pop(path, None)

    def plant(self, index):
        path = Path("out", PLANTED[index % len(PLANTED)])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"mine {next(self.numbers)}")
        self.users[path.as_posix()] = results()[path.as_posix()]

    def view(self, index):
        """Open the labels in a GIS, which keeps overviews of them."""
        for path in Path("out/labels").glob("*.tif"):
            Path(f"{path}.ovr").write_bytes(path.read_bytes())

    def change_input(self, index):
        image = IMAGES[index % len(IMAGES)]
        self.versions[image] = next(self.numbers)
        save(image, scene(self.versions[image]))

    def move(self, index):
        os.chdir(Path.cwd().rename(f"{Path.cwd()}'"))

    # Runs

    def run(self, command, image, flag, how=invoke):
        if flag == "--skip-finished" and not command.is_batch:
            flag = ""
        if not (begun := self._begin(command, image)):
            return
        (line, origin), before, users = begun, results(), dict(self.users)
        result = how(f"{line} {flag}")
        after = self._account(origin, before, may_overwrite=flag == "--overwrite")
        if result.exit_code:
            assert "--overwrite" in result.output, result.output
            assert flag != "--overwrite"
            rivals = [f for f, o in self.origins.items() if o.source != origin.source]
            assert any(file in result.output for file in [*self.users, *rivals]), result.output
            edits = {file: state for file, state in self.users.items() if state != users.get(file)}
            assert after == before | edits or any(file in result.output for file in SHARED)
        elif "1 skipped" in result.output:
            assert after == before
            assert self._made_by(origin.source, origin.command, origin.version, after)
        else:
            self._assert_nothing_stale(origin, after)
            if command.family == "regions" and self.users.keys().isdisjoint(SHARED):
                rows = Path(TABLE).read_text() if TABLE in after else ""
                assert (Path(origin.source).name in rows) == (command == OBJECTS)
            assert not list(Path("out").rglob(".hierseg-*"))

    def edit_during(self, command, image, index):
        wait, edits = Drafts.exclude_others, [index]

        def edited(drafts):
            while edits:
                self.edit(edits.pop())
            wait(drafts)

        with mock.patch.object(Drafts, "exclude_others", edited):
            self.run(command, image, "")

    def interrupt(self, command, image, n_changes, is_killed):
        """Stop a run at its nth change to the disk, as kill -9 or an exception would.

        Return whether it got that far.
        """
        if not (begun := self._begin(command, image)):
            return False
        (line, origin), before, countdown = begun, results(), itertools.count(n_changes, -1)

        def stop(event, _arguments):
            if event in CHANGES and next(countdown) == 0:
                if is_killed:
                    os._exit(STOPPED)
                if threading.current_thread() is threading.main_thread():
                    raise KeyboardInterrupt
                # Ctrl-C reaches no other thread, and Zarr's event loop would not survive it.
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        if (child := os.fork()) == 0:
            try:
                gc.freeze()  # or the clean-up after other tests would count among the changes
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(60)
                sys.addaudithook(stop)
                invoke(line)
            finally:
                os._exit(STOPPED if next(countdown) < 0 else 0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, STOPPED), f"{line} ended by {signal.strsignal(-status)}"
        after = self._account(origin, before, may_overwrite=False)
        if command.reads_hierarchy:
            assert line.split()[1] in after
        return status == STOPPED

    def _begin(self, command, image):
        """Return the command line, and what its results will stem from."""
        source, version = image, self.versions[image]
        saved = [f"out/{Path(image).stem}{suffix}" for suffix in (".npz", ".hierseg")]
        hierarchy = next((h for h in saved if h in self.origins and h not in self.users), None)
        if command.reads_hierarchy:
            if hierarchy is None:
                return None
            source, version = self.origins[hierarchy].source, self.origins[hierarchy].version
        elif command.family == "model":
            source, version = image[0], 0
        elif command.family == "scores":
            source, version = "rough.png", 0
        line = command.line.format(image=image, hierarchy=hierarchy, folder=image[0])
        return line, Origin(source, version, command, next(self.numbers))

    def _account(self, origin, before, *, may_overwrite):
        """Check that nothing was lost, and note which files the run wrote."""
        after = results()
        for image, version in self.versions.items():
            save("expected.tif", scene(version))
            assert Path(image).read_bytes() == Path("expected.tif").read_bytes()
        for file in before.keys() | after.keys():
            if after.get(file) == self.users.get(file, before.get(file)) or file.endswith(".ovr"):
                continue
            if not may_overwrite:
                assert file not in self.users, f"the user's {file} is lost"
                earlier = self.origins.get(file, origin)
                assert earlier.source == origin.source, f"{file} of {earlier.source} is lost"
            self.users.pop(file, None)
            self.origins.pop(file, None)
            if file in after and file not in SHARED:
                self.origins[file] = origin
                assert f"{file}.ovr" not in after
        return after

    def _made_by(self, source, command, version, files):
        origins = (self.origins[file] for file in files if file in self.origins)
        return any((o.source, o.command, o.version) == (source, command, version) for o in origins)

    def _assert_nothing_stale(self, new, files):
        assert new in self.origins.values()
        for file in files.keys() - self.users.keys():
            if (old := self.origins.get(file, new)) == new or old.source != new.source:
                continue
            is_hierarchy = file.endswith((".npz", ".hierseg"))
            if not new.command.reads_hierarchy:
                assert old.version == new.version, f"{file} is of an earlier {old.source}"
            if old.command.family == new.command.family:
                is_read = is_hierarchy and new.command.reads_hierarchy
                agrees = new.command.adds and old.command.level == new.command.level
                assert is_read or agrees, f"{file} is stale"
        if new.command.reads_hierarchy:
            assert any(file.endswith((".npz", ".hierseg")) for file in files)


@pytest.fixture
def new_project(tmp_path, monkeypatch):
    model = SimpleNamespace(
        save=lambda path: path.write_bytes(os.urandom(8)),
        segment=lambda *_, **__: FigureGround(FIGURE, np.float32(FIGURE)),
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hierseg.cli.train.train", lambda *_, **__: model)
    monkeypatch.setattr(FragmentModel, "fit", lambda *_, **__: model)
    monkeypatch.setattr("hierseg.cli.apply_fragments._load", mock.Mock(return_value=model))
    without_workers(monkeypatch)
    folders = (tmp_path / str(number) for number in itertools.count())
    return lambda: Project(next(folders))


@settings(max_examples=settings().max_examples * 2)
@given(st.lists(steps, min_size=8, max_size=16))
@example([("run", command, IMAGES[0], "") for command in COMMANDS])
def test_no_byte_of_the_users_is_lost_and_no_stale_file_is_left(new_project, sequence):
    project = new_project()
    for action, *arguments in [("run", SEGMENT[2], IMAGES[0], ""), *sequence]:
        getattr(project, action)(*arguments)
    # Whatever has happened, the folder can still be used.
    project.run(SEGMENT[0], IMAGES[0], "")


def test_a_run_may_be_killed_at_each_of_its_changes_to_the_disk(new_project):
    project = new_project()
    for n_changes in itertools.count():
        project.run(SEGMENT[2], IMAGES[0], "--skip-finished")
        assert len(results()) == 4
        assert {origin.command for origin in project.origins.values()} == {SEGMENT[2]}
        if not project.interrupt(SEGMENT[1], IMAGES[0], n_changes, is_killed=True):
            break
    assert n_changes > 10


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_tiled_run_may_be_stopped_at_each_of_its_changes_to_the_disk(new_project, is_killed):
    project = new_project()
    for n_changes in itertools.count():
        project.run(TILED, IMAGES[0], "")
        if not project.interrupt(TILED, IMAGES[0], n_changes, is_killed):
            break
    assert n_changes > 30
