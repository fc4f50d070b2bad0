"""The tables of a notebook that a real kernel ran, on the page that the site makes of it."""

import io
from contextlib import chdir, redirect_stderr
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from helpers.cli import main

START = """import pandas as pd
from helpers.runs import Run
run = Run("01_toy", profile="quick")
scores = pd.DataFrame({"value": [1.234, None, -3.0]}, pd.Index(list("abc"), name="model"))"""
CELLS = {
    "saved": "run.table(scores, 'whole')",
    "part": "run.table(scores, 'part').head(2)",
    "unsaved": "pd.DataFrame([[0, 1], [1, 0]], ['the', '=the'], ['the', 'the'])",
    "long": "pd.DataFrame({'n': range(1000)})",
    "gaps": """pd.DataFrame({
        "text": ["<b>x</b>", None], "count": pd.array([7, None], "Int64"), "share": pd.array([0.5, None], "Float64"),
        "mixed": [[1], float("nan")], "day": pd.to_datetime(["2019-06-06", None]), "kind": pd.Categorical(["k", None]),
    }, pd.MultiIndex.from_tuples([("a", "b"), ("a", None)]))""",
    "two headings": "pd.concat({'last': scores, 'first': scores}, axis=1).rename_axis(columns=['layer', 'of'])",
    "empty": "scores[:0]",
}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """For each of the cells: its table's rows, the line of links under it, and the files that those lead to."""
    folder = tmp_path_factory.mktemp("tables")
    cells = [new_markdown_cell("# Toy"), *map(new_code_cell, [START, *CELLS.values(), "run.save()"])]
    notebook = new_notebook(cells=cells)
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        patch.setenv("JUPYTER_PREFER_ENV_PATH", "1")
        NotebookClient(notebook, kernel_name="python3", timeout=120).execute()
        assert not [each for cell in cells[1:] for each in cell.outputs if each.output_type in ("error", "stream")]
        for place in ("notebooks", "outputs/quick/notebooks"):
            Path(place).mkdir()
            nbformat.write(notebook, f"{place}/01_toy.ipynb")
        with redirect_stderr(io.StringIO()) as faults:
            assert main(["report"]) == 0
    assert "WARNING" not in faults.getvalue()
    site, found = folder / "outputs/quick/report", {}
    outputs = BeautifulSoup((site / "01_toy.html").read_text("utf-8"), "html.parser").select(".cell_output")
    for name, output in zip(CELLS, outputs, strict=True):
        rows = [[cell.text for cell in row.select("th, td")] for row in output.select("tbody tr")]
        found[name] = rows, output.text, [site / link["href"] for link in output.select("a[download]")]
    return found


def test_a_saved_table_links_to_its_file(page):
    rows, text, (file,) = page["saved"]
    assert rows == [["a", "1.23"], ["b", ""], ["c", "-3.00"]] and "More than" not in text
    assert (file.name, file.read_text()) == ("whole.csv", "model,value\na,1.234\nb,\nc,-3.0\n")


def test_a_cut_table_says_so(page):
    _, text, (shown, whole) = page["part"]
    assert "More than is shown here: part.csv (3 rows)" in text
    assert (len(pd.read_csv(shown)), len(pd.read_csv(whole))) == (2, 3)
    rows, text, _ = page["long"]
    assert len(rows) == 10 and "The first 10 of 1,000 rows." in text


def test_a_table_that_was_not_saved_has_a_file_too(page):
    assert page["unsaved"][2][0].read_text() == "index,the,the\nthe,0,1\n'=the,1,0\n"
    assert page["two headings"][2][0].read_text().startswith("model,last,first\n,value,value\na,1.234,1.234\n")
    assert page["empty"][2][0].read_text() == "model,value\n"


def test_a_missing_value_of_any_kind_is_blank(page):
    first, second = page["gaps"][0]
    assert first[:6] == ["a", "b", "<b>x</b>", "7", "0.5", "[1]"] and set(second) == {""}
