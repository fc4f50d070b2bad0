"""The corpora that the notebooks use, split and sized by a profile."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers.corpora.download import downloaded, installed
from helpers.corpora.files import Notes, corpus_files, read_lines, read_xml
from helpers.corpora.index import KnownIndex, SentenceIndex
from helpers.corpora.penn import unescape
from helpers.corpora.semcor import SenseCorpus, raganato_corpus, semcor_corpus
from helpers.corpora.splits import named_parts, split_treebank, spread, without_shared
from helpers.corpora.text import Reading, read_documents, text_files
from helpers.corpora.treebanks import SUFFIXES, Entry, Treebank, converted, read_entries
from helpers.corpora.uses import read_uses
from helpers.geometry import power_embedding
from helpers.paths import user_path
from helpers.profiles import Profile
from helpers.sentences import ParsedSentence, find_word

type Parts = list[list[Entry]]  # train, dev and test


def penn_sample() -> list[Entry]:
    """The trees of the Penn Treebank sample, not yet converted."""
    return read_entries(installed("treebank/combined"), Notes(), encoding="utf-8")


def _penn() -> Parts:
    trees, files = penn_sample(), (range(1, 140), range(140, 160), range(160, 200))
    return [[tree for tree in trees if int(tree.document[-4:]) in numbers] for numbers in files]


def _udt(language: str) -> Parts:
    return split_treebank(installed(f"universal_treebanks_v20/std/{language}"), Notes(), encoding="utf-8")


_UDT = {"de": "German", "es": "Spanish", "fr": "French", "id": "Indonesian", "it": "Italian", "ja": "Japanese"}
_UDT |= {"ko": "Korean", "pt-br": "Portuguese", "sv": "Swedish"}

# Each treebank's title, and the function that reads its parts. To add one, add a line here and to registry.txt.
TREEBANKS: dict[str, tuple[str, Callable[[], Parts]]] = {
    "ptb": ("Penn Treebank sample", _penn),
    "ewt": ("UD English-EWT", lambda: split_treebank(downloaded("ewt"), Notes())),
    **{f"udt:{code}": (f"{language} treebank", partial(_udt, code)) for code, language in _UDT.items()},
}


class Text(NamedTuple):
    """A corpus of running text."""

    title: str
    roots: Callable[[], list[Path]]
    licence: str = ""  # for the credit under a figure
    reading: Reading = Reading()


def _nltk_text() -> list[Path]:
    books = [file for folder in ("abc", "gutenberg") for file in sorted(installed(folder).glob("*.txt"))]
    return [installed("reuters/training"), *books]


TEXTS = {
    "nltk": Text("NLTK's running text", _nltk_text, reading=Reading(encoding="latin-1", escaped=True)),
    "wikipedia": Text("Wikipedia", lambda: [downloaded("wikipedia")], "CC BY-SA"),
}


def check_profile(profile: Profile) -> None:
    if not isinstance(profile, Profile):
        raise TypeError(f'Expected a Profile, as from get_profile("quick"), not {profile!r}.')


def load_treebank(
    name: str | Path, profile: Profile, *, encoding: str | None = None, skip_malformed: bool = False
) -> Treebank:
    """Load a treebank in three parts, sized by a profile.

    Parameters
    ----------
    name
        "ptb" for the Penn Treebank sample, "ewt" for the English Web Treebank, "udt:de" and the like for a language
        of the Universal Dependency Treebank 2.0, or the path of a file or folder of your own.
    profile
        From `get_profile`. Its `treebank_sentences` is the total, which the three parts share in proportion.
    encoding, skip_malformed
        As for `read_treebank`.
    """
    check_profile(profile)
    with Notes() as notes:
        if isinstance(name, str) and name in TREEBANKS:
            title, parts = TREEBANKS[name][0], TREEBANKS[name][1]()
        elif not user_path(name).exists():
            raise FileNotFoundError(f"There is no file or folder {name}. Give a path or one of {', '.join(TREEBANKS)}.")
        else:
            title = Path(name).name
            parts = split_treebank(Path(name), notes, encoding=encoding, skip_malformed=skip_malformed)
        if profile.treebank_sentences:
            share = profile.treebank_sentences / sum(map(len, parts))
            parts = [spread(part, max(round(share * len(part)), 1)) for part in parts]
        return Treebank(title, *converted(parts, notes, skip_malformed=skip_malformed))


_TEST_SHARE = 0.2  # of a profile's sentences


def _test_sentences(name: str | Path, profile: Profile, **reading: Any) -> tuple[str, list[ParsedSentence]]:
    """The name and sentences of a corpus to test on: its test part if it has one, and otherwise all of it."""
    if name in TREEBANKS:
        treebank = load_treebank(name, profile)
        return treebank.name, treebank.test
    root = user_path(name)
    with Notes() as notes:
        named = named_parts(root, corpus_files(root, SUFFIXES, Notes()))[2] if root.is_dir() else []
        entries = [entry for path in named or [root] for entry in read_entries(path, notes, **reading)]
        if profile.treebank_sentences:
            entries = spread(entries, max(round(_TEST_SHARE * profile.treebank_sentences), 1))
        return root.name, converted([entries], notes, skip_malformed=reading["skip_malformed"])[0]


def load_transfer(
    train: str | Path, test: str | Path, profile: Profile, *, encoding: str | None = None, skip_malformed: bool = False
) -> Treebank:
    """Load a treebank that trains on one corpus and tests on another.

    Parameters
    ----------
    train, test
        Each is named as for `load_treebank`. Of `test`, only the test part is read, if it has one.
    profile, encoding
        As for `load_treebank`.
    skip_malformed
        Also leave out the test sentences that occur in the training data, which are otherwise an error.
    """
    reading: dict[str, Any] = {"encoding": encoding, "skip_malformed": skip_malformed}
    source = load_treebank(train, profile, **reading)
    name, sentences = _test_sentences(test, profile, **reading)
    # A single file has no test part of its own, so the part that we held out can be trained on too.
    spare = source.test if train not in TREEBANKS and user_path(train).is_file() else []
    joined = Treebank(f"{source.name}, tested on {name}", source.train + spare, source.dev, sentences)
    return without_shared(joined, skip=skip_malformed)


def load_senses(profile: Profile) -> tuple[SenseCorpus, SenseCorpus]:
    """Load the sense-tagged corpora to train on and to test on.

    Parameters
    ----------
    profile
        It sets how many of SemCor's documents to read, and whether to test on some of those or on Raganato's suite.
    """
    check_profile(profile)
    root, unsaid = installed("semcor"), Notes()  # no warning: what these corpora lose is documented
    files = sorted(root.glob("*/tagfiles/*.xml"))
    if profile.sense_documents:
        files = spread([file for file in files if file.parts[-3] != "brownv"], profile.sense_documents)
    if profile.sense_test == "semcor":
        test = replace(semcor_corpus(files[4::10], unsaid), name="held-out SemCor documents")
        files = [file for file in files if file not in files[4::10]]
    else:
        folder = downloaded("wsd")
        suite = raganato_corpus(folder / "ALL.data.xml", folder / "ALL.gold.key.txt", unsaid)
        test = replace(suite, name="Raganato suite")
    return semcor_corpus(files, unsaid), test


def load_index(corpus: str | Path, **options: Any) -> SentenceIndex:
    """Open the index of a corpus of running text.

    Parameters
    ----------
    corpus
        "nltk" for NLTK's news and books, "wikipedia", or the path of text of your own.
    **options
        The options of `SentenceIndex`.
    """
    if not isinstance(corpus, str) or corpus not in TEXTS:
        return SentenceIndex(corpus, **options)
    text = TEXTS[corpus]
    return KnownIndex(text.roots(), text.licence, text.reading, **({"name": text.title} | options))


def load_documents(corpus: str | Path) -> Iterator[list[str]]:
    """Stream a corpus's documents, each as a list of sentences. A long document comes in parts of 200 sentences.

    Parameters
    ----------
    corpus
        As for `load_index`.
    """
    known = isinstance(corpus, str) and TEXTS.get(corpus)
    roots, reading = (known.roots(), known.reading) if known else ([Path(corpus)], Reading())
    with nullcontext(Notes()) if known else Notes() as notes:  # only the user's own corpus gives warnings
        for file in (file for root in roots for file in text_files(root, notes)):
            for _, sentences in read_documents(file, reading, notes):
                yield from map(list, batched(sentences, 200))


_COLUMNS = ["first", "second", "label"]


@dataclass(frozen=True, eq=False)
class PairTask:
    """Labelled pairs of sentences, in tables with the columns `first`, `second` and `label` (an index of `classes`)."""

    name: str
    classes: tuple[str, str]
    train: pd.DataFrame
    dev: pd.DataFrame


def read_mrpc(folder: Path) -> PairTask:
    """Read MRPC's training file, and set GLUE's dev pairs apart. Its quotes are ordinary text, so split at tabs."""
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
    """Load labelled pairs of sentences, as tables called `train` and `dev`.

    Parameters
    ----------
    name
        "mrpc" for paraphrases, or "rte" for entailment, whose dev set is the third challenge's test set.
    """
    if name == "mrpc":
        return read_mrpc(downloaded("mrpc"))
    if name != "rte":
        raise ValueError(f"There is no task {name!r}. Choose mrpc or rte.")
    train = _read_rte("rte1_dev", "rte1_test", "rte2_dev", "rte2_test", "rte3_dev")
    return PairTask("RTE", ("not entailed", "entailed"), train, _read_rte("rte3_test"))


USAGE_GRAPHS = {"dwug_en": "DWUG EN", "nordiachange": "NorDiaChange"}  # each one's folder in registry.txt, and title


class UsageGraph(NamedTuple):
    """Uses of words from two periods, with people's ratings of pairs of them.

    Attributes
    ----------
    name : str
    uses : DataFrame
        As from `read_uses`. The column `grouping` holds the period.
    ratings : DataFrame
        A row for each `rater` of each pair: the `word`, the `id` of its `first` and `second` use, in alphabetical
        order, and the `rating`, from 1 (unrelated) to 4 (the same meaning). A rater's repeated answers are averaged.
    change : Series
        Each word's graded change between the periods, from 0 to 1, as the corpus gives it.
    """

    name: str
    uses: pd.DataFrame
    ratings: pd.DataFrame
    change: pd.Series


def load_usage_graph(name: str) -> UsageGraph:
    """Load a word usage graph, and download it if need be. The ratings "cannot decide" are left out.

    Parameters
    ----------
    name
        "dwug_en" for English, or "nordiachange" for Norwegian.
    """
    if name not in USAGE_GRAPHS:
        raise ValueError(f"There is no word usage graph {name!r}. Choose {' or '.join(USAGE_GRAPHS)}.")
    folder, read = downloaded(name), partial(pd.read_csv, sep="\t", quoting=csv.QUOTE_NONE, keep_default_na=False)
    answers = pd.concat(map(read, sorted(folder.glob("data/*/judgments.?sv")))).query("judgment > 0")
    first, second = np.sort(answers[["identifier1", "identifier2"]].to_numpy()).T  # raters saw either order
    answers = answers.assign(word=answers.lemma, first=first, second=second, rater=answers.annotator)
    ratings = answers.groupby(["word", "first", "second", "rater"]).judgment.mean().reset_index(name="rating")
    change = read(next(folder.glob("stats/opt/stats_groupings.?sv")), index_col="lemma").change_graded
    return UsageGraph(USAGE_GRAPHS[name], read_uses(folder / "data"), ratings, change.rename_axis("word"))


@dataclass(frozen=True, eq=False)
class AuthorsOutputs:
    """The outputs that the paper's authors published for a few sentences.

    `points` [word, dim] holds every word of the sentences in order, at the distances that their probe gave.
    `drawn` has the sentences with the trees of the paper's pictures, whose edges have no labels. `stanford` has the
    same sentences with their Stanford trees, the kind on which that probe was trained.
    """

    points: np.ndarray
    drawn: list[ParsedSentence]
    stanford: list[ParsedSentence]

    def __repr__(self) -> str:
        return f"<the authors' outputs for {len(self.drawn)} sentences>"


def _as_drawn(record: dict[str, Any], sentence: ParsedSentence) -> ParsedSentence:
    if [unescape(token) for token in record["sentence_tokens"]] != list(sentence.words):
        raise ValueError(
            f"Sentence {record['sentenceIndex']} of the Penn Treebank sample is not the authors' "
            f"{record['text'][:40]!r}. Delete NLTK's corpora/treebank, so that it is downloaded again."
        )
    heads = [0 if head == word else head + 1 for word, head in sorted(record["edges"])]  # the root hangs from itself
    return replace(sentence, heads=heads, relations=["dep" if head else "root" for head in heads])


def load_authors_outputs() -> AuthorsOutputs:
    """Load the authors' own probe outputs for 11 sentences of the Penn Treebank sample. They are downloaded once."""
    listed = json.loads((downloaded("authors") / "data-selected.json").read_bytes())
    records = {record["sentenceIndex"]: record for record in listed}  # some sentences are there twice
    trees = penn_sample()
    if max(records) >= len(trees):
        raise ValueError(f"NLTK's corpora/treebank has only {len(trees):,} sentences. Delete it, and try again.")
    (stanford,) = converted([[trees[index] for index in records]], Notes())
    drawn = [_as_drawn(record, sentence) for record, sentence in zip(records.values(), stanford, strict=True)]
    # They published squared distances, which fix the points up to a rotation.
    clouds = [power_embedding(record["distance_predictions"], 2) for record in records.values()]
    width = max(cloud.shape[1] for cloud in clouds)
    points = np.vstack([np.pad(cloud, [(0, 0), (0, width - cloud.shape[1])]) for cloud in clouds])
    return AuthorsOutputs(points, drawn, stanford)


def parse_brackets(line: str) -> ParsedSentence:
    """Parse a line such as "(The *dog) *barked .". In each bracket, the starred word is the head of the others."""
    words: list[str] = []
    heads: list[int] = []
    # For each open bracket: the numbers of its starred words, and of the words that hang from them.
    brackets: list[tuple[list[int], list[int]]] = [([], [])]
    for token in re.findall(r"[()]|[^\s()]+", f"({line})"):
        if token == "(":
            brackets.append(([], []))
        elif token == ")":
            starred, others = brackets.pop()
            if len(starred) != 1 or not brackets:
                raise ValueError(f"Each bracket needs one starred word: {line}")
            for number in others:
                heads[number - 1] = starred[0]
            brackets[-1][1].append(starred[0])
        else:
            words.append(token.removeprefix("*"))
            heads.append(0)
            brackets[-1][0 if token.startswith("*") else 1].append(len(words))
    if len(brackets) != 1 or heads.count(0) != 1:
        raise ValueError(f"The brackets do not match: {line}")
    relations = ["dep" if head else "root" for head in heads]
    return ParsedSentence(words, heads, relations, ["_"] * len(words), document=line)


def starter_treebank() -> Treebank:
    """About 120 short, model-labelled English sentences, with heads but no relations or tags.

    A language model wrote them, for illustration. Every sixth is in the test part, and every twelfth in the dev part.
    """
    lines = Path(__file__).with_name("starter_trees.txt").read_text("utf-8").splitlines()
    sentences = [parse_brackets(line) for line in lines if not line.startswith("#")]
    dev, test = sentences[2::12], sentences[5::6]
    return Treebank("the starter sentences", [s for s in sentences if s not in dev + test], dev, test)


def starter_uses(word: str) -> pd.DataFrame:
    """Short, model-labelled uses of "spring" or "bank" in three senses, as `SentenceIndex.search` gives them.

    Parameters
    ----------
    word
        For any other word, the table is empty.

    Examples
    --------
    >>> starter_uses("bank").label.nunique()
    3
    """
    table = pd.read_csv(Path(__file__).with_name("starter_uses.csv"))
    own = table[table.word == word.strip().lower()]
    rows = [(use.sentence, *find_word(use.word, use.sentence)[0], use.label) for use in own.itertuples()]
    return pd.DataFrame(rows, columns=["sentence", "start", "stop", "label"])
