"""The base class of the tasks. A task is a corpus and a method, which give any encoder a score in any layer."""

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from helpers.cache import fingerprint
from helpers.cache.keys import file_sha256
from helpers.corpora.uses import beside
from helpers.models import Encoder
from helpers.probes import SenseCentroids, fit_cached
from helpers.probes.base import Probe, identity
from helpers.probes.semantic import Discriminant
from helpers.progress import progress
from helpers.sentences import as_written
from helpers.settings import WHOLE, check_settings
from helpers.tasks.outcomes import Outcome

MOST_UNKNOWN = 0.5  # of the words, above which a score would say nothing about the model
NOTABLE_UNKNOWN = 0.01
_BYTES_AT_ONCE = 2**29

type Layer = int | Iterable[int]  # one layer, or several whose vectors are averaged
type Change = Callable[[np.ndarray], np.ndarray]  # [word, dim] to [word, any width]
type Transform = Change | BaseEstimator | None


class Text(NamedTuple):
    """The words that a task needs vectors for: the `targets` [word, 2] in some `sentences`, or every word if None."""

    name: str
    sentences: Sequence[Sequence[str]]
    targets: np.ndarray | None = None

    @property
    def size(self) -> int:
        return sum(map(len, self.sentences)) if self.targets is None else len(self.targets)

    def rows(self, targets: np.ndarray) -> np.ndarray:
        """The index [target] of each of `targets` among all the words."""
        return np.cumsum([0, *map(len, self.sentences)])[targets[:, 0]] + targets[:, 1]


class Tunable(NamedTuple):
    """An option that `compare` tunes on dev: it moves from `start` along `values` while a step gains over `margin`."""

    values: Sequence[Any]
    start: Any
    margin: float = 0.0


class _Pass(NamedTuple):
    encoder: Any
    layers: list[int]
    vectors: dict[tuple[int, str], np.ndarray | None]  # by text and pooling; None once they are in the encoder's cache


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


def check_known(encoder: Any, sentences: Sequence[Sequence[str]], targets: Any, name: str) -> float | None:
    """The share of the words that the model reads as unknown, or None if it cannot say. Over half is an error."""
    if not hasattr(encoder, "unknown_share"):
        return None
    share = encoder.unknown_share(sentences, targets)
    fault = f"{encoder.name} reads {share:.0%} of the words of {name} as unknown"
    if share > MOST_UNKNOWN:
        raise ValueError(f"{fault}, so choose a model whose vocabulary covers this text.")
    if share >= NOTABLE_UNKNOWN:
        warnings.warn(f"{fault}. They are scored like the rest.", stacklevel=2)
    return share


def embed_text(encoder: Any, text: Text, layers: list[int], pooling: str) -> np.ndarray:
    """The vectors [layer, word, dim] of a text. A user's encoder is asked for every word, so it needs no targets."""
    if isinstance(encoder, Encoder):
        return encoder.embed(text.sentences, layers=layers, targets=text.targets, pooling=pooling)
    for layer in layers:
        check_settings({"layer": WHOLE}, {"layer": layer})
        if layer > encoder.n_layers:
            raise ValueError(f"{encoder.name} has layers 0 to {encoder.n_layers}, and no layer {layer}.")
    options = {} if pooling == "mean" else {"pooling": pooling}
    vectors = np.asarray(encoder.embed(text.sentences, layers=layers, **options), dtype=np.float32)
    if vectors.shape[:-1] != (wanted := (len(layers), sum(map(len, text.sentences)))):
        raise ValueError(
            f"The embed method of {encoder.name} must give [layer, word, dim], here [{wanted[0]}, {wanted[1]}, dim], "
            f"and not {list(vectors.shape)}."
        )
    return vectors if text.targets is None else vectors[:, text.rows(text.targets)]


def _fill_cache(encoder: Encoder, text: Text, layers: list[int], pooling: str) -> None:
    """Cache all the layers in one pass of the model, on a part of the sentences at a time, to bound memory."""
    shares = -(-4 * text.size * len(layers) * encoder.dim // _BYTES_AT_ONCE)
    if shares <= 1 or encoder.scheduler:  # a cluster's workers need all the shards at once
        embed_text(encoder, text, layers, pooling)
        return
    _, sentences, targets = text
    parts = list(batched(range(len(sentences)), -(-len(sentences) // shares)))
    for part in progress(parts, "Reading the corpus", unit="part"):
        own = None if targets is None else targets[np.isin(targets[:, 0], part)] - [part[0], 0]
        encoder.embed(sentences[part[0] : part[-1] + 1], layers=layers, targets=own, pooling=pooling)


def check_transform(transform: Transform, *, senses: bool = False) -> None:
    if isinstance(transform, Discriminant):
        if not senses:
            raise TypeError("A Discriminant learns from senses, so only a SenseTask can use it.")
        transform.check()
    elif not (transform is None or callable(transform) or isinstance(transform, BaseEstimator)):
        raise TypeError("transform must be a function of vectors [word, dim], or a scikit-learn transformer.")


def fitted(transform: Any, train: np.ndarray, words: pd.DataFrame | None = None) -> Change:
    """Turn `transform` into a function. A transformer is copied, and fitted on the training vectors alone."""
    check_transform(transform, senses=words is not None)
    if not isinstance(transform, BaseEstimator):
        return transform or (lambda vectors: vectors)
    labels = (words.sense, words["item"]) if words is not None and isinstance(transform, Discriminant) else ()
    return clone(transform).fit(train, *labels).transform


def new_probe(probe: Any, settings: Mapping[str, Any], *needs: tuple[str, ...]) -> Any:
    """Make a probe to fit: an instance of a class with `settings`, or a copy of an object.

    Each of `needs` lists methods, written like "predict(vectors)", of which the probe must have at least one.
    """
    name = getattr(probe, "__name__", type(probe).__name__)
    for calls in needs:
        if not any(callable(getattr(probe, call.partition("(")[0], None)) for call in calls):
            raise TypeError(f"The probe {name} needs a method {' or '.join(calls)}.")
    if settings and not isinstance(probe, type):
        raise TypeError(f"The probe {name} is an instance, so give {next(iter(settings))}= to its constructor.")
    made = probe(**settings) if isinstance(probe, type) else deepcopy(probe)
    if isinstance(made, Probe):
        made.check()
    return made


def takes(method: Callable[..., Any], /, *arguments: Any, **options: Any) -> bool:
    """Whether the signature of `method` accepts these arguments."""
    try:
        inspect.signature(method).bind(*arguments, **options)
    except TypeError:
        return False
    return True


class Source(NamedTuple):
    """Where a probe's vectors come from."""

    encoder: Any
    layers: list[int]
    pooling: str = "mean"

    def fit(self, probe: Any, *data: Any, **options: Any) -> Any:
        """Fit a copy of `probe`, and record this source in it. A `Probe` that is already fitted is only checked."""
        if not isinstance(probe, Probe):
            return fit_cached(deepcopy(probe), *data, **options)
        if any(name.endswith("_") for name in vars(probe)):
            probe.check_encoder(self.encoder, self.layers or None)
            return probe
        probe = deepcopy(probe)
        if isinstance(probe, SenseCentroids):  # they are quicker to fit than to store
            probe.fit(*data)
        else:
            fit_cached(probe, *data, **options)
        probe.model_, probe.revision_ = self.encoder.name, identity(self.encoder)
        probe.layers_, probe.pooling_ = np.array(self.layers, dtype=int), self.pooling
        return probe


class Task(ABC):
    """The base class of the tasks. A subclass needs only `run`, and `compare` calls only the methods listed here.

    Attributes
    ----------
    name : str
        The task's name in a comparison.
    seed : int
    first_layer : int
        The lowest layer that it can score.
    """

    name, seed, first_layer = "task", 0, 0
    _pass: _Pass | None = None

    @abstractmethod
    def run(self, encoder: Encoder, *, layer: Any) -> Any:
        """Score one `layer` of an `encoder` (any object with `embed`, `n_layers` and `name`), as an `Outcome`.

        In a subclass of one of our tasks, answer for ``vectors(...)["test"]`` and return what `judge` gives. Those
        vectors are the dev words' while a layer is being chosen.
        """

    def run_layers(self, encoder: Encoder, layers: Iterable[int] | None = None, **options: Any) -> dict[int, Any]:
        """Call `run` with `options` for each of `layers` (all, by default), with only one pass of the model."""
        layers = or_all(layers, encoder, first=self.first_layer)
        task = self.in_one_pass(encoder, layers)
        steps = progress(layers, "Probing", unit="layer")
        return {layer: _lighter(task.run(encoder, layer=layer, **options)) for layer in steps}

    def sweep(self, encoder: Encoder, layers: Iterable[int] | None = None, **options: Any) -> pd.DataFrame:
        """Score `layers` as `run_layers` does, in a table with the columns `layer, measure, value, low, high, n`."""
        tables = {layer: outcome.scores() for layer, outcome in self.run_layers(encoder, layers, **options).items()}
        return pd.concat(tables, names=["layer"]).reset_index("layer").reset_index(drop=True)

    def best_layer(self, encoder: Encoder, layers: Iterable[int] | None = None, **options: Any) -> int:
        """The one of `layers` that scores highest on the dev items, with `options`. A tie goes to the first."""
        outcomes = self.on_dev().run_layers(encoder, layers, **options)
        return max(outcomes, key=lambda layer: outcomes[layer].items.right.mean())

    def on_dev(self) -> Self:
        """The same task, scored on dev items, for choosing settings. A task that has none raises a ValueError."""
        raise ValueError(f"A {type(self).__name__} has no dev items. To choose settings on some, define on_dev.")

    def folds(self) -> np.ndarray | None:
        """Each item's fold [item], or None without cross-validation. A dev item has the fold that it chooses for."""
        return None

    def baselines(self, **options: Any) -> dict[str, Outcome]:
        """The baselines, which need no model, by name. They score the same items as `run` does with `options`."""
        return {}

    def controls(self) -> dict[str, "Task"]:
        """The control tasks, by name. They have the same items, and show what the probe can learn by itself."""
        return {}

    def tunable(self, **options: Any) -> dict[str, Tunable]:
        """The options of `run` that `compare` should tune for each model, when `run` is also given `options`."""
        return {}

    def check(self, **options: Any) -> None:
        """Raise an error, before any model loads, for bad `options` or for data that would give a misleading score."""
        return

    def texts(self) -> list[Text]:
        """The sentences and words that the task needs vectors for."""
        return []

    def describe(self) -> dict[str, Any]:
        """Describe the data for a record: the `corpus`, a `checksum` of its text, labels and split, and its `files`."""
        texts, (labels, files) = self.texts(), self._labels_and_files()
        words = [[(list(words), as_written(words).text) for words in text.sentences] for text in texts]
        return {
            "corpus": ", tested on ".join(text.name for text in texts) or self.name,
            "checksum": fingerprint(words, labels),
            "files": [{"name": f.name, "sha256": file_sha256(f) if f.is_file() else None} for f in sorted(set(files))],
            "seed": int(self.seed),
        }

    def predictions(self, items: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
        """Make the table of predictions: an outcome's `items` in readable form, and then the columns of `answers`."""
        return pd.concat([beside(items.iloc[:, :0], items, answers.columns), answers.set_axis(items.index)], axis=1)

    def unknown_share(self, encoder: Encoder) -> float | None:
        """The share of words that `encoder` reads as unknown, in the worst part of the data. Over half is an error."""
        if (key := identity(encoder)) not in self._unknown:
            shares = [check_known(encoder, text.sentences, text.targets, text.name) for text in self._checked_texts()]
            self._unknown[key] = max((share for share in shares if share is not None), default=None)
        return self._unknown[key]

    def encode(self, encoder: Encoder, layers: Iterable[int] | None = None) -> None:
        """Cache the vectors of `layers` (all, by default) in one pass, so that later calls need not run the model."""
        self.unknown_share(encoder)
        for text in self.texts() if isinstance(encoder, Encoder) and encoder.caches else ():
            _fill_cache(encoder, text, or_all(layers, encoder), "mean")

    def in_one_pass(self, encoder: Encoder, layers: Iterable[int]) -> Self:
        """A copy of the task that encodes all `layers` when it first needs one, and keeps them if there is no cache."""
        task, layers = self._copy(), list(layers)
        if not self._pass_with(encoder, layers):
            task._pass = _Pass(encoder, layers, {})
        return task

    @cached_property
    def _unknown(self) -> dict[str, float | None]:
        return {}

    def _copy(self, **changes: Any) -> Self:
        task = copy(self)
        vars(task).update(_unknown=self._unknown, **changes)
        return task

    def _pass_with(self, encoder: Encoder, layers: list[int]) -> _Pass | None:
        held = self._pass
        return held if held and held.encoder is encoder and set(layers) <= set(held.layers) else None

    def _read(self, source: Source, index: int = 0) -> np.ndarray:
        """The vectors [word, dim] of one of `texts`."""
        (encoder, layers, pooling), text = source, self.texts()[index]
        self.unknown_share(encoder)
        if not (held := self._pass_with(encoder, layers)):
            return mixed(embed_text(encoder, text, layers, pooling))
        if (index, pooling) not in held.vectors:
            cached = isinstance(encoder, Encoder) and encoder.caches
            held.vectors[index, pooling] = (_fill_cache if cached else embed_text)(encoder, text, held.layers, pooling)
        if (kept := held.vectors[index, pooling]) is None:
            return mixed(embed_text(encoder, text, layers, pooling))
        return mixed(kept[[held.layers.index(layer) for layer in layers]])

    def _settings(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options that are passed to the probe: those that are not named in the signature of `run`."""
        return {name: value for name, value in options.items() if name not in inspect.signature(self.run).parameters}

    def _checked_texts(self) -> list[Text]:
        return self.texts()

    def _labels_and_files(self) -> tuple[Any, Iterable[Path]]:
        return None, ()


def _lighter(outcome: Outcome) -> Outcome:
    """Drop an outcome's sense centroids, for `run_layers`. On all of SemCor they take 100 MB a layer."""
    if not isinstance(outcome, Outcome):
        raise TypeError(f"A task's run must return an Outcome, not a {type(outcome).__name__}.")
    return replace(outcome, probe=None) if isinstance(outcome.probe, SenseCentroids) else outcome


def word_table(items: pd.DataFrame, sentences: Sequence[Sequence[str]], also_ours: Sequence[str]) -> pd.DataFrame:
    """Add to items that are words the text of their sentence, and their `start` and `end` in it.

    `also_ours` names further columns that this kind of task adds. Any others are the user's.
    """
    taken = ("id", "source", "document", "sentence", "word", "form", "item", "gold", "predicted", "right", *also_ours)
    texts = [as_written(sentences[index]) for index in items.sentence]
    start, end = zip(*(text.spans[word] for text, word in zip(texts, items.word, strict=True)), strict=True)
    ours = items.filter(["id", "source"]).assign(sentence=[text.text for text in texts], start=start, end=end)
    ours = ours.assign(word=items.get("item", items.form), gold=items.gold)
    # A name that was taken among the items may be free again here.
    freed = {f"your_{name}": name for name in taken}
    return beside(ours, items.drop(columns=list(taken), errors="ignore").rename(columns=freed))
