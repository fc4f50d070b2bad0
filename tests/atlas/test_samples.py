import io
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from helpers.atlas import ambiguous_uses, homonym_uses, stated_counts
from helpers.corpora import SenseCorpus
from helpers.plots import plot_atlas, plot_atlas_layers, plot_uses
from helpers.profiles import get_profile


def test_the_word_with_the_commonest_second_sense_is_chosen():
    senses = {"bat.NOUN": "aabb", "dog.NOUN": "aaaaab", "run.VERB": "aab", "be.VERB": "aaabbb", "red.ADJ": "aaabbb"}
    rows = [(item, *item.split("."), sense) for item, keys in senses.items() for sense in keys]
    table = pd.DataFrame(rows, columns=["item", "form", "pos", "sense"]).assign(sentence=range(len(rows)), word=1)
    uses = ambiguous_uses(SenseCorpus("tiny", [["a", form, "."] for form in table.form], table), 2)
    assert uses.groupby("word").label.agg(sorted).to_dict() == {"bat (noun)": list("aabb"), "run (verb)": list("aab")}
    assert {use.sentence[use.start : use.stop] for use in uses.itertuples()} == {"bat", "run"}


def test_numbers_of_people_are_read_and_years_are_not():
    texts = ["Some 1,200 people die", "Two million children will die", "In 1918 soldiers die", "Ten cats die"]
    texts.append("Two per 100,000 women die")
    uses = pd.DataFrame({"sentence": texts, "start": [len(text) - 3 for text in texts]}, index=[5, 6, 7, 8, 9])
    assert stated_counts(uses).people.to_dict() == {5: 1200, 6: 2e6}


def test_long_sentences_are_quoted_around_their_word_and_as_text(rng):
    sentence = "word " * 40 + r"$\bank$" + " word" * 40
    uses = pd.DataFrame({"sentence": sentence, "start": 202, "stop": 206, "label": [r"$\a$", "b", "b"]})
    figure = plot_uses(rng.normal(size=(3, 2)), uses, title=r"$\bank$", quoted=2)
    figure.savefig(io.BytesIO())
    quotes = [text.get_text() for text in figure.axes[0].texts]
    assert len(quotes) == 2 and all(r"$\bank$" in quote and len(quote) < 110 for quote in quotes)


def test_six_of_many_layers_are_shown_with_the_first_and_the_last(rng):
    figure = plot_atlas_layers(rng.normal(size=(13, 4, 2)), np.zeros(4, int), list(range(13)), title="")
    assert [ax.get_title().split()[1] for ax in figure.axes] == ["0", "2", "4", "6", "8", "12"]


def test_no_two_clusters_look_alike(rng):
    clusters = np.arange(-1, 52)  # as many as 1,000 uses can have
    dots = plot_atlas(rng.normal(size=(53, 2)), clusters, {}, title="").axes[0].collections[0]
    colours, shapes = dots.get_facecolors()[:, :3], [path.vertices.tobytes() for path in dots.get_paths()]
    assert len(set(zip(map(tuple, colours), shapes, strict=True))) == 53
    # The quotations of up to 12 clusters have only their colours to tell them apart.
    assert min(np.linalg.norm(a - b) for a, b in combinations(colours[:13], 2)) > 0.25


def test_homonyms_come_in_two_halves_and_each_meaning_has_its_own_uses():
    chosen, held_out = homonym_uses(held_out=False), homonym_uses()
    assert get_profile("paper").atlas_words >= held_out.word.nunique()  # the full-size score leaves none out
    assert not set(chosen.word) & set(held_out.word)
    sizes = pd.concat([chosen, held_out]).groupby(["word", "label"]).size()
    assert len(sizes) == 55 and sizes.min() >= 4 and sizes.max() == 100
    assert not held_out.duplicated(["sentence", "start"]).any()
    river = held_out.query("word == 'bank' and sentence.str.startswith('What in the name of God')")
    assert river.label.tolist() == ["of a river"] and "river" in river.sentence.item()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dpi", [80, 120])  # on screen and in a file, where letters are fitted to other pixels
def test_a_figure_quotes_every_cluster_and_its_quotations_do_not_overlap(rng, dpi):
    clusters = np.repeat([0, 1, 2], [60, 30, 10])
    texts = [f"{'some words ' * 9}of group{cluster} $\\bank$ {'and more ' * 20}" for cluster in clusters]
    uses = pd.DataFrame({"sentence": texts, "start": 111, "stop": 115})
    points = rng.normal(size=(100, 2)) + 9 * np.eye(3, 2)[clusters]
    with plt.rc_context({"figure.constrained_layout.use": True, "figure.dpi": dpi}):  # as in a notebook
        figure = plot_atlas(points, clusters, {0: "a", 1: "b", 2: "c"}, title="", uses=uses)
        for _ in range(2):
            figure.savefig(io.BytesIO())
    written = figure.findobj(Text)
    assert all(f"group{cluster}" in " ".join(text.get_text() for text in written) for cluster in range(3))
    assert {text.get_text() for text in written if text.get_weight() == "bold"} == {
        "bank",
        "a (60)",
        "b (30)",
        "c (10)",
    }
    boxes = [box.get_window_extent() for box in figure.axes[0].artists]
    assert len(boxes) == 10 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
