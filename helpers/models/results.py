"""The array that an encoder returns: in memory when small, and mapped from a file when large."""

import math
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from helpers.cache import atomic, lock, widen, writing_to

LARGE_BYTES = 2**30
KEPT = 3  # large results for each model; any other is put together again from its shards

type Shape = tuple[int, int, int]  # part, row, column
type Blocks = Iterable[tuple[int, np.ndarray, np.ndarray]]  # a part, rows [row], and their values [row, column]


def is_large(shape: Shape) -> bool:
    return 4 * math.prod(shape) >= LARGE_BYTES


def _widened(blocks: Blocks) -> Blocks:
    # A few rows at a time: memory that is used again is far cheaper than fresh memory.
    for part, rows, stored in blocks:
        for start in range(0, len(rows), 256):
            yield part, rows[start : start + 256], widen(stored[start : start + 256])


def _write(file: IO[bytes], shape: Shape, blocks: Blocks) -> None:
    # Plain writes, a run of rows at a time. Through a map they would be slower, would count against this
    # process's memory, and would kill it when the disk is full.
    _, height, width = shape
    for part, rows, values in _widened(blocks):
        starts = [0, *(np.flatnonzero(np.diff(rows) != 1) + 1).tolist()]
        for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
            file.seek(4 * width * (part * height + int(rows[start])))
            file.write(values[start:stop].data)
    file.flush()


def _reopen(path: Path, shape: Shape) -> np.ndarray | None:
    try:
        found = np.memmap(path, np.float32, "r", shape=shape)
    except (OSError, ValueError):  # missing, or cut short
        return None
    with suppress(OSError):
        os.utime(path)
    return found


def _writable(folder: Path) -> bool:
    return os.access(next(place for place in (folder, *folder.parents) if place.exists()), os.W_OK)


def assemble(shape: Shape, blocks: Blocks, path: Path | None) -> np.ndarray:
    """A float32 array filled from `blocks`. A large one is kept at `path`, and then `blocks` is not read again."""
    if not is_large(shape):
        array = np.empty(shape, np.float32)
        for part, rows, values in _widened(blocks):
            array[part, rows] = values
        return array
    if path and (found := _reopen(path, shape)) is not None:
        return found
    if path is None or not _writable(path.parent):
        # The file has no name, so it goes when the last view of it does.
        with writing_to(Path(tempfile.gettempdir()), "TMPDIR"), tempfile.TemporaryFile() as unnamed:
            _write(unnamed, shape, blocks)
            return np.memmap(unnamed, np.float32, "r", shape=shape)
    with lock(path.parent):
        if (found := _reopen(path, shape)) is not None:  # another process finished while this one waited
            return found
        # A hidden file is one that a killed run left half made.
        others = sorted(path.parent.glob("*.f32"), key=lambda file: (file.name[0] == ".", -file.stat().st_mtime))
        for index, file in enumerate(others):
            if index >= KEPT - 1 or file.name[0] == ".":
                with suppress(PermissionError):  # Windows keeps a file that is mapped
                    file.unlink()
        with atomic(path) as scratch, scratch.open("wb") as output:
            _write(output, shape, blocks)
            os.fsync(output.fileno())  # it has no checksum, so it must be whole before it gets its name
        return np.memmap(path, np.float32, "r", shape=shape)
