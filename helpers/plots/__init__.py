"""Finished data to figures."""

from helpers.plots.atlas import plot_atlas, plot_points
from helpers.plots.attention import plot_attention_vector, plot_confusion, plot_head_maps
from helpers.plots.scorecard import plot_scorecard
from helpers.plots.scores import layer_axis, plot_curve, plot_dots, plot_level, score_table, size_axis
from helpers.plots.tensors import plot_matrices
from helpers.plots.trees import TreeView, plot_parse_trees, plot_tree_embeddings, plot_trees_in_cube

__all__ = [
    "TreeView",
    "layer_axis",
    "plot_atlas",
    "plot_attention_vector",
    "plot_confusion",
    "plot_curve",
    "plot_dots",
    "plot_head_maps",
    "plot_level",
    "plot_matrices",
    "plot_parse_trees",
    "plot_points",
    "plot_scorecard",
    "plot_tree_embeddings",
    "plot_trees_in_cube",
    "score_table",
    "size_axis",
]
