"""The store of a model's vectors and attention.

A caller's *request* is a list of *rows*, each some spans of one sentence. Rows are computed and stored in large
*shards*, and found again one by one. A row has a value in each of several *parts*, such as layers, which lie in files
of their own. docs/formats.md describes the files.
"""

import hashlib
import json
import math
import os
import tempfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from helpers.cache.eviction import RESULTS, modified, needed, needing, remove, size, trim
from helpers.cache.files import atomic, lock, writing_to
from helpers.cache.keys import ANY_KEY, fingerprint, slug
from helpers.progress import progress
from helpers.sentences import Words, Written, runs_on

KEY_FORMAT = "1"  # of what a row's value means, whichever version of file holds it
SHARD_FORMAT = "2"
SHARD_WORDS, SHARD_ROWS = 16_000, 64_000  # a shard is full when it has either
BLOCK_ROWS = 256  # to a checksum, so that a few rows can be read without the rest
SMALL_ROWS, MOST_SMALL = 2000, 16  # shards of fewer rows are merged when there are so many
LARGE_BYTES = 2**30  # from here up, a result is mapped from a file
KEPT = 3  # large results for each model; any other is put together again from its shards

_DAMAGE = OSError, SafetensorError, KeyError, TypeError, ValueError

type Put = Callable[[int, np.ndarray, np.ndarray], None]  # takes a part, rows [row], and their values [row, column]
type Advance = Callable[[int], Any]  # takes the number of words just finished
type Need = Callable[[Path], None]  # protects an entry from eviction


def model_folder(cache: Path, name: str, identity: str) -> Path:
    # A folder's name is no part of its identity, so it stays out of the path.
    return cache / "activations" / f"{slug(name) if '/' in name else 'local'}-{identity}"


def ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Every range(start, stop), end to end."""
    sizes = stops - starts
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


def widen(stored: np.ndarray) -> np.ndarray:
    """Stored values as float32."""
    return np.left_shift(stored, 16, dtype=np.uint32).view(np.float32) if stored.dtype == np.uint16 else stored


# What is asked for


def content(words: Words) -> Any:
    """All that a model reads of a sentence, as a JSON value."""
    return [words, words.text, words.spans] if isinstance(words, Written) else words


@dataclass(frozen=True)
class Shard:
    """Work that is computed and stored as one."""

    sentences: list[Words]
    spans: list[np.ndarray]  # for each sentence [row, span, 2]: word ranges; a pair has two spans
    rows: np.ndarray  # [row]: where each belongs in the request

    @property
    def words(self) -> int:
        return sum(map(len, self.sentences))

    def as_request(self) -> "Request":
        owners = np.repeat(np.arange(len(self.spans)), [len(spans) for spans in self.spans])
        return Request(self.sentences, owners, np.concatenate(self.spans))


@dataclass(frozen=True, eq=False)
class Request:
    """The rows that one call asks for."""

    sentences: list[Words]
    owners: np.ndarray  # [row]: its sentence
    spans: np.ndarray  # [row, span, 2]

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def _contents(self) -> dict[int, str]:
        """The `content` of each sentence that has a row, as text."""
        return {owner: json.dumps(content(self.sentences[owner])) for owner in np.unique(self.owners).tolist()}

    @cached_property
    def keys(self) -> np.ndarray:
        """[row, byte]: the digest of a row's sentence, then its spans. Equal keys have equal values."""
        owners, which = np.unique(self.owners, return_inverse=True)
        texts = (self._contents[owner].encode() for owner in owners.tolist())
        digests = b"".join(hashlib.blake2b(text, digest_size=16).digest() for text in texts)
        spans = self.spans.astype(">u4").reshape(len(self), 2 * self.spans.shape[1])
        return np.hstack([np.frombuffer(digests, np.uint8).reshape(-1, 16)[which], spans.view(np.uint8)])

    def shards(self, rows: np.ndarray | None = None) -> list[Shard]:
        """Some rows, or all, grouped by sentence, short ones first. A repeated sentence runs once.

        Shards of version 1 are found only by being made again here, so the grouping must not change.
        """
        rows = np.arange(len(self)) if rows is None else rows
        rows_of: dict[str, list[int]] = {}
        for row, owner in zip(rows.tolist(), self.owners[rows].tolist(), strict=True):
            rows_of.setdefault(self._contents[owner], []).append(row)
        words_of = {sentence: self.sentences[self.owners[own[0]]] for sentence, own in rows_of.items()}
        groups: list[list[str]] = []
        words = height = 0
        for sentence in sorted(rows_of, key=lambda each: (len(words_of[each]), tuple(words_of[each]), each)):
            if not groups or words >= SHARD_WORDS or height >= SHARD_ROWS:
                groups.append([])
                words = height = 0
            groups[-1].append(sentence)
            words += len(words_of[sentence])
            height += len(rows_of[sentence])
        return [
            Shard(
                [words_of[sentence] for sentence in group],
                [self.spans[rows_of[sentence]] for sentence in group],
                np.concatenate([rows_of[sentence] for sentence in group]),
            )
            for group in groups
        ]


def _as_strings(keys: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(keys).view(f"S{keys.shape[1]}")[:, 0]


def sentence_marks(keys: np.ndarray) -> np.ndarray:
    """[sentence], sorted: enough of each sentence's digest to find the shards that may hold it."""
    return np.unique(np.ascontiguousarray(keys[:, :8]).view("<u8"))


@dataclass(frozen=True)
class _RowFile:
    """A float32 array [part, row, column] that is written straight to a file.

    Through a map, writing would be slower, would count against this process's memory, and would kill it when the disk
    is full.
    """

    file: IO[bytes]
    height: int

    def __setitem__(self, place: tuple[int, np.ndarray], values: np.ndarray) -> None:
        part, rows = place
        starts = [0, *(np.flatnonzero(np.diff(rows) != 1) + 1).tolist()]  # of each run of rows
        for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
            self.file.seek(values[0].nbytes * (part * self.height + int(rows[start])))
            self.file.write(values[start:stop].data)


class Order:
    """A request being filled. Its values go to `result` [part, row, column], if anybody wants them."""

    def __init__(self, request: Request, parts: list[int], result: np.ndarray | _RowFile | None) -> None:
        self.request, self._parts, self._result = request, parts, result
        self.missing = {part: np.ones(len(request), bool) for part in sorted(set(parts))}  # each [row]

    def deliver(self, part: int, rows: np.ndarray, stored: np.ndarray) -> None:
        # The first value stands, as it will when the same rows are read again.
        new = self.missing[part][rows]
        if not new.all():
            rows, stored = rows[new], stored[new]
        self.missing[part][rows] = False
        if self._result is None:
            return
        for place in np.flatnonzero(np.equal(self._parts, part)).tolist():  # a part may be asked for twice
            # A few rows at a time: memory that is used again is far cheaper than fresh memory.
            for start in range(0, len(rows), BLOCK_ROWS):
                self._result[place, rows[start : start + BLOCK_ROWS]] = widen(stored[start : start + BLOCK_ROWS])

    def missing_rows(self) -> np.ndarray:
        return np.flatnonzero(np.any(list(self.missing.values()), axis=0))

    def missing_parts(self, shard: Shard) -> list[int]:
        return [part for part, missing in self.missing.items() if missing[shard.rows].any()]

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        keys = _as_strings(self.request.keys)
        order = np.argsort(keys, kind="stable")
        return keys[order], order

    def match(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of the request and rows of `keys` that are equal, pair by pair, in the order of the second."""
        own, order = self._sorted
        stored = _as_strings(keys)
        first, stop = np.searchsorted(own, stored, "left"), np.searchsorted(own, stored, "right")
        held = np.flatnonzero(stop > first)
        held = np.sort(held[np.unique(first[held], return_index=True)[1]])  # a key that is stored twice counts once
        return order[ranges(first[held], stop[held])], np.repeat(held, (stop - first)[held])


@dataclass(frozen=True)
class Source:
    """Where values come from when they are not stored."""

    columns: int
    itemsize: int  # of a stored number
    compute: Callable[[Shard, list[int], Put, Advance], None]  # some parts of a shard, by the shard's own rows
    distribute: Callable[[list[tuple[Shard, list[int]]]], None] | None = None  # has other machines `Store.add` shards


# A shard's files: an index of its rows, and their values in each part


def _checksum(array: np.ndarray) -> str:
    return str(zlib.crc32(np.ascontiguousarray(array).data))


def _write_tensors(path: Path, tensors: dict[str, np.ndarray], checksums: list[str]) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(save(tensors, {"format": SHARD_FORMAT, "crc32": " ".join(checksums)}))


def write_index(path: Path, keys: np.ndarray) -> None:
    """Store the keys [row, byte] of a shard's rows."""
    marks = sentence_marks(keys)
    _write_tensors(path, {"sentences": marks, "keys": np.ascontiguousarray(keys)}, [_checksum(marks), _checksum(keys)])


def read_index(path: Path) -> np.ndarray | None:
    """A shard's keys [row, byte], or None if the index is missing or damaged."""
    with suppress(*_DAMAGE), safe_open(os.fspath(path), "numpy") as file:
        marks, keys = file.get_tensor("sentences"), file.get_tensor("keys")
        if file.metadata() == {"format": SHARD_FORMAT, "crc32": f"{_checksum(marks)} {_checksum(keys)}"}:
            return keys
    return None


def write_values(path: Path, stored: np.ndarray) -> None:
    """Store values [row, column]: float32, or the bits of bfloat16 as uint16."""
    blocks = (stored[start : start + BLOCK_ROWS] for start in range(0, len(stored), BLOCK_ROWS))
    _write_tensors(path, {"values": stored}, [_checksum(block) for block in blocks])


def read_values(path: Path, height: int, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Slices of the ascending `rows`, each with its values as they are stored. What is damaged is left out."""
    with suppress(*_DAMAGE), safe_open(os.fspath(path), "numpy") as file:
        metadata, stored = file.metadata(), file.get_slice("values")
        step = {"1": height, SHARD_FORMAT: BLOCK_ROWS}[metadata["format"]]  # version 1 has one checksum for all
        (found, _), checksums = stored.get_shape(), metadata["crc32"].split()
        if found != height or len(checksums) != -(-height // step) or stored.get_dtype() not in ("U16", "F32"):
            return
        edges = np.searchsorted(rows, np.arange(0, height + step, step)).tolist()
        for number, checksum in enumerate(checksums):
            chosen, start = slice(edges[number], edges[number + 1]), number * step
            if chosen.start < chosen.stop:
                block = stored[start : min(start + step, height)]
                if _checksum(block) == checksum:
                    within = rows[chosen] - start
                    yield chosen, block if np.array_equal(within, np.arange(len(block))) else block[within]


def _parts(folder: Path) -> tuple[str, ...]:
    return tuple(sorted(file.name for file in folder.glob("[0-9]*.safetensors")))


def _deliver(order: Order, folder: Path, keys: np.ndarray) -> None:
    """Give the order what it lacks of the shard with these `keys`."""
    asked, held = order.match(keys)
    for part, missing in order.missing.items():
        if (wanted := missing[asked]).any():
            rows = asked[wanted]
            for chosen, values in read_values(folder / f"{part}.safetensors", len(keys), held[wanted]):
                order.deliver(part, rows[chosen], values)


def _bar(shards: list[Shard]) -> Any:
    return progress(None, "Encoding", total=sum(shard.words for shard in shards), unit="word", unit_scale=True)


# Finding and storing shards


@cache
def _old_shards(folder: Path) -> dict[str, set[str]]:
    """The shards that earlier releases put straight into a model's folder, by the name of their index."""
    found: dict[str, set[str]] = {}
    for index in folder.glob(f"{ANY_KEY}/rows-*.safetensors"):
        found.setdefault(index.name, set()).add(str(index.parent))
    return found


class _Catalogue:
    """Which shards of one kind hold each sentence. A shard's name fixes its rows, so each is read once."""

    def __init__(self) -> None:
        self.heights: dict[str, int] = {}  # the number of rows, by the shard's folder
        self._holders: dict[int, tuple[str, ...]] = {}  # by the sentence's mark

    def update(self, folders: set[str], index: str) -> None:
        """Know these shards, and no others."""
        heights = {folder: rows for folder, rows in self.heights.items() if folder in folders}
        for folder in folders - heights.keys():
            if (keys := read_index(Path(folder, index))) is not None:
                heights[folder] = len(keys)
                for mark in sentence_marks(keys).tolist():
                    self._holders[mark] = (*self._holders.get(mark, ()), folder)
        self.heights = heights  # a new one, since another thread may be reading the last

    def holders(self, keys: np.ndarray) -> list[Path]:
        """The shards that hold the sentence of any of these rows."""
        found = {folder for mark in sentence_marks(keys).tolist() for folder in self._holders.get(mark, ())}
        return [Path(folder) for folder in found if folder in self.heights]


@lru_cache(maxsize=64)
def _catalogue_of(_shards: Path) -> _Catalogue:
    return _Catalogue()


class Store:
    """The shards in a model's `folder` whose rows were computed in this `precision` by this `kind` of pass."""

    def __init__(self, folder: Path, precision: str, kind: Any) -> None:
        self.folder, self.root = folder, folder.parents[1]
        self._precision, self._kind = precision, kind
        name = fingerprint(KEY_FORMAT, precision, kind)[:12]
        # Each kind has a folder of its own, so that a call never looks through another kind's shards.
        self._shards, self._index = folder / "kinds" / name, f"rows-{name}.safetensors"
        self._catalogue = _catalogue_of(self._shards)

    def key(self, shard: Shard) -> str:
        """The name of the folder for exactly these rows."""
        counts = [len(spans) for spans in shard.spans]
        kind = ["unspaced", self._kind] if any(map(runs_on, shard.sentences)) else self._kind
        sentences = [content(words) for words in shard.sentences]
        return fingerprint(KEY_FORMAT, self._precision, kind, sentences, counts, np.concatenate(shard.spans))

    def _survey(self) -> None:
        """Update the catalogue with the shards that were added or deleted."""
        folders = set(_old_shards(self.folder).get(self._index, ()))
        with suppress(FileNotFoundError), os.scandir(self._shards) as entries:
            folders |= {entry.path for entry in entries if "." not in entry.name}
        self._catalogue.update(folders, self._index)

    def _holders(self, keys: np.ndarray, need: Need) -> list[Path]:
        """The shards that may hold these rows, now safe from eviction. Oldest first, so a row keeps its first value."""
        folders = self._catalogue.holders(keys)
        for folder in folders:
            need(folder)
        return sorted(folders, key=lambda folder: modified(folder / self._index))

    def _read(self, order: Order, rows: np.ndarray, need: Need) -> None:
        """Deliver what is stored of these rows. The folder is listed only if the known shards leave some missing."""
        self._read_known(order, rows, need)
        if len(rows := np.intersect1d(rows, order.missing_rows(), assume_unique=True)):
            self._survey()
            self._read_known(order, rows, need)

    def _read_known(self, order: Order, rows: np.ndarray, need: Need) -> None:
        for folder in self._holders(order.request.keys[rows], need):
            if (keys := read_index(folder / self._index)) is not None:
                _deliver(order, folder, keys)

    def _read_version_1(self, order: Order, need: Need) -> None:
        """Read shards of version 1 and index them. Without an index, only the request that wrote one finds it."""
        for shard in order.request.shards() if len(order.missing_rows()) else ():
            if order.missing_parts(shard) and (folder := self.folder / self.key(shard)).is_dir():
                need(folder)
                keys = order.request.keys[shard.rows]
                _deliver(order, folder, keys)
                with suppress(OSError):  # a read-only cache
                    self._write(folder, keys, {})
                _old_shards.cache_clear()

    def _write(self, folder: Path, keys: np.ndarray, values: dict[int, np.ndarray]) -> None:
        """The index comes first, so that the parts which a killed process had finished are found."""
        for leftover in folder.glob(".*"):  # from a process that was killed while writing
            leftover.unlink(missing_ok=True)
        if read_index(folder / self._index) is None:
            write_index(folder / self._index, keys)
        for part, stored in values.items():
            write_values(folder / f"{part}.safetensors", stored)

    def make_room(self, request: Request, result_bytes: int, need: Need) -> None:
        """Evict for a large result, but none of the shards that it will be made from."""
        self._survey()
        self._holders(request.keys, need)
        for shard in request.shards():
            need(self.folder / self.key(shard))  # of version 1
        trim(self.root, incoming=result_bytes)

    def fill(self, order: Order, source: Source) -> None:
        """Deliver all of the order, and store what was missing."""
        with needing(self.root) as need:
            self._read(order, order.missing_rows(), need)
            self._read_version_1(order, need)
            if not len(rows := order.missing_rows()):
                return
            shards = order.request.shards(rows)
            for shard in shards:
                need(self._shards / self.key(shard))
            values = sum(map(np.count_nonzero, order.missing.values())) * source.columns * source.itemsize
            headers = 256 * len(shards) * (len(order.missing) + 1)
            trim(self.root, incoming=values + headers + 2 * order.request.keys[rows].nbytes)
            if source.distribute:
                source.distribute([(shard, order.missing_parts(shard)) for shard in shards])
                self._read(order, rows, need)
                if len(order.missing_rows()):
                    raise OSError(f"The workers' results are not in {self.root}. All machines must share it.")
            else:
                with _bar(shards) as bar:
                    self._complete(order, shards, source, need, bar.update)
            self._merge_small()

    def add(self, shard: Shard, parts: list[int], source: Source) -> None:
        """See that these parts of a shard are stored: a worker's share of `fill`."""
        order = Order(shard.as_request(), parts, None)
        with needing(self.root) as need:
            self._complete(order, order.request.shards(), source, need, lambda _: None)

    def _complete(self, order: Order, shards: list[Shard], source: Source, need: Need, advance: Advance) -> None:
        """Compute and store the shards. One that another process holds comes last, so that the two share the work."""
        queue = deque((shard, False) for shard in shards)
        while queue:
            shard, wait = queue.popleft()
            folder = self._shards / self.key(shard)
            with lock(folder, wait=wait) as held:
                if not held:
                    queue.append((shard, True))
                    continue
                self._read(order, shard.rows, need)  # another process may have stored them by now
                if order.missing_parts(shard):
                    self._write(folder, order.request.keys[shard.rows], _compute(order, shard, source, advance, True))
                else:
                    advance(shard.words)

    def _merge_small(self) -> None:
        """Join small shards that hold the same parts, so that many small calls do not leave many small files."""
        own, heights = str(self._shards), self._catalogue.heights  # those of earlier releases stay as they are
        small = [folder for folder, rows in heights.items() if rows < SMALL_ROWS and folder.startswith(own)]
        if len(small) < MOST_SMALL:
            return
        # Tidying is optional, so a full disk or another process at the same job is no error.
        with suppress(OSError), lock(self.folder / "merging", wait=False) as alone:
            alike: dict[tuple[str, ...], list[Path]] = {}
            for folder in sorted(set(map(Path, small)) - needed(self.root)) if alone else ():
                alike.setdefault(_parts(folder), []).append(folder)
            for folders in alike.values():
                if len(folders) >= MOST_SMALL // 2:
                    self._merge(folders[: 2 * MOST_SMALL])

    def _merge(self, folders: list[Path]) -> None:
        """A damaged shard is left out, and deleted with the rest."""
        keys, values = [], {int(name.partition(".")[0]): list[np.ndarray]() for name in _parts(folders[0])}
        for folder in folders:
            if (own := read_index(folder / self._index)) is None:
                continue
            files, rows = {part: folder / f"{part}.safetensors" for part in values}, np.arange(len(own))
            intact = {part: [block for _, block in read_values(file, len(own), rows)] for part, file in files.items()}
            if all(sum(map(len, blocks)) == len(own) for blocks in intact.values()):
                keys.append(own)
                for part, blocks in intact.items():
                    values[part] += blocks
        if keys:
            joined = np.concatenate(keys)
            merged = self._shards / fingerprint(self._index, joined)
            self._write(merged, joined, {part: np.concatenate(blocks) for part, blocks in values.items()})
        for folder in folders:
            remove(folder)


def _compute(order: Order, shard: Shard, source: Source, advance: Advance, keep: bool) -> dict[int, np.ndarray]:
    """Deliver a shard's missing parts. With `keep`, also return each one's values [row, column]."""
    kept: dict[int, np.ndarray] = {}

    def put(part: int, rows: np.ndarray, values: np.ndarray) -> None:
        if keep:
            if part not in kept:
                kept[part] = np.empty((len(shard.rows), source.columns), values.dtype)
            kept[part][rows] = values
        order.deliver(part, shard.rows[rows], values)

    source.compute(shard, order.missing_parts(shard), put, advance)
    return kept


# The result: in memory when small, and mapped from a file when large


def _writable(folder: Path) -> bool:
    return os.access(next(place for place in (folder, *folder.parents) if place.exists()), os.W_OK)


def _store_result(path: Path, length: int, write: Callable[[IO[bytes]], None], root: Path, need: Need) -> None:
    """Write a result of `length` bytes in the place of the oldest beside it, unless another process does so first."""
    with lock(path):
        if size(path) == length:
            return
        for old in sorted(set(path.parent.glob(RESULTS)) - needed(root), key=modified, reverse=True)[KEPT - 1 :]:
            remove(old)
        with atomic(path) as scratch:
            need(scratch)
            with scratch.open("wb") as file:
                write(file)
                os.fsync(file.fileno())  # it has no checksum, so it must be whole before it gets its name


def _fill(order: Order, source: Source, store: Store | None) -> None:
    if store:
        store.fill(order, source)
        return
    with _bar(shards := order.request.shards()) as bar:
        for shard in shards:
            _compute(order, shard, source, bar.update, False)


def fetch(request: Request, parts: list[int], source: Source, store: Store | None) -> np.ndarray:
    """The request's values as float32 [part, row, column]: from the store where it has them, and else computed."""
    shape = len(parts), len(request), source.columns
    length = 4 * math.prod(shape)
    if length < LARGE_BYTES:
        result = np.empty(shape, np.float32)
        _fill(Order(request, parts, result), source, store if len(request) else None)
        return result

    def write(file: IO[bytes]) -> None:
        _fill(Order(request, parts, _RowFile(file, len(request))), source, store)
        file.flush()

    if store:
        shards = request.shards()
        key = fingerprint([store.key(shard) for shard in shards], [shard.rows for shard in shards], parts)
        path = store.folder / "whole" / f"{key}.f32"
        with needing(store.root) as need:
            need(path)
            if size(path) != length and _writable(path.parent):
                store.make_room(request, length, need)
                _store_result(path, length, write, store.root, need)
            if size(path) == length:
                return np.memmap(path, np.float32, "r", shape=shape)
    # The file has no name, so it goes when the last view of it does.
    with writing_to(Path(tempfile.gettempdir()), "TMPDIR"), tempfile.TemporaryFile() as unnamed:
        write(unnamed)
        return np.memmap(unnamed, np.float32, "r", shape=shape)
