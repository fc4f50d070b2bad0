"""Running text from files of many kinds, a sentence at a time."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile
from pathlib import Path
from typing import NamedTuple

from helpers.corpora.files import file_type, files_under, read_lines
from helpers.corpora.segmentation import paragraphs, split_sentences
from helpers.corpora.tables import TABLE_READERS, TEXT_NAMES, Column

_PLAIN = ("", ".txt", ".text", ".md")
_WIKI_MARKUP = re.compile(r"\{\{|\}\}|\[\[|\]\]|formula_\d|codice_\d")


_BREAK = re.compile(r"</?(?:br|dl|poem)\s*/?>", re.IGNORECASE)
_TAG = re.compile(r"</?(?:ref|rp|dfn|nowiki|small|sub|sup|span|div|center)\s*/?>", re.IGNORECASE)


class TextSentence(NamedTuple):
    text: str
    label: str
    document: tuple[Path, int]  # a file, and an article or row in it


def text_files(path: str | Path) -> list[Path]:
    root = Path(path).expanduser()
    files = [file for file in files_under(root) if file == root or file_type(file) in (*_PLAIN, *TABLE_READERS)]
    if not files:
        raise ValueError(f"{root} holds no text files ({', '.join([*_PLAIN[1:], *TABLE_READERS])}, or no suffix).")
    return files


def _articles(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """WikiExtractor's paragraphs, without titles, headings and lines that keep their markup."""
    article, title = 0, ""
    for line in lines:
        if line.startswith("<doc "):
            article, title = article + 1, html.unescape(line.partition(' title="')[2].rpartition('"')[0])
        elif line.strip() not in ("", "</doc>", title) and not _WIKI_MARKUP.search(line):
            heading = len(line) < 30 and line.count(" ") < 2 and line.endswith(".")
            if not heading:
                yield from ((article, part) for part in _BREAK.split(_TAG.sub("", html.unescape(line))))


def _paragraphs(
    path: Path, column: str | None, label: str | None, encoding: str | None
) -> Iterator[tuple[int, str, str]]:
    if reader := TABLE_READERS.get(file_type(path)):
        columns = [Column("column", column, TEXT_NAMES), Column("label", label or None, required=False)]
        for row, (place, (text, value)) in enumerate(reader(path, columns, encoding)):
            if text is not None and not isinstance(text, str):
                raise ValueError(f"{place}: the text column holds {str(text)[:20]}, which is not text.")
            for paragraph in paragraphs(unicodedata.normalize("NFC", text or "").splitlines()):
                yield row, paragraph, "" if value is None else str(value).strip()
        return
    if column or label:
        raise ValueError(f"{path} is plain text, which has no column {column or label!r}.")
    rest = dropwhile(lambda line: not line.strip(), read_lines(path, encoding))
    first = next(rest, "")
    lines = chain([first], rest)
    found = _articles(lines) if first.startswith("<doc ") else ((0, paragraph) for paragraph in paragraphs(lines))
    for article, paragraph in found:
        yield article, paragraph, ""


def read_sentences(
    files: Iterable[Path], column: str | None = None, label: str | None = None, encoding: str | None = None
) -> Iterator[TextSentence]:
    for file in files:
        for part, paragraph, value in _paragraphs(file, column, label, encoding):
            for sentence in split_sentences(paragraph):
                yield TextSentence(sentence, value, (file, part))


def read_text(path: str | Path, *, column: str | None = None, encoding: str | None = None) -> Iterator[str]:
    """Stream the sentences of a file or a folder.

    It reads plain text, WikiExtractor output, CSV, TSV and JSON Lines, each also in gzip or bzip2, and Parquet.
    `column` names a table's text column where that is not called text, sentence, content or body.
    """
    return (sentence.text for sentence in read_sentences(text_files(path), column, None, encoding))
