"""No rule of the scorecard passes when there is nothing to find.

Every null is a notebook's own measurement. Those in nulls.csv come from record_nulls.py, on `quick`'s samples. A
notebook's own controls are taken from the committed results where those hold them, since they are at full size.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers.report.claims import CLAIMS, Measured, Rule
from helpers.report.verdicts import Results

FULL_SIZE = Results(Path(__file__).parents[2] / "outputs/paper").metrics
RECORDED = {
    row.metric + suffix: Measured(row.value, row.low, row.high)
    for row in pd.read_csv(Path(__file__).with_name("nulls.csv")).itertuples()
    for suffix in ("", "_large")  # one model stands for both
}
CLAIMED = [claim for main in CLAIMS for claim in (main.claim, *main.checks)]
RULES = list(dict.fromkeys(rule for claim in CLAIMED for rule in (claim.rule, *claim.controls.values())))

# For a rule's metric, the same measure on a further null.
CONTROLS = {
    "attention.binary_accuracy": ["attention.binary_offset_baseline", "attention.binary_untrained"],
    "attention.matched_accuracy": ["attention.matched_offset_baseline", "attention.matched_untrained"],
    "attention.relation_accuracy": ["attention.relation_offset_baseline", "attention.relation_untrained"],
    "structural.uuas_large": ["structural.uuas_adjacent", "structural.uuas_untrained"],
    "structural.preposition_excess_leaves_leaves": ["structural.preposition_excess_offsets"],
    "subspaces.overlap_beyond_chance": [f"subspaces.overlap_beyond_chance_{null}" for null in ("noise", "shared")],
    "wsd.f1": ["wsd.f1_first_sense", "wsd.f1_most_frequent"],
}


@pytest.fixture(scope="module")
def nulls(notebook_functions):
    """`quick` has too few sentences that say how many die, so noise goes through that test's own functions."""
    notebook, rng = notebook_functions("05"), np.random.default_rng(0)
    notebook.predict.__globals__["seed"] = 0
    noise, counts = rng.normal(size=(100, 64)), rng.normal(size=100)
    found = notebook.correlation(notebook.predict(noise, counts), counts, rng)
    return RECORDED | {"atlas.count_spearman_die_vectors": Measured.of(found)}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.metric)
def test_every_rule_has_a_null_that_does_not_pass(rule, nulls):
    assert rule.metric in nulls, "This rule has no null. Run tests/report/record_nulls.py for its notebook."
    assert rule.judge(nulls)[0] != "reproduced"


@pytest.mark.parametrize(("metric", "control"), [(m, each) for m, controls in CONTROLS.items() for each in controls])
def test_no_baseline_passes_in_the_models_place(metric, control):
    metrics = RECORDED | FULL_SIZE
    verdicts = [rule.judge(metrics | {metric: metrics[control]})[0] for rule in RULES if rule.metric == metric]
    assert verdicts and "reproduced" not in verdicts


@pytest.mark.parametrize(
    "rule",
    [
        Rule("structural.edge_length_gap", above=0.5),
        Rule("structural.figure_3_agreement", above=0),
        Rule("structural.procrustes_margin_over_chain", above=0),
        Rule("structural.length_beyond_span", above=0),
        Rule("structural.preposition_excess_beyond_span", below=0),
        Rule("semantic.clamp_lead_over_no_clamp", above=0),
        Rule("concatenation.smallest_ratio_change", below=0),
        Rule("subspaces.syntax_selectivity", above=0),
        Rule("subspaces.product_falls_faster", above=0),
    ],
    ids=lambda rule: rule.metric,
)
def test_the_nulls_expose_rules_that_are_too_easy(rule):
    assert rule.judge(RECORDED)[0] == "reproduced"


def test_squaring_helps_the_controls_too_so_a_mere_gain_is_no_rule():
    assert Rule("curvature.square_lead_over_1_untrained", above=0).judge(FULL_SIZE)[0] == "reproduced"
    assert Rule("curvature.square_error_change_over_1_layer_0", below=0).judge(FULL_SIZE)[0] == "reproduced"
