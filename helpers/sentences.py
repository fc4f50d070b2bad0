"""Sentences as lists of words, with or without a parse."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

_PUNCTUATION_TAGS = frozenset({"PUNCT", ".", ",", ":", "``", "''", "-LRB-", "-RRB-"})
UNIVERSAL_TAGS = frozenset(
    {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON",
     "PROPN", "SCONJ", "SYM", "VERB", "X"}
)  # fmt: skip

# Python's \w leaves out combining marks, which would cut Hindi or Arabic words apart.
_MARKS = "".join(chr(code) for code in range(0x300, 0x10000) if unicodedata.category(chr(code))[0] == "M")
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"  # kana and Han: a character each
RUN_ON = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer: no mark ends a word
_NO_SPACE = f"[{UNSPACED}{RUN_ON}\u3000-\u303f\uff00-\uff65]"  # with their punctuation
_SEAM = re.compile(f"{_NO_SPACE}\0{_NO_SPACE}")
_LETTER = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])"
_INVISIBLE = "\u00ad\u200c\u200d\u2060"  # the soft hyphen and the zero-width joiners, which stand inside words
_FOLDED = str.maketrans("’İ", "'i", _INVISIBLE)
_CLITIC = rf"(?:n['’]t|['’](?:s|re|ve|ll|d|m))(?!{_LETTER})"
_STEM = rf"(?!{_CLITIC}){_LETTER}"
# An underscore joins snake_case, but is no part of _emphasis_.
_WORD = re.compile(
    rf"\d+(?:[.,:]\d+)+|(?:[a-z]\.){{2,}}|(?<={_LETTER}){_CLITIC}|{_STEM}(?:_*+{_STEM}|[{_INVISIBLE}])*|\S",
    re.IGNORECASE,
)
# What Korean writes onto a noun: the plural, particles and the copula, up to three in a row.
_PARTICLES = re.compile(
    "(?:[들이가은는을를의에와과도만로랑나께뿐야다]|에서|에게|한테|께서|으로|로서|로써|"
    "부터|까지|보다|처럼|마다|조차|마저|밖에|하고|만큼|대로|라고|라는|라도|이며|이고|이면|이지만|입니다|이었|였){1,3}"
)

type Span = tuple[int, int]  # of characters; the end is exclusive
type Use = tuple[Sequence[str], int]  # a sentence, and the position of its keyword


class Written(list[str]):
    """A sentence's words that know the `text` they were cut from, which is then what a model reads.

    It equals the plain list. `spans` has each word's place in the text, and words may share one, as "zu" and "dem"
    share "zum". With no text, or once its words are changed, it stands for the plain words.
    """

    def __init__(self, words: Iterable[str] = (), text: str | None = None, spans: Iterable[Span] = ()) -> None:
        super().__init__(words)
        self._words, self._text = tuple(self), text
        self._spans = tuple((int(start), int(end)) for start, end in spans)
        if text is not None and not (
            len(self._spans) == len(self)
            and all(0 <= start < end <= len(text) for start, end in self._spans)
            and all(one[0] <= other[0] and one[1] <= other[1] for one, other in pairwise(self._spans))
        ):
            raise ValueError(f"Each of the {len(self)} words needs a span within {text[:60]!r}, in order.")

    def _reading(self) -> tuple[str, Sequence[Span]]:
        return _joined(self) if self._text is None or tuple(self) != self._words else (self._text, self._spans)

    @property
    def text(self) -> str:
        return self._reading()[0]

    @property
    def spans(self) -> list[Span]:
        return list(self._reading()[1])

    @property
    def plain(self) -> bool:
        """Whether a model reads the same from the words alone."""
        if self._text is None or tuple(self) != self._words:
            return True
        return self._text == " ".join(self) and (self._text, self.spans) == _joined(self)

    def copy(self) -> "Written":
        return copy(self)


type Words = tuple[str, ...] | Written  # a checked sentence; a Written one is never `plain`


def gap(before: str, after: str) -> str:
    """What stands between two words whose text is not known."""
    return "" if runs_on((before, after)) else " "


def _joined(words: Sequence[str]) -> tuple[str, list[Span]]:
    """The text that plain words stand for, and their places in it."""
    text, spans = "", []
    for index, word in enumerate(words):
        text += gap(words[index - 1], word) + word if index else word
        spans.append((len(text) - len(word), len(text)))
    return text, spans


def _only_marks(word: str) -> bool:
    """Whether a word is punctuation under any tag set. Signs that may be words, such as % and &, are not."""
    return all(unicodedata.category(char)[0] == "P" and char not in "%‰&#@*/\\§'’-–_" for char in word)


class Source(NamedTuple):
    """Where a parsed sentence was read: its `file`, each word's line, and all that they say, as CoNLL-U."""

    file: Path
    lines: tuple[int, ...]
    conllu: str


@dataclass(frozen=True)
class ParsedSentence:
    """Words with a dependency tree.

    Parameters
    ----------
    words
        If they were read from a file, `words.text` is the sentence as written, which is what an `Encoder` reads.
    heads
        Each word's head, counted from 1. 0 marks the root.
    relations, tags
        Each word's dependency relation to its head, and its part of speech.
    document
        Its name. The sentences of one document are never split between training and testing.
    lemmas, features, source
        A reader gives each word's lemma ("_" where the treebank has none), its features, such as {"Number": "Sing"},
        and the file and lines.
    """

    words: list[str]
    heads: list[int]
    relations: list[str]
    tags: list[str]
    document: str
    lemmas: list[str] | None = field(default=None, repr=False, compare=False)
    features: list[dict[str, str]] | None = field(default=None, repr=False, compare=False)
    source: Source | None = field(default=None, repr=False, compare=False)

    @property
    def punctuation(self) -> list[bool]:
        """Whether each word is punctuation, which the scores leave out."""
        return [
            tag in _PUNCTUATION_TAGS
            or not word.strip()
            or (tag == "_" and relation == "punct")
            or (tag not in UNIVERSAL_TAGS and _only_marks(word))
            for word, tag, relation in zip(self.words, self.tags, self.relations, strict=True)
        ]


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word starts and stops in `text`."""
    return [match.span() for match in _WORD.finditer(text)]


def runs_on(words: Sequence[str]) -> bool:
    """Whether any two neighbours are written with no space between them, as in Japanese or Thai."""
    joined = "\0".join(words)
    return not joined.isascii() and bool(_SEAM.search(joined))


def fold(text: str) -> str:
    """The form in which two spellings of a word are equal."""
    return text.casefold() if text.isascii() else text.translate(_FOLDED).casefold()


def lower(text: str) -> str:
    """A word in lower case. Python's own method makes two characters of the Turkish İ."""
    return text.replace("İ", "i").lower()


def turkish_lower(text: str) -> str:
    """The same as Turkish has it, where I is the capital of a dotless i."""
    return lower(text.replace("I", "\u0131"))


def find_word(word: str, sentence: str, *, whole: bool = False) -> list[tuple[int, int]]:
    """Where a word or phrase starts and stops in a sentence, each time, in any letter case.

    A Korean noun is found before its particles. In a script without capitals, a word that is nowhere found whole may
    be part of a longer one, unless `whole` is set.
    """
    spans, parts = word_spans(sentence), [word[start:stop] for start, stop in word_spans(word)]
    if not parts:
        return []
    found = set[Span]()
    for spell in (fold, turkish_lower) if "\u0131" in word + sentence else (fold,):
        *opening, last = map(spell, parts)
        words = [spell(sentence[start:stop]) for start, stop in spans]
        for index in range(len(opening), len(words)):
            if words[index].startswith(last) and words[index - len(opening) : index] == opening:
                rest = words[index][len(last) :]
                if not rest or _PARTICLES.fullmatch(rest):
                    found.add((spans[index - len(opening)][0], spans[index][1] - len(rest)))
    caseless = word.lower() == word.upper() and any(map(str.isalpha, word))
    if re.search(f"[{RUN_ON}]", word) or (caseless and not found and not whole):
        return [match.span() for match in re.finditer(re.escape(word), sentence)]
    return sorted(found)


def split_words(text: str) -> list[str]:
    """One sentence as a list of words. Punctuation and English clitics (n't, 's) stand alone.

    Parameters
    ----------
    text
        One sentence.

    Examples
    --------
    >>> split_words("Don't go, Sam.")
    ['Do', "n't", 'go', ',', 'Sam', '.']
    """
    if not isinstance(text, str):
        raise TypeError(f"split_words takes one sentence as a str, not a {type(text).__name__}.")
    return _WORD.findall(unicodedata.normalize("NFC", text))


def written(text: str) -> Written:
    """The words that `split_words` gives, together with their text, whose accents are composed."""
    words, text = split_words(text), unicodedata.normalize("NFC", text)
    return Written(words, text, word_spans(text))


def written_around(text: str, start: int, end: int) -> tuple[Written, int]:
    """A text's words and the place of text[start:end], which is one of them even if it is a phrase or half a word."""
    before = word_spans(text[:start])
    spans = [*before, (start, end), *(match.span() for match in _WORD.finditer(text, end))]
    return Written([text[first:stop] for first, stop in spans], text, spans), len(before)


def as_written(words: Sequence[str]) -> Written:
    return words if isinstance(words, Written) else Written(words)


def respelt(sentence: Sequence[str], words: list[str]) -> Written:
    """Other words, spaced as the sentence's own were written."""
    if (old := as_written(sentence)).plain:
        return Written(words)
    source, text, spans, end = old.text, "", list[tuple[int, int]](), 0
    for before, word, (start, stop) in zip(old, words, old.spans, strict=True):
        if start < end:  # it shares its place with the last word, as in "zum"
            spans.append(spans[-1])
            continue
        shown = source[start:stop] if word == before else word
        text, end = text + source[end:start] + shown, stop
        spans.append((len(text) - len(shown), len(text)))
    return Written(words, text + source[end:], spans)


def as_word_lists(sentences: Iterable[Sequence[str]]) -> list[Words]:
    """Check a caller's sentences. A string would otherwise pass as one word a letter."""
    checked: list[Words] = []
    for index, words in enumerate(sentences):
        if isinstance(words, str):
            raise TypeError(
                f"Sentence {index} is a string where a list of words belongs. Pass [split_words(text), ...]."
            )
        if isinstance(words, Written) and not words.plain:
            checked.append(words.copy())
        else:
            checked.append(tuple(words) if isinstance(words, Iterable) else (words,))
        if not all(isinstance(word, str) for word in checked[-1]):
            raise TypeError(f"Sentence {index} must be a list of str; for a parsed sentence, pass its .words.")
    return checked
