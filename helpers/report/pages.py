"""The site's own pages but the first, as Markdown, and its contents."""

import math
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import matplotlib.pyplot as plt
import pandas as pd

from helpers import __version__
from helpers.plots import plot_scorecard
from helpers.plots.contents import described
from helpers.plots.theme import use_theme
from helpers.report.evidence import Evidence
from helpers.report.figures import picture
from helpers.report.glossary import TERMS
from helpers.report.markup import download, plain, render
from helpers.report.references import WORKS
from helpers.report.rules import RULES, shown
from helpers.report.tables import setting, tally

# The paper's item, what it shows, our notebook's number, and our file.
GALLERY = [
    ("Figure 1", "A model-wide attention vector", "02", "figure_01_attention_vector.png"),
    ("Figure 2", "Parse trees beside their embeddings", "04", "figure_02_parse_trees.png"),
    ("Figure 3", "Edge length by relation", "04", "figure_03_edge_lengths.png"),
    ("Figure 4", "The senses of “die”", "05", "figure_04_die.png"),
    ("Figure 5", "The similarity ratio, alone and joined", "08", "figure_05_concatenation.png"),
    ("Figure 6", "Pythagorean embeddings in a cube", "03", "figure_06_pythagorean_embeddings.png"),
    ("Figure 7", "BERT beside the ideal embeddings", "04", "figure_07_ideal_and_actual.png"),
    ("Figure 8", "More parse trees", "04", "figure_08_more_parse_trees.png"),
    ("Figure 9", "The senses of “lie”", "05", "figure_09_lie.png"),
    ("Figure 10", "The senses of “fair”", "05", "figure_10_fair.png"),
    ("Figure 11", "The semantic probe by layer", "07", "figure_11_semantic_probe_by_layer.png"),
    ("Table 1, left", "Sense disambiguation", "06", "table_1_left_disambiguation.csv"),
    ("Table 1, right", "The semantic probe by size", "07", "table_1_right_semantic_probe.csv"),
    ("Table 2", "The attention probe by relation", "02", "table_2_relations.csv"),
]
# What an item's notebook explains around it.
_KEYS = {
    "Table 1, left": "*Value* is our F1, *low* and *high* are its 95% interval, and *n* counts the words. "
    "The paper's last row, with a probe, is in the next table.",
    "Table 1, right": "Each row has the F1 through a trained and a random matrix of *m* dimensions, and then the "
    "trained one's lead *over* the random one and over no probe, with the ends of its 95% interval.",
    "Table 2": "*Precision* is the share of a relation's guesses that are right, and *recall* the share of its *n* "
    "test pairs that are found.",
}
_PARTS = {
    "The paper, step by step": ("01", "09"),
    "Training, and other models": ("10", "13"),
    "Conclusion": ("14", "14"),
    "Beyond the paper": ("15", "~"),
}


def contents(notebooks: Sequence[str]) -> str:
    """The sidebar, as Sphinx's tables of contents."""
    start = [name for name in notebooks if name.startswith("00")]
    parts = {"At a glance": [*start, "scorecard", "gallery", "atlases"]}
    parts |= {part: [name for name in notebooks if a <= name[:2] <= b] for part, (a, b) in _PARTS.items()}
    parts["To look up"] = ["glossary", "references"]
    trees = (
        ["```{toctree}", ":hidden:", f":caption: {part}", "", *names, "```"] for part, names in parts.items() if names
    )
    return "\n\n".join(map("\n".join, trees))


def scorecard_page(evidence: Evidence, site: Path) -> str:
    """Its figure and CSV are made afresh under `site`, since notebook 14 may have run before the others."""
    evidence.card.to_csv(site / "scorecard.csv", index=False)
    use_theme()
    drawn = plot_scorecard(evidence.card)
    drawn.savefig(site / "scorecard.png", dpi=160)
    caption = (
        "Each block is one test, and those left of a line failed. The claims that our controls hurt most are lowest."
    )
    links = [download("scorecard.csv", "Data (CSV)")]
    figure = picture(site, "scorecard.png", alt=described(drawn), caption=caption, links=links, scale=0.6)
    plt.close(drawn)
    return render(
        "scorecard.md",
        evidence=evidence,
        metrics=evidence.results.metrics,
        tally=tally(evidence.card),
        figure=figure,
        rules=RULES,
        setting=setting,
        shown=shown,
        isnan=math.isnan,
    )


def _table(folder: Path, file: str) -> str:
    table = pd.read_csv(folder / file).round(2).rename(columns=lambda column: column.replace("_", " "))
    counts = {"n": "{:,.0f}".format}  # a gap makes them floats
    whole = table.to_html(index=False, na_rep="", border=0, justify="left", formatters=counts)
    return f'{whole}\n<p class="offers">All its rows are shown. As CSV: {download(file)}</p>'


def gallery_page(evidence: Evidence) -> str:
    results = evidence.results
    lines = ["# The paper's figures and tables", "Each heading names an item of the paper. Under it is ours."]
    for item, subject, number, name in GALLERY:
        if name.endswith(".png"):
            ours = evidence.figure(name.removesuffix(".png"), subject)
        else:
            ours = _table(results.folder, f"tables/{name}") if results.has(f"tables/{name}") else ""
        source = f"From notebook {int(number)}. {_KEYS.get(item, '') if ours else ''}"
        lines += [f"## {item}. {subject}", source, ours or "It has not been run."]
    return "\n\n".join(lines)


def atlas_page(folder: Path) -> str:
    links = [
        f'<li><a href="atlas/{quote(page.name)}">{plain(page.stem.replace("_", " "))}</a></li>'
        for page in sorted(folder.glob("atlas/*.html"))
    ]
    listed = f"<ul>{''.join(links)}</ul>" if links else "None has been built yet: notebook 5 makes one."
    return f"""# Sense atlases

Each page maps one word's uses. Click a cluster, draw round some dots or search, and read or export their sentences.

{listed}

`bert-geometry atlas WORD` makes one for any word.
"""


def glossary_page() -> str:
    return render("glossary.md", terms=TERMS)


def references_page() -> str:
    return render("references.md", works=WORKS, version=__version__)
