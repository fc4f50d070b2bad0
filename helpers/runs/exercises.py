"""Checks a reader's solution to an exercise, and says what is wrong without showing the answer."""

import inspect
import math
import textwrap
import traceback
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from helpers.runs.record import say

_RIGHT = "**Right.**"


def _plain(value: Any) -> Any:
    """Arrays, tensors, tables and tuples as lists, so that a reader may return whichever they like."""
    value = value.to_numpy() if hasattr(value, "to_numpy") else value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple | range | Iterator) else value


def _same(found: Any, wanted: Any) -> bool:
    if isinstance(found, list) and isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(_same, found, wanted))
    if isinstance(found, dict) and isinstance(wanted, dict):
        return found.keys() == wanted.keys() and all(_same(found[key], wanted[key]) for key in wanted)
    if isinstance(found, int | float) and isinstance(wanted, float):
        return math.isclose(found, wanted, rel_tol=1e-3, abs_tol=1e-4) or (math.isnan(found) and math.isnan(wanted))
    return (found == wanted) is True


def _shape(value: Any) -> list[int]:
    """The lengths of nested lists, as deep as all of them agree."""
    if not isinstance(value, list):
        return []
    inner = [_shape(item) for item in value]
    return [len(value), *(inner[0] if inner and inner.count(inner[0]) == len(inner) else [])]


def _kind(value: Any) -> str:
    if isinstance(value, list):
        return f"a list or array of shape {_shape(value)}"
    return "a number" if isinstance(value, int | float) else f"a `{type(value).__name__}`"


def _verbatim(text: str) -> str:
    shown = text if len(text) <= 1200 else f"{text[:1200]} …"
    return f"\n\n{textwrap.indent(shown, '    ')}\n\n"


class Exercise:
    """A check of the function that a reader writes, on one small example.

    Parameters
    ----------
    given : dict
        The example: the function's arguments, by name and in order. Each attempt gets a copy.
    expected : object
        What the function should return. It is never shown. A float need only be right to one part in a thousand,
        or to 0.0001.
    hint : str
        Markdown to show when a wrong attempt matches none of the `mistakes`.
    mistakes : dict
        Likely mistakes. Each key explains one, in Markdown, and its value is what the function then returns.

    Examples
    --------
    >>> area = Exercise({"side": 3}, 9, hint="Think of tiles.", mistakes={"That is the perimeter.": 12})
    >>> print(area.feedback(lambda side: 4 * side))
    **Not yet.** That is the perimeter.
    """

    def __init__(self, given: Mapping[str, Any], expected: Any, *, hint: str, mistakes: Mapping[str, Any]) -> None:
        self._given, self._expected, self._hint, self._mistakes = given, _plain(expected), hint, _plain(mistakes)

    def check(self, attempt: Callable[..., Any]) -> bool:
        """Show the `feedback` on `attempt`, the reader's function, and return whether it is right."""
        text = self.feedback(attempt)
        say(text)
        return text == _RIGHT

    def feedback(self, attempt: Callable[..., Any]) -> str:
        """In Markdown, whether `attempt`, the reader's function, is right, or else what is wrong with it."""
        lines = [f"{name} = {value!r}".replace("\n", "\n   " + " " * len(name)) for name, value in self._given.items()]
        example = _verbatim("\n".join(lines))
        ending = f"*Hint:* {self._hint}\n\nThe check gave your function this example:{example}"
        try:
            result = attempt(*deepcopy(list(self._given.values())))
            found = _plain(result)
        except Exception as error:
            file = inspect.getfile(attempt) if inspect.isfunction(attempt) else None
            own = [frame.line for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
            report = "\n".join([*filter(None, own[-1:]), f"{type(error).__name__}: {error}"])
            return f"**Not yet.** Your function stopped with an error:{_verbatim(report)}{ending}"
        if found is ...:
            return "*Not tried yet. Replace `...` with your code, and run this cell again.*"
        if found is None:
            return "**Not yet.** Your function returns nothing. Does it end with `return`?"
        if _same(found, self._expected):
            return _RIGHT
        for explanation, wrong in self._mistakes.items():
            if _same(found, wrong):
                return f"**Not yet.** {explanation}"
        if _kind(found) != _kind(self._expected):
            return f"**Not yet.** Your function returns {_kind(found)}, and we need {_kind(self._expected)}. {ending}"
        return f"**Not yet.** Your result has the right form, but a wrong value:{_verbatim(repr(result))}{ending}"
