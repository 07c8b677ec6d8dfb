"""Draw the pictures of docs/objects.md, and print its results beside the truth."""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pyogrio.raw
import rasterio
import shapely
from PIL import Image, ImageDraw

import hierseg
from hierseg.cli import main

PROJECT = Path(__file__).resolve().parents[2]
IMAGES = PROJECT / "docs" / "images"
sys.path.append(str(PROJECT / "tests" / "support"))

COMMANDS = (
    "objects nuclei -o counted --bands DAPI --min-area 20um2",
    "objects gravel -o grains --pixel-size 0.8mm --min-area 50",
    "objects farm.tif -o mapped --min-area 0.2ha --also gpkg --simplify 2",
)


def enlarged(picture):
    return picture.convert("RGB").resize((2 * picture.width, 2 * picture.height))


def draw_parcels():
    picture = enlarged(Image.fromarray(hierseg.draw.as_rgb(hierseg.read_image("farm.tif"))))
    with rasterio.open("farm.tif") as file:
        to_picture = rasterio.Affine.scale(2) * ~file.transform
    for polygon in shapely.from_wkb(pyogrio.raw.read("parcels.gpkg")[2]):
        ImageDraw.Draw(picture).line(
            [to_picture * xy for xy in polygon.exterior.coords], "white", 2
        )
    return picture


if __name__ == "__main__":
    import walkthrough_scenes as scenes

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        scenes.save_nuclei("nuclei"), scenes.save_gravel("gravel"), scenes.save_farm("farm.tif")
        for command in COMMANDS:
            main(command.split(), standalone_mode=False)
        shutil.copy("mapped/gpkg/farm.gpkg", "parcels.gpkg")
        shutil.copy("grains/sizes.svg", IMAGES / "walk-sizes.svg")
        for name, picture in {
            "nuclei": enlarged(Image.open("counted/pictures/well1.png")),
            "gravel": enlarged(Image.open("grains/pictures/bar1.png")),
            "parcels": draw_parcels(),
        }.items():
            picture.save(IMAGES / f"walk-{name}.jpg", quality=75)
        for name, (found, true) in scenes.outcomes().items():
            print(f"{name}: {found:.4g}, truly {true:.4g}")
