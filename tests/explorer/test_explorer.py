"""The tree explorer's stored sentences, and its page in a real browser."""

import json

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from helpers import Encoder, ParsedSentence
from helpers.explorer import STORED, _typed, describe, explorer_page
from helpers.sentences import Written, word_spans

SENTENCES = json.loads(STORED.read_bytes())["sentences"]
ODD = "</script><img src=x> {{DATA}}"


def table(layer):
    """[word, word]: the squared distances below the diagonal."""
    return np.array([np.pad(row, (0, len(layer["squared"]) - len(row))) for row in layer["squared"]])


def test_each_stored_guess_is_a_shortest_tree():
    assert len(SENTENCES) == 20
    for layer in (layer for sentence in SENTENCES for layer in sentence["layers"]):
        squared = table(layer)
        length = sum((squared + squared.T)[word, head] for word, head in enumerate(layer["guess"]) if head >= 0)
        assert length == pytest.approx(minimum_spanning_tree(squared).sum(), abs=0.02)


def test_the_stored_sentences_come_from_the_probes_that_ship():
    stored = SENTENCES[0]
    words, tree = stored["words"], stored["trees"]["leaves"]
    heads = [head + 1 for head in tree["heads"]]
    written = Written([*words, "."], stored["text"], word_spans(stored["text"]))
    tags = ["_"] * len(words) + ["PUNCT"]
    again = describe(ParsedSentence(written, [*heads, 1], [*tree["relations"], "punct"], tags, ""), Encoder())
    for new, old in zip(again["layers"], stored["layers"], strict=True):
        np.testing.assert_allclose(table(new), table(old), atol=0.15, rtol=0.05)  # wide enough for bfloat16


def test_two_typed_sentences_are_not_drawn_as_one_tree():
    with pytest.raises(ValueError, match="one sentence at a time"):
        _typed("I like cats. You like dogs.", Encoder())


def planted():
    """A phrase whose points have the shape of the tree with a link in layer 7, and of a chain below."""
    links, chain = [[], [1], [3, 2], [2, 1, 1]], [[], [1], [2, 1], [3, 2, 1]]
    plane = [[0, 0], [1, 0], [2, 1], [2, 0]]
    layers = [{"plane": plane[::-1], "squared": chain, "guess": [-1, 0, 1, 2]}] * 7
    layers += [{"plane": plane, "squared": links, "guess": [-1, 0, 3, 1]}] * 6
    trees = {
        "links": {"heads": [-1, 0, 3, 1], "relations": ["root", "prep", "det", "pobj"], "meanings": list("abcd")},
        "leaves": {"heads": [-1, 3, 3, 0], "relations": ["root", "case", "det", "obl"], "meanings": list("efgh")},
    }
    return {"text": ODD, "words": ["sank", "in", "a", "storm"], "typed": True, "trees": trees, "layers": layers}


def test_the_page_follows_the_layer_the_switch_and_the_pointer(browser, tmp_path):
    def one(selector):
        return browser.find_element("css selector", selector)

    def view(expression):
        return browser.execute_script(f"const {{ view }} = document.querySelector('main'); return {expression}")

    (tmp_path / "trees.html").write_text(explorer_page([planted()]), "utf-8")
    browser.get((tmp_path / "trees.html").as_uri())
    assert one("option").text == ODD and "3 of the 3 edges of the parser's tree" in one(".score").text
    before, dotted = view("view.map.places"), "view.lines.filter(line => line.dash).map(line => [line.from, line.to])"
    assert view(dotted) == []
    one("[value=leaves]").click()
    assert view(dotted) == [[1, 0]] and "look too close" in one(".lesson").text
    assert "2 of the 3" in one(".score").text and np.allclose(view("view.map.places"), before)

    ActionChains(browser).move_to_element(one(".word:nth-child(2)")).perform()
    assert one(".reading").text.startswith("in has the head “storm” (1.00). Its relation is case: f.")
    assert [text.text for text in browser.find_elements("css selector", ".arcs g:first-of-type text")] == [
        "sank",
        "2",
        "1.0",
    ]
    one(".layer").send_keys(Keys.LEFT)
    assert "1 of the 3" in one(".score").text and not np.allclose(view("view.map.places"), before)

    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    one(".svg").click()
    (picture,) = WebDriverWait(browser, 30, 0.05).until(
        lambda _: [f for f in tmp_path.glob("*.svg") if f.stat().st_size]
    )
    assert "Layer: 6. Prepositions: under the noun" in picture.read_text("utf-8")

    phone = {"width": 340, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    every = """view.data.sentences.flatMap((one, sentence) => one.layers.map((_, layer) => {
        view.set({ sentence, layer });
        return view.map.names.filter(name => !name.box).length }))"""
    assert sum(view(every)) == 0 and view("document.documentElement.scrollWidth") == 340  # no word goes unwritten
    assert browser.get_log("browser") == [] and not browser.find_elements("css selector", "img")
