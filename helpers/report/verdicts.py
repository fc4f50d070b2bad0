"""The claims' verdicts, from a folder's result files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from helpers.report.claims import CLAIMS, Claim, MainClaim
from helpers.report.results import Results
from helpers.report.rules import (
    CONTRADICTED,
    EXCEEDED,
    NOT_JUDGED,
    NOT_RUN,
    REPRODUCED,
    Metrics,
    Rule,
    after_controls,
)

_COLUMNS = ["claim", "section", "paper", "ours", "low", "high", "verdict", "note"]
ADDED_COLUMNS = ["part_of", "measure", "control", "control_note", "metric", "notebook"]
ADDED_COLUMNS += ["topic", "model", "data", "comparison"]
_CONTROL_SAYS = {REPRODUCED: "passed", EXCEEDED: "passed", CONTRADICTED: "failed"}


def _judged(rule: Rule, results: Results) -> tuple[str, str]:
    """The verdict, and what was asked or else why there is none."""
    try:
        verdict, asked = rule.judge(results.metrics[rule.metric], results.metrics)
    except KeyError as missing:
        return NOT_RUN, f"The results have no {missing.args[0]}."
    return (verdict if rule.metric in results.full_size else NOT_JUDGED), asked


def _filled(notes: Sequence[str], metrics: Metrics) -> Iterator[str]:
    for note in notes:
        with suppress(KeyError):
            yield re.sub("<(.+?)>", lambda name: f"{metrics[name[1]]}", note)


def _elsewhere(control: str, claim: Claim, results: Results) -> str:
    """A control's model and data in brackets, where they are not its claim's."""
    usual = results.model(claim.rule.metric), results.data([claim.rule.metric, *claim.data_of])
    own = results.model(control), results.data([control])
    other = [mine for mine, theirs in zip(own, usual, strict=True) if not theirs.startswith(mine)]
    return f" ({'; '.join(other)})" if other else ""


def _controls(claim: Claim, results: Results) -> tuple[str, str]:
    """Whether the claim survives, and a line for each control."""
    verdicts, lines = [], []
    for question, rule in claim.controls.items():
        verdict, asked = _judged(rule, results)
        line = f"{_CONTROL_SAYS.get(verdict, verdict).capitalize()}. {question}"
        if verdict != NOT_RUN:
            line += f" We measure {results.metrics[rule.metric]:ci}{_elsewhere(rule.metric, claim, results)}."
            line += f" To pass, it {asked[0].lower()}{asked[1:]}"
        lines.append(line)
        verdicts.append(verdict)
    return NOT_JUDGED if NOT_JUDGED in verdicts else after_controls(verdicts), "\n".join(lines)


def _row(claim: Claim, main: MainClaim, results: Results) -> dict[str, Any]:
    metric = claim.rule.metric
    verdict, asked = _judged(claim.rule, results)
    ours, low, high = (None, None, None) if verdict == NOT_RUN else results.metrics[metric]
    control, control_note = _controls(claim, results)
    return {
        "claim": claim.text,
        "section": main.section,
        "paper": claim.rule.paper,
        "ours": ours,
        "low": low,
        "high": high,
        "verdict": verdict,
        "note": " ".join([asked, *_filled(claim.notes, results.metrics)]),
        "part_of": "" if claim is main.claim else main.claim.text,
        "measure": claim.measure,
        "control": control,
        "control_note": control_note,
        "metric": metric,
        "notebook": claim.notebook or main.notebook,
        "topic": main.topic,
        "model": results.model(metric),
        "data": results.data([metric, *claim.data_of]),
        "comparison": claim.against,
    }


def scorecard(folder: Path) -> pd.DataFrame:
    """A row for each of the paper's main claims, followed by its finer checks, which name it in `part_of`.

    `verdict` says whether the paper's result came out again, and `control` whether it survives our controls. `model`,
    `data` and `comparison` say what was measured against what. The other columns are `claim, section, paper, ours,
    low, high, note, measure, control_note, metric, notebook, topic`.
    """
    results = Results(Path(folder))
    rows = [_row(claim, main, results) for main in CLAIMS for claim in (main.claim, *main.checks)]
    return pd.DataFrame(rows, columns=_COLUMNS + ADDED_COLUMNS).astype(dict.fromkeys(_COLUMNS[2:6], float))
