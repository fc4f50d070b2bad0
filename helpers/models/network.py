"""One batch through the model, keeping only what was asked for."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from helpers.models.alignment import Aligner
from helpers.models.batching import Window
from helpers.models.hardware import CPU_BUDGET, GPU_BUDGET, pack_linear_layers


class _Finished(Exception):
    """Leaves the forward pass once the highest layer asked for is in hand."""


class Network:
    """A model made ready for inference. It owns `model`, and changes it."""

    def __init__(self, model: Any, tokenizer: Any, device: torch.device, dtype: torch.dtype) -> None:
        self.model = model.eval().requires_grad_(False).to(device)
        for weight in model.parameters():  # not the buffers: rotary frequencies need float32
            weight.data = weight.data.to(dtype)
        self.device, self.dtype = device, dtype
        self.model.config.use_cache = False
        self.budget = CPU_BUDGET if device.type == "cpu" else GPU_BUDGET
        self.depth: int = model.config.num_hidden_layers
        stacks = [part for part in model.modules() if isinstance(part, nn.ModuleList) and len(part) == self.depth]
        if not stacks:
            raise ValueError(f"A {model.config.model_type} model has no plain stack of layers to read from.")
        self.blocks = stacks[0]
        # RoBERTa numbers its positions from just past the padding index.
        table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
        reserved = 0 if getattr(table, "padding_idx", None) is None else table.padding_idx + 1  # type: ignore[union-attr]
        self.aligner = Aligner(tokenizer, getattr(model.config, "max_position_embeddings", 512) - reserved)
        self._padding = tokenizer.pad_token_id or 0
        pack_linear_layers(model)

    def _inputs(self, batch: Sequence[Window]) -> dict[str, torch.Tensor]:
        lengths = np.array([len(window.ids) for window in batch])
        positions = np.arange(lengths.max())
        mask = positions < lengths[:, None]  # [window, piece]
        ids = np.full(mask.shape, self._padding)
        ids[mask] = np.concatenate([window.ids for window in batch])
        inputs = {"input_ids": ids, "attention_mask": mask}
        if batch[0].second_segment and getattr(self.model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = positions >= np.array([[window.second_segment] for window in batch])
        return {name: torch.as_tensor(array, device=self.device).long() for name, array in inputs.items()}

    def _rounded(self, values: torch.Tensor) -> np.ndarray:
        # In the working precision, as the cache stores it. NumPy has no bfloat16, so that travels as its bits.
        values = values.to(self.dtype).cpu()
        return (values.view(torch.uint16) if self.dtype == torch.bfloat16 else values).numpy()

    @torch.inference_mode()
    def vectors(self, batch: Sequence[Window], layers: Sequence[int], pooling: str) -> dict[int, np.ndarray]:
        """For each layer, the batch's pooled spans [row, dim]."""
        inputs = self._inputs(batch)
        length = inputs["input_ids"].shape[1]
        start, stop = np.concatenate([window.spans[:, 0] + i * length for i, window in enumerate(batch)]).T
        start, stop = {"mean": (start, stop), "first": (start, start + 1), "last": (stop - 1, stop)}[pooling]
        offsets = np.cumsum(stop - start) - (stop - start)
        pieces = np.repeat(start - offsets, stop - start) + np.arange((stop - start).sum())
        bags = [torch.as_tensor(array, device=self.device) for array in (pieces, offsets)]
        found: dict[int, np.ndarray] = {}

        def keep(layer: int, hidden: torch.Tensor) -> None:  # hidden: [window, piece, dim]
            flat = hidden.flatten(0, 1).float()
            found[layer] = self._rounded(nn.functional.embedding_bag(bags[0], flat, bags[1], mode="mean"))

        def before_block(layer: int, _block: nn.Module, args: tuple, kwargs: dict) -> None:
            keep(layer, args[0] if args else kwargs["hidden_states"])
            if layer == max(layers):
                raise _Finished

        with ExitStack() as hooks, suppress(_Finished):
            for layer in set(layers) - {self.depth}:
                hook = partial(before_block, layer)
                hooks.callback(self.blocks[layer].register_forward_pre_hook(hook, with_kwargs=True).remove)
            keep(self.depth, self.model(**inputs).last_hidden_state)
        return found

    @torch.inference_mode()
    def attention(self, batch: Sequence[Window]) -> np.ndarray:
        """The batch's pairs [row, layers * heads]."""
        kernel = self.model.config._attn_implementation
        self.model.set_attn_implementation("eager")  # fused kernels never form the weights
        try:
            layers = self.model(**self._inputs(batch), output_attentions=True).attentions
        finally:
            self.model.set_attn_implementation(kernel)
        rows = []
        for index, window in enumerate(batch):
            weights = torch.cat([layer[index] for layer in layers]).float()  # [layer * head, from, to]
            words, which = np.unique(window.spans.reshape(-1, 2), axis=0, return_inverse=True)
            positions = np.arange(weights.shape[-1])
            inside = (positions >= words[:, :1]) & (positions < words[:, 1:])  # [word, piece]
            total = torch.as_tensor(inside, dtype=torch.float32, device=self.device)
            between = (total / total.sum(1, keepdim=True)) @ weights @ total.T  # [layer * head, word, word]
            attending, attended = which.reshape(-1, 2).T
            rows.append(between[:, attending, attended].T)
        return self._rounded(torch.cat(rows).contiguous())
