"""The examples in docs/recipes.md and docs/tutorial.md run as they are written, with a small BERT for each model."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib.font_manager import findfont, fontManager

from helpers.cli import main

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "recipes.md").read_text("utf-8")
SECTIONS = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])
MODELS = r"(?:google-bert|EleutherAI)/[\w-]+"


@pytest.fixture
def font(files, monkeypatch):
    """A font under the recipe's name, which Matplotlib forgets afterwards."""
    (files / "NotoSansTamil-Regular.ttf").symlink_to(findfont("DejaVu Sans"))
    monkeypatch.setattr(fontManager, "ttflist", list(fontManager.ttflist))
    with plt.rc_context({"font.family": ["DejaVu Sans"]}):
        yield


@pytest.mark.parametrize("title", SECTIONS)
def test_a_recipe_runs(title, files, font, tiny, checkpoints):
    (files / "checkpoints").symlink_to(checkpoints)
    (files / "FacebookAI").mkdir()
    (files / "FacebookAI/roberta-base").symlink_to(checkpoints / "checkpoint-500")
    blocks = re.findall(r"(?s)```(\w+)\n(.*?)```", re.sub(MODELS, tiny, SECTIONS[title]))
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, {})
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line)
            assert program == "bert-geometry" and main(arguments) == 0
            if arguments[0] == "compare":
                assert pd.read_csv(Path(arguments[-1], "scores.csv")).value.between(0, 100).all()
            if arguments[0] == "report":
                assert (files / "outputs/pilot/report/13_your_own_data.html").exists()
                assert [path.name for path in files.glob("outputs/*")] == ["pilot"]
                assert set(pd.read_csv("outputs/pilot/tables/own_by_layer.csv").task) == {"senses"}


def test_the_tutorials_python_runs(files, plain, capsys):
    import torch
    from transformers import BertConfig, BertModel

    torch.manual_seed(0)
    config = BertConfig(hidden_size=16, num_hidden_layers=12, num_attention_heads=2, intermediate_size=16)
    for part in BertModel(config), plain[1]:
        part.save_pretrained("google-bert/bert-base-uncased")
    blocks = re.findall(r"(?s)```python\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"))
    exec("\n".join(blocks).replace('"ptb"', '"my-treebank.conllu"'), {})
    assert re.fullmatch(r"\(2, 2, 16\)\nUUAS [\d.]+ \[.+\], a gain of .+ points\n", capsys.readouterr().out)
    assert (files / "layers.png").exists()
