"""Scores of boundaries and regions, as in the BSDS benchmark, and of objects."""

from hierseg.benchmark.evaluation import evaluate
from hierseg.benchmark.folders import pair_files
from hierseg.benchmark.object_scores import ObjectScores
from hierseg.benchmark.objects import evaluate_objects
from hierseg.benchmark.pixels import label_boundaries, match_pixels, thin
from hierseg.benchmark.plot import plot_curves
from hierseg.benchmark.report import format_table, to_json, write_berkeley_files
from hierseg.benchmark.scores import BoundaryScores, RegionScores, Scores
from hierseg.benchmark.truth import GroundTruth, load_ground_truth

__all__ = [
    "BoundaryScores",
    "GroundTruth",
    "ObjectScores",
    "RegionScores",
    "Scores",
    "evaluate",
    "evaluate_objects",
    "format_table",
    "label_boundaries",
    "load_ground_truth",
    "match_pixels",
    "pair_files",
    "plot_curves",
    "thin",
    "to_json",
    "write_berkeley_files",
]
