"""A run's folder under outputs/: which one it is, which study it holds, and what a notebook may replace there."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from helpers.cache import fingerprint, slug
from helpers.outputs import Outputs, recorded_files, recorded_studies
from helpers.paths import cache_dir, workspace
from helpers.profiles import DEFAULT_MODEL, PROFILES, get_profile
from helpers.runs.notebooks import code_fingerprint, with_prose

RESULT_FORMAT = 2
NAME_VARIABLE = "BERT_GEOMETRY_RUN"  # the folder's name, for every notebook of a run

COMMITTED, OWN = "paper", "paper-own"
# The parameters through which a notebook reads the user's data. Each is empty by default.
INPUTS = ("treebank", "test_treebank", "senses", "test_senses", "corpus")

_TAKEN = (*PROFILES, "atlas", "benchmark", "reference")
_NEVER_PATHS = ("profile", "word", "keyword", "blank", "column", "properties")  # "data" is not the folder data/


def output_dir(profile: str, model: str = DEFAULT_MODEL, name: str | None = None) -> Path:
    """The run's folder if it has a name, or else its profile's. Another model never overwrites the default's."""
    usual = get_profile(profile).name
    if name is None:
        name = os.environ.get(NAME_VARIABLE) or None
    if name is not None:
        if not re.fullmatch(r"\w(?:[\w.-]{0,98}\w)?", name):
            raise ValueError(f"A run's name may have only letters, digits, dots and dashes, unlike {name!r}.")
        if name.casefold() in _TAKEN:
            raise ValueError(f"outputs/{name.casefold()}/ is reserved. Give the run another name.")
    elif model != DEFAULT_MODEL:
        folder = next(paths_in(model), None)
        # Two folders may well share a last name, such as "final".
        label = f"{folder.resolve().name}-{fingerprint(str(folder.resolve()))[:6]}" if folder else model
        usual += f"-{slug(label)}"
    return workspace() / "outputs" / (name or usual)


def read_result(path: Path) -> dict[str, Any]:
    """A result file of any version, with empty values for what an older one lacks."""
    try:
        result = {"files": [], "captions": {}, "descriptions": {}} | json.loads(path.read_bytes())
        if result["format"] > RESULT_FORMAT:
            raise OSError(f"{path} has format {result['format']}, which needs a newer bert-geometry.")
        provenance = {"code": None, "hardware": None, "parameters": {}, "inputs": {}} | result["provenance"]
        return result | {"provenance": provenance, "metrics": dict(result["metrics"])}
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is damaged. Delete it, and run its notebook again.") from None


def made_with(folder: Path) -> tuple[str, str] | None:
    """The profile and model of the results in a folder. A model's folder is known only by its last names."""
    for result in sorted(folder.glob("results/*.json")):
        if parameters := read_result(result)["provenance"]["parameters"]:
            return parameters["profile"], parameters["model"]
    return None


def spare_committed(result: Path, parameters: Mapping[str, Any], *, live: bool) -> Path:
    """The folder of a result file; or, if a run on the user's data would replace a committed result, another.

    In JupyterLab, any parameter that differs from the committed run's makes the run the user's own.
    """
    folder = result.parents[1]
    if folder.name != COMMITTED:
        return folder
    before = read_result(result)["provenance"]["parameters"] if live and result.exists() else {}
    own_data = any(parameters.get(name) for name in (*INPUTS, "models"))
    changed = any(parameters.get(name, value) != value for name, value in before.items())
    return folder.with_name(OWN) if own_data or changed else folder


def _without_folders(text: str) -> str:
    bare = text.strip()
    path = Path(os.path.expanduser(bare))  # noqa: PTH111, since Path.expanduser raises on text such as "~5 words"
    # A sentence may start with a slash too, but it has spaces and names no file.
    if not path.is_absolute() or not path.name or (" " in bare and not os.path.exists(path)):  # noqa: PTH110
        return text
    return text.replace(
        bare, path.relative_to(workspace()).as_posix() if path.is_relative_to(workspace()) else path.name
    )


def portable(value: Any) -> Any:
    """A value as JSON can hold it. An absolute path keeps only its last name, or its place in the workspace."""
    if isinstance(value, str | os.PathLike):
        return ",".join(map(_without_folders, str(value).split(",")))  # a parameter may list several
    if isinstance(value, Mapping):
        return {str(key): portable(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [portable(each) for each in value]
    if hasattr(value, "tolist"):
        return portable(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if isinstance(value, int | float | None) else f"<{type(value).__name__}>"


def items(value: str | Sequence[str] | None) -> list[str]:
    """The items of a parameter that is a list, or text with commas."""
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else list(value or ())


def paths_in(value: Any) -> Iterator[Path]:
    """The files and folders that a parameter's value names."""
    if isinstance(value, list | tuple):
        for each in value:
            yield from paths_in(each)
    elif isinstance(value, str | os.PathLike):
        for text in dict.fromkeys([str(value), *items(str(value))]):  # it may list several
            path = workspace() / os.path.expanduser(text)  # noqa: PTH111, since Path's raises on "~5 words"
            if text and os.path.exists(path):  # noqa: PTH110, since Path's raises on a long sentence
                yield path


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, folders, names in path.walk():
        folders[:] = [name for name in folders if name[0] != "." and folder / name != cache_dir()]
        yield from (folder / name for name in names if (folder / name).is_file())


@cache
def _content(file: Path, *_times: int) -> str:
    """Every notebook of a run may name the same large model, so it is read once."""
    return fingerprint(file)


def named_files(parameters: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The name and the content's fingerprint of each file that the parameters name, alone or by its folder."""
    values = [value for name, value in parameters.items() if name not in _NEVER_PATHS]
    return [
        (file.relative_to(path).as_posix(), _content(file, file.stat().st_mtime_ns, file.stat().st_ctime_ns))
        for path in paths_in(values)
        for file in sorted(_files(path))
    ]


def input_checksums(parameters: Mapping[str, Any]) -> dict[str, str]:
    """A checksum for each parameter that names data of the user's."""
    read = {name: named_files({name: parameters.get(name)}) for name in INPUTS}
    return {name: fingerprint(files) for name, files in read.items() if files}


def _identity(value: Any) -> str:
    """A file or folder counts by its content, and anything else by its name."""
    files = named_files({"value": value})
    return fingerprint(files) if files else str(value).strip()


def _study(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The data and models of a run. Other settings, such as a seed or a sentence to draw, make no other study."""
    study: dict[str, Any] = {"profile": parameters["profile"]}
    study |= {name: _identity(parameters[name]) for name in ("model", *INPUTS) if parameters.get(name)}
    if models := items(parameters.get("models")):
        study["models"] = list(map(_identity, models))
    return study


def _agrees(provenance: Mapping[str, Any], parameters: Mapping[str, Any]) -> bool:
    """Whether a result that is on no record is of the same study, as far as its provenance tells."""
    then, checksums = provenance["parameters"], provenance["inputs"]
    named = [name for name in ("profile", "model", "models", *INPUTS) if then.get(name) and name not in checksums]
    same_names = all(then[name] == portable(parameters.get(name)) for name in named)
    return same_names and checksums.items() <= input_checksums(parameters).items()


def claim(folder: Path, notebook: str, parameters: Mapping[str, Any], *, force: bool = False) -> Outputs:
    """A notebook's outputs, for a run with these parameters. Without `force`, it refuses if they are in the way."""
    result = folder / "results" / f"{notebook}.json"
    files, same = {f"results/{notebook}.json", f"notebooks/{notebook}.ipynb"}, True
    with suppress(FileNotFoundError, ValueError):  # a missing or damaged result vouches for no other file
        earlier = read_result(result)
        files.update(name for name in earlier["files"] if (folder / name).resolve().is_relative_to(folder.resolve()))
        same = _agrees(earlier["provenance"], parameters)
    # Git changes the committed outputs behind the record's back, and earlier versions kept no record.
    unchecked = files if folder.name == COMMITTED else files - recorded_files(folder, notebook)
    study = _study(parameters)
    return Outputs(folder, notebook, study, sorted(files), inherited=unchecked if same else (), force=force)


def comparisons(folder: Path, notebook: str) -> dict[Path, int]:
    """The folders comparisons/NN_* that notebook NN has had `compare` write, and when each was last written."""
    records = folder.glob(f"comparisons/{notebook[:2]}_*/record.json")
    return {record.parent: record.stat().st_mtime_ns for record in records}


def check_comparisons(folder: Path, notebook: str) -> None:
    """Refuse if a file of the notebook's comparisons was edited. They keep their own records, so that they resume."""
    for place in comparisons(folder, notebook):
        Outputs(place, "compare", recorded_studies(place).get("compare", {}))


def retire_comparisons(folder: Path, notebook: str, before: Mapping[Path, int]) -> None:
    """Set aside the comparisons of an earlier run that this one has not made again."""
    for place, _ in comparisons(folder, notebook).items() & before.items():
        Outputs(place, "compare", {}, force=True)  # to an empty study, every recorded file is in the way


def keep_unmixed(folder: Path, profile: str, model: str, *, force: bool) -> None:
    """A folder holds one model in one profile, since its scorecard reads all its results together."""
    parameters, studies = {"profile": profile, "model": model}, recorded_studies(folder)
    for result in sorted(folder.glob("results/*.json")):
        if study := studies.get(result.stem):
            mixed = not _study(parameters).items() <= study.items()
        else:
            then = read_result(result)["provenance"]["parameters"]
            mixed = any(then.get(name, value) != value for name, value in portable(parameters).items())
        if mixed:
            claim(folder, result.stem, parameters, force=force)


def has_changed(source: Path, folder: Path) -> bool:
    """Whether the result or the executed copy in a folder of outputs came from other code than that of `source`."""
    executed, result = folder / "notebooks" / source.name, folder / "results" / f"{source.stem}.json"
    # A run in JupyterLab leaves no executed copy, and a result file of format 1 does not name its code.
    origins = {code_fingerprint(executed)} if executed.exists() else set()
    if result.exists():
        origins.add(read_result(result)["provenance"]["code"])
    return bool(origins - {None, code_fingerprint(source)})


def carry_prose(source: Path, folder: Path) -> bool:
    """Give the executed copy its source's Markdown and tags, if their code is the same. Returns whether it is."""
    import nbformat

    executed = folder / "notebooks" / source.name
    if code_fingerprint(source) != code_fingerprint(executed):
        return False
    if notebook := with_prose(source, executed):
        study = recorded_studies(folder).get(source.stem, {})
        files = {f"notebooks/{source.name}", *recorded_files(folder, source.stem)}  # an edited table is no obstacle
        with Outputs(folder, source.stem, study, inherited=files).writing(executed) as path:
            nbformat.write(notebook, path)
    return True
