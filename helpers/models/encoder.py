"""Word vectors and attention from a transformer, batched and cached."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from helpers.cache import SHARD_FORMAT, fingerprint, lock, read_shard, slug, write_shard
from helpers.models.alignment import window_starts
from helpers.models.batching import Shard, Window, make_batches, make_shards
from helpers.models.checkpoints import Checkpoint, LoadedCheckpoint
from helpers.models.hardware import DTYPES, choose_device, choose_precision
from helpers.models.network import Network
from helpers.models.requests import check_layers, pair_spans, target_spans
from helpers.models.results import Result
from helpers.paths import cache_dir
from helpers.profiles import DEFAULT_MODEL
from helpers.progress import progress
from helpers.sentences import as_word_lists

# A batch and the parts wanted (layers, for vectors), to each part's values [row, column].
type Forward = Callable[[list[Window], list[int]], dict[int, np.ndarray]]


class Encoder:
    """Turns lists of words into context embeddings and attention weights.

    `model` is a hub name or a folder. `precision` is "float32", "bfloat16" or "auto", which takes bfloat16
    where the hardware has it. `cache` is True, False or a folder. The weights load only when a value is
    not in the cache.
    """

    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        *,
        revision: str | None = None,
        precision: str = "auto",
        device: str = "auto",
        cache: bool | str | Path = True,
    ) -> None:
        self._set_up(Checkpoint(model, revision), precision, device, cache)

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
        """An encoder over a copy of a loaded model, which is left as it is."""
        encoder = cls.__new__(cls)
        encoder._set_up(LoadedCheckpoint(model, tokenizer), precision, device, cache)
        return encoder

    def _set_up(
        self, checkpoint: Checkpoint | LoadedCheckpoint, precision: str, device: str, cache: bool | str | Path
    ) -> None:
        self._checkpoint = checkpoint
        self._device = choose_device(device)
        self.name = checkpoint.name
        self.revision = checkpoint.identity
        self.precision = choose_precision(precision, self._device)
        self._cache: Path | None = None
        if cache:
            root = cache_dir() if cache is True else Path(cache).expanduser().resolve()
            self._cache = root / "activations"

    def __repr__(self) -> str:
        return f"Encoder({self.name!r}, precision={self.precision!r}, device={self._device.type!r})"

    @property
    def n_layers(self) -> int:
        """The number of transformer blocks; layers run from 0, the input, to this."""
        return self._checkpoint.config.num_hidden_layers

    @property
    def n_heads(self) -> int:
        return self._checkpoint.config.num_attention_heads

    @property
    def dim(self) -> int:
        return self._checkpoint.config.hidden_size

    def untrained(self, *, seed: int = 0) -> "Encoder":
        """The same architecture and vocabulary with random weights: a control."""
        from transformers import AutoModel

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            model = AutoModel.from_config(self._checkpoint.config, dtype=torch.float32)
        return Encoder.from_model(
            model,
            self._checkpoint.tokenizer,
            precision=self.precision,
            device=str(self._device),
            cache=self._cache.parent if self._cache else False,
        )

    def embed(
        self,
        sentences: Iterable[Sequence[str]],
        *,
        layers: Iterable[int] | None = None,
        targets: Iterable[Sequence[int]] | None = None,
        pooling: str = "mean",
    ) -> np.ndarray:
        """Context embeddings [layer, target, dim], in the caller's order.

        Layer k is transformers' `hidden_states[k]`. A target is (sentence, word) or (sentence, start, stop).
        None means every layer, or every word. `pooling` over a target's pieces is "mean", "first" or "last".
        """
        if pooling not in ("mean", "first", "last"):
            raise ValueError(f"pooling must be 'mean', 'first' or 'last', not {pooling!r}.")
        words = as_word_lists(sentences)
        wanted = check_layers(layers, self.n_layers)

        def forward(batch: list[Window], missing: list[int]) -> dict[int, np.ndarray]:
            return self._network.vectors(batch, missing, pooling)

        return self._run(make_shards(words, *target_spans(words, targets)), pooling, wanted, self.dim, forward)

    def attention(self, sentences: Iterable[Sequence[str]], *, pairs: Iterable[Sequence[int]]) -> np.ndarray:
        """Model-wide attention vectors [pair, layers * heads], layer by layer.

        A pair is (sentence, attending word, attended word). Weights are summed over the attended word's
        pieces and averaged over the attending word's.
        """
        words = as_word_lists(sentences)

        def forward(batch: list[Window], _missing: list[int]) -> dict[int, np.ndarray]:
            return {0: self._network.attention(batch)}

        shards = make_shards(words, *pair_spans(words, pairs))
        return self._run(shards, "attention", [0], self.n_layers * self.n_heads, forward)[0]

    @cached_property
    def _network(self) -> Network:
        checkpoint = self._checkpoint
        return Network(checkpoint.load(), checkpoint.tokenizer, self._device, DTYPES[self.precision])

    def _windows(self, shard: Shard, spare: int = 0) -> list[Window]:
        """The shard's inputs, each with room left for `spare` more pieces."""
        aligner = self._network.aligner
        width = aligner.width - spare
        windows, done = [], 0
        for words, spans, (ids, bounds) in zip(
            shard.sentences, shard.spans, aligner.split(shard.sentences), strict=True
        ):
            pieces = bounds[spans]  # [row, span, 2]
            low, high = pieces.min(axis=(1, 2)), pieces.max(axis=(1, 2))
            if (high - low).max() > width:
                raise ValueError(
                    f"A pair or phrase in the sentence that begins {' '.join(words[:6])!r} covers "
                    f"{(high - low).max()} pieces, but {self.name} sees {width} at a time."
                )
            starts = window_starts(low, high, len(ids), width)
            for start in np.unique(starts):
                rows = np.flatnonzero(starts == start)
                framed = aligner.prefix + ids[start : start + width] + aligner.suffix
                windows.append(Window(framed, pieces[rows] - start + len(aligner.prefix), rows + done))
            done += len(spans)
        return windows

    def _run(
        self,
        shards: list[Shard],
        kind: Any,
        parts: list[int],
        columns: int,
        forward: Forward,
        windows: Callable[[Shard], list[Window]] | None = None,
    ) -> np.ndarray:
        """[part, row, column], from the cache where it can be. `kind` names what `forward` computes."""
        result = Result((len(parts), sum(len(shard.rows) for shard in shards), columns), self._cache)
        sizes = [sum(map(len, shard.sentences)) for shard in shards]

        def compute(shard: Shard, missing: list[int]) -> dict[int, np.ndarray]:
            values = {part: np.empty((len(shard.rows), columns), np.float32) for part in missing}
            inputs = (windows or self._windows)(shard)
            for batch in make_batches(inputs, self._network.budget):
                rows = np.concatenate([window.rows for window in batch])
                for part, found in forward(batch, missing).items():
                    values[part][rows] = found
                bar.update(sum(map(len, shard.sentences)) * len(batch) // len(inputs))
            return values

        with progress(None, "Encoding", total=sum(sizes), unit="word", unit_scale=True) as bar:
            for shard, done in zip(shards, np.cumsum(sizes), strict=True):
                values = self._fetch(shard, kind, sorted(set(parts)), compute)
                for index, part in enumerate(parts):
                    result.write(index, shard.rows, values[part])
                bar.update(int(done) - bar.n)
        return result.finish()

    def _fetch(
        self,
        shard: Shard,
        kind: Any,
        parts: list[int],
        compute: Callable[[Shard, list[int]], dict[int, np.ndarray]],
    ) -> dict[int, np.ndarray]:
        if self._cache is None:
            return compute(shard, parts)
        counts = [len(spans) for spans in shard.spans]
        key = fingerprint(SHARD_FORMAT, self.precision, kind, shard.sentences, counts, np.concatenate(shard.spans))
        # A folder's name is no part of its identity, so it stays out of the path.
        label = slug(self.name) if "/" in self.name else "local"
        folder = self._cache / f"{label}-{self.revision}" / key
        values: dict[int, np.ndarray] = {}

        def read_missing() -> list[int]:
            for part in set(parts) - values.keys():
                if (found := read_shard(folder / f"{part}.safetensors", len(shard.rows))) is not None:
                    values[part] = found
            return [part for part in parts if part not in values]

        if read_missing():
            with lock(folder):
                if missing := read_missing():  # another process may have finished while this one waited
                    values |= compute(shard, missing)
                    for part in missing:
                        write_shard(folder / f"{part}.safetensors", values[part])
        return values
