"""Progress bars that suit a notebook, a terminal and a batch run."""

import os
from collections.abc import Iterable
from typing import Any

import tqdm
import tqdm.auto

# Set by the notebook runner, which forwards text bars to its terminal; a widget would show nowhere.
BATCH_VARIABLE = "BERT_GEOMETRY_BATCH"


def progress(items: Iterable[Any] | None, label: str, **options: Any) -> Any:
    """A tqdm bar that clears itself when done."""
    if os.environ.get(BATCH_VARIABLE):
        return tqdm.tqdm(items, desc=label, leave=False, delay=5, mininterval=5, **options)
    return tqdm.auto.tqdm(items, desc=label, leave=False, disable=None, **options)  # none in a log
