"""The page in a real browser. Its atlas is planted, so that every answer is known."""

import csv
import html
import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from defusedxml import ElementTree
from PIL import Image
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait
from sklearn.metrics import adjusted_mutual_info_score

from helpers.atlas import Atlas, save_page
from helpers.atlas.build import View
from helpers.atlas.command import GALLERY_SENTENCES, GALLERY_WORDS
from helpers.sentences import find_word

ODD = "😀 <b>Bold</b> & $x$ </script><img src=x onerror=alert(1)> {{DATA}} made the bank odd."
LONG = "The bank was " + "very " * 150 + "steep, don’t you think?"
NOTES = ["=1+1", "-x", "-5", 'é, "a"\nb', "'@a", ""]
RIVER, MONEY = list(range(70)), list(range(70, 100))
LABELS = ["river"] * 65 + ["<i>money</i>"] * 35


def view(points, clusters):
    rows = [(layer, c, (found == c).sum()) for layer, found in enumerate(clusters) for c in np.unique(found)]
    summary = pd.DataFrame(rows, columns=["layer", "cluster", "size"])
    names = summary.cluster.map(dict(enumerate(["muddy", "dollars", "third"])))
    summary = summary.assign(terms=names, central=[[0]] * len(rows))
    neighbours = (np.arange(100)[:, None] + [3, 1, 2]) % 100
    return View(points, np.array(clusters), summary, np.array([neighbours] * 2), "UMAP")


@pytest.fixture(scope="module")
def atlas():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], [70, 30])
    texts = [LONG, *(f"The muddy bank of river {n}." for n in RIVER[1:]), *(f"A bank lent {n} dollars." for n in MONEY)]
    uses = pd.DataFrame({"sentence": [*texts[:-1], ODD], "label": LABELS, "note": (NOTES * 17)[:100]})
    uses = uses.assign(start=uses.sentence.str.find("bank"), stop=uses.sentence.str.find("bank") + 4)
    across, along = (rng.normal(scale=0.05, size=(100, 2)) + np.outer(groups - 0.5, way) for way in np.eye(2))
    points, mixed = np.array([along, across]), np.arange(100) % 2
    views = {
        (space, grain): view(points * sign, [mixed, last])
        for space, sign in [("standardised", 1), ("raw", -1)]
        for grain, last in [("broad", groups), ("fine", np.repeat([0, 2, 1], [40, 30, 30]))]
    }
    return Atlas("<b>bank", "a model", "0", uses, [0, 1], views, "standardised", "broad", ("Sampled <i>some.",))


@pytest.fixture(scope="module")
def files(atlas, tmp_path_factory):
    return save_page(atlas, tmp_path_factory.mktemp("atlas") / "bank.html", corpus="<b>mine")


class Page:
    def __init__(self, browser):
        self.browser = browser

    def until(self, condition):
        return WebDriverWait(self.browser, 30, 0.05).until(lambda _: condition())

    def open(self, address):
        self.browser.get("about:blank")
        self.browser.get(address)
        self.until(lambda: self.all(".count"))

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        return self.all(selector)[0]

    def click(self, selector, text):
        next(found for found in self.all(selector) if text in found.text).click()

    def listed(self, name="uses"):
        while self.all(".more:not([hidden])"):
            self.browser.execute_script("document.querySelector('.more').click()")
        return self.browser.execute_script(
            f"return [...document.querySelectorAll('.{name} li')].map(e => +e.dataset.row)"
        )

    def places(self):
        """Where the dots are in the window, once the next frame is drawn."""
        script = "requestAnimationFrame(() => arguments[0](document.querySelector('#atlas').view.map.places))"
        box = self.one("canvas").rect
        return np.array(self.browser.execute_async_script(script)) + np.array([box["x"], box["y"]])

    def painted(self):
        self.places()
        return self.browser.execute_script("""const canvas = document.querySelector('canvas');
            return canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)""")

    def save(self, button, folder):
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
        self.one(button).click()
        suffix = {".export": ".csv", ".page": ".html"}.get(button, button)
        return self.until(lambda: [file for file in folder.glob(f"*{suffix}") if file.stat().st_size])[0]

    def touch(self, *steps):
        """Each step has the fingers' places. They lift at the end."""
        kinds = ["touchStart"] + ["touchMove"] * (len(steps) - 1) + ["touchEnd"]
        for kind, step in zip(kinds, [*steps, []], strict=True):
            fingers = [{"x": float(x), "y": float(y), "id": number} for number, (x, y) in enumerate(step)]
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    def trace(self, *spots, press=True):
        actions = ActionBuilder(self.browser, duration=0)
        for index, (x, y) in enumerate(spots):
            actions.pointer_action.move_to_location(round(x), round(y))
            if press and not index:
                actions.pointer_action.pointer_down()
        if press:
            actions.pointer_action.pointer_up()
        actions.perform()


@pytest.fixture(scope="module")
def chrome(open_browser):
    with open_browser() as browser:
        yield browser


@pytest.fixture
def page(chrome, files):
    page = Page(chrome)
    page.open(files[0].as_uri())
    yield page
    assert chrome.get_log("browser") == [] and not page.all("b, i, img")
    assert requests(chrome) == {files[0].as_uri()}


def requests(chrome):
    events = [json.loads(entry["message"])["message"] for entry in chrome.get_log("performance")]
    urls = {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}
    return {url for url in urls if not url.startswith(("data:", "chrome:", "blob:"))}


def test_it_opens_coloured_by_label_with_every_sentence_whole(page):
    assert page.one("[name=colour][aria-pressed=true]").text == "Label" and "<i>money</i>" in page.one(".legend").text
    assert page.listed() == RIVER + MONEY and page.painted() and "Sampled <i>some." in page.one("header").text
    sentences = page.all(".uses .sentence")
    assert (sentences[0].text, sentences[-1].text, page.all(".uses mark")[-1].text) == (LONG, ODD, "bank")
    boxes = [name.rect for name in page.all(".name") if name.is_displayed()]
    sides = [("x", "width"), ("y", "height")]
    assert len(boxes) >= 2
    for a, b in combinations(boxes, 2):
        assert any(p[at] + p[size] <= q[at] for p, q in [(a, b), (b, a)] for at, size in sides)


def test_a_selection_outlasts_the_layer_and_is_in_the_address(page):
    page.click(".name.cluster", "dollars")
    assert page.listed() == MONEY
    before = page.places()
    page.one(".layer").send_keys(Keys.LEFT)
    page.click("[name=space]", "Raw")
    page.open(page.browser.current_url)
    assert page.listed() == MONEY and page.one(".count").text == "30 of 100" and not np.allclose(page.places(), before)

    for _ in range(2):
        page.browser.back()  # the reload, and the blank page before it
    page.browser.back()
    page.until(lambda: page.all("[value=standardised][aria-pressed=true]"))
    assert page.one(".layer").get_property("value") == "0"
    page.browser.back()
    page.until(lambda: page.one(".layer").get_property("value") == "1")
    np.testing.assert_allclose(page.places(), before)
    page.one(".chip").click()
    assert page.listed() == RIVER + MONEY


def test_an_address_that_makes_no_sense_opens_the_whole_map(page, files):
    page.open(
        f"{files[0].as_uri()}#layer=9&space=x&point=500&view=a&select=cluster.raw.fine.7.0*label.9*term.x*constructor.0"
    )
    assert len(page.listed()) == 100 and page.painted()


def test_drawing_round_points_selects_them(page):
    low, high = page.places()[MONEY].min(axis=0) - 6, page.places()[MONEY].max(axis=0) + 6
    page.one(".lasso").click()
    page.trace(low, (high[0], low[1]), high, (low[0], high[1]))
    assert page.listed() == MONEY
    page.open(page.browser.current_url)
    assert page.listed() == MONEY


def test_a_search_lists_its_matches_and_only_they_take_the_hover(page):
    page.one(".search").send_keys("DON'T  you")
    assert page.listed() == [0] and page.one(".hit").text == "don’t you"
    places = page.places()
    nearest = np.linalg.norm(places[1:] - places[0], axis=1).argmin() + 1
    page.trace(places[0] + 8 * np.sign(places[nearest] - places[0]), press=False)
    assert page.one(".tip .sentence").text == LONG
    page.trace(places[MONEY[0]], press=False)
    assert not page.one(".tip").is_displayed()
    page.one(".search").send_keys(" (")
    assert page.listed() == [] and not page.one(".export").is_enabled()


def test_the_search_finds_what_the_command_finds(page):
    texts = ["A mine, a sea mine, a miner.", "_bank_ bank's bank_rate", "It doesn’t bank\xading", "İş Işık, 3.5 or 3"]
    texts += ["은행에서 은행나무", "我去银行取钱。", "ฉันไปที่นี่", "😀 The U.S. Straße", "काम कामना"]
    queries = ["a mine", "mine", "bank", "does", "doesn't", "banking", "iş", "ışık", "3", "은행", "银行", "ที่", "u.s."]
    queries += ["STRASSE", "काम", "("]
    source = (Path(__file__).parents[2] / "helpers/atlas/search.js").read_text("utf-8")
    script = source + "return arguments[0].map(q => arguments[1].map(t => searcher(q, new Map())(t).length))"
    expected = [[len(find_word(query, text, whole=True)) for text in texts] for query in queries]
    assert page.browser.execute_script(script, queries, texts) == expected
    page.one(".search").send_keys("dollar")
    assert page.listed() == []
    page.one(".search").send_keys("*")
    assert page.listed() == MONEY[:-1]


def test_a_picture_and_a_copy_keep_the_map_as_it_was_arranged(page, tmp_path):
    page.click("[name=space]", "Raw")
    page.click(".name.cluster", "dollars")
    page.one(".zoom-out").click()
    places = page.places() - [page.one("canvas").rect[axis] for axis in "xy"]
    svg = ElementTree.parse(page.save(".svg", tmp_path))
    words = " ".join(text.text for text in svg.iterfind(".//{*}text"))
    assert all(part in words for part in ["muddy", "<i>money</i> (35)", "Layer: 1. Space: raw. Clusters: broad"])
    dots = [[float(dot.get("cx")), float(dot.get("cy"))] for dot in svg.iterfind("{*}svg/{*}circle")]
    np.testing.assert_allclose(dots, places, atol=0.01)
    with Image.open(page.save(".png", tmp_path)) as png:
        red, _, blue, _ = png.getpixel(
            tuple(np.add(places[MONEY].mean(axis=0), [0, 43]) * png.width / float(svg.getroot().get("width")))
        )
    assert red > blue + 80  # the orange of the selection

    before = page.places()
    assert requests(page.browser) == {page.browser.current_url.partition("#")[0]}
    original = page.browser.current_url
    page.open(page.save(".page", tmp_path).as_uri())
    assert page.listed() == MONEY
    np.testing.assert_allclose(page.places(), before)
    page.one(".chip").click()
    page.open(page.browser.current_url)
    assert page.listed() == RIVER + MONEY and len(requests(page.browser)) == 1
    page.open(original)


def test_numbers_are_ordered_on_a_scale_under_their_column_s_name(chrome, atlas, tmp_path):
    years = [["2000", "900", "1000", "1990"][row % 4] for row in range(100)]
    dated = replace(atlas, uses=atlas.uses.assign(label=years, year=years))
    page = Page(chrome)
    page.open(save_page(dated, tmp_path / "years.html", corpus="")[0].as_uri())
    assert [text.text for text in page.all(".legend :is(strong, .text)")] == ["year", "900", "1000", "1990", "2000"]
    colours = [swatch.value_of_css_property("background-color")[5:-1] for swatch in page.all(".legend .swatch")]
    steps = np.linalg.norm(np.diff([list(map(float, colour.split(","))) for colour in colours], axis=0), axis=1)
    assert steps[1] > steps[0] > steps[2] > 0 and len(requests(chrome)) == 1


def test_a_point_shows_its_neighbours_by_mouse_and_by_keyboard(page):
    top = page.places()[:, 0].argmax()
    page.trace(page.places()[top])
    assert page.listed("neighbours") == [(top + step) % 100 for step in (3, 1, 2)]
    page.one("canvas").send_keys(Keys.LEFT)
    moved = (page.listed("neighbours")[1] - 1) % 100
    assert page.places()[moved, 0] < page.places()[top, 0]
    page.one("canvas").send_keys(Keys.ESCAPE)
    page.one(".uses li").send_keys(Keys.DOWN)
    ActionChains(page.browser).send_keys(Keys.ENTER).perform()
    assert page.one(".point .sentence").text == "The muddy bank of river 1."


def test_labels_stand_against_clusters(page):
    page.click(".tabs button", "Labels")
    assert [cell.text for cell in page.all("tbody td")] == ["65", "·", "5", "30"]
    assert page.one(".score strong").text == f"{adjusted_mutual_info_score(LABELS, [0] * 70 + [1] * 30):.2f}"
    page.click("[name=grain]", "Fine")
    assert [cell.text for cell in page.all("tbody td")] == ["40", "·", "25", "·", "30", "5"]
    page.one(".search").send_keys("river")
    assert [cell.text for cell in page.all("tbody td")] == ["39", "·", "25", "·", "·", "5"]
    page.all("tbody td button")[-1].click()
    assert page.listed() == RIVER[65:]
    page.click(".legend button", "river")
    assert page.listed() == RIVER[1:65]


def test_the_export_is_the_list_as_the_command_writes_it(page, files, tmp_path):
    def rows(path):
        assert path.read_bytes().startswith(b"\xef\xbb\xbf")
        with path.open(encoding="utf-8-sig", newline="") as file:
            return pd.DataFrame(csv.DictReader(file)).astype({"x": float, "y": float})

    page.click(".name.cluster", "dollars")
    file = page.save(".export", tmp_path)
    assert file.name == "b-bank-layer-1-standardised-broad-selection.csv"
    exported = rows(file)
    pd.testing.assert_frame_equal(exported, rows(files[1])[70:].reset_index(drop=True))
    assert (
        exported.note[2:8].tolist() == ["'=1+1", "'-x", "-5", 'é, "a"\nb', "''@a", ""] and exported.sentence[29] == ODD
    )


def test_the_map_zooms_and_pans_and_another_layer_is_never_blank(page):
    before = page.places()
    page.trace(before.mean(axis=0), before.mean(axis=0) + np.array([30, 10]))
    np.testing.assert_allclose(page.places() - before, [[30, 10]] * 100, atol=1)
    page.one(".fit").click()
    np.testing.assert_allclose(page.places(), before)
    origin = ScrollOrigin.from_viewport(*map(round, before[0]))
    ActionChains(page.browser).scroll_from_origin(origin, 0, -600).perform()
    page.until(lambda: np.ptp(page.places()) > 2 * np.ptp(before))
    for _ in range(4):
        page.one(".zoom-in").click()
    page.one(".layer").send_keys(Keys.LEFT)
    assert page.painted() and np.ptp(page.places()) > 10 * np.ptp(before)


def test_on_a_phone_nothing_is_cut_off_and_fingers_scroll_tap_and_pinch(page):
    send, script = page.browser.execute_cdp_cmd, page.browser.execute_script
    send("Emulation.setDeviceMetricsOverride", {"width": 340, "height": 560, "deviceScaleFactor": 2, "mobile": True})
    try:
        page.click("[name=grain]", "Fine")
        page.click(".tabs button", "Labels")
        assert script("scrollTo(0, 0); return document.documentElement.scrollWidth") == 340
        cut = "e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1"
        assert not script(f"return [...document.querySelectorAll('.legend, .counts, .panel')].some({cut})")
        before = page.places()
        x, y = before.mean(axis=0)
        page.touch([before[MONEY[0]]])
        top = "const box = document.querySelector('.tapped').getBoundingClientRect(); return [box.top, box.bottom]"
        assert "bank" in page.one(".tapped").text and 0 < script(top)[0] < script(top)[1] <= 560
        script("scrollTo(0, 0)")
        page.touch(*[[(x - gap, y), (x + gap, y)] for gap in (20, 40, 60)])
        assert np.ptp(page.places()[:, 0]) == pytest.approx(3 * np.ptp(before[:, 0]), rel=0.02)
        page.one(".fit").click()
        page.places()
        page.touch(*[[(x, y - step)] for step in range(0, 150, 25)])
        page.until(lambda: script("return scrollY") > 50)
        np.testing.assert_allclose(page.places(), before)
    finally:
        send("Emulation.clearDeviceMetricsOverride", {})


def test_in_a_frame_on_a_phone_a_swipe_anywhere_scrolls_the_outer_page(chrome, files, tmp_path):
    outer, page = tmp_path / "outer.html", Page(chrome)
    frame = f'<iframe style="width: 100%" srcdoc="{html.escape(files[0].read_text("utf-8"))}"></iframe>'
    outer.write_text(f'<meta name="viewport" content="width=device-width">{frame}<p style="height: 300vh">', "utf-8")
    phone = {"width": 390, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    chrome.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        chrome.get(outer.as_uri())
        page.until(lambda: page.one("iframe").rect["height"] > 700)
        for part in ("canvas", ".uses li"):
            script = "frames[0].document.querySelector(arguments[0]).scrollIntoView({block: 'center'}); return scrollY"
            before = chrome.execute_script(script, part)
            page.touch(*[[(200, 350 - step)] for step in range(0, 150, 25)])
            page.until(lambda before=before: chrome.execute_script("return scrollY") > before + 50)
        assert chrome.execute_script("return frames[0].atlas.view.map.camera") == {"zoom": 1, "x": 0, "y": 0}
    finally:
        chrome.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        requests(chrome)


def test_the_gallery_opens_offline_links_its_pages_and_credits_each_sentence(chrome):
    folder, page = Path(__file__).parents[2] / "outputs/paper/atlas", Page(chrome)
    files = [folder / f"wikipedia_{word}.html" for word in GALLERY_WORDS]
    assert max(file.stat().st_size for file in files) < 1000 * GALLERY_SENTENCES  # so 1,000 sentences take under 1 MB
    page.open(files[0].as_uri())
    assert [link.get_property("href") for link in page.all("nav a")] == [file.as_uri() for file in files]
    assert "Wikipedia (CC BY-SA)" in page.one("header").text and page.painted()
    assert len(page.all(".uses a[href*='wikipedia.org']")) == len(page.all(".uses li")) > 0
    assert chrome.get_log("browser") == [] and requests(chrome) == {files[0].as_uri()}
