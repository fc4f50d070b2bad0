"""Hewitt and Manning's (2019) structural probes."""

import warnings
from collections.abc import Sequence, Sized
from functools import partial
from itertools import batched
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from helpers.devices import choose_device, in_parts, mean_gradient
from helpers.geometry.trees import tree_depths, tree_distances
from helpers.probes.base import LinearProbe, check_vectors
from helpers.progress import progress
from helpers.settings import COUNT, NOT_NEGATIVE, POSITIVE, SEED, check_settings, number, one_of

MOST_WORDS = 1000  # in a sentence, since memory grows with the pairs of its words
BATCHED_WORDS = 300  # a longer sentence is a batch of its own, so that no other is padded to its length
EDGE_DROPOUT = 0.2  # chosen on the dev sentences of the Penn Treebank sample
SCALE_SPEED = 10  # a step that suits the matrix's small entries would hardly move a scale's logarithm

type Heads = Sequence[Sequence[int]]


class Batch(NamedTuple):
    """Sentences, padded to one length."""

    vectors: torch.Tensor  # [sentence, word, dim]
    truth: torch.Tensor  # tree distances [sentence, word, word], or depths [sentence, word]
    weight: torch.Tensor  # each of those entries' share of its sentence's loss
    heads: torch.Tensor  # [sentence, word], counted from 1; 0 for the root and for padding
    labels: torch.Tensor  # [sentence, word], for a probe that learns relations


def check_lengths(sentences: Sequence[Sized]) -> None:
    """Raise a ValueError if a sentence has too many pairs of words to compare."""
    for index, sentence in enumerate(sentences):
        if len(sentence) > MOST_WORDS:
            raise ValueError(
                f"Sentence {index}, counted from 0, has {len(sentence):,} words. The probes compare every pair of "
                f"words, so their limit is {MOST_WORDS:,}. Split it, or leave it out."
            )


def single_rooted(heads: Heads) -> list[int]:
    """The indices of the sentences with exactly one root. The others have no tree distances, and give a warning."""
    check_lengths(heads)
    kept = [index for index, tree in enumerate(heads) if list(tree).count(0) == 1]
    if not kept:
        raise ValueError("No sentence has exactly one root. Count heads from 1, and give only the root a head of 0.")
    if len(kept) < len(heads):
        warnings.warn(f"Left out {len(heads) - len(kept)} sentence(s) without exactly one root.", stacklevel=3)
    return kept


def by_sentence(vectors: ArrayLike, sentences: Sequence[Sequence[object]]) -> list[np.ndarray]:
    """Cut the `vectors` [word, dim] of all the words into one array for each sentence."""
    lengths = [len(sentence) for sentence in sentences]
    return np.split(check_vectors(vectors, sum(lengths)), np.cumsum(lengths)[:-1])


def _units(vectors: np.ndarray, *, centred: bool) -> np.ndarray:
    """A factor [dim, 1] that brings each dimension to about 1 in size, so that one learning rate suits every model.

    One factor for all would not do: a few dimensions of GPT-2 and ModernBERT are hundreds of times the rest.
    """
    sizes = np.sqrt(np.mean(np.square(vectors - centred * vectors.mean(axis=0), dtype=float), axis=0))
    if not sizes.any():
        raise ValueError("The vectors are all the same, so a probe can learn nothing from them.")
    return 1 / sizes.clip(min=np.median(sizes[sizes > 0]) / 4)[:, None].astype(np.float32)


def _truth(heads: Sequence[int], task: str) -> np.ndarray:
    return tree_depths(heads) if task == "depth" else tree_distances(heads)


def _squared(points: torch.Tensor) -> torch.Tensor:
    """Squared distances [..., word, word], from points [..., word, rank]."""
    norms = points.square().sum(-1)
    return norms[..., :, None] + norms[..., None, :] - 2 * points @ points.mT


def _errors(points: torch.Tensor, truth: torch.Tensor, task: str) -> torch.Tensor:
    """How far points [..., word, rank] are from their tree: [..., word, word] for distance, [..., word] for depth."""
    predicted = points.square().sum(-1) if task == "depth" else _squared(points)
    if task == "plain_distance":  # the square root has no gradient at 0, which is a word's distance from itself
        predicted = predicted.clamp(min=1e-8).sqrt() * (truth > 0)
    return (predicted - truth).abs()


def mean_over_edges(losses: torch.Tensor, heads: torch.Tensor) -> torch.Tensor:
    """Each sentence's mean of `losses` [..., word], over the words that have a head."""
    return (losses * (heads > 0)).sum(-1) / (heads > 0).sum(-1).clamp(min=1)


def _edge_losses(points: torch.Tensor, distances: torch.Tensor, heads: torch.Tensor) -> torch.Tensor:
    """Each sentence's cross-entropy of a word's head, against the words that are not its neighbours in the tree."""
    head = (heads - 1).clamp(min=0)[..., None]  # [..., word, 1]
    competing = (distances > 1).scatter(-1, head, True)  # padding has a distance of 0
    shares = (-_squared(points)).masked_fill(~competing, -torch.inf).log_softmax(-1)
    return mean_over_edges(-shares.gather(-1, head)[..., 0], heads)


def structural_loss(points: ArrayLike | torch.Tensor, heads: Sequence[int], *, task: str = "distance") -> torch.Tensor:
    """The structural probe's loss for one sentence. Training minimises its mean over the sentences.

    Parameters
    ----------
    points : array or tensor [word, rank]
        The words' `vectors @ matrix`.
    heads : list of int
        Each word's head, counted from 1; 0 for the root.
    task : {"distance", "plain_distance", "depth", "edges"}
        "distance" is the mean of `|squared distance - tree distance|` over all ordered pairs of words, and
        "plain_distance" is the same with unsquared distances. "depth" is the mean of `|squared norm - depth|`. "edges"
        is the mean cross-entropy of each word's head, in a softmax of -squared distance over that head and the words
        two or more edges away.
    """
    check_settings(StructuralProbe.rules, {"task": task})
    points = torch.as_tensor(points)
    if points.ndim != 2 or len(points) != len(heads):
        raise ValueError(f"Expected points [word, rank] for {len(heads)} words, not {list(points.shape)}.")
    truth = torch.tensor(_truth(heads, task), dtype=torch.float32, device=points.device)
    if task == "edges":
        return _edge_losses(points, truth, torch.tensor(list(heads), device=points.device))
    return _errors(points, truth, task).mean()


def _padded(rows: Sequence[ArrayLike]) -> torch.Tensor:
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)


class StructuralProbe(LinearProbe):
    """A linear map under which squared distances are tree distances, squared norms are depths, or heads are near.

    Parameters
    ----------
    rank : int
        The number of dimensions of the probe's space.
    task : {"distance", "depth", "plain_distance", "edges"}
        See `structural_loss`. "plain_distance" is the control that fits unsquared distances, and "edges" asks only
        that a word's head be nearer than the words that it has no edge with.
    distance_weight : float
        With "edges", how much of the distance loss is added.
    dropout : float, optional
        The share of the vectors' entries that each step drops. The default is 0.2 with "edges", and otherwise 0.
    epochs, patience : int
        Training runs for at most `epochs`. Given dev data, it keeps the epoch with the lowest dev loss, and stops after
        `patience` epochs of the second half without a better one.
    learning_rate, batch_size, seed
        The settings of the Adam optimiser, whose rate rises to `learning_rate` and falls. A batch counts sentences.

    Attributes
    ----------
    matrix_ : array [dim, rank]
    dev_losses_ : array [epoch]

    Examples
    --------
    >>> vectors = np.random.default_rng(0).normal(size=(6, 10))
    >>> probe = StructuralProbe(rank=2).fit(vectors, [[2, 0, 2], [0, 1, 2]])
    >>> probe.transform(vectors).shape
    (6, 2)
    """

    rules: ClassVar = {
        "rank": COUNT,
        "task": one_of("distance", "plain_distance", "depth", "edges"),
        "distance_weight": NOT_NEGATIVE,
        "dropout": number("at least 0 and less than 1", lambda value: 0 <= value < 1).or_none(),
        "epochs": COUNT,
        "patience": COUNT,
        "learning_rate": POSITIVE,
        "batch_size": COUNT,
        "seed": SEED,
    }

    def __init__(
        self,
        *,
        rank: int = 128,
        task: str = "distance",
        distance_weight: float = 0.0,
        dropout: float | None = None,
        epochs: int = 15,
        patience: int = 4,
        learning_rate: float = 3e-4,
        batch_size: int = 20,
        seed: int = 0,
    ) -> None:
        self.rank = rank
        self.task = task
        self.distance_weight = distance_weight
        self.dropout = dropout
        self.epochs = epochs
        self.patience = patience
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.seed = seed

    def check(self) -> None:
        """Raise a ValueError for a bad setting."""
        super().check()
        if self.distance_weight and self.task != "edges":
            raise ValueError(f"distance_weight applies only to task='edges', and not to {self.task!r}. Leave it out.")

    def _batches(self, vectors: ArrayLike, heads: Heads, labels: Sequence[Sequence[int]] | None = None) -> list[Batch]:
        words = by_sentence(vectors, heads)
        order = sorted(single_rooted(heads), key=lambda index: len(heads[index]))
        short = sum(len(heads[index]) <= BATCHED_WORDS for index in order)
        batches = []
        for chosen in [*batched(order[:short], self.batch_size), *batched(order[short:], 1)]:
            truths = [_truth(heads[index], self.task) for index in chosen]
            truth, weight = np.zeros((2, len(chosen), *truths[-1].shape), np.float32)
            for row, values in enumerate(truths):
                place = (row, *map(slice, values.shape))
                truth[place], weight[place] = values, 1 / values.size
            inputs = _padded([words[index] for index in chosen])
            trees = _padded([heads[index] for index in chosen]).long()
            names = torch.zeros_like(trees) if labels is None else _padded([labels[index] for index in chosen])
            batches.append(Batch(inputs, torch.from_numpy(truth), torch.from_numpy(weight), trees, names))
        return batches

    def _sum_of_losses(self, points: torch.Tensor, batch: Batch, others: Sequence[torch.Tensor]) -> torch.Tensor:
        """Sum a batch's losses, from `points` [sentence, word, rank] and any `others` that a subclass learns."""
        if self.task != "edges":
            return (_errors(points, batch.truth, self.task) * batch.weight).sum()
        total = _edge_losses(points, batch.truth, batch.heads).sum()
        if self.distance_weight:
            total = total + self.distance_weight * (_errors(points, batch.truth, "distance") * batch.weight).sum()
        return total

    def _loss(self, unit: torch.Tensor, learnt: list[torch.Tensor], batch: Batch, part: slice) -> list[torch.Tensor]:
        matrix, *others = learnt
        batch = Batch(*(tensor[part].to(matrix.device) for tensor in batch))
        return [self._sum_of_losses(batch.vectors @ (unit * matrix), batch, others) / len(batch.vectors)]

    def _total(self, unit: torch.Tensor, learnt: list[torch.Tensor], batch: Batch) -> float:
        def work(part: slice) -> float:
            return float(self._loss(unit, learnt, batch, part)[0]) * (part.stop - part.start)

        with torch.no_grad():
            return sum(in_parts(work, len(batch.vectors)))

    def _dropped(self, batch: Batch, centre: torch.Tensor, rng: np.random.Generator) -> Batch:
        """Apply dropout: set some entries to their dimension's `centre`, and scale up the rest to compensate."""
        share = EDGE_DROPOUT * (self.task == "edges") if self.dropout is None else self.dropout
        if not share:
            return batch
        kept = torch.from_numpy(rng.random(batch.vectors.shape, dtype=np.float32)).ge_(share).div_(1 - share)
        return batch._replace(vectors=torch.lerp(centre, batch.vectors, kept))

    def fit(self, vectors: ArrayLike, heads: Heads, *, dev: tuple[ArrayLike, Heads] | None = None) -> Self:
        """Learn from `vectors` [word, dim] of all the words in order, and a list of `heads` for each sentence."""
        self.check()
        self._train(vectors, self._batches(vectors, heads), self._batches(*dev) if dev else [])
        return self

    def _train(
        self, vectors: ArrayLike, batches: list[Batch], dev_batches: list[Batch], *others: np.ndarray
    ) -> list[np.ndarray]:
        """Learn `matrix_`, and any `others` from those starting values. Returns the others of the best epoch."""
        dim = batches[0].vectors.shape[-1]
        device = choose_device()
        sample = np.asarray(vectors)[:: max(len(batches) // 10, 1)]
        unit = torch.tensor(_units(sample, centred=self.task != "depth"), device=device)
        centre = torch.tensor(sample.mean(axis=0), dtype=torch.float32)
        rng = np.random.default_rng(self.seed)
        start = rng.normal(scale=(dim * self.rank) ** -0.5, size=(dim, self.rank))
        learnt = [torch.tensor(x, dtype=torch.float32, device=device, requires_grad=True) for x in (start, *others)]
        optimiser = torch.optim.Adam(learnt, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, self.learning_rate, total_steps=max(self.epochs * len(batches), 10), pct_start=0.2
        )
        losses: list[float] = []
        for epoch in progress(range(self.epochs), "Structural probe"):
            for index in rng.permutation(len(batches)):
                batch = self._dropped(batches[index], centre, rng)
                mean_gradient(optimiser, partial(self._loss, unit, learnt, batch), len(batch.vectors))
                optimiser.step()
                schedule.step()
            if dev_batches:
                total = sum(self._total(unit, learnt, batch) for batch in dev_batches)
                losses.append(total / sum(len(batch.vectors) for batch in dev_batches))
            best = int(np.argmin(losses)) if losses else epoch
            if best == epoch:
                self.matrix_ = (unit * learnt[0]).detach().cpu().numpy()  # [dim, rank]
                kept = [other.detach().cpu().numpy().copy() for other in learnt[1:]]
            # While the rate is still high, a flat dev loss is noise and no reason to stop.
            elif epoch - max(best, self.epochs // 2) >= self.patience:
                break
        self.dev_losses_ = np.array(losses)
        return kept


class DistanceProbe(StructuralProbe):
    """A structural probe for a distance of your own: subclass it, and write `measure`.

    It learns a matrix and one overall scale, so that ``scale_ * measure(vectors @ matrix_)`` is near the tree distance.

    Parameters
    ----------
    rank, dropout, epochs, patience, learning_rate, batch_size, seed
        As for `StructuralProbe`. There is no choice of `task`.

    Attributes
    ----------
    matrix_ : array [dim, rank]
    scale_ : float

    Examples
    --------
    >>> class CityBlock(DistanceProbe):
    ...     def measure(self, points):
    ...         return torch.cdist(points, points, p=1)
    >>> vectors = np.random.default_rng(0).normal(size=(6, 10))
    >>> CityBlock(rank=2).fit(vectors, [[2, 0, 2], [0, 1, 2]]).distances(vectors[:3]).shape
    (3, 3)
    """

    rules: ClassVar = StructuralProbe.rules | {"task": one_of("distance")}

    def measure(self, points: torch.Tensor) -> torch.Tensor:
        """The distances [..., word, word] between `points` [..., word, rank]: by default, squared Euclidean ones.

        Short sentences are padded with points at the origin, so the value and its gradient must be finite there.
        """
        return _squared(points).clamp(min=1e-12)  # so that its square root has a gradient

    def _sum_of_losses(self, points: torch.Tensor, batch: Batch, others: Sequence[torch.Tensor]) -> torch.Tensor:
        predicted = (SCALE_SPEED * others[0]).exp() * self.measure(points)
        if predicted.shape != batch.truth.shape:
            wanted, given = list(batch.truth.shape), list(predicted.shape)
            raise ValueError(f"measure must give [sentence, word, word], here {wanted}, and not {given}.")
        total = ((predicted - batch.truth).abs() * (batch.weight * (batch.truth > 0))).sum()
        if not total.isfinite():
            raise ValueError("The loss is not finite. Check measure and its gradient at 0, or lower learning_rate.")
        return total

    def fit(self, vectors: ArrayLike, heads: Heads, *, dev: tuple[ArrayLike, Heads] | None = None) -> Self:
        """Learn from `vectors` [word, dim] of all the words in order, and a list of `heads` for each sentence."""
        self.check()
        batches = self._batches(vectors, heads), self._batches(*dev) if dev else []
        (learnt,) = self._train(vectors, *batches, np.zeros(()))
        self.scale_ = float(np.exp(SCALE_SPEED * learnt))
        return self

    def distances(self, vectors: ArrayLike) -> np.ndarray:
        """The predicted tree distances [word, word] of one sentence, from its `vectors` [word, dim]."""
        points = torch.from_numpy(self.transform(vectors))
        check_lengths([points])
        return (self.scale_ * self.measure(points[None])[0]).fill_diagonal_(0).numpy()
