"""Predicting dependency relations from attention weights, as in notebook 2."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self
from weakref import ref

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit

from helpers.corpora import Treebank
from helpers.corpora.conll import sentence_id
from helpers.models import Encoder
from helpers.probes import AttentionProbe, fit_cached
from helpers.probes.classifiers import CueProbe, likeliest, offset_features, tag_cues, word_pairs
from helpers.sentences import as_written
from helpers.settings import FLAG, SEED, check_settings, one_of
from helpers.tasks.base import Source, Task, Text, new_probe
from helpers.tasks.outcomes import Outcome
from helpers.tasks.syntax import check_split, check_treebank, split_texts, trees_and_files

TEST_SHARE = 0.3  # of the documents, as in the paper
DEV_SHARE = 0.25  # of the training documents
# The paper keeps relations with over 5,000 examples. This is that threshold as a share of the arcs.
COMMON_SHARE = 0.0025

# For each question: the column of `pairs` that picks its rows, and the column that holds the answer.
_QUESTIONS = {"binary": ("random", "related"), "relation": ("labelled", "relation"), "matched": ("matched", "related")}
_RULES = {"split": one_of("documents", "treebank"), "seed": SEED, "question": one_of(*_QUESTIONS), "both_ways": FLAG}


def _held_out(pairs: pd.DataFrame, share: float, seed: int) -> np.ndarray:
    """A mask [pair] of the pairs in a random `share` of the documents."""
    if pairs.document.nunique() < 2:
        raise ValueError('There are too few documents to hold some out. Pass split="treebank".')
    splitter = GroupShuffleSplit(1, test_size=share, random_state=seed)
    _, chosen = next(splitter.split(pairs, groups=pairs.document))
    return np.isin(np.arange(len(pairs)), chosen)


class AttentionTask(Task):
    """Predict from the attention between two words whether a dependency joins them, or which one.

    Parameters
    ----------
    treebank : Treebank
    split : {"documents", "treebank"}
        Test on 30% of the documents, as the paper does; or on the treebank's own test sentences, which suits a treebank
        that marks few documents.
    seed : int
        Seeds the unrelated pairs, the split and the probe.

    Attributes
    ----------
    pairs : DataFrame
        The rows of `word_pairs`, with the masks `test` and `labelled`.
    """

    name, first_layer = "attention", 1

    def __init__(self, treebank: Treebank, *, split: str = "documents", seed: int = 0) -> None:
        check_treebank(treebank, "AttentionTask")
        self.treebank, self.split, self.seed = treebank, split, seed
        check_settings(_RULES, vars(self))
        pairs = word_pairs(treebank.sentences, seed=seed)
        counts = pairs.relation[pairs.related & (pairs.relation != "dep")].value_counts()  # "dep" is a catch-all
        common = counts.index[counts > COMMON_SHARE * pairs.related.sum()]
        test = self._test_mask(pairs, TEST_SHARE, len(treebank.train) + len(treebank.dev))
        self.pairs = self._all_pairs = pairs.assign(test=test, labelled=pairs.relation.isin(common))
        self._fetched: dict[int, tuple[ref, np.ndarray]] = {}  # an entry is freed together with its encoder

    def _test_mask(self, pairs: pd.DataFrame, share: float, first_sentence: int) -> np.ndarray:
        if self.split == "documents":
            return _held_out(pairs, share, self.seed)
        return (pairs.sentence >= first_sentence).to_numpy()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {self.treebank.name}: {len(self.pairs):,} pairs of words>"

    @property
    def questions(self) -> list[str]:
        """The questions, of "binary", "relation" and "matched", for which the treebank has enough pairs and labels."""
        posed = []
        for question, (rows, label) in _QUESTIONS.items():
            asked = self.pairs[self.pairs[rows]]
            if asked[label][~asked.test].nunique() > 1 and asked.test.any():
                posed.append(question)
        return posed

    def on_dev(self) -> Self:
        """The same task within the training pairs. It scores a quarter of their documents, or the dev sentences."""
        training = self._all_pairs[~self._all_pairs.test]
        test = self._test_mask(training, DEV_SHARE, len(self.treebank.train))
        return self._copy(pairs=training.assign(test=test))

    def weights(self, encoder: Encoder) -> np.ndarray:
        """Attention [pair, way, layer, head] for `pairs`. Way 0 is from head to dependent, and way 1 is back."""
        weights = self._fetch(encoder)
        return weights if self.pairs is self._all_pairs else weights[self.pairs.index]

    def run(
        self,
        encoder: Encoder,
        *,
        layer: int | None = None,
        question: str = "binary",
        probe: Any = None,
        both_ways: bool = True,
        with_tags: bool = False,
        **settings: Any,
    ) -> Outcome:
        """Fit and score one probe.

        Parameters
        ----------
        encoder : Encoder
        layer : int, optional
            Read only this layer's heads, counting layers from 1. By default, the heads of all layers are read.
        question : {"binary", "matched", "relation"}
            "binary" asks if there is an arc, "matched" asks that of pairs at equal distances, and "relation" names it.
            Only relations with over 0.25% of the arcs are asked about, and never `dep`.
        probe : class or object, optional
            Replaces `AttentionProbe`. It needs ``fit(features, labels)`` and ``predict(features)``.
        both_ways : bool
            False reads only the attention from head to dependent, as the paper does. In a left-to-right model that is
            zero whenever the head comes first.
        with_tags : bool
            Add the scores of `tags_and_offset` to the probe's, which shows whether attention knows more than those.
        **settings
            Passed to the probe's class.
        """
        if layer is not None and not 1 <= layer <= encoder.n_layers:
            raise ValueError(f"Attention has layers 1 to {encoder.n_layers}, and no layer {layer}.")
        probe = self._probe(probe, both_ways, with_tags, settings)
        train, test, label = self._asked(question)
        layers = slice(None) if layer is None else slice(layer - 1, layer)
        weights = self._fetch(encoder)[:, : 2 if both_ways else 1, layers]
        known, new = (weights[part.index].reshape(len(part), -1) for part in (train, test))
        probe = Source(encoder, [] if layer is None else [layer]).fit(probe, known, train[label].to_numpy())
        if not with_tags:
            return _judged(test, label, probe.predict(new), probe)
        scores = probe.decision_function(new).reshape(len(new), -1) + self._by_tags(question)[1]
        return _judged(test, label, likeliest(scores, probe.classes_), probe)

    def offset_alone(self, *, question: str = "binary") -> Outcome:
        """The baseline that needs no model: logistic regression on the signed distance between the two words."""
        train, test, label = self._asked(question)
        probe = fit_cached(AttentionProbe(method="logistic"), offset_features(train.offset), train[label])
        return _judged(test, label, probe.predict(offset_features(test.offset)), probe)

    def tags_and_offset(self, *, question: str = "binary") -> Outcome:
        """A stronger baseline: logistic regression on that distance (the offset) and the treebank's own tags."""
        (_, test, label), (probe, scores) = self._asked(question), self._by_tags(question)
        return _judged(test, label, likeliest(scores, probe.classes_), probe)

    def baselines(self, *, question: str = "binary", **options: Any) -> dict[str, Outcome]:
        return {"word offset": self.offset_alone(question=question)}

    def check(
        self,
        *,
        question: str = "binary",
        probe: Any = None,
        both_ways: bool = True,
        with_tags: bool = False,
        **options: Any,
    ) -> None:
        self._probe(probe, both_ways, with_tags, self._settings(options))
        self._asked(question)
        if self.split == "treebank":
            check_split(self.treebank)

    def texts(self) -> list[Text]:
        return [Text(self.treebank.name, [sentence.words for sentence in self.treebank.sentences])]

    def predictions(self, items: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
        every = self.treebank.sentences
        ids, texts = np.array([(sentence_id(s), as_written(s.words).text) for s in every], object)[items.sentence].T
        # Numbered from 1, as in the treebank.
        table = items.assign(sentence=texts, head=items["head"] + 1, dependent=items.dependent + 1)
        table.insert(0, "id", ids)
        return super().predictions(table, answers)

    def _checked_texts(self) -> list[Text]:
        return split_texts(self.treebank)

    def _labels_and_files(self) -> tuple[Any, Iterable[Path]]:
        trees, files = trees_and_files(self.treebank)
        return (trees, self.pairs.test.to_numpy()), files

    def _probe(self, probe: Any, both_ways: bool, with_tags: bool, settings: dict[str, Any]) -> Any:
        check_settings(_RULES, {"both_ways": both_ways})
        if probe is None:
            probe, settings = AttentionProbe, {"seed": self.seed} | settings
        answering = "decision_function(features)" if with_tags else "predict(features)"
        return new_probe(probe, settings, ("fit(features, labels)",), (answering,))

    def _asked(self, question: str) -> tuple[pd.DataFrame, pd.DataFrame, str]:
        """A question's training pairs, its test pairs, and the column that holds the answer."""
        check_settings(_RULES, {"question": question})
        if question not in self.questions:
            raise ValueError(f"{self.treebank.name} has too few pairs or labels for the question {question!r}.")
        rows, label = _QUESTIONS[question]
        asked = self.pairs[self.pairs[rows]]
        return asked[~asked.test], asked[asked.test], label

    def _by_tags(self, question: str) -> tuple[CueProbe, np.ndarray]:
        """Fit the baseline on tags and offsets. Returns its probe, and its scores [test pair, class]."""
        (train, test, label), cues = self._asked(question), tag_cues(self._all_pairs, self.treebank.sentences)
        probe = fit_cached(CueProbe(), cues[train.index], train[label])
        return probe, probe.decision_function(cues[test.index])

    def _fetch(self, encoder: Encoder) -> np.ndarray:
        fetched, key = self._fetched, id(encoder)
        if key not in fetched:
            if not hasattr(encoder, "attention"):
                raise TypeError(f"{encoder.name} needs a method attention(sentences, *, pairs) for this task.")
            self.unknown_share(encoder)
            down = self._all_pairs[["sentence", "head", "dependent"]].to_numpy()
            both = np.stack([down, down[:, [0, 2, 1]]], axis=1).reshape(-1, 3)
            weights = encoder.attention(self.texts()[0].sentences, pairs=both)
            weights = weights.reshape(len(down), 2, encoder.n_layers, -1)
            weights.setflags(write=False)  # every later run shares it
            fetched[key] = ref(encoder, lambda _: fetched.pop(key)), weights
        return fetched[key][1]


def _judged(test: pd.DataFrame, label: str, predicted: np.ndarray, probe: Any) -> Outcome:
    items = test[["document", "sentence", "head", "dependent", "offset", "related", "relation"]]
    items = items.assign(predicted=predicted, right=predicted == test[label].to_numpy())
    return Outcome(items, "accuracy", probe=probe)
