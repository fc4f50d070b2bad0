"""A user's table of sentences, each with one word labelled with its sense."""

import re
import unicodedata
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from helpers.corpora.files import MAX_WORDS, file_type
from helpers.corpora.senses import INSTANCE_COLUMNS, SenseCorpus
from helpers.corpora.tables import TABLE_READERS, TEXT_NAMES, Column
from helpers.sentences import find_word, split_words


def _text(cell: Any) -> str:
    # A column of whole numbers turns to floats as soon as one cell is empty.
    if isinstance(cell, float) and (cell.is_integer() or cell != cell):
        cell = int(cell) if cell == cell else None
    return "" if cell is None else " ".join(unicodedata.normalize("NFC", str(cell)).split())


def _locate(sentence: str, word: str, sense: str, occurrence: str) -> tuple[list[str], int]:
    """The sentence's words, with the labelled word or phrase as one, and its place."""
    for name, cell in [("sentence", sentence), ("word", word), ("sense", sense)]:
        if not cell:
            raise ValueError(f"the {name} is empty")
    if len(split_words(sentence[: 200 * MAX_WORDS])) > MAX_WORDS or len(sentence) > 200 * MAX_WORDS:
        raise ValueError(f"the sentence has more than {MAX_WORDS:,} words")
    found = find_word(word, sentence)
    if not found:
        raise ValueError(f"the sentence does not hold {word[:40]!r}; give the word as it is spelt there")
    if not occurrence and len(found) > 1:
        raise ValueError(f"{word[:40]!r} occurs {len(found)} times; say which in a column called occurrence, from 1")
    number = re.fullmatch(r"([0-9]{1,9})([.,]0*)?", occurrence or "1")
    if not number or not 1 <= int(number[1]) <= len(found):
        raise ValueError(f"occurrence {occurrence[:20]!r} is not a number from 1 to {len(found)}")
    start, stop = found[int(number[1]) - 1]
    before = split_words(sentence[:start])
    return [*before, sentence[start:stop], *split_words(sentence[stop:])], len(before)


def read_sense_table(
    path: str | Path,
    *,
    sentence_column: str | None = None,
    word_column: str | None = None,
    sense_column: str | None = None,
    encoding: str | None = None,
    skip_malformed: bool = False,
) -> SenseCorpus:
    """A table with the columns sentence, word, sense and perhaps occurrence, which counts from 1.

    Labels need be distinct only within a word: a row's `sense` is "word%label". Rows that share a sentence share
    a `document`. A malformed row is an error, unless `skip_malformed` is set: then a warning counts them.
    """
    path = Path(path).expanduser()
    if file_type(path) not in TABLE_READERS:
        raise ValueError(f"{path} is not a table. Save it as one of {', '.join(TABLE_READERS)}.")
    columns = [
        Column("sentence_column", sentence_column, ("sentence", *TEXT_NAMES)),
        Column("word_column", word_column, ("word",)),
        Column("sense_column", sense_column, ("sense",)),
        Column("occurrence", None, ("occurrence",), required=False),
    ]
    sentences, rows, faults, documents = list[list[str]](), [], [], dict[str, str]()
    for place, cells in TABLE_READERS[file_type(path)](path, columns, encoding):
        text, word, label, occurrence = map(_text, cells)
        if not (text or word or label):
            continue
        try:
            words, position = _locate(text, word, label, occurrence)
        except ValueError as error:
            if not skip_malformed:
                raise ValueError(f"{place}: {error}. Mend it, or pass skip_malformed=True.") from None
            faults.append(f"{place}: {error}.")
            continue
        form, number = word.lower(), len(sentences)
        document, sense = documents.setdefault(text.casefold(), str(number)), f"{form}%{label}"
        rows.append((str(number), document, number, position, form, form, "", sense, (sense,)))
        sentences.append(words)
    if faults:
        warnings.warn(f"Skipped {len(faults)} malformed row(s). The first: {faults[0]}", stacklevel=2)
    if not rows:
        raise ValueError(f"{path} holds no labelled sentences.")
    return SenseCorpus(path.name, sentences, pd.DataFrame(rows, columns=INSTANCE_COLUMNS))
