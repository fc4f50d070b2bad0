"""Linear maps that bring a sense's vectors together and push a word's senses apart."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from scipy import linalg

from helpers.devices import choose_device, in_parts
from helpers.probes.base import LinearProbe, check_vectors
from helpers.probes.centroids import group_sums
from helpers.progress import progress
from helpers.settings import COUNT, POSITIVE, SEED, WHOLE, check_settings, number, one_of

_SHRINKAGE = number("above 0 and at most 1", lambda value: 0 < value <= 1)


def ambiguous(senses: ArrayLike, items: ArrayLike) -> np.ndarray:
    """The paper's filter, as a mask [word]: senses seen twice or more, of items with two or more such senses."""
    table = pd.DataFrame({"sense": np.asarray(senses), "item": np.asarray(items)})
    repeated = table.groupby(["item", "sense"]).sense.transform("size") >= 2
    return (repeated & (table.sense.where(repeated).groupby(table["item"]).transform("nunique") >= 2)).to_numpy()


class _Triples:
    """Draws a word, another with its sense, and one of the same item with a different sense."""

    def __init__(self, senses: np.ndarray, items: np.ndarray) -> None:
        kept = ambiguous(senses, items)
        if not kept.any():
            raise ValueError("The probe needs a word with two senses that each occur at least twice.")
        # After sorting, each item and each sense is one run of rows, so a draw needs only arithmetic.
        table = pd.DataFrame({"item": items, "sense": senses})[kept].sort_values(["item", "sense"])
        self._rows = table.index.to_numpy()
        runs = [table.groupby(keys).sense for keys in (["item"], ["item", "sense"])]
        self._starts = np.array([np.arange(len(table)) - run.cumcount() for run in runs])
        self._sizes = np.array([run.transform("size") for run in runs])

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw `count` triples, as rows [3, count] of the training vectors."""
        anchor = rng.integers(len(self._rows), size=count)
        (item_start, sense_start), (item_size, sense_size) = self._starts[:, anchor], self._sizes[:, anchor]
        same = sense_start + rng.integers(sense_size - 1)
        same += same >= anchor
        different = item_start + rng.integers(item_size - sense_size)
        different += sense_size * (different >= sense_start)
        return self._rows[np.stack([anchor, same, different])]


def semantic_loss(
    cosines: ArrayLike | torch.Tensor,
    before: ArrayLike | torch.Tensor,
    *,
    clamp: float | None = 0.1,
    reading: str = "one-sided",
) -> torch.Tensor:
    """The semantic probe's loss: the mean different-sense cosine minus the mean same-sense cosine, after clamping.

    Parameters
    ----------
    cosines : array or tensor [2, pair]
        The same-sense pairs, then the different-sense pairs.
    before : array or tensor [2]
        The two means before training.
    clamp, reading
        As for `SemanticProbe`.
    """
    check_settings(SemanticProbe.rules, {"clamp": clamp, "reading": reading})
    cosines, before = torch.as_tensor(cosines), torch.as_tensor(before)
    if cosines.ndim != 2 or len(cosines) != 2 or before.shape != (2,):
        raise ValueError(f"Expected cosines [2, pair] and before [2], not {[*cosines.shape]} and {[*before.shape]}.")
    if clamp is not None:
        low, high = before[:, None] - clamp, before[:, None] + clamp
        if reading == "one-sided":
            cosines = torch.stack([cosines[0].clamp(max=high[0]), cosines[1].clamp(min=low[1])])
        else:
            cosines = (cosines.mean(1, keepdim=True) if reading == "means" else cosines).clamp(low, high)
    return cosines[1].mean() - cosines[0].mean()


class SemanticProbe(LinearProbe):
    """The paper's semantic probe: a map to `rank` dimensions, trained with a clamped cosine loss.

    Parameters
    ----------
    rank : int
    clamp : float or None
        A pair stops counting once its cosine is this much better than the mean before training. None turns that off.
    reading : {"one-sided", "two-sided", "means"}
        How the paper's clamp is interpreted: as above; on each pair in both directions; or on a batch's two means.
    steps : int
        The number of training steps. With 0, the map stays random.
    learning_rate, batch_size, seed
        The settings of the Adam optimiser, whose learning rate falls linearly to 0.

    Attributes
    ----------
    matrix_ : array [dim, rank]
    cosines_ : array [before or after training, same or different sense]
    """

    rules: ClassVar = {
        "rank": COUNT,
        "clamp": POSITIVE.or_none(),
        "reading": one_of("one-sided", "two-sided", "means"),
        "steps": WHOLE,
        "learning_rate": POSITIVE,
        "batch_size": COUNT,
        "seed": SEED,
    }

    def __init__(
        self,
        *,
        rank: int = 128,
        clamp: float | None = 0.1,
        reading: str = "one-sided",
        steps: int = 600,
        learning_rate: float = 3e-3,
        batch_size: int = 512,
        seed: int = 0,
    ) -> None:
        self.rank = rank
        self.clamp = clamp
        self.reading = reading
        self.steps = steps
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.seed = seed

    def fit(self, vectors: ArrayLike, senses: ArrayLike, items: ArrayLike) -> Self:
        """Learn from `vectors` [word, dim] and their `senses`. `items` names the word, such as its lemma, of each."""
        self.check()
        senses, items = np.asarray(senses), np.asarray(items)
        inputs = check_vectors(vectors, len(senses))
        triples = _Triples(senses, items)
        rng = np.random.default_rng(self.seed)
        start = rng.normal(0, inputs.shape[1] ** -0.5, (inputs.shape[1], self.rank))
        matrix = torch.tensor(start, dtype=torch.float32, device=choose_device(), requires_grad=True)

        def cosines(count: int) -> torch.Tensor:  # [2, pair]
            rows = triples.draw(count, rng)

            def work(part: slice) -> torch.Tensor:
                drawn = torch.from_numpy(inputs[rows[:, part]]).to(matrix.device)
                points = torch.nn.functional.normalize(drawn @ matrix, dim=-1)
                return (points[:1] * points[1:]).sum(-1)

            return torch.cat(in_parts(work, count), dim=1)

        before = cosines(10_000).detach().mean(1)
        optimiser = torch.optim.Adam([matrix], self.learning_rate, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, max(self.steps, 1))
        for _ in progress(range(self.steps), "Semantic probe"):
            optimiser.zero_grad()
            semantic_loss(cosines(self.batch_size), before, clamp=self.clamp, reading=self.reading).backward()
            optimiser.step()
            schedule.step()
        self.matrix_ = matrix.detach().cpu().numpy()  # [dim, rank]
        # [before or after, same or different]
        self.cosines_ = torch.stack([before, cosines(10_000).detach().mean(1)]).cpu().numpy()
        return self


def sense_scatter(vectors: ArrayLike, senses: ArrayLike, items: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The covariances [dim, dim] within senses, and between the senses of one item."""
    table = pd.DataFrame({"item": np.asarray(items), "sense": np.asarray(senses)})
    inputs = check_vectors(vectors, len(table))
    inputs = inputs - inputs.mean(axis=0)  # or the differences below would lose their digits

    def explained(*keys: str) -> np.ndarray:
        codes = table.groupby(list(keys)).ngroup().to_numpy()
        scaled = group_sums(inputs, codes) / np.sqrt(np.bincount(codes), dtype=np.float32)[:, None]
        return (scaled.T @ scaled).astype(float)

    by_sense = explained("item", "sense")
    return (inputs.T @ inputs - by_sense) / len(inputs), (by_sense - explained("item")) / len(inputs)


def discriminant(within: np.ndarray, between: np.ndarray, *, shrinkage: float) -> np.ndarray:
    """A map [dim, dim] that whitens the covariance within senses. The directions that separate them come first.

    `shrinkage`, above 0 and up to 1, shrinks that covariance toward a sphere of the same total variance.
    """
    check_settings(Discriminant.rules, {"shrinkage": shrinkage})
    blended = (1 - shrinkage) * within + shrinkage * np.trace(within) / len(within) * np.eye(len(within))
    return np.ascontiguousarray(linalg.eigh(between, blended)[1][:, ::-1], dtype=np.float32)


class Discriminant(LinearProbe):
    """Linear discriminant analysis of senses: the semantic probe's aim in closed form, for a `SenseTask`'s `transform`.

    Parameters
    ----------
    shrinkage : float
        Above 0 and up to 1: how far the covariance within senses is shrunk toward a sphere before it is whitened.
    rank : int, optional
        How many directions to keep, of those in which a word's senses differ most. By default, all.
    """

    rules: ClassVar = {"shrinkage": _SHRINKAGE, "rank": COUNT.or_none()}

    def __init__(self, *, shrinkage: float = 0.5, rank: int | None = None) -> None:
        self.shrinkage = shrinkage
        self.rank = rank

    def fit(self, vectors: ArrayLike, senses: ArrayLike, items: ArrayLike) -> Self:
        """Learn from `vectors` [word, dim] and their `senses`. `items` names the word, such as its lemma, of each."""
        self.check()
        matrix = discriminant(*sense_scatter(vectors, senses, items), shrinkage=self.shrinkage)
        self.matrix_ = matrix[:, : self.rank]  # [dim, rank]
        return self
