"""Running batches through transformers' own forward pass, and keeping only what was asked for."""

import copy
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import count, groupby
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import scaled_dot_product_attention

from helpers.cache.activations import Shard, ranges
from helpers.models.alignment import Aligner, Window, overlapping, read_texts, window_starts
from helpers.models.checkpoints import without_hooks

# Pieces in a batch. A small one stays in the processor's cache. BLAS packs the weights anew for every batch, so it
# does better with fewer and larger ones.
CPU_BUDGET, BLAS_BUDGET, GPU_BUDGET = 512, 1024, 16_384
MOST_STREAMS = 8  # of batches side by side; they share one interpreter
LEAST_BATCHES = 3  # for each stream, or cores would stand idle while the last ones finish

# A forward pass adds hooks to its model and uses every core, so threads take turns.
ONE_AT_A_TIME = threading.RLock()

_END_TO_END = "bert_geometry_unpadded"  # the name under which transformers knows `_attend_within_windows`


# Two speed-ups on a CPU: weights that are packed once, and batches without padding


class PackedLinear(nn.Module):
    """A linear layer whose weights [out, in] are laid out for oneDNN once, instead of at every call."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias  # some models read these directly
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), CPU_BUDGET)
        self.activation = ("none", [], "")  # type: ignore[var-annotated]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, *self.activation)


def _seconds(product: Callable[[], torch.Tensor]) -> float:
    start = time.perf_counter()
    product()
    return time.perf_counter() - start


@cache
def packing_pays(dtype: torch.dtype) -> bool:
    """Whether oneDNN's matrix product works here and is no slower than torch's default, in a short timing."""
    weight, inputs = torch.full((768, 768), 0.5, dtype=dtype), torch.ones(CPU_BUDGET, 768, dtype=dtype)
    try:
        # These operators are private to torch, and some builds and processors lack them.
        products = partial(PackedLinear(weight, None), inputs), partial(nn.functional.linear, inputs, weight)
        if not torch.equal(products[0](), products[1]()):
            return False
    except (AttributeError, RuntimeError):
        return False
    packed, default = np.min([[_seconds(product) for product in products] for _ in range(12)], axis=0)
    return packed < 1.02 * default  # packing also takes in the activation, which is worth about that


def batch_budget(device: torch.device, dtype: torch.dtype) -> int:
    """The number of pieces in a batch."""
    if device.type != "cpu":
        return GPU_BUDGET
    return CPU_BUDGET if packing_pays(dtype) else BLAS_BUDGET


def _pack_linear_layers(model: nn.Module) -> None:
    """Use oneDNN's matrix product where it is faster. Elsewhere on a CPU, lay the weights out for BLAS."""
    weight = next(model.parameters())
    if weight.device.type != "cpu":
        return
    if not packing_pays(weight.dtype):
        for layer in model.modules():
            if type(layer) is nn.Linear:
                layer.weight.data = layer.weight.T.contiguous().T
        return
    parent: Any
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear:
                setattr(parent, name, PackedLinear(child.weight, child.bias))
            elif type(child).__name__ == "Conv1D":  # GPT-2's linear layer, with its weights transposed
                setattr(parent, name, PackedLinear(child.weight.T, child.bias))
        widens = type(parent).__name__ in ("BertIntermediate", "RobertaIntermediate", "XLMRobertaIntermediate")
        if widens and getattr(parent.intermediate_act_fn, "act", None) is nn.functional.gelu:
            parent.dense.activation, parent.intermediate_act_fn = ("gelu", [], "none"), nn.Identity()


def _first_position(model: Any) -> int | None:
    """The position id of a window's first piece, or None if the model is not known to work without padding."""
    config = model.config
    if getattr(config, "is_decoder", False) or getattr(config, "position_embedding_type", "absolute") != "absolute":
        return None
    if type(model).__name__ in ("RobertaModel", "XLMRobertaModel"):
        return config.pad_token_id + 1
    return 0 if type(model).__name__ == "BertModel" else None


def _attend_within_windows(
    _module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, _mask: None, **options: Any
) -> tuple[torch.Tensor, None]:
    """[1, piece, head, dim] from three tensors [1, head, piece, dim], in which windows lie end to end.

    Only attention looks across pieces, so transformers' own model does the rest, on fewer rows and with no mask.
    """
    outputs, start = [], 0
    for length, number in options["window_runs"]:  # windows of one length go together
        stop = start + length * number
        own = [each[0, :, start:stop].unflatten(1, (number, length)).transpose(0, 1) for each in (query, key, value)]
        mixed = scaled_dot_product_attention(own[0], own[1], own[2], scale=options["scaling"])
        outputs.append(mixed.transpose(1, 2).flatten(0, 1))
        start = stop
    return (torch.cat(outputs) if len(outputs) > 1 else outputs[0])[None], None


# The model


class _Finished(Exception):
    """Stops the forward pass after the highest layer that was asked for."""


def _blocks(model: nn.Module, depth: int) -> Sequence[Any]:
    """The model's stack of layers, if it has one. ALBERT's is shorter than its depth, and each block runs again."""
    stacks = [list(part) for part in model.modules() if isinstance(part, nn.ModuleList) and len(part)]
    return next((stack for stack in stacks if len(stack) == depth), stacks[0] if stacks else [])


def positions(model: Any) -> int:
    """The most pieces that the model reads at once."""
    config = model.config
    limit = getattr(config, "max_position_embeddings", None) or min(getattr(config, "max_seq_len", 512), 512)
    if limit < 0:  # XLNet has no limit, and was trained on this many
        return 512
    # RoBERTa numbers its positions from just past the padding index.
    padding = getattr(getattr(getattr(model, "embeddings", None), "position_embeddings", None), "padding_idx", None)
    return limit if padding is None else limit - padding - 1


def turns_sparse(config: Any) -> bool:
    """Whether long inputs get another kind of attention than short ones, as in BigBird."""
    return getattr(config, "attention_type", None) == "block_sparse"


def make_batches(windows: Sequence[Window], budget: int) -> Iterator[list[Window]]:
    """Windows of like length, at most `budget` pieces a batch with padding."""
    ordered = sorted(windows, key=lambda window: -len(window.ids))
    start = 0
    while start < len(ordered):
        size = max(budget // len(ordered[start].ids), 1)
        yield ordered[start : start + size]
        start += size


class Network:
    """A model made ready for inference. It owns `model`, and changes it.

    It runs windows in batches, reads each layer with a hook, and stops at the highest that is wanted. Some
    architectures then give wrong results, which verify.py detects. They run each window `alone`, unmodified.
    """

    def __init__(self, model: Any, tokenizer: Any, device: torch.device, dtype: torch.dtype, alone: bool) -> None:
        from transformers import AttentionInterface

        self.model = model.eval().requires_grad_(False).to(device)
        for weight in model.parameters():  # not the buffers: rotary frequencies need float32
            weight.data = weight.data.to(dtype)
        self.device, self.dtype, self.alone = device, dtype, alone
        self.model.config.use_cache = False
        self.depth: int = model.config.num_hidden_layers
        self.blocks = _blocks(model, self.depth)
        self.aligner = Aligner(tokenizer, positions(model))
        self.budget = 1 if alone else batch_budget(device, dtype)  # pieces in a batch, which holds at least one window
        self.held: OrderedDict[Any, torch.Tensor] = OrderedDict()  # layers from which an edited pass may resume
        self._padding = tokenizer.pad_token_id or 0
        # A GPU prefers one large padded kernel to several small ones.
        self._first_position = None if alone or device.type != "cpu" else _first_position(model)
        if not alone:
            AttentionInterface.register(_END_TO_END, _attend_within_windows)
            _pack_linear_layers(model)

    @property
    def runs_unpadded(self) -> bool:
        """Whether `vectors` lays a batch's windows end to end in one row, so that nothing is spent on padding."""
        return self._first_position is not None

    def _inputs(self, batch: Sequence[Window], padded: bool = True) -> dict[str, Any]:
        lengths, pieces = np.array([len(w.ids) for w in batch]), np.concatenate([w.ids for w in batch])
        if not padded:
            places = self._first_position + ranges(0 * lengths, lengths)
            row = {"input_ids": pieces, "position_ids": places, "token_type_ids": 0 * pieces}
            runs = [(length, len(list(run))) for length, run in groupby(lengths.tolist())]
            return {name: torch.as_tensor(array)[None] for name, array in row.items()} | {"window_runs": runs}
        places = np.arange(lengths.max())
        mask = places < lengths[:, None]  # [window, piece]
        ids = np.full(mask.shape, self._padding)
        ids[mask] = pieces
        inputs = {"input_ids": ids, "attention_mask": mask}
        if batch[0].second_segment and getattr(self.model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = places >= np.array([[window.second_segment] for window in batch])
        return {name: torch.as_tensor(array, device=self.device).long() for name, array in inputs.items()}

    @torch.inference_mode()
    def run(self, batch: Sequence[Window], *, padded: bool = True, **options: Any) -> Any:
        """The model's output, with a row of the input for each window or, if not `padded`, one for them all."""
        config = self.model.config
        if turns_sparse(config):
            # After one short input BigBird would stay dense for good, so a value would depend on what ran before.
            long = len(batch[0].ids) > (5 + 2 * config.num_random_blocks) * config.block_size
            with torch.random.fork_rng(devices=[]):  # it makes new layers, and gives them the old weights
                self.model.set_attention_type("block_sparse" if long else "original_full")
        # Fused kernels never form the weights. A model that runs alone comes without them, or with the user's own.
        kernel = _END_TO_END if not padded else "eager" if "output_attentions" in options and not self.alone else None
        with ExitStack() as undo, torch.autocast(self.device.type, enabled=False):  # the caller's would round
            if kernel:
                undo.callback(self.model.set_attn_implementation, config._attn_implementation)
                self.model.set_attn_implementation(kernel)
            return self.model(**self._inputs(batch, padded), return_dict=True, **options)

    @contextmanager
    def before_blocks(self, hook: Callable[[int, nn.Module, tuple, dict], Any]) -> Iterator[None]:
        """For one pass, call a forward pre-hook before each block, and give it first the number that have run."""
        calls = count()
        with ExitStack() as hooks:
            for block in set(self.blocks):
                handle = block.register_forward_pre_hook(lambda *call: hook(next(calls), *call), with_kwargs=True)
                hooks.callback(handle.remove)
            yield

    def at_layers(self, layers: Collection[int], visit: Callable[[int, torch.Tensor], Any]) -> AbstractContextManager:
        """For one pass, call `visit` with each of these layers [window, piece, dim], before anything reads it."""

        def before_block(layer: int, _block: nn.Module, args: tuple, kwargs: dict) -> None:
            if layer in layers and layer < self.depth:
                visit(layer, args[0] if args else kwargs["hidden_states"])

        def after_model(_model: nn.Module, _args: tuple, output: Any) -> None:
            visit(self.depth, output.last_hidden_state)

        hooks = ExitStack()
        hooks.enter_context(self.before_blocks(before_block))
        if self.depth in layers:
            hooks.enter_context(self.model.register_forward_hook(after_model))
        return hooks

    @cached_property
    def entry_norms(self) -> dict[int, nn.Module]:
        """For each layer, the first norm that the next block applies to that very tensor. BERT has none.

        They are found by watching a pass, since every family has its own names for them.
        """
        found, entered = dict[int, nn.Module](), list[tuple[int, torch.Tensor]]()

        def before_norm(norm: nn.Module, args: tuple) -> None:
            if entered and args and args[0] is entered[-1][1]:
                found.setdefault(entered[-1][0], norm)

        with without_hooks(self.model), ExitStack() as hooks:
            hooks.enter_context(self.at_layers(range(self.depth), lambda *layer: entered.append(layer)))
            for module in {module for block in self.blocks for module in block.modules()}:
                if "norm" in type(module).__name__.lower():
                    hooks.enter_context(module.register_forward_pre_hook(before_norm))
            self.run([self.aligner.sample()])
        return found

    def _rounded(self, values: torch.Tensor) -> np.ndarray:
        # In the working precision, as the cache stores it. NumPy has no bfloat16, so that travels as its bits.
        values = values.to(self.dtype).cpu()
        return (values.view(torch.uint16) if self.dtype == torch.bfloat16 else values).numpy()

    def _pooler(self, batch: Sequence[Window], pooling: str, padded: bool) -> Callable[[torch.Tensor], np.ndarray]:
        """From a layer [window, piece, dim] to the batch's spans [row, dim]."""
        lengths = np.array([len(window.ids) for window in batch])
        firsts = lengths.max() * np.arange(len(batch)) if padded else lengths.cumsum() - lengths
        start, stop = np.concatenate([w.spans[:, 0] + first for w, first in zip(batch, firsts, strict=True)]).T
        start, stop = {"mean": (start, stop), "first": (start, start + 1), "last": (stop - 1, stop)}[pooling]
        offsets = np.cumsum(stop - start) - (stop - start)
        pieces, bags = (torch.as_tensor(array, device=self.device) for array in (ranges(start, stop), offsets))

        def pool(hidden: torch.Tensor) -> np.ndarray:
            return self._rounded(nn.functional.embedding_bag(pieces, hidden.flatten(0, 1).float(), bags, mode="mean"))

        return pool

    @torch.inference_mode()
    def vectors(
        self,
        batch: Sequence[Window],
        layers: Sequence[int],
        pooling: str = "mean",
        normalised: bool = False,
        padded: bool = False,
    ) -> dict[int, np.ndarray]:
        """For each layer, the batch's pooled spans [row, dim]. `padded` insists on a row for each window."""
        padded = padded or not self.runs_unpadded
        pool, norms, found = self._pooler(batch, pooling, padded), self.entry_norms if normalised else {}, {}

        def read(layer: int, hidden: torch.Tensor) -> None:
            found[layer] = pool(norms[layer].forward(hidden) if layer in norms else hidden)
            if layer == max(layers):
                raise _Finished

        with suppress(_Finished):
            if self.alone:
                output = self.run(batch, output_hidden_states=True)
                states = list(output.hidden_states)
                if self.model._forward_hooks:  # a hook on the whole model comes after that list is made
                    states[-1] = output.last_hidden_state
                for layer in sorted(layers):
                    read(layer, states[layer])
            else:
                with self.at_layers(layers, read):
                    self.run(batch, padded=padded)
        return found

    @torch.inference_mode()
    def attention(self, batch: Sequence[Window]) -> np.ndarray:
        """The batch's pairs [row, layers * heads]."""
        layers, rows = self.run(batch, output_attentions=True).attentions, []
        for index, window in enumerate(batch):
            weights = torch.cat([layer[index] for layer in layers]).float()  # [layer * head, from, to]
            words, which = np.unique(window.spans.reshape(-1, 2), axis=0, return_inverse=True)
            places = np.arange(weights.shape[-1])
            inside = (places >= words[:, :1]) & (places < words[:, 1:])  # [word, piece]
            total = torch.as_tensor(inside, dtype=torch.float32, device=self.device)
            with torch.autocast(self.device.type, enabled=False):
                between = (total / total.sum(1, keepdim=True)) @ weights @ total.T  # [layer * head, word, word]
            attending, attended = which.reshape(-1, 2).T
            rows.append(between[:, attending, attended].T)
        return self._rounded(torch.cat(rows).contiguous())

    def _replica(self) -> "Network":
        """A copy that shares the weights but not the modules, since a forward pass adds hooks to the modules."""
        shared = [*self.model.parameters(), *self.model.buffers()]
        shared += [value for part in self.model.modules() for value in vars(part).values() if torch.is_tensor(value)]
        replica = copy.copy(self)
        replica.model, replica.blocks = copy.deepcopy((self.model, self.blocks), {id(each): each for each in shared})
        return replica

    def map[T](
        self, work: Callable[["Network", list[Window]], T], batches: Sequence[list[Window]], *, side_by_side: bool
    ) -> Generator[T]:
        """Run `work` on each batch, in order. With `side_by_side` on a CPU, several run at once on separate cores.

        That is faster than sharing the cores within a batch, which does little for attention or for Python.
        """
        threads, most = torch.get_num_threads(), min(MOST_STREAMS, len(batches) // LEAST_BATCHES)
        streams = max((number for number in range(1, most + 1) if threads % number == 0), default=1)
        # Only under OpenMP does each thread have a number of threads of its own.
        possible = self.device.type == "cpu" and not self.alone and torch.backends.openmp.is_available()
        if streams == 1 or not (side_by_side and possible):
            yield from (work(self, batch) for batch in batches)
            return
        networks, own = [self, *(self._replica() for _ in range(streams - 1))], threading.local()

        def start() -> None:
            own.network = networks.pop()
            torch.get_num_threads()  # a thread's first use of torch would undo the next line
            torch.set_num_threads(threads // streams)

        pool = ThreadPoolExecutor(streams, "streams", initializer=start)
        try:
            yield from pool.map(lambda batch: work(own.network, batch), batches)
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)


# Passes: what is computed for a shard. A pass holds no model, so it can travel to a worker.


@dataclass(frozen=True)
class Vectors:
    """Each target's vector, whose parts are layers. Any other pass is a subclass, with a `key` of its own."""

    pooling: str = "mean"
    normalised: bool = False  # whether each piece goes through its layer's `entry_norms` before it is pooled

    def __post_init__(self) -> None:
        if self.pooling not in ("mean", "first", "last"):
            raise ValueError(f"pooling must be 'mean', 'first' or 'last', not {self.pooling!r}.")

    @property
    def key(self) -> Any:
        return self.pooling

    def columns(self, config: Any) -> int:
        return config.hidden_size

    def pieces(self, aligner: Aligner, shard: Shard) -> Iterator[tuple[list[int], np.ndarray]]:
        """For each sentence, its piece ids and its rows' ranges of them [row, span, 2]."""
        for spans, (ids, words) in zip(shard.spans, aligner.locate(shard.sentences), strict=True):
            yield ids, np.stack([words[spans[..., 0], 0], words[spans[..., 1] - 1, 1]], axis=-1)

    def windows(self, network: Network, shard: Shard, spare: int = 0) -> list[Window]:
        """The shard's inputs, each with room left for `spare` more pieces."""
        aligner, known = network.aligner, network.model.config.vocab_size
        width = aligner.width - spare
        windows, done = [], 0
        for words, (ids, pieces) in zip(shard.sentences, self.pieces(aligner, shard), strict=True):
            if max(ids, default=0) >= known:
                raise ValueError(
                    f"The tokenizer has more pieces than the model, which has no vector for "
                    f"{aligner.tokenizer.decode([max(ids)])!r}, so resize its embeddings or use its own tokenizer."
                )
            low, high = pieces.min(axis=(1, 2)), pieces.max(axis=(1, 2))
            if (high - low).max() > width:
                opening = " ".join(word.strip() for word in words[:6])
                raise ValueError(
                    f"A pair, phrase or span in the sentence that begins {opening!r} covers "
                    f"{(high - low).max()} pieces, but the model sees {width} at a time."
                )
            starts = window_starts(low, high, len(ids), width)
            for start in np.unique(starts):
                rows = np.flatnonzero(starts == start)
                framed = aligner.prefix + ids[start : start + width] + aligner.suffix
                windows.append(Window(framed, pieces[rows] - start + len(aligner.prefix), rows + done))
            done += len(pieces)
        return windows

    def forward(self, network: Network, batch: list[Window], parts: list[int]) -> dict[int, np.ndarray]:
        """Each part's values [row, column]."""
        return network.vectors(batch, parts, self.pooling, self.normalised)


class Attention(Vectors):
    """Each pair's weights in every head, as the one part 0."""

    key = "attention"

    def columns(self, config: Any) -> int:
        return config.num_hidden_layers * config.num_attention_heads

    def forward(self, network: Network, batch: list[Window], parts: list[int]) -> dict[int, np.ndarray]:
        return {0: network.attention(batch)}


class Spans(Vectors):
    """A row's span counts characters, and its sentence is a text in runs that join with nothing between them."""

    @property
    def key(self) -> Any:
        return ["characters", self.pooling]

    def pieces(self, aligner: Aligner, shard: Shard) -> Iterator[tuple[list[int], np.ndarray]]:
        texts = ["".join(runs) for runs in shard.sentences]
        for text, spans, (ids, offsets) in zip(texts, shard.spans, read_texts(aligner.tokenizer, texts), strict=True):
            pieces = overlapping(offsets, spans)  # [row, span, 2]
            for start, end in spans[pieces[..., 0] >= pieces[..., 1]][:1]:
                raise ValueError(
                    f"The tokenizer makes no piece of {text[start:end][:40]!r}, which is characters {start} to {end} "
                    f"of the text that begins {text[:40]!r}."
                )
            yield ids, pieces
