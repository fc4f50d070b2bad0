"""Where torch computes and in what precision, coping with too little memory, and handing work to a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from typing import Any

import torch

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}

# Only CUDA's allocator has an exception of its own. The others, and cuBLAS, say it in words.
_NO_MEMORY = (
    "out of memory",
    "can't allocate memory",
    "not enough memory",
    "CUBLAS_STATUS_ALLOC_FAILED",
    "Invalid buffer size",
)


def choose_device(device: str = "auto") -> torch.device:
    """The device that was named or, for "auto", CUDA, then Apple's MPS, then the CPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available = [kind for kind, there in present.items() if there]
    if device == "auto":
        return torch.device(available[0])
    if str(device).partition(":")[0] not in available:
        raise ValueError(f"Device {device!r} is not available here. Choose auto or {' or '.join(available)}.")
    try:
        return torch.device(device)
    except RuntimeError:
        raise ValueError(f"{device!r} names no device. Write it as 'cuda' or 'cuda:0'.") from None


def _cpu_has_bfloat16() -> bool:
    with suppress(AttributeError, RuntimeError, TypeError):  # the call is private to torch, and may change or go
        return bool(torch.cpu._is_avx512_bf16_supported())
    return False


def choose_precision(precision: str, device: torch.device) -> str:
    """The precision that was named or, for "auto", the fastest on this hardware."""
    if precision in DTYPES:
        return precision
    if precision != "auto":
        raise ValueError(f"precision must be 'auto', 'float32' or 'bfloat16', not {precision!r}.")
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # Emulated bfloat16 is slower than float32.
        native = device.type == "cpu" and _cpu_has_bfloat16()
    return "bfloat16" if native else "float32"


def in_parts[T](work: Callable[[slice], T], count: int, restart: Callable[[], None] = lambda: None) -> list[T]:
    """Run `work` on a batch of `count` items: whole if memory allows, or else in halves, quarters and so on.

    `restart` runs before each attempt.
    """
    size = count
    while True:
        restart()
        try:
            return [work(slice(start, min(start + size, count))) for start in range(0, count, size)]
        except (MemoryError, RuntimeError) as error:
            worded = any(words in str(error) for words in _NO_MEMORY)
            if not worded and not isinstance(error, MemoryError | torch.OutOfMemoryError):
                raise
            if size == 1:
                raise MemoryError("Even one sentence does not fit in memory. Try a smaller model.") from error
        size = -(-size // 2)


def mean_gradient(
    optimiser: torch.optim.Optimizer, losses: Callable[[slice], Iterable[torch.Tensor]], count: int
) -> torch.Tensor:
    """Set the gradient of the sum of `losses`, each a mean over a batch of `count`. Returns their values [loss]."""

    @torch.enable_grad()  # the caller may have switched gradients off
    def work(part: slice) -> torch.Tensor:
        values = torch.stack(list(losses(part))) * ((part.stop - part.start) / count)
        values.sum().backward()
        return values.detach()

    return torch.stack(in_parts(work, count, optimiser.zero_grad)).sum(0)


def run_jobs(scheduler: Any, work: Callable[..., None], jobs: Sequence[tuple]) -> Iterator[None]:
    """Run `work(*job)` for each job, and yield as each ends. Dask gives a dead worker's jobs to the others."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError
    except ImportError:
        raise ImportError("A scheduler needs Dask: pip install 'bert-geometry[cluster]'.") from None
    with ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str):
            try:
                client = stack.enter_context(Client(scheduler, set_as_default=False))
            except OSError:
                raise OSError(f"No Dask scheduler answers at {scheduler}.") from None
        try:
            futures = [client.submit(work, *job, pure=False) for job in jobs]
            stack.callback(_cancel, client, futures)
            for future in as_completed(futures, loop=client.loop):
                yield future.result()
        except KilledWorker:
            raise OSError("Several workers died on the same shard. Give each more memory, and run again.") from None
        except (CancelledError, ClosedClientError, CommClosedError):
            raise OSError("The Dask scheduler was lost. Start it and run again. Finished work is kept.") from None


def _cancel(client: Any, futures: list[Any]) -> None:
    if client.status == "running":
        with suppress(OSError):  # the scheduler may be gone
            client.cancel(futures)
