"""Lines to paragraphs, and paragraphs to sentences."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import batched, groupby, pairwise
from typing import Any

# Punkt's trained models are a download, so it runs untrained, with these in their place.
_ABBREVIATIONS = (
    "mr mrs ms dr prof st mt jr sr gen col lt sgt capt rev sen rep gov inc ltd co corp bros vs v cf ca c b d e.g i.e "
    "u.s u.k u.n a.m p.m ph.d vol pp fig approx jan feb aug sept oct nov dec al"
)
_CLOSED = re.compile(r"[.!?…。！？؟।][\s\"'”’»)\]]*$")
_UNSPACED_STOP = re.compile(r"(?<=[。！？])(?![。！？」』”’）])")


@cache
def _punkt() -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    return PunktSentenceTokenizer(parameters)


def split_sentences(paragraph: str) -> Iterator[str]:
    pieces: list[str] = []
    for piece in _punkt().tokenize(" ".join(paragraph.split())):
        # Text that uses capitals does not start a sentence without one: '"Why?" she asked.'
        if pieces and piece[0].islower() and not paragraph.islower():
            pieces[-1] += f" {piece}"
        else:
            pieces.append(piece)
    for piece in pieces:
        yield from filter(None, map(str.strip, _UNSPACED_STOP.split(piece)))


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
            runs_on = [not after[0].isupper() for after in block[1:]]
            forced = [a and b for a, b in zip(cut, full, strict=True)]
            wrapped = (
                25 <= width <= 200
                and 0 < len(cut) <= 2 * sum(forced)
                and (was_wrapped or any(a and b for a, b in zip(forced, runs_on, strict=True)))
                and any(re.search(r"[.!?:;。]", line) for line in block)
            )
            was_wrapped |= wrapped
            paragraph = [block[0]]
            for index, line in enumerate(block[1:]):
                if not (wrapped and (full[index] or (cut[index] and runs_on[index]))):
                    yield " ".join(paragraph)
                    paragraph = []
                paragraph.append(line)
            yield " ".join(paragraph)
