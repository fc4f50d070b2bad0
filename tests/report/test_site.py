"""The site that the committed outputs give, read in a real browser."""

import base64
import inspect
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr
from functools import cache
from importlib import import_module
from itertools import product
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image
from selenium.webdriver.support.wait import WebDriverWait

from helpers import __version__
from helpers.cli import main
from helpers.report.manual import citation, relink
from helpers.report.pages import render
from helpers.runs.folders import has_changed
from helpers.runs.notebooks import code_fingerprint

ROOT = Path(__file__).parents[2]
NOT_NEEDED = ["distributed", "ipywidgets", "nltk", "papermill", "pooch", "pyarrow", "safetensors"]
NOT_NEEDED += ["scipy", "sklearn", "torch", "transformers", "umap"]
NOT_NEEDED += ["anywidget", "chardet", "joblib", "matplotlib", "python_calamine", "seaborn", "sentencex"]
PHONE = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
CHANGED = "code has changed since its run"
TYPED = '<i>my</i> "own" *corpus* & $5 | $6'


def build(folder, *left_out):
    ignore = shutil.ignore_patterns("report", ".*", *left_out)
    shutil.copytree(ROOT / "outputs/paper", folder / "outputs/paper", ignore=ignore)
    code = f"import sys; sys.modules.update(dict.fromkeys({NOT_NEEDED}))"  # importing one of them now fails
    code += "; from helpers.cli import main; sys.exit(main(['report', '--profile', 'paper']))"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert not done.returncode and "WARNING" not in done.stderr, done.stderr
    return folder / "outputs/paper/report"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """With every result, but only notebooks 0, 3 and 6, since a notebook's page takes seconds to build."""
    return build(tmp_path_factory.mktemp("reader"), "0[1245789]_*.ipynb", "1?_*.ipynb")


@pytest.fixture
def whole_site(tmp_path):
    return build(tmp_path)


@cache
def read(page):
    return BeautifulSoup(page.read_text("utf-8"), "html.parser").article


def hrefs(element, selector="a"):
    return [link["href"] for link in element.select(selector)]


def flagged(site):
    """The notebooks that the front page says have changed."""
    box = (site / "index.html").read_text("utf-8").partition("Changed since the run")[2].partition("</div>")[0]
    return re.findall(r'href="(\w+)\.html"', box)


@pytest.mark.parametrize("which", ["site", pytest.param("whole_site", marks=pytest.mark.notebooks)])
def test_every_page_works_offline_and_fits_a_phone(which, request, browser):
    def values(selector, expression):
        return browser.execute_script(f"return [...document.querySelectorAll('{selector}')].map(e => {expression})")

    site = request.getfixturevalue(which)
    pages = [page for page in site.glob("*.html") if not re.search(r"<title>[^<]*not run", page.read_text("utf-8"))]
    pages += [*site.glob("docs/**/*.html"), site / "data/README.html"]
    pages += site.glob("atlas/*.html" if which == "whole_site" else "atlas/*die.html")
    assert len(pages) > 10
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    for page in pages:
        browser.get(page.as_uri())
        events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
        asked = [e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"]
        assert {urlsplit(url).scheme for url in asked} - {"data", "chrome"} == {"file"}, page.name
        assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"], page.name
        assert all(values("img", "e.naturalWidth > 0")), page.name
        # The theme may clip what is too wide, so the page's own width does not tell it all.
        assert not any(values("html, article", "e.scrollWidth > e.clientWidth + 1")), page.name
        assert not any(values(".tex", "!e.querySelector('.katex') || /[*∗\\\\]/.test(e.innerText)")), page.name
        sizes = [max(values(f"article h{n}", "parseFloat(getComputedStyle(e).fontSize)"), default=0) for n in (1, 2, 3)]
        assert not sizes[0] or sizes[0] > max(sizes[1:]), page.name
        for link in map(urlsplit, set(values("a[href]", "e.href"))):
            if link.scheme == "file":
                target = Path(unquote(link.path))
                assert target.is_file() and target.is_relative_to(site), (page.name, link)
                assert not link.fragment or f'id="{unquote(link.fragment)}"' in target.read_text("utf-8"), link


def test_maths_folding_gallery_and_search(site, browser):
    def shown(selector):
        script = f"return [...document.querySelectorAll('{selector}')].map(e => e.checkVisibility())"
        return browser.execute_script(script)

    browser.get((site / "03_tree_embeddings.html").as_uri())
    assert len(shown(".katex")) > 20 and "\\" not in browser.find_element("tag name", "article").text
    assert shown("details .highlight") and not any(shown("details .highlight"))
    browser.get((site / "gallery.html").as_uri())
    assert (len(shown('article img[src*="/figure_"]')), len(shown("article table"))) == (11, 3)
    browser.get(f"{(site / 'search.html').as_uri()}?q=Procrustes")
    browser.implicitly_wait(20)
    for page in ("glossary.html", "scorecard.html"):
        assert browser.find_element("css selector", f"#search-results a[href^='{page}']").text
    browser.get(f"{(site / 'search.html').as_uri()}?q=install")
    assert "docs/tutorial.html" in browser.find_element("css selector", "#search-results a").get_attribute("href")


def test_every_formula_of_every_notebook_is_drawn_in_our_font_and_fits_a_phone(tmp_path, browser, monkeypatch):
    sources = [nbformat.read(path, 4).cells for path in sorted(ROOT.glob("notebooks/*.ipynb"))]
    prose = "\n".join(cell.source for cells in sources for cell in cells if cell.cell_type == "markdown")
    blocks = [*re.findall(r"(?s)\$\$.+?\$\$", prose), r"$$\operatorname*{arg\,max}_s x$$"]
    inline = re.findall(r"\$[^$\n]+\$", re.sub(r"(?s)\$\$.+?\$\$|`.+?`", "", prose))
    long = "$$" + " + ".join(["x^2"] * 40) + "$$"
    monkeypatch.chdir(tmp_path)
    for folder in map(Path, ["notebooks", "outputs/quick/notebooks"]):
        folder.mkdir(parents=True)
        cell = new_markdown_cell("\n\n".join(["# Formulas", long, *blocks, ", ".join(inline)]))
        nbformat.write(new_notebook(cells=[cell]), folder / "01_formulas.ipynb")
    assert main(["report"]) == 0
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    browser.get((tmp_path / "outputs/quick/report/01_formulas.html").as_uri())
    drawn, fonts, long_fits, page_fits = browser.execute_script("""return document.fonts.ready.then(() => [
        [...document.querySelectorAll('.katex-html')].map(e => e.textContent),
        [...document.fonts].filter(font => font.status === 'loaded').map(font => font.family),
        ...['.katex-display', 'article'].map(name => document.querySelector(name))
            .map(e => e.scrollWidth <= e.clientWidth),
    ])""")
    assert len(drawn) == 1 + len(blocks) + len(inline) > 100 and not re.search(r"[*∗\\]", "".join(drawn))
    assert "KaTeX_Math" in fonts and long_fits and page_fits


def test_the_contents_drawer_closes_after_a_tap(site, browser):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    browser.get((site / "03_tree_embeddings.html").as_uri())
    browser.find_element("css selector", ".secondary-toggle").click()
    wait = WebDriverWait(browser, 20)
    link = browser.find_elements("css selector", "dialog[open] .toc-h2 > a")[2]
    wait.until(lambda _: link.is_displayed())
    link.click()
    wait.until(lambda _: browser.execute_script("return !document.querySelector('dialog[open]') && scrollY > 500"))


def test_a_page_opened_alone_follows_the_sites_switch_to_dark(site, browser):
    browser.get((site / "atlases.html").as_uri())
    browser.execute_script("document.querySelector('.theme-change-button[data-mode=dark]').click()")
    browser.get((site / "trees.html").as_uri())
    assert browser.find_element("css selector", ".sense-atlas").value_of_css_property("color-scheme") == "dark"


def test_the_article_is_short_and_its_first_screen_names_every_claim(site, browser):
    screen = {"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get((site / "index.html").as_uri())
    # A notice that results are older than their code goes with the next run.
    browser.execute_script("document.querySelectorAll('.admonition').forEach(e => e.remove())")
    assert 1000 < len(browser.find_element("tag name", "article").text.split()) <= 1500
    summary, card = browser.find_element("css selector", ".summary"), pd.read_csv(site / "scorecard.csv")
    assert summary.rect["y"] + summary.rect["height"] < 800 and "New here" in summary.text
    assert all(claim[1:] in summary.text for claim in card.claim[card.part_of.isna()])
    charts = read(site / "index.html").select("figure.result")
    assert len(charts) == 8 and all(hrefs(chart)[-1].endswith(".pdf") for chart in charts)


def test_the_article_has_a_live_tree_and_map_and_follows_dark_mode(site, browser):
    def lightness():
        colour = browser.execute_script("return getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    for scheme, is_dark in [("light", False), ("dark", True)]:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        browser.get((site / "index.html").as_uri())
        assert (lightness() < 100) == is_dark
    explorer, atlas = browser.find_elements("css selector", "article iframe")
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
    WebDriverWait(browser, 20).until(lambda _: lightness() > 100)  # or the page's late response undoes our switch
    browser.implicitly_wait(20)
    for frame, theme in product([explorer, atlas], ["dark", "light"]):  # the site's own switch overrules the system
        browser.execute_script(
            f"arguments[0].scrollIntoView(); document.documentElement.dataset.theme = '{theme}'", frame
        )
        browser.switch_to.frame(frame)
        assert browser.find_element("css selector", ".sense-atlas input[type=range]")
        view = browser.find_element("css selector", ".sense-atlas")
        WebDriverWait(browser, 20).until(
            lambda _, view=view, theme=theme: view.value_of_css_property("color-scheme") == theme
        )
        if frame == explorer:
            assert browser.execute_script("return document.documentElement.scrollHeight <= innerHeight")
        browser.switch_to.default_content()


def test_every_verdict_links_to_its_evidence_and_back(site):
    rows = read(site / "scorecard.html").select(".check")
    assert len({row["id"] for row in rows}) == len(pd.read_csv(site / "scorecard.csv")) > 40
    for row in rows:
        (link,) = hrefs(row, "a[href*='#evidence-']")
        page, _, anchor = link.partition("#")
        assert hrefs(read(site / page).find(id=anchor))[0] == f"scorecard.html#{row['id']}"
    page, front = "06_sense_disambiguation.html", read(site / "index.html")
    assert page in hrefs(front.find(id="claim-wsd-f1").find_parent("section"))
    assert len(front.select("[id^=claim-]")) == len(read(site / "scorecard.html").select(".check:not(.finer)"))
    assert f"{page}#figure-extra-wsd-by-layer" in hrefs(read(site / "scorecard.html").find(id="claim-wsd-f1"))
    assert "scorecard.html#claim-wsd-f1" in hrefs(read(site / page).find(id="figure-extra-wsd-by-layer"))


def test_every_page_has_its_offers_and_every_image_a_description_and_a_full_size(site):
    for page in set(site.glob("*.html")) - {
        site / f"{name}.html" for name in ("search", "trees", "README", "CHANGELOG")
    }:
        foot = read(page).find(id="reuse")
        assert foot.pre.text.startswith("bert-geometry figures --profile paper"), page.name
        assert not page.stem[0].isdigit() or hrefs(read(page), ".offers a")[0] == f"notebooks/{page.stem}.ipynb"
        for image in read(page).select("img"):
            assert image["alt"] and not image["alt"].endswith(".png"), page.name
            # A picture inside a cell's own HTML is that cell's affair.
            assert image["src"].startswith("data:") or image.parent["href"] == image["src"], page.name


def test_the_route_is_first_in_the_contents_and_leads_to_every_notebook(site, browser):
    browser.get((site / "index.html").as_uri())
    start = browser.find_element("css selector", ".bd-links .caption + ul a").get_attribute("href")
    assert start.endswith("/00_start_here.html")
    browser.get(start)
    links = {link.get_attribute("href") for link in browser.find_elements("css selector", "article a")}
    notebooks = sorted(ROOT.glob("notebooks/*.ipynb"))
    if has_changed(notebooks[0], site.parent):  # its run cannot name a notebook that was written later
        then = (site / "notebooks" / notebooks[0].name).read_text("utf-8")
        notebooks = [path for path in notebooks if path.name in then]
    assert len(notebooks) > 15 and links >= {(site / f"{path.stem}.html").as_uri() for path in notebooks} - {start}
    assert "not run" not in browser.title


@pytest.fixture(scope="module")
def small_site(tmp_path_factory):
    """Notebook 1 is as it was run, and 2 was edited since. So was 3, whose run in JupyterLab left only a result."""
    png = io.BytesIO()
    Image.new("RGB", (30, 20)).save(png, "png")
    image, table = {"image/png": base64.b64encode(png.getvalue()).decode()}, {"text/html": pd.DataFrame([1]).to_html()}

    def figure(name, caption):
        about = {"figure": name, "image/png": {"alt": TYPED}}
        outputs = [new_output("display_data", image, metadata=about)]
        return new_code_cell("draw()", outputs=[*outputs, new_output("display_data", {"text/markdown": caption})])

    def code(source, *tags, shows=None):
        outputs = [new_output("display_data", {"text/markdown": shows})] if shows else []
        return new_code_cell(source, metadata={"tags": list(tags)}, outputs=outputs)

    def write(path, cells):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(new_notebook(cells=cells, metadata={"language_info": {"name": "python"}}), folder / path)

    folder, title = tmp_path_factory.mktemp("author"), new_markdown_cell("# Title")
    first = [
        new_markdown_cell("# First\nSee [two](02_edited.ipynb#Title), [four](04_new.ipynb), [a page](../docs/a.md)."),
        new_markdown_cell("Now [install it](../docs/tutorial.md#install)."),
        code("setting = 0", "parameters"),
        code("import imported\nrun = Run()"),
        code("from umap import UMAP\nworked = 1", shows="See [three](03_live.ipynb)."),
        figure("extra_dots", "Drawn first."),
        figure("extra_dots", "Look at **these**, as in [notebook 4](04_new.ipynb)."),
        new_code_cell("scores", outputs=[new_output("display_data", table)]),
        code("recorded = 1", "bookkeeping", shows="Noted."),
        new_markdown_cell("**1.** A question?"),
        code("solution = 1".ljust(88, "0"), "answer", shows="Its output."),
        new_markdown_cell("Its reason.", metadata={"tags": ["answer"]}),
        new_markdown_cell("The end."),
    ]
    write("notebooks/01_same.ipynb", first)
    write("outputs/quick/notebooks/01_same.ipynb", [*first, code("setting = 1", "injected-parameters")])
    write("outputs/quick/notebooks/02_edited.ipynb", [title, code("earlier = 1")])
    for name in ("02_edited", "03_live", "04_new"):
        write(f"notebooks/{name}.ipynb", [title, code("later = 1")])
    files = {"figures/extra_dots.png": png.getvalue(), "figures/extra_dots.csv": b"x\n", "tables/scores.csv": b"x\n"}
    files |= {"figures/extra_dots.pdf": b"%PDF", "atlas/die.csv": b"x\n"}
    for name in ("atlas", "figures", "results", "tables"):
        (folder / "outputs/quick" / name).mkdir()
    for name, content in files.items():
        (folder / "outputs/quick" / name).write_bytes(content)
    metrics = {"wsd.f1": {"value": 61.7, "low": None, "high": None, "corpus": TYPED}}
    for name in ("01_same", "03_live"):
        provenance = {"profile": "quick", "code": code_fingerprint(folder / "notebooks/01_same.ipynb")}
        provenance["parameters"] = {"setting": "it's <b>"}
        result = {"format": 1, "provenance": provenance, "metrics": metrics, "files": [*files, "atlas/gone.csv"]}
        result["descriptions"] = {"extra_dots": TYPED}
        (folder / f"outputs/quick/results/{name}.json").write_text(json.dumps(result))
    with chdir(folder), redirect_stderr(io.StringIO()) as faults:
        assert main(["report"]) == 0
    assert "WARNING" not in faults.getvalue()
    return folder / "outputs/quick/report"


def test_only_changed_notebooks_are_flagged(small_site):
    assert flagged(small_site) == ["02_edited", "03_live"]
    assert CHANGED in (small_site / "02_edited.html").read_text("utf-8")
    assert CHANGED not in (small_site / "01_same.html").read_text("utf-8")


def test_worked_code_is_open_answers_unfold_and_links_lead_on(small_site, browser):
    def visible(*texts):
        page = browser.execute_script("return document.querySelector('article').innerText")
        return [text for text in texts if text in page]

    browser.get((small_site / "01_same.html").as_uri())
    answer = ["solution", "Its output.", "Its reason."]
    always = ["Show the imports", "worked", "Noted.", "A question?", "The end.", "a page (docs/a.md)"]
    assert visible("setting = ", "imported", "recorded", *answer, *always) == always
    browser.execute_script("document.querySelector('details.answer summary').click()")
    assert visible(*answer) == answer
    line = browser.find_element("css selector", ".answer pre")
    assert line.get_property("scrollWidth") <= line.get_property("clientWidth")
    links = [link.get_attribute("href") for link in browser.find_elements("css selector", "article p a.internal")]
    assert links.pop(2) == f"{(small_site / 'docs/tutorial.html').as_uri()}#install"
    assert links == [(small_site / f"{name}.html").as_uri() for name in ("02_edited", "04_new", "03_live", "04_new")]
    browser.get(links[0])
    assert visible(CHANGED, "earlier", "later") == [CHANGED, "earlier"]
    assert len(browser.find_elements("css selector", ".cell_input .copybtn, #reuse .copybtn")) == 2


def test_a_figure_has_its_caption_description_and_data(small_site):
    earlier, saved = read(small_site / "01_same.html").select("figure")
    assert (saved["id"], saved.img["alt"], saved.figcaption.strong.text) == ("figure-extra-dots", TYPED, "these")
    assert hrefs(saved, ".offers a") == [f"figures/extra_dots.{kind}" for kind in ("png", "csv", "pdf")]
    assert hrefs(saved, "p:not(.offers) a") == ["04_new.html"]
    # The saved files hold the later figure of that name.
    assert "Drawn first." in earlier.text and hrefs(earlier, ".offers a") == ["figures/01_same-1.png"]


def test_the_reference_has_every_public_name_with_its_parameters(site):
    for package in ("atlas", "corpora", "geometry", "models", "plots", "probes", "runs", "tasks"):
        module, page = import_module(f"helpers.{package}"), read(site / f"docs/reference/helpers.{package}.html")
        for name, value in ((name, getattr(module, name)) for name in module.__all__):
            members = inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else []
            ours = {f"{name}.{key}": each for key, each in members if key[0] != "_" and "helpers" in each.__module__}
            for dotted, function in ({name: value} if inspect.isfunction(value) else ours).items():
                listed = [
                    each.select_one(".n").text
                    for each in page.find(id=f"{module.__name__}.{dotted}").select(".sig-param:has(.n)")
                ]
                assert listed == [each for each in inspect.signature(function).parameters if each != "self"], dotted


def test_the_citation_has_a_year_and_an_address_only_if_there_is_one(small_site, monkeypatch):
    text, fields = read(small_site / "references.html").pre.text.partition("@article")[0], citation()
    assert re.search(r"year += \{20\d\d\}", text) and f"{{{__version__}}}" in text
    assert ("url" in text) == ("repository-code" in fields)
    monkeypatch.setitem(fields, "repository-code", "https://example.org/us")
    assert "url     = {https://example.org/us}" in render("references.md", citation=fields)
    assert relink("[terms](../LICENSE)", small_site) == "[terms](https://example.org/us/blob/HEAD/LICENSE)"


def test_a_page_offers_its_tables(small_site):
    assert hrefs(read(small_site / "01_same.html"), "#reuse a[download]") == [
        "tables/scores.csv",
        "atlas/die.csv",
        "results/01_same.json",
    ]


def test_a_report_replaces_only_what_it_wrote(small_site, tmp_path, monkeypatch, capsys):
    shutil.copytree(small_site.parents[2], tmp_path / "again")
    monkeypatch.chdir(tmp_path / "again")
    site = Path("outputs/quick/report")
    (site / ".git").mkdir()
    mine = [site / "notes.txt", site / ".git/HEAD", site / "glossary.html"]
    for file in mine:
        file.write_text("mine")
    assert main(["report"]) == 1 and "glossary.html has been edited" in capsys.readouterr().err
    mine.pop().unlink()
    Path("outputs/quick/tables/scores.csv").unlink()
    assert main(["report"]) == 0
    assert {file.read_text() for file in mine} == {"mine"} and not (site / "tables/scores.csv").exists()

    shutil.rmtree("outputs/quick/.bert-geometry")  # as an earlier version left it
    assert main(["report"]) == 0 and {file.read_text() for file in mine} == {"mine"}


def test_someone_elses_site_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "outputs/quick/report").mkdir(parents=True)
    (tmp_path / "outputs/quick/report/index.html").write_text("mine")
    assert main(["report"]) == 1 and re.search(r"index\.html is not on record.*--force", capsys.readouterr().err)


def test_a_users_own_words_stay_text(small_site):
    assert f"Data: {TYPED}." in read(small_site / "scorecard.html").text
    command = shlex.split(read(small_site / "01_same.html").find(id="reuse").pre.text.splitlines()[0])
    assert command[1:] == ["figures", "--profile", "quick", "--only", "01", "--force", "--set", "setting=it's <b>"]


def test_the_committed_pages_say_which_results_are_older_than_their_code(site):
    sources = sorted(ROOT.glob("notebooks/*.ipynb"))
    stale = [path.stem for path in sources if has_changed(path, site.parent)]
    assert flagged(site) == stale
    pages = [path.stem for path in sources if CHANGED in (site / f"{path.stem}.html").read_text("utf-8")]
    assert pages == [name for name in stale if (site.parent / f"notebooks/{name}.ipynb").exists()]
