"""Notebook 4's measures of shapes and edge lengths find what is planted, and nothing in word offsets or in noise."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from helpers import ParsedSentence
from helpers.geometry import canonical_embedding


@pytest.fixture(scope="module")
def nb(notebook_functions):
    return notebook_functions("04")


@pytest.fixture(scope="module")
def sentences():
    """Random trees. A `far` edge spans several words, while `tight` and `loose` ones both span one."""
    rng, made = np.random.default_rng(0), []
    for number in range(60):
        spans = [min(word, rng.geometric(0.55)) for word in range(1, rng.integers(6, 14))]
        heads = [0, *(int(word - span + 1) for word, span in enumerate(spans, 1))]
        relations = ["root", *("far" if span > 1 else str(rng.choice(["tight", "loose"])) for span in spans)]
        made.append(ParsedSentence(["word"] * len(heads), heads, relations, ["X"] * len(heads), str(number // 2)))
    return made


def ideal_points(sentences, loose=1.0):
    """Canonical embeddings, in which a `loose` edge has that squared length."""
    clouds = [
        canonical_embedding(s.heads) * np.where(np.equal(s.relations[1:], "loose"), loose**0.5, 1) for s in sentences
    ]
    return np.vstack([np.pad(cloud, [(0, 0), (0, 12 - cloud.shape[1])]) for cloud in clouds])


def beyond_span(nb, runs, sentences):
    return nb.pooled(nb.beyond_span(nb.edge_table(runs, sentences)))


def test_word_order_points_know_only_the_span(nb, sentences):
    first, second = sentences[:2]
    points = nb.word_order_points([first, second], 3)[len(first.words) :]
    assert pdist(points) ** 3 == pytest.approx(pdist(np.arange(len(second.words))[:, None]))


@pytest.mark.parametrize("power", [2, 5])
def test_offsets_give_relations_lengths_but_none_beyond_span(nb, sentences, power):
    points = nb.word_order_points(sentences, power)
    lengths = nb.edge_table([points], sentences).groupby("relation").squared.mean()
    assert lengths["far"] > lengths["tight"] + 0.3
    assert beyond_span(nb, [points], sentences)[:3] == (0, 0, 0)


def test_noisy_offsets_and_ideal_points_have_no_length_beyond_span(nb, sentences, rng):
    offsets = nb.word_order_points(sentences)
    scores = [beyond_span(nb, [offsets + rng.normal(0, 0.2, offsets.shape)], sentences) for _ in range(10)]
    assert all(score.sign < 1 for score in scores) and -3 < np.mean([score.value for score in scores]) < 0
    assert beyond_span(nb, [ideal_points(sentences)], sentences).value == 0


def test_a_planted_length_is_found_at_its_size(nb, sentences):
    relations = np.concatenate([sentence.relations[1:] for sentence in sentences])
    lengths, near = 1.0 + (relations == "loose"), relations != "far"
    share = 100 * near.mean() * lengths[near].var() / lengths.var()
    score = beyond_span(nb, [ideal_points(sentences, loose=2)] * 2, sentences)
    assert score.sign == 1 and score.value == pytest.approx(share, abs=1) and score.n == len(relations)


def test_offsets_are_nearer_the_ideal_than_noise_yet_only_the_tree_beats_them(nb, sentences, rng):
    def margin(points):
        return nb.margin_over(offsets, nb.shape_distances([points], sentences))

    points = nb.word_order_points(sentences, 3)
    offsets = nb.shape_distances([points], sentences)
    assert nb.pooled(offsets["fully random"] - offsets["canonical"]).sign == 1
    assert margin(points)[:3] == (0, 0, 0)
    assert margin(rng.normal(size=(len(points), 128))).sign == -1
    ideal = margin(ideal_points(sentences))
    assert ideal.sign == 1 and ideal.value == pytest.approx(offsets["canonical"][0].mean())


def test_agreement_is_spearmans_and_can_hold_the_span_fixed(nb, rng):
    span = pd.Series(rng.normal(size=30))
    ours, theirs = span + rng.normal(0, 0.3, 30), span + rng.normal(0, 0.3, 30)
    both, first, second = (spearmanr(*pair).statistic for pair in [(ours, theirs), (ours, span), (theirs, span)])
    assert nb.agreement(ours, theirs).value == pytest.approx(both) and nb.agreement(ours, theirs).sign == 1
    partial = nb.agreement(ours, theirs, [span])
    assert partial.value == pytest.approx((both - first * second) / np.sqrt((1 - first**2) * (1 - second**2)))
    assert nb.agreement(0 * span, theirs, [span]).value == 0


def test_orders_that_share_only_the_span_seldom_agree_beyond_it(nb, rng):
    spans = [pd.Series(rng.normal(size=30)) for _ in range(200)]
    signs = [nb.agreement(*(span + rng.normal(0, 0.7, 30) for _ in range(2)), [span]).sign for span in spans]
    assert signs.count(1) / len(signs) < 0.08
