"""What a comparison stores, and the tables and the figure that are made from it."""

import json
import textwrap
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from helpers.cache import atomic
from helpers.corpora.tables import read_table
from helpers.paths import user_path
from helpers.probes import holm, mean_interval, percent
from helpers.probes.base import Probe
from helpers.probes.intervals import p_value
from helpers.scores import SCORE_COLUMNS
from helpers.tasks.outcomes import Outcome, pool_seeds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COMPARISON_FORMAT = 2
TABLES = ("scores", "best", "controls", "differences")
PROBE, UNTRAINED = "probe", "untrained model"


@dataclass(frozen=True)
class Part:
    """One model's answers to one task, as they are stored. A comparison resumes from these."""

    key: str | None  # a fingerprint of all its inputs; None if those included the user's own code
    facts: dict[str, Any]  # for the record
    groups: np.ndarray  # [item]: what intervals resample
    right: dict[str, np.ndarray]  # for each method [seed, layer, item], or [item] for a baseline
    chosen: dict[str, np.ndarray] = field(default_factory=dict)  # [seed, item], at the chosen layer or layers

    def save(self, path: Path) -> None:
        header = {"format": COMPARISON_FORMAT, "key": self.key, "facts": self.facts, "methods": list(self.right)}
        arrays: dict[str, Any] = {f"right_{index}": right for index, right in enumerate(self.right.values())}
        arrays |= {f"chosen_{index}": self.chosen[name] for index, name in enumerate(self.right) if name in self.chosen}
        with atomic(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, header=json.dumps(header), groups=self.groups, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """Read a saved part, or return None if it is missing or damaged."""
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].item())
                right, chosen = {}, {}
                for index, name in enumerate(header["methods"]):
                    right[name] = archive[f"right_{index}"]
                    if f"chosen_{index}" in archive:
                        chosen[name] = archive[f"chosen_{index}"]
                return cls(header["key"], header["facts"], archive["groups"], right, chosen)
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error):
            return None


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / "record.json"
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        if record["format"] > COMPARISON_FORMAT:
            raise OSError(f"{path} has format {record['format']}, which needs a newer bert-geometry.")
        return record | {name: record[name] for name in ("models", "tasks", "results")}
    except FileNotFoundError:
        raise FileNotFoundError(f"{folder} holds no comparison: it has no record.json.") from None
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is damaged. Run the comparison again.") from None


def _minus(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Subtract two arrays [seed, item]. If one has fewer seeds, its mean over them is used."""
    most = max(len(first), len(second))
    first, second = (each if len(each) == most else each.mean(axis=0) for each in (first, second))
    return first - second


def _tested(differences: np.ndarray, groups: np.ndarray, name: str = "") -> dict[str, float]:
    """The mean of `differences` [seed, item] in points, with its interval and p-value, as columns of a table."""
    value, low, high, _ = mean_interval(100 * differences, groups)
    prefix, p = f"{name}_" * bool(name), p_value(differences, groups)
    return {name or "value": value, f"{prefix}low": low, f"{prefix}high": high, f"{prefix}p": p}


class Comparison:
    """The results that `compare` wrote to a folder, as tables, outcomes, probes and a figure.

    Parameters
    ----------
    folder : str or Path

    Attributes
    ----------
    record : dict
        The settings, the data's checksums, the versions, each result's facts, and the failures.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = user_path(folder)
        self.record = read_record(self.folder)
        self._results = {(each["model"], each["task"]): each for each in self.record["results"]}
        self._groups, self._parts = dict[str, np.ndarray](), dict[tuple[str, str], Part]()
        for (model, task), result in self._results.items():
            trained, *untrained = map(self._load, result["parts"].values())
            for part in untrained:
                trained.right[UNTRAINED] = part.right[PROBE]
                if part.chosen:
                    trained.chosen[UNTRAINED] = part.chosen[PROBE]
            self._groups[task], self._parts[model, task] = trained.groups, trained

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.record['models'])} on {', '.join(self.record['tasks'])}>"

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each model, task and layer, as `compare` returns it. `baseline` is the task's first baseline."""
        rows = []
        for model, task, layer in self._cases():
            value, low, high, n = percent(self._answers(model, task, layer), self._groups[task])
            baselines = [right for right in self._parts[model, task].right.values() if right.ndim == 1]
            rows.append((model, task, layer, value, low, high, 100 * baselines[0].mean() if baselines else np.nan, n))
        return pd.DataFrame(rows, columns=["model", "task", "layer", "value", "low", "high", "baseline", "n"])

    @cached_property
    def controls(self) -> pd.DataFrame:
        """The score of each baseline and control in each layer, and how far the probe is above it.

        `lead` is the paired difference, probe minus control. For the control task, that is the probe's selectivity.
        """
        rows = []
        for model, task, layer in self._cases():
            probe, groups = self._answers(model, task, layer), self._groups[task]
            for control in self._controls(model, task):
                other = self._answers(model, task, layer, control)
                difference = percent(probe, groups, versus=other)
                rows.append((model, task, layer, control, *percent(other, groups), *difference[:3]))
        columns = ["model", "task", "layer", "control", *SCORE_COLUMNS, "lead", "lead_low", "lead_high"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def best(self) -> pd.DataFrame:
        """Each model's score at its chosen layer, with every baseline and control as a column.

        `tied` lists the other layers that were not clearly worse. Under cross-validation, `layer` is the best on all
        the items, and the score is nested: each fold is scored in the layer that the other folds chose.
        """
        rows, modelled = [], set[str]()
        for (model, task), result in self._results.items():
            row = {"model": model, "task": task, "layer": result["layer"], "chosen": result["layer_chosen"]}
            row |= percent(self._answers(model, task), self._groups[task])._asdict()
            row |= {name: 100 * self._answers(model, task, None, name).mean() for name in self._controls(model, task)}
            rows.append(row | {"tied": " ".join(map(str, result.get("tied", ())))})
            modelled |= {name for name, right in self._parts[model, task].right.items() if right.ndim > 1}
        table = pd.DataFrame(rows)
        return table[sorted(table, key=lambda name: (name == "tied", name in modelled))]

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The paired differences `model` minus `other`, in points: of their scores (`value`) and their gains (`gain`).

        A model's gain is its score minus its untrained control's. Every two models are compared at their `chosen`
        layers, and each is also compared layer by layer with the first that has the same depth. `p_adjusted` allows, by
        Holm's method, for the number of a task's rows of that kind.
        """
        rows = []
        for task, model, other, layer, other_layer in self._pairs():
            sides, groups = [(model, task, layer), (other, task, other_layer)], self._groups[task]
            difference = _minus(*(self._answers(*side) for side in sides))
            row = {"task": task, "model": model, "other": other, "chosen": layer is None, "n": len(groups)}
            row["layer"], row["other_layer"] = (self._layer(*side) for side in sides)
            row |= _tested(difference, groups)
            if all(UNTRAINED in self._controls(name, task) for name in (model, other)):
                untrained = _minus(*(self._answers(*side, UNTRAINED) for side in sides))
                row |= _tested(_minus(difference, untrained), groups, "gain")
            rows.append(row)
        columns = ["task", "model", "other", "layer", "other_layer", "chosen", *SCORE_COLUMNS, "p", "p_adjusted"]
        columns += ["gain", "gain_low", "gain_high", "gain_p", "gain_p_adjusted"]
        table = pd.DataFrame(rows, columns=columns).astype({"chosen": bool})  # even if there is one model, and no row
        for name in ("p", "gain_p"):
            table[f"{name}_adjusted"] = table.groupby(["task", "chosen"])[name].transform(holm)
        return table

    def outcome(self, model: str, task: str, *, layer: int | None = None, control: str | None = None) -> Outcome:
        """One score as an `Outcome`, for paired differences of your own.

        Parameters
        ----------
        model, task : str
        layer : int, optional
            By default, the chosen one.
        control : str, optional
            The name of a baseline or control in `controls`, to get its outcome instead of the probe's.
        """
        result, controls = self._result(model, task), self._controls(model, task)
        if layer is not None and layer not in result["layers"]:
            raise ValueError(f"Layer {layer} of {model} was not scored on {task}. Choose from {result['layers']}.")
        if control is not None and control not in controls:
            raise ValueError(f"{task} has no control {control!r}. It has: {', '.join(controls)}.")
        runs = [
            Outcome(pd.DataFrame({"group": self._groups[task], "right": right > 0}), result["measure"], "group")
            for right in self._answers(model, task, layer, control or PROBE)
        ]
        return runs[0] if len(runs) == 1 else pool_seeds(runs)

    def probe(self, model: str, task: str, *, layer: int | None = None) -> Any:
        """The probe that was fitted for a `model` and `task` in a `layer`: by default, the chosen one."""
        layer = self._layer(model, task, layer)
        return Probe.load(self._file(model, task, f"-layer-{layer}.npz", f"probe of layer {layer}"))

    def predictions(self, model: str, task: str) -> pd.DataFrame:
        """A row for each test item of a `task`, with a `model`'s answers. Trees are in CoNLL-U files instead."""
        table = read_table(self._file(model, task, ".csv", "table of predictions"))
        numbers = table.filter(["start", "end", "head", "dependent", "offset"]).apply(pd.to_numeric, errors="coerce")
        return table.assign(**numbers.dropna(axis=1), right=table.right == "True")

    def summary(self) -> str:
        """The chosen layers' scores, and each model's difference from the first, as the command prints them."""
        lines, pairs = [], self.differences.query("chosen")
        for task, rows in self.best.groupby("task", sort=False):
            first = self._results[rows.model.iloc[0], task]
            how = rows.chosen.iloc[0]
            where = "the last layer" if how == "the last" else f"the layer chosen {how}"
            corpus, count = self.record["tasks"][task]["corpus"], rows.n.iloc[0]
            lines.append(f"{task} in {corpus}: {first['measure']} (%) at {where}, on {count:,} test items")
            table = rows.drop(columns=["task", "chosen", "n"]).dropna(axis=1, how="all")
            lines.append(textwrap.indent(table.to_string(index=False, float_format="{:.1f}".format, na_rep=""), "  "))
            for pair in pairs[(pairs.task == task) & (pairs.other == first["model"])].itertuples():
                lines.append(f"  {pair.model} minus {pair.other}, in points [95% interval]")
                lines.append(f"    scores: {_in_words(pair.value, pair.low, pair.high, pair.p_adjusted)}")
                if not np.isnan(pair.gain):
                    gain = _in_words(pair.gain, pair.gain_low, pair.gain_high, pair.gain_p_adjusted)
                    lines.append(f"    gains over the untrained models: {gain}")
            for model in rows.model:
                if share := self._results[model, task].get("unknown_share"):
                    lines.append(f"  {model} reads {share:.2%} of the words as unknown.")
            lines.append("")
        return "\n".join(lines)

    def figure(self) -> "Figure":
        """A panel for each task, with each model's scores by layer, its controls and the baselines."""
        from helpers.plots.models import plot_comparison

        measures = {task: result["measure"] for (_, task), result in self._results.items()}
        tasks = {task: {"measure": measure} | self.record["tasks"][task] for task, measure in measures.items()}
        # The mark of the chosen layer sits on the curve.
        best = self.best[["model", "task", "layer", "chosen"]].merge(self.scores)
        return plot_comparison(self.scores, self.controls, best, models=self.record["models"], tasks=tasks)

    def _load(self, name: str) -> Part:
        if not (part := Part.load(self.folder / name)):
            raise ValueError(f"{self.folder / name} is missing or damaged. Run the comparison again.")
        return part

    def _result(self, model: str, task: str) -> dict[str, Any]:
        if (model, task) not in self._results:
            raise ValueError(f"There is no result for {model!r} on {task!r} in {self!r}.")
        return self._results[model, task]

    def _layer(self, model: str, task: str, layer: int | None) -> int:
        return self._result(model, task)["layer"] if layer is None else layer

    def _file(self, model: str, task: str, ending: str, what: str) -> Path:
        files = self._result(model, task)["files"]
        if not (found := [name for name in files if name.endswith(ending)]):
            raise ValueError(f"{model} has no {what} on {task}. It has these files: {', '.join(files)}.")
        return self.folder / found[0]

    def _controls(self, model: str, task: str) -> list[str]:
        return [name for name in self._parts[model, task].right if name != PROBE]

    def _answers(self, model: str, task: str, layer: int | None = None, method: str = PROBE) -> np.ndarray:
        """Answers [seed, item] that are 1 where a method was right, in a given layer or else in the chosen one."""
        result, part = self._results[model, task], self._parts[model, task]
        right = part.right[method]
        if method in part.chosen and (layer is None or {layer} == set(result["layer_by_fold"])):
            right = part.chosen[method]
        elif right.ndim > 1:
            right = right[:, result["layers"].index(self._layer(model, task, layer))]
        return np.atleast_2d(right).astype(float)

    def _cases(self) -> list[tuple[str, str, int]]:
        return [(model, task, layer) for (model, task), result in self._results.items() for layer in result["layers"]]

    def _pairs(self) -> list[tuple[str, str, str, int | None, int | None]]:
        """The task, two models and their layers, for each row of `differences`."""
        pairs, depth = list[Any](), {name: model["layers"] for name, model in self.record["models"].items()}
        for task in self._groups:
            layers = {model: result["layers"] for (model, own), result in self._results.items() if own == task}
            for other, model in combinations(layers, 2):
                pairs.append((task, model, other, None, None))
                if other == next(name for name in layers if depth[name] == depth[model]):
                    pairs += [(task, model, other, layer, layer) for layer in layers[model] if layer in layers[other]]
        return pairs


def _in_words(value: float, low: float, high: float, p: float) -> str:
    verdict = "significant" if p < 0.05 else "not significant"
    return f"{value:+.1f} [{low:+.1f}, {high:+.1f}], {verdict} (adjusted p = {p:.2g})"
