"""How far bfloat16 moves the headline figures, on the `quick` samples: `python tests/benchmarks/precision.py`.

A probe's seed moves them too, so each probe is fitted with several seeds, and their mean and range are given.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.metrics.pairwise import paired_cosine_distances

from helpers import AttentionProbe, Encoder, SemanticProbe, SenseCentroids, StructuralProbe, get_profile
from helpers.corpora import join_sentences, load_senses, load_treebank, load_wordnet, sense_pairs
from helpers.probes import uuas
from helpers.probes.centroids import centroids_without, is_right
from helpers.probes.classifiers import word_pairs

OUT = Path(__file__).parents[2] / "outputs" / "benchmark"
PROFILE, SEEDS = get_profile("quick"), range(5)
LINEAR = torch.nn.functional.linear


def syntax(encoder):
    trees = load_treebank("ptb", PROFILE)
    words, pairs = [s.words for s in trees.sentences], word_pairs(trees.sentences)
    weights = encoder.attention(words, pairs=pairs[["sentence", "head", "dependent"]].to_numpy())
    test = pd.factorize(pairs.document)[0] % 10 < 3
    for name, rows, labels in [("related", pairs.random, pairs.related), ("relation", pairs.related, pairs.relation)]:
        probes = [AttentionProbe(seed=seed).fit(weights[rows & ~test], labels[rows & ~test]) for seed in SEEDS]
        yield (
            f"attention: {name}",
            [100 * np.mean(p.predict(weights[rows & test]) == labels[rows & test]) for p in probes],
        )
    parts = trees.split(encoder.embed(words, layers=[8])[0])
    probes = [StructuralProbe(seed=seed).fit(parts["train"], [s.heads for s in trees.train]) for seed in SEEDS]
    yield "UUAS, layer 8", [uuas(probe.transform(parts["test"]), trees.test).value for probe in probes]


def senses(encoder):
    train, test = load_senses(PROFILE)
    known, new = (encoder.embed(c.sentences, layers=[12], targets=c.targets)[0] for c in (train, test))
    words, candidates = train.instances, [load_wordnet().senses(item) for item in test.instances["item"]]
    centroids = SenseCentroids().fit(known, words.sense)

    def f1(matrix):
        return 100 * is_right(centroids.predict(new, candidates, projection=matrix), test.instances.gold).mean()

    yield "sense F1", [f1(None)]
    probes = [SemanticProbe(steps=PROFILE.probe_steps, seed=seed) for seed in SEEDS]
    yield "sense F1 through a probe", [f1(probe.fit(known, words.sense, words["item"]).matrix_) for probe in probes]
    pairs, uses = sense_pairs(train)[:600], [(train.sentences[sentence], word) for sentence, word in train.targets]
    joined = join_sentences([(uses[a], uses[b]) for a, b in pairs])
    own = centroids_without(known, words.form + " " + words.sense, pairs, pairs[:, :0])  # [pair, 2, dim]
    sides = [each.reshape(pairs.size, -1) for each in (own, own[:, ::-1])]
    (together,) = encoder.embed(joined.sentences, layers=[12], targets=joined.targets)
    for name, vectors in [("alone", known[pairs.ravel()]), ("joined", together)]:
        matching, opposing = (paired_cosine_distances(vectors, side) for side in sides)
        yield f"sense errors, {name}", [100 * np.mean(opposing < matching)]


def widened_linear(inputs, weight, bias=None):
    """A product as bfloat16 hardware forms it: summed in float32, then rounded. Torch's own fallback is far slower."""
    return LINEAR(inputs.float(), weight.float(), None if bias is None else bias.float()).to(inputs.dtype)


if __name__ == "__main__":
    native = Encoder().precision == "bfloat16"
    if not native:
        torch.nn.functional.linear = widened_linear
    encoders = {precision: Encoder(precision=precision) for precision in ("float32", "bfloat16")}
    scores = pd.DataFrame({name: dict([*syntax(each), *senses(each)]) for name, each in encoders.items()})
    table = scores.map(np.mean).rename_axis("figure")
    table = table.assign(difference=table.bfloat16 - table.float32, range_of_seeds=scores.float32.map(np.ptp)).round(2)
    OUT.mkdir(parents=True, exist_ok=True)
    table.assign(arithmetic="native" if native else "emulated").to_csv(OUT / "precision.csv")
    print(table.to_string())
