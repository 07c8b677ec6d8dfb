"""Pairs results with their ground truth, however they are given, and works through the pairs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tqdm import tqdm

from hierseg._base.checks import is_path
from hierseg._threads import in_threads
from hierseg.benchmark.folders import (
    describe,
    is_one_image,
    pair_by_name,
    result_files,
    truth_files,
)
from hierseg.hierarchy import Hierarchy

Outcome = TypeVar("Outcome")


class Pair(NamedTuple):
    """One image's result and ground truth as they were given, and what errors call them."""

    key: str
    result: Any
    name: str
    truth: Any
    truth_name: str

    def check_shapes(self, shapes: set[tuple[int, ...]], truth_shape: tuple[int, ...]) -> None:
        if shapes != {truth_shape}:
            ours = " and ".join(map(str, sorted(shapes))) or "()"
            raise ValueError(
                f"{self.name} has shape {ours}, but {self.truth_name} has {truth_shape}"
            )


def pair_up(results: Any, ground_truth: Any, *, is_one: bool) -> list[Pair]:
    """Pair by name or position. `is_one` tells an array that is one result from a sequence."""
    return [
        Pair(
            str(key),
            result,
            describe(result, f"results[{key!r}]"),
            truth,
            describe(truth, f"ground_truth[{key!r}]"),
        )
        for key, (result, truth) in _by_key(results, ground_truth, is_one).items()
    ]


def each_image(
    function: Callable[[Pair], Outcome], pairs: Sequence[Pair], *, progress: bool
) -> Iterator[Outcome]:
    """Map over the pairs in threads, in order."""
    hidden = None if progress else True  # None hides the bar unless there is a terminal
    outcomes = in_threads(function, pairs)
    yield from tqdm(outcomes, total=len(pairs), unit="image", leave=False, disable=hidden)


def _by_key(results: Any, ground_truth: Any, is_one: bool) -> dict[Any, tuple[Any, Any]]:
    is_file = is_path(results) and is_one_image(results)
    if is_one or is_file or isinstance(results, Hierarchy):
        return {Path(results).stem if is_file else 0: (results, ground_truth)}
    ours = result_files(results) if is_path(results) else _collect(results, "results")
    if is_path(ground_truth) and not is_one_image(ground_truth):
        theirs: Any = truth_files(ground_truth, ours if isinstance(ours, Mapping) else ())
    else:
        theirs = _collect(ground_truth, "ground_truth")
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        return pair_by_name(_in_scope(ours, theirs) if is_path(results) else ours, theirs, "result")
    if isinstance(ours, Mapping) or isinstance(theirs, Mapping):
        raise TypeError(
            "a sequence cannot be paired with a folder or mapping; give a dict by file stem"
        )
    if len(ours) != len(theirs):
        raise ValueError(f"there are {len(ours)} results, but ground truth for {len(theirs)}")
    return dict(enumerate(zip(ours, theirs, strict=True)))


def _in_scope(files: Mapping[str, Path], truths: Mapping[Any, Any]) -> Mapping[str, Path]:
    """Pass over the subfolders of results that the ground truth lacks, unless that is all."""
    folders = {Path(), *(Path(str(name)).parent for name in truths)}
    return {name: path for name, path in files.items() if Path(name).parent in folders} or files


def _collect(items: Any, name: str) -> Mapping[Any, Any] | list[Any]:
    if is_path(items):
        raise TypeError(f"{name} needs an item for each image; for one image, wrap each in a list")
    if not isinstance(items, Iterable):
        raise TypeError(f"{name} must be a folder, mapping or sequence, not {items!r}")
    collected = items if isinstance(items, Mapping) else list(items)
    if not collected:
        raise ValueError(f"{name} is empty")
    return collected
