"""Fuzz every binding of the core, by spoiling valid calls: none may panic or hang."""

import dataclasses
import inspect
import os
from operator import attrgetter

import numpy as np
import pytest

from binding_calls import CALLS, Rounds, Scene
from hierseg import _core
from mutations import pick

ROUNDS = int(os.environ.get("HIERSEG_FUZZ_ROUNDS", "200"))
LEAST_SHARE = 0.1  # of the spoiled calls, which must get past the checks and into the kernel

SMALL = [0, 1, 2, 3, 5, 8, 300, -1]
WHOLE = [*SMALL, 2**31 - 1, 2**40, 2**63, 2**64 - 1]
REAL = [0, 0.5, 1, 3, -1, 1e-30, 1e30, np.inf, -np.inf, np.nan]


def spoiled_array(array, rng):
    match rng.integers(4):
        case 0:
            return pick([np.asfortranarray(array), array[::-1].copy()[::-1]], rng)
        case 1:
            shape = list(array.shape)
            shape[rng.integers(array.ndim)] = pick([0, 1, 2, 17], rng)
            return np.resize(array, shape)
    odd = rng.choice(REAL if array.dtype.kind == "f" else WHOLE[:9], array.shape)
    return np.where(rng.random(array.shape) < pick([0.1, 1], rng), odd, array).astype(array.dtype)


def spoiled(value, rng):
    """Another value of the same type; in a collection, one part changes."""
    match value:
        case np.ndarray():
            return spoiled_array(value, rng)
        case _core.image.Network():
            return value
        case bool():
            return not value
        case Rounds() | None:
            return Rounds(pick(SMALL, rng))
        case int():
            return pick([value - 1, value + 1, *WHOLE], rng)
        case float():
            return pick(REAL, rng)
        case str():
            return "other"
        case list() if not value or rng.random() < 0.3:
            return pick([[], value[:-1], value * 2], rng)
        case list() | tuple():
            index = rng.integers(len(value))
            return type(value)(spoiled(x, rng) if i == index else x for i, x in enumerate(value))
    name = pick(dataclasses.fields(value), rng).name
    return dataclasses.replace(value, **{name: spoiled(getattr(value, name), rng)})


def members(holder):
    return [(name, member) for name, member in inspect.getmembers(holder) if name[0] != "_"]


def bindings(holder, prefix=""):
    """Name all that takes arguments, in a module or class and below it."""
    for name, member in members(holder):
        if inspect.ismodule(member) or inspect.isclass(member):
            yield from bindings(member, f"{prefix}{name}.")
        is_call = inspect.isroutine(member) or getattr(member, "__text_signature__", None)
        if is_call and set(inspect.signature(member).parameters) - {"self"}:
            yield prefix + name


def call(name, seed, spoil):
    holder, _, last = name.rpartition(".")
    owner = call(holder, seed, spoil=False) if holder in CALLS else attrgetter(holder)(_core)
    rng = np.random.default_rng(seed)
    arguments = CALLS[name](Scene(rng))
    for _ in range(pick([1, 1, 2, 3], rng) if spoil else 0):
        arguments = spoiled(arguments, rng)
    result = getattr(owner, last)(*arguments)
    if inspect.isclass(getattr(owner, last)):
        for _, method in members(result):
            if callable(method) and not inspect.signature(method).parameters:
                method()
    return result


def succeeds(name, seed, spoil):
    try:
        call(name, seed, spoil)
    except (ValueError, OverflowError, TypeError):  # a panic is none of these, and fails the test
        return False
    return True


@pytest.mark.parametrize("name", CALLS)
def test_odd_arguments_raise_ordinary_errors(name):
    # The smallest scenes are too small for some kernels.
    assert np.mean([succeeds(name, seed, spoil=False) for seed in range(20)]) > 0.7
    assert np.mean([succeeds(name, seed, spoil=True) for seed in range(ROUNDS)]) > LEAST_SHARE


def test_every_binding_is_fuzzed():
    assert {name for name in bindings(_core) if not name.startswith("runtime.")} == set(CALLS)
