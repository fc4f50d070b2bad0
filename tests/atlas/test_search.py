import pytest

from helpers.corpora import SentenceIndex, index


def search(tmp_path, text, word, name="own.csv", label=None, **options):
    (tmp_path / name).write_text(text, "utf-8")
    return SentenceIndex(tmp_path / name, label=label).search(word, sources=True, **options)


def keywords(uses):
    return [use.sentence[use.start : use.stop] for use in uses.itertuples()]


def test_several_forms_share_a_search_and_a_sentence_counts_once(tmp_path):
    uses = search(tmp_path, "A bank shut. Banks fail. Two banks and a bank. A banker.", ["bank", "banks"], "a.txt")
    assert keywords(uses) == ["bank", "Banks", "banks"] and set(uses.source) == {"a.txt"} and not uses.attrs["notes"]


def test_a_sentence_keeps_its_row_and_that_row_s_cells(tmp_path):
    uses = search(
        tmp_path, 'id,text,start,label\n007,Rain. The bank gave.,May,a\n8,"No.",June,b\n9,A bank.,,c\n', "bank"
    )
    assert uses.drop(columns=["start", "stop", "label"]).to_dict("list") == {
        "sentence": ["A bank.", "The bank gave."],
        "source": ["own.csv, line 4", "own.csv, line 2"],
        "id": ["9", "007"],
        "text": ["A bank.", "Rain. The bank gave."],
        "your_start": ["", "May"],
        "your_label": ["c", "a"],
    }


@pytest.mark.filterwarnings("ignore:WikiExtractor's titles")
def test_an_article_gives_its_title_and_address(tmp_path):
    articles = [("A &amp; B", "Nothing is here at all."), ("Thames", "Its bank is steep and green.")]
    text = "".join(f'<doc id="1" url="u/{len(t)}" title="{t}">\n{t}\n\n{body}\n</doc>\n' for t, body in articles)
    assert search(tmp_path, text, ["bank", "all"], "wiki_00")[["source", "url"]].to_numpy().tolist() == [
        ["Thames", "u/6"],
        ["A & B", "u/9"],
    ]


def test_repeats_and_their_conflicting_labels_are_reported(tmp_path):
    rows = "text,kind\nA bank.,river\nMy bank.,money\na BANK.,money\nMy bank.,money\nA bank.,river\nNo.,x\nNo.,y\n"
    uses = search(tmp_path, rows, "bank", label="kind")
    assert uses.label.tolist() == ["river", "money"]
    assert uses.attrs["notes"][1:] == (
        "Dropped 3 repeats of these sentences.",
        "The copies of 1 sentence(s) had conflicting labels, and the first label was kept (own.csv, line 2).",
    )


@pytest.mark.filterwarnings("ignore:Rows with no text", "ignore:Skipped")
def test_rows_that_are_dropped_or_split_are_counted_and_no_folder_is_named(tmp_path):
    rows = "id,text\n1,A bank. My bank.\n2,\n3,No.\n4,Rain. The bank gave.\n5,One bank.\n6,Yes.\n"
    empty, unused, split = search(tmp_path, rows, "bank").attrs["notes"]
    assert empty == "Rows with no text were left out: own.csv, line 3."
    assert unused.startswith("Left out 2 of 5 rows") and split.startswith("Split 2 rows")
    (tmp_path / "own.csv").write_text("sentence,word,occurrence\nA bank.,bank,1\nOne bank.,bank,3\n")
    (skipped,) = SentenceIndex(tmp_path / "own.csv", skip_malformed=True).search("bank").attrs["notes"]
    assert skipped.startswith("Skipped 1 malformed row(s). The first: own.csv, line 3")


def test_a_sample_says_of_how_many_and_estimates_a_great_many(tmp_path, monkeypatch):
    text = "\n".join(f"The bank has {n} desks. Hall {n} is shut." for n in range(345))
    assert "300 of 345 " in search(tmp_path, text, "bank", "a.txt", limit=300).attrs["notes"][0]
    monkeypatch.setattr(index, "_COUNTED", 100)
    (note,) = search(tmp_path, text, "bank", "a.txt", limit=50).attrs["notes"]
    assert int(note.partition("about ")[2].split()[0]) == pytest.approx(345, rel=0.15)


def test_a_table_with_offsets_gives_the_very_words_that_it_marks(tmp_path):
    rows = "The bank by the bank was shut.,4,8,money\nThe bank by the bank was shut.,16,20,river\n"
    rows = f"sentence,start,end,sense\n{rows}Two riverbanks gave way.,9,14,river\nA bat flew.,2,5,animal\n"
    uses = search(tmp_path, rows, "bank")
    assert uses[["start", "label"]].to_numpy().tolist() == [[4, "money"], [16, "river"], [9, "river"]]
    assert uses.attrs["notes"] == ("Left out 1 of 4 rows, which mark other words, such as bat.",)
    assert len(search(tmp_path, rows, [])) == 4
    with pytest.raises(ValueError, match="commonest words are bank"):
        search(tmp_path, rows, "crane")
    with pytest.raises(ValueError, match="no column 'kind'"):
        search(tmp_path, rows, "bank", label="kind")


def test_a_word_usage_graph_is_searched_by_lemma(tmp_path):
    rows = ["lemma\tgrouping\tcontext\tindexes_target_token", "go_vb\t1\tShe went home.\t4:8", "be_vb\t2\tI am.\t2:4"]
    uses = search(tmp_path, "\n".join(rows), "go", label="grouping")
    assert (keywords(uses), uses.label.tolist()) == (["went"], ["1"])


def test_a_transcript_s_times_are_no_offsets(tmp_path):
    rows = "text,start,end\nWe walked to the bank.,0,4\nThe bank was shut by then.,4,9\nSo we left.,9,30\n"
    assert keywords(search(tmp_path, rows, "bank")) == ["bank", "bank"]


def test_an_occurrence_picks_its_word_and_a_bad_row_can_be_skipped(tmp_path):
    text = "sentence,word,occurrence\nA bank.,bank,\nThe bank by the bank.,bank,2\n"
    assert search(tmp_path, text, "bank").start.tolist() == [2, 16]
    with pytest.raises(ValueError, match="line 4"):
        search(tmp_path, text + "One bank.,bank,3\n", "bank")
    with pytest.warns(UserWarning, match="Skipped 1"):
        assert len(SentenceIndex(tmp_path / "own.csv", skip_malformed=True).search("bank")) == 2
