"""Finding the installed corpora, and fetching the downloaded ones."""

import io
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import pooch

from helpers.cache import lock
from helpers.paths import raw_dir
from helpers.progress import progress

REGISTRY = Path(__file__).with_name("registry.txt")
DOWNLOADS = ("wsd", "ewt", "wikipedia", "mrpc")
NLTK_CORPORA = ("abc", "gutenberg", "reuters", "rte", "semcor", "treebank", "universal_treebanks_v20", "wordnet")


def _nltk_roots() -> list[Path]:
    """The folders to search. New corpora go in the first."""
    named = [Path(root).expanduser() for root in os.environ.get("NLTK_DATA", "").split(os.pathsep) if root]
    home, own = Path.home() / "nltk_data", [Path(sys.prefix, "lib", "nltk_data"), Path(sys.prefix, "nltk_data")]
    return [*named, *filter(Path.is_dir, own), home]


def installed(name: str) -> Path:
    """A file or folder of NLTK's corpora."""
    for root in _nltk_roots():
        if (root / "corpora" / name).exists():
            return root / "corpora" / name
    raise FileNotFoundError(
        f"NLTK's corpora/{name} is missing. Run `bert-geometry data`, or set NLTK_DATA to a folder that holds it."
    )


def install(name: str) -> Path:
    """One of NLTK's corpora, fetched by NLTK's downloader and unpacked if it is not here yet."""
    from nltk.downloader import Downloader

    with suppress(FileNotFoundError):
        return installed(name)
    corpora = _nltk_roots()[0] / "corpora"
    with lock(corpora / name), tempfile.TemporaryDirectory(dir=corpora, prefix=".partial") as scratch:
        try:
            # Apart, so that a broken download never looks like a corpus.
            if not (archive := corpora / f"{name}.zip").exists():
                archive = Path(scratch, "corpora", archive.name)
                Downloader(download_dir=scratch).download(
                    name, quiet=True, raise_on_error=True, print_error_to=io.StringIO()
                )
            shutil.unpack_archive(archive, Path(scratch, "unpacked"))  # NLTK leaves some corpora zipped
        except (OSError, ValueError, SyntaxError, BadZipFile) as error:
            raise OSError(f"Cannot get NLTK's {name}: {error}. Check the network, or unpack it in {corpora}.") from None
        if not (corpora / name).exists():
            Path(scratch, "unpacked", name).rename(corpora / name)
    return corpora / name


def downloaded(folder: str) -> Path:
    """A folder of the registry, with each file fetched if need be and checked against its SHA-256."""
    store = pooch.create(raw_dir(), base_url="")
    store.load_registry(REGISTRY)
    names = [name for name in store.registry if name.startswith(f"{folder}/")]
    for name in progress(names, f"Checking {folder}"):
        path = raw_dir() / name
        try:
            store.fetch(name, downloader=pooch.HTTPDownloader(timeout=(5, 60)))
        except (OSError, ValueError) as error:
            state = "does not match its checksum" if path.exists() else "is missing"
            raise FileNotFoundError(
                f"{name} {state}, and the download failed ({type(error).__name__}). "
                f"Get {store.get_url(name)} and save it as {path}. "
                f"{folder}/ needs {len(names)} files in all, listed in {REGISTRY}."
            ) from None
    return raw_dir() / folder
