"""From what a caller names (words, phrases, characters, pairs) to the word pieces that a model reads."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain, groupby, pairwise
from typing import Any

import numpy as np

from helpers.sentences import Words, Written, runs_on

# split_special_tokens keeps a typed "[SEP]" as ordinary text.
AS_TEXT = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}

# A word that follows another with no space is split after this mark, whose own pieces are then dropped.
_GLUE = "。。、。"


# Checking what is asked for


def check_layers(layers: Iterable[int] | None, depth: int) -> list[int]:
    if layers is None:
        return list(range(depth + 1))
    if not isinstance(layers, Iterable):
        raise TypeError(f"layers must be a list, such as [{layers}].")
    wanted = list(layers)
    for layer in wanted:
        if not isinstance(layer, int | np.integer) or not 0 <= layer <= depth:
            raise ValueError(f"There is no layer {layer}: this model has layers 0-{depth} (0 is the input).")
    if not wanted:
        raise ValueError(f"layers is empty. Choose from 0-{depth}.")
    return [int(layer) for layer in wanted]


def check_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("texts must be a list of strings. Pass [text].")
    checked = list(texts)
    for index, text in enumerate(checked):
        if not isinstance(text, str):
            raise TypeError(f"Text {index} must be a str, not a {type(text).__name__}. For lists of words, use embed.")
        if broken := re.search("[\ud800-\udfff]", text):
            raise ValueError(f"Text {index} has half of a surrogate pair at character {broken.start()}.")
    return checked


def _table(rows: Any, form: str) -> np.ndarray:
    """`rows` as whole numbers [row, 3]."""
    try:
        table = np.asarray(rows) if len(rows) else np.empty((0, 3), int)
    except ValueError:
        table = np.empty(0)
    if table.ndim != 2 or table.shape[1] != 3 or table.dtype.kind not in "iu":
        raise ValueError(f"Each {form}, in whole numbers.")
    return np.array(table, np.int64, order="C")  # a DataFrame gives columns, and keys are made of rows


def _check_ranges(sentences: Sequence[Sequence[str]], owners: np.ndarray, spans: np.ndarray, kind: str) -> None:
    for row in np.flatnonzero((owners < 0) | (owners >= len(sentences)))[:1]:
        raise IndexError(f"{kind} {row} names sentence {owners[row]}, but there are {len(sentences)}.")
    lengths = np.array([len(words) for words in sentences], dtype=int)[owners]
    start, stop = spans[..., 0], spans[..., 1]
    for row in np.flatnonzero(((start < 0) | (stop <= start) | (stop > lengths[:, None])).any(axis=1))[:1]:
        raise IndexError(f"{kind} {row} is not within sentence {owners[row]}, which has {lengths[row]} words.")


def target_spans(sentences: Sequence[Sequence[str]], targets: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each target's sentence [row] and word range [row, 1, 2]."""
    if targets is None:
        targets = [(index, word) for index, words in enumerate(sentences) for word in range(len(words))]
    form = "target is (sentence, word) or (sentence, start, stop)"
    try:
        if isinstance(targets, np.ndarray) and targets.ndim == 2 and targets.dtype.kind == "i":
            table = _table(np.c_[targets, targets[:, 1] + 1] if targets.shape[1] == 2 else targets, form)
        else:
            table = _table([(*row, row[1] + 1) if len(row) == 2 else row for row in targets], form)
    except TypeError:
        raise ValueError(f"Each {form}, in whole numbers.") from None
    owners, spans = table[:, 0], table[:, None, 1:]
    _check_ranges(sentences, owners, spans, "Target")
    return owners, spans


def pair_spans(sentences: Sequence[Sequence[str]], pairs: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's sentence [row] and two word ranges [row, 2, 2]."""
    rows = pairs if hasattr(pairs, "__array__") else list(pairs)
    table = _table(rows, "pair is (sentence, attending word, attended word)")
    owners, spans = table[:, 0], np.stack([table[:, 1:], table[:, 1:] + 1], axis=-1)
    _check_ranges(sentences, owners, spans, "Pair")
    return owners, spans


def character_spans(texts: Sequence[str], spans: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each span's text [row] and character range [row, 1, 2]."""
    table = _table(spans if hasattr(spans, "__array__") else list(spans), "span is (text's index, start, end)")
    for row, (owner, start, end) in enumerate(table.tolist()):
        if not 0 <= owner < len(texts):
            raise IndexError(f"Span {row} names text {owner}, but there are {len(texts)}.")
        if not 0 <= start < end <= len(texts[owner]):
            raise IndexError(
                f"Span {row}, from {start} to {end}, is empty or not within text {owner}, which has "
                f"{len(texts[owner])} characters. The end is exclusive."
            )
    return table[:, 0], table[:, None, 1:]


# Raw text to pieces, with the characters that each piece covers


def read_texts(tokenizer: Any, texts: list[str]) -> list[tuple[list[int], np.ndarray]]:
    """For each text, its piece ids and their offsets [piece, start or end]."""
    if not texts:
        return []
    if not tokenizer.is_fast:
        return [_read_slowly(tokenizer, text) for text in texts]
    encoded = tokenizer(texts, return_offsets_mapping=True, **AS_TEXT)
    offsets = (np.array(pairs, dtype=int).reshape(-1, 2) for pairs in encoded["offset_mapping"])
    return list(zip(encoded["input_ids"], offsets, strict=True))


def overlapping(offsets: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The range of pieces [..., start or stop] that overlap each of `spans` [..., start or end]. It may be empty."""
    start = np.searchsorted(offsets[:, 1], spans[..., 0], "right")
    stop = np.searchsorted(offsets[:, 0], spans[..., 1], "left")
    return np.stack([start, stop], axis=-1)


def _read_slowly(tokenizer: Any, text: str) -> tuple[list[int], np.ndarray]:
    """A tokenizer written in Python gives no offsets, so its pieces are matched to the text by their spelling."""
    # With this option it also overlooks the words that were added to its vocabulary, so it is set only where needed.
    options = AS_TEXT | {"split_special_tokens": any(token in text for token in tokenizer.all_special_tokens)}
    ids = tokenizer(text, **options)["input_ids"]
    runs = re.findall(r"\s*\S+|\s+", text)
    pieces = tokenizer(runs, **options)["input_ids"] if runs else []
    if list(chain.from_iterable(pieces)) != ids:  # it looks across spaces, so the text is matched as a whole
        runs, pieces = [text], [ids]
    offsets, start = [np.empty((0, 2), int)], 0
    for run, own in zip(runs, pieces, strict=True):
        offsets.append(start + _match([_spelling(tokenizer, piece) for piece in own], run))
        start += len(run)
    return ids, np.concatenate(offsets)


def _spelling(tokenizer: Any, piece: int) -> str:
    if piece == tokenizer.unk_token_id:
        return ""
    spelt = tokenizer.convert_tokens_to_string(tokenizer.convert_ids_to_tokens([piece]))
    return spelt.removeprefix("##").removesuffix("@@")


def _letters(parts: list[str]) -> tuple[str, list[int]]:
    """The parts' letters, as a tokenizer that changes case or accents leaves them, and the part that each is from."""
    plain = ["".join(unicodedata.normalize("NFKD", part.casefold()).split()) for part in parts]
    return "".join(plain), [index for index, letters in enumerate(plain) for _ in letters]


def _match(spellings: list[str], text: str) -> np.ndarray:
    """The offsets [piece, start or end] of pieces that spell `text`, more or less."""
    (spelt, piece_of), (letters, place_of) = _letters(spellings), _letters(list(text))
    found: dict[int, list[int]] = {}  # a piece's characters
    for first, second, size in SequenceMatcher(None, spelt, letters, autojunk=False).get_matching_blocks():
        for piece, place in zip(piece_of[first : first + size], place_of[second : second + size], strict=True):
            found.setdefault(piece, []).append(place)
    offsets = np.zeros((len(spellings), 2), int)
    for matched, group in groupby(range(len(spellings)), key=found.__contains__):
        pieces = list(group)
        if matched:
            offsets[pieces] = [(found[piece][0], found[piece][-1] + 1) for piece in pieces]
            continue
        # Unknown pieces cover what lies between their neighbours: a character each, if the numbers agree.
        low = offsets[pieces[0] - 1, 1] if pieces[0] else 0
        high = found.get(pieces[-1] + 1, [len(text)])[0]
        gap = [place for place in range(low, high) if not text[place].isspace()]
        if len(gap) == len(pieces):
            offsets[pieces] = [(place, place + 1) for place in gap]
        else:
            offsets[pieces] = (gap[0], gap[-1] + 1) if gap else (min(low, high), max(low, high))
    return offsets


# Words to pieces, and long sentences to windows


@dataclass(frozen=True)
class Window:
    """One input to the model, and what to keep of its output."""

    ids: list[int]
    spans: np.ndarray  # [row, span, 2]: piece ranges in `ids`
    rows: np.ndarray  # [row]: where each belongs in the shard
    second_segment: int | None = None  # the first piece of a second sentence


def each_piece(ids: list[int]) -> Window:
    """A window with a row for each piece."""
    rows = np.arange(len(ids))
    return Window(ids, np.stack([rows, rows + 1], axis=1)[:, None], rows)


def window_starts(low: np.ndarray, high: np.ndarray, length: int, width: int) -> np.ndarray:
    """The start of a window of `width` pieces around each range [low, high) of a sentence.

    Starts lie half a window apart where they can, so that neighbours share a forward pass.
    """
    stride = max(width // 2, 1)
    centred = np.round((low + high - width) / 2 / stride).astype(int) * stride
    return np.clip(np.clip(centred, high - width, low), 0, max(length - width, 0))


class Aligner:
    """Finds each word's pieces: by offsets in its text if that is known, or else by splitting each word alone."""

    def __init__(self, tokenizer: Any, positions: int) -> None:
        self.tokenizer = tokenizer
        framed = tokenizer("a", return_special_tokens_mask=True)
        body = np.flatnonzero(np.array(framed["special_tokens_mask"]) == 0)
        self.prefix: list[int] = framed["input_ids"][: body[0]]
        self.suffix: list[int] = framed["input_ids"][body[-1] + 1 :]
        self.width = min(positions, tokenizer.model_max_length) - len(self.prefix) - len(self.suffix)
        # Byte-level vocabularies (RoBERTa, GPT-2) spell the space as part of the next word.
        first, second, both = self._split(["a", "b", "a b"])
        self._space = "" if first + second == both else " "
        (self._glue,) = self._split([_GLUE])
        self._known: dict[str, list[int]] = {}
        self._warned = False

    def _split(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, **AS_TEXT)["input_ids"]

    def _warn_of(self, word: str, instead: str) -> None:
        if not self._warned:
            warnings.warn(f"The tokenizer drops {word!r}, so such words get the vector of {instead}.", stacklevel=3)
            self._warned = True

    def _spellings(self, words: Sequence[str]) -> list[str]:
        leads = [_GLUE if runs_on(pair) else self._space for pair in pairwise(words)]
        return [lead + word for lead, word in zip(["", *leads], words, strict=False)]

    def _learn(self, spellings: Iterable[str]) -> None:
        new = list(set(spellings) - self._known.keys())
        if not new:
            return
        for word, ids in zip(new, self._split([unicodedata.normalize("NFC", word) for word in new]), strict=True):
            if word.startswith(_GLUE) and ids[: len(self._glue)] == self._glue:
                ids = ids[len(self._glue) :]
            elif word.startswith(_GLUE):  # the tokenizer joined the two
                (ids,) = self._split([word[len(_GLUE) :]])
            if not ids:
                self._warn_of(word, "the unknown piece")
            self._known[word] = ids[: self.width] or [self.tokenizer.unk_token_id or 0]

    def split(self, sentences: Sequence[Sequence[str]]) -> list[tuple[list[int], np.ndarray]]:
        """For each list of plain words, its piece ids and `bounds`: word i is ids[bounds[i]:bounds[i + 1]]."""
        spelled = [self._spellings(words) for words in sentences]
        self._learn(chain.from_iterable(spelled))
        pieces = ([self._known[word] for word in words] for words in spelled)
        return [(list(chain.from_iterable(ids)), np.cumsum([0, *map(len, ids)])) for ids in pieces]

    def _in_text(self, words: Written, ids: list[int], offsets: np.ndarray) -> tuple[list[int], np.ndarray]:
        start, stop = overlapping(offsets, np.array(words.spans, dtype=int).reshape(-1, 2)).T
        if (dropped := start >= stop).any():
            # An unknown piece in its place would change the text that the other words see.
            self._warn_of(words[dropped.argmax()], "a neighbour's piece")
            start = np.where(dropped, (start - 1).clip(min=0), start)
        pieces = np.stack([start, stop.clip(start + 1, start + self.width)], axis=1)
        return ids or [self.tokenizer.unk_token_id or 0], pieces

    def locate(self, sentences: Sequence[Sequence[str]]) -> list[tuple[list[int], np.ndarray]]:
        """For each checked sentence, its piece ids and each word's range of them [word, 2].

        In a text, two words may share a piece, and a piece of white space may belong to none.
        """
        texts = iter(read_texts(self.tokenizer, [words.text for words in sentences if isinstance(words, Written)]))
        lists = iter(self.split([words for words in sentences if not isinstance(words, Written)]))
        located = []
        for words in sentences:
            if isinstance(words, Written):
                located.append(self._in_text(words, *next(texts)))
            else:
                ids, bounds = next(lists)
                located.append((ids, np.stack([bounds[:-1], bounds[1:]], axis=1)))
        return located

    def readable(self, words: Words) -> Words:
        """The sentence, or its plain words if the tokenizer would make one unknown piece of several of them.

        WordPiece does that to a run without spaces that is long, or that has one character outside its vocabulary.
        """
        if not isinstance(words, Written) or not runs_on(words):
            return words
        ((ids, offsets),) = read_texts(self.tokenizer, [words.text])
        unknown = offsets[np.equal(ids, self.tokenizer.unk_token_id)]
        first, stop = overlapping(np.unique(words.spans, axis=0), unknown).T
        return tuple(words) if (stop - first > 1).any() else words

    def unknown(self, sentences: Sequence[Words], owners: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """[row]: whether a range of words [row, 2] in the sentence `owners[row]` is nothing but unknown pieces."""
        unknown = self.tokenizer.unk_token_id
        blank = {unknown, self.tokenizer.convert_tokens_to_ids("▁")}  # SentencePiece sets a word's space apart
        located, found = self.locate(sentences), []
        for owner, (start, stop) in zip(owners, spans, strict=True):
            ids, pieces = located[owner]
            own = set(ids[pieces[start, 0] : pieces[stop - 1, 1]])
            found.append(unknown in own and own <= blank)
        return np.array(found, bool)

    def sample(self) -> Window:
        """A short input with a row for each piece, for trying a model out."""
        ((ids, _),) = self.split([["a", "b", "c"]])
        return each_piece(self.prefix + ids + self.suffix)
