from collections import Counter

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers import AttentionProbe
from helpers.probes.classifiers import offset_features, word_pairs
from helpers.sentences import ParsedSentence


@pytest.mark.parametrize("classes", [2, 4])
def test_probes_agree_with_scikit_learn(rng, classes):
    features = rng.uniform(0.01, 1, size=(400, 6)).astype(np.float32)
    labels = np.array(list("abcd"))[features[:, :classes].argmax(axis=1)]
    expected = SGDClassifier(random_state=0).fit(features, labels).predict(features)
    assert np.array_equal(AttentionProbe().fit(features, labels).predict(features), expected)
    logs = np.log(features)
    expected = make_pipeline(StandardScaler(), LogisticRegression()).fit(logs, labels).predict(logs)
    assert (
        AttentionProbe(method="logistic", log=True).fit(features, labels).predict(features) == expected
    ).mean() > 0.99


def test_word_pairs_are_balanced_and_true(rng):
    sentences = []
    for length in [*range(2, 25), 1]:
        heads = [0] + [int(rng.integers(1, word + 1)) for word in range(1, length)] + [1]
        sentences.append(ParsedSentence(["w"] * len(heads), heads, ["r"] * len(heads), ["NN"] * length + ["."], "d"))
    pairs = word_pairs(sentences)
    assert pairs.related.sum() == sum(range(1, 24))
    for pair in pairs.itertuples():
        heads = sentences[pair.sentence].heads
        assert (heads[pair.dependent] == pair.head + 1) == pair.related
        assert heads[pair.head] != pair.dependent + 1
        assert pair.head != pair.dependent and max(pair.head, pair.dependent) < len(heads) - 1
    for column, keys in [("random", ["sentence"]), ("matched", ["sentence", "offset"])]:
        sides = [Counter(map(tuple, side[keys].to_numpy())) for _, side in pairs[pairs[column]].groupby("related")]
        assert sides[0] == sides[1]
        assert not pairs[pairs[column]].duplicated(["sentence", "head", "dependent"]).any()


def test_offset_features():
    assert offset_features([-90, -1, 20]).argmax(axis=1).tolist() == [0, 19, 40]
