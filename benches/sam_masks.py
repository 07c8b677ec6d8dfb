"""SAM 2.1's own automatic masks beside our photo models, on every fifth image of BSDS500 val.

Needs transformers and torchvision. `--points` is the side of SAM's grid of prompts.
"""

import argparse
import functools
import time

import numpy as np
from PIL import Image
from skimage.segmentation import find_boundaries
from transformers import pipeline

import hierseg
from accuracy import HEADER, scored, validation
from harness import print_table
from hierseg.model.hub import SAM_TINY
from hierseg.training.descent import in_low_precision

# At its defaults, 0.8 and 0.95, the tiny model keeps few masks, and of some photographs none.
THRESHOLDS = {"pred_iou_thresh": 0.6, "stability_score_thresh": 0.8}


def sam_hierarchy(generate, image):
    """Overlay the masks, which have no order, and let the outlines of larger ones last longer."""
    # SAM 2 stretches an image to a square, but the pipeline lays its grid as if it did not.
    picture = Image.fromarray(image)
    found = generate(picture.resize((max(picture.size),) * 2))["masks"]
    masks = [np.asarray(Image.fromarray(np.asarray(x)).resize(picture.size)) for x in found]
    edges = np.zeros(image.shape[:2], np.float32)
    for mask in masks:
        np.maximum(edges, find_boundaries(mask) * mask.mean() ** 0.25, out=edges)
    return hierseg.from_edges(edges, value_range=(0, 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=32)
    parser.add_argument("--images", type=int, default=20)
    options = parser.parse_args()
    sam = pipeline("mask-generation", SAM_TINY.name, revision=SAM_TINY.revision, device="cpu")
    # Small batches stay in cache, and it gets the low precision that our encoder has.
    generate = in_low_precision()(
        functools.partial(sam, points_per_crop=options.points, points_per_batch=2, **THRESHOLDS)
    )
    methods = {"SAM 2.1 tiny, automatic masks": functools.partial(sam_hierarchy, generate)}
    for name in ("photo-large", "photo"):
        methods[name] = functools.partial(hierseg.segment, model=name, device="cpu")
        methods[name](np.eye(8))  # loads the weights
    images, truths, _ = (part[::5][: options.images] for part in validation())

    def row(name, segment):
        start = time.process_time()
        results = list(map(segment, images))
        seconds = (time.process_time() - start) / len(images)
        return *scored(name, results, truths), f"{seconds:.2f}"

    print_table((*HEADER, "CPU-seconds an image"), [row(*entry) for entry in methods.items()])


if __name__ == "__main__":
    main()
