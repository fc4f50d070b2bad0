"""The array that an encoder returns: in memory when small, on disk when large."""

import math
import tempfile
from pathlib import Path

import numpy as np

LARGE_BYTES = 2**30


class Result:
    """A float32 array [part, row, column] that is filled shard by shard."""

    def __init__(self, shape: tuple[int, int, int], folder: Path | None) -> None:
        self._shape = shape
        self._array = np.empty(shape, np.float32) if 4 * math.prod(shape) < LARGE_BYTES else None
        if self._array is None:
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            # The file has no name, so it goes when the last view of it does.
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def write(self, part: int, rows: np.ndarray, values: np.ndarray) -> None:
        if self._array is not None:
            self._array[part, rows] = values
            return
        # Plain writes, a run of rows at a time. Through a map they would be slower, would count against this
        # process's memory, and would kill it when the disk is full.
        _, height, width = self._shape
        starts = [0, *(np.flatnonzero(np.diff(rows) != 1) + 1).tolist()]
        for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
            self._file.seek(4 * width * (part * height + int(rows[start])))
            self._file.write(values[start:stop].data)

    def finish(self) -> np.ndarray:
        if self._array is not None:
            return self._array
        with self._file:
            self._file.flush()
            return np.memmap(self._file, np.float32, "r", shape=self._shape)
