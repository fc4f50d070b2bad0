"""Erasing the subspace that a linear probe reads, and random controls that remove as much variance."""

import copy
import warnings
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

_NEGLIGIBLE = 1e-6  # of the largest singular value: about what float32 can tell from zero
_MASSIVE = 5  # times the median length. The few longer vectors would dominate the covariance, and so every control
_MOST_TILT = 8.0
_ROWS_AT_ONCE = 8192
_CONTROL_STREAM = 16  # keeps a control's random numbers apart from those that start a probe with the same seed


def remove_subspace(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Remove from each vector its component along some directions, by orthogonal projection.

    Parameters
    ----------
    vectors : array [row, dim]
    basis : array [dim, rank]
        Orthonormal columns.

    Returns
    -------
    array [row, dim]

    Examples
    --------
    >>> remove_subspace(np.array([[1.0, 2.0]]), np.array([[1.0], [0.0]])).tolist()
    [[0.0, 2.0]]
    """
    basis = basis.astype(vectors.dtype)
    return vectors - (vectors @ basis) @ basis.T


def _basis(directions: Any) -> np.ndarray:
    """An orthonormal basis [dim, rank] of the directions, or of a probe's matrix."""
    if hasattr(directions, "fit") and not hasattr(directions, "matrix_"):
        raise ValueError(f"This {type(directions).__name__} is not fitted. Fit it, or pass its directions [dim, k].")
    matrix = np.asarray(getattr(directions, "matrix_", directions), dtype=float)
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2:
        raise ValueError(f"The directions must be [dim] or [dim, k], not of shape {matrix.shape}.")
    if matrix.shape[1] > len(matrix):
        raise ValueError(f"The directions must be columns [dim, k], but their shape is {matrix.shape}. Transpose them.")
    if not np.isfinite(matrix).all() or not matrix.any():
        raise ValueError("The directions must be finite numbers, and not all zero.")
    axes, sizes, _ = np.linalg.svd(matrix, full_matrices=False)
    return axes[:, sizes > _NEGLIGIBLE * sizes[0]]


def _moments(vectors: ArrayLike, dim: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The mean [dim] and covariance [dim, dim] of the ordinary vectors, and the length from which one is massive."""
    rows = np.asarray(vectors)
    if rows.ndim != 2:
        hint = " Encoder.embed gives [layer, word, dim]: pick one layer." if rows.ndim == 3 else ""
        raise ValueError(f"The vectors must be [word, dim], not of shape {rows.shape}.{hint}")
    if rows.shape[1] != dim:
        raise ValueError(f"The subspace lies in {dim} dimensions, but the vectors have {rows.shape[1]}.")
    lengths = np.sqrt(np.einsum("wd,wd->w", rows, rows, dtype=float))
    if len(rows) < 2 or not np.isfinite(lengths).all():
        raise ValueError("An erasure needs two or more vectors, without NaN or infinity.")
    limit = _MASSIVE * float(np.median(lengths)) or np.inf
    ordinary = np.flatnonzero(lengths <= limit)
    blocks = np.array_split(ordinary, len(ordinary) // _ROWS_AT_ONCE + 1)
    mean = sum(rows[block].sum(axis=0, dtype=float) for block in blocks) / len(ordinary)
    centred = (rows[block] - mean for block in blocks)
    covariance = sum((block.T @ block for block in centred), np.zeros((dim, dim))) / len(ordinary)
    if not covariance.any():
        raise ValueError("The vectors are all the same, so there is nothing to erase. Pass a sample of the layer.")
    return np.asarray(mean), covariance, limit


class Erasure:
    """Erases some directions: the smallest change after which `vectors @ directions` is the same for every vector.

    With B for the directions, x becomes x − (x − μ) B (BᵀΣB)⁻¹ BᵀΣ, the projection of LEACE (Belrose et al. 2023).
    Call it on vectors [..., dim], give it to a task as `transform=`, or put it in a model with `Encoder.edited`.

    Parameters
    ----------
    directions : array [dim] or [dim, k], or a fitted probe
        Only the subspace that they span matters.
    vectors : array [word, dim], optional
        A sample of the layer, which gives the mean μ and the covariance Σ. A vector over five times the sample's median
        length, such as a decoder's first, is left out of these and is never changed. Without a sample, the erasure is
        the orthogonal projection.

    Examples
    --------
    >>> Erasure([1, 0])([3, 4]).tolist()
    [0.0, 4.0]
    """

    def __init__(self, directions: Any, vectors: ArrayLike | None = None) -> None:
        basis = _basis(directions)
        dim = len(basis)
        moments = (np.zeros(dim), np.eye(dim), np.inf) if vectors is None else _moments(vectors, dim)
        self._mean: np.ndarray
        self._covariance: np.ndarray
        self._mean, self._covariance, self._limit = moments
        self._probe = directions if hasattr(directions, "check_encoder") else None  # it knows its model and layer
        self._aim(basis)

    def _aim(self, basis: np.ndarray) -> None:
        along = basis.T @ self._covariance  # [rank, dim]
        # A direction in which the sample never varies is constant already.
        explains = np.linalg.pinv(along @ basis, rtol=_NEGLIGIBLE**2, hermitian=True) @ along  # [rank, dim]
        self._share = float(np.sum(along * explains) / np.trace(self._covariance))
        self._factors = tuple(np.ascontiguousarray(each, np.float32) for each in (self._mean, basis, explains))

    @property
    def dim(self) -> int:
        """The number of dimensions of the vectors that it takes."""
        return self._factors[1].shape[0]

    @property
    def rank(self) -> int:
        """The number of independent directions that it erases."""
        return self._factors[1].shape[1]

    @property
    def variance_share(self) -> float:
        """The share of the sample's variance that it removes, from 0 to 1. Without a sample it is rank / dim."""
        return self._share

    def __repr__(self) -> str:
        return f"<Erasure of {self.rank} of {self.dim} directions, with {self._share:.1%} of the variance>"

    def __call__(self, vectors: ArrayLike) -> np.ndarray:
        """The erased vectors [..., dim], in float32."""
        rows = np.asarray(vectors, dtype=np.float32)
        if rows.shape[-1:] != (self.dim,):
            raise ValueError(f"The subspace lies in {self.dim} dimensions, but the vectors have shape {rows.shape}.")
        mean, basis, explains = self._factors
        ordinary = np.linalg.norm(rows, axis=-1, keepdims=True) <= self._limit
        return rows - ordinary * ((rows - mean) @ basis) @ explains

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """The sample's variances [dim], largest first, and their axes [dim, dim]."""
        variances, axes = np.linalg.eigh(self._covariance)
        return variances[::-1].clip(min=0), axes[:, ::-1]

    def twin(self, *, seed: int = 0) -> Self:
        """Draw a random control (a "twin"): the erasure of a random subspace with the same rank and `variance_share`.

        A uniform draw is tilted toward the sample's axes of high variance, or away from them, until the shares agree.
        Each `seed` gives another draw.
        """
        from scipy import optimize

        variances, axes = self._spectrum
        # Layer norm leaves one axis with next to no variance, which must not swamp a tilt away from the strong ones.
        scales = variances.clip(min=1e-3 * np.median(variances[variances > 0]))[:, None] / variances.mean()
        # Drawn in the model's own axes, so that it does not depend on the signs that `eigh` happens to give.
        draw = axes.T @ np.random.default_rng([seed, _CONTROL_STREAM]).normal(size=(self.dim, self.rank))

        def tilted(power: float) -> np.ndarray:
            return np.linalg.qr(scales**power * draw).Q

        def excess(power: float) -> float:
            whitened = np.linalg.qr(np.sqrt(variances)[:, None] * tilted(power)).Q
            return variances @ np.square(whitened).sum(axis=1) / variances.sum() - self._share

        power = 0.0
        if abs(untilted := excess(0)) > _NEGLIGIBLE:
            power = -np.sign(untilted) * _MOST_TILT
            if untilted * excess(power) < 0:
                power = optimize.brentq(excess, 0, power, xtol=1e-5)
        control = copy.copy(self)
        control._aim(axes @ tilted(power))
        if abs(control._share - self._share) > 0.02 * self._share:
            wanted = f"No random subspace of rank {self.rank} removes {self._share:.2%} of the variance"
            warnings.warn(f"{wanted}. The nearest, which is the control, removes {control._share:.2%}.", stacklevel=3)
        return control
