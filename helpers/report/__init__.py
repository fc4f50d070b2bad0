"""Recording results, and the paper's own figures to set beside them."""

from helpers.report.claims import PAPER
from helpers.report.results import Run, say, verdict

__all__ = ["PAPER", "Run", "say", "verdict"]
