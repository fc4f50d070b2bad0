"""Discriminant analysis of senses: the semantic probe's aim, in closed form."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg

from helpers.probes.base import check_vectors
from helpers.probes.centroids import group_sums


def sense_scatter(vectors: ArrayLike, senses: ArrayLike, items: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Covariances [dim, dim]: of words about their sense's mean, and of those means about their item's."""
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
    """[dim, dim]: a map that whitens the spread within senses, with the most telling directions first.

    `shrinkage`, above 0 and up to 1, blends that spread with a round one of the same size.
    """
    if not 0 < shrinkage <= 1:
        raise ValueError(f"shrinkage must be above 0 and at most 1, not {shrinkage}.")
    blended = (1 - shrinkage) * within + shrinkage * np.trace(within) / len(within) * np.eye(len(within))
    return np.ascontiguousarray(linalg.eigh(between, blended)[1][:, ::-1], dtype=np.float32)
