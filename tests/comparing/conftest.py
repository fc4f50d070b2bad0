"""Small files of a user's, from a toy grammar."""

from importlib import import_module
from itertools import product

import numpy as np
import pandas as pd
import pytest

from helpers.tasks.base import Tunable

NOUNS = ["dog", "cat", "bird", "farmer", "teacher", "horse", "king", "girl", "doctor", "friend", "wolf", "poet"]
ADJECTIVES = ["old", "small", "happy", "wild", "quiet"]
PLACES = ["today", "again", "there", "later", "twice", "alone"]


def noun_phrase(rng, relation, start, head):
    """Rows of (form, lemma, tag, features, head, relation), for words that are numbered from `start`."""
    noun, plural = rng.choice(NOUNS), rng.random() < 0.4
    before = [("the", "DET", "det"), *[(word, "ADJ", "amod") for word in rng.choice(ADJECTIVES, rng.integers(3))]]
    rows = [(word, word, tag, "_", start + len(before), link) for word, tag, link in before]
    return [*rows, (noun + "s" * plural, noun, "NOUN", f"Number={'Plur' if plural else 'Sing'}", head, relation)]


def trees(count, seed, verbs=("saw", "met", "found", "left")):
    rng, blocks = np.random.default_rng(seed), {}
    while len(blocks) < count:
        rows = noun_phrase(rng, "nsubj", 1, None)
        root, verb = len(rows) + 1, rng.choice(verbs)
        rows[-1] = (*rows[-1][:4], root, "nsubj")
        rows += [(verb, verb, "VERB", "Tense=Past", 0, "root"), *noun_phrase(rng, "obj", root + 1, root)]
        rows.append((".", ".", "PUNCT", "_", root, "punct"))
        text = " ".join(row[0] for row in rows).replace(" .", ".")
        lines = [f"# sent_id = s{seed}-{len(blocks)}", f"# text = {text}"]
        for number, (form, lemma, tag, features, head, relation) in enumerate(rows, 1):
            misc = "SpaceAfter=No" if number == len(rows) - 1 else "_"
            lines.append("\t".join(map(str, [number, form, lemma, tag, "_", features, head, relation, "_", misc])))
        blocks.setdefault(text, "\n".join(lines) + "\n\n")
    return "".join(blocks.values())


def labelled_uses():
    """Sixty uses of "bank", some of them inflected or in a compound."""
    frames = {
        "money": ["The {} paid the loan into the {} {}.", "A {} opened an account at the {} {}."],
        "river": ["The {} swam to the muddy {} {}.", "A {} fished from the grassy {} {}."],
    }
    rows = []
    for (sense, texts), index in product(frames.items(), range(30)):
        form = ["bank", "banks", "bank", "sandbank" if sense == "river" else "Bank", "bank"][index % 5]
        sentence = texts[index % 2].format(NOUNS[index % 12], form, PLACES[index // 6])
        start, genre = sentence.index(form), ["news", "story"][index % 2]
        rows.append((f"u{len(rows):03}", sentence, "bank", start, start + len(form), sense, genre))
    return pd.DataFrame(rows, columns=["id", "sentence", "lemma", "start", "end", "sense", "genre"])


def write_usage_graph(folder):
    """The same uses as a word usage graph lays them out, with a sense to each period."""
    uses = labelled_uses()
    table = pd.DataFrame(
        {"lemma": "bank_nn", "pos": "nn", "grouping": (uses.sense == "river") + 1, "identifier": uses.id}
    )
    table = table.assign(
        context=uses.sentence, indexes_target_token=uses.start.astype(str) + ":" + uses.end.astype(str)
    )
    (folder / "bank_nn").mkdir(parents=True)
    table.to_csv(folder / "bank_nn/uses.csv", sep="\t", index=False)
    (folder / "bank_nn/judgments.csv").write_text("identifier1\tidentifier2\tjudgment\nu000\tu001\t4\n")


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The working folder, with the files that docs/recipes.md names."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my-treebank.conllu").write_text(trees(100, 0))
    (tmp_path / "other-language.conllu").write_text(trees(20, 1, verbs=("sah", "traf")))
    labelled_uses().to_csv(tmp_path / "labelled.csv", index=False)
    write_usage_graph(tmp_path / "uses")
    (tmp_path / "my-notes").mkdir()
    (tmp_path / "my-notes/notes.txt").write_text("\n".join(labelled_uses().sentence[::5]))
    known = [f"{word} {int(word in NOUNS)} {len(word)}\n" for word in NOUNS + ADJECTIVES]
    (tmp_path / "vectors.vec").write_text(f"{len(known)} 2\n{''.join(known)}")
    return tmp_path


@pytest.fixture(scope="package")
def checkpoints(plain, tmp_path_factory):
    """A folder of two small BERTs with random weights, whose names sort against their steps."""
    import torch
    from transformers import BertConfig, BertModel

    folder = tmp_path_factory.mktemp("run") / "checkpoints"
    for step in (1000, 500):
        torch.manual_seed(step)
        config = BertConfig(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=16)
        BertModel(config).save_pretrained(folder / f"checkpoint-{step}")
        plain[1].save_pretrained(folder / f"checkpoint-{step}")
    return folder


@pytest.fixture(autouse=True)
def drawing(monkeypatch):
    """A comparison's figure takes a second, so it is left out unless a test calls this."""
    module = import_module("helpers.tasks.compare")
    write = module._write_figure
    monkeypatch.setattr(module, "_write_figure", lambda *_: None)
    return lambda: monkeypatch.setattr(module, "_write_figure", write)


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    """These tests are not about how long to train."""
    monkeypatch.setattr("helpers.tasks.syntax.EPOCHS", Tunable((5,), 5))
    monkeypatch.setattr("helpers.tasks.syntax.RATES", Tunable((3e-3, 1e-2), 3e-3))
