"""What SemCor and WordNet know of a word."""

from functools import cache

import numpy as np
import pandas as pd

from helpers.corpora import SenseCorpus, load_wordnet, read_semcor
from helpers.corpora.sources import installed


@cache
def _semcor() -> SenseCorpus:
    return read_semcor(installed("semcor"))


def semcor_uses(word: str, *, limit: int = 400, seed: int = 0) -> pd.DataFrame:
    """SemCor's tagged uses of a written form, as `SentenceIndex.search` gives them, labelled with their glosses.

    Past `limit`, the commonest senses are the ones to lose examples.
    """
    corpus, wordnet = _semcor(), load_wordnet()
    tagged = corpus.instances[corpus.instances.form == " ".join(word.lower().split())].sample(frac=1, random_state=seed)
    rows = []
    for use in tagged.iloc[np.argsort(tagged.groupby("sense").cumcount(), kind="stable")[:limit]].itertuples():
        words = corpus.sentences[use.sentence]
        start = sum(len(before) + 1 for before in words[: use.word])
        if gloss := wordnet.gloss(use.sense):
            rows.append((" ".join(words), start, start + len(words[use.word]), f"{use.pos.lower()}: {gloss}"))
    return pd.DataFrame(sorted(rows), columns=["sentence", "start", "stop", "label"])
