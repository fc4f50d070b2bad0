"""Finding the installed corpora, and fetching the downloaded ones."""

import os
import sys
from pathlib import Path

import pooch

from helpers.paths import raw_dir
from helpers.progress import progress

REGISTRY = Path(__file__).with_name("registry.txt")


def installed(name: str) -> Path:
    """A file or folder of NLTK's corpora."""
    roots = [Path(root) for root in os.environ.get("NLTK_DATA", "").split(os.pathsep) if root]
    roots += [Path(sys.prefix, "lib", "nltk_data"), Path(sys.prefix, "nltk_data"), Path.home() / "nltk_data"]
    for root in roots:
        if (root / "corpora" / name).exists():
            return root / "corpora" / name
    raise FileNotFoundError(
        f"NLTK's corpora/{name} is missing. Run `make env`, or set NLTK_DATA to a folder that holds it."
    )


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
