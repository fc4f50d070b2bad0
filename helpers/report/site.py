"""A static site from a folder of outputs, built by Sphinx. It runs no notebook, and its pages need no network."""

import ast
import base64
import io
import re
import shlex
import shutil
import sys
import tempfile
from itertools import groupby
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook, new_output
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

from helpers.cache import lock
from helpers.corpora.tables import write_table
from helpers.explorer import explorer_page
from helpers.outputs import Outputs, recorded_files
from helpers.profiles import DEFAULT_MODEL
from helpers.report.manual import TITLE, relink, write_manual
from helpers.report.pages import Evidence, download, notice, own_pages, picture, render, saved_figure
from helpers.report.verdicts import Results
from helpers.runs.folders import has_changed, output_dir, paths_in
from helpers.runs.notebooks import INJECTED, find_notebooks

# The tags of the cells that are folded, with their labels.
_FOLDED = {
    "parameters": "parameters",
    INJECTED: "parameters of this run",
    "bookkeeping": "code that saves results",
    "styling": "drawing code",
    "check": "check",
}
_WIDGET = "application/vnd.jupyter.widget-view+json"


def _read(path: Path) -> Any:
    try:
        return nbformat.read(path, 4)
    except (ValueError, nbformat.ValidationError):
        raise ValueError(f"{path} is damaged. Delete it, or run that notebook again.") from None


def _tags(cell: Any) -> set[str]:
    return set(cell.metadata.get("tags", []))


def _sets_up(code: str) -> bool:
    """Whether a cell only imports, or imports and makes the `Run`."""
    try:
        imports = [isinstance(statement, ast.Import | ast.ImportFrom) for statement in ast.parse(code).body]
    except SyntaxError:  # IPython's magics
        return False
    return all(imports) or (imports[0] and "= Run(" in code)


def _folding(cell: Any) -> dict[str, Any]:
    """The metadata that folds a code cell under a label, or none if it stays open."""
    labels = [label for tag, label in _FOLDED.items() if tag in _tags(cell)]
    labels += ["imports"] * _sets_up(cell.source)
    if not labels:
        return {}
    prompts = {"code_prompt_show": f"Show the {labels[0]}", "code_prompt_hide": f"Hide the {labels[0]}"}
    return {"tags": ["hide-input"], "mystnb": prompts}


def _next_file(site: Path, stem: str, suffix: str) -> str:
    return f"{stem}-{len(list(site.glob(f'{stem}-*'))) + 1}.{suffix}"


def _figure(image: Any, caption: str, notebook: str, evidence: Evidence, site: Path) -> str:
    """An image output as a figure. One that the run did not save is written under `site`."""
    name, subject = image.metadata.get("figure"), f"A figure of notebook {int(notebook[:2])}"
    if f"figures/{name}.png" in evidence.results.files.get(notebook, []) and name not in evidence.shown:
        evidence.shown[name] = notebook
        return saved_figure(evidence.results, name, subject=subject, caption=caption, links=evidence.from_figure(name))
    file = _next_file(site, f"figures/{notebook}", "png")
    (site / file).write_bytes(base64.b64decode(image.data["image/png"]))
    return picture(site, file, alt=image.metadata.get("image/png", {}).get("alt", subject), caption=caption)


def _table_links(table: Any, notebook: str, site: Path) -> str:
    """The line under a table, from what `Run` recorded with it. A table that was not saved is written under `site`."""
    saved = [each for each in table.metadata["saved"] if (site / each["file"]).is_file()]
    if itself := [each for each in saved if each["same"]]:
        file, saved = itself[0]["file"], []
    else:
        file = _next_file(site, f"tables/{notebook}", "csv")
        (site / file).write_text(table.data["text/csv"], encoding="utf-8", newline="")
    links = [download(file, "This table (CSV)")]
    for each in saved:
        label = "More than is shown here" if each["larger"] else "Saved by this cell"
        links.append(f"{label}: {download(each['file'])} ({each['rows']:,} row{'s' * (each['rows'] != 1)})")
    return f'<p class="offers">{" · ".join(links)}</p>'


def _for_reading(outputs: list[Any], notebook: str, evidence: Evidence, site: Path) -> list[Any]:
    """A cell's outputs, with each image as a figure. From last to first, since a figure saved twice is the later."""
    done: list[Any] = []
    for output in reversed(outputs):
        data = output.get("data", {})
        if "text/markdown" in data:
            data["text/markdown"] = relink(data["text/markdown"], site)
        elif _WIDGET in data:
            output = new_output("display_data", {"text/markdown": "*This box works only in JupyterLab.*"})
        elif "text/csv" in data and "saved" in output.metadata:
            done.append(new_output("display_data", {"text/markdown": _table_links(output, notebook, site)}))
            del data["text/csv"]  # MyST-NB would warn that it cannot show it
        elif "image/png" in data and "text/html" not in data:
            # `Run.figure` names its image, and shows the caption next.
            captioned = "figure" in output.metadata and done and "text/markdown" in done[-1].get("data", {})
            caption = done.pop().data["text/markdown"] if captioned else ""
            output = new_output("display_data", {"text/markdown": _figure(output, caption, notebook, evidence, site)})
        if output.get("data", True):  # a finished progress bar leaves a blank
            done.append(output)
    return done[::-1]


def _folded(cells: list[Any]) -> list[Any]:
    """The cells, with each run of answers in one fold."""
    page = []
    for is_answer, run in groupby(cells, lambda cell: "answer" in _tags(cell)):
        page += [new_markdown_cell('<details class="answer"><summary>Answer</summary>')] * is_answer
        for cell in run:
            if cell.cell_type == "code":
                cell.metadata = {} if is_answer else _folding(cell)
            page.append(cell)
        page += [new_markdown_cell("</details>")] * is_answer
    return page


def _run_options(folder: Path, profile: str, model: str) -> str:
    """The options that send `figures` and `report` to this folder."""
    options = ["--profile", profile]
    if model != DEFAULT_MODEL:  # a path on the author's disk is of no use to a reader
        options += ["--model", "FOLDER" if any(paths_in(model)) else model]
    if folder != output_dir(profile, model):
        options += ["--name", folder.name]
    return shlex.join(options)


def _foot(name: str, cells: list[Any], results: Results, site: Path, options: str) -> str:
    """How to run a notebook again with the same settings, and its tables."""
    injected = "\n".join(cell.source for cell in cells if INJECTED in _tags(cell))
    values = results.provenance.get(name, {}).get("parameters", {})  # these hold no local paths
    given = [key for key in re.findall(r"(?m)^(\w+) = ", injected) if key in values.keys() - {"profile", "model"}]
    settings = [part for key in given for part in ("--set", f"{key}={values[key]}")]
    only = shlex.join(["--only", name.partition("_")[0], "--force", *settings])
    files = [file for file in results.files.get(name, []) if re.fullmatch(r"(?!figures/).*\.csv", file)]
    files = [file for file in files if (site / file).is_file()]  # a checkout lacks the atlas's, which git ignores
    files += [f"results/{name}.json"] * (name in results.provenance)
    return render("reuse.html", options=options, only=only, files=files)


def _notebook_page(name: str, source: Path | None, evidence: Evidence, site: Path, options: str) -> Any:
    """An executed notebook, for reading; or a title and a note, if it has not been run."""
    folder, again = evidence.results.folder, '<a href="#reuse">Run it</a>'
    executed, note = folder / "notebooks" / f"{name}.ipynb", ""
    offered = source if source and not executed.exists() else executed
    shutil.copy(offered, site / "notebooks")
    notebook = _read(offered)
    cells = notebook.cells
    if not executed.exists():
        number, _, topic = name.replace("_", " ").partition(" ")
        cells = [new_markdown_cell(f"# {number.removeprefix('0')}. {topic.capitalize()} (not run)")]
        note = f"This notebook has no results yet. {again}, and then build the report again."
    elif source and has_changed(source, folder):
        text = f"This page shows the text, code and results of the earlier run. {again} to update the page."
        note = notice("This notebook's code has changed since its run", text)
    for cell in reversed(cells):
        if cell.cell_type == "code":
            cell.outputs = _for_reading(cell.outputs, name, evidence, site)
        else:
            cell.source = relink(cell.source, site)
    unplaced, foot = evidence.mark_sections(name, cells), _foot(name, cells, evidence.results, site, options)
    offers = [download(f"notebooks/{name}.ipynb", "Download this notebook"), '<a href="#reuse">Run it again</a>']
    offers += ['<a href="glossary.html">Glossary</a>', '<a href="references.html#how-to-cite">Cite</a>']
    titled = cells and cells[0].cell_type == "markdown" and cells[0].source.startswith("# ")
    title, _, rest = cells.pop(0).source.partition("\n") if titled else (f"# {name}", "", "")
    top = "\n\n".join([title, f'<p class="offers">{" · ".join(offers)}</p>', note, unplaced, rest])
    page = [new_markdown_cell(top), *_folded(cells), new_markdown_cell(foot)]
    return new_notebook(cells=page, metadata=notebook.metadata)


def _write_sources(folder: Path, sources: Path, site: Path, profile: str, model: str) -> None:
    """Sphinx's input goes to `sources`, and the files that the pages offer go straight to `site`."""
    sources.mkdir()
    (site / "notebooks").mkdir(parents=True)
    for pattern in ("atlas/*.html", "atlas/*.csv", "figures/*.*", "results/*.json", "tables/*.csv"):
        (site / pattern).parent.mkdir(exist_ok=True)
        for path in folder.glob(pattern):
            shutil.copy(path, site / path.parent.name)
    (site / "trees.html").write_text(explorer_page(), encoding="utf-8")
    originals = {path.stem: path for path in find_notebooks()}
    names = sorted(originals.keys() | {path.stem for path in folder.glob("notebooks/[0-9]*.ipynb")})
    evidence, options = Evidence(Results(folder), names), _run_options(folder, profile, model)
    for name in names:  # first, so that the other pages know where each figure stands
        nbformat.write(_notebook_page(name, originals.get(name), evidence, site, options), sources / f"{name}.ipynb")
    write_manual(sources, site)
    write_table(evidence.card, site / "scorecard.csv")
    foot = render("reuse.html", options=options, only="", files=[])
    for name, text in own_pages(evidence, model=model).items():
        (sources / f"{name}.md").write_text(f"{relink(text, site)}\n\n{foot}", encoding="utf-8")


def _claim(folder: Path, files: list[str], force: bool) -> Outputs:
    """These files of the site. Earlier versions kept no record, so a site of theirs is known by its title."""
    front = folder / "report" / "index.html"
    is_ours = front.is_file() and f"{TITLE}</title>".encode() in front.read_bytes()
    unchecked = set(files) - recorded_files(folder, "report") if is_ours else ()
    return Outputs(folder, "report", {}, files, inherited=unchecked, force=force)


def build_site(folder: Path, profile: str, model: str, *, force: bool = False) -> Path:
    """Write `report/` in a folder of outputs, and return its front page. A failed build keeps the old site."""
    if not force:
        _claim(folder, ["report/index.html"], force)
    with lock(folder / ".runs" / "report"), tempfile.TemporaryDirectory(dir=folder / ".runs") as scratch:
        sources, site, faults = Path(scratch, "sources"), Path(scratch, "report"), io.StringIO()
        _write_sources(folder, sources, site, profile, model)
        with docutils_namespace():  # the settings are in conf.py, beside this file
            Sphinx(sources, Path(__file__).parent, site, Path(scratch, "trees"), "html", None, None, faults).build()
        print(faults.getvalue().replace(f"{sources}/", ""), end="", file=sys.stderr)
        built = [path.relative_to(scratch).as_posix() for path in sorted(site.rglob("*")) if path.is_file()]
        outputs = _claim(folder, built, force)
        for file in built:
            with outputs.writing(file) as path:
                Path(scratch, file).replace(path)
        outputs.finish()
    return folder / "report" / "index.html"
