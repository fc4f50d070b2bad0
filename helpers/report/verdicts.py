"""The claims' verdicts, from a folder's result files: as a table and as a sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from helpers.report.claims import (
    CLAIMS,
    CONTRADICTED,
    FAILS,
    MISPRINT,
    NO_CONTROL,
    NOT_JUDGED,
    NOT_RUN,
    REPRODUCED,
    SURVIVES,
    VERDICTS,
    Claim,
    MainClaim,
    Measured,
    Metrics,
    Rule,
    after_controls,
)
from helpers.runs.folders import has_changed, read_result
from helpers.runs.notebooks import find_notebooks

_CONTROL_SAYS = {REPRODUCED: "passed", CONTRADICTED: "failed"}
_ORDER = [SURVIVES, *VERDICTS, FAILS, NOT_JUDGED, NOT_RUN]
_PLURALS = {SURVIVES: "survive", FAILS: "fail", MISPRINT: "errors in the text"}


class Results:
    """The metrics, figures and provenance in a folder of outputs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.metrics: dict[str, Measured] = {}
        self.details: dict[str, dict[str, Any]] = {}  # each metric as it is stored
        self.full_size: set[str] = set()  # the metrics that the `paper` profile measured
        self.captions: dict[str, str] = {}
        self.descriptions: dict[str, str] = {}
        self.provenance: dict[str, dict[str, Any]] = {}  # by notebook
        self.files: dict[str, list[str]] = {}  # by notebook; only those that are there
        for path in sorted(folder.glob("results/*.json")):
            try:
                self._add(path.stem, read_result(path))
            except (KeyError, TypeError):
                raise ValueError(f"{path} is damaged. Delete it, and run its notebook again.") from None

    def _add(self, notebook: str, result: dict[str, Any]) -> None:
        # Where BERT-large did not run, the main model stands in for it.
        own = {f"{name}_large": metric for name, metric in result["metrics"].items()} | result["metrics"]
        self.details |= own
        self.metrics |= {name: Measured.of(metric) for name, metric in own.items()}
        self.full_size.update(own if result["provenance"]["profile"] == "paper" else ())
        self.captions |= result["captions"]
        self.descriptions |= result["descriptions"]
        self.provenance[notebook] = result["provenance"]
        self.files[notebook] = [file for file in result["files"] if self.has(file)]

    def has(self, file: str) -> bool:
        return (self.folder / file).is_file()

    def model(self, metric: str) -> str:
        """The model that a metric describes, without its owner, and the layer if there is one."""
        details = self.details.get(metric, {})
        name = (details.get("model") or "").rpartition("/")[2]
        return name if not name or details.get("layer") is None else f"{name}, layer {details['layer']}"

    def data(self, metrics: Iterable[str]) -> str:
        """The corpora that some metrics were measured on."""
        corpora = (self.details.get(metric, {}).get("corpus") for metric in metrics)
        return " and ".join(dict.fromkeys(filter(None, corpora)))


def _judged(rule: Rule, results: Results, where: str = "") -> tuple[str, str]:
    """The verdict, and sentences on what was measured and what would pass, or else on why there is no verdict."""
    try:
        verdict, asked = rule.judge(results.metrics)
    except KeyError as missing:
        return NOT_RUN, f"These results lack the measurement {missing.args[0]}."
    measured = f"{rule.what[0].upper()}{rule.what[1:]} is {results.metrics[rule.metric]:ci}{where}."
    return (verdict if rule.metric in results.full_size else NOT_JUDGED), f"{measured} {asked}"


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
    verdicts, lines = [_judged(claim.rule, results)[0]], []
    for question, rule in claim.controls.items():
        verdict, said = _judged(rule, results, _elsewhere(rule.metric, claim, results))
        lines.append(f"{_CONTROL_SAYS.get(verdict, verdict).capitalize()}. {question} {said}")
        verdicts.append(verdict)
    return after_controls(verdicts) if lines else NO_CONTROL, "\n".join(lines)


def _row(claim: Claim, main: MainClaim, results: Results) -> dict[str, Any]:
    metric = claim.rule.metric
    verdict, said = _judged(claim.rule, results)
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
        "note": " ".join([said, *_filled(claim.notes, results.metrics)]),
        "part_of": "" if claim is main.claim else main.claim.text,
        "measure": claim.rule.what.removesuffix(","),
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

    Parameters
    ----------
    folder : Path
        A folder of outputs, such as ``outputs/paper``.

    Returns
    -------
    DataFrame
        `verdict` says whether the paper's result came out again, and `control` whether it survives our controls.
        `model`, `data` and `comparison` say what was measured against what. The other columns are `claim, section,
        paper, ours, low, high, note, measure, control_note, metric, notebook, topic`.

    Examples
    --------
    >>> tally(scorecard("a folder with no results"))
    "Of the paper's 11 main claims: **11 not run**."
    """
    results = Results(Path(folder))
    rows = [_row(claim, main, results) for main in CLAIMS for claim in (main.claim, *main.checks)]
    return pd.DataFrame(rows).astype(dict.fromkeys(["paper", "ours", "low", "high"], float))


def changes_since_run(folder: Path, *, apart_from: str = "") -> str:
    """A sentence of Markdown that links the notebooks edited since their run in `folder`; empty if there are none.

    A notebook that is running names itself in `apart_from`, since its own result is about to be renewed.
    """
    changed = [path for path in find_notebooks() if path.stem != apart_from and has_changed(path, folder)]
    if not changed:
        return ""
    *others, last = (f"[{path.stem.partition('_')[0].removeprefix('0')}]({path.name})" for path in changed)
    subject = f"notebooks {', '.join(others)} and {last}" if others else f"notebook {last}"
    return f"The code of {subject} has been edited since these results were made."


def _counted(verdicts: pd.Series) -> str:
    counts = Counter(verdicts)
    words = [word for word in dict.fromkeys([*_ORDER, *counts]) if counts[word]]
    return ", ".join(f"**{counts[word]} {word if counts[word] == 1 else _PLURALS.get(word, word)}**" for word in words)


def tally(card: pd.DataFrame) -> str:
    """The verdicts counted, for the main claims and apart for their finer checks, as sentences of Markdown.

    Parameters
    ----------
    card : DataFrame
        From `scorecard`, or read from its CSV.
    """
    # A card from a CSV has gaps for its empty text, and one from an older version lacks some columns.
    card = card.reindex(columns=["verdict", "control", "part_of"]).astype(object).fillna("")
    main, finer = card[card.part_of == ""], card[card.part_of != ""]
    sentences = [f"Of the paper's {len(main)} main claims: {_counted(main.verdict)}."]
    if (card.verdict == NOT_JUDGED).any():
        return f"{sentences[0]} The `quick` profile's samples are too small to confirm or refute the paper."
    controlled = main.control[~main.control.isin(["", NO_CONTROL])]
    if (controlled != NOT_RUN).any():
        sentences.append(f"Of the {len(controlled)} for which we have controls: {_counted(controlled)}.")
    if finer.verdict.isin(VERDICTS).any():
        sentences.append(f"Of the {len(finer)} finer checks beneath them: {_counted(finer.verdict)}.")
    return " ".join(sentences)


def setting(row: Any) -> str:
    """A row's model and data, as plain text."""
    parts = {"Model": row.model, "Data": row.data}
    return " ".join(f"{name}: {text}." for name, text in parts.items() if text)
