"""CoNLL files: reading any of their layouts as checked trees, and writing valid CoNLL-U."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from helpers.cache import atomic
from helpers.corpora.files import FIX_OR_SKIP, MAX_WORDS, Notes, read_lines
from helpers.corpora.penn import unescape
from helpers.paths import cache_dir
from helpers.sentences import UNIVERSAL_TAGS, ParsedSentence, Source, Span, Written, as_written, fold

_CONLL_U = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_CONLL_2009 = ("id", "form", "lemma", "plemma", "xpos", "ppos", "feats", "pfeat", "head", "phead", "deprel")
_MARK_TAGS = ("PUNCT", "SYM", "NFP")
_OWN_TAGS = "# tags = xpos"  # marks our own files whose real tags are in XPOS, with placeholders in UPOS
_FEATURE = re.compile(r"[A-Z][A-Za-z0-9]*(\[[a-z0-9]+\])?=[A-Z0-9][A-Za-z0-9]*(,[A-Z0-9][A-Za-z0-9]*)*")


class Token(NamedTuple):
    """A written token, such as "can't", and the treebank's words for it, such as "ca" and "n't"."""

    form: str
    words: list[str]
    spaced: bool  # whether a space follows


class Row(NamedTuple):
    line: int
    id: str = "_"
    form: str = "_"
    lemma: str = "_"
    upos: str = "_"
    xpos: str = "_"
    feats: str = "_"
    head: str = "_"
    deprel: str = "_"
    deps: str = "_"
    misc: str = "_"

    @property
    def tag(self) -> str:
        return self.xpos if self.upos == "_" else self.upos

    @property
    def spaced(self) -> bool:
        return "SpaceAfter=No" not in self.misc


@dataclass
class Block:
    """The lines of one sentence, not yet checked."""

    document: str = ""
    text: str = ""  # from its `# text` comment
    comments: list[str] = field(default_factory=list)
    words: list[Row] = field(default_factory=list)
    tokens: list[Row] = field(default_factory=list)  # multiword tokens, such as "2-3 can't"


def _layout(columns: list[str]) -> tuple[str, ...]:
    """Tell the columns' names from a file's first row. CoNLL-2009 has a predicted column beside each true one."""
    wide = len(columns) >= 12 and columns[8].isdigit() and re.fullmatch(r"\d+|_", columns[9])
    return _CONLL_2009 if wide and not columns[6].isdigit() else _CONLL_U


def _row(line: int, columns: list[str], layout: tuple[str, ...]) -> Row:
    if "deprel" in layout[len(columns) :]:  # the line is cut short, perhaps inside its head
        return Row(line, *columns[:2])
    if layout == _CONLL_U:
        return Row(line, *columns[: len(_CONLL_U)])
    return Row(line, **{name: cell for name, cell in zip(layout, columns, strict=False) if name in _CONLL_U})


def read_blocks(path: Path, name: str, encoding: str | None, notes: Notes) -> Iterator[Block]:
    """Stream a file's sentences. They belong to the document `name` until a `# newdoc` comment starts another."""
    block, layout = Block(name), tuple[str, ...]()
    for number, line in enumerate(chain(read_lines(path, encoding, notes), [""]), 1):
        if not line.strip():
            if block.words:
                yield block
                block = Block(block.document)
        elif line.startswith("#"):
            block.comments.append(line)
            if start := re.match(r"#\s*newdoc\b(?:\s*id\s*=\s*(.*))?", line):
                block.document = (start[1] or f"{name}:{number}").strip()
            elif text := re.match(r"#\s*text\s*=(.*)", line):
                block.text = text[1].strip()
            elif names := re.match(r"#\s*global\.columns\s*=(.*)", line):
                layout = tuple(names[1].lower().split())  # CoNLL-U Plus
        else:
            columns = [column.strip() for column in line.split("\t")] if "\t" in line else line.split()
            layout = layout or _layout(columns)
            row = _row(number, columns, layout)
            if re.fullmatch(r"[0-9]{1,9}-[0-9]{1,9}", row.id):
                block.tokens.append(row)
            elif not re.fullmatch(r"\d+\.\d+", row.id):  # an empty node is no part of the text or of the basic tree
                block.words.append(row)
            if len(block.words) > MAX_WORDS:
                fault = f"a sentence has more than {MAX_WORDS:,} words"
                raise ValueError(f"{path}, line {number}: {fault}. Put an empty line after each sentence.")


def _is_blanked(block: Block) -> bool:
    """Whether the words were taken out, as they are where a licence covers the trees but not the text."""
    forms = "".join(row.form for row in block.words)
    return not any(map(str.isalnum, forms)) and any(r.form == "_" and r.tag not in _MARK_TAGS for r in block.words)


def _first_in_cycle(heads: list[int]) -> int | None:
    rooted = {0}
    for word in range(1, len(heads) + 1):
        trail = set()
        while word not in rooted:
            if word in trail:
                return word
            trail.add(word)
            word = heads[word - 1]
        rooted |= trail
    return None


def _heads(rows: list[Row]) -> list[int]:
    for position, row in enumerate(rows, 1):
        if row.head == "_":
            raise ValueError(f"line {row.line}: the word has no head and relation, which belong in columns 7 and 8")
        if row.id != str(position):
            raise ValueError(f"line {row.line}: word {position} is numbered {row.id[:20]!r}")
        if not re.fullmatch(r"[0-9]{1,9}", row.head):
            raise ValueError(f"line {row.line}: the head {row.head[:20]!r} is not a word's number")
        if int(row.head) > len(rows):
            raise ValueError(f"line {row.line}: head {row.head} is out of range in a sentence of {len(rows)} words")
    heads = [int(row.head) for row in rows]
    if word := _first_in_cycle(heads):
        raise ValueError(f"line {rows[word - 1].line}: the heads form a cycle through word {word}")
    return heads


def _tokens(block: Block) -> list[Token]:
    """The sentence's written tokens, each with its words."""
    alone = [Token(row.form, [row.form], row.spaced) for row in block.words]
    tokens, done = list[Token](), 0
    for row in block.tokens:
        first, last = map(int, row.id.split("-"))
        if not done < first <= last <= len(alone):
            raise ValueError(f"line {row.line}: the token {row.id} overlaps another or is not within the sentence")
        words = [word.form for word in block.words[first - 1 : last]]
        form = "".join(words) if row.form in ("", "_") else row.form
        tokens += [*alone[done : first - 1], Token(form, words, row.spaced and alone[last - 1].spaced)]
        done = last
    return tokens + alone[done:]


def _words(path: Path, block: Block, notes: Notes) -> Written:
    line, tokens = block.words[0].line, _tokens(block)
    if _is_blanked(block) or not block.words[0].form:
        raise ValueError(f"line {line}: the sentence has no words, only '_', as in a treebank without its text")
    # A comment that only lists the tokens says nothing of how they were written.
    if block.text and block.text != " ".join(token.form for token in tokens):
        if words := _as_in_text(tokens, block.text):
            return words
        notes.add("A `# text` comment that does not match its sentence's words was ignored", f"{path}, line {line}")
    if all(token.spaced and len(token.words) == 1 for token in tokens):  # a tokenised corpus has no text to keep
        return Written(_forms(tokens))
    text = "".join(unescape(token.form) + " " * token.spaced for token in tokens)
    return _as_in_text(tokens, text.removesuffix(" ")) or Written(_forms(tokens))


def _features(cell: str) -> dict[str, str]:
    return {} if cell in ("", "_") else dict(feature.partition("=")[::2] for feature in cell.split("|"))


def _source(path: Path, block: Block) -> Source:
    comments = [line for line in block.comments if "global.columns" not in line]  # the columns are now the usual ones
    rows = ["\t".join(row[1:]) for row in sorted(block.tokens + block.words)]
    return Source(path, tuple(row.line for row in block.words), "\n".join(comments + rows))


def _without_blanks(block: Block, heads: list[int]) -> Block:
    """Drop the tokens that are only white space, as spaCy makes them. Their dependents attach to their heads."""
    kept = [word for word, row in enumerate(block.words, 1) if row.form]
    numbers, words = {word: number for number, word in enumerate([0, *kept])}, []
    for word in kept:
        row, head = block.words[word - 1], heads[word - 1]
        while head not in numbers:
            head = heads[head - 1]
        misc = row.misc if word + 1 in numbers or word == len(heads) else "|".join(_misc(row)) or "_"
        words.append(row._replace(id=str(numbers[word]), head=str(numbers[head]), deps="_", misc=misc))
    ranges = ("-".join(str(bisect_right(kept, int(end))) for end in row.id.split("-")) for row in block.tokens)
    tokens = [row._replace(id=ends) for row, ends in zip(block.tokens, ranges, strict=True)]
    return replace(block, words=words, tokens=tokens)


def _with_one_root(sentence: ParsedSentence) -> ParsedSentence:
    """Attach punctuation to the sentence's real root, where a parser has made it a second root."""
    roots = [word for word, head in enumerate(sentence.heads) if not head]
    if len(roots) == 1 or len(real := [word for word in roots if not sentence.punctuation[word]]) != 1:
        return sentence
    heads, relations = list(sentence.heads), list(sentence.relations)
    for word in set(roots) - set(real):
        heads[word], relations[word] = real[0] + 1, "punct"
    return replace(sentence, heads=heads, relations=relations)


def _parse(path: Path, block: Block, notes: Notes) -> ParsedSentence:
    heads, place = _heads(block.words), f"{path}, line {block.words[0].line}"
    if any(row.form for row in block.words) and not all(row.form for row in block.words):
        notes.add("Tokens that are only white space were left out of these sentences", place)
        block = _without_blanks(block, heads)
        heads = [int(row.head) for row in block.words]
    sentence = ParsedSentence(
        words=_words(path, block, notes),
        heads=heads,
        relations=[row.deprel for row in block.words],
        tags=[row.xpos if _OWN_TAGS in block.comments else row.tag for row in block.words],
        document=block.document,
        lemmas=[unescape(row.lemma) for row in block.words],
        features=[_features(row.feats) for row in block.words],
        source=_source(path, block),
    )
    if (rooted := _with_one_root(sentence)) is not sentence:
        notes.add("Punctuation that was a second root was attached to the real root in these sentences", place)
    return rooted


def parse_blocks(
    path: Path, blocks: Iterable[Block], notes: Notes, skip_malformed: bool
) -> list[ParsedSentence | None]:
    """Parse each block as a sentence. With `skip_malformed`, a malformed one gives None and not an error."""
    sentences, faults = list[ParsedSentence | None](), []
    for block in blocks:
        try:
            sentences.append(_parse(path, block, notes))
        except ValueError as error:
            if not skip_malformed:
                raise ValueError(f"{path}, {error}. {FIX_OR_SKIP}") from None
            sentences.append(None)
            faults.append(f"{path}, {error}")
    if faults:
        notes.add(f"Skipped {len(faults)} malformed sentence(s). The first", faults[0])
    return sentences


def _word_spans(token: Token, start: int, end: int) -> list[Span]:
    """The span of each word of a token. Words that do not spell it, as "zu dem" for "zum", each get the whole span."""
    if len(token.words) == 1 or end - start != len(spelt := "".join(token.words)) or fold(spelt) != fold(token.form):
        return [(start, end)] * len(token.words)
    spans = []
    for word in token.words:
        spans.append((start, start + len(word)))
        start += len(word)
    return spans


def _forms(tokens: list[Token]) -> list[str]:
    return [unescape(word) for token in tokens for word in token.words]


def _as_in_text(tokens: list[Token], text: str) -> Written | None:
    """Locate the tokens' words in `text`. Returns None if it holds anything but these tokens and white space."""
    spans, end = list[Span](), 0
    for token in tokens:
        start = end
        while text[start : start + 1].isspace():
            start += 1
        form = token.form if text.startswith(token.form, start) else unescape(token.form)
        if not text.startswith(form, start):
            return None
        end = start + len(form)
        spans += _word_spans(token, start, end)
    return Written(_forms(tokens), text, spans) if end == len(text) else None


def own_source(sentence: ParsedSentence) -> Source | None:
    """Where in the user's files a sentence was read, or None. A bracketed tree comes from the cache, so it has none."""
    return sentence.source if sentence.source and not sentence.source.file.is_relative_to(cache_dir()) else None


def places_of(sentence: ParsedSentence) -> list[str]:
    """The file and line of each of a sentence's words, or else its document."""
    source = own_source(sentence)
    if source and len(source.lines) == len(sentence.words):
        return [f"{source.file.name}, line {line}" for line in source.lines]
    return [f"document {sentence.document[:40]}"] * len(sentence.words)


def sentence_id(sentence: ParsedSentence) -> str:
    """The sentence's `# sent_id`, or "" if it has none."""
    found = sentence.source and re.search(r"(?m)^#\s*sent_id\s*=(.*)", sentence.source.conllu)
    return found[1].strip() if found else ""


def _misc(row: Row) -> list[str]:
    """The entries of a row's MISC column, without those that the writer sets itself."""
    notes = (note.strip() for note in row.misc.split("|"))
    return [note for note in notes if note not in ("", "_") and not re.match("SpaceAfter=|Gold(Head|Deprel)=", note)]


def _cell(text: str) -> str:
    return " ".join(text.split()) or "_"


def _as_read(sentence: ParsedSentence) -> tuple[list[str], list[Row], dict[int, Row]]:
    """A sentence's comments, its words' rows, and its multiword tokens' rows by their first word, counted from 0."""
    if sentence.source and len(sentence.source.lines) == len(sentence.words):
        lines = sentence.source.conllu.split("\n")
        comments = [line for line in lines if line.startswith("#") and own_source(sentence)]
        rows = [Row(0, *(cell or "_" for cell in line.split("\t"))) for line in lines if not line.startswith("#")]
    else:
        comments, rows = [], [Row(0, lemma=lemma or "_") for lemma in sentence.lemmas or "_" * len(sentence.words)]
        for _, run in groupby(enumerate(as_written(sentence.words).spans, 1), key=lambda pair: pair[1]):
            if len(sharing := [number for number, _ in run]) > 1:  # as "zu" and "dem" share "zum"
                rows.append(Row(0, f"{sharing[0]}-{sharing[-1]}"))
    tokens = {int(row.id.split("-")[0]) - 1: row for row in rows if "-" in row.id}
    return comments, [row for row in rows if "-" not in row.id], tokens


def _word_row(sentence: ParsedSentence, word: int, row: Row, head: int | None, universal: bool) -> Row:
    """Make a word's row valid CoNLL-U: what a column forbids moves to XPOS or MISC. A `head` replaces the true one."""
    tag, misc, features = sentence.tags[word] or "_", _misc(row), row.feats.split("|")
    if universal:
        row = row._replace(upos=tag)
    else:
        misc += [f"FineTag={row.xpos}"] if row.xpos not in ("_", tag) else []
        upos = tag if tag in UNIVERSAL_TAGS else "PUNCT" if sentence.punctuation[word] else "X"
        row = row._replace(upos=upos, xpos=tag)
    if other := [feature for feature in features if feature != "_" and not _FEATURE.fullmatch(feature)]:
        misc.append(f"Feats={','.join(other)}")
    edge = sentence.heads[word], sentence.relations[word] or "_"
    if head is not None:
        misc += [f"GoldHead={edge[0]}", f"GoldDeprel={edge[1]}"]
        edge = head, "dep" if head else "root"
    return row._replace(
        id=str(word + 1),
        form=_cell(sentence.words[word]),
        lemma=unescape(row.lemma),
        xpos="_".join(row.xpos.split()),
        feats="|".join(sorted(filter(_FEATURE.fullmatch, features), key=str.lower)) or "_",
        head=str(edge[0]),
        deprel=edge[1],
        deps="_",
        misc="|".join(misc) or "_",
    )


def _block(sentence: ParsedSentence, heads: Sequence[int] | None, name: str, universal: bool) -> list[str]:
    comments, rows, tokens = _as_read(sentence)
    rows = [
        _word_row(sentence, word, row, None if heads is None else heads[word], universal)
        for word, row in enumerate(rows)
    ]
    written, lines, text, first = as_written(sentence.words), list[Row](), "", 0
    source, spans = written.text, written.spans
    while first < len(rows):  # a token at a time, spelt and spaced as the text has it
        token = tokens.get(first, rows[first])
        stop = int(token.id.split("-")[-1])
        form = _cell(source[spans[first][0] : spans[stop - 1][1]])
        spaced = stop == len(rows) or spans[stop][0] > spans[stop - 1][1]
        misc = _misc(token) if first in tokens else [] if token.misc == "_" else [token.misc]
        if not spaced:
            misc = [*misc, "SpaceAfter=No"]
        token = Row(0, token.id) if first in tokens else token
        lines.append(token._replace(form=form, misc="|".join(misc) or "_"))
        lines += rows[first:stop] if first in tokens else []
        text, first = text + form + " " * spaced, stop
    kept = [line for line in comments if not re.match(r"#\s*(sent_id|text|tags)\s*=", line)]
    ours = [f"# sent_id = {name}", f"# text = {text.rstrip()}", *([] if universal else [_OWN_TAGS])]
    return [*kept, *ours, *("\t".join(row[1:]) for row in lines)]


def as_conllu(sentences: Sequence[ParsedSentence], heads: Iterable[Sequence[int]] | None = None) -> Iterator[str]:
    """Format each sentence as valid CoNLL-U. If `heads` are given, the sentence's own move to the MISC column."""
    universal = {tag for sentence in sentences for tag in sentence.tags} <= UNIVERSAL_TAGS | {"PUNCT"}
    names, trees = set[str](), [None] * len(sentences) if heads is None else heads
    for number, (sentence, predicted) in enumerate(zip(sentences, trees, strict=True), 1):
        name = re.sub(r"[\s/]+", "_", sentence_id(sentence)) or str(number)
        names.add(name := f"{name}-{number}" if name in names else name)
        yield "\n".join(_block(sentence, predicted, name, universal)) + "\n\n"


def write_trees(sentences: Sequence[ParsedSentence], heads: Iterable[Sequence[int]] | None, path: Path) -> None:
    """Write the sentences to `path` as CoNLL-U. `heads` is as for `as_conllu`."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(as_conllu(sentences, heads))
