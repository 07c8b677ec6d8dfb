"""How often `segment` chooses the right model, on val images: python benches/chooser.py"""

import numpy as np

import hierseg
from harness import DATA, print_table
from hierseg._space import bands_of, place_of
from hierseg.color import to_grey
from hierseg.methods.choice import choose_kind
from hierseg.picture import as_picture
from hierseg.picture.overview import Overview
from object_sets import SETS

FOLDERS = {
    "bsds500/images/val": "photo",
    "photos_coco/val/images": "photo",
    "unlabelled_cid22/val/images": "photo",
    "grabcut/images": "photo",
    "weizmann_horses/rgb": "photo",
    **{f"{name}/val/images": "objects" for name in SETS},
}

rows = []
for folder, kind in FOLDERS.items():
    paths = sorted((DATA / folder).iterdir())
    wrong, wrong_in_grey = [], 0
    for path in paths:
        image = hierseg.read_image(path)
        overview = Overview.of(as_picture(image), place_of(image), bands_of(image))
        in_grey = overview._replace(thumbnail=to_grey(overview.thumbnail[:3])[None])
        wrong += [path.stem] * (choose_kind(overview) != kind)
        wrong_in_grey += choose_kind(in_grey) != kind
    rows.append((folder.split("/")[0], len(paths), len(wrong), wrong_in_grey, " ".join(wrong)))
totals = np.sum([row[1:4] for row in rows], axis=0)
rows.append(("All", *totals, f"{1 - totals[1] / totals[0]:.1%} right"))
print_table(("Set", "Images", "Wrong", "Wrong in grey", "Which"), rows)
