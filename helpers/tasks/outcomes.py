"""What a task returns, and tables of such results."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers.corpora.uses import ANSWER_COLUMNS
from helpers.probes import Estimate, mean_interval, percent
from helpers.probes.intervals import mean_of_seeds, p_value, resampled_unit
from helpers.scores import flat, score_table


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """One method's answers to a task's test items.

    Parameters
    ----------
    items : DataFrame
        A row for each test item. The column `right` says whether the answer was right.
    measure : str
        The name of the score, such as "accuracy". The score is the percentage of right answers.
    group : str, optional
        The column that intervals resample. By default it is `document`, or `sentence` where there are fewer than ten
        documents, or with neither column the items themselves.
    probe : optional
        The probe that was fitted.

    Examples
    --------
    >>> outcome = Outcome(pd.DataFrame({"right": [True, True, True, False]}), "accuracy")
    >>> outcome.score().value, outcome.lead_over(50).value
    (75.0, 25.0)
    """

    items: pd.DataFrame
    measure: str
    group: str = ""
    probe: Any = None

    def __post_init__(self) -> None:
        if self.group:
            return
        group = next((name for name in ("document", "sentence") if name in self.items), "place")
        if "document" in self.items and "sentence" in self.items:
            group = resampled_unit(self.items.document)
        elif group not in self.items:
            object.__setattr__(self, "items", self.items.assign(place=range(len(self.items))))
        object.__setattr__(self, "group", group)

    def __repr__(self) -> str:
        return f"<{self.measure} {self.score()}% on {len(self.items):,} test items>"

    def score(self) -> Estimate:
        """The percentage of items that are right, with its 95% interval."""
        return percent(self._right(), self.items[self.group])

    def _right(self) -> np.ndarray:
        """Whether each answer [seed, item] was right."""
        return self.items.right.to_numpy(dtype=float)[None]

    def _check_same_items(self, other: "Outcome", purpose: str) -> None:
        ours, theirs = (each.items.drop(columns=ANSWER_COLUMNS, errors="ignore") for each in (self, other))
        if not ours.equals(theirs):
            raise ValueError(f"{purpose} needs outcomes on the same test items, and these differ.")

    def scores(self) -> pd.DataFrame:
        """A row for each measure that applies: `measure`, `value`, `low`, `high` and `n`."""
        return score_table(self._estimates(), "measure").reset_index()

    def _estimates(self) -> dict[str, Estimate]:
        return {self.measure: self.score()}

    def lead_over(self, other: "Outcome | float") -> Estimate:
        """The difference (the "lead") of this score minus another, in percentage points, paired item by item.

        `other` is an outcome on the same items, or a fixed percentage such as 50.
        """
        if not isinstance(other, Outcome):
            return percent(self._right(), self.items[self.group], versus=other / 100)
        ours, theirs = self._paired(other)
        return percent(ours, self.items[self.group], versus=theirs)

    def p_against(self, other: "Outcome") -> float:
        """The two-sided p-value of the paired difference from an `other` outcome, for `holm` to adjust."""
        return p_value(np.subtract(*self._paired(other)), self.items[self.group])

    def _paired(self, other: "Outcome") -> tuple[np.ndarray, np.ndarray]:
        self._check_same_items(other, "A paired comparison")
        ours, theirs = self._right(), other._right()
        if len(ours) != len(theirs) and min(len(ours), len(theirs)) > 1:
            raise ValueError(
                f"Seeds are compared in pairs, but these outcomes pool {len(ours)} and {len(theirs)} seeds."
            )
        return ours, theirs

    def where(self, mask: ArrayLike) -> "Outcome":
        """The outcome on the items where `mask` [item] is true. With few documents left, it resamples sentences."""
        group = "" if self.group == "document" else self.group
        return Outcome(self.items[np.asarray(mask, dtype=bool)], self.measure, group, self.probe)

    def score_by(self, labels: str | ArrayLike, *, name: str | None = None) -> pd.DataFrame:
        """A score for each value of a column of `items`, or of `labels` [item]. `name` names the table's index."""
        column = self.items[labels] if isinstance(labels, str) else pd.Series(labels)
        places = pd.Series(range(len(self.items)))
        groups = places.groupby(column.set_axis(places.index), observed=True)
        scores = {label: self.where(places.isin(rows)).score() for label, rows in groups}
        return score_table(scores, name or str(column.name or "group"))


@dataclass(frozen=True, eq=False, repr=False)
class _Pooled(Outcome):
    runs: tuple[Outcome, ...] = field(kw_only=True)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, over {len(self.runs)} seed{'s' * (len(self.runs) > 1)}>"

    def _right(self) -> np.ndarray:
        return np.concatenate([run._right() for run in self.runs])

    def _estimates(self) -> dict[str, Estimate]:
        each = [run._estimates() for run in self.runs]
        return {name: mean_of_seeds(run[name] for run in each) for name in each[0]} | super()._estimates()

    def where(self, mask: ArrayLike) -> Outcome:
        return pool_seeds(run.where(mask) for run in self.runs)


def pool_seeds(outcomes: Iterable[Outcome]) -> Any:
    """Pool one method's outcomes, from trainings that differ only in their seed, into one `Outcome`.

    Parameters
    ----------
    outcomes : iterable of Outcome
        One for each seed, on the same items, so vary the seed of `run` and not that of the task. Use three or more,
        since Student's t is 12.7 with two. Two pooled outcomes are compared seed by seed, so they need equally many.

    Returns
    -------
    Outcome
        Its scores and differences are means over the seeds, and their intervals cover both seeds and test items. An
        item's `right` is the share of seeds that got it right. `runs` holds the outcomes, and `probe` is the first's.
    """
    runs = tuple(outcomes)
    if not runs or not all(isinstance(run, Outcome) for run in runs):
        raise ValueError("pool_seeds takes a list of outcomes, one for each seed.")
    first = runs[0]
    for run in runs[1:]:
        first._check_same_items(run, "Pooling seeds")
    items = first.items.drop(columns=ANSWER_COLUMNS, errors="ignore")
    right = np.concatenate([run._right() for run in runs]).mean(axis=0)
    return _Pooled(items.assign(right=right), first.measure, first.group, first.probe, runs=runs)


def lead_table(
    outcomes: Mapping[Any, Outcome], baseline: Mapping[Any, Outcome] | Outcome | float, *index: str
) -> pd.DataFrame:
    """Tabulate the paired difference (the "lead") of each outcome minus a baseline, as `value, low, high, n`.

    Parameters
    ----------
    outcomes : dict of Outcome
    baseline : Outcome, float or dict of Outcome
        One baseline for all the outcomes, a fixed percentage, or a baseline for each key.
    *index : str
        Names for the parts of the keys.
    """
    others = baseline if isinstance(baseline, Mapping) else dict.fromkeys(outcomes, baseline)
    return score_table({key: outcome.lead_over(others[key]) for key, outcome in outcomes.items()}, *index)


def mean_table(
    rows: pd.DataFrame, column: str, *, by: str | list[str], group: str | None = None, seeds: str | None = None
) -> pd.DataFrame:
    """The means of a column, as a table with the columns `value, low, high, n`.

    Parameters
    ----------
    rows : DataFrame
    column : str
        The column to average.
    by : str or list of str
        The columns whose values each get a mean, in sorted order.
    group : str, optional
        The column that intervals resample. By default they resample rows.
    seeds : str, optional
        The column that tells several trainings apart. Intervals then cover those too.
    """

    def mean(part: pd.DataFrame) -> Estimate:
        runs = [part] if seeds is None else [run for _, run in part.groupby(seeds, observed=True)]
        return mean_of_seeds(mean_interval(run[column], None if group is None else run[group]) for run in runs)

    parts = rows.groupby(by if isinstance(by, str) or len(by) > 1 else by[0], observed=True)
    return score_table({label: mean(part) for label, part in parts}, *([by] if isinstance(by, str) else by))


def score_of(scores: pd.DataFrame, **where: Any) -> Estimate:
    """The one row of a table of scores that matches, as in `score_of(scores, layer=8, measure="UUAS")`."""
    rows = flat(scores)
    for column, wanted in where.items():
        if column not in rows:
            raise ValueError(f"The table has no column {column!r}. It has {', '.join(map(str, rows.columns))}.")
        rows = rows[rows[column] == wanted]
    if len(rows) != 1:
        raise ValueError(f"{len(rows)} rows match {where}, but exactly one must. Check the columns and their values.")
    row = rows.iloc[0]
    return Estimate(float(row["value"]), float(row["low"]), float(row["high"]), int(row["n"]))
