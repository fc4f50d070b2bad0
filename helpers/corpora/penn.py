"""Bracketed Penn Treebank files: their spelling, and their conversion to Stanford dependencies."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from helpers.cache import atomic, fingerprint, lock
from helpers.corpora.files import MAX_WORDS, read_lines
from helpers.corpora.sources import installed
from helpers.paths import cache_dir

CONVERSION_FORMAT = 1
MAX_NESTING = 200

_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES |= {"``": '"', "''": '"', "`": "'"}
# Converter 1.6.8 predates these names, which later Stanford dependencies and the paper use.
_RENAMED = {"partmod": "vmod", "infmod": "vmod", "complm": "mark", "purpcl": "advcl", "null": "root"}


def unescape(word: str) -> str:
    """A treebank token as it was written, which is how the model knows it."""
    return _ESCAPES.get(word) or word.replace("\\/", "/").replace("\\*", "*")


def _trees(path: Path, encoding: str | None) -> Iterator[str]:
    """Each tree on one line. The converter skips faults silently, so they are caught here."""
    depth, tokens, first_line, words = 0, list[str](), 0, 0
    for number, line in enumerate(read_lines(path, encoding), 1):
        if depth == 0 and line.startswith("*x*"):  # the licensed files' copyright banner
            continue
        for token in re.findall(r"[()]|[^\s()]+", line):
            if depth == 0:
                if token != "(":
                    raise ValueError(f"{path}, line {number}: {token[:20]!r} stands outside any tree.")
                first_line, words = number, 0
            depth += (token == "(") - (token == ")")
            if depth > MAX_NESTING:
                raise ValueError(f"{path}, line {number}: the tree nests deeper than {MAX_NESTING}.")
            tokens.append(token)
            words += token == ")" and tokens[-2] != ")"
            if words > MAX_WORDS:
                raise ValueError(f"{path}, line {first_line}: the tree has more than {MAX_WORDS:,} words.")
            if depth == 0:
                tree, tokens = " ".join(tokens), []
                if not re.search(r"\( (?!-NONE- )[^\s()]+ [^\s()]+ \)", tree):
                    raise ValueError(f"{path}, line {first_line}: the tree has no tagged words.")
                yield tree
    if depth:
        raise ValueError(f"{path}, line {first_line}: the tree that starts here is never closed.")


def find_java() -> str:
    java = shutil.which("java", path=Path(sys.prefix, "bin")) or shutil.which("java")
    if java is None:
        raise FileNotFoundError("Java is missing, and the Penn Treebank's converter needs it. Put OpenJDK on PATH.")
    return java


def _run_converter(trees: list[str]) -> list[str]:
    """One block of CoNLL-X rows for each tree."""
    java = find_java()
    jar = installed("universal_treebanks_v20/std/en/stanford-parser-v1.6.8.jar")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "trees.mrg")
        source.write_text("\n".join(trees), encoding="utf-8")
        command = [java, "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8", "-cp", str(jar)]
        command += ["edu.stanford.nlp.trees.EnglishGrammaticalStructure", "-treeFile", str(source)]
        done = subprocess.run([*command, "-basic", "-conllx", "-keepPunct"], capture_output=True, encoding="utf-8")
    blocks = [block for block in done.stdout.split("\n\n") if block.strip()]
    if done.returncode or len(blocks) != len(trees):
        raise ValueError(f"The Stanford converter gave {len(blocks)} of {len(trees)} trees: {done.stderr[:300]}")
    return blocks


def _renamed(row: str) -> str:
    columns = row.split("\t")
    columns[7] = _RENAMED.get(columns[7], columns[7])
    return "\t".join(columns)


def convert(files: dict[Path, str], encoding: str | None) -> Path:
    """A cached CoNLL-X file for bracketed `files`, each given with its document name."""
    trees = [(name, tree) for file, name in files.items() for tree in _trees(file, encoding)]
    path = cache_dir() / "treebanks" / f"{fingerprint(CONVERSION_FORMAT, trees)}.conllx"

    def intact() -> bool:
        stamp, _, body = path.read_text("utf-8", "replace").partition("\n") if path.exists() else ("", "", "")
        return stamp == f"# checksum = {fingerprint(body)}"

    if not intact():
        with lock(path):
            if not intact():
                blocks = _run_converter([tree for _, tree in trees])
                body = "".join(
                    f"# newdoc id = {name}\n" + "\n".join(map(_renamed, block.strip().split("\n"))) + "\n\n"
                    for (name, _), block in zip(trees, blocks, strict=True)
                )
                with atomic(path) as scratch:
                    scratch.write_text(f"# checksum = {fingerprint(body)}\n{body}", encoding="utf-8")
    return path
