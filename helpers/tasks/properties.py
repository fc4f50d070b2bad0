"""Predicting any property of a word from its vector, with a linear probe, its baselines and its control task."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers.corpora import Treebank
from helpers.corpora.files import Notes, warn
from helpers.corpora.properties import in_table, in_treebank
from helpers.corpora.treebanks import PARTS
from helpers.corpora.uses import title_of
from helpers.models import Encoder
from helpers.probes import Estimate, PropertyProbe, percent
from helpers.settings import SEED, check_settings
from helpers.tasks.base import (
    Layer,
    Source,
    Task,
    Text,
    Transform,
    Tunable,
    check_transform,
    fitted,
    listed,
    new_probe,
    word_table,
)
from helpers.tasks.outcomes import Outcome
from helpers.tasks.syntax import check_split

FEWEST_TYPES = 10  # for a control task; any probe can learn fewer by heart
PENALTIES = Tunable((1e4, 1e3, 1e2, 1e1, 1.0, 0.1), 1e2)


class PropertyTask(Task):
    """Predict a property of each word from its vector, with a linear classifier.

    Parameters
    ----------
    corpus : Treebank, or DataFrame from `read_uses`
        A table is split 60/20/20 into train, dev and test, with each document or sentence kept whole.
    name : str
        In a treebank, "pos", "relation" or a feature such as "Number". In a table, a column. Other words are ignored.
    test : DataFrame, optional
        A second table to test on. The first is then split 80/20.
    skip_malformed : bool
        Leave out of a table what would be an error: a class with one example, and a test sentence that is in training.
    seed : int
        Seeds the split and the control task.

    Attributes
    ----------
    words : DataFrame
        A row for each labelled word, with its `part`, `sentence`, `word`, `form` and `gold`.
    """

    _scored = "test"

    def __init__(
        self,
        corpus: Treebank | pd.DataFrame,
        name: str,
        *,
        test: pd.DataFrame | None = None,
        skip_malformed: bool = False,
        seed: int = 0,
    ) -> None:
        check_settings({"seed": SEED}, {"seed": seed})
        with Notes() as notes:
            if not isinstance(corpus, Treebank):
                found = in_table(corpus, test, name, notes, skip_malformed=skip_malformed, seed=seed)
            elif test is None:
                found = in_treebank(corpus, name, notes)
            else:
                loader = "helpers.corpora.catalogue.load_transfer"
                raise TypeError(f"A treebank has its own test part. To test on another treebank, use {loader}.")
        self.corpus, self.seed = corpus, seed
        self.name, self.sentences, self.words, self._files = found
        self._title = corpus.name if isinstance(corpus, Treebank) else title_of(corpus)

    def __repr__(self) -> str:
        counts = f"{len(self.words):,} words in {self.words.gold.nunique()} classes"
        return f"<{type(self).__name__} for {self.name} in {self._title}: {counts}>"

    def control(self) -> Self:
        """Hewitt and Liang's (2019) control task: each word type gets a random label, at the true labels' frequencies.

        Only the word's identity predicts that label, so the score shows how much the probe can memorise.
        """
        types, forms = pd.factorize(self.words.form)
        drawn = np.random.default_rng(self.seed).choice(self._part("train").gold.to_numpy(), len(forms))
        task = self._copy(words=self.words.assign(gold=drawn[types]))
        if len(forms) < FEWEST_TYPES or task._part("train").gold.nunique() < 2:
            raise ValueError(f"{self._title} has {len(forms)} word type(s), which is too few for a control task.")
        return task

    def run(
        self, encoder: Encoder, *, layer: Layer, probe: Any = None, transform: Transform = None, **settings: Any
    ) -> Outcome:
        """Fit and score one probe.

        Parameters
        ----------
        encoder : Encoder
            Or any object with `embed`, `n_layers` and `name`.
        layer : int or list of int
            Several are averaged.
        probe : class or object, optional
            Replaces `PropertyProbe`. It needs ``fit(vectors, labels)`` and ``predict(vectors)``, as in scikit-learn.
        transform : function or scikit-learn transformer, optional
            Changes the vectors [word, dim] first.
        **settings
            Passed to the probe's class.
        """
        probe, layers = _probe(probe, settings), listed(layer)
        vectors = self.vectors(encoder, layer=layers, transform=transform)
        probe = Source(encoder, layers).fit(probe, vectors["train"], self._part("train").gold.to_numpy(dtype=str))
        if isinstance(probe, PropertyProbe) and not probe.converged_:
            advice = "Raise steps= or penalty=."
            warnings.warn(f"The probe of {self.name} has not converged in {probe.steps} steps. {advice}", stacklevel=2)
        return replace(self.judge(probe.predict(vectors["test"])), probe=probe)

    def vectors(self, encoder: Encoder, *, layer: Layer, transform: Transform = None) -> dict[str, np.ndarray]:
        """The vectors [word, dim] that `run` would use, under the keys "train", "dev" and "test"."""
        check_transform(transform)
        vectors, (text,) = self._read(Source(encoder, listed(layer))), self.texts()
        if text.targets is None:
            vectors = vectors[text.rows(self.words[["sentence", "word"]].to_numpy())]
        parts = {part: vectors[(self.words.part == part).to_numpy()] for part in PARTS}
        parts["test"] = parts[self._scored]
        change = fitted(transform, parts["train"])
        return {part: change(own) for part, own in parts.items()}

    def selectivity(self, encoder: Encoder, *, layer: Layer, **options: Any) -> Estimate:
        """The probe's accuracy minus its accuracy on the control task, in percentage points, on the same words.

        The arguments are those of `run`.
        """
        true, control = (task.run(encoder, layer=layer, **options) for task in (self, self.control()))
        return percent(true.items.right, true.items[true.group], versus=control.items.right)

    def judge(self, predicted: ArrayLike) -> Outcome:
        """Score any answers: `predicted` has a label for each test word."""
        words, answers = self._part(self._scored).drop(columns="part"), np.asarray(predicted)
        if answers.shape != (len(words),):
            raise ValueError(f"Expected a label for each of {len(words)} words, not shape {answers.shape}.")
        return Outcome(words.assign(predicted=answers, right=answers == words.gold.to_numpy()), "accuracy")

    def majority(self) -> Outcome:
        """The baseline that always answers with the class that is commonest in training."""
        return self.judge([self._part("train").gold.mode()[0]] * len(self._part(self._scored)))

    def word_type(self) -> Outcome:
        """The baseline that gives each word its commonest class in training. A new word gets the majority class."""
        train = self._part("train")
        counts = train.groupby(["form", "gold"]).size().rename("own").reset_index()
        counts["overall"] = counts.gold.map(train.gold.value_counts())  # settles a tie
        usual = counts.sort_values(["own", "overall"]).drop_duplicates("form", keep="last").set_index("form").gold
        return self.judge(self._part(self._scored).form.map(usual).fillna(train.gold.mode()[0]))

    def on_dev(self) -> Self:
        """The same task, with the same fits. Its "test" words and vectors are the dev ones."""
        return self._copy(_scored="dev")

    def baselines(self, **options: Any) -> dict[str, Outcome]:
        return {"majority class": self.majority(), "word type": self.word_type()}

    def controls(self) -> dict[str, Task]:
        try:
            return {"control task": self.control()}
        except ValueError as error:
            warn(str(error))
            return {}

    def tunable(self, *, probe: Any = None, **options: Any) -> dict[str, Tunable]:
        return {"penalty": PENALTIES} if probe is None else {}

    def check(self, *, probe: Any = None, transform: Transform = None, **options: Any) -> None:
        check_transform(transform)
        _probe(probe, self._settings(options))
        if isinstance(self.corpus, Treebank):
            check_split(self.corpus)

    def texts(self) -> list[Text]:
        # Every word of a treebank, since another property or the syntax task may well follow.
        targets = None if isinstance(self.corpus, Treebank) else self.words[["sentence", "word"]].to_numpy()
        return [Text(self._title, self.sentences, targets)]

    def predictions(self, items: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
        return super().predictions(word_table(items, self.sentences, ("part",)), answers)

    def _checked_texts(self) -> list[Text]:
        names = {"train": self._title, "test": f"the test part of {self._title}"}
        targets = {name: self._part(part)[["sentence", "word"]].to_numpy() for part, name in names.items()}
        return [Text(name, self.sentences, own) for name, own in targets.items()]

    def _labels_and_files(self) -> tuple[Any, Iterable[Path]]:
        return (self.words.to_csv(), self._scored), map(Path, self._files)

    def _part(self, part: str) -> pd.DataFrame:
        return self.words[self.words.part == part]


def _probe(probe: Any, settings: dict[str, Any]) -> Any:
    chosen = PropertyProbe if probe is None else probe
    return new_probe(chosen, settings, ("fit(vectors, labels)",), ("predict(vectors)",))
