"""Labelled tables, and languages other than English."""

import pandas as pd
import pytest
from transformers import AutoTokenizer

from helpers import get_profile, read_text, split_words
from helpers.atlas.build import _contexts
from helpers.corpora import SentenceIndex, load_treebank, read_sense_table
from helpers.models.alignment import Aligner
from helpers.sentences import ParsedSentence

HEADER = "sentence,word,sense,occurrence\n"


def table(tmp_path, rows):
    (tmp_path / "a.csv").write_text(HEADER + rows, encoding="utf-8")
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("sentence", "word", "words", "place"),
    [
        ("Banks bank here.", "BANK", ["Banks", "bank", "here", "."], 1),
        ("Planes take  off.", "take off", ["Planes", "take off", "."], 1),
        ("他在银行工作", "银行", ["他", "在", "银行", "工", "作"], 2),
        ("ฉันไปธนาคารวันนี้", "ธนาคาร", ["ฉันไป", "ธนาคาร", "วันนี้"], 1),
        ("나는 은행에 간다", "은행", ["나는", "은행", "에", "간다"], 1),
    ],
)
def test_the_labelled_word_is_found_and_stays_whole(tmp_path, sentence, word, words, place):
    found = read_sense_table(table(tmp_path, f"{sentence},{word},x,\n"))
    assert (found.sentences, found.targets.tolist()) == ([words], [[0, place]])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a die or a die,die,x,", "occurs 2 times; say which in a column called occurrence"),
        ("a die,die,x,0", "not a number from 1 to 1"),
        ("he died,die,x,", "does not hold 'die'"),
        ("a die,die,,", "the sense is empty"),
    ],
)
def test_a_faulty_row_is_located_and_skipped_only_on_request(tmp_path, row, message):
    path = table(tmp_path, f"a die,die,x,1.0\n{row}\n")
    with pytest.raises(ValueError, match=rf"a\.csv, line 3: .*{message}"):
        read_sense_table(path)
    with pytest.warns(UserWarning, match="Skipped 1 "):
        assert len(read_sense_table(path, skip_malformed=True).instances) == 1


def test_parquet_with_numbers_and_other_column_names(tmp_path):
    rows = {"sentence": ["a die", "die or die"], "target": "die", "sense": [0, 1], "occurrence": [None, 2]}
    pd.DataFrame(rows).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match=r"no word column.*word_column="):
        read_sense_table(tmp_path / "a.parquet")
    found = read_sense_table(tmp_path / "a.parquet", word_column="target").instances
    assert (found.sense.tolist(), found.word.tolist()) == (["die%0", "die%1"], [1, 2])


def test_punctuation_needs_no_english_tags():
    words, tags = ["Ja", ",", "。", "%", "'", ":)"], ["PTKANT", "$,", "PU", "NN", "POS", "SYM"]
    assert ParsedSentence(words, [0] * 6, ["x"] * 6, tags, "").punctuation == [False, True, True, False, False, False]


def test_a_treebanks_own_split_is_kept():
    trees = load_treebank("udt:de", get_profile("paper"))
    assert (len(trees.dev), len(trees.test)) == (800, 1000)  # the blank lines in its files


def test_thai_is_searched_inside_a_run_of_letters(tmp_path):
    (tmp_path / "a.txt").write_text("ฉันไปธนาคารวันนี้\n\nไม่มี", encoding="utf-8")
    assert _contexts(SentenceIndex(tmp_path / "a.txt").search("ธนาคาร")) == [(["ฉันไป", "ธนาคาร", "วันนี้"], 1, 2)]


@pytest.mark.parametrize("name", ["FacebookAI/xlm-roberta-base", "openai-community/gpt2"])
def test_unspaced_text_reaches_the_model_without_spaces(name):
    tokenizer, text = AutoTokenizer.from_pretrained(name), "今日は銀行に行く。 Yes"
    ((ids, _),) = Aligner(tokenizer, 512).split([split_words(text)])
    assert tokenizer.decode(ids) == text


def test_wikipedias_leftover_tags_are_dropped(tmp_path):
    (tmp_path / "a").write_text('<doc id="1" title="A">\nThe first line<br>The next<ref> of <b> them\n</doc>')
    assert list(read_text(tmp_path / "a")) == ["The first line", "The next of <b> them"]
