"""Roughly how much time and disk each notebook takes."""

from collections.abc import Collection
from typing import NamedTuple

from helpers.cache.eviction import size_limit


class Cost(NamedTuple):
    """What a notebook takes in a whole run from an empty cache, with BERT-base and without bfloat16."""

    minutes: float  # in `quick`, on one core
    gigabytes: float  # that it adds to the cache
    paper_minutes: float  # on two cores
    paper_gigabytes: float
    encodes: tuple[str, ...] = ()  # the corpora whose vectors it shares with other notebooks


# `quick` is from whole runs, less the wait for the corpora; two notebooks wrote at once, so each
# one's share of the cache is rough. `paper` is estimated from its corpora's sizes and from runs.
NOTEBOOKS = {
    "00_start_here": Cost(0.2, 0, 0.3, 0),
    "01_inside_bert": Cost(0.4, 0, 0.7, 0),
    "02_attention_probes": Cost(1.1, 0, 17, 9.1, ("treebank",)),
    "03_tree_embeddings": Cost(0.3, 0, 0.4, 0),
    "04_parse_tree_geometry": Cost(2.0, 0.5, 27, 2, ("treebank",)),
    "05_sense_atlas": Cost(1.7, 0, 10, 1),
    "06_sense_disambiguation": Cost(0.3, 0.1, 19, 17.7, ("semcor",)),
    "07_semantic_probe": Cost(1.5, 0.1, 37, 4.5, ("semcor",)),
    "08_concatenation": Cost(4.9, 0.8, 58, 4.6, ("semcor",)),
    "09_subspaces": Cost(0.6, 0, 8, 0, ("treebank", "semcor")),
    "10_pretraining": Cost(1.9, 0.1, 26, 1),
    "11_fine_tuning": Cost(0.8, 0, 46, 7.2),
    "12_across_models": Cost(1.5, 0.3, 51, 39, ("treebank", "semcor")),
    "13_your_own_data": Cost(2.5, 0.1, 8, 6.5, ("treebank",)),
    "14_scorecard": Cost(0.1, 0, 0.1, 0),
    "15_edges_and_directions": Cost(1.1, 0.1, 24, 1.5, ("treebank",)),
    "16_interventions": Cost(2.3, 0, 43, 1, ("treebank", "semcor")),
    "17_powers_and_curvature": Cost(0.6, 0, 20, 0.5, ("treebank",)),
    "18_human_judgments": Cost(0.6, 0, 14, 1.1, ("semcor",)),
}
# These can run while NLTK's archive unpacks. Notebook 3 reads a treebank only half-way through.
NEED_NO_CORPUS = ("00_start_here", "01_inside_bert", "03_tree_embeddings")


def forecast(names: Collection[str], profile: str, lanes: int) -> str:
    """A sentence on what these notebooks take, `lanes` at a time."""
    costs = [NOTEBOOKS[name] for name in names]
    each = [cost.paper_minutes if profile == "paper" else cost.minutes for cost in costs]
    stored = sum(cost.paper_gigabytes if profile == "paper" else cost.gigabytes for cost in costs)
    gigabytes = min(stored, size_limit() / 1e9)
    minutes = max(sum(each) / lanes, *each, 1)
    time = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{minutes:.0f} min"
    return (
        f"{len(names)} notebook{'s' * (len(names) > 1)} to run: about {time} and {gigabytes:.1f} GB "
        "of cache, for BERT-base on two slow cores with nothing cached."
    )
