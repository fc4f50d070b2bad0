from itertools import product

import numpy as np
import pytest
import torch

from helpers import StructuralProbe
from helpers.geometry import canonical_embedding
from helpers.geometry.trees import tree_depths
from helpers.probes import by_sentence, structural_loss, uuas
from helpers.probes.polar import PolarProbe, _direction_losses, best_heads
from helpers.sentences import ParsedSentence


def planted(rng, count):
    """Trees whose edges each point partly along their relation's axis, mixed with dimensions of stronger noise."""
    heads = [[0] + [int(rng.integers(1, word + 1)) for word in range(1, rng.integers(5, 9))] for _ in range(count)]
    relations, clouds = [], []
    for tree in heads:
        kinds, along = rng.integers(3, size=len(tree)), np.zeros((len(tree), 3))
        for word, head in list(enumerate(tree))[1:]:
            along[word] = along[head - 1] - 0.6 * np.eye(3)[kinds[word]]
        relations.append(["root", *("abc"[kind] for kind in kinds[1:])])
        shape = np.pad(canonical_embedding(tree), [(0, 0), (0, 8 - len(tree))])
        clouds.append(np.hstack([shape, along, rng.normal(size=(len(tree), 6))]))
    return np.concatenate(clouds) @ np.linalg.qr(np.random.default_rng(1).normal(size=(16, 16)))[0], heads, relations


def test_the_edge_loss_of_one_sentence():
    points, heads = np.array([[0.0], [1.0], [3.0], [2.0]]), [0, 1, 2, 1]
    # Each word's squared distance to its head, and then to its one or two rivals. Word 2 is no rival of its head.
    contests = [[1, 1], [4, 9, 1], [4, 1, 1]]
    expected = np.mean([-np.log(np.exp(-row[0]) / np.exp(-np.array(row)).sum()) for row in contests])
    assert structural_loss(points, heads, task="edges").item() == pytest.approx(expected)
    assert structural_loss(points[:1], [0], task="edges").item() == 0


def test_the_direction_loss_of_one_sentence():
    points, heads = torch.tensor([[[0.0, 0], [3, 4], [9, 9]]]), torch.tensor([[2, 0, 0]])  # the last is padding
    loss = _direction_losses(points, heads, torch.tensor([[0, 1, 0]]), torch.tensor([[2.0, 0], [0, 5]]))
    assert loss.item() == pytest.approx(np.log(np.exp([12, 16, -12, -16]).sum()) - 12)


def test_the_joint_loss_is_one_contest_for_each_word(rng):
    (vectors, heads, relations), dev = planted(rng, 9), planted(rng, 5)  # of several lengths, so with padding
    dev[2][0][1] = "unseen"  # which counts for nothing
    probe = PolarProbe(joint=True, rank=4, epochs=1).fit(vectors, heads, relations, dev=dev)
    total = 0
    for points, tree, names in zip(by_sentence(probe.transform(dev[0]), dev[1]), *dev[1:], strict=True):
        for word in (word for word in range(len(tree)) if names[word] != "unseen"):
            scores = {(0, "root"): 0.0}
            for head in set(range(len(tree))) - {word}:
                length = np.linalg.norm(arrow := points[head] - points[word])
                for name, direction in zip(probe.relations_, probe.directions_, strict=True):
                    scores[head + 1, name] = 20 * arrow @ direction / length - length**2
            total += np.logaddexp.reduce(list(scores.values())) - scores[tree[word], names[word]]
    assert probe.dev_losses_[0] == pytest.approx(total / 5, rel=1e-4)
    with pytest.raises(ValueError, match="one loss"):
        PolarProbe(joint=True, direction_weight=2).check()


def test_the_edge_probe_finds_planted_trees(rng):
    vectors, heads, relations = planted(rng, 40)
    sentences = [ParsedSentence(r, h, r, ["NN"] * len(h), "d") for h, r in zip(heads, relations, strict=True)]
    probe = StructuralProbe(rank=10, task="edges", dropout=0, learning_rate=0.05).fit(*planted(rng, 300)[:2])
    assert uuas(vectors, sentences).value < 70 and uuas(probe.transform(vectors), sentences).value > 97


def test_padding_and_dropout_stay_out_of_the_dev_loss(rng):
    vectors, heads, _ = planted(rng, 30)
    vectors, heads = np.vstack([vectors, vectors[:3]]), [*heads, [0], [2, 0]]
    probe = StructuralProbe(rank=4, task="edges", distance_weight=0.5, epochs=2).fit(
        vectors, heads, dev=(vectors, heads)
    )
    losses = [
        structural_loss(points, tree, task="edges") + 0.5 * structural_loss(points, tree)
        for points, tree in zip(by_sentence(probe.transform(vectors), heads), heads, strict=True)
    ]
    assert probe.dev_losses_.min() == pytest.approx(np.mean(losses), rel=1e-4)


def test_dropout_is_seeded_and_blind_to_where_the_origin_is(rng):
    vectors, heads, _ = planted(rng, 40)

    def fitted(vectors, **settings):
        return (
            StructuralProbe(rank=4, task="edges", epochs=3, learning_rate=0.01, **settings).fit(vectors, heads).matrix_
        )

    np.testing.assert_allclose(fitted(vectors + 5), fitted(vectors), atol=1e-3)
    assert not np.allclose(fitted(vectors, dropout=0), fitted(vectors), atol=1e-3)


def test_the_polar_probe_parses_planted_trees_and_survives_saving(rng, tmp_path):
    train, dev, (vectors, heads, relations) = planted(rng, 300), planted(rng, 20), planted(rng, 20)
    dev[2][0][1] = "never seen in training"
    PolarProbe(rank=12, dropout=0, learning_rate=0.05).fit(*train, dev=dev).save(tmp_path / "probe.npz")
    probe, clouds = PolarProbe.load(tmp_path / "probe.npz"), by_sentence(vectors, heads)
    assert probe.relations_.tolist() == ["a", "b", "c"] and np.isfinite(probe.dev_losses_).all()
    assert [probe.parse(cloud) for cloud in clouds] == list(zip(heads, relations, strict=True))
    assert probe.parse(vectors[:1]) == ([0], ["root"])
    words, their_heads = clouds[0][1:], clouds[0][np.array(heads[0][1:]) - 1]
    for ends, second_is_head in [((words, their_heads), True), ((their_heads, words), False)]:
        names, forward = probe.name_edges(*ends)
        assert names.tolist() == relations[0][1:] and set(forward) == {second_is_head}
    with pytest.raises(ValueError, match="no words"):
        probe.parse(vectors[:0])
    with pytest.raises(ValueError, match="two vectors"):
        probe.name_edges(vectors[:1], vectors[:2])


def is_tree(heads):
    try:
        return len(tree_depths(heads)) > 0
    except ValueError:
        return False


@pytest.mark.parametrize("count", range(1, 6))
def test_the_best_tree_is_the_best_of_all_trees(rng, count):
    trees = np.array([heads for heads in product(range(count + 1), repeat=count) if is_tree(heads)])
    for trial in range(60):
        scores = rng.integers(3, size=(count, count)) if trial % 2 else rng.normal(size=(count, count))  # with ties
        scores = scores + 2 * scores.T  # words that choose each other make cycles
        with_root, heads = np.pad(scores, [(0, 0), (1, 0)]), best_heads(scores)
        assert is_tree(heads)
        assert with_root[range(count), heads].sum() == pytest.approx(with_root[range(count), trees].sum(axis=1).max())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": "edge"}, "task must be"),
        ({"task": "edges", "dropout": 1}, "dropout must be"),
        ({"task": "edges", "distance_weight": -1}, "distance_weight must be"),
        ({"distance_weight": 1}, "applies only to task='edges'"),
    ],
)
def test_bad_settings_are_named(rng, settings, message):
    with pytest.raises(ValueError, match=message):
        StructuralProbe(**settings).fit(*planted(rng, 2)[:2])


def test_bad_relations_are_named(rng):
    vectors, heads, relations = planted(rng, 3)
    with pytest.raises(ValueError, match="as long as its heads"):
        PolarProbe().fit(vectors, heads, relations[:2])
    with pytest.raises(ValueError, match="dev must be"):
        PolarProbe().fit(vectors, heads, relations, dev=(vectors, heads))
    with pytest.raises(ValueError, match="no relation to learn"):
        PolarProbe().fit(vectors[:2], [[0], [0]], [["root"], ["root"]])
