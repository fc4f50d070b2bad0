"""Encodings, folders, and the formats that are not read."""

import gzip
import io
import json
import lzma
import zipfile

import pytest

from helpers import read_text
from helpers.corpora import files


@pytest.mark.parametrize(
    ("encoding", "sentences"),
    [
        ("iso8859-2", ["Zamek stoi na wzgórzu.", "Żółta łódź płynie wolno, a źdźbło trawy drży."]),
        ("cp1250", ["Příliš žluťoučký kůň běžel přes řeku.", "Děti šly večer domů."]),
        ("cp1252", ["Das Haus ist „groß“ und schön.", "Wir müssen über die Brücke gehen."]),
        ("cp1252", ["It cost £5 at the café.", "That’s naïve."]),
        ("cp1252", ["It cost £5."]),
        ("cp1257", ["Mes sėdėjome ant upės kranto.", "Paskui pradėjo lyti ir grįžome į namus."]),
        ("cp1251", ["Мы сидели на берегу реки.", "Потом пошёл дождь."]),
        ("cp1253", ["Καθίσαμε στην όχθη του ποταμού.", "Μετά άρχισε να βρέχει."]),
        ("shift_jis", ["今日は銀行に行きます。", "明日は雨が降るでしょう。"]),
        ("gbk", ["他在银行工作了很多年。", "我们明天去北京看朋友。"]),
    ],
)
def test_an_older_encoding_is_read_and_named(put, read, encoding, sentences):
    content = " ".join(sentences).encode(encoding)
    found, said = read(put("a.txt", content))
    assert found == sentences
    assert content.decode(said.removeprefix("These files were read as ").split()[0]) == " ".join(sentences)
    assert read(put("a.txt", content), encoding=encoding) == (sentences, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_needs_no_remark(put, read, encoding):
    assert read(put("a.txt", "The café is open.".encode(encoding))) == (["The café is open."], "")


@pytest.mark.parametrize("line", ["Add 1+AGE-2 to it.", "Type ~{<:Ky~} there.", "BM stands for it.", "MZ came late."])
def test_ascii_is_never_taken_for_anything_else(put, read, line):
    assert read(put("a.txt", line)) == ([line], "")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(put, read, encoding):
    last = "The café’s “naïve” señor paid £5."
    assert read(put("a.txt", ("It rained all day.\n" * 15_000 + last).encode(encoding)))[0][-1] == last


def test_beyond_the_sample_utf8_is_read_and_anything_else_is_named(put, read, monkeypatch):
    monkeypatch.setattr(files, "SAMPLE_BYTES", 64)
    text = "It rained all day.\n" * 9 + "The café shut."
    assert read(put("a.txt", text))[0][-1] == "The café shut."
    assert read(put("a.txt", text.encode("cp1252")))[1].endswith("a.txt, line 10.")


def test_many_files_and_a_stream_that_is_dropped_get_one_remark(put, read):
    for number in range(8):
        path = put(f"{number}.csv", "text\nWir müssen über die Brücke gehen.\n".encode("cp1252"))
    assert read(path.parent)[1].endswith("4.csv; and 3 more.")
    with pytest.warns(UserWarning, match="These files were read as"):
        next(read_text(path))


def test_a_folders_other_files_are_left_out_and_named(put, read):
    about = ["README.md", "LICENSE", "metadata.json", "not-to-release/c.txt", "b/readme.txt"]
    for name in [*about, "d.docx", ".git/HEAD", "~$e.xlsx"]:
        put(name, "Not this.")
    put("b/licensed_pubs.txt.xz", lzma.compress(b"Two."))
    folder = put("a.txt", "One.").parent
    found, said = read(folder)
    assert found == ["One.", "Two."]
    were_read, _, left_out = said.partition("left out")
    assert "a.txt; b/licensed_pubs.txt.xz" in were_read
    assert all(name.removesuffix("/c.txt") in left_out for name in [*about, "d.docx", ".git", "~$e.xlsx"])
    assert read(folder / "README.md") == (["Not this."], "")


def test_a_folder_with_nothing_to_read_says_what_it_holds(put):
    with pytest.raises(ValueError, match=r"no text files.*other formats were left out: a\.docx"):
        read_text(put("a.docx", "").parent)


def zipped(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, "<text>Hello.</text>")
    return file.getvalue()


CUE = "00:00:01,000 --> 00:00:02,000\nHello.\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.srt", f"1\n{CUE}", "its suffix.*pandoc"),
        ("a.txt", f"\n1\n{CUE}", "its start"),
        ("a", f"WEBVTT\n\n{CUE}", "WEBVTT"),
        ("a.SRT.gz", gzip.compress(CUE.encode(), mtime=0), "its suffix"),
        ("a.docx", zipped("word/document.xml"), r"its suffix.*\.txt"),
        ("a.txt", zipped("word/document.xml"), r"wordprocessingml.*\.txt"),
        ("a.pdf", "%PDF-1.4\n", "pdftotext"),
        ("a.txt", r"{\rtf1\ansi Hello.}", "rtf.*pandoc"),
        ("a.php", "<!DOCTYPE html>\n<p>Hello.</p>", "DOCTYPE"),
        ("a.xml", "<text>Hello.</text>", "its suffix"),
        ("a.txt", "# sent_id = 1\n1\tHello", "sent_id.*read_treebank"),
        ("a.tar.gz", b"", "Unpack"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_refused_with_the_way_out(put, read, name, content, message):
    with pytest.raises(ValueError, match=f"{name} is .*{message}"):
        read(put(name, content))


RECORDS = [{"id": "7", "text": "A ferry carries people.\nSome carry cars."}, {"id": "8", "text": "Fog is a cloud."}]


@pytest.mark.parametrize("name", ["wiki_00", "a.txt"])
@pytest.mark.parametrize(
    "content",
    [
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS, indent=2),
        "id\ttext\n7\tA ferry carries people. Some carry cars.\n8\tFog is a cloud.\n",
    ],
)
def test_a_table_under_another_name_is_not_read_as_prose(put, read, name, content):
    assert read(put(name, content)) == (["A ferry carries people.", "Some carry cars.", "Fog is a cloud."], "")


@pytest.mark.parametrize("line", ["[Applause] We begin.", "{Aside} We begin.", "Mind, body, soul", "1"])
def test_prose_that_starts_oddly_is_still_prose(put, read, line):
    assert read(put("a.en", line)) == ([line], "")


@pytest.mark.parametrize(
    ("declared", "encoding"), [("ISO-8859-2", "iso8859-2"), ("ISO-8859-1", "utf-8"), ("UTF-8", "utf-16")]
)
@pytest.mark.filterwarnings("ignore:These files were read as")
def test_xml_is_read_in_its_declared_encoding_unless_it_was_saved_in_another(put, declared, encoding):
    text = f'<?xml version="1.0" encoding="{declared}"?>\n<w>łza</w>'
    assert files.read_xml(put("a.xml", text.encode(encoding))).text == "łza"
