"""Dependency treebanks from CoNLL and bracketed files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from helpers.corpora.conll import parse_blocks, read_blocks
from helpers.corpora.files import Notes, corpus_files, file_type, read_lines
from helpers.corpora.penn import Tree, convert, read_trees
from helpers.paths import user_path
from helpers.sentences import ParsedSentence

PARTS = ("train", "dev", "test")
SUFFIXES = (".conllu", ".conllup", ".conllx", ".conll", ".conll09", ".mrg", ".ptb")

type Entry = ParsedSentence | Tree


def document_name(file: Path, root: Path) -> str:
    """A file's path within its treebank, without its suffix or that of its compression."""
    place = file.relative_to(root) if root.is_dir() else Path(file.name)
    return (place if place.suffix.lower() == file_type(file) else place.with_suffix("")).with_suffix("").as_posix()


def _is_bracketed(path: Path, encoding: str | None) -> bool:
    lines = (line.strip() for line in read_lines(path, encoding, Notes()))
    return next(filter(None, lines), "").startswith(("(", "*x*"))


def read_files(
    root: Path, files: list[Path], notes: Notes, *, encoding: str | None = None, skip_malformed: bool = False
) -> dict[Path, list[Entry]]:
    """Read some of a treebank's files. Bracketed ones come last, and their trees still have to be `converted`."""
    bracketed = {file: document_name(file, root) for file in files if _is_bracketed(file, encoding)}
    entries: dict[Path, list[Entry]] = {}
    for file in (file for file in files if file not in bracketed):
        blocks = read_blocks(file, document_name(file, root), encoding, notes)
        entries[file] = list(filter(None, parse_blocks(file, blocks, notes, skip_malformed)))
        if not entries[file]:
            notes.add("These files hold no sentence", file)
    entries |= {file: list(trees) for file, trees in read_trees(bracketed, encoding, notes).items()}
    if not any(entries.values()):
        raise ValueError(f"{root} holds no parsed sentences in {', '.join(SUFFIXES)} files. {notes}".strip())
    return entries


def read_entries(path: str | Path, notes: Notes, **options: Any) -> list[Entry]:
    """Read a whole file or folder into one list. `options` are those of `read_files`."""
    root = user_path(path)
    return list(chain.from_iterable(read_files(root, corpus_files(root, SUFFIXES, notes), notes, **options).values()))


def converted(parts: list[list[Entry]], notes: Notes, *, skip_malformed: bool = False) -> list[list[ParsedSentence]]:
    """Convert the bracketed trees in some lists of entries from one `read_files`, in a single run of the converter."""
    trees = [entry for part in parts for entry in part if isinstance(entry, Tree)]
    parsed: dict[Tree, ParsedSentence | None] = {}
    if trees:
        path, places = convert(trees)
        stored = list(read_blocks(path, "", "utf-8", notes))
        blocks = [replace(stored[place], document=tree.document) for tree, place in zip(trees, places, strict=True)]
        parsed = dict(zip(trees, parse_blocks(path, blocks, notes, skip_malformed), strict=True))
    return [list(filter(None, (parsed[e] if isinstance(e, Tree) else e for e in part))) for part in parts]


def read_treebank(
    path: str | Path, *, encoding: str | None = None, skip_malformed: bool = False
) -> list[ParsedSentence]:
    """Read the parsed sentences of a file or a folder. One warning says what was left out or changed.

    Parameters
    ----------
    path
        CoNLL (-U, -U Plus, -X or -2009), or English bracketed trees. Those go through the Stanford converter once,
        are then cached, and come last.
    encoding
        By default it is detected.
    skip_malformed
        Leave out the CoNLL sentences that would be an error.

    Examples
    --------
    >>> _ = Path("a.conllu").write_text("1 Bees _ NOUN _ _ 2 nsubj _ _\\n2 hum _ VERB _ _ 0 root _ _\\n")
    >>> [(sentence.words, sentence.heads) for sentence in read_treebank("a.conllu")]
    [(['Bees', 'hum'], [2, 0])]
    """
    with Notes() as notes:
        entries = read_entries(path, notes, encoding=encoding, skip_malformed=skip_malformed)
        return converted([entries], notes, skip_malformed=skip_malformed)[0]


@dataclass(frozen=True)
class Treebank:
    """Parsed sentences in three parts that share no document.

    Parameters
    ----------
    name
        Its title, for tables and figures.
    train, dev, test
        The sentences to fit on, to choose settings on, and to score.
    """

    name: str
    train: list[ParsedSentence]
    dev: list[ParsedSentence]
    test: list[ParsedSentence]

    @property
    def sentences(self) -> list[ParsedSentence]:
        """The train, dev and test sentences, in that order."""
        return self.train + self.dev + self.test

    def split(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """Cut an array that has a row for each word of `sentences` into its "train", "dev" and "test" parts."""
        sizes = [sum(len(sentence.words) for sentence in part) for part in (self.train, self.dev)]
        return dict(zip(PARTS, np.split(vectors, np.cumsum(sizes)), strict=True))

    def rewritten(self, rule: Callable[[ParsedSentence], ParsedSentence]) -> "Treebank":
        """The same parts, with `rule` applied to each sentence."""
        return Treebank(self.name, *([rule(s) for s in part] for part in (self.train, self.dev, self.test)))

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self.train):,} train, {len(self.dev):,} dev, {len(self.test):,} test sentences>"
