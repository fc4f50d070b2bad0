"""What the tasks share: checking a treebank, and going through a model's layers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from helpers.corpora import Treebank
from helpers.models import Encoder
from helpers.probes.structural import MOST_WORDS
from helpers.tasks.outcomes import Outcome
from helpers.tasks.transforms import Transform

type Layer = int | Iterable[int]  # one layer, or several whose vectors are averaged


def listed(layer: Layer) -> list[int]:
    """One layer or several, as a list."""
    layers = list(layer) if isinstance(layer, Iterable) else [layer]
    if not layers:
        raise ValueError("Name at least one layer.")
    return layers


def or_all(layers: Iterable[int] | None, encoder: Encoder, *, first: int = 0) -> list[int]:
    """The layers that were asked for, or else all of the encoder's."""
    return listed(range(first, encoder.n_layers + 1) if layers is None else layers)


def mixed(vectors: np.ndarray) -> np.ndarray:
    """The mean [word, dim] of vectors [layer, word, dim]. A single layer is not copied."""
    return vectors[0] if len(vectors) == 1 else vectors.mean(axis=0)


def check_treebank(treebank: Treebank, task: str) -> None:
    """Refuse, before any model runs, what a task on trees cannot use."""
    if not isinstance(treebank, Treebank):
        raise TypeError(f"{task} takes a Treebank, as from load_treebank, not a {type(treebank).__name__}.")
    for sentence in treebank.sentences:
        if len(sentence.words) > MOST_WORDS:
            raise ValueError(
                f"In {treebank.name}, the sentence that begins {' '.join(sentence.words[:6])!r} has "
                f"{len(sentence.words):,} words. The probes compare every pair of words, so their limit is "
                f"{MOST_WORDS:,}. Split it, or leave it out."
            )


class Task(ABC):
    """A corpus and a recipe, which give any encoder a score."""

    @abstractmethod
    def on_dev(self) -> Self:
        """The same task with dev items in the place of the test items, for choosing settings."""

    @abstractmethod
    def run_layers(self, encoder: Encoder, layers: Iterable[int] | None = None) -> Mapping[int, Outcome]:
        """An outcome for each layer, from one pass of the model."""

    def sweep(self, encoder: Encoder, layers: Iterable[int] | None = None, **options: Any) -> pd.DataFrame:
        """A row for each layer and measure: `layer`, `measure`, `value`, `low`, `high` and `n`.

        The model runs once. `layers` defaults to all of them, and `options` are those of `run`.
        """
        outcomes = self.run_layers(encoder, layers, **options)
        tables = {layer: outcome.scores() for layer, outcome in outcomes.items()}
        return pd.concat(tables, names=["layer"]).reset_index("layer").reset_index(drop=True)

    def best_layer(self, encoder: Encoder, layers: Iterable[int] | None = None, **options: Any) -> int:
        """The layer that scores highest on the dev items; the first of equals. The test items play no part."""
        outcomes = self.on_dev().run_layers(encoder, layers, **options)
        return max(outcomes, key=lambda layer: outcomes[layer].items.right.mean())


class SplitTask(Task):
    """A task that fits a probe to word vectors, on a corpus with "train", "dev" and "test" parts."""

    _scored = "test"

    def on_dev(self) -> Self:
        """The same task, with the same fits, scored on the dev part."""
        task = copy(self)
        task._scored = "dev"
        return task

    def encode(self, encoder: Encoder, layers: Iterable[int] | None = None) -> None:
        """Put the vectors of `layers` (all, by default) in the cache in one pass, so that no later call waits."""
        self._embed(encoder, or_all(layers, encoder))

    def vectors(self, encoder: Encoder, *, layer: Layer, transform: Transform = None) -> dict[str, np.ndarray]:
        """The vectors [word, dim] of the task's words in "train", "dev" and "test"."""
        return self._split(mixed(self._embed(encoder, listed(layer))), transform)

    def run_layers(
        self, encoder: Encoder, layers: Iterable[int] | None = None, *, transform: Transform = None, **settings: Any
    ) -> dict[int, Outcome]:
        """What `run` gives for each of `layers` (all, by default), from one pass of the model."""
        probes = {layer: self._probe(settings) for layer in or_all(layers, encoder)}
        vectors = self._embed(encoder, list(probes))  # [layer, word, dim]
        return {
            layer: self._fit(probe, self._split(vectors[index], transform))
            for index, (layer, probe) in enumerate(probes.items())
        }

    @abstractmethod
    def _probe(self, settings: dict[str, Any]) -> Any:
        """A probe that is yet to be fitted."""

    @abstractmethod
    def _embed(self, encoder: Encoder, layers: list[int]) -> np.ndarray:
        """The vectors [layer, word, dim] of all three parts."""

    @abstractmethod
    def _split(self, vectors: np.ndarray, transform: Transform) -> dict[str, np.ndarray]:
        """Each part's share of `vectors` [word, dim], after `transform`."""

    @abstractmethod
    def _fit(self, probe: Any, vectors: dict[str, np.ndarray]) -> Outcome:
        """Fit the probe, and score it."""
