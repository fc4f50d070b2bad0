"""Sense-tagged text: SemCor, and the XML and key files of Raganato et al. (2017)."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd
from defusedxml.ElementTree import fromstring

from helpers.corpora.download import installed
from helpers.corpora.files import Notes, corpus_files, read_lines, read_xml
from helpers.corpora.penn import unescape
from helpers.corpora.wordnet import bare_key, item_of, load_wordnet
from helpers.paths import user_path
from helpers.sentences import Use, find_word, written_around

INSTANCE_COLUMNS = ["id", "document", "sentence", "word", "form", "item", "pos", "sense", "gold"]


@dataclass(frozen=True, eq=False)
class SenseCorpus:
    """Sentences, and a table with a row for each tagged word.

    Parameters
    ----------
    name
        Its title, for tables and figures.
    sentences
        Each is a list of words.
    instances
        `sentence` and `word` locate a row's word, `form` is its spelling in lower case, and `item` its lemma and part
        of speech. `gold` holds every right sense key, and `sense` the first. A `document` stays on one side of a split.
    files
        The files that a user's table was read from, for the record of a comparison.
    """

    name: str
    sentences: list[list[str]]
    instances: pd.DataFrame
    files: tuple[Path, ...] = ()

    @property
    def targets(self) -> np.ndarray:
        """The sentence and position [instance, 2] of each tagged word, for `Encoder.embed`."""
        return self.instances[["sentence", "word"]].to_numpy()

    def held_out(self) -> np.ndarray:
        """A mask [instance] of the dev words, on which settings are chosen: those of every sixth document.

        Documents in which only verbs are tagged are never held out, since a test set tags every kind of word.
        """
        kinds = self.instances.groupby("document", sort=False).pos.nunique()
        documents = kinds.index[kinds > kinds.max() / 2]
        return self.instances.document.isin(documents[::6]).to_numpy()

    def __repr__(self) -> str:
        counts = f"{len(self.instances):,} tagged words, {self.instances.sense.nunique():,} senses"
        return f"<{self.name}: {len(self.sentences):,} sentences, {counts}>"


type _Tag = tuple[int, str, str, tuple[str, ...]]  # word, id, item, gold keys
type _Tagged = tuple[str, list[Element], list[_Tag]]  # a sentence's document, tokens and tags


def _words(tokens: list[Element]) -> list[str]:
    return [unescape((token.text or "").strip()).replace("_", " ") for token in tokens]


def _corpus(name: str, tagged: Iterable[_Tagged], notes: Notes) -> SenseCorpus:
    sentences: list[list[str]] = []
    rows = []
    for document, tokens, tags in tagged:
        if not tags:
            notes.add("Sentences with no tagged word were left out of these documents", document)
            continue
        words = _words(tokens)
        for word, identifier, item, gold in tags:
            place = (identifier, document, len(sentences), word)
            rows.append((*place, words[word].lower(), item, item.rpartition(".")[2], gold[0], gold))
        sentences.append(words)
    if not rows:
        raise ValueError(f"{name} holds no sense-tagged words.")
    return SenseCorpus(name, sentences, pd.DataFrame(rows, columns=INSTANCE_COLUMNS))


def _semcor_sentences(file: Path, root: Element, notes: Notes) -> Iterator[_Tagged]:
    for number, sentence in enumerate(root.iter("s"), 1):
        tokens, tags = [token for token in sentence.iter() if token.tag in ("wf", "punc")], list[_Tag]()
        for word, token in enumerate(tokens):
            lemma, senses = token.get("lemma"), token.get("lexsn")
            if not (lemma and senses):
                continue
            if "pn" in token.attrib or token.get("wnsn") == "0":
                notes.add(
                    "Tags on names, and on senses that WordNet has dropped, were left out of these files", file.stem
                )
                continue
            gold = tuple(bare_key(f"{lemma}%{sense}") for sense in senses.split(";"))
            try:
                tags.append((word, f"{file.stem}.s{number}.w{word}", item_of(gold[0]), gold))
            except ValueError as error:
                raise ValueError(f"{file}, sentence {number}: {error}") from None
        yield file.stem, tokens, tags


def semcor_corpus(files: Iterable[Path], notes: Notes) -> SenseCorpus:
    tagged = (sentence for file in files for sentence in _semcor_sentences(file, read_xml(file, notes), notes))
    return _corpus("SemCor", tagged, notes)


def read_semcor(path: str | Path | Iterable[Path]) -> SenseCorpus:
    """Read SemCor's XML. Tags on names and on senses that WordNet has dropped are left out, with one warning.

    Parameters
    ----------
    path
        A file, a folder or a list of files.
    """
    with Notes() as notes:
        return semcor_corpus(corpus_files(path, [".xml"], notes) if isinstance(path, str | Path) else path, notes)


def read_sense_keys(path: str | Path) -> dict[str, tuple[str, ...]]:
    """Read each instance's right sense keys.

    Parameters
    ----------
    path
        A file with an instance's id on each line, and then one or more keys.
    """
    keys = {}
    for number, line in enumerate(read_lines(user_path(path)), 1):
        if not line.strip():
            continue
        identifier, *senses = line.split()
        if not senses or identifier in keys:
            cause = "is listed twice" if senses else "has no sense key"
            raise ValueError(f"{path}, line {number}: {identifier[:60]} {cause}.")
        keys[identifier] = tuple(map(bare_key, senses))
    return keys


def raganato_corpus(data: Path, keys: Path, notes: Notes) -> SenseCorpus:
    gold = read_sense_keys(keys)

    def tagged() -> Iterator[_Tagged]:
        for text in read_xml(data, notes).iter("text"):
            for sentence in text.iter("sentence"):
                tags = []
                for word, token in enumerate(sentence):
                    if token.tag != "instance":
                        continue
                    identifier, lemma, pos = (token.get(name, "") for name in ("id", "lemma", "pos"))
                    if not lemma or not pos:
                        raise ValueError(f"{data}: instance {identifier!r} lacks its lemma or pos.")
                    if identifier not in gold:
                        raise ValueError(f"{keys} has no key for instance {identifier!r} of {data}.")
                    tags.append((word, identifier, f"{lemma.lower()}.{pos}", gold[identifier]))
                yield text.get("id", ""), list(sentence), tags

    corpus = _corpus(data.name, tagged(), notes)
    for identifier in sorted(set(gold) - set(corpus.instances.id)):
        notes.add(f"Keys for which {data.name} has no instance were left out", identifier[:60])
    return corpus


def read_raganato(data: str | Path, keys: str | Path) -> SenseCorpus:
    """Read a corpus in the unified format of Raganato et al. (2017). One warning says what was left out.

    Parameters
    ----------
    data, keys
        Its `.data.xml` file and its `.gold.key.txt` file.
    """
    with Notes() as notes:
        return raganato_corpus(user_path(data), Path(keys), notes)


# Each turns a definition into a sentence. In "bat : …" the model reads the word as a heading, which misleads more.
_DEFINITIONS = {"NOUN": "The {} is {}.", "VERB": "To {} is to {}.", "ADJ": "To be {} is to be {}.", "ADV": "{} is {}."}


def first_use(keyword: str, text: str) -> Use | None:
    """The words of `text` and the place of the first `keyword`, which stays one word even if it is a phrase."""
    if not (found := find_word(keyword, text)):
        return None
    return written_around(text, *found[0])


def tagged_uses(*forms: str) -> list[tuple[str, str, Use]]:
    """Each tagged use of some lower-case `forms` in SemCor, in the corpus's order: its sense key, form and use."""
    # Parsing all of SemCor would take many times longer than cutting out the sentences that hold the words.
    spellings = "|".join(re.escape("_".join(form.split())) for form in forms)
    tagged = re.compile(rf'lexsn="[^>]*>(?i:{spellings})</wf>')
    uses: list[tuple[str, str, Use]] = []
    for file in sorted(installed("semcor").glob("*/tagfiles/*.xml")):
        text = file.read_text(encoding="utf-8")
        for start in dict.fromkeys(text.rfind("<s ", 0, match.start()) for match in tagged.finditer(text)):
            sentence = fromstring(text[start : text.index("</s>", start)] + "</s>")
            ((_, tokens, tags),) = _semcor_sentences(file, sentence, Notes())
            words = _words(tokens)
            uses += [(gold[0], words[at].lower(), (words, at)) for at, _, _, gold in tags if words[at].lower() in forms]
    return uses


def sense_examples(keyword: str) -> pd.DataFrame:
    """A row for each example of each sense of `keyword`: its `sense` key, `meaning`, `source` and `use`.

    The source is "SemCor" or "WordNet". WordNet gives its example sentences that hold the keyword as it is spelt,
    and its definition as a sentence, "The bat is a club…", so that no sense goes without an example.
    """
    wordnet, form = load_wordnet(), "_".join(keyword.lower().split())
    rows = [(sense, "SemCor", use) for sense, _, use in tagged_uses(form.replace("_", " "))]
    for pos, definition in _DEFINITIONS.items():
        for sense in (sense for lemma in wordnet.lemmas(form, pos) for sense in wordnet.senses(f"{lemma}.{pos}")):
            texts = [definition.format(keyword, wordnet.gloss(sense)), *wordnet.examples(sense)]
            rows += [(sense, "WordNet", use) for text in texts if (use := first_use(keyword, text))]
    table = pd.DataFrame(rows, columns=["sense", "source", "use"])
    table.insert(1, "meaning", [wordnet.gloss(sense) for sense in table.sense])
    return table[table.meaning != ""].reset_index(drop=True)
