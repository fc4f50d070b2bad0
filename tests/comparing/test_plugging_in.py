"""A user's probe, subclass or vectors are what gets scored. The vectors here are made up, so that no model runs."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

from helpers import Encoder, get_profile
from helpers.corpora import load_treebank, read_sense_table, read_uses
from helpers.probes import DistanceProbe
from helpers.tasks import (
    AttentionTask,
    Comparison,
    Outcome,
    PropertyTask,
    SenseTask,
    SyntaxTask,
    Task,
    compare,
    usage_change,
)
from helpers.tasks.results import PROBE


class Stored:
    """A word's first dimension is its place in the sentence, and the rest are noise."""

    name = "stored"

    def __init__(self, n_layers=1, seed=0):
        self.n_layers, self.seed, self.calls = n_layers, seed, 0

    def embed(self, sentences, *, layers):
        self.calls += 1
        places = np.concatenate([np.arange(len(words)) for words in sentences])
        vectors = np.random.default_rng(self.seed).normal(size=(self.n_layers + 1, len(places), 6))
        vectors[:, :, 0] = places
        return vectors[layers]


class Points:
    def fit(self, vectors, heads, *, dev=None):
        assert len(vectors) == sum(map(len, heads)) and len(dev[0]) == sum(map(len, dev[1]))

    def transform(self, vectors):
        return vectors[:, :1]


class Gaps:
    fit = Points.fit

    def distances(self, vectors):
        return cdist(vectors[:, :1], vectors[:, :1])


@pytest.fixture
def treebank(files):
    return load_treebank("my-treebank.conllu", get_profile("paper"))


@pytest.mark.parametrize("probe", [Points, Gaps()])
def test_a_probe_that_reads_the_place_scores_as_the_next_word(treebank, probe):
    task, stored = SyntaxTask(treebank), Stored()
    assert task.run(stored, layer=1, probe=probe).scores().equals(task.next_word().scores())
    scores = compare(stored, (task, {"probe": probe}), out="o")
    assert scores[["value", "low", "high", "n"]].to_numpy() == pytest.approx(np.array([task.next_word().score()] * 2))
    assert Comparison("o").controls.lead.tolist() == [0, 0] and stored.calls == 2


def test_a_subclassed_probe_is_stored_only_under_a_key_and_its_settings(treebank):
    fits = []

    class Counted(DistanceProbe):
        def __init__(self, *, power=1, **settings):
            super().__init__(**settings)
            self.power = power

        def fit(self, *data, **options):
            fits.append(self.power)
            return super().fit(*data, **options)

    run = partial(SyntaxTask(treebank).run, Stored(), layer=0, probe=Counted, epochs=1)
    calls = [(None, 1), (None, 1), ("a", 2), ("a", 2), ("a", 3), ("b", 3)]
    outcomes = [run(key=key, power=power) for key, power in calls]
    assert fits == [1, 1, 2, 3, 3]
    assert np.array_equal(outcomes[2].points[0], outcomes[3].points[0])


def test_a_probe_with_other_settings_is_another_study(treebank):
    task, probe = SyntaxTask(treebank), Gaps()
    for probe.power in (1, 1):
        compare(Stored(0), (task, {"probe": probe}), out="o")
    probe.power = 2
    with pytest.raises(FileExistsError, match=r"options for syntax.*--force"):
        compare(Stored(0), (task, {"probe": probe}), out="o")


def test_a_subclass_is_what_gets_scored_every_time(treebank):
    class Noise(SyntaxTask):
        draw = 0

        def run(self, encoder, *, layer):
            words = len(self.vectors(encoder, layer=layer)["test"])
            assert words == sum(len(sentence.words) for sentence in self.treebank.test)
            return self.judge(np.random.default_rng(self.draw).normal(size=(words, 4)))

    for Noise.draw in range(2):
        expected = Noise(treebank).run(Stored(), layer=0).score().value
        assert compare(Stored(), Noise(treebank), out="o").value.tolist() == [pytest.approx(expected)] * 2


def test_a_subclass_that_answers_for_the_test_words_answers_for_dev_too(treebank):
    class Nouns(PropertyTask):
        def run(self, encoder, *, layer):
            return self.judge(["NOUN"] * len(self.vectors(encoder, layer=layer)["test"]))

    compare(Stored(), Nouns(treebank, "pos"), out="o")
    shares = [100 * np.mean([tag == "NOUN" for s in part for tag in s.tags]) for part in (treebank.dev, treebank.test)]
    results = Comparison("o")
    assert [results.record["results"][0]["dev"][0], results.best.value.item()] == pytest.approx(shares)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (48.0, "must return an Outcome, not a float"),
        (Outcome(pd.DataFrame({"right": [0.5, 1]}), "F1"), "must be True or False"),
    ],
)
def test_a_result_that_would_be_misread_is_refused(treebank, returned, message):
    class Odd(SyntaxTask):
        def run(self, encoder, *, layer):
            return returned

    with pytest.raises(ValueError, match=message):
        compare(Stored(), Odd(treebank))


def test_a_task_needs_only_run(files, drawing):
    drawing()

    class Thirds(Task):
        def run(self, encoder, *, layer):
            return Outcome(pd.DataFrame({"right": np.arange(30) % 3 <= layer}), "accuracy")

    assert compare(Stored(), Thirds(), out="o").value.tolist() == pytest.approx([100 / 3, 200 / 3])
    assert Comparison("o").predictions("stored", "task").right.sum() == 20


def test_scikit_learns_classifiers_are_probes(treebank, encoder):
    nearest = KNeighborsClassifier(1)
    task = PropertyTask(treebank, "pos")
    vectors, labels = task.vectors(Stored(), layer=1), task.words.query("part == 'train'").gold.to_numpy()
    expected = labels[cdist(vectors["test"], vectors["train"]).argmin(axis=1)]
    assert task.run(Stored(), layer=1, probe=nearest).items.predicted.tolist() == expected.tolist()

    table = read_sense_table("labelled.csv")
    task, vectors = SenseTask(table), encoder.embed(table.sentences, targets=table.targets, layers=[2])[0]
    apart = np.where(task.folds()[:, None] == task.folds(), np.inf, cdist(vectors, vectors))
    expected = table.instances.sense[apart.argmin(axis=1)]
    assert task.run(encoder, layer=2, probe=nearest).items.predicted.tolist() == expected.tolist()

    task = AttentionTask(treebank)
    weights, pairs = task.weights(encoder).reshape(len(task.pairs), -1), task.pairs[task.pairs.random]
    fitted = task.run(encoder, probe=nearest).probe
    assert fitted.score(weights[pairs.index[~pairs.test]], pairs.related[~pairs.test]) == 1
    assert not hasattr(nearest, "classes_")


def test_a_map_of_the_senses_is_a_probe(files):
    class Half:
        def fit(self, vectors, senses, items):
            assert set(items) == {"bank"}

        def transform(self, vectors):
            return vectors[:, 3:]

    task = SenseTask(read_sense_table("labelled.csv"), standardise=False)
    by_hand = task.run(Stored(), layer=1, transform=Half().transform)
    assert task.run(Stored(), layer=1, probe=Half).items.equals(by_hand.items)
    by_hand = task.run(Stored(), layer=1, transform=PCA(2))
    assert task.run(Stored(), layer=1, probe=PCA(2)).items.equals(by_hand.items)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probe": KNeighborsClassifier()}, r"KNeighborsClassifier needs a method transform\(vectors\) or distances"),
        ({"probe": object}, "object needs a method fit"),
        ({"rank": 2.5}, "rank must be a whole number from 1 up, not 2.5"),
        ({"learning_rate": -1}, "learning_rate must be a positive number, not -1"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"rnak": 2}, "rnak"),
    ],
)
def test_a_bad_option_is_named_before_any_model_loads(treebank, options, message, monkeypatch):
    monkeypatch.setattr(Encoder, "__init__", lambda *_, **__: pytest.fail("a model was opened"))
    task, stored = SyntaxTask(treebank), Stored()
    for call in (lambda: compare("any", {"s": (task, options)}), lambda: task.sweep(stored, **options)):
        with pytest.raises((TypeError, ValueError), match=message):
            call()
    assert stored.calls == 0


def test_change_reads_vectors_of_one_layer(files):
    change = partial(usage_change, Stored(0), read_uses("uses"), by="grouping", independent=True, permutations=9)
    assert change().equals(change(layer=0))


def test_bad_vectors_are_named(treebank):
    with pytest.raises(TypeError, match="this Points has no embed"):
        compare(Points(), SyntaxTask(treebank))
    with pytest.raises(ValueError, match="there is none to score"):
        compare(Stored(0), AttentionTask(treebank))
    flat = Stored()
    flat.embed = lambda sentences, layers: np.zeros((9, 6))
    with pytest.raises(ValueError, match=r"must give \[layer, word, dim\]"):
        SyntaxTask(treebank).run(flat, layer=0)


def test_the_folds_find_the_layer_that_knows_and_are_not_flattered_by_noise(files):
    table = read_sense_table("labelled.csv")
    task, noise = SenseTask(table), Stored(n_layers=5)

    def hidden(vectors):
        return vectors[:, 1:]

    compare(noise, (task, {"transform": hidden}), out="noise")
    results, dev = Comparison("noise"), task.on_dev()
    inner, outer = (
        np.array([outcome.items.right for outcome in each.run_layers(noise, transform=hidden).values()])
        for each in (dev, task)
    )
    by_fold = [outer[inner[:, dev.folds() == k].mean(axis=1).argmax(), task.folds() == k].sum() for k in range(5)]
    assert results.best.value.item() == pytest.approx(100 * sum(by_fold) / 60)
    assert results.best.value.item() < results.scores.value.max()
    assert results.predictions("stored", "senses").right.sum() == sum(by_fold)

    class Knowing(Stored):
        def embed(self, sentences, *, layers):
            vectors = super().embed(sentences, layers=range(3))
            vectors[1, :, 1] += 20 * np.repeat(table.instances.sense == "bank%river", list(map(len, sentences)))
            return vectors[layers]

    compare(Knowing(n_layers=2), (task, {"transform": hidden}), out="knowing")
    assert Comparison("knowing").best[["layer", "chosen", "tied"]].to_numpy().tolist() == [[1, "in the folds", ""]]


def test_equal_models_rarely_have_a_clear_difference(files):
    """Six models that are equally good, on twelve documents of unequal size, in 100 studies: a task stands for each."""
    rng, models = np.random.default_rng(0), {name: Stored(0) for name in "abcdef"}

    class Once(Task):
        def run(self, encoder, *, layer):
            return Outcome(pd.DataFrame({"right": [True, False]}), "accuracy")

    compare(models, Once(), out="o")
    results = Comparison("o")
    part, result = results._parts["a", "task"], results._results["a", "task"]
    results._parts, results._results, results._groups = {}, {}, {}
    for study in range(100):
        groups = results._groups[study] = np.repeat(range(12), rng.integers(10, 80, 12))
        for model in models:
            right = rng.random(len(groups)) < (0.7 + 0.1 * rng.normal(size=12))[groups]
            results._parts[model, study] = replace(part, right={PROBE: right[None, None]}, chosen={})
            results._results[model, study] = result
    pairs = results.differences.query("chosen").groupby("task")
    assert (pairs.size() == 15).all()
    assert (pairs.p_adjusted.min() < 0.05).mean() <= 0.07 < 0.2 < (pairs.p.min() < 0.05).mean()
