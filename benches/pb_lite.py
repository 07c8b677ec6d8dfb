"""The time of pb-lite and its baselines beside gPb's, on ten BSDS images."""

import hierseg
from harness import DATA, print_table, race
from hierseg.methods.baselines import canny, sobel

METHODS = {
    'segment(method="gpb")': lambda image: hierseg.segment(image, method="gpb"),
    "pb_lite": hierseg.pb_lite,
    "canny": canny,
    "sobel": sobel,
}

if __name__ == "__main__":
    paths = sorted((DATA / "bsds500" / "images" / "val").glob("*.jpg"))[::10]
    images = [hierseg.read_image(path) for path in paths]
    calls = {name: lambda run=run: list(map(run, images)) for name, run in METHODS.items()}
    times = race(calls, repeats=3)
    gpb = next(iter(times.values()))
    rows = ((name, f"{t / len(images) * 1e3:.0f}", f"{gpb / t:.1f}x") for name, t in times.items())
    print_table(("method", "ms an image", "speed"), rows)
