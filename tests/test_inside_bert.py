"""Notebook 1 holds its own WordPiece, which is tested where it stands."""

import unicodedata
from pathlib import Path

import nbformat
import pytest


@pytest.mark.parametrize(
    "text", ["The wood pile was unaffable; a provident neighbor’s kindling!", "Café 中文 $5 ☃x bed-clothes"]
)
def test_word_pieces_agree_with_the_tokenizer(plain, text):
    notebook = nbformat.read(Path(__file__).parents[1] / "notebooks/01_inside_bert.ipynb", 4)
    names = {"tokenizer": plain[1], "unicodedata": unicodedata}
    exec(next(cell.source for cell in notebook.cells if "def word_pieces" in cell.source), names)
    assert names["tokenize"](text) == plain[1].tokenize(text)
    assert (names["vocabulary"]["wood"], len(names["vocabulary"])) == (3536, 30_522)
