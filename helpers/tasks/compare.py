"""Comparing models: making tasks from a user's files, and scoring models on them in a folder that can be resumed."""

import gc
import json
import platform
import re
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import helpers
from helpers.cache import fingerprint, is_ours, lock, package_fingerprint, slug
from helpers.corpora import SenseCorpus, Treebank, load_treebank, read_sense_table
from helpers.corpora.catalogue import load_transfer
from helpers.corpora.files import warn
from helpers.corpora.properties import find_property, on_offer
from helpers.corpora.splits import placed_senses, unshared, without_shared
from helpers.corpora.tables import write_table
from helpers.corpora.uses import ANSWER_COLUMNS, read_uses, title_of
from helpers.models import Encoder, normalised
from helpers.models.listing import Listed, Models, list_models
from helpers.outputs import RECORDS, Outputs, recorded_studies
from helpers.paths import user_path
from helpers.probes.base import Probe
from helpers.profiles import Profile
from helpers.progress import progress, working
from helpers.settings import COUNT, FLAG, WHOLE, check_settings
from helpers.tasks.base import Task, Tunable, listed, takes
from helpers.tasks.outcomes import Outcome
from helpers.tasks.properties import PropertyTask
from helpers.tasks.results import COMPARISON_FORMAT, PROBE, TABLES, UNTRAINED, Comparison, Part, read_record
from helpers.tasks.senses import SenseTask
from helpers.tasks.syntax import SyntaxTask, TreeOutcome

FILES = (*(f"{name}.csv" for name in TABLES), "figure.png", "figure.pdf", "record.json")
PARTS = ".parts"

_LIBRARIES = ("torch", "transformers", "numpy", "scipy", "scikit-learn", "pandas")
_RULES = {"seeds": COUNT, "untrained": FLAG, "normalise": FLAG, "layer": WHOLE}

type Layers = Iterable[int] | Callable[[Sequence[int]], Iterable[int]] | None
type _Given = Task | tuple[Task, Mapping[str, Any]]
type Tasks = _Given | Iterable[_Given] | Mapping[str, _Given]
type Facts = dict[str, Any]
type Named = str | Path | None
type _Corpus = tuple[Treebank | pd.DataFrame, pd.DataFrame | None]  # and a table to test on


@cache
def _versions() -> dict[str, str]:
    ours = {"bert-geometry": helpers.__version__, "source": package_fingerprint(), "python": platform.python_version()}
    return ours | {name: version(name) for name in _LIBRARIES}


@contextmanager
def _remarks() -> Iterator[list[str]]:
    """Gather the block's warnings, each once, so that they can be kept with its results."""
    remarks: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield remarks
    remarks += dict.fromkeys(str(each.message) for each in caught)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float | None)


def _shown(option: Any) -> Any:
    """An option as it is recorded. An object's address is replaced by its attributes that are numbers or text."""
    if _is_scalar(option):
        return option
    settings = [f" {name}={value!r}" for name, value in getattr(option, "__dict__", {}).items() if _is_scalar(value)]
    return re.sub(r" at 0x\w+", lambda _: "".join(settings), repr(option))


class _Job:
    """A task with the checked options of its `run`, and what can be computed without a model, such as its baselines."""

    def __init__(self, name: str, task: Task, options: Mapping[str, Any], layers: Any) -> None:
        self.name, self.task, self.options = name, task, dict(options)
        self._layers = self.options.pop("layers", layers)
        if self._layers is not None and not callable(self._layers):
            self._layers = listed(self._layers)
            for layer in self._layers:
                check_settings(_RULES, {"layer": layer})
        if not takes(task.run, None, layer=0, **self.options):
            raise TypeError(f"{type(task).__name__}.run must take an encoder and {['layer', *self.options]}.")
        task.check(**self.options)
        self.baselines, self.controls = task.baselines(**self.options), list(task.controls())
        shown = {name: _shown(value) for name, value in self.options.items()}
        self.facts = task.describe() | {"class": type(task).__name__, "options": shown, "baselines": [*self.baselines]}
        self.is_ours = is_ours(task) and all(map(_is_scalar, self.options.values()))

    def layers(self, every: Iterable[int]) -> list[int]:
        """Select which of a model's layers to score. The same list serves models of every depth."""
        every = [layer for layer in every if layer >= self.task.first_layer]
        wanted = self._layers(every) if callable(self._layers) else self._layers or every
        return [layer for layer in every if layer in set(wanted)]

    def layers_of(self, encoder: Encoder) -> list[int]:
        layers = self.layers(encoder.layers if isinstance(encoder, Encoder) else range(encoder.n_layers + 1))
        has = f"has layers {self.task.first_layer} to {encoder.n_layers} for {self.name}"
        if not layers:
            raise ValueError(f"The model {has}, so there is none to score. Choose other layers.")
        if isinstance(self._layers, list) and (lacking := [layer for layer in self._layers if layer not in layers]):
            warn(f"{encoder.name} {has}, and no layer {lacking[0]}. It is scored on the others.")
        return layers


def _jobs(tasks: Tasks, layers: Layers) -> list[_Job]:
    is_pair = isinstance(tasks, tuple) and len(tasks) == 2 and isinstance(tasks[1], Mapping)
    several = tasks if isinstance(tasks, Iterable) and not isinstance(tasks, str) and not is_pair else [tasks]
    named: Iterable[tuple[str | None, Any]] = tasks.items() if isinstance(tasks, Mapping) else product([None], several)
    jobs, layers = dict[str, _Job](), list(layers) if isinstance(layers, Iterable) else layers
    for name, given in named:
        task, options = given if isinstance(given, tuple) else (given, {})
        if not isinstance(task, Task):
            raise TypeError(f"A task is a SyntaxTask, a SenseTask or another Task, not a {type(task).__name__}.")
        if (name := str(name or task.name)) in jobs:
            raise ValueError(f"Two tasks are called {name!r}. Pass a dictionary that gives each a name.")
        jobs[name] = _Job(name, task, options, layers)
    if not jobs:
        raise ValueError("Name at least one task.")
    return list(jobs.values())


def climb(score: Callable[..., float], tunables: Mapping[str, Tunable]) -> Facts:
    """Find the settings at a local maximum of `score`, by hill climbing along one of `tunables` at a time."""
    settings: Facts = {}
    for name, (values, start, margin) in tunables.items():
        first = place = values.index(start)

        def at(place: int, name: str = name, values: Sequence[Any] = values) -> float:
            return score(**settings | {name: values[place]}) if 0 <= place < len(values) else -np.inf

        for step in (1, -1):
            while at(place + step) > at(place) + margin:
                place += step
            if place != first:
                break
        settings[name] = values[place]
        if margin and first < place == len(values) - 1:
            warn(f"The probe has not converged: its dev score was still rising at {name}={values[place]}, the limit.")
    return settings


def _right(outcomes: Iterable[Outcome]) -> np.ndarray:
    """Whether each answer [outcome, item] was right."""
    right = np.array([outcome.items.right for outcome in outcomes])
    if not np.isin(right, [0, 1]).all():
        raise ValueError("An outcome's column `right` must be True or False. To pool seeds, give compare seeds=.")
    return right.astype(bool)


class _Scoring:
    """One encoder on one task, in every layer, with settings that are chosen on dev."""

    def __init__(self, job: _Job, encoder: Encoder, layers: list[int]) -> None:
        self.job, self.encoder, self.layers = job, encoder, layers
        self.task = job.task.in_one_pass(encoder, layers)
        self.facts: Facts = {"layers": layers, "unknown_share": self.task.unknown_share(encoder), "trials": []}
        self.dev = None
        with suppress(ValueError):
            self.dev = self.task.on_dev()
        self.settings = self._tune()
        self.outcomes = self.by_layer(self.task)

    def _tune(self) -> dict[int, Facts]:
        """Choose each layer's settings on dev."""
        options, trials = self.job.options, self.facts["trials"]
        tunables = {name: each for name, each in self.task.tunable(**options).items() if name not in options}

        @cache
        def score(layer: int, **settings: Any) -> float:
            assert self.dev
            with warnings.catch_warnings(action="ignore"):  # only the chosen settings matter
                outcomes = self.dev.run_layers(self.encoder, [layer], **options, **settings)
            dev = 100 * float(_right(outcomes.values()).mean())
            trials.append({"layer": layer, "settings": settings, "dev": dev})
            return dev

        middle, last = self.layers[len(self.layers) // 2], self.layers[-1]
        settings: dict[int, Facts] = {layer: {} for layer in self.layers}
        with working("Choosing settings on dev"), suppress(TypeError):  # a subclass's `run` need not take them
            if self.dev:
                settings = dict.fromkeys(self.layers, climb(partial(score, middle), tunables))
                if last == self.encoder.n_layers:  # it serves the model's output, and is unlike the others
                    settings[last] = climb(partial(score, last), tunables)
        self.facts |= {"settings": settings[middle], "tuned_at_layer": middle, "last_layer_settings": settings[last]}
        return settings

    def run(self, layer: int, **changes: Any) -> Outcome:
        return self.task.run(self.encoder, layer=layer, **self.job.options | self.settings[layer] | changes)

    def by_layer(self, task: Task) -> dict[int, Outcome]:
        options = {layer: self.job.options | settings for layer, settings in self.settings.items()}
        steps = progress(self.layers, "Probing", unit="layer")
        return {layer: task.run_layers(self.encoder, [layer], **options[layer])[layer] for layer in steps}

    def choose(self) -> Facts:
        """Choose the layer to report, and a layer for each fold. No item helps to choose the layer that scores it."""
        if not self.dev:
            return {"layer": self.layers[-1], "layer_chosen": "the last", "layer_by_fold": self.layers[-1:]}
        outcomes, folds = self.by_layer(self.dev), self.dev.folds()
        right = _right(outcomes.values())  # [layer, item]
        masks = [slice(None)] if folds is None else [folds == fold for fold in range(folds.max() + 1)]
        by_fold = [self.layers[right[:, mask].sum(axis=1).argmax()] for mask in masks]
        if folds is not None:  # for new data, all the items can choose
            outcomes = self.outcomes
        best = self.layers[_right(outcomes.values()).sum(axis=1).argmax()]
        return {
            "layer": best,
            "layer_chosen": "on dev" if folds is None else "in the folds",
            "layer_by_fold": by_fold,
            "tied": [n for n in self.layers if n != best and not outcomes[best].lead_over(outcomes[n]).sign],
            "dev": (100 * right.mean(axis=1)).tolist(),
        }

    def at_chosen(self, values: np.ndarray, by_fold: list[int]) -> np.ndarray:
        """Pick from `values` [layer, item] each item's value in the layer that was chosen for its fold."""
        folds = self.task.folds() if len(by_fold) > 1 else 0
        return values[np.searchsorted(self.layers, by_fold)[folds], np.arange(values.shape[1])]

    def answers(self, by_fold: list[int], seeds: int) -> tuple[np.ndarray, np.ndarray]:
        """What was right in each layer [1, layer, item], and with each seed in the chosen one [seed, item]."""
        right = _right(self.outcomes.values())
        chosen, first = [self.at_chosen(right, by_fold)], self.job.options.get("seed", self.task.seed)
        with suppress(TypeError):  # the probe takes no seed
            for seed in range(first + 1, first + seeds):
                again = {layer: self.run(layer, seed=seed % 2**32) for layer in set(by_fold)}
                chosen.append(self.at_chosen(_right((self.outcomes | again).values()), by_fold))
        return right[None], np.array(chosen)

    def part(self, key: str | None, facts: Facts, seeds: int, *, in_full: bool) -> Part:
        """Gather the answers at the layers that `facts` name. `in_full` adds the baselines and the control tasks."""
        first, by_fold = self.outcomes[self.layers[0]], facts["layer_by_fold"]
        right, chosen = ({PROBE: answers} for answers in self.answers(by_fold, seeds))
        for name, outcome in self.job.baselines.items() if in_full else ():
            if len(outcome.items) == len(first.items):  # an option or a subclass may ask another question
                right[name] = _right([outcome])[0]
        for name, control in self.task.controls().items() if in_full and self.job.controls else ():
            right[name] = _right(self.by_layer(control).values())[None]
            chosen[name] = self.at_chosen(right[name][0], by_fold)[None]
        groups = pd.factorize(first.items[first.group])[0]
        return Part(key, self.facts | facts | {"measure": first.measure}, groups, right, chosen)

    def files(self, choice: Facts) -> dict[tuple[str, str], Callable[[Path], None]]:
        """A writer for each file of predictions and each probe, by its folder and the end of its name."""
        outcomes, best = self.outcomes, choice["layer"]
        probes = {layer: outcome.probe for layer, outcome in outcomes.items()}
        if probes[best] is None and self.job.is_ours:  # too large to keep for every layer
            probes[best] = self.run(best).probe
        ours = {layer: probe for layer, probe in probes.items() if isinstance(probe, Probe) and is_ours(probe)}
        files: dict[tuple[str, str], Any] = {("probes", f"-layer-{n}.npz"): probe.save for n, probe in ours.items()}
        trees = {layer: outcome for layer, outcome in outcomes.items() if isinstance(outcome, TreeOutcome)}
        if trees:
            return files | {("predictions", f"-layer-{n}.conllu"): each.write_trees for n, each in trees.items()}
        items, by_layer = outcomes[best].items, {}
        answers = pd.DataFrame()
        for column in items.filter(ANSWER_COLUMNS).columns[::-1]:  # so that `by_layer` is of the predictions, if any
            by_layer = {f"layer_{layer}": outcome.items[column].to_numpy() for layer, outcome in outcomes.items()}
            answers.insert(0, column, self.at_chosen(np.array([*by_layer.values()]), choice["layer_by_fold"]))
        table = self.task.predictions(items.drop(columns=answers.columns), answers.assign(**by_layer))
        return files | {("predictions", ".csv"): partial(write_table, table)}


def _revision(encoder: Encoder) -> str:
    return str(getattr(encoder, "revision", encoder.name))


def _data(task: str, facts: Facts) -> Facts:
    """Describe a task's data by the facts that a record of any format holds."""
    return {f"data for {task}": {name: facts[name] for name in ("corpus", "files", "seed")}}


class _Study:
    """The folder of a comparison, with what earlier runs left there and what this one adds."""

    def __init__(self, folder: Path, models: list[Listed], jobs: list[_Job], settings: Facts) -> None:
        self.folder, self.listed, self.jobs, self.settings = folder, models, jobs, settings
        self.results, self.failures, self.models = dict[tuple[str, str], Facts](), list[Facts](), dict[str, Facts]()
        self.encoders = dict[str, Encoder]()  # none loads its weights before it is scored

    def open_models(self) -> None:
        """Note as failures the models that do not exist, or have no layer to score."""
        for model in self.listed:
            with self._attempt(model.name):
                encoder = model.open()
                if not any(job.layers(range(encoder.n_layers + 1)) for job in self.jobs):
                    self.jobs[0].layers_of(encoder)  # raises the error
                self.encoders[model.name] = encoder

    def claim(self, *, force: bool) -> None:
        """Read the folder as it is now, and raise an error unless these tasks and models can be added to it."""
        self.earlier: Facts = {"format": COMPARISON_FORMAT, "models": {}, "tasks": {}, "results": []}
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):  # if it is the user's, `Outputs` says so
            self.earlier = read_record(self.folder)
        self._names = {"model": self._file_names("model", self.listed), "task": self._file_names("task", self.jobs)}
        study = {} if force else recorded_studies(self.folder).get("compare", {})
        study |= {"setting normalise": self.settings["normalise"]}
        for job in self.jobs:
            study |= _data(job.name, job.facts)
            study[f"items or options for {job.name}"] = {
                key: job.facts[key] for key in ("checksum", "class", "options")
            }
        for model, encoder in self.encoders.items():
            study |= self._described(model, encoder, study)
        shelves = self.folder / RECORDS / "replaced"
        shelved = set(shelves.glob("*/record.json"))
        self.outputs = self._outputs(study, force=force)
        if force:
            for record in set(shelves.glob("*/record.json")) - shelved:  # `Comparison` needs the answers beside it
                shutil.copytree(self.folder / PARTS, record.parent / PARTS, ignore=shutil.ignore_patterns("*.lock"))
            self.earlier |= {"models": {}, "tasks": {}, "results": []}

    def _described(self, model: str, encoder: Encoder, before: Facts) -> Facts:
        """Describe one model for the study. A model that failed left no files, so it may return with new weights."""
        known, revision = before.get(f"model {model}", []), _revision(encoder)
        if known[-1:] != [revision]:
            scored = (self.folder / "predictions" / self._names["model"][model]).exists()
            known = [revision] if scored else [*known, revision]
        study: Facts = {f"model {model}": known}
        for job in self.jobs:
            study[f"layers of {model} for {job.name}"] = job.layers(range(encoder.n_layers + 1))
            fits = [*range(self.settings["seeds"]), *[UNTRAINED] * self.settings["untrained"]]
            study[f"seeds or controls of {model} for {job.name}"] = fits
        return study

    def _file_names(self, kind: str, given: Iterable[Listed | _Job]) -> dict[str, str]:
        """A file name for each model or task. A name that could clash with another on some disk gets a hash."""
        paths = {each[kind]: Path(each["parts"]["trained"]) for each in self.earlier["results"]}
        names = {name: path.parent.name if kind == "model" else path.stem for name, path in paths.items()}
        for name in (each.name for each in given if each.name not in names):
            taken = slug(name).casefold() in map(str.casefold, names.values())
            names[name] = slug(name) + f"-{fingerprint(name)[:6]}" * taken
        return names

    def _path(self, folder: str, model: str, task: str, ending: str) -> str:
        return f"{folder}/{self._names['model'][model]}/{self._names['task'][task]}{ending}"

    def _outputs(self, study: Facts, *, force: bool) -> Outputs:
        """Claim the study's files, and refuse to replace others. Format 1 has no checksums, so its record decides."""
        earlier, self.inherited = self.earlier, self.earlier.get("inherited", [])
        if earlier["format"] == 1:
            models = earlier["models"].items()
            old = {key: value for task, facts in earlier["tasks"].items() for key, value in _data(task, facts).items()}
            old |= {f"model {name}": [m["revision"].removesuffix("+normalised")] for name, m in models}
            layers = {f"layers of {each['model']} for {each['task']}": each["layers"] for each in earlier["results"]}
            same = all(study.get(key, value) == value for key, value in old.items())
            same &= all(set(value) <= set(study.get(key, value)) for key, value in layers.items())
            self.inherited = [*FILES, *(name for each in earlier["results"] for name in each["files"])] * same
        endings = product(("predictions", "probes"), self._names["model"], self._names["task"], (".csv", "-layer-*"))
        there = [file for place in endings for file in self.folder.glob(self._path(*place))]
        return Outputs(self.folder, "compare", study, [*FILES, *there], inherited=self.inherited, force=force)

    @contextmanager
    def _attempt(self, model: str, task: str | None = None) -> Iterator[None]:
        """Record any error in the block as a failure, and go on."""
        try:
            with working(task or model):
                yield
        except Exception as error:  # a model can fail in any way
            self.failures.append({"model": model, "task": task, "error": " ".join(str(error).split()) or repr(error)})

    def _part(self, result: Facts, role: str, key: str | None, make: Callable[[], Part]) -> Facts:
        """Reuse the stored part if it is up to date and complete, or else `make` a new one. Returns its facts."""
        name = self._path(PARTS, result["model"], result["task"], ".npz")
        name = name if role != UNTRAINED else "/untrained/".join(name.rsplit("/", 1))
        part = Part.load(self.folder / name)
        if not (key and part and part.key == key and all((self.folder / f).is_file() for f in part.facts["files"])):
            with _remarks() as remarks:
                part = make()
            part.facts["warnings"] = remarks
            part.save(self.folder / name)
        result["parts"][role] = name
        for remark in part.facts["warnings"]:
            warn(f"{result['model']}{', untrained' * (role == UNTRAINED)}, {result['task']}: {remark}")
        return part.facts

    def _trained(self, model: str, job: _Job, encoder: Encoder, layers: list[int], key: str | None) -> Part:
        scoring = _Scoring(job, encoder, layers)
        choice = scoring.choose()
        part = scoring.part(key, choice | {"files": []}, self.settings["seeds"], in_full=True)
        for (folder, ending), write in scoring.files(choice).items():
            part.facts["files"].append(self._path(folder, model, job.name, ending))
            with self.outputs.writing(part.facts["files"][-1]) as path:
                write(path)
        return part

    def _untrained(self, job: _Job, control: Callable[[], Encoder], result: Facts, key: str | None) -> Part:
        facts = {"layer_by_fold": result["layer_by_fold"], "files": []}
        return _Scoring(job, control(), result["layers"]).part(key, facts, self.settings["seeds"], in_full=False)

    def _maybe_normalised(self, encoder: Encoder) -> Encoder:
        return normalised(encoder) if self.settings["normalise"] and is_ours(encoder) else encoder

    def _score(self, model: Listed) -> list[tuple[_Job, Facts, str | None]]:
        raw, done = self.encoders.pop(model.name), []
        encoder = self._maybe_normalised(raw)
        facts = {"revision": _revision(encoder), "layers": encoder.n_layers, "normalised": encoder is not raw}
        names = {"precision": "precision", "dimensions": "dim", "causal": "causal"}
        facts |= {
            fact: getattr(encoder, name) if isinstance(encoder, Encoder) else None for fact, name in names.items()
        }
        self.models[model.name] = facts | {"step": model.step}
        for job in self.jobs:
            with self._attempt(model.name, job.name):
                layers, key = job.layers_of(encoder), None
                if job.is_ours and is_ours(raw):  # the user's own code is never cached
                    key = fingerprint(facts, job.facts, layers, self.settings["seeds"], _versions())
                result: Facts = {"model": model.name, "task": job.name, "parts": {}}
                result |= self._part(
                    result, "trained", key, partial(self._trained, model.name, job, encoder, layers, key)
                )
                self.results[model.name, job.name] = result
                done.append((job, result, key))
        return done if self.settings["untrained"] and hasattr(raw, "untrained") else []

    def add(self, model: Listed) -> None:
        """Score one model, and then its untrained control. Only one is in memory at a time."""
        done = []
        with self._attempt(model.name):
            done = self._score(model)
        gc.collect()  # a model's parts refer to one another, so only this frees it
        control = cache(lambda: self._maybe_normalised(model.open().untrained()))
        for job, result, key in done:
            with self._attempt(model.name, f"{job.name}, untrained"):
                make = partial(self._untrained, job, control, result, key)
                result["untrained"] = self._part(result, UNTRAINED, key, make)
        control.cache_clear()
        gc.collect()

    def _has_part(self, name: str) -> bool:
        return Part.load(self.folder / name) is not None

    def write(self, notes: Mapping[str, Any], *, with_figure: bool) -> None:
        """Write the record and the tables, with this run's results and the earlier ones that it did not replace."""
        earlier = {(each["model"], each["task"]): each for each in self.earlier["results"]}
        if self.earlier["format"] == 1:  # those results came from other defaults and other items
            for model, task in sorted(earlier.keys() - self.results.keys()):
                warn(f"An earlier version scored {model} on {task}. Run that model again to have it in the tables.")
            earlier = {}
        whole = {key: each for key, each in earlier.items() if all(map(self._has_part, each["parts"].values()))}
        for model, task in sorted(earlier.keys() - whole.keys() - self.results.keys()):
            warn(f"{PARTS} has lost the answers of {model} on {task}. Run that model again to have it in the tables.")
        results = list((whole | self.results).values())
        models = self.earlier["models"] | self.models
        tasks = self.earlier["tasks"] | {job.name: job.facts for job in self.jobs}
        files = [*FILES, *(name for each in results for name in each["files"])]
        record: Facts = {
            "format": COMPARISON_FORMAT,
            "versions": _versions(),
            "settings": self.settings,
            "models": {each["model"]: models[each["model"]] for each in results},
            "tasks": {each["task"]: tasks[each["task"]] for each in results},
            "results": results,
            "failures": self.failures,
            "inherited": sorted(set(self.inherited) - set(files)),
        }
        with self.outputs.writing("record.json") as path:
            path.write_text(json.dumps(record | dict(notes), indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        comparison = Comparison(self.folder)
        for name in TABLES:
            table = getattr(comparison, name)
            digits = {column: 12 if "p" in column.split("_") else 4 for column in table}
            with self.outputs.writing(f"{name}.csv") as path:
                write_table(table.round(digits), path)
        if with_figure:
            _write_figure(comparison, self.outputs)
        # Probes and predictions stay even if the tables have lost them, unless this run made them anew.
        outdated = {self.folder / name for key in earlier.keys() & self.results for name in earlier[key]["files"]}
        there = {file for folder in ("predictions", "probes") for file in (self.folder / folder).rglob("*")}
        self.outputs.finish(keep=[*files, *record["inherited"], *there - outdated])


def _write_figure(comparison: Comparison, outputs: Outputs) -> None:
    import matplotlib.pyplot as plt

    from helpers.plots.theme import use_theme

    with plt.rc_context():
        use_theme()
        figure = comparison.figure()
        for suffix in ("png", "pdf"):
            with outputs.writing(f"figure.{suffix}") as path:
                figure.savefig(path, dpi=200)
    plt.close(figure)


def compare(
    models: Models,
    tasks: Tasks,
    *,
    out: str | Path | None = None,
    layers: Layers = None,
    untrained: bool = True,
    normalise: bool = True,
    seeds: int = 3,
    force: bool = False,
    notes: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Score every layer of each model on each task. Settings that you do not give are tuned on dev, for each model.

    Parameters
    ----------
    models : model, or list or dict of them
        A model is a hub name, "name@revision", a folder, a folder of checkpoints, or any object with `embed`,
        `n_layers` and `name`. A failure is only a warning, unless all models fail. A dictionary's keys name them.
        An object of your own gets the untrained control if it has ``untrained()``. Unless it has a `revision`, any
        object with the same `name` counts as the same model, and replaces its results.
    tasks : Task, or list or dict of them
        A task may be paired with options for its `run`, as in ``(task, {"probe": P})``, and with its own "layers".
    out : str or Path, optional
        A folder for the tables, the figure, the probes, the predictions and a record, which `Comparison` reads. Results
        that are already there are reused, and further models and tasks are added to them.
    layers : list of int, or function, optional
        The layers to score, or a function that picks from a model's. By default, all.
    untrained : bool
        Whether to score each model with random weights too, as its control.
    normalise : bool
        Whether to read each model through `normalised`. False gives the vectors that an edit would act on.
    seeds : int
        How many times the chosen layer's probe is fitted, if it takes a seed.
    force : bool
        Move aside the files in `out` that were edited or are from another study. The tables then hold only this call.
    notes : dict, optional
        Anything more for the record, as JSON values.

    Returns
    -------
    DataFrame
        With the columns `model, task, layer, value, low, high, baseline, n`, for the models and tasks of this call.
    """
    settings = {"seeds": seeds, "normalise": normalise, "untrained": untrained}
    check_settings(_RULES, settings)
    with _remarks() as remarks:  # tasks on the same treebank would repeat one another's warnings
        named, jobs = list_models(models), _jobs(tasks, layers)
    for remark in remarks:
        warn(remark)
    with ExitStack() as stack:
        folder = user_path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        study = _Study(folder, named, jobs, settings)
        if not force:
            study.claim(force=False)  # at once, since a model may take a while to open
        study.open_models()
        if opened := [model for model in named if model.name in study.encoders]:
            if not force:
                study.claim(force=False)  # so that a refusal leaves not even a lock behind
            stack.enter_context(lock(folder / PARTS / "running"))
            study.claim(force=force)  # another process may have added to it while this one waited
        try:
            for model in progress(opened, "Comparing", unit="model"):
                study.add(model)
        finally:  # an interrupted comparison has tables of what it finished
            if study.results:
                study.write({"warnings": remarks, **(notes or {})}, with_figure=out is not None)
        failures = [f"{f['model']}{f' ({f["task"]})' if f['task'] else ''}: {f['error']}" for f in study.failures]
        if not study.results:
            raise ValueError(f"No model could be scored. {' '.join(failures)}")
        for failure in failures:
            warn(f"Could not score {failure}")
        scores = Comparison(folder).scores
        return scores[pd.MultiIndex.from_frame(scores[["model", "task"]]).isin(study.results)].reset_index(drop=True)


def _treebank(train: str | Path, test: Named, profile: Profile, reading: dict[str, Any]) -> Treebank:
    if test:
        return load_transfer(train, test, profile, **reading)
    treebank = load_treebank(train, profile, **reading)
    return without_shared(treebank, skip=True) if reading["skip_malformed"] else treebank


def _sense_task(train: SenseCorpus, test: SenseCorpus | None, skip: bool, seed: int) -> SenseTask:
    if test:
        kept = unshared(placed_senses(train), placed_senses(test), skip)
        spellings = {sense.casefold(): sense for sense in train.instances.sense}
        words = test.instances.iloc[kept]
        senses = [spellings.get(sense.casefold(), sense) for sense in words.sense]
        test = replace(test, instances=words.assign(sense=senses, gold=list(zip(senses, strict=True))))
    return SenseTask(train, test, seed=seed)


def _property_task(name: str, corpora: list[_Corpus], skip: bool, seed: int) -> PropertyTask:
    offers = []
    for corpus, test in corpora:
        if find_property(corpus, name):
            return PropertyTask(corpus, name, test=test, skip_malformed=skip, seed=seed)
        title = corpus.name if isinstance(corpus, Treebank) else title_of(corpus)
        offers.append(f" {title} has: {on_offer(corpus)}.")
    raise ValueError(f"There is no property {name!r}.{''.join(offers)}")


def tasks_for(
    profile: Profile,
    *,
    treebank: Named = None,
    test_treebank: Named = None,
    senses: Named = None,
    test_senses: Named = None,
    properties: Iterable[str] = (),
    columns: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
    skip_malformed: bool = False,
    seed: int = 0,
) -> dict[str, Task]:
    """Make the tasks for your own files, by name, as `bert-geometry compare` does.

    Parameters
    ----------
    profile : Profile
        It sets how many of the treebank's sentences are used.
    treebank, senses : str or Path, optional
        A treebank gives the task "syntax", and a table of uses that has a column of senses gives "senses".
    test_treebank, test_senses : str or Path, optional
        Other data to test on.
    properties : list of str
        Each is looked for in the treebank, and then among the table's columns.
    columns : dict, optional
        The keywords of `read_sense_table` that name columns.
    encoding, skip_malformed
        As for `read_treebank` and `read_uses`.
    seed : int
        The seed of every task.
    """
    for name, train, test in [("treebank", treebank, test_treebank), ("table", senses, test_senses)]:
        if test and not train:
            raise ValueError(f"There is a {name} to test on, but none to train on. Give both.")
    reading: dict[str, Any] = {"encoding": encoding, "skip_malformed": skip_malformed}
    properties = [properties] if isinstance(properties, str) else list(properties)
    named: dict[str, Any] = dict(columns or {})
    sense_column = named.pop("sense_column", None)
    tasks, corpora = dict[str, Task](), list[_Corpus]()
    if treebank:
        trees = _treebank(treebank, test_treebank, profile, reading)
        tasks["syntax"] = SyntaxTask(trees, seed=seed)
        corpora.append((trees, None))
    has_senses = bool(senses)
    if senses and properties:
        uses = read_uses(senses, **named, **reading)
        corpora.append((uses, read_uses(test_senses, **named, **reading) if test_senses else None))
        only_labels = any(find_property(uses, name) for name in properties) and not find_property(uses, "sense")
        has_senses = bool(sense_column) or not only_labels
    probed = {name: _property_task(name, corpora, skip_malformed, seed) for name in properties}
    if senses and has_senses:
        how = named | reading | {"sense_column": sense_column}
        tables = read_sense_table(senses, **how), read_sense_table(test_senses, **how) if test_senses else None
        tasks["senses"] = _sense_task(*tables, skip_malformed, seed)
    if taken := tasks.keys() & probed.keys():
        raise ValueError(f"{min(taken)!r} is the name of another task. Rename that column.")
    return tasks | probed
