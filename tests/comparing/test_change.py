from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import zscore

from helpers.cli import main
from helpers.corpora import read_uses
from helpers.tasks import usage_change
from helpers.tasks.change import group_change, use_vectors


def excess(first, second):
    return cdist(first, second, "cosine").mean() - (pdist(first, "cosine").mean() + pdist(second, "cosine").mean()) / 2


def test_the_score_and_the_test_match_a_count_of_every_split(rng):
    vectors, later = rng.normal(size=(9, 5)) + 0.8 * (np.arange(9) > 3)[:, None], np.arange(9) > 3
    found = group_change(vectors, later, np.arange(9), permutations=9999, seed=0)
    assert found["value"] == pytest.approx(cdist(vectors[:4], vectors[4:], "cosine").mean(), abs=1e-6)
    assert found["excess"] == pytest.approx(excess(vectors[:4], vectors[4:]), abs=1e-6)
    splits = [np.isin(range(9), chosen) for chosen in combinations(range(9), 5)]
    exact = np.mean([excess(vectors[~each], vectors[each]) >= found["excess"] - 1e-6 for each in splits])
    assert found["p"] == pytest.approx(exact, abs=0.015)


def test_copies_of_a_use_add_no_certainty(rng):
    vectors, later = rng.normal(size=(12, 5)), np.arange(12) > 5
    once = group_change(vectors, later, np.arange(12), permutations=999, seed=0)
    copied = group_change(vectors.repeat(4, 0), later.repeat(4), np.arange(12).repeat(4), permutations=999, seed=0)
    assert copied == pytest.approx(once)


def simulated(rng, documents, shares=(0.3, 0.3), sizes=(5, 5)):
    """Vectors, groups and documents. A document has its own topic and sense; `shares` are those of the second sense."""
    second = np.repeat([False, True], documents)
    senses = (rng.random(len(second)) < np.where(second, shares[1], shares[0])).astype(int)
    topics = np.eye(8)[senses] + rng.normal(scale=0.15, size=(len(second), 8))
    lengths = np.ceil(np.where(second, sizes[1], sizes[0]) * rng.lognormal(-0.5, 0.8, len(second))).astype(int)
    units = np.repeat(np.arange(len(second)), lengths)
    return topics[units] + rng.normal(scale=0.2, size=(len(units), 8)), second[units], units


@pytest.mark.parametrize(("documents", "sizes"), [((10, 10), (5, 5)), ((6, 30), (10, 1))], ids=["alike", "unlike"])
def test_without_change_there_are_few_false_alarms(documents, sizes):
    rng = np.random.default_rng(0)
    found = [group_change(*simulated(rng, documents, sizes=sizes), permutations=99, seed=run) for run in range(500)]
    assert np.mean([each["p"] < 0.05 for each in found]) <= 0.07


def test_a_known_change_is_covered_and_found():
    rng, shares = np.random.default_rng(0), (0.3, 0.7)
    vectors, second, _ = simulated(rng, (3000, 3000), shares, (0.1, 0.1))
    truth = cdist(vectors[~second], vectors[second], "cosine").mean()
    found = [group_change(*simulated(rng, (10, 10), shares), permutations=1, seed=0) for _ in range(300)]
    assert np.mean([each["low"] < truth < each["high"] for each in found]) >= 0.93
    assert group_change(*simulated(rng, (30, 30), (0.1, 0.9)), permutations=999, seed=0)["p"] < 0.01


def test_vectors_are_standardised_by_the_sentences_other_words(encoder):
    texts = ["We sat on the bank", "The bank lent us money", "x " * 400 + "bank" + " y" * 400]
    starts = np.array([text.index("bank") for text in texts])
    uses = pd.DataFrame({"sentence": texts, "start": starts, "stop": starts + 4, "word": "bank"})
    first, second = (encoder.embed([text.split()], layers=[2])[0] for text in texts[:2])
    others = np.vstack([first[1:4], second[2:]])
    expected = (np.stack([first[4], second[1]]) - others.mean(axis=0)) / others.std(axis=0)
    np.testing.assert_allclose(use_vectors(encoder, uses[:2]), expected, atol=1e-2)
    further = uses.assign(sentence=[*texts[:2], "z " * 300 + texts[2][600:]])  # beyond what the model reads
    np.testing.assert_allclose(use_vectors(encoder, further), use_vectors(encoder, uses), atol=1e-4)


def test_the_uses_of_many_words_are_standardised_by_their_own_statistics(encoder):
    words = ["dog", "cat", "king", "bird", "tree", "road", "ship", "hand", "door", "hill"]
    uses = pd.DataFrame({"sentence": [f"the {word} fell" for word in words], "start": 4, "word": words})
    vectors = encoder.embed([text.split() for text in uses.sentence], layers=[2])[0, 1::3]
    found = use_vectors(encoder, uses.assign(stop=4 + uses.word.str.len()))
    np.testing.assert_allclose(found, zscore(vectors), atol=1e-2)


def test_a_usage_graph_is_scored_word_by_word(files, encoder):
    table = pd.read_csv("uses/bank_nn/uses.csv", sep="\t")
    mixed = table.assign(lemma="same_nn", grouping=np.arange(60) // 2 % 2 + 1)
    pd.concat([table, mixed, table[:4].assign(lemma="rare_nn")]).to_csv("all.tsv", sep="\t", index=False)
    with pytest.warns(UserWarning, match="fewer than 3 sentences in a group were left out: rare_nn"):
        found = usage_change(encoder, read_uses("all.tsv"), by="grouping", independent=True, permutations=999)
    assert found.index.tolist() == ["bank_nn", "same_nn"] and found.pos.tolist() == ["nn", "nn"]
    assert found.p_adjusted.bank_nn < 0.01 and found.p.same_nn > 0.2


def test_only_documents_give_a_p_value_and_letter_case_makes_no_group(files, encoder):
    uses = read_uses("labelled.csv").assign(period=["old", "Old"] * 15 + ["NEW", "new"] * 15)
    for documents in [{}, {"document": "genre"}]:  # none, and ones that lie in both groups
        with pytest.warns(UserWarning, match="no interval or p-value: bank"):
            row = usage_change(encoder, uses, by="period", groups=["OLD", "New"], **documents).loc["bank"]
        assert row[["low", "high", "p", "p_adjusted"]].isna().all() and row.value > 0
        assert row[["first", "second", "n_first", "n_second"]].tolist() == ["old", "NEW", 30, 30]
    found = usage_change(encoder, uses.assign(document=np.arange(60) // 10), by="period")
    assert found.p.item() == pytest.approx(2 / 20, abs=0.01)  # of the splits of six documents, this and its mirror


def test_two_corpora_and_a_list_of_words(files, tiny, capsys):
    for sense, own in pd.read_csv("labelled.csv").groupby("sense"):
        Path(sense).mkdir()
        for number in range(5):
            Path(sense, f"{number}.txt").write_text("\n".join(own.sentence[number::5]))
    Path("words.txt").write_text("bank, banks\n\n")
    assert main(["change", "river", "money", "--words", "words.txt", "--model", tiny, "--out", "change.csv"]) == 0
    row = pd.read_csv("change.csv").squeeze()
    assert row[["word", "first", "n_first", "n_second"]].tolist() == ["bank", "river", 24, 30] and row.p < 0.05
    assert main(["change", "river", "money", "--words", "bank", "--language", "German!"]) == 1
    assert "German!" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--by period", "no column 'period'. It has: lemma, sense, genre"),
        ("--by lemma", "holds 'bank'. Name two of them with --groups"),
        ("--by sense --document genre --independent", "Choose one"),
        ("--by sense --independent --out labelled.csv", "--force"),
        ("--by sense --independent --out labelled.csv/change.csv", "Cannot write"),
        ("--by sense --independent --layer 99", "99"),
        ("--words bank", "two corpora and --words"),
        ("./labelled.csv --words bank", "two different corpora"),
    ],
)
def test_mistakes_are_named_before_the_model_runs(files, tiny, arguments, message, capsys, monkeypatch):
    monkeypatch.setattr("torch.nn.Module.__call__", None)
    assert main(["change", "labelled.csv", *arguments.split(), "--model", tiny]) == 1
    assert message in capsys.readouterr().err


def test_only_the_same_studys_unedited_table_is_replaced(files, tiny):
    command = ["change", "labelled.csv", "--independent", "--model", tiny, "--out", "change.csv", "--by"]
    assert main([*command, "sense"]) == main([*command, "sense"]) == 0
    assert main([*command, "genre"]) == 1
    pd.read_csv("change.csv").assign(notes="mine").to_csv("change.csv", index=False)
    assert main([*command, "sense"]) == 1 and "notes" in pd.read_csv("change.csv")
    with pytest.warns(UserWarning, match="Moved"):
        assert main([*command, "genre", "--force"]) == 0
