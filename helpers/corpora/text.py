"""Running text from files of many kinds, a sentence at a time."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import batched, chain, dropwhile, groupby, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from helpers.corpora.files import Notes, corpus_files, file_type, read_lines
from helpers.corpora.tables import TABLE_READERS, TEXT_NAMES, Column, Row
from helpers.sentences import runs_on

# Formats whose markup would be read as prose: their suffixes, and how they start under any other name.
_UNREAD = (
    ".srt .vtt .ass .ssa .sbv .sub .lrc .cha .textgrid .eaf .docx .doc .odt .rtf .pdf .epub .mobi .pptx .ppt .odp "
    ".html .htm .xhtml .mhtml .xml .tei .tmx .tex .ipynb .yaml .yml .toml .eml .mbox .msg .conllu .conllx .conll .mrg "
    ".ptb .zip .tar .tgz .7z .rar .zst .sqlite .db .sav .dta .rds .rdata .pkl .pickle .feather .h5 .numbers .xlsb"
)
_MARKUP = re.compile(
    r"WEBVTT|\[Script Info\]|(\d+\s+)?\d+:\d\d[:.,\d]* ?(-->|,) ?\d+:\d\d:?\d*[.,]\d"  # subtitles
    r'|@UTF8|File type = "ooTextFile'  # transcripts
    r"|\{\\rtf|%PDF-|(?i:<!doctype html|<html)|<\?xml|\\documentclass"  # documents
    r"|# (sent_id =|newdoc\b|global\.columns)|1(\t[^\t\n]+){9}\n2\t"  # treebanks
)
_JSON = re.compile(r'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*"[^"\n]*"\s*,\s*"')
_HEADER = re.compile(r"[\w\" .-]+([,;\t](?! )[\w\" .-]*)+")


def _unread(path: Path, sign: str) -> ValueError:
    return ValueError(
        f"{path} is neither plain text nor a table, judging by {sign}. Save its text as .txt (`pandoc -t plain` and "
        "`pdftotext` do that), or its rows as CSV. Unpack an archive first, and read a treebank with read_treebank."
    )


def _table_type(start: str, column: str | None) -> str | None:
    """Tell from a file's `start` whether it is a table: ".json", ".csv", or None if it is not."""
    if _JSON.match(start):
        return ".json"
    first = start.partition("\n")[0]
    names = {name.strip('" ').casefold() for name in re.split("[,;\t]", first)}
    wanted = {column.casefold()} if column else set(TEXT_NAMES)
    return ".csv" if _HEADER.fullmatch(first) and names & wanted else None


LONGEST = 2000  # characters in a sentence; text without full stops has to be cut somewhere
_HEADING = 30  # characters
_BULLET = re.compile(r"[-*•–]\s|\d\d?[.)]\s")
_CLOSED = re.compile(r"[.!?…。！？؟।][\s\"'”’»)\]]*$")
# sentencex knows a German ordinal only before a month. After an article, it can be nothing else.
_ORDINAL = re.compile(
    r"\b(?:[ai]m|zu[mr]|vom|beim|[ai]ns|de[mnrs]|die|das|(?:[msd]?ein|ihr)e[mnrs]?) \d{1,3}\. $", re.I
)
_BROKEN = re.compile(r"(\w*[^\W\d_])[-\u00ad\u2010]$")
_SUSPENDED = ("and", "or", "to", "und", "oder", "en", "of", "och", "og")  # as in "pre- and post-war"


def split_sentences(paragraph: str, language: str = "en", on_cut: Callable[[], None] = lambda: None) -> Iterator[str]:
    """Split a paragraph into sentences. One over LONGEST characters is cut at a space, and `on_cut` is called."""
    import sentencex

    text, start = " ".join(paragraph.split()), 0
    while start < len(text):
        # A stretch at a time, since the library's time can grow with the square of the length, as on Chinese.
        stretch = text[start : start + LONGEST]
        found: list[str] = []
        for piece in sentencex.segment(language, stretch):
            if language == "de" and found and _ORDINAL.search(found[-1]):
                piece = found.pop() + piece
            found.append(piece)
        if start + LONGEST < len(text) and not (found := found[:-1]):  # the last may be unfinished
            found = [stretch[: stretch.rfind(" ") + 1] or stretch]
            on_cut()
        start += sum(map(len, found))
        yield from filter(None, map(str.strip, found))


def _joined(lines: list[str]) -> str:
    """Join wrapped lines. A hyphen at a line's end is dropped, unless that word is hyphenated elsewhere in them."""
    parts, whole = lines[:1], " ".join(lines).casefold()
    for before, line in pairwise(lines):
        broken, rest = _BROKEN.search(before[-40:]), re.match(r"\w+", line)
        if not broken or not rest or rest[0] in _SUSPENDED:
            parts.append("" if runs_on([before[-1], line[0]]) else " ")
        elif line[0].islower() and f"{broken[1]}-{rest[0]}".casefold() not in whole:
            parts[-1] = before[:-1]
        parts.append(line)
    return "".join(parts)


def _cell_paragraphs(cell: str) -> Iterator[str]:
    """Split a table's cell into paragraphs. A line break ends one only at a bullet, a heading or an empty line."""
    lines, long = [line.strip() for line in cell.strip().splitlines()], len(cell) > LONGEST
    lines = list(paragraphs(lines)) if long else lines
    joined: list[str] = []
    for index, line in enumerate(lines):
        if not line:
            continue
        under_heading = index > 1 and not lines[index - 2] and len(lines[index - 1]) < _HEADING
        set_off = long or not lines[index - 1] or under_heading
        if joined and (_BULLET.match(line) or (set_off and not line[0].islower())):
            yield _joined(joined)
            joined = []
        joined.append(line)
    yield _joined(joined)


def paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Join the lines of hard-wrapped text, and leave all others apart.

    A block between blank lines is wrapped if most of its lines stop in mid-sentence because they are full.
    """
    was_wrapped = False
    for filled, run in groupby(map(str.strip, lines), key=bool):
        for block in batched(run if filled else (), 2000):
            width = max(map(len, block))
            cut = [not _CLOSED.search(line) for line in block[:-1]]
            full = [len(line) + 1 + len(after.split()[0]) > 0.75 * width for line, after in pairwise(block)]
            carries_on = [not after[0].isupper() for after in block[1:]]
            forced = [a and b for a, b in zip(cut, full, strict=True)]
            wrapped = (
                25 <= width <= 200
                and 0 < len(cut) <= 2 * sum(forced)
                and (was_wrapped or any(a and b for a, b in zip(forced, carries_on, strict=True)))
                and any(re.search(r"[.!?:;。]", line) for line in block)
            )
            was_wrapped |= wrapped
            paragraph = [block[0]]
            for index, line in enumerate(block[1:]):
                broken = line[0].islower() and _BROKEN.search(paragraph[-1][-2:])
                if not (broken or (wrapped and (full[index] or (cut[index] and carries_on[index])))):
                    yield _joined(paragraph)
                    paragraph = []
                paragraph.append(line)
            yield _joined(paragraph)


_PLAIN = ("", ".txt", ".text", ".md")
_WIKI_MARKUP = re.compile(r"\{\{|\}\}|\[\[|\]\]|formula_\d|codice_\d")
_BREAK = re.compile(r"</?(?:br|dl|poem)\s*/?>", re.IGNORECASE)
_TAG = re.compile(r"</?(?:ref|rp|dfn|nowiki|small|sub|sup|span|div|center)\s*/?>", re.IGNORECASE)


class Reading(NamedTuple):
    """How to read a corpus of text."""

    column: str | None = None
    label: str | None = None
    encoding: str | None = None
    language: str = "en"
    escaped: bool = False  # whether plain text is written with HTML's escapes, such as &lt;


class Document(NamedTuple):
    """A file, or an article or row in it. `cells` holds the row's columns, or the article's URL."""

    name: str
    label: str
    cells: dict[str, Any]
    paragraphs: Iterable[str]


def language_code(language: str) -> str:
    """Check a language's code, and drop its region. sentencex would silently treat any other name as English."""
    if not (code := re.fullmatch(r"([a-z]{2,3})([-_]\w+)?", str(language).lower())):
        raise ValueError(f"The language must be a code such as 'en' or 'de', not {language!r}.")
    return code[1]


def text_files(path: str | Path, notes: Notes) -> list[Path]:
    files = corpus_files(path, (*_PLAIN, *TABLE_READERS), notes)
    if not files:
        formats = ", ".join([*_PLAIN[1:], *TABLE_READERS])
        raise ValueError(f"{path} holds no text files ({formats}, or no suffix). {notes}".strip())
    return files


def _articles(path: Path, lines: Iterable[str], notes: Notes) -> Iterator[Document]:
    """WikiExtractor's articles, without titles, headings and lines that keep their markup."""
    article, kept = None, list[str]()
    for line in lines:
        if line.lstrip().startswith("<doc "):
            yield from [article] if article else []
            title, url = line.partition(' title="')[2].rpartition('"')[0], re.search(r' url="([^"]*)"', line)
            kept = []
            article = Document(html.unescape(title), "", {"url": html.unescape(url[1]) if url else ""}, kept)
        elif article and line.strip() not in ("", "</doc>"):
            heading = len(line) < 30 and line.count(" ") < 2 and line.endswith(".")
            if heading or line.strip() == article.name or _WIKI_MARKUP.search(line):
                notes.add("WikiExtractor's titles, headings and lines with markup were left out", path)
            else:
                kept += _BREAK.split(_TAG.sub("", html.unescape(line)))
    yield from [article] if article else []


def _rows(rows: Iterable[Row], notes: Notes) -> Iterator[Document]:
    for row in rows:
        text, label = row.chosen
        if text is not None and not isinstance(text, str):
            raise ValueError(f"{row.place}: the text column holds {str(text)[:20]}, which is not text. Name another.")
        if not text or not text.strip():
            notes.add("Rows with no text were left out", row.place)
            continue
        label = "" if label is None else unicodedata.normalize("NFC", str(label).strip())
        # Shortened, or each sentence of a long document would carry all of it.
        cells = row.cells | ({str(row.names[0]): f"{text[:200]} …"} if len(text) > LONGEST else {})
        yield Document(row.place, label, cells, _cell_paragraphs(unicodedata.normalize("NFC", text)))


def _documents(path: Path, reading: Reading, notes: Notes) -> Iterable[Document]:
    kind: str | None = file_type(path)
    if kind in _UNREAD.split():
        raise _unread(path, "its suffix")
    if kind not in TABLE_READERS:
        rest = dropwhile(lambda line: not line.strip(), read_lines(path, reading.encoding, notes))
        top = list(islice(rest, 3))
        start, lines = "\n".join(line[:1000] for line in top).lstrip(), chain(top, rest)
        if markup := _MARKUP.match(start):
            raise _unread(path, f"its start, {markup[0][:30]!r}")
        kind = _table_type(start, reading.column)
    if kind:
        columns = [Column("column", reading.column, TEXT_NAMES, required=True), Column("label", reading.label or None)]
        return _rows(TABLE_READERS[kind](path, columns, reading.encoding, notes), notes)
    if column := reading.column or reading.label:
        raise ValueError(f"{path} is plain text, which has no column {column!r}. Give a table, or name no column.")
    if len(top) > 1 and all("\t" in line.strip() for line in top):
        notes.add("These files have tabs but were read as prose (a table needs a header and the suffix .tsv)", path)
    if start.startswith("<doc "):
        return _articles(path, lines, notes)
    found = paragraphs(lines)
    return [Document(str(path), "", {}, map(html.unescape, found) if reading.escaped else found)]


def read_documents(file: Path, reading: Reading, notes: Notes) -> Iterator[tuple[Document, Iterator[str]]]:
    """A file's documents, each with its sentences."""
    on_cut = partial(notes.add, f"Sentences of over {LONGEST:,} characters were cut into pieces", file)
    split = partial(split_sentences, language=reading.language, on_cut=on_cut)
    for document in _documents(file, reading, notes):
        yield document, chain.from_iterable(map(split, document.paragraphs))


def read_text(
    path: str | Path, *, column: str | None = None, encoding: str | None = None, language: str = "en"
) -> Iterator[str]:
    """Stream the sentences of a file or a folder. At the end, one warning says what was left out, and why.

    Hard-wrapped lines are joined. So is a word that a hyphen broke, unless the paragraph hyphenates it elsewhere. A
    sentence of over 2,000 characters is cut at a space.

    Parameters
    ----------
    path
        Plain text, WikiExtractor output, CSV, TSV or JSON, each also in gzip, bzip2 or xz; a spreadsheet, Parquet or
        a `save_to_disk` folder; or a folder of these.
    column
        A table's text column, where that is not called text, sentence, content or body.
    encoding
        By default it is detected.
    language
        A code such as "de". It decides which abbreviations and ordinals do not end a sentence.

    Examples
    --------
    >>> _ = Path("notes.txt").write_text("Dr. Lee sat on the bank. It rained.")
    >>> list(read_text("notes.txt"))
    ['Dr. Lee sat on the bank.', 'It rained.']
    """
    notes, reading = Notes(), Reading(column, None, encoding, language_code(language))
    files = text_files(path, notes)  # at once, so that a wrong path fails here

    def stream() -> Iterator[str]:
        with notes:
            for file in files:
                for _, sentences in read_documents(file, reading, notes):
                    yield from sentences

    return stream()
