import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import helpers
from helpers import get_profile, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't, it's 3.5 U.S. dollars.", "Do n't , it 's 3.5 U.S. dollars ."),
        ("snake_case cafe\u0301", "snake_case café"),
        ("我爱 नमस्ते", "我 爱 नमस्ते"),
        ("  ", ""),
    ],
)
def test_split_words(text, words):
    assert split_words(text) == words.split()


@given(st.text(st.characters(exclude_categories=["Cs"])))
def test_split_words_loses_only_space(text):
    assert "".join(split_words(text)) == "".join(unicodedata.normalize("NFC", text).split())


def test_importing_helpers_leaves_torch_alone():
    code = "import sys, helpers; from helpers import read_treebank; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_every_public_name_resolves():
    assert [getattr(helpers, name).__name__ for name in helpers.__all__] == helpers.__all__


def test_profiles():
    assert get_profile("quick").sweep(range(13)) == [0, 6, 12]
    assert get_profile("paper").sweep(range(13)) == list(range(13))
    with pytest.raises(ValueError, match="quick or paper"):
        get_profile("papr")
