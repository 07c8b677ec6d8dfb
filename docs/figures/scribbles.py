"""Draw docs/images/scribbles.jpg: a few strokes, and the labels that they lead to."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import hierseg

STROKES = {
    1: [[(30, 60), (60, 330)], [(520, 40), (560, 350)]],
    2: [[(120, 200), (150, 310), (270, 360)], [(440, 130), (455, 230)]],
    3: [[(195, 90), (290, 45), (385, 90)], [(230, 225), (290, 255)], [(290, 100), (290, 160)]],
}
COLORS = np.uint8([[0, 0, 0], [0, 114, 178], [0, 200, 130], [240, 228, 66]])

image = np.asarray(hierseg.read_image(Path(hierseg.__file__).with_name("samples") / "coffee.png"))
canvas = Image.new("L", image.shape[1::-1])
for label, strokes in STROKES.items():
    for stroke in strokes:
        ImageDraw.Draw(canvas).line(stroke, label, width=6)
scribbles = np.asarray(canvas)
labels = hierseg.segment(image).propagate(scribbles)

marked = np.where(scribbles[..., None] > 0, COLORS[scribbles], image)
tinted = image // 2 + COLORS[labels] // 2
figure = Image.fromarray(np.hstack([marked, tinted])).resize((840, 280), Image.LANCZOS)
figure.save(Path(__file__).parents[1] / "images" / "scribbles.jpg", quality=85)
