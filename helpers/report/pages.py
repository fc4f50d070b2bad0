"""The site's own pages, as MyST's Markdown with some HTML, and the links between verdicts and their evidence.

The words are in templates/, and every number and conclusion comes from the results.
"""

import html
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from helpers.profiles import DEFAULT_MODEL
from helpers.report.claims import (
    CLAIMS,
    CONTRADICTED,
    NO_CONTROL,
    PAPER,
    REPRODUCED,
    RULES,
    STANDINGS,
    Measured,
    Rule,
    standing,
)
from helpers.report.manual import citation, documents
from helpers.report.verdicts import Results, changes_since_run, scorecard, setting, tally
from helpers.runs import as_text

_GAP = "\0"  # stands for what was not measured, and takes its paragraph out
_SAVED_SCALE = 0.8  # a saved figure has more pixels than it needs on a page, which keeps it sharp
_PARTS = {
    "The paper, step by step": ("01", "09"),
    "Training, and other models": ("10", "13"),
    "Conclusion": ("14", "14"),
    "Beyond the paper": ("15", "~"),
}


def plain(text: object) -> str:
    """Text for inside an HTML block or attribute. It is one line, since a blank one would end the block."""
    return html.escape(" ".join(str(text).split()))


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")


def download(file: str, label: str = "") -> str:
    return f'<a href="{quote(file)}" download>{plain(label or Path(file).name)}</a>'


def badge(verdict: str) -> str:
    """A verdict in words, which the style sheet gives a colour and a sign."""
    return "" if verdict == NO_CONTROL else f'<span class="verdict {_slug(verdict)}">{plain(verdict)}</span>'


def notice(title: str, text: str, *, kind: str = "warning") -> str:
    """A box that stands out from the page."""
    return f"```{{admonition}} {title}\n:class: {kind}\n{text}\n```"


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(as_text=as_text, badge=badge, download=download, notice=notice, plain=plain)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def figure_anchor(name: str) -> str:
    return f"figure-{_slug(name.removeprefix('figure_'))}"


def picture(
    root: Path, file: str, *, alt: str, caption: str = "", links: Sequence[str] = (), anchor: str = "", scale: float = 1
) -> str:
    """The image `file` under `root`, with a `caption` in Markdown."""
    try:
        with Image.open(root / file) as image:
            width, height = (round(scale * side) for side in image.size)
    except OSError:
        raise ValueError(f"{root / file} is damaged. Delete it, or run its notebook again.") from None
    address = quote(file)
    # With its size given, an image that loads late does not push a link's target off the screen.
    image_tag = f'<img src="{address}" alt="{plain(alt)}" width="{width}" height="{height}">'
    offers = " · ".join([f'<a href="{address}">Full size</a>', *links])
    opening = f'<figure class="result" id="{anchor}">' if anchor else '<figure class="result">'
    return (
        f'{opening}<a href="{address}">{image_tag}</a><figcaption>\n\n{caption}\n\n'
        f'<p class="offers">{offers}</p></figcaption></figure>'
    )


def saved_figure(results: Results, name: str, *, subject: str, caption: str = "", links: Sequence[str] = ()) -> str:
    """A figure that a run saved, or nothing. `subject` stands in for the words that an older run did not record."""
    if not results.has(f"figures/{name}.png"):
        return ""
    files = {"Data (CSV)": f"figures/{name}.csv", "PDF": f"figures/{name}.pdf"}
    return picture(
        results.folder,
        f"figures/{name}.png",
        alt=results.descriptions.get(name) or subject,
        caption=caption or results.captions.get(name, ""),
        links=[*(download(file, label) for label, file in files.items() if results.has(file)), *links],
        anchor=figure_anchor(name),
        scale=_SAVED_SCALE,
    )


class Evidence:
    """The scorecard's rows, each with its `key` for anchors, its `figure`, and the heading that it stands `under`."""

    def __init__(self, results: Results, notebooks: Sequence[str]) -> None:
        self.results, self.notebooks = results, notebooks
        self.card = scorecard(results.folder)
        claims = [(claim, main) for main in CLAIMS for claim in (main.claim, *main.checks)]
        used = self.card.groupby("metric").cumcount()  # two rows may judge one metric
        self.rows: list[Any] = list(
            self.card.assign(
                key=[_slug(f"{metric} {n + 1 if n else ''}") for metric, n in zip(self.card.metric, used, strict=True)],
                under=[claim.under or main.claim.under for claim, main in claims],
                standing=list(map(standing, self.card.verdict, self.card.control)),
                figure=[main.figure if claim is main.claim else "" for claim, main in claims],
            ).itertuples()
        )
        self.shown: dict[str, str] = {}  # each figure's notebook, filled in as their pages are made

    def link(self, number: int, word: str = "notebook") -> str:
        """Markdown that names a notebook, and leads to its page if the site has one."""
        name = next((name for name in self.notebooks if name.startswith(f"{number:02}_")), None)
        return f"[{word} {number}]({name}.ipynb)" if name else f"{word} {number}"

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
            f'<a href="scorecard.html#claim-{row.key}">The paper\'s claim: {row.standing}</a>'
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
        controls = f" After controls: {badge(row.control)}" if row.control not in (NO_CONTROL, row.verdict) else ""
        items.append(f'<li id="evidence-{row.key}">{link} {badge(row.verdict)}{controls}</li>')
    return f'<div class="evidence"><span>What the paper claims, and our verdict</span><ul>{"".join(items)}</ul></div>'


class Numbers:
    """What the article may ask of the metrics. `missing` keeps the names that it asked for in vain."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.missing: set[str] = set()

    def _lacks(self, *names: str | float) -> bool:
        absent = {name for name in names if isinstance(name, str) and name not in self._results.metrics}
        self.missing |= absent
        return bool(absent)

    def value(self, name: str, decimals: int = 1, *, sign: str = "", times: float = 1) -> str:
        """A metric multiplied by `times`. With the `sign` "+", a positive one shows its sign too."""
        if self._lacks(name):
            return _GAP
        return f"{times * self._results.metrics[name].value:{sign}z.{decimals}f}".replace("-", "−")

    def interval(self, name: str) -> str:
        """The ends of a metric's interval."""
        if self._lacks(name):
            return _GAP
        metric = self._results.metrics[name]
        return f"{metric.low:z.1f} to {metric.high:z.1f}".replace("-", "−")

    def by(self, name: str, more: str, less: str, decimals: int = 1) -> str:
        """A difference, with words in place of its sign."""
        text = self.value(name, decimals)
        return f"{text[1:]} {less}" if text.startswith("−") else f"{text} {more}"

    def side(self, name: str, higher: str, lower: str, unclear: str, *, of: str | float = 0, times: float = 1) -> str:
        """The wording that a metric's whole interval supports, against a number or `times` another metric."""
        if self._lacks(name, of):
            return _GAP
        metrics = self._results.metrics
        other = Measured(*(times * end for end in metrics[of])) if isinstance(of, str) else Measured(of)
        verdict, _ = Rule(name, above="other").judge({name: metrics[name], "other": other})
        return {REPRODUCED: higher, CONTRADICTED: lower}.get(verdict, unclear)


def _atlas(results: Results) -> str:
    """The address of the map to open with."""
    pages = [path.name for path in sorted(results.folder.glob("atlas/*.html"))]
    name = next((name for name in ("wikipedia_die.html", "die.html", *pages) if name in pages), "")
    return name and quote(f"atlas/{name}")


def _machines(results: Results) -> str:
    def described(hardware: dict[str, Any] | None) -> str:
        if not hardware:
            return "hardware that was not recorded"
        return as_text(hardware["gpu"] or f"{hardware['cores']} cores ({hardware['processor']})")

    return " and on ".join(dict.fromkeys(described(each["hardware"]) for each in results.provenance.values()))


def _outdated(results: Results) -> set[str]:
    """The front page's figures that show other numbers than these results. Notebook 14 may have run before the rest."""
    if not results.has("tables/front_page.csv"):
        return set()
    bars = pd.read_csv(results.folder / "tables/front_page.csv")
    now = bars.metric.map({name: metric.value for name, metric in results.metrics.items()})
    return set(bars.figure[~(bars.value - now).abs().le(1e-4)])


def front_page(evidence: Evidence, numbers: Numbers, *, model: str) -> str:
    results, outdated = evidence.results, _outdated(evidence.results)
    claims = [row for row in evidence.rows if not row.part_of]

    def figure(name: str, heading: str) -> str:
        return "" if f"front_{name}" in outdated else saved_figure(results, f"front_{name}", subject=heading)

    text = render(
        "article.md",
        evidence=evidence,
        standings={word: rows for word in STANDINGS if (rows := [row for row in claims if row.standing == word])},
        notebook=evidence.link,
        figure=figure,
        n=numbers.value,
        interval=numbers.interval,
        by=numbers.by,
        side=numbers.side,
        is_measured=lambda text: _GAP not in text,
        PAPER=PAPER,
        changes=changes_since_run(results.folder),
        not_run=[int(name[:2]) for name in evidence.notebooks if name not in results.provenance],
        are_drawn=results.has("tables/front_page.csv") and not outdated,
        atlas=_atlas(results),
        model="BERT" if model == DEFAULT_MODEL else as_text(model.rpartition("/")[2]),
    )
    return "\n\n".join(paragraph for paragraph in text.lstrip().split("\n\n") if _GAP not in paragraph)


def _is_drawn(evidence: Evidence) -> bool:
    """Whether notebook 14's figure shows these verdicts. It may have run before the others."""
    if not evidence.results.has("scorecard.csv"):
        return False
    columns = ["verdict", "control"]
    then = pd.read_csv(evidence.results.folder / "scorecard.csv").reindex(columns=columns)
    return then.to_numpy().tolist() == evidence.card[columns].to_numpy().tolist()


def scorecard_page(evidence: Evidence) -> str:
    return render(
        "scorecard.md",
        evidence=evidence,
        machines=_machines(evidence.results),
        tally=tally(evidence.card),
        figure=evidence.figure("extra_scorecard", "The verdicts") if _is_drawn(evidence) else "",
        rules=RULES,
        setting=setting,
    )


def gallery_page(evidence: Evidence) -> str:
    def table(name: str) -> str:
        if not evidence.results.has(file := f"tables/{name}.csv"):
            return ""
        rows = pd.read_csv(evidence.results.folder / file).round(2).rename(columns=lambda each: each.replace("_", " "))
        counts = {"n": "{:,.0f}".format}  # a gap makes them floats
        whole = rows.to_html(index=False, na_rep="", border=0, justify="left", formatters=counts)
        return f'<div class="whole">{whole}</div>\n<p class="offers">As CSV: {download(file)}</p>'

    return render("gallery.md", evidence=evidence, notebook=evidence.link, table=table)


def _contents(notebooks: Sequence[str]) -> str:
    """The sidebar, as Sphinx's tables of contents."""
    start = [name for name in notebooks if name.startswith("00")]
    parts = {"At a glance": [*start, "scorecard", "gallery", "atlases"]}
    parts |= {part: [name for name in notebooks if a <= name[:2] <= b] for part, (a, b) in _PARTS.items()}
    parts["Manual"] = [{"README.md": "About the project <README>"}.get(file, file) for file in documents()]
    parts["To look up"] = ["glossary", "references"]
    trees = (
        ["```{toctree}", ":hidden:", f":caption: {part}", "", *names, "```"] for part, names in parts.items() if names
    )
    return "\n\n".join(map("\n".join, trees))


def own_pages(evidence: Evidence, *, model: str) -> dict[str, str]:
    """The Markdown of each page that is no notebook's."""
    article = front_page(evidence, Numbers(evidence.results), model=model)
    return {
        "index": f"{article}\n\n{_contents(evidence.notebooks)}",
        "scorecard": scorecard_page(evidence),
        "gallery": gallery_page(evidence),
        "atlases": render("atlases.md", pages=sorted(evidence.results.folder.glob("atlas/*.html"))),
        "glossary": render("glossary.md", notebook=evidence.link),
        "references": render("references.md", citation=citation()),
    }
