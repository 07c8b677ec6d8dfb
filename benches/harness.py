"""What the benchmarks share: the datasets, and timing that is fair on a noisy machine."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("HIERSEG_DATA", PROJECT.parent / "shared" / "data"))
PHOTOS = sorted((DATA / "bsds500" / "images" / "val").glob("*.jpg"))[5::10]


def race(calls, repeats=5, clock=time.perf_counter, *, warm_up=True):
    """Return each named call's median seconds. Calls take turns, after one round to warm up.

    With HIERSEG_NUM_THREADS=1 and OMP_NUM_THREADS=1 on an idle machine, this is CPU time.
    """
    times = {name: [] for name in calls}
    for _ in range(repeats + warm_up):
        for name, call in calls.items():
            start = clock()
            call()
            times[name].append(clock() - start)
    return {name: statistics.median(seconds[warm_up:]) for name, seconds in times.items()}


def print_table(header, rows):
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def peak_megabytes(code):
    """Run Python code in a new process on Linux, and return its peak resident memory."""
    report = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    return int(subprocess.check_output([sys.executable, "-c", f"{code}\n{report}"])) // 1000
