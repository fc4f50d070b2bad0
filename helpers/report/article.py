"""The front page. Its words are in templates/article.md, and every number and conclusion comes from the results."""

from typing import Any
from urllib.parse import quote

from helpers.profiles import DEFAULT_MODEL
from helpers.report.changes import changes_since_run
from helpers.report.evidence import Evidence
from helpers.report.markup import render
from helpers.report.results import Results
from helpers.report.rules import CONTRADICTED, REPRODUCED, above, shown
from helpers.report.tables import setting, tally
from helpers.runs import as_text

_GAP = "\0"  # stands for what was not measured, and takes its paragraph out


class Numbers:
    """What the article may ask of the metrics. `missing` keeps the names that it asked for in vain."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.missing: set[str] = set()

    def _lacks(self, *names: str | float) -> bool:
        absent = {name for name in names if isinstance(name, str) and name not in self._results.metrics}
        self.missing |= absent
        return bool(absent)

    def value(self, name: str) -> str:
        return _GAP if self._lacks(name) else f"{self._results.metrics[name]}"

    def interval(self, name: str, unit: str = "") -> str:
        """The value with its unit, and its interval in brackets."""
        if self._lacks(name):
            return _GAP
        value, space, interval = f"{self._results.metrics[name]:ci}".partition(" ")
        return value + unit + space + interval

    def side(self, name: str, higher: str, lower: str, unclear: str, *, of: str | float = 0) -> str:
        """The wording that a metric's whole interval supports, against a number or another metric."""
        if self._lacks(name, of):
            return _GAP
        verdict, _ = above(name, of).judge(self._results.metrics[name], self._results.metrics)
        return {REPRODUCED: higher, CONTRADICTED: lower}.get(verdict, unclear)

    def share(self, name: str, *, of: str) -> str:
        """One metric as a percentage of another."""
        if self._lacks(name, of) or not (whole := self._results.metrics[of].value):
            return _GAP
        return f"{self._results.metrics[name].value / whole:.0%}".replace("-", "−")

    def spread(self, prefix: str) -> str:
        """The lowest and highest of the metrics that are named `prefix` and then a model."""
        names = {name for name in self._results.metrics if name.startswith(prefix)}
        names -= {f"{name}_large" for name in names}  # the stand-ins
        ranked = sorted((self._results.metrics[name].value, name.removeprefix(prefix)) for name in names)
        if len(ranked) < 2:
            self.missing.add(prefix)
            return _GAP
        low, high = (f"{shown(value, zeros=True)} ({as_text(model)})" for value, model in (ranked[0], ranked[-1]))
        return f"from {low} to {high}"


def _atlas(results: Results) -> str:
    """The address of the map to open with."""
    pages = [path.name for path in sorted(results.folder.glob("atlas/*.html"))]
    name = next((name for name in ("wikipedia_die.html", "die.html", *pages) if name in pages), "")
    return name and quote(f"atlas/{name}")


def _machines(results: Results) -> str:
    def described(hardware: dict[str, Any] | None) -> str:
        if not hardware:
            return "hardware that was not recorded"
        return as_text(hardware["gpu"] or f"{hardware['cores']} cores ({hardware['processor']})")

    return " and on ".join(dict.fromkeys(described(each.get("hardware")) for each in results.provenance.values()))


def front_page(evidence: Evidence, numbers: Numbers, *, profile: str, model: str) -> str:
    results = evidence.results
    text = render(
        "article.md",
        evidence=evidence,
        claims={row.metric: row for row in evidence.rows if not row.part_of},
        setting=setting,
        n=numbers.value,
        ci=numbers.interval,
        side=numbers.side,
        share=numbers.share,
        spread=numbers.spread,
        tally=tally(evidence.card),
        changes=changes_since_run(results.folder),
        not_run=[int(name[:2]) for name in evidence.notebooks if name not in results.provenance],
        atlas=_atlas(results),
        machines=_machines(results),
        like_the_paper=(profile, model) == ("paper", DEFAULT_MODEL),
        profile=profile,
        model=as_text(model.rpartition("/")[2]),
    )
    return "\n\n".join(paragraph for paragraph in text.split("\n\n") if _GAP not in paragraph)
