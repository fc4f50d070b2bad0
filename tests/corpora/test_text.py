import bz2
import gzip
import json
import shutil
import sqlite3
import textwrap
from contextlib import closing

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import read_text
from helpers.corpora import SentenceIndex, catalogue, load_index
from helpers.corpora.catalogue import load_documents, load_pairs, read_mrpc
from helpers.corpora.text import paragraphs, split_sentences
from helpers.corpora.uses import check_uses

THREE = [
    "The café by the bank opens early.",
    "Reeds grow on the bank, close to the weir.",
    'She told the bank "no" twice.',
]


def written(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


@pytest.mark.filterwarnings("ignore:These files were read as")
@pytest.mark.parametrize("name", ["clean.txt", "excel.csv", "notepad.txt"])
def test_files_as_people_save_them(inputs, name):
    assert list(read_text(inputs / name)) == THREE


def test_every_format_and_a_folder_of_them(tmp_path):
    table = pd.DataFrame({"id": [1, 2, 3, 4], "Text": [THREE[0], None, *THREE[1:]]})
    table.to_parquet(tmp_path / "a.parquet")
    table.to_csv(tmp_path / "b.csv.gz", index=False)
    table.to_csv(tmp_path / "c.tsv", sep="\t", index=False)
    (tmp_path / "d.jsonl.bz2").write_bytes(bz2.compress(json.dumps({"text": " ".join(THREE)}).encode()))
    (tmp_path / "e.txt.gz").write_bytes(gzip.compress("\r\n".join(THREE).replace("é", "e\u0301").encode()))
    wiki = f'<doc id="1" title="A &amp; B">\nA & B\n\n{THREE[0]} {THREE[1]}\n'
    wiki += f"History.\nSee {{{{x}}}} here.\n{THREE[2]}\n</doc>"
    written(tmp_path, "wiki_00", wiki)
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\0")
    with pytest.warns(UserWarning, match=r"picture\.png.*no text.*titles, headings"):
        assert list(read_text(tmp_path)) == THREE * 6


def test_tsv_with_bare_quotes(tmp_path):
    path = written(tmp_path, "a.tsv", 'id\tsentence\n1\t"No," she said.\n2\tFine.\n')
    assert list(read_text(path)) == ['"No," she said.', "Fine."]


@pytest.mark.parametrize("width", [40, 72, 100])
def test_wrapped_paragraphs_are_joined(width):
    text = " ".join(THREE * 3)
    assert list(paragraphs(["Chapter One", "", *textwrap.wrap(text, width), "", "The end."])) == [
        "Chapter One",
        text,
        "The end.",
    ]


@pytest.mark.parametrize(
    "lines",
    [
        [
            "the bank opens early in the morning",
            "reeds grow on the bank by the weir",
            "she told the bank no twice over",
        ],
        ["The bank opens early in the morning", "Reeds grow on the bank by the weir", "She told the bank no twice."],
        [
            "the bank opens early in the day .",
            "reeds grow on the bank by the weir",
            "she said no .",
            "it rained all day .",
        ],
    ],
)
def test_one_sentence_a_line_stays_apart(lines):
    assert list(paragraphs(lines)) == lines


def test_sentence_splitting():
    expected = ["Dr. Lee paid $3.50 in the U.S. today.", '"Why?" she asked.', "我来了。", "他走了！"]
    assert list(split_sentences(" ".join(expected[:3]) + expected[3])) == expected


@given(st.lists(st.text('ab A.?"。', max_size=60), max_size=8))
def test_segmentation_loses_only_space(lines):
    found = [sentence for paragraph in paragraphs(lines) for sentence in split_sentences(paragraph)]
    assert "".join(found).replace(" ", "") == "".join(lines).replace(" ", "")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "id,words\n1,Hello there.\n", "no text column, among 'id', 'words'.*column="),
        ("a.csv", "text,sentence\na,b\n", "more than one text column"),
        ("a.csv", "id,text\n1,fine\n2,one, two\n", "line 3: the row has 3 cell"),
        ("a.csv", 'id,text\n1,"never closed\n2,b\n', "line 3"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2 is not a JSON object"),
        ("a.jsonl", '{"text": 3}', "holds 3, which"),
        ("a.parquet", "plain", "as Parquet"),
        ("a.txt.gz", "plain", r"not a .gz file"),
        ("a.txt", "\0\0\0\0binary\0\0", "not a text file"),
    ],
)
def test_faults_name_their_cause(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        list(read_text(written(tmp_path, name, text)))


def test_options_settle_what_cannot_be_told(tmp_path):
    path = written(tmp_path, "a.csv", "id,words\n1,Привет всем добрым людям.\n", "cp1251")
    with pytest.warns(UserWarning, match=r"not valid utf-8.*encoding=.*line 2"):
        list(read_text(path, column="words", encoding="utf-8"))
    assert list(read_text(path, column="Words", encoding="cp1251")) == ["Привет всем добрым людям."]
    with pytest.raises(FileNotFoundError):
        read_text(tmp_path / "absent")


def matches(index, query, **options):
    return [text[start:stop] for text, start, stop, _ in index.search(query, **options).to_numpy()]


def test_search_takes_whole_words_in_any_case_as_text(tmp_path):
    lines = [
        "Cells DIE young.",
        "cells die  young.",
        "A diet died.",
        "Die Straße ist lang.",
        'Say "NOT" or near(x).',
        "他死了。",
    ]
    index = SentenceIndex(
        written(tmp_path, "a.txt", "\n".join([*lines, "Café, cafe.", "Take, off we go to take off."]))
    )
    assert matches(index, "die") == ["DIE", "Die"]
    assert matches(index, "STRASSE") == ["Straße"]
    assert matches(index, "cafe") == ["cafe"]
    assert matches(index, "死") == ["死"]
    assert matches(index, "take off") == ["take off"]
    assert matches(index, '"not" OR NEAR(') == ['"NOT" or near(']
    for query in ("di*", "die OR diet", "'; DROP TABLE words; --"):
        with pytest.raises(ValueError, match=r"No sentence of a\.txt"):
            index.search(query)
    with pytest.raises(ValueError, match="letter or digit"):
        index.search(" ")


def test_samples_follow_the_seed(tmp_path):
    index = SentenceIndex(written(tmp_path, "a.txt", "\n".join(f"Cells die in dish {n} today." for n in range(300))))
    first, again, other = (set(index.search("die", limit=50, seed=seed).sentence) for seed in (0, 0, 1))
    assert first == again != other and len(first) == len(other) == 50
    assert len(index.search("die")) == 300


def test_index_is_built_once_and_again_when_files_change_or_it_is_damaged(tmp_path, data, monkeypatch):
    builds, real = [], SentenceIndex._build
    monkeypatch.setattr(SentenceIndex, "_build", lambda *args: builds.append(1) or real(*args))
    path = written(tmp_path, "a.csv", "text,kind\nCells die.,verb\n")
    for _ in range(2):
        assert SentenceIndex(path, label="kind").search("die").label.tolist() == ["verb"]
    written(tmp_path, "a.csv", "text,kind\nRoll a die.,noun\n")
    assert SentenceIndex(path, label="kind").search("die").label.tolist() == ["noun"]
    (stored,) = data.rglob("*.sqlite")
    stored.write_bytes(b"junk" * 100)
    assert len(SentenceIndex(path, label="kind").search("die")) == 1
    assert len(builds) == 3


def test_rte_has_all_of_nltks_pairs():
    task = load_pairs("rte")
    assert (len(task.train), len(task.dev), task.dev.label.sum()) == (567 + 400 + 3 * 800, 800, 410)


def test_mrpc_has_glues_split(downloads):
    task = read_mrpc(downloads("mrpc"))
    assert (len(task.train), len(task.dev), task.dev.label.sum()) == (3668, 408, 279)


@pytest.mark.parametrize(
    "sentences",
    [
        ["वह घर गया।", "फिर वह सो गया।"],
        ["وہ گھر گیا۔", "پھر وہ سو گیا۔"],
        ["هل وصل القطار؟", "نعم وصل."],
        ["Նա տուն գնաց։", "Հետո քնեց։"],
        ["we sat on the bank.", "then it rained.", "nobody came."],
        ["Mrs. Lee met Prof. Wu at 5 p.m. on Friday.", "It cost 3.5 million."],
    ],
)
def test_sentences_end_as_their_script_ends_them(tmp_path, sentences):
    assert list(read_text(written(tmp_path, "a.txt", " ".join(sentences)))) == sentences


def test_long_text_without_capitals_is_cut_at_its_full_stops(tmp_path):
    sentences = [f"we sat on bank {n} all day." for n in range(20_000)]
    assert list(read_text(written(tmp_path, "a.txt", " ".join(sentences)))) == sentences


def test_a_long_paragraph_of_chinese_and_a_long_quotation_are_cut_where_their_sentences_end():
    chinese = [f"他在第{n}家银行工作。" for n in range(20_000)]
    assert list(split_sentences("".join(chinese))) == chinese
    found = list(split_sentences('"' + "We sat on the bank. " * 150 + 'We left."'))
    assert len(found) > 1 and all(sentence.endswith(("bank.", 'left."')) for sentence in found)


@pytest.mark.parametrize(("unit", "gap"), [("we sat on the bank", " "), ("他在银行工作", "")])
def test_long_text_without_full_stops_is_cut_and_loses_nothing(tmp_path, unit, gap):
    text = gap.join([unit] * 20_000)
    with pytest.warns(UserWarning, match="over 2,000 characters"):
        found = list(read_text(written(tmp_path, "a.txt", text)))
    assert gap.join(found) == text and 1900 < max(map(len, found)) <= 2000


@pytest.mark.parametrize(
    ("query", "sentence", "match"),
    [
        ("bank", "She walked to the _bank_ at dawn.", "bank"),
        ("bank", "She walked to the **bank** at dawn.", "bank"),
        ("bank", "The river\u00adbank was steep, and the bank\u00ading hall was shut.", None),
        ("banking", "The bank\u00ading hall was shut.", "bank\u00ading"),
        ("می\u200cروم", "من به خانه می\u200cروم.", "می\u200cروم"),
        ("은행", "나는 은행에서 일한다.", "은행"),
        ("은행", "은행들은 문을 닫았다.", "은행"),
        ("배", "그 배우가 택배를 받았다.", None),
        ("कम", "यहाँ पानी की कमी है।", None),
        ("does", "It doesn't matter.", "does"),
        ("does", "It doesn’t matter.", "does"),
        ("doesn't", "It doesn’t matter.", "doesn’t"),
        ("doesn’t", "It DOESN'T matter.", "DOESN'T"),
    ],
)
def test_search_finds_words_under_markup_joiners_and_endings(tmp_path, query, sentence, match):
    index = SentenceIndex(written(tmp_path, "a.txt", f"{sentence}\n\nNothing else is here."))
    if match:
        assert matches(index, query) == [match]
    else:
        with pytest.raises(ValueError, match="No sentence"):
            index.search(query)


def test_each_index_says_once_what_was_left_out_even_if_it_is_already_built(tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    written(folder, "a.csv", "id,text\n1,Cells die.\n2,\n")
    written(folder, "README.md", "Do not die.")
    for _ in range(2):
        index = SentenceIndex(folder)
        with pytest.warns(UserWarning, match=r"README\.md.*no text were left out: .*line 3") as said:
            assert matches(index, "die") + matches(index, "cells") == ["die", "Cells"]
        assert len(said) == 1


def test_the_catalogues_news_is_unescaped_and_a_users_text_is_not(tmp_path, monkeypatch):
    path = written(tmp_path, "1", "Shares of &lt;ACME> rose.")
    monkeypatch.setitem(catalogue.TEXTS, "nltk", catalogue.TEXTS["nltk"]._replace(roots=lambda: [path]))
    assert SentenceIndex([path]).search("shares").sentence[0] == "Shares of &lt;ACME> rose."
    assert load_index("nltk").search("shares").sentence[0] == "Shares of <ACME> rose."
    assert list(load_documents("nltk")) == [["Shares of <ACME> rose."]]


def test_an_index_of_an_earlier_release_serves_unless_it_holds_broken_words(tmp_path, data, inputs):
    index = SentenceIndex(written(tmp_path, "a.txt", "Another bank, built anew."))
    index.search("bank")
    (stored,) = data.rglob("*.sqlite")
    with gzip.open(inputs / "index-3.sqlite.gz") as old, stored.open("wb") as file:  # of turkish.txt and clean.txt
        shutil.copyfileobj(old, file)
    assert sorted(index.search("bank", sources=True).sentence) == sorted(THREE) and len(index.search("iş")) == 2
    with closing(sqlite3.connect(stored)) as database, database:
        database.execute("UPDATE sentences SET text = 'The fore- cast.' WHERE id = 1")
    assert index.search("bank").sentence.tolist() == ["Another bank, built anew."]


def test_uses_from_running_text_name_their_documents(tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    written(folder, "a.txt", "Mice ran. A mouse hid.")
    written(folder, "b.csv", "text\nNo rat.\nThe mouse clicks.")
    with pytest.warns(UserWarning, match="no sentence of corpus: cat"):
        uses = SentenceIndex(folder).uses({"mouse": ["mouse", "mice"], "cat": ["cat"]})
    check_uses(uses)
    assert sorted(uses.document) == ["a.txt", "a.txt", "b.csv, line 3"] and set(uses.word) == {"mouse"}
