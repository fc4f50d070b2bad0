import gzip
from dataclasses import replace

import pytest

from helpers import get_profile, read_treebank
from helpers.corpora import load_agreement, load_treebank, penn
from helpers.corpora.conll import write_trees
from helpers.sentences import ParsedSentence, as_word_lists

BRACKETED = """( (S (NP-SBJ (NNS Shares) (-LRB- -LRB-) (CD 1\\/2) (-RRB- -RRB-))
    (VP (VBD fell) (NP (-NONE- *)) (PP (IN in) (NP (NP (NN trade)) (VP (VBG lasting) (NP (NNS hours)))))) (. .)) )
( (S (`` ``) (NP-SBJ (PRP It)) (VP (VBD rained)) ('' '')) )
"""
CANT = """1 I I PRON _ Number=Sing|Person=1 4 nsubj _ _
2-3 can't _ _ _ _ _ _ _ _
2 ca can AUX _ _ 4 aux _ _
3 n't not PART _ _ 4 advmod _ _
4 go go VERB _ VerbForm=Inf 0 root _ SpaceAfter=No
5 , , PUNCT _ _ 6 punct _ _
6 Sam Sam PROPN _ Number=Sing 4 vocative _ Gloss=Sam|SpaceAfter=No
7 . . PUNCT _ _ 4 punct _ _
"""


def conll(*heads):
    return "".join(f"{i}\tw{i}\t_\tNOUN\t_\t_\t{head}\tdep\t_\t_\n" for i, head in enumerate(heads, 1)) + "\n"


def read(tmp_path, text, **options):
    """The sentences of rows whose columns are split by spaces."""
    (tmp_path / "a.conllu").write_text(text, encoding="utf-8")
    return read_treebank(tmp_path / "a.conllu", **options)


def spelt(words):
    return [words.text[start:end] for start, end in words.spans]


def anonymous(sentences):
    return [replace(sentence, document="") for sentence in sentences]


def test_clean_file(inputs):
    first, second = read_treebank(inputs / "clean.conllu")
    assert (first.heads, second.heads) == ([4, 4, 4, 0, 4], [2, 0, 2])
    assert "10 000" in first.words + second.words
    assert first.punctuation == [False, False, False, False, True]


@pytest.mark.parametrize("name", ["ranges-and-empty-nodes.conllu", "windows.conllu"])
def test_awkward_files_read_as_the_clean_one(inputs, name):
    assert anonymous(read_treebank(inputs / name)) == anonymous(read_treebank(inputs / "clean.conllu"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings_and_compression(tmp_path, encoding):
    path = tmp_path / "a.conllu.gz"
    path.write_bytes(gzip.compress(conll(2, 0).replace("w1", "café").encode(encoding)))
    assert read_treebank(path)[0].words == ["café", "w2"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cycle.conllu", r"cycle\.conllu, line [789]: .*cycle"),
        ("head-out-of-range.conllu", r"range\.conllu, line [789]: .*out of range"),
        ("unparsed.conllu", "has no head"),
        ("clean.txt", "line 1"),
    ],
)
def test_faults_are_located(inputs, name, message):
    with pytest.raises(ValueError, match=message):
        read_treebank(inputs / name)


def test_a_file_that_is_cut_off_inside_a_head_is_refused(tmp_path):
    with pytest.raises(ValueError, match="line 2: the word has no head"):
        read(tmp_path, "1 a _ X _ _ 0 root\n2 b _ X _ _ 1")


def test_malformed_sentences_are_skipped_only_on_request(inputs):
    with pytest.warns(UserWarning, match="Skipped 1"):
        assert len(read_treebank(inputs / "cycle.conllu", skip_malformed=True)) == 1


def test_a_folder_keeps_every_file_and_two_roots(tmp_path):
    (tmp_path / "a.conllu").write_text(conll(0, 0))
    (tmp_path / "a.conllx").write_text(conll(0))
    (tmp_path / "README").write_text("notes")
    (tmp_path / "not-to-release").mkdir()
    (tmp_path / "not-to-release/draft.conllu").write_text(conll(2, 0))
    (tmp_path / "b.conllu").write_text("# nothing yet")
    with pytest.warns(UserWarning, match=r"a\.conllx.*README; not-to-release.*hold no sentence.*b\.conllu") as said:
        assert [sentence.heads for sentence in read_treebank(tmp_path)] == [[0, 0], [0]]
    assert len(said) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("comment", ["", "# text = I can't go, Sam.\n", "# text = I can't go , Sam .\n"])
def test_the_text_lemmas_and_features_are_kept(tmp_path, comment):
    (sentence,) = read(tmp_path, comment + CANT)
    assert sentence.words == spelt(sentence.words) == ["I", "ca", "n't", "go", ",", "Sam", "."]
    assert sentence.words.text == "I can't go, Sam."
    assert sentence.lemmas == ["I", "can", "not", "go", ",", "Sam", "."]
    assert sentence.features[:2] == [{"Number": "Sing", "Person": "1"}, {}]


def test_a_text_comment_counts_only_if_it_spells_the_words(tmp_path):
    assert read(tmp_path, "# text = w1\u00a0w2w3\n" + conll(0, 1, 1))[0].words.text == "w1\u00a0w2w3"
    with pytest.warns(UserWarning, match="does not match.*line 2"):
        assert read(tmp_path, "# text = I can't go.\n" + CANT)[0].words.text == "I can't go, Sam."


def test_words_that_do_not_spell_their_token_share_it(tmp_path):
    rows = "1-2 zum _ _ _ _ _ _ _ SpaceAfter=No\n1 zu _ ADP _ _ 0 root\n2 dem _ DET _ _ 1 det\n3 -RRB- _ X _ _ 1 punct"
    (sentence,) = read(tmp_path, rows)
    assert (sentence.words, sentence.words.text) == (["zu", "dem", ")"], "zum)")
    assert spelt(sentence.words) == ["zum", "zum", ")"]
    with pytest.raises(ValueError, match="line 1: the token 1-4"):
        read(tmp_path, rows.replace("1-2", "1-4"))


@pytest.mark.parametrize("comment", ["", "# text = 銀行 に -LRB-\n"])
def test_a_tokenised_corpus_stays_plain_words(tmp_path, comment):
    (sentence,) = read(tmp_path, comment + "1 銀行 _ X _ _ 0 root\n2 に _ X _ _ 1 case\n3 -LRB- _ X _ _ 1 punct")
    assert as_word_lists([sentence.words]) == [("銀行", "に", "(")]


def test_a_treebank_without_its_text_is_refused(tmp_path):
    blank, rule = "1 _ _ PRON _ _ 2 nsubj\n2 _ _ VERB _ _ 0 root\n\n", "1 _ _ PUNCT _ _ 0 root\n\n"
    with pytest.raises(ValueError, match=r"a\.conllu, line 1: .*without its text"):
        read(tmp_path, blank, skip_malformed=True)
    with pytest.raises(ValueError, match="line 3: the sentence has no words"):
        read(tmp_path, rule + blank)
    with pytest.warns(UserWarning, match="Skipped 1 "):
        assert [s.words for s in read(tmp_path, rule + blank, skip_malformed=True)] == [["_"]]


@pytest.mark.parametrize(
    "text",
    [
        "1 Cells cell x NNS x 3|pl x 2 0 SBJ x _ _\n2 die die x VBP x _ x 0 1 ROOT x Y die.01",
        "# global.columns = ID FORM HEAD DEPREL LEMMA UPOS MY:NE\n1 Cells 2 SBJ cell NNS O\n2 die 0 ROOT die VBP O",
    ],
    ids=["CoNLL-2009", "CoNLL-U Plus"],
)
def test_other_orders_of_columns(tmp_path, text):
    (sentence,) = read(tmp_path, text)
    assert sentence == ParsedSentence(["Cells", "die"], [2, 0], ["SBJ", "ROOT"], ["NNS", "VBP"], "a")
    assert sentence.lemmas == ["cell", "die"]


@pytest.mark.parametrize(
    ("tree", "sign"),
    [
        ("(S (NP (ART Der) (NN Hund)) (VVFIN bellt) ($. .))", "tags that are not Penn's"),
        ("(IP (NP (NN 经济)) (VP (VV 发展)) (PU 。))", "tags that are not Penn's"),
        ("(3 (2 It) (4 works))", "tags that are not Penn's"),
        ("(S (VP (VBD كتب) (NP (NN الولد))))", "another script"),
        ("(S (NP (DT Le) (NN chat)) (VP (VBZ dort)))", "foreign articles and pronouns, such as Le"),
    ],
)
def test_trees_that_are_not_english_are_refused(tmp_path, tree, sign):
    (tmp_path / "b.mrg").write_text(tree * 50, encoding="utf-8")
    (tmp_path / "a.mrg").write_text(BRACKETED * 100)
    with pytest.raises(ValueError, match=rf"b\.mrg has .*{sign}.*only English"):
        read_treebank(tmp_path)
    (tmp_path / "b.mrg").write_text(tree, encoding="utf-8")
    with pytest.raises(ValueError, match="only English"):
        read_treebank(tmp_path / "b.mrg")


def test_bracketed_trees_are_converted_once(tmp_path, monkeypatch, data):
    (tmp_path / "wsj_0001.mrg").write_text(BRACKETED)
    first, second = read_treebank(tmp_path / "wsj_0001.mrg")
    assert first.words == ["Shares", "(", "1/2", ")", "fell", "in", "trade", "lasting", "hours", "."]
    assert first.heads[4:] == [0, 5, 6, 7, 8, 5]
    assert first.relations[4:] == ["root", "prep", "pobj", "vmod", "dobj", "punct"]
    assert (second.words, second.punctuation) == (['"', "It", "rained", '"'], [True, False, False, True])
    assert second.document == "wsj_0001"
    with monkeypatch.context() as patch:
        patch.setattr(penn, "_convert", None)
        assert read_treebank(tmp_path / "wsj_0001.mrg") == [first, second]
    cached = next(data.rglob("*.conllx"))
    cached.write_text(cached.read_text().rpartition("# newdoc")[0])
    assert read_treebank(tmp_path / "wsj_0001.mrg") == [first, second]


def test_only_the_sample_is_converted_and_a_whole_conversion_serves_it(tmp_path, monkeypatch, data):
    (tmp_path / "own.mrg").write_text("".join(f"(S (NP (CD {n})) (VP (VBD fell)))\n" for n in range(40)))
    given, real = [], penn._convert
    monkeypatch.setattr(penn, "_convert", lambda trees: given.append(len(trees)) or real(trees))
    small = replace(get_profile("quick"), treebank_sentences=10)
    sample = load_treebank(tmp_path / "own.mrg", small)
    assert given == [10] and [s.words[0] for s in sample.dev + sample.test] == ["8", "9"]
    next(data.rglob("*.conllx")).unlink()
    assert [s.words for s in read_treebank(tmp_path / "own.mrg")] == [[str(n), "fell"] for n in range(40)]
    assert load_treebank(tmp_path / "own.mrg", small) == sample and given == [10, 40]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (NN a))\n(S (NN b)", "line 2.*never closed"),
        ("(S (NN a)))", "outside"),
        ("(" * 999, "nests"),
        ("()", "no tagged"),
    ],
)
def test_bad_brackets(tmp_path, text, message):
    (tmp_path / "a.mrg").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_treebank(tmp_path / "a.mrg")


def test_own_treebank_is_split_by_document_or_by_standard_sections(tmp_path):
    path = tmp_path / "own.conllu"
    path.write_text("".join(f"# newdoc id = d{i}\n" + conll(0) * 2 for i in range(20)))
    corpus = load_treebank(path, get_profile("paper"))
    assert [{s.document for s in part} for part in (corpus.dev, corpus.test)] == [{"d8", "d18"}, {"d9", "d19"}]
    path.write_text("".join(f"# newdoc id = {i:02}/wsj_{i:02}01\n" + conll(0) for i in range(25)))
    with pytest.warns(UserWarning, match="section 00; section 01; section 24"):
        corpus = load_treebank(path, get_profile("paper"))
    assert (len(corpus.train), corpus.dev[0].document, corpus.test[0].document) == (20, "22/wsj_2201", "23/wsj_2301")


def test_a_gzipped_penn_treebank_is_never_trained_on_section_23(tmp_path):
    root = tmp_path / "wsj"
    for section in range(3, 24):
        (root / f"{section:02}").mkdir(parents=True)
        tree = f"( (S (NP (CD {section})) (VP (VBD fell))) )"
        (root / f"{section:02}/WSJ_{section:02}01.MRG.gz").write_bytes(gzip.compress(tree.encode()))
    corpus = load_treebank(root, get_profile("paper"))
    sections = [[int(s.words[0]) for s in part] for part in (corpus.train, corpus.dev, corpus.test)]
    assert sections == [list(range(3, 22)), [22], [23]]
    (root / "22/WSJ_2201.MRG.gz").unlink()
    with pytest.raises(ValueError, match=r"section 23.*only for testing"):
        load_treebank(root, get_profile("paper"))


@pytest.mark.parametrize(
    "names",
    [
        ["x-ud-train-a", "x-ud-train-b", "x-ud-dev", "x-ud-test"],
        ["train/a", "train/b", "development/a", "test/a"],
        ["x.training.1", "x.training.2", "mydev", "x.TEST"],
    ],
)
def test_a_split_that_comes_in_files_is_kept(tmp_path, names):
    for size, name in enumerate([*names, "latest"], 1):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.conllu").write_text(conll(*range(size)))
    with pytest.warns(UserWarning, match=r"not named train, dev or test were not used: latest\.conllu"):
        corpus = load_treebank(tmp_path, get_profile("paper"))
    assert [[len(s.words) for s in part] for part in (corpus.train, corpus.dev, corpus.test)] == [[1, 2], [3], [4]]


def test_ewt_has_its_published_size(downloads):
    sizes = [len(read_treebank(downloads("ewt") / f"en_ewt-ud-{part}.conllu")) for part in ("train", "dev", "test")]
    assert sizes == [12_544, 2_001, 2_077]


def test_a_java_that_cannot_start_says_why(tmp_path, monkeypatch):
    (tmp_path / "a.mrg").write_text(BRACKETED)
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Xmx1k")
    with pytest.raises(ValueError, match=r"(?s)gave 0 of 2 trees.*heap"):
        read_treebank(tmp_path / "a.mrg")


def test_a_split_that_lacks_a_part_is_not_replaced_in_silence(tmp_path):
    for part in ("train", "test"):
        (tmp_path / f"x-{part}.conllu").write_text(conll(0) * 10)
    with pytest.warns(UserWarning, match="80/10/10, because this part is missing: dev"):
        assert len(load_treebank(tmp_path, get_profile("paper")).train) == 16


def test_written_trees_keep_tokens_comments_and_tags(tmp_path, inputs):
    sentences = read_treebank(inputs / "ranges-and-empty-nodes.conllu")
    chains = [list(range(len(sentence.words))) for sentence in sentences]
    write_trees(sentences, chains, tmp_path / "a.conllu")
    again = read_treebank(tmp_path / "a.conllu")
    assert [sentence.heads for sentence in again] == chains
    for ours, true in zip(again, sentences, strict=True):
        assert (ours.words.text, ours.words.spans, ours.tags) == (true.words.text, true.words.spans, true.tags)
        assert f"GoldHead={true.heads[-1]}|GoldDeprel={true.relations[-1]}" in ours.source.conllu.split("\n")[-1]


def test_trees_with_other_tags_are_written_as_conllu_demands(tmp_path):
    rows = "1\t-LRB-\t\t-LRB-\t-LRB-\t\t2\tpunct\n2\tBees\t_\tN\tNNS\tpl|Case=Nom\t0\troot\n"
    write_trees(sentences := read(tmp_path, rows), [[0, 1]], tmp_path / "b.conllu")
    assert (tmp_path / "b.conllu").read_text().replace("\t", " ").splitlines() == [
        "# sent_id = 1",
        "# text = ( Bees",
        "# tags = xpos",
        "1 ( _ PUNCT -LRB- _ 0 root _ GoldHead=2|GoldDeprel=punct",
        "2 Bees _ X N Case=Nom 1 dep _ FineTag=NNS|Feats=pl|GoldHead=0|GoldDeprel=root",
        "",
    ]
    (again,) = read_treebank(tmp_path / "b.conllu")
    assert (again.words, again.tags) == (sentences[0].words, sentences[0].tags)


def test_a_wrong_name_or_profile_is_said_in_one_sentence(inputs):
    with pytest.raises(TypeError, match="get_profile"):
        load_treebank(inputs / "clean.conllu", "quick")
    with pytest.raises(TypeError, match="get_profile"):
        load_agreement("quick")
    with pytest.raises(FileNotFoundError, match="one of ptb, ewt, udt:de"):
        load_treebank("udt:xx", get_profile("quick"))
