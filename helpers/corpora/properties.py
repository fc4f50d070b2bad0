"""The words that have some property, in a treebank or in a table of uses, each with its label."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from helpers.corpora.conll import own_source, places_of, sentence_id
from helpers.corpora.files import Notes
from helpers.corpora.splits import placed_uses, unshared
from helpers.corpora.treebanks import PARTS, Treebank
from helpers.corpora.uses import ANSWER_COLUMNS, USE_COLUMNS, as_labels, beside, check_uses, split_units, tidy, title_of
from helpers.sentences import ParsedSentence, lower, written_around

_FIELDS = dict.fromkeys(("pos", "upos", "tag", "part of speech"), "tags")
_FIELDS |= dict.fromkeys(("relation", "deprel"), "relations")
_FOLDS = 5  # one is for the test, and one for dev


class Labelled(NamedTuple):
    """The words to probe. `words` has a row for each: its `part`, `sentence`, `word`, `form`, `gold` and `source`."""

    name: str  # of the property, as the corpus spells it
    sentences: list[list[str]]
    words: pd.DataFrame
    files: tuple[str, ...]


def _labels(sentence: ParsedSentence, name: str) -> list[str]:
    if name.lower() in _FIELDS:
        return getattr(sentence, _FIELDS[name.lower()])
    return [features.get(name, "_") for features in sentence.features or ()]


def properties_of(corpus: Treebank | pd.DataFrame) -> list[str]:
    """The names of the properties that a corpus has."""
    if isinstance(corpus, pd.DataFrame):
        return [name for name in corpus.columns if name not in USE_COLUMNS]
    fields = [name for name in ("pos", "relation") if any(set(_labels(s, name)) - {"_"} for s in corpus.sentences)]
    features = {name for s in corpus.sentences for word in s.features or () for name, value in word.items() if value}
    return fields + sorted(features)


def on_offer(corpus: Treebank | pd.DataFrame) -> str:
    """List a corpus's properties, for the error about a name that is not among them."""
    names = properties_of(corpus)
    bare = isinstance(corpus, Treebank) and set(names) <= {"pos", "relation"}
    return (", ".join(names) or "none") + " (and no features, which must be written like Number=Sing)" * bare


def find_property(corpus: Treebank | pd.DataFrame, name: str) -> str | None:
    """The property's name as the corpus spells it, or None if it has no such property."""
    if isinstance(corpus, Treebank) and name.lower() in _FIELDS:
        return name
    known = properties_of(corpus)
    spellings = {each.casefold(): each for each in known} | {each: each for each in known}
    return next((spellings[each] for each in (name, name.casefold(), f"your_{name}") if each in spellings), None)


def _named(corpus: Treebank | pd.DataFrame, name: str, title: str) -> str:
    if not (found := find_property(corpus, name)):
        raise ValueError(f"{title} has no property {name!r}. It has: {on_offer(corpus)}.")
    return found


def _without_singles(words: pd.DataFrame, name: str, notes: Notes, *, refuse: bool) -> pd.DataFrame:
    """Leave out or refuse each class with one example, which cannot be both trained on and tested."""
    single = ~words.gold.duplicated(keep=False)
    for label, source in zip(words.gold[single], words.source[single], strict=True):
        if refuse:
            raise ValueError(
                f"{source}: the class {label[:40]!r} of {name} has only this one example. "
                "Fix it, add more, or pass skip_malformed=True to leave it out."
            )
        notes.add(f"Classes of {name} with only one example were left out", f"{label[:40]!r} at {source}")
    return words[~single]


def _checked(words: pd.DataFrame, name: str, title: str, notes: Notes) -> pd.DataFrame:
    seen = sorted(set(words.gold[words.part == "train"]))
    if len(seen) < 2:
        has = f"only the class {seen[0]!r}" if seen else "no class"
        raise ValueError(f"In the training part of {title}, {name} has {has}, but a probe needs two. {notes}".strip())
    for part in PARTS:
        if not (words.part == part).any():
            raise ValueError(f"No word in the {part} part of {title} has the property {name}.")
    unseen = words[(words.part == "test") & ~words.gold.isin(seen)].drop_duplicates("gold")
    for label, source in zip(unseen.gold, unseen.source, strict=True):
        notes.add(f"Classes of {name} that training lacks can never be predicted", f"{label[:40]!r} at {source}")
    return words.reset_index(drop=True)


def in_treebank(treebank: Treebank, name: str, notes: Notes) -> Labelled:
    """Label a treebank's words with a property. Rare tags are normal, so a class with one example is only noted."""
    name = _named(treebank, name, treebank.name)
    parts = [part for part in PARTS for _ in getattr(treebank, part)]
    rows = []
    for index, (part, sentence) in enumerate(zip(parts, treebank.sentences, strict=True)):
        about, places = (part, sentence.document, sentence_id(sentence), index), places_of(sentence)
        for word, label in enumerate(_labels(sentence, name)):
            if label not in ("_", ""):
                rows.append((*about, word, lower(sentence.words[word]), label, places[word]))
    words = pd.DataFrame(rows, columns=["part", "document", "id", "sentence", "word", "form", "gold", "source"])
    words = _checked(_without_singles(words, name, notes, refuse=False), name, treebank.name, notes)
    files = {str(source.file) for sentence in treebank.sentences if (source := own_source(sentence))}
    return Labelled(name, [sentence.words for sentence in treebank.sentences], words, tuple(sorted(files)))


def _folds(words: pd.DataFrame, seed: int) -> np.ndarray:
    """Give each word its document's fold [word]. Each class is dealt out evenly, starting with a training fold."""
    firsts = words.drop_duplicates("document").sample(frac=1, random_state=seed)
    if len(firsts) < 2 * _FOLDS:
        raise ValueError(
            f"{title_of(words)} has {len(firsts)} different sentences or documents, but a probe needs {2 * _FOLDS}."
        )
    turns = firsts.groupby("gold").cumcount() % _FOLDS
    return words.document.map(dict(zip(firsts.document, turns, strict=True))).to_numpy()


def in_table(
    uses: pd.DataFrame, test: pd.DataFrame | None, name: str, notes: Notes, *, skip_malformed: bool, seed: int
) -> Labelled:
    """Label a table's words with a column, split 60/20/20 into train, dev and test, or 80/20 if `test` is given."""
    tables = [uses] if test is None else [uses, test]
    for table in tables:
        check_uses(table)
    if test is not None:
        tables[1] = test.iloc[unshared(placed_uses(uses), placed_uses(test), skip_malformed)]
    columns = [_named(table, name, title_of(table)) for table in tables]
    typed = [tidy(cell) for table, column in zip(tables, columns, strict=True) for cell in table[column]]
    joined = pd.concat(tables, ignore_index=True)
    sentences, places = zip(*map(written_around, joined.sentence, joined.start, joined.stop), strict=True)
    ours = joined[["id", "source"]].assign(
        part=["train"] * len(uses) + ["test"] * (len(joined) - len(uses)),
        document=pd.factorize(split_units(joined))[0],
        sentence=joined.index,
        word=places,
        form=[lower(words[place]) for words, place in zip(sentences, places, strict=True)],
        item=joined.word,
        gold=as_labels(typed),
    )
    for source in ours.source[(ours.gold != typed) & (ours.gold != "")]:
        notes.add("Labels that differ only in letter case were merged", source)
    for source in ours.source[ours.gold == ""]:
        notes.add(f"Rows whose {name} is empty were left out", source)
    words = beside(ours, joined.drop(columns=USE_COLUMNS), ANSWER_COLUMNS)[ours.gold != ""]
    words = _without_singles(words, name, notes, refuse=not skip_malformed).copy()
    if (own := words.part == "train").any():
        roles = np.array(["train", "test" if test is None else "train", "dev", "train", "train"])
        words.loc[own, "part"] = roles[_folds(words[own], seed)]
    files = tuple(file for table in tables for file in table.attrs.get("files", ()))
    return Labelled(name, list(sentences), _checked(words, name, title_of(uses), notes), files)
