"""How the time of colour clustering, active contours and pb-lite varies with the input."""

import time

import numpy as np
from PIL import Image

import hierseg
from harness import PROJECT, print_table, race
from hierseg.methods.active_contour import ellipse_mask


def contour(image):
    start = ellipse_mask(image.shape, np.multiply([0.2, 0.2, 0.8, 0.8], image.shape[:2] * 2))
    return hierseg.active_contour(image, start)


METHODS = {
    "cluster_colors": hierseg.cluster_colors,
    "active_contour": contour,
    "pb_lite": hierseg.pb_lite,
}


def photo(height, width):
    with Image.open(PROJECT / "python" / "hierseg" / "samples" / "coffee.png") as coffee:
        return np.asarray(coffee.convert("RGB").resize((width, height)))


def awkward_images(height=400, width=600):
    y, x = np.indices((height, width))
    images = {
        "photo": photo(height, width),
        "noise": np.random.default_rng(0).random((height, width, 3)),
        "flat": np.zeros((height, width, 3)),
        "ramps": np.dstack([y / height, x / width, (x + y) / (height + width)]),
        "checkerboard": (x + y) % 2,
        "line art": (x % 23 == 0) | ((x + 2 * y) % 31 == 0),
        "216 colours": np.dstack([x * 6 // width, y * 6 // height, x * 36 // width % 6]) * 51,
    }
    return images | {
        "one row": images["photo"].reshape(1, -1, 3),
        "one column": images["photo"].reshape(-1, 1, 3),
    }


def relative_times(method, images):
    times = race({name: lambda i=image: method(i) for name, image in images.items()}, repeats=1)
    return [f"{seconds / times['photo']:.1f}" for seconds in times.values()]


def nanoseconds_a_pixel(method, image):
    start = time.perf_counter()
    method(image)
    return round((time.perf_counter() - start) / image[..., 0].size * 1e9)


if __name__ == "__main__":
    images = awkward_images()
    rows = ((name, *relative_times(method, images)) for name, method in METHODS.items())
    print_table(("time over a photo's", *images), rows)
    print()
    sizes = [(64, 64), (300, 400), (949, 1265), (3000, 4000)]
    rows = (
        (name, *(nanoseconds_a_pixel(method, photo(*size)) for size in sizes))
        for name, method in METHODS.items()
    )
    print_table(("ns a pixel", *(f"{height} x {width}" for height, width in sizes)), rows)
