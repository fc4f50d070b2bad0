"""Interventions (notebook 16): what an erasure costs a running model, and an agreement task to measure that on."""

from collections.abc import Callable, Mapping
from numbers import Integral

import numpy as np
import pandas as pd

from helpers.corpora.agreement import PAIR_COLUMNS
from helpers.geometry.erasure import Erasure
from helpers.models import Encoder
from helpers.probes.intervals import beyond_controls
from helpers.progress import progress
from helpers.sentences import written_around
from helpers.settings import SEED, check_settings, number
from helpers.tasks.outcomes import Outcome

_RULES = {"twins": number("a whole number from 2 up", lambda count: count >= 2, Integral), "seed": SEED}


def _checked(pairs: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(pairs, pd.DataFrame):
        raise TypeError(f"AgreementTask takes a table, as from load_agreement, not a {type(pairs).__name__}.")
    if missing := [column for column in PAIR_COLUMNS if column not in pairs]:
        raise ValueError(f"The table of pairs has no column {missing[0]!r}. It needs {', '.join(PAIR_COLUMNS)}.")
    if pairs.empty:
        raise ValueError("The table has no pairs.")
    table = pairs.fillna({"before": "", "after": ""})  # as an empty cell of a CSV file is read
    for name, *texts in table[PAIR_COLUMNS].itertuples():
        before, good, bad, _ = texts
        if not all(isinstance(text, str) for text in texts) or not good.strip() or not bad.strip() or good == bad:
            raise ValueError(f"Row {name} needs text in each column, and two different forms as good and bad.")
        if before[-1:].isascii() and before[-1:].isalnum():
            raise ValueError(f"In row {name}, {before[-20:]!r} runs into {good!r}. End `before` with a space.")
    return table.reset_index(drop=True)


class AgreementTask:
    """Ask a model which of two forms of a word fits a sentence. No probe is fitted, so `run` takes no layer.

    Parameters
    ----------
    pairs : DataFrame
        With the columns `before`, `good`, `bad` and `after`: the right sentence is `before + good + after`. Intervals
        resample its column `document`, if it has one.
    """

    def __init__(self, pairs: pd.DataFrame) -> None:
        self.pairs = _checked(pairs)
        self._sentences, self._targets = [], []
        for row, (before, good, _, after) in enumerate(self.pairs[PAIR_COLUMNS].itertuples(index=False)):
            words, place = written_around(before + good + after, len(before), len(before + good))
            self._sentences.append(words)
            self._targets.append((row, place))

    def __repr__(self) -> str:
        return f"<AgreementTask on {len(self.pairs):,} pairs>"

    def run(self, encoder: Encoder) -> Outcome:
        """Score how often the model finds the whole sentence likelier with the good form than with the bad.

        Parameters
        ----------
        encoder : Encoder, or any object with its `predict_words`

        Returns
        -------
        Outcome
            With an item for every pair, so that any two models can be compared. A tie counts as wrong. A masked model
            is at a disadvantage where a form has several word pieces.
        """
        choices = self.pairs[["good", "bad"]].to_numpy()  # [pair, 2]
        good, bad = encoder.predict_words(self._sentences, targets=self._targets, choices=choices, whole=True).T
        items = self.pairs.assign(pair=self.pairs.index, predicted=np.where(good > bad, *choices.T), right=good > bad)
        by_document = "document" in items and items.document.notna().all() and items.document.nunique() > 1
        return Outcome(items, "accuracy", "document" if by_document else "pair")


def _random_controls(erasures: Mapping[int, Erasure], seed: int, draw: int) -> dict[int, Erasure]:
    """Draw a random control for each layer's erasure. A layer's draw does not depend on which others are erased."""
    seeds = {layer: int(np.random.SeedSequence([seed, layer, draw]).generate_state(1)[0]) for layer in erasures}
    return {layer: erasure.twin(seed=seeds[layer]) for layer, erasure in erasures.items()}


def measure_damage(
    encoder: Encoder,
    erasures: Mapping[int, Erasure],
    tasks: Mapping[str, Callable[[Encoder], Outcome]],
    *,
    twins: int = 10,
    seed: int = 0,
) -> pd.DataFrame:
    """Score the model intact, with some erasures, and with random controls in their place.

    Parameters
    ----------
    encoder : Encoder
    erasures : dict from layer to Erasure
    tasks : dict from name to function
        Each takes an encoder and gives an `Outcome`, as `agreement.run` does.
    twins, seed : int
        The number of random controls (the "twins" that `Erasure.twin` draws), and their seed.

    Returns
    -------
    DataFrame
        A row for each `task`, `draw` and test `item`. `intact`, `erased` and `twin` say whether the answer was right
        with no edit, with the erasures, and with that draw's random controls.
    """
    check_settings(_RULES, {"twins": twins, "seed": seed})
    edited = encoder.edited(erasures)
    if not erasures or not all(isinstance(erasure, Erasure) for erasure in erasures.values()):
        raise TypeError("Only an Erasure has random controls. Pass one for each layer, such as {8: erasure}.")
    if not isinstance(tasks, Mapping) or not tasks or not all(map(callable, tasks.values())):
        raise TypeError('tasks must map names to functions of an encoder, such as {"agreement": agreement.run}.')
    tables = []
    for name, score in tasks.items():
        intact, erased = score(encoder), score(edited)
        items = intact.items.reset_index(drop=True)
        rows = pd.DataFrame({"task": name, "item": items.index, "group": items[intact.group], "intact": items.right})
        rows["erased"] = erased.items.right.to_numpy()
        for draw in progress(range(twins), f"Random controls, {name}"):
            control = score(encoder.edited(_random_controls(erasures, seed, draw)))
            tables.append(rows.assign(draw=draw, twin=control.items.right.to_numpy()))
    columns = ["task", "draw", "item", "group", "intact", "erased", "twin"]
    return pd.concat(tables, ignore_index=True)[columns]


def _summary(trials: pd.DataFrame) -> dict[str, float]:
    cells = trials.groupby(["draw", "item"])[["intact", "erased", "twin"]].mean()
    intact, erased, control = (cells[column].unstack().to_numpy() for column in cells)  # each [draw, item]
    by_draw = 100 * control.mean(axis=1)
    return {
        "intact": 100 * intact.mean(),
        "erased": 100 * erased.mean(),
        "twins": by_draw.mean(),
        "worst_twin": by_draw.min(),
        "best_twin": by_draw.max(),
        **beyond_controls(100 * (control - erased), trials.groupby("item").group.first())._asdict(),
    }


def damage_table(trials: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Summarise how many more percentage points an erasure costs than its random controls do on average.

    Parameters
    ----------
    trials : DataFrame
        From `measure_damage`, or several of those joined.
    *by : str
        Columns to keep apart, such as a layer. The others are averaged over.

    Returns
    -------
    DataFrame
        A row for each task and each value of `by`. `intact`, `erased` and `twins` (the random controls' mean) are
        percentages right, and `value` is `twins` minus `erased`. Its interval, `low` to `high`, excludes zero only if
        the erasure lies outside the range expected of a random control.
    """
    keys = list(dict.fromkeys(["task", *by]))
    if missing := [column for column in [*keys, "draw", "item", "twin"] if column not in trials]:
        raise ValueError(f"The trials have no column {missing[0]!r}. They have {', '.join(map(str, trials.columns))}.")
    groups = trials.groupby(keys, sort=False, observed=True, dropna=False)
    rows = [dict(zip(keys, key, strict=True)) | _summary(part) for key, part in groups]
    return pd.DataFrame(rows).set_index(keys)
