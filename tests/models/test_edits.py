"""Edited encoders, against plain transformers with a hook."""

from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

from helpers import Encoder
from helpers.geometry import Erasure
from helpers.models import UnsuitableModelError, embed_halves
from helpers.models.edits import RESUMABLE
from helpers.models.network import Network
from helpers.sentences import written

SENTENCES = [["the", "keys", "are", "on", "the", "table"], ["dogs", "bark"], ["a", "cat", "sleeps", "here"]]
LETTERS = [list("abcdefg"), list("hij"), list("klmno")]


def erasure(dim, seed=0):
    rng = np.random.default_rng(seed)
    return Erasure(rng.normal(size=(dim, 8)), rng.normal(size=(200, dim)) @ rng.normal(size=(dim, dim)) / 9 + 0.3)


def reverse(vectors):
    return vectors[::-1] - vectors.mean(axis=0)


def changed(edit, hidden, own):
    hidden = hidden.clone()
    hidden[0, own] = torch.tensor(np.array(edit(hidden[0, own].numpy())))
    return hidden


@contextmanager
def hooked(model, edits, own=slice(1, -1)):
    """Each edit as a hook on the module of a BERT that makes its layer."""
    body = model.base_model
    with ExitStack() as hooks:
        for layer, edit in edits.items():
            module = [body.embeddings, *body.encoder.layer][layer]
            hook = lambda _module, _args, output, edit=edit: changed(edit, output, own)  # noqa: E731
            hooks.enter_context(module.register_forward_hook(hook, prepend=True))
        yield


def expected_vectors(plain, edits):
    model, tokenizer = plain
    with hooked(model, edits):
        inputs = [tokenizer(" ".join(words), return_tensors="pt") for words in SENTENCES]
        return np.hstack([torch.cat(model(**ids, output_hidden_states=True).hidden_states)[:, 1:-1] for ids in inputs])


@pytest.fixture(scope="module")
def masked(tiny):
    return AutoModelForMaskedLM.from_pretrained(tiny).eval().requires_grad_(False)


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr(Encoder, "_compute", lambda *_: pytest.fail("The model ran."))


@pytest.mark.parametrize("layers", [[0], [1], [2], [0, 1, 2]], ids=str)
@pytest.mark.parametrize("edit", [erasure(128), reverse], ids=["erasure", "function"])
def test_vectors_equal_those_of_a_hook(encoder, plain, layers, edit):
    edits = dict.fromkeys(layers, edit)
    expected = expected_vectors(plain, edits)
    np.testing.assert_allclose(encoder.edited(edits).embed(SENTENCES), expected, atol=1e-4)
    for _ in range(2):  # the second time, it starts from the edited layer
        np.testing.assert_allclose(encoder.edited(edits).embed(SENTENCES, layers=[2]), expected[2:], atol=1e-4)
    np.testing.assert_allclose(encoder.embed(SENTENCES), expected_vectors(plain, {}), atol=1e-4)


def test_edits_of_one_layer_apply_in_turn(encoder, plain):
    first = erasure(128)
    twice = encoder.edited({1: first}).edited({1: torch.from_numpy}).edited({1: np.abs})
    expected = expected_vectors(plain, {1: lambda vectors: np.abs(first(vectors))})
    np.testing.assert_allclose(twice.embed(SENTENCES), expected, atol=1e-4)


def test_a_wrapper_around_the_first_encoders_method_does_not_undo_the_edit(tiny, plain):
    encoder, edits = Encoder(tiny, precision="float32", cache=False), {1: reverse}
    encoder.embed = partial(encoder.embed, pooling="mean")
    np.testing.assert_allclose(encoder.edited(edits).embed(SENTENCES), expected_vectors(plain, edits), atol=1e-4)


def test_attention_spans_halves_and_the_untrained_control_keep_the_edit(encoder, plain):
    (model, tokenizer), edits = plain, {1: erasure(128)}
    edited = encoder.edited(edits)
    with hooked(model, edits):
        weights = torch.cat(model(**tokenizer("dogs bark", return_tensors="pt"), output_attentions=True).attentions)
    np.testing.assert_allclose(edited.attention(SENTENCES, pairs=[(1, 0, 1)])[0], weights[..., 1, 2].ravel(), atol=1e-5)
    bark = expected_vectors(plain, edits)[:, [7]]
    np.testing.assert_allclose(edited.embed_spans(["dogs bark"], [(0, 5, 9)]), bark, atol=1e-4)
    np.testing.assert_allclose(embed_halves(edited, SENTENCES[1:2], [1], targets=[(0, 1)]), bark, atol=1e-4)
    control = edits[1](encoder.untrained().embed(SENTENCES, layers=[1]))
    np.testing.assert_allclose(edited.untrained().embed(SENTENCES, layers=[1]), control, atol=1e-4)


@pytest.mark.parametrize("kind", [*sorted(RESUMABLE), "albert", "convbert"])
def test_other_architectures_and_the_blocks_that_they_skip(random_model, letters, kind):
    model, edit = random_model(kind), erasure(32)
    encoder, calls, expected = Encoder.from_model(model, letters, precision="float32", cache=False), [], []
    blocks = Network(model, letters, torch.device("cpu"), torch.float32, False).blocks

    def before_second(_block, args):
        calls.append(None)
        if len(blocks) > 1 or len(calls) % 2 == 0:  # ALBERT runs its one block twice
            return changed(edit, args[0], slice(1, -1)), *args[1:]

    with blocks[-1].register_forward_pre_hook(before_second):
        for words in LETTERS:
            expected.append(model(torch.tensor([letters(" ".join(words))["input_ids"]])).last_hidden_state[0, 1:-1])
    encoder.edited({1: reverse}).embed(LETTERS, layers=[2])
    ran = []
    next(encoder._network.blocks[0].children()).register_forward_hook(lambda *_: ran.append(None))
    np.testing.assert_allclose(encoder.edited({1: edit}).embed(LETTERS, layers=[2])[0], torch.cat(expected), atol=1e-4)
    assert kind not in RESUMABLE or not ran
    encoder.embed(LETTERS)
    assert kind not in RESUMABLE or ran


def test_a_model_with_hooks_keeps_them_and_its_owners_tensors(random_model, letters):
    model, patch = random_model("bert"), torch.arange(160.0).reshape(1, 5, 32)
    model.encoder.layer[0].register_forward_hook(lambda *_: patch)
    edited = Encoder.from_model(model, letters, device="cpu").edited({1: np.negative})  # where the patch is
    np.testing.assert_array_equal(edited.embed([list("abc")], layers=[1]), -patch[:, 1:-1])
    assert torch.equal(patch.ravel(), torch.arange(160.0))


def test_edited_values_never_share_a_key(tiny, plain, tmp_path, monkeypatch):
    def cases():
        encoder = Encoder(tiny, precision="float32", cache=tmp_path)
        for edits in [{1: erasure(128)}, {}, {1: erasure(128, seed=1)}, {0: erasure(128)}]:
            yield encoder.edited(edits), expected_vectors(plain, edits)

    for encoder, expected in cases():
        np.testing.assert_allclose(encoder.embed(SENTENCES), expected, atol=1e-4)
    assert len({encoder.revision for encoder, _ in cases()}) == 4
    monkeypatch.setattr(Encoder, "_compute", lambda *_: pytest.fail("It was not cached."))
    for encoder, expected in cases():
        np.testing.assert_allclose(encoder.embed(SENTENCES), expected, atol=1e-4)


def test_a_function_is_never_cached(tiny, tmp_path):
    factor = [2]
    edited = Encoder(tiny, precision="float32", cache=tmp_path).edited({2: lambda vectors: factor[0] * vectors})
    doubled, factor[0] = edited.embed(SENTENCES, layers=[2]), 4
    np.testing.assert_allclose(edited.embed(SENTENCES, layers=[2]), 2 * doubled, atol=1e-5)
    assert not list(tmp_path.rglob("*.safetensors"))


def test_bfloat16_stays_near(tiny, plain):
    edits = {1: erasure(128)}
    found = Encoder(tiny, precision="bfloat16", cache=False).edited(edits).embed(SENTENCES)
    expected = expected_vectors(plain, edits)
    assert np.linalg.norm(found - expected) < 0.03 * np.linalg.norm(expected)


@pytest.mark.parametrize("edits", [{}, {1: erasure(128)}, {2: reverse}], ids=["plain", "erasure", "function"])
def test_masked_predictions_equal_those_of_a_hook(encoder, masked, plain, edits):
    tokenizer = plain[1]

    def log_p(text, place):
        with hooked(masked, edits):
            return masked(**tokenizer(text, return_tensors="pt")).logits[0, place].log_softmax(-1).numpy()

    assert tokenizer.tokenize("barks") == ["bark", "##s"]
    are, bark, s = tokenizer.convert_tokens_to_ids(["are", "bark", "##s"])
    whole = log_p("the keys [MASK] on the table", 3)
    in_two = log_p("the keys [MASK] [MASK] on the table", 3)[bark] + log_p("the keys bark [MASK] on the table", 4)[s]
    for edited in (
        each.edited(edits) for each in (encoder, Encoder.from_model(masked, tokenizer, precision="float32"))
    ):
        np.testing.assert_allclose(edited.predict_words(SENTENCES, targets=[(0, 2)]), [whole], atol=1e-3)
        for sentences in (SENTENCES, [written("The keys  are on the table")]):
            found = edited.predict_words(sentences, targets=[(0, 2)], choices=[["are", "barks"]])
            np.testing.assert_allclose(found, [[whole[are], in_two]], atol=1e-3)


@pytest.mark.parametrize("framed", [False, True])
@pytest.mark.parametrize(("kind", "blocks"), [("gpt2", "h"), ("llama", "layers")])
def test_left_to_right_predictions_equal_those_of_a_hook(random_model, letters, tmp_path, kind, blocks, framed):
    from tokenizers import processors

    model, edit = AutoModelForCausalLM.from_config(random_model(kind).config).eval().requires_grad_(False), erasure(32)
    model.save_pretrained(tmp_path)
    letters.save_pretrained(tmp_path)
    tokenizer = type(letters).from_pretrained(tmp_path)
    template = processors.TemplateProcessing("[CLS] $A" if framed else "$A", special_tokens=[("[CLS]", 2)])
    tokenizer.backend_tokenizer.post_processor = template
    tokenizer.save_pretrained(tmp_path)
    ids, first = torch.tensor([tokenizer("a b c x y")["input_ids"]]), getattr(model.base_model, blocks)[0]
    with first.register_forward_hook(lambda _block, _args, output: changed(edit, output, slice(int(framed), None))):
        each = model(ids).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None])[:, 0]
    edited = Encoder(tmp_path, precision="float32").edited({1: edit})
    found = edited.predict_words(LETTERS, targets=[(0, 3), (0, 1)], choices=[["x y"], ["b"]])
    np.testing.assert_allclose(found[:, 0], [each[-2:].sum(), each[-4]], atol=1e-4)
    if framed:
        np.testing.assert_allclose(edited.predict_words(LETTERS, targets=[(0, 0)], choices=[["a"]]), each[0], atol=1e-4)
        whole = edited.predict_words([list("abcxy")], targets=[(0, 1)], choices=[["b"]], whole=True)
        np.testing.assert_allclose(whole, each.sum(), atol=1e-3)
    else:
        with pytest.raises(ValueError, match="first word"):
            edited.predict_words(LETTERS, targets=[(0, 0)])
        tokenizer.eos_token = "[CLS]"  # as GPT-2, which adds none but has one
        logits = model(torch.cat([torch.tensor([[2]]), ids], dim=1)).logits[0, :-1]
        encoder = Encoder.from_model(model, tokenizer, precision="float32")
        whole = encoder.predict_words([list("abcxy")], targets=[(0, 0)], choices=[["a"]], whole=True)
        np.testing.assert_allclose(whole, logits.log_softmax(-1).gather(1, ids.T).sum(), atol=1e-3)


def test_the_model_spares_the_same_long_vectors_as_the_erasure(encoder, rng):
    vectors = encoder.embed(SENTENCES, layers=[1])[0]
    lengths = np.linalg.norm(vectors, axis=1)
    sample = rng.normal(size=(300, 128))
    sample *= np.median(lengths) / 5 / np.median(np.linalg.norm(sample, axis=1)) * 1.001  # so that half are too long
    edit = Erasure(rng.normal(size=(128, 8)), sample)
    inside, called = (encoder.edited({1: each}).embed(SENTENCES, layers=[1])[0] for each in (edit, lambda x: edit(x)))
    np.testing.assert_allclose(inside, called, atol=1e-3)
    assert 0 < np.isclose(inside, vectors, atol=1e-3).all(axis=1).sum() < len(vectors)


def test_a_model_without_a_head_is_refused(plain, tmp_path, no_work):
    for part in plain:
        part.save_pretrained(tmp_path)
    for encoder in (Encoder(tmp_path), Encoder.from_model(*plain), Encoder(tmp_path).untrained()):
        with pytest.raises(UnsuitableModelError, match="has no head that predicts words"):
            encoder.predict_words(SENTENCES, targets=[(0, 2)])


@pytest.mark.parametrize(
    ("edits", "error", "message"),
    [
        ({3: reverse}, ValueError, "no layer 3: this model has layers 0-2"),
        ({-1: reverse}, ValueError, "no layer -1"),
        ({1: erasure(32)}, ValueError, "lies in 32 dimensions, but the vectors of .* have 128"),
        ({1: np.ones((128, 2))}, TypeError, r"pass Erasure\(probe, vectors\)"),
        (reverse, TypeError, "dictionary from layer to edit"),
    ],
)
def test_a_bad_edit_is_refused_before_the_weights_load(tiny, monkeypatch, edits, error, message):
    monkeypatch.setattr("helpers.models.checkpoints.Checkpoint.load", lambda *_, **__: pytest.fail("It loaded."))
    with pytest.raises(error, match=message):
        Encoder(tiny).edited(edits)


@pytest.mark.parametrize(
    ("edit", "message"),
    [(lambda x: x[:, :5], r"returned shape \(\d+, 5\)"), (lambda x: None, "a NoneType"), (lambda x: x * np.nan, "NaN")],
)
def test_a_function_that_fails_leaves_the_model_as_it_was(encoder, edit, message):
    before = encoder.embed(SENTENCES)
    for _ in range(2):
        with pytest.raises(ValueError, match=message):
            encoder.edited({1: edit}).embed(SENTENCES, layers=[2])
    np.testing.assert_array_equal(encoder.embed(SENTENCES), before)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        (["is", "are"], "list of words"),
        ([["is"]], "2 targets"),
        ([["is"], []], "same number"),
        ([["a"], [""]], "words"),
    ],
)
def test_bad_choices(encoder, no_work, choices, message):
    with pytest.raises((TypeError, ValueError), match=message):
        encoder.predict_words(SENTENCES, targets=[(0, 2), (1, 1)], choices=choices)
