from collections import Counter

import pytest

from helpers import get_profile
from helpers.corpora import join_sentences, load_senses, load_wordnet, read_raganato, read_semcor, sense_pairs
from helpers.corpora.download import installed
from helpers.corpora.semcor import read_sense_keys
from helpers.probes.centroids import is_right

UNIFIED = """<corpus><text id="d"><sentence id="d.s0"><wf lemma="it" pos="PRON">It</wf>
<instance id="d.s0.t0" lemma="take_place" pos="VERB">took_place</instance></sentence></text></corpus>"""


@pytest.fixture(scope="module")
def quick():
    return load_senses(get_profile("quick"))


def test_semcor_has_its_known_size():
    with pytest.warns(UserWarning, match=r"README.*Tags on names.*no tagged word") as said:
        corpus = read_semcor(installed("semcor"))
    wordnet, tags = load_wordnet(), corpus.instances
    unknown = [key for key, item in zip(tags.sense, tags["item"], strict=True) if key not in wordnet.senses(item)]
    assert (len(said), len(unknown)) == (1, 35) and "(" not in "".join(unknown)  # senses of an older WordNet
    assert (len(corpus.sentences), len(corpus.instances)) == (36_206, 217_299)
    assert corpus.sentences[0][-2:] == ["took place", "."] and '"' in corpus.sentences[0]
    assert corpus.instances.loc[0, ["form", "item", "sense"]].tolist() == ["said", "say.VERB", "say%2:32:00::"]


def test_splits_share_no_document(quick):
    train, test = quick
    documents, held_out = train.instances.document, train.held_out()
    assert set(documents).isdisjoint(test.instances.document)
    assert held_out.any() and set(documents[held_out]).isdisjoint(documents[~held_out])


def test_wordnet_orders_senses_and_counts_satellites_as_adjectives():
    wordnet = load_wordnet()
    assert wordnet.senses("bank.NOUN")[:2] == ["bank%1:17:01::", "bank%1:14:00::"]
    assert "peculiar%5:00:00:strange:00" in wordnet.senses("peculiar.ADJ")
    assert wordnet.gloss("bank%1:17:01::").startswith("sloping land") and '"' not in wordnet.gloss("bank%1:17:01::")
    assert wordnet.examples("bank%1:17:01::")[0] == "they pulled the canoe up on the bank"
    assert wordnet.senses("zzz.NOUN") == []


def test_unified_format_and_its_faults(tmp_path):
    data, keys = tmp_path / "a.xml", tmp_path / "a.key"
    data.write_text(UNIFIED)
    keys.write_text("d.s0.t0 one two\n")
    corpus = read_raganato(data, keys)
    assert (corpus.sentences, corpus.targets.tolist()) == ([["It", "took place"]], [[0, 1]])
    assert corpus.instances.gold[0] == ("one", "two")
    keys.write_text("d.s0.t0 one\nd.s9.t0 two")
    with pytest.warns(UserWarning, match=r"has no instance were left out: d\.s9\.t0"):
        read_raganato(data, keys)
    for xml, lines, message in [
        (UNIFIED, "other one", "no key for instance"),
        (UNIFIED, "\nd.s0.t0", "line 2"),
        (UNIFIED[:-5], "d.s0.t0 one", "not well-formed"),
        ('<!DOCTYPE c [<!ENTITY a "b">]>' + UNIFIED, "d.s0.t0 one", "entities"),
    ]:
        data.write_text(xml)
        keys.write_text(lines)
        with pytest.raises(ValueError, match=message):
            read_raganato(data, keys)


@pytest.mark.parametrize(("name", "published"), [("MFS_semcor.key", 64.8), ("WNFirstsense.key", 65.2)])
def test_scorer_gives_the_published_baselines(downloads, name, published):
    answers, gold = (read_sense_keys(downloads("wsd") / file) for file in (name, "ALL.gold.key.txt"))
    right = is_right(map(min, answers.values()), map(gold.get, answers))
    assert round(200 * right.sum() / (len(answers) + len(gold)), 1) == published  # F1, as some words have no answer


def test_our_first_senses_score_as_the_published_ones(downloads):
    words = read_raganato(downloads("wsd") / "ALL.data.xml", downloads("wsd") / "ALL.gold.key.txt").instances
    answers = [load_wordnet().senses(item)[0] for item in words["item"]]
    assert len(words) == 7253
    assert round(100 * is_right(answers, words.gold).mean(), 1) == 65.2


def test_sense_pairs(quick):
    words, pairs = quick[0].instances, sense_pairs(quick[0])
    a, b = (words.iloc[side].reset_index() for side in pairs.T)
    assert len(pairs) > 1000
    assert ((a.form == b.form) & (a["item"] == b["item"]) & (a.sense != b.sense) & (a.sentence != b.sentence)).all()
    assert len(set(zip(a.form, map(frozenset, zip(a.sense, b.sense, strict=True)), strict=True))) == len(pairs)
    counts = Counter(words.sense)
    assert min(counts[sense] for sense in [*a.sense, *b.sense]) == 2


@pytest.mark.parametrize(("joint", "middle"), [("and", "and"), (None, ".")])
def test_joining_keeps_track_of_both_keywords(joint, middle):
    joined = join_sentences([((["Cells", "die", "."], 1), (["A", "big", "die"], 2))], joint=joint)
    assert joined.sentences == [["Cells", "die", middle, "A", "big", "die"]]
    assert (joined.targets.tolist(), joined.cuts) == ([[0, 1], [0, 5]], [3])


def test_keys_with_an_adjectives_marker_are_found_in_wordnet(tmp_path):
    lexsn = "5:00:00:alive(p):01"
    (tmp_path / "a.xml").write_text(f'<c><s><wf lemma="live" lexsn="{lexsn}">live</wf></s></c>')
    (tmp_path / "a.key").write_text(f"d0 live%{lexsn} a%5:00:00:b(a):00 a%5:00:00:c(ip):00")
    assert read_semcor(tmp_path / "a.xml").instances.sense[0] == read_sense_keys(tmp_path / "a.key")["d0"][0]
    assert "(" not in "".join(read_sense_keys(tmp_path / "a.key")["d0"])
