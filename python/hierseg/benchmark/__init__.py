"""The BSDS benchmark: boundary precision and recall, covering, PRI and VI."""

from hierseg.benchmark.evaluation import evaluate
from hierseg.benchmark.folders import pair_files
from hierseg.benchmark.pixels import label_boundaries, match_pixels, thin
from hierseg.benchmark.scores import BoundaryScores, RegionScores, Scores
from hierseg.benchmark.truth import GroundTruth, load_ground_truth

__all__ = [
    "BoundaryScores",
    "GroundTruth",
    "RegionScores",
    "Scores",
    "evaluate",
    "label_boundaries",
    "load_ground_truth",
    "match_pixels",
    "pair_files",
    "thin",
]
