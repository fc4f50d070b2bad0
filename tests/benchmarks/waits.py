"""How long a user waits for the structural probe and the atlas. Run it alone: `python tests/benchmarks/waits.py`.

It needs the Wikipedia download. Each run draws new samples, so that none of its words is in the cache.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from helpers import Encoder, StructuralProbe, get_profile
from helpers.atlas import build_atlas
from helpers.corpora import load_index, load_treebank


@contextmanager
def timed(label):
    start = time.perf_counter()
    yield
    print(f"{time.perf_counter() - start:7.2f} s  {label}", flush=True)


def main():
    encoder, seed = Encoder(), int(time.time())
    corpus = load_treebank("ptb", get_profile("paper"))
    parts = corpus.split(encoder.embed([s.words for s in corpus.sentences], layers=[8])[0])
    dev = parts["dev"], [s.heads for s in corpus.dev]
    with timed("structural probe, rank 128, treebank sample"):
        StructuralProbe().fit(parts["train"], [s.heads for s in corpus.train], dev=dev)

    index = load_index("wikipedia")
    index.search("die")  # builds the index if need be
    for word in ("die", "the", "took place"):
        with timed(f"search Wikipedia for {word!r}"):
            index.search(word, seed=seed)
    for word, state in [("bank", "the first word of a kernel"), ("light", "a later word")]:
        with timed(f"one layer of 1,000 sentences, {state}"):
            build_atlas(index.search(word, seed=seed), encoder, layers=[12])

    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("bert-geometry"), "atlas", "spring", "--corpus", "wikipedia"]
        for state in ("a new word", "a word seen before"):
            with timed(f"full page from the command line, {state}"):
                subprocess.run(
                    [*command, "--seed", str(seed), "--out", f"{folder}/a.html"], check=True, capture_output=True
                )


if __name__ == "__main__":
    main()
