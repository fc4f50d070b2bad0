"""From the models that a user lists to named encoders, none of which is opened until it is needed."""

import glob
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, cast

from helpers.models.encoder import Encoder
from helpers.paths import user_path

type Model = str | Path | Encoder | Listed
type Models = Model | Iterable[Model] | Mapping[str, Model]


class Listed(NamedTuple):
    """A named model that is not loaded yet. `open` gives its `Encoder`."""

    name: str
    model: str | Path | Encoder
    revision: str | None = None
    step: int | None = None  # of training, for one of a folder's checkpoints

    def open(self) -> Encoder:
        return Encoder(self.model, revision=self.revision) if isinstance(self.model, str | Path) else self.model


def _numbers(folder: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", folder.name)]


def _step(name: str) -> int | None:
    """The number that a name calls its step or checkpoint."""
    found = re.search(r"(?:step|checkpoint|ckpt)s?[-_=]?(\d+)", name, re.IGNORECASE)
    return int(found[1]) if found else None


def _step_of(folder: Path) -> int | None:
    named = _step(folder.name)
    return next(reversed(_numbers(folder)), None) if named is None else named


def _checkpoints(folders: Iterable[Path]) -> list[Listed]:
    """The folders that hold a model, by training step. One without a number, such as "final", comes last."""
    saved = [folder for folder in folders if (folder / "config.json").is_file()]
    saved.sort(key=lambda folder: (not _numbers(folder), _step(folder.name) or 0, _numbers(folder), folder.name))
    return [Listed(f"{folder.resolve().parent.name}/{folder.name}", folder, step=_step_of(folder)) for folder in saved]


def _expand(model: Model) -> list[Listed]:
    if isinstance(model, Listed):
        return [model]
    if not isinstance(model, str | Path):
        needed: list[str] = [] if isinstance(model, Encoder) else ["embed", "n_layers", "name"]
        if lacking := [name for name in needed if not hasattr(model, name)]:
            raise TypeError(
                "A model is a hub name, a folder, or an object with embed, n_layers and name, "
                f"but this {type(model).__name__} has no {lacking[0]}."
            )
        return [Listed(str(model.name), model)]
    folder = user_path(model)
    if folder.is_dir():
        within = _checkpoints(folder.iterdir())
        if within and not (folder / "config.json").is_file():
            return within
        if within:
            hint = f"{model} is read as one model. To compare the checkpoints in it too, name '{Path(model, '*')}'."
            warnings.warn(hint, stacklevel=4)
        return [Listed(str(model), folder)]
    if "*" in str(model):
        if not (matched := _checkpoints(map(Path, glob.glob(str(folder))))):  # noqa: PTH207, as it may be absolute
            raise FileNotFoundError(f"No folder that matches {model} holds a config.json.")
        return matched
    name, _, revision = str(model).partition("@")
    return [Listed(str(model), name, revision or None, _step(revision))]


def list_models(models: Models, *, short: bool = False) -> list[Listed]:
    """The models that `compare` would take, each once and in order. Each has a `name`, and `open()` gives its encoder.

    The keys of a dictionary are the names. `short` drops a hub name's owner, and the path to a folder.
    """
    listed: list[Listed] = []
    if isinstance(models, Mapping):
        for name, model in models.items():
            found = _expand(model)
            listed += [
                each._replace(name=name if len(found) == 1 else f"{name}/{Path(each.name).name}") for each in found
            ]
    else:
        several = isinstance(models, Iterable) and not isinstance(models, str | Listed)
        for model in cast(Iterable[Model], models if several else [models]):
            listed += [each for each in _expand(model) if each not in listed]
    if not listed:
        raise ValueError("Name at least one model.")
    seen = Counter[str]()
    for index, each in enumerate(listed):
        name = each.name
        if short and isinstance(each.model, str):
            name = name.rpartition("/")[2]
        elif short and user_path(name) == each.model:
            name = user_path(name).resolve().name
        seen[name] += 1  # two folders may share a last name
        listed[index] = each._replace(name=name if seen[name] == 1 else f"{name} ({seen[name]})")
    return listed
