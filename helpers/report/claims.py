"""The rules that turn a measurement into a verdict, and the paper's figures and claims that they judge."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

REPRODUCED, INCONCLUSIVE, CONTRADICTED, MISPRINT = "reproduced", "inconclusive", "contradicted", "error in the text"
SURVIVES, FAILS, NO_CONTROL, NOT_RUN, NOT_JUDGED = "survives", "fails", "no control", "not run", "not judged"
VERDICTS = REPRODUCED, INCONCLUSIVE, CONTRADICTED, MISPRINT

HELD, UNDECIDED, DID_NOT_HOLD = "held", "undecided", "did not hold"
STANDINGS = HELD, DID_NOT_HOLD, UNDECIDED, MISPRINT, NOT_JUDGED, NOT_RUN

CLOSE = 0.03  # the margin round a published number, as a share of it

RULES = f"""
**Did the paper's result come out again?** Each rule names a measurement, and the range in which it must lie. The
result is **{REPRODUCED}** if our whole 95% interval lies inside that range, **{CONTRADICTED}** if it lies wholly
outside, and otherwise **{INCONCLUSIVE}**. A measurement that has no interval is judged by its value.

| if the paper reports | our measurement must be |
|---|---|
| a score | at least {1 - CLOSE:.0%} of the paper's |
| the size of an effect | within {CLOSE:.0%} of the paper's, either way |
| a direction, such as "rises" | beyond zero, a stated threshold, or the whole interval of a baseline |
| no effect | within a stated margin of zero |

- A miss counts as {INCONCLUSIVE} where we had far less training data, or the paper's sample is unknown.
- An **{MISPRINT}** is a misprint: our result contradicts the statement, and so does the paper's own figure or proof.
- A rule is **{NOT_RUN}** if the results lack its measurement. The `quick` profile's small samples are **{NOT_JUDGED}**.

**Does it survive our controls?** A control is a further test that could expose a duller explanation.
A claim **{SURVIVES}** only if it passes its own test and every control, and it **{FAILS}** if it fails any one of them.
Otherwise the answer is **{INCONCLUSIVE}**, or **{NOT_RUN}** if only a measurement is missing.

**In one word,** a claim *held* if it is {REPRODUCED} and passes every control that we have for it. It
*did not hold* if it is {CONTRADICTED} or fails a control. Otherwise it is *undecided*.

**Could a rule pass with nothing to find?** The project's tests try every rule and control on a *null*: the same
measurement on an untrained model, on noise, or on points made from word order alone. The null must not pass.
"""


class Measured(NamedTuple):
    """A metric. Without an interval, `low` and `high` are NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def of(cls, metric: Mapping[str, Any]) -> "Measured":
        return cls(*(math.nan if metric[field] is None else metric[field] for field in cls._fields))

    @property
    def span(self) -> tuple[float, float]:
        return (self.value, self.value) if math.isnan(self.low) else (self.low, self.high)

    def __format__(self, spec: str) -> str:
        """The value, and with the format "ci" its interval too."""
        value, low, high = (shown(end, zeros=True) for end in self)
        return f"{value} [{low},\u00a0{high}]" if spec == "ci" and not math.isnan(self.low) else value


def shown(value: float, *, zeros: bool = False) -> str:
    """A number to three figures, with a true minus sign. With `zeros`, one that was rounded keeps all three."""
    spec = ",.0f" if abs(value) >= 100 else "#.3g" if zeros and value % 1 else ".3g"
    return format(value, spec).removesuffix(".").replace("-", "−")


type Metrics = Mapping[str, Measured]


class Rule(NamedTuple):
    """The range in which a metric must lie. Each end is a number, or the name of another metric."""

    metric: str
    above: float | str = -math.inf
    below: float | str = math.inf
    paper: float = math.nan
    excuse: str = ""  # why a miss decides nothing
    misprint: bool = False  # whether the paper's own figure or proof contradicts the statement
    what: str = ""  # the metric in words, with its unit
    why: str = ""  # what the range's end is, or why it lies there

    def judge(self, metrics: Metrics) -> tuple[str, str]:
        """The verdict, and what was asked, in words. A metric that is missing raises KeyError."""
        low, high = metrics[self.metric].span
        ends = {"above": self.above, "below": self.below}
        bounds = {side: metrics[end] if isinstance(end, str) else Measured(end) for side, end in ends.items()}
        floor, ceiling = bounds["above"].span, bounds["below"].span
        words = {side: f"{at:ci}" if at.low < at.high else shown(at.value) for side, at in bounds.items()}
        ranged = " and ".join(f"{side} {words[side]}" for side, at in bounds.items() if math.isfinite(at.value))
        asked = f"To pass, it must be {ranged}{self.why and ', '}{self.why}."
        if high < floor[0] or ceiling[1] < low:
            if self.excuse:
                return INCONCLUSIVE, f"{asked} The miss decides nothing, since {self.excuse}."
            return MISPRINT if self.misprint else CONTRADICTED, asked
        return REPRODUCED if floor[1] < low and high < ceiling[0] else INCONCLUSIVE, asked


def score(metric: str, paper: float, **options: Any) -> Rule:
    """A published score, of which more is better."""
    why = f"which is {1 - CLOSE:.0%} of the published {shown(paper)}"
    return Rule(metric, above=paper * (1 - CLOSE), paper=paper, why=why, **options)


def near(metric: str, paper: float, **options: Any) -> Rule:
    """A published number that can be missed on either side."""
    why = f"that is, within {CLOSE:.0%} of the expected {shown(paper)}"
    return score(metric, paper, below=paper * (1 + CLOSE), **options)._replace(why=why)


def after_controls(verdicts: Iterable[str]) -> str:
    """The worst of a claim's verdicts: its own, and those of its controls."""
    worst_first = {NOT_JUDGED: NOT_JUDGED, CONTRADICTED: FAILS, MISPRINT: FAILS}
    worst_first |= {INCONCLUSIVE: INCONCLUSIVE, NOT_RUN: NOT_RUN, REPRODUCED: SURVIVES}
    return worst_first[min(verdicts, key=list(worst_first).index)]


def standing(verdict: str, control: str) -> str:
    """A claim's two verdicts as one. A misprint, and a claim with no verdict, keep their own words."""
    if verdict in (MISPRINT, NOT_JUDGED, NOT_RUN):
        return verdict
    if verdict == CONTRADICTED or control == FAILS:
        return DID_NOT_HOLD
    return HELD if verdict == REPRODUCED and control in (SURVIVES, NO_CONTROL) else UNDECIDED


# From Coenen et al. (2019) unless marked. They are compared with, and feed no experiment.
PAPER: dict[str, Any] = {
    # Section 3.1
    "attention.binary_accuracy": 85.8,
    "attention.relation_accuracy": 71.9,
    # Table 2: precision and recall. Our copy of its text has "remod" for rcmod.
    "attention.by_relation": {
        "advcl": (0.34, 0.08), "advmod": (0.32, 0.32), "amod": (0.68, 0.48), "aux": (0.64, 0.08),
        "auxpass": (0.68, 0.50), "cc": (0.84, 0.77), "ccomp": (0.67, 0.78), "conj": (0.64, 0.85),
        "cop": (0.49, 0.16), "det": (0.81, 0.95), "dobj": (0.74, 0.66), "mark": (0.58, 0.67),
        "neg": (0.83, 0.17), "nn": (0.67, 0.82), "npadvmod": (0.53, 0.23), "nsubj": (0.72, 0.83),
        "nsubjpass": (0.30, 0.14), "num": (0.82, 0.55), "number": (0.77, 0.74), "pcomp": (0.14, 0.01),
        "pobj": (0.78, 0.97), "poss": (0.74, 0.54), "possessive": (0.83, 0.86), "prep": (0.79, 0.92),
        "prt": (0.67, 0.33), "rcmod": (0.55, 0.30), "tmod": (0.55, 0.15), "vmod": (0.84, 0.07),
        "xcomp": (0.72, 0.40),
    },
    # Hewitt and Manning (2019), on the whole Penn Treebank: BERT-base layer 7 and BERT-large layer 16.
    "structural.uuas": 79.8,
    "structural.spearman": 0.85,
    "structural.uuas_large": 81.7,
    "structural.spearman_large": 0.87,
    # Section 3.2.2: squared edge lengths as the text gives them, and as read off Figure 3.
    "structural.edges_in_text": {"prt": 1.2, "advcl": 1.2, "mwe": 2.5, "parataxis": 2.5, "auxpass": 2.5},
    "structural.edges_in_figure": {"prt": 1.1, "advcl": 2.4, "mwe": 1.15, "parataxis": 2.6, "auxpass": 1.2},
    # Every bar of Figure 3, read off the picture to about 0.01. Its labels are those of Universal Dependencies 1.
    "structural.figure_3": {
        "parataxis": 2.62, "advcl": 2.43, "nmod": 2.40, "discourse": 2.37, "dep": 2.27, "acl:relcl": 2.08,
        "cc:preconj": 2.00, "conj": 1.98, "csubj": 1.91, "appos": 1.90, "nmod:poss": 1.83, "cc": 1.83,
        "punct": 1.70, "nmod:tmod": 1.69, "det:predet": 1.65, "acl": 1.64, "advmod": 1.60, "ccomp": 1.60,
        "cop": 1.52, "iobj": 1.52, "mark": 1.52, "case": 1.50, "nsubjpass": 1.49, "nmod:npmod": 1.48, "nsubj": 1.47,
        "neg": 1.43, "det": 1.42, "amod": 1.41, "expl": 1.40, "compound": 1.38, "dobj": 1.37, "aux": 1.32,
        "nummod": 1.31, "xcomp": 1.26, "auxpass": 1.20, "mwe": 1.15, "compound:prt": 1.11,
    },
    # The figure's label for each Stanford relation that it calls by another name.
    "structural.figure_3_labels": {
        "nn": "compound", "npadvmod": "nmod:npmod", "num": "nummod", "poss": "nmod:poss", "preconj": "cc:preconj",
        "predet": "det:predet", "prt": "compound:prt", "rcmod": "acl:relcl", "tmod": "nmod:tmod", "vmod": "acl",
    },
    # Table 1
    "wsd.f1_most_frequent": 64.8,
    "wsd.f1_elmo": 70.1,
    "wsd.f1": 71.1,
    "semantic.f1_trained": {768: 71.26, 512: 71.52, 256: 71.29, 128: 71.21, 64: 70.19, 32: 68.01, 16: 65.34},
    "semantic.f1_random": {768: 70.74, 512: 70.51, 256: 69.92, 128: 69.56, 64: 68.00, 32: 64.62, 16: 61.01},
    "semantic.senses": 8542,
    # Loureiro and Jorge (2019): frozen BERT-large with WordNet's glosses.
    "wsd.f1_lmms": 75.4,
    # Scarlini et al. (2020): frozen BERT-large with further contexts from Wikipedia.
    "wsd.f1_ares": 77.9,
    # Section 4.3: (ratio, error rate) in the final layer.
    "concatenation.pairs": 25_096,
    "concatenation.raw": {"individual": (1.43, 2.43), "concatenated": (1.28, 8.23)},
    "concatenation.probed": {"individual": (1.88, 2.27), "concatenated": (1.58, 7.31)},
}  # fmt: skip


class Claim(NamedTuple):
    """One statement of the paper, in our words. `controls` maps each control's question to its rule.

    In `notes`, a metric's name in angle brackets stands for its value, and a note whose metric is missing is left out.
    """

    text: str
    rule: Rule
    controls: Mapping[str, Rule] = {}
    notes: Sequence[str] = ()
    against: str = "the paper's number"  # what ours is compared with
    under: str = ""  # how the heading of its evidence begins; by default, as for its main claim
    notebook: str = ""  # by default, its main claim's
    data_of: Sequence[str] = ()  # metrics that name its corpora, if its own names none


class MainClaim(NamedTuple):
    """Only `claim` is counted. The `checks` beneath it are the paper's finer statements on the same subject."""

    section: str
    notebook: str  # where `claim` is tested
    topic: str  # a few words, to label a chart
    figure: str
    claim: Claim
    checks: Sequence[Claim] = ()


def _gain(metric: str, what: str) -> Rule:
    return Rule(metric, above=0, what=what, why="which would be a tie")


def _fall(metric: str, what: str) -> Rule:
    return Rule(metric, below=0, what=what, why="which would be a tie")


def _over_untrained(metric: str, probe: str) -> Rule:
    # An interval leaves out the draw of the untrained model.
    what = f"{probe} accuracy minus its accuracy on an untrained model (percentage points)"
    return Rule(metric, above=10, what=what, why="our margin, since two untrained models can differ by 3 points")


def _exact(metric: str, what: str) -> Rule:
    return Rule(metric, below=_EXACT, what=what, why=_ROUNDING)


def _high(metric: str, what: str) -> Rule:
    return Rule(metric, above=0.5, what=what, why="our threshold, halfway from chance (0) to a perfect match (1)")


def _miss(source: str, **options: Any) -> Rule:
    what = f"the mean gap between our squared lengths and those in the paper's {source} (edges)"
    why = "our margin, about a quarter of the gap between the paper's short and long relations"
    return Rule(f"structural.edges_off_{source}_large", below=0.3, what=what, why=why, **options)


def _published(metric: str, what: str, **options: Any) -> Rule:
    return score(metric, PAPER[metric], what=what, **options)


def _joining(text: str, what: str, name: str, paper: float, *notes: str) -> Claim:
    rule = near(f"concatenation.{name}", paper, what=what, excuse=_OTHER_PAIRS)
    return Claim(text, rule, notes=notes, under="Every way of counting")


def _repeated(text: str, what: str, name: str, paper: float) -> Claim:
    note = (
        f"We left out senses with only one example, after seeing the results. With them it is <concatenation.{name}>."
    )
    return _joining(text, what, f"{name}_repeated", paper, note)


def _theorem(text: str, rule: Rule, under: str, *notes: str) -> Claim:
    return Claim(text, rule, notes=notes, against="the theorem", under=under, notebook="03_tree_embeddings")


_EXACT = 1e-6
_ROUNDING = "which allows for rounding"
_LESS_DATA = "we had far less training data"
_OTHER_PAIRS = "the number depends on the pairs of sentences, and the paper does not say how it chose them"
_THEORY = "The paper argues this from theory, so the measure is ours."
_PICTURES = "The paper shows this in pictures, so the measure is ours."
_TOO_EASY = "An untrained model passes the paper's own test, so the measure is ours."
_OFFSETS = "points made from word order alone"
_ADDED = "the accuracy gained by adding attention to that baseline (percentage points)"
_ADDS = "Does attention add to a baseline that knows the words' parts of speech and their distance?"
_RATIO = "the similarity ratio (a word's cosine with its own sense, divided by that with the other sense)"
_ERRORS = "the share of words that lie nearer the wrong sense (%)"
_F1 = "the share of words that get the right sense (F1, %)"
_RAW, _PROBED = PAPER["concatenation.raw"], PAPER["concatenation.probed"]
_RATIO_MARGIN = CLOSE * _RAW["individual"][0]

# Each rule needs a null that fails it: see tests/report/test_nulls.py.
CLAIMS = [
    MainClaim("3.1", "02_attention_probes", "attention: linked words", "extra_attention_controls", Claim(
        "Attention weights show which words are grammatically linked.",
        _published("attention.binary_accuracy", "a linear probe's accuracy on the weights (% of word pairs)"),
        {"Does it work when the words' distance in the sentence is no help?":
         Rule("attention.matched_accuracy", above=50, what="its accuracy on such pairs (%)",
              why="which guessing would score"),
         "On those pairs, does a stronger probe do better than on an untrained model?":
         _over_untrained("attention.best_matched_lead_over_untrained", "that probe's"),
         _ADDS: _gain("attention.binary_added", _ADDED)},
        ["The paper's test is easy: the words' distance in the sentence alone scores "
         "<attention.binary_offset_baseline>%."],
        under="The paper's two results",
    )),
    MainClaim("3.1", "02_attention_probes", "attention: kind of link", "extra_attention_confusion", Claim(
        "Attention weights show the kind of link, such as subject.",
        _published("attention.relation_accuracy", "a linear probe's accuracy on the weights (% of linked pairs)"),
        {"Does the probe do better than on an untrained model?":
         _over_untrained("attention.relation_lead_over_untrained", "the probe's"),
         "Does a stronger probe do so too?":
         _over_untrained("attention.best_relation_lead_over_untrained", "that probe's"),
         _ADDS: _gain("attention.relation_added", _ADDED)},
        ["The words' parts of speech and distance alone score <attention.relation_tags_baseline>%. We do not ask "
         "attention to beat that, since those parts of speech come from the trees that hold the answers."],
        under="The paper's two results",
    ), [
        Claim("The same relations are hard to recognise as in the paper's Table 2",
              _high("attention.recall_agreement", "the rank correlation between our relations' recalls and theirs"),
              against="the recalls in the paper's Table 2", under="Table 2", data_of=["attention.relation_accuracy"]),
    ]),
    MainClaim("3.2.1", "17_powers_and_curvature", "squared distance", "extra_curvature_powers", Claim(
        "Squared distances fit grammar trees better than unsquared ones.",
        _gain("curvature.square_lead_over_1_beyond_untrained",
              "the gain in edges found from squaring, minus the gain in an untrained model (percentage points)"),
        {"Does squaring also help more than in layer 0, which has seen no context?":
         _gain("curvature.square_lead_over_1_beyond_layer_0", "the extra gain in edges found (percentage points)"),
         "Does squaring reduce the error in tree distances more than in an untrained model?":
         _fall("curvature.square_error_change_over_1_beyond_untrained",
               "the change in error, minus the untrained model's (edges)"),
         "Does it reduce that error more than in layer 0?":
         _fall("curvature.square_error_change_over_1_beyond_layer_0", "the change in error, minus layer 0's (edges)")},
        [_THEORY, "Squaring gains <curvature.square_lead_over_1> points in the trained model, and "
                  "<curvature.square_lead_over_1_untrained> in the untrained one."],
        against="a probe of plain distances, and an untrained model", under="Does the square help",
    ), [
        _theorem("No branching tree fits plain distances",
                 Rule("trees.isometric_misfit", above=_EXACT, what="the smallest error that a search finds (edges)",
                      why=_ROUNDING), "Plain distance"),
        _theorem("Theorem 1: every tree fits squared distances",
                 _exact("trees.canonical_error", "the largest error in a distance (edges)"), "Theorem 1"),
        _theorem("Theorem 2: no power of distance below 2 fits every tree",
                 _exact("trees.star_formula_error", "the gap between the proof's bound on the power and ours"),
                 "Theorem 2"),
        _theorem("Any power above 2 fits every tree",
                 _exact("trees.power_error", "the largest error in a distance (edges)"), "Beyond the paper"),
        _theorem("Theorem 3: with random branches, words m edges apart have a mean squared distance of m",
                 near("trees.random_branch_mean", 1, what="our simulated mean, divided by the theorem's,"),
                 "Theorem 3"),
        _theorem("Theorem 3: with random branches, squared distances have a standard deviation of √(m/2k)",
                 near("trees.sd_over_printed", 1, what="our simulated value, divided by the theorem's,", misprint=True),
                 "Theorem 3", "The proof itself leads to m√(2/d), for which the ratio is <trees.sd_over_corrected>."),
    ]),
    MainClaim("3.2.2", "04_parse_tree_geometry", "the shape of a tree", "figure_07_ideal_and_actual", Claim(
        "A sentence's vectors resemble an ideal layout of its tree.",
        _gain("structural.procrustes_margin_over_offsets_large",
              f"the margin by which they are nearer to the ideal than are {_OFFSETS} (Procrustes distance)"),
        {"Is that margin larger than an untrained model's?":
         Rule("structural.procrustes_margin_over_offsets_large", what="the margin (Procrustes distance)",
              above="structural.procrustes_margin_over_offsets_untrained", why="the untrained model's")},
        [_PICTURES, "In the ideal layout, each edge is a step of length 1 along an axis of its own.",
         "Procrustes distance compares shapes: 0 is the same, and 1 the most unlike. The model's points lie "
         "<structural.procrustes_canonical_large> from the ideal. Those from word order lie "
         "<structural.procrustes_offsets> from it."],
        against=_OFFSETS, under="Claim 1",
    ), [
        Claim("The vectors also resemble a tree whose branches point in random directions",
              _gain("structural.procrustes_branches_margin_over_offsets_large",
                    f"the margin by which they are nearer to it than are {_OFFSETS} (Procrustes distance)"),
              against=_OFFSETS),
        Claim("Squared distance follows tree distance as closely as Hewitt and Manning found",
              _published("structural.spearman_large", "the rank correlation between the two", excuse=_LESS_DATA),
              against="their number, from the whole Penn Treebank", under="The paper's setting"),
        Claim("The probe finds as many of a tree's edges as Hewitt and Manning's did",
              _published("structural.uuas_large", "the share of edges found (UUAS, %)", excuse=_LESS_DATA),
              {"Does it beat layer 0, an untrained model, and joining each word to the next?":
               _gain("structural.lead_over_controls", "its gain over the best of the three (percentage points)")},
              against="their number, from the whole Penn Treebank", under="The paper's setting"),
    ]),
    MainClaim("3.2.2", "04_parse_tree_geometry", "edge lengths", "figure_03_edge_lengths", Claim(
        "Each kind of grammatical link has a typical length.",
        Rule("structural.length_beyond_span", above="structural.length_beyond_span_untrained",
             what="the share of the variance in edges' lengths that their relation explains (%)",
             why="the share in an untrained model"),
        {"Does the relation explain more than in layer 0, which has seen no context?":
         Rule("structural.length_beyond_span", above="structural.length_beyond_span_layer_0",
              what="the share explained (%)", why="the share in layer 0")},
        [_TOO_EASY, "We compare only edges of equal span, whose words stand equally far apart in the sentence."],
        against="the same model, untrained", under="Claim 2",
    ), [
        Claim("The relations' lengths are in the order of the paper's Figure 3",
              Rule("structural.figure_3_agreement_beyond_span_large",
                   above="structural.figure_3_agreement_beyond_span_untrained",
                   what="the rank correlation with that figure, at equal span,", why="an untrained model's"),
              notes=["We read the figure's bars off the picture.",
                     "Over all spans the correlation is <structural.figure_3_agreement_large>, but span alone gives "
                     "<structural.figure_3_agreement_span>."],
              against="the agreement of the main model, untrained"),
        Claim("The five relations that the paper names are as long as its Figure 3 shows", _miss("figure"),
              against="the paper's Figure 3"),
        Claim("The five relations that the paper names are as long as its text says", _miss("text", misprint=True),
              notes=["For three of them, the text says long where its own figure shows short, or the reverse."],
              against="the paper's text"),
    ]),
    MainClaim("3.2.2", "04_parse_tree_geometry", "close prepositions", "extra_prepositions", Claim(
        "Prepositions sit unexpectedly close to related words.",
        Rule("structural.preposition_excess_leaves_leaves", below=-0.5,
             what="the squared distance from a preposition to the word that its phrase describes, minus that of "
                  "other pairs as far apart in the tree (edges),",
             why="our threshold, at which words two edges apart begin to look joined"),
        {"Are they closer than pairs that are also as far apart in the sentence?":
         _fall("structural.preposition_excess_beyond_span_matched", "the difference in squared distance (edges)")},
        [_PICTURES, "We train the probe and draw the trees by one convention for prepositions.",
         "The paper mixes two. That gives <structural.preposition_excess_links_leaves>, but it makes prepositions look "
         "close in an untrained model too.",
         "The authors' own published distances give <structural.authors_excess_drawn> against the trees that they "
         "drew, and <structural.authors_excess_links> against trees of the convention that their probe learnt."],
        against="other pairs of words as far apart in the tree", under="Claim 3",
    )),
    MainClaim("4.1", "05_sense_atlas", "clusters of meaning", "extra_atlas_agreement", Claim(
        "A word's vectors cluster by broad meaning.",
        _gain("atlas.same_pos_gain_over_words",
              "the clusters' agreement with the meanings, minus that of clusters of the surrounding words (AMI)"),
        {"Is the agreement also high?": _high("atlas.same_pos_agreement", "the agreement (AMI)")},
        [_PICTURES, "We use homonyms whose meanings share a part of speech, so that grammar cannot separate them.",
         "The meanings are model-labelled: a language model grouped SemCor's senses into them."],
        against="clusters of the surrounding words, with no model", under="Are the clusters senses",
    ), [
        Claim("A word's clusters also follow fine shades of meaning",
              _gain("atlas.cluster_gain_over_words",
                    "their agreement with WordNet's senses, minus that of clusters of the surrounding words (AMI)"),
              {"Is the agreement also high?": _high("atlas.cluster_agreement", "the agreement (AMI)")},
              ["With coarser senses of the same words, the agreement is <atlas.coarse_agreement>."],
              against="clusters of the surrounding words, with no model"),
        Claim("The vectors of “die” hold a scale of how many people die",
              Rule("atlas.count_spearman_die_vectors", above=0, why="where 0 means no relation",
                   what="the rank correlation between the number read from the vector and the true number"),
              notes=["Few sentences with “die” state a number. For “died”, which has many more, the correlation is "
                     "<atlas.count_spearman_died_vectors>."],
              against="no correlation", under="Is there a scale"),
    ]),
    MainClaim("4.2", "06_sense_disambiguation", "reading a word's sense", "extra_wsd_by_layer", Claim(
        "A word's dictionary sense can be read from its vector.", _published("wsd.f1", _F1),
        {"Does it beat always choosing the dictionary's first sense?":
         _gain("wsd.lead_over_first_sense", "its gain over that baseline (percentage points)")},
        ["Each word gets the sense whose centroid, or average vector, is nearest.",
         "Always choosing the most frequent sense scores <wsd.f1_most_frequent>% here, and "
         f"{PAPER['wsd.f1_most_frequent']}% in the paper."],
        under="Table 1",
    ), [
        Claim("BERT picks senses better than the earlier model ELMo",
              Rule("wsd.f1", above=PAPER["wsd.f1_elmo"], what=_F1, why="ELMo's published score"),
              notes=["We did not run ELMo."], against="ELMo's published score"),
        Claim("The score rises with every layer",
              _gain("wsd.smallest_layer_gain", "the smallest gain from one layer to the next (percentage points)"),
              against="the layer before", under="Does it rise"),
    ]),
    MainClaim("4.2.1", "07_semantic_probe", "a subspace for senses", "extra_semantic_by_size", Claim(
        "A trained subspace holds senses better than a random one.",
        _gain("semantic.lead_over_random_128",
              "the gain in right senses of 128 trained dimensions over 128 random ones (percentage points)"),
        {"Do the trained dimensions also beat the whole vector?":
         _gain("semantic.lead_over_no_probe_128", "their gain over it (percentage points)")},
        [f"They score <semantic.f1_128>%, and the paper reports {PAPER['semantic.f1_trained'][128]}%. That alone is "
         "no test, since random dimensions score <semantic.f1_random_128>%.",
         "The paper limits, or clamps, what each pair of words adds to its training objective. Its description can be "
         "read in three ways, and ours is not the literal one."],
        against="a random matrix of the same size", under="Table 1",
    ), [
        Claim("A trained probe beats a random one at every size",
              _gain("semantic.smallest_lead_over_random", "its smallest gain in right senses (percentage points)"),
              against="a random matrix of the same size"),
        Claim("With its training objective read literally, the sense probe beats the whole vector",
              _gain("semantic.reading_lead_two_sided", "its gain in right senses (percentage points)"),
              notes=["With no clamp at all, the gain is <semantic.reading_lead_no_clamp> points. We do not judge "
                     "whether a clamp is needed, since an untrained model needs one too."],
              against="the vectors with no probe", under="Which clamp"),
        Claim("The probe helps the early layers most",
              _gain("semantic.early_layers_extra_gain",
                    "its gain in the early layers minus its gain in the last (percentage points)"),
              notes=["In layer 0, which has seen no context, the probe gains <semantic.input_layer_gain> points. "
                     "Only a larger gain than that says something about context."],
              against="the probe's gain in the last layer", under="Does it help the early"),
        Claim("A clamp of 0.1 is the best",
              _gain("semantic.clamp_lead_over_other_clamps",
                    "its gain in right senses over the best other clamp (percentage points)"),
              against="the best of the other clamps", under="Which clamp"),
    ]),
    MainClaim("4.3", "08_concatenation", "joined sentences", "figure_05_concatenation", Claim(
        "Joining sentences can pull a word to the wrong sense.",
        Rule("concatenation.error_concatenated_held_out", above="concatenation.error_individual_held_out",
             what=f"in joined sentences, {_ERRORS}", why="the share when each sentence stands alone"),
        {"Does a second sentence with the word's other sense cause more errors than one with the same sense?":
         _gain("concatenation.error_sense_effect", "the difference in errors (percentage points)"),
         "Do errors also rise if a sense's centroid averages only one written form of the word?":
         _gain("concatenation.error_change_same_form_held_out", "the rise in errors (percentage points)")},
        [_TOO_EASY, "Our centroids, or average vectors of a sense, leave out the word under test.",
         "Joining multiplies the errors by <concatenation.error_growth_held_out>. With the paper's centroids, which "
         "include that word, it multiplies them by <concatenation.error_growth>."],
        against="the same sentences alone", under="Figure 5",
    ), [
        Claim("Joining lowers the similarity ratio in every layer",
              _fall("concatenation.smallest_ratio_change_held_out",
                    f"in the least clear layer, the change in {_RATIO}"),
              notes=["Read only the sign: a few cosines near zero can swamp an early layer's mean.",
                     "With each word's change capped at ±1, a choice that we made after seeing the results, it is "
                     "<concatenation.smallest_ratio_change_capped>."],
              against="the same sentences alone"),
        _repeated("In a sentence alone, the similarity ratio is as the paper reports", "the ratio", "ratio_individual",
                  _RAW["individual"][0]),
        _repeated("In joined sentences, the similarity ratio is as the paper reports", "the ratio",
                  "ratio_concatenated", _RAW["concatenated"][0]),
        _repeated("In a sentence alone, errors are as common as the paper reports", _ERRORS, "error_individual",
                  _RAW["individual"][1]),
        _repeated("In joined sentences, errors are as common as the paper reports", _ERRORS, "error_concatenated",
                  _RAW["concatenated"][1]),
        _joining("Through the sense probe, the ratio in a sentence alone is as the paper reports", "the ratio",
                 "ratio_individual_probed", _PROBED["individual"][0]),
        _joining("Through the sense probe, the ratio in joined sentences is as the paper reports", "the ratio",
                 "ratio_concatenated_probed", _PROBED["concatenated"][0]),
        Claim("Joining a random sentence changes nothing",
              Rule("concatenation.ratio_change_random", above=-_RATIO_MARGIN, below=_RATIO_MARGIN,
                   what="the change in the similarity ratio", why=f"a margin of {CLOSE:.0%} of the paper's ratio"),
              # No control: the margin suits the paper's ratios, and would hide most of the held-out effect.
              notes=["With centroids that leave out the word under test, the change is "
                     "<concatenation.ratio_change_random_held_out>, while the other sense takes the ratio from "
                     "<concatenation.ratio_individual_held_out> to <concatenation.ratio_concatenated_held_out>."],
              against="the same sentences alone"),
        Claim("With the paper's centroids, the sense probe reduces errors in joined sentences",
              _fall("concatenation.probe_error_change", "the change in errors (percentage points)"),
              notes=["In a fairer test, where neither the centroids nor the probe have seen the word under test, the "
                     "change is <concatenation.probe_error_change_held_out> points."],
              against="the errors with no probe", under="Through the semantic probe"),
    ]),
    MainClaim("6.7", "09_subspaces", "separate subspaces", "extra_subspaces_angles", Claim(
        "Grammar and meaning use separate subspaces.",
        _fall("subspaces.overlap_beyond_chance",
              "the overlap of the two probes' subspaces minus that of random ones (on a scale from 0 to 1)"),
        notes=[_PICTURES,
               "Its evidence is that the product of the probes' matrices has singular values that fall fast. That is "
               "no test: they fall faster than the matrices' own by <subspaces.product_falls_faster> for the probes, "
               "and by <subspaces.product_falls_faster_random> for two matrices of noise."],
        against="random subspaces of the same size", under="A direct test",
        data_of=["subspaces.syntax_without_own", "subspaces.senses_without_own"],
    ), [
        Claim("Erasing the sense subspace harms a new sense probe more than erasing the syntax subspace does",
              _gain("subspaces.senses_selectivity", "the extra loss in right senses (percentage points)"),
              notes=["A new syntax probe's share of edges found changes by <subspaces.syntax_without_own> points "
                     "without its own subspace, and by <subspaces.syntax_without_other> without that of senses. We do "
                     "not judge that, since an untrained model shows such a gap too."],
              against="the loss without the syntax subspace", under="Can a new probe"),
    ]),
]  # fmt: skip
