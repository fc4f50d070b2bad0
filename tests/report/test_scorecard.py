import json
import math
import re
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from helpers.report import PAPER, scorecard, tally
from helpers.report.claims import Measured, Rule, after_controls, near, score
from helpers.report.verdicts import Results
from helpers.runs import as_text

ROOT = Path(__file__).parents[2]
COMMITTED = ROOT / "outputs/paper"


@pytest.mark.parametrize(
    ("rule", "ours", "verdict"),
    [
        (score("", 100), (98, 97.1, 99), "reproduced"),
        (score("", 100), (105, 103.1, 107), "reproduced"),
        (score("", 100), (100, 50, 150), "inconclusive"),
        (score("", 100), (96, 95, 97.5), "inconclusive"),
        (score("", 100), (91, 90, 92), "contradicted"),
        (score("", 100), (91,), "contradicted"),
        (score("", 100, excuse="less data"), (91, 90, 92), "inconclusive"),
        (near("", 100), (101, 100, 102), "reproduced"),
        (near("", 100), (103, 102, 104), "inconclusive"),
        (near("", 100), (111, 110, 112), "contradicted"),
        (near("", 1, misprint=True), (4, 3.9, 4.1), "error in the text"),
        (near("", 1, misprint=True), (1, 0.99, 1.01), "reproduced"),
        (Rule("", above=0), (1, 0.1, 2), "reproduced"),
        (Rule("", above=0), (1, -0.1, 2), "inconclusive"),
        (Rule("", above=0), (0, 0, 0), "inconclusive"),
        (Rule("", above=0), (-1, -2, -0.1), "contradicted"),
        (Rule("", below="other"), (3, 2, 3.9), "reproduced"),
        (Rule("", below="other"), (3, 2, 4.1), "inconclusive"),
        (Rule("", below="other"), (7, 5.9, 8), "inconclusive"),
        (Rule("", below="other"), (7, 6.1, 8), "contradicted"),
        (Rule("", above="other"), (7, 5.9, 8), "inconclusive"),
        (Rule("", above="other"), (3, 2, 4.1), "inconclusive"),
        (Rule("", above=-1, below=1), (-0.4, -0.8, -0.1), "reproduced"),
        (Rule("", above=-1, below=1), (0, -5, 5), "inconclusive"),
        (Rule("", above=-1, below=1), (-2, -3, -1.1), "contradicted"),
    ],
)
def test_rules(rule, ours, verdict):
    assert rule.judge({"": Measured(*ours), "other": Measured(5, 4, 6)})[0] == verdict


@pytest.mark.parametrize(
    ("measured", "text"),
    [
        ((-7.421, -9.179, -5.502), "−7.42 [−9.18,\u00a0−5.50]"),
        ((72.01, 0.0, 99.97), "72.0 [0,\u00a0100]"),
        ((31, math.nan, math.nan), "31"),
        ((999.7, 0.04002, 1234.5), "1,000 [0.0400,\u00a01,234]"),
    ],
)
def test_a_rounded_number_keeps_its_three_figures(measured, text):
    assert f"{Measured(*measured):ci}" == text


@pytest.mark.parametrize(
    ("controls", "outcome"),
    [
        (["reproduced", "reproduced"], "survives"),
        (["reproduced", "reproduced", "not run"], "not run"),
        (["reproduced", "not run", "inconclusive"], "inconclusive"),
        (["reproduced"] * 9 + ["inconclusive", "not run", "contradicted"], "fails"),
    ],
)
def test_the_worst_result_decides(controls, outcome):
    assert after_controls(controls) == outcome


@pytest.mark.parametrize(
    ("profile", "accuracy", "matched", "verdict", "control"),
    [
        ("paper", 86, 60, "reproduced", "not run"),
        ("paper", 86, 40, "reproduced", "fails"),
        ("paper", 60, 60, "contradicted", "fails"),
        ("quick", 86, 60, "not judged", "not judged"),
    ],
)
def test_the_two_verdicts_follow_the_result_files(tmp_path, profile, accuracy, matched, verdict, control):
    values = {"binary_accuracy": accuracy, "matched_accuracy": matched, "binary_offset_baseline": 12.3}
    metrics = {f"attention.{name}": {"value": value, "low": None, "high": None} for name, value in values.items()}
    (tmp_path / "results").mkdir()
    path = tmp_path / "results/02.json"
    path.write_text(json.dumps({"format": 1, "provenance": {"profile": profile}, "metrics": metrics}))
    card = scorecard(tmp_path)
    first = card.iloc[0]
    assert (first.ours, first.verdict, first.control, set(card.verdict[1:])) == (
        accuracy,
        verdict,
        control,
        {"not run"},
    )
    assert "12.3" in first.note and "<" not in first.note and "Not run." in first.control_note
    assert f"**1 {verdict}**, **10 not run**" in tally(card)
    path.write_text("{")
    with pytest.raises(ValueError, match=r"02\.json is damaged"):
        scorecard(tmp_path)


def test_the_released_columns_come_first_and_every_check_stands_under_its_claim():
    card = scorecard(COMMITTED)
    assert list(card)[:8] == ["claim", "section", "paper", "ours", "low", "high", "verdict", "note"]
    is_main = card.part_of == ""
    assert list(card.part_of[~is_main]) == list(card.claim.where(is_main).ffill()[~is_main])
    assert card.claim.is_unique and card.metric[is_main].is_unique
    assert all((ROOT / f"notebooks/{name}.ipynb").exists() for name in card.notebook)
    counted = [sum(map(int, re.findall(r"\*\*(\d+) ", sentence))) for sentence in tally(card).split(". ")]
    assert counted == [is_main.sum(), (card.control[is_main] != "no control").sum(), (~is_main).sum()]


def test_noise_misprints_and_other_samples_are_no_disagreement():
    verdicts = scorecard(COMMITTED).set_index("metric").verdict
    assert verdicts["wsd.smallest_layer_gain"] == verdicts["atlas.count_spearman_die_vectors"] == "inconclusive"
    assert verdicts["trees.sd_over_printed"] == verdicts["structural.edges_off_text_large"] == "error in the text"
    assert verdicts["concatenation.ratio_concatenated_probed"] == "inconclusive"


def test_a_card_reads_the_same_from_its_csv_and_an_old_csv_still_opens(tmp_path):
    card = scorecard(COMMITTED)
    card.to_csv(tmp_path / "card.csv", index=False)
    stored = pd.read_csv(tmp_path / "card.csv", dtype={"section": str})
    assert tally(stored) == tally(card)

    old = stored.iloc[:2, :8].assign(verdict="reproduced with a caveat")
    assert "**2 reproduced with a caveat**" in tally(old)


def test_each_row_names_its_own_model_data_and_comparison():
    card = scorecard(COMMITTED).drop_duplicates("metric").set_index("metric")
    assert card.model["structural.uuas_large"] == "bert-large-cased, layer 16"
    assert "(bert-base-uncased, layer " in card.control_note["structural.uuas_large"]
    assert (card.model["wsd.f1"], card.data["wsd.f1"]) == ("bert-base-uncased, layer 12", "Raganato suite")
    assert (card.model["trees.canonical_error"], card.notebook["trees.canonical_error"]) == ("", "03_tree_embeddings")
    assert "random" in card.comparison["subspaces.overlap_beyond_chance"]
    assert card.paper[card.comparison == "the paper's number"].notna().all()


def test_the_readmes_figures_are_the_results():
    readme, metrics = (ROOT / "README.md").read_text("utf-8"), Results(COMMITTED).metrics
    errors = [f"concatenation.error_{name}" for name in ("individual", "concatenated")]
    relations = "relation_accuracy", "relation_tags_baseline", "best_relation_accuracy"
    rows = [
        ([PAPER["attention.binary_accuracy"]], ["attention.binary_accuracy", "attention.binary_offset_baseline"]),
        ([PAPER["attention.relation_accuracy"]], [f"attention.{name}" for name in relations]),
        ([PAPER["structural.uuas_large"]], ["structural.uuas_large", "structural.uuas_adjacent"]),
        ([PAPER["wsd.f1"]], ["wsd.f1", "wsd.f1_first_sense"]),
        ([PAPER["semantic.f1_trained"][128]], ["semantic.f1_128", "semantic.f1_random_128"]),
        ([error for _, error in PAPER["concatenation.raw"].values()], errors + [f"{e}_held_out" for e in errors]),
    ]
    lines = readme.partition("## Results")[2].partition("\n## ")[0].splitlines()
    found = [numbers for line in lines if line.startswith("|") and (numbers := re.findall(r"\d+\.\d", line))]
    assert found == [[f"{x:.1f}" for x in paper + [metrics[name].value for name in ours]] for paper, ours in rows]


def test_the_readmes_tally_is_the_scorecards():
    assert tally(scorecard(COMMITTED)) in " ".join((ROOT / "README.md").read_text("utf-8").split())


@pytest.mark.parametrize(
    "typed",
    ["<b> & $x$ *a* _b_ snake_case [c](d) `e` {f} | \\", "1. Go", "12) Go", "1.", "- no", "+ 1", "---", "===", "> so"],
)
def test_escaped_text_shows_as_typed(typed):
    for before in ("", "Above\n"):
        opening, inline, _ = MarkdownIt().parse(before + as_text(typed))
        assert opening.type == "paragraph_open"
        assert (inline.children[-1].type, inline.children[-1].content) == ("text", typed)
