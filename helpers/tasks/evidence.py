"""The evidence for each candidate sense of a word: its centroid, definition, examples and related senses."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import RidgeCV

from helpers.corpora import load_wordnet
from helpers.models import Encoder
from helpers.probes import SenseCentroids
from helpers.probes.centroids import pick
from helpers.probes.semantic import Discriminant
from helpers.sentences import written_around
from helpers.tasks.base import Layer, Transform, fitted, listed, mixed
from helpers.tasks.outcomes import Outcome
from helpers.tasks.senses import SenseTask


def embed_glosses(encoder: Encoder, senses: Iterable[str], *, layer: Layer) -> pd.DataFrame:
    """Embed the text "lemma : definition" of each WordNet sense key, as a row [2 * dim], in sorted order.

    A row holds the lemma's vector in that context, and then the mean vector of the rest of the text.
    """
    keys, wordnet = sorted(set(senses)), load_wordnet()
    lemmas = {key: key.partition("%")[0].replace("_", " ") for key in keys}
    entries = [written_around(f"{lemma} : {wordnet.gloss(key)}", 0, len(lemma))[0] for key, lemma in lemmas.items()]
    spans = [span for index, entry in enumerate(entries) for span in [(index, 0, 1), (index, 1, len(entry))]]
    vectors = mixed(encoder.embed(entries, layers=listed(layer), targets=spans))
    return pd.DataFrame(vectors.reshape(len(keys), -1), index=keys)


def embed_examples(encoder: Encoder, senses: Iterable[str], *, layer: Layer) -> pd.DataFrame:
    """A row [dim] for each WordNet sense key: the mean vector of its word in WordNet's example sentences.

    A sense has no row if none of its examples holds the word itself.
    """
    wordnet = load_wordnet()
    uses = [(key, *written_around(*use)) for key in sorted(set(senses)) for use in wordnet.uses(key)]
    if not uses:
        return pd.DataFrame(np.empty((0, encoder.dim), np.float32))
    keys, sentences, places = zip(*uses, strict=True)
    vectors = mixed(encoder.embed(sentences, layers=listed(layer), targets=list(enumerate(places))))
    return pd.DataFrame(vectors, index=list(keys)).groupby(level=0).mean()


def _family(key: str) -> str:
    """The lexicographer's file that holds a sense: one of 45 broad classes, such as animals or verbs of motion."""
    return key.split(":")[1]


class SenseEvidence:
    """The scores of a task's nearest-centroid classifier before it chooses, to combine with other evidence.

    Parameters
    ----------
    task : SenseTask
        With WordNet's senses, and a test corpus.
    encoder, layer, transform
        As for `SenseTask.run`.

    Attributes
    ----------
    cosines, counts, right : array [test word, candidate]
        Each candidate's cosine, NaN if it has no centroid; how often it occurred in training; and whether it is right.
    contested : set of str
        The candidate senses of the words that have more than one.
    """

    def __init__(self, task: SenseTask, encoder: Encoder, *, layer: Layer, transform: Transform = None) -> None:
        vectors = task.vectors(encoder, layer=layer)
        self._change = fitted(transform, vectors["train"], task.train_words)
        self._task, self._words = task, self._change(vectors["test"])
        centroids = SenseCentroids(standardise=task.standardise and not isinstance(transform, Discriminant))
        self._known = centroids.fit(self._change(vectors["train"]), task.train_words.sense)
        self.cosines = self._known.similarities(self._words, task.candidates)
        self.counts = self._known.counts(task.candidates)
        self.right = np.zeros(self.counts.shape, dtype=bool)
        for row, keys, gold in zip(self.right, task.candidates, task.test_words.gold, strict=True):
            row[: len(keys)] = [key in gold for key in keys]
        self.contested = {key for keys in task.candidates if len(keys) > 1 for key in keys}
        unseen = ~self.counts.any(axis=1) & (self._listed().sum(axis=1) > 1)
        self._falls_back = unseen.copy()
        self._falls_back[unseen] = [load_wordnet().counted(item) for item in task.test_words["item"][unseen]]

    def __repr__(self) -> str:
        return f"<SenseEvidence on {len(self._words):,} words>"

    def judge(self, scores: np.ndarray) -> Outcome:
        """Give each word its best candidate by `scores` [word, candidate], or its first if they are all NaN.

        A word that training never saw falls back on WordNet's first sense, unless WordNet has no counts for it.
        """
        if np.shape(scores) != self.counts.shape:
            raise ValueError(f"Expected scores [word, candidate] of shape {self.counts.shape}, not {np.shape(scores)}.")
        heard = self._listed() & ~self._falls_back[:, None]
        return self._task.judge(pick(self._task.candidates, np.where(heard, scores, np.nan)))

    def _listed(self) -> np.ndarray:
        """A mask [word, candidate] of whether the word has a candidate in that place."""
        return np.arange(self.counts.shape[1]) < np.array([len(keys) for keys in self._task.candidates])[:, None]

    def _cosines_to(self, vectors: pd.DataFrame) -> np.ndarray:
        """The cosine [word, candidate] to each candidate's row of `vectors` [sense, dim], or NaN if it has none."""
        if vectors.empty:
            return np.full_like(self.cosines, np.nan)
        return SenseCentroids().fit(vectors, vectors.index).similarities(self._words, self._task.candidates)

    def guess_centroids(self, glosses: pd.DataFrame) -> pd.DataFrame:
        """Predict a centroid for each row of `embed_glosses`, by ridge regression on the senses that training saw."""
        rows = pd.Index(self._known.senses_).get_indexer(glosses.index)
        features, seen = np.ascontiguousarray(glosses), rows >= 0
        ridge = RidgeCV(np.geomspace(10, 1e5, 5)).fit(features[seen], self._known.centroids_[rows[seen]])
        return pd.DataFrame(ridge.predict(features), index=glosses.index)

    def _borrowed(self, relatives: Callable[[str], list[str]]) -> pd.DataFrame:
        """For each contested sense, the mean of the centroids that its `relatives` have, if any."""
        keys, places = sorted(self.contested), {key: row for row, key in enumerate(self._known.senses_)}
        links = [(row, places[other]) for row, key in enumerate(keys) for other in relatives(key) if other in places]
        rows, columns = np.array(links, dtype=int).reshape(-1, 2).T
        shares = (1 / np.bincount(rows)[rows]).astype(np.float32)
        means = sparse.csr_array((shares, (rows, columns)), shape=(len(keys), len(places))) @ self._known.centroids_
        return pd.DataFrame(means, index=keys).iloc[np.unique(rows)]

    def _of_families(self) -> pd.DataFrame:
        means = pd.DataFrame(self._known.centroids_, index=self._known.senses_).groupby(_family).mean()
        keys = [key for key in sorted(self.contested) if _family(key) in means.index]
        return means.loc[list(map(_family, keys))].set_axis(keys)

    def clues(self, glosses: pd.DataFrame, examples: pd.DataFrame) -> dict[str, np.ndarray]:
        """Compute each clue (a feature [word, candidate]) by name, from `embed_glosses` and `embed_examples`.

        "count" is log(1 + `counts`). The others are cosines, NaN where a sense has no such vector: to its "centroid",
        to the centroid that its "gloss" suggests, to its "examples", and to the mean centroid of its "synonyms", of the
        senses "linked" to it, and of its broad "class".
        """
        wordnet = load_wordnet()
        changed = examples if examples.empty else pd.DataFrame(self._change(examples.to_numpy()), examples.index)
        vectors = {
            "gloss": self.guess_centroids(glosses),
            "examples": changed,
            "synonyms": self._borrowed(wordnet.synonyms),
            "linked": self._borrowed(wordnet.linked),
            "class": self._of_families(),
        }
        cosines = {name: self._cosines_to(each) for name, each in vectors.items()}
        return {"centroid": self.cosines, "count": np.log1p(self.counts), **cosines}

    def stack(self, clues: Iterable[np.ndarray]) -> np.ndarray:
        """Stack clues [word, candidate] into one array for a `SenseRanker`. Each clue gives two columns.

        The first is the clue, with 0 for NaN. The second is 1 where it was NaN, so that its absence gets a weight.
        Fit the ranker on the evidence of ``task.on_dev()``. Do not add WordNet's order of senses as a clue: it was
        counted on SemCor, dev included.
        """
        columns = [column for clue in clues for column in (np.nan_to_num(clue), np.isnan(clue))]
        return np.where(self._listed()[..., None], np.stack(columns, axis=-1), np.nan)
