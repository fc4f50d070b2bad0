"""Grouping work: sentences into shards for the cache, windows into batches for the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

SHARD_WORDS = 16_000
SHARD_ROWS = 64_000


@dataclass(frozen=True)
class Shard:
    """Work that is computed and stored as one."""

    sentences: list[tuple[str, ...]]
    spans: list[np.ndarray]  # for each sentence [row, span, 2]: word ranges; a pair has two spans
    rows: np.ndarray  # [row]: where each belongs in the caller's result


@dataclass(frozen=True)
class Window:
    """One input to the model, and what to keep of its output."""

    ids: list[int]
    spans: np.ndarray  # [row, span, 2]: piece ranges in `ids`
    rows: np.ndarray  # [row]: where each belongs in the shard
    second_segment: int | None = None  # the first piece of a second sentence


def make_shards(sentences: list[tuple[str, ...]], owners: np.ndarray, spans: np.ndarray) -> list[Shard]:
    """Group rows by sentence, short ones first. A repeated sentence runs once, an unused one never."""
    rows_of: dict[tuple[str, ...], list[int]] = {}
    for row, owner in enumerate(owners.tolist()):
        rows_of.setdefault(sentences[owner], []).append(row)
    groups: list[list[tuple[str, ...]]] = []
    words = rows = 0
    for sentence in sorted(rows_of, key=lambda sentence: (len(sentence), sentence)):
        if not groups or words >= SHARD_WORDS or rows >= SHARD_ROWS:
            groups.append([])
            words = rows = 0
        groups[-1].append(sentence)
        words += len(sentence)
        rows += len(rows_of[sentence])
    return [
        Shard(group, [spans[rows_of[words]] for words in group], np.concatenate([rows_of[w] for w in group]))
        for group in groups
    ]


def make_batches(windows: Sequence[Window], budget: int) -> Iterator[list[Window]]:
    """Windows of like length, at most `budget` pieces a batch with padding."""
    ordered = sorted(windows, key=lambda window: -len(window.ids))
    start = 0
    while start < len(ordered):
        size = max(budget // len(ordered[start].ids), 1)
        yield ordered[start : start + size]
        start += size
