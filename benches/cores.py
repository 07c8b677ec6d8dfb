"""One 12-megapixel image on many cores: the gain on this machine, and an estimate for larger ones.

Each call also runs on one thread, whose CPU clock times every task of every parallel loop. That
gives each stage its *work*, and its *chain*: what is serial, plus the longest task of each loop.
P cores need at most ``chain + (work - chain) / P`` (Brent), if memory and the GIL keep up.

    python benches/cores.py [--no-gain] [CASE...]
"""

import argparse
import collections
import functools
import math
import pkgutil
import sys
import time
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np

import hierseg
from harness import DATA, print_table, race
from hierseg import _core, _threads
from large import phone_photo

# Each stage, and the functions whose time it is. The outermost takes all.
STAGES = {
    "input check": ["picture.check:as_picture"],
    "choice of model": ["methods.recipe:Recipe.with_model"],
    "scale and resizing": ["picture.scale:choose_scale", "picture.scale:resized"],
    "survey": ["methods.objects:Objects.survey", "methods.gpb:Gpb.for_pictures"],
    "contours": [
        "picture.windows:blend_windows",
        "methods.objects:Objects._maps",
        "methods.objects:Objects._maps_by_window",
    ],
    "basins and borders": [
        "watershed:catchment_basins",
        "methods.gpb:root_watershed",
        "watershed:RegionGraph.over",
        "methods.objects.basins:find_basins",
        "_core.partition:areas_and_sums",
        "_core.methods.objects:basin_sums",
    ],
    "merging": [
        "methods.learned.merging:rescored",
        "methods.detector:LocalDetector.merge",
        "tree:Tree.from_borders",
    ],
    "specks": ["picture.specks:Specks.lost_in"],
    "back to full size": ["picture.scale:enlarged", "methods.detector:_at_full_size"],
}


def tissue():
    """12 megapixels of stained cells."""
    tile = np.asarray(hierseg.read_image(DATA / "free_photos/ihc.png"))[..., :3]
    return np.pad(tile, ((0, 2830 - len(tile)), (0, 4240 - len(tile)), (0, 0)), "symmetric")


CASES = {
    "photo": (phone_photo, {}),
    "photo, scale=1": (phone_photo, {"model": "photo", "scale": 1}),
    "objects": (tissue, {"model": "objects"}),
    "objects, scale=1": (tissue, {"model": "objects", "scale": 1}),
    "gpb": (phone_photo, {"method": "gpb"}),
    "gpb, scale=1": (phone_photo, {"method": "gpb", "scale": 1}),
}


class Meter:
    """Runs what would be parallel on this thread, and adds up each stage's work and chain."""

    def __init__(self):
        self.stages = collections.defaultdict(lambda: np.zeros(2))
        self._slack = 0.0  # of Python's loops; the core keeps its own
        self._stage = None

    def read(self):
        work = time.thread_time()
        return np.array([work, work - self._slack - _core.runtime.slack()])

    def in_threads(self, function, items, *, size=math.inf, at_most=1024):
        outcomes, chains = [], [0.0]
        for item in items:
            start = self.read()
            outcomes.append(function(item))
            chains.append((self.read() - start)[1])
        if size >= _threads._MIN_THREADED_SIZE:
            self._slack += sum(chains) - max(*chains, sum(chains) / at_most)
        return iter(outcomes)

    def side_by_side(self, *functions):
        return tuple(self.in_threads(lambda function: function(), functions))

    def staged(self, stage, function):
        def timed(*arguments, **options):
            if self._stage:
                return function(*arguments, **options)
            self._stage, start = stage, self.read()
            outcome = function(*arguments, **options)
            self.stages[stage] += self.read() - start
            self._stage = None
            return outcome

        return timed

    @contextmanager
    def installed(self):
        with ExitStack() as patches:
            patches.enter_context(hierseg.limit_threads(1))
            patches.callback(_core.runtime.set_timing, False)
            _core.runtime.set_timing(True)
            for name in ("in_threads", "side_by_side"):
                replace(patches, f"_threads:{name}", lambda _, name=name: getattr(self, name))
            for stage, paths in STAGES.items():
                for path in paths:
                    replace(patches, path, functools.partial(self.staged, stage))
            yield self


def replace(patches, path, wrap):
    """Wrap a method, or a function under all the names by which modules have imported it."""
    module, name = f"hierseg.{path}".split(":")
    owner, _, name = name.rpartition(".")
    holder = pkgutil.resolve_name(f"{module}:{owner}")
    original = getattr(holder, name)
    modules = [one for key, one in list(sys.modules.items()) if key.startswith("hierseg")]
    for target in [holder] if owner else [m for m in modules if vars(m).get(name) is original]:
        patches.enter_context(mock.patch.object(target, name, wrap(original)))


def profile(call):
    """Return the work and chain of each stage, the least of a few runs, and those of the whole."""
    runs, seconds = [], 0
    while len(runs) < (9 if seconds < 1 else 3):
        with Meter().installed() as meter:
            start = meter.read()
            call()
            seconds, _ = whole = meter.read() - start
        # Stages that run side by side leave the rest a chain below 0.
        runs.append({**meter.stages, "the rest": whole - sum(meter.stages.values())})
    stages = {stage: np.min([run[stage] for run in runs], axis=0) for stage in runs[0]}
    stages["whole call"] = sum(stages.values())
    del stages["the rest"]
    return stages


def measured_gain(call, seconds):
    """Return the ratio of the least wall-clock times on one thread and on all."""
    times = {1: [], _core.runtime.thread_count(): []}
    for count in [*times] * 3:
        # A change of the count starts new threads, whose first call also pays for memory.
        with hierseg.limit_threads(count):
            times[count] += race({"call": call}, 3 if seconds < 1 else 1).values()
    return min(times[1]) / min(times[max(times)])


def figures(work, chain):
    gains = (f"{work / (chain + (work - chain) / cores):.1f}" for cores in (16, 64))
    return f"{1e3 * work:.0f}", f"{1e3 * chain:.1f}", f"{chain / work:.1%}", *gains


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=" | ".join(CASES))
    parser.add_argument("--no-gain", action="store_true", help="skip what needs a quiet machine")
    options = parser.parse_args()
    columns = "work, ms", "chain, ms", "serial share", "16 cores, estimate", "64 cores, estimate"
    rows = []
    for case in options.cases:
        make, settings = CASES[case]
        image = make()
        hierseg.segment(image[:700, :700], **settings)  # loads the weights
        call = functools.partial(hierseg.segment, image, **settings)
        stages = profile(call)
        used = [(stage, *figures(*one)) for stage, one in stages.items() if one[0] > 1e-3]
        print_table((case, *columns), used)
        print()
        work, chain = stages["whole call"]
        gain = "" if options.no_gain else f"{measured_gain(call, float(work)):.2f}"
        rows.append((case, *figures(work, chain), gain))
    print_table(("call", *columns, f"{_core.runtime.thread_count()} cores, measured"), rows)


if __name__ == "__main__":
    main()
