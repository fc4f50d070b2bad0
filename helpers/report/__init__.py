"""The paper's own figures, our verdicts on its claims, and the site."""

from helpers.report.claims import PAPER, RULES
from helpers.report.verdicts import scorecard, tally

__all__ = ["PAPER", "RULES", "scorecard", "tally"]
