"""`parse`, and the command of that name, with a probe that is fitted here on a tiny model."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from helpers import StructuralProbe, read_treebank
from helpers.cli import main
from helpers.probes import PolarProbe
from helpers.tasks import SyntaxTask, parse


@pytest.fixture(scope="module")
def fitted(cached, treebank):
    return SyntaxTask(treebank).run(cached, layer=[1, 2], task="directions", rank=32, epochs=6, learning_rate=1e-2)


@pytest.fixture
def command(fitted, cached, tmp_path, monkeypatch, capsys):
    """Runs the command with the fitted probe. Returns its status, and what it printed on each stream."""
    monkeypatch.chdir(tmp_path)
    fitted.probe.save("probe.npz")

    def run(*arguments):
        return main(["parse", "--probe", "probe.npz", *arguments]), *capsys.readouterr()

    return run


def test_punctuation_is_a_leaf_even_where_it_would_be_the_best_head():
    probe = PolarProbe(rank=2)
    probe.matrix_, probe.directions_, probe.relations_ = np.eye(2), np.eye(2), np.array(["east", "punct"])
    line = np.array([[0, 0], [1.2, 0], [2, 0], [3, 0]])  # each word's head lies to its east
    assert probe.parse(line) == ([2, 3, 4, 0], ["east", "east", "east", "root"])
    assert probe.parse(line, ["a", ",", "b", "?!"]) == ([3, 3, 0, 3], ["east", "punct", "root", "punct"])
    assert probe.parse(line, ["a", "-", "5", "%"]) == ([3, 3, 4, 0], ["east", "east", "east", "root"])
    assert probe.parse(line, list("(...")) == ([0, 1, 1, 1], ["root", "punct", "punct", "punct"])
    north = line[:, ::-1]
    assert "punct" in probe.parse(north)[1] and "punct" not in probe.parse(north, list("abcd"))[1]


def test_it_reads_the_probes_own_layers(fitted, cached, treebank):
    sentences = [[word for word in sentence.words if word.isalpha()] for sentence in treebank.test]
    for tree, words in zip(parse(sentences, probe=fitted.probe, encoder=cached), sentences, strict=True):
        vectors = cached.embed([words], layers=[1, 2]).mean(axis=0)
        assert (tree.words, tree.heads, tree.relations) == (words, *fitted.probe.parse(vectors, words))


def test_a_text_is_cut_into_sentences_and_a_list_is_not(fitted, cached):
    def words(given):
        return [tree.words for tree in parse(given, probe=fitted.probe, encoder=cached)]

    assert words("Mr. Li won't go. Why?") == [["Mr.", "Li", "wo", "n't", "go", "."], ["Why", "?"]]
    assert words(["Go. Now.", ["New York", "won't"]]) == [["Go", ".", "Now", "."], ["New York", "won't"]]
    assert words([]) == []


def test_bad_input_is_refused_before_the_model_runs(fitted, cached, passes):
    by_hand = PolarProbe(rank=2, epochs=1).fit(np.eye(2), [[0, 1]], [["root", "obj"]])
    for sentences, probe, fault in [
        (["Hello", " "], fitted.probe, "Sentence 1, counted from 0, has no words"),
        (["I", "like", "cats"], fitted.probe, r"pass \[words\]"),
        ([["a", ""]], fitted.probe, "has a blank word"),
        ([["a"] * 1001], fitted.probe, "limit is 1,000"),
        ([["𐤠𐤡", "𐎠𐎡"]], fitted.probe, "100% of these words as unknown"),
        (["Hello"], StructuralProbe(), "names no relations.*SyntaxTask"),
        (["Hello"], by_hand, "does not say which model"),
    ]:
        with pytest.raises(ValueError, match=fault):
            parse(sentences, probe=probe, encoder=cached)
    with pytest.raises(ValueError, match=r"cannot read.*SyntaxTask.*--probe"):
        parse("Hello", probe=fitted.probe, encoder=cached.untrained())
    with pytest.raises(TypeError, match="text itself"):
        parse(Path("notes.txt"))
    assert main(["parse", "Die Katze schläft.", "--language", "de"]) == 1
    assert passes == []


def test_the_command_prints_conllu_that_reads_back(command, fitted, tmp_path):
    text = "John's dog doesn't bark (much).\n\n# 1 <b>\tis here"
    status, printed, _ = command(text)
    (tmp_path / "printed.conllu").write_text(printed, "utf-8")
    trees, expected = read_treebank("printed.conllu"), parse(text, probe=fitted.probe)  # in the command's precision
    assert status == 0 and [tree.words.text for tree in trees] == ["John's dog doesn't bark (much).", "# 1 <b> is here"]
    assert [(t.words, t.heads, t.relations, t.tags) for t in trees] == [
        (t.words, t.heads, t.relations, t.tags) for t in expected
    ]
    rows = [line.split("\t") for line in printed.splitlines() if line[:1].isdigit()]
    assert {len(row) for row in rows} == {10} and {row[3] for row in rows} == {"X", "PUNCT"}
    assert [row[9] for row in rows[:3]] == ["SpaceAfter=No", "_", "_"]

    (tmp_path / "my text.txt").write_text(text, "utf-16")
    assert command("my text.txt", "--out", "out.conllu")[0] == 0
    assert (tmp_path / "out.conllu").read_text("utf-8") == printed


def test_out_replaces_only_its_own_file_of_the_same_text(command, tmp_path, passes):
    assert command("Birds sing.", "--out", "a.conllu")[0] == command("Birds sing.", "--out", "a.conllu")[0] == 0
    (tmp_path / "mine.png").write_text("mine")
    passes.clear()
    assert "differs in its text" in command("Dogs bark.", "--out", "a.conllu")[2]
    assert "not on record" in command("Dogs bark.", "--out", "mine.png")[2]
    assert passes == [] and "Birds" in (tmp_path / "a.conllu").read_text()
    with pytest.warns(UserWarning, match="Moved"):
        assert command("Dogs bark.", "--out", "mine.png", "--force")[0] == 0
    assert (tmp_path / "mine.png").read_bytes().startswith(b"\x89PNG")
    assert [file.read_text() for file in tmp_path.glob(".bert-geometry/replaced/*/mine.png")] == ["mine"]


def test_a_picture_keeps_text_as_text(command, tmp_path):
    assert command("It costs $5 --> <script> $6.", "--out", "tree.svg")[0] == 0
    assert not [part for part in ElementTree.parse(tmp_path / "tree.svg").iter() if part.tag.endswith("script")]


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (["my notes.txt"], "no file or folder my notes.txt"),
        (["texts/"], "no file or folder texts/"),
        (["data/notes"], "no file or folder data/notes"),
        (["notes.rtf"], "no file or folder notes.rtf"),
        (["-"], "no file or folder -"),
        ([""], "no sentence to parse"),
        (["Hello", "--out", "tree.docx"], "must end in .conllu"),
        (["It rains. " * 21, "--out", "tree.png"], "A picture holds at most 20 sentences"),
        (["Hello", "--probe", "absent.npz"], "absent.npz"),
    ],
)
def test_the_command_refuses_in_one_line(command, passes, arguments, fault):
    status, printed, error = command(*arguments)
    assert (status, printed, passes) == (1, "", []) and fault in error and error.count("\n") == 1
