"""Readers and loaders of corpora: treebanks, sense-tagged text, tables of uses and running text."""

from helpers.corpora.agreement import load_agreement
from helpers.corpora.catalogue import (
    UsageGraph,
    load_index,
    load_senses,
    load_treebank,
    load_usage_graph,
    starter_treebank,
    starter_uses,
)
from helpers.corpora.index import SentenceIndex
from helpers.corpora.joining import join_sentences, sense_pairs
from helpers.corpora.semcor import SenseCorpus, read_raganato, read_semcor
from helpers.corpora.text import read_text
from helpers.corpora.treebanks import Treebank, read_treebank
from helpers.corpora.uses import read_sense_table, read_uses
from helpers.corpora.wordnet import load_wordnet

__all__ = [
    "SenseCorpus",
    "SentenceIndex",
    "Treebank",
    "UsageGraph",
    "join_sentences",
    "load_agreement",
    "load_index",
    "load_senses",
    "load_treebank",
    "load_usage_graph",
    "load_wordnet",
    "read_raganato",
    "read_semcor",
    "read_sense_table",
    "read_text",
    "read_treebank",
    "read_uses",
    "sense_pairs",
    "starter_treebank",
    "starter_uses",
]
