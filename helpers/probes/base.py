"""What every probe shares: checking its settings, saving, loading, and fitting through the cache."""

import inspect
import json
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from helpers.cache import atomic, fingerprint, is_ours, package_fingerprint, trim, used
from helpers.paths import cache_dir
from helpers.settings import Rule, check_settings

PROBE_FORMAT = 1


def _storable(array: Any) -> np.ndarray:
    array = np.asarray(array)
    return array.astype(str) if array.dtype == object else array  # objects would need pickle


def _write(path: Path, probe: "Probe", settings: dict[str, Any]) -> None:
    header = {"format": PROBE_FORMAT, "class": type(probe).__name__, "settings": settings}
    state: dict[str, Any] = {name: _storable(value) for name, value in vars(probe).items() if name.endswith("_")}
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, header=json.dumps(header, default=np.generic.item), **state)


def _kinds(cls: type) -> dict[str, type]:
    """A class and all its subclasses, by name."""
    return {name: kind for sub in cls.__subclasses__() for name, kind in _kinds(sub).items()} | {cls.__name__: cls}


def _read(path: Path, cls: type) -> tuple[dict[str, Any], dict[str, Any]]:
    """A saved probe's header, and what it learned."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            state = {name: value if value.ndim else value.item() for name, value in archive.items()}
        header = json.loads(state.pop("header"))
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is damaged, or is not a saved probe.") from None
    if header["format"] > PROBE_FORMAT:
        raise ValueError(f"{path} has format {header['format']}, which needs a newer bert-geometry.")
    if header["class"] not in _kinds(cls):
        raise ValueError(f"{path} holds a {header['class']}, not a {cls.__name__}.")
    return header, state


def identity(encoder: Any) -> str:
    """Identify an encoder's model by its weights' revision, or else its name. Edits and hooks do not change this."""
    weights, *changes = str(getattr(encoder, "revision", encoder.name)).split("+")
    return weights + "+normalised" * ("normalised" in changes)


class Probe(BaseEstimator):
    """The base class of the probes. Settings go in the constructor, and what is learned in attributes that end in `_`.

    Attributes
    ----------
    model_, revision_, layers_, pooling_
        Set only if a task fitted the probe: the model's name and identity, the layers that were read (none for all of
        attention), and how a word's pieces were pooled.
    """

    rules: ClassVar[dict[str, Rule]] = {}
    model_: str
    revision_: str
    layers_: np.ndarray
    pooling_: str

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name, including those that a subclass passes on as ``**settings``, as in scikit-learn."""
        settings = super().get_params(deep)
        for cls in type(self).__mro__:
            _, *taken = inspect.signature(cls.__init__).parameters.values()  # type: ignore[misc]
            settings |= {each.name: getattr(self, each.name) for each in taken if each.name in vars(self)}
            if not any(each.kind is each.VAR_KEYWORD for each in taken):
                break
        return settings

    def check(self) -> None:
        """Raise a ValueError if a setting breaks the class's `rules`."""
        check_settings(self.rules, vars(self))

    def check_encoder(self, encoder: Any, layer: int | Iterable[int] | None = None) -> None:
        """Raise a ValueError if a task fitted this probe on another model or layer.

        Parameters
        ----------
        encoder : Encoder
            The model whose vectors the probe is to read.
        layer : int or list of int, optional
            The layer, or the layers whose mean it is to read.
        """
        if not hasattr(self, "revision_"):
            return
        if self.revision_ != (found := identity(encoder)):
            if self.revision_.removesuffix("+normalised") == found.removesuffix("+normalised"):
                how = "through" if len(self.revision_) > len(found) else "without"
                raise ValueError(f"The probe was fitted on {self.model_} {how} `normalised`. Read the model that way.")
            ours, theirs = f"{self.model_} ({self.revision_[:8]})", f"{encoder.name} ({found[:8]})"
            raise ValueError(f"The probe was fitted on {ours}, so it cannot read {theirs}.")
        layers = sorted(self.layers_.tolist())
        asked = layers if layer is None else sorted(map(int, layer if isinstance(layer, Iterable) else [layer]))
        if asked != layers:
            raise ValueError(f"The probe was fitted on the layers {layers}, so it cannot read {asked}.")

    def save(self, path: str | Path) -> None:
        """Write the fitted probe to `path`, as a NumPy `.npz` archive."""
        check_is_fitted(self)
        _write(Path(path), self, self.get_params())

    @classmethod
    def load(cls, path: str | Path, *, encoder: Any = None, layer: int | Iterable[int] | None = None) -> Self:
        """Read a fitted probe that `save` wrote.

        Parameters
        ----------
        path : str or Path
            The file.
        encoder, layer : optional
            The model and layer that the probe is to read. If they are given, `check_encoder` checks them.
        """
        header, state = _read(Path(path), cls)
        probe = _kinds(cls)[header["class"]](**header["settings"])
        vars(probe).update(state)
        if encoder is not None:
            probe.check_encoder(encoder, layer)
        return probe


class LinearProbe(Probe):
    """A probe that learns one `matrix_` [dim, rank]."""

    matrix_: np.ndarray

    def transform(self, vectors: Any) -> np.ndarray:
        """Map `vectors` [word, dim] to points [word, rank] in the probe's space.

        An array does not say which model or layer it is from, so only its width is checked. See `check_encoder`.
        """
        check_is_fitted(self)
        return check_vectors(vectors, dim=len(self.matrix_)) @ self.matrix_


def check_vectors(vectors: Any, rows: int | None = None, dim: int | None = None) -> np.ndarray:
    """Return `vectors` as float32 [row, dim], or raise a ValueError that says what is wrong with them."""
    array = np.asarray(vectors, dtype=np.float32)
    if array.ndim != 2:
        hint = " Encoder.embed gives [layer, word, dim]: pick one layer." if array.ndim == 3 else ""
        raise ValueError(f"Expected an array [row, dim], not one of shape {array.shape}.{hint}")
    if rows is not None and len(array) != rows:
        raise ValueError(f"There are {len(array)} vectors, but the labels are for {rows}.")
    if dim is not None and array.shape[1] != dim:
        raise ValueError(f"The vectors have {array.shape[1]} dimensions, but the probe was fitted on {dim}.")
    if not np.isfinite(array).all():
        raise ValueError("The vectors hold NaN or infinity.")
    return array


def fit_cached[P](probe: P, *data: Any, key: str | None = None, **options: Any) -> P:
    """Fit a probe, or load the result of the same fit from the cache.

    Parameters
    ----------
    probe : object with `fit`
        One of this package's probes is stored under its data, its settings and the package's source. Any other, a
        subclass included, is fitted every time, unless it is a `Probe` and has a `key`.
    *data, **options
        The arguments of `probe.fit`. A fit is stored only if these are arrays, lists, numbers and strings.
    key : str, optional
        A name for your own code in the probe and in its settings. Change it whenever that code changes.

    Returns
    -------
    The same probe, fitted.
    """
    own: Any = probe
    path = _stored_fit(own, data, options, key)
    if path:
        with suppress(FileNotFoundError, ValueError):
            vars(own).update(_read(path, type(own))[1])
            used(path)
            return probe
    own.fit(*data, **options)
    if path:
        settings = own.get_params(deep=False).items()
        _write(path, own, {name: value for name, value in settings if value is None or np.isscalar(value)})
        trim(incoming=path.stat().st_size)
    return probe


def _stored_fit(probe: Any, data: tuple, options: dict[str, Any], key: str | None) -> Path | None:
    """The path of this fit in the cache, or None if it runs the user's own code without a `key`."""
    if not isinstance(probe, Probe) or (key is None and not is_ours(probe)):
        return None
    settings = {name: value for name, value in vars(probe).items() if not name.endswith("_")}
    if key is not None:
        settings = {name: value for name, value in settings.items() if not callable(value)}
    try:
        name = fingerprint(PROBE_FORMAT, type(probe).__name__, package_fingerprint(), key, settings, data, options)
    except TypeError:  # some argument cannot be fingerprinted
        return None
    return cache_dir() / "probes" / f"{name}.npz"
