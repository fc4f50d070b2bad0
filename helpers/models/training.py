"""A training loop that saves checkpoints and resumes where it stopped."""

import copy
import gc
import json
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load, save_file

from helpers.cache import fingerprint, lock, writing_to
from helpers.devices import choose_device, choose_precision, in_parts, mean_gradient
from helpers.models.checkpoints import Checkpoint, has_hooks, quiet_transformers, structure
from helpers.paths import cache_dir
from helpers.progress import progress
from helpers.settings import COUNT, POSITIVE, SEED, check_settings

TRAINING_FORMAT = 1  # of the files and of the recipe

_CHECKSUMS, _OPTIMISER = "training/checksums.json", "training/optimiser.safetensors"
_RULES = {"steps": COUNT, "batch_size": COUNT, "learning_rate": POSITIVE, "seed": SEED}

type Examples = dict[str, np.ndarray]  # each [example] or [example, piece]; attention_mask is among them
type Step = Callable[[Any, dict[str, torch.Tensor]], dict[str, torch.Tensor]]  # a model and a batch, to named tensors


@dataclass(frozen=True)
class Training:
    """The saved models by step, each a folder that `Encoder` loads, and every step's losses."""

    checkpoints: dict[int, Path]
    losses: pd.DataFrame

    @property
    def final(self) -> Path:
        """The folder of the last step's model."""
        return self.checkpoints[max(self.checkpoints)]


def _forward(step: Step, model: Any, examples: Examples, rows: np.ndarray, part: slice) -> dict[str, torch.Tensor]:
    device, rows = model.device, rows[part]
    length = examples["attention_mask"][rows].sum(axis=1).max()
    arrays = {name: array[rows, :length] if array.ndim == 2 else array[rows] for name, array in examples.items()}
    batch = {name: torch.as_tensor(array, device=device).long() for name, array in arrays.items()}
    with torch.autocast(device.type, torch.bfloat16, enabled=choose_precision("auto", device) == "bfloat16"):
        return step(model, batch)


def _check(examples: Examples, **settings: Any) -> None:
    check_settings(_RULES, settings)
    sizes = {len(array) for array in examples.values()}
    if "attention_mask" not in examples or len(sizes) != 1 or 0 in sizes:
        raise ValueError("examples must include an attention_mask, and every array must have one row per example.")


# Not in inference mode, not even the caller's: weights that were moved in it could never be trained again.
@torch.inference_mode(False)
@torch.no_grad()
def evaluate(model: Any, examples: Examples, step: Step, *, batch_size: int = 32) -> dict[str, np.ndarray]:
    """Run a model over examples, on the fastest device. The model is left as it was.

    Parameters
    ----------
    model : transformers model
    examples : dict of arrays [example] or [example, piece]
        `attention_mask` is among them, and the padding is on the right.
    step : function
        From the model and a batch of `examples`, as tensors, to a dictionary of tensors [example, ...].
    batch_size : int

    Returns
    -------
    dict of float32 arrays [example, ...]
        What `step` returned, in the examples' order.
    """
    _check(examples, batch_size=batch_size)
    order = np.argsort(examples["attention_mask"].sum(axis=1), kind="stable")
    was_training, device = model.training, model.device
    model.eval().to(choose_device())
    try:
        batches = np.split(order, range(batch_size, len(order), batch_size))
        parts = []
        for rows in progress(batches, "Scoring"):
            parts += in_parts(partial(_forward, step, model, examples, rows), len(rows))
    finally:
        model.train(was_training).to(device)
    return {name: torch.cat([p[name] for p in parts]).float().cpu().numpy()[np.argsort(order)] for name in parts[0]}


def _backward(step: Step, model: Any, examples: Examples, rows: np.ndarray, optimiser: Any) -> dict[str, float]:
    names: list[str] = []

    def losses(part: slice) -> Iterable[torch.Tensor]:
        found = _forward(step, model, examples, rows, part)
        names[:] = found
        return found.values()

    values = mean_gradient(optimiser, losses, len(rows))
    return dict(zip(names, values.tolist(), strict=True))


def _plan(lengths: np.ndarray, steps: int, batch_size: int, seed: int) -> list[np.ndarray]:
    """Each step's rows. Within a shuffled run of 16 batches, like lengths go together, to save padding."""
    rng, plan = np.random.default_rng(seed), list[np.ndarray]()
    while len(plan) < steps:
        order = rng.permutation(len(lengths))
        order = order[np.lexsort((lengths[order], np.arange(len(order)) // (16 * batch_size)))]
        batches = np.split(order, range(batch_size, len(order), batch_size))
        plan += [batches[index] for index in rng.permutation(len(batches))]
    return plan[:steps]


def _optimiser(model: Any, learning_rate: float) -> torch.optim.Optimizer:
    groups = [  # biases and layer norms do not decay
        {"params": [w for w in model.parameters() if (w.ndim > 1) == decays], "weight_decay": 0.01 * decays}
        for decays in (True, False)
    ]
    for group in groups:
        group["initial_lr"] = learning_rate
    return torch.optim.AdamW(groups, learning_rate, eps=1e-6, fused=True)


def _descend(
    step: Step, model: Any, examples: Examples, optimiser: Any, remaining: range, batch_size: int, seed: int
) -> Iterator[dict[str, float]]:
    """Take the remaining steps, yielding the losses of each."""
    from transformers import get_linear_schedule_with_warmup

    steps = remaining.stop
    schedule = get_linear_schedule_with_warmup(optimiser, steps // 10, steps, last_epoch=remaining.start - 1)
    plan = _plan(examples["attention_mask"].sum(axis=1), steps, batch_size, seed)
    for index in remaining:
        torch.manual_seed(seed * 1_000_003 + index + 1)  # so a resumed run drops out the same units
        losses = _backward(step, model, examples, plan[index], optimiser)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        yield losses


def _save(folder: Path, model: Any, tokenizer: Any, optimiser: Any, losses: list[dict[str, float]]) -> None:
    root = folder.parent
    with writing_to(root), tempfile.TemporaryDirectory(dir=root, prefix=".partial") as scratch, quiet_transformers():
        made = Path(scratch, "model")
        model.save_pretrained(made)
        tokenizer.save_pretrained(made)
        # In a folder of their own, these are no part of the model's identity.
        (made / "training").mkdir()
        (made / "training/losses.json").write_text(json.dumps({"format": TRAINING_FORMAT, "losses": losses}))
        if optimiser:
            state = optimiser.state_dict()["state"]
            moments = {f"{index}.{name}": value for index, own in state.items() for name, value in own.items()}
            save_file(moments, made / _OPTIMISER)
        files = [file for file in sorted(made.rglob("*")) if file.is_file()]
        checksums = {file.relative_to(made).as_posix(): fingerprint(file) for file in files}
        (made / _CHECKSUMS).write_text(json.dumps({"format": TRAINING_FORMAT, "files": checksums}))
        for file in files:  # safetensors lets only its owner read what it writes
            shutil.copymode(made / _CHECKSUMS, file)
        made.rename(folder)


def _is_whole(folder: Path, *, resumed: bool) -> bool:
    """Whether the files are as they were saved. Only a step to be resumed needs the optimiser's state."""
    try:
        checksums = json.loads((folder / _CHECKSUMS).read_bytes())["files"]
        needed = [name for name in checksums if resumed or name != _OPTIMISER]
        return bool(needed) and all(fingerprint(folder / name) == checksums[name] for name in needed)
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _saved_steps(root: Path) -> list[int]:
    return [int(folder.name[5:]) for folder in root.glob("step-*") if folder.name[5:].isdecimal()]


def _last_step(root: Path, kept: Sequence[int]) -> int | None:
    """The step that an earlier call reached, if any."""
    last = max(_saved_steps(root), default=None)
    if last is None:
        return None
    for at in {last, *(at for at in kept if at < last)}:
        if not _is_whole(root / f"step-{at}", resumed=at == last < kept[-1]):
            raise OSError(f"Step {at} of the model in {root} is damaged or was edited. Delete it to train again.")
    return last


def _stored_losses(folder: Path) -> list[dict[str, float]]:
    return json.loads((folder / "training/losses.json").read_bytes())["losses"]


def _restore(folder: Path, model: Any, optimiser: Any) -> None:
    """Load a checkpoint and leave no file mapped, or Windows would refuse to delete the folder later."""
    model.load_state_dict(Checkpoint(folder).load(type(model).__name__).state_dict())
    gc.collect()
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in load((folder / _OPTIMISER).read_bytes()).items():
        index, name = key.split(".")
        state.setdefault(int(index), {})[name] = value
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


@torch.inference_mode(False)
def train(
    model: Any,
    tokenizer: Any,
    examples: Examples,
    step: Step,
    *,
    steps: int,
    learning_rate: float,
    batch_size: int = 32,
    keep: Sequence[int] = (),
    seed: int = 0,
    key: str | None = None,
) -> Training:
    """Train a copy of a model with BERT's own recipe, and save it under the cache's `models/`.

    The recipe is AdamW, clipped gradients, and a rate that rises for a tenth of the steps and then falls to zero.

    Parameters
    ----------
    model, tokenizer : as `load_model` gives them
    examples : dict of arrays [example] or [example, piece]
        `attention_mask` is among them, and the padding is on the right.
    step : function
        From the model and a batch of `examples`, as tensors, to a dictionary of losses. Their sum is minimised.
    steps, learning_rate, batch_size, seed
    keep : list of int
        The steps whose models are kept, besides the last. Step 0 is the start.
    key : str, optional
        A name for your own code in `step` and in the model, such as `inspect.getsource(step)`. A call with the same
        key, weights, examples and settings resumes where the last one stopped, or returns at once if that finished.
        Without a key, every call trains anew.

    Returns
    -------
    Training
        `checkpoints`, `final` and `losses`.
    """
    _check(examples, steps=steps, batch_size=batch_size, learning_rate=learning_rate, seed=seed)
    if not all(at in range(steps + 1) for at in keep):
        raise ValueError(f"keep must name steps from 0 to {steps}, not {list(keep)}.")
    kept, device = sorted({*map(int, keep), steps}), choose_device()
    weights = [fingerprint(value.float().cpu().numpy()) for value in model.state_dict().values()]
    start = [weights, model.config.to_json_string(), structure(model), has_hooks(model)]
    recipe = [steps, learning_rate, batch_size, kept, seed, choose_precision("auto", device)]
    name = uuid.uuid4().hex if key is None else fingerprint(TRAINING_FORMAT, key, start, examples, recipe)
    root = cache_dir() / "models" / name
    result = {at: root / f"step-{at}" for at in kept}
    with lock(root), torch.random.fork_rng():
        root.mkdir(exist_ok=True)
        saved = _last_step(root, kept)
        if saved == steps:
            return Training(result, pd.DataFrame(_stored_losses(result[steps]), index=range(1, steps + 1)))
        model = copy.deepcopy(model).to(device).train().requires_grad_(True)
        optimiser = _optimiser(model, learning_rate)
        losses: list[dict[str, float]] = []
        if saved is not None:
            _restore(root / f"step-{saved}", model, optimiser)
            losses = _stored_losses(root / f"step-{saved}")
        elif 0 in kept:
            _save(result[0], model, tokenizer, optimiser, losses)
        updates = _descend(step, model, examples, optimiser, range(len(losses), steps), batch_size, seed)
        for loss in progress(updates, "Training", initial=len(losses), total=steps):
            losses.append(loss)
            if (done := len(losses)) in kept or done % -(-steps // 10) == 0:
                _save(root / f"step-{done}", model, tokenizer, optimiser if done < steps else None, losses)
                _prune(root, done, kept)
    return Training(result, pd.DataFrame(losses, index=range(1, steps + 1)))


def _prune(root: Path, newest: int, kept: Sequence[int]) -> None:
    """Delete what only served to resume an earlier step, and what a killed run left half saved."""
    for at in set(_saved_steps(root)) - {newest}:
        if at in kept:
            (root / f"step-{at}" / _OPTIMISER).unlink(missing_ok=True)
        else:
            shutil.rmtree(root / f"step-{at}")
    for scratch in root.glob(".partial*"):
        shutil.rmtree(scratch)
