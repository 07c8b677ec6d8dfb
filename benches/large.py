"""Large photographs: the default scale, and growth at scale=1."""

import functools
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.segmentation import felzenszwalb

import hierseg
from harness import DATA, peak_megabytes, print_table, race

PHOTOS = [hierseg.read_image(p) for p in sorted((DATA / "bsds500/images/val").glob("*.jpg"))]
WIDE = [photo for photo in PHOTOS if photo.shape[0] == 321]


def mosaic(side):
    photos = np.resize(WIDE, (side, side, *WIDE[0].shape))
    return np.vstack([np.hstack(row) for row in photos])


def phone_photo():
    """12 megapixels, with a sensor's grain."""
    smooth = np.asarray(Image.fromarray(WIDE[3]).resize((4240, 2830)))
    grain = np.random.default_rng(0).integers(-6, 7, smooth.shape, np.int16)
    return np.clip(smooth + grain, 0, 255).astype(np.uint8)


def peak_memory(image, **options):
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "image.npy"), image)
        call = f"hierseg.segment(numpy.load({str(path)!r}), **{options})"
        return peak_megabytes(f"import hierseg, numpy; {call}")


def main():
    photo = phone_photo()
    calls = {
        "peer": lambda: felzenszwalb(WIDE[3], scale=100),
        "ours": lambda: hierseg.segment(photo),
    }
    seconds = race(calls, repeats=3)
    print(
        f"12 MP by default: {seconds['ours']:.2f} s, {seconds['ours'] / seconds['peer']:.1f}x "
        f"felzenszwalb at 481x321, {peak_memory(photo)} MB\n"
    )
    rows = []
    for method in ("learned", "gpb"):
        for image in map(mosaic, (1, 3, 10)):
            megapixels = image.size / 3e6
            # A mosaic of photographs would pass for a field of objects.
            options = {"method": method, "model": "photo", "scale": 1}
            seconds = race({0: functools.partial(hierseg.segment, image, **options)}, 1)
            memory = peak_memory(image, **options)
            rows.append((method, f"{megapixels:.2f}", f"{seconds[0] / megapixels:.2f}", memory))
    print_table(("method", "megapixels", "seconds a megapixel", "peak MB"), rows)


if __name__ == "__main__":
    main()
