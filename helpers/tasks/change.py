"""How far a word's use differs between two periods, genres or other groups."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control
from sklearn.preprocessing import normalize

from helpers.cache import fingerprint
from helpers.corpora.files import Notes, read_lines
from helpers.corpora.index import SentenceIndex
from helpers.corpora.properties import find_property, on_offer
from helpers.corpora.tables import write_table
from helpers.corpora.uses import USE_COLUMNS, as_labels, beside, check_uses, tidy, title_of
from helpers.models import Encoder
from helpers.models.listing import list_models
from helpers.outputs import Outputs
from helpers.paths import user_path
from helpers.probes.centroids import group_sums
from helpers.probes.intervals import mean_interval
from helpers.progress import progress
from helpers.sentences import Written, fold, written_around
from helpers.settings import COUNT, FLAG, SEED, check_settings
from helpers.tasks.base import Layer, Text, check_known, embed_text, listed

FEWEST = 3  # in each group: sentences for a score, and documents for a significance test
MANY_WORDS = 10  # with this many words, the uses vary enough to be standardised by their own statistics
CONTEXT = 150  # characters that the model reads on either side of a use
PERMUTATIONS = 9999
_DRAWS_AT_ONCE = 500
_RULES = {"independent": FLAG, "permutations": COUNT, "seed": SEED}


def group_change(
    vectors: np.ndarray, second: np.ndarray, units: np.ndarray, *, permutations: int, seed: int
) -> dict[str, float]:
    """One word's `value`, `low`, `high`, `excess` and `p`, as `usage_change` describes them.

    `vectors` is [use, dim], and `second` [use] is true in the second group. Uses that share one of the `units` [use]
    must share a group, and are left out and shuffled together. No matrix of all pairs is ever formed.
    """
    vectors, codes = normalize(vectors.astype(float)), pd.factorize(units)[0]
    # Each use's mean distance to the other group. The two groups' errors are independent.
    one, other = (mean_interval(1 - vectors[own] @ vectors[~own].mean(axis=0), codes[own]) for own in (~second, second))
    reach = np.hypot(one.high - one.value, other.high - other.value)
    sums, sizes = group_sums(vectors, codes), np.bincount(codes)  # [unit, dim] and [unit]

    def within(chosen: np.ndarray) -> np.ndarray:
        """The mean cosine [draw] of two uses from different units, among those `chosen` [draw, unit]."""
        cosines = np.square(chosen @ sums).sum(axis=1) - chosen @ np.square(sums).sum(axis=1)
        return cosines / ((chosen @ sizes) ** 2 - chosen @ sizes**2)

    def excess(later: np.ndarray) -> np.ndarray:
        earlier = 1 - later
        between = ((earlier @ sums) * (later @ sums)).sum(axis=1) / (earlier @ sizes) / (later @ sizes)
        return (within(earlier) + within(later)) / 2 - between

    later = (np.bincount(codes, second) > 0).astype(float)  # [unit]
    seen, rng, as_large = excess(later[None]).item(), np.random.default_rng(seed), 0
    for start in range(0, permutations, _DRAWS_AT_ONCE):
        shuffled = rng.permuted(np.tile(later, (min(_DRAWS_AT_ONCE, permutations - start), 1)), axis=1)
        as_large += int((excess(shuffled) >= seen - 1e-12).sum())
    p = (as_large + 1) / (permutations + 1)
    return {"value": one.value, "low": one.value - reach, "high": one.value + reach, "excess": seen, "p": p}


def _column(uses: pd.DataFrame, name: str) -> pd.Series:
    if not (found := find_property(uses, name)):
        raise ValueError(f"{title_of(uses)} has no column {name!r}. It has: {on_offer(uses)}.")
    return as_labels(uses[found])


def _two_groups(labels: pd.Series, by: str, groups: Sequence[object] | None) -> list[str]:
    present = {fold(label): label for label in sorted(set(labels) - {""}, key=fold)}
    chosen = list(present) if groups is None else [fold(tidy(group)) for group in groups]
    if len(set(chosen)) != 2 or len(chosen) != 2 or not set(chosen) <= set(present):
        listing = ", ".join(map(repr, list(present.values())[:12])) + ", …" * (len(present) > 12)
        raise ValueError(f"The column {by} holds {listing or 'nothing'}. Name two of them with groups=.")
    return [present[group] for group in chosen]


def _has_enough(table: pd.DataFrame, column: str) -> pd.Series:
    """A mask [use] of the uses whose word has enough different values of `column` in both groups."""
    counts = table.groupby(["word", "second"])[column].nunique()
    return table.word.map((counts >= FEWEST).groupby("word").sum() == 2).astype(bool)


def _compared_uses(
    uses: pd.DataFrame, by: str, groups: Sequence[object] | None, document: str | None, independent: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Select the uses that can be compared, and name the two groups. No model is needed.

    The table gains the columns `second` (the group), `unit` (what is shuffled) and `tested` (whether units suffice).
    """
    check_uses(uses)
    if document and independent:
        raise ValueError("Uses are either independent or grouped by a column of documents. Choose one of the two.")
    uses = uses.reset_index(drop=True)
    labels = _column(uses, by)
    groups = _two_groups(labels, by, groups)
    table = uses[USE_COLUMNS].assign(second=labels == groups[1], text=uses.sentence.map(fold), document="")
    if independent:
        table["document"] = table.text
    elif document or "document" in uses:
        table["document"] = _column(uses, document or "document")
    with Notes() as notes:
        for source in table.source[labels == ""]:
            notes.add(f"Rows whose {by} is empty were left out", source)
        table = table[labels.isin(groups)]
        in_both = table.groupby(["word", "text"]).second.transform("nunique") > 1
        for source in table.source[in_both]:
            notes.add("Sentences that occur in both groups were left out", source)
        table = table[~in_both]
        table, scarce = table[_has_enough(table, "text")], f"fewer than {FEWEST} sentences in a group"
        if table.empty:
            raise ValueError(f"Every word of {title_of(uses)} has {scarce}. Add more uses.")
        for word in sorted(set(uses.word) - set(table.word)):
            notes.add(f"Words with {scarce} were left out", word[:40])

        # Copies of a sentence go with the first. A group's uses of unknown origin may all come from one document.
        documents = table.groupby(["word", "text"]).document.transform("first")
        table = table.assign(document=documents.mask(documents == "", "unknown, " + labels))
        straddles = table.groupby(["word", "document"]).second.transform("nunique") > 1
        tested = _has_enough(table, "document") & ~straddles.groupby(table.word).transform("any")
        for word in table.word[~tested].unique():
            notes.add(
                f"A significance test needs {FEWEST} documents in each group and none in both. If no two sentences "
                "come from one text, pass --independent (in Python, independent=True). These words have no interval "
                "or p-value",
                word[:40],
            )
    return table.assign(unit=table.document.where(tested, table.text), tested=tested), groups


def in_context(text: str, start: int, stop: int) -> tuple[Written, int]:
    """The words that the model reads for the use text[start:stop], and its place among them."""
    cut = max(start - CONTEXT, 0)
    return written_around(text[cut : stop + CONTEXT], start - cut, stop - cut)


def use_vectors(encoder: Encoder, uses: pd.DataFrame, layer: Layer | None = None) -> np.ndarray:
    """The vectors [use, dim] that `usage_change` compares: each layer standardised, and then the layers' mean.

    With many words, the mean and standard deviation come from the uses themselves. With few, that would remove what
    a word's uses have in common, so they come from the other words of the sentences.
    """
    upper = range(encoder.n_layers // 2 + 1, encoder.n_layers + 1) or [0]  # stored vectors may have only layer 0
    layers = listed(upper if layer is None else layer)
    many = uses.word.nunique() >= MANY_WORDS
    sentences, targets, others = [], [], []
    for row, (words, target) in enumerate(map(in_context, uses.sentence, uses.start, uses.stop)):
        sentences.append(words)
        targets.append((row, target))
        rest = [] if many else [place for place in range(1, len(words)) if place != target]
        others += [(row, place) for place in rest[len(rest) // 8 :: len(rest) // 4 + 1]]  # up to four, evenly spread
    check_known(encoder, sentences, targets, "the uses")
    places = np.array(targets + others)
    background = places[:, 1] > 0  # a decoder's first vector is huge
    background[: len(targets)] &= many
    if background.sum() < 2:
        raise ValueError("The uses have almost no context. Give each its whole sentence.")
    total = np.zeros(())
    for vectors in embed_text(encoder, Text("the uses", sentences, places), layers, "mean"):  # [word, dim]
        own, sample = vectors[: len(targets)], vectors[background]
        total = total + (own - sample.mean(axis=0)) / sample.std(axis=0).clip(min=1e-6)
    return total / len(layers)


def _score_words(
    vectors: np.ndarray, table: pd.DataFrame, groups: list[str], uses: pd.DataFrame, permutations: int, seed: int
) -> pd.DataFrame:
    """The result of `usage_change`, from the `vectors` [use, dim] and the `table` of the uses that are compared."""
    rows = []
    for word, places in progress(table.groupby("word").indices.items(), "Comparing the groups", unit="word"):
        own = table.iloc[places]
        second, tested = own.second.to_numpy(), own.tested.all()
        shuffles = permutations if tested else 0
        row = group_change(vectors[places], second, own.unit.to_numpy(), permutations=shuffles, seed=seed)
        if not tested:
            row |= dict.fromkeys(["low", "high", "p"], np.nan)
        sizes = {"n": len(own), "n_first": int((~second).sum()), "n_second": int(second.sum())}
        rows.append({"word": word, "first": groups[0], "second": groups[1], **row, "p_adjusted": np.nan, **sizes})
    result = pd.DataFrame(rows)
    result.loc[result.p.notna(), "p_adjusted"] = false_discovery_control(result.p.dropna())
    others = uses.iloc[table.index].drop(columns=USE_COLUMNS).map(tidy).groupby(table.word.to_numpy())
    constant = others.first().loc[result.word, (others.nunique() == 1).all()]
    result = beside(result, constant.loc[:, (constant != "").any()])
    return result.sort_values("value", ascending=False, kind="stable").set_index("word")


def usage_change(
    encoder: Encoder,
    uses: pd.DataFrame,
    *,
    by: str,
    groups: Sequence[object] | None = None,
    document: str | None = None,
    independent: bool = False,
    layer: Layer | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """Measure how far each word's uses differ between two groups, such as two periods.

    Parameters
    ----------
    encoder : Encoder
    uses : DataFrame
        As from `read_uses` or `SentenceIndex.uses`.
    by : str
        The column that says which group each use is in.
    groups : two values of that column, optional
        The groups to compare, if the column has more than two.
    document : str, optional
        The column that names each use's text, if it is not `document`. A text's uses are shuffled together.
    independent : bool
        Assume that no two sentences come from one text. Without this or documents, there is no interval or p-value.
    layer : int or list of int, optional
        By default the upper half of the layers, averaged.
    permutations, seed : int
        The number of shuffles for the test, and their seed.

    Returns
    -------
    DataFrame
        A row for each word, most changed first. `value` is the average pairwise cosine distance (APD) between the
        groups, with its interval `low` to `high`. `excess` is that minus the mean distance within the groups, and `p`
        tests whether it is above zero. `p_adjusted` allows for the number of words. Any column of yours that has one
        value for each word is kept.
    """
    check_settings(_RULES, {"independent": independent, "permutations": permutations, "seed": seed})
    table, pair = _compared_uses(uses, by, groups, document, independent)
    return _score_words(use_vectors(encoder, table, layer), table, pair, uses, permutations, seed)


def corpus_uses(corpora: Sequence[str], words: Sequence[str], *, limit: int, seed: int, **reading: Any) -> pd.DataFrame:
    """Find up to `limit` uses of each word in each corpus. The table's column `corpus` says which.

    A word may be several forms with commas between them. One that ends in .txt is a file with a word on each line.
    """
    lines = [line for word in words for line in (read_lines(user_path(word)) if word.endswith(".txt") else [word])]
    spellings = [[form.strip() for form in line.split(",") if form.strip()] for line in lines]
    forms = {fold(each[0]): each for each in spellings if each}
    if not forms:
        raise ValueError("The list of words is empty.")
    if len({user_path(corpus).resolve() for corpus in corpora}) != 2:
        raise ValueError("Give two different corpora to find the words in.")
    tables = []
    for corpus in corpora:
        found = SentenceIndex(corpus, **reading).uses(forms, limit=limit, seed=seed)
        tables.append(found.assign(corpus=corpus, document=f"{corpus}/" + found.document))
    return pd.concat(tables, ignore_index=True)


def show_change(
    model: str, uses: pd.DataFrame, out: Path | None, *, force: bool, layer: Layer | None, seed: int, **grouping: Any
) -> None:
    """Run `bert-geometry change`: print the table of `usage_change`, and write it to `out`."""
    table, groups = _compared_uses(uses, **grouping)
    first, *more = list_models(model)
    if more:
        raise ValueError(f"{model} holds several checkpoints. Name one.")
    encoder = first.open()
    if out:
        study = {"model": encoder.revision, "layers": str(layer), "groups": groups}
        for word, own in table.groupby("word")[["sentence", "start", "stop", "second"]]:
            study[f"uses of {word}"] = fingerprint(own.to_numpy().tolist())
        outputs = Outputs(out.parent, out.name, study, [out], force=force)
    result = _score_words(use_vectors(encoder, table, layer), table, groups, uses, PERMUTATIONS, seed).reset_index()
    ours = result.columns[: list(result.columns).index("n_second") + 1]
    print(result[ours].to_string(index=False, float_format="{:.4f}".format, na_rep=""))
    if out:
        with outputs.writing(out) as path:
            write_table(result.round(6), path)
        print(f"Written to {out}")
