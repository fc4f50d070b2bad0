"""The executed notebooks in outputs/paper/, against their sources."""

import shutil
from pathlib import Path

import nbformat
import pytest

from helpers.cli import main
from helpers.runs.folders import has_changed, read_result

ROOT = Path(__file__).parents[2]
COMMITTED = ROOT / "outputs/paper"


def written(path):
    cells = nbformat.read(path, 4).cells
    return [cell.source for cell in cells if "injected-parameters" not in cell.metadata.get("tags", [])]


@pytest.mark.parametrize("source", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_committed_notebook_is_clean_and_equals_its_source(source):
    executed = COMMITTED / "notebooks" / source.name
    rerun = f"Run `make figures PROFILE=paper ONLY={source.stem[:2]},14` and commit the outputs."
    assert executed.exists() and not has_changed(source, COMMITTED), rerun
    assert written(executed) == written(source), "Run `make prose` and commit the outputs."
    outputs = [output for cell in nbformat.read(executed, 4).cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"]


def test_the_committed_results_are_from_one_version_and_precision():
    origins = {path.stem: read_result(path)["provenance"] for path in COMMITTED.glob("results/*.json")}
    assert len({(origin["helpers"], str(origin["versions"])) for origin in origins.values()}) == 1
    del origins["01_inside_bert"]  # it asks for float32, to check a forward pass that it writes out itself
    assert len({origin["precision"] for origin in origins.values()} - {None}) == 1  # some notebooks run no encoder


def test_markdown_is_carried_into_a_copy_only_while_its_code_is_the_same(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source, executed = Path("notebooks/03_tree_embeddings.ipynb"), Path("outputs/paper/notebooks")
    executed.mkdir(parents=True)
    executed = Path(shutil.copy(COMMITTED / source, executed))
    before, notebook = nbformat.read(executed, 4), nbformat.read(executed, 4)
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.tags]
    for cell in notebook.cells:
        cell.update({"outputs": [], "execution_count": None} if cell.cell_type == "code" else {})
    notebook.cells.insert(1, nbformat.v4.new_markdown_cell("New words."))
    source.parent.mkdir()
    nbformat.write(notebook, source)
    assert main(["prose", "--profile", "paper"]) == 0 and not has_changed(source, Path("outputs/paper"))
    after = nbformat.read(executed, 4)
    assert after.cells.pop(1).source == "New words." and after == before

    notebook.cells[1:2] = [nbformat.v4.new_markdown_cell("Newer words."), nbformat.v4.new_code_cell("x = 1")]
    nbformat.write(notebook, source)
    assert main(["prose", "--profile", "paper"]) == 0 and has_changed(source, Path("outputs/paper"))
    assert "Newer words." not in executed.read_text("utf-8") and "03_tree_embeddings." in capsys.readouterr().out
