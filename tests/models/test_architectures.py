"""Tiny random models of many architectures against plain transformers. docs/reference.md lists the results."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel

from helpers import Encoder
from helpers.models import embed_halves

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "pad_token_id": 0}
WIDE = {"intermediate_size": 48}
GROUPED = WIDE | {"num_key_value_heads": 2, "head_dim": 8}
ARCHITECTURES = {
    "albert": WIDE | {"embedding_size": 16},
    "bert": WIDE,
    "big_bird": WIDE | {"block_size": 4, "num_random_blocks": 1},
    "biogpt": WIDE,
    "bloom": {},
    "camembert": WIDE,
    "codegen": {"rotary_dim": 4},
    "convbert": WIDE | {"embedding_size": 32},
    "ctrl": {"dff": 48},
    "data2vec-text": WIDE,
    "deberta": WIDE | {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]},
    "deberta-v2": WIDE | {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]},
    "distilbert": {"hidden_dim": 48},
    "electra": WIDE | {"embedding_size": 16},
    "ernie": WIDE,
    "falcon": {},
    "flaubert": {"pad_index": 0},
    "funnel": {"num_hidden_layers": None, "block_sizes": [1, 1], "architectures": ["FunnelModel"], "d_inner": 48},
    "gemma2": GROUPED | {"sliding_window": 8},
    "gpt2": {},
    "gpt_bigcode": {},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "window_size": 8},
    "gpt_neox": WIDE,
    "gptj": {"rotary_dim": 4},
    "llama": GROUPED,
    "longformer": WIDE | {"attention_window": 4},
    "megatron-bert": WIDE,
    "mistral": GROUPED | {"sliding_window": 8},
    "mixtral": GROUPED | {"num_local_experts": 4},
    "mobilebert": WIDE | {"embedding_size": 16, "intra_bottleneck_size": 16},
    "modernbert": WIDE | {"local_attention": 8},
    "mpnet": WIDE,
    "mpt": {},
    "nystromformer": WIDE,
    "olmo": GROUPED,
    "openai-gpt": {},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 32},
    "opt (as 350m)": {"ffn_dim": 48, "word_embed_proj_dim": 16, "do_layer_norm_before": False},
    "phi": WIDE,
    "qwen2": GROUPED,
    "roberta": WIDE,
    "roformer": WIDE,
    "squeezebert": WIDE | {"embedding_size": 32},
    "xglm": {"ffn_dim": 48},
    "xlm": {"pad_index": 0},
    "xlm-roberta": WIDE,
    "xlnet": {"d_inner": 48, "d_model": 32, "n_head": 4},
    "xmod": WIDE,
}
# Of other lengths than the check's own. The first is long enough for BigBird's sparse attention.
SENTENCES = [list("thequickbrownfoxjumpsoverthelazydog"), list("cellsdie"), list("abc")]


def documented():
    """The table in docs/reference.md: for each architecture, its cells."""
    page = (Path(__file__).parents[2] / "docs/reference.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| (`.*) \|$", page.partition("### Architectures")[2].partition("\n#")[0])
    return {name: row.split(" | ")[1:] for row in rows for name in re.findall("`(.*?)`", row.split(" | ")[0])}


def save(name, tokenizer, folder):
    options = {key: value for key, value in (SIZES | ARCHITECTURES[name]).items() if value is not None}
    config = AutoConfig.for_model(name.split()[0], vocab_size=len(tokenizer), **options)
    torch.manual_seed(0)
    model = AutoModel.from_config(config).requires_grad_(False)
    for weight in model.parameters():  # larger than at the start of training, so that context counts
        if weight.ndim > 1:
            weight.normal_(std=0.2)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def refused(call):
    """Whether the call is refused, which must take one sentence."""
    try:
        call()
    except ValueError as error:
        assert re.search("cannot be|gives no attention|does not give", str(error))
        assert not re.search(r"\. |\n", str(error))
        return True
    return False


def outcome(folder, tokenizer):
    """The cells of the model's row. All that is not refused must be right."""
    encoder = Encoder(folder, precision="float32", device="cpu")
    if refused(lambda: encoder.embed([["a"]], layers=[0])):
        return ["refused", "", "", "", ""]
    layers = [layer for layer in range(3) if not refused(lambda layer=layer: encoder.embed([["a"]], layers=[layer]))]
    model = AutoModel.from_pretrained(folder, attn_implementation="eager").requires_grad_(False)

    def plainly(words):
        ids = tokenizer(" ".join(words), return_tensors="pt")["input_ids"]
        output = model(ids, attention_mask=torch.ones_like(ids), output_hidden_states=True, output_attentions=True)
        return np.stack([output.hidden_states[layer][0, 1 : len(words) + 1] for layer in layers]), output.attentions

    def close(found, expected):
        return np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()

    vectors, weights = zip(*map(plainly, SENTENCES), strict=True)
    assert close(encoder.embed(SENTENCES, layers=layers), np.hstack(vectors))
    # With the default settings, and from memory, where nothing of transformers' own may pass for a user's edit.
    loaded = Encoder.from_model(AutoModel.from_pretrained(folder), tokenizer, device="cpu")
    error = np.linalg.norm(loaded.embed(SENTENCES, layers=layers) - np.hstack(vectors), axis=(1, 2))  # [layer]
    assert (error < 0.1 * np.linalg.norm(np.hstack(vectors), axis=(1, 2))).all()
    assert "hooks" not in loaded.revision
    assert encoder.causal == close(plainly("abz")[0][:, :2], vectors[2][:, :2])

    attends = not refused(lambda: encoder.attention([["a"]], pairs=[(0, 0, 0)]))
    for chosen in ([(0, 9, 7), (1, 2, 5), (2, 2, 0)], [(2, 0, 2), (2, 1, 0)]) if attends else ():  # padded, and not
        expected = [torch.cat(weights[s], 1)[0, :, a + 1, b + 1] for s, a, b in chosen]
        np.testing.assert_allclose(encoder.attention(SENTENCES, pairs=chosen), expected, atol=1e-5)

    def halves(blocked):  # [layer, sentence, word, dim]
        texts = [list("abcdef"), list("xyzdef"), list("abcxyz"), list("abcxyzxyz")]  # the last pads the others
        targets = [(index, word) for index in range(4) for word in range(6)]
        found = embed_halves(encoder, texts, [3] * 4, targets=targets, layers=layers, blocked=blocked)
        return found.reshape(len(layers), 4, 6, -1)

    assert close(halves([])[:, 0], plainly("abcdef")[0])
    if blocks := not refused(lambda: halves([1, 2])):
        closed, late = halves([1, 2]), halves([2])
        assert close(closed[:, 1, 3:], closed[:, 0, 3:]) and close(closed[:, 2, :3], closed[:, 0, :3])
        assert close(late[:2], halves([])[:2]) and not close(late[1, 1, 3:], late[1, 0, 3:])
    return [
        "alone" if encoder._checked.finding.plain else "in batches",
        "yes" if len(layers) == 3 else "all but the last layer" if layers == [0, 1] else f"layers {layers}",
        *("yes" if works else "refused" for works in (attends, blocks)),
        "yes" if encoder.causal else "no",
    ]


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_an_architecture_is_right_or_refused_as_the_docs_say(name, letters, fast_bfloat16, tmp_path):
    save(name, letters, tmp_path)
    assert outcome(tmp_path, letters) == documented()[name]


def test_the_docs_list_no_untested_architecture():
    assert set(documented()) == set(ARCHITECTURES)
