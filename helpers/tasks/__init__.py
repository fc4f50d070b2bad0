"""Tasks, which join a corpus to a probe and score any encoder, and the tools that compare their outcomes."""

from helpers.probes.semantic import Discriminant
from helpers.scores import score_table
from helpers.tasks.attention import AttentionTask
from helpers.tasks.base import Task
from helpers.tasks.change import usage_change
from helpers.tasks.compare import compare, tasks_for
from helpers.tasks.concatenation import JoinedPairs, KeywordPair
from helpers.tasks.evidence import SenseEvidence, embed_examples, embed_glosses
from helpers.tasks.interventions import AgreementTask, damage_table, measure_damage
from helpers.tasks.outcomes import Outcome, lead_table, mean_table, pool_seeds, score_of
from helpers.tasks.parse import parse
from helpers.tasks.properties import PropertyTask
from helpers.tasks.results import Comparison
from helpers.tasks.senses import SenseTask
from helpers.tasks.syntax import SyntaxTask, TreeOutcome

__all__ = [
    "AgreementTask",
    "AttentionTask",
    "Comparison",
    "Discriminant",
    "JoinedPairs",
    "KeywordPair",
    "Outcome",
    "PropertyTask",
    "SenseEvidence",
    "SenseTask",
    "SyntaxTask",
    "Task",
    "TreeOutcome",
    "compare",
    "damage_table",
    "embed_examples",
    "embed_glosses",
    "lead_table",
    "mean_table",
    "measure_damage",
    "parse",
    "pool_seeds",
    "score_of",
    "score_table",
    "tasks_for",
    "usage_change",
]
