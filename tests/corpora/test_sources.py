import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from helpers.cli import main
from helpers.corpora import sources


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A local server that holds the one file of a registry."""
    (tmp_path / "a.txt").write_text("corpus")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    line = f"toy/a.txt sha256:{hashlib.sha256(b'corpus').hexdigest()} http://127.0.0.1:{server.server_port}/a.txt"
    (tmp_path / "registry.txt").write_text(line)
    monkeypatch.setattr(sources, "REGISTRY", tmp_path / "registry.txt")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


def test_a_download_is_kept(server, tmp_path):
    assert (sources.downloaded("toy") / "a.txt").read_text() == "corpus"
    (tmp_path / "a.txt").unlink()
    assert (sources.downloaded("toy") / "a.txt").read_text() == "corpus"


def test_with_no_network_the_error_says_what_to_put_where(server, data):
    server.shutdown()
    server.server_close()
    with pytest.raises(FileNotFoundError, match=f"Get http://127.0.0.1:.*/a.txt and save it as {data}/raw/toy/a.txt"):
        sources.downloaded("toy")


def test_a_wrong_checksum_is_refused(server, tmp_path, data):
    (tmp_path / "a.txt").write_text("something else")
    with pytest.raises(FileNotFoundError, match="download failed"):
        sources.downloaded("toy")
    assert not (data / "raw/toy/a.txt").exists()


def test_nltk_data_variable_comes_first(tmp_path, monkeypatch):
    (tmp_path / "corpora/semcor").mkdir(parents=True)
    monkeypatch.setenv("NLTK_DATA", str(tmp_path))
    assert sources.installed("semcor") == tmp_path / "corpora/semcor"
    with pytest.raises(FileNotFoundError, match="NLTK_DATA"):
        sources.installed("absent")


def test_the_data_command_fetches_and_unpacks_only_what_is_missing(tmp_path, monkeypatch, capsys):
    with zipfile.ZipFile(tmp_path / "toy.zip", "w") as archive:
        archive.writestr("toy/a.txt", "corpus")
    content = (tmp_path / "toy.zip").read_bytes()
    sums = f'checksum="{hashlib.md5(content).hexdigest()}" sha256_checksum="{hashlib.sha256(content).hexdigest()}"'
    package = 'id="toy" url="https://nltk.invalid/toy.zip" subdir="corpora" unzip="0" unzipped_size="6"'
    package += f' size="{len(content)}"'
    (tmp_path / "index.xml").write_text(f"<nltk_data><packages><package {package} {sums}/></packages></nltk_data>")
    monkeypatch.setenv("NLTK_DATA", str(tmp_path / "mine"))
    monkeypatch.setattr(sources, "NLTK_CORPORA", ("wordnet", "toy"))
    # NLTK's own downloader runs, with files in place of its connection.
    monkeypatch.setattr("nltk.downloader.urlopen", lambda url, **_: (tmp_path / url.rpartition("/")[2]).open("rb"))
    (tmp_path / "toy.zip").write_bytes(content[:-9])
    assert main(["data"]) == 1
    (tmp_path / "toy.zip").write_bytes(content)
    assert main(["data"]) == 0
    assert (sources.installed("toy") / "a.txt").read_text() == "corpus"
    assert [folder.name for folder in (tmp_path / "mine/corpora").glob("*/")] == ["toy"]
    capsys.readouterr()
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    assert main(["data"]) == 1
    assert "Java is missing" in capsys.readouterr().err
