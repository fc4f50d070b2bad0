import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from helpers import SemanticProbe
from helpers.atlas import build, build_atlas, embed_uses, maps, save_page, semcor_uses
from helpers.corpora import SentenceIndex, starter_uses


def test_the_model_reads_the_sentence_as_it_was_written(encoder, plain):
    model, tokenizer = plain
    text = "I can't see the riverbanks, can you?"
    start, stop = text.index("banks"), text.index(",")
    pieces = tokenizer(text, return_tensors="pt")
    overlap = [at for at, (a, b) in enumerate(pieces.encodings[0].offsets) if a < stop and b > start]
    found = embed_uses(pd.DataFrame({"sentence": [text], "start": start, "stop": stop}), encoder)[2, 0]
    np.testing.assert_allclose(found, model(**pieces).last_hidden_state[0, overlap].mean(0), atol=1e-4)


def test_a_long_sentence_keeps_its_text_around_the_keyword():
    text = "a, " * 100 + "bank" + " b." * 100
    ((words, first, last),) = build.contexts(pd.DataFrame({"sentence": [text], "start": 300, "stop": 304}))
    assert (words.text, words[first:last]) == ("a, " * 25 + "bank" + " b." * 25, ["bank"])


def moved(stored):
    entry = json.loads(stored)
    entry["points"][0][0][0] += 1
    return json.dumps(entry).encode()


@pytest.mark.parametrize("damage", [b"", b"\xff\0", b"{}", b"[]", b"null", lambda old: old[:99], moved])
def test_a_damaged_entry_is_computed_again_and_replaced(encoder, data, damage):
    uses = starter_uses("bank")[:4]
    first = build_atlas(uses, encoder, space="raw")
    (path,) = data.glob("cache/atlases/*.json")
    whole = path.read_bytes()
    path.write_bytes(damage(whole) if callable(damage) else damage)
    assert np.array_equal(build_atlas(uses, encoder, space="raw").points, first.points)
    assert path.read_bytes() == whole


def test_three_uses_are_drawn_with_pca_and_a_second_call_is_cached(inputs, encoder, tmp_path, monkeypatch):
    uses = SentenceIndex(inputs / "clean.txt").search("bank")
    first = build_atlas(uses, encoder)
    monkeypatch.setattr(maps, "project_layers", None)
    atlas = build_atlas(uses, encoder)
    assert atlas.method == "PCA of standardised vectors" and np.array_equal(atlas.points, first.points)
    save_page(atlas, tmp_path / "a.html", corpus="mine")
    table = pd.read_parquet(tmp_path / "a.parquet")
    assert list(table)[:5] == ["sentence", "layer", "x", "y", "cluster"]
    assert table[table.layer == 2].sentence.tolist() == uses.sentence.tolist()
    assert np.array_equal(table[table.layer == 2][["x", "y"]], atlas.points[2])


def test_a_phrase_is_embedded_where_it_stands(inputs, encoder):
    found = embed_uses(SentenceIndex(inputs / "clean.txt").search("close to"), encoder)
    words = ["Reeds", "grow", "on", "the", "bank", ",", "close", "to", "the", "weir", "."]
    assert np.array_equal(found, encoder.embed([words], targets=[(0, 6, 8)]))


def test_mapping_through_a_probe(inputs, encoder):
    uses, probe = SentenceIndex(inputs / "clean.txt").search("bank"), SemanticProbe()
    probe.matrix_ = np.eye(128, 2, dtype=np.float32)
    (points,) = build_atlas(uses, encoder, layers=[2], probe=probe).points
    kept = embed_uses(uses, encoder)[2, :, :2]
    kept /= np.linalg.norm(kept, axis=1, keepdims=True)
    ratios = np.linalg.norm(points[0] - points[1:], axis=1) / np.linalg.norm(kept[0] - kept[1:], axis=1)
    assert ratios[0] == pytest.approx(ratios[1], rel=1e-3)
    probe.layers_ = np.array([1])
    assert "fitted on layer 1," in build_atlas(uses, encoder, probe=probe).notes[-1]


def test_semcor_uses_mark_their_word():
    uses = semcor_uses("Took Place", limit=5)
    assert [text[start:stop] for text, start, stop, _ in uses.to_numpy()] == ["took place"] * 5
    assert semcor_uses("zzz").empty


def test_too_few_uses_get_no_cluster(encoder):
    atlas = build_atlas(starter_uses("bank")[:16], encoder)
    assert (atlas.clusters == -1).all() and atlas.summary.empty
    assert atlas.notes == ("Too few to cluster: clustering needs 20 uses, and this map has 16.",)


def test_neighbours_are_the_nearest_by_cosine(encoder):
    uses = starter_uses("bank")[:12]
    distances = cdist(*[embed_uses(uses, encoder)[2]] * 2, "cosine")
    assert np.array_equal(
        build_atlas(uses, encoder).switch(space="raw").neighbours[2], distances.argsort(axis=1)[:, 1:6]
    )


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"space": "sense"}, {}, "space must be"),
        ({"grain": "medium"}, {}, "grain must be"),
        ({"seed": -1}, {}, "seed must be"),
        ({"layers": [3]}, {}, "(?i)layer"),
        ({"space": "raw", "probe": SemanticProbe()}, {}, "space of its own"),
        ({}, {"stop": 900}, "Row 0"),
    ],
)
def test_bad_settings_and_offsets_are_named_before_the_model_runs(encoder, monkeypatch, options, change, message):
    monkeypatch.setattr(type(encoder), "embed", None)
    with pytest.raises(ValueError, match=message):
        build_atlas(starter_uses("bank")[["sentence", "start", "stop"]].assign(**change), encoder, **options)


def test_the_default_view_is_standardised_by_the_other_words(encoder):
    others = ["shut", "opened", "failed", "flooded", "lent", "rose", "fell", "called"]
    uses = pd.DataFrame({"sentence": [f"The bank {word}" for word in others], "start": 4, "stop": 8})
    _, banks, rest = encoder.embed([["The", "bank", word] for word in others])[2].reshape(8, 3, -1).swapaxes(0, 1)
    scaled = (banks - rest.mean(axis=0)) / rest.std(axis=0)
    atlas = build_atlas(uses, encoder)
    assert (atlas.space, atlas.grain) == ("standardised", "broad")
    assert np.array_equal(atlas.neighbours[2], cdist(scaled, scaled, "cosine").argsort(axis=1)[:, 1:6])


def test_a_word_with_no_other_words_is_mapped_raw(encoder):
    atlas = build_atlas(pd.DataFrame({"sentence": ["bank"], "start": 0, "stop": 4}), encoder)
    assert atlas.space == "raw" and np.isfinite(atlas.points).all()


def test_labels_that_differ_in_letter_case_are_one(encoder):
    atlas = build_atlas(starter_uses("bank")[:4].assign(label=["old", "Old", None, "new"]), encoder)
    assert atlas.table().label.tolist() == ["old", "old", "", "new"]


@pytest.mark.parametrize(
    ("text", "word"), [("ฉันไปที่นี่วันนี้", "ที่"), ("我去银行取钱。", "银行"), ("😀 A U.S. bank's", "U.S.")]
)
def test_whatever_a_search_finds_can_be_mapped(encoder, tmp_path, text, word):
    (tmp_path / "own.txt").write_text(text, "utf-8")
    assert build_atlas(SentenceIndex(tmp_path / "own.txt").search(word), encoder).table().keyword.tolist() == [word]
