"""A table is read rightly, or refused with the cause."""

import csv
import io
import json
import zipfile
from xml.sax.saxutils import escape

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from helpers.corpora import SentenceIndex, read_sense_table, read_uses
from helpers.corpora.tables import read_table, write_table

TWO = ["The bank opened early.", "We left at noon."]


@pytest.mark.parametrize(
    ("table", "names"),
    [
        ("id,section,answer\n1,intro,It opened.\n2,body,It was steep.\n3,end,We left.", "'id', 'section', 'answer'"),
        ("section;answer\nintro;yes\nbody;no\nend;yes", "'section', 'answer'"),
        ("Survey\n\nsection,answer\nintro,yes\ncontent,no\nend,yes", "'section', 'answer'"),
        (",answer\n0,yes\n1,text\n2,no", "'', 'answer'"),
        ("id,kind,answer\n\n1,intro,yes\n\n2,body,no\n\n3,end,yes", "'id', 'kind', 'answer'"),
        ("answer\nyes\ntext\nno", "'answer'"),
    ],
)
def test_a_data_row_is_never_the_header(put, read, table, names):
    with pytest.raises(ValueError, match=f"no text column, among {names}"):
        read(put("a.csv", table))
    assert len(read(put("a.csv", table), column="answer")[0]) == 3


@pytest.mark.parametrize("table", ["1,body,Yes\n2,end,No\n", "It opened.,body\nWe left.,end\n"])
def test_a_table_without_a_header_is_refused(put, read, table):
    with pytest.raises(ValueError, match="seems to have no header"):
        read(put("a.csv", table))


def test_a_row_that_names_several_columns_is_the_header(put):
    with pytest.warns(UserWarning, match="A title above the header"):
        found = read_sense_table(put("a.csv", "Use,Word,Label\nsentence,word,sense\nA bank.,bank,river\n"))
    assert found.instances.sense.tolist() == ["bank%river"]


@pytest.mark.parametrize(
    ("name", "table", "remark"),
    [
        ("a.txt", "1\tIt opened.\n2\tWe left.\n", "have tabs but were read as prose"),
        ("a.csv", "id,text\n", "a header and no rows"),
    ],
)
def test_a_doubtful_file_is_named(put, read, name, table, remark):
    assert remark in read(put(name, table))[1]


@pytest.mark.parametrize(
    "above",
    ["Notes\n", "Sentences\n", "Notes, May\n", "Notes,\n,\n", "By,Sam\nOn,Monday\n\n", "# a,b,c\n", "sep=,\n"],
)
def test_a_title_is_left_out_with_a_remark(put, read, above):
    found, said = read(put("a.csv", f"{above}id,text\n1,{TWO[0]}\n2,{TWO[1]}\n"))
    assert found == TWO and f"above line {above.count('\n') + 1}" in said


@pytest.mark.parametrize(
    "table",
    [
        f'id,"Your\nname",text\n1,Al,{TWO[0]}\n2,Bo,{TWO[1]}',
        f'id, text, n\n1, "{TWO[0]}", 3\n2, {TWO[1]}, 4',
        f"id,text,n\n1,{TWO[0]}, 3\n2,{TWO[1]}, 4",
        f"0,text,Say why.\n1,{TWO[0]},a\n2,{TWO[1]},b",
        f"text,0,1\n{TWO[0]},0.5,0.1\n{TWO[1]},0.2,0.3",
    ],
)
def test_odd_headers(put, read, table):
    assert read(put("a.csv", table)) == (TWO, "")


@pytest.mark.parametrize("row", ["{n}\t{text}", "{text}\tx", "x\t{text}\t{n}"])
@pytest.mark.parametrize(
    "texts",
    [
        ['"Stop, she cried.', "The cart rolled on.", 'He only laughed at that."', "Nobody was hurt."],
        ['"Stop."', 'He said "no" twice.'],
        ['"Never closed.', "Nobody was hurt."],
    ],
)
def test_bare_quotes_between_tabs_are_text(put, read, row, texts):
    lines = [row.format(n=n, text=text) for n, text in enumerate(["text", *texts])]
    assert read(put("a.tsv", "\n".join(lines).replace("0", "id"))) == (texts, "")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id,text\n1,It was shut.\n2,We waited, then we left.", "line 3: the row has 3 cell.* under a header of 2"),
        ("text,kind\nIt was shut.,a\nAbout 10,000 came.", "line 3: 'About 10' seems to go on"),
        ("text;kind\nIt was shut.;a\nWe waited; we left.", "line 3: 'We waited' seems to go on"),
        ('"text"\n"1","It opened."\n"2","We left."', "line 2: the row has 2 cell.* under a header of 1"),
        ("id,text\n1,We waited by\nthe bank.\n2,It rained.", "line 3: the row has 1 cell.*line break"),
        ('id,text\n1,"Stop," she cried.\n2,It rained.', "line 2: a quote is out of place"),
        ('id\ttext\n1\t"Stop she\ncried.', "line 3: the row has 1 cell"),
    ],
)
def test_a_row_that_breaks_the_rules_of_csv_is_refused_with_its_line(put, read, table, message):
    with pytest.raises(ValueError, match=message):
        read(put("a.csv", table))


@pytest.mark.parametrize(
    ("table", "remark"),
    [
        ("id,text,kind\n1,It was shut.,a\n2,It rained.", "fewer cells"),
        ("id,text\n1,It was shut.\nid,text\n2,It rained.", "Repeats of the header"),
        ("id,text\n1,It was shut.\n2, \n3,It rained.", "no text"),
    ],
)
def test_a_doubtful_row_is_named(put, read, table, remark):
    path = put("a.csv", table)
    found, said = read(path)
    assert said.endswith(f": {path}, line 3.") and remark in said and "text" not in found


def test_under_a_quoted_header_no_quote_is_bare(put, read):
    assert read(put("a.tsv", '"id"\t"text"\n"1"\t"We sat\nand\tate."\n')) == (["We sat and ate."], "")


def test_under_a_quoted_header_no_text_goes_on_in_the_next_cell(put, read):
    assert read(put("a.csv", '"text","note"\n"We waited"," then left"\n')) == (["We waited"], "")


def test_under_one_name_a_comma_is_part_of_the_text(put, read):
    texts = ["We waited, then we left.", "About 10,000 came."]
    assert read(put("a.csv", "\n".join(["text", *texts]))) == (texts, "")


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.json"])
@pytest.mark.parametrize(
    ("cell", "sentences"),
    [
        ("We sat\non the bank.", ["We sat on the bank."]),
        ("We went to\r\nLondon, by\r\n\r\nthe river.", None),
        ("We met,\nSam and I.\nIt rained.", ["We met, Sam and I.", "It rained."]),
        ("It opened in\n1900. It shut.", ["It opened in 1900.", "It shut."]),
        ("他在银\n行工作。", ["他在银行工作。"]),
        ("Bring these\n- a rod\n- a net", ["Bring these", "- a rod", "- a net"]),
        ("It is old.\n\nHistory\nIt was built\nin 1900.", ["It is old.", "History", "It was built in 1900."]),
    ],
)
def test_a_line_break_in_a_cell_ends_no_sentence(put, read, name, cell, sentences):
    table = io.StringIO()
    csv.writer(table, delimiter="," if name == "a.csv" else "\t").writerows([["id", "text"], [1, cell]])
    content = json.dumps([{"text": cell}]) if name == "a.json" else table.getvalue()
    assert read(put(name, content)) == (sentences or [" ".join(cell.split())], "")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("records", [[{"id": 1, "text": text} for text in TWO], TWO])
def test_a_json_array(put, read, records, indent):
    assert read(put("a.json", json.dumps(records, indent=indent))) == (TWO, "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"text": "a"},\n{"text": ', "not a JSON array.*line 2"),
        ('[{"text": "a"}, 3]', "record 2 is not a JSON object"),
        ('{"data": [{"text": "a"}]}', "no text column, among 'data'"),
    ],
)
def test_other_json_is_refused(put, read, content, message):
    with pytest.raises(ValueError, match=message):
        read(put("a.json", content))


def test_a_lone_surrogate_is_replaced_and_its_line_is_named(put):
    path = put("a.jsonl", '{"text": "A bank \\ud83d\\ude00", "k": "a"}\n{"text": "My bank \\ud83d", "k": "\\udc00"}')
    with pytest.warns(UserWarning, match=r"surrogate.*line 2\.$"):
        found = SentenceIndex(path, label="k").search("bank")
    assert dict(zip(found.sentence, found.label, strict=True)) == {"A bank 😀": "a", "My bank \ufffd": "\ufffd"}


def workbook(**sheets):
    """An .xlsx file with the few parts that its standard demands."""
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    def links(*targets):
        each = (f'<Relationship Id="{key}" Type="{office}/{kind}" Target="{to}"/>' for key, kind, to in targets)
        return f"<Relationships>{''.join(each)}</Relationships>"

    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        book.writestr("_rels/.rels", links(("book", "officeDocument", "xl/workbook.xml")))
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{office}"><sheets>{listed}</sheets></workbook>')
        book.writestr("xl/_rels/workbook.xml.rels", links(*((n, "worksheet", f"worksheets/{n}.xml") for n in sheets)))
        for name, rows in sheets.items():
            data = "".join(f'<row r="{n}">{"".join(map(cell, row))}</row>' for n, row in enumerate(rows, 1))
            book.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>")
    return file.getvalue()


def test_every_sheet_with_the_columns_is_read(put, read):
    may = [["Field notes"], [], ["id", "Text"], [1, TWO[0]], [2, "NA"], [3, 42]]
    found, said = read(put("a.xlsx", workbook(About=[["By Sam"]], May=may, June=[["text"], [TWO[1]]], Spare=[])))
    assert found == [TWO[0], "NA", "42", TWO[1]]
    assert "sheet 'About'" in said and "sheet 'May', above row 3" in said


def test_a_spreadsheets_faults_are_located(put, read):
    with pytest.raises(ValueError, match="sheet 'A' has no text column, among 'id', 'section'"):
        read(put("a.xlsx", workbook(A=[["id", "section"], [1, "body"], [2, "end"]])))
    with pytest.raises(ValueError, match="cannot be read as a spreadsheet"):
        read(put("a.xlsx", "id,text\n"))
    rows = [[], ["sentence", "word", "sense"], ["A bank.", "bank", 1], ["A bank.", "die", 2]]
    with pytest.raises(ValueError, match="sheet 'A', row 4: the sentence does not hold"):
        read_sense_table(put("a.xlsx", workbook(A=rows)))
    assert read_sense_table(put("a.xlsx", workbook(A=rows[:3]))).instances.sense.tolist() == ["bank%1"]


def save_to_disk(put, split, texts):
    """What `datasets` writes for one split, with a shard for each row, and a cached copy from a later `map`."""
    shards = [f"data-{n:05}-of-{len(texts):05}.arrow" for n in range(len(texts))]
    for name, text in [*zip(shards, texts, strict=True), ("cache-0123456789abcdef.arrow", "A copy of a bank.")]:
        table, file = pa.table({"text": [text], "word": [text.split()[1]], "sense": [0]}), io.BytesIO()
        with pa.ipc.new_stream(file, table.schema) as stream:
            stream.write_table(table)
        put(f"{split}/{name}", file.getvalue())
    put(f"{split}/dataset_info.json", "{}")
    return put(f"{split}/state.json", json.dumps({"_data_files": [{"filename": name} for name in shards]})).parent


def test_a_saved_data_set(put, read):
    train, _ = save_to_disk(put, "train", TWO), save_to_disk(put, "test", ["It rained."])
    put("dataset_dict.json", '{"splits": ["train", "test"]}')
    assert read(train)[0] == TWO and read(train.parent)[0] == ["It rained.", *TWO]
    with pytest.warns(UserWarning, match="cache-0123"):
        assert read_sense_table(train).instances.sense.tolist() == ["bank%0", "left%0"]
    (train / "data-00001-of-00002.arrow").unlink()
    with pytest.raises(ValueError, match="lacks data-00001"):
        read(train)


CELLS = st.text("'=+-@ \t\r\n\",;a1.é\u00a0", max_size=6)


@settings(max_examples=200)
@given(st.lists(st.tuples(CELLS, st.floats(allow_nan=False)), min_size=1, max_size=4), CELLS, st.booleans())
@example([("'=1", -0.5), ("'tis", 1.0), ("-0.5", 2.0), ("'-0.5", 3.0), ("a\rb", 4.0), ("NA", 5.0)], "=a", True)
def test_what_is_written_reads_back_equal_and_no_text_is_a_formula(tmp_path_factory, rows, name, bom):
    path, table = tmp_path_factory.getbasetemp() / "written.csv", pd.DataFrame(rows, columns=[name, "number"])
    write_table(table, path, bom=bom)
    again = read_table(path)
    assert list(again) == list(table) and list(zip(again[name], map(float, again.number), strict=True)) == rows
    with path.open(encoding="utf-8-sig", newline="") as file:
        for text, _ in csv.reader(file):
            if text.lstrip().startswith(("=", "+", "-", "@")):
                float(text)  # only a number may start so
    assert pd.read_csv(path, float_precision="round_trip").number.tolist() == table.number.tolist()


def test_an_exported_table_of_uses_keeps_its_offsets(tmp_path):
    texts = ["- a bank", "=bank", "'- the bank' again", "'Tis a bank"]
    starts = [text.index("bank") for text in texts]
    write_table(pd.DataFrame({"sentence": texts, "start": starts}).eval("end = start + 4"), tmp_path / "a.csv")
    uses = read_uses(tmp_path / "a.csv")
    assert (uses.sentence.tolist(), uses.start.tolist(), set(uses.word)) == (texts, starts, {"bank"})


def test_a_table_that_an_earlier_release_exported_opens(inputs):
    path = inputs / "exported-before.csv"
    assert read_table(path).to_numpy().tolist() == [["- a bank", "4", "8", "-0.5"], ["'Tis a bank", "7", "11", "=1"]]
    assert read_uses(path).word.tolist() == ["bank", "bank"]
