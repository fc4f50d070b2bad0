"""Writing tables that are safe in a spreadsheet, and trees as CoNLL-U."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from helpers.cache import atomic
from helpers.sentences import ParsedSentence, as_written

_HEAD, _MISC = 6, 9


def _no_formula(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def without_guard(cell: str) -> str:
    """A cell of text as it was before `write_table`."""
    return cell[1:] if _no_formula(cell[1:]) == cell else cell


def write_table(table: pd.DataFrame, path: Path) -> None:
    """A CSV file, without the index, in which text stays text."""
    with atomic(path) as scratch:
        safe = table.map(_no_formula).rename(columns=_no_formula)
        safe.to_csv(scratch, index=False, lineterminator="\n")


def _lines(sentence: ParsedSentence) -> list[str]:
    """The lines that the sentence was read from or, if there are none or it has changed since, what it knows."""
    if sentence.source and len(sentence.source.lines) == len(sentence.words):
        return sentence.source.conllu.split("\n")
    words = zip(sentence.words, sentence.lemmas or "_" * len(sentence.words), sentence.tags, strict=True)
    return [
        f"{number}\t{' '.join(word.split()) or '_'}\t{lemma}\t{tag}" + "\t_" * 6
        for number, (word, lemma, tag) in enumerate(words, 1)
    ]


def _block(number: int, sentence: ParsedSentence, heads: Sequence[int]) -> Iterator[str]:
    lines = _lines(sentence)
    for key, value in [("sent_id", str(number)), ("text", as_written(sentence.words).text)]:
        if not any(line.lstrip("# ").partition("=")[0].strip() == key for line in lines if line.startswith("#")):
            yield f"# {key} = {' '.join(value.split())}"
    for line in lines:
        cells = line.split("\t")
        if cells[0].isdigit():
            word = int(cells[0]) - 1
            cells[_HEAD:_MISC] = str(heads[word]), "dep" if heads[word] else "root", "_"
            gold = f"GoldHead={sentence.heads[word]}|GoldDeprel={sentence.relations[word]}"
            cells[_MISC] = gold if cells[_MISC] in ("", "_") else f"{cells[_MISC]}|{gold}"
        yield "\t".join(cells)


def write_trees(sentences: Sequence[ParsedSentence], heads: Iterable[Sequence[int]], path: Path) -> None:
    """CoNLL-U with these `heads` in the place of the sentences' own, which move to the last column."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        for number, (sentence, predicted) in enumerate(zip(sentences, heads, strict=True), 1):
            file.write("\n".join(_block(number, sentence, predicted)) + "\n\n")
