import numpy as np
import pytest

from helpers import split_words
from helpers.corpora import read_semcor
from helpers.corpora.download import installed
from helpers.corpora.semcor import sense_examples
from helpers.tasks import KeywordPair

FLEW, SWUNG = "A bat flew out.", "She swung the bat."
ANIMALS, CLUBS = ["The bat hung upside down.", "A bat hunts moths."], ["He bought a wooden bat."]


def bat(encoder, text, occurrence=0):
    words = split_words(text)
    return encoder.embed([words], layers=[2])[0][np.flatnonzero(np.array(words) == "bat")[occurrence]]


def test_own_examples_define_the_ratios(cached):
    pair = KeywordPair(cached, "bat", FLEW, SWUNG, first_examples=ANIMALS, second_examples=CLUBS[0])
    animal, club = (np.mean([bat(cached, text) for text in texts], axis=0) for texts in (ANIMALS, CLUBS))
    animal, club = animal / np.linalg.norm(animal), club / np.linalg.norm(club)
    both = "A bat flew out and She swung the bat."
    for column, first, second in [
        ("alone", bat(cached, FLEW), bat(cached, SWUNG)),
        ("joined", bat(cached, both), bat(cached, both, 1)),
    ]:
        expected = [first @ animal / (first @ club), second @ club / (second @ animal)]
        assert pair.ratios()[column].tolist() == pytest.approx(expected, abs=1e-4)
    assert pair.senses["examples averaged"].tolist() == ["2 from you", "1 from you"] and not pair.notes


def test_uses_are_those_that_the_full_reader_finds():
    files = [file for file in installed("semcor").glob("*/tagfiles/*.xml") if b">bank<" in file.read_bytes().lower()]
    corpus = read_semcor(sorted(files))
    rows = corpus.instances.query("form == 'bank'").itertuples()
    found = sense_examples("Bank").query("source == 'SemCor'")
    assert len(found) > 20
    assert list(zip(found.sense, found.use, strict=True)) == [
        (row.sense, (corpus.sentences[row.sentence], row.word)) for row in rows
    ]


@pytest.mark.parametrize(
    ("keyword", "meanings"),
    [
        ("bank", ["sloping land", "financial institution"]),
        ("bat", ["nocturnal", "club used for hitting"]),
        ("mice", ["rodents", "electronic device"]),
        ("cranes", ["wading bird", "lifts and moves"]),
    ],
)
def test_everyday_words_have_their_senses(cached, keyword, meanings):
    pair = KeywordPair(cached, keyword, f"We saw the {keyword}.", f"Is the {keyword} big?")
    assert all(pair.candidates.sense.str.contains(meaning).any() for meaning in meanings)
    assert pair.senses.sense.nunique() == 2 and np.isfinite(pair.ratios().joined).all()


def test_doubts_are_noted(cached):
    notes = " ".join(KeywordPair(cached, "crane", "A crane saw a crane.", "A crane saw a crane there.").notes)
    assert "more than once" in notes and "the same sense" in notes and "relies on WordNet" in notes


def test_one_sense_may_be_the_users_and_the_other_known(cached):
    senses = KeywordPair(cached, "bat", FLEW, SWUNG, second_examples=CLUBS).senses
    assert senses.sense["second"] == "as in second_examples" and "you" not in senses["examples averaged"]["first"]


def test_a_sentence_is_not_its_own_example(cached):
    def made_of(text):
        senses = KeywordPair(cached, "mouse", text, "The mouse ran.").candidates
        return senses[senses.sense.str.contains("electronic")]["examples averaged"].item()

    assert made_of("Click the mouse.") == "2 from WordNet"  # its definition, and this example:
    assert made_of("A mouse takes much more room than a trackball.") == "1 from WordNet"


@pytest.mark.parametrize(
    ("keyword", "first", "second", "examples", "message"),
    [
        (" ", FLEW, SWUNG, {}, "keyword is empty"),
        ("bat", "Bats fly.", SWUNG, {}, "The first sentence does not hold 'bat'"),
        ("bat", FLEW, "", {}, "The second sentence does not hold 'bat'"),
        ("bat", FLEW, FLEW, {}, "sentences are the same"),
        ("bat", FLEW, SWUNG, {"second_examples": [*CLUBS, "A club."]}, "Sentence 2 of second_examples does not"),
        ("bat", FLEW, SWUNG, {"first_examples": [FLEW.lower()]}, "first_examples repeats"),
        ("wug", "A wug.", "To wug.", {}, "Neither SemCor nor WordNet.*first_examples"),
        ("giraffe", "A giraffe.", "The giraffe.", {}, "only one sense.*first_examples"),
    ],
)
def test_each_refusal_has_its_own_message(cached, keyword, first, second, examples, message):
    with pytest.raises(ValueError, match=message):
        KeywordPair(cached, keyword, first, second, **examples)
