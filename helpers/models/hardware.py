"""Choosing a device and a precision, and the fast matrix product on a CPU."""

import platform

import torch
from torch import nn

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def choose_device(device: str = "auto") -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available = [kind for kind, there in present.items() if there]
    if device == "auto":
        return torch.device(available[0])
    if str(device).partition(":")[0] not in available:
        raise ValueError(f"Device {device!r} is not available here. Choose auto or {' or '.join(available)}.")
    return torch.device(device)


def choose_precision(precision: str, device: torch.device) -> str:
    if precision in DTYPES:
        return precision
    if precision != "auto":
        raise ValueError(f"precision must be 'auto', 'float32' or 'bfloat16', not {precision!r}.")
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # Emulated bfloat16 is slower than float32.
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


class _PackedLinear(nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, instead of at every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias  # some models read these directly
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 1024)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


def pack_linear_layers(model: nn.Module) -> None:
    """Swap in oneDNN's product, for inference on x86. Elsewhere the model stays as it is."""
    weight = next(model.parameters())
    if weight.device.type != "cpu" or platform.machine().lower() not in ("x86_64", "amd64"):
        return
    try:
        # These operators are private to torch, and refuse bfloat16 on older processors.
        trial = nn.utils.skip_init(nn.Linear, 8, 8, dtype=weight.dtype).requires_grad_(False)
        _PackedLinear(trial)(torch.ones(1, 8, dtype=weight.dtype))
    except (AttributeError, RuntimeError):
        return
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear:
                setattr(parent, name, _PackedLinear(child))
