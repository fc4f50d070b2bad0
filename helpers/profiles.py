"""The two sizes at which every notebook runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

DEFAULT_MODEL = "google-bert/bert-base-uncased"
TINY_MODEL = "google/bert_uncased_L-2_H-128_A-2"


@dataclass(frozen=True)
class Profile:
    """Corpora and sample sizes. A size of `None` means the whole corpus."""

    name: str
    treebanks: tuple[str, ...]
    treebank_sentences: int | None
    sense_documents: int | None
    sense_test: str
    sweep_points: int | None
    large_model: str | None
    probe_steps: int
    dev_words: int
    joined_pairs: int | None
    control_pairs: int
    intervention_pairs: int
    all_joins: bool  # whether notebook 8 tries every way of joining two sentences
    text: str
    atlas_sentences: int
    atlas_words: int
    pretraining_steps: int
    scored_records: int
    pair_task: str
    tuned_model: str
    tuning_epochs: int
    seeds: int  # how often a probe that decides a claim is trained
    glossed_items: int | None  # the commonest test items, whose senses notebook 7 looks up in WordNet
    sample_sentences: int  # of the treebank, and
    sample_documents: int  # of SemCor, in `sample`
    compared_models: tuple[str, ...] = (DEFAULT_MODEL, "distilbert/distilgpt2")
    foreign_sentences: int = 250
    example_words: int = 2  # in notebook 13's table of senses
    example_sentences: int = 80  # on each of its maps
    compared_documents: int = 6  # of SemCor, that each compared model reads
    probe_rates: tuple[float, ...] = (3e-3,)
    authors_outputs: bool = False  # whether to fetch the probe outputs that the paper's authors published
    agreement: str = "ptb"  # where notebook 16's pairs of sentences come from
    agreement_pairs: int = 40
    edit_documents: int = 20  # of SemCor, that its sense subspaces and centroids are fitted on
    edit_sentences: int = 12  # of the sense test corpus, that each edited model reads
    edit_controls: int = 5  # random erasures that each real one is compared with
    powers: tuple[float, ...] = (1, 1.5, 2, 3, 4)  # of the distance, in notebook 17
    rate_steps: int = 0  # how many factors of 3 its learning rates may move, as dev chooses
    usage_graphs: tuple[str, ...] = ()  # notebook 18's ratings; with none, SemCor's sense tags stand in
    subspace_documents: int = 20  # of SemCor, that it loads to fit its sense subspace
    untrained_uses: tuple[int, ...] = (4,)  # in each graph, of a word in a period, that its untrained model reads

    def sample(self) -> "Profile":
        """A profile of small corpora that need no download, for probing many checkpoints of a model."""
        quick = PROFILES["quick"]
        return replace(quick, treebank_sentences=self.sample_sentences, sense_documents=self.sample_documents)

    def sweep[T](self, values: Sequence[T]) -> list[T]:
        """The settings to try: all of `values`, or a few spread from its first to its last."""
        if self.sweep_points is None or len(values) <= self.sweep_points:
            return list(values)
        step = (len(values) - 1) / (self.sweep_points - 1)
        return [values[round(point * step)] for point in range(self.sweep_points)]


PROFILES = {
    "quick": Profile(
        name="quick",
        treebanks=("ptb",),
        treebank_sentences=500,
        sense_documents=20,
        sense_test="semcor",
        sweep_points=3,
        large_model=None,
        probe_steps=60,
        dev_words=1000,
        joined_pairs=120,
        control_pairs=60,
        intervention_pairs=60,
        all_joins=False,
        text="nltk",
        atlas_sentences=80,
        atlas_words=4,
        pretraining_steps=400,
        scored_records=16,
        pair_task="rte",
        tuned_model=TINY_MODEL,
        tuning_epochs=2,
        seeds=1,
        glossed_items=60,
        sample_sentences=500,
        sample_documents=20,
    ),
    "paper": Profile(
        name="paper",
        treebanks=("ptb", "ewt"),
        treebank_sentences=None,
        sense_documents=None,
        sense_test="raganato",
        sweep_points=None,
        large_model="google-bert/bert-large-cased",  # cased, as in Hewitt and Manning
        probe_steps=600,
        dev_words=12_000,
        joined_pairs=None,
        control_pairs=5000,
        intervention_pairs=800,
        all_joins=True,
        text="wikipedia",
        atlas_sentences=1000,
        atlas_words=13,  # every held-out homonym
        pretraining_steps=4000,
        scored_records=512,
        pair_task="mrpc",
        tuned_model=DEFAULT_MODEL,
        tuning_epochs=3,
        seeds=3,
        glossed_items=None,
        sample_sentences=1000,
        sample_documents=40,
        compared_models=(
            DEFAULT_MODEL,
            "google-bert/bert-base-multilingual-cased",
            "distilbert/distilbert-base-uncased",
            "FacebookAI/roberta-base",
            "FacebookAI/xlm-roberta-base",
            "answerdotai/ModernBERT-base",
            "openai-community/gpt2",
            "HuggingFaceTB/SmolLM2-135M",
        ),
        compared_documents=80,
        foreign_sentences=1500,
        example_words=4,
        example_sentences=500,
        probe_rates=(3e-4, 1e-3, 3e-3),
        agreement="blimp",
        agreement_pairs=800,
        edit_documents=80,
        edit_sentences=400,
        edit_controls=10,
        powers=(1, 1.5, 1.75, 2, 2.25, 2.5, 3, 4),
        rate_steps=3,
        usage_graphs=("dwug_en", "nordiachange"),
        untrained_uses=(12, 4),  # NorDiaChange rates most pairs, so fewer uses give as many
        authors_outputs=True,
    ),
}


def get_profile(name: str) -> Profile:
    """The corpora and sample sizes of "quick" or "paper"."""
    if name not in PROFILES:
        raise ValueError(f"There is no profile {name!r}. Choose {' or '.join(PROFILES)}.")
    return PROFILES[name]
