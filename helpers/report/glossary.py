"""The terms that the site explains."""

from typing import NamedTuple


class Term(NamedTuple):
    name: str
    pattern: str  # how it appears in prose
    notebook: int  # where it is taught
    meaning: str

    @property
    def anchor(self) -> str:
        """As Sphinx's glossary makes it."""
        return f"term-{self.name.replace(' ', '-')}"


TERMS = [
    Term("AMI", "AMI|[Aa]djusted mutual information", 5,
         "Adjusted mutual information: how well clusters agree with labels. Chance gives 0, and a perfect match 1."),
    Term("attention", "[Aa]ttention weights?|attention heads?", 1,
         "The weights with which each word piece draws on the others. A layer has several heads, each with its own."),
    Term("centroid", "[Cc]entroids?", 6,
         "The mean of the vectors of one sense's training examples. A held-out centroid omits the word under test."),
    Term("clamp", "clamp", 7, "The limit on how far the semantic probe's loss rewards moving a pair's cosine."),
    Term("control", "(?<=[Oo]ur )controls?|(?<=[Aa] )control(?! task)", 14,
         "A repeat of a test that could expose a duller explanation, such as with a model that was never trained."),
    Term("F1", "F1", 6,
         "The harmonic mean of precision and recall. For senses, every word gets one answer, so it is the percentage "
         "of words that get a right one."),
    Term("homonym", "[Hh]omonyms?", 5,
         "A spelling with meanings that a reader would not connect, such as the bank of a river and one that lends."),
    Term("interval", "95% intervals?", 2,
         "A 95% interval, shown in brackets or as a bar: how far a number might move with other test documents and, "
         "where we trained several times, other seeds."),
    Term("LAS", "LAS", 15, "Labelled attachment score: the percentage of words given the right head and relation."),
    Term("layer 0", "[Ll]ayer 0", 1,
         "The vectors that enter the model, before any attention. They know each word piece and its position, and "
         "nothing of its context, so they serve as a control."),
    Term("parse tree", "[Pp]arse trees?", 3,
         "A sentence's grammar as a tree. Each word hangs by an *edge* from its *head*, the word that it depends on, "
         "and the edge's *relation* says how: as its subject, its object and so on."),
    Term("PCA", "PCA|[Pp]rincipal component analysis", 4,
         "Principal component analysis: a view of some points in the plane in which they are most spread out."),
    Term("probe", "[Pp]robes?", 2,
         "A small model, here usually one matrix, that is trained to read something from a larger model's fixed "
         "vectors. It shows what can be read there, and not what the larger model uses."),
    Term("profile", "(?<= )profile", 0,
         "The size of a run. `quick` takes small samples, to show how an experiment works, and `paper` the full data."),
    Term("Procrustes distance", "Procrustes distances?", 4,
         "How unlike two shapes are once one has been moved, turned and resized to fit the other: 0 for the same "
         "shape, and at most 1."),
    Term("SemCor", "SemCor", 6, "English text in which people tagged words with their senses (Miller et al. 1993)."),
    Term("similarity ratio", "[Ss]imilarity ratios?", 8,
         "A word's cosine with the centroid of its own sense, over its cosine with that of the opposing sense. "
         "Below 1, it is nearer the wrong one."),
    Term("Spearman", "Spearman|rank correlation", 4,
         "The correlation between two rankings: 1 for the same order, and −1 for the reverse."),
    Term("subspace", "[Ss]ubspaces?", 9, "The part of the vectors' space that a few directions span."),
    Term("tags and offset", "tags and (?:the )?offset", 2,
         "A baseline for a pair of words that needs no model: each word's part of speech, and how many places before "
         "or after the first the second stands."),
    Term("treebank", "treebanks?", 2, "A collection of sentences that linguists have parsed."),
    Term("UMAP", "UMAP", 5,
         "A way to flatten points that keeps neighbours together. The distances between its clusters mean little."),
    Term("untrained twin", "untrained (?:twin|model)s?", 2,
         "The same model with random weights. What a probe finds there owes nothing to pre-training."),
    Term("UUAS", "UUAS", 4,
         "Undirected unlabelled attachment score: the percentage of a parse tree's edges that a probe finds, "
         "whichever way they point, leaving out punctuation."),
    Term("word piece", "[Ww]ord pieces?", 1, "A unit of the model's vocabulary. A rare word is spelt with several."),
    Term("WordNet", "WordNet", 6,
         "A dictionary of English senses. It lists a word's commonest sense first, so always answering with that "
         "one is a strong baseline."),
]  # fmt: skip
