"""The check on a model's first use: what it decides, how it is stored, and what is no longer served."""

import json
import shutil

import httpx
import numpy as np
import pytest
import torch
from huggingface_hub.errors import GatedRepoError
from transformers import ByT5Tokenizer, EsmTokenizer

from helpers import Encoder
from helpers.cache import fingerprint
from helpers.devices import choose_precision
from helpers.models import embed_halves
from helpers.models.checkpoints import Checkpoint
from helpers.models.network import Network
from helpers.models.verify import Finding

SENTENCES = [list("thequickfox"), list("dies"), list("ab")]
PAIRS = [(0, word, other) for word in range(11) for other in range(11)]


def plainly(model, tokenizer):
    """Vectors [layer, word, dim] of all the sentences."""
    outputs = (model(**tokenizer(" ".join(s), return_tensors="pt"), output_hidden_states=True) for s in SENTENCES)
    return np.hstack([torch.cat(output.hidden_states)[:, 1:-1] for output in outputs])


@pytest.fixture
def saved(letters, tmp_path):
    def save(model):
        for part in (model, letters):
            part.save_pretrained(tmp_path / "model")
        return tmp_path / "model"

    return save


@pytest.fixture
def loads(monkeypatch):
    """An entry for each time that weights are loaded."""
    seen, real = [], Checkpoint.load
    monkeypatch.setattr(Checkpoint, "load", lambda *args, **options: seen.append(1) or real(*args, **options))
    return seen


@pytest.fixture
def touchy(random_model):
    """As in Pythia, its attention scores are small differences between large numbers."""
    model = random_model("gpt_neox")
    for layer in model.layers:
        layer.attention.query_key_value.weight.normal_(std=0.1)
        layer.attention.query_key_value.bias.view(4, 3, 8)[:, 1, 2:] = 300  # the keys' unrotated dimensions
    return model


def test_after_the_first_use_a_cached_call_loads_no_weights(tiny, fast_bfloat16, forget, loads):
    first = Encoder(tiny, device="cpu").embed(SENTENCES)
    forget()
    loads.clear()
    again = Encoder(tiny, device="cpu")
    assert np.array_equal(again.embed(SENTENCES), first)
    assert (again.precision, again.causal, loads) == ("bfloat16", False, [])
    again.embed([["new"]])
    assert len(loads) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[:-9],
        lambda text: "[1]",
        lambda text: text.replace('"causal": false', '"causal": true'),
        lambda text: text.replace('"format": 2', '"format": 0'),
    ],
)
def test_a_damaged_finding_is_made_again(random_model, saved, forget, data, damage):
    folder = saved(random_model("bert"))
    assert not Encoder(folder).causal
    (path,) = data.rglob("check-*.json")
    whole = path.read_text()
    assert damage(whole) != whole
    path.write_text(damage(whole))
    forget()
    assert not Encoder(folder).causal and path.read_text() == whole


def test_auto_leaves_bfloat16_where_it_fails(touchy, saved, fast_bfloat16):
    folder = saved(touchy)
    exact = Encoder(folder, precision="float32", device="cpu", cache=False).attention(SENTENCES, pairs=PAIRS)
    with pytest.warns(UserWarning, match="inexact in bfloat16.*float32"):
        rough = Encoder(folder, precision="bfloat16", device="cpu").attention(SENTENCES, pairs=PAIRS)
    assert np.abs(rough - exact).max() > 0.1
    auto = Encoder(folder, device="cpu")
    np.testing.assert_allclose(auto.attention(SENTENCES, pairs=PAIRS), exact, atol=1e-4)
    assert auto.precision == "float32" and auto.untrained().precision == "bfloat16"


def test_auto_keeps_float32_for_a_mixture_of_experts(random_model, letters, fast_bfloat16):
    model = random_model("mixtral", num_key_value_heads=2)
    assert Encoder.from_model(model, letters, device="cpu").precision == "float32"
    with pytest.warns(UserWarning, match="other experts"):
        Encoder.from_model(model, letters, precision="bfloat16", device="cpu").embed(SENTENCES)


def test_what_batches_stored_for_a_model_that_they_get_wrong_is_not_served(random_model, saved, letters):
    model = random_model("longformer", attention_window=4)
    folder, expected = saved(model), plainly(model, letters)
    unchecked = Encoder(folder, precision="float32")
    unchecked._checked.finding = Finding(attention=True, blocks=True)
    assert np.abs(unchecked.embed(SENTENCES) - expected).max() > 0.1
    unchecked.attention([list("abc")], pairs=[(0, 0, 1)])  # as wide as its window, so the shapes happen to fit
    encoder = Encoder(folder, precision="float32")
    np.testing.assert_allclose(encoder.embed(SENTENCES), expected, atol=1e-5)
    with pytest.raises(ValueError, match="no attention weights"):
        encoder.attention([list("abc")], pairs=[(0, 0, 1)])


def test_a_leak_that_was_stored_is_not_served(random_model, saved):
    def moved(encoder):
        halves = [list("abcd"), list("xycd")]
        found = embed_halves(encoder, halves, [2, 2], targets=[(0, 3), (1, 3)], blocked=[1, 2])
        return np.abs(found[:, 0] - found[:, 1]).max()

    folder = saved(random_model("mpt"))
    unchecked = Encoder(folder, precision="float32")
    unchecked._checked.finding = Finding(blocks=True)
    assert moved(unchecked) > 1e-3 and moved(Encoder(folder, precision="float32")) < 1e-5


def test_released_shards_of_a_model_that_passes_are_served(tiny, inputs, tmp_path, forget, loads):
    stored, words = shutil.copytree(inputs / "format-1", tmp_path / "stored"), [["Cells", "die"], ["A", "die"]]
    before = set(stored.rglob("[0-9].safetensors"))
    for _ in range(2):
        forget()
        loads.clear()
        Encoder(tiny, precision="float32", cache=stored).embed(words, layers=[2])
    assert set(stored.rglob("[0-9].safetensors")) == before and not loads


def test_a_fault_in_batching_is_caught_in_any_model(random_model, letters, forget, monkeypatch):
    model, real = random_model("bert"), Network._rounded
    monkeypatch.setattr(Network, "_rounded", lambda own, values: real(own, values * (1 if own.alone else 1.001)))
    found = Encoder.from_model(model, letters, precision="float32").embed(SENTENCES)
    np.testing.assert_allclose(found, plainly(model, letters), atol=1e-5)


def test_the_check_draws_none_of_the_callers_random_numbers(random_model, saved, forget):
    folder, state = saved(random_model("big_bird")), torch.get_rng_state()
    Encoder(folder).embed(SENTENCES)
    assert torch.equal(torch.get_rng_state(), state)


def test_the_callers_autocast_changes_nothing(random_model, letters, forget):
    model = random_model("bert")
    with torch.autocast("cpu", torch.bfloat16):
        found = Encoder.from_model(model, letters, precision="float32", device="cpu").embed(SENTENCES)
    np.testing.assert_allclose(found, plainly(model, letters), atol=1e-5)


def test_untrained_takes_a_tokenizer_written_in_python(random_model, tmp_path):
    def tokenizer(alphabet):
        (tmp_path / "vocab.txt").write_text("\n".join(["<pad>", "<cls>", "<eos>", "<unk>", "<mask>", *alphabet]))
        return EsmTokenizer(tmp_path / "vocab.txt")

    for part in (random_model("bert"), tokenizer("abcdefgh")):
        part.save_pretrained(tmp_path / "model")
    first, again = (Encoder(tmp_path / "model").untrained() for _ in range(2))
    assert not first._checkpoint.tokenizer.is_fast and first.revision == again.revision
    assert first.embed([list("abc")]).shape == (3, 3, 32)
    others = [tokenizer("abcdefgh"), tokenizer("hgfedcba"), ByT5Tokenizer()]
    assert len({Encoder.from_model(random_model("bert"), each).revision for each in others}) == 3


def test_a_gated_repository_and_an_adapter_get_the_right_advice(monkeypatch, tmp_path):
    (tmp_path / "adapter_config.json").write_text(json.dumps({"peft_type": "LORA"}))

    def download(*_, **__):
        raise GatedRepoError("no", response=httpx.Response(403, request=httpx.Request("GET", "http://hub.invalid")))

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(ValueError, match=r"PEFT adapter.*merge_and_unload"):
        Encoder(tmp_path)
    with pytest.raises(OSError, match=r"gated.*hf auth login"):
        Encoder("someone/gated")


def test_a_sentencepiece_vocabulary_that_cannot_be_read_gets_the_right_advice(random_model, tmp_path):
    random_model("albert").save_pretrained(tmp_path)
    (tmp_path / "spiece.model").write_bytes(b"\0")
    with pytest.raises(ValueError, match="pip install sentencepiece protobuf"):
        Encoder(tmp_path).embed(SENTENCES)


def test_without_torchs_private_call_auto_is_float32(monkeypatch):
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported")
    assert choose_precision("auto", torch.device("cpu")) == "float32"


@pytest.mark.parametrize("method", ["run", "attention"])
@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA"), RuntimeError("could not create a primitive")])
def test_a_passing_fault_is_not_held_against_the_model(random_model, saved, forget, data, monkeypatch, method, error):
    def fail(*_, **__):
        raise error

    folder = saved(random_model("bert"))
    with monkeypatch.context() as patch, pytest.raises((MemoryError, ValueError), match=r"memory|cannot be used"):
        patch.setattr(Network, method, fail)
        Encoder(folder).embed(SENTENCES)
    assert not list(data.rglob("check-*"))
    assert Encoder(folder)._checked.finding == Finding(attention=True, blocks=True)


@pytest.mark.parametrize("method", ["_pooler", "before_blocks", "run"])
def test_what_follows_from_an_error_is_not_stored(random_model, saved, forget, data, monkeypatch, method):
    folder, real, errors = saved(random_model("bert")), getattr(Network, method), [RuntimeError("no primitive")]

    def fail_once(*arguments, **options):
        if errors:
            raise errors.pop()
        return real(*arguments, **options)

    monkeypatch.setattr(Network, method, fail_once)
    assert Encoder(folder)._checked.finding != Finding(attention=True, blocks=True)
    assert not list(data.rglob("check-*"))
    assert Encoder(folder)._checked.finding == Finding(attention=True, blocks=True)


def test_a_model_that_was_measured_to_run_alone_is_not_loaded_again(random_model, saved, fast_bfloat16, forget, loads):
    folder = saved(random_model("convbert", embedding_size=32))
    first = Encoder(folder, device="cpu").embed(SENTENCES)
    forget()
    loads.clear()
    again = Encoder(folder, device="cpu")
    assert np.array_equal(again.embed(SENTENCES), first) and again._checked.finding.plain and not loads


@pytest.mark.parametrize(
    "failure",
    [{"unusable": "it ran out of memory", "attention": False, "blocks": False}, {"attention": False}, {"plain": True}],
    ids=str,
)
def test_a_failure_that_the_second_release_stored_is_not_believed(random_model, saved, forget, data, failure):
    folder = saved(random_model("bert"))
    right = Encoder(folder)._checked.finding
    (path,) = data.rglob("check-*.json")
    found = json.loads(path.read_text())["found"] | failure
    path.write_text(json.dumps({"format": 1, "found": found, "checksum": fingerprint(path.stem[6:], found)}))
    forget()
    assert Encoder(folder)._checked.finding == right


def test_a_finding_of_the_second_release_is_used(tiny, inputs, tmp_path, forget, loads, monkeypatch):
    stored = shutil.copytree(inputs / "format-2", tmp_path / "stored")
    monkeypatch.setattr("helpers.models.verify._libraries", lambda: ["torch", "transformers"])  # as when it was written
    assert not Encoder(tiny, device="cpu", cache=stored).causal and not loads


def test_a_model_with_broken_weights_is_refused(random_model, saved):
    model = random_model("bert")
    model.encoder.layer[1].output.dense.bias[0] = torch.nan
    with pytest.raises(ValueError, match="cannot be used, because its vectors are not finite"):
        Encoder(saved(model)).embed(SENTENCES)
