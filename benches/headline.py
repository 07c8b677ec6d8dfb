"""The main calls as shares of felzenszwalb's time, with all of the processor and with AVX2 alone.

A photograph's figures are medians over ten of BSDS500.
"""

import argparse
import functools
import os
import statistics
import subprocess
import sys

import numpy as np
from skimage.segmentation import felzenszwalb

import hierseg
from harness import PHOTOS, print_table, race
from hierseg import _core
from object_sets import TIMED

# NumPy and OpenBLAS choose their instructions when they load.
AVX2_ALONE = {"NPY_DISABLE_CPU_FEATURES": "X86_V4", "OPENBLAS_CORETYPE": "Haswell"}
LAPTOPS = "avx2+avxvnni", "avx2"


def objects(image, **options):
    return hierseg.segment(image, **options).objects()


def row(name, paths, function, repeats, **options):
    times = []
    for image in map(hierseg.read_image, paths):
        ours = functools.partial(function, image, **options)
        peer = functools.partial(felzenszwalb, np.asarray(image), scale=100)
        times.append(tuple(race({"ours": ours, "peer": peer}, repeats).values()))
    medians = (f"{1e3 * statistics.median(each):.1f}" for each in zip(*times, strict=True))
    return name, *medians, f"{statistics.median(ours / peer for ours, peer in times):.3f}"


def rows(with_large):
    yield row("photo", PHOTOS, hierseg.segment, 3)
    for name, path in TIMED.items():
        yield row(f"objects: {name}", [path], objects, 11)
    yield row("gpb", PHOTOS, hierseg.segment, 3, method="gpb")
    if with_large:
        yield row("photo-large", PHOTOS, hierseg.segment, 1, model="photo-large", device="cpu")
        first = list(TIMED.values())[:1]
        yield row("objects-large", first, objects, 3, model="objects-large", device="cpu")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--level", choices=_core.runtime.simd_levels(), help="the core's alone")
    parser.add_argument("--large", action="store_true", help="time the large models too")
    given = parser.parse_args()
    level = given.level or _core.runtime.simd_levels()[0]
    _core.runtime.set_simd_level(level)
    print_table((level, "ms", "felzenszwalb, ms", "share"), rows(given.large))
    if level == "avx512" and not given.level:
        for lesser in (x for x in _core.runtime.simd_levels() if x in LAPTOPS):
            print(flush=True)
            command = [sys.executable, __file__, "--level", lesser]
            subprocess.run(command, env=os.environ | AVX2_ALONE, check=True)


if __name__ == "__main__":
    main()
