"""Probes, which are fitted on arrays, and the scores and intervals that judge them."""

from helpers.probes.base import fit_cached
from helpers.probes.centroids import SenseCentroids, SenseRanker
from helpers.probes.classifiers import AttentionProbe, PropertyProbe
from helpers.probes.intervals import Estimate, holm, mean_interval, mean_of_seeds, percent
from helpers.probes.polar import PolarProbe
from helpers.probes.semantic import SemanticProbe, semantic_loss
from helpers.probes.structural import DistanceProbe, StructuralProbe, by_sentence, structural_loss
from helpers.probes.tree_scores import uuas

__all__ = [
    "AttentionProbe",
    "DistanceProbe",
    "Estimate",
    "PolarProbe",
    "PropertyProbe",
    "SemanticProbe",
    "SenseCentroids",
    "SenseRanker",
    "StructuralProbe",
    "by_sentence",
    "fit_cached",
    "holm",
    "mean_interval",
    "mean_of_seeds",
    "percent",
    "semantic_loss",
    "structural_loss",
    "uuas",
]
