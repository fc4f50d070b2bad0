"""Linear classifiers: of pairs of words from their attention, and of any property of a word from its vector."""

import warnings
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from helpers.probes.base import LinearProbe, Probe, check_vectors
from helpers.sentences import ParsedSentence
from helpers.settings import COUNT, FLAG, POSITIVE, SEED, one_of

_FLOOR = 1e-6  # keeps the logarithm of a masked weight finite
_FARTHEST = 20  # words; the baselines treat longer offsets as this one

# The features ("cues") of the baseline on tags. It is linear, so each combination has to be listed.
_CUES = (
    ["offset"],
    ["head", "offset"],
    ["dependent", "offset"],
    ["head", "side"],
    ["dependent", "side"],
    ["head", "dependent", "side"],
    ["head", "dependent", "offset"],
)


def likeliest(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The best class for each row of `scores`, which is [pair, class], or [pair, 1] for the second of two classes."""
    return classes[scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(int)]


class AttentionProbe(Probe):
    """An L2-regularised linear classifier on model-wide attention vectors [pair, feature].

    Parameters
    ----------
    method : {"sgd", "logistic"}
        The paper's stochastic gradient descent on the raw features, or logistic regression on standardised ones.
    log : bool
        Whether to take logarithms first.
    seed : int
        Seeds the order in which gradient descent sees the pairs.
    """

    rules: ClassVar = {"method": one_of("sgd", "logistic"), "log": FLAG, "seed": SEED}

    def __init__(self, *, method: str = "sgd", log: bool = False, seed: int = 0) -> None:
        self.method = method
        self.log = log
        self.seed = seed

    def _features(self, features: np.ndarray) -> np.ndarray:
        if self.log and (features < 0).any():
            raise ValueError("log=True needs attention weights, but some features are negative.")
        return np.log(features + _FLOOR) if self.log else features

    def fit(self, features: ArrayLike, labels: ArrayLike) -> Self:
        """Learn `labels` [pair], of two classes or more, from `features` [pair, feature]."""
        self.check()
        labels = np.asarray(labels)
        inputs = self._features(check_vectors(features, len(labels)))
        if self.method == "sgd":
            model = SGDClassifier(penalty="l2", random_state=self.seed).fit(inputs, labels)
            self.coef_, self.intercept_ = model.coef_, model.intercept_
        else:
            scaler = StandardScaler().fit(inputs)
            model = LogisticRegression(max_iter=1000, tol=1e-3).fit(scaler.transform(inputs), labels)
            self.coef_ = model.coef_ / scaler.scale_  # [class, feature], with the scaling folded in
            self.intercept_ = model.intercept_ - self.coef_ @ scaler.mean_
        self.classes_ = model.classes_
        return self

    def decision_function(self, features: ArrayLike) -> np.ndarray:
        """Scores [pair, class]; with two classes [pair, 1], which is positive for the second."""
        check_is_fitted(self)
        inputs = self._features(check_vectors(features, dim=self.coef_.shape[1]))
        return inputs @ self.coef_.T.astype(np.float32) + self.intercept_

    def predict(self, features: ArrayLike) -> np.ndarray:
        """The likeliest label [pair] for each row of `features` [pair, feature]."""
        return likeliest(self.decision_function(features), self.classes_)


class CueProbe(Probe):
    """Logistic regression on categorical features [pair, kind], as from `tag_cues`. Unseen values are ignored."""

    def fit(self, cues: ArrayLike, labels: ArrayLike) -> Self:
        self.known_ = np.unique(np.asarray(cues))
        model = LogisticRegression(max_iter=1000).fit(self._present(np.asarray(cues)), np.asarray(labels))
        self.coef_, self.intercept_, self.classes_ = model.coef_, model.intercept_, model.classes_
        return self

    def decision_function(self, cues: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self._present(np.asarray(cues)) @ self.coef_.T + self.intercept_

    def _present(self, cues: np.ndarray) -> sparse.csr_matrix:
        """Encode the cues as indicators [pair, known cue]."""
        pair, kind = np.nonzero(np.isin(cues, self.known_))
        places = pair, np.searchsorted(self.known_, cues[pair, kind])
        return sparse.csr_matrix((np.ones(len(pair)), places), shape=(len(cues), len(self.known_)))


def word_pairs(sentences: Sequence[ParsedSentence], *, seed: int = 0) -> pd.DataFrame:
    """List every arc, and two kinds of unrelated pair from the same sentences. Punctuation is left out.

    Parameters
    ----------
    sentences : list of ParsedSentence
    seed : int
        Seeds the draw of unrelated pairs.

    Returns
    -------
    DataFrame
        A row is (`sentence`, `head`, `dependent`) with its `relation`, which is empty for an unrelated pair. Two
        columns each pick a balanced set. `random`: arcs, and as many pairs drawn from anywhere in the sentence.
        `matched`: arcs, each with an unrelated pair at the very same `offset`, where the sentence has one.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for index, sentence in enumerate(sentences):
        words = ~np.array(sentence.punctuation)
        arcs = [(head - 1, word) for word, head in enumerate(sentence.heads) if head and words[[word, head - 1]].all()]
        free = np.outer(words, words) & ~np.eye(len(words), dtype=bool)
        for head, word in arcs:
            free[head, word] = free[word, head] = False
        unrelated = [tuple(pair) for pair in rng.permutation(np.argwhere(free)).tolist()]
        at_offset: dict[int, list[tuple[int, ...]]] = {}
        for pair in unrelated:
            at_offset.setdefault(pair[1] - pair[0], []).append(pair)
        # Shuffled, so that when partners run out, position does not decide which arcs go without.
        for rank, (head, word) in enumerate(rng.permutation(arcs).tolist()):
            partners = at_offset.get(word - head)
            rows.append((index, head, word, sentence.relations[word], rank < len(unrelated), bool(partners)))
            if rank < len(unrelated):
                rows.append((index, *unrelated[rank], "", True, False))
            if partners:
                rows.append((index, *partners.pop(), "", False, True))  # type: ignore[arg-type]
    pairs = pd.DataFrame(rows, columns=["sentence", "head", "dependent", "relation", "random", "matched"])
    documents = np.array([sentence.document for sentence in sentences])
    return pairs.assign(
        related=pairs.relation != "",
        offset=pairs.dependent - pairs["head"],
        document=documents[pairs.sentence],
    )


def offset_features(offsets: ArrayLike) -> np.ndarray:
    """One-hot signed distances [pair, 41] between two words: all that is known without reading the words."""
    return np.eye(2 * _FARTHEST + 1, dtype=np.float32)[np.clip(np.asarray(offsets), -_FARTHEST, _FARTHEST) + _FARTHEST]


def tag_cues(pairs: pd.DataFrame, sentences: Sequence[ParsedSentence]) -> np.ndarray:
    """Number each combination of two words' tags and their offset, as [pair, kind], for rows of `word_pairs`."""
    tags = np.concatenate([sentence.tags for sentence in sentences])
    starts = np.cumsum([0, *(len(sentence.tags) for sentence in sentences)])[pairs.sentence]
    facts = pd.DataFrame({end: tags[starts + pairs[end].to_numpy()] for end in ("head", "dependent")})
    facts = facts.assign(offset=pairs.offset.clip(-_FARTHEST, _FARTHEST).to_numpy(), side=pairs.offset.to_numpy() > 0)
    numbers = np.column_stack([facts.groupby(columns).ngroup() for columns in _CUES])
    return numbers * len(_CUES) + np.arange(len(_CUES))  # no two kinds share a number


class PropertyProbe(LinearProbe):
    """Logistic regression on standardised vectors.

    Parameters
    ----------
    penalty : float
        The strength of the L2 penalty: this times half the squared weights is added to the loss.
    steps : int
        The greatest number of steps that the solver may take.

    Attributes
    ----------
    matrix_ : array [dim, classes - 1]
        It acts on the raw vectors, and scores each of `classes_` against the first. With two classes, its one column is
        the property's direction.
    converged_ : bool
        False if the steps ran out.
    """

    rules: ClassVar = {"penalty": POSITIVE, "steps": COUNT}

    def __init__(self, *, penalty: float = 10.0, steps: int = 300) -> None:
        self.penalty = penalty
        self.steps = steps

    def fit(self, vectors: ArrayLike, labels: ArrayLike) -> Self:
        """Learn `labels` [word], of two classes or more, from `vectors` [word, dim]."""
        self.check()
        labels = np.asarray(labels, dtype=str)
        inputs = check_vectors(vectors, len(labels))
        scaler = StandardScaler().fit(inputs)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(C=1 / self.penalty, max_iter=self.steps, tol=1e-3)
            model.fit(scaler.transform(inputs), labels)
        weights, biases = model.coef_, model.intercept_  # for two classes, already the second against the first
        if len(weights) > 1:
            weights, biases = weights[1:] - weights[0], biases[1:] - biases[0]
        self.matrix_ = (weights / scaler.scale_).T.astype(np.float32)
        self.biases_ = biases - scaler.mean_ @ self.matrix_
        self.classes_, self.converged_ = model.classes_, bool(model.n_iter_.max() < self.steps)
        return self

    def predict(self, vectors: ArrayLike) -> np.ndarray:
        """The likeliest label [word] for each of `vectors` [word, dim]."""
        scores = self.transform(vectors) + self.biases_
        return self.classes_[np.pad(scores, [(0, 0), (1, 0)]).argmax(axis=1)]
