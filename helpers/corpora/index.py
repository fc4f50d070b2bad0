"""Finding the sentences that hold a word, in a corpus of any size."""

import hashlib
import heapq
import json
import re
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers.cache import atomic, fingerprint, keep, lock, trim
from helpers.corpora.files import Notes, warn
from helpers.corpora.tables import Column
from helpers.corpora.text import Reading, language_code, read_documents, text_files
from helpers.corpora.uses import USE_COLUMNS, as_labels, bare_lemma, beside, has_marks, read_uses, tidy
from helpers.paths import cache_dir, user_path
from helpers.progress import progress
from helpers.sentences import RUN_ON, UNSPACED, find_word, fold, lower, turkish_lower

INDEX_FORMAT = 3

_COLUMNS = ["sentence", "start", "stop", "label"]
_COUNTED = 2000  # matches that are counted beyond the sample; if there are more, their number is estimated


class _NoMatch(ValueError):
    """The corpus lacks the word."""


class _Match(NamedTuple):
    sentence: str
    start: int
    stop: int
    label: str
    id: int
    copies: int
    labels: int  # how many different labels its copies had


# Sentences are numbered in the order of their hashes. That drops duplicates, and makes any run of numbers
# a random sample, so a search reads only as many matches as it returns.
_BUILD = """
CREATE TABLE sentences (id INTEGER PRIMARY KEY, text TEXT, label TEXT, copies, labels, file, part);
INSERT INTO sentences (text, label, copies, labels, file, part) SELECT text, label, copies, labels, file, part FROM (
    SELECT text, label, count(*) AS copies, count(DISTINCT label) AS labels, file, part, min(rowid)
    FROM staged GROUP BY hash ORDER BY hash);
CREATE VIRTUAL TABLE words USING fts5(text, content='', columnsize=0, tokenize='unicode61 remove_diacritics 0');
INSERT INTO words (rowid, text) SELECT id, searchable(text) FROM sentences;
CREATE TABLE notes (text TEXT);
PRAGMA user_version = 1;
"""
_STAGE = """
PRAGMA journal_mode = OFF;
CREATE TEMP TABLE staged (hash, text, label, file, part);
CREATE TABLE origins (file, part, name TEXT, cells TEXT, PRIMARY KEY (file, part));
"""
# An index with no user_version was built before the reader joined the words that a line's end broke.
_HAS_BROKEN_WORDS = (
    "SELECT 1 FROM pragma_user_version CROSS JOIN sentences WHERE user_version = 0 AND text GLOB '*[^ -]- *' LIMIT 1"
)
_SEARCH = """
SELECT id, sentences.text, label, copies, labels FROM words JOIN sentences ON id = words.rowid
WHERE words MATCH ? AND words.rowid >= ? AND words.rowid < ? ORDER BY words.rowid
"""
_SCAN = "SELECT id, text, label, copies, labels FROM sentences WHERE instr(text, ?) AND id >= ? AND id < ? ORDER BY id"
_ORIGIN = "SELECT name, cells FROM sentences JOIN origins USING (file, part) WHERE id = ?"

# SQLite must cut a text wherever `find_word` can: also between Korean syllables, and before n't.
_APART = re.compile(f"[{UNSPACED}\uac00-\ud7a3]|n't")


def _folded(text: str) -> str:
    return fold(text.replace("İ", "I\u0307"))  # format 3 keeps the dot


def _digest(text: str) -> bytes:
    return hashlib.blake2b(_folded(text).encode(errors="replace"), digest_size=12).digest()


def _searchable(text: str) -> str:
    return _APART.sub(r" \g<0> ", _folded(text))


def _phrases(form: str) -> set[str]:
    """The phrases to ask SQLite for. It indexes a word's spellings with Turkish capitals as different words."""
    small = turkish_lower(form)
    capitals = small.replace("i", "İ").upper()
    spellings = map(_searchable, (form, lower(form), small, capitals, capitals[0] + small[1:]))
    return {'"' + spelling.replace('"', '""') + '"' for spelling in spellings}  # quoted, so never an operator


def _matches(database: sqlite3.Connection, forms: list[str], low: int, high: int) -> Iterator[_Match]:
    """The sentences with ids from `low` up to `high` that hold any of the forms, each with the first that it holds."""
    cursors = []
    for form in forms:
        statement, phrases = (_SCAN, {form}) if re.search(f"[{RUN_ON}]", form) else (_SEARCH, _phrases(form))
        # Wrapped in `chain`, or `heapq.merge` would try to close the cursor after its database is closed.
        cursors += [chain(database.execute(statement, (phrase, low, high))) for phrase in phrases]
    for (number, text, label, copies, labels), _ in groupby(heapq.merge(*cursors)):
        if spans := [span for form in forms for span in find_word(form, text, whole=True)[:1]]:
            yield _Match(text, *min(spans, key=lambda span: (span[0], -span[1])), label, number, copies, labels)


def _repeats(database: sqlite3.Connection, sample: list[_Match]) -> list[str]:
    dropped, disputed = sum(match.copies - 1 for match in sample), [match for match in sample if match.labels > 1]
    notes = [f"Dropped {dropped:,} {'repeat' if dropped == 1 else 'repeats'} of these sentences."] if dropped else []
    if disputed:
        places = "; ".join(database.execute(_ORIGIN, [match.id]).fetchone()[0] for match in disputed[:3])
        more = "; …" if len(disputed) > 3 else ""
        notes.append(
            f"The copies of {len(disputed):,} sentence(s) had conflicting labels, and the first label was kept "
            f"({places}{more})."
        )
    return notes


def _rows_used(
    database: sqlite3.Connection, sentences: pd.Series, names: Sequence[str], cells: list[dict]
) -> list[str]:
    """Notes on the rows of a table that gave no use, and on those that hold more than the sentence that they gave."""
    rows = {name: (text, row) for text, name, row in zip(sentences, names, cells, strict=True) if row.keys() - {"url"}}
    total = database.execute("SELECT count(*) FROM origins WHERE cells != '{}'").fetchone()[0] if rows else 0
    split = sum(tidy(text) not in map(tidy, row.values()) for text, row in rows.values())
    unused = f"Left out {total - len(rows):,} of {total:,} rows with text, which lack the word, repeat a sentence "
    unused += "or were not sampled."
    parted = (
        f"Split {split:,} {'row' if split == 1 else 'rows'} into sentences; each sentence with the word is one use."
    )
    return [unused] * (total > len(rows)) + [parted] * (split > 0)


def _labels(table: pd.DataFrame, name: str, label: str | None) -> pd.Series | str:
    header = [str(column) for column in table]
    if label:
        own = f"your_{label}" if f"your_{label}" in header else label
        found = [Column("label", own).find(name, header)]
    else:
        found = [*Column(usual=("sense", "label")).matches(header)]
    return as_labels(table.iloc[:, found[0]]) if found else ""


def _search_marked(
    table: pd.DataFrame, name: str, forms: Sequence[str], label: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """The rows from `read_uses` that mark one of `forms` (all rows, without forms), and a note on the others."""
    spans = zip(table.sentence, table.start, table.stop, strict=True)
    marked = pd.Series([fold(text[start:stop]) for text, start, stop in spans], table.index)
    words, wanted = table.word.map(fold), tuple({fold(each) for form in forms for each in (form, turkish_lower(form))})
    lemmas = words.map(bare_lemma)
    kept = words.isin(wanted) | lemmas.isin(wanted) | marked.isin(wanted) | (not wanted)
    if words.equals(marked):  # the table names no lemmas, so "bank" has to stand for "banks" and "riverbank" too
        kept |= marked.map(lambda text: text.startswith(wanted) or text.endswith(wanted))
    others = ", ".join(words[~kept].value_counts().index[:5])
    if not kept.any():
        raise _NoMatch(f"No row of {name} marks {' or '.join(map(repr, forms))}. Its commonest words are {others}.")
    note = f"Left out {(~kept).sum():,} of {len(table):,} rows, which mark other words, such as {others}."
    ours = table[["sentence", "start", "stop"]].assign(label=_labels(table, name, label), source=table.source)
    theirs = table.drop(columns=[column for column in USE_COLUMNS if column in ours])
    return _join_cells(ours, theirs)[kept], [] if kept.all() else [note]


def _join_cells(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Join our columns and the source's own, without any of those that only repeats ours under the same name."""
    repeats = [name for name in theirs if name in ours and list(map(str, theirs[name])) == list(map(str, ours[name]))]
    return beside(ours, theirs.drop(columns=repeats))


class SentenceIndex:
    """A full-text index of whatever `read_text` reads. It is built on first use, and again if the files change.

    The first search warns about anything that was left out. If the corpus is a table of uses with offsets, a search
    returns its rows.

    Parameters
    ----------
    corpus
        A file, a folder or a list of files.
    name
        The corpus's name in messages and figures. By default, its file's name.
    column, encoding, language
        As for `read_text`.
    label
        A table's column to keep with each sentence.
    skip_malformed
        In a table of uses, leave out the rows that would be an error.

    Examples
    --------
    >>> _ = Path("notes.txt").write_text("It rained. We sat on the bank.")
    >>> SentenceIndex("notes.txt").search("bank")[["sentence", "start", "stop"]]
                  sentence  start  stop
    0  We sat on the bank.     14    18
    """

    def __init__(
        self,
        corpus: str | Path | Sequence[Path],
        *,
        name: str | None = None,
        column: str | None = None,
        label: str | None = None,
        encoding: str | None = None,
        language: str = "en",
        skip_malformed: bool = False,
    ) -> None:
        self._roots = [user_path(root).resolve() for root in ([corpus] if isinstance(corpus, str | Path) else corpus)]
        self._reading, self._skip_malformed = Reading(column, label, encoding, language_code(language)), skip_malformed
        self.name = name or self._roots[0].name
        self._said: set[str] = {""}

    @property
    def credit(self) -> str:
        """The corpus's name, with its licence where that is known."""
        return self.name

    def _name_of(self, file: Path) -> str:
        """A file's name within the corpus, without the folders above it, which a shared page should not reveal."""
        root = next(root for root in self._roots if file.is_relative_to(root))
        return file.relative_to(root if root.is_dir() and len(self._roots) == 1 else root.parent).as_posix()

    def _build(self, files: list[Path], path: Path) -> None:
        notes = Notes()
        with atomic(path) as scratch, closing(sqlite3.connect(scratch)) as database:
            database.create_function("searchable", 1, _searchable)
            database.executescript(_STAGE)
            for number, file in enumerate(progress(files, f"Indexing {self.name}", unit="file")):
                own_name = self._name_of(file)
                for part, (document, sentences) in enumerate(read_documents(file, self._reading, notes)):
                    name = document.name.replace(str(file), own_name, 1).encode(errors="replace").decode()
                    origin = (number, part, name, json.dumps(document.cells, default=str))
                    database.execute("INSERT INTO origins VALUES (?, ?, ?, ?)", origin)
                    rows = ((_digest(text), text, document.label, number, part) for text in sentences)
                    database.executemany("INSERT INTO staged VALUES (?, ?, ?, ?, ?)", rows)
            database.executescript(_BUILD)
            # Stored, so that a later user of the index gets the same warning.
            database.execute("INSERT INTO notes VALUES (?)", [str(notes).encode(errors="replace").decode()])
            database.commit()
        for outdated in set(path.parent.glob("*.sqlite")) - {path}:
            outdated.unlink()

    def _current(self, notes: Notes) -> Path:
        files = [file for root in self._roots for file in text_files(root, notes)]
        stamps = [(str(file), (stat := file.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file in files]
        # The later options are in the key only where they are set, so that older indexes are still found.
        options = self._reading[:3] if self._reading[3:] == Reading()[3:] else tuple(self._reading)
        folder = cache_dir() / "indexes" / fingerprint(INDEX_FORMAT, list(map(str, self._roots)), options)
        path = folder / f"{fingerprint(stamps)}.sqlite"
        keep(folder)
        if not path.exists():
            with lock(folder):
                if not path.exists():
                    try:
                        self._build(files, path)
                    except sqlite3.OperationalError as error:
                        raise OSError(f"Cannot write the index of {self.name} to {folder}: {error}.") from None
                    trim()
        return path

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            warn(message)

    def _shareable(self, remarks: Iterable[str]) -> list[str]:
        """The reader's remarks, without the folders above the corpus."""
        folders = "|".join(re.escape(str(root)[: -len(root.name)]) for root in self._roots)
        return [re.sub(rf"(?<!\S)({folders})", "", remark) for remark in remarks if remark]

    def _is_outdated(self, database: sqlite3.Connection) -> bool:
        return bool(database.execute(_HAS_BROKEN_WORDS).fetchone())

    def _sample(
        self, path: Path, of_folders: Notes, forms: list[str], limit: int, seed: int, sources: bool
    ) -> tuple[pd.DataFrame, list[str]]:
        with closing(sqlite3.connect(path)) as database:
            if self._is_outdated(database):
                raise sqlite3.DatabaseError
            left_out = " ".join([str(of_folders), *chain(*database.execute("SELECT text FROM notes"))]).strip()
            self._say(left_out)
            end = (database.execute("SELECT max(id) FROM sentences").fetchone()[0] or 0) + 1
            start = int(np.random.default_rng(seed).integers(end))
            matches = chain(_matches(database, forms, start, end), _matches(database, forms, 0, start))
            found = list(islice(matches, limit + _COUNTED))
            sample, total = sorted(found[:limit]), f"{len(found):,}"
            if next(matches, None):
                share = ((found[-1].id - start) % end + 1) / end  # of the corpus that has been read
                total = f"about {float(f'{len(found) / share:.2g}'):,.0f}"
            notes = [f"Sampled {limit:,} of {total} matching sentences, at random."] if len(found) > limit else []
            uses = pd.DataFrame([match[:4] for match in sample], columns=_COLUMNS)
            uses["label"] = as_labels(uses.label)
            if sources and sample:
                names, cells = zip(*(database.execute(_ORIGIN, [match.id]).fetchone() for match in sample), strict=True)
                rows = list(map(json.loads, cells))
                uses = _join_cells(uses.assign(source=names), pd.DataFrame(rows, dtype=object))
                notes += self._shareable([left_out]) + _rows_used(database, uses.sentence, names, rows)
            return uses, notes + _repeats(database, sample)

    def _search_text(self, forms: list[str], limit: int, seed: int, sources: bool) -> tuple[pd.DataFrame, list[str]]:
        if not forms:
            raise ValueError(f"Give a word to look for. Only a table of uses needs none, and {self.name} is not one.")
        notes = Notes()
        path = self._current(notes)
        try:
            return self._sample(path, notes, forms, limit, seed, sources)
        except sqlite3.DatabaseError:  # a damaged or outdated index is only a cache
            path.unlink(missing_ok=True)
            return self._sample(self._current(Notes()), notes, forms, limit, seed, sources)

    def _search_rows(self, forms: list[str], limit: int, seed: int, sources: bool) -> tuple[pd.DataFrame, list[str]]:
        column, label, encoding, *_ = self._reading
        table = read_uses(
            self._roots[0], sentence_column=column, encoding=encoding, skip_malformed=self._skip_malformed
        )
        uses, notes = _search_marked(table, self.name, forms, label)
        notes += self._shareable(table.attrs["notes"])
        if len(uses) > limit:
            notes.append(f"Sampled {limit:,} of {len(uses):,} matching rows, at random.")
            uses = uses.sample(limit, random_state=seed).sort_index()
        return (uses if sources else uses[_COLUMNS]).reset_index(drop=True), notes

    def search(
        self, word: str | Sequence[str], *, limit: int = 1000, seed: int = 0, sources: bool = False
    ) -> pd.DataFrame:
        """Find different sentences that hold a word, in any letter case.

        Accents must be as typed, and sentences that differ only in case or spacing count once. A Korean noun is found
        before its particles. In a script without spaces, any run of characters matches.

        Parameters
        ----------
        word
            A word or phrase, or a list of them. A sentence needs to hold only one.
        limit, seed
            If more than `limit` sentences match, they are sampled at random.
        sources
            Add each sentence's `source`, which is a file, row or article, and a table's own columns.

        Returns
        -------
        DataFrame
            `sentence`, the `start` and `stop` of its first match, and `label`. Its `attrs["notes"]` say what was
            sampled or dropped.
        """
        forms = []
        for form in [word] if isinstance(word, str) else word:
            forms.append(unicodedata.normalize("NFC", form).replace("\0", " ").strip())
            if not any(map(str.isalnum, forms[-1])):
                raise ValueError(f"Give a word or phrase with a letter or digit in it, not {form!r}.")
        if limit < 1:
            raise ValueError(f"The number of sentences must be at least 1, not {limit}.")
        column, _, encoding, *_ = self._reading
        is_marked = len(self._roots) == 1 and has_marks(self._roots[0], sentence_column=column, encoding=encoding)
        uses, notes = (self._search_rows if is_marked else self._search_text)(forms, limit, seed, sources)
        if uses.empty:
            raise _NoMatch(f"No sentence of {self.name} holds {' or '.join(map(repr, forms))}.")
        uses.attrs = {"notes": tuple(notes)}
        return uses

    def uses(
        self, words: Iterable[str] | Mapping[str, Sequence[str]], *, limit: int = 1000, seed: int = 0
    ) -> pd.DataFrame:
        """Make a table of uses, as `read_uses` gives, whose `document` is the file, article or row.

        Parameters
        ----------
        words
            The words, or each word with its forms. A warning names those that the corpus lacks.
        limit, seed
            As for `search`, for each word.
        """
        forms = words if isinstance(words, Mapping) else {word: [word] for word in words}
        tables = []
        with Notes() as notes:
            for word, spellings in forms.items():
                try:
                    found = self.search(spellings, limit=limit, seed=seed, sources=True)
                except _NoMatch:
                    notes.add(f"These words are in no sentence of {self.name}", word)
                    continue
                ids = [f"{word}-{number}" for number in range(len(found))]
                tables.append(found.assign(id=ids, word=lower(word), document=found.get("document", found.source)))
        if not tables:
            raise ValueError(f"No sentence of {self.name} holds any of the words.")
        return pd.concat(tables, ignore_index=True)[[*USE_COLUMNS, "document"]]


class KnownIndex(SentenceIndex):
    """The index of a corpus in the catalogue. Its files never change, and it gives no warnings."""

    def __init__(self, roots: Sequence[Path], licence: str, reading: Reading, **options: Any) -> None:
        super().__init__(roots, **options)
        self._reading = self._reading._replace(encoding=reading.encoding, escaped=reading.escaped)
        self._licence, self._path = licence, Path()

    @property
    def credit(self) -> str:
        return f"{self.name} ({self._licence})" if self._licence else self.name

    def _current(self, notes: Notes) -> Path:
        if not self._path.is_file():  # checking thousands of files would take longer than a search
            self._path = super()._current(notes)
        return self._path

    def _is_outdated(self, database: sqlite3.Connection) -> bool:
        return False

    def _say(self, message: str) -> None:
        pass

    def _shareable(self, remarks: Iterable[str]) -> list[str]:
        return []
