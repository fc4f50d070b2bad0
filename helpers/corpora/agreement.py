"""Pairs of sentences that differ in one verb, which agrees with its subject in only one of them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from helpers.corpora.catalogue import check_profile, load_treebank, penn_sample
from helpers.corpora.download import downloaded
from helpers.corpora.files import read_lines
from helpers.corpora.penn import Tree, unescape
from helpers.corpora.splits import spread
from helpers.profiles import Profile

PAIR_COLUMNS = ["before", "good", "bad", "after"]
MOST_WORDS = 24  # in a clause of the treebank, since the model reads each clause hundreds of times

_BLIMP = {"relational noun": "relational_noun", "relative clause": "relative_clause"}
_IRREGULAR = {"is": "are", "was": "were", "has": "have", "does": "do"}
_PLURAL = {"NN": False, "NNP": False, "NNS": True, "NNPS": True}


def _blimp_pairs(path: Path) -> Iterator[tuple[str, ...]]:
    """BLiMP's pairs whose sentences differ in one run of letters, such as "hasn" and "haven" before "'t"."""
    for line in read_lines(path, "utf-8"):
        record = json.loads(line)
        good, bad = (re.split(r"(\w+)", record[f"sentence_{which}"]) for which in ("good", "bad"))
        places = [place for place, (one, other) in enumerate(zip(good, bad, strict=False)) if one != other]
        if len(good) == len(bad) and len(places) == 1:
            (place,) = places
            yield "".join(good[:place]), good[place], bad[place], "".join(good[place + 1 :])


class _Node(NamedTuple):
    """A node of a bracketed tree: a phrase, or a tag with its `word`."""

    label: str
    children: list["_Node"]
    word: str = ""

    def leaves(self) -> list["_Node"]:
        if self.word:
            return [] if self.label == "-NONE-" else [self]
        return [leaf for child in self.children for leaf in child.leaves()]

    def phrases(self) -> Iterator["_Node"]:
        yield self
        for child in self.children:
            yield from child.phrases()


def _parse(text: str) -> _Node:
    open_nodes = [_Node("", [])]
    for tag, word, label, closing in re.findall(r"\( ([^\s()]+) ([^\s()]+) \)|\( ([^\s()]*)|(\))", text):
        if closing:
            open_nodes.pop()
            continue
        node = _Node(tag or label, [], unescape(word))
        open_nodes[-1].children.append(node)
        if not word:
            open_nodes.append(node)
    return open_nodes[0]


def _other_forms(trees: list[_Node]) -> dict[str, str]:
    """Map each verb's singular form to its plural, where the treebank uses both as verbs."""
    leaves = [leaf for tree in trees for leaf in tree.leaves()]
    plurals, forms = {leaf.word for leaf in leaves if leaf.label in ("VB", "VBP")}, dict(_IRREGULAR)
    for singular in sorted(
        {leaf.word for leaf in leaves if leaf.label == "VBZ" and leaf.word.isalpha()} - forms.keys()
    ):
        stems = singular.removesuffix("s"), re.sub("ies$", "y", singular), singular.removesuffix("es")
        if stem := next((stem for stem in stems if stem != singular and stem in plurals), None):
            forms[singular] = stem
    return forms


def _head_noun(phrase: _Node) -> _Node | None:
    """The head noun of a noun phrase, or None if the phrase joins several nouns with "and"."""
    if phrase.word or any(child.label in ("CC", "CONJP") for child in phrase.children):
        return None
    nouns = [child for child in phrase.children if child.label in _PLURAL]
    return nouns[-1] if nouns else _head_noun(phrase.children[0]) if phrase.children[0].label == "NP" else None


def _clause_pair(clause: _Node, plural_of: dict[str, str]) -> tuple[str, ...] | None:
    """Make a pair from a clause, if the last noun before its verb differs from the subject in number."""
    labels = [re.sub(r"[-=]\d+", "", child.label) for child in clause.children]
    if "NP-SBJ" not in labels or "VP" not in labels[(first := labels.index("NP-SBJ")) :]:
        return None
    last = labels.index("VP", first)
    subject, before = _head_noun(clause.children[first]), _Node("", clause.children[first:last]).leaves()
    if not subject or not (predicate := clause.children[last].leaves()):
        return None
    verb, *after = predicate
    plural = _PLURAL[subject.label]
    other = {many: one for one, many in plural_of.items()} if plural else plural_of
    distracts = [_PLURAL[leaf.label] for leaf in before if leaf.label in _PLURAL][-1] != plural
    if not distracts or verb.label not in ("VBZ", "VBP", "VBD") or verb.word not in other:
        return None
    if len(before) + len(predicate) > MOST_WORDS:
        return None
    # A clause often holds only one of two quotation marks.
    opening, ending = (" ".join(leaf.word for leaf in part if leaf.word != '"') for part in (before, after))
    return f"{opening[0].upper()}{opening[1:]} ", verb.word, other[verb.word], f" {ending}".rstrip() + " ."


def _treebank_pairs(profile: Profile) -> Iterator[tuple[str, ...]]:
    """Pairs from the Penn Treebank sample, outside the sentences that the profile's probes are trained on."""
    trees = [tree for tree in penn_sample() if isinstance(tree, Tree)]
    parsed = [_parse(tree.text) for tree in trees]
    plural_of, trained_on = _other_forms(parsed), {tuple(each.words) for each in load_treebank("ptb", profile).train}
    for tree, root in zip(trees, parsed, strict=True):
        if tuple(leaf.word for leaf in root.leaves()) not in trained_on:
            for pair in filter(None, (_clause_pair(phrase, plural_of) for phrase in root.phrases())):
                yield *pair, "news", tree.document


def load_agreement(profile: Profile) -> pd.DataFrame:
    """Load pairs of sentences in which a noun of the other number stands between the subject and its verb.

    Parameters
    ----------
    profile
        It sets the number of pairs, and whether they come from BLiMP or from the Penn Treebank sample.

    Returns
    -------
    DataFrame
        A sentence is `before + good + after`, and `bad` is the verb's wrong form. `kind` and `corpus` give its source.
    """
    check_profile(profile)
    if profile.agreement == "blimp":
        folder, corpus = downloaded("blimp"), "BLiMP"
        files = {kind: folder / f"distractor_agreement_{name}.jsonl" for kind, name in _BLIMP.items()}
        rows = [(*pair, kind) for kind, file in files.items() for pair in _blimp_pairs(file)]
        pairs = pd.DataFrame(rows, columns=[*PAIR_COLUMNS, "kind"])
    else:
        corpus = "Penn Treebank sample"
        pairs = pd.DataFrame(_treebank_pairs(profile), columns=[*PAIR_COLUMNS, "kind", "document"])
    pairs = pairs.drop_duplicates(PAIR_COLUMNS)
    chosen = spread(list(range(len(pairs))), profile.agreement_pairs)
    return pairs.iloc[chosen].assign(corpus=corpus).reset_index(drop=True)
