"""Word sense disambiguation by the nearest centroid, as in notebooks 6 and 7."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, permutations
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers.corpora import SenseCorpus, load_wordnet
from helpers.corpora.files import Notes
from helpers.corpora.splits import placed_senses
from helpers.models import Encoder
from helpers.probes import SemanticProbe, SenseCentroids
from helpers.probes.centroids import is_right
from helpers.probes.semantic import Discriminant
from helpers.settings import COUNT, FLAG, SEED, WHOLE, check_settings, one_of
from helpers.tasks.base import (
    Layer,
    Source,
    Task,
    Text,
    Transform,
    check_transform,
    fitted,
    listed,
    new_probe,
    takes,
    word_table,
)
from helpers.tasks.outcomes import Outcome
from helpers.tasks.syntax import check_shared

FOLDS = 5

_RULES = {
    "standardise": FLAG,
    "every_word": FLAG,
    "probe_steps": WHOLE,
    "dev_words": COUNT.or_none(),
    "seed": SEED,
    "pooling": one_of("mean", "first", "last"),
}


class _Turn(NamedTuple):
    """One fit of the classifier, and the test words that it answers."""

    fit: np.ndarray | slice  # rows of the training corpus; a slice takes all without a copy
    asked: np.ndarray  # places among the task's test words
    fold: int = 0


def _deal(corpus: SenseCorpus, seed: int) -> np.ndarray:
    """Give each word its document's fold [word]."""
    documents, distinct = pd.factorize(corpus.instances.document)
    if len(distinct) < 2 * FOLDS:
        raise ValueError(
            f"{corpus.name} has {len(distinct)} different sentences or documents. "
            f"Cross-validation needs at least {2 * FOLDS}."
        )
    # Dealt sense by sense, or the sense that is commonest in four folds would be the rarest in the fifth.
    senses = corpus.instances.groupby(["item", "sense"]).ngroup().groupby(documents).first()  # [document]
    dealt = np.lexsort((np.random.default_rng(seed).permutation(len(distinct)), senses))
    return dealt.argsort()[documents] % FOLDS


def _commonest(senses: Sequence[str], counts: Mapping[str, int]) -> str:
    return max(senses, key=lambda sense: counts.get(sense, 0), default="")


class SenseTask(Task):
    """Average each sense's vectors in `train`, and give each word of `test` the nearest of its candidate senses.

    Parameters
    ----------
    train, test : SenseCorpus
        Without `test`, the words of `train` are scored by five-fold cross-validation, which keeps a document whole.
    standardise : bool
        Whether each dimension is standardised before cosines are taken. The paper does not.
    every_word : bool
        Whether to also score the words that have fewer than two senses in training, as the paper does. Every model
        gives those the same answer.
    probe_steps : int
        The number of training steps of a semantic probe.
    dev_words : int, optional
        How many words `on_dev` scores, in a corpus with WordNet's senses. By default, all that are held out.
    seed : int
        Seeds the folds, the dev sample and the semantic probe.

    Attributes
    ----------
    train_words, test_words : DataFrame
        The rows of the corpora's `instances` that are fitted on, and scored.
    candidates : list of list of str
        Each test word's WordNet senses or, in a table of your own, the senses that it has in training.
    """

    name = "senses"

    def __init__(
        self,
        train: SenseCorpus,
        test: SenseCorpus | None = None,
        *,
        standardise: bool = True,
        every_word: bool = False,
        probe_steps: int = 600,
        dev_words: int | None = None,
        seed: int = 0,
    ) -> None:
        if not isinstance(train, SenseCorpus) or not isinstance(test, SenseCorpus | None):
            raise TypeError("SenseTask takes SenseCorpus objects, as from load_senses or read_sense_table.")
        self.train, self.test, self.standardise, self.every_word = train, test, standardise, every_word
        self.probe_steps, self.dev_words, self.seed = probe_steps, dev_words, seed
        check_settings(_RULES, vars(self))
        self._from_wordnet = bool((train.instances.pos != "").all())  # a user's table names no part of speech
        if test:
            self._pose(test, [(slice(None), np.ones(len(test.instances), dtype=bool), 0)])
        else:
            fold = _deal(train, seed)
            self._pose(train, [(np.flatnonzero(fold != own), fold == own, own) for own in range(FOLDS)])

    def __repr__(self) -> str:
        how = f"{len(self.train_words):,} training words" if len(self._turns) == 1 else "cross-validated"
        which = "words" if self.every_word else "words with a choice of senses"
        return f"<{type(self).__name__} on {len(self.test_words):,} {which} in {self._source.name}: {how}>"

    def run(
        self,
        encoder: Encoder,
        *,
        layer: Layer,
        probe: Any = None,
        transform: Transform = None,
        semantic: bool = False,
        pooling: str = "mean",
        **settings: Any,
    ) -> Outcome:
        """Fit and score one classifier.

        Parameters
        ----------
        encoder : Encoder
            Or any object with `embed`, `n_layers` and `name`.
        layer : int or list of int
            Several are averaged.
        probe : class or object, optional
            Replaces `SenseCentroids`. It needs ``fit(vectors, senses)`` and one of three methods. With
            ``predict(vectors, candidates)``, one probe answers for all words. With ``predict(vectors)``, as in
            scikit-learn, a copy is fitted for each word. With ``transform(vectors)``, the nearest centroid is found in
            its space, and `fit` may take each word's item (its lemma) as a third argument.
        transform : function, scikit-learn transformer or Discriminant, optional
            Changes the vectors [word, dim] first.
        semantic : bool
            Whether the probe is a `SemanticProbe`. Its space, like a `Discriminant`'s, is not standardised.
        pooling : {"mean", "first", "last"}
            How a word's pieces are pooled into one vector.
        **settings
            Passed to the probe's class.

        Returns
        -------
        Outcome
            After cross-validation, its `probe` is fitted on all the words. `run_layers` keeps no centroids, which take
            100 MB a layer on all of SemCor.
        """
        probe = self._probe(probe, transform, semantic, pooling, settings)
        source = Source(encoder, listed(layer), pooling)
        known, new = self._both(source)
        predicted = np.empty(len(self.test_words), dtype=object)
        for turn, words in self._fits():
            train = known[turn.fit]
            change = fitted(transform, train, words)
            predicted[turn.asked], kept = self._answer(
                source, probe, change(train), words, change(new[turn.asked]), turn
            )
        if len(self._turns) > 1:
            whole = self.train.instances
            kept = None if kept is None else _fit(source, probe, fitted(transform, known, whole)(known), whole)
        return replace(self.judge(predicted), probe=kept)

    def vectors(self, encoder: Encoder, *, layer: Layer, transform: Transform = None) -> dict[str, np.ndarray]:
        """The vectors [word, dim] of `train_words` and `test_words`, under the keys "train" and "test"."""
        if len(self._turns) > 1:
            raise ValueError("Cross-validation has no single split. Use encoder.embed with the corpus's targets.")
        known, new = self._both(Source(encoder, listed(layer)))
        change = fitted(transform, known := known[self._turns[0].fit], self.train_words)
        return {"train": change(known), "test": change(new)}

    def judge(self, predicted: ArrayLike) -> Outcome:
        """Score any answers: `predicted` has a sense for each of `test_words`."""
        answers = np.asarray(predicted)
        if answers.shape != (len(self.test_words),):
            raise ValueError(f"Expected a sense for each of {len(self.test_words)} words, not shape {answers.shape}.")
        items = self.test_words.assign(predicted=answers, right=is_right(answers, self.test_words.gold))
        return Outcome(items, "F1" if self._from_wordnet else "accuracy")

    def first_sense(self) -> Outcome:
        """The baseline that answers with each word's first candidate, which is WordNet's first sense."""
        return self.judge([senses[0] if senses else "" for senses in self.candidates])

    def most_frequent(self) -> Outcome:
        """The baseline that answers with the candidate that is commonest in training. A tie goes to the first."""
        predicted = np.empty(len(self.test_words), dtype=object)
        for turn, words in self._fits():
            counts = words.sense.value_counts().to_dict()
            predicted[turn.asked] = [_commonest(self.candidates[place], counts) for place in turn.asked]
        return self.judge(predicted)

    def baselines(self, **options: Any) -> dict[str, Outcome]:
        first = {"first sense": self.first_sense()} if self._from_wordnet else {}
        return {"most frequent sense": self.most_frequent()} | first

    def with_choice(self) -> Self:
        """The same task on only the words that have two or more candidates in training. It undoes `every_word`."""
        task = self._copy(every_word=False)
        task._keep_choices()
        return task

    def on_dev(self) -> Self:
        """The same task within the training words, for choosing settings.

        With WordNet's senses and a test corpus, it fits on most documents and scores `dev_words` words from the rest.
        A table of your own is cross-validated. If the task already is, that is nested inside each of its folds.
        """
        task = self._copy()
        if self.test and self._from_wordnet:
            if (held_out := self.train.held_out()).all():
                raise ValueError(f"{self.train.name} has too few documents to hold some out for dev.")
            task._pose(self.train, [(np.flatnonzero(~held_out), held_out, 0)])
            count = len(task.test_words)
            task._keep(np.isin(range(count), np.random.default_rng(self.seed).permutation(count)[: self.dev_words]))
            return task
        fold = _deal(self.train, self.seed)
        pairs = [(None, inner) for inner in range(FOLDS)] if self.test else permutations(range(FOLDS), 2)
        turns = [(np.flatnonzero((fold != out) & (fold != inner)), fold == inner, out or 0) for out, inner in pairs]
        task._pose(self.train, turns)
        return task

    def folds(self) -> np.ndarray | None:
        folds = np.zeros(len(self.test_words), dtype=int)
        for turn in self._turns:
            folds[turn.asked] = turn.fold
        return None if self.test else folds

    def check(
        self,
        *,
        probe: Any = None,
        transform: Transform = None,
        semantic: bool = False,
        pooling: str = "mean",
        **options: Any,
    ) -> None:
        self._probe(probe, transform, semantic, pooling, self._settings(options))
        if self._from_wordnet:
            return
        if self.test:
            check_shared(self.test.name, placed_senses(self.train), placed_senses(self.test))
        known = self.train.instances.sense.value_counts() - (self.test is None)
        lone = self.test_words[self.test_words.sense.map(known).fillna(0) == 0]
        with Notes() as notes:
            for _, use in lone.drop_duplicates("sense").iterrows():
                place = f"{use.sense[:40]!r} at {use.get('source', use.id)}"
                notes.add("Senses with no example to learn from can never be predicted", place)

    def texts(self) -> list[Text]:
        return [Text(corpus.name, corpus.sentences, corpus.targets) for corpus in (self.train, self.test) if corpus]

    def predictions(self, items: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
        table = word_table(items.assign(gold=items.gold.map(" ".join)), self._source.sentences, ("pos", "sense"))
        table = super().predictions(table, answers)
        if not self._from_wordnet:  # the user's own labels, without the word before them
            for column in ["gold", *answers.select_dtypes(exclude=["bool", "number"])]:
                table[column] = [s.removeprefix(f"{w}%") for s, w in zip(table[column], table.word, strict=True)]
        return table

    def _labels_and_files(self) -> tuple[Any, Iterable[Path]]:
        corpora = [corpus for corpus in (self.train, self.test) if corpus]
        labels = [corpus.instances.to_csv() for corpus in corpora]
        settings = self._rows, self.standardise, self.dev_words, self.probe_steps
        return (labels, settings), [file for corpus in corpora for file in corpus.files]

    def _pose(self, source: SenseCorpus, turns: Sequence[tuple[Any, np.ndarray, int]]) -> None:
        """Set the test words. A turn is rows of `train` to fit on, a mask of `source`'s words to score, and a fold."""
        self._rows, owners = np.nonzero(np.column_stack([asked for _, asked, _ in turns]))
        self._turns = [_Turn(fit, np.flatnonzero(owners == index), fold) for index, (fit, _, fold) in enumerate(turns)]
        self._source, self.test_words = source, source.instances.iloc[self._rows]
        self.train_words = self.train.instances.iloc[self._turns[0].fit if len(turns) == 1 else slice(None)]
        self.candidates: list[list[str]] = [[] for _ in self._rows]
        for turn, words in self._fits():
            seen = None if self._from_wordnet else words.groupby("item").sense.unique().to_dict()
            for place, item in zip(turn.asked, self.test_words["item"].iloc[turn.asked], strict=True):
                self.candidates[place] = list(load_wordnet().senses(item) if seen is None else seen.get(item, []))
        if not self.every_word:
            self._keep_choices()

    def _keep_choices(self) -> None:
        kept = np.zeros(len(self.test_words), dtype=bool)
        for turn, words in self._fits():
            seen = set(words.sense)
            kept[turn.asked] = [len(seen.intersection(self.candidates[place])) > 1 for place in turn.asked]
        if not kept.any():
            raise ValueError(f"No word of {self._source.name} has two senses that occur in training. Add examples.")
        self._keep(kept)

    def _keep(self, kept: np.ndarray) -> None:
        """Narrow the test words to those of a mask [word]."""
        places = np.cumsum(kept) - 1
        self._turns = [turn._replace(asked=places[turn.asked[kept[turn.asked]]]) for turn in self._turns]
        self._rows, self.test_words = self._rows[kept], self.test_words[kept]
        self.candidates = list(compress(self.candidates, kept))

    def _fits(self) -> Iterator[tuple[_Turn, pd.DataFrame]]:
        """Each turn that has words to answer, and the words that it learns from."""
        return ((turn, self.train.instances.iloc[turn.fit]) for turn in self._turns if len(turn.asked))

    def _both(self, source: Source) -> tuple[np.ndarray, np.ndarray]:
        """The vectors [word, dim] of the training corpus, and of the test words."""
        known = self._read(source)
        return known, (known if self._source is self.train else self._read(source, 1))[self._rows]

    def _probe(self, probe: Any, transform: Transform, semantic: bool, pooling: str, settings: dict[str, Any]) -> Any:
        check_transform(transform, senses=True)
        check_settings(_RULES, {"pooling": pooling})
        if probe is None and semantic:
            probe, settings = SemanticProbe, {"steps": self.probe_steps, "seed": self.seed} | settings
        elif probe is None:
            if unknown := settings.keys() - {"standardise"}:
                raise TypeError(f"Unknown option {min(unknown)!r}. A semantic probe's settings need semantic=True.")
            standardise = self.standardise and not isinstance(transform, Discriminant)
            probe, settings = SenseCentroids, {"standardise": standardise} | settings
        return new_probe(probe, settings, ("fit(vectors, senses)",), ("predict(vectors)", "transform(vectors)"))

    def _answer(
        self, source: Source, probe: Any, known: np.ndarray, words: pd.DataFrame, new: np.ndarray, turn: _Turn
    ) -> tuple[ArrayLike, Any]:
        """Predict the senses of `new` [word, dim]. Also returns the fitted probe, if there is a single one."""
        candidates = [self.candidates[place] for place in turn.asked]
        if hasattr(probe, "predict") and not takes(probe.predict, new, candidates):
            answers = np.array([keys[0] if keys else "" for keys in candidates], dtype=object)
            rows, senses = words.groupby("item").indices, words.sense.to_numpy()
            for item, places in self.test_words.iloc[turn.asked].groupby("item").indices.items():
                if len(set(own := senses[rows.get(item, [])])) > 1:
                    answers[places] = source.fit(probe, known[rows[item]], own).predict(new[places])
                elif len(own):
                    answers[places] = own[0]
            return answers, None
        probe = _fit(source, probe, known, words)
        if hasattr(probe, "predict"):
            return probe.predict(new, candidates), probe
        if type(probe) is SemanticProbe:  # quicker, since there are fewer centroids than words to project
            return SenseCentroids().fit(known, words.sense).predict(new, candidates, projection=probe.matrix_), probe
        centroids = SenseCentroids().fit(probe.transform(known), words.sense)
        return centroids.predict(probe.transform(new), candidates), probe


def _fit(source: Source, probe: Any, known: np.ndarray, words: pd.DataFrame) -> Any:
    by_item = not hasattr(probe, "predict") and takes(probe.fit, known, None, None)
    labels = [words.sense, words["item"]] if by_item else [words.sense]
    return source.fit(probe, known, *(column.to_numpy() for column in labels))
