"""The one rule for what a command may replace: only unedited files that it wrote for the same data and model.

Anything else is refused before any work. With `force`, the old files are moved to a backup folder, and never deleted.
"""

import json
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from helpers.cache import atomic, writing_to
from helpers.cache.keys import file_sha256

RECORD_FORMAT = 1
RECORDS = ".bert-geometry"  # in a folder of outputs: the records, and what was set aside


def _read(record: Path) -> tuple[dict[str, Any], dict[str, set[str]]]:
    """A record's study, and the checksums under which each file was written."""
    study, files = {}, defaultdict(set)
    for line in record.read_bytes().splitlines() if record.is_file() else ():
        with suppress(KeyError, TypeError, ValueError):  # a line that a crash cut short vouches for nothing
            entry = json.loads(line)
            if "study" not in entry:
                if not (Path(entry["file"]).anchor or ".." in Path(entry["file"]).parts):
                    files[entry["file"]].add(entry["sha256"])
            elif entry["format"] > RECORD_FORMAT:
                raise OSError(f"{record} has format {entry['format']}, which needs a newer bert-geometry.")
            else:
                study = dict(entry["study"])
    return study, dict(files)


def recorded_studies(folder: Path) -> dict[str, dict[str, Any]]:
    """The study of each job that has written to a folder."""
    return {record.stem: _read(record)[0] for record in sorted((folder / RECORDS).glob("*.jsonl"))}


def recorded_files(folder: Path, job: str) -> set[str]:
    """The files that a job is on record as having written to a folder."""
    return set(_read(folder / RECORDS / f"{job}.jsonl")[1])


def _covers(now: Any, before: Any) -> bool:
    if isinstance(now, list) and isinstance(before, list):
        return all(each in now for each in before)
    return bool(now == before)


class Outputs:
    """The files that one job writes to a folder. Make it before any work, since that is when it refuses.

    Parameters
    ----------
    folder : Path
        It need not exist yet, and other jobs and the user may keep files there.
    job : str
        Names the record, and so must be fit for a file's name.
    study : mapping
        JSON values that say which data, models and settings the files describe. The keys appear in a refusal. A study
        is the same as the recorded one if it has only gained keys, or its lists have only gained items.
    files : iterable of str or Path
        The files, within `folder`, that the job is known to write.
    inherited : iterable of str or Path
        Files of this study that came without checksums, as from an earlier version. They are never refused. Since
        they may have been edited, they are moved to ``.bert-geometry/replaced/`` when their turn comes.
    force : bool
        Move what stands in the way to ``.bert-geometry/replaced/``, with a warning, and go on.

    Raises
    ------
    FileExistsError
        If a recorded file was edited or is of another study, or one of `files` is there but not in the record.
    OSError
        If the folder cannot be written to.
    """

    def __init__(
        self,
        folder: Path,
        job: str,
        study: Mapping[str, Any],
        files: Iterable[str | Path] = (),
        *,
        inherited: Iterable[str | Path] = (),
        force: bool = False,
    ) -> None:
        self.folder, self._record, self._force = folder, folder / RECORDS / f"{job}.jsonl", force
        self._header: dict[str, Any] = {"format": RECORD_FORMAT, "study": json.loads(json.dumps(study))}
        self._written: set[str] = set()
        self._inherited = set(map(self._name, inherited))
        self._shelf: Path | None = None
        self._check_writable()
        before, self._known = _read(self._record)
        other = [key for key in before if key not in study or not _covers(self._header["study"][key], before[key])]
        obstacles = {}
        for name in dict.fromkeys([*map(self._name, files), *self._known]):
            if other and name in self._known and (folder / name).is_file():
                obstacles[name] = f"was made for another study, which differs in its {other[0]}"
            elif name not in self._inherited and (why := self._objection(name)):
                obstacles[name] = why
        self._clear(obstacles)

    @contextmanager
    def writing(self, file: str | Path) -> Iterator[Path]:
        """Yield a scratch path to write to. If the block succeeds, that is recorded and takes the place of `file`."""
        name = self._name(file)
        with atomic(self.folder / name) as scratch:
            yield scratch
            self._retire_inherited([name])
            if why := self._objection(name):
                self._clear({name: why})
            # Recorded before it is in place, so that a crash leaves no file of ours unaccounted for.
            checksum = file_sha256(scratch)
            entries = [self._header] * (not self._written) + [{"file": name, "sha256": checksum}]
            self._record.parent.mkdir(exist_ok=True)
            with self._record.open("a", encoding="utf-8", newline="\n") as record:
                record.writelines(f"\n{json.dumps(entry)}" for entry in entries)
            self._known.setdefault(name, set()).add(checksum)
            self._written.add(name)

    def finish(self, keep: Iterable[str | Path] = ()) -> None:
        """Delete what an earlier run of the job left, unless it was written again, was edited, or is in `keep`."""
        current, entries = self._written | set(map(self._name, keep)), [self._header]
        self._retire_inherited(self._inherited - current)
        for name, checksums in sorted(_read(self._record)[1].items()):
            path = self.folder / name
            if not path.is_file():
                continue
            checksum = file_sha256(path)
            if name in current or checksum not in checksums:
                entries.append({"file": name, "sha256": checksum if checksum in checksums else min(checksums)})
            else:
                path.unlink()
        with atomic(self._record) as scratch:
            scratch.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries), "utf-8", newline="\n")

    def _name(self, file: str | Path) -> str:
        """Text is relative to the folder, and a Path includes it."""
        return (file.relative_to(self.folder) if isinstance(file, Path) else Path(file)).as_posix()

    def _check_writable(self) -> None:
        nearest = next(place for place in (self.folder, *self.folder.absolute().parents) if place.exists())
        try:
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise type(error)(f"Cannot write to {self.folder}: {error.strerror}. Choose another place.") from None

    def _objection(self, name: str) -> str:
        """Why a file may not be replaced; empty if it may."""
        path = self.folder / name
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder, where a file is to be written. Choose another place.")
        if not path.exists() or (checksum := file_sha256(path)) in self._known.get(name, ()):
            return ""
        self._known = _read(self._record)[1]  # another process of this job may have written it since
        if name not in self._known:
            return "is not on record as an output of this command"
        return "" if checksum in self._known[name] else "has been edited since it was written"

    def _clear(self, obstacles: dict[str, str]) -> None:
        """Refuse or, with `force`, set aside the files that stand in the way."""
        if not obstacles:
            return
        first, why = next(iter(obstacles.items()))
        more = f" (and {len(obstacles) - 1} more)" if len(obstacles) > 1 else ""
        if not self._force:
            raise FileExistsError(
                f"{self.folder / first} {why}. Write elsewhere, or use --force (in Python, force=True) to move it"
                f"{more} to a backup folder."
            )
        self._set_aside(obstacles)
        warnings.warn(f"Moved {self.folder / first}{more} to {self._shelf}.", stacklevel=3)

    def _retire_inherited(self, names: Iterable[str]) -> None:
        due = self._inherited.intersection(names)
        self._inherited -= due
        self._set_aside([name for name in due if self._objection(name)])

    def _set_aside(self, names: Iterable[str]) -> None:
        with writing_to(self.folder):
            for name in names:
                if self._shelf is None or (self._shelf / name).exists():
                    (shelves := self.folder / RECORDS / "replaced").mkdir(parents=True, exist_ok=True)
                    self._shelf = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-%H%M-"), dir=shelves))
                (self._shelf / name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name).rename(self._shelf / name)
