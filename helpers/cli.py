"""The `bert-geometry` command: each subcommand's arguments, and a few lines that hand them to its subject's file."""

import argparse
import atexit
import gc
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from helpers import __version__
from helpers.cache.eviction import LIMIT_VARIABLE, cache_entries, clear, megabytes, size_limit
from helpers.paths import SCHEDULER_VARIABLE, cache_dir, user_path
from helpers.profiles import DEFAULT_MODEL, PROFILES
from helpers.runs.folders import carry_prose, made_with, output_dir
from helpers.runs.notebooks import find_notebooks
from helpers.runs.runner import NotebookError, run_notebooks

type _Add = Callable[..., object]  # a parser's `add_argument`

_ENCODING = "the files' encoding, such as cp1252 (default: detect it)"
_LANGUAGE = "the language whose rules split the text into sentences (default: en)"
_FORCE = "move outputs that you edited, or that are from other data, to a backup folder"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _layers(text: str) -> list[int]:
    numbers = text.replace(",", " ").split()
    if not numbers or not all(map(str.isdecimal, numbers)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of layers, such as 0,4,8")
    return list(map(int, numbers))


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**32 - 1}")
    return int(text)


def _table_arguments(add: _Add) -> None:
    add("--sentence-column", metavar="NAME", help="the table's column of text, if its name is unusual")
    add("--word-column", metavar="NAME", help="the table's column of words, if its name is unusual")
    add("--offsets-column", metavar="NAME", help="the table's column of offsets, written as START:END")
    add("--encoding", help=_ENCODING)
    add("--skip-malformed", action="store_true", help="leave out faulty rows and sentences, and say which")


def _run_arguments(add: _Add) -> None:
    add("--profile", choices=PROFILES, default="quick", help="default: quick")
    add("--model", default=DEFAULT_MODEL, help="a hub name or a folder")
    add("--name", help="keep this run apart, in outputs/NAME/")


def _figures_arguments(add: _Add) -> None:
    _run_arguments(add)
    add("--only", default="", metavar="NN[,NN]", help="run only the notebooks with these numbers")
    add("--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help="a notebook parameter")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers do the encoding")
    add("--force", action="store_true", help=f"also run notebooks that are up to date, and {_FORCE}")


def _figures(options: argparse.Namespace) -> None:
    notebooks = find_notebooks(options.only.replace(",", " ").split())
    if options.scheduler:
        os.environ[SCHEDULER_VARIABLE] = options.scheduler
    chosen = {name: getattr(options, name) for name in ("profile", "model", "force", "name")}
    run_notebooks(notebooks, settings=dict(options.set), **chosen)


def _report_arguments(add: _Add) -> None:
    _run_arguments(add)
    add("--force", action="store_true", help=_FORCE)


def _report(options: argparse.Namespace) -> None:
    from helpers.report.site import build_site

    folder = output_dir(options.profile, options.model, options.name)
    setting = (options.profile, options.model) if options.name is None else made_with(folder)
    if not setting:
        raise ValueError(f"{folder} holds no results. Run bert-geometry figures --name {options.name} first.")
    print(f"The report: {build_site(folder, *setting, force=options.force)}")


def _prose(options: argparse.Namespace) -> None:
    folder = output_dir(options.profile, options.model, options.name)
    copies = [source for source in find_notebooks() if (folder / "notebooks" / source.name).exists()]
    stale = [source.stem for source in copies if not carry_prose(source, folder)]
    print(f"{len(copies) - len(stale)} executed notebooks in {folder} have their source's Markdown.")
    if stale:
        print(f"These keep their old text until they run again, since their code has changed: {', '.join(stale)}.")


def _compare_arguments(add: _Add) -> None:
    add(
        "--model",
        action="extend",
        nargs="+",
        required=True,
        help="a hub name, NAME@REVISION, a folder, or a folder of checkpoints; give as many as you like",
    )
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for results; a rerun resumes there")
    add("--treebank", metavar="PATH", help="a file or folder of trees, or ptb, ewt or udt:de")
    add("--senses", "--uses", metavar="PATH", help="a table of a word's uses, with a column of senses or other labels")
    add(
        "--property",
        action="append",
        default=[],
        metavar="NAME",
        help="also probe pos, relation, a feature such as Number, or a column of the table",
    )
    add("--test-treebank", metavar="PATH", help="test on this, and only train on --treebank")
    add("--test-senses", "--test-uses", metavar="PATH", help="test on this, and only train on --senses")
    add("--only", action="append", default=[], metavar="TASK", help="run only this: syntax, senses or a property")
    add("--layers", type=_layers, metavar="N[,N]", help="default: all")
    add("--sentences", type=_positive, metavar="N", help="sample this many from the treebank (default: all)")
    add(
        "--normalise",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="read each layer as the next block does, in models such as GPT-2 (the default)",
    )
    add("--no-untrained", dest="untrained", action="store_false", help="skip the untrained control: twice as fast")
    add("--seeds", type=_positive, default=3, metavar="N", help="how often to fit the best layer's probe (default: 3)")
    add("--seed", type=_seed, default=0)
    add("--sense-column", metavar="NAME", help="the table's column of senses")
    add("--force", action="store_true", help=_FORCE)
    _table_arguments(add)


def _compare(options: argparse.Namespace) -> None:
    from helpers.tasks import Comparison, compare, tasks_for

    if not (options.treebank or options.senses):
        raise ValueError("Name your data with --treebank, --senses or both.")
    given = vars(options)
    files = {name: given[name] for name in ("treebank", "test_treebank", "senses", "test_senses")}
    columns = {name: value for name, value in given.items() if name.endswith("_column")}
    reading = {name: given[name] for name in ("encoding", "skip_malformed")}
    profile = replace(PROFILES["paper"], treebank_sentences=options.sentences)
    tasks = tasks_for(profile, **files, properties=options.property, columns=columns, **reading, seed=options.seed)
    wanted = {name.casefold() for name in options.only}
    if unknown := wanted - set(map(str.casefold, tasks)):
        raise ValueError(f"--only names {min(unknown)!r}, but the tasks are: {', '.join(tasks)}.")
    tasks = {name: task for name, task in tasks.items() if not wanted or name.casefold() in wanted}
    settings = {name: given[name] for name in ("out", "layers", "untrained", "normalise", "seeds", "force")}
    compare(options.model, tasks, **settings, notes={"reading": {"sentences": options.sentences} | columns | reading})
    results = Comparison(options.out)
    print(results.summary(), f"The tables, the figure, the predictions and the probes are in {options.out}.", sep="\n")
    if failed := dict.fromkeys(failure["model"] for failure in results.record["failures"]):
        raise ValueError(f"{', '.join(failed)} failed, as said above. The other results are written.")


def _change_arguments(add: _Add) -> None:
    add("paths", nargs="+", metavar="PATH", help="a table of uses or a folder of them; with --words, two corpora")
    add("--by", metavar="COLUMN", help="the table's column of periods, genres or other groups")
    add("--groups", nargs=2, metavar=("FIRST", "SECOND"), help="the two groups to compare, if there are more")
    add("--words", nargs="+", metavar="WORD", help="to find in the corpora: bank, bank,banks or a FILE.txt of such")
    add("--sentences", type=_positive, default=200, metavar="N", help="per word and corpus (default: 200)")
    add("--language", default="en", metavar="CODE", help=_LANGUAGE)
    add("--document", metavar="COLUMN", help="the table's column of documents, which the p-values then allow for")
    add("--independent", action="store_true", help="give p-values as if no two sentences came from one text")
    add("--model", default=DEFAULT_MODEL, help="a hub name, NAME@REVISION or a folder")
    add("--layer", type=_layers, metavar="N[,N]", help="default: the mean of the upper half")
    add("--out", type=user_path, metavar="FILE.csv", help="also write the table there")
    add("--force", action="store_true", help=_FORCE)
    add("--seed", type=_seed, default=0)
    _table_arguments(add)


def _change(options: argparse.Namespace) -> None:
    if (len(options.paths), bool(options.by), bool(options.words)) not in [(1, True, False), (2, False, True)]:
        raise ValueError("Give one table of uses and --by, or two corpora and --words.")
    if options.words and (options.word_column or options.offsets_column or options.document or options.groups):
        raise ValueError("--word-column, --offsets-column, --document and --groups are for a table of uses.")

    from helpers.corpora.uses import read_uses
    from helpers.tasks.change import corpus_uses, show_change

    def chosen(*names: str) -> dict[str, Any]:
        return {name: getattr(options, name) for name in names}

    if options.words:
        reading = chosen("seed", "encoding", "skip_malformed", "language") | {"column": options.sentence_column}
        uses = corpus_uses(options.paths, options.words, limit=options.sentences, **reading)
        options.by, options.groups = "corpus", options.paths
    else:
        reading = chosen("sentence_column", "word_column", "offsets_column", "encoding", "skip_malformed")
        uses = read_uses(options.paths[0], **reading)
    settings = chosen("by", "groups", "document", "independent", "layer", "seed", "force")
    show_change(options.model, uses, options.out, **settings)


def _parse_arguments(add: _Add) -> None:
    add("text", nargs="+", metavar="TEXT-OR-FILE", help="English sentences in quotes, or a file or folder of text")
    add("--out", type=user_path, metavar="FILE", help=".conllu, or a picture: .png, .svg, .pdf (default: print)")
    add("--probe", type=user_path, metavar="FILE.npz", help="a saved PolarProbe (default: BERT-base's, for English)")
    add("--model", help="a hub name or a folder (default: the probe's own)")
    add("--column", help="a table's text column")
    add("--language", default="en", metavar="CODE", help=_LANGUAGE)
    add("--encoding", help=_ENCODING)
    add("--force", action="store_true", help=_FORCE)


def _parse(options: argparse.Namespace) -> None:
    given = {name: value for name, value in vars(options).items() if name not in ("command", "text")}
    # Nearly all of a short parse is imports, whose objects the collector would search again and again, and at exit.
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        from helpers.tasks.parse import show_parse

        show_parse(" ".join(options.text), **given)
    finally:
        gc.set_threshold(*usual)


def _atlas_arguments(add: _Add) -> None:
    add("words", metavar="WORD", nargs="*", help="a word, a quoted phrase, or several forms")
    add("--corpus", default="nltk", metavar="PATH", help="a file or folder, 'wikipedia', or 'nltk' (default)")
    add("--model", default=DEFAULT_MODEL, help="a hub name or a folder")
    add("--out", type=Path, metavar="FILE.html", help="default: outputs/atlas/WORD.html")
    add("--column", help="a table's text column")
    add("--label", help="a table's column to colour by")
    add("--language", default="en", metavar="CODE", help=_LANGUAGE)
    add("--encoding", help=_ENCODING)
    add("--skip-malformed", action="store_true", help="leave out a table's faulty uses, and say which")
    add("--space", choices=("standardised", "raw"), default="standardised", help="default: standardised")
    add("--probe", type=Path, metavar="FILE.npz", help="a saved SemanticProbe to map through")
    add("--sentences", type=_positive, default=1000, metavar="N", help="at most this many (default: 1000)")
    add("--seed", type=_seed, default=0)
    add("--force", action="store_true", help=_FORCE)


def _atlas(options: argparse.Namespace) -> None:
    from helpers.atlas.command import make_atlas

    make_atlas(**{name: value for name, value in vars(options).items() if name != "command"})


def _data_arguments(add: _Add) -> None:
    add("--profile", choices=PROFILES, default="quick", help="default: quick")


def _data(options: argparse.Namespace) -> None:
    from helpers.corpora.download import DOWNLOADS, NLTK_CORPORA, downloaded, installed
    from helpers.corpora.penn import find_java

    for name in NLTK_CORPORA:
        print(f"{name}: {installed(name)}", flush=True)
    for name in DOWNLOADS if options.profile == "paper" else ():
        print(f"{name}: {downloaded(name)}", flush=True)
    print(f"Java: {find_java()}")


def _cache_arguments(add: _Add) -> None:
    add("--clear", metavar="NAME", help="delete one part of the cache, by its name in the list")


def _cache(options: argparse.Namespace) -> None:
    if options.clear is None:
        sizes = {name: megabytes(entries) for name, entries in cache_entries().items()}
        for name, size in [*sizes.items(), (f"in all, under {cache_dir()}", sum(sizes.values()))]:
            print(f"{size:10,.1f} MB  {name}")
        print(f"{size_limit() / 1e6:10,.1f} MB  is the limit for all but trained models; {LIMIT_VARIABLE} sets it")
    else:
        print(f"Freed {clear(options.clear):,.1f} MB.")


_COMMANDS = {
    "figures": (_figures_arguments, _figures, "run the notebooks and write outputs/"),
    "report": (_report_arguments, _report, "build a site from the executed notebooks"),
    "prose": (_run_arguments, _prose, "copy edited Markdown into the executed notebooks"),
    "parse": (_parse_arguments, _parse, "give sentences their parse trees, as CoNLL-U or a picture"),
    "compare": (_compare_arguments, _compare, "score every layer of some models on your data"),
    "change": (_change_arguments, _change, "score how far words' uses differ in two groups"),
    "atlas": (_atlas_arguments, _atlas, "map a word's meanings, as one HTML page"),
    "data": (_data_arguments, _data, "fetch the corpora that are missing"),
    "cache": (_cache_arguments, _cache, "list the cache's sizes, or clear a part"),
}


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="bert-geometry", description="Explore the geometry of BERT.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (add_arguments, run, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, allow_abbrev=False)
        add_arguments(command.add_argument)
        command.set_defaults(command=run)
    return parser


def _as_flags(advice: str, options: argparse.Namespace) -> str:
    """The package's advice names keywords, such as `word_column=`. Where the command has that flag, name the flag."""

    def flag(found: re.Match[str]) -> str:
        return f"--{found[1].replace('_', '-')}" if found[1] in vars(options) else found[0]

    return re.sub(r"\b(\w+_column|skip_malformed|groups|encoding)=(?:True)?", flag, advice)


def _one_line(message: Warning | str, *_place: object, **_more: object) -> str:
    return f"bert-geometry: warning: {' '.join(str(message).split())}\n"


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    usual, warnings.formatwarning = warnings.formatwarning, _one_line
    try:
        options.command(options)
    except (NotebookError, ImportError, MemoryError, OSError, ValueError) as error:
        cause = " ".join(str(error).split())
        print("bert-geometry:", _as_flags(cause, options), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("bert-geometry: interrupted. Finished work is in the cache.", file=sys.stderr)
        return 130
    finally:
        warnings.formatwarning = usual
    return 0


if __name__ == "__main__":  # for the report's environment, in which the package is not installed
    sys.exit(main())
