"""The small awkward files of tests/inputs/, each of which was once read wrongly or refused."""

import pandas as pd
import pytest

from helpers import read_text, read_treebank
from helpers.corpora import SentenceIndex, read_sense_table, read_uses
from helpers.corpora.uses import as_labels


@pytest.mark.parametrize(
    ("name", "sentences", "remark"),
    [
        (
            "bare-quotes.tsv",
            ['"Stop, she cried.', "The cart rolled on.", 'He only laughed at that."', "Nobody was hurt."],
            "",
        ),
        (
            "polish-latin2.txt",
            ["Zamek stoi na wzgórzu.", "Żółta łódź płynie wolno, a źdźbło trawy drży."],
            "These files were read as iso8859-2",
        ),
        (
            "german-cp1252.txt",
            ["Das Haus ist „groß“ und schön.", "Wir müssen über die Brücke gehen."],
            "These files were read as cp1252",
        ),
        ("hindi.txt", ["वह घर गया।", "फिर वह सो गया।"], ""),
        ("lower-case.txt", ["we sat on the bank.", "then it rained.", "nobody came."], ""),
        ("wiki_00", ["A ferry carries people.", "Some ferries carry cars.", "Fog is a low cloud."], ""),
    ],
)
def test_text(inputs, read, name, sentences, remark):
    found, said = read(inputs / name)
    assert (found, said.partition(" (")[0]) == (sentences, remark)


def test_a_headers_word_in_the_data(inputs, read):
    path = inputs / "header-word-in-data.csv"
    with pytest.raises(ValueError, match="among 'id', 'section', 'answer'"):
        read(path)
    answers = ["The bank opened early.", "The river bank was steep.", "We left at noon."]
    assert read(path, column="answer") == (answers, "")


def test_an_unquoted_comma_in_a_row_that_also_lacks_its_last_cell(inputs, read):
    with pytest.raises(ValueError, match="line 3: 'We waited' seems to go on"):
        read(inputs / "unquoted-comma.csv")


def test_marked_up_words(inputs):
    found = SentenceIndex(inputs / "marked-up.txt").search("bank")
    assert found.to_numpy().tolist() == [["She walked to the _bank_ at dawn.", 19, 23, ""]]


def test_treebanks(inputs):
    (sentence,) = read_treebank(inputs / "space-after.conllu")
    assert (len(sentence.words), sentence.words.text) == (7, "I can't go, Sam.")
    assert (sentence.lemmas[1], sentence.features[3]) == ("can", {"VerbForm": "Inf"})
    assert [sentence.heads for sentence in read_treebank(inputs / "conll-2009.conll")] == [[2, 0]]
    with pytest.raises(ValueError, match=r"no-words\.conllu, line \d: the sentence has no words"):
        read_treebank(inputs / "no-words.conllu")


def test_sense_tables(inputs):
    with pytest.warns(UserWarning, match="letter case"):
        senses = read_sense_table(inputs / "sense-case.csv").instances.sense.tolist()
    assert senses == ["bank%money", "bank%money", "bank%river"]
    corpus = read_sense_table(inputs / "offsets.csv")
    assert [corpus.sentences[row].spans[word] for row, word in corpus.targets] == [(4, 8), (16, 20), (9, 14)]


def marked(uses):
    return [use.sentence[use.start : use.stop] for use in uses.itertuples()]


@pytest.mark.filterwarnings("ignore:A title above the header")
@pytest.mark.parametrize("options", [{}, {"sentence_column": "KWIC"}])
def test_a_concordance(inputs, options):
    uses = read_uses(inputs / "concordance.csv", **options)
    assert marked(uses) == ["bank"] * 4 and list(uses)[6:] == ["Reference", "sense"]
    assert uses.sentence[0] == "The goats climbed down the bank to drink. Then it rained"
    assert sorted(SentenceIndex(inputs / "concordance.csv").search("bank").label) == ["money"] * 2 + ["river"] * 2


def test_a_usage_graph_in_tsv(inputs):
    assert marked(read_uses(inputs / "usage-graph-tsv")) == ["mouse"] * 6


def test_the_first_of_two_spans_counts(inputs):
    with pytest.warns(UserWarning, match="first of several spans"):
        uses = read_uses(inputs / "two-spans.tsv")
    assert (marked(uses), uses.start.tolist()) == (["seal", "seal", "seals"], [2, 4, 4])


@pytest.mark.parametrize("missing", ["NA", "#N/A", ""])
def test_a_missing_label_is_no_sense(inputs, put, missing):
    path = put("a.csv", (inputs / "from-r.csv").read_text().replace("NA", missing))
    with pytest.warns(UserWarning, match=r"4 row\(s\) without a label.*line 10"):
        assert read_sense_table(path).instances.sense.value_counts().to_dict() == {"bat%animal": 4, "bat%club": 4}
    assert SentenceIndex(path, label="sense").search("bat").label.value_counts()[""] == 4


def test_groups_that_differ_in_letter_case_are_one():
    assert as_labels(["old", "Old ", "new", "New", "NA", None]).tolist() == ["old", "old", "new", "new", "", ""]


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("extra", [{}, {"lemma": "bank"}, {"lemma": "bank_nn"}])
@pytest.mark.parametrize("name", ["offsets-from-one.csv", "word-numbers-as-offsets.csv"])
def test_offsets_that_count_in_another_way_are_refused(inputs, put, name, extra, skip):
    path = put(name, pd.read_csv(inputs / name).assign(**extra).to_csv(index=False))
    with pytest.raises(ValueError, match=r"line 2: .*count characters from 0, and the end is exclusive.*3 of the 3"):
        read_sense_table(path, skip_malformed=skip)


@pytest.mark.parametrize("extra", [{}, {"lemma": "bank"}, {"word": "bank"}])
def test_offsets_in_utf16_are_named_and_offsets_in_characters_are_read(inputs, put, extra):
    table = pd.read_csv(inputs / "emoji-offsets.csv").assign(**extra)
    with pytest.raises(ValueError, match=r"line 3: .*'gets', but 'bank' if counted in UTF-16"):
        read_uses(put("a.csv", table.to_csv(index=False)))
    table.loc[1, ["start", "end"]] = 11, 15
    assert marked(read_uses(put("a.csv", table.to_csv(index=False)))) == ["bank", "bank"]


def test_a_full_stop_is_no_second_root(inputs):
    with pytest.warns(UserWarning, match="second root"):
        sentences = read_treebank(inputs / "full-stop-on-root.conllu")
    assert [sentence.heads for sentence in sentences] == [[2, 3, 0, 5, 3, 3]] * 30


def test_a_blank_token_is_no_word(inputs):
    with pytest.warns(UserWarning, match="only white space"):
        (sentence,) = read_treebank(inputs / "space-token.conllu")
    assert (sentence.words, sentence.heads, sentence.words.text) == (["Bees", "hum", "."], [2, 0, 2], "Bees  hum.")


def test_a_word_that_a_line_broke_is_joined(inputs, put):
    words = " ".join(read_text(inputs / "hyphenated.txt")).replace(",", "").split()
    assert (words.count("cast"), words.count("forecast")) == (1, 2)
    lines = "A well-known pre-\nand post-war play, well-\nknown indeed."
    (found,) = read_text(put("a.txt", lines))
    assert found == "A well-known pre- and post-war play, well-known indeed."


def test_turkish_capitals(inputs, put):
    index = SentenceIndex(inputs / "turkish.txt")
    assert [len(index.search(word)) for word in ("iş", "İş", "ışık", "Işık")] == [2, 2, 2, 2]
    with pytest.raises(ValueError, match="No sentence"):
        index.search("ış")
    rows = "İp koptu.,İp\nBir ip al.,ip\nİp uzun.,ip\nIşık yandı.,Işık\nBir ışık.,ışık\n"
    assert read_uses(put("a.csv", "sentence,word\n" + rows)).word.tolist() == ["ip"] * 3 + ["ışık"] * 2


def test_a_cut_character_is_named_and_the_rest_is_read(inputs, read):
    found, said = read(inputs / "cut-character.txt", encoding="utf-8")
    assert found[1] == "Für die Gäste gibt es süßen Tee." and found[-1].endswith("fällt müde ins Schloss.")
    assert said.endswith("cut-character.txt, line 4.")


def test_german_ordinals(inputs, read):
    path, first = inputs / "ordinals.txt", "Am 3. Mai hat die Bank im 2. Stock geschlossen."
    assert read(path, language="de") == ([first, "Wir warten."], "")
    assert SentenceIndex(path).search("Bank").sentence[0] != first
    assert SentenceIndex(path, language="de-AT").search("Bank").sentence[0] == first
    with pytest.raises(ValueError, match="a code such as"):
        read_text(path, language="German")
