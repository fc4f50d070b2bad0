"""Reading text files as people save them: any common encoding, any line ending, compressed or not."""

import bz2
import gzip
import io
import json
import lzma
import re
import unicodedata
import warnings
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, Self
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from helpers.paths import user_path

_NAMED = 5  # places that a remark lists; the rest are only counted
_PACKAGE = str(Path(__file__).parents[1])


def warn(message: str) -> None:
    """Give a warning that points to the user's own line of code. An empty message gives none."""
    if message:
        warnings.warn(message, skip_file_prefixes=(_PACKAGE,), stacklevel=2)


class Notes:
    """Collects remarks, each with the places that it applies to. The end of a `with` block gives one warning."""

    def __init__(self) -> None:
        self._places = defaultdict[str, dict[str, None]](dict)  # in order, and each once

    def add(self, remark: str, place: object) -> None:
        self._places[remark][str(place)] = None

    def __str__(self) -> str:
        sentences = []
        for remark, places in self._places.items():
            more = f"; and {len(places) - _NAMED:,} more" if len(places) > _NAMED else ""
            sentences.append(f"{remark}: {'; '.join(islice(places, _NAMED))}{more}.")
        return " ".join(sentences)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_details: object) -> None:
        if kind in (None, GeneratorExit):  # after an error the remarks are noise; a stream closed early still warns
            warn(str(self))


MAX_LINE = 10_000_000  # characters
MAX_WORDS = 5000  # in a parsed or labelled sentence
SAMPLE_BYTES = 2**26  # how much of a file is read to detect its encoding
FIX_OR_SKIP = "Fix it, or pass skip_malformed=True to leave it out."

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# The common encodings only. Given its rare ones too, chardet takes "It cost £5." for Greek from MS-DOS.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-be utf-16-le utf-32 utf-32-be utf-32-le "
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp866 cp874 koi8-r koi8-u mac-roman "
    "iso8859-1 iso8859-2 iso8859-5 iso8859-6 iso8859-7 iso8859-15 "
    "big5hkscs cp932 cp949 euc_jis_2004 euc_kr gb18030 iso2022_jp_2 shift_jis_2004"
)


def file_type(path: Path) -> str:
    """The file's suffix in lower case, ignoring that of any compression: ".csv" for "a.csv.gz"."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for reading bytes, and decompress it if its suffix says so."""
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if getattr(error, "errno", None):  # the system's own errors already name the file
            raise
        raise ValueError(f"{path} is cut short or is not a {path.suffix} file: {error}. Copy it again.") from None


def _encoding(path: Path, sample: bytes, notes: Notes) -> str:
    import chardet

    found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, compat_names=False, include_encodings=_ENCODINGS.split())
    if found["encoding"] is None:
        raise ValueError(
            f"{path} is not a text file, but {found['mime_type']}. Export its text as .txt; "
            "or, if it is text, name its encoding with encoding=."
        )
    if not found["encoding"].startswith(("utf", "ascii")):
        notes.add(f"These files were read as {found['encoding']} (if that is wrong, pass encoding=)", path)
    return found["encoding"].replace("ascii", "utf-8")  # ASCII may turn to UTF-8 after the sample


def raw_lines(
    path: Path, encoding: str | None, notes: Notes | None, *, newline: str | None = None, longest: int = MAX_LINE
) -> Iterator[str]:
    """Stream a file's lines as they were written, with their endings. Without `notes`, remarks become a warning."""
    with Notes() as own, open_bytes(path) as raw:
        notes = notes or own
        if not encoding:
            raw = io.BufferedReader(raw, SAMPLE_BYTES)  # type: ignore[type-var]
            encoding = _encoding(path, raw.peek(), notes)
        try:
            file = io.TextIOWrapper(raw, encoding=encoding, errors="replace", newline=newline)
            for number, line in enumerate(iter(partial(file.readline, longest + 1), ""), 1):
                if len(line) > longest:
                    raise ValueError(f"{path}, line {number} is longer than {longest:,} characters. Add line breaks.")
                if "\ufffd" in line:
                    remark = f"Some characters are not valid {encoding} (if that is the wrong encoding, pass encoding=)"
                    notes.add(remark, f"{path}, line {number}")
                yield line.lstrip("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"{path} cannot be read in the encoding {encoding!r}: {error}. Name another.") from None


def read_lines(path: Path, encoding: str | None = None, notes: Notes | None = None) -> Iterator[str]:
    """A file's lines, without their endings and with accents composed."""
    return (unicodedata.normalize("NFC", line.rstrip("\n")) for line in raw_lines(path, encoding, notes))


def read_xml(path: Path, notes: Notes | None = None) -> Element:
    """Parse an XML file and return its root. Entities are never expanded."""
    try:
        # As text, since an editor that changes a file's encoding leaves its declaration as it was.
        return ElementTree.fromstring("\n".join(read_lines(path, None, notes)).lstrip())
    except DefusedXmlException:
        raise ValueError(f"{path} declares XML entities, which are unsafe to expand. Remove them.") from None
    except ParseError as error:
        raise ValueError(f"{path} is not well-formed XML: {error}") from None


_ABOUT = re.compile(
    r"(?i:readme[-_ ].*|(readme|licen[cs]e|copying|citation|changelog|contributing|metadata)(\..*)?)"
    r"|LICEN[CS]E[-_].*|(NOTICE|AUTHORS|MANIFEST|COPYRIGHT)(\..*)?|Makefile"
    r"|(dataset_(infos?|dict)|datapackage)\.json|not-to-release"
)
_HIDDEN = (".", "~$", "__MACOSX")  # with what Office and macOS leave behind


def _saved_shards(folder: Path) -> set[str] | None:
    """The files that `datasets`' `save_to_disk` lists, or None for any other folder. Older shards may lie beside."""
    state = folder / "state.json"
    if not state.is_file() or not any(folder.glob("*.arrow")):
        return None
    try:
        shards = {shard["filename"] for shard in json.loads(state.read_bytes())["_data_files"]}
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"{state} does not list the data set's files. Save the data set again.") from None
    if missing := sorted(name for name in shards if not (folder / name).is_file()):
        raise ValueError(f"{folder} lacks {missing[0]}, which its state.json lists. Save the data set again.")
    return shards


def _entries(folder: Path, types: Collection[str]) -> Iterator[tuple[Path, str]]:
    """Each file in order, with a remark if it is to be left out. A folder that is left out is one entry."""
    shards = _saved_shards(folder)
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(_HIDDEN):
            yield entry, "Hidden files were left out"
        elif _ABOUT.fullmatch(entry.name) or (shards is not None and entry.name not in shards):
            yield entry, "Files that are not part of the corpus were left out"
        elif entry.is_dir() and not entry.is_symlink():
            yield from _entries(entry, types)
        elif not entry.is_file():
            yield entry, "Links were not followed"
        else:
            yield entry, "" if file_type(entry) in types else "Files in other formats were left out"


def corpus_files(path: str | Path, types: Collection[str], notes: Notes) -> list[Path]:
    """List a folder's files whose `file_type` is in `types`, and note the others. A single file is always kept."""
    root = user_path(path)
    if not root.exists():
        raise FileNotFoundError(f"There is no file or folder {root}.")
    if not root.is_dir():
        return [root]
    entries = list(_entries(root, types))
    files = [entry for entry, reason in entries if not reason]
    if len(files) < len(entries):
        for entry, reason in sorted(entries, key=lambda pair: bool(pair[1])):
            notes.add(reason or f"These files were read from {root}", entry.relative_to(root).as_posix())
    return files
