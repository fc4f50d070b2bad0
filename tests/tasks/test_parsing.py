from dataclasses import replace

import numpy as np
import pytest

from helpers.corpora import Treebank
from helpers.probes.polar import PolarProbe
from helpers.sentences import ParsedSentence
from helpers.tasks import SyntaxTask, pool_seeds
from helpers.tasks.syntax import judge_parses

FAST = {"layer": 1, "rank": 32, "epochs": 6, "learning_rate": 1e-2}


def test_each_score_counts_what_it_says():
    probe = PolarProbe(rank=2)
    probe.matrix_, probe.directions_, probe.relations_ = np.eye(2), np.eye(2), np.array(["east", "north"])
    # The second word is at the origin. The third lies south of it, and the rest in a line to the west.
    vectors = np.array([[-1, 0], [0, 0], [0, -1], [-2, 0], [-3, 0], [-4, 0]])
    assert probe.parse(vectors) == ([2, 0, 2, 1, 4, 5], ["east", "root", "north", "east", "east", "east"])
    relations = ["east", "ROOT", "east", "east", "east", "punct"]  # the third has another name, the fourth another head
    truth = ParsedSentence(list("abcde."), [2, 0, 2, 2, 4, 2], relations, [*["NN"] * 5, "."], "d")
    edges = SyntaxTask(Treebank("one", [truth], [truth], [truth])).judge(vectors)
    outcome = judge_parses(probe, vectors, [truth], edges)
    assert outcome.items.right.tolist() == [True, True, False, False, True]
    assert outcome.attached.items.right.tolist() == [True, True, True, False, True]
    assert outcome.named.items.right.tolist() == [True, False, True, True]
    backward = replace(truth, heads=[0, 1, 2, 2, 4, 2], relations=["root", *["east"] * 5])
    assert not judge_parses(probe, vectors, [backward], edges).named.items.right[0]


def test_a_real_model_parses_and_its_seeds_pool(cached, treebank):
    task = SyntaxTask(treebank)
    pooled = pool_seeds(task.run(cached, task="directions", seed=seed, **FAST) for seed in range(2))
    scores = pooled.scores().set_index("measure").value
    assert list(scores.index) == ["LAS", "UAS", "named", "UUAS", "Spearman"]
    assert 15 < scores["LAS"] < scores["UAS"] and scores["named"] > 40
    again = task.run(cached, task="directions", seed=0, **FAST)  # from the cache
    assert again.items.equals(pooled.runs[0].items)


def test_bad_input_is_refused_before_the_model_runs(cached, treebank, passes):
    unlabelled = treebank.rewritten(lambda sentence: replace(sentence, relations=["_"] * len(sentence.words)))
    with pytest.raises(ValueError, match="fewer than two to train on"):
        SyntaxTask(unlabelled).run(cached, layer=1, task="directions")
    with pytest.raises(ValueError, match="direction_weight must be a positive number"):
        SyntaxTask(treebank).run(cached, layer=1, task="directions", direction_weight=0)
    assert passes == []
