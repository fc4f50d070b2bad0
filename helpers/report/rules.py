"""The rules that turn a measured value into a verdict."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

REPRODUCED, INCONCLUSIVE, CONTRADICTED, MISPRINT = "reproduced", "inconclusive", "contradicted", "error in the text"
SURVIVES, FAILS, NO_CONTROL, NOT_RUN, NOT_JUDGED = "survives", "fails", "no control", "not run", "not judged"
VERDICTS = REPRODUCED, INCONCLUSIVE, CONTRADICTED, MISPRINT

HELD, UNDECIDED, DID_NOT_HOLD = "held", "undecided", "did not hold"
STANDINGS = HELD, DID_NOT_HOLD, UNDECIDED, MISPRINT, NOT_JUDGED, NOT_RUN

CLOSE = 0.03  # the margin round a published number, as a share of it

RULES = f"""
**Did the paper's result come out again?** Each rule names a measurement, and the range in which it must lie. The
result is **{REPRODUCED}** if our whole 95% interval lies inside that range, **{CONTRADICTED}** if it lies wholly
outside, and otherwise **{INCONCLUSIVE}**. A measurement that has no interval is judged by its value.

| if the paper reports | our measurement must be |
|---|---|
| a score | at most {CLOSE:.0%} below the paper's, or higher |
| the size of an effect | within {CLOSE:.0%} of the paper's, either way |
| a direction, such as "rises" | beyond zero, a stated threshold, or the whole interval of a baseline |
| no effect | within a stated margin of zero |

- A miss counts as {INCONCLUSIVE} where we had far less training data, or the paper's sample is unknown.
- An **{MISPRINT}** is a misprint: our result contradicts the statement, and so does the paper's own figure or proof.
- A rule is **{NOT_RUN}** if the results lack its measurement. The `quick` profile's small samples are **{NOT_JUDGED}**.

**Does it survive our controls?** A control is a further test that could expose a duller explanation.
A claim **{SURVIVES}** only if it passes its own test and every control, and it **{FAILS}** if it fails any one of them.
Otherwise the answer is **{INCONCLUSIVE}**, or **{NOT_RUN}** if only a measurement is missing.

**In one word,** a claim *held* if it is {REPRODUCED} and passes every control that we have for it. It
*did not hold* if it is {CONTRADICTED} or fails a control. Otherwise it is *undecided*.

**Could a rule pass with nothing to find?** The project's tests try every rule and control on a *null*: the same
measurement on an untrained model, on noise, or on points made from word order alone. The null must not pass.
"""


class Measured(NamedTuple):
    """A metric. Without an interval, `low` and `high` are NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan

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
    """The range in which a metric must lie. Each end is a number, or the name of another metric."""

    metric: str
    above: float | str = -math.inf
    below: float | str = math.inf
    paper: float = math.nan
    excuse: str = ""  # why a miss decides nothing
    misprint: bool = False  # whether the paper's own figure or proof contradicts the statement
    what: str = ""  # the metric in words, with its unit
    why: str = ""  # what the range's end is, or why it lies there

    def judge(self, metrics: Metrics) -> tuple[str, str]:
        """The verdict, and what was asked, in words. A metric that is missing raises KeyError."""
        low, high = metrics[self.metric].span
        ends = {"above": self.above, "below": self.below}
        bounds = {side: metrics[end] if isinstance(end, str) else Measured(end) for side, end in ends.items()}
        floor, ceiling = bounds["above"].span, bounds["below"].span
        words = {side: f"{at:ci}" if at.low < at.high else shown(at.value) for side, at in bounds.items()}
        ranged = " and ".join(f"{side} {words[side]}" for side, at in bounds.items() if math.isfinite(at.value))
        asked = f"To pass, it must be {ranged}{self.why and ', '}{self.why}."
        if high < floor[0] or ceiling[1] < low:
            if self.excuse:
                return INCONCLUSIVE, f"{asked} The miss decides nothing, since {self.excuse}."
            return MISPRINT if self.misprint else CONTRADICTED, asked
        return REPRODUCED if floor[1] < low and high < ceiling[0] else INCONCLUSIVE, asked


def score(metric: str, paper: float, **options: Any) -> Rule:
    """A published score, of which more is better."""
    why = f"which is {CLOSE:.0%} below the published {shown(paper)}"
    return Rule(metric, above=paper * (1 - CLOSE), paper=paper, why=why, **options)


def near(metric: str, paper: float, **options: Any) -> Rule:
    """A published number that can be missed on either side."""
    why = f"that is, within {CLOSE:.0%} of the expected {shown(paper)}"
    return score(metric, paper, below=paper * (1 + CLOSE), **options)._replace(why=why)


def after_controls(verdicts: Iterable[str]) -> str:
    """The worst of a claim's verdicts: its own, and those of its controls."""
    worst_first = {NOT_JUDGED: NOT_JUDGED, CONTRADICTED: FAILS, MISPRINT: FAILS}
    worst_first |= {INCONCLUSIVE: INCONCLUSIVE, NOT_RUN: NOT_RUN, REPRODUCED: SURVIVES}
    return worst_first[min(verdicts, key=list(worst_first).index)]


def standing(verdict: str, control: str) -> str:
    """A claim's two verdicts as one. A misprint, and a claim with no verdict, keep their own words."""
    if verdict in (MISPRINT, NOT_JUDGED, NOT_RUN):
        return verdict
    if verdict == CONTRADICTED or control == FAILS:
        return DID_NOT_HOLD
    return HELD if verdict == REPRODUCED and control in (SURVIVES, NO_CONTROL) else UNDECIDED
