"""A text column, and perhaps a label column, from CSV, TSV, JSON Lines and Parquet."""

import csv
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from helpers.corpora.files import MAX_LINE, file_type, read_lines

_TEXT_NAMES = ("text", "sentence", "sentences", "content", "body")
_HEADER_ROWS = 20  # a header may stand this far down, under a title and notes

type Cells = Iterator[tuple[str, str]]  # text and label


def _matches(names: Sequence[str], wanted: str | None) -> list[int]:
    choices = _TEXT_NAMES if wanted is None else (wanted.strip().casefold(),)
    return [index for index, name in enumerate(names) if name.strip().casefold() in choices]


def _choose(place: str, names: Sequence[str], wanted: str | None, option: str) -> int:
    found = [index for index, name in enumerate(names) if name == wanted] or _matches(names, wanted)
    if len(found) != 1:
        what = "text column" if wanted is None else f"column {wanted!r}"
        listed = ", ".join(repr(name[:30]) for name in names[:20])
        raise ValueError(
            f"{place} has {'more than one' if found else 'no'} {what}, among {listed}. "
            f"Name one with {option}= (--{option} on the command line)."
        )
    return found[0]


def _columns(place: str, names: Sequence[str], column: str | None, label: str | None) -> list[int]:
    return [_choose(place, names, column, "column"), *([_choose(place, names, label, "label")] if label else [])]


def _cells(place: str, text: Any, label: Any = None) -> tuple[str, str]:
    if text is not None and not isinstance(text, str):
        raise ValueError(f"{place}: the text column holds {str(text)[:20]}, which is not text.")
    return text or "", "" if label is None else str(label).strip()


def _delimited(path: Path, column: str | None, label: str | None, encoding: str | None) -> Cells:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    top = list(islice(read_lines(path, encoding), _HEADER_ROWS))
    if not any(map(str.strip, top)):
        return
    marks = "\t,;|" if file_type(path) == ".tsv" else ",;\t|"
    splits = [(skip, mark, next(csv.reader([line], delimiter=mark))) for skip, line in enumerate(top) for mark in marks]
    # The first row that names the column, else the first with any text; then the mark that splits it most.
    skip, mark, header = min(splits, key=lambda s: (not _matches(s[2], column), not any(s[2]), s[0], -len(s[2])))
    chosen = _columns(str(path), header, column, label)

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
            yield _cells(str(path), *(row[index] if index < len(row) else None for index in chosen))
    except csv.Error as error:
        raise ValueError(f"{path}, line {skip + 1 + reader.line_num}: {error}.") from None


def _json_lines(path: Path, column: str | None, label: str | None, encoding: str | None) -> Cells:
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
        values = list(record.values())
        yield _cells(place, *(values[index] for index in _columns(place, list(record), column, label)))


def _parquet(path: Path, column: str | None, label: str | None, _encoding: str | None) -> Cells:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            names = file.schema_arrow.names
            chosen = [names[index] for index in _columns(str(path), names, column, label)]
            for batch in file.iter_batches(1024, columns=list(set(chosen))):
                for row in batch.to_pylist():
                    yield _cells(str(path), *(row[name] for name in chosen))
    except pa.ArrowException as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from None


TABLE_READERS = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json_lines,
    ".parquet": _parquet,
}
