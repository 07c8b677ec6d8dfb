"""What a batch does when it is stopped, or when a worker dies."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

# The real batch, with a task whose course the names of the jobs decide.
PROGRAM = """
import os, sys, time
from dataclasses import dataclass
from pathlib import Path
from hierseg.cli._batch import Batch
from hierseg.cli._jobs import Job

@dataclass
class Task:
    def claim(self, job): return job.claim("text", [f"{job}.txt"])
    def __call__(self, job, folder):
        with (folder / f"{job}.txt").open("w") as file:
            print("first half", file=file, flush=True)
            Path(f"{job}.pid").symlink_to(str(os.getpid()))
            if "dies" in str(job): os._exit(9)
            if "hangs" in str(job): time.sleep(600)
            print("second half", file=file)
        return "written"

if __name__ == "__main__":
    import click
    jobs = [Job(Path(name), Path(name)) for name in sys.argv[1:]]
    click.command("batch")(lambda: Batch(Path("out"), n_workers=2).run(Task(), jobs))([])
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("program.py").write_text(PROGRAM)
    return lambda *names: subprocess.Popen(
        [sys.executable, "program.py", *names],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


def results():
    return {path.name: path.read_text() for path in Path("out").rglob("*.txt")}


@pytest.mark.parametrize(
    ("send", "number"),
    [("killpg", signal.SIGINT), ("kill", signal.SIGINT), ("kill", signal.SIGTERM)],
)
def test_stopping_leaves_whole_files_and_no_workers(start, send, number):
    process = start("quick", "hangs1", "hangs2", "never")
    while process.poll() is None and len(list(Path().glob("hangs*.pid"))) < 2:
        time.sleep(0.01)
    getattr(os, send)(process.pid, number)
    _, output = process.communicate()
    assert process.returncode != 0
    assert "Traceback" not in output
    assert results() == {"quick.txt": "first half\nsecond half\n"}
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_a_worker_that_dies_fails_only_its_own_file(start):
    process = start("a", "dies1", "dies2", "b", "dies3", "c")
    _, output = process.communicate()
    assert process.returncode == 1
    assert "Error: dies2: its process died with status 9" in output
    assert "3 done, 3 failed" in output
    assert sorted(results()) == ["a.txt", "b.txt", "c.txt"]
