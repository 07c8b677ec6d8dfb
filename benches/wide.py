"""Every public function and command, on awkward inputs and from 64 x 64 to 12 megapixels."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import hierseg
from harness import PROJECT, print_table
from hierseg.methods.active_contour import ellipse_mask

SIZES = [(64, 64), (300, 400), (949, 1265), (3000, 4000)]


def photo(height, width):
    with Image.open(PROJECT / "python" / "hierseg" / "samples" / "coffee.png") as coffee:
        return np.asarray(coffee.convert("RGB").resize((width, height)))


def awkward_images(height=300, width=400):
    y, x = np.indices((height, width))
    base = photo(height, width)
    return {
        "photo": base,
        "noise": np.random.default_rng(0).random((height, width, 3)),
        "flat": np.zeros((height, width, 3)),
        "ramps": np.dstack([y / height, x / width, (x + y) / (height + width)]),
        "checks": (x + y) % 2,
        "line art": (x % 23 == 0) | ((x + 2 * y) % 31 == 0),
        "8 rows": base.reshape(8, -1, 3),
        "1 row": base.reshape(1, -1, 3),
        "1 column": base.reshape(-1, 1, 3),
        "12 bands, over 4": np.dstack([base, base[::-1], base[:, ::-1], 255 - base]),
    }


def calls_on(image, folder):
    """Each function, with all that it takes prepared."""
    shape, hierarchy = image.shape[:2], hierseg.segment(image, model="photo")
    plane = np.atleast_3d(image)[..., 0].astype(np.float32)
    edges = abs(plane - np.roll(plane, (1, 1), (0, 1)))
    inside = ellipse_mask(shape, np.multiply([0.2, 0.2, 0.8, 0.8], shape * 2))
    scribbles = np.zeros(shape, np.int32)
    scribbles.flat[:3], scribbles[shape[0] // 2, shape[1] // 2] = 1, 2
    truth, saved = hierarchy.cut(n_regions=10), Path(folder, "saved.npz")
    calls = {
        "segment": lambda: hierseg.segment(image, model="photo"),
        "segment, scale=1": lambda: hierseg.segment(image, model="photo", scale=1),
        "segment, gpb": lambda: hierseg.segment(image, method="gpb"),
        "segment, swa": lambda: hierseg.segment(image, method="swa"),
        "gpb": lambda: hierseg.gpb(image),
        "from_edges": lambda: hierseg.from_edges(edges),
        "pb_lite": lambda: hierseg.pb_lite(image),
        "cluster_colors": lambda: hierseg.cluster_colors(image),
        "active_contour": lambda: hierseg.active_contour(image, inside),
        "segment_motion": lambda: hierseg.segment_motion(image, np.roll(image, 2, 1), inside),
        "cut": lambda: hierarchy.cut(n_regions=20, min_area=20),
        "ucm2": hierarchy.ucm2,
        "propagate": lambda: hierarchy.propagate(scribbles),
        "snap": lambda: hierarchy.snap(inside),
        "region_table": lambda: hierarchy.region_table(n_regions=200),
        "to_polygons": lambda: hierarchy.to_polygons(n_regions=200),
        "to_html": lambda: hierarchy.to_html(image),
        "save, load": lambda: (hierarchy.save(saved), hierseg.Hierarchy.load(saved)),
        "evaluate": lambda: hierseg.evaluate([hierarchy], [truth], truth_kind="labels"),
    }
    return calls


def seconds(call):
    """The best of a few runs if they are short; None if the input is refused."""
    times = []
    while len(times) < 5 and sum(times) < 0.2:
        start = time.perf_counter()
        try:
            call()
        except ValueError:
            return None
        times.append(time.perf_counter() - start)
    return min(times)


def commands_on(image, folder):
    source, out = Path(folder, "in", "photo.jpg"), Path(folder, "out")
    source.parent.mkdir(exist_ok=True)
    Image.fromarray(image).save(source)
    commands = {
        "segment": ["segment", source, "-o", out],
        "segment --method gpb": ["segment", source, "-o", f"{out}-gpb", "--method", "gpb"],
        "cut": ["cut", out, "-o", f"{out}-cut", "--regions", "20"],
        "export": ["export", out, "-o", f"{out}-export", "--to", "geojson"],
        "evaluate": ["evaluate", out, f"{out}-cut/labels", "--truth-kind", "labels"],
        "pb-lite": ["pb-lite", source, "-o", f"{out}-pb"],
        "cluster-colors": ["cluster-colors", source, "-o", f"{out}-colors"],
        "active-contour": [
            "active-contour",
            source,
            "-o",
            f"{out}-contour",
            "--ellipse",
            *map(str, np.multiply([0.2, 0.2, 0.8, 0.8], image.shape[:2] * 2).astype(int)),
        ],
    }

    def runner(words):
        command = [sys.executable, "-m", "hierseg", *words]
        return lambda: subprocess.run(command, check=True, capture_output=True)

    return {f"hierseg {name}": runner(words) for name, words in commands.items()}


def measure(images, prepare):
    """Return each call's times, in the order of the images."""
    times = {}
    for image in images:
        with tempfile.TemporaryDirectory() as folder:
            for name, call in prepare(image, folder).items():
                times.setdefault(name, []).append(seconds(call))
    return times


def main():
    images = awkward_images()
    measure([photo(64, 64)], calls_on)  # imports
    shares = [4 if "bands" in name else 1 for name in images]
    rows = [
        (
            name,
            *(
                f"{t / times[0] / n:.1f}" if t else "refused"
                for t, n in zip(times, shares, strict=True)
            ),
        )
        for name, times in measure(images.values(), calls_on).items()
    ]
    print_table(("time over a photo's", *list(images)[1:]), [(row[0], *row[2:]) for row in rows])
    print()
    photos = [photo(*size) for size in SIZES]
    rows = [
        (
            name,
            *(f"{1e3 * t:.{int(t < 0.01)}f}" for t in times),
            f"{max(times[2] / times[1], times[3] / times[2]):.0f}",
        )
        for name, times in (measure(photos, calls_on) | measure(photos, commands_on)).items()
    ]
    print_table(("ms", *(f"{h} x {w}" for h, w in SIZES), "worst cost of 10x the pixels"), rows)


if __name__ == "__main__":
    main()
