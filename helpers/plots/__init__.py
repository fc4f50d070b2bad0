"""Finished data to figures."""

from helpers.plots.atlas import plot_atlas, plot_atlas_layers, plot_points, plot_uses
from helpers.plots.attention import plot_attention_vector, plot_confusion, plot_head_maps
from helpers.plots.comparisons import plot_across_models, plot_attention_controls, plot_joining, plot_joining_changes
from helpers.plots.directions import plot_directions
from helpers.plots.pieces import plot_answer_span, plot_probabilities, plot_word_pieces
from helpers.plots.scatter import plot_agreement, plot_trade_off
from helpers.plots.scorecard import plot_scorecard
from helpers.plots.scores import layer_axis, plot_by_layer, plot_curve, plot_dots, plot_level, size_axis
from helpers.plots.tensors import plot_matrices, plot_residual
from helpers.plots.trees import (
    TreeView,
    least_crowded,
    plot_arcs,
    plot_edge_lengths,
    plot_parse_trees,
    plot_tree_embeddings,
    plot_trees_in_cube,
    readable_first,
    tree_views,
)
from helpers.scores import score_table

__all__ = [
    "TreeView",
    "layer_axis",
    "least_crowded",
    "plot_across_models",
    "plot_agreement",
    "plot_answer_span",
    "plot_arcs",
    "plot_atlas",
    "plot_atlas_layers",
    "plot_attention_controls",
    "plot_attention_vector",
    "plot_by_layer",
    "plot_confusion",
    "plot_curve",
    "plot_directions",
    "plot_dots",
    "plot_edge_lengths",
    "plot_head_maps",
    "plot_joining",
    "plot_joining_changes",
    "plot_level",
    "plot_matrices",
    "plot_parse_trees",
    "plot_points",
    "plot_probabilities",
    "plot_residual",
    "plot_scorecard",
    "plot_trade_off",
    "plot_tree_embeddings",
    "plot_trees_in_cube",
    "plot_uses",
    "plot_word_pieces",
    "readable_first",
    "score_table",
    "size_axis",
    "tree_views",
]
