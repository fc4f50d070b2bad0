"""The article's words, and the site's lists, against the results and the notebooks. No site is built."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from helpers import __version__
from helpers.report.claims import CLAIMS
from helpers.report.manual import citation
from helpers.report.pages import Evidence, Numbers, front_page, render, scorecard_page
from helpers.report.verdicts import Results

ROOT = Path(__file__).parents[2]
NOTEBOOKS = {path.stem: path for path in sorted(ROOT.glob("notebooks/*.ipynb"))}


def source(notebook):
    return "\n".join(cell.source for cell in nbformat.read(NOTEBOOKS[notebook], 4).cells)


def article(folder, metrics=None, corpus=None):
    """The front page on one line, and the metrics that it lacked. `metrics` holds a value, low and high by name."""
    if metrics:
        stored = {name: dict(zip(("value", "low", "high"), each, strict=True)) for name, each in metrics.items()}
        stored = {name: each | {"corpus": corpus} for name, each in stored.items()}
        result = {"format": 1, "provenance": {"profile": "paper"}, "metrics": stored}
        (folder / "results").mkdir()
        (folder / "results/made_up.json").write_text(json.dumps(result))
    results = Results(folder)
    numbers = Numbers(results)
    page = front_page(Evidence(results, list(NOTEBOOKS)), numbers, model="owner/model")
    return " ".join(page.split()), numbers.missing


@pytest.mark.parametrize(
    ("cost", "heading", "number"),
    [
        ((9, 8, 10), "adds", "9.0 percentage points more"),
        ((-9, -10, -8), "does not add", "9.0 percentage points less"),
        ((9, -1, 19), "does not clearly add", "9.0 percentage points more"),
    ],
)
def test_a_finding_and_its_summary_follow_the_results(tmp_path, cost, heading, number):
    page, _ = article(
        tmp_path, {"interventions.agreement_syntax_lead": cost, "interventions.agreement": (61.72, 60, 63)}
    )
    assert f"## Erasing the grammar subspace {heading} errors" in page
    assert (f'href="#finding-erasing">Erasing the grammar subspace {heading}' in page) == (
        not cost[1] < 0 < cost[2]
    )  # listed as new
    assert "it gets 61.7% of" in page and f"costs {number} than" in page
    assert f"runs from {cost[1]:.1f} to {cost[2]:.1f} points" in page.replace("−", "-")
    assert re.findall(r"\(finding-(\w+)\)=", page) == ["erasing"]  # the others' metrics are missing


@pytest.mark.parametrize(
    ("mixed", "matched", "heading"),
    [
        (-2, -0.3, "look too close mostly because"),
        (-2, -1.5, "look too close partly because"),
        (-2, -2, "look too close even with one way"),
        (-0.15, -0.05, "look too close when two ways"),
        (0, 0, "do not clearly look too close"),
        (1, 0, "do not look too close"),
    ],
)
def test_prepositions_are_explained_only_as_far_as_the_numbers_go(tmp_path, mixed, matched, heading):
    excess = {"links_leaves": mixed, "leaves_leaves": matched}
    page, _ = article(
        tmp_path, {f"structural.preposition_excess_{k}": (x, x - 0.1, x + 0.1) for k, x in excess.items()}
    )
    assert f"## Prepositions {heading}" in page


@pytest.mark.parametrize(
    ("over_baseline", "listed"), [((5, 4, 6), "held"), ((1, -1, 3), "undecided"), ((-5, -6, -4), "did-not-hold")]
)
def test_the_summary_names_a_claim_under_the_verdict_of_its_controls(tmp_path, over_baseline, listed):
    page, _ = article(tmp_path, {"wsd.f1": (75, 74, 76), "wsd.lead_over_first_sense": over_baseline})
    lists = {div["class"][0]: div.text for div in BeautifulSoup(page, "html.parser").select(".summary > div")}
    assert list(lists) == [listed, "not-run"] and "(1 of 11)" in lists[listed]
    assert f"{'A' if listed == 'held' else 'That a'} word's dictionary sense can be read" in lists[listed]


def test_the_scorecard_says_what_a_control_measures_and_why_that_bar(tmp_path):
    article(tmp_path, {"attention.binary_accuracy": (90, 89, 91), "attention.matched_accuracy": (40, 39, 41)})
    page = BeautifulSoup(scorecard_page(Evidence(Results(tmp_path), list(NOTEBOOKS))), "html.parser")
    said = " ".join(page.select_one(".control").text.split())
    assert "? failed Its accuracy on such pairs (%) is 40 [39, 41]. To pass, it must be above 50, which guess" in said
    assert "## Claim 1 (did not hold): " in page.text
    claims = [claim for main in CLAIMS for claim in (main.claim, *main.checks)]
    assert all(rule.what and rule.why for claim in claims for rule in (claim.rule, *claim.controls.values()))


def test_sense_tags_do_not_pass_for_peoples_ratings(tmp_path):
    names = re.findall(r'"(judgments\.\w+)"', (ROOT / "helpers/report/templates/article.md").read_text("utf-8"))
    for corpus in ("DWUG EN", "SemCor's sense tags"):
        (tmp_path / corpus).mkdir()
        page, _ = article(tmp_path / corpus, dict.fromkeys(names, (0.5, 0.4, 0.6)), corpus)
        assert ("People have rated" in page) == (corpus == "DWUG EN")


def test_an_empty_folder_gives_no_verdict_and_no_number(tmp_path):
    page, _ = article(tmp_path)
    assert "<b>Not run</b> (11 of 11)" in page and "Not everything has run" in page and "after the runs" in page
    assert "Held" not in page and "<img" not in page and "\0" not in page
    assert re.findall(r"(?<![§\d.])(?<!Section )\d+\.\d+\b", page.replace("1906.02715", "")) == []
    card = scorecard_page(Evidence(Results(tmp_path), list(NOTEBOOKS)))
    assert set(re.findall(r'class="verdict ([\w-]+)', card)) == {"not-run"}


def test_the_scorecards_figure_is_left_out_once_a_verdict_has_changed(tmp_path):
    def is_shown():
        return "extra_scorecard.png" in scorecard_page(Evidence(Results(tmp_path), list(NOTEBOOKS)))

    shutil.copytree(ROOT / "outputs/paper/results", tmp_path / "results")
    (tmp_path / "figures").mkdir()
    for file in ("scorecard.csv", "figures/extra_scorecard.png"):
        shutil.copy(ROOT / "outputs/paper" / file, tmp_path / file)
    assert is_shown()
    (tmp_path / "results/06_sense_disambiguation.json").unlink()
    assert not is_shown()


def test_every_number_that_the_article_asks_for_is_in_the_results_or_in_todays_notebooks():
    lacking = {name.removesuffix("_large") for name in article(ROOT / "outputs/paper")[1]}
    assert lacking <= set(pd.read_csv(ROOT / "tests/notebooks/pinned.csv").metric)


def test_a_chart_is_left_out_once_one_of_its_numbers_has_changed(tmp_path):
    for kind, pattern in {"results": "*", "figures": "front_*.png", "tables": "front_page.csv"}.items():
        (tmp_path / kind).mkdir()
        for path in (ROOT / "outputs/paper" / kind).glob(pattern):
            shutil.copy(path, tmp_path / kind)
    path = tmp_path / "results/07_semantic_probe.json"
    result, before = json.loads(path.read_bytes()), article(tmp_path)[0]
    result["metrics"]["semantic.f1_128"]["value"] += 0.01
    path.write_text(json.dumps(result))
    after = article(tmp_path)[0]
    assert [name for name in re.findall(r'src="figures/(\w+)', before) if name not in after] == ["front_senses"]
    assert "Run notebook 14 again" in after and "Run notebook 14 again" not in before


def test_each_claims_heading_and_figure_are_in_its_notebook():
    for row in Evidence(Results(ROOT / "outputs/paper"), list(NOTEBOOKS)).rows:
        text = source(row.notebook)
        assert row.under and re.search(rf"(?m)^##+ {re.escape(row.under)}", text), row.claim
        assert not row.figure or f'"{row.figure}"' in text
    assert len({main.figure for main in CLAIMS}) == len(CLAIMS)


def test_the_references_are_the_works_that_the_notebooks_cite():
    text = "\n".join(map(source, NOTEBOOKS))
    page = render("references.md", citation=citation())
    works = re.findall(r"(?m)^- (.+?)(?: \((\d+)\))?\. \[.+\]\((.+)\)$", page)
    assert [who for who, _, address in works if re.split("[ ,]", who)[0] not in text and address not in text] == []
    cited = re.findall(r"([A-Z][\w-]+)(?: et al\.| and (?:[\w-]+ )?[A-Z][\w-]+),? \(?((?:19|20)\d\d)\b", text)
    assert len(cited) > 10
    assert {(a, y) for a, y in cited if not any(a in who and year == y for who, year, _ in works)} == set()


def test_the_citation_is_that_of_citation_cff():
    cff, page = (ROOT / "CITATION.cff").read_text("utf-8"), render("references.md", citation=citation())
    assert f"\nversion: {__version__}\n" in cff and f"version = {{{__version__}}}" in page
    authors = re.findall(r"given-names: (\w+), family-names: (\w+)", cff.partition("type: blog")[0])
    assert re.findall(r"(\w+), (\w+)(?= and|\})", page.partition("@article")[2].partition("```")[0]) == [
        (family, given) for given, family in authors
    ]
