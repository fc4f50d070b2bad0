"""The `bert-geometry` command."""

import argparse
import ast
import sys
from collections.abc import Sequence
from typing import Any

from helpers.profiles import DEFAULT_MODEL, PROFILES
from helpers.report.runner import NotebookError, find_notebooks, run_notebooks


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    try:
        return name, ast.literal_eval(value)
    except (SyntaxError, ValueError):
        return name, value


def _figures(options: argparse.Namespace) -> None:
    notebooks = find_notebooks(options.only.replace(",", " ").split())
    settings = dict(options.set)
    run_notebooks(notebooks, profile=options.profile, model=options.model, settings=settings, force=options.force)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bert-geometry", description="Explore the geometry of BERT.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    figures = commands.add_parser("figures", help="run the notebooks and write outputs/", allow_abbrev=False)
    figures.add_argument("--profile", choices=PROFILES, default="quick", help="default: quick")
    figures.add_argument("--model", default=DEFAULT_MODEL, help="a hub name or a folder")
    figures.add_argument("--only", default="", metavar="NN[,NN]", help="the notebooks' numbers")
    figures.add_argument("--force", action="store_true", help="run those that are up to date too")
    figures.add_argument(
        "--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help="a notebook parameter"
    )
    figures.set_defaults(command=_figures)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.command(options)
    except (NotebookError, OSError, ValueError) as error:
        print("bert-geometry:", " ".join(str(error).split()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("bert-geometry: interrupted. Finished work is in the cache.", file=sys.stderr)
        return 130
    return 0
