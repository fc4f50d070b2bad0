"""Tables: reading named columns from any format, and the one CSV writer."""

import csv
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import is_numeric_dtype

from helpers.cache import atomic
from helpers.corpora.files import MAX_LINE, Notes, file_type, open_bytes, raw_lines

TEXT_NAMES = ("text", "sentence", "sentences", "content", "body")
HEADER_ROWS = 20  # a header may stand this far down, under a title and notes

_TOP_ROWS = 200  # the rows that are inspected to find the separator and the header
_DATA = re.compile(r"^\s*[-+]?\d[\d.,:/-]*\s*$|\w[.!?]\W*$|\w \w+ \w")  # a number, a sentence's end, or three words
_COMMA_OF_PROSE = re.compile(r"[^.!?][,;] +\S|\d,\d{3} \w")

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first. A cell with its own
# apostrophes there gets one more, so that a reader can always remove one. The atlas page's export has the same rule.
_FORMULA = re.compile(r"'*(?:\s*[-+=@]|[\t\r])")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def _guarded(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_table(table: pd.DataFrame, path: Path, *, bom: bool = False) -> None:
    """Write a CSV file, without the index, in which no text runs as a formula. Excel needs the `bom` for accents."""
    safe = table.apply(lambda cells: cells if is_numeric_dtype(cells) else cells.astype(object).map(_guarded))
    text = safe.rename(columns=_guarded).to_csv(index=False, lineterminator="\n")
    if "\r" in text:  # `csv` quotes a carriage return only if its own lines end with one
        text = safe.rename(columns=_guarded).to_csv(index=False, lineterminator="\r\n")
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8-sig" if bom else "utf-8", newline="")


def read_table(path: Path) -> pd.DataFrame:
    """Read a file from `write_table`, with every cell as the text that was written."""
    header, *rows = (row for _, row in _records(path, raw_lines(path, "utf-8", Notes(), newline=""), strict=True))
    return pd.DataFrame(rows, columns=header, dtype=str)


@lru_cache(maxsize=1024)
def _normal_name(name: str) -> str:
    """Normalise a column's name, so that letter case, spacing and underscores do not matter."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())


class Column(NamedTuple):
    """A column to find: by the `name` that the user gave through `option`, or else by one of its `usual` names.

    If it has none of those, it is the first of the fallback names in `spare` that the table has.
    """

    option: str | None = None
    name: str | None = None
    usual: tuple[str, ...] = ()
    spare: tuple[str, ...] = ()
    required: bool = False

    def matches(self, header: Sequence[str]) -> list[int]:
        if self.name in header:
            return [index for index, name in enumerate(header) if name == self.name]
        names = list(map(_normal_name, header))
        if self.name is not None:
            return [index for index, name in enumerate(names) if name == _normal_name(self.name)]
        usual = [index for index, name in enumerate(names) if name in self.usual]
        return usual or [names.index(name) for name in self.spare if name in names][:1]

    def find(self, place: str, header: Sequence[str]) -> int | None:
        found = self.matches(header)
        if len(found) > 1 or (not found and (self.required or self.name)):
            what = f"{self.usual[0]} column" if self.name is None else f"column {self.name!r}"
            listed = ", ".join(repr(name[:30]) for name in header[:20])
            flag = f" (--{self.option} on the command line)" if self.option in ("column", "label") else ""
            advice = f"Name one with {self.option}={flag}." if self.option else "Rename all but one."
            raise ValueError(f"{place} has {'more than one' if found else 'no'} {what}, among {listed}. {advice}")
        return found[0] if found else None


type Names = tuple[str | None, ...]  # what a table calls each column that was asked for; None if it has no such one
type Grid = Sequence[Sequence[str]]


class Row(NamedTuple):
    """A row's `place` in its file, all of its `cells` by name, and the `names` of those that were asked for."""

    place: str
    cells: dict[str, Any]
    names: Names

    @property
    def chosen(self) -> list[Any]:
        return [None if name is None else self.cells[name] for name in self.names]


def _names(place: str, header: Sequence[str], columns: Sequence[Column]) -> tuple[list[str], Names]:
    """Make the header's names unique, and find the name of each of `columns` among them."""
    keys: list[str] = []
    for number, name in enumerate(map(str.strip, header), 1):
        keys.append(name if name and name not in keys else f"{name} (column {number})".strip())
    found = [column.find(place, header) for column in columns]
    return keys, tuple(None if index is None else keys[index] for index in found)


def _width(row: Sequence[str]) -> int:
    """How many cells a row has, up to the last that is not blank."""
    return max((number for number, cell in enumerate(row, 1) if cell.strip()), default=0)


def _header_rank(top: Grid, number: int, columns: Sequence[Column]) -> tuple:
    """A sort key that is lowest for the header among the rows `top`: the first row that names the most columns.

    A cell of data may happen to say "body". So one name is enough only if the rows above could be a title, because they
    are narrower or an empty row follows them.
    """
    # A comma in a title has a space after it, so such cells do not count toward the row's width.
    widths = [_width(["" if cell.startswith(" ") else cell for cell in row]) for row in top[: number + 2]]
    above = [width for row, width in zip(top, widths[:number], strict=False) if width and not row[0].startswith("#")]
    set_off = not widths[number - 1] and all(widths[number + 1 :])
    under_title = set_off or max(above, default=0) < widths[number]
    named = len({index for column in columns for index in column.matches(top[number])[:1]})
    is_tabular = under_title and widths[number] > 1  # a title may be called "Sentences"
    return -(named if under_title or named > 1 else 0), not widths[number], not is_tabular, number, -len(top[number])


def _header_names(place: str, top: Grid, number: int, columns: Sequence[Column]) -> tuple[list[str], Names]:
    """Read the row `top[number]` as the header, or refuse it if it is data. The first of `columns` is the text."""
    header = top[number]
    keys, names = _names(place, header, columns)
    (text,) = columns[0].matches(header)
    below = [cell.strip() for row in top[number + 1 :] for cell in row[text : text + 1] if cell.strip()]
    only_labels = below and all(re.fullmatch(r"\w{1,12}", cell, re.ASCII) for cell in below)
    if only_labels and not columns[0].name and any(map(_DATA.search, header)):
        raise ValueError(
            f"{place} seems to have no header: it starts with {', '.join(header)[:60]!r}. Add a row of column names "
            f"or, if these are the names, choose one with {columns[0].option}=."
        )
    return keys, names


def _records(path: Path, lines: Iterable[str], skip: int = 0, **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """The rows after `skip` lines, each with the number of its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    reader, line = csv.reader(islice(lines, skip, None), **dialect), skip + 1
    try:
        for row in reader:
            yield line, row if dialect.get("quoting") == csv.QUOTE_NONE else list(map(_unguarded, row))
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {line}: a quote is out of place ({error}, at line {skip + reader.line_num}). "
            "Put the whole cell in quotes, and double each quote inside it."
        ) from None


_TAB_CELL = r'(?:"(?:[^"]++|"")*+"|[^"\t]*+)'
_WELL_QUOTED = re.compile(rf"{_TAB_CELL}(?:\t{_TAB_CELL})*+\s*")


def _has_bare_quotes(lines: Iterable[str], width: int) -> bool:
    """Whether a tab-separated file's quotes are ordinary text: some lines break CSV's rules, yet each is a full row."""
    tabs = {line.count("\t") for line in lines if '"' in line and not _WELL_QUOTED.fullmatch(line)}
    return bool(tabs) and min(tabs) + 1 >= width


def _delimited(path: Path, columns: Sequence[Column], encoding: str | None, notes: Notes) -> Iterator[Row]:
    head = list(islice(raw_lines(path, encoding, Notes(), newline=""), _TOP_ROWS))
    if not any(map(str.strip, head)):
        notes.add("Empty files were left out", path)
        return
    marks = "\t,;|" if file_type(path) == ".tsv" else ",;\t|"
    records = {mark: list(_records(path, head, delimiter=mark)) for mark in marks}
    tops = {mark: [row for _, row in found] for mark, found in records.items()}
    places = [(mark, number) for mark, top in tops.items() for number in range(min(len(top), HEADER_ROWS))]
    mark, number = min(places, key=lambda place: _header_rank(tops[place[0]], place[1], columns))
    (line, header), *below = records[mark][number:]
    keys, names = _header_names(str(path), tops[mark], number, columns)
    if any(map(_width, tops[mark][:number])):
        notes.add("A title above the header was left out", f"{path}, above line {line}")
    if not below:
        notes.add("Files with a header and no rows were left out", path)
        return

    skip, (text,) = below[0][0] - 1, columns[0].matches(header)
    needed = 1 + max(keys.index(name) for column, name in zip(columns, names, strict=True) if name and column.required)
    padded = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    is_quoted = head[line - 1].startswith('"')  # a program that quotes the header quotes the text too
    body = islice(raw_lines(path, encoding, Notes()), skip, None)
    bare = mark == "\t" and not is_quoted and _has_bare_quotes(body, _width(header))
    dialect = {"delimiter": mark, "skipinitialspace": padded, "quoting": csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL}
    for line, row in _records(path, raw_lines(path, encoding, notes, newline=""), skip, strict=True, **dialect):
        place = f"{path}, line {line}"
        if len(header) == 1 and all(re.match(r" |\d{3}\b|$", cell) for cell in row[1:]):
            row = [mark.join(row)]  # with one column, a comma before a space can only be part of the text
        if not _width(row):
            continue
        if len(row) < needed or _width(row) > len(header):
            raise ValueError(
                f"{place}: the row has {len(row)} cell(s) under a header of {len(header)}. "
                f"Put quotes around any text that holds {mark!r} or a line break."
            )
        # A row that an unquoted comma split still has the right number of cells, if it also lacks its last one.
        seam = mark.join([row[text][-1:], *row[text + 1 : text + 2]])
        if not is_quoted and row != header and _COMMA_OF_PROSE.match(seam):
            raise ValueError(
                f"{place}: {row[text][-40:]!r} seems to go on in the next cell. "
                f"Put quotes around any text that holds {mark!r}, and no space after a separator."
            )
        if len(row) < _width(header):
            notes.add("Check these rows, which have fewer cells than the header", place)
        if len(header) > 1 and row == header:
            notes.add("Repeats of the header were left out", place)
        else:
            yield Row(place, dict.fromkeys(keys) | dict(zip(keys, row, strict=False)), names)


def _spreadsheet(path: Path, columns: Sequence[Column], _encoding: str | None, notes: Notes) -> Iterator[Row]:
    """The rows of every sheet that has the columns."""
    from python_calamine import CalamineError

    with open_bytes(path) as file:
        try:
            # As text, so that a cell that says "NA" or "null" stays as it is.
            book = pd.read_excel(file, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine")
        except CalamineError as error:
            raise ValueError(f"{path} cannot be read as a spreadsheet: {error}. Save it as .xlsx or CSV.") from None
    sheets, faults = {name: sheet.fillna("").to_numpy().tolist() for name, sheet in book.items() if not sheet.empty}, []
    for name, rows in sheets.items():
        sheet, top = f"{path}, sheet {name!r}", rows[:_TOP_ROWS]
        number = min(range(min(len(top), HEADER_ROWS)), key=lambda number: _header_rank(top, number, columns))
        try:
            keys, names = _header_names(sheet, top, number, columns)
        except ValueError as error:
            if all(column.matches(top[number]) for column in columns if column.required):
                raise
            faults.append(error)
            notes.add("Sheets that lack the columns were left out", sheet)
            continue
        if any(map(_width, top[:number])):
            notes.add("A title above the header was left out", f"{sheet}, above row {number + 1}")
        for index, row in enumerate(rows[number + 1 :], number + 2):
            if row == top[number] and _width(row) > 1:
                notes.add("Repeats of the header were left out", f"{sheet}, row {index}")
            elif _width(row):
                yield Row(f"{sheet}, row {index}", dict(zip(keys, row, strict=True)), names)
    if len(faults) == len(sheets):
        raise faults[0] if faults else ValueError(f"{path} has no cells.")


def _from_records(records: Iterable[tuple[str, dict[str, Any]]], columns: Sequence[Column]) -> Iterator[Row]:
    header = None
    for place, record in records:
        if header != list(record):
            header = list(record)
            keys, names = _names(place, header, columns)
        yield Row(place, dict(zip(keys, record.values(), strict=True)), names)


def _json_values(path: Path, encoding: str | None, notes: Notes) -> Iterator[tuple[str, Any]]:
    lines = raw_lines(path, encoding, notes, longest=2**31)  # a whole array may stand on one line
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for number, line in filled:
        is_array = line.lstrip().startswith("[")
        try:
            value = json.loads("\n" * (number - 1) + line + "".join(lines) if is_array else line)
        except (ValueError, RecursionError) as error:
            if is_array:
                raise ValueError(f"{path} is not a JSON array of records: {error}.") from None
            value = None
        if not isinstance(value, list):
            yield f"{path}, line {number}", value
            continue
        for index, record in enumerate(value, 1):
            yield f"{path}, record {index}", {"text": record} if isinstance(record, str) else record


_SURROGATE = re.compile("[\ud800-\udfff]")


def _json(path: Path, columns: Sequence[Column], encoding: str | None, notes: Notes) -> Iterator[Row]:
    def checked(place: str, record: Any) -> tuple[str, dict[str, Any]]:
        if not isinstance(record, dict):
            raise ValueError(f"{place} is not a JSON object. Give an array of objects, or one object on each line.")
        for name, cell in record.items():
            if isinstance(cell, str) and _SURROGATE.search(cell):
                notes.add("Half of a character (a lone surrogate) was replaced by U+FFFD", place)
                record[name] = _SURROGATE.sub("\ufffd", cell)
        return place, record

    return _from_records((checked(*each) for each in _json_values(path, encoding, notes)), columns)


def _arrow(path: Path, columns: Sequence[Column], _encoding: str | None, _notes: Notes) -> Iterator[Row]:
    """The rows of a Parquet file, or of an Arrow stream from `save_to_disk`."""
    import pyarrow as pa
    from pyarrow import parquet

    is_parquet = file_type(path) == ".parquet"
    with open_bytes(path) as file:
        try:
            batches = parquet.ParquetFile(file).iter_batches(1024) if is_parquet else pa.ipc.open_stream(file)
            rows = enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1)
            yield from _from_records(((f"{path}, row {number}", row) for number, row in rows), columns)
        except pa.ArrowException as error:
            raise ValueError(f"{path} cannot be read as {'Parquet' if is_parquet else 'Arrow'}: {error}") from None


# A reader takes a file, the columns to find (of which the first is the text), an encoding, and notes.
TABLE_READERS: dict[str, Callable[[Path, Sequence[Column], str | None, Notes], Iterator[Row]]] = {
    **dict.fromkeys([".csv", ".tsv"], _delimited),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], _json),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], _spreadsheet),
    **dict.fromkeys([".parquet", ".arrow"], _arrow),
}
