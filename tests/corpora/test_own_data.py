"""Labelled tables, and languages other than English."""

import pandas as pd
import pytest
from transformers import AutoTokenizer

from helpers import get_profile, read_text, split_words
from helpers.atlas.build import contexts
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
        ("a die or a die,die,x,", "occurs 2 times. Say which .* in a column called occurrence"),
        ("a die,die,x,0", "not a number from 1 to 1"),
        ("he died,die,x,", "does not hold 'die'"),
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
    assert contexts(SentenceIndex(tmp_path / "a.txt").search("ธนาคาร")) == [(["ฉันไป", "ธนาคาร", "วันนี้"], 1, 2)]


@pytest.mark.parametrize("name", ["FacebookAI/xlm-roberta-base", "openai-community/gpt2"])
def test_unspaced_text_reaches_the_model_without_spaces(name):
    tokenizer, text = AutoTokenizer.from_pretrained(name), "今日は銀行に行く。 Yes"
    ((ids, _),) = Aligner(tokenizer, 512).split([split_words(text)])
    assert tokenizer.decode(ids) == text


def test_wikipedias_leftover_tags_are_dropped(tmp_path):
    (tmp_path / "a").write_text('<doc id="1" title="A">\nThe first line<br>The next<ref> of <b> them\n</doc>')
    assert list(read_text(tmp_path / "a")) == ["The first line", "The next of <b> them"]


def uses(corpus):
    """Each labelled use as the text before it, its own text, and its sense."""
    rows = corpus.instances.itertuples()
    found = [(corpus.sentences[row.sentence], row.word, row.sense) for row in rows]
    return [(w.text[: w.spans[at][0]], w.text[slice(*w.spans[at])], sense) for w, at, sense in found]


def test_labels_that_differ_in_case_or_space_are_one_sense(tmp_path):
    path = table(tmp_path, "A bank.,bank,Money,\nMy bank.,Bank, money ,\nIts bank.,bank,river,\nA die.,die,MONEY,\n")
    with pytest.warns(UserWarning, match="letter case were merged: .*line 3"):
        senses = read_sense_table(path).instances.sense.tolist()
    assert senses == ["bank%Money", "bank%Money", "bank%river", "die%MONEY"]


def spans_table(tmp_path, rows, columns=("sentence", "start", "end", "sense")):
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


def test_offsets_count_the_characters_as_they_were_written(tmp_path):
    twice, untidy = "The bank by the bank was shut.", " Cafe\u0301  😀 on\r\nthe bank, too."
    at = untidy.index("bank")
    rows = [
        (twice, 4, 8, "a"),
        (twice, 16, 20, "b"),
        ("Two riverbanks gave way.", 9, 14, "b"),
        (untidy, at, at + 4, "b"),
    ]
    assert uses(read_sense_table(spans_table(tmp_path, rows))) == [
        ("The ", "bank", "bank%a"),
        ("The bank by the ", "bank", "bank%b"),
        ("Two river", "banks", "banks%b"),
        ("Café 😀 on the ", "bank", "bank%b"),
    ]


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        (5, 9, "are 'ank ', not a word"),
        (4, 99, "not a span"),
        (8, 4, "not a span"),
        (-4, 8, "not a span"),
        (4, None, "not a span"),
    ],
)
def test_offsets_that_mark_no_word_are_refused(tmp_path, start, end, message):
    with pytest.raises(ValueError, match=f"line 2: .*{message}.*end is exclusive"):
        read_sense_table(spans_table(tmp_path, [("The bank shut.", start, end, "a")]))


def test_inclusive_ends_are_refused(tmp_path):
    with pytest.raises(ValueError, match="'ban', not a word"):
        read_sense_table(spans_table(tmp_path, [("The bank shut.", 4, 7, "a"), ("A bank.", 2, 5, "a")]))


def test_offsets_beside_a_word_must_agree_with_it(tmp_path):
    columns, good = ("sentence", "word", "start", "end", "sense"), ("A bank, a Bank.", "bank", 10, 14, "a")
    assert uses(read_sense_table(spans_table(tmp_path, [good], columns))) == [("A bank, a ", "Bank", "bank%a")]
    with pytest.raises(ValueError, match=r"line 3: characters 0 to 3 are 'The', not 'bank'"):
        read_sense_table(spans_table(tmp_path, [good, ("The bank.", "bank", 0, 3, "a")], columns))
    with pytest.raises(ValueError, match="such as times, rename them"):
        read_sense_table(spans_table(tmp_path, [("The bank.", "bank", 0.25, 1.5, "a")], columns))


def test_the_model_reads_a_tables_own_text_and_pools_the_pieces_of_a_span(tmp_path, encoder, plain):
    text, (model, tokenizer) = "Two riverbanks can't give way.", plain
    corpus = read_sense_table(spans_table(tmp_path, [(text, 9, 14, "river")]))
    pieces = tokenizer(text, return_tensors="pt")
    overlap = [at for at, (start, end) in enumerate(pieces.encodings[0].offsets) if start < 14 and end > 9]
    expected = model(**pieces).last_hidden_state[0, overlap].mean(0)
    found = encoder.embed(corpus.sentences, targets=corpus.targets, layers=[2])[0, 0]
    assert found == pytest.approx(expected.numpy(), abs=1e-4)
