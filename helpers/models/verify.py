"""The check on a model's first use: how to batch it, and which outputs it does not support.

The *reference* is what transformers itself makes of a few sentences: one at a time, in float32, with eager attention.
"""

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields
from functools import cache, cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from helpers.cache import atomic, fingerprint, used
from helpers.cache.activations import widen
from helpers.devices import DTYPES, in_parts
from helpers.models.alignment import Window, each_piece
from helpers.models.checkpoints import AnyCheckpoint, quiet_transformers, without_hooks
from helpers.models.edits import editing, restricting, within_halves
from helpers.models.network import ONE_AT_A_TIME, Network, make_batches, turns_sparse
from helpers.progress import working

CHECK_FORMAT = 1  # in a finding's key: a new check, tolerance or way through a model needs a new number
FINDING_FORMAT = 2  # of its file

ROUNDING = 1e-4  # the largest relative error of a vector or row of attention, in float32
UNMOVED = 2e-5  # the most that a vector may move and still count as unaffected by a change elsewhere
# In bfloat16, eight models from BERT to SmolLM2 have errors of 0.4 to 3.1%. Pythia-70m has 30% in its vectors.
BFLOAT16_ERROR = 0.05  # the largest mean error of vectors or of attention, in any layer

# Each with its number of pieces, the frame included. The longest is a prime, so a model that pads to a multiple of
# something cannot hide it.
_SENTENCES = (
    ("Although the bank had closed early, two of her old friends waited by the river until it was dark.", 17),
    ("In 1905, Einstein wrote four papers that changed physics for good.", 11),
    ("The die was cast, and nobody said a word.", 7),
)

_FAILURES = [("plain", True), ("attention", False), ("blocks", False), ("errors", None)]
_KNOWN: dict[str, Any] = {}  # by key, for encoders without a cache or with a read-only one

type Read = Callable[[list[Window]], dict[int, np.ndarray]]
type Attempt = Callable[[Callable[[], Any]], Any]


@dataclass(frozen=True)
class Finding:
    """The result of the first-use check: how to batch this model, and which outputs it does not support."""

    plain: bool = False  # whether each window must run alone
    causal: bool = False
    odd_layers: tuple[int, ...] = ()  # those without a vector of the model's width for each piece
    attention: bool = False  # whether it has weights between all pieces
    blocks: bool = False  # whether a mask keeps two halves apart
    inverted: bool = False  # whether that needs an inverted mask


def attempt[T](work: Callable[[], T]) -> T | Exception:
    """The result, or the model's error. Errors of memory or disk are raised, since they are not the model's."""
    try:
        return in_parts(lambda _: work(), 1)[0]
    except (MemoryError, OSError, ImportError, torch.AcceleratorError):
        raise
    except Exception as error:  # each architecture fails in its own way
        return error


# The reference


@dataclass(frozen=True)
class Reference:
    """The test sentences, and what transformers makes of each alone."""

    sentences: list[list[int]]  # piece ids, the longest first
    cut: int  # where the second half of the last sentence starts
    variants: list[list[int]]  # the last sentence with another first half, and with another second half
    layers: list[int]  # those that hold a vector of the model's width for each piece
    vectors: list[np.ndarray]  # for each sentence [layer, piece, dim]
    attention: list[np.ndarray] | None  # for each sentence [layer * head, from, to], if the model has such weights
    other_ending: np.ndarray  # [layer, piece, dim] of the second variant


def _samples(network: Network) -> tuple[list[list[int]], int, list[list[int]]]:
    """The `sentences`, `cut` and `variants`."""
    tokenizer, prefix, suffix = network.aligner.tokenizer, network.aligner.prefix, network.aligner.suffix
    size = min(len(tokenizer), network.model.config.vocab_size)
    ordinary, rng = np.setdiff1d(np.arange(size), tokenizer.all_special_ids), np.random.default_rng(0)
    bodies = []
    for text, length in _SENTENCES:
        count = min(max(length - len(prefix) - len(suffix), 4), network.aligner.width)
        ids = np.resize(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"], count)
        # To a vocabulary without English, every sentence would be the same unknown piece over and over.
        bodies.append(np.where(np.isin(ids, ordinary), ids, rng.choice(ordinary, count)).astype(int).tolist())
    last, half = bodies[-1], len(bodies[-1]) // 2
    other = [int(rng.choice(ordinary[ordinary != piece])) for piece in last]
    variants = [other[:half] + last[half:], last[:half] + other[half:]]
    return [prefix + ids + suffix for ids in bodies], len(prefix) + half, [prefix + ids + suffix for ids in variants]


def _states(output: Any, config: Any, length: int) -> list[np.ndarray]:
    """Each layer's [piece, dim]. A sparse model leaves its own padding on them."""
    own = slice(length if turns_sparse(config) else None)
    return [state[0, own].float().cpu().numpy() for state in output.hidden_states]


def _weights(output: Any, config: Any, length: int) -> np.ndarray | None:
    """[layer * head, from, to], unless what the model calls attention is something else, such as raw scores."""
    layers = attempt(lambda: np.stack([layer[0].float().cpu().numpy() for layer in output.attentions]))
    shape = config.num_hidden_layers, config.num_attention_heads, length, length
    if isinstance(layers, Exception) or layers.shape != shape or turns_sparse(config):
        return None
    return np.concatenate(layers) if layers.min() >= 0 and layers.sum(-1).max() < 1.001 else None


def _take_reference(network: Network, name: str, try_out: Attempt) -> Reference:
    config = network.model.config
    sentences, cut, variants = _samples(network)
    inputs = [*sentences, variants[1]]

    def outputs(**options: bool) -> list[Any] | Exception:
        return try_out(lambda: [network.run([each_piece(ids)], output_hidden_states=True, **options) for ids in inputs])

    found = outputs(output_attentions=True)
    if isinstance(found, Exception) and isinstance(found := outputs(), Exception):
        cause = str(found).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise _unusable(name, f"transformers cannot run it on a sentence alone ({type(found).__name__}: {cause})")
    if len(getattr(found[0], "hidden_states", None) or ()) != network.depth + 1:
        raise _unusable(name, f"it does not give one hidden state for each of its {network.depth} layers")
    hidden = [_states(each, config, len(ids)) for each, ids in zip(found, inputs, strict=True)]
    layers = [k for k, state in enumerate(hidden[0]) if state.shape == (len(inputs[0]), config.hidden_size)]
    if not layers:
        raise _unusable(name, "its hidden states do not hold one vector for each piece")
    *vectors, other_ending = (np.stack([states[layer] for layer in layers]) for states in hidden)
    if not all(np.isfinite(each).all() for each in vectors):
        raise _unusable(name, "its vectors are not finite numbers, even in float32")
    weights = [_weights(each, config, len(ids)) for each, ids in zip(found, sentences, strict=False)]
    attention = [each for each in weights if each is not None]
    return Reference(
        sentences, cut, variants, layers, vectors, attention if len(attention) == len(weights) else None, other_ending
    )


def _unusable(name: str, reason: str) -> ValueError:
    return ValueError(f"{name} cannot be used, because {reason}.")


# Comparing a network with it


def _gaps(found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """[layer, piece]: the distance between two vectors, as a share of the second's length."""
    if found.shape != expected.shape:
        raise ValueError("The shapes differ.")
    return np.linalg.norm(found - expected, axis=-1) / np.linalg.norm(expected, axis=-1).clip(min=1e-30)


def _vectors(network: Network, read: Read, sentences: list[list[int]]) -> np.ndarray:
    """[layer, piece, dim] for sentences, the longest first, in the network's own batches."""
    batches = make_batches([each_piece(ids) for ids in sentences], network.budget)
    return np.hstack([[widen(values) for _, values in sorted(read(batch).items())] for batch in batches])


def _vector_gaps(network: Network, reference: Reference, chosen: slice, *, padded: bool) -> np.ndarray:
    """[layer, piece] for some of the sentences."""
    read = partial(network.vectors, layers=reference.layers, padded=padded)
    return _gaps(_vectors(network, read, reference.sentences[chosen]), np.hstack(reference.vectors[chosen]))


def _each_pair(ids: list[int]) -> Window:
    """A window with a row for each attending and attended piece."""
    pairs = np.indices((len(ids), len(ids))).reshape(2, -1).T
    return Window(ids, np.stack([pairs, pairs + 1], axis=2), np.arange(len(pairs)))


def _attention_gaps(network: Network, reference: Reference, chosen: slice) -> np.ndarray:
    """[layer, row]: the share of a head's attention from one piece that goes to the wrong place."""
    assert reference.attention
    batches = make_batches([_each_pair(ids) for ids in reference.sentences[chosen]], network.budget)
    found = np.concatenate([widen(network.attention(batch)) for batch in batches]).T  # [layer * head, pair]
    ends = np.cumsum([len(ids) ** 2 for ids in reference.sentences[chosen]])
    gaps = [
        np.abs(own.reshape(expected.shape) - expected).sum(-1) / 2
        for own, expected in zip(np.split(found, ends[:-1], axis=1), reference.attention[chosen], strict=True)
    ]
    return np.hstack(gaps).reshape(network.depth, -1)


def _matches(network: Network, reference: Reference) -> bool:
    """Whether vectors and attention are the reference's, in every way that a float32 network may compute them."""
    gaps = [_vector_gaps(network, reference, slice(None), padded=False)] if network.runs_unpadded else []
    # A batch without padding gets no mask, which some models mishandle.
    for chosen in [slice(-1, None)] if network.alone else [slice(None), slice(-1, None)]:
        gaps.append(_vector_gaps(network, reference, chosen, padded=True))
        if reference.attention:
            gaps.append(_attention_gaps(network, reference, chosen))
    return all(each.max() < ROUNDING for each in gaps)


def _can_block(network: Network, reference: Reference, inverted: bool) -> bool:
    """Whether our mask stops everything from crossing a cut, and does nothing else."""
    last, cut, every = reference.sentences[-1], reference.cut, range(1, network.depth + 1)

    def read(batch: list[Window], closed: bool = True) -> dict[int, np.ndarray]:
        allowed = within_halves(network, batch, [cut] * len(batch)) | (not closed)
        with restricting(network, allowed, every, inverted):
            return network.vectors(batch, reference.layers, padded=True)

    own, new_start, new_end = np.split(_vectors(network, read, [last, *reference.variants]), 3, axis=1)
    crossing = np.hstack([_gaps(new_start, own)[:, cut:], _gaps(new_end, own)[:, :cut]])
    padded = _vectors(network, read, reference.sentences[-2:])[:, -len(last) :]
    unblocked = _vectors(network, partial(read, closed=False), [last])
    changes = np.hstack([_gaps(padded, own), _gaps(unblocked, reference.vectors[-1])])
    return bool(crossing.max() < UNMOVED and changes.max() < ROUNDING)


def _has_experts(config: Any) -> bool:
    """Whether a router chooses layers for each piece. A few sentences can miss its rare, large errors in bfloat16."""
    counts = [value for name, value in vars(config).items() if name.endswith("experts") and isinstance(value, int)]
    return max(counts, default=0) > 1


def _bfloat16_errors(network: Network, reference: Reference) -> list[float] | None:
    """The errors of vectors and of attention, each the mean in its worst layer. None if they are not finite."""
    vectors = _vector_gaps(network, reference, slice(None), padded=False)
    weights = _attention_gaps(network, reference, slice(None)) if reference.attention else np.zeros((1, 1))
    errors = [float(gaps.mean(axis=1).max()) for gaps in (vectors, weights)]
    return errors if np.isfinite(errors).all() else None


def takes_edit(network: Network, layer: int) -> bool:
    """Whether doubling a layer in the model doubles what is then read of it."""
    batch = [network.aligner.sample()]
    own = slice(len(network.aligner.prefix), len(batch[0].ids) - len(network.aligner.suffix))

    def doubles() -> bool:
        before = widen(network.vectors(batch, [layer])[layer])[own]
        with editing(network, batch, {layer: [lambda vectors: 2 * vectors]}):
            return np.allclose(widen(network.vectors(batch, [layer])[layer])[own], 2 * before, atol=1e-3)

    with without_hooks(network.model):
        return attempt(doubles) is True


# Remembering the outcome


@cache
def _libraries() -> list[str]:
    return [version("torch"), version("transformers")]


def _read(path: Path, key: str) -> dict[str, Any] | None:
    """The stored result of a check, or None if it is missing, damaged or unreliable."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(path.read_bytes())
        found = dict(stored["found"])
        # Version 1 also stored failures that a temporary error had caused, so only its passes count.
        passed = stored["format"] == 1 and not any(failure in found.items() for failure in _FAILURES)
        if stored["checksum"] == fingerprint(key, found) and (passed or stored["format"] == FINDING_FORMAT):
            return found
    return None


class CheckedModel:
    """A checkpoint on a device, with its findings in `folder`. With `alone`, batches are not tried."""

    def __init__(self, checkpoint: AnyCheckpoint, device: torch.device, folder: Path | None, alone: bool) -> None:
        self._checkpoint, self._device, self._folder, self._alone = checkpoint, device, folder, alone
        self._held: dict[tuple[bool, str], Network] = {}  # the last one made, which is most often the one to use
        self._met_error = False

    @cached_property
    def finding(self) -> Finding:
        """What the check found. It raises ValueError for a model that cannot be read at all."""
        found = self._recall("float32", lambda: asdict(self._examine()))
        known = {field.name: found[field.name] for field in fields(Finding)}  # version 1 has one more
        known["odd_layers"] = tuple(known["odd_layers"])
        return Finding(**known)

    @cached_property
    def bfloat16_errors(self) -> list[float] | None:
        """The errors of vectors and of attention, or None if the model does not run in bfloat16."""
        alone = self.finding.plain

        def measure() -> dict[str, Any]:
            reference = self._reference
            with self._trying(alone, "bfloat16") as network:
                errors = self._attempt(partial(_bfloat16_errors, network, reference))
            return {"errors": None if isinstance(errors, Exception) else errors}

        return self._recall("bfloat16", measure)["errors"]

    @cached_property
    def bfloat16_fault(self) -> str:
        """Why bfloat16 fails, as a clause, if it does."""
        if _has_experts(self._checkpoint.config):
            return "rounding sends some words to other experts"
        if (errors := self.bfloat16_errors) is None:
            return "it does not run"
        if max(errors) < BFLOAT16_ERROR:
            return ""
        return f"its vectors are off by {errors[0]:.0%} and its attention by {errors[1]:.0%}"

    def normalises_inputs(self, precision: str) -> bool:
        """Whether a block rescales its input, as in ModernBERT and GPT-2."""
        found = self._recall("norms", lambda: {"layers": sorted(self.network(precision).entry_norms)})
        return bool(found["layers"])

    def network(self, precision: str) -> Network:
        return self._network(self.finding.plain, precision)

    def release(self) -> None:
        """Let go of the weights that the check loaded."""
        self._held.clear()

    @torch.inference_mode(False)
    def _network(self, alone: bool, precision: str) -> Network:
        if (alone, precision) not in self._held:
            self.release()  # first, so that a large model need not fit twice
            model, tokenizer = self._checkpoint.for_inference(eager=alone), self._checkpoint.tokenizer
            with without_hooks(model):
                self._held[alone, precision] = Network(model, tokenizer, self._device, DTYPES[precision], alone)
        return self._held[alone, precision]

    def _attempt[T](self, work: Callable[[], T]) -> T | Exception:
        result = attempt(work)
        self._met_error |= isinstance(result, Exception)
        return result

    def _recall(self, question: str, find: Callable[[], dict]) -> dict[str, Any]:
        """The result of `find`, from memory or from the cache if it is there.

        A result that met an exception is not stored, since the cause may have been temporary.
        """
        setting = self._checkpoint.identity, self._device.type, question, self._alone, _libraries()
        key = fingerprint(CHECK_FORMAT, *setting)
        path = self._folder and self._folder / f"check-{key}.json"
        if path and (found := _read(path, key)):
            used(path)
            return found
        with ONE_AT_A_TIME:
            found = _KNOWN.get(key) or find()
        if not self._met_error:
            _KNOWN[key] = found
            stored = {"format": FINDING_FORMAT, "found": found, "checksum": fingerprint(key, found)}
            if path:
                with suppress(OSError), atomic(path) as scratch:  # a read-only cache still serves what it has
                    scratch.write_text(json.dumps(stored))
        return found

    @contextmanager
    def _trying(self, alone: bool, precision: str = "float32") -> Iterator[Network]:
        """A network for the check, which leaves no trace in the user's hooks, log or random numbers."""
        with working(f"Checking {self._checkpoint.name}"), quiet_transformers(), torch.random.fork_rng(devices=[]):
            network = self._network(alone, precision)
            # If the caller turns warnings into errors, a harmless one would fail the check.
            with without_hooks(network.model), warnings.catch_warnings(action="ignore"):
                yield network

    @cached_property
    def _reference(self) -> Reference:
        with self._trying(alone=True) as network:
            return _take_reference(network, self._checkpoint.name, self._attempt)

    def _examine(self) -> Finding:
        # Short sentences say nothing of a model that treats long ones otherwise.
        sparse = turns_sparse(self._checkpoint.config)
        for alone in [True] if self._alone or sparse else [False, True]:
            if finding := self._judge(self._reference, alone, try_blocking=not sparse):
                return finding
        raise _unusable(self._checkpoint.name, "it gives other vectors each time that it reads a sentence")

    def _judge(self, reference: Reference, alone: bool, try_blocking: bool) -> Finding | None:
        """The finding, or None if batching the model like this gives wrong results."""
        with self._trying(alone) as network:
            if self._attempt(partial(_matches, network, reference)) is not True:
                return None
            masks = [False, True] if try_blocking else []
            blocks = partial(_can_block, network, reference)
            inverted = next((mask for mask in masks if self._attempt(partial(blocks, mask)) is True), None)
            # In a causal model, another ending leaves the earlier pieces as they were.
            moved = _gaps(reference.other_ending, reference.vectors[-1])[:, : reference.cut].max()
            return Finding(
                plain=alone,
                causal=bool(moved < UNMOVED),
                odd_layers=tuple(sorted(set(range(network.depth + 1)) - set(reference.layers))),
                attention=reference.attention is not None,
                blocks=inverted is not None,
                inverted=bool(inverted),
            )
