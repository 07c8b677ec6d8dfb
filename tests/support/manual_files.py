"""Small stand-ins for the files and variables that the manual's examples take for granted."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import savemat
from skimage.data import coins

import hierseg
from cell_scenes import nuclei, some_of
from hierseg.export import write_rois
from hierseg.synthetic import clutter, teapot
from scenes import PHOTO, disc, photo
from volume_scenes import balls, save_imagej
from walkthrough_scenes import save_farm, save_gravel, save_nuclei


def save(path, array):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path)


def folder_of(arrays, suffix=".png"):
    """A maker of a folder with a file for each of `arrays(index)`."""

    def make(folder, count=3):
        for index in range(count):
            save(f"{folder}/{index}{suffix}", arrays(index))

    return make


def small_photo(index=0):
    return np.roll(photo(8), 9 * index, axis=1)


def small_labels(index=0):
    return np.uint8(hierseg.segment(small_photo(index)).cut(n_regions=6))


def soft_disc(shape):
    return np.uint8(230 * disc(shape[:2], shape[0] / 3))


def a_map(path):
    import rasterio

    bands = np.moveaxis(np.tile(photo(8), (24, 1, 1)), -1, 0)
    place = {"crs": "EPSG:32618", "transform": rasterio.Affine(1, 0, 5e5, 0, -1, 4e6)}
    with rasterio.open(path, "w", "GTiff", *bands.shape[:0:-1], 3, dtype="uint8", **place) as file:
        file.write(bands)


def bsds(folder):
    for split in ("train", "val"):
        folder_of(small_photo, ".jpg")(f"{folder}/images/{split}")
        for part in ("groundTruth", "berkeley_ucm2"):
            Path(folder, part, split).mkdir(parents=True)
        for index in range(3):
            labels = small_labels(index)
            lines = hierseg.benchmark.label_boundaries(labels)
            people = np.array([[{"Segmentation": labels, "Boundaries": lines}]])
            savemat(f"{folder}/groundTruth/{split}/{index}.mat", {"groundTruth": people})
            ucm2 = hierseg.segment(small_photo(index)).ucm2()
            savemat(f"{folder}/berkeley_ucm2/{split}/{index}.mat", {"ucm2": ucm2})


def teapots(_):
    for index in range(4):
        image, mask = teapot(index)
        save(f"images/{index}.jpg", image)
        save(f"masks/{index}.png", mask)
        save(f"negatives/{index}.png", clutter(100 + index))


def smears(folder):
    for seed, name in enumerate("ab"):
        save(f"{folder}/{name}.png", nuclei(seed)[0])
    write_rois("a_rois.zip", some_of(nuclei()[1], 8))


def frame(shift):
    return np.roll(photo(1), shift, axis=1)


# Each is made, in this order, for the pages whose examples name it.
FILES = {
    "photo.png": lambda path: shutil.copy(PHOTO, path),
    "photo.jpg": lambda path: save(path, small_photo()),
    "photo.npz": lambda path: hierseg.segment(photo(1)).save(path),
    "micrograph.png": lambda path: save(path, coins()),
    "micrographs/": folder_of(lambda index: coins()[: 100 * (index + 1)]),
    "photos/": folder_of(small_photo, ".jpg"),
    "images/*.jpg": lambda _: folder_of(small_photo, ".jpg")("images"),
    "negatives/": teapots,
    "edge_maps/": lambda folder: save(f"{folder}/edges.png", soft_disc((40, 60))),
    "predictions/": folder_of(lambda _: soft_disc(small_photo().shape)),
    "rough.npy": lambda path: np.save(path, soft_disc(photo(1).shape) / 255),
    "rough.png": lambda path: save(path, soft_disc(photo(1).shape)),
    "00020.jpg": lambda path: save(path, np.tile(frame(0), (2, 2, 1))[:480, :640]),
    "00021.jpg": lambda path: save(path, np.tile(frame(2), (2, 2, 1))[:480, :640]),
    "cells/images": folder_of(small_photo),
    "cells/labels": folder_of(small_labels),
    "smears": smears,
    "new_cells/": folder_of(small_photo),
    "ours/": folder_of(lambda index: 40 * small_labels(index)),
    "theirs/": folder_of(lambda index: 40 * small_labels(index + 1)),
    "ground_truth/": folder_of(small_labels),
    "bsds500": bsds,
    "zstack.tif": lambda path: save_imagej(path, balls()[0]),
    "fields.tif": a_map,
    "ortho.tif": a_map,
    "nuclei/": save_nuclei,
    "gravel/": save_gravel,
    "farm.tif": save_farm,
}

# For `py` blocks.
VARIABLES = {
    "hierseg": lambda: hierseg,
    "image": small_photo,
    "images": lambda: [small_photo(index) for index in range(3)],
    "label_images": lambda: [small_labels(index) for index in range(3)],
    "hierarchy": lambda: hierseg.segment(small_photo()),
    "frame1": small_photo,
    "frame2": lambda: np.roll(small_photo(), 1, axis=1),
    "start": lambda: disc(small_photo().shape[:2], 12),
    "my_flow": lambda: np.dstack([disc(small_photo().shape[:2], 15)] * 2).astype(np.float32),
}
