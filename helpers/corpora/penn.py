"""Bracketed Penn Treebank files: their spelling, and their conversion to Stanford dependencies."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from helpers.cache import atomic, fingerprint, keep, lock, trim
from helpers.corpora.download import installed
from helpers.corpora.files import MAX_WORDS, Notes, read_lines
from helpers.paths import cache_dir
from helpers.progress import progress

FEW_WORDS = 50  # files with fewer words are checked together

_LEAF = re.compile(r"\( ([^\s()-][^\s()]*) ([^\s()]*[^\W\d_][^\s()]*) \)")  # with a letter; not a trace or a bracket
_PENN_TAG = re.compile(
    r"CC|CD|DT|EX|FW|IN|JJ[RS]?|LS|MD|NNP?S?|PDT|POS|PRP\$?|RB[RS]?|RP|SYM|TO|UH|VB[DGNPZ]?|W(DT|P\$?|RB)|\$|"
    r"AUXG?|ADD|AFX|GW|HYPH|NFP|XX"  # from later editions
)
# The tags of Penn's smallest word classes, and all the English words in those classes.
_CLOSED_TAGS = ("DT", "CC", "PRP", "TO")
_CLOSED = re.compile(
    r"the|an?|th(is|at|ese|ose)|some|any|no|all|each|every|both|half|another|n?either|and|but|n?or|yet|plus|to|"
    r"i|me|she|her|we|us|they|he|(my|your|him|her|it|our|them)sel(f|ves)|you|him|it|them|one",
    re.IGNORECASE,
)


def _doubt(leaves: list[tuple[str, str]]) -> str | None:
    """The evidence that some tagged words are not English, or None if they seem to be."""
    closed = [word for tag, word in leaves if tag in _CLOSED_TAGS]
    signs = [
        ("tags that are not Penn's", [tag for tag, _ in leaves if not _PENN_TAG.fullmatch(tag)], 0.4 * len(leaves)),
        ("words in another script", [word for _, word in leaves if min(word) > "\u024f"], len(leaves) / 2),
        ("foreign articles and pronouns", [word for word in closed if not _CLOSED.fullmatch(word)], len(closed) / 2),
    ]
    for sign, found, most in signs:
        if len(found) > most:
            return f"{sign}, such as {', '.join(each[:20] for each, _ in Counter(found).most_common(3))}"
    return None


def check_english(files: dict[Path, list[str]]) -> None:
    """Raise a ValueError if a file's trees, each on one line, are not in English or do not have Penn's tags."""
    groups: dict[Path, list[tuple[str, str]]] = {}
    first_short = None
    for file, trees in files.items():
        leaves = _LEAF.findall(" ".join(trees[:200]))
        if len(leaves) < FEW_WORDS:
            file = first_short = first_short or file
        groups.setdefault(file, []).extend(leaves)
    for file, leaves in groups.items():
        if doubt := _doubt(leaves):
            raise ValueError(
                f"{file} has {doubt}. The converter of bracketed trees knows only English with the Penn Treebank's "
                "tags. Use a CoNLL-U edition of this treebank, such as one from Universal Dependencies."
            )


CONVERSION_FORMAT = 1
MAX_NESTING = 200

_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES |= {"``": '"', "''": '"', "`": "'"}
# Converter 1.6.8 predates these names, which later Stanford dependencies and the paper use.
_RENAMED = {"partmod": "vmod", "infmod": "vmod", "complm": "mark", "purpcl": "advcl", "null": "root"}


@dataclass(frozen=True)
class Tree:
    """A bracketed tree, not yet converted to dependencies. Conversion is slow, so sampling comes first."""

    document: str
    text: str
    corpus: str  # a fingerprint of all the trees that were read with it
    number: int  # its place among those
    total: int


def unescape(word: str) -> str:
    """Undo the treebank's escapes, such as -LRB- for "(", so that the model reads the token as it was written."""
    return _ESCAPES.get(word) or word.replace("\\/", "/").replace("\\*", "*")


def _trees(path: Path, encoding: str | None, notes: Notes | None = None) -> Iterator[str]:
    """Stream a file's trees, each as one line. The converter skips faults silently, so they are caught here."""
    depth, tokens, first_line, words = 0, list[str](), 0, 0
    for number, line in enumerate(read_lines(path, encoding, notes), 1):
        if depth == 0 and line.startswith("*x*"):  # the licensed files' copyright banner
            continue
        for token in re.findall(r"[()]|[^\s()]+", line):
            if depth == 0:
                if token != "(":
                    raise ValueError(f"{path}, line {number}: {token[:20]!r} is outside any tree. Check the brackets.")
                first_line, words = number, 0
            depth += (token == "(") - (token == ")")
            if depth > MAX_NESTING:
                raise ValueError(f"{path}, line {number}: the tree nests deeper than {MAX_NESTING} brackets.")
            tokens.append(token)
            words += token == ")" and tokens[-2] != ")"
            if words > MAX_WORDS:
                raise ValueError(f"{path}, line {first_line}: the tree has more than {MAX_WORDS:,} words.")
            if depth == 0:
                tree, tokens = " ".join(tokens), []
                if not re.search(r"\( (?!-NONE- )[^\s()]+ [^\s()]+ \)", tree):
                    raise ValueError(f"{path}, line {first_line}: the tree has no tagged words, such as (NN dog).")
                yield tree
    if depth:
        raise ValueError(f"{path}, line {first_line}: the tree that starts here is never closed. Check its brackets.")


def find_java() -> str:
    java = shutil.which("java", path=Path(sys.prefix, "bin")) or shutil.which("java")
    if java is None:
        raise FileNotFoundError("Java is missing, and the Penn Treebank's converter needs it. Put OpenJDK on PATH.")
    return java


def _renamed(row: str) -> str:
    columns = row.split("\t")
    columns[7] = _RENAMED.get(columns[7], columns[7])
    return "\t".join(columns)


def _convert(trees: list[str]) -> list[str]:
    """Run the Stanford converter, and return one block of CoNLL-X rows for each tree."""
    jar = installed("universal_treebanks_v20/std/en/stanford-parser-v1.6.8.jar")
    command = [find_java(), "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8", "-cp", str(jar)]
    command += ["edu.stanford.nlp.trees.EnglishGrammaticalStructure", "-basic", "-conllx", "-keepPunct", "-treeFile"]
    blocks, said = [], ""
    bar = progress(None, "Converting trees", total=len(trees), unit="tree")
    with bar, tempfile.TemporaryDirectory() as folder, Path(folder, "faults").open("w+", errors="replace") as faults:
        source = Path(folder, "trees.mrg")
        source.write_text("\n".join(trees), encoding="utf-8")
        with subprocess.Popen([*command, source], stdout=subprocess.PIPE, stderr=faults, encoding="utf-8") as java:
            for is_row, lines in groupby(java.stdout or (), key=lambda line: line.count("\t") >= 7):
                if is_row:
                    blocks.append("".join(map(_renamed, lines)))
                    bar.update()
                else:  # blank lines, or Java's reason for not starting
                    said += "".join(lines).strip()
        if java.returncode or len(blocks) != len(trees):
            faults.seek(0)
            cause = f"{said} {faults.read(300)}".strip()[:300]
            raise ValueError(f"The Stanford converter gave {len(blocks)} of {len(trees)} trees: {cause}")
    return blocks


def read_trees(files: dict[Path, str], encoding: str | None, notes: Notes) -> dict[Path, list[Tree]]:
    """Read the bracketed trees of `files`, which maps each file to its document's name."""
    texts = {file: list(_trees(file, encoding, notes)) for file in files}
    check_english(texts)
    named = [(files[file], text) for file in files for text in texts[file]]
    corpus = fingerprint(CONVERSION_FORMAT, named)
    trees = (Tree(name, text, corpus, number, len(named)) for number, (name, text) in enumerate(named))
    return {file: list(islice(trees, len(texts[file]))) for file in files}


def _intact(path: Path) -> bool:
    stamp, _, body = path.read_text("utf-8", "replace").partition("\n") if path.exists() else ("", "", "")
    return stamp == f"# checksum = {fingerprint(body)}"


def convert(trees: list[Tree]) -> tuple[Path, list[int]]:
    """Convert trees of one corpus. Returns a cached CoNLL-X file, and each tree's place among its sentences."""
    folder, corpus, numbers = cache_dir() / "treebanks", trees[0].corpus, [tree.number for tree in trees]
    path, places = folder / f"{corpus}.conllx", numbers
    if len(trees) < trees[0].total and not _intact(path):
        path = folder / f"{fingerprint(corpus, sorted(numbers))}.conllx"
        places = np.argsort(np.argsort(numbers)).tolist()
    keep(path)
    if not _intact(path):
        with lock(path):
            if not _intact(path):
                ordered = sorted(trees, key=lambda tree: tree.number)
                blocks = _convert([tree.text for tree in ordered])
                body = "".join(
                    f"# newdoc id = {tree.document}\n{block}\n" for tree, block in zip(ordered, blocks, strict=True)
                )
                with atomic(path) as scratch:
                    scratch.write_text(f"# checksum = {fingerprint(body)}\n{body}", encoding="utf-8")
                trim()
    return path, places
