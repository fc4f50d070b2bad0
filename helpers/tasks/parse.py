"""Labelled parse trees for any sentences, from a trained probe: `parse`, and the command of that name."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import batched
from pathlib import Path
from typing import Any

from helpers.cache import fingerprint
from helpers.corpora.conll import as_conllu, write_trees
from helpers.corpora.text import language_code, paragraphs, read_text, split_sentences
from helpers.models import Encoder, normalised
from helpers.outputs import Outputs
from helpers.paths import user_path
from helpers.probes.base import Probe
from helpers.probes.polar import PolarProbe
from helpers.probes.shipped import shipped_parser, treebank_words
from helpers.probes.structural import by_sentence, check_lengths
from helpers.progress import progress
from helpers.sentences import ParsedSentence, Written, as_word_lists, as_written
from helpers.tasks.base import MOST_UNKNOWN, Text, embed_text, mixed

PICTURES = (".png", ".svg", ".pdf")
MOST_DRAWN = 20, 80  # sentences in a picture, and words in each
_AT_ONCE = 500  # sentences, so that memory stays flat
_HOW_TO_FIT = (
    'Fit one with `SyntaxTask(treebank).run(encoder, layer=N, task="directions", joint=True)`, save its `.probe`, '
    "and pass it as --probe (in Python, probe=)."
)
# A mistyped path must not be parsed: anything with a known suffix, or one word with a slash or any suffix.
_FILE_NAME = re.compile(r"(?i).*\.(txt|text|md|[ct]sv|jsonl?|xlsx?|parquet|conllu|docx?|pdf|gz)|\S*([/\\]\S*|\.\w+)|-")


def _split(text: str, language: str = "en") -> list[str]:
    return [sentence for part in paragraphs(text.splitlines()) for sentence in split_sentences(part, language)]


def _checked_words(sentences: str | Iterable[str | Sequence[str]]) -> list[Written]:
    if isinstance(sentences, Path):
        raise TypeError("parse takes the text itself. Read the file first, or run `bert-geometry parse FILE`.")
    given = _split(sentences) if isinstance(sentences, str) else list(sentences)
    words = as_word_lists(treebank_words(each) if isinstance(each, str) else each for each in given)
    for index, own in enumerate(words):
        if not own or not all(map(str.strip, own)):
            raise ValueError(f"Sentence {index}, counted from 0, {'has a blank word' if own else 'has no words'}.")
    is_flat = not isinstance(sentences, str) and all(isinstance(each, str) for each in given)
    if is_flat and len(words) > 1 and all(len(own) == 1 for own in words):
        raise ValueError("Each of these sentences is one word. For the words of one sentence, pass [words].")
    check_lengths(words)
    return list(map(as_written, words))


@lru_cache(maxsize=1)
def _own_encoder(model: str, revision: str) -> Encoder:
    """Load the model once, and keep it. A model on the hub is loaded at the commit that the probe was fitted on."""
    return Encoder(model, revision=revision if re.fullmatch("[0-9a-f]{40}", revision) else None)


def _parser(probe: PolarProbe | str | Path | None, encoder: Any) -> tuple[PolarProbe, Any]:
    """The probe, and an encoder whose vectors it can read."""
    found = Probe.load(user_path(probe)) if isinstance(probe, str | Path) else probe or shipped_parser()
    if not isinstance(found, PolarProbe):
        raise ValueError(f"A {type(found).__name__} names no relations, so it cannot parse. {_HOW_TO_FIT}")
    if not hasattr(found, "revision_"):
        raise ValueError(f"The probe does not say which model and layer it reads. {_HOW_TO_FIT}")
    encoder = encoder or _own_encoder(found.model_, found.revision_.partition("+")[0])
    if found.revision_.endswith("+normalised"):
        encoder = normalised(encoder)
    try:
        found.check_encoder(encoder)
    except ValueError as error:
        raise ValueError(f"{error} That model needs a probe of its own. {_HOW_TO_FIT}") from None
    return found, encoder


def parse(
    sentences: str | Iterable[str | Sequence[str]],
    *,
    probe: PolarProbe | str | Path | None = None,
    encoder: Encoder | None = None,
) -> list[ParsedSentence]:
    """Parse sentences: give each word its head and its relation. The default parser reads English, and comes trained.

    Parameters
    ----------
    sentences : list or str
        Each sentence is a list of words, or a string, which is split as UD English-EWT splits its words. A single
        string is a text, and is first split into sentences.
    probe : PolarProbe or path, optional
        A probe that `SyntaxTask` fitted. The default comes with the package, and reads BERT-base.
    encoder : Encoder, optional
        By default, the model that the probe was fitted on is loaded once and kept.

    Returns
    -------
    list of ParsedSentence
        The probe does not predict parts of speech, so each tag is "PUNCT" or "_".

    Examples
    --------
    >>> (tree,) = parse("She doesn't like olives.")
    >>> tree.words, tree.heads
    (['She', 'does', "n't", 'like', 'olives', '.'], [4, 4, 4, 0, 4, 4])
    >>> tree.relations
    ['nsubj', 'aux', 'advmod', 'root', 'obj', 'punct']
    """
    words, parsed = _checked_words(sentences), []
    probe, encoder = _parser(probe, encoder)
    if isinstance(encoder, Encoder) and (share := encoder.unknown_share(words)) > MOST_UNKNOWN:
        raise ValueError(f"{encoder.name} reads {share:.0%} of these words as unknown, so it cannot parse them.")
    parts = list(batched(words, _AT_ONCE))
    for part in progress(parts, "Parsing", unit="part", disable=len(parts) < 2):
        vectors = mixed(embed_text(encoder, Text("the sentences", part), probe.layers_.tolist(), probe.pooling_))
        for own, cloud in zip(part, by_sentence(vectors, part), strict=True):
            heads, relations = probe.parse(cloud, own)
            tags = ["PUNCT" if relation == "punct" else "_" for relation in relations]
            parsed.append(ParsedSentence(own, heads, relations, tags, document=""))
    return parsed


def _read(source: str, language: str, **reading: Any) -> list[Written]:
    if os.path.lexists(user_path(source)) and source.strip(". "):
        sentences = list(read_text(source, language=language, **reading))
    elif _FILE_NAME.fullmatch(source) or any(reading.values()):
        raise FileNotFoundError(f"There is no file or folder {source}.")
    else:
        sentences = _split(source, language_code(language))
    if not (words := list(filter(None, map(treebank_words, sentences)))):
        raise ValueError("There is no sentence to parse.")
    return _checked_words(words)


def show_parse(
    source: str, *, out: Path | None, probe: Path | None, model: str | None, force: bool, **reading: Any
) -> None:
    """Run `bert-geometry parse`: print the trees of a text or a file as CoNLL-U, or write them to `out`."""
    kind = out.suffix.lower() if out else ".conllu"
    if kind not in (".conllu", *PICTURES):
        raise ValueError(f"--out must end in .conllu or, for a picture, in one of {', '.join(PICTURES)}.")
    if probe is None and language_code(reading["language"]) != "en":
        raise ValueError(f"The parser that comes with the package reads only English. {_HOW_TO_FIT}")
    words = _read(source, **reading)
    if kind in PICTURES and (len(words) > MOST_DRAWN[0] or max(map(len, words)) > MOST_DRAWN[1]):
        limit = "A picture holds at most {} sentences of up to {} words".format(*MOST_DRAWN)
        raise ValueError(f"{limit}. For more, end --out in .conllu.")
    parser, encoder = _parser(probe, model and Encoder(model))
    if out is None:
        sys.stdout.buffer.writelines(block.encode() for block in as_conllu(parse(words, probe=parser, encoder=encoder)))
        return
    texts = fingerprint([own.text for own in words])
    study = {"text": texts, "model": encoder.revision, "probe": fingerprint(parser.matrix_)}
    outputs = Outputs(out.parent, out.name, study, [out], force=force)
    parsed = parse(words, probe=parser, encoder=encoder)
    with outputs.writing(out) as path:
        if kind in PICTURES:
            from helpers.plots.theme import use_theme
            from helpers.plots.trees import plot_parse

            use_theme()
            plot_parse(parsed).savefig(path, format=kind[1:], dpi=150)
        else:
            write_trees(parsed, None, path)
    print(f"Wrote {len(parsed):,} {'tree' if len(parsed) == 1 else 'trees'} to {out}")
