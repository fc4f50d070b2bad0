"""What the cache holds, and clearing part of it."""

import shutil
from pathlib import Path

from helpers.cache.eviction import KINDS, size
from helpers.cache.keys import slug
from helpers.paths import cache_dir


def cache_entries() -> dict[str, list[Path]]:
    """The cache's folders by name: each model's vectors and attention, then the other kinds."""
    entries: dict[str, list[Path]] = {}
    for folder in sorted(cache_dir().glob("activations/*-*/")):
        # Models from folders and from memory have no lasting name, so all of them count as "local".
        entries.setdefault(folder.name.rpartition("-")[0], []).append(folder)
    return entries | {kind: [cache_dir() / kind] for kind in KINDS if (cache_dir() / kind).is_dir()}


def megabytes(folders: list[Path]) -> float:
    return sum(map(size, folders)) / 1e6


def clear(name: str, identity: str | None = None) -> float:
    """Delete an entry, or the activations of the model with that `identity`. Returns the megabytes freed."""
    entries = cache_entries()
    folders = list(cache_dir().glob(f"activations/*-{identity}/")) if identity else entries.get(slug(name))
    if not folders:
        raise ValueError(f"The cache holds nothing for {name!r}. It has: {', '.join(entries) or 'nothing'}.")
    freed = megabytes(folders)
    for folder in folders:
        shutil.rmtree(folder)
    return freed
