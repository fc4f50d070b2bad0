"""The links between a verdict and the section and figure that earn it, in both directions."""

import re
from collections.abc import Sequence
from typing import Any

from helpers.report.claims import CLAIMS
from helpers.report.figures import figure_anchor, saved_figure
from helpers.report.markup import badge, plain, slug
from helpers.report.results import Results
from helpers.report.verdicts import scorecard


class Evidence:
    """The scorecard's rows, each with its `key` for anchors, its `figure`, and the heading that it stands `under`."""

    def __init__(self, results: Results, notebooks: Sequence[str]) -> None:
        self.results, self.notebooks = results, notebooks
        self.card = scorecard(results.folder)
        claims = [(claim, main) for main in CLAIMS for claim in (main.claim, *main.checks)]
        used = self.card.groupby("metric").cumcount()  # two rows may judge one metric
        self.rows: list[Any] = list(
            self.card.assign(
                key=[slug(f"{metric} {n + 1 if n else ''}") for metric, n in zip(self.card.metric, used, strict=True)],
                under=[claim.under or main.claim.under for claim, main in claims],
                our_measure=[claim.our_measure for claim, _ in claims],
                figure=[main.figure if claim is main.claim else "" for claim, main in claims],
            ).itertuples()
        )
        self.shown: dict[str, str] = {}  # each figure's notebook, filled in as their pages are made

    def to_section(self, row: Any) -> str:
        label = f"notebook {int(row.notebook[:2])}"
        if row.notebook not in self.notebooks:
            return label
        return f'<a href="{row.notebook}.html#evidence-{row.key}">{label}</a>'

    def to_figure(self, name: str, label: str) -> str:
        return f'<a href="{self.shown[name]}.html#{figure_anchor(name)}">{label}</a>' if name in self.shown else ""

    def figure(self, name: str, subject: str) -> str:
        """A saved figure away from its notebook, with a link to its place there."""
        links = [self.to_figure(name, f"In notebook {int(self.shown[name][:2])}")] if name in self.shown else []
        return saved_figure(self.results, name, subject=subject, links=links)

    def from_figure(self, name: str) -> list[str]:
        return [
            f'<a href="index.html#claim-{row.key}">Verdict: {row.verdict}</a>'
            for row in self.rows
            if row.figure == name
        ]

    def mark_sections(self, notebook: str, cells: list[Any]) -> str:
        """Put each verdict under its heading. Returns the box of those whose heading this notebook lacks."""
        left = [row for row in self.rows if row.notebook == notebook]

        def with_box(heading: re.Match[str]) -> str:
            here = [row for row in left if heading[1].startswith(row.under)]
            left[:] = [row for row in left if not heading[1].startswith(row.under)]
            return f"{heading[0]}\n\n{_box(here)}\n" if here else heading[0]

        for cell in cells:
            if cell.cell_type == "markdown":
                cell.source = re.sub(r"(?m)^#{2,3} (.+)", with_box, cell.source)
        return _box(left) if left else ""


def _box(rows: Sequence[Any]) -> str:
    items = []
    for row in rows:
        link = f'<a href="scorecard.html#claim-{row.key}">{plain(row.claim)}</a>'
        article = "" if row.part_of else f' · <a href="index.html#claim-{row.key}">In the article</a>'
        controls = f" Controls: {badge(row.control)}" if badge(row.control) and row.control != row.verdict else ""
        items.append(f'<li id="evidence-{row.key}">{link} {badge(row.verdict)}{controls}{article}</li>')
    return f'<div class="evidence"><span>On the scorecard</span><ul>{"".join(items)}</ul></div>'
