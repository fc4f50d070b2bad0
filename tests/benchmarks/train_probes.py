"""Train the probes that come with the package, on UD English-EWT, and score them. This is `make probes`.

The settings were chosen on every second dev sentence, by trials of six epochs on an eighth of the training set. With
notebook 15's two losses, LAS was 66.6 in layer 7, and 68.5 in layers 5 to 8 or 6 to 10. The joint loss gave 78.6 at a
learning rate of 0.002, and 79.2 at 0.0007. Rank 256, layers 7 and 8 alone, and less dropout were no better.
"""

import numpy as np
import pandas as pd

from helpers import Encoder, StructuralProbe, get_profile
from helpers.corpora import load_treebank
from helpers.paths import workspace
from helpers.probes import PolarProbe, percent, shipped, uuas
from helpers.scores import score_table
from helpers.tasks import parse
from helpers.tasks.base import Source, mixed

PARSER = PolarProbe(joint=True, rank=128, learning_rate=7e-4, epochs=8)
PARSER_LAYERS = [5, 6, 7, 8]
LAYER_PROBE = StructuralProbe(rank=64, learning_rate=1e-3, epochs=10)


def train(probe, encoder, layers, sentences, name):
    def data(part):
        relations = [[s.relations for s in part]] if isinstance(probe, PolarProbe) else []
        return mixed(encoder.embed([s.words for s in part], layers=layers)), [s.heads for s in part], *relations

    fitted = Source(encoder, layers).fit(probe, *data(sentences["train"]), dev=data(sentences["dev"]))
    fitted.matrix_ = fitted.matrix_.astype(np.float16)  # half the size
    fitted.save(shipped.FOLDER / name)
    return fitted


def train_layer_probes(encoder, ewt):
    """Returns each one's UUAS on dev."""
    links = ewt.rewritten(shipped.promote_prepositions)
    sentences, scores = {"train": links.train[::8], "dev": links.dev[::2]}, {}
    for part in sentences.values():
        encoder.embed([s.words for s in part])  # all the layers in one pass, into the cache
    for layer in range(encoder.n_layers + 1):
        probe = train(LAYER_PROBE, encoder, [layer], sentences, f"layer-{layer:02}.npz")
        (vectors,) = encoder.embed([s.words for s in sentences["dev"]], layers=[layer])
        scores[f"UUAS of layer {layer}'s probe on dev"] = uuas(probe.transform(vectors), sentences["dev"])
    return scores


def score_parser(encoder, sentences):
    rows = []
    for true, guess in zip(sentences, parse([s.words for s in sentences], encoder=encoder), strict=True):
        columns = {"head": true.heads, "relation": true.relations, "mark": true.punctuation, "document": true.document}
        columns |= {"its_head": guess.heads, "its_relation": guess.relations}
        rows.append(pd.DataFrame(columns).assign(next_word=[*range(2, len(true.words) + 1), 0]))
    words = pd.concat(rows, ignore_index=True)
    attached = words["head"] == words.its_head
    same_type = words.relation.str.split(":").str[0] == words.its_relation.str.split(":").str[0]
    answers = {
        "LAS": (attached & (words.relation == words.its_relation))[~words.mark],
        "UAS": attached[~words.mark],
        "root": attached[words["head"] == 0],
        "LAS with punctuation, without subtypes": attached & same_type,
        "UAS of the next word as head": (words["head"] == words.next_word)[~words.mark],
    }
    return {name: percent(right, words.document[right.index]) for name, right in answers.items()}


def report(scores):
    table = score_table(scores, "measure").round(2)
    table.to_csv(workspace() / "outputs" / "benchmark" / "probes.csv")
    print(table.to_string())


if __name__ == "__main__":
    encoder, ewt = Encoder(precision="float32"), load_treebank("ewt", get_profile("paper"))
    by_layer = train_layer_probes(encoder, ewt)
    train(PARSER, encoder, PARSER_LAYERS, {"train": ewt.train, "dev": ewt.dev[::2]}, "parser.npz")
    report(score_parser(encoder, ewt.test) | by_layer)
