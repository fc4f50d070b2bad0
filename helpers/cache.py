"""Content keys, atomic writes and checked array shards."""

import errno
import hashlib
import json
import os
import re
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from helpers.paths import data_dir

SHARD_FORMAT = "1"

_DISK_FAULTS = dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Make room (see `bert-geometry cache`)")
_DISK_FAULTS |= dict.fromkeys((errno.EROFS, errno.EACCES), "Check its permissions")


def fingerprint(*parts: Any) -> str:
    """A key for the content of arrays, files (as Path) and JSON values, nested in lists or tuples."""

    def describe(part: Any) -> Any:
        if isinstance(part, Path):
            with part.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        array = np.asarray(part)
        if array.dtype == object:
            if not array.ndim:
                raise TypeError(f"Cannot make a cache key from a {type(part).__name__}.")
            return array.tolist()
        return [array.dtype.str, array.shape, hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()]

    return hashlib.sha256(json.dumps(parts, default=describe, sort_keys=True).encode()).hexdigest()[:32]


def slug(name: str) -> str:
    """The name as one harmless path component."""
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")[-60:] or "unnamed"


def model_folder(cache: Path, name: str, identity: str) -> Path:
    # A folder's name is no part of its identity, so it stays out of the path.
    return cache / "activations" / f"{slug(name) if '/' in name else 'local'}-{identity}"


@contextmanager
def writing_to(folder: Path, variable: str = "BERT_GEOMETRY_DATA") -> Iterator[None]:
    """Say what to do about a full or read-only disk."""
    try:
        yield
    except OSError as error:
        place = Path(error.filename or folder)  # a fault elsewhere, as in a file being read, is not ours to explain
        ours = place.is_relative_to(folder) or folder.is_relative_to(place)
        if error.errno not in _DISK_FAULTS or error.__cause__ or not ours:
            raise
        movable = variable == "TMPDIR" or folder.is_relative_to(data_dir())
        advice = _DISK_FAULTS[error.errno] + (f", or set {variable} to another folder" if movable else "")
        raise OSError(
            error.errno, f"Cannot write to {folder}: {error.strerror}. {advice}. Finished work is kept."
        ) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    with writing_to(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def lock(path: Path) -> Iterator[None]:
    """Held while `path` is made, so that a second process waits instead of repeating the work."""
    with writing_to(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f"{path.name}.lock")):
            yield


def write_shard(path: Path, stored: np.ndarray) -> None:
    """Store values [row, column]: float32, or the bits of bfloat16 as uint16."""
    metadata = {"format": SHARD_FORMAT, "crc32": str(zlib.crc32(stored.data))}
    with atomic(path) as scratch:
        scratch.write_bytes(save({"values": stored}, metadata))


def read_shard(path: Path, rows: int) -> np.ndarray | None:
    """A shard's values [row, column] as they are stored, or None if it is missing or damaged."""
    try:
        with safe_open(os.fspath(path), "numpy") as file:
            metadata, stored = file.metadata(), file.get_tensor("values")
    except (OSError, SafetensorError, TypeError):
        return None
    if metadata != {"format": SHARD_FORMAT, "crc32": str(zlib.crc32(stored.data))}:
        return None
    if stored.ndim != 2 or len(stored) != rows or stored.dtype not in (np.uint16, np.float32):
        return None
    return stored


def widen(stored: np.ndarray) -> np.ndarray:
    """A shard's values as float32."""
    return np.left_shift(stored, 16, dtype=np.uint32).view(np.float32) if stored.dtype == np.uint16 else stored
