"""Named columns from CSV, TSV, JSON Lines and Parquet."""

import csv
import json
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from helpers.corpora.files import MAX_LINE, file_type, read_lines

TEXT_NAMES = ("text", "sentence", "sentences", "content", "body")
_HEADER_ROWS = 20  # a header may stand this far down, under a title and notes

type Rows = Iterator[tuple[str, list[Any]]]  # a row's place in its file, and a cell or None for each column


class Column(NamedTuple):
    """A column to find: by the `name` that the user gave through `option`, or else by one of its `usual` names."""

    option: str
    name: str | None
    usual: tuple[str, ...] = ()
    required: bool = True

    def matches(self, header: Sequence[str]) -> list[int]:
        choices = self.usual if self.name is None else (_fold(self.name),)
        exact = [index for index, name in enumerate(header) if name == self.name]
        return exact or [index for index, name in enumerate(header) if _fold(name) in choices]

    def find(self, place: str, header: Sequence[str]) -> int | None:
        found = self.matches(header)
        if len(found) > 1 or (not found and (self.required or self.name)):
            what = f"{self.usual[0]} column" if self.name is None else f"column {self.name!r}"
            listed = ", ".join(repr(name[:30]) for name in header[:20])
            flag = f" (--{self.option} on the command line)" if self.option in ("column", "label") else ""
            raise ValueError(
                f"{place} has {'more than one' if found else 'no'} {what}, among {listed}. "
                f"Name one with {self.option}={flag}."
            )
        return found[0] if found else None


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _cells(row: Sequence[Any], chosen: Sequence[int | None]) -> list[Any]:
    return [None if index is None or index >= len(row) else row[index] for index in chosen]


def _delimited(path: Path, columns: Sequence[Column], encoding: str | None) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    top = list(islice(read_lines(path, encoding), _HEADER_ROWS))
    if not any(map(str.strip, top)):
        return

    def unlikeness(split: tuple[int, str, list[str]]) -> tuple:
        # The first row that names the most columns, else the first with any text; then the mark that splits it most.
        skip, _, names = split
        return -sum(bool(column.matches(names)) for column in columns), not any(names), skip, -len(names)

    marks = "\t,;|" if file_type(path) == ".tsv" else ",;\t|"
    splits = [(skip, mark, next(csv.reader([line], delimiter=mark))) for skip, line in enumerate(top) for mark in marks]
    skip, mark, header = min(splits, key=unlikeness)
    chosen = [column.find(str(path), header) for column in columns]

    def rows(**options: Any) -> Any:
        lines = (f"{line}\n" for line in islice(read_lines(path, encoding), skip + 1, None))
        return csv.reader(lines, delimiter=mark, strict=True, **options)

    reader = rows()
    if mark == "\t":
        try:
            sum(1 for _ in rows())
        except csv.Error:  # tab-separated files often leave their quotes bare
            reader = rows(quoting=csv.QUOTE_NONE)
    try:
        for row in reader:
            if len(header) == 1:  # with one column, a bare comma can only be part of the text
                row = [mark.join(row)]
            if any(row[len(header) :]):
                raise csv.Error(f"{len(row)} cells under a header of {len(header)}; quote any text that holds {mark!r}")
            yield f"{path}, line {skip + 1 + reader.line_num}", _cells(row, chosen)
    except csv.Error as error:
        raise ValueError(f"{path}, line {skip + 1 + reader.line_num}: {error}.") from None


def _json_lines(path: Path, columns: Sequence[Column], encoding: str | None) -> Rows:
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise ValueError(f"{place} is not a JSON object. JSON Lines has one on each line.")
        yield place, _cells(list(record.values()), [column.find(place, list(record)) for column in columns])


def _parquet(path: Path, columns: Sequence[Column], _encoding: str | None) -> Rows:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            header = file.schema_arrow.names
            names = _cells(header, [column.find(str(path), header) for column in columns])
            batches = file.iter_batches(1024, columns=list(set(names) - {None}))
            for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                yield f"{path}, row {number}", [row.get(name) for name in names]
    except pa.ArrowException as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from None


TABLE_READERS: dict[str, Callable[[Path, Sequence[Column], str | None], Rows]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json_lines,
    ".parquet": _parquet,
}
