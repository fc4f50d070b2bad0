"""Means with 95% intervals that allow for the choice of test documents and of training seeds."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, special


class Estimate(NamedTuple):
    """A value with its 95% interval. In an f-string it reads `76.3 [75.1, 77.4]`.

    Attributes
    ----------
    value, low, high : float
        The value and the interval's ends.
    n : int
        The number of observations behind it.
    """

    value: float
    low: float
    high: float
    n: int

    def __format__(self, spec: str) -> str:
        spec = spec or ".1f"
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"

    @property
    def sign(self) -> int:
        """1 if the interval lies above zero, -1 if it lies below, and 0 if it includes zero."""
        return int(self.low > 0) - int(self.high < 0)


class StandardError(NamedTuple):
    """A standard error, and the degrees of freedom with which it is known."""

    size: float
    freedom: float

    def reach(self, alpha: float = 0.05) -> float:
        """Half the width of Student's interval."""
        return float(-special.stdtrit(self.freedom, alpha / 2) * self.size)


def _jackknife(totals: np.ndarray, sizes: np.ndarray) -> StandardError:
    """The jackknife standard error of a mean, from each group's total and size [group]."""
    if (count := len(sizes)) < 2:
        return StandardError(np.nan, 1)
    moves = (totals.sum() - totals) / (sizes.sum() - sizes) - totals.sum() / sizes.sum()
    effective = sizes.sum() ** 2 / np.square(sizes).sum()  # a few large groups among small ones count as few
    return StandardError(np.sqrt((count - 1) / count * np.square(moves).sum()), max(effective - 1, 1))


def _seed_error(by_seed: np.ndarray) -> StandardError:
    count = len(by_seed)
    return StandardError(by_seed.std(ddof=1) / np.sqrt(count), count - 1) if count > 1 else StandardError(0, 1)


def _mean(
    values: ArrayLike, groups: ArrayLike | None, weights: ArrayLike | None
) -> tuple[np.ndarray, StandardError, int]:
    """Each seed's mean [seed], the standard error of their mean over the test items, and the number of items."""
    values = np.atleast_2d(np.asarray(values, dtype=float))  # [seed, item]
    if not values.size:
        raise ValueError("There is nothing to average.")
    count = values.shape[1]
    weights = np.ones(count) if weights is None else np.asarray(weights, dtype=float)
    codes = np.arange(count) if groups is None else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    totals, sizes = np.bincount(codes, values.mean(axis=0) * weights), np.bincount(codes, weights)
    error = _jackknife(totals[sizes > 0], sizes[sizes > 0])
    return values @ weights / weights.sum(), error, round(sizes.sum())


def _with_seeds(by_seed: np.ndarray, below: float, above: float, n: int) -> Estimate:
    """The mean over seeds, whose interval adds their spread to that of the test items, in quadrature."""
    value, seeds = float(by_seed.mean()), _seed_error(by_seed).reach()
    return Estimate(value, value - float(np.hypot(below, seeds)), value + float(np.hypot(above, seeds)), n)


def mean_interval(values: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None) -> Estimate:
    """The mean of `values`, with Student's t interval from leaving out each group in turn (the jackknife).

    Parameters
    ----------
    values : array [item] or [seed, item]
        For a paired comparison, the differences. With several seeds the interval covers those too.
    groups : array [item], optional
        Each value's document or sentence, since words of one text are not independent. By default each item is a group.
    weights : array [item], optional
        How much each item counts.

    Returns
    -------
    Estimate
        With fewer than two groups, its interval is NaN.

    Examples
    --------
    >>> f"{mean_interval([1, 2, 3, 4, 5])}"
    '3.0 [1.0, 5.0]'
    """
    by_seed, error, n = _mean(values, groups, weights)
    return _with_seeds(by_seed, error.reach(), error.reach(), n)


def percent(right: ArrayLike, groups: ArrayLike | None = None, *, versus: ArrayLike = 0) -> Estimate:
    """The percentage of right answers, or its difference from another method's.

    A percentage has Wilson's interval, with the jackknife's error. It reaches further towards 50 than away from it.

    Parameters
    ----------
    right : array [item] or [seed, item]
        Whether each answer was right.
    groups : array [item], optional
        As for `mean_interval`.
    versus : array like `right`, or float, optional
        Another method's answers to the same items, for a paired difference; or a fixed share, such as 0.5.

    Returns
    -------
    Estimate
        In percent, or in percentage points.

    Examples
    --------
    >>> f"{percent([True] * 19 + [False])}"
    '95.0 [73.9, 99.2]'
    """
    right, versus = np.asarray(right, dtype=float), np.asarray(versus, dtype=float)
    if versus.ndim:
        return mean_interval(100 * (right - versus), groups)
    by_seed, error, n = _mean(right, groups, None)
    share = by_seed.mean()
    variance = share * (1 - share)  # of one answer
    # t² over the effective number of independent answers. If all answers agree, the error is 0, so use 1/√n.
    pull = error.reach() ** 2 / variance if variance > 0 else error._replace(size=error.size + n**-0.5).reach() ** 2
    shift = pull * (0.5 - share) / (1 + pull)
    reach = np.sqrt(pull * variance + pull**2 / 4) / (1 + pull)
    estimate = _with_seeds(100 * (by_seed - versus), 100 * (reach - shift), 100 * (reach + shift), n)
    low, high = np.clip(estimate[1:3], 0 - 100 * versus, 100 - 100 * versus).tolist()  # seeds can push it past 100
    return estimate._replace(low=low, high=high)


def p_value(differences: ArrayLike, groups: ArrayLike | None = None) -> float:
    """The two-sided p-value for a mean difference of zero. It is under 0.05 exactly when `mean_interval` excludes 0.

    Parameters
    ----------
    differences : array [item] or [seed, item]
        One method's results minus another's, on the same items.
    groups : array [item], optional
        As for `mean_interval`.

    Returns
    -------
    float
        At least 1e-12. With fewer than two groups it is NaN.
    """
    by_seed, items, _ = _mean(differences, groups, None)
    seeds, distance, smallest = _seed_error(by_seed), abs(by_seed.mean()), -12

    def overshoot(log_p: float) -> float:
        return np.hypot(items.reach(10**log_p), seeds.reach(10**log_p)) - distance

    if np.isnan(items.size):
        return np.nan
    if distance == 0 or overshoot(0) >= 0:
        return 1.0
    return 10.0 ** (smallest if overshoot(smallest) <= 0 else optimize.brentq(overshoot, smallest, 0))


def mean_of_seeds(estimates: Iterable[Estimate]) -> Estimate:
    """Average one estimate over several trainings that differ only in their seed.

    Parameters
    ----------
    estimates : iterable of Estimate
        One from each seed, on the same test items.

    Returns
    -------
    Estimate
        Its interval covers both the seeds and the test items.
    """
    table = np.array(list(estimates), dtype=float)  # [seed, (value, low, high, n)]
    if not len(table):
        raise ValueError("There is nothing to average.")
    value, low, high, n = table.mean(axis=0)
    return _with_seeds(table[:, 0], value - low, high - value, round(n))


def beyond_controls(differences: np.ndarray, groups: ArrayLike | None = None) -> Estimate:
    """The mean of `differences` [control, item] between one treatment and each of its random controls.

    The controls give a prediction interval: how far one more of them may lie from their mean. An interval of that mean
    would shrink as they grew in number, until any treatment stood out, a random one too.
    """
    by_control, items, n = _mean(differences, groups, None)
    value, spread = float(by_control.mean()), _seed_error(by_control).reach() * np.sqrt(len(by_control) + 1)
    reach = float(np.hypot(items.reach(), spread))
    return Estimate(value, value - reach, value + reach, n)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Adjust p-values for their number by Holm's method, so that the chance of any false alarm is at most 5%.

    Parameters
    ----------
    p_values : array [test]
        A NaN stays NaN, and does not count as a test.

    Returns
    -------
    array [test]
        To be compared with 0.05, as a single p-value is.

    Examples
    --------
    >>> holm([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    adjusted = np.array(p_values, dtype=float)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]  # NaN sorts last
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def resampled_unit(documents: ArrayLike) -> str:
    """The unit that intervals resample: "document", or "sentence" if `documents` names fewer than ten."""
    return "document" if len(pd.unique(np.asarray(documents))) >= 10 else "sentence"
