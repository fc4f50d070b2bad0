"""Where the data, the outputs and the cluster are."""

import os
from pathlib import Path

SCHEDULER_VARIABLE = "BERT_GEOMETRY_SCHEDULER"


def workspace() -> Path:
    """The checkout that holds the current folder, or else the current folder itself."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "notebooks").is_dir() and (folder / "helpers" / "profiles.py").is_file():
            return folder
    return here


def data_dir() -> Path:
    moved = os.environ.get("BERT_GEOMETRY_DATA")
    # A relative value means the same folder to make and to a kernel started in notebooks/.
    return workspace() / (Path(moved).expanduser() if moved else "data")


def raw_dir() -> Path:
    return data_dir() / "raw"


def cache_dir() -> Path:
    return data_dir() / "cache"
