"""Colour clustering: recovery of synthetic scenes, and speed beside scikit-learn's k-means."""

import sys

import numpy as np
from sklearn.cluster import KMeans

import hierseg
from harness import DATA, PROJECT, print_table, race

sys.path.append(str(PROJECT / "tests" / "support"))
from color_scenes import agreement, color_scene


def recovery(noise):
    counted, shares = [], []
    for n_colors in range(2, 13):
        for seed in range(3):
            image, classes = color_scene(n_colors, noise, rng=[noise, n_colors, seed])
            clusters = hierseg.cluster_colors(image)
            counted.append(clusters.n_classes == n_colors)
            shares.append(agreement(clusters.labels, classes))
    return (
        noise,
        f"{sum(counted)} of {len(counted)}",
        f"{np.mean(shares):.2%}",
        f"{min(shares):.2%}",
    )


def speed(name, image):
    n_classes = hierseg.cluster_colors(image).n_classes
    points = image.reshape(-1, 3).astype(np.float32)
    ours, theirs = race(
        {
            "ours": lambda: hierseg.cluster_colors(image),
            "theirs": lambda: KMeans(n_classes, random_state=0).fit(points),
        }
    ).values()
    return name, n_classes, f"{ours * 1e3:.0f}", f"{theirs * 1e3:.0f}", f"{theirs / ours:.1f}x"


if __name__ == "__main__":
    print_table(("noise", "right count", "mean pixels", "worst"), map(recovery, (0, 5, 10, 15, 20)))
    print()
    photos = sorted((DATA / "colour_classics").glob("*.png"))
    images = {path.stem: hierseg.read_image(path) for path in photos}
    images |= {f"synthetic {count}": color_scene(count, 10, rng=0)[0] for count in (2, 12)}
    rows = (speed(*item) for item in images.items())
    print_table(("image", "classes", "ms", "KMeans ms", "speed"), rows)
