import warnings

import pytest

from helpers import read_text


@pytest.fixture
def put(tmp_path):
    """Writes text or bytes to a file in the folder `corpus`."""

    def write(name, content):
        path = tmp_path / "corpus" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read():
    """Gives a corpus's sentences, and the one line that the reader said, if any."""

    def sentences_and_line(path, **options):
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as said:
            warnings.simplefilter("ignore", DeprecationWarning)  # as Python does for users; pytest turns them on
            sentences = list(read_text(path, **options))
        lines = [line for warning in said for line in str(warning.message).splitlines()]
        assert len(lines) <= 1
        return sentences, "".join(lines)

    return sentences_and_line
