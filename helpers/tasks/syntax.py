"""Recovering parse trees from word vectors, as in notebooks 4 and 15."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers.corpora import Treebank
from helpers.corpora.conll import own_source, write_trees
from helpers.corpora.files import warn
from helpers.corpora.splits import Placed, placed, shared_sentences
from helpers.corpora.treebanks import PARTS
from helpers.geometry import spanning_tree
from helpers.models import Encoder
from helpers.probes import Estimate, PolarProbe, StructuralProbe, by_sentence
from helpers.probes.structural import MOST_WORDS, single_rooted
from helpers.probes.tree_scores import Distances, distance_spearman, edges_found, roots_found, sentence_distances
from helpers.sentences import ParsedSentence
from helpers.settings import SEED, check_settings
from helpers.tasks.base import (
    Layer,
    Source,
    Task,
    Text,
    Transform,
    Tunable,
    check_transform,
    fitted,
    listed,
    new_probe,
    takes,
)
from helpers.tasks.outcomes import Outcome

DEPTH_RANK = 32
# The start is low: Pythia's best rate in its middle layer cost its other layers 2 to 4 points of UUAS.
RATES = Tunable((1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2), 3e-4, margin=1.0)  # less than a point on dev is noise
EPOCHS = Tunable((15, 30, 60, 120), 15, margin=1.0)
MOST_SHARED = 0.1  # of the test sentences. Real corpora repeat a few, such as "Thanks."

_FIT = "fit(vectors, heads, *, dev=None)"


def check_treebank(treebank: Treebank, task: str) -> None:
    """Raise an error unless this is a treebank whose sentences are short enough to probe."""
    if not isinstance(treebank, Treebank):
        raise TypeError(f"{task} takes a Treebank, as from load_treebank, not a {type(treebank).__name__}.")
    for sentence in treebank.sentences:
        if len(sentence.words) > MOST_WORDS:
            raise ValueError(
                f"In {treebank.name}, the sentence that begins {' '.join(sentence.words[:6])!r} has "
                f"{len(sentence.words):,} words. The probes compare every pair of words, so their limit is "
                f"{MOST_WORDS:,}. Split it, or leave it out."
            )


def check_shared(name: str, known: list[Placed], test: list[Placed]) -> None:
    """Warn if a few test sentences also occur in training, and raise a ValueError if many do."""
    shared, fault = shared_sentences(known, test)
    if len(shared) > MOST_SHARED * len(test):
        raise ValueError(f"{name}: {fault} Remove them from the test.")
    warn(fault and f"{name}: {fault} They are scored like the rest.")


def check_split(treebank: Treebank) -> None:
    check_shared(treebank.name, placed(treebank.train + treebank.dev), placed(treebank.test))


def split_texts(treebank: Treebank) -> list[Text]:
    """The treebank as two texts, since its test part may be in another language than the rest."""
    parts = {treebank.name: treebank.train + treebank.dev, f"the test part of {treebank.name}": treebank.test}
    return [Text(name, [sentence.words for sentence in part]) for name, part in parts.items() if part]


def trees_and_files(treebank: Treebank) -> tuple[Any, list[Path]]:
    trees = [[(s.heads, s.relations, s.tags, s.document) for s in getattr(treebank, part)] for part in PARTS]
    return trees, [source.file for sentence in treebank.sentences if (source := own_source(sentence))]


def _with_documents(items: pd.DataFrame, sentences: Sequence[ParsedSentence]) -> pd.DataFrame:
    return items.assign(document=[sentences[index].document for index in items.sentence])


def _predicted_heads(distances: np.ndarray, sentence: ParsedSentence) -> list[int]:
    words = np.flatnonzero(~np.array(sentence.punctuation))
    words = words if len(words) else np.arange(len(distances))
    among = distances[np.ix_(words, words)]
    heads = words[distances[:, words].argmin(axis=1)] + 1
    heads[words] = np.append(0, words + 1)[spanning_tree(among, root=int(among.sum(axis=1).argmin()))]
    return heads.tolist()


@dataclass(frozen=True, eq=False, repr=False)
class TreeOutcome(Outcome):
    """An `Outcome` whose items are the true edges, without punctuation. Its measures are UUAS and Spearman.

    UUAS, the undirected unlabelled attachment score, is the percentage of those edges that the probe's trees hold.

    Attributes
    ----------
    points : array [word, rank]
        Every word of `sentences` in order. From a probe that has `distances`, an array [word, word] for each sentence.
    sentences : list of ParsedSentence
    """

    points: Any = field(kw_only=True)
    sentences: Sequence[ParsedSentence] = field(kw_only=True)

    def spearman(self) -> Estimate:
        """The rank correlation between the predicted distances and the trees' distances."""
        return distance_spearman(self.points, self.sentences)

    def write_trees(self, path: Path) -> None:
        """Write to `path`, as CoNLL-U, the trees that UUAS scores, with each punctuation mark on its nearest word.

        Distances have no direction, so the root is simply the word that is nearest to all the others.
        """
        distances = sentence_distances(self.points, self.sentences)
        write_trees(self.sentences, map(_predicted_heads, distances, self.sentences), path)

    def _estimates(self) -> dict[str, Estimate]:
        # Spearman's correlation is defined on sentences of 5 to 50 words, and a treebank may have none.
        defined = any(5 <= len(s.words) <= 50 and s.heads.count(0) == 1 for s in self.sentences)
        return super()._estimates() | ({"Spearman": self.spearman()} if defined else {})


@dataclass(frozen=True, eq=False, repr=False)
class ParseOutcome(Outcome):
    """An `Outcome` whose items are words, each right if its head and relation are: labelled attachment score (LAS).

    Attributes
    ----------
    attached : Outcome
        Scores only the head: the unlabelled attachment score (UAS).
    named : Outcome
        Gives the probe each true edge, and asks for its relation and for which end is the head.
    edges : TreeOutcome
        Scores the minimum spanning trees of the points (UUAS).
    """

    attached: Outcome = field(kw_only=True)
    named: Outcome = field(kw_only=True)
    edges: Outcome = field(kw_only=True)

    def _estimates(self) -> dict[str, Estimate]:
        return super()._estimates() | self.attached._estimates() | self.named._estimates() | self.edges._estimates()


def _answers(probe: PolarProbe, vectors: np.ndarray, sentence: ParsedSentence) -> dict[str, object]:
    """The truth and the probe's answers, each [word]."""
    heads, relations = probe.parse(vectors)
    true_heads = np.array(sentence.heads)
    names, forward = probe.name_edges(vectors, vectors[true_heads - 1])
    return {
        "word": range(len(heads)),
        "head": true_heads,
        "relation": np.where(true_heads, sentence.relations, "root"),  # whatever the treebank calls it
        "document": sentence.document,
        "parsed_head": heads,
        "parsed_relation": relations,
        "name": names,
        "forward": forward,
        "punctuation": sentence.punctuation,
    }


def judge_parses(
    probe: PolarProbe, vectors: np.ndarray, sentences: Sequence[ParsedSentence], edges: Outcome
) -> ParseOutcome:
    """Parse every word, with no help from the treebank's tags, and score those that are not punctuation."""
    heads = [sentence.heads for sentence in sentences]
    clouds = by_sentence(vectors, heads)
    tables = {index: pd.DataFrame(_answers(probe, clouds[index], sentences[index])) for index in single_rooted(heads)}
    words = pd.concat(tables, names=["sentence"]).reset_index("sentence").query("not punctuation")
    words = words.reset_index(drop=True)
    items = words[["sentence", "word", "head", "relation", "document"]]
    attached = items.assign(predicted=words.parsed_head, right=words.parsed_head == words["head"])
    labelled = items.assign(
        predicted=words.parsed_relation, right=attached.right & (words.parsed_relation == words.relation)
    )
    named = items.assign(predicted=words["name"], right=words.forward & (words["name"] == words.relation))
    return ParseOutcome(
        labelled,
        "LAS",
        edges.group,
        probe,
        attached=Outcome(attached, "UAS", edges.group, probe),
        named=Outcome(named[named["head"] > 0].reset_index(drop=True), "named", edges.group, probe),
        edges=edges,
    )


class SyntaxTask(Task):
    """Fit a structural probe on a treebank's train sentences, stop on its dev ones, and score it on its test ones.

    Parameters
    ----------
    treebank : Treebank
    seed : int
        The probe's seed, unless `run` is given another.

    Examples
    --------
    >>> from helpers.corpora import starter_treebank
    >>> SyntaxTask(starter_treebank()).next_word()
    <UUAS ...% on ... test items>
    """

    name, _scored = "syntax", "test"
    _given: Treebank | None = None  # kept by `on_dev`, which replaces `treebank`

    def __init__(self, treebank: Treebank, *, seed: int = 0) -> None:
        check_treebank(treebank, "SyntaxTask")
        check_settings({"seed": SEED}, {"seed": seed})
        self.treebank, self.seed = treebank, seed

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on the {self._scored} sentences of {self.treebank.name}>"

    def run(
        self,
        encoder: Encoder,
        *,
        layer: Layer,
        probe: Any = None,
        key: str | None = None,
        transform: Transform = None,
        **settings: Any,
    ) -> Any:
        """Fit and score one probe.

        Parameters
        ----------
        encoder : Encoder
            Or any object with `embed`, `n_layers` and `name`.
        layer : int or list of int
            Several are averaged.
        probe : class or object, optional
            Replaces `StructuralProbe`. It needs ``fit(vectors, heads, *, dev=None)``, and either
            ``transform(vectors)``, which gives points [word, rank], or ``distances(vectors)``, which gives [word, word]
            for one sentence. A copy is fitted. A probe of this package that is already fitted is scored as it is.
        key : str, optional
            A name for the code in your subclass of one of our probes, so that its fit is stored, as in `fit_cached`.
        transform : function or scikit-learn transformer, optional
            Changes the vectors [word, dim] first.
        **settings
            Passed to the probe's class. With ``task="depth"`` the rank defaults to 32, and ``task="directions"`` makes
            it a `PolarProbe`.

        Returns
        -------
        TreeOutcome
            For depths, an `Outcome` of root accuracy. For directions, a `ParseOutcome`.
        """

        def data(part: str) -> tuple[Any, ...]:
            truths = ("heads", "relations") if isinstance(probe, PolarProbe) else ("heads",)
            return vectors[part], *([getattr(s, truth) for s in getattr(self.treebank, part)] for truth in truths)

        probe, layers = self._probe(probe, settings), listed(layer)
        vectors = self.vectors(encoder, layer=layers, transform=transform)
        probe = Source(encoder, layers).fit(probe, *data("train"), dev=data("dev"), key=key)
        scored, sentences = vectors["test"], self.treebank.test
        if hasattr(probe, "distances"):
            points: Any = Distances(map(probe.distances, by_sentence(scored, [s.words for s in sentences])))
        else:
            points = probe.transform(scored)
        if isinstance(probe, StructuralProbe) and probe.task == "depth":
            return Outcome(_with_documents(roots_found(points, sentences), sentences), "root accuracy", probe=probe)
        edges = replace(self.judge(points), probe=probe)
        return judge_parses(probe, scored, sentences, edges) if isinstance(probe, PolarProbe) else edges

    def vectors(self, encoder: Encoder, *, layer: Layer, transform: Transform = None) -> dict[str, np.ndarray]:
        """The vectors [word, dim] that `run` would use, under the keys "train", "dev" and "test"."""
        check_transform(transform)
        vectors = self._read(Source(encoder, listed(layer)))
        parts = self._whole.split(fitted(transform, self._whole.split(vectors)["train"])(vectors))
        return parts | {"test": parts[self._scored]}

    def judge(self, points: ArrayLike | Distances) -> TreeOutcome:
        """Score any `points` [word, rank] for the test sentences' words, by their minimum spanning trees."""
        sentences = self.treebank.test
        items = _with_documents(edges_found(points, sentences).rename(columns={"found": "right"}), sentences)
        kept = points if isinstance(points, Distances) else np.asarray(points)
        return TreeOutcome(items, "UUAS", points=kept, sentences=sentences)

    def next_word(self) -> TreeOutcome:
        """The baseline that needs no model: the words lie on a line, so each is joined to the next."""
        places = [np.arange(len(sentence.words)) for sentence in self.treebank.test]
        return self.judge(np.concatenate(places)[:, None])

    def on_dev(self) -> Self:
        """The same task, with the same fits. Its "test" sentences and vectors are the dev ones."""
        return self._copy(treebank=replace(self.treebank, test=self.treebank.dev), _given=self._whole, _scored="dev")

    def baselines(self, **options: Any) -> dict[str, Outcome]:
        return {"next word": self.next_word()}

    def tunable(self, *, probe: Any = None, **options: Any) -> dict[str, Tunable]:
        return {"learning_rate": RATES, "epochs": EPOCHS} if probe is None else {}

    def check(self, *, probe: Any = None, transform: Transform = None, **options: Any) -> None:
        check_transform(transform)
        self._probe(probe, self._settings(options))
        for part in PARTS:
            if not any(s.heads.count(0) == 1 and s.punctuation.count(False) > 1 for s in getattr(self.treebank, part)):
                raise ValueError(f"The {part} part of {self.treebank.name} has no tree of two words or more.")
        check_split(self._whole)

    def texts(self) -> list[Text]:
        return [Text(self.treebank.name, [sentence.words for sentence in self._whole.sentences])]

    @property
    def _whole(self) -> Treebank:
        return self._given or self.treebank

    def _checked_texts(self) -> list[Text]:
        return split_texts(self._whole)

    def _labels_and_files(self) -> tuple[Any, Iterable[Path]]:
        trees, files = trees_and_files(self._whole)
        return (trees, self._scored), files

    def _probe(self, probe: Any, settings: Mapping[str, Any]) -> Any:
        if probe is None:
            probe, settings = StructuralProbe, {"seed": self.seed, **settings}
            if settings.get("task") == "depth":
                settings.setdefault("rank", DEPTH_RANK)
            if settings.get("task") == "directions":
                probe = PolarProbe
                del settings["task"]
        made = new_probe(probe, settings, (_FIT,), ("transform(vectors)", "distances(vectors)"))
        if isinstance(made, PolarProbe):
            names = {name for s in self.treebank.train for head, name in zip(s.heads, s.relations, strict=True) if head}
            if len(names) < 2:
                raise ValueError(
                    f"This probe names relations, but {self.treebank.name} has fewer than two to train on."
                )
        elif not takes(made.fit, None, None, dev=None):
            raise TypeError(f"The probe {type(made).__name__} needs a method {_FIT}.")
        return made
