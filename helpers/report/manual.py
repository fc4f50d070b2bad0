"""The project's own documents, as pages of the site: the README, docs/, the changelog and the Python reference.

The reference is read from the source code. Sphinx's autodoc would import it, and the report's environment has no torch.
"""

import ast
import posixpath
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml  # type: ignore[import-untyped, unused-ignore]
from sphinx.ext.napoleon import Config, NumpyDocstring

from helpers import _HOMES

TITLE = "The geometry of BERT"

_PACKAGE = Path(__file__).parents[1]
# A wheel holds a copy of the documents, laid out as they are in a checkout.
_ROOT = _PACKAGE / "manual" if (_PACKAGE / "manual").is_dir() else _PACKAGE.parent
_IN_ORDER = ["README.md", "docs/tutorial.md", "docs/recipes.md", "docs/reference.md", "docs/reference/index.rst"]
_IN_ORDER += ["docs/methods.md", "docs/formats.md", "docs/architecture.md", "data/README.md", "CHANGELOG.md"]
_FENCE_OR_LINK = re.compile(r"(?ms)^```.*?^```|(!?)\[([^\[\]]+)\]\(([^):#\s]+)(#[^)\s]*)?\)")
# Types stay text, or an axis such as `dim` would link to any attribute of that name.
_NUMPY_STYLE: Any = Config(
    napoleon_use_param=False, napoleon_use_rtype=False, napoleon_custom_sections=[("Attributes", "params_style")]
)


@cache
def citation() -> dict[str, Any]:
    """The fields of CITATION.cff. Its `repository-code`, if it has one, is the repository's address."""
    return yaml.safe_load((_ROOT / "CITATION.cff").read_text("utf-8"))


@cache
def documents() -> dict[str, Path]:
    """Each document by its path in the project, in reading order."""
    return {path.relative_to(_ROOT).as_posix(): path for pattern in _IN_ORDER for path in sorted(_ROOT.glob(pattern))}


def relink(markdown: str, site: Path, *, folder: str = "notebooks") -> str:
    """Make the relative links of a text from the project's `folder` lead to the same things on the site.

    A file that the site lacks is linked to in the repository, or only named while that has no address.
    """

    def moved(link: re.Match[str]) -> str:
        is_image, text, address, anchor = link.groups("")
        file = posixpath.normpath(posixpath.join(folder, address))
        if not address or (folder == "notebooks" and not re.match(r"\.\./|\w+\.ipynb$", address)):
            return link[0]  # code, or a file that is no part of the project
        if file in documents():
            return f"[{text}](/{file}{anchor})"
        if re.fullmatch(r"notebooks/\w+\.ipynb", file) and (folder == "notebooks" or (site / file).is_file()):
            return f"[{text}](/{file.removeprefix('notebooks/')})"  # JupyterLab's anchors differ from the site's
        if is_image:
            return ""
        if (atlas := file.removeprefix("outputs/paper/")).startswith("atlas/") and (site / atlas).is_file():
            return f'<a href="{posixpath.relpath(atlas, "." if folder == "notebooks" else folder)}{anchor}">{text}</a>'
        if repository := citation().get("repository-code"):
            return f"[{text}]({repository.rstrip('/')}/blob/HEAD/{file}{anchor})"
        return f"`{file}`" if text.strip("`") == file else f"{text} (`{file}`)"

    return _FENCE_OR_LINK.sub(moved, markdown)


@cache
def _parsed(module: str) -> ast.Module:
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    return ast.parse((path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes())


def _definition(module: str, name: str) -> tuple[str, Any]:
    """The module that defines a name, and its function or class there. That is None for a constant or a library's."""
    for node in _parsed(module).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
            return module, node
        if isinstance(node, ast.ImportFrom) and (home := node.module or "").startswith("helpers."):
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    return _definition(home, alias.name)
    return module, None


def _methods(module: str, kind: ast.ClassDef) -> Iterator[ast.FunctionDef]:
    """A class's own methods, and then those that it inherits within the package."""
    yield from (node for node in kind.body if isinstance(node, ast.FunctionDef))
    for home, base in (_definition(module, ast.unparse(base)) for base in kind.bases):
        yield from _methods(home, base) if base else ()


def _entry(directive: str, name: str, function: Any, docstring: str | None) -> str:
    parameters = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(function.args)) if function else ""
    heading = f".. py:{directive}:: {name}" + f"({parameters})" * bool(function and directive != "property")
    return f"{heading}\n\n{indent(str(NumpyDocstring(docstring or '', _NUMPY_STYLE)), '   ')}\n\n"


def _described(module: str, node: Any) -> str:
    if isinstance(node, ast.FunctionDef):
        return _entry("function", node.name, node, ast.get_docstring(node))
    methods = list(_methods(module, node))
    made_by = next((method for method in methods if method.name == "__init__"), None)
    text = _entry("class", node.name, made_by, ast.get_docstring(node))
    for name in dict.fromkeys(method.name for method in methods if not method.name.startswith("_")):
        versions = [method for method in methods if method.name == name]
        is_property = any("property" in ast.unparse(decorator) for decorator in versions[0].decorator_list)
        docstring = next(filter(None, map(ast.get_docstring, versions)), None)
        text += indent(_entry("property" if is_property else "method", name, versions[0], docstring), "   ")
    return text


def _reference(package: str) -> str:
    """A package's page, in reStructuredText; or nothing, if it has no public names."""
    tree = _parsed(package)
    exported = [node.value for node in tree.body if isinstance(node, ast.Assign) and "__all__" in ast.dump(node)]
    if not exported:
        return ""
    text = f"{package}\n{'=' * len(package)}\n\n.. py:module:: {package}\n\n{ast.get_docstring(tree)}\n\n"
    for name, home in (
        _HOMES if package == "helpers" else dict.fromkeys(ast.literal_eval(exported[0]), package)
    ).items():
        module, node = _definition(home, name)
        if home not in (package, module):  # the top level offers it too, and its own package describes it
            text += f"`{name}` is :py:obj:`{home}.{name}`.\n\n"
        elif node:
            text += _described(module, node)
    return text


def write_manual(sources: Path, site: Path) -> None:
    """Add the documents and the Python reference to Sphinx's `sources`."""
    for file, path in documents().items():
        (sources / file).parent.mkdir(parents=True, exist_ok=True)
        text = relink(path.read_text("utf-8"), site, folder=posixpath.dirname(file) or ".")
        (sources / file).write_text(text, encoding="utf-8")
    for package in ["helpers", *(f"helpers.{path.parent.name}" for path in _PACKAGE.glob("*/__init__.py"))]:
        if page := _reference(package):
            (sources / "docs" / "reference" / f"{package}.rst").write_text(page, encoding="utf-8")
