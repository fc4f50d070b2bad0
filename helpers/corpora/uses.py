"""Tables of uses, which have a row for each use of a word in a sentence: their readers and their checks."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import count, islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from helpers.corpora.files import FIX_OR_SKIP, MAX_WORDS, Notes, corpus_files, file_type
from helpers.corpora.semcor import INSTANCE_COLUMNS, SenseCorpus
from helpers.corpora.tables import TABLE_READERS, TEXT_NAMES, Column, Row
from helpers.paths import user_path
from helpers.sentences import (
    RUN_ON,
    UNSPACED,
    Span,
    find_word,
    fold,
    gap,
    lower,
    split_words,
    turkish_lower,
    written_around,
)

USE_COLUMNS = ["id", "source", "sentence", "start", "stop", "word"]
ANSWER_COLUMNS = ["predicted", "right"]  # the columns that a task adds
FEWEST_DOCUMENTS = 10  # with fewer documents, a split goes by sentence

_MISSING = ("NA", "N/A", "#N/A", "<NA>", "NaN")  # as R, Excel and pandas write an empty cell
_COUNTING = "Offsets count characters from 0, and the end is exclusive"


def tidy(cell: Any) -> str:
    """A cell as text, with single spaces and composed accents."""
    # A column of whole numbers turns to floats as soon as one cell is empty.
    if isinstance(cell, float) and (cell.is_integer() or cell != cell):
        cell = int(cell) if cell == cell else None
    return "" if cell is None else " ".join(unicodedata.normalize("NFC", str(cell)).split())


def _value(cell: Any) -> str:
    return "" if (text := tidy(cell)) in _MISSING else text


def as_labels(cells: Iterable[Any]) -> pd.Series:
    """Labels as text. A missing one is empty, and those that differ in letter case are spelt as the first."""
    spellings, index = dict[str, str](), cells.index if isinstance(cells, pd.Series) else None
    return pd.Series([spellings.setdefault(fold(text), text) for text in map(_value, cells)], index, dtype=str)


def split_units(uses: pd.DataFrame) -> pd.Series:
    """For each use, the name of what must stay on one side of a split: its document, or else its sentence.

    Fewer than ten documents are too few to split by. Copies of a sentence always go with the first.
    """
    units = pd.Series(map(str, range(len(uses))), uses.index)
    if "document" in uses and (documents := as_labels(uses.document))[documents != ""].nunique() >= FEWEST_DOCUMENTS:
        units = documents.where(documents != "", "row " + units)
    return units.groupby(uses.sentence.map(fold).to_numpy()).transform("first")


def beside(ours: pd.DataFrame, theirs: pd.DataFrame, reserved: Collection[str] = ()) -> pd.DataFrame:
    """Join our columns and then the user's. A user's column whose name is taken gets "your_" before it."""
    names = list[str]()
    for name in theirs.columns:
        while name in ours.columns or name in reserved or name in names:
            name = f"your_{name}"
        names.append(name)
    return pd.concat([ours, theirs.set_axis(names, axis=1).set_axis(ours.index)], axis=1)


def title_of(uses: pd.DataFrame) -> str:
    """The name of the file or folder that the uses came from."""
    return uses.source.iloc[0].partition(", ")[0].partition("/")[0]


def bare_lemma(lemma: str) -> str:
    """A lemma without its part of speech: "plane" for "plane_nn"."""
    return re.sub(r"(?<=.)_[a-z]{1,3}$", "", lemma)


def _whole(cell: str) -> int:
    """The cell as a whole number, or -1 if it is not one."""
    number = re.fullmatch(r"([0-9]{1,9})([.,]0*)?", cell)
    return int(number[1]) if number else -1


_NO_EDGES = re.compile(f"[{UNSPACED}{RUN_ON}\uac00-\ud7a3]")  # scripts in which nothing shows where a word ends


def _letters(characters: Iterable[str]) -> int:
    """How many letters come before anything else."""
    return sum(1 for _ in takewhile(lambda each: each.isalpha() and not _NO_EDGES.match(each), characters))


class _Mark(NamedTuple):
    """How a row marks its word. An offset that is not a whole number is -1, and `offsets` has both as written."""

    sentence: str  # as it was written, since that is what offsets count
    start: int
    end: int
    lemma: str = ""
    word: str = ""
    occurrence: str = ""
    offsets: tuple[str, str] = ("", "")

    @property
    def marked(self) -> str:
        return self.sentence[self.start : self.end] if 0 <= self.start < self.end <= len(self.sentence) else ""

    @property
    def name(self) -> str:
        return fold(self.word or bare_lemma(self.lemma))

    @property
    def left_over(self) -> tuple[int, int]:
        """How many letters of the same word stand before the span, and how many after it."""
        before, after = (
            self.sentence[max(self.start - 9, 0) : self.start + 1],
            self.sentence[self.end - 1 : self.end + 9],
        )
        return max(_letters(before[::-1]) - 1, 0), 0 if fold(after[1:4]) == "n't" else max(_letters(after) - 1, 0)

    @property
    def is_whole(self) -> bool:
        """Whether the span starts and stops where words do."""
        return bool(self.marked) and self.marked == self.marked.strip() and not any(self.left_over)

    @property
    def looks_named(self) -> bool:
        """Whether the span looks like the row's word: inflected, perhaps, or with the rest of its compound."""
        name, marked = self.name, fold(tidy(self.marked))
        if not name or not marked or name in marked:
            return bool(name and marked)
        return not self.just_misses and SequenceMatcher(None, name, marked).ratio() >= 0.5

    @property
    def just_misses(self) -> bool:
        """Whether the span is one character off the row's word, as when offsets count from 1 or include their end."""
        near = fold(self.sentence[max(self.start - 1, 0) : self.end + 1])
        return self.name in near and self.name not in fold(tidy(self.marked))

    def in_utf16(self) -> "_Mark":
        """The span that the offsets mean if an emoji counts as two characters, as in JavaScript and Java."""
        units = self.sentence.encode("utf-16-le", "replace")
        start, end = (len(units[: 2 * at].decode("utf-16-le", "replace")) for at in (self.start, self.end))
        return self._replace(start=start, end=end) if 0 <= self.start < self.end <= len(units) // 2 else self


def _check_span(mark: _Mark, known: Collection[str] = ()) -> None:
    """Raise a ValueError if a span does not mark a word. Any of the words `known` from other rows is accepted."""
    marked, name, where = mark.marked, mark.name, f"characters {mark.start} to {mark.end} are {mark.marked[:40]!r}"
    vouched = fold(tidy(marked)) in ({name} if name else known)
    other = mark.in_utf16()
    fits_better = not name or (other.looks_named and not (mark.looks_named and mark.is_whole))
    if not vouched and other != mark and other.is_whole and fits_better:
        raise ValueError(
            f"{where}, but {other.marked[:40]!r} if counted in UTF-16, where an emoji is two characters. "
            "Count an emoji as one, and name the word in a column called word"
        )
    if not marked:
        offsets = " to ".join(repr(cell[:20]) for cell in mark.offsets)
        raise ValueError(f"{offsets} is not a span of the sentence's {len(mark.sentence)} characters. {_COUNTING}")
    if marked != marked.strip():
        is_wrong = True
    elif vouched or (name and name in fold(marked) and marked.isalpha()):
        is_wrong = False
    elif mark.is_whole:  # "went" looks nothing like "go", so it is wrong only if the word itself stands elsewhere
        is_wrong = bool(mark.word and not mark.looks_named and find_word(mark.word, tidy(mark.sentence)))
        is_wrong |= mark.just_misses  # in a script without spaces, every span is whole
    else:  # a part of a compound is a few letters, and so is the rest of it
        is_part = marked.isalpha() and len(marked) > 2 and 1 not in mark.left_over
        is_wrong = not is_part or bool(name and not mark.looks_named)
    if is_wrong:
        raise ValueError(f"{where}, not {repr(mark.word[:40]) if mark.word else 'a word'}. {_COUNTING}")


def check_spans(table: pd.DataFrame) -> None:
    """Check a table's `sentence`, `start` and `stop` as the reader does, against its `word` if it has one."""
    marks = []
    for sentence, *cells in table.reindex(columns=["sentence", "start", "stop", "word"]).itertuples(index=False):
        start, stop, word = map(tidy, cells)
        marks.append(_Mark(str(sentence), _whole(start), _whole(stop), word, offsets=(start, stop)))
    known = {fold(mark.marked) for mark in marks if mark.is_whole}
    for place, mark in zip(table.get("source", (f"Row {row}" for row in table.index)), marks, strict=True):
        try:
            _check_span(mark, known)
        except ValueError as error:
            raise ValueError(f"{place}: {error}.") from None


def check_uses(uses: pd.DataFrame) -> None:
    """Raise an error unless this is a valid table of uses. One that was made by hand may have wrong offsets."""
    if not isinstance(uses, pd.DataFrame):
        raise TypeError(f"Expected a table of uses, as from read_uses, not a {type(uses).__name__}.")
    if missing := [column for column in USE_COLUMNS if column not in uses]:
        raise ValueError(f"The table has no column {missing[0]!r}. Read it with read_uses.")
    if uses.empty:
        raise ValueError("The table has no uses.")
    check_spans(uses)


def _locate(mark: _Mark, known: Collection[str]) -> Span:
    """Find the span of a row's word in the tidied sentence, or raise a ValueError that says why it has none."""
    if not (sentence := tidy(mark.sentence)):
        raise ValueError("the sentence is empty")
    if len(sentence) > MAX_WORDS and (len(sentence) > 200 * MAX_WORDS or len(split_words(sentence)) > MAX_WORDS):
        raise ValueError(f"the sentence has more than {MAX_WORDS:,} words")
    if any(mark.offsets):
        _check_span(mark, known)
        stop = len(tidy(mark.sentence[: mark.end]))
        return stop - len(tidy(mark.marked)), stop
    if not (word := mark.word or mark.lemma):
        raise ValueError("the word is empty. Give it in a column called word (or word_column=), or by start and end")
    if not (found := find_word(word, sentence)):
        raise ValueError(f"the sentence does not hold {word[:40]!r}. Give the word as it is spelt there, or offsets")
    if not mark.occurrence and len(found) > 1:
        raise ValueError(f"{word[:40]!r} occurs {len(found)} times. Say which (1, 2, …) in a column called occurrence")
    if not 1 <= (number := _whole(mark.occurrence or "1")) <= len(found):
        raise ValueError(f"occurrence {mark.occurrence[:20]!r} is not a number from 1 to {len(found)}")
    return found[number - 1]


_LEFT = ("left", "left context", "context before", "contextbefore", "pre", "before")
_KEYWORD = ("kwic", "hit", "node", "query item", "keyword", "match")
_RIGHT = ("right", "right context", "context after", "contextafter", "post", "after")
_OFFSETS = ("indexes target token", "offsets", "offset", "span", "position", "positions", "start:end")
_DOCUMENTS = ("document", "doc", "document id", "doc id", "docid", "docname", "text id", "textid", "file", "filename")
_SPANS = re.compile(r"(\d+) ?[:-] ?(\d+)([,; ]+\d+ ?[:-] ?\d+)*")


def _columns(sentence: str | None, word: str | None, offsets: str | None) -> dict[str, Column]:
    return {
        # Word usage graphs call the text "context". Beside a column called sentence, that name means something else.
        "sentence": Column("sentence_column", sentence, ("sentence", *TEXT_NAMES), ("context", *_LEFT), required=True),
        "word": Column("word_column", word, ("word",)),
        "offsets": Column("offsets_column", offsets, spare=_OFFSETS),
        "occurrence": Column(usual=("occurrence",)),
        "start": Column(usual=("start", "begin", "start char", "char start")),
        "end": Column(usual=("end", "stop", "end char", "char end")),
        "id": Column(spare=("id", "identifier")),
        "lemma": Column(spare=("lemma",)),
        "document": Column(spare=_DOCUMENTS),
        "left": Column(spare=_LEFT),
        "keyword": Column(spare=_KEYWORD),
        "right": Column(spare=_RIGHT),
    }


class _Use(NamedTuple):
    """A row whose span is still to be checked."""

    place: str
    mark: _Mark
    id: str
    document: str | None
    label: str
    others: dict[str, Any]  # the user's other columns


def _from_concordance(left: str, keyword: str, right: str) -> tuple[str, str, str]:
    """Join a line of a concordance into one text, with the keyword's offsets. Tags such as <s> are dropped."""
    left, keyword, right = (tidy(re.sub(r"</?[sp]>", " ", cell)) for cell in (left, keyword, right))
    left += "" if not left or left[-1] in "([" else gap(left[-1], keyword[:1])
    space = "" if not right or right[0] in ".,;:!?)]" else gap(keyword[-1:], right[0])
    return left + keyword + space + right, str(len(left)), str(len(left + keyword))


def _use(row: Row, columns: dict[str, Column], notes: Notes) -> _Use:
    names = dict(zip(columns, row.names, strict=True))
    cells = dict(zip(columns, map(tidy, row.chosen), strict=True))
    taken = ["sentence", "word", "occurrence", "start", "end", "label"]
    sentence = row.chosen[0] if isinstance(row.chosen[0], str) else cells["sentence"]
    start, end, offsets, occurrence = (_value(cells[name]) for name in ("start", "end", "offsets", "occurrence"))
    is_concordance = names["left"] and names["keyword"] and names["right"]
    if is_concordance and names["sentence"] in (names["left"], names["keyword"]):
        sentence, start, end = _from_concordance(cells["left"], cells["keyword"], cells["right"])
        taken += ["left", "keyword", "right"]
    elif names["sentence"] == names["left"] and not columns["sentence"].name:
        raise ValueError(f"{row.place} has a left context, but needs columns called KWIC (the keyword) and right too.")
    elif columns["offsets"].name or not (start or end):
        if spans := _SPANS.fullmatch(offsets):
            start, end = spans[1], spans[2]
            if spans[3]:
                notes.add("Only the first of several spans was used", row.place)
        elif columns["offsets"].name or names["offsets"] == "indexes_target_token":  # others may hold something else
            start, _, end = offsets.partition(":")
        taken += ["offsets"] if columns["offsets"].name else []
    # A lemma need not be spelt as the sentence spells it, even if it is named as the word's column.
    lemma, word = cells["lemma"], "" if names["word"] == names["lemma"] else cells["word"]
    if word and row.cells.keys() >= set(ANSWER_COLUMNS):  # as it is in our own predictions
        lemma, word = word, ""
    mark = _Mark(sentence, _whole(start), _whole(end), lemma, word, occurrence, (start, end))
    ours = {"id", "document", *map(names.get, taken)}
    others = {name: cell for name, cell in row.cells.items() if name not in ours}
    document = cells["document"] if names["document"] else None
    return _Use(row.place, mark, cells["id"], document, _value(cells.get("label")), others)


def _files(path: Path, notes: Notes) -> list[Path]:
    """The tables to read. A word usage graph keeps each word's uses beside tables of other kinds."""
    files = corpus_files(path, TABLE_READERS, notes)
    kinds = {file: file.name.lower().partition(".")[0] for file in files}
    if not {"uses", "judgments"} <= set(kinds.values()):
        return files
    for file in (file for file in files if kinds[file] not in ("uses", "judgments")):
        notes.add("Only the uses of a word usage graph were read, and not these", file.relative_to(path).as_posix())
    return [file for file in files if kinds[file] == "uses"]


def _uses(files: list[Path], columns: dict[str, Column], encoding: str | None, notes: Notes) -> Iterator[_Use]:
    """Stream the rows of some tables. A row without an id gets its number, counting the rows that are left out."""
    numbers = map(str, count())
    for file in files:
        if file_type(file) not in TABLE_READERS:
            raise ValueError(f"{file} is not a table. Save it as one of {', '.join(TABLE_READERS)}.")
        for row in TABLE_READERS[file_type(file)](file, list(columns.values()), encoding, notes):
            use = _use(row, columns, notes)
            if use.mark.sentence.strip() or use.mark.word or use.label:
                number = next(numbers)
                yield use._replace(id=use.id or number)
            elif any(map(tidy, row.cells.values())):
                next(numbers)
                notes.add("Rows with no sentence, word or sense were left out", row.place)


def _located(uses: list[_Use], notes: Notes, skip_malformed: bool) -> list[tuple[_Use, Span]]:
    marks = [use.mark for use in uses]
    known = {fold(mark.marked) for mark in marks if mark.is_whole and mark.in_utf16() == mark}
    located, faults, wrong_offsets = list[tuple[_Use, Span]](), list[str](), list[str]()
    for use, mark in zip(uses, marks, strict=True):
        try:
            located.append((use, _locate(mark, known)))
        except ValueError as error:
            faults.append(f"{use.place}: {error}")
            wrong_offsets += faults[-1:] if any(mark.offsets) else []
        else:
            if mark.word and any(mark.offsets) and not mark.looks_named:
                notes.add("Check these rows, whose offsets mark text that does not look like their word", use.place)
    # If the offsets are counted in another way, the spans that pass do so by chance.
    if 2 * len(wrong_offsets) > (total := sum(any(mark.offsets) for mark in marks)):
        raise ValueError(
            f"{wrong_offsets[0]}. In all, {len(wrong_offsets):,} of the {total:,} span(s) are wrong. "
            "If these columns hold something else, such as times, rename them."
        )
    if faults and not skip_malformed:
        raise ValueError(f"{faults[0]}. {FIX_OR_SKIP}")
    if faults:
        notes.add(f"Skipped {len(faults)} malformed row(s). The first", faults[0])
    return located


def _read(
    path: Path, columns: dict[str, Column], encoding: str | None, skip_malformed: bool, notes: Notes
) -> tuple[pd.DataFrame, list[str]]:
    """Read the table of uses, and each use's label. If `columns` asks for a label, rows without one are left out."""
    files = _files(path, notes)
    uses = list(_uses(files, columns, encoding, notes))
    if uses and not any(use.mark.word or use.mark.lemma or any(use.mark.offsets) for use in uses):
        raise ValueError(
            f"{path} has no word column, or only an empty one. Name one with word_column=, or give start and end."
        )
    if "label" in columns and (unlabelled := [use.place for use in uses if not use.label]):
        notes.add(f"Left out {len(unlabelled):,} row(s) without a label. The first", unlabelled[0])
        uses = [use for use in uses if use.label]
    if not (located := _located(uses, notes, skip_malformed)):
        raise ValueError(f"{path} holds no {'labelled sentences' if 'label' in columns else 'uses of a word'}.")
    uses, rows = [use for use, _ in located], []
    for use, (start, stop) in located:
        sentence, source = tidy(use.mark.sentence), use.place.replace(str(path), path.name, 1)
        rows.append((use.id, source, sentence, start, stop, use.mark.word or use.mark.lemma or sentence[start:stop]))
    table = pd.DataFrame(rows, columns=USE_COLUMNS)
    words = set(table.word)
    table["word"] = [turkish_lower(word) if turkish_lower(word) in words else lower(word) for word in table.word]
    if any(use.document is not None for use in uses):
        table["document"] = as_labels(use.document for use in uses)
    table = beside(table, pd.DataFrame([use.others for use in uses]))
    table.attrs["files"] = tuple(map(str, files))
    return table, [use.label for use in uses]


def read_uses(
    path: str | Path,
    *,
    sentence_column: str | None = None,
    word_column: str | None = None,
    offsets_column: str | None = None,
    encoding: str | None = None,
    skip_malformed: bool = False,
) -> pd.DataFrame:
    """Read a table in which each row marks a word of a sentence: by its spelling, by offsets, or as a concordance.

    Parameters
    ----------
    path
        A table, or a folder of them, such as a word usage graph's.
    sentence_column, word_column, offsets_column
        The columns' names, where they are not the usual ones. A cell of offsets is written as `16:20`.
    encoding
        Of a text file. By default it is detected.
    skip_malformed
        Leave out, and count in a warning, the rows that would be an error.

    Returns
    -------
    DataFrame
        `id`, `source` (the file and line), `sentence`, `start`, `stop` and `word`; `document`, if the table names
        each use's text; and the table's other columns. `word` is the column of that name, or else the lemma, or else
        the marked text, in lower case.

    Examples
    --------
    >>> _ = Path("uses.csv").write_text("sentence,word,year\\nShe sat on the bank.,bank,1950\\n")
    >>> read_uses("uses.csv")[["start", "stop", "word", "year"]]
       start  stop  word  year
    0     15    19  bank  1950
    """
    with Notes() as notes:
        columns = _columns(sentence_column, word_column, offsets_column)
        table = _read(user_path(path), columns, encoding, skip_malformed, notes)[0]
        table.attrs["notes"] = (str(notes),) if str(notes) else ()
        return table


def read_sense_table(
    path: str | Path,
    *,
    sentence_column: str | None = None,
    word_column: str | None = None,
    sense_column: str | None = None,
    offsets_column: str | None = None,
    encoding: str | None = None,
    skip_malformed: bool = False,
) -> SenseCorpus:
    """Read a table of uses that also has a column of senses. Rows without one are left out, and a warning counts them.

    Parameters
    ----------
    path, sentence_column, word_column, offsets_column, encoding, skip_malformed
        As for `read_uses`.
    sense_column
        The column of labels, if it is not called sense. Different words may share a label, and letter case is ignored.

    Returns
    -------
    SenseCorpus
        A row's `sense` is "word%label", and its `document` is the table's, or else its sentence. The `instances` keep
        each row's `id`, its `source` and the table's other columns.
    """
    path, columns = user_path(path), _columns(sentence_column, word_column, offsets_column)
    columns["label"] = Column("sense_column", sense_column, ("sense",), required=True)
    with Notes() as notes:
        uses, labels = _read(path, columns, encoding, skip_malformed, notes)
        typed = uses.word + "%" + pd.Series(labels)
        senses = as_labels(typed)
        for source in uses.source[senses != typed]:
            notes.add("Labels that differ only in letter case were merged", source)
    sentences, places = zip(*map(written_around, uses.sentence, uses.start, uses.stop), strict=True)
    ours = uses[["id", "source"]].assign(
        document=split_units(uses),
        sentence=uses.index,
        word=places,
        form=[lower(words[place]) for words, place in zip(sentences, places, strict=True)],
        item=uses.word,
        pos="",
        sense=senses,
        gold=list(zip(senses, strict=True)),
    )
    instances = beside(ours[[*INSTANCE_COLUMNS, "source"]], uses.drop(columns=USE_COLUMNS), ANSWER_COLUMNS)
    return SenseCorpus(path.name, list(sentences), instances, tuple(map(Path, uses.attrs["files"])))


def has_marks(path: str | Path, *, sentence_column: str | None = None, encoding: str | None = None) -> bool:
    """Whether this is a table, or a folder of them, whose first rows give offsets, or a word and its occurrence."""
    with suppress(OSError, ValueError):  # the reader that is then chosen will report the error
        uses = _uses(_files(user_path(path), Notes()), _columns(sentence_column, None, None), encoding, Notes())
        first = [use.mark for use in islice(uses, 1000)]  # an occurrence is given only where the word repeats
        if any(mark.word and mark.occurrence.isdigit() for mark in first):
            return True
        # The times in a transcript seldom fall where a word starts or ends.
        marks = [mark for mark in first[:20] if any(mark.offsets)]
        at_words = sum(bool(m.marked) and m.marked == m.marked.strip() and not all(m.left_over) for m in marks)
        return 2 * at_words > len(marks)
    return False
