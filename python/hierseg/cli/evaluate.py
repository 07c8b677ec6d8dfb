"""``hierseg evaluate``: scores of boundaries, regions or objects for folders of results."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from hierseg.benchmark import (
    evaluate,
    evaluate_objects,
    format_table,
    plot_curves,
    to_json,
    write_berkeley_files,
)
from hierseg.benchmark.evaluation import MAX_THRESHOLDS, MEASURES
from hierseg.benchmark.pixels import MAX_TOLERANCE, TOLERANCE
from hierseg.benchmark.plot import new_axes
from hierseg.benchmark.report import BERKELEY_FILES, format_images
from hierseg.benchmark.results import RESULT_KINDS
from hierseg.benchmark.truth import TRUTH_KINDS
from hierseg.cli._options import overwrite_option
from hierseg.cli._outputs import Claim, check_outputs, file_claim, write_outputs

_EXISTING = click.Path(exists=True, path_type=Path)
_PLOT_SUFFIXES = (".pdf", ".png", ".svg")


@click.command(context_settings={"show_default": True})
@click.argument("results", nargs=-1, required=True, type=_EXISTING)
@click.argument("ground_truth", type=_EXISTING)
@click.option(
    "--objects",
    is_flag=True,
    help="Score objects in place of boundaries and regions: F1, average precision, panoptic "
    "quality and the error of the count.",
)
@click.option(
    "--partial",
    is_flag=True,
    help="With --objects: label 0 of the ground truth is unlabelled, not background.",
)
@click.option(
    "--thresholds",
    "n_thresholds",
    type=click.IntRange(1, MAX_THRESHOLDS),
    default=99,
    metavar="N",
    help="How many thresholds to cut hierarchies and edge maps at.",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(0, MAX_TOLERANCE),
    default=TOLERANCE,
    metavar="SHARE",
    help="How far apart matched pixels may lie, in image diagonals.",
)
@click.option("--nms", is_flag=True, help="Suppress the non-maxima of thick edge maps first.")
@click.option(
    "--measures",
    type=click.Choice(MEASURES),
    default="auto",
    help="What to score; auto scores regions too if both sides have them.",
)
@click.option(
    "--kind", type=click.Choice(RESULT_KINDS), default="auto", help="What result images hold."
)
@click.option(
    "--truth-kind",
    type=click.Choice(TRUTH_KINDS),
    default="auto",
    help="What ground-truth images hold; membranes are lines that enclose regions.",
)
@click.option("--per-image", is_flag=True, help="Also print a row for each image.")
@click.option("--json", "as_json", is_flag=True, help="Print all figures and curves as JSON.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for Berkeley's eval_*.txt files; several methods get a subfolder each.",
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .png, .pdf or .svg file for the precision-recall plot.",
)
@overwrite_option
def command(
    results: tuple[Path, ...],
    ground_truth: Path,
    objects: bool,
    partial: bool,
    per_image: bool,
    as_json: bool,
    output: Path | None,
    plot: Path | None,
    overwrite: bool,
    n_thresholds: int,
    tolerance: float,
    nms: bool,
    measures: str,
    kind: str,
    truth_kind: str,
) -> None:
    """Score results against ground truth, as the BSDS benchmark does, or by their objects.

    Each of RESULTS is one method's folder: an output folder of hierseg, or one of hierarchies,
    ucm2 or segs .mat files, edge maps or label images. GROUND_TRUTH is a folder of BSDS .mat
    files, or of label or boundary images. Files are paired by name. One result file and one
    ground-truth file also work. Masked pixels are left out.
    """
    options: dict[str, object] = {"n_thresholds": n_thresholds, "tolerance": tolerance, "nms": nms}
    options |= {"measures": measures, "kind": kind, "truth_kind": truth_kind}
    if objects:
        _refuse_with_objects([*options, "output", "plot"])
    elif partial:
        raise click.UsageError("--partial needs --objects")
    if plot:
        _check_plot(plot, measures)
    paths = dict(zip(_method_names(results), results, strict=True))
    inputs = [ground_truth, *results, *(path / "labels" for path in results)]
    subfolders = {name: f"{name}/" if len(paths) > 1 else "" for name in paths}
    reports = {
        name: Claim(
            f"{sub}eval", "scores", [sub + f for f in BERKELEY_FILES], [paths[name]], inputs
        )
        for name, sub in subfolders.items()
    }
    if output:
        check_outputs(output, list(reports.values()), overwrite=overwrite)
    if plot:
        check_outputs(plot.parent, [file_claim(plot, results, inputs)], overwrite=overwrite)
    axes = new_axes() if plot else None  # a missing extra should not wait for the scores
    score: Any = evaluate_objects if objects else evaluate
    settings = {"partial": partial} if objects else options
    methods = {
        name: score(path, ground_truth, progress=True, **settings) for name, path in paths.items()
    }
    if as_json:
        figures = {name: to_json(scores) for name, scores in methods.items()}
        click.echo(json.dumps(figures if len(figures) > 1 else figures.popitem()[1], indent=2))
    else:
        for name, scores in methods.items() if per_image else ():
            click.echo(f"{name}\n{format_images(scores)}\n")
        click.echo(format_table(methods))
    if output:
        for name, scores in methods.items():
            with write_outputs(output, reports[name], overwrite=overwrite) as drafts:
                write_berkeley_files(scores, drafts / subfolders[name])
    if plot:
        claim = file_claim(plot, results, inputs)
        with write_outputs(plot.parent, claim, overwrite=overwrite) as drafts:
            plot_curves(methods, drafts / plot.name, ax=axes)


def _refuse_with_objects(names: Sequence[str]) -> None:
    context = click.get_current_context()
    given = {
        name for name in names if context.get_parameter_source(name) != ParameterSource.DEFAULT
    }
    if flags := [option.opts[-1] for option in context.command.params if option.name in given]:
        raise click.UsageError(f"--objects has no use for {', '.join(flags)}")


def _check_plot(plot: Path, measures: str) -> None:
    if plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise click.UsageError(f"--plot must end in {', '.join(_PLOT_SUFFIXES)}, unlike {plot}")
    if measures == "regions":
        raise click.UsageError("--plot shows boundaries, which --measures regions leaves out")


def _method_names(paths: Sequence[Path]) -> list[str]:
    """Name each path by as few of its last parts as tell all of them apart."""
    parts = [path.resolve().parts[1:] for path in paths]
    for count in range(1, max(map(len, parts)) + 1):
        names = ["/".join(path[-count:]) for path in parts]
        if len(set(names)) == len(names):
            return names
    raise click.UsageError("the same results are given twice")
