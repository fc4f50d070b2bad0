"""What a notebook says in its prose, and what it records: its figures, tables and metrics."""

import base64
import json
import math
import os
import platform
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from helpers.cache import atomic, package_fingerprint
from helpers.outputs import Outputs
from helpers.profiles import DEFAULT_MODEL, get_profile
from helpers.progress import BATCH_VARIABLE
from helpers.runs import folders
from helpers.runs.notebooks import code_fingerprint, declared_values, find_source

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from helpers.models import Encoder
    from helpers.probes import Estimate

# Where the runner has a notebook's files wait until its last cell has run, so that a failure replaces nothing.
STAGE_VARIABLE = "BERT_GEOMETRY_STAGE"
FIGURE_DPI = 120

_LIBRARIES = ("torch", "transformers", "numpy", "scikit-learn", "umap-learn")
_METRIC_DETAILS = ("unit", "n", "n_of", "corpus", "layer", "model")
_NO_ANSWER_YET = "*The answer appears here once the whole notebook has run.*"


def say(text: str) -> None:
    """Show Markdown, so that the numbers in a notebook's prose come from its variables.

    Parameters
    ----------
    text : str
        Markdown. Pass any text from a user or a corpus through `as_text` first.
    """
    from IPython.display import Markdown, display

    display(Markdown(text))


def _as_entities(mark: re.Match[str]) -> str:
    return "".join(f"&#{ord(character)};" for character in mark[0])


def as_text(value: object) -> str:
    """Escape text from a user or a corpus, so that `say` shows it literally and not as Markdown.

    Parameters
    ----------
    value : object
        It is turned into text, on one line.

    Examples
    --------
    >>> as_text("5 * 3")
    '5 &#42; 3'
    """
    marks = r"[<>&$`*\[\]\\|~#{]|(?<![^\W_])_|_(?![^\W_])"
    # What would open a list, a rule, a comment, a target or a fence at a line's start, or underline the line above.
    marks += r"|^[-+=:%(]|^\d+(?=[.)](?: |$))"
    return re.sub(marks, _as_entities, " ".join(str(value).split()))


def verdict(difference: "Estimate", higher: str, lower: str, unclear: str) -> str:
    """Choose the wording that a difference's confidence interval supports.

    Parameters
    ----------
    difference : Estimate
        A difference between two scores, with its interval.
    higher, lower, unclear : str
        The words for an interval that is above zero, below it, or on both sides.
    """
    return {1: higher, -1: lower, 0: unclear}[difference.sign]


def _hardware() -> dict[str, Any]:
    """The processor, how many cores it has, and the GPU if this process has used one."""
    about = Path("/proc/cpuinfo")  # on Linux, platform.processor() gives only the architecture
    named = re.search(r"(?m)^model name\s*: (.+)", about.read_text()) if about.exists() else None
    torch = sys.modules.get("torch")
    return {
        "processor": named[1] if named else platform.processor() or platform.machine(),
        "cores": os.cpu_count(),
        "gpu": torch.cuda.get_device_name() if torch and torch.cuda.is_initialized() else None,
    }


def _shell() -> Any:
    """IPython's shell, or None in plain Python."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


# The tables that the running cell has saved, by file.
_SAVED_BY_CELL: dict[str, "pd.DataFrame"] = {}


def _forget_saved(_cell: object) -> None:
    _SAVED_BY_CELL.clear()


def _table_output(table: "pd.DataFrame") -> tuple[dict[str, str], dict[str, Any]]:
    """How a notebook shows a table: as HTML with blanks for missing values, and with what the site needs for links.

    That is the rows that are shown, as CSV, and the files that the same cell saved.
    """
    import pandas as pd

    from helpers.corpora.tables import write_table

    def blank(value: Any) -> Any:
        return "" if pd.isna(value) is True else value

    is_long = len(table) > (pd.get_option("display.max_rows") or math.inf)
    shown = (table.head(10) if is_long else table).rename(index=blank, columns=blank)
    for place, (_, column) in enumerate(shown.items()):
        if column.hasnans and column.dtype not in ("float32", "float64"):  # `na_rep` covers only plain floats
            shown.isetitem(place, column.astype(object).map(blank).to_numpy())
    html = shown.to_html(na_rep="", border=0) + f"<p>The first 10 of {len(table):,} rows.</p>" * is_long
    has_labels = any(shown.index.names) or not shown.index.equals(pd.RangeIndex(len(shown)))
    with tempfile.TemporaryDirectory() as scratch:
        write_table(shown.reset_index(allow_duplicates=True) if has_labels else shown, file := Path(scratch, "a.csv"))
        csv = file.read_text(encoding="utf-8")
    saved = [
        {"file": name, "rows": len(each), "same": each is table, "larger": each.size > shown.size}
        for name, each in _SAVED_BY_CELL.items()
    ]
    return {"text/html": html, "text/csv": csv}, {"saved": saved}


def _set_up_tables(shell: Any) -> None:
    import pandas as pd

    pd.set_option("display.max_colwidth", None)
    pd.set_option("display.max_columns", None)
    pd.set_option("display.max_rows", 200)
    pd.set_option("display.html.use_mathjax", False)  # two dollar signs in a sentence are no formula
    shell.display_formatter.mimebundle_formatter.for_type(pd.DataFrame, _table_output)
    shell.events.register("pre_run_cell", _forget_saved)


@dataclass
class _Record:
    """All that a run has recorded so far."""

    parameters: dict[str, Any]
    inputs: dict[str, str]  # the checksums of the user's data
    comparisons: dict[Path, int] = field(default_factory=dict)  # as they were before the run
    started: float = field(default_factory=time.monotonic)
    models: dict[str, str] = field(default_factory=dict)  # name to revision; the first is the main one
    precision: str | None = None
    metrics: dict[str, dict[str, Any]] = field(default_factory=dict)
    files: set[str] = field(default_factory=set)
    captions: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    answer: str | None = None
    answer_place: Any = None  # a display handle
    restarted: bool = False  # the parameters changed after something had been recorded


# A kernel's records, by result file. They outlive a `Run`, since the cell that makes it may run again.
_RECORDS: dict[Path, _Record] = {}


def _resume(result: Path, new: _Record) -> _Record:
    """The kernel's record for this result file, or the new one if that was made with other parameters or data."""
    old = _RECORDS.setdefault(result, new)
    if (old.parameters, old.inputs) != (new.parameters, new.inputs):
        restarted = old.restarted or bool(old.metrics or old.files)
        _RECORDS[result] = replace(new, answer_place=old.answer_place, restarted=restarted)
    return _RECORDS[result]


class Run:
    """One run of a notebook, which keeps its figures, tables and metrics under ``outputs/``.

    In a notebook, making the `Run` again with the same parameters keeps what it has recorded.

    Parameters
    ----------
    notebook : str
        The notebook's name, without ``.ipynb``.
    profile : {"quick", "paper"}
        The sizes to use.
    model : str
        A hub name or a folder. Any but the default gets a folder of outputs of its own.
    seed : int
        Recorded with the result.
    force : bool
        Earlier outputs may have been edited, or made from other data. With `force`, they are moved to
        ``.bert-geometry/replaced/``; without it, a script raises an error. A notebook always moves them, and warns.

    Attributes
    ----------
    folder : Path
        The folder of outputs.
    profile : Profile
        The corpora and sample sizes.

    Examples
    --------
    >>> run = Run("20_mine", profile="quick")
    >>> run.metric("mine.accuracy", 71.5, n=200, n_of="words")
    >>> run.save()
    >>> (run.folder / "results" / "20_mine.json").exists()
    True
    """

    def __init__(
        self, notebook: str, *, profile: str, model: str = DEFAULT_MODEL, seed: int = 0, force: bool = False
    ) -> None:
        from helpers.plots.theme import use_theme

        self.profile = get_profile(profile)
        if model != DEFAULT_MODEL:  # the figures should then show that model, and not BERT-large
            self.profile = replace(self.profile, large_model=None)
        shell, usual = _shell(), folders.output_dir(profile, model)
        self._notebook, self._result = notebook, f"results/{notebook}.json"
        self._live = shell is not None and not os.environ.get(BATCH_VARIABLE)
        self._path = find_source(notebook, live=self._live) if shell else None
        self._code = code_fingerprint(self._path) if self._path else None
        declared = declared_values(self._path, shell.user_ns) if self._path else {}
        self._parameters = declared | {"profile": profile, "model": model, "seed": seed}
        record = _Record(folders.portable(self._parameters), folders.input_checksums(self._parameters))
        self.folder = folders.spare_committed(usual / self._result, record.parameters, live=self._live)
        record.comparisons = folders.comparisons(self.folder, notebook)
        self._record = _resume(self.folder / self._result, record) if shell else record
        self._stage = os.environ.get(STAGE_VARIABLE)
        # A notebook touches nothing until it has something to write. A script is refused before its work.
        self._claimed = None if shell else folders.claim(self.folder, notebook, self._parameters, force=force)
        if self.folder != usual:
            say(f"This run is saved in `outputs/{self.folder.name}/`, so the published results are not replaced.")
        use_theme()
        if shell:
            _set_up_tables(shell)

    def uses(self, encoder: "Encoder") -> "Encoder":
        """Record a model in the provenance, and return it. Metrics describe the first one, unless they name another."""
        self._record.models[encoder.name] = encoder.revision
        self._record.precision = self._record.precision or encoder.precision
        return encoder

    def show_answer(self) -> None:
        """Show the notebook's answer here, near its top. Until `answer` gives one, a line says that it will come."""
        if _shell():
            from IPython.display import Markdown, display

            # A new id each time: nbclient fails if an id's earlier output has been cleared.
            self._record.answer_place = display(Markdown(self._record.answer or _NO_ANSWER_YET), display_id=True)

    def answer(self, text: str) -> None:
        """Give the notebook's answer, in Markdown. It is shown here, and where `show_answer` kept a place for it."""
        self._record.answer = text
        if _shell():
            from IPython.display import Markdown

            say(text)
            if self._record.answer_place:
                self._record.answer_place.update(Markdown(text))

    @contextmanager
    def writing(self, file: str) -> Iterator[Path]:
        """Yield a path to write any other output to.

        Parameters
        ----------
        file : str
            Its place within `folder`, such as "atlas/die.html".
        """
        with self._writing(file) as path:
            yield path
        self._record.files.add(file)

    def figure(self, figure: "Figure", name: str, *, caption: str | None = None) -> None:
        """Save a figure as PNG and PDF, and what it plots as CSV.

        Parameters
        ----------
        figure : Figure
            A Matplotlib figure.
        name : str
            The files' name in ``figures/``.
        caption : str, optional
            Markdown, which is shown under the figure and kept in the result file.
        """
        import matplotlib.pyplot as plt

        from helpers.plots.contents import described, plotted

        with self.writing(f"figures/{name}.png") as path:
            figure.savefig(path, dpi=FIGURE_DPI)
            image = path.read_bytes()
        # Laying a figure out costs more than drawing it, so the PDF takes the layout of the PNG.
        engine = figure.get_layout_engine()
        with self.writing(f"figures/{name}.pdf") as path, plt.rc_context({"figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)
            figure.savefig(path, dpi=FIGURE_DPI, metadata={"CreationDate": None})  # the same figure, the same bytes
        figure.set_layout_engine(engine or "none")
        self.table(plotted(figure), name, folder="figures")
        description = self._record.descriptions[name] = described(figure)
        if caption is None:
            self._record.captions.pop(name, None)
            return
        self._record.captions[name] = caption
        if _shell():
            from IPython.display import display

            shown = {"alt": description, "width": round(figure.get_figwidth() * figure.dpi)}
            data = {"image/png": base64.b64encode(image).decode(), "text/plain": repr(figure)}
            display(data, raw=True, metadata={"figure": name, "image/png": shown})
            plt.close(figure)  # or it would be shown again at the end of the cell
            say(caption)

    def table(self, table: "pd.DataFrame", name: str, *, decimals: int = 2, folder: str = "tables") -> "pd.DataFrame":
        """Save a table as CSV, and return it rounded, for display. The site links to the file from the same cell.

        Parameters
        ----------
        table : DataFrame
            Its index is saved too, if that is named.
        name : str
            The file's name, without ``.csv``.
        decimals : int
            How many decimals the returned table has. The file always has four.
        folder : str
            Where to save it, within the run's folder.
        """
        from helpers.corpora.tables import write_table
        from helpers.scores import flat

        if table.ndim == 2:  # rounded in float32, 24.3 would show as 24.299999
            table = table.astype(dict.fromkeys(table.select_dtypes("float32"), float))
        file, rounded = PurePosixPath(folder, f"{name}.csv").as_posix(), table.round(decimals)
        with self.writing(file) as path:
            write_table(flat(table).round(4), path)
        if _shell() and folder != "figures":
            _SAVED_BY_CELL[file] = rounded
        return rounded

    def metric(
        self,
        name: str,
        value: "Estimate | float",
        *,
        unit: str = "%",
        n: int | None = None,
        n_of: str | None = None,
        corpus: str | None = None,
        layer: int | None = None,
        model: str | None = None,
    ) -> None:
        """Record one number.

        Parameters
        ----------
        name : str
            Such as "wsd.f1".
        value : Estimate or float
            An estimate brings its interval and its `n`.
        unit : str
            The value's unit.
        n, n_of : int and str, optional
            How many test items it was measured on, and what they are.
        corpus, layer, model : optional
            What it was measured on. The model is by default the first that the run `uses`.
        """
        point, low, high, count = value if isinstance(value, tuple) else (value, math.nan, math.nan, None)
        if not math.isfinite(point):
            raise ValueError(f"The metric {name} is {point}, but it must be a finite number.")
        count = count if n is None else n
        self._record.metrics[name] = {
            "value": float(point),
            "low": float(low) if math.isfinite(low) else None,
            "high": float(high) if math.isfinite(high) else None,
            "unit": unit,
            "n": None if count is None else int(count),
            "n_of": n_of,
            "model": model or next(iter(self._record.models), None),
            "layer": None if layer is None else int(layer),
            "corpus": corpus,
        }

    def metrics(self, scores: "pd.DataFrame | Mapping[Any, Any]", name: str = "{name}", **details: Any) -> None:
        """Record a metric for each row of a table with a column `value`, and perhaps `low`, `high` and `n`.

        Parameters
        ----------
        scores : DataFrame or mapping
            Columns named like the options of `metric` describe their row. A dictionary of estimates, outcomes or
            numbers serves as a table whose column `name` holds its keys.
        name : str
            Filled in from the row, as in "wsd.f1_{layer}".
        **details
            Options of `metric`, for every row.
        """
        import pandas as pd

        from helpers.scores import as_estimate, flat

        if isinstance(scores, Mapping):
            rows = [{"name": key, "value": as_estimate(score)} for key, score in scores.items()]
        else:
            rows = flat(scores).to_dict("records")
        try:
            names = [name.format_map(row) for row in rows]
            values = [row["value"] for row in rows]
        except KeyError as error:
            raise ValueError(f"The table of metrics has no column {error}.") from None
        if repeated := [each for each in names if names.count(each) > 1]:
            raise ValueError(f"Several rows would be recorded as {repeated[0]!r}. Put another column in the name.")
        for metric, value, row in zip(names, values, rows, strict=True):
            known = {key: row[key] for key in ("low", "high", *_METRIC_DETAILS) if pd.notna(row.get(key))}
            interval = known.pop("low", math.nan), known.pop("high", math.nan)
            estimate: Any = value if isinstance(value, tuple) else (value, *interval, None)
            self.metric(metric, estimate, **known | details)

    def save(self) -> None:
        """Write the result file: the metrics, the list of figures and tables, and where they came from."""
        record = self._record
        if record.restarted and not (record.metrics or record.files):
            warnings.warn(
                "Nothing has been recorded since the parameters changed, so the earlier result is kept. "
                "Run the notebook from the top.",
                stacklevel=2,
            )
            return
        # In JupyterLab, cells are edited and run again after the Run is made.
        edited = self._path if self._live and self._path and self._path.is_file() else None
        provenance = {
            "profile": self.profile.name,
            "models": record.models,
            "precision": record.precision,
            "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
            "hardware": _hardware(),
            "helpers": package_fingerprint(drawing=True),
            "seed": record.parameters["seed"],
            "seconds": round(time.monotonic() - record.started, 1),
            "code": code_fingerprint(edited) if edited else self._code,
            "parameters": record.parameters,
            "inputs": record.inputs,
        }
        content = {
            "format": folders.RESULT_FORMAT,
            "provenance": provenance,
            "metrics": record.metrics,
            "files": sorted(record.files),
            "captions": record.captions,
            "descriptions": record.descriptions,
            "answer": record.answer,
        }
        with self._writing(self._result) as path:
            path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
        folders.retire_comparisons(self.folder, self._notebook, record.comparisons)
        if not self._stage:
            self._outputs().finish(keep=[*record.files, f"notebooks/{self._notebook}.ipynb"])

    def _outputs(self) -> Outputs:
        self._claimed = self._claimed or folders.claim(self.folder, self._notebook, self._parameters, force=True)
        return self._claimed

    def _writing(self, file: str) -> AbstractContextManager[Path]:
        return atomic(Path(self._stage, file)) if self._stage else self._outputs().writing(file)
