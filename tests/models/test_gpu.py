"""A GPU gives the CPU's answers. These skip on a machine that has none."""

import numpy as np
import pytest
import torch

from helpers import Encoder, SemanticProbe, StructuralProbe
from helpers.devices import choose_device
from helpers.models import embed_halves, evaluate, load_model, train

pytestmark = pytest.mark.skipif(choose_device().type == "cpu", reason="needs a GPU")

SENTENCES = [["The", "unaffable", "die", *["very"] * (n % 40), str(n)] for n in range(200)]


def test_encoding(tiny):
    cpu, gpu = (Encoder(tiny, precision="float32", device=device, cache=False) for device in ("cpu", "auto"))
    some = [(index, 1, 2) for index in range(200)]
    for call in (
        lambda each: each.embed(SENTENCES),
        lambda each: each.attention(SENTENCES, pairs=some),
        lambda each: embed_halves(each, SENTENCES, [2] * 200, targets=some, separator=True, blocked=[1]),
    ):
        np.testing.assert_allclose(call(gpu), call(cpu), atol=1e-3)
    assert gpu._network.model.device.type != "cpu"
    exact = cpu.embed(SENTENCES)
    assert np.linalg.norm(Encoder(tiny).embed(SENTENCES) - exact) / np.linalg.norm(exact) < 0.03


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_really_running_out_of_memory(tiny):
    encoder, long = Encoder(tiny, precision="float32", cache=False), [[str(n), *["word"] * 500] for n in range(32)]
    pairs = [(index, 0, 1) for index in range(32)]
    expected, before = encoder.attention(long, pairs=pairs), torch.cuda.memory_stats()["num_ooms"]
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 1e8) / torch.cuda.mem_get_info()[1])
    try:
        np.testing.assert_allclose(encoder.attention(long, pairs=pairs), expected, atol=1e-5)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > before


def test_probes(rng, monkeypatch):
    vectors, heads = rng.normal(size=(600, 16)), [[0, 1, 1, 2, 2, 3]] * 100

    def fits():
        yield StructuralProbe(rank=4, epochs=3).fit(vectors, heads, dev=(vectors, heads)).matrix_
        yield SemanticProbe(rank=4, steps=20).fit(vectors, np.arange(600) % 6, np.arange(600) % 2).matrix_

    on_gpu = list(fits())
    for module in ("structural", "semantic"):
        monkeypatch.setattr(f"helpers.probes.{module}.choose_device", lambda: torch.device("cpu"))
    np.testing.assert_allclose(on_gpu, list(fits()), atol=1e-3)


def test_training(tiny):
    def loss(model, batch):
        assert model.device.type != "cpu"
        return {"loss": model(**batch).loss}

    model, tokenizer = load_model(tiny, "AutoModelForSequenceClassification", seed=0)
    texts, labels = ["a fine good day", "bad news for us all"] * 8, np.array([1, 0] * 8)
    examples = dict(tokenizer(texts, padding=True, return_tensors="np"), labels=labels)
    done = train(model, tokenizer, examples, loss, steps=20, learning_rate=1e-3)
    tuned, _ = load_model(done.final, "AutoModelForSequenceClassification")
    assert np.array_equal(evaluate(tuned, examples, lambda m, b: {"x": m(**b).logits})["x"].argmax(1), labels)
