"""The rules that turn a measured value into a verdict."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

REPRODUCED, CAVEAT, NOT_REPRODUCED = VERDICTS = "reproduced", "reproduced with a caveat", "not reproduced"
NOT_RUN, NOT_JUDGED = "not run", "not judged"

CLOSE, NEAR = 0.03, 0.10  # shares of the paper's value

RULES = f"""
- **A number** is reproduced if the paper's value lies in our 95% interval, or ours is within {CLOSE:.0%} of it. Within
  {NEAR:.0%} it is reproduced with a caveat.
- **A direction** ("higher than", "falls") is reproduced if our whole interval lies on the claimed side. If only our
  value does, it is reproduced with a caveat. Against another score, the intervals must not overlap.
- **No effect** is reproduced if our interval holds zero.
- **A control** is a second test of the same kinds. If it fails, "reproduced" becomes "reproduced with a caveat".
- A claim whose notebook left no result is **{NOT_RUN}**. A result of the `quick` profile is **{NOT_JUDGED}**.
"""


class Measured(NamedTuple):
    """A metric. Without an interval, `low` and `high` are NaN."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, metric: Mapping[str, Any]) -> "Measured":
        return cls(*(math.nan if metric[field] is None else metric[field] for field in cls._fields))

    @property
    def span(self) -> tuple[float, float]:
        return (self.value, self.value) if math.isnan(self.low) else (self.low, self.high)

    def __format__(self, spec: str) -> str:
        return f"{self.value:,.0f}" if abs(self.value) >= 1000 else f"{self.value:{spec or '.3g'}}".replace("-", "−")


type Metrics = Mapping[str, Measured]


class Rule(NamedTuple):
    """A test of one metric. `judge` gives a verdict, and says in words what was asked."""

    metric: str
    judge: Callable[[Measured, Metrics], tuple[str, str]]
    paper: float = math.nan


def number(metric: str, paper: float) -> Rule:
    def judge(ours: Measured, _: Metrics) -> tuple[str, str]:
        gap = (ours.value - paper) / abs(paper)
        close = abs(gap) <= CLOSE or ours.low <= paper <= ours.high
        verdict = REPRODUCED if close else CAVEAT if abs(gap) <= NEAR else NOT_REPRODUCED
        return verdict, f"Ours is {abs(gap):.1%} {'higher' if gap > 0 else 'lower'}."

    return Rule(metric, judge, paper)


def _direction(metric: str, bound: float | str, sign: int) -> Rule:
    def judge(ours: Measured, metrics: Metrics) -> tuple[str, str]:
        other = metrics[bound] if isinstance(bound, str) else Measured(bound, math.nan, math.nan)
        clear = ours.span[0] > other.span[1] if sign > 0 else ours.span[1] < other.span[0]
        verdict = REPRODUCED if clear else CAVEAT if sign * (ours.value - other.value) > 0 else NOT_REPRODUCED
        touches = ours.span[0] <= other.span[1] and other.span[0] <= ours.span[1]
        asked = f"Must be {'above' if sign > 0 else 'below'} {other}"
        return verdict, asked + ("; the difference is within the noise." if touches else ".")

    return Rule(metric, judge)


def above(metric: str, bound: float | str) -> Rule:
    return _direction(metric, bound, 1)


def below(metric: str, bound: float | str) -> Rule:
    return _direction(metric, bound, -1)


def nothing(metric: str) -> Rule:
    def judge(ours: Measured, _: Metrics) -> tuple[str, str]:
        return REPRODUCED if ours.span[0] <= 0 <= ours.span[1] else NOT_REPRODUCED, "The interval must hold 0."

    return Rule(metric, judge)
