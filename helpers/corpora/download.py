"""Downloading corpora: the files of registry.txt, and NLTK's archive. An interrupted download is resumed."""

import os
import shutil
import sys
import tarfile
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from helpers.cache import lock, writing_to
from helpers.cache.keys import file_sha256
from helpers.paths import raw_dir, user_path
from helpers.progress import progress

# A host that limits its rate says in Retry-After how long to wait. With no network at all, waiting would not help.
RETRY = Retry(total=8, connect=1, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False)


class DownloadError(FileNotFoundError):
    """A file is missing, and could not be downloaded."""


def _matches(path: Path, sha256: str) -> bool:
    return path.is_file() and file_sha256(path) == sha256


def _fetch_rest(url: str, partial: Path) -> None:
    held = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        response = session.get(url, headers=headers, stream=True, timeout=(10, 60))
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # all of it is here
            return
        response.raise_for_status()
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:  # the server sends it from the start
            held = 0
        total = held + int(response.headers.get("Content-Length", 0)) or None
        bar = progress(None, f"Fetching {partial.stem}", initial=held, total=total, unit="byte", unit_scale=True)
        with bar, partial.open("ab" if held else "wb") as file:
            for chunk in response.iter_content(2**16):
                file.write(chunk)
                bar.update(len(chunk))


def download(url: str, sha256: str, path: Path) -> Path:
    """Download `url` to `path`, unless a file with that checksum is there already. Returns `path`."""
    if _matches(path, sha256):
        return path
    partial, by_hand = path.with_name(f"{path.name}.part"), f"get {url} and save it as {path}."
    with lock(path), writing_to(path.parent):
        if _matches(path, sha256):  # another process fetched it while this one waited
            return path
        state = f"{path.name} {'does not match its checksum' if path.exists() else 'is missing'}"
        try:
            _fetch_rest(url, partial)
        except requests.RequestException as error:
            cause = type(error).__name__ if error.response is None else f"status {error.response.status_code}"
            raise DownloadError(
                f"{state}, and the download failed ({cause}). Check the network and try again, which resumes the "
                f"download, or {by_hand}"
            ) from None
        if not _matches(partial, sha256):
            partial.unlink()
            raise DownloadError(f"{state}, and the download failed: its checksum was wrong. Try again, or {by_hand}")
        return partial.replace(path)


REGISTRY = Path(__file__).with_name("registry.txt")
DOWNLOADS = sorted({line.partition("/")[0] for line in REGISTRY.read_text("utf-8").splitlines()})  # all for `paper`
NLTK_CORPORA = ("abc", "gutenberg", "reuters", "rte", "semcor", "treebank", "universal_treebanks_v20", "wordnet")

# conda-forge's copy of NLTK's corpora. It is pure data, so this build serves every platform.
NLTK_URL = "https://conda.anaconda.org/conda-forge/linux-64/nltk_data-2022.05.27-ha770c72_0.tar.bz2"
NLTK_SHA256 = "d29646b53ef23631c7ce77058ef4523531b31b307e960c5225a4af2c0690ef3e"
_IN_ARCHIVE = "lib/nltk_data/corpora/"
_LAST_NEEDED = f"{_IN_ARCHIVE}abc/README"  # nothing that we read comes after this file in the archive


def _named_roots() -> list[Path]:
    return [user_path(root) for root in os.environ.get("NLTK_DATA", "").split(os.pathsep) if root]


def _find(name: str) -> Path | None:
    elsewhere = [Path(sys.prefix, "lib", "nltk_data"), Path(sys.prefix, "nltk_data"), Path.home() / "nltk_data"]
    places = (root / "corpora" / name for root in [*_named_roots(), raw_dir() / "nltk_data", *elsewhere])
    return next(filter(Path.exists, places), None)


def missing_corpora() -> list[str]:
    """The names of the NLTK corpora that still have to be downloaded."""
    return [name for name in NLTK_CORPORA if not _find(name)]


def _destination() -> Path:
    """The folder for new corpora: under the first entry of NLTK_DATA if that is writable, else in our data folder."""
    for root in _named_roots()[:1]:
        if not root.exists() or os.access(root, os.W_OK):
            return root / "corpora"
    return raw_dir() / "nltk_data" / "corpora"


def _extract(archive: Path, names: list[str], folder: Path) -> None:
    wanted = tuple(f"{_IN_ARCHIVE}{name}/" for name in names)
    bar = progress(None, "Unpacking the corpora", total=archive.stat().st_size, unit="byte", unit_scale=True)
    with bar, archive.open("rb") as file, tarfile.open(fileobj=file, mode="r:bz2") as members:
        for member in members:
            if member.name.startswith(wanted) and member.isfile() and (content := members.extractfile(member)):
                # Written as a new file, so that its permissions are this user's usual ones.
                path = folder / member.name.removeprefix(_IN_ARCHIVE)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
            bar.update(file.tell() - bar.n)
            if member.name == _LAST_NEEDED:
                break


def _fetch(corpus: str) -> None:
    """Unpack the zip that NLTK's own downloader left, or else every missing corpus from the archive."""
    corpora, archive = _destination(), raw_dir() / PurePosixPath(NLTK_URL).name
    scratch = corpora / ".partial"  # so that a half-unpacked corpus is never mistaken for a whole one
    with lock(scratch), writing_to(corpora):
        if _find(corpus):  # another process fetched it while this one waited
            return
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            if zipped := _find(f"{corpus}.zip"):
                try:
                    shutil.unpack_archive(zipped, scratch)
                except (BadZipFile, shutil.ReadError):
                    raise ValueError(f"{zipped} is damaged. Delete it, and try again.") from None
            else:
                _extract(download(NLTK_URL, NLTK_SHA256, archive), missing_corpora(), scratch)
            for folder in list(scratch.glob("*/")):
                folder.rename(corpora / folder.name)
        except DownloadError as error:
            raise DownloadError(f"NLTK's corpora are needed. {error} Or set NLTK_DATA to a copy of them.") from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        if not missing_corpora():
            archive.unlink(missing_ok=True)


def installed(name: str) -> Path:
    """The path of a file or folder of NLTK's corpora, which are downloaded if need be."""
    corpus = name.partition("/")[0]
    if corpus in NLTK_CORPORA and not _find(corpus):
        _fetch(corpus)
    if found := _find(name):
        return found
    raise FileNotFoundError(
        f"NLTK's corpora/{name} is missing. Set NLTK_DATA to a folder that holds it, or delete "
        f"{_find(corpus) or corpus} so that it is fetched again."
    )


def downloaded(folder: str) -> Path:
    """The path of a folder of registry.txt, whose files are downloaded if need be and checked by their SHA-256."""
    files = [line.split() for line in REGISTRY.read_text("utf-8").splitlines() if line.startswith(f"{folder}/")]
    for name, checksum, url in progress(files, f"Checking {folder}", unit="file"):
        try:
            download(url, checksum.removeprefix("sha256:"), raw_dir() / name)
        except DownloadError as error:
            raise DownloadError(f"{error} {folder}/ needs {len(files)} files in all, listed in {REGISTRY}.") from None
    return raw_dir() / folder
