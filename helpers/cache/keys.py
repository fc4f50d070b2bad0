"""Cache keys: fingerprints of arrays, files and the package's own source."""

import hashlib
import json
import re
from functools import cache
from inspect import isfunction
from pathlib import Path
from typing import Any

import numpy as np

ANY_KEY = "[0-9a-f]" * 32  # the glob pattern of a `fingerprint`

_PACKAGE = Path(__file__).parents[1]
_NO_OUTPUT = {"report", "cli.py", "forecast.py"}  # nothing that a notebook writes depends on these
_DRAWING = {"outputs.py", "plots", "runs"}  # these draw and save results, and compute none


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*parts: Any) -> str:
    """A key for the content of arrays, files (as Path) and JSON values, nested in lists or tuples."""

    def describe(part: Any) -> Any:
        if isinstance(part, Path):
            return file_sha256(part)
        array = np.asarray(part)
        if array.dtype == object:
            if not array.ndim:
                raise TypeError(f"Cannot make a cache key from a {type(part).__name__}.")
            return array.tolist()
        return [array.dtype.str, array.shape, hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()]

    return hashlib.sha256(json.dumps(parts, default=describe, sort_keys=True).encode()).hexdigest()[:32]


@cache
def package_fingerprint(*, drawing: bool = False) -> str:
    """A key for the part of the package's source that computes results, as it was when this process first asked.

    With `drawing`, it also covers the code that draws and saves them: all that a notebook's outputs depend on.
    """
    kinds = {".py", ".txt", ".csv", ".js", ".css", ".html"} if drawing else {".py"}
    left_out = _NO_OUTPUT if drawing else _NO_OUTPUT | _DRAWING
    files = {file.relative_to(_PACKAGE): file for file in _PACKAGE.rglob("*") if file.suffix in kinds}
    # As text, so that a checkout's line endings do not count.
    return fingerprint(
        {n.as_posix(): file.read_text("utf-8") for n, file in files.items() if left_out.isdisjoint(n.parts)}
    )


def is_ours(value: Any) -> bool:
    """Whether `package_fingerprint` covers an object's methods: it is no user's class or subclass, and has no patch."""
    classes = [cls for cls in type(value).__mro__ if cls.__module__.startswith("helpers.")]
    members = [member for owner in (value, *classes) for member in getattr(owner, "__dict__", {}).items()]
    methods = [code for name, code in members if isfunction(code) and not name.startswith("__")]
    return type(value) in classes and all(code.__module__.startswith(("helpers.", "sklearn.")) for code in methods)


def slug(name: str, *, keep: str = "") -> str:
    """The name as one harmless path component, of letters, digits and the characters in `keep`."""
    return re.sub(rf"[^\w.{re.escape(keep)}-]+", "-", name).strip("-.")[-60:] or "unnamed"
