"""Pairs of sentences that use one word in two senses: drawing them, and joining each into one sentence."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from helpers.corpora.semcor import SenseCorpus
from helpers.sentences import Span, Use, Written, as_written, gap


def sense_pairs(corpus: SenseCorpus, *, seed: int = 0) -> np.ndarray:
    """Draw one pair of uses for every two senses of a written form.

    Parameters
    ----------
    corpus
        Only senses that occur twice or more in it, in any form, are drawn, so each has a centroid without the pair.
    seed
        Seeds the choice of uses, and their order.

    Returns
    -------
    ndarray [pair, 2]
        Rows of `corpus.instances`.
    """
    rng = np.random.default_rng(seed)
    words = corpus.instances.reset_index(drop=True)
    sentence = words.sentence.to_numpy()
    words = words[words.groupby("sense").sense.transform("size") >= 2]
    groups: dict[tuple[str, str], dict[str, list[int]]] = {}
    for row, form, item, sense in zip(words.index, words.form, words["item"], words.sense, strict=True):
        groups.setdefault((form, item), {}).setdefault(sense, []).append(row)
    pairs = []
    for senses in groups.values():
        for firsts, seconds in combinations(senses.values(), 2):
            for first in rng.permutation(firsts):
                if len(apart := np.compress(sentence[seconds] != sentence[first], seconds)):
                    pairs.append(rng.permutation([first, rng.choice(apart)]))
                    break
    return rng.permutation(np.array(pairs, dtype=int).reshape(-1, 2))


class Joined(NamedTuple):
    """Joined sentences, as `Encoder.embed` and `embed_halves` take them."""

    sentences: list[list[str]]
    targets: np.ndarray  # [pair * 2, 2]: the first half's keyword, then the second's
    cuts: list[int]  # where each sentence's second half starts


def _opening(words: Written, count: int) -> Written:
    """The first `count` words, with their part of the text."""
    return words if count == len(words) else Written(words[:count], words.text, words.spans[:count])


def _end_to_end(parts: list[Written]) -> Written:
    """Concatenate the parts into one sentence, each spaced as it was written."""
    words, text, spans = list[str](), "", list[Span]()
    for part in filter(None, parts):
        text += gap(words[-1], part[0]) if words else ""
        first, last = part.spans[0][0], part.spans[-1][1]
        spans += [(start - first + len(text), end - first + len(text)) for start, end in part.spans]
        text += part.text[first:last]
        words += part
    return Written(words, text, spans)


def join_sentences(pairs: Iterable[tuple[Use, Use]], *, joint: str | None = "and") -> Joined:
    """Join each pair into one sentence. A half that comes with its text, as from a sense table, keeps its spacing.

    Parameters
    ----------
    pairs
        Each half is a list of words and the position of its keyword.
    joint
        The word that replaces the first half's closing punctuation. None adds no word, and keeps the punctuation.

    Examples
    --------
    >>> join_sentences([((["Cells", "die", "."], 1), (["roll", "a", "die"], 2))]).sentences
    [['Cells', 'die', 'and', 'roll', 'a', 'die']]
    """
    sentences: list[list[str]] = []
    targets, cuts = [], []
    for index, ((first, in_first), (second, in_second)) in enumerate(pairs):
        closed = joint is not None and first[-1] in (".", "!", "?") and in_first < len(first) - 1
        kept, link = len(first) - closed, [] if joint is None else [joint]
        one, other = as_written(first), as_written(second)
        if one.plain and other.plain:
            sentences.append([*one[:kept], *link, *other])
        else:
            sentences.append(_end_to_end([_opening(one, kept), Written(link), other]))
        cuts.append(kept + len(link))
        targets += [(index, in_first), (index, cuts[-1] + in_second)]
    return Joined(sentences, np.array(targets, dtype=int).reshape(-1, 2), cuts)
