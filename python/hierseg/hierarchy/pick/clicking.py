"""Selecting an object in a photograph, one click after another.

Each click objects to the selection so far, and says much about the error that it lies in. So the
clicks are replayed, and each may only add, or only remove: the patch of basins around it, and
others that have become clear.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from hierseg import _core
from hierseg._base.types import Bools, Floats, Ints
from hierseg.hierarchy.pick.cues import Cues
from hierseg.hierarchy.pick.prompt import Prompt
from hierseg.hierarchy.pick.scorers import Judge

_N_PASSES = 3
_MAX_STATES = 128
_SPECK = 0.05  # of the largest patch; smaller ones are left out of the first selection
_WORTH_TAKING = 0.4  # the chance at which a basin raises the expected IoU of a first selection
_CLEAR = 0.7  # a patch away from the click changes sides if a basin in it has this chance


class State(NamedTuple):
    """The selection after some clicks, with a value for each basin."""

    chosen: Bools
    chances: Floats


def passes(
    cues: Cues, judge: Judge, prompt: Prompt, before: State | None, is_inside: bool
) -> Iterator[tuple[Floats, Floats]]:
    """Yield features, and the chances that they give, each time from the chances before.

    Unless this is the first step, the prompt's last click inside, or else outside, is new.
    """
    of_prompt = cues.of_prompt(prompt)
    click = (prompt.inside if is_inside else prompt.outside).take([] if before is None else [-1])
    before = before or State(np.zeros(len(cues.areas), np.bool_), of_prompt[0])
    fixed = [of_prompt, cues.of_change(click, before.chosen), before.chosen, before.chances]
    chances = before.chances
    for index in range(_N_PASSES):
        chances = chances.copy()
        chances[prompt.inside.leaves], chances[prompt.outside.leaves] = 1, 0
        is_first = np.full(len(chances), index == 0)
        features = np.vstack([*fixed, is_first, cues.of_guess(chances)])
        yield features, (chances := judge(features))


def settled(
    cues: Cues, chances: Floats, prompt: Prompt, before: State | None, is_inside: bool
) -> State:
    """Decide which basins are chosen after a step."""
    if before is None:
        chosen = chances > _WORTH_TAKING
        patches = _patches(cues, chosen)
        sizes = np.bincount(patches, cues.areas * chosen)
        chosen &= sizes[patches] >= _SPECK * sizes.max()
    else:
        leaf = (prompt.inside if is_inside else prompt.outside).leaves[-1]
        calls = (before.chosen != is_inside) * (chances if is_inside else 1 - chances)
        calls[leaf] = 1
        patches = _patches(cues, calls > 0.5)
        chosen = np.where(np.isin(patches, patches[calls > _CLEAR]), is_inside, before.chosen)
    chosen[prompt.outside.leaves], chosen[prompt.inside.leaves] = False, True
    return State(chosen, chances)


def _patches(cues: Cues, marked: Bools) -> Ints:
    """Give one number to the marked basins that are connected, and its own to each other basin."""
    pairs = cues.layout.pairs
    return _core.tree.leaf_regions(len(marked), pairs[np.logical_and(*marked[pairs.T])])[1:]


class Clicker:
    """Replays prompts, and remembers the latest steps, so that one more click costs one step."""

    def __init__(self, cues: Cues, judge: Judge) -> None:
        self._cues, self._judge = cues, judge
        self._states: dict[Hashable, State] = {}

    def chosen(self, prompt: Prompt) -> Bools:
        """Mark the basins of the object."""
        first = [] if prompt.box is not None else [0]
        heeded = Prompt(prompt.inside.take(first), prompt.outside.take([]), prompt.box)
        history = [b"" if prompt.box is None else prompt.box.tobytes()]
        state, is_inside = None, True
        while True:
            history += heeded.inside.pixels.tobytes(), heeded.outside.pixels.tobytes()
            key = tuple(history)
            state = self._states.get(key) or self._step(key, heeded, state, is_inside)
            if not (objections := list(self._objections(prompt, heeded, state.chosen))):
                return state.chosen
            *_, is_inside, index = min(objections)
            if is_inside:
                heeded = heeded._replace(inside=heeded.inside.plus(prompt.inside.take([index])))
            else:
                heeded = heeded._replace(outside=heeded.outside.plus(prompt.outside.take([index])))

    def _step(
        self, history: Hashable, prompt: Prompt, before: State | None, is_inside: bool
    ) -> State:
        *_, (_, chances) = passes(self._cues, self._judge, prompt, before, is_inside)
        if len(self._states) >= _MAX_STATES:
            self._states.clear()
        self._states[history] = state = settled(self._cues, chances, prompt, before, is_inside)
        return state

    def _objections(
        self, prompt: Prompt, heeded: Prompt, chosen: Bools
    ) -> Iterator[tuple[int, float, bool, int]]:
        """Yield clicks that the selection defies, so that the one which came next sorts first.

        People click on what is wrong, and on the larger error first.
        """
        is_clicked = np.zeros(len(chosen), np.bool_)
        is_clicked[heeded.inside.leaves] = is_clicked[heeded.outside.leaves] = True
        for is_inside, (pixels, leaves) in ((True, prompt.inside), (False, prompt.outside)):
            waiting = np.flatnonzero(~is_clicked[leaves])
            defied = np.flatnonzero(chosen[leaves[waiting]] != is_inside).tolist()
            for place in defied[:1]:
                index = int(waiting[place])
                room = self._cues.room_at(pixels[index], leaves[index], chosen)
                yield place, -room, is_inside, index
