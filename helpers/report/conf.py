"""Sphinx's settings for the site."""

import html
from typing import Any

from docutils.nodes import SkipNode  # type: ignore[import-untyped, unused-ignore]
from pygments.lexers import TextLexer  # type: ignore[import-untyped, unused-ignore]

from helpers.report.manual import TITLE, citation

project = html_title = TITLE
extensions = ["myst_nb", "sphinx_copybutton"]
nb_execution_mode = "off"
nb_render_markdown_format = "myst"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
smartquotes = False
copybutton_selector = ":not(.output) > div.highlight pre"

html_theme = "sphinx_book_theme"
html_theme_options = {
    "use_download_button": False,
    "use_fullscreen_button": False,
    "footer_content_items": [],
    "navbar_persistent": [],
}
if _address := citation().get("repository-code"):
    html_theme_options["icon_links"] = [{"name": "Source code", "url": _address, "icon": "fa-solid fa-code"}]
html_context = {"default_mode": "auto"}
html_math_renderer = "katex"  # Sphinx's default fetches MathJax from the network
html_static_path = ["static"]
html_css_files = ["katex/katex.min.css", "site.css"]
html_js_files = [(script, {"defer": "defer"}) for script in ("katex/katex.min.js", "site.js")]
html_copy_source = html_use_index = html_domain_indices = False

# For the Python reference.
default_role = "code"
add_module_names = False
maximum_signature_line_length = 80
toc_object_entries_show_parents = "hide"


def _write_tex(translator: Any, node: Any) -> None:
    """Leave a formula's TeX in the page, for site.js to draw."""
    tag = "div" if node.tagname == "math_block" else "span"
    translator.body.append(f'<{tag} class="tex">{html.escape(node.astext())}</{tag}>')
    raise SkipNode


def setup(app: Any) -> None:
    app.add_html_math_renderer("katex", (_write_tex, None), (_write_tex, None))
    app.add_lexer("csv", TextLexer)
