"""The trained probes that come with the package, and the conventions of the treebank that they learnt from."""

import re
import unicodedata
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from helpers.probes.polar import PolarProbe
from helpers.probes.structural import StructuralProbe
from helpers.sentences import ParsedSentence, Written, word_spans

FOLDER = Path(__file__).with_name("bert-base")

_SPACE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b\u200e\u200f\ufe0f\ufeff]+")  # and invisible characters
# What UD English-EWT keeps as one word, though it holds punctuation.
_ONE_WORD = re.compile(
    r"""(?:https?://|www\.)[^\s<>"]*[\w/] | \b[\w.-]{1,64}@[\w.-]*\w  # addresses
    | \b[\w-]{1,64}\.(?:com|org|net|edu|gov|pdf|docx?|xlsx?|html?|jpg|txt)\b
    | \b(?:mrs?|ms|dr|prof|capt|st|mt|jr|sr|inc|corp|ltd|etc|vs|ph\.d|jan|feb|aug|sept?|oct|nov|dec)\.(?!\W*$)
    | \b(?-i:[A-HJ-Z])\.(?!\W*$)  # an initial
    | \b(?:e|anti|co|counter|de|ex|inter|mid|mis|multi|non|over|post|pre|pro|re|semi|sub|un)-[a-z]\w*
    | \b[od]['’][a-z]{3,} | \bma['’]am\b | (?<=\.)['’]s\b | \b[a-z]{1,2}&[a-z]\b
    | \b\d+(?:/\d+){1,2}\b | \b(?:\d{3}-)?\d{3}-\d{4}\b  # dates, fractions and telephone numbers
    | [:;]-?[()DP](?!\w) | [.!?]{2,} | ([-*=_+$<>])\1+""",
    re.IGNORECASE | re.VERBOSE,
)
# The first parts of the words that it splits in two, though no punctuation shows where.
_TWO_WORDS = re.compile(
    r"""\b(?: can(?=not\b) | (?:gon|wan)(?=na\b) | got(?=ta\b) | i(?=(?:m|ve)\b) | that(?=s\b)
    | (?:ca|wo|do|does|did|is|are|was|were|has|have|could|would|should)(?=nt\b)
    | \d+(?=(?:[ap]m|k|m|km|kg|mm|cm|lbs?|mins?|hrs?)\b) )
    | \b(?:[a-z]\.)+[a-z](?=\.\W*$)  # the stop of a last "U.S." ends the sentence""",
    re.IGNORECASE | re.VERBOSE,
)


def shipped_parser() -> PolarProbe:
    """The probe that `helpers.tasks.parse` uses by default. It reads the mean of BERT-base's `layers_`."""
    return PolarProbe.load(FOLDER / "parser.npz")


def layer_probes() -> list[StructuralProbe]:
    """A small distance probe for each layer of BERT-base, from 0 to 12, trained after `promote_prepositions`."""
    return [StructuralProbe.load(path) for path in sorted(FOLDER.glob("layer-*.npz"))]


def treebank_words(text: str) -> Written:
    """One sentence's words as UD English-EWT splits them, together with their text.

    Examples
    --------
    >>> treebank_words("Dr. Lee's e-mail cannot wait...")
    ['Dr.', 'Lee', "'s", 'e-mail', 'can', 'not', 'wait', '...']
    """
    text = _SPACE.sub(" ", unicodedata.normalize("NFC", text)).strip()
    joined = {place for found in _ONE_WORD.finditer(text) for place in range(found.start() + 1, found.end())}
    cuts = {edge for span in word_spans(text) for edge in span} | {found.end() for found in _TWO_WORDS.finditer(text)}
    spans = [(start, end) for start, end in pairwise(sorted(cuts - joined)) if text[start:end].strip()]
    return Written([text[start:end] for start, end in spans], text, spans)


def promote_prepositions(parsed: ParsedSentence) -> ParsedSentence:
    """Make each preposition the head of its noun, in that noun's place, as Hewitt and Manning's treebank does.

    Without tags, as from the parser, a preposition is any word that marks the case of a later one.
    """
    prepositions = {
        head - 1: word
        for word, head in enumerate(parsed.heads)
        if parsed.relations[word] == "case" and parsed.tags[word] in ("ADP", "_") and word < head - 1
    }
    heads, relations = list(parsed.heads), list(parsed.relations)
    for noun, word in prepositions.items():
        heads[word], relations[word] = heads[noun], "prep" if heads[noun] else "root"
        heads[noun], relations[noun] = word + 1, "pobj"
    return replace(parsed, heads=heads, relations=relations)
