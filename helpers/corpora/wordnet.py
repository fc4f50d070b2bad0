"""WordNet's sense inventory, glosses, examples and links."""

import re
from bisect import bisect_left
from functools import cache, cached_property
from pathlib import Path

from helpers.corpora.download import installed
from helpers.sentences import word_spans

# The digit after a sense key's %. Satellite adjectives (5) are adjectives.
_PARTS_OF_SPEECH = {"1": "NOUN", "2": "VERB", "3": "ADJ", "4": "ADV", "5": "ADJ"}
_POINTER_PARTS = {"n": "NOUN", "v": "VERB", "a": "ADJ", "s": "ADJ", "r": "ADV"}

# WordNet's rules for regular inflections: an ending, and what may take its place.
_ENDINGS = {
    "NOUN": [("s", ""), ("es", ""), ("ies", "y"), ("men", "man")],
    "VERB": [("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e")],
    "ADJ": [("er", ""), ("er", "e"), ("est", ""), ("est", "e")],
    "ADV": [],
}

type _Synset = tuple[str, str]  # a part of speech, and a place in its data file


def bare_key(key: str) -> str:
    """A sense key without the marker of an adjective's position, (a), (p) or (ip), which WordNet's index lacks."""
    return re.sub(r"\((?:a|p|ip)\)", "", key)


def item_of(key: str) -> str:
    """The lemma and part of speech that a sense key belongs to, as in `die.VERB`."""
    lemma, _, rest = key.partition("%")
    if rest[:1] not in _PARTS_OF_SPEECH:
        raise ValueError(f"{key!r} is not a WordNet sense key such as 'die%2:30:00::'.")
    return f"{lemma}.{_PARTS_OF_SPEECH[rest[0]]}"


def _part(key: str) -> str:
    return item_of(key).rpartition(".")[2]


class WordNet:
    """WordNet's senses, read from a folder's `index.sense`, `data.*` and `*.exc` files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Sorted, so that a search finds a word's senses. Most callers need few of the 207,000.
        self._index = sorted(filter(None, self._read("index.sense")))
        self._rows = cache(self._find)

    def _read(self, name: str) -> list[str]:
        return (self._folder / name).read_text("utf-8").splitlines()

    def _starting(self, prefix: str) -> list[list[str]]:
        """The index's rows that start with `prefix`: a key, its place in the data file, its rank and its count."""
        first, last = bisect_left(self._index, prefix), bisect_left(self._index, prefix + "\uffff")
        return [line.split() for line in self._index[first:last]]

    def _find(self, item: str) -> list[list[str]]:
        rows = self._starting(item.rpartition(".")[0] + "%")
        return sorted((row for row in rows if item_of(row[0]) == item), key=lambda row: int(row[2]))

    def senses(self, item: str) -> list[str]:
        """The sense keys of an item such as `die.VERB`, in WordNet's order; none if it is unknown."""
        return [row[0] for row in self._rows(item)]

    def counted(self, item: str) -> bool:
        """Whether the order of an item's senses is based on counts in tagged text. If not, the order means little."""
        return any(row[3:] not in ([], ["0"]) for row in self._rows(item))

    def gloss(self, key: str) -> str:
        """A sense's definition, without its examples; empty if the key is unknown."""
        return self._entry(key).partition('; "')[0].strip()

    def examples(self, key: str) -> list[str]:
        """WordNet's example sentences for a sense. Some use a synonym in its place."""
        return re.findall(r'"([^"]+)"', self._entry(key).removeprefix(self.gloss(key)))

    def uses(self, key: str) -> list[tuple[str, int, int]]:
        """The `examples` that hold the sense's own word, in any form, each with that word's start and stop."""
        lemma, pos, found = key.partition("%")[0].replace("_", " "), _part(key), []
        wanted = [lemma[start:end] for start, end in word_spans(lemma)]
        for text in self.examples(key):
            spans = word_spans(text)
            lemmas = [self.lemmas(text[start:end].lower(), pos) for start, end in spans]
            for first in range(len(spans) - len(wanted) + 1):
                if all(word in lemmas[place] for place, word in enumerate(wanted, first)):
                    found.append((text, spans[first][0], spans[first + len(wanted) - 1][1]))
                    break
        return found

    def lemmas(self, form: str, pos: str) -> list[str]:
        """The possible lemmas of a lower-case word: "mouse" for the NOUN "mice". Not all of them are real words."""
        regular = [form.removesuffix(old) + new for old, new in _ENDINGS[pos] if form.endswith(old)]
        return list(dict.fromkeys([form, *regular, *self._irregular.get((pos, form), [])]))

    def synonyms(self, key: str) -> list[str]:
        """The keys of the other words in this sense's synset."""
        return [other for other in self._members.get(self._synset(key), []) if other != key]

    def linked(self, key: str) -> list[str]:
        """The keys of the senses to which WordNet links this one: broader, narrower, opposite, derived and so on."""
        own = self._synset(key)
        pointers = re.findall(r" (\d{8}) ([nvasr]) [0-9a-f]{4}", self._lines.get(own, "").partition("| ")[0])
        synsets = dict.fromkeys((_POINTER_PARTS[part], offset) for offset, part in pointers)
        return [other for synset in synsets if synset != own for other in self._members[synset]]

    def _synset(self, key: str) -> _Synset:
        return _part(key), next((row[1] for row in self._starting(f"{key} ")), "")

    def _entry(self, key: str) -> str:
        return self._lines.get(self._synset(key), "").partition("| ")[2].strip()

    @cached_property
    def _lines(self) -> dict[_Synset, str]:
        return {(pos, line[:8]): line for pos in _ENDINGS for line in self._read(f"data.{pos.lower()}")}

    @cached_property
    def _members(self) -> dict[_Synset, list[str]]:
        members: dict[_Synset, list[str]] = {}
        for key, offset, *_ in map(str.split, self._index):
            members.setdefault((_PARTS_OF_SPEECH[key[key.index("%") + 1]], offset), []).append(key)
        return members

    @cached_property
    def _irregular(self) -> dict[tuple[str, str], list[str]]:
        lemmas: dict[tuple[str, str], list[str]] = {}
        for pos in _ENDINGS:
            for form, *bases in map(str.split, filter(None, self._read(f"{pos.lower()}.exc"))):
                lemmas.setdefault((pos, form), []).extend(bases)
        return lemmas


@cache
def load_wordnet() -> WordNet:
    """Load WordNet 3.0, whose `senses`, `gloss` and `examples` take items such as "bank.NOUN", or sense keys.

    Examples
    --------
    >>> wordnet = load_wordnet()
    >>> wordnet.gloss(wordnet.senses("bank.NOUN")[0])[:12]
    'sloping land'
    """
    return WordNet(installed("wordnet"))
