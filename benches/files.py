"""Reading, writing and the command line, beside the usual libraries.

python benches/files.py [N_IMAGES]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import imageio.v3 as iio
import numpy as np
from PIL import Image
from skimage.segmentation import mark_boundaries

import hierseg
from harness import PROJECT, print_table, race
from hierseg.draw import draw_regions
from hierseg.io import write_labels, write_picture

PHOTO = hierseg.read_image(PROJECT / "python/hierseg/samples/coffee.png")
LABELS = hierseg.segment(PHOTO).cut(n_regions=50).astype(np.uint16)


def library_rows(folder, repeat):
    photo, labels = np.tile(PHOTO, (repeat, repeat, 1)), np.tile(LABELS, (repeat, repeat))
    out, contests = folder / "out.png", {}
    for suffix in ("jpg", "png", "tif"):
        Image.fromarray(photo).save(path := folder / f"photo.{suffix}", compress_level=1)
        contests[f"read {suffix}"] = {
            "hierseg": lambda path=path: hierseg.read_image(path),
            "imageio": lambda path=path: iio.imread(path),
            "OpenCV": lambda path=path: cv2.imread(path),
        }
    for name, write, array in [("labels", write_labels, labels), ("picture", write_picture, photo)]:
        contests[f"write {name}"] = {
            "hierseg": lambda write=write, array=array: write(out, array),
            "OpenCV": lambda array=array: cv2.imwrite(out, array),
        }
    contests["draw outlines"] = {
        "hierseg": lambda: draw_regions(photo, labels),
        "scikit-image": lambda: mark_boundaries(photo, labels),
    }
    for name, calls in contests.items():
        seconds = race(calls, repeats=3)
        ours, peer = seconds.pop("hierseg"), min(seconds, key=seconds.get)
        size = f"{labels.size / 1e6:.2g} MP"
        yield name, size, f"{ours * 1000:.1f}", peer, f"{ours / seconds[peer]:.2f}"


def command_rows(folder, n_images):
    (folder / "batch").mkdir()
    for index in range(n_images):
        Image.fromarray(PHOTO[index % 64 :][:321, :481]).save(folder / "batch" / f"{index}.jpg")

    def segment(name, n_cores):
        command = [sys.executable, "-m", "hierseg", "segment", folder / name, "-qo", folder / "out"]
        environment = os.environ | {"HIERSEG_NUM_THREADS": str(n_cores)}
        return lambda: subprocess.run(command, env=environment, check=True)

    cold = race({"one photo": segment("batch/0.jpg", 2)})["one photo"]
    yield "one 481x321 photo, from cold", f"{cold:.2f}", ""
    batch = race({1: segment("batch", 1), 2: segment("batch", 2)}, repeats=1)
    for n_cores, seconds in batch.items():
        yield f"{n_images} photos, {n_cores} core(s)", f"{seconds:.2f}", f"{batch[1] / seconds:.2f}"


def main(n_images="128"):
    with tempfile.TemporaryDirectory() as name:
        rows = [row for repeat in (1, 4) for row in library_rows(Path(name), repeat)]
        print_table(["step", "size", "ms", "fastest peer", "time over the peer's"], rows)
        print()
        rows = command_rows(Path(name), int(n_images))
        print_table(["hierseg segment", "seconds", "speed-up"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
