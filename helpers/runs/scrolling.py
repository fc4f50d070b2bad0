"""JupyterLab's Run All jumps to the last cell. This scrolls back to the output that the reader should see."""

import os
import sys
from typing import Any

from helpers.progress import BATCH_VARIABLE

# The margins leave room for what is above, and for the output that is still to come. Cells change their heights as
# they come into view, so the place is held for two seconds, or until the reader does anything.
_SCROLL = """
element.style.scrollMargin = "20vh 0 50vh";
let turns = 20;
for (const kind of ["wheel", "pointerdown", "keydown"]) {
  addEventListener(kind, () => (turns = 0), {once: true, capture: true});
}
const timer = setInterval(() => (turns-- > 0 ? element.scrollIntoView({block: "nearest"}) : clearInterval(timer)), 100);
"""


def _scroll() -> None:
    from IPython.display import display

    display({"application/javascript": _SCROLL, "text/plain": ""}, raw=True)


def _after_cell(result: Any) -> None:
    if result and not result.success:
        _scroll()


def keep_in_view() -> None:
    """In JupyterLab, scroll to this cell's output now, and later to any cell that fails. Elsewhere, do nothing."""
    shell: Any = sys.modules["IPython"].get_ipython() if "ipykernel" in sys.modules else None
    if hasattr(shell, "kernel") and not os.environ.get(BATCH_VARIABLE):
        shell.events.register("post_run_cell", _after_cell)
        _scroll()
