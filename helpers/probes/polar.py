"""A probe in whose space an edge's direction names its relation and its head, after Diego-Simón et al. (2024)."""

import unicodedata
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from helpers.geometry.trees import squared_distances
from helpers.probes.structural import Batch, Heads, StructuralProbe, _squared, check_lengths, mean_over_edges
from helpers.settings import FLAG, POSITIVE

SHARPNESS = 20  # multiplies the cosines, which differ too little for a softmax
_UNKNOWN = -100  # the label that torch's cross-entropy ignores
_STOPS = '.,;:!?…—"“”«»()[]{}'  # always punctuation, whereas ' may be a possessive, and - may mean "to"

type Relations = Sequence[Sequence[str]]


def _cycle(parents: np.ndarray) -> np.ndarray:
    """The nodes of one cycle, or none if every node leads to node 0."""
    ends = parents
    for _ in range(len(parents).bit_length()):  # so many steps up that each node is at node 0, or on a cycle
        ends = ends[ends]
    cycle = [ends.max()] if ends.any() else []
    while cycle and parents[cycle[-1]] != cycle[0]:
        cycle.append(parents[cycle[-1]])
    return np.array(cycle, dtype=int)


def _best_parents(scores: np.ndarray) -> np.ndarray:
    """Each node's parent in the best tree whose root is node 0. `scores` is [node, parent]."""
    merges = []
    # Each node takes its best parent. Any cycle then becomes one node, the last, and all try again.
    while len(cycle := _cycle(parents := scores.argmax(axis=1))):
        rest = np.setdiff1d(np.arange(len(scores)), cycle)
        below = scores[np.ix_(rest, cycle)]
        above = scores[np.ix_(cycle, rest)] - scores[cycle, parents[cycle]][:, None]  # what breaking it there gains
        merges.append((parents, rest, cycle[below.argmax(axis=1)], cycle[above.argmax(axis=0)]))
        scores = np.block([[scores[np.ix_(rest, rest)], below.max(axis=1)[:, None]], [above.max(axis=0), -np.inf]])
    for before, rest, inner_parent, way_out in reversed(merges):
        *others, outer = parents
        before[rest] = [
            rest[parent] if parent < len(rest) else inner for parent, inner in zip(others, inner_parent, strict=True)
        ]
        before[way_out[outer]] = rest[outer]
        parents = before
    return parents


def best_heads(scores: np.ndarray) -> list[int]:
    """The heads of the tree with one root whose edges have the greatest sum of `scores` [word, head].

    The method is that of Chu and Liu (1965) and Edmonds (1967).
    """
    count = len(scores)
    table = np.full((count + 1, count + 1), -np.inf)
    table[1:, 1:] = scores
    np.fill_diagonal(table, -np.inf)
    table[:, 0] = np.min(scores) - 1  # below every edge, so that a second root never pays
    return _best_parents(table)[1:].tolist()


def _direction_losses(
    points: torch.Tensor, heads: torch.Tensor, labels: torch.Tensor, directions: torch.Tensor
) -> torch.Tensor:
    """Each sentence's loss, from `points` [sentence, word, rank] and `directions` [relation, rank]."""
    arrows = points.take_along_dim((heads - 1).clamp(min=0)[..., None], dim=1) - points
    cosines = torch.nn.functional.normalize(arrows, dim=-1) @ torch.nn.functional.normalize(directions, dim=-1).T
    both_ways = SHARPNESS * torch.cat([cosines, -cosines], dim=-1)  # [sentence, word, 2 * relation]
    losses = torch.nn.functional.cross_entropy(both_ways.flatten(0, 1), labels.flatten(), reduction="none")
    return mean_over_edges(losses.view_as(heads), heads)


def _joint_loss(points: torch.Tensor, batch: Batch, directions: torch.Tensor) -> torch.Tensor:
    """The cross-entropy, summed over the words, of the true head and relation among all pairs of the two.

    A pair's score is its sharpened cosine minus its squared distance. Being the root scores 0.
    """
    squared = _squared(points).clamp(min=1e-6)  # [sentence, word, head]
    along = SHARPNESS * points @ torch.nn.functional.normalize(directions, dim=-1).T  # [sentence, word, relation]
    cosines = (along[:, None] - along[:, :, None]) * squared.rsqrt()[..., None]  # [sentence, word, head, relation]
    # Padding, and the word itself, have a tree distance of 0.
    each_head = (cosines.logsumexp(-1) - squared).masked_fill(batch.truth == 0, -1e4)
    total = torch.nn.functional.pad(each_head, (1, 0)).logsumexp(-1)
    head, label = ((numbers.clamp(min=0))[..., None] for numbers in (batch.heads - 1, batch.labels))
    length = squared.gather(-1, head)
    true = ((along.take_along_dim(head, dim=1) - along).gather(-1, label) * length.rsqrt() - length)[..., 0]
    counted = (batch.weight[:, 0] > 0) & ((batch.labels != _UNKNOWN) | (batch.heads == 0))
    return ((total - true * (batch.heads > 0)) * counted).sum()


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(min=1e-12)


def _may_head(word: str) -> bool:
    """Whether a word can be a head: it has a letter, a digit, or a sign that is read as a noun, as in "5 %"."""
    return any(char.isalnum() or char in "%‰§#°" or unicodedata.category(char) == "Sc" for char in word)


class PolarProbe(StructuralProbe):
    """A linear map under which a word's head is near, and lies in a direction that names their relation.

    Parameters
    ----------
    direction_weight : float
        How much of the direction loss is added to that of `StructuralProbe(task="edges")`.
    joint : bool
        Replace both losses by one softmax for each word, over every pair of a head and a relation. That makes a better
        parser, but its distances alone say less about the tree.
    rank, distance_weight, dropout, epochs, patience, learning_rate, batch_size, seed
        As for `StructuralProbe`.

    Attributes
    ----------
    matrix_ : array [dim, rank]
    relations_ : array [relation]
    directions_ : array [relation, rank]
        A unit vector for each relation.
    """

    rules: ClassVar = StructuralProbe.rules | {"direction_weight": POSITIVE, "joint": FLAG}

    def __init__(
        self,
        *,
        rank: int = 128,
        direction_weight: float = 1.0,
        joint: bool = False,
        distance_weight: float = 0.0,
        dropout: float | None = None,
        epochs: int = 15,
        patience: int = 4,
        learning_rate: float = 3e-4,
        batch_size: int = 20,
        seed: int = 0,
    ) -> None:
        super().__init__(
            rank=rank,
            task="edges",
            distance_weight=distance_weight,
            dropout=dropout,
            epochs=epochs,
            patience=patience,
            learning_rate=learning_rate,
            batch_size=batch_size,
            seed=seed,
        )
        self.direction_weight, self.joint = direction_weight, joint

    def check(self) -> None:
        """Raise a ValueError for a bad setting."""
        super().check()
        if self.joint and (self.distance_weight or self.direction_weight != 1):
            raise ValueError("With joint=True there is one loss, so leave out direction_weight and distance_weight.")

    def _sum_of_losses(self, points: torch.Tensor, batch: Batch, others: Sequence[torch.Tensor]) -> torch.Tensor:
        if self.joint:
            return _joint_loss(points, batch, others[0])
        named = _direction_losses(points, batch.heads, batch.labels, others[0]).sum()
        return super()._sum_of_losses(points, batch, others) + self.direction_weight * named

    def fit(  # type: ignore[override]
        self,
        vectors: ArrayLike,
        heads: Heads,
        relations: Relations,
        *,
        dev: tuple[ArrayLike, Heads, Relations] | None = None,
    ) -> Self:
        """Learn from `vectors` [word, dim] of all the words in order, and each sentence's `heads` and `relations`."""

        def batches(vectors: ArrayLike, heads: Heads, relations: Relations) -> list[Batch]:
            labels = [[numbers.get(name, _UNKNOWN) for name in names] for names in relations]
            return self._batches(vectors, heads, labels)

        self.check()
        if dev and len(dev) != 3:
            raise ValueError("dev must be (vectors, heads, relations).")
        for _, trees, labelled in [(vectors, heads, relations), *([dev] if dev else [])]:
            if list(map(len, trees)) != list(map(len, labelled)):
                raise ValueError("relations must have a list for each sentence, as long as its heads.")
        pairs = (pair for row in zip(heads, relations, strict=True) for pair in zip(*row, strict=True))
        numbers = {name: number for number, name in enumerate(sorted({name for head, name in pairs if head}))}
        if not numbers:
            raise ValueError("No sentence has an edge, so there is no relation to learn.")
        # Short at first, so that steps of the matrix's size can turn them.
        start = np.random.default_rng([self.seed, 1]).normal(scale=0.01, size=(len(numbers), self.rank))
        (directions,) = self._train(vectors, batches(vectors, heads, relations), batches(*dev) if dev else [], start)
        self.relations_, self.directions_ = np.array(list(numbers)), _unit(directions)
        return self

    def _fits(self, arrows: np.ndarray) -> np.ndarray:
        """Scores [arrow, 2 * relation], from arrows [arrow, rank]: each relation, and then each one's opposite."""
        cosines = _unit(arrows) @ self.directions_.T
        both_ways = SHARPNESS * np.hstack([cosines, -cosines])
        return both_ways if self.joint else log_softmax(both_ways, axis=1)

    def name_edges(self, first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's relation, and whether its second word is the head, from its words' vectors [edge, dim]."""
        starts, ends = self.transform(first), self.transform(second)
        if len(starts) != len(ends):
            raise ValueError(f"Each edge needs two vectors, but there are {len(starts)} and {len(ends)}.")
        backward, relation = np.divmod(self._fits(ends - starts).argmax(axis=1), len(self.relations_))
        return self.relations_[relation], backward == 0

    def parse(self, vectors: ArrayLike, words: Sequence[str] | None = None) -> tuple[list[int], list[str]]:
        """Predict the heads and relations of one sentence. One word gets the relation "root".

        An edge scores the log probability of its likeliest relation (with `joint`, that relation's sharpened cosine),
        minus its squared length. The tree with the highest total is returned.

        Parameters
        ----------
        vectors : array [word, dim]
        words : list of str, optional
            With these, punctuation is never the root or a head, unless the sentence has nothing else.
        """
        points = self.transform(vectors)
        if not len(points):
            raise ValueError("There are no words to parse.")
        if words is not None and len(words) != len(points):
            raise ValueError(f"There are {len(points)} vectors for {len(words)} words.")
        check_lengths([points])
        may_head, allowed = np.ones(len(points), bool), np.ones((len(points), len(self.relations_)), bool)
        if words is not None:
            may_head = np.array(list(map(_may_head, words)))
            if (punct := self.relations_ == "punct").any():
                allowed[may_head] = ~punct
                allowed[[not word.strip(_STOPS) for word in words]] = punct
            may_head[0] |= not may_head.any()
        forward = (
            np.where(own, self._fits(points - point)[:, : len(own)], -np.inf)
            for point, own in zip(points, allowed, strict=True)
        )
        fits, names = zip(*((shares.max(axis=1), shares.argmax(axis=1)) for shares in forward), strict=True)
        scores, inner = np.array(fits) - squared_distances(points), np.flatnonzero(may_head)
        heads = inner[scores[:, inner].argmax(axis=1)] + 1  # a leaf is free to take its best head
        heads[inner] = np.append(0, inner + 1)[best_heads(scores[np.ix_(inner, inner)])]
        relations = [str(self.relations_[names[word][head - 1]]) if head else "root" for word, head in enumerate(heads)]
        return heads.tolist(), relations
