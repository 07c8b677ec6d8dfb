"""Every public function and command, on awkward inputs and from 64 x 64 to 12 megapixels.

No call should cost over 12 times as much for 10 times the pixels, or over 5 times its usual cost on
an awkward input of the same size. The last table gives the worst of both for each call.
"""

import argparse
import itertools
import math
import resource
import sys
import time
from fnmatch import fnmatch

import numpy as np

from harness import PROJECT, peak_megabytes, print_table
from wide_calls import CALLS
from wide_inputs import INPUTS, ORDINARY, SIZES, Scene

MAX_GROWTH, MAX_AWKWARDNESS = 12, 5
TABLES = ("awkward", "sizes", "memory")

_SHARES = {"12 bands": 4}  # as many values as so many photographs
# So many runs, while they take less than so many seconds. The first two may pay for fresh memory.
_RUNS = (3, 5), (7, 0.1)


def cpu_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(prepare, scene, clock):
    """The best of a few runs if they are short; None if the input is refused."""
    times = []
    while any(len(times) < count and sum(times) < total for count, total in _RUNS):
        call, start = prepare(scene), clock()
        try:
            call()
        except ValueError:
            return None
        times.append(clock() - start)
    return min(times)


def seconds_a_gigabyte():
    start = time.process_time()
    np.ones(10**9 // 2, np.uint8)
    return 2 * (time.process_time() - start)


def cases(call, tables, sizes):
    """List the inputs and sizes at which a call is timed."""
    series = itertools.product(call.series, set(call.sizes) & set(sizes))
    awkward = [(name, ORDINARY) for name in (call.series[0], *call.awkward)]
    return {*(series if "sizes" in tables else ()), *(awkward if "awkward" in tables else ())}


def measure(names, tables, sizes, clock):
    """Return for each call its seconds by input and size."""
    times = {name: {} for name in names}
    for size, source in itertools.product(SIZES, INPUTS):
        if due := [name for name in names if (source, size) in cases(CALLS[name], tables, sizes)]:
            print(f"{source} at {size[0]} x {size[1]}", file=sys.stderr, flush=True)
            with Scene(source, size) as scene:
                for name in due:
                    if not times[name] and not name.startswith("hierseg"):
                        seconds(CALLS[name].prepare, scene, clock)  # imports, and loads models
                    times[name][source, size] = seconds(CALLS[name].prepare, scene, clock)
    return times


def awkwardness(call, times):
    """Return the cost of each awkward input and size, over that of the call's usual input."""
    return {
        (source, size): cost and cost / times[call.series[0], size] / _SHARES.get(source, 1)
        for (source, size), cost in times.items()
        if source in call.awkward and times.get((call.series[0], size))
    }


def growth(times):
    """Return the cost of each input and size, over that of a tenth as many pixels."""
    return {
        (source, size): cost / times[source, smaller]
        for (source, size), cost in times.items()
        for smaller, larger in itertools.pairwise(SIZES[1:])
        if size == larger and cost and times.get((source, smaller))
    }


def run_once(name, size):
    with Scene(CALLS[name].series[0], size) as scene:
        CALLS[name].prepare(scene)()


def print_awkward(times):
    ratios = {name: awkwardness(CALLS[name], own) for name, own in times.items()}
    for in_3d in (False, True):
        rows = {name: own for name, own in ratios.items() if own and in_3d == ("volume" in name)}
        columns = [x for x in INPUTS if any((x, ORDINARY) in own for own in rows.values())]
        cells = [[_cell(own, (x, ORDINARY), "{:.1f}") for x in columns] for own in rows.values()]
        _print(("time over the usual", *columns), zip(rows, *zip(*cells, strict=True), strict=True))


def print_sizes(times):
    in_ms = {name: {at: t and 1e3 * t for at, t in own.items()} for name, own in times.items()}
    rows = [
        (name, source, *(_cell(own, (source, size), "{:,.1f}") for size in SIZES))
        for name, own in in_ms.items()
        for source in CALLS[name].series
    ]
    _print(("ms", "input", *(f"{height} x {width}" for height, width in SIZES)), rows)


def print_memory(names, size):
    start = f"import sys; sys.path.insert(0, {str(PROJECT / 'benches')!r}); import wide"
    weighed = [name for name in names if CALLS[name].is_weighed]
    rows = [(name, peak_megabytes(f"{start}; wide.run_once({name!r}, {size})")) for name in weighed]
    _print((f"at {size[0]} x {size[1]}, with the input", "peak MB"), rows)


def print_summary(times):
    rows, over = [], []
    for name, own in times.items():
        rows.append([name])
        limits = (growth(own), MAX_GROWTH), (awkwardness(CALLS[name], own), MAX_AWKWARDNESS)
        for ratios, limit in limits:
            timed = [(ratio, *case) for case, ratio in ratios.items() if ratio]
            ratio, source, size = max(timed, default=(0, "", ORDINARY))
            at = "" if size == ORDINARY else f" at {math.prod(size) / 1e6:.2g} MP"
            rows[-1].append(f"{ratio:.1f}, {source}{at}" if ratio else "")
            if round(ratio, 1) > limit:
                over.append(f"{name} ({rows[-1][-1]})")
    _print(("call", "worst cost of 10 times the pixels", "worst awkward input"), rows)
    print("Over the limits:", "; ".join(over) or "nothing")


def _cell(values, case, form):
    return "" if case not in values else form.format(values[case]) if values[case] else "refused"


def _print(header, rows):
    if rows := list(rows):
        print_table(header, rows)
        print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], help="rows, such as snap or 'volume*'")
    parser.add_argument("--table", choices=TABLES, action="append", help="by default, all")
    parser.add_argument("--megapixels", type=float, default=12, help="leave out larger inputs")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    given = parser.parse_args()
    if unknown := [x for x in given.names if not any(fnmatch(name, x) for name in CALLS)]:
        parser.error(f"there is no row {unknown[0]!r}; the rows are {'; '.join(CALLS)}")
    names = [name for name in CALLS if any(fnmatch(name, pattern) for pattern in given.names)]
    sizes = [size for size in SIZES if round(math.prod(size) / 1e6, 2) <= given.megapixels]
    tables = given.table or TABLES
    print(f"Fresh memory takes {seconds_a_gigabyte():.2f} s a GB, which large inputs pay.\n")
    times = measure(names, tables, sizes, cpu_time if given.cpu else time.perf_counter)
    if "awkward" in tables:
        print_awkward(times)
    if "sizes" in tables:
        print_sizes(times)
    if "memory" in tables:
        print_memory(names, sizes[-1])
    print_summary(times)


if __name__ == "__main__":
    main()
