"""Each reader gives back what was written, however it was saved, and meets damage with a ValueError."""

import csv
import io
import json
import unicodedata
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import read_text, read_treebank
from helpers.corpora import penn, read_raganato, read_semcor, read_sense_table
from helpers.corpora.catalogue import read_mrpc
from helpers.corpora.semcor import read_sense_keys

WORDS = st.text("abzéüß", min_size=1, max_size=6)
SENTENCES = st.lists(st.lists(WORDS, min_size=1, max_size=8), min_size=1, max_size=5)
SAVINGS = st.tuples(
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["NFC", "NFD"]),
)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")

    def write(name, text, saving=("utf-8", "\n", "NFC")):
        encoding, ending, form = saving
        (folder / name).write_bytes(unicodedata.normalize(form, text).replace("\n", ending).encode(encoding))
        return folder / name

    return write


@given(SENTENCES, SAVINGS, st.randoms())
def test_conll(save, sentences, saving, random):
    heads = [[random.randint(1, index) if index else 0 for index in range(len(words))] for words in sentences]
    blocks = [
        "".join(f"{i}\t{w}\t_\tX\t_\t_\t{h}\tdep\t_\t_\n" for i, (w, h) in enumerate(zip(*pair, strict=True), 1))
        for pair in zip(sentences, heads, strict=True)
    ]
    found = read_treebank(save("a.conllu", "\n\n# a note\n".join(blocks), saving))
    assert ([s.words for s in found], [s.heads for s in found]) == (sentences, heads)


@given(SENTENCES, SAVINGS, st.sampled_from([" ", "\n", "\n\n  "]))
def test_brackets(save, sentences, saving, gap):
    trees = ["( S " + " ".join(f"( NN {word} )" for word in words) + " )" for words in sentences]
    assert list(penn._trees(save("a.mrg", " ".join(trees).replace(" ", gap), saving), None)) == trees


@given(SENTENCES, SAVINGS, st.sampled_from(",;\t"), st.sampled_from([str.lower, str.upper]), st.booleans())
def test_tables_and_text(save, sentences, saving, mark, case, untidy):
    texts = [f'Die, "{" ".join(words)}"; die!' for words in sentences]
    rows = [[text, "die", f"é{number}", 2] for number, text in enumerate(texts)]
    header, table = [case(name) for name in ("sentence", "word", "sense", "occurrence")], io.StringIO()
    above, below = ([["My word list"], []], [[], ["", "", "", ""]]) if untidy else ([], [])
    csv.writer(table, delimiter=mark, lineterminator="\n").writerows([*above, header, *rows, *below])
    lines = "\n".join(json.dumps(dict(zip(header, row, strict=True))) for row in rows)
    assert list(read_text(save("a.txt", "\n\n".join(texts), saving))) == texts
    for path in (save("a.csv", table.getvalue(), saving), save("a.jsonl", lines, saving)):
        assert list(read_text(path)) == texts
        found = read_sense_table(path)
        assert found.sentences == [["Die", ",", '"', *words, '"', ";", "die", "!"] for words in sentences]
        assert found.instances.word.tolist() == [len(words) + 5 for words in sentences]
        assert found.instances.sense.tolist() == [f"die%{row[2]}" for row in rows]


@given(SENTENCES, SAVINGS, st.sampled_from(["", "&", "<b>"]))
def test_sense_xml_and_keys(save, sentences, saving, odd):
    sentences = [[*words, f"é{odd}"] for words in sentences]
    rest = ["".join(f"<wf>{escape(word)}</wf>" for word in words[1:]) for words in sentences]
    heads = [words[0] for words in sentences]
    semcor = "\n".join(f'<s><wf lemma="a" lexsn="1:0">{a}</wf>{b}</s>' for a, b in zip(heads, rest, strict=True))
    unified = "\n".join(
        f'<sentence><instance id="{n}" lemma="a" pos="NOUN">{a}</instance>{b}</sentence>'
        for n, (a, b) in enumerate(zip(heads, rest, strict=True))
    )
    keys = save("a.key", "\n\n".join(f"{n} a%1:0 é%1:{n}" for n in range(len(heads))), saving)
    assert read_sense_keys(keys) == {str(n): ("a%1:0", f"é%1:{n}") for n in range(len(heads))}
    assert read_semcor(save("a.xml", f"<text>{semcor}</text>", saving)).sentences == sentences
    assert read_raganato(save("b.xml", f"<text>{unified}</text>", saving), keys).sentences == sentences


@given(SENTENCES, SAVINGS)
def test_mrpc(save, sentences, saving):
    texts = ['"' + " ".join(words) for words in sentences]
    rows = "".join(f"1\t{n}\t0\t{text}\tb\n" for n, text in enumerate(texts))
    save("msr_paraphrase_train.txt", f"header\n{rows}", saving)
    task = read_mrpc(save("dev_ids.tsv", "0\t0", saving).parent)
    assert [*task.dev["first"], *task.train["first"]] == texts


READERS = {
    "a.conllu": (read_treebank, "1\ta\t_\tX\t_\t_\t2\tdep\n2\tb\t_\tX\t_\t_\t0\troot\n"),
    "a.mrg": (lambda path: penn._trees(path, None), "(S (NN a) (VP (VB b)))"),
    "a.csv": (lambda path: [read_sense_table(path), *read_text(path)], 'sentence,word,sense\n"a, b",a,1\n'),
    "a.jsonl": (lambda path: [read_sense_table(path), *read_text(path)], '{"text": "a", "word": "a", "sense": 1}'),
    "a.txt": (read_text, '<doc id="1" title="a">\nOne two three. Four.\n</doc>'),
    "a.xml": (lambda path: [read_semcor(path)], '<c><s><wf lemma="a" lexsn="1:0">a</wf></s></c>'),
    "a.key": (read_sense_keys, "d1 a%1:0\nd2 b%2:0\n"),
}


@pytest.mark.parametrize("name", READERS)
@given(start=st.integers(0, 50), length=st.integers(0, 9), junk=st.binary(max_size=4))
def test_damage_is_read_or_refused_with_the_files_name(save, name, start, length, junk):
    read, text = READERS[name]
    path = save(name, "")
    path.write_bytes(text.encode()[:start] + junk + text.encode()[start + length :])
    try:
        list(read(path))
    except ValueError as error:
        assert name in str(error) or "SemCor" in str(error)


def test_entities_are_never_expanded_and_limits_hold(save):
    with pytest.raises(ValueError, match="entities"):
        read_semcor(save("a.xml", '<!DOCTYPE c [<!ENTITY a "aaaa">]><c><s><wf>&a;</wf></s></c>'))
    for name, text, read in [
        ("a.conllu", "1\ta\n" * 5001, read_treebank),
        ("a.mrg", "(S " + "(NN a)" * 5001 + ")", read_treebank),
        ("a.csv", "sentence,word,sense\n" + "a " * 5001 + "b,b,1", read_sense_table),
    ]:
        with pytest.raises(ValueError, match=r"line \d+.*5,000 words"):
            read(save(name, text))
    with pytest.raises(ValueError, match="line 1 is longer than"):
        list(read_text(save("a.txt", "a" * 10_000_001)))
