"""Labelled pairs of sentences: MRPC and RTE."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from helpers.corpora.files import read_lines, read_xml
from helpers.corpora.sources import downloaded, installed

_COLUMNS = ["first", "second", "label"]


@dataclass(frozen=True, eq=False)
class PairTask:
    """Tables of `first`, `second` and `label`, which indexes `classes`."""

    name: str
    classes: tuple[str, str]
    train: pd.DataFrame
    dev: pd.DataFrame


def read_mrpc(folder: Path) -> PairTask:
    """MRPC's training file, less GLUE's dev pairs. Its quotes are bare, so only tabs count."""
    dev_ids = {tuple(line.split()) for line in read_lines(folder / "dev_ids.tsv")}
    rows = [line.split("\t") for line in read_lines(folder / "msr_paraphrase_train.txt") if line][1:]
    table = pd.DataFrame([(first, second, int(label)) for label, _, _, first, second in rows], columns=_COLUMNS)
    in_dev = pd.Series([(row[1], row[2]) in dev_ids for row in rows])
    return PairTask("MRPC", ("not a paraphrase", "paraphrase"), table[~in_dev], table[in_dev])


def _read_rte(*names: str) -> pd.DataFrame:
    pairs = [pair for name in names for pair in read_xml(installed(f"rte/{name}.xml")).iter("pair")]
    labels = [int(pair.get("entailment", pair.get("value")) in ("YES", "TRUE")) for pair in pairs]
    return pd.DataFrame(
        {"first": [p.findtext("t") for p in pairs], "second": [p.findtext("h") for p in pairs], "label": labels}
    )


def load_pairs(name: str) -> PairTask:
    """Paraphrases ("mrpc"), or entailment ("rte"), where the third challenge's test set stands as dev."""
    if name == "mrpc":
        return read_mrpc(downloaded("mrpc"))
    if name != "rte":
        raise ValueError(f"There is no task {name!r}. Choose mrpc or rte.")
    train = _read_rte("rte1_dev", "rte1_test", "rte2_dev", "rte2_test", "rte3_dev")
    return PairTask("RTE", ("not entailed", "entailed"), train, _read_rte("rte3_test"))
