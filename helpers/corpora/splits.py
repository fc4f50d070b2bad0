"""Cutting a treebank into train, dev and test: as it comes, by the Wall Street Journal's sections, or 80/10/10."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from helpers.corpora.conll import places_of
from helpers.corpora.files import Notes, corpus_files, warn
from helpers.corpora.semcor import SenseCorpus
from helpers.corpora.treebanks import PARTS, SUFFIXES, Entry, Treebank, document_name, read_files
from helpers.paths import user_path
from helpers.sentences import ParsedSentence, fold

_PART = re.compile(r"(?<![a-z])(train|dev|test)(?:ing|elopment)?(?![a-z])", re.IGNORECASE)
_SECTION = re.compile(r"wsj[-_/]?(\d\d)(?:\d\d)?$", re.IGNORECASE)


def named_parts(root: Path, files: list[Path]) -> list[list[Path]]:
    """The train, dev and test files, by their names or their folders': "x-train-a.conllu", or "train/x.conllu"."""
    names = {file: document_name(file, root) for file in files}
    marked = {file: found[-1].lower() for file, name in names.items() if (found := _PART.findall(name))}
    return [
        [file for file in marked if marked[file] == part]
        or [file for file in files if file not in marked and names[file].endswith(part)]
        for part in PARTS
    ]


def _by_section(root: Path, entries: list[Entry], notes: Notes) -> list[list[Entry]] | None:
    """Split by the Wall Street Journal's standard sections, or return None if the test section, 23, is absent."""
    sections = [int(found[1]) if (found := _SECTION.search(entry.document)) else None for entry in entries]
    if 23 not in sections:
        return None
    standard = (range(2, 22), [22 if 22 in sections else 24], [23])
    parts = [[e for e, section in zip(entries, sections, strict=True) if section in part] for part in standard]
    if not all(parts):
        raise ValueError(
            f"{root} holds section 23 of the Wall Street Journal, which is only for testing. Add some of sections "
            "2 to 21 to train on, and section 22 for dev."
        )
    for entry, section in zip(entries, sections, strict=True):
        if not any(section in part for part in standard):
            place = entry.document if section is None else f"section {section:02}"
            notes.add("Parts outside the standard split were not used", place)
    return parts


def _by_document(root: Path, entries: list[Entry]) -> list[list[Entry]]:
    if len(entries) < 10:
        raise ValueError(
            f"{root} has {len(entries)} sentences, too few to split into train, dev and test. It needs 10."
        )
    if len({entry.document for entry in entries}) < 10:
        # With no documents to keep apart, runs of neighbouring sentences stand in for them.
        run = max(len(entries) // 100, 1)
        entries = [replace(entry, document=f"run {index // run}") for index, entry in enumerate(entries)]
    order = {name: index for index, name in enumerate(dict.fromkeys(entry.document for entry in entries))}
    return [[entry for entry in entries if order[entry.document] % 10 in part] for part in (range(8), [8], [9])]


def split_treebank(path: Path, notes: Notes, **options: Any) -> list[list[Entry]]:
    """The train, dev and test entries of a file or folder. `options` are those of `read_treebank`."""
    root = user_path(path)
    files = corpus_files(root, SUFFIXES, notes)
    if not all(named := named_parts(root, files)):
        entries = list(chain.from_iterable(read_files(root, files, notes, **options).values()))
        if parts := _by_section(root, entries, notes):
            return parts
        if root.is_dir() and any(named):
            notes.add("All files were pooled and split 80/10/10, because this part is missing", PARTS[named.index([])])
        return _by_document(root, entries)
    used = list(chain.from_iterable(named))
    for file in sorted(set(files) - set(used)):
        notes.add("Files that are not named train, dev or test were not used", file.relative_to(root).as_posix())
    found = read_files(root, used, notes, **options)
    parts = [[entry for file in part for entry in found[file]] for part in named]
    if not all(parts):
        raise ValueError(f"{named[parts.index([])][0]} holds no parsed sentences.")
    return parts


type Placed = tuple[Sequence[str], str]  # a sentence's words, and its place


def placed(sentences: Iterable[ParsedSentence]) -> list[Placed]:
    return [(sentence.words, places_of(sentence)[0]) for sentence in sentences]


def shared_sentences(known: Iterable[Placed], test: Sequence[Placed]) -> tuple[list[int], str]:
    """Find the `test` sentences that are also `known`, ignoring case and spacing. Returns indices and a message."""

    def spelling(words: Sequence[str]) -> str:
        return "".join(fold("".join(words)).split())

    seen = {spelling(words): place for words, place in reversed(list(known))}
    shared = [index for index, (words, _) in enumerate(test) if spelling(words) in seen]
    if not shared:
        return [], ""
    words, place = test[shared[0]]
    return shared, (
        f"Train and test share {len(shared):,} of the {len(test):,} test sentences. The first is "
        f"{' '.join(words)[:50]!r}, at {place} and at {seen[spelling(words)]}."
    )


def spread[T](items: list[T], count: int) -> list[T]:
    """Take `count` items at even steps, which gives the same sample under every seed and library version."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


def unshared(known: list[Placed], test: list[Placed], skip: bool) -> list[int]:
    """The indices of the `test` sentences to keep. One that is `known` is an error or, with `skip`, is left out."""
    shared, fault = shared_sentences(known, test)
    if len(shared) == len(test):
        raise ValueError(f"{fault} Test on other sentences.")
    if shared and not skip:
        raise ValueError(f"{fault} Remove them, or pass skip_malformed=True to leave them out of the test.")
    warn(fault and f"{fault} They are left out of the test.")
    return sorted(set(range(len(test))) - set(shared))


def without_shared(treebank: Treebank, *, skip: bool) -> Treebank:
    kept = unshared(placed(treebank.train + treebank.dev), placed(treebank.test), skip)
    return replace(treebank, test=[treebank.test[index] for index in kept])


def placed_uses(uses: pd.DataFrame) -> list[Placed]:
    return [(sentence.split(), source) for sentence, source in zip(uses.sentence, uses.source, strict=True)]


def placed_senses(corpus: SenseCorpus) -> list[Placed]:
    """The sentence and place of each tagged word."""
    places = corpus.instances.get("source", f"{corpus.name}, " + corpus.instances.id)
    return [(corpus.sentences[index], place) for index, place in zip(corpus.instances.sentence, places, strict=True)]
