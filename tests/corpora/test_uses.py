import pandas as pd
import pytest

from helpers.corpora import read_sense_table, read_uses
from helpers.corpora.uses import check_spans, has_marks

GRAPH = """lemma\tpos\tgrouping\tidentifier\tdescription\tcontext\tindexes_target_token\tindexes_target_sentence\tsense
graft_nn\tnn2\t1\ta-007\t \t" Grafts  often bear, and grafts fail.\t2:8\t0:38\tplant
graft_nn\tnn1\t1\ta-008\t \tThe graft, not that graft.\t20:25\t0:26\tplant
graft_nn\tnn1\t2\tb-001\t \tAn antigraft law.\t7:12\t0:17\tbribe
"""


def marked(uses):
    return [(use.sentence[: use.start], use.sentence[use.start : use.stop]) for use in uses.itertuples()]


def test_a_word_usage_graph_reads_as_it_is_published(tmp_path):
    (tmp_path / "uses.csv").write_text(GRAPH)
    uses = read_uses(tmp_path / "uses.csv")
    assert marked(uses) == [('" ', "Grafts"), ("The graft, not that ", "graft"), ("An anti", "graft")]
    assert uses.id.tolist() == ["a-007", "a-008", "b-001"] and set(uses.word) == {"graft_nn"}
    assert uses.source[2] == "uses.csv, line 4" and uses.grouping.tolist() == ["1", "1", "2"]
    for options in ({}, {"word_column": "lemma"}):
        words = read_sense_table(tmp_path / "uses.csv", **options).instances
        assert words.sense.tolist() == ["graft_nn%plant", "graft_nn%plant", "graft_nn%bribe"]
        assert words.your_pos.tolist() == ["nn2", "nn1", "nn1"] and set(words.pos) == {""}
    assert has_marks(tmp_path)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_other_columns_come_through_any_format(tmp_path, suffix):
    table = pd.DataFrame({"id": ["07"], "text": ["A bank."], "where": ["2:6"], "source": ["BNC"], "note": ["a, b"]})
    path = tmp_path / f"a.{suffix}"
    writers = {"csv": (table.to_csv, {"index": False}), "parquet": (table.to_parquet, {})}
    write, options = writers.get(suffix, (table.to_json, {"orient": "records", "lines": True}))
    write(path, **options)
    (use,) = read_uses(path, offsets_column="where").drop(columns="source").to_dict("records")
    ours = {"id": "07", "sentence": "A bank.", "start": 2, "stop": 6, "word": "bank"}
    assert use == ours | {"your_source": "BNC", "note": "a, b"}


def test_with_offsets_the_word_may_be_inflected(tmp_path):
    rows = "Two mice ran.,mouse,4:8\nShe ran to run.,run,4:7\nThe banks shut.,bank,4:9\nHe went.,go,3:7\n"
    (tmp_path / "a.csv").write_text("sentence,word,span\n" + rows)
    with pytest.warns(UserWarning, match="does not look like their word: .*line 5"):
        uses = read_uses(tmp_path / "a.csv")
    assert [word for _, word in marked(uses)] == ["mice", "ran", "banks", "went"]
    assert uses.word.tolist() == ["mouse", "run", "bank", "go"]


@pytest.mark.parametrize(
    ("span", "message"), [("5:8", "are 'ank', not 'bank'"), ("4:7", "are 'ban'"), ("4:40", "not a span")]
)
def test_offsets_that_miss_the_word_are_refused(tmp_path, span, message):
    (tmp_path / "a.csv").write_text(f"sentence,word,span\nA bank.,bank,2:6\nThe bank shut.,bank,{span}\n")
    with pytest.raises(ValueError, match=f"a.csv, line 3: .*{message}"):
        read_uses(tmp_path / "a.csv")


@pytest.mark.parametrize("span", ["1:5", "10:14"])
def test_offsets_into_another_text_are_refused_without_a_word_to_check_them_by(tmp_path, span):
    (tmp_path / "a.csv").write_text(f"sentence,lemma,span\nA sandbank.,bank,6:10\nThe wide bank.,bank,{span}\n")
    with pytest.raises(ValueError, match=r"a.csv, line 3: .* not a word"):
        read_uses(tmp_path / "a.csv")


def test_columns_that_only_share_a_name_with_ours_are_left_alone(tmp_path):
    (tmp_path / "a.csv").write_text("sentence,context,word,position\nA bank.,formal,bank,final\n")
    uses = read_uses(tmp_path / "a.csv")
    assert marked(uses) == [("A ", "bank")] and (uses.context[0], uses.position[0]) == ("formal", "final")
    assert not has_marks(tmp_path / "a.csv")


def test_a_row_keeps_its_number_when_others_are_skipped(tmp_path):
    (tmp_path / "a.csv").write_text("sentence,word\nA bank.,bank\nNo such word.,bank\nThe bank.,bank\n")
    with pytest.warns(UserWarning, match="Skipped 1"):
        assert read_uses(tmp_path / "a.csv", skip_malformed=True).id.tolist() == ["0", "2"]


def test_uses_from_one_document_stay_together_once_there_are_ten(tmp_path):
    table = pd.DataFrame({"sentence": [f"Bank {n}." for n in range(20)], "word": "bank", "sense": "a"})
    for documents, expected in [(10, [0, 0, 1, 1]), (5, [0, 1, 2, 3])]:
        table.assign(Doc_ID=[f"d{n * documents // 20}" for n in range(20)]).to_csv(tmp_path / "a.csv", index=False)
        assert read_uses(tmp_path / "a.csv").document.nunique() == documents
        assert pd.factorize(read_sense_table(tmp_path / "a.csv").instances.document)[0][:4].tolist() == expected


def test_a_table_made_by_hand_gets_the_same_check_of_spans():
    table = pd.DataFrame({"sentence": ["A bank.", "Two banks.", "It didn't.", "他在银行"], "start": [2, 4, 3, 2]})
    table["stop"] = [6, 8, 6, 3]
    check_spans(table)
    with pytest.raises(ValueError, match="Row 0: characters 3 to 6 are 'ank'"):
        check_spans(table.assign(start=table.start + 1))


def test_a_name_that_starts_with_a_tilde_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"no file or folder ~a\.csv"):
        read_uses("~a.csv")
    (tmp_path / "~a.csv").write_text("sentence,word\nA bank.,bank\n")
    assert len(read_uses("~a.csv")) == 1


def test_a_lemma_reveals_offsets_from_one_in_a_script_without_spaces(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("sentence,lemma,start,end\n我去银行取钱。,银行,2,4\n", "utf-8")
    assert read_uses(path).start.tolist() == [2]
    path.write_text("sentence,lemma,start,end\n我去银行取钱。,银行,3,5\n", "utf-8")
    with pytest.raises(ValueError, match="from 0"):
        read_uses(path)
