"""The concatenation experiment of notebook 8: on a tagged corpus, and on two typed sentences."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.pairwise import cosine_similarity, paired_cosine_distances

from helpers.corpora import SenseCorpus, join_sentences
from helpers.corpora.semcor import first_use, sense_examples
from helpers.corpora.splits import spread
from helpers.corpora.uses import tidy
from helpers.models import Encoder, embed_halves
from helpers.probes.centroids import centroids_without
from helpers.sentences import Use, as_written, find_word, split_words
from helpers.tasks.base import or_all

MOST_EXAMPLES = 8  # of one sense from SemCor, since each costs a pass through the model
FEW_EXAMPLES = 3  # with fewer than this from SemCor, a sense takes WordNet's too

_HALVES = ("first", "second")
_GIVE_EXAMPLES = "To define the senses yourself, put a few sentences in first_examples and in second_examples."

# For each kind of centroid: whether it uses only the keyword's written form, and whether the pair is left out of it.
_CENTROIDS = {
    "same form": (True, False),
    "all forms": (False, False),
    "held out": (False, True),
    "same form, held out": (True, True),
}


def _compare(vectors: np.ndarray, centroids: np.ndarray) -> dict[str, np.ndarray]:
    """The similarity ratio and error [keyword] of `vectors` [keyword, dim]. `centroids` are matching, then opposing."""
    matching, opposing = (1 - paired_cosine_distances(vectors, side) for side in centroids)
    return {"ratio": (matching / opposing).astype(float), "error": 100.0 * (opposing > matching)}


def _random_sentence(corpus: SenseCorpus, form: str, rng: np.random.Generator) -> Use:
    """A random sentence without `form`."""
    if all(form in map(str.lower, words) for words in corpus.sentences):
        raise ValueError(f"Every sentence of {corpus.name} holds {form!r}, so none can serve as a control.")
    while True:
        words = corpus.sentences[rng.integers(len(corpus.sentences))]
        if form not in map(str.lower, words):
            return words, 0


def _same_sense_rows(words: pd.DataFrame, pairs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each pair, a row from a third sentence with the same form and sense as its first; -1 if there is none."""
    alike, sentence = words.groupby(["form", "sense"]).indices, words.sentence.to_numpy()
    found = np.full(len(pairs), -1)
    for index, pair in enumerate(pairs):
        rows = alike[words.form.iloc[pair[0]], words.sense.iloc[pair[0]]]
        if len(rows := rows[~np.isin(sentence[rows], sentence[pair])]):
            found[index] = rng.choice(rows)
    return found


def _halves(keyword: Use, other: Use, *, second: bool) -> tuple[Use, Use]:
    return (other, keyword) if second else (keyword, other)


def _bracketed(use: Use) -> str:
    words = as_written(use[0])
    text, (start, end) = words.text, words.spans[use[1]]
    return f"{text[:start]}[{text[start:end]}]{text[end:]}"


class JoinedPairs:
    """Pairs of a corpus's sentences, encoded alone, joined by "and", and joined to two kinds of control.

    Parameters
    ----------
    encoder : Encoder
    corpus : SenseCorpus
    pairs : array [pair, 2]
        Rows of `corpus.instances`, as from `sense_pairs`.
    controls : int
        In this many pairs one half, the first and the second by turns, is also joined to a random sentence without the
        keyword and, where the corpus has one, to a sentence with the keyword in the same sense.
    seed : int
        Seeds the choice of the control sentences.

    Attributes
    ----------
    keywords : DataFrame
        Two rows for each pair: `pair`, `half`, `form`, `sense` and `document`.
    """

    def __init__(
        self, encoder: Encoder, corpus: SenseCorpus, pairs: np.ndarray, *, controls: int, seed: int = 0
    ) -> None:
        if not len(pairs) or controls < 1:
            raise ValueError("The experiment needs at least one pair and one control.")
        self._encoder, self._words, self._pairs = encoder, corpus.instances, pairs
        words = self._words.iloc[pairs.ravel()].reset_index(drop=True)
        self.keywords = words.assign(pair=words.index // 2, half=np.tile(["first", "second"], len(pairs)))[
            ["pair", "half", "form", "sense", "document"]
        ]
        uses = [(corpus.sentences[sentence], word) for sentence, word in corpus.targets[pairs.ravel()]]
        self._partners: list[tuple[Use, Use]] = list(zip(uses[::2], uses[1::2], strict=True))

        rng, controlled = np.random.default_rng(seed), np.arange(min(controls, len(pairs)))
        self._kept = 2 * controlled + controlled % 2  # the keywords that stay in the control
        self._random_pairs = [
            _halves(uses[row], _random_sentence(corpus, words.form[row], rng), second=row % 2) for row in self._kept
        ]
        # [keyword, (itself, the other sense, the same sense)], as rows of the corpus
        self._trios = np.column_stack([pairs.ravel(), pairs[:, ::-1].ravel(), np.full(pairs.size, -1)])
        self._trios[self._kept, 2] = _same_sense_rows(self._words, self._trios[self._kept, :2], rng)
        self._matched = np.flatnonzero(self._trios[:, 2] >= 0)  # the keywords that have both controls
        self._same_sense = {
            int(row) // 2: _halves(uses[row], (corpus.sentences[sentence], word), second=bool(row % 2))
            for row, (sentence, word) in zip(self._matched, corpus.targets[self._trios[self._matched, 2]], strict=True)
        }

        joined, control = join_sentences(self._partners), join_sentences(self._random_pairs)
        # Each is [layer, word or keyword, dim].
        self._corpus = encoder.embed(corpus.sentences, targets=corpus.targets)
        self._joined = encoder.embed(joined.sentences, targets=joined.targets)
        self._control = encoder.embed(control.sentences, targets=control.targets[self._kept])

    def __repr__(self) -> str:
        return f"<JoinedPairs: {len(self._pairs):,} pairs, {len(self._kept):,} with a control>"

    def texts(self, pair: int) -> pd.DataFrame:
        """The texts that the model reads for `pair`, with the keyword that its controls keep in [brackets]."""
        half = pair % 2
        uses = {"individual": self._partners[pair][half]}
        joins = {"concatenated": self._partners[pair], "random": self._random_pairs[pair]}
        for name, halves in (
            joins | ({"same sense": self._same_sense[pair]} if pair in self._same_sense else {})
        ).items():
            joined = join_sentences([halves])
            uses[name] = joined.sentences[0], joined.targets[half, 1]
        texts = [_bracketed(use) for use in uses.values()]
        return pd.DataFrame({"text": texts}, index=pd.Index(list(uses), name="sentences"))

    def _labels(self, kind: str) -> tuple[np.ndarray, bool]:
        """A code [word] for the centroid that each word counts toward, and whether tested words are left out."""
        if kind not in _CENTROIDS:
            raise ValueError(f"centroids must be one of {', '.join(map(repr, _CENTROIDS))}, not {kind!r}.")
        by_form, held_out = _CENTROIDS[kind]
        return self._words.groupby(["form", "sense"] if by_form else ["sense"]).ngroup().to_numpy(), held_out

    def _measurable(self, kind: str, uses: np.ndarray) -> np.ndarray:
        """A mask [keyword] of whether both centroids keep an example once `uses` [keyword, 2 or 3] are held out."""
        codes, held_out = self._labels(kind)
        own = codes[uses]
        lost = (own[:, :2, None] == own[:, None]).sum(axis=-1)
        return (np.bincount(codes)[own[:, :2]] > held_out * lost).all(axis=1)

    def _centroids(self, kind: str, layer: int, uses: np.ndarray) -> np.ndarray:
        """The centroids [matching or opposing, keyword, dim]. Rows of `uses` start with the keyword and its partner."""
        codes, held_out = self._labels(kind)
        left_out = uses if held_out else uses[:, :0]
        return centroids_without(self._corpus[layer], codes, uses[:, :2], left_out).swapaxes(0, 1)

    def _rows(self, keywords: np.ndarray, found: dict[str, np.ndarray], **about: Any) -> pd.DataFrame:
        return pd.DataFrame({**about, **self.keywords.iloc[keywords][["pair", "half", "form"]], **found})

    def measure(
        self, centroids: str, *, layers: Iterable[int] | None = None, projection: np.ndarray | None = None
    ) -> pd.DataFrame:
        """Measure each keyword alone ("individual"), joined to its partner ("concatenated") and to a "random" sentence.

        The table has a row for each `layer`, kind of `sentences`, `pair` and `half`. `ratio` is the keyword's cosine to
        its own sense's centroid over that to the opposing one. `error` is 100 where the opposing centroid is nearer and
        0 elsewhere. `ratio_change` and `error_change` are the differences from the same keyword alone.

        `centroids` average a sense's uses in the "same form" or in "all forms". "held out" (all forms) and "same form,
        held out" leave out the pair's own two uses, and skip a pair that then has no centroid. `projection` [dim, m]
        maps the vectors and the centroids first.
        """

        def seen(vectors: np.ndarray) -> np.ndarray:
            return vectors if projection is None else vectors @ projection

        every = np.flatnonzero(self._measurable(centroids, self._trios[:, :2]))
        if not len(every):
            raise ValueError(f"No pair has other uses of both its senses, so none has {centroids!r} centroids.")
        controlled, tables = np.isin(every, self._kept), []
        for layer in or_all(layers, self._encoder):
            means = seen(self._centroids(centroids, layer, self._trios[every, :2]))
            alone = _compare(seen(self._corpus[layer][self._trios[every, 0]]), means)
            conditions: list[tuple[str, Any, dict[str, np.ndarray]]] = [
                ("individual", slice(None), alone),
                ("concatenated", slice(None), _compare(seen(self._joined[layer][every]), means)),
            ]
            if controlled.any():
                control = self._control[layer][every[controlled] // 2]
                conditions.append(("random", controlled, _compare(seen(control), means[:, controlled])))
            for name, rows, found in conditions:
                changes = {f"{column}_change": values - alone[column][rows] for column, values in found.items()}
                about = {"centroids": centroids, "layer": layer, "sentences": name}
                tables.append(self._rows(every[rows], found | changes, **about))
        return pd.concat(tables, ignore_index=True)

    def steps(self) -> pd.DataFrame:
        """Go from a keyword alone to the joined pair, one change at a time: a row for each keyword and `sentences`.

        The kinds are "individual", "random", "same sense" and "concatenated". `ratio_step` and `error_step` compare
        each with the kind before. All are in the last layer, on the keywords that have both controls, and against
        the same centroids: of all forms, without the keyword and its two partners.
        """
        last, rows = self._encoder.n_layers, self._matched[self._measurable("held out", self._trios[self._matched])]
        if not len(rows):
            raise ValueError("No keyword with a control has two more uses of its sense. Use more pairs, or more text.")
        alike = join_sentences(self._same_sense[row // 2] for row in rows)
        targets = alike.targets[2 * np.arange(len(rows)) + rows % 2]
        vectors = {
            "individual": self._corpus[last][self._trios[rows, 0]],
            "random": self._control[last][rows // 2],
            "same sense": self._encoder.embed(alike.sentences, layers=[last], targets=targets)[0],
            "concatenated": self._joined[last][rows],
        }
        means = self._centroids("held out", last, self._trios[rows])
        tables = [self._rows(rows, _compare(each, means), sentences=name) for name, each in vectors.items()]
        table = pd.concat(tables, ignore_index=True)
        table["sentences"] = pd.Categorical(table.sentences, list(vectors), ordered=True)
        return table.join(table.groupby("pair")[["ratio", "error"]].diff().add_suffix("_step"))

    def rejoin(
        self, count: int, *, joint: str | None = "and", separator: bool = False, blocked: Iterable[int] = ()
    ) -> pd.DataFrame:
        """Join the first `count` controlled pairs in another way, with the options of `embed_halves`.

        A row for each `pair` holds the kept keyword's ratio when `individual`, `concatenated` and with the `random`
        sentence, in the last layer and with held-out centroids. A `joint` of None keeps the full stop.
        """
        last, kept, blocked = self._encoder.n_layers, self._kept[:count], list(blocked)
        vectors = {"individual": self._corpus[last][self._pairs.ravel()[kept]]}
        if joint == "and" and not separator and not blocked:  # these are encoded already
            vectors |= {"concatenated": self._joined[last][kept], "random": self._control[last][: len(kept)]}
        else:
            options: dict[str, Any] = {"layers": [last], "separator": separator, "blocked": blocked}
            for name, halves in [("concatenated", self._partners), ("random", self._random_pairs)]:
                joined = join_sentences(halves[: len(kept)], joint=joint)
                found = embed_halves(self._encoder, joined.sentences, joined.cuts, targets=joined.targets, **options)
                vectors[name] = found[0][kept]
        means = self._centroids("held out", last, self._trios[kept, :2])
        ratios = {name: _compare(each, means)["ratio"] for name, each in vectors.items()}
        return pd.DataFrame({"pair": kept // 2} | ratios)


class _Sense(NamedTuple):
    meaning: str
    uses: list[Use]  # their mean is the centroid
    sources: list[str]  # of each use
    in_semcor: int | None = None
    half: int | None = None  # the sentence, 0 or 1, for which the user gave these examples


def _use(keyword: str, text: str, name: str) -> Use:
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a str, not a {type(text).__name__}.")
    if (use := first_use(keyword, tidy(text))) is None:
        raise ValueError(
            f"{name} does not hold {keyword!r}: {text[:60]!r}. Put the keyword in it, spelt exactly so: "
            "a plural or another tense does not count."
        )
    return use


def _letters(use: Use) -> str:
    """A sentence's letters and digits, which are the same in two copies however each was split into words."""
    return "".join(filter(str.isalnum, "".join(use[0]).casefold()))


def _own_sense(keyword: str, texts: str | Iterable[str], half: int, tested: set[str]) -> _Sense:
    name, texts = f"{_HALVES[half]}_examples", [texts] if isinstance(texts, str) else texts
    uses = [_use(keyword, text, f"Sentence {number} of {name}") for number, text in enumerate(texts, 1)]
    if any(_letters(use) in tested for use in uses):
        raise ValueError(
            f"{name} repeats a sentence that is being tested, which would then be compared with itself. "
            "Give other sentences with that sense."
        )
    return _Sense(f"as in {name}", uses, ["you"] * len(uses), half=half)


def _known_senses(keyword: str, tested: set[str], needed: int) -> list[_Sense]:
    """The keyword's senses in SemCor and WordNet, commonest first. No sentence under test is an example."""
    senses = []
    for _, rows in sense_examples(keyword).groupby("sense", sort=False):
        fresh = rows[[_letters(use) not in tested for use in rows.use]]
        tagged = fresh[fresh.source == "SemCor"]
        sample = spread(list(range(len(tagged))), MOST_EXAMPLES)
        taken = fresh if len(tagged) < FEW_EXAMPLES else tagged.iloc[sample]
        if len(taken):
            in_semcor = int((rows.source == "SemCor").sum())
            senses.append(_Sense(rows.meaning.iloc[0], list(taken.use), list(taken.source), in_semcor))
    if not senses:
        raise ValueError(f"Neither SemCor nor WordNet knows {keyword!r}. Check its spelling. {_GIVE_EXAMPLES}")
    if len(senses) < needed:
        raise ValueError(
            f"SemCor and WordNet know only one sense of {keyword!r}: {senses[0].meaning}. {_GIVE_EXAMPLES}"
        )
    return sorted(senses, key=lambda sense: -(sense.in_semcor or 0))


def _describe(senses: Sequence[_Sense]) -> pd.DataFrame:
    def made_of(sense: _Sense) -> str:
        return ", ".join(f"{sense.sources.count(name)} from {name}" for name in dict.fromkeys(sense.sources))

    return pd.DataFrame(
        {
            "sense": [sense.meaning for sense in senses],
            "uses in SemCor": ["" if sense.in_semcor is None else sense.in_semcor for sense in senses],
            "examples averaged": [made_of(sense) for sense in senses],
        }
    )


class KeywordPair:
    """The concatenation experiment on two sentences that use `keyword` in different senses, in the last layer.

    A `ValueError` says what to do when the pair cannot be measured.

    Parameters
    ----------
    encoder : Encoder
    keyword, first, second : str
    first_examples, second_examples : list of str, optional
        Further sentences that define each sense. A sentence without them gets the nearest of the keyword's senses in
        all of SemCor and WordNet, and the two never get the same one. That choice is the model's guess, so read
        `senses`. Such a sense is the mean of up to 8 uses from SemCor, with WordNet's definition and examples if
        SemCor has fewer than 3.

    Attributes
    ----------
    senses, candidates : DataFrame
        The two chosen senses with their examples, and all the senses that they were chosen from.
    alone, centroids : array [first or second, dim]
    notes : list of str
        Reasons to doubt the result.
    """

    def __init__(
        self,
        encoder: Encoder,
        keyword: str,
        first: str,
        second: str,
        *,
        first_examples: str | Iterable[str] = (),
        second_examples: str | Iterable[str] = (),
    ) -> None:
        if not split_words(keyword):
            raise ValueError("The keyword is empty. Name the word that the two sentences share.")
        self._encoder, self._texts, keyword = encoder, (first, second), tidy(keyword)
        self._uses = _use(keyword, first, "The first sentence"), _use(keyword, second, "The second sentence")
        tested = set(map(_letters, self._uses))
        if len(tested) == 1:
            raise ValueError("The two sentences are the same. Write one that uses the keyword in another sense.")
        given = [_own_sense(keyword, first_examples, 0, tested), _own_sense(keyword, second_examples, 1, tested)]
        senses = [sense for sense in given if sense.uses]
        if len(senses) < 2:
            senses += _known_senses(keyword, tested, needed=2 - len(senses))

        vectors = self._embed([*self._uses, *(use for sense in senses for use in sense.uses)])
        self.alone, *examples = np.split(vectors, np.cumsum([2, *(len(sense.uses) for sense in senses[:-1])]))
        centroids = np.array([each.mean(axis=0) for each in examples])  # [sense, dim]
        offered = [[sense.half == (half if given[half].uses else None) for sense in senses] for half in (0, 1)]
        fit = np.where(offered, cosine_similarity(self.alone, centroids), -np.inf)  # [first or second, sense]
        chosen = linear_sum_assignment(fit, maximize=True)[1]

        self.centroids = centroids[chosen]
        self.candidates = _describe(senses)
        self.senses = self.candidates.iloc[chosen].set_axis(_HALVES)
        self.notes = [
            note
            for half, (index, nearest) in enumerate(zip(chosen, fit.argmax(axis=1), strict=True))
            for note in _doubts(keyword, self._texts[half], _HALVES[half], senses[index], senses[nearest])
        ]

    def __repr__(self) -> str:
        return f"<KeywordPair: {self._texts[0]!r} and {self._texts[1]!r}>"

    def _embed(self, uses: Sequence[Use]) -> np.ndarray:
        sentences, places = zip(*uses, strict=True)
        return self._encoder.embed(sentences, layers=[self._encoder.n_layers], targets=list(enumerate(places)))[0]

    def joined(self, *, joint: str | None = "and") -> np.ndarray:
        """The keyword's vectors [first or second, dim] when `joint` joins the sentences. None keeps the full stop."""
        both = join_sentences([self._uses], joint=joint)
        return self._encoder.embed(both.sentences, layers=[self._encoder.n_layers], targets=both.targets)[0]

    def ratios(self, *, joint: str | None = "and") -> pd.DataFrame:
        """A row for each `sentence`, with its keyword's similarity ratio `alone` and `joined`."""
        table = pd.DataFrame({"sentence": self._texts}, index=_HALVES)
        for name, vectors in [("alone", self.alone), ("joined", self.joined(joint=joint))]:
            cosines = cosine_similarity(vectors, self.centroids).astype(float)  # [keyword, centroid]
            table[name] = cosines.diagonal() / cosines[:, ::-1].diagonal()
        return table


def _doubts(keyword: str, text: str, half: str, sense: _Sense, nearest: _Sense) -> Iterable[str]:
    if len(find_word(keyword, tidy(text))) > 1:
        yield f"The {half} sentence holds the keyword more than once. Only its first use is measured."
    if sense is not nearest:
        yield (
            f"Both sentences are nearest to the same sense, so the {half} was given its next nearest. "
            f"If that is not what you meant, put a few sentences in {half}_examples."
        )
    if sense.half is None and sense.sources.count("SemCor") < FEW_EXAMPLES:
        yield (
            f"SemCor has few or no examples of the {half} sense, so its centroid relies on WordNet's definition and "
            f"is unreliable. For a better one, put a few sentences in {half}_examples."
        )
