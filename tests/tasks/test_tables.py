"""Outcomes, tables of scores, and their figures, on examples small enough to work out by eye."""

import numpy as np
import pandas as pd
import pytest

from helpers.plots import plot_by_layer, plot_curve, plot_dots
from helpers.probes import Estimate
from helpers.tasks import Outcome, lead_table, mean_table, score_of, score_table


def outcome(right):
    items = {"sentence": [0, 0, 1, 1, 2, 2], "pos": list("NVNVNV"), "right": np.array(right, dtype=bool)}
    return Outcome(pd.DataFrame(items, index=range(10, 16)), "F1", "sentence")


BETTER, WORSE = outcome([1, 1, 1, 0, 1, 1]), outcome([1, 0, 0, 0, 1, 0])


def test_a_lead_is_paired():
    # Each sentence gains one word of its two, so no resampling of sentences can move the lead.
    assert BETTER.lead_over(WORSE) == (50, 50, 50, 6)
    assert BETTER.score().low < BETTER.score().high
    assert BETTER.lead_over(50).value == pytest.approx(100 * 5 / 6 - 50)
    assert list(lead_table({1: BETTER, 2: WORSE}, {2: BETTER, 1: WORSE}, "layer").value) == [50, -50]
    assert list(lead_table({1: BETTER, 2: WORSE}, WORSE, "layer").value) == [50, 0]
    with pytest.raises(ValueError, match="same test items"):
        BETTER.where([1, 1, 1, 0, 0, 0]).lead_over(WORSE.where([0, 0, 0, 1, 1, 1]))


def test_a_part_with_few_documents_resamples_its_sentences():
    # Every document scores 50%, so resampling two of them would claim no doubt at all.
    sentence = np.arange(2400)
    whole = Outcome(
        pd.DataFrame({"sentence": sentence, "document": sentence // 200, "right": sentence % 2}), "F1", "document"
    )
    part = whole.where(sentence < 400).score()
    assert (part.low, part.high) == pytest.approx((45.1, 54.9), abs=0.7)  # the binomial's 1.96 standard errors
    assert whole.where(sentence < 2000).score() == (50, 50, 50, 2000)


def test_scores_by_part():
    assert BETTER.score_by("pos").value.to_dict() == pytest.approx({"N": 100, "V": 200 / 3})
    bands = BETTER.score_by(pd.cut([1, 1, 1, 9, 9, 9], [0, 2, 4, 10], labels=["near", "none", "far"]), name="band")
    assert (bands.index.name, list(bands.index), list(bands.n)) == ("band", ["near", "far"], [3, 3])
    means = mean_table(WORSE.items, "right", by="pos", group="sentence")
    assert means.value.to_dict() == pytest.approx({"N": 2 / 3, "V": 0})
    assert score_of(mean_table(WORSE.items, "right", by=["sentence", "pos"]), sentence=2, pos="N").value == 1


def test_a_row_comes_back_as_an_estimate():
    table = score_table({("a", 1): Estimate(1, 0, 2, 9), ("a", 2): BETTER}, "model", "layer")
    assert score_of(table, layer=2) == BETTER.score()
    with pytest.raises(ValueError, match="2 rows match"):
        score_of(table, model="a")
    with pytest.raises(ValueError, match="no column 'rank'"):
        score_of(table, rank=2)


def test_a_tidy_table_is_drawn_by_layer():
    rows = [(model, layer, measure) for model in "AB" for layer in (0, 6) for measure in ("F1", "Spearman")]
    table = pd.DataFrame(rows, columns=["model", "layer", "measure"]).assign(value=range(8), low=-1, high=9, n=5)
    ax = plot_by_layer(table, "F1", by="model", baselines={"first": WORSE, "chance": 50})
    drawn = {line.get_label(): list(line.get_ydata()) for line in ax.lines}
    assert drawn == {"A": [0, 2], "B": [4, 6], "first": pytest.approx([100 / 3] * 2), "chance": [50, 50]}
    assert (list(ax.lines[0].get_xdata()), ax.get_ylabel()) == ([0, 6], "F1 (%)")
    with pytest.raises(ValueError, match="It has F1, Spearman"):
        plot_by_layer(table, "UUAS")
    with pytest.raises(ValueError, match="several scores"):
        plot_by_layer(table, "F1")


def test_dictionaries_and_tables_draw_alike():
    scores = {8: Estimate(2, 1, 3, 5), 16: (4, 3, 6, 5)}
    table = score_table(scores, "rank")
    for ax in plot_curve(scores), plot_curve(table), plot_curve(table.reset_index(), x="rank"):
        assert ax.lines[0].get_xydata().tolist() == [[8, 2], [16, 4]]
    for ax in plot_dots(scores), plot_dots(table), plot_dots(table.reset_index(), y="rank"):
        assert [label.get_text() for label in ax.get_yticklabels()] == ["8", "16"]
        assert [segment[:, 0].tolist() for segment in ax.collections[0].get_segments()] == [[1, 3], [3, 6]]
    with pytest.raises(ValueError, match="Say with y="):
        plot_dots(table.reset_index())
