"""Content keys, atomic writes and checked array shards."""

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

SHARD_FORMAT = "1"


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


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def lock(path: Path) -> FileLock:
    """Held while `path` is made, so that a second process waits instead of repeating the work."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f"{path.name}.lock"))


def write_shard(path: Path, values: np.ndarray) -> None:
    """Store float32 values losslessly; those that came from bfloat16 take half the room."""
    bits = np.ascontiguousarray(values, dtype=np.float32).view(np.uint32)
    stored = bits.view(np.float32) if (bits & 0xFFFF).any() else (bits >> 16).astype(np.uint16)
    metadata = {"format": SHARD_FORMAT, "crc32": str(zlib.crc32(stored.data))}
    with atomic(path) as scratch:
        scratch.write_bytes(save({"values": stored}, metadata))


def read_shard(path: Path, rows: int) -> np.ndarray | None:
    """A shard's float32 values [row, column], or None if it is missing or damaged."""
    try:
        with safe_open(os.fspath(path), "numpy") as file:
            metadata, stored = file.metadata(), file.get_tensor("values")
    except (OSError, SafetensorError, TypeError):
        return None
    if metadata != {"format": SHARD_FORMAT, "crc32": str(zlib.crc32(stored.data))}:
        return None
    if stored.ndim != 2 or len(stored) != rows or stored.dtype not in (np.uint16, np.float32):
        return None
    if stored.dtype == np.uint16:
        return np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
    return stored
