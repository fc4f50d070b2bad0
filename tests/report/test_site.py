"""The site that the committed outputs give, read in a real browser."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from helpers.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    shutil.copytree(ROOT / "outputs/paper", folder / "outputs/paper", ignore=shutil.ignore_patterns("report", ".runs"))
    code = "import sys, helpers.cli as c; sys.exit(c.main(['report', '--profile', 'paper']) or 'torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert not done.returncode and "WARNING" not in done.stderr, done.stderr
    return folder / "outputs/paper/report"


def test_every_page_works_offline(site, browser):
    def values(selector, expression):
        return browser.execute_script(f"return [...document.querySelectorAll('{selector}')].map(e => {expression})")

    pages = [*site.glob("*.html"), *site.glob("atlas/*.html")]
    assert len(pages) > 17
    for page in pages:
        browser.get(page.as_uri())
        events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
        asked = [e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"]
        assert {urlsplit(url).scheme for url in asked} - {"data", "chrome"} == {"file"}, page.name
        assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"], page.name
        assert all(values("img", "e.naturalWidth > 0")), page.name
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
    assert len(shown("math")) > 20 and "\\" not in browser.find_element("tag name", "article").text
    assert shown(".highlight") and not any(shown(".cell_input .highlight, details .highlight"))
    browser.get((site / "gallery.html").as_uri())
    assert (len(shown("article img")), len(shown("article table"))) == (11, 3)
    browser.get(f"{(site / 'search.html').as_uri()}?q=Procrustes")
    browser.implicitly_wait(20)
    assert browser.find_element("css selector", "#search-results a[href^='04_parse']")


def test_an_empty_folder_gives_a_site_on_which_nothing_has_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["report"]) == 0
    front = (tmp_path / "outputs/quick/report/index.html").read_text("utf-8")
    assert "not run" in front and "<strong>reproduced</strong>" not in front
    assert "(not run)" in (tmp_path / "outputs/quick/report/02_attention_probes.html").read_text("utf-8")


@pytest.mark.parametrize("path", sorted(ROOT.glob("outputs/paper/notebooks/*")), ids=lambda path: path.stem)
def test_committed_notebooks_are_current_and_clean(path):
    def cells(file):
        found = json.loads(file.read_bytes())["cells"]
        return [cell for cell in found if "injected-parameters" not in cell["metadata"].get("tags", [])]

    executed = cells(path)
    assert [cell["source"] for cell in executed] == [cell["source"] for cell in cells(ROOT / "notebooks" / path.name)]
    assert "<details><summary>Answer" in "".join(executed[-1]["source"])
    outputs = [output for cell in executed for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output["output_type"] in ("error", "stream")]
