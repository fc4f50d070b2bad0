"""Pairs of sentences that use one word in two senses, and their concatenations."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from helpers.corpora.senses import SenseCorpus

type Use = tuple[Sequence[str], int]  # a sentence, and the position of its keyword


class Joined(NamedTuple):
    sentences: list[list[str]]
    targets: np.ndarray  # [pair * 2, 2]: the first half's keyword, then the second's
    cuts: list[int]  # where each sentence's second half starts


def sense_pairs(corpus: SenseCorpus, *, seed: int = 0) -> np.ndarray:
    """Rows of `corpus.instances` [pair, 2], shuffled: one pair for every two senses of a written form.

    A sense must occur twice or more, in any form, so that it keeps a centroid without the pair.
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


def join_sentences(pairs: Iterable[tuple[Use, Use]], *, joint: str | None = "and") -> Joined:
    """Each pair as one sentence. `joint` takes the place of the first half's closing mark; None keeps the mark."""
    sentences, targets, cuts = [], [], []
    for index, ((first, in_first), (second, in_second)) in enumerate(pairs):
        opening = list(first)
        if joint is not None:
            closed = opening[-1] in (".", "!", "?") and in_first < len(opening) - 1
            opening = [*(opening[:-1] if closed else opening), joint]
        sentences.append([*opening, *second])
        targets += [(index, in_first), (index, len(opening) + in_second)]
        cuts.append(len(opening))
    return Joined(sentences, np.array(targets, dtype=int).reshape(-1, 2), cuts)
