"""StarDist as a peer in the object benchmark, fitted on nuclei_dsb2018 for a given CPU time.

Run it where stardist, tensorflow-cpu and scikit-image are installed; hierseg is not needed.

    python benches/stardist_peer.py fit FOLDER --minutes 65
    python benches/stardist_peer.py predict FOLDER
    python benches/objects.py --peer StarDist=FOLDER/labels

`fit` resumes from FOLDER's last checkpoint within the budget. For another budget, keep only the
checkpoints of up to 0.7 of the smaller one, after which the learning rate falls. The network is
StarDist's default but for a grid of 2, and three channels because the set has stained images.
"""

import argparse
import functools
import os
import time
from pathlib import Path

# These libraries read their thread counts as they load.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")

import numpy as np
from csbdeep.utils import normalize
from skimage.io import imread, imsave
from skimage.segmentation import felzenszwalb
from stardist import fill_label_holes
from stardist.models import Config2D, StarDist2D, StarDistData2D

from harness import print_table, race
from object_sets import SETS, TIMED, files

CHECKPOINT_MINUTES = 5
DECAY_SHARE = 0.3  # the learning rate falls to 0 over this last part of the budget
rng = np.random.default_rng(0)


def prepared(image):
    return normalize(np.atleast_3d(image), 1, 99.8, axis=(0, 1)) * np.ones(3, np.float32)


def augmented(image, labels):
    """Flips, quarter turns, contrast, brightness and noise, as StarDist's authors advise."""
    turns, direction = rng.integers(4), rng.choice((1, -1))
    image, labels = (np.rot90(array, turns)[::direction] for array in (image, labels))
    image = image * rng.uniform(0.6, 2) + rng.uniform(-0.2, 0.2)
    return np.float32(image + rng.normal(0, rng.uniform(0, 0.02), image.shape)), labels.copy()


def checkpoint(folder, minutes):
    return folder / f"{minutes:03}.weights.h5"


def fit(folder, budget):
    pairs = files("nuclei_dsb2018", "train")
    images = [prepared(imread(path)) for path, _ in pairs]
    labels = [fill_label_holes(imread(path)) for _, path in pairs]
    config = Config2D(n_rays=32, grid=(2, 2), n_channel_in=3, train_tensorboard=False)
    model = StarDist2D(config, name="model", basedir=folder)
    model.prepare_for_training()
    network = model.keras_model
    network.optimizer.build(network.trainable_variables)
    done = max((m for m in range(budget + 1) if checkpoint(folder, m).exists()), default=0)
    if done:
        network.load_weights(checkpoint(folder, done))
    np.random.seed(done)  # noqa: NPY002 (StarDist draws its patches from the global generator)
    batches = StarDistData2D(
        images,
        labels,
        batch_size=config.train_batch_size,
        n_rays=config.n_rays,
        length=10**7,
        patch_size=config.train_patch_size,
        grid=config.grid,
        augmenter=augmented,
        foreground_prob=config.train_foreground_only,
    )
    batches, start = iter(batches), time.process_time() - 60 * done
    while done < budget:
        done, losses = min(done + CHECKPOINT_MINUTES, budget), []
        while (minutes := (time.process_time() - start) / 60) < done:
            decay = min(1, (1 - minutes / budget) / DECAY_SHARE)
            network.optimizer.learning_rate = decay * config.train_learning_rate
            losses.append(network.train_on_batch(*next(batches))[0])
            network.reset_metrics()
        network.save_weights(checkpoint(folder, done))
        print(f"{done} CPU-minutes: {len(losses)} steps, loss {np.mean(losses):.4f}", flush=True)
    network.save_weights(folder / "model" / "best.weights.h5")
    model.optimize_thresholds(images[::6], labels[::6])


def predict(folder):
    model = StarDist2D(None, name="model", basedir=folder)

    def objects(image):
        return model.predict_instances(prepared(image))[0]

    for name in SETS:
        (folder / "labels" / name).mkdir(parents=True, exist_ok=True)
        for path, _ in files(name, "val"):
            target = folder / "labels" / name / f"{path.stem}.png"
            imsave(target, np.uint16(objects(imread(path))), check_contrast=False)
    print_times(objects)


def print_times(objects):
    """Time a function from an image to its objects beside felzenszwalb."""
    rows, peer = [], functools.partial(felzenszwalb, scale=100)
    for name, path in TIMED.items():
        calls = {call: functools.partial(call, imread(path)) for call in (objects, peer)}
        ours, theirs = race(calls, repeats=11, clock=time.process_time).values()
        rows.append((name, f"{1000 * ours:.0f}", f"{1000 * theirs:.0f}", f"{ours / theirs:.2f}"))
    print_table(("512 x 512", "StarDist, ms", "felzenszwalb, ms", "Ratio"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("command", choices=("fit", "predict"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=int, default=65, help="CPU time to fit for")
    options = parser.parse_args()
    if options.command == "fit":
        fit(options.folder, options.minutes)
    else:
        predict(options.folder)
