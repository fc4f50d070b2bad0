"""The scorecard for reading, as Markdown."""

from collections import Counter
from typing import Any

import pandas as pd

from helpers.report.rules import (
    AFTER_CONTROLS,
    FAILS,
    IN_PART,
    MISPRINT,
    NO_CONTROL,
    NOT_JUDGED,
    NOT_RUN,
    SO_FAR,
    SURVIVES,
    VERDICTS,
    Measured,
    shown,
)
from helpers.report.verdicts import ADDED_COLUMNS
from helpers.runs import as_text

_ORDER = [*VERDICTS[:2], *AFTER_CONTROLS, *VERDICTS[2:], NOT_JUDGED, NOT_RUN]
_PLURALS = {
    SURVIVES: "survive",
    SO_FAR: "survive so far",
    IN_PART: "survive in part",
    FAILS: "fail",
    MISPRINT: "errors in the text",
}
_HEADER = "| claim | paper | ours | came out again? | survives our controls? |\n|---|--:|--:|---|---|"


def _whole(card: pd.DataFrame) -> pd.DataFrame:
    """A card from a CSV has gaps for its empty text, and one from an older version lacks some columns."""
    text = card.reindex(columns=["note", *ADDED_COLUMNS]).astype(object).fillna("")
    return card.assign(**text.to_dict("series"))


def _counted(verdicts: pd.Series) -> str:
    counts = Counter(verdicts)
    words = [word for word in dict.fromkeys([*_ORDER, *counts]) if counts[word]]
    return ", ".join(f"**{counts[word]} {word if counts[word] == 1 else _PLURALS.get(word, word)}**" for word in words)


def tally(card: pd.DataFrame) -> str:
    """The verdicts counted, for the main claims and apart for their finer checks, as sentences of Markdown."""
    card = _whole(card)
    main, finer = card[card.part_of == ""], card[card.part_of != ""]
    sentences = [f"Of the paper's {len(main)} main claims: {_counted(main.verdict)}."]
    if (card.verdict == NOT_JUDGED).any():
        return f"{sentences[0]} The `quick` profile's samples are too small to confirm or refute the paper."
    if main.control.isin(AFTER_CONTROLS).any():
        controlled = main.control[main.control != NO_CONTROL]
        sentences.append(f"Of the {len(controlled)} for which we have controls: {_counted(controlled)}.")
    if finer.verdict.isin(VERDICTS).any():
        sentences.append(f"Of the {len(finer)} finer checks beneath them: {_counted(finer.verdict)}.")
    return " ".join(sentences)


def _small(text: str) -> str:
    return "".join(f"<br><small>{as_text(line)}</small>" for line in text.splitlines())


def setting(row: Any) -> str:
    """A row's model, data and comparison, as plain text."""
    parts = {"Model": row.model, "Data": row.data, "Compared with": row.comparison}
    return " ".join(f"{name}: {text}." for name, text in parts.items() if text)


def _line(row: Any, title: str) -> str:
    cells = [
        title + _small(row.measure) + _small(setting(row)),
        "" if pd.isna(row.paper) else shown(row.paper),
        "" if pd.isna(row.ours) else f"{Measured(row.ours, row.low, row.high):ci}",
        f"**{row.verdict}**{_small(row.note)}",
        "" if row.control in ("", NO_CONTROL) else f"**{row.control}**{_small(row.control_note)}",
    ]
    return f"| {' | '.join(cells)} |"


def scorecard_markdown(card: pd.DataFrame) -> str:
    """The scorecard for reading: a table for each main claim, with its finer checks beneath it."""
    lines, number = list[str](), 0
    for row in _whole(card).itertuples():
        if row.part_of == "" or not lines:
            number += 1
            link = f", [notebook {int(row.notebook[:2])}]({row.notebook}.ipynb)" if row.notebook else ""
            lines += ["", f"**{number}. {row.part_of or row.claim}** (§{row.section}{link})", "", _HEADER]
        lines.append(_line(row, row.claim if row.part_of else "**The claim itself**"))
    return "\n".join(lines).strip()
