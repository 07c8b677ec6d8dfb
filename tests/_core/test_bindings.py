"""Fuzz every function that the stubs of `hierseg._core` declare: none may panic or hang."""

import ast
import contextlib
import inspect
import itertools
import os
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import hierseg
from hierseg import _core

ROUNDS = int(os.environ.get("HIERSEG_FUZZ_ROUNDS", "300"))

DTYPES = {
    "Bools": bool,
    "Bytes": np.uint8,
    "Ints": np.int32,
    "Floats": np.float32,
    "Doubles": float,
}
WHOLE = [0, 1, 1, 2, 2, 3, 4, 5, 8, 300, -1, 2**31 - 1, 2**40, 2**63, 2**64 - 1]
REAL = [0, 0.5, 1, 1.5, 2, 3, 5, -1, 1e-30, 1e30, np.inf, -np.inf, np.nan]
ORDINARY = 9  # the first whole numbers above


def declarations():
    stubs = Path(hierseg.__file__).with_name("_core")
    for stub in sorted(stubs.rglob("[a-z]*.pyi")):
        for node in ast.parse(stub.read_text()).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                yield ".".join(stub.relative_to(stubs).with_suffix("").parts), node


def signatures():
    for topic, node in declarations():
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        for member in members:
            is_call = member is node or getattr(member, "name", "") in ("__new__", "__init__")
            if is_call and topic != "base":
                kinds = [
                    argument.annotation for argument in member.args.args if argument.annotation
                ]
                yield pytest.param(topic, node.name, kinds, id=f"{topic}.{node.name}")


class Arguments:
    """Draws values for annotations. Most are ordinary, so that calls get past the first check."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.sides = self.rng.choice([1, 2, 2, 3, 4, 8], 4)
        self.malice = self.pick([0, 0.1, 0.4])

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def is_odd(self):
        return self.rng.random() < self.malice

    def array(self, dtype, ndim):
        shape = [self.pick([0, 1, 2, 17]) if self.is_odd() else side for side in self.sides[-ndim:]]
        if np.dtype(dtype).kind == "f":
            values = self.rng.choice(REAL, shape) if self.is_odd() else self.rng.random(shape)
        else:
            values = self.rng.choice(WHOLE[:12] if self.is_odd() else WHOLE[:5], shape)
        array = values.astype(dtype)
        return self.pick([array, array, np.asfortranarray(array), array[::-1]])

    def draw(self, kind, ndim):
        name = ast.unparse(kind)
        if isinstance(kind, ast.BinOp):
            return None if self.rng.random() < 0.3 else self.draw(kind.left, ndim)
        if name.startswith("Literal"):
            return self.pick([*np.atleast_1d(ast.literal_eval(kind.slice)).tolist(), "other"])
        if name.startswith("tuple") and "..." not in name:
            return tuple(self.draw(part, ndim) for part in kind.slice.elts)
        if name.startswith(("Sequence", "list")):
            return [self.draw(kind.slice, ndim) for _ in range(self.pick([0, 1, *self.sides]))]
        if name.startswith("NDArray"):
            return self.array(getattr(np, kind.slice.attr), ndim)
        if name in DTYPES:
            return self.array(DTYPES[name], ndim)
        options = {
            "int": WHOLE if self.is_odd() else WHOLE[:ORDINARY],
            "float": REAL if self.is_odd() else REAL[:7],
            "bool": [False, True],
        }
        return self.pick(options[name]) if name in options else Anything(self)


class Anything:
    """Stands for an object of settings, with a number for whatever attribute is read."""

    def __init__(self, source):
        self.source = source

    def __getattr__(self, name):
        return self.source.pick([1, 2, 4, 0, 2**40] if self.source.is_odd() else [1, 2])


def is_array(kind):
    return any(word in ast.unparse(kind) for word in (*DTYPES, "NDArray"))


def find_ranks(function, kinds):
    """Find each array's number of axes, which stubs do not say, by trial."""

    def fits(ranks, seed):
        source = Arguments(seed)
        source.malice = 0
        try:
            function(*map(source.draw, kinds, ranks))
        except TypeError:
            return False
        except (ValueError, OverflowError):
            pass
        return True

    candidates = itertools.product(*[(2, 1, 3, 4) if is_array(kind) else (1,) for kind in kinds])
    return next((ranks for ranks in candidates if all(fits(ranks, s) for s in range(12))), None)


@pytest.mark.parametrize(("topic", "name", "kinds"), list(signatures()))
def test_odd_arguments_raise_ordinary_errors(topic, name, kinds):
    function = attrgetter(f"{topic}.{name}")(_core)
    ranks = find_ranks(function, kinds)
    assert ranks is not None, "no arguments of the declared types are accepted"
    for seed in range(ROUNDS):
        # A panic is no Exception, and so fails the test.
        with contextlib.suppress(ValueError, OverflowError):
            function(*map(Arguments(seed).draw, kinds, ranks))


def test_stubs_declare_what_the_extension_has():
    declared = {(topic, node.name) for topic, node in declarations()}
    topics = inspect.getmembers(_core, inspect.ismodule)
    topics += [(f"methods.{n}", m) for n, m in inspect.getmembers(_core.methods, inspect.ismodule)]
    built = {
        (topic, name)
        for topic, module in topics
        for name, _ in inspect.getmembers(module, callable)
        if name[0] != "_"
    }
    assert built == declared


def test_stubs_name_the_parameters_as_the_extension_does():
    for topic, node in declarations():
        if isinstance(node, ast.FunctionDef):
            signature = inspect.signature(attrgetter(f"{topic}.{node.name}")(_core))
            assert list(signature.parameters) == [
                a.arg for a in node.args.args + node.args.kwonlyargs
            ]
