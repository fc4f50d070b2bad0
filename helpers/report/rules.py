"""The rules that turn a measured value into a verdict."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

REPRODUCED, EXCEEDED, INCONCLUSIVE, CONTRADICTED = "reproduced", "exceeded", "inconclusive", "contradicted"
MISPRINT, NOT_RUN, NOT_JUDGED = "error in the text", "not run", "not judged"
VERDICTS = REPRODUCED, EXCEEDED, INCONCLUSIVE, CONTRADICTED, MISPRINT

SURVIVES, IN_PART, FAILS, NO_CONTROL = "survives", "survives in part", "fails", "no control"
SO_FAR = "survives so far"
AFTER_CONTROLS = SURVIVES, SO_FAR, IN_PART, INCONCLUSIVE, FAILS

CLOSE = 0.03  # the margin round a published number, as a share of it

RULES = f"""
**Did the paper's result come out again?** Each verdict rests on our whole 95% interval, or on our value alone
where it has none.

| the paper claims | {REPRODUCED} | {CONTRADICTED} | {INCONCLUSIVE} |
|---|---|---|---|
| a number | we are at worst {CLOSE:.0%} short of it | we are over {CLOSE:.0%} short of it | the interval spans both |
| a direction, such as "rises" | we are on that side | we are on the other side | the interval spans both |
| no effect | we are inside a stated margin | we are outside the margin | the interval spans both |

- A score is **{EXCEEDED}** if we are over {CLOSE:.0%} better. Where neither side is better, as with a baseline or
  a measured effect, a number must be within {CLOSE:.0%} either way.
- A miss is {INCONCLUSIVE} where we had far less training data, or where the paper does not say how it chose its sample.
- An **{MISPRINT}** is a statement that our result contradicts, as does the paper's own figure or proof.
- A claim whose notebook left no result is **{NOT_RUN}**. A result of the `quick` profile is **{NOT_JUDGED}**.

**Does it survive our controls?** A control is a further test that the claim must pass if it means what it seems to,
judged by the same rules. A claim **{SURVIVES}** if it passes them all, and **{SO_FAR}** if it passes those that
were run, but others were not. It **{FAILS}** if it fails one and passes none, and **{IN_PART}** if it passes only
some. Otherwise the answer is **{INCONCLUSIVE}**.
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
        """The value, and with the format "ci" its interval too."""
        value, low, high = (shown(end, zeros=True) for end in self)
        return f"{value} [{low},\u00a0{high}]" if spec == "ci" and not math.isnan(self.low) else value


def shown(value: float, *, zeros: bool = False) -> str:
    """A number to three figures, with a true minus sign. With `zeros`, one that was rounded keeps all three."""
    spec = ",.0f" if abs(value) >= 100 else "#.3g" if zeros and value % 1 else ".3g"
    return format(value, spec).removesuffix(".").replace("-", "−")


type Metrics = Mapping[str, Measured]


class Rule(NamedTuple):
    """A test of one metric. `judge` gives a verdict, and says in words what was asked."""

    metric: str
    judge: Callable[[Measured, Metrics], tuple[str, str]]
    paper: float = math.nan


def _within(ours: Measured, least: float, most: float) -> str:
    low, high = ours.span
    return REPRODUCED if least <= low and high <= most else CONTRADICTED if high < least or most < low else INCONCLUSIVE


def number(metric: str, paper: float, *, better: int = 1, excuse: str = "") -> Rule:
    """`better` is 1 if more is better, -1 if less is, and 0 if neither. An `excuse` says why a miss decides nothing."""
    least, most = paper - CLOSE * abs(paper), paper + CLOSE * abs(paper)
    asked = {1: f"at least {shown(least)}", -1: f"at most {shown(most)}", 0: f"{shown(least)} to {shown(most)}"}[better]

    def judge(ours: Measured, _: Metrics) -> tuple[str, str]:
        verdict = _within(ours, -math.inf if better < 0 else least, math.inf if better > 0 else most)
        if verdict == REPRODUCED and _within(ours, least, most) == CONTRADICTED:
            verdict = EXCEEDED
        if verdict == CONTRADICTED and excuse:
            return INCONCLUSIVE, f"Must be {asked}, but {excuse}."
        return verdict, f"Must be {asked}."

    return Rule(metric, judge, paper)


def _direction(metric: str, bound: float | str, sign: int) -> Rule:
    def judge(ours: Measured, metrics: Metrics) -> tuple[str, str]:
        other = metrics[bound] if isinstance(bound, str) else Measured(bound, math.nan, math.nan)
        side = (ours.span[0] > other.span[1]) - (ours.span[1] < other.span[0])
        verdict = {1: REPRODUCED, -1: CONTRADICTED, 0: INCONCLUSIVE}[side * sign]
        return verdict, f"Must be {'above' if sign > 0 else 'below'} {other:ci}."

    return Rule(metric, judge)


def above(metric: str, bound: float | str) -> Rule:
    return _direction(metric, bound, 1)


def below(metric: str, bound: float | str) -> Rule:
    return _direction(metric, bound, -1)


def nothing(metric: str, *, margin: float) -> Rule:
    """No effect. A value without an interval cannot show that."""

    def judge(ours: Measured, _: Metrics) -> tuple[str, str]:
        verdict = INCONCLUSIVE if math.isnan(ours.low) else _within(ours, -margin, margin)
        return verdict, f"Must be within ±{shown(margin)}."

    return Rule(metric, judge)


def as_printed(rule: Rule) -> Rule:
    """For a statement that the paper's own figure or proof gainsays: if we contradict it too, it is a misprint."""

    def judge(ours: Measured, metrics: Metrics) -> tuple[str, str]:
        verdict, asked = rule.judge(ours, metrics)
        return MISPRINT if verdict == CONTRADICTED else verdict, asked

    return rule._replace(judge=judge)


def provided(rule: Rule, sensitive: Rule) -> Rule:
    """A test that shows nothing unless it passes its positive control, `sensitive`."""

    def judge(ours: Measured, metrics: Metrics) -> tuple[str, str]:
        verdict, asked = rule.judge(ours, metrics)
        if sensitive.judge(metrics[sensitive.metric], metrics)[0] != REPRODUCED:
            return INCONCLUSIVE, f"{asked} But this test misses even an effect that must be there."
        return verdict, asked

    return rule._replace(judge=judge)


def after_controls(verdicts: Iterable[str]) -> str:
    """Whether a claim survives, given the verdict of each of its controls."""
    found = set(verdicts)
    ran = found - {NOT_RUN}
    if not ran:
        return NOT_RUN if found else NO_CONTROL
    if passed := ran & {REPRODUCED, EXCEEDED}:
        return SURVIVES if passed == found else SO_FAR if passed == ran else IN_PART
    return FAILS if CONTRADICTED in ran else INCONCLUSIVE
