"""Reading text files as people save them: any common encoding, any line ending, compressed or not."""

import bz2
import codecs
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

MAX_LINE = 10_000_000  # characters
MAX_WORDS = 5000  # in a parsed or labelled sentence

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def file_type(path: Path) -> str:
    """The suffix that says what a file holds, under any compression."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def files_under(path: str | Path) -> list[Path]:
    """The file itself, or a folder's files in order, without the hidden ones."""
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )


def _open(path: Path) -> IO[bytes]:
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


def _guess_encoding(path: Path) -> str:
    with _open(path) as file:
        head = file.read(4096)
        for mark, encoding in _BOMS.items():
            if head.startswith(mark):
                return encoding
        if b"\0" in head:
            even, odd = head[::2].count(0), head[1::2].count(0)
            if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 40:
                return "utf-16-be" if even > odd else "utf-16-le"
            raise ValueError(f"{path} is not a text file. If it is one, name its encoding with encoding=.")
        # The first block that is not plain ASCII decides; a later fault is then reported, not guessed at.
        while head and head.isascii():
            head = file.read(2**20)
        sample = head + file.read(2**16)
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample, final=len(sample) < len(head) + 2**16)
    except UnicodeDecodeError:
        if not any(char.isalpha() and not char.isascii() for char in sample.decode(errors="ignore")):
            # Western text has a stray accent here and there; other scripts have runs of high bytes.
            if sum(byte > 127 for byte in sample) < 0.2 * len(sample):
                return "cp1252"
            raise ValueError(f"{path} is neither Unicode nor Western text. Name its encoding with encoding=.") from None
    return "utf-8"


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """A file's lines, without their endings and with accents composed."""
    try:
        encoding = encoding or _guess_encoding(path)
        with io.TextIOWrapper(_open(path), encoding=encoding) as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise ValueError(f"{path}, line {number}: longer than {MAX_LINE:,} characters.")
                yield unicodedata.normalize("NFC", line.rstrip("\n").lstrip("\ufeff"))
    except UnicodeError:
        raise ValueError(f"{path} is not valid {encoding}. Name its encoding with encoding=.") from None
    except LookupError:
        raise ValueError(f"There is no encoding called {encoding!r} in which to read {path}.") from None
    except (EOFError, zlib.error, OSError) as error:
        if getattr(error, "errno", None):  # the system's own errors already name the file
            raise
        raise ValueError(f"{path} is cut short or is no {path.suffix} file: {error}") from None


def read_xml(path: Path) -> Element:
    try:
        # Through read_lines, since an editor that changes a file's encoding leaves its declaration as it was.
        with _open(path) as file:
            declared = re.match(rb"<\?xml[^>]*encoding=[\"']((?!utf)[\w-]+)", file.read(200), re.IGNORECASE)
        encoding = declared[1].decode() if declared else None
        return ElementTree.fromstring("\n".join(read_lines(path, encoding)))
    except DefusedXmlException:
        raise ValueError(f"{path} declares XML entities, which are never expanded.") from None
    except ParseError as error:
        raise ValueError(f"{path} is not well-formed XML: {error}") from None
