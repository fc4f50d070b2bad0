"""Word vectors and attention from a transformer, batched and cached."""

import os
import re
import uuid
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from helpers.cache.activations import Advance, Put, Request, Shard, Source, Store, fetch, model_folder
from helpers.devices import DTYPES, choose_device, choose_precision, in_parts, run_jobs
from helpers.models.alignment import (
    Aligner,
    Window,
    character_spans,
    check_layers,
    check_texts,
    pair_spans,
    target_spans,
)
from helpers.models.checkpoints import (
    AnyCheckpoint,
    Checkpoint,
    LoadedCheckpoint,
    UnsuitableModelError,
    has_global_hooks,
)
from helpers.models.edits import Edits, Halves, check_edits, edits_key, forward_edited
from helpers.models.network import ONE_AT_A_TIME, Attention, Network, Spans, Vectors, make_batches
from helpers.models.predictions import Predictor
from helpers.models.verify import CheckedModel, Finding, takes_edit
from helpers.paths import SCHEDULER_VARIABLE, cache_dir, user_path
from helpers.profiles import DEFAULT_MODEL
from helpers.progress import progress
from helpers.sentences import Words, as_word_lists


class Encoder:
    """Turns lists of words into context embeddings and attention weights.

    On first use, the encoder's results are checked against transformers' own forward pass in float32. An output that
    fails the check raises an error when you ask for it. After that, the weights load only if a value is not cached.

    Parameters
    ----------
    model : str or Path
        A hub name or a folder.
    revision : str, optional
        A hub branch, tag or commit. Without it, a copy that is already downloaded is used.
    precision : "auto", "float32" or "bfloat16"
        "auto" takes bfloat16 where the hardware has it and the model passes the check in it.
    device : str
        "auto" takes CUDA, then Apple's MPS, then the CPU.
    cache : bool or Path
        Whether to store values, or the folder for them.
    scheduler : Dask client or str, optional
        A cluster, or its scheduler's address, whose workers then do the encoding.

    Examples
    --------
    >>> encoder = Encoder("google/bert_uncased_L-2_H-128_A-2")
    >>> sentences = [["The", "die", "was", "cast"], ["Cells", "die"]]
    >>> encoder.embed(sentences, layers=[2], targets=[(0, 1), (1, 1)]).shape  # [layer, target, dim]
    (1, 2, 128)
    >>> encoder.attention(sentences, pairs=[(0, 3, 1)]).shape  # [pair, layers * heads]
    (1, 4)
    """

    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        *,
        revision: str | None = None,
        precision: str = "auto",
        device: str = "auto",
        cache: bool | str | Path = True,
        scheduler: Any = None,
    ) -> None:
        checkpoint = Checkpoint(model, revision)
        self._set_up(checkpoint, precision, device, cache)
        if self._cache:
            self._scheduler = os.environ.get(SCHEDULER_VARIABLE) or None if scheduler is None else scheduler
            self._recipe = (*checkpoint.address, device, self._cache)
        elif scheduler is not None:
            raise ValueError("Workers return their results through the cache, so a scheduler needs one.")

    @classmethod
    def from_model(
        cls,
        model: Any,
        tokenizer: Any,
        *,
        precision: str = "auto",
        device: str = "auto",
        cache: bool | str | Path = True,
    ) -> Self:
        """An encoder over a copy of a loaded model, which is left as it is.

        The copy keeps the hooks that the model has now. With hooks or layers of your own, it reads one sentence at a
        time, "auto" means float32, and no value is cached. Only `model.base_model` is run, and the check on first use
        runs without hooks. For `predict_words`, pass the model with its head.

        Parameters
        ----------
        model, tokenizer : from transformers
        precision, device, cache : as for `Encoder`
        """
        return cls.__new__(cls)._set_up(LoadedCheckpoint(model, tokenizer), precision, device, cache)

    def _set_up(self, checkpoint: AnyCheckpoint, precision: str, device: str, cache: bool | str | Path) -> Self:
        self._checkpoint, self._device, self.name = checkpoint, choose_device(device), checkpoint.name
        fastest = choose_precision(precision, self._device)
        self._precision = precision if fastest == "bfloat16" else fastest  # the check will settle "auto"
        self._cache = None if not cache else cache_dir() if cache is True else user_path(cache).resolve()
        self._folder = self._cache and model_folder(self._cache, self.name, checkpoint.identity)
        self._without_hooks = CheckedModel(checkpoint, self._device, self._folder, alone=False)
        self._with_hooks = CheckedModel(checkpoint, self._device, None, alone=True)
        self._scheduler = None
        self._edits: Edits = {}
        self._edits_key: str | None = ""  # None if one is a function of the user's
        self._normalised = False
        return self

    def _variant(self, **changes: Any) -> Self:
        """An encoder that shares the weights. Patched methods are not copied, since they are bound to this one."""
        variant = type(self).__new__(type(self))
        state = {name: value for name, value in vars(self).items() if not callable(getattr(Encoder, name, None))}
        vars(variant).update(state | changes)
        return variant

    def __repr__(self) -> str:
        own = f"Encoder({self.name!r}, precision={self._precision!r}, device={self._device.type!r})"
        changes = [f"edited in layer {', '.join(map(str, sorted(self._edits)))}"] if self._edits else []
        changes += ["normalised"] if self._normalised else []
        return f"<{own}, {', '.join(changes)}>" if changes else own

    # What the model is

    @property
    def revision(self) -> str:
        """The hub's commit or a hash of the model, with its edits. It is random if the user's code runs in it."""
        hooks = f"+hooks.{uuid.uuid4().hex}" if self._hooked else ""
        edits = f"+edits.{self._edits_key or uuid.uuid4().hex}" if self._edits else ""
        return self._checkpoint.identity + hooks + edits + ("+normalised" if self._normalised else "")

    @property
    def precision(self) -> str:
        """The precision in use: "float32" or "bfloat16"."""
        if self._precision != "auto":
            return self._precision
        return "float32" if self._hooked or self._checked.bfloat16_fault else "bfloat16"

    @property
    def n_layers(self) -> int:
        """The number of transformer blocks; layers run from 0, the input, to this."""
        return self._checkpoint.config.num_hidden_layers

    @property
    def n_heads(self) -> int:
        """The number of attention heads in each layer."""
        return self._checkpoint.config.num_attention_heads

    @property
    def dim(self) -> int:
        """The number of dimensions of a word's vector."""
        return self._checkpoint.config.hidden_size

    @property
    def causal(self) -> bool:
        """Whether later words have no effect on earlier ones, as in GPT-2. The check on first use measures it."""
        return self._checked.finding.causal

    @property
    def layers(self) -> list[int]:
        """The layers that give each word a vector of `dim` numbers. In nearly every model, that is all of them."""
        return [layer for layer in range(self.n_layers + 1) if layer not in self._checked.finding.odd_layers]

    @property
    def caches(self) -> bool:
        """Whether values are stored. They are not if the cache is off, or if the user's code runs in the model."""
        return self._cache is not None and not self._hooked and self._edits_key is not None

    @property
    def scheduler(self) -> Any:
        """The Dask client or address whose workers do the encoding, or None."""
        return self._scheduler

    # Other encoders

    def untrained(self, *, seed: int = 0) -> "Encoder":
        """A control: the same architecture, vocabulary and edits, with random weights drawn from `seed`."""
        from transformers import AutoModel

        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            torch.default_generator.manual_seed(seed)
            model = AutoModel.from_config(self._checkpoint.config, dtype=torch.float32)
        checkpoint = LoadedCheckpoint(model, self._checkpoint.tokenizer, fresh=True)
        control = Encoder.__new__(Encoder)._set_up(checkpoint, self._precision, str(self._device), self._cache or False)
        return control._variant(_edits=self._edits, _edits_key=self._edits_key, _normalised=self._normalised)

    def edited(self, edits: Mapping[int, Callable[[np.ndarray], Any]]) -> "Encoder":
        """A new encoder that changes some layers' vectors during the forward pass. This one stays as it is.

        The edits apply to every method and task, and run on this machine even with a `scheduler`. A task refits its
        probe on the edited model. To test the intact model's probe instead, give its answers to `task.judge`.

        Parameters
        ----------
        edits : dict from layer to edit
            An edit is an `Erasure`, or any function from one sentence's float32 vectors [piece, dim] to the same
            shape. [CLS] and [SEP] are left alone. Results are cached for an `Erasure`, but not for a function.
        """
        checked = check_edits(edits, self)
        if not checked:
            return self
        for layer in sorted(checked.keys() - self.layers)[:1]:
            raise UnsuitableModelError(
                f"Layer {layer} of {self.name} cannot be edited: it does not give each piece {self.dim} dimensions."
            )
        every = {**self._edits, **{layer: (*self._edits.get(layer, ()), edit) for layer, edit in checked.items()}}
        # A worker knows only the model's name.
        return self._variant(_edits=every, _edits_key=edits_key(every), _scheduler=None)

    # Reading sentences

    def embed(
        self,
        sentences: Iterable[Sequence[str]],
        *,
        layers: Iterable[int] | None = None,
        targets: Iterable[Sequence[int]] | None = None,
        pooling: str = "mean",
    ) -> np.ndarray:
        """Context embeddings of words or phrases.

        The model reads a list of words joined by spaces, or as their sentence was written if they came from a file. A
        sentence that is too long runs in overlapping windows. A result of 1 GiB or more is a read-only memory map.

        Parameters
        ----------
        sentences : lists of words
        layers : list of int, optional
            Layer k is transformers' `hidden_states[k]`, so 0 is the input. By default, every layer.
        targets : list of (sentence, word) or (sentence, start, stop), optional
            By default, every word.
        pooling : "mean", "first" or "last"
            How to combine the vectors of a target's word pieces.

        Returns
        -------
        float32 array [layer, target, dim], in the caller's order
        """
        task, wanted, words = Vectors(pooling), check_layers(layers, self.n_layers), self._words(sentences)
        return self._run(task, Request(words, *target_spans(words, targets)), wanted)

    def embed_spans(
        self,
        texts: Iterable[str],
        spans: Iterable[Sequence[int]],
        *,
        layers: Iterable[int] | None = None,
        pooling: str = "mean",
    ) -> np.ndarray:
        """Context embeddings of raw text, which the model reads exactly as it is given.

        Parameters
        ----------
        texts : list of str
        spans : list of (text, start, end)
            A text's index, and characters in it with `end` exclusive. A span's vector pools the pieces that overlap it.
        layers, pooling : as for `embed`

        Returns
        -------
        float32 array [layer, span, dim]
        """
        task, checked, wanted = Spans(pooling), check_texts(texts), check_layers(layers, self.n_layers)
        # Shards and progress are measured in words, so a text travels in runs of about a word.
        runs: list[Words] = [tuple(re.findall(r"\s*\S{1,12}|\s+", text)) for text in checked]
        return self._run(task, Request(runs, *character_spans(checked, spans)), wanted)

    def attention(self, sentences: Iterable[Sequence[str]], *, pairs: Iterable[Sequence[int]]) -> np.ndarray:
        """Model-wide attention vectors: the weight that every head gives to a pair of words.

        Parameters
        ----------
        sentences : lists of words
        pairs : list of (sentence, attending word, attended word)
            Weights are summed over the attended word's pieces, and averaged over the attending word's.

        Returns
        -------
        float32 array [pair, layers * heads], layer by layer
        """
        words = self._words(sentences)
        return self._run(Attention(), Request(words, *pair_spans(words, pairs)), [0])[0]

    def predict_words(
        self,
        sentences: Iterable[Sequence[str]],
        *,
        targets: Iterable[Sequence[int]],
        choices: Iterable[Sequence[str]] | None = None,
        whole: bool = False,
    ) -> np.ndarray:
        """The model's own log-probability of each choice of word in its target's place.

        The target is masked or, for a left-to-right model, guessed from the words before it. A word of several pieces
        is guessed piece by piece, and the log-probabilities are added, so a longer choice tends to score lower.

        Parameters
        ----------
        sentences, targets : as for `embed`
        choices : a list of words for each target, optional
        whole : bool
            Have a left-to-right model score the whole sentence with each choice in it, so that later words count too.

        Returns
        -------
        float32 array [target, choice] or, without `choices`, [target, piece of the vocabulary]
        """
        return self._predictor.predict(as_word_lists(sentences), targets, choices, whole)

    def unknown_share(
        self, sentences: Iterable[Sequence[str]], targets: Iterable[Sequence[int]] | None = None
    ) -> float:
        """The share of words, from 0 to 1, that the tokenizer reads as nothing but its unknown piece.

        Parameters
        ----------
        sentences, targets : as for `embed`
        """
        words = self._words(sentences)
        owners, spans = target_spans(words, targets)
        return float(self._aligner.unknown(words, owners, spans[:, 0]).mean()) if len(owners) else 0.0

    # From a request to an array

    @property
    def _hooked(self) -> bool:
        """Whether the user's code would run in the model. Global hooks may come and go between calls."""
        return self._checkpoint.altered or has_global_hooks()

    @property
    def _checked(self) -> CheckedModel:
        return self._with_hooks if self._hooked else self._without_hooks

    @cached_property
    def _network(self) -> Network:
        return self._without_hooks.network(self.precision)

    @cached_property
    def _aligner(self) -> Aligner:
        """For questions about pieces that need no weights."""
        with ONE_AT_A_TIME:  # making one switches the settings of the tokenizer, which a pass may be using
            return Aligner(self._checkpoint.tokenizer, 512)

    @property
    def _predictor(self) -> Predictor:
        return Predictor(self._checkpoint, self.causal, lambda task, rows: self._run(task, rows, [self.n_layers])[0])

    def _words(self, sentences: Iterable[Sequence[str]]) -> list[Words]:
        return [self._aligner.readable(words) for words in as_word_lists(sentences)]

    def _admit(self, task: Vectors, parts: list[int]) -> None:
        """Refuse what the check found wrong, before any value is read or computed."""
        finding = self._checked.finding
        if isinstance(task, Attention):
            if not finding.attention:
                raise ValueError(f"{self.name} gives no attention weights between all pieces, so only embed works.")
        elif odd := sorted(set(parts) & set(finding.odd_layers)):
            raise ValueError(
                f"Layer {odd[0]} of {self.name} does not give each piece {self.dim} dimensions, "
                f"so name the layers that you want, and leave out {list(finding.odd_layers)}."
            )
        if self._precision == "bfloat16" and (fault := self._checked.bfloat16_fault):
            if self._checked.bfloat16_errors is None:
                raise ValueError(f"{self.name} does not run in bfloat16, so choose precision='float32'.")
            warnings.warn(f"{self.name} is inexact in bfloat16: {fault}. Choose precision='float32'.", stacklevel=4)

    def _run(self, task: Vectors, request: Request, parts: list[int]) -> np.ndarray:
        """[part, row, column], from the cache where it can be."""
        self._admit(task, parts)
        task = replace(task, normalised=self._normalised and not isinstance(task, Attention))
        return fetch(request, parts, self._source(task), self._store(task) if self.caches else None)

    def _store(self, task: Vectors) -> Store:
        """The cache for a task. Its key includes everything that changes a value, so a stale one is never read."""
        assert self._folder
        kind, alone = ["normalised", task.key] if task.normalised else task.key, self._checked.finding.plain
        if self._edits:
            kind = ["edited", self._edits_key, alone, kind]
        elif alone:
            kind = ["plain", kind]
        return Store(self._folder, self.precision, ["repaired", kind] if self._checkpoint.repaired else kind)

    def _source(self, task: Vectors) -> Source:
        return Source(
            columns=task.columns(self._checkpoint.config),
            itemsize=DTYPES[self.precision].itemsize,
            compute=partial(self._compute, task),
            distribute=None if self._scheduler is None else partial(self._distribute, task),
        )

    def _compute(self, task: Vectors, shard: Shard, parts: list[int], put: Put, advance: Advance) -> None:
        def forward(network: Network, batch: list[Window]) -> list[tuple[list[Window], dict[int, np.ndarray]]]:
            run = partial(forward_edited, task, self._edits, network)
            return in_parts(lambda some: (batch[some], run(batch[some], parts)), len(batch))

        with ONE_AT_A_TIME:
            network = self._with_hooks.network(self.precision) if self._hooked else self._network
            # For a model that runs in batches, the first-use check has shown that each block reads the layer below.
            for layer in self._edits if network.alone else ():
                if not takes_edit(network, layer):
                    raise UnsuitableModelError(
                        f"In {self.name}, layer {layer} is not what the next block reads, so it cannot be edited."
                    )
            if task.normalised:
                _ = network.entry_norms  # found now, while no batch's hooks are in the model
            inputs, done = task.windows(network, shard), 0
            batches = list(make_batches(inputs, network.budget))
            # A user's edit may not be safe in threads.
            with closing(network.map(forward, batches, side_by_side=not self._edits)) as results:
                for windows, found in chain.from_iterable(results):
                    rows = np.concatenate([window.rows for window in windows])
                    for part, values in found.items():
                        put(part, rows, values)
                    before, done = done, done + len(windows)
                    advance(shard.words * done // len(inputs) - shard.words * before // len(inputs))

    def _distribute(self, task: Vectors, shards: list[tuple[Shard, list[int]]]) -> None:
        recipe = (*self._recipe, self.precision, self._checked.finding)
        self._checked.release()
        jobs = [(recipe, self._checkpoint.identity, task, shard, parts) for shard, parts in shards]
        for _ in progress(run_jobs(self._scheduler, _work, jobs), "On the cluster", total=len(jobs), unit="shard"):
            pass


@lru_cache(maxsize=2)
def _worker_encoder(
    model: str, revision: str | None, device: str, cache: Path, precision: str, finding: Finding, _key: str
) -> Encoder:
    encoder = Encoder(model, revision=revision, precision=precision, device=device, cache=cache)
    encoder._without_hooks.finding = finding  # the caller's, so that all batch alike and use the same keys
    encoder._scheduler = None  # a worker may have inherited the variable
    return encoder


def _work(recipe: tuple, identity: str, task: Vectors, shard: Shard, parts: list[int]) -> None:
    """One shard, on a worker, which keeps the model for the next."""
    with ONE_AT_A_TIME:  # even importing transformers from two threads can fail
        encoder = _worker_encoder(*recipe, identity)
        if encoder.revision != identity:
            raise OSError(f"A worker's copy of {encoder.name} differs from this one, or has hooks.")
        encoder._store(task).add(shard, parts, encoder._source(task))


def normalised(encoder: Encoder) -> Encoder:
    """An encoder whose layer k is what block k + 1 reads, once it has normalised its input.

    ModernBERT, GPT-2 and most recent models let their layers grow, and rescale only a copy on the way into each block.
    The last layer never changes.

    Parameters
    ----------
    encoder : Encoder
        If its model normalises each layer's output, as BERT does, it is returned unchanged.
    """
    if encoder._normalised or not encoder._checked.normalises_inputs(encoder.precision):
        return encoder
    return encoder._variant(_normalised=True)


def _chosen_words(words: Sequence[Sequence[str]], pairs: Any) -> np.ndarray:
    """The word ranges [sentence, pair * 2, 2] of pairs of positions [sentence, pair, 2]."""
    table = np.array(pairs, dtype=object)
    table = table.reshape(len(words), 0, 2) if table.shape == (len(words), 0) else table
    if table.ndim != 3 or table.shape[::2] != (len(words), 2):
        raise ValueError(f"Each of the {len(words)} sentences needs equally many pairs of words, as in [[(1, 5)], …].")
    rows = [(sentence, *pair) for sentence, own in enumerate(table) for pair in own]
    return pair_spans(words, rows)[1].reshape(len(words), 2 * table.shape[1], 2)


def embed_halves(
    encoder: Encoder,
    sentences: Iterable[Sequence[str]],
    cuts: Sequence[int],
    *,
    targets: Iterable[Sequence[int]],
    layers: Iterable[int] | None = None,
    separator: bool = False,
    blocked: Iterable[int] = (),
    between: ArrayLike | None = None,
    except_between: ArrayLike | None = None,
) -> np.ndarray:
    """Context embeddings from sentences whose two halves are kept apart.

    Parameters
    ----------
    encoder : Encoder
    sentences, targets, layers : as for `Encoder.embed`
    cuts : list of int
        The word at which each sentence's second half starts.
    separator : bool
        Put the separator token (for GPT-2, the end of text) at the cut, and make the rest a second segment.
    blocked : list of int
        Layers (1 is the first block) in which no attention crosses the cut, not even by way of [CLS] or [SEP]. A model
        in which something else would cross, such as a convolution, is refused.
    between, except_between : int array [sentence, pair, 2], optional
        Pairs of words, by their positions. The `blocked` layers stop attention only between these, or between all words
        across the cut except these. Either holds in both directions, and leaves [CLS] and [SEP] free.

    Returns
    -------
    float32 array [layer, target, dim]
    """
    words, wanted = encoder._words(sentences), check_layers(layers, encoder.n_layers)
    closed = sorted({int(layer) for layer in blocked})
    if closed and not 1 <= closed[0] <= closed[-1] <= encoder.n_layers:
        raise ValueError(f"Only layers 1-{encoder.n_layers} have attention to block.")
    if len(cuts) != len(words):
        raise ValueError(f"There are {len(words)} sentences but {len(cuts)} cuts.")
    owners, spans = target_spans(words, targets)
    _, second_halves = target_spans(words, list(enumerate(cuts)))
    chosen = [_chosen_words(words, pairs) for pairs in (between, except_between) if pairs is not None]
    if len(chosen) > bool(closed):
        raise ValueError("Give `between` or `except_between`, not both, and list their layers in `blocked`.")
    if between is not None and not chosen[0].shape[1]:  # no pair, so nothing to block
        closed = []
    places = np.hstack([second_halves, *chosen])  # [sentence, 1 + pair * 2, 2]
    tokenizer, finding = encoder._checkpoint.tokenizer, encoder._checked.finding
    mark = tokenizer.sep_token_id or tokenizer.eos_token_id if separator else None
    if separator and mark is None:
        raise ValueError(f"{encoder.name} has no separator token.")
    if closed and not finding.blocks:
        raise ValueError(
            f"{encoder.name} mixes words in ways that no attention mask stops, so layers cannot be blocked."
        )
    task = Halves(mark=mark, closed=tuple(closed), inverted=bool(closed) and finding.inverted)
    task = replace(task, pairs=places.shape[1] // 2, spared=except_between is not None)
    return encoder._run(task, Request(words, owners, np.concatenate([spans, places[owners]], axis=1)), wanted)
