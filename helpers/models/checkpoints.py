"""Where a model comes from (the hub, a folder or memory), and what identifies it."""

import copy
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from helpers.cache import fingerprint
from helpers.paths import user_path
from helpers.progress import working

_MODEL_FILES = {".json", ".safetensors", ".bin", ".txt", ".model"}

# Torch has no public way to list hooks. If it renames these, the tests fail, but models still run.
_GLOBAL = [getattr(nn.modules.module, name, {}) for name in ("_global_forward_pre_hooks", "_global_forward_hooks")]


class UnsuitableModelError(ValueError):
    """The model cannot do what is asked of it. A notebook that stops with this is skipped, and the run goes on."""


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide the table of unused heads and the bars; `Checkpoint.load` checks the weights itself.

    The hub's telemetry is off too, since it sends a request even when every file is already here.
    """
    from huggingface_hub import constants
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    silent, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = silent
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


# A model on the hub or in a folder


def _hub_config(name: str | Path, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # A hub name is "model" or "owner/model", so anything else was meant as a folder.
    if isinstance(name, Path) or name.startswith((".", "/", "~")) or name.count("/") > 1 or "\\" in name:
        raise FileNotFoundError(f"There is no folder {name}, so no model can be loaded from it.")
    try:
        # The local copy first: a rerun needs no network and keeps its revision.
        if isinstance(cached := try_to_load_from_cache(name, "config.json", revision=revision), str):
            return Path(cached)
        with quiet_transformers():  # which hides the hub's bars too
            return Path(hf_hub_download(name, "config.json", revision=revision))
    except Exception as error:  # the hub's errors share no base class
        raise OSError(
            f"Cannot get the model {name!r}: there is no such folder, and the model hub gave no config.json. "
            "Check the name, the revision and the network. A gated model needs `hf auth login`, and a PEFT adapter "
            "must be merged into its model."
        ) from error


def _for_text(config: Any, name: str) -> Any:
    if getattr(config, "is_encoder_decoder", False):
        raise ValueError(f"{name} is an encoder-decoder, so choose a model with one stack of layers.")
    if not all(hasattr(config, each) for each in ("vocab_size", "num_hidden_layers", "num_attention_heads")):
        raise ValueError(f"{name} is a {config.model_type} model, and not a transformer for text.")
    return config


def _switch_off_dropout(tokenizer: Any) -> bool:
    """BPE dropout, a setting for training, splits a word differently at every call. Returns whether it was on."""
    splitter: Any = getattr(getattr(tokenizer, "backend_tokenizer", None), "model", None)
    if was_on := bool(getattr(splitter, "dropout", None)):
        splitter.dropout = None
    return was_on


class Checkpoint:
    """A model on the hub or in a folder. Its identity is known without loading it."""

    altered = False  # whether code of the user's runs in it

    def __init__(self, model: str | Path, revision: str | None = None) -> None:
        folder = user_path(model)
        self._options: dict[str, Any] = {"trust_remote_code": False}
        self._folder = folder.resolve() if folder.is_dir() else None
        if self._folder:
            if revision is not None:
                raise ValueError(f"{model} is a folder, which has no revisions.")
            if (folder / "adapter_config.json").is_file():  # without peft, transformers would ignore it
                raise ValueError(
                    f"{model} is a PEFT adapter and not a whole model, so load it with peft, call merge_and_unload(), "
                    "and pass the result to Encoder.from_model or save it in a folder of its own."
                )
            config = self._folder / "config.json"
            if not config.is_file():
                raise FileNotFoundError(f"{model} holds no config.json. Save the model with save_pretrained.")
            self.name, self._location = self._folder.name, str(self._folder)
            self._stamps = self._file_stamps()
            self.identity = fingerprint([(file.name, file) for file in self._stamps])
        else:
            config = _hub_config(model, revision)
            self.name = self._location = str(model)
            self.identity = self._options["revision"] = config.parent.name  # the snapshot's commit
        self._files = config.parent
        self.address = self._location, self._options.get("revision")  # for a worker to load the same
        try:
            dict(json.loads(config.read_bytes()))
        except (TypeError, ValueError):
            raise ValueError(f"{config} is damaged: it does not hold a JSON object.") from None

    def _file_stamps(self) -> dict[Path, tuple[int, int]]:
        files = sorted(self._folder.iterdir()) if self._folder else []
        return {
            file: (file.stat().st_size, file.stat().st_mtime_ns)
            for file in files
            if file.suffix in _MODEL_FILES and file.is_file()
        }

    def _has_vocabulary(self, tokenizer: Any) -> bool:
        """Whether its files are all here. Transformers makes a tokenizer of whichever it finds."""
        from huggingface_hub import try_to_load_from_cache

        others = [name for key, name in tokenizer.vocab_files_names.items() if key != "tokenizer_file"]
        # A file also counts if the hub has said that the model has none of that name.
        settled = all(try_to_load_from_cache(self.name, name, revision=self.identity) for name in others)
        whole = settled or (self._files / "tokenizer.json").is_file()
        return whole and len(tokenizer) > len(tokenizer.all_special_ids)

    def _from_pretrained(self, loader: str, **options: Any) -> Any:
        if self._folder and self._file_stamps() != self._stamps:
            # The new weights' values would be cached under the old weights' key.
            raise OSError(f"The files of {self.name} changed after this encoder was made. Make a new one.")
        # For weights in a .bin file, transformers would ask the hub to convert them, even with local_files_only.
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
        with working(f"Loading {self.name}"), quiet_transformers():
            import transformers

            load = partial(getattr(transformers, loader).from_pretrained, self._location, **self._options, **options)
            if not self._folder:
                # What has been downloaded loads with no request, since a network may accept one and never answer.
                with suppress(Exception):  # a missing file has no one kind of error
                    found = load(local_files_only=True)
                    if loader != "AutoTokenizer" or self._has_vocabulary(found):
                        return found
            try:
                return load()
            except ValueError as error:
                if "trust_remote_code" in str(error):
                    raise ValueError(f"{self.name} needs code from its own repository, which is never run.") from error
                if "tiktoken" in str(error):  # which transformers tries last, and then recommends
                    raise ValueError(
                        f"{self.name} has no tokenizer.json, so add one or, if its vocabulary is a .model file, "
                        "run `pip install sentencepiece protobuf`."
                    ) from error
                raise
            except (OSError, SafetensorError) as error:
                check = "Its files are missing or damaged" if self._folder else "Check the network and the name"
                raise OSError(f"Cannot load {self.name}. {check}: {str(error).splitlines()[0]}") from error

    @cached_property
    def config(self) -> Any:
        return _for_text(self._from_pretrained("AutoConfig"), self.name)

    def _loses_case(self, tokenizer: Any) -> bool:
        """Whether it lowers the case only because no file says otherwise, though its vocabulary is a cased one."""
        settings = self._files / "tokenizer_config.json"
        if not getattr(tokenizer, "do_lower_case", False):
            return False
        if settings.is_file() and "do_lower_case" in settings.read_text("utf-8"):
            return False
        return sum(piece.istitle() for piece in tokenizer.get_vocab()) > len(tokenizer) / 100

    @cached_property
    def _tokenizer(self) -> tuple[Any, bool]:
        tokenizer = self._from_pretrained("AutoTokenizer")
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise FileNotFoundError(f"{self.name} has no vocabulary. Save the tokenizer beside the model.")
        if cased := self._loses_case(tokenizer):
            tokenizer = self._from_pretrained("AutoTokenizer", do_lower_case=False)
        return tokenizer, _switch_off_dropout(tokenizer) or cased

    @property
    def tokenizer(self) -> Any:
        return self._tokenizer[0]

    @property
    def repaired(self) -> bool:
        """Whether `tokenizer` splits text differently from the one that transformers loads from the same files."""
        return self._tokenizer[1]

    def load(self, loader: str = "AutoModel", *, new_head: bool = False, **options: Any) -> Any:
        """The model in float32, through the transformers class named `loader`."""
        model, report = self._from_pretrained(loader, dtype=torch.float32, output_loading_info=True, **options)
        missing = sorted(key for key in report["missing_keys"] if "pooler" not in key)
        if new_head:
            missing = [key for key in missing if key.startswith(model.base_model_prefix)]
        if missing:
            raise ValueError(f"{self.name} lacks {len(missing)} weights that it needs, such as {missing[0]}.")
        return model

    def for_inference(self, *, eager: bool) -> Any:
        """A model that the caller may change. With `eager`, its attention uses no fused kernel."""
        return self.load(attn_implementation="eager") if eager else self.load()

    def with_head(self) -> Any:
        """Likewise, the model with its head that predicts words; or None if it has none."""
        from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

        masked = type(self.config) in MODEL_FOR_MASKED_LM_MAPPING and not getattr(self.config, "is_decoder", False)
        if not masked and type(self.config) not in MODEL_FOR_CAUSAL_LM_MAPPING:
            return None
        loader = "AutoModelForMaskedLM" if masked else "AutoModelForCausalLM"
        model, report = self._from_pretrained(loader, dtype=torch.float32, output_loading_info=True)
        # Transformers makes up the weights that it does not find.
        return None if any("pooler" not in key for key in report["missing_keys"]) else model


@torch.inference_mode(False)  # weights made in inference mode could never be trained
def load_model(
    model: str | Path, kind: str = "AutoModel", *, seed: int | None = None, **options: Any
) -> tuple[Any, Any]:
    """A transformers model in float32, and its tokenizer. Once downloaded, they load with no request to the hub.

    Parameters
    ----------
    model : str or Path
        A hub name or a folder.
    kind : str
        The name of a transformers class, such as "AutoModelForMaskedLM".
    seed : int, optional
        Draws a new head where the checkpoint lacks one. Without it, a missing head is an error.
    **options
        For `from_pretrained`, such as `num_labels=2`.

    Returns
    -------
    model, tokenizer
    """
    checkpoint = Checkpoint(model)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed or 0)
        return checkpoint.load(kind, new_head=seed is not None, **options), checkpoint.tokenizer


# A model in memory. A user's hooks, layers and patched methods may read anything and count on any shape, so they see
# one sentence at a time, and nothing that they touch is cached.


def _tables(model: nn.Module) -> list[Any]:
    return [table for module in model.modules() for table in (module._forward_pre_hooks, module._forward_hooks)]


def _package(code: Any) -> str:
    """Where a function, class or other callable was written."""
    if isinstance(code, partial):
        return _package(code.func)
    # functools.wraps copies __module__, but not the globals.
    home = getattr(code, "__globals__", {}).get("__name__") or getattr(code, "__module__", None) or ""
    return home.partition(".")[0]


def _is_users(code: Any) -> bool:
    return _package(code) not in ("torch", "transformers")


def has_global_hooks() -> bool:
    return any(_GLOBAL)


def has_hooks(model: nn.Module) -> bool:
    """Transformers' own hooks, which only record its outputs, do not count."""
    return any(_package(hook) != "transformers" for table in _tables(model) for hook in table.values())


def _has_own_attention(model: Any) -> bool:
    """Whether it attends by a function that the user gave to transformers' `AttentionInterface`."""
    from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

    function = ALL_ATTENTION_FUNCTIONS.get(model.config._attn_implementation)
    return function is not None and _is_users(function)


def _has_own_layers(model: nn.Module) -> bool:
    """Whether any layer is of a class from elsewhere, has been patched, or attends in the user's own way."""
    for module in model.modules():
        patches = [value for value in vars(module).values() if isinstance(value, FunctionType | MethodType | partial)]
        if "forward" in vars(module) or any(map(_is_users, [type(module), type(module).forward, *patches])):
            return True
    return _has_own_attention(model)


@contextmanager
def without_hooks(model: nn.Module) -> Iterator[None]:
    """Set the user's hooks aside, the global ones too, so that they see only the user's sentences."""
    tables = [*_GLOBAL, *_tables(model)]
    aside = [
        {key: table.pop(key) for key, hook in list(table.items()) if index < len(_GLOBAL) or _is_users(hook)}
        for index, table in enumerate(tables)
    ]
    try:
        yield
    finally:
        for table, hooks in zip(tables, aside, strict=True):
            for key, hook in reversed(hooks.items()):
                table[key] = hook
                table.move_to_end(key, last=False)


def copy_model(model: nn.Module, *, share_weights: bool = False) -> Any:
    """A copy that calls the very same hooks, so that one which records still records for its owner."""
    modules = list(model.modules())
    hooks = [hook for table in _tables(model) for hook in table.values()]
    memo: dict[int, Any] = {id(hook): hook for hook in hooks if getattr(hook, "__self__", None) not in modules}
    for value in (value for module in modules for value in vars(module).values()):
        if isinstance(value, torch.Tensor) and not value.is_leaf:  # as pruning leaves, and deepcopy refuses
            memo[id(value)] = value.detach().clone()
    if share_weights:
        memo |= {id(weight): nn.Parameter(weight.data, requires_grad=False) for weight in model.parameters()}
    copied = copy.deepcopy(model, memo)
    # Transformers records a layer's output by a hook too, which must come after those that change it.
    for table in _tables(copied):
        for key in [key for key, hook in table.items() if _package(hook) == "transformers"]:
            table.move_to_end(key)
    return copied


def _base(model: Any) -> Any:
    """The stack of layers, out of its head and any wrapper."""
    if getattr(getattr(model, "active_peft_config", None), "is_prompt_learning", False):
        raise ValueError("This PEFT adapter adds pieces to the input, which an encoder cannot do.")
    while model.base_model is not model:
        if model._forward_pre_hooks:
            raise ValueError("Only model.base_model is run, so register the pre-hook on that and not around it.")
        model = model.base_model
    return model


def _rules(tokenizer: Any) -> Any:
    """All that decides how a tokenizer splits."""
    if hasattr(tokenizer, "backend_tokenizer"):
        return json.loads(tokenizer.backend_tokenizer.to_str()) | {"padding": None, "truncation": None}
    with tempfile.TemporaryDirectory() as folder:  # one that is written in Python keeps its rules in files
        tokenizer.save_pretrained(folder)
        files = [(file.name, file) for file in sorted(Path(folder).iterdir()) if file.is_file()]
        return fingerprint(type(tokenizer).__name__, tokenizer.get_vocab(), files)


def structure(model: Any) -> list[Any]:
    """What an edit can change besides the weights: each layer's class, its settings and its buffers."""

    def settings(module: Any) -> dict[str, Any]:
        public = {name: value for name, value in vars(module).items() if name[0] != "_" and name != "training"}
        plain = {name: value for name, value in public.items() if isinstance(value, int | float | str)}
        tensors = {name: value for name, value in public.items() if isinstance(value, torch.Tensor)}
        tensors |= dict(module.named_buffers(recurse=False))
        functions = {name: value.__name__ for name, value in public.items() if hasattr(value, "__name__")}
        return plain | functions | {name: value.detach().float().cpu().numpy() for name, value in tensors.items()}

    return [(name, type(module).__name__, settings(module)) for name, module in model.named_modules()]


class LoadedCheckpoint:
    """A snapshot of a model in memory, which its owner may go on training. A `fresh` one has no other owner."""

    repaired = False  # its identity covers the tokenizer as it is used

    @torch.inference_mode(False)
    def __init__(self, model: Any, tokenizer: Any, *, fresh: bool = False) -> None:
        self.name = f"loaded-{model.config.model_type}"
        _for_text(model.config, self.name)
        self._model = (model if fresh else copy_model(_base(model))).cpu()
        self.config, self.tokenizer = self._model.config, copy.deepcopy(tokenizer)
        _switch_off_dropout(self.tokenizer)
        own_layers = _has_own_layers(self._model)
        self.altered = own_layers or has_hooks(self._model)
        settings = {key: value for key, value in self.config.to_dict().items() if not key.startswith("_")}
        weights = [(name, fingerprint(value.float().numpy())) for name, value in self._model.state_dict().items()]
        parts = [json.dumps(settings, default=str), _rules(self.tokenizer), tokenizer.model_max_length, weights]
        if own_layers:  # the check runs these, so not even its finding is shared
            parts.append(uuid.uuid4().hex)
        elif not fresh:
            parts.append(structure(self._model))
        self.identity = fingerprint(*parts)
        predicts_words = getattr(model, "get_output_embeddings", lambda: None)() is not None
        self._whole = copy_model(model).cpu() if predicts_words else None

    def for_inference(self, *, eager: bool) -> Any:
        """A model that the caller may change. With `eager`, its attention uses no fused kernel."""
        model = copy_model(self._model, share_weights=True)
        if eager and not _has_own_attention(model):
            model.config._attn_implementation = "eager"  # `set_attn_implementation` passes over older architectures
        return model

    def with_head(self) -> Any:
        """Likewise, the model with its head that predicts words; or None if it has none."""
        return None if self._whole is None else copy_model(self._whole, share_weights=True).float()


type AnyCheckpoint = Checkpoint | LoadedCheckpoint
