"""Running the notebooks that are out of date through papermill, two at a time where that is quicker."""

import codecs
import os
import shutil
import sys
import threading
import time
import warnings
from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import chdir, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from helpers.cache import atomic, fingerprint, lock, package_fingerprint
from helpers.paths import workspace
from helpers.profiles import DEFAULT_MODEL, get_profile
from helpers.progress import BATCH_VARIABLE
from helpers.runs import folders
from helpers.runs.forecast import NEED_NO_CORPUS, NOTEBOOKS, forecast
from helpers.runs.notebooks import INJECTED, code_fingerprint, declared, default, typed
from helpers.runs.record import STAGE_VARIABLE
from helpers.settings import COUNT, POSITIVE, SEED, WHOLE, check_settings

MEMORY_FOR_TWO = 7.5 * 2**30
CELL_SECONDS = 3 * 3600  # far above the slowest cell on a slow machine; only a hang reaches it
SCORECARD = "14_scorecard"  # it reads the others' results

_RULES = dict.fromkeys(("n_seeds", "n_twins", "k", "rank"), COUNT)
_RULES |= {"seed": SEED, "layer": WHOLE, "n_folds": WHOLE, "learning_rate": POSITIVE}
_POSE_TASKS = ("12_across_models", "13_your_own_data")  # they hand the user's files to `tasks_for`
# The libraries make a million lasting objects. Searching those for garbage, above all at exit, takes seconds.
_COLLECT_LESS = "import atexit, gc; gc.set_threshold(20_000); atexit.register(gc.freeze); del atexit, gc"
_KERNEL_OPTIONS = [
    "--IPKernelApp.log_level=CRITICAL",
    "--IPKernelApp.ignore_cwd=True",  # keeps a user's own helpers.py off the kernel's import path
    f"--IPKernelApp.exec_lines={_COLLECT_LESS}",
]


class NotebookError(RuntimeError):
    """A notebook stopped before its last cell."""


def _is_transient(output: Any) -> bool:
    data = output.get("data", {})
    # The hub draws its download bars as widgets.
    is_bar = "application/vnd.jupyter.widget-view+json" in data and "00:00" in data.get("text/plain", "")
    return is_bar or output.get("name") == "stderr"


def _tidy(executed: Any) -> None:
    """Drop progress bars, timings and local paths. What went to stderr has reached the terminal."""
    executed.metadata.pop("papermill", None)
    executed.metadata.pop("widgets", None)
    for index, cell in enumerate(executed.cells):
        cell.metadata.pop("papermill", None)
        if INJECTED in cell.metadata.get("tags", []):
            cell.id = f"injected-{index}"
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_transient(output)]


def _tell(line: str) -> None:
    print(f"{line}\n", end="", flush=True)  # in one piece, since two threads share the stream


@dataclass(eq=False)
class _Job:
    """One notebook's run, in a kernel of its own."""

    source: Path
    given: dict[str, Any]  # the parameters that papermill injects
    parameters: dict[str, Any]  # those, the defaults of the rest, and the run's profile and model
    folder: Path
    variables: dict[str, str]  # for its kernel
    _client: Any = None
    _stopped: threading.Event = field(default_factory=threading.Event)

    @property
    def name(self) -> str:
        return self.source.stem

    def _own(self, suffix: str) -> Path:
        return self.folder / ".runs" / f"{self.name}{suffix}"

    def _key(self) -> str:
        """A key for all that the outputs depend on."""
        read: list[Path] = []
        if self.name == SCORECARD:
            read += [file for file in sorted(self.folder.glob("results/*.json")) if file.stem != self.name]
            read += sorted(Path(__file__).parents[1].glob("report/*.py"))
        code = code_fingerprint(self.source), package_fingerprint(drawing=True)
        return fingerprint(code, self.given, folders.named_files(self.parameters), read)

    def _stamp(self, key: str) -> str:
        """A key joined to its result, which a run by hand may since have replaced."""
        return fingerprint(key, self.folder / "results" / f"{self.name}.json")

    def up_to_date(self) -> bool:
        try:
            files = folders.read_result(self.folder / "results" / f"{self.name}.json")["files"]
            whole = all((self.folder / file).exists() for file in [f"notebooks/{self.source.name}", *files])
            return whole and self._own(".key").read_text() == self._stamp(self._key())
        except (OSError, ValueError):
            return False

    def run(self, threads: int | None, force: bool) -> None:
        with lock(self._own(".key"), wait=False) as held:
            if not held:
                raise NotebookError(f"Another process is running {self.name} into {self.folder}. Wait for it to end.")
            if not force and self.up_to_date():
                folders.carry_prose(self.source, self.folder)
                _tell(f"{self.name}: up to date, skipped")
                return
            _tell(f"{self.name}: running")
            key, started, stage = self._key(), time.monotonic(), self._own(".stage")
            self._own(".key").unlink(missing_ok=True)
            shutil.rmtree(stage, ignore_errors=True)
            if self._execute(stage, threads):
                self._publish(stage)
                with suppress(FileNotFoundError):  # a notebook that saves no result is never up to date
                    self._own(".key").write_text(self._stamp(key))
                _tell(f"{self.name}: done in {time.monotonic() - started:.0f} s")

    def stop(self) -> None:
        """Stop the notebook. Another thread calls this."""
        self._stopped.set()
        with suppress(AttributeError):  # it has no kernel yet, or no more
            self._client.km.provisioner.process.terminate()

    def _check_not_stopped(self, **_cell: Any) -> None:
        if self._stopped.is_set():
            raise NotebookError(f"{self.name} was stopped.")

    def _environment(self, stage: Path, threads: int | None) -> dict[str, str]:
        # glibc otherwise gives each batch's memory back to the system, and faults it in again for the next.
        defaults = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20)}
        if threads:
            defaults["OMP_NUM_THREADS"] = str(threads)
        return defaults | dict(os.environ) | self.variables | {BATCH_VARIABLE: self.name, STAGE_VARIABLE: str(stage)}

    def _execute(self, stage: Path, threads: int | None) -> bool:
        """Run every cell, and leave the outputs in `stage`. Returns whether the notebook applies to the model."""
        import nbformat
        from nbclient.exceptions import CellTimeoutError, DeadKernelError
        from papermill.clientwrap import PapermillNotebookClient
        from papermill.engines import NotebookExecutionManager
        from papermill.iorw import load_notebook_node
        from papermill.parameterize import parameterize_notebook

        # `execute_notebook` would give neither an environment to each kernel nor a way to stop one.
        notebook = parameterize_notebook(load_notebook_node(str(self.source)), self.given, kernel_name="python3")
        manager = NotebookExecutionManager(notebook, progress_bar=False, autosave_cell_every=0)
        manager.notebook_start()
        self._client = PapermillNotebookClient(
            manager,
            kernel_name="python3",
            timeout=CELL_SECONDS,
            record_timing=False,
            stderr_file=sys.stderr,
            extra_arguments=_KERNEL_OPTIONS.copy(),  # nbclient adds to the list
            on_cell_execute=self._check_not_stopped,
        )
        self._client.log.setLevel("CRITICAL")
        try:
            self._client.execute(cwd=str(workspace()), env=self._environment(stage, threads))
            failed = [cell for cell in notebook.cells if cell.metadata.papermill.exception]
            errors = [output for cell in failed for output in cell.outputs if output.output_type == "error"]
            cause = f"{errors[-1].ename}: {errors[-1].evalue}" if errors else "an error" * bool(failed)
        except (CellTimeoutError, DeadKernelError) as error:
            cause = str(error).partition("\n")[0]
        if cause.startswith("UnsuitableModelError"):
            _tell(f"{self.name}: skipped. {cause.partition(': ')[2]}")
            return False
        if cause:
            begun = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.metadata.papermill.start_time]
            line = begun[-1].source.strip().partition("\n")[0] if begun else ""
            with atomic(self._own(".ipynb")) as path:
                nbformat.write(notebook, path)
            raise NotebookError(
                f"{self.name} failed in cell [{len(begun)}], `{line}`: {cause} (traceback in {self._own('.ipynb')})"
            )
        _tidy(notebook)
        with atomic(stage / "notebooks" / self.source.name) as path:
            nbformat.write(notebook, path)
        return True

    def _publish(self, stage: Path) -> None:
        # Any refusal came before the work. What has been edited since then is set aside.
        outputs = folders.claim(self.folder, self.name, self.parameters, force=True)
        for file in sorted(path for path in stage.rglob("*") if path.is_file()):
            with outputs.writing(file.relative_to(stage).as_posix()) as path:
                file.replace(path)
        outputs.finish()
        shutil.rmtree(stage)
        self._own(".ipynb").unlink(missing_ok=True)


def _lanes(profile: str, model: str) -> int:
    """How many notebooks run at once. Small ones often leave a core idle; large ones need all the memory."""
    import psutil
    from joblib import cpu_count

    small = profile == "quick" and model == DEFAULT_MODEL
    return 2 if small and cpu_count() > 1 and psutil.virtual_memory().total >= MEMORY_FOR_TWO else 1


def next_notebook(waiting: Sequence[str], running: Sequence[str], done: Sequence[str]) -> str:
    """The longest notebook, so that both cores work to the end; but first those that need not wait for another."""
    from helpers.corpora.download import missing_corpora

    unpacking = bool(running and missing_corpora())  # the first notebook to need a corpus unpacks them all

    def corpora(names: Sequence[str]) -> set[str]:
        return {corpus for name in names for corpus in NOTEBOOKS[name].encodes}

    def rank(name: str) -> tuple[bool, bool, float]:
        waits_for_archive = unpacking and name not in NEED_NO_CORPUS
        repeats_work = bool(corpora([name]) & corpora(running) - corpora(done))
        return waits_for_archive, repeats_work, -NOTEBOOKS[name].minutes

    return min(waiting, key=rank)


def _run_all(jobs: Sequence[_Job], lanes: int, force: bool) -> None:
    """Start the jobs as lanes come free: in their order if there is one lane. A failure stops them all."""
    from joblib import cpu_count

    waiting, running, done = {job.name: job for job in jobs}, dict[Future, _Job](), list[str]()
    threads = max(cpu_count(only_physical_cores=True) // lanes, 1) if lanes > 1 else None
    with ThreadPoolExecutor(lanes) as pool:
        try:
            while waiting or running:
                while waiting and len(running) < lanes:
                    name, busy = next(iter(waiting)), [job.name for job in running.values()]
                    if lanes > 1:
                        name = next_notebook(list(waiting), busy, done)
                    job = waiting.pop(name)
                    running[pool.submit(job.run, threads, force)] = job
                # With a timeout, since on Windows an endless wait does not hear Ctrl-C.
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    done.append(running.pop(future).name)
                    future.result()
        finally:
            for job in running.values():
                job.stop()


def _check_data(name: str, value: Any) -> None:
    from helpers.corpora.catalogue import TEXTS, TREEBANKS

    languages = [each.removeprefix("udt:") for each in TREEBANKS if each.startswith("udt:")]
    known: Collection[str] = TEXTS if name == "corpus" else TREEBANKS if name.endswith("treebank") else ()
    if name == "languages":
        if value != "auto" and (unknown := set(value.replace(",", " ").split()) - set(languages)):
            raise ValueError(f"There is no treebank for {min(unknown)!r}. The languages are {', '.join(languages)}.")
    elif value not in known and not any(folders.paths_in(value)):
        others = f", and it is none of {', '.join(known)}" if known else ""
        raise FileNotFoundError(f"Cannot use {name}={value}: there is no such file or folder in {workspace()}{others}.")


def _check_settings(given: Mapping[str, Any]) -> None:
    """Refuse now what would otherwise fail only in a late cell."""
    check_settings(_RULES, {name: value for name, value in given.items() if isinstance(value, int | float)})
    for name in (*folders.INPUTS, "languages"):
        if given.get(name):
            _check_data(name, given[name])
    try:
        codecs.lookup(given.get("encoding") or "utf-8")
    except LookupError:
        raise ValueError(f"There is no encoding {given['encoding']!r}. Try utf-8, cp1252 or cp1251.") from None


def _open_models(model: str, given: Mapping[str, Any]) -> None:
    """Refuse a model that cannot be used, or that lacks the layer asked for. No weights are loaded."""
    others, layer = folders.items(given.get("models")), given.get("layer")
    if others or model != DEFAULT_MODEL or isinstance(layer, int):
        from helpers.models import Encoder, check_layers
        from helpers.models.listing import list_models

        check_layers([layer] if isinstance(layer, int) else None, Encoder(model).n_layers)
        for other in list_models(others) if others else ():
            other.open().n_layers  # noqa: B018


def _read_files(profile: str, given: Mapping[str, Any]) -> None:
    """Refuse a table or treebank that is malformed, or that lacks a property asked for."""
    files: dict[str, Any] = {name: given.get(name) for name in ("treebank", "test_treebank", "senses", "test_senses")}
    if any(files.values()):
        from helpers.tasks import tasks_for

        reading = {name: given[name] for name in ("encoding", "skip_malformed", "seed") if name in given}
        tasks_for(get_profile(profile), **files, properties=folders.items(given.get("properties")), **reading)


def _jobs(notebooks: Sequence[Path], run: dict[str, str], settings: Mapping[str, str], name: str | None) -> list[_Job]:
    """A job for each notebook, with the settings that it declares, checked."""
    described = {notebook: declared(notebook) for notebook in notebooks}
    known = set().union(*described.values()) - run.keys()
    if unknown := sorted(settings.keys() - known):
        raise ValueError(f"Cannot set {unknown[0]!r}. These notebooks' parameters are: {', '.join(sorted(known))}.")
    values = []
    for notebook, own in described.items():
        given = {key: typed(text, own[key]) for key, text in settings.items() if key in own}
        _check_settings(given)
        usual = {key: default(parameter) for key, parameter in own.items()}
        if name is None and usual | given != usual and folders.output_dir(**run).name == folders.COMMITTED:
            name = folders.OWN
        values.append((notebook, {key: run[key] for key in run if key in own} | given, usual | run | given))
    folder, variables = folders.output_dir(**run, name=name), {folders.NAME_VARIABLE: name} if name else {}
    return [_Job(notebook, given, parameters, folder, variables) for notebook, given, parameters in values]


def run_notebooks(
    notebooks: Sequence[Path],
    *,
    profile: str,
    model: str,
    settings: Mapping[str, str],
    force: bool = False,
    name: str | None = None,
) -> None:
    """Run each notebook that is out of date. `settings`, as they were typed, go to the notebooks that declare them.

    With a `name`, the run has a folder of its own. So has one whose settings would change the committed outputs.
    With `force`, every notebook runs, and outputs that stand in the way are set aside.
    """
    jobs = _jobs(notebooks, {"profile": profile, "model": model}, settings, name)
    folder = jobs[0].folder
    due = [job for job in jobs if force or not job.up_to_date()]
    due += [job for job in jobs if job.name == SCORECARD and due and job not in due]
    for job in () if force else due:
        folders.claim(folder, job.name, job.parameters)
        folders.check_comparisons(folder, job.name)
    with chdir(workspace()), warnings.catch_warnings(action="ignore"):  # as in a kernel, which gives the warnings
        _open_models(model, ChainMap(*(job.given for job in due)))
        _read_files(profile, ChainMap(*(job.given for job in due if job.name in _POSE_TASKS)))
    folders.keep_unmixed(folder, profile, model, force=force)

    # The scorecard reads the others' results, and so may a notebook of the user's.
    last = [job for job in jobs if job.name == SCORECARD or job.name not in NOTEBOOKS]
    first = [job for job in jobs if job not in last]
    lanes = _lanes(profile, model) if sum(job in due for job in first) > 1 else 1
    if ours := [job.name for job in due if job.name in NOTEBOOKS]:
        _tell(forecast(ours, profile, lanes))
    if jobs[0].variables:
        _tell(f"This run goes to {folder}. For its site: bert-geometry report --name {folder.name}")
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")  # our own Python, whatever kernels the user has installed
    _run_all(first, lanes, force)
    _run_all(last, 1, force)
