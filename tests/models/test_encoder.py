import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from helpers import Encoder
from helpers.models import embed_halves
from helpers.models.alignment import Window, window_starts
from helpers.models.network import make_batches

SENTENCES = [
    ["The", "die", "was", "unaffable", "and", "the", "die", "rolled"],
    ["Cells", "die"],
    ["It", "took place", "in", "Ouagadougou", "."],
]


def reference(plain, words):
    """Hidden states [layer, piece, dim], attention [layer * head, piece, piece] and each word's pieces."""
    model, tokenizer = plain
    encoded = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    output = model(**encoded, output_hidden_states=True, output_attentions=True)
    pieces = [[i for i, owner in enumerate(encoded.word_ids()) if owner == word] for word in range(len(words))]
    return torch.cat(output.hidden_states).numpy(), torch.cat(output.attentions, 1)[0].numpy(), pieces


@pytest.mark.parametrize(("pooling", "kept"), [("mean", slice(None)), ("first", slice(1)), ("last", slice(-1, None))])
def test_vectors_match_transformers(encoder, plain, pooling, kept):
    expected = []
    for words in SENTENCES:
        hidden, _, pieces = reference(plain, words)
        expected += [hidden[:, own[kept]].mean(axis=1) for own in pieces]
    found = encoder.embed(SENTENCES, pooling=pooling)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, np.stack(expected, axis=1), atol=1e-3)


def test_layers_targets_and_phrases_keep_the_callers_order(encoder, plain):
    found = encoder.embed(SENTENCES, layers=[1, 0, 1], targets=[(0, 6), (2, 2, 4), (0, 1), (0, 6)])
    (first, _, pieces), (third, _, others) = reference(plain, SENTENCES[0]), reference(plain, SENTENCES[2])
    rows = [first[:, pieces[6]], third[:, others[2] + others[3]], first[:, pieces[1]], first[:, pieces[6]]]
    np.testing.assert_allclose(found, np.stack([row.mean(1) for row in rows], 1)[[1, 0, 1]], atol=1e-3)


def test_attention_matches_transformers(encoder, plain):
    pairs = [(2, 3, 1), (0, 3, 1), (2, 1, 3), (1, 0, 0)]
    expected = []
    for sentence, attending, attended in pairs:
        _, weights, pieces = reference(plain, SENTENCES[sentence])
        expected.append(weights[:, pieces[attending]][:, :, pieces[attended]].sum(2).mean(1))
    np.testing.assert_allclose(encoder.attention(SENTENCES, pairs=pairs), expected, atol=1e-5)


def test_bfloat16_is_close_to_float32(encoder, tiny):
    rough, exact = Encoder(tiny, precision="bfloat16", cache=False).embed(SENTENCES), encoder.embed(SENTENCES)
    assert 0 < np.linalg.norm(rough - exact) / np.linalg.norm(exact) < 0.03


def test_no_block_above_the_highest_layer_runs(tiny):
    encoder, ran = Encoder(tiny, cache=False), []
    for index, block in enumerate(encoder._network.blocks):
        block.register_forward_hook(lambda *_, index=index: ran.append(index))
    encoder.embed(SENTENCES, layers=[1])
    assert ran == [0]
    encoder.embed(SENTENCES, layers=[2])
    assert ran == [0, 0, 1]


def test_long_sentence_runs_in_windows(encoder, plain):
    words = ["the", "cat", "sat", "on", "a", "mat", "again"] * 200
    (found,) = encoder.embed([words], layers=[2])
    np.testing.assert_allclose(found[:200], reference(plain, words[:510])[0][2, 1:201], atol=1e-3)
    np.testing.assert_allclose(found[-100:], reference(plain, words[-510:])[0][2, -101:-1], atol=1e-3)
    assert encoder.attention([words], pairs=[(0, 700, 1200)]).min() > 0
    with pytest.raises(ValueError, match="510 at a time"):
        encoder.attention([words], pairs=[(0, 0, 600)])


@given(st.integers(1, 50), st.integers(0, 200), st.integers(0, 200), st.data())
def test_a_window_holds_its_range(width, low, after, data):
    high = low + data.draw(st.integers(1, width))
    (start,) = window_starts(np.array([low]), np.array([high]), high + after, width)
    assert 0 <= start <= low and high <= start + width <= max(high + after, width)


@given(st.lists(st.integers(1, 40), max_size=60))
def test_batches_keep_to_the_budget_and_lose_nothing(lengths):
    batches = [
        [len(w.ids) for w in batch] for batch in make_batches([Window([0] * n, None, None) for n in lengths], 32)
    ]
    assert sorted(n for batch in batches for n in batch) == sorted(lengths)
    assert all(len(batch) == 1 or len(batch) * max(batch) <= 32 for batch in batches)


def test_dropped_word_gets_the_unknown_piece_and_one_warning(tiny, plain):
    encoder = Encoder(tiny, precision="float32", cache=False)
    with pytest.warns(UserWarning, match="unknown piece") as caught:
        found = encoder.embed([["a", "\u200b", "", "cat"]])
    assert len(caught) == 1
    np.testing.assert_allclose(found, reference(plain, ["a", "[UNK]", "[UNK]", "cat"])[0][:, 1:-1], atol=1e-3)


def test_typed_special_tokens_are_text(encoder):
    spelled = encoder.embed([["a", "[", "sep", "]"]], targets=[(0, 1, 4)])
    np.testing.assert_allclose(encoder.embed([["a", "[SEP]"]], targets=[(0, 1)]), spelled, atol=1e-5)


def test_nothing_asked_gives_empty_arrays(encoder):
    assert encoder.embed([[]]).shape == encoder.embed(SENTENCES, targets=[]).shape == (3, 0, 128)
    assert encoder.attention([], pairs=[]).shape == (0, 4)


@pytest.mark.parametrize(
    ("sentences", "options", "error", "message"),
    [
        (["a cat"], {}, TypeError, "list of words"),
        ("a cat", {}, TypeError, "list of words"),
        ([["a", 1]], {}, TypeError, "list of str"),
        (SENTENCES, {"layers": [3]}, ValueError, "0-2"),
        (SENTENCES, {"layers": [-1]}, ValueError, "0-2"),
        (SENTENCES, {"layers": 1}, TypeError, "a list"),
        (SENTENCES, {"pooling": "max"}, ValueError, "'first'"),
        (SENTENCES, {"targets": [(1, 2)]}, IndexError, "2 words"),
        (SENTENCES, {"targets": [(1, -1)]}, IndexError, "2 words"),
        (SENTENCES, {"targets": [(0, 2, 2)]}, IndexError, "8 words"),
        (SENTENCES, {"targets": [(3, 0)]}, IndexError, "there are 3"),
        (SENTENCES, {"targets": (0, 1)}, ValueError, "Each target"),
        (SENTENCES, {"targets": [(0, 1.5)]}, ValueError, "whole numbers"),
    ],
)
def test_bad_requests(encoder, sentences, options, error, message):
    with pytest.raises(error, match=message):
        encoder.embed(sentences, **options)


def test_bad_settings(tiny, tmp_path):
    for options, message in [({"precision": "half"}, "bfloat16"), ({"device": "tpu"}, "not available")]:
        with pytest.raises(ValueError, match=message):
            Encoder(tiny, **options)
    with pytest.raises(FileNotFoundError, match="save_pretrained"):
        Encoder(tmp_path)
    for absent in (tmp_path / "absent", str(tmp_path / "absent"), "./absent", "data/cache/models/step-1", "~absent"):
        with pytest.raises(FileNotFoundError, match="There is no folder"):
            Encoder(absent)


def test_from_model_copies_and_untrained_is_seeded(encoder, plain):
    model, tokenizer = plain
    Encoder.from_model(model, tokenizer, precision="bfloat16").embed(SENTENCES)
    assert model.dtype == torch.float32 and type(model.encoder.layer[0].output.dense) is torch.nn.Linear
    first, again, other = (encoder.untrained(seed=seed).embed(SENTENCES) for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.allclose(first, other)


def test_separator_join_is_transformers_sentence_pair(encoder, plain):
    model, tokenizer = plain
    expected = model(**tokenizer("cells die", "a die", return_tensors="pt")).last_hidden_state[0, [2, 5]]
    words, targets = [["cells", "die", "a", "die"]], [(0, 1), (0, 3)]
    found = embed_halves(encoder, words, [2], targets=targets, layers=[2], separator=True)
    np.testing.assert_allclose(found[0], expected, atol=1e-3)


@pytest.mark.parametrize("padding", [[], [["a", "b"] * 5]])
def test_blocked_layers_let_nothing_across(encoder, padding):
    sentences = [["cells", "die", "and", "rot"], ["cells", "die", "or", "grow"], *padding]
    targets = [(index, 1) for index in range(len(sentences))]

    def leaks(blocked):  # for each layer
        found = embed_halves(encoder, sentences, [2] * len(sentences), targets=targets, blocked=blocked)
        return (np.abs(found[:, 0] - found[:, 1]).max(axis=1) > 1e-4).tolist()

    assert leaks([1, 2]) == [False, False, False]
    assert leaks([1]) == [False, False, True]
    assert leaks([2]) == leaks([]) == [False, True, True]


@pytest.mark.parametrize("option", ["between", "except_between"])
@pytest.mark.parametrize(("blocked", "count"), [([1], 2), ([2], 2), ([1, 2], 2), ([1, 2], 1), ([1, 2], 0)])
def test_blocking_chosen_words_is_transformers_with_an_explicit_mask(encoder, plain, option, blocked, count):
    model, tokenizer = plain
    # The first two differ only in their pairs, and the third is padded. "embeddings" has several pieces.
    sentences = [["embeddings", "die", "and", "bad", "embeddings", "rot"]] * 2 + [["a", "die", "or", "die"]]
    cuts, pairs = [3, 3, 3], [[(0, 4), (1, 3)], [(5, 1), (5, 1)], [(1, 3), (0, 1)]]
    pairs, expected = [links[:count] for links in pairs], []
    for words, cut, links in zip(sentences, cuts, pairs, strict=True):
        inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
        owners = inputs.word_ids()  # None for [CLS] and [SEP]

        def sees(reader, read, cut=cut, links=links):
            linked = (reader, read) in links or (read, reader) in links
            if option == "between":
                return not linked
            return linked or None in (reader, read) or (reader < cut) == (read < cut)

        mask = torch.tensor([[[[0.0 if sees(reader, read) else -1e9 for read in owners] for reader in owners]]])
        hidden = model.embeddings(inputs.input_ids)
        for layer, block in enumerate(model.encoder.layer, 1):
            hidden = block(hidden, attention_mask=mask if layer in blocked else None)
        expected += [hidden[0, [owner == word for owner in owners]].mean(0) for word in range(len(words))]
    targets = [(index, word) for index, words in enumerate(sentences) for word in range(len(words))]
    found = embed_halves(encoder, sentences, cuts, targets=targets, layers=[2], blocked=blocked, **{option: pairs})[0]
    np.testing.assert_allclose(found, torch.stack(expected), atol=1e-3)
    assert (np.abs(found[:6] - found[6:12]).max() > 0.01) == bool(count)


def test_each_choice_of_words_is_cached_apart(tiny):
    cached = Encoder(tiny, precision="float32")

    def blocking(**chosen):
        return embed_halves(cached, [["cells", "die", "a", "die"]], [2], targets=[(0, 1)], blocked=[1, 2], **chosen)

    choices = [[[(1, 3)]], [[(1, 2)]], [[(1, 3), (1, 2)]]]
    options = [{}, {"except_between": [[]]}]
    options += [{name: pairs} for name in ("between", "except_between") for pairs in choices]
    first, again = ([blocking(**each).tobytes() for each in options] for _ in range(2))
    assert first == again and len(set(first)) == len(options)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"between": [[(0, 2)]], "blocked": []}, ValueError, "list their layers"),
        ({"between": [[(0, 2)]], "except_between": [[(0, 2)]]}, ValueError, "not both"),
        ({"between": [(0, 2)]}, ValueError, "equally many pairs"),
        ({"between": [[(0, 2)], [(0, 2)]]}, ValueError, "equally many pairs"),
        ({"between": [[(0, 1.5)]]}, ValueError, "whole numbers"),
        ({"except_between": [[(0, 3)]]}, IndexError, "has 3 words"),
    ],
)
def test_chosen_words_are_checked(encoder, options, error, message):
    with pytest.raises(error, match=message):
        embed_halves(encoder, [["cells", "and", "die"]], [2], targets=[(0, 0)], **{"blocked": [1]} | options)
