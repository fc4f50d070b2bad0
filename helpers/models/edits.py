"""Changing a model as it runs: editing its layers, and keeping attention from crossing a cut."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from helpers.cache import fingerprint
from helpers.cache.activations import Shard
from helpers.geometry.erasure import Erasure
from helpers.models.alignment import Aligner, Window, check_layers
from helpers.models.network import Network, Vectors
from helpers.sentences import Written

type Edit = Callable[[np.ndarray], Any]  # from one sentence's vectors [piece, dim] to the same shape
type Edits = Mapping[int, Sequence[Edit]]  # for each layer, in the order in which they apply

EDIT_FORMAT = 1  # of which pieces an edit reaches, and of what an `Erasure` does to them
HELD_BYTES = 2**28  # of layers' outputs, for each network

# In these, a block hands the next one its output and nothing else.
RESUMABLE = {"bert", "roberta", "xlm-roberta", "distilbert", "electra", "modernbert", "gpt2", "gpt_neox", "llama"}


# Editing layers


def check_edits(edits: Mapping[int, Edit], encoder: Any) -> dict[int, Edit]:
    """Check that the edits fit an encoder's model, without loading its weights."""
    if not isinstance(edits, Mapping):
        raise TypeError("The edits are a dictionary from layer to edit, such as {8: erasure}.")
    checked = dict(zip(check_layers(edits, encoder.n_layers) if edits else [], edits.values(), strict=True))
    for layer, edit in checked.items():
        if not callable(edit):
            raise TypeError(
                f"The edit of layer {layer} must be a function of vectors [piece, dim], not a {type(edit).__name__}. "
                "To erase a probe's subspace, pass Erasure(probe, vectors)."
            )
        if isinstance(edit, Erasure) and edit.dim != encoder.dim:
            raise ValueError(
                f"The subspace for layer {layer} lies in {edit.dim} dimensions, but the vectors of {encoder.name} "
                f"have {encoder.dim}. Fit the probe on this model."
            )
        if isinstance(edit, Erasure) and edit._probe is not None:
            edit._probe.check_encoder(encoder, layer)
    return checked


def edits_key(edits: Edits) -> str | None:
    """A key for the edits, unless one is a function of the user's, which may do anything."""
    steps: list[Any] = [(layer, edit) for layer in sorted(edits) for edit in edits[layer]]
    if any(type(edit) is not Erasure for _, edit in steps):
        return None
    limits = [(step, edit._limit) for step, (_, edit) in enumerate(steps) if edit._limit < np.inf]
    return fingerprint(EDIT_FORMAT, [(layer, edit._factors) for layer, edit in steps], *limits)


def _own_pieces(network: Network, batch: Sequence[Window], shape: torch.Size) -> list[np.ndarray]:
    """For each window, the rows of the flattened layer that hold its words: no frame, separator or padding."""
    lengths = np.array([len(window.ids) for window in batch])
    firsts = shape[1] * np.arange(len(batch)) if shape[0] == len(batch) else lengths.cumsum() - lengths
    found = []
    for window, first in zip(batch, firsts, strict=True):
        places = np.arange(len(network.aligner.prefix), len(window.ids) - len(network.aligner.suffix))
        found.append(first + places[places + 1 != (window.second_segment or 0)])
    return found


def _called(edit: Edit, layer: int, vectors: torch.Tensor) -> torch.Tensor:
    """Apply the user's function to one sentence's vectors [piece, dim], and check its result."""
    result = edit(vectors.cpu().numpy())
    if not isinstance(result, np.ndarray | torch.Tensor) or result.shape != vectors.shape:
        got = f"shape {tuple(result.shape)}" if hasattr(result, "shape") else f"a {type(result).__name__}"
        raise ValueError(
            f"The edit of layer {layer} must return an array of the shape that it is given, "
            f"{tuple(vectors.shape)}, but it returned {got}."
        )
    changed = torch.from_numpy(np.array(result, np.float32)) if isinstance(result, np.ndarray) else result
    if not changed.isfinite().all():
        raise ValueError(f"The edit of layer {layer} returned NaN or infinity.")
    return changed.to(vectors)


def _change(hidden: torch.Tensor, pieces: list[np.ndarray], layer: int, edits: Sequence[Edit]) -> None:
    """Edit a layer [window, piece, dim] in place, so that whatever else in the model reads it sees the change."""
    place = tuple(map(torch.as_tensor, np.divmod(np.concatenate(pieces), hidden.shape[1])))
    vectors = hidden[place].float()  # [piece, dim]
    for edit in edits:
        if type(edit) is Erasure:  # it treats each row alone, so it takes the whole batch, on the model's device
            mean, basis, explains = (torch.as_tensor(each, device=hidden.device) for each in edit._factors)
            ordinary = vectors.norm(dim=-1, keepdim=True) <= edit._limit
            vectors = vectors - ordinary * ((vectors - mean) @ basis) @ explains
        else:
            vectors = torch.cat([_called(edit, layer, own) for own in vectors.split(list(map(len, pieces)))])
    hidden[place] = vectors.to(hidden.dtype)


@contextmanager
def editing(network: Network, batch: Sequence[Window], edits: Edits) -> Iterator[None]:
    """For one pass, change these layers before anything reads them."""
    with ExitStack() as undo:

        def change(layer: int, hidden: torch.Tensor) -> None:
            if network.alone:  # a hook may have put in a tensor of the user's own, which must get its values back
                undo.callback(torch.inference_mode()(hidden.copy_), hidden.clone())
            _change(hidden, _own_pieces(network, batch, hidden.shape), layer, edits[layer])

        with network.at_layers(edits, change):
            yield


@contextmanager
def _resuming(network: Network, batch: Sequence[Window], layer: int) -> Iterator[None]:
    """For one pass, skip the blocks below `layer` if their output for this batch is still in memory.

    Those blocks must be unedited. A study tries many edits on the same sentences, and only its first pass needs them.
    """
    held, key = network.held, (layer, *(tuple(window.ids) for window in batch))

    def hold(_block: nn.Module, _args: tuple, output: Any) -> None:
        if isinstance(output, torch.Tensor):
            held[key] = output.clone()
            while sum(each.nbytes for each in held.values()) > HELD_BYTES:
                held.popitem(last=False)

    with ExitStack() as stack:
        if key in held:
            held.move_to_end(key)
            output = held[key].clone()
            for block in network.blocks[:layer]:
                block.forward = lambda *_, **__: output
                stack.callback(delattr, block, "forward")
        else:
            stack.enter_context(network.blocks[layer - 1].register_forward_hook(hold))
        yield


def forward_edited(
    task: Vectors, edits: Edits, network: Network, batch: list[Window], parts: list[int]
) -> dict[int, np.ndarray]:
    """`task.forward`, in a model with these edits."""
    if not edits:
        return task.forward(network, batch, parts)
    with ExitStack() as stack:
        # A pass with a `forward` of its own may read or change the blocks below the edit.
        usual = type(task).forward is Vectors.forward and not network.alone
        if usual and 0 < min(edits) <= min(parts) and network.model.config.model_type in RESUMABLE:
            stack.enter_context(_resuming(network, batch, min(edits)))
        stack.enter_context(editing(network, batch, edits))
        return task.forward(network, batch, parts)


# Keeping two halves of a sentence apart


def within_halves(network: Network, batch: Sequence[Window], cuts: Sequence[int]) -> np.ndarray:
    """[window, from, to]: a word sees its own half and the frame ([CLS], [SEP]); the frame sees itself."""
    lengths = np.array([[len(window.ids)] for window in batch])
    positions = np.arange(lengths.max())
    frame = (positions < len(network.aligner.prefix)) | (positions >= lengths - len(network.aligner.suffix))
    part = np.where(frame, 0, 1 + (positions >= np.array(cuts)[:, None]))  # [window, piece]
    return (part[:, :, None] == part[:, None, :]) | frame[:, None, :]


def _linked(batch: Sequence[Window]) -> np.ndarray:
    """[window, from, to]: whether two pieces lie in a chosen pair of words, which are a row's spans after the cut."""
    positions = np.arange(max(len(window.ids) for window in batch))
    spans = np.stack([window.spans[0, 2:] for window in batch])  # [window, pair * 2, 2]
    inside = (positions >= spans[..., :1]) & (positions < spans[..., 1:])  # [window, pair * 2, piece]
    one_way = (inside[:, ::2, :, None] & inside[:, 1::2, None, :]).any(axis=1)
    return one_way | one_way.swapaxes(1, 2)


def restricting(
    network: Network, allowed: np.ndarray, layers: Collection[int], inverted: bool
) -> AbstractContextManager[None]:
    """For one pass, let these layers (1 is the first block) attend only where `allowed` [window, from, to].

    With `inverted`, True in the model's own mask means "hidden", as in MPT.
    """
    if layers and any(getattr(module, "is_causal", False) for module in network.blocks[0].modules()):
        allowed = np.tril(allowed)  # given a mask, a fused kernel leaves this to it
    kept = torch.as_tensor(allowed[:, None], device=network.device)

    def restrict(index: int, block: nn.Module, args: tuple, kwargs: dict) -> tuple[tuple, dict] | None:
        if index + 1 not in layers:
            return None
        call = inspect.signature(block.forward).bind(*args, **kwargs)
        mask = call.arguments.get("attention_mask")
        if mask is None or mask.is_floating_point():  # added to the scores
            mask = torch.zeros((), dtype=network.dtype, device=network.device) if mask is None else mask
            mask = torch.where(kept, mask, torch.finfo(mask.dtype).min)
        else:
            mask = mask | ~kept if inverted else mask * kept
        call.arguments["attention_mask"] = mask
        return call.args, call.kwargs

    return network.before_blocks(restrict)


def _check_cuts(aligner: Aligner, shard: Shard) -> None:
    """Refuse a cut, which is a row's second span, where one piece belongs to both halves."""
    for words, spans in zip(shard.sentences, shard.spans, strict=True):
        if isinstance(words, Written):
            ((_, pieces),) = aligner.locate([words])
            for cut in np.unique(spans[:, 1, 0]):
                if cut and pieces[cut - 1, 1] > pieces[cut, 0]:
                    raise ValueError(
                        f"No cut fits between {words[cut - 1]!r} and {words[cut]!r}, which share a word piece in "
                        f"{words.text[:40]!r}. Cut elsewhere, or pass list(words) to have the words read apart."
                    )


@dataclass(frozen=True)
class Halves(Vectors):
    """A row's first span is its target, and its second the word at the cut. Any others are chosen pairs of words."""

    mark: int | None = None  # the piece to put at the cut
    closed: tuple[int, ...] = ()
    inverted: bool = False  # the model's kind of mask
    pairs: int = 0  # of chosen words, in each row
    spared: bool = False  # whether those pairs are all that stays open across the cut, and not all that is blocked

    @property
    def key(self) -> Any:
        chosen = [self.pairs, self.spared and "spared"] if self.pairs or self.spared else []
        return ["halves", self.mark is not None, self.closed, *(["inverted"] if self.inverted else []), *chosen]

    def windows(self, network: Network, shard: Shard, spare: int = 0) -> list[Window]:
        _check_cuts(network.aligner, shard)
        made = []
        for window in super().windows(network, shard, spare=int(self.mark is not None)):
            for places in np.unique(window.spans[:, 1:], axis=0):  # copies of a sentence may differ in these
                cut, rows = int(places[0, 0]), (window.spans[:, 1:] == places).all(axis=(1, 2))
                ids, pieces = window.ids, window.spans[rows]
                if self.mark is not None:
                    ids, pieces = [*ids[:cut], self.mark, *ids[cut:]], pieces + (pieces[..., :1] >= cut)
                made.append(Window(ids, pieces, window.rows[rows], None if self.mark is None else cut + 1))
        return made

    def forward(self, network: Network, batch: list[Window], parts: list[int]) -> dict[int, np.ndarray]:
        allowed = within_halves(network, batch, [window.spans[0, 1, 0] for window in batch])
        if self.spared:  # the frame sees every word again
            allowed = allowed | allowed.swapaxes(1, 2) | _linked(batch)
        elif self.pairs:
            allowed = ~_linked(batch)
        with restricting(network, allowed, self.closed, self.inverted):
            return network.vectors(batch, parts, self.pooling, self.normalised, padded=True)
