"""What each page offers its reader: its notebook, its tables, the command that makes it again, and how to cite it."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from helpers.profiles import DEFAULT_MODEL
from helpers.report.markup import download, render
from helpers.report.notebooks import read_notebook
from helpers.report.results import Results
from helpers.runs.folders import NAME_VARIABLE


class Offers(NamedTuple):
    """HTML for under a page's title, and for its foot."""

    top: str
    foot: str


def run_options(folder: Path, profile: str, model: str) -> str:
    """The options that send `figures` and `report` to this folder."""
    options = ["--profile", profile]
    if model != DEFAULT_MODEL:  # a path on the author's disk is of no use to a reader
        options += ["--model", "FOLDER" if Path(model).expanduser().is_dir() else model]
    if os.environ.get(NAME_VARIABLE):
        options += ["--name", folder.name]
    return shlex.join(options)


def _settings(notebook: str, results: Results) -> list[str]:
    """A `--set` for each parameter that the run was given. The result file has their values, without local paths."""
    if not results.has(file := f"notebooks/{notebook}.ipynb"):
        return []
    cells = read_notebook(results.folder / file).cells
    injected = "\n".join(cell.source for cell in cells if "injected-parameters" in cell.metadata.get("tags", []))
    values = results.provenance.get(notebook, {}).get("parameters", {})
    names = [name for name in re.findall(r"(?m)^(\w+) = ", injected) if name not in ("profile", "model")]
    return [f"--set {shlex.quote(f'{name}={values[name]}')}" for name in names if name in values]


def rerun_command(notebook: str, results: Results, options: str) -> str:
    only = f"--only {notebook.partition('_')[0]} --force"
    return " ".join(["bert-geometry figures", options, only, *_settings(notebook, results)])


def offers(notebook: str, results: Results, options: str, *, whole_run: bool = False) -> Offers:
    """For the page of `notebook`; or with `whole_run`, for a page that draws on all, which that one sums up."""
    first = f"bert-geometry figures {options}" if whole_run else rerun_command(notebook, results, options)
    files = [file for file in results.files.get(notebook, []) if re.fullmatch(r"(?!figures/).*\.csv", file)]
    files = [] if whole_run else files + [f"results/{notebook}.json"] * (notebook in results.provenance)
    label = notebook and f"Download notebook {int(notebook[:2])}" + ", which sums up the rest" * whole_run
    link = notebook and download(f"notebooks/{notebook}.ipynb", label)
    top = [link, '<a href="#reuse">Run it again</a>', '<a href="references.html#how-to-cite">Cite</a>']
    foot = render("reuse.html", notebook=link, commands=[first, f"bert-geometry report {options}"], files=files)
    return Offers("" if whole_run else f'<p class="offers">{" · ".join(top)}</p>', foot)
