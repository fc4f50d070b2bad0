import os
import shutil
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import settings

from helpers import Encoder
from helpers.paths import raw_dir

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

DOWNLOADS = raw_dir()  # before any test moves the data folder


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """Each test has an empty data folder of its own."""
    monkeypatch.setenv("BERT_GEOMETRY_DATA", str(tmp_path / "data"))
    yield tmp_path / "data"
    plt.close("all")


@pytest.fixture
def downloads():
    def find(folder):
        if not (DOWNLOADS / folder).is_dir():
            pytest.skip(f"needs the downloaded corpus data/raw/{folder}; see data/README.md")
        return DOWNLOADS / folder

    return find


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parent / "inputs"


@pytest.fixture(scope="session")
def tiny():
    """A real, pretrained BERT of two layers."""
    return "google/bert_uncased_L-2_H-128_A-2"


@pytest.fixture(scope="session")
def encoder(tiny):
    return Encoder(tiny, precision="float32", cache=False)


@pytest.fixture(scope="session")
def plain(tiny):
    """The same model and its tokenizer, straight from transformers."""
    from transformers import AutoModel, AutoTokenizer

    model = AutoModel.from_pretrained(tiny, attn_implementation="eager").eval().requires_grad_(False)
    return model, AutoTokenizer.from_pretrained(tiny)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    driver, binary = shutil.which("chromedriver"), shutil.which("chromium") or shutil.which("chromium-browser")
    if not driver or not binary:
        pytest.skip("needs Chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    flags = [
        "--headless",
        "--window-size=1300,850",
        "--disable-background-networking",
        "--force-prefers-reduced-motion",
    ]
    for flag in flags + ["--disable-dev-shm-usage"] + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome
