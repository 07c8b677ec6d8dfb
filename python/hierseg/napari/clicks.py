"""The controls that turn clicks on the image into selections and corrections."""

from collections.abc import Generator
from typing import Any

import numpy as np
from magicgui import widgets

from hierseg.napari.history import Level, Step
from hierseg.napari.layers import Pixel

_SLACK = 4  # the screen pixels that a pointer may slip without dragging

HINTS = {
    "look": "",
    "select": "Click inside an object, and shift-click what is not part of it.",
    "merge": "Click two regions that touch.",
    "split": "Click on both sides of the missing boundary.",
    "discard": "Click a region to leave it out.",
}


class Tool:
    """Remembers the first of the two clicks that a merge or a split takes."""

    def __init__(self) -> None:
        self.choice = widgets.ComboBox(choices=list(HINTS), label="click to")
        self._first: Pixel | None = None

    @property
    def hint(self) -> str:
        return (
            f"Now click the other side of the {self.choice.value}."
            if self._first
            else HINTS[self.choice.value]
        )

    def reset(self) -> None:
        self._first = None

    def applied(self, step: Step, pixel: Pixel, level: Level, *, is_shifted: bool) -> Step | None:
        """Return the next step; None if it takes another click."""
        first, self._first = self._first, None
        if self.choice.value == "select":
            return step.clicked(pixel, is_inside=not is_shifted)
        if self.choice.value == "discard":
            return step.discarded(pixel, level)
        if first is None:
            self._first = pixel
            return None
        return (step.merged if self.choice.value == "merge" else step.split)(first, pixel, level)


def stays_in_place(event: Any) -> Generator[None, None, bool]:
    """Follow a press in one of napari's drag callbacks; tell whether it was a click."""
    start, is_click = np.array(event.pos), event.button == 1
    yield
    while event.type == "mouse_move":
        is_click &= bool(np.hypot(*(event.pos - start)) <= _SLACK)
        yield
    return bool(is_click)
