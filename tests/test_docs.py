"""The manual's links and commands lead somewhere, and so does every mention of its pages."""

import json
import re
import shlex
from pathlib import Path

import pytest

from helpers.cli import _parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))


def resolves(link, source):
    """Whether the file exists and has a heading with that anchor, as GitHub makes them."""
    file, _, anchor = link.partition("#")
    target = source.parent / file if file else source
    if not (target.exists() and anchor):
        return target.exists()
    headings = re.findall(r"(?m)^#+ (.+)", prose(target))
    return anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_check_of_links(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("## Is `it` so?\n```sh\n# remark\n```\n")
    links = ["a.md", "#is-it-so", "a.md#is-it-so", "a.md#is-it", "#remark", "b.md", "b.md#is-it-so"]
    assert [link for link in links if resolves(link, page)] == links[:3]


@each_page
def test_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(link, page)] == []


def test_mentions_in_the_notebooks_and_the_code_resolve():
    texts = {path: path.read_text("utf-8") for kind in ("py", "md") for path in ROOT.glob(f"helpers/**/*.{kind}")}
    for path in ROOT.glob("notebooks/*.ipynb"):
        texts[path] = "\n".join("".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"])
    mention = r"(?<!\w/)\b(?:docs/\w+|data/README|CHANGELOG)\.md(?:#[\w-]+)?"
    links = [(path.name, link) for path, text in texts.items() for link in re.findall(mention, text)]
    assert links and [(name, link) for name, link in links if not resolves(link, ROOT / "README.md")] == []


@each_page
def test_commands_and_make_targets_exist(page):
    text = page.read_text("utf-8").replace("\\\n", "")
    targets = re.findall(r"(?m)^(\w+):", (ROOT / "Makefile").read_text("utf-8"))
    assert set(re.findall(r"(?m)(?:^|`)make (\w+)(?= *(?:$|`|#|[A-Z]+=))", text)) <= set(targets)
    for line in re.findall(r"(?m)^bert-geometry (.+)", text):
        _parser().parse_args(shlex.split(line, comments=True))  # exits on a wrong option
