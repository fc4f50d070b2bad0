from itertools import product

import pandas as pd

from helpers.plots import plot_across_models, plot_attention_controls, plot_joining, plot_joining_changes


def numbered(**columns):
    """A row for each combination, whose value is its place in the table."""
    table = pd.DataFrame(product(*columns.values()), columns=list(columns))
    return table.assign(value=table.index * 1.0, low=table.index - 0.5, high=table.index + 0.5)


def test_each_control_lands_in_the_panel_of_its_corpus_and_question():
    scores = numbered(corpus=["news", "blogs"], task=["binary", "relation", "matched"], probe=["weak", "strong"])
    scores = scores.drop([8, 9]).set_index(["corpus", "task", "probe"])  # the blogs have no labels
    panels = plot_attention_controls(scores, published={"relation": 71.9}).axes
    dots = {ax.get_title(): list(ax.lines[0].get_xdata()) for ax in panels if ax.lines}
    assert dots == {
        "Is there a relation?\nnews": [0, 1],
        "Which relation?\nnews": [2, 3],
        "The same, at matched distances\nnews": [4, 5],
        "Is there a relation?\nblogs": [6, 7],
        "The same, at matched distances\nblogs": [10, 11],
    }
    (marked,) = [ax for ax in panels if ax.get_legend()]
    assert marked.get_title() == "Which relation?\nnews"
    assert marked.lines[-1].get_xdata()[0] == 71.9


def test_a_model_keeps_its_colour_and_dashes_in_every_panel():
    measures = ["attention", "uuas", "wsd_f1", "wsd_f1_standardised"]
    scores = numbered(model=["gpt", "bert"], measure=measures, relative_depth=[0, 1])
    panels = plot_across_models(scores, next_word=42, one_way=["gpt"]).axes
    for place, ax in enumerate(panels):
        gpt, bert = ax.lines[:2]
        assert list(bert.get_ydata()) == [8 + 2 * place, 9 + 2 * place]
        assert (gpt.get_linestyle(), bert.get_linestyle()) == ("--", "-")
        assert gpt.get_color() == panels[0].lines[0].get_color() != bert.get_color()
    assert [ax.lines[-1].get_ydata()[0] for ax in panels[:2]] == [50, 42]
    low, high = panels[2].get_ylim()
    assert low < 4 and high > 15  # the two sense panels share an axis that holds both


def test_figure_5_has_the_papers_curves_and_the_last_layers_errors():
    sentences = ["concatenated", "individual", "random"]
    scores = numbered(centroids=["held out", "same form"], sentences=sentences, layer=[0, 1])
    scores = scores.set_index(["centroids", "sentences", "layer"])
    left, right = plot_joining(scores, scores, published={"individual": (1.4, 20), "concatenated": (1.3, 30)}).axes
    assert [list(line.get_ydata()) for line in left.lines[:4]] == [[8, 9], [1.4], [6, 7], [1.3]]
    bars = {each.get_label(): list(each.datavalues) for each in right.containers}
    assert bars == {"alone": [20, 9, 3], "joined to the other sense": [30, 7, 1]}


def test_one_wild_layer_does_not_flatten_the_changes():
    changes = numbered(sentences=["concatenated", "random"], layer=[0, 1, 2])
    changes.loc[1, ["value", "high"]] = 300, 1000
    assert [ax.get_ylim() for ax in plot_joining_changes(changes, changes).axes] == [(-1, 6)] * 2
