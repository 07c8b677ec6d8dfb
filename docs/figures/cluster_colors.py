"""Draw the pictures of colour clustering in docs/companions.md."""

from pathlib import Path

import numpy as np
from PIL import Image

import hierseg
from hierseg.draw import draw_regions

PROJECT = Path(__file__).resolve().parents[2]
IMAGES = PROJECT / "docs" / "images"

if __name__ == "__main__":
    photo = hierseg.read_image(PROJECT / "python" / "hierseg" / "samples" / "coffee.png")
    clusters = hierseg.cluster_colors(photo)
    results = hierseg.cluster_colors(photo, labeling="color"), clusters
    panels = [draw_regions(photo, result.labels, fill="mean", color=None) for result in results]
    Image.fromarray(np.hstack([photo, *panels])).reduce(2).save(
        IMAGES / "color-clustering.jpg", quality=88
    )
    clusters.plot().savefig(IMAGES / "color-clustering-histogram.png", dpi=80)
