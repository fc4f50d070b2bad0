"""Naming a cluster by the words that set it apart."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS


def context_terms(words: Sequence[str], start: int, stop: int) -> set[str]:
    """A sentence's content words, and its keyword words[start:stop] paired with each neighbour."""
    lower = [word.lower() for word in words]
    keyword = " ".join(lower[start:stop])
    terms = {word for word in lower if word.isalpha() and len(word) + (not word.isascii()) > 1} - ENGLISH_STOP_WORDS
    # An "s" after an apostrophe is no word.
    if start and lower[start - 1].isalpha() and lower[start - 2 : start - 1] not in (["'"], ["’"]):
        terms.add(f"{lower[start - 1]} {keyword}")
    if stop < len(lower) and lower[stop].isalpha():
        terms.add(f"{keyword} {lower[stop]}")
    return terms - set(lower[start:stop])


def telling_terms(terms: Sequence[set[str]], members: np.ndarray, count: int = 3) -> list[str]:
    """The terms that are common in the sentences picked by the mask `members`, and rare in the others."""
    inside, outside = Counter[str](), Counter[str]()
    for own, member in zip(terms, members, strict=True):
        (inside if member else outside).update(own)
    size, others = int(members.sum()), int((~members).sum())
    scores = {
        term: n / size * math.log(n / size / ((outside[term] + 0.5) / (others + 1)) if others else math.e)
        for term, n in inside.items()
        if n >= min(size, 2)
    }
    chosen: list[str] = []
    # A collocation wins a tie with its own word, which then adds nothing.
    for term in sorted(scores, key=lambda term: (-scores[term] * (1.3 if " " in term else 1), term)):
        if scores[term] > 0 and not any(term in other.split() or other in term.split() for other in chosen):
            chosen.append(term)
        if len(chosen) == count:
            break
    return chosen
