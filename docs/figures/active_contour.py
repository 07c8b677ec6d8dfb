"""Draw docs/images/active-contour.gif."""

import sys
from pathlib import Path

import hierseg
from hierseg.methods.active_contour import Animation

PROJECT = Path(__file__).resolve().parents[2]
sys.path.append(str(PROJECT / "tests" / "support"))

if __name__ == "__main__":
    from contour_scenes import two_textures

    image, _, start = two_textures("two-peaked", "normal")
    film = Animation(image, value_range=(-2.5, 2.5))
    hierseg.active_contour(image, start, callback=film)
    film.save(PROJECT / "docs" / "images" / "active-contour.gif")
