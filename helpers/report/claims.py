"""The paper's main claims, in our words, each with its finer checks, its controls and the rules that judge them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from helpers.report.published import PAPER
from helpers.report.rules import CLOSE, Rule, above, as_printed, below, nothing, number, provided


class Claim(NamedTuple):
    """`measure` says what the rule's metric is, and `controls` maps each control's question to its rule.

    In `notes`, a metric's name in angle brackets stands for its value, and a note whose metric is missing is left out.
    """

    text: str
    measure: str
    rule: Rule
    controls: Mapping[str, Rule] = {}
    notes: Sequence[str] = ()
    against: str = "the paper's number"  # what ours is compared with
    under: str = ""  # how the heading of its evidence begins; by default, as for its main claim
    notebook: str = ""  # by default, its main claim's
    data_of: Sequence[str] = ()  # metrics that name its corpora, if its own names none

    @property
    def our_measure(self) -> bool:
        """Whether the paper has no measurement of its own to repeat."""
        return _THEORY in self.notes or _PICTURES in self.notes


class MainClaim(NamedTuple):
    """Only `claim` is counted. The `checks` beneath it are the paper's finer statements on the same subject."""

    section: str
    notebook: str  # where `claim` is tested
    topic: str  # a few words, to label a chart
    figure: str
    claim: Claim
    checks: Sequence[Claim] = ()


def _published(metric: str, **options: Any) -> Rule:
    return number(metric, PAPER[metric], **options)


def _ratio(text: str, name: str, paper: tuple[float, float]) -> Claim:
    rule = number(f"concatenation.ratio_{name}", paper[0], better=0, excuse=_OTHER_PAIRS)
    return Claim(f"The similarity ratio, {text}", "ratio", rule, under="Every way of counting")


def _error(text: str, name: str, paper: tuple[float, float]) -> Claim:
    note = f"With the word left out of its own centroid: <concatenation.error_{name}_held_out>."
    rule = number(f"concatenation.error_{name}", paper[1], better=0, excuse=_OTHER_PAIRS)
    return Claim(f"The error rate, {text}", "%", rule, notes=[note], under="Every way of counting")


def _theorem(text: str, measure: str, rule: Rule, under: str, note: str = "") -> Claim:
    notes = [note or "A theorem, which we check by computation."]
    return Claim(text, measure, rule, notes=notes, against="the theorem", under=under, notebook="03_tree_embeddings")


_EXACT = 1e-6
_POINT = 1.0  # of F1 or UUAS: the margin for "no effect"
_LESS_DATA = "we had far less training data"
_OTHER_PAIRS = "it depends on the pairs, and the paper does not say how it chose them"
_THEORY = "The paper argues this from theory, so the measure is ours."
_PICTURES = "The paper shows this in pictures, so the measure is ours."
_TWIN = "deleting a random subspace of the same variance"
_TRAINED, _RAW, _PROBED = (PAPER[key] for key in ("semantic.f1_trained", "concatenation.raw", "concatenation.probed"))
_RATIO_MARGIN = CLOSE * _RAW["individual"][0]

CLAIMS = [
    MainClaim("3.1", "02_attention_probes", "attention: is there a relation?", "extra_attention_controls", Claim(
        "Attention weights tell whether grammar joins two words.", "accuracy (%)",
        _published("attention.binary_accuracy"),
        {"Does its accuracy beat guessing at matched distances?": above("attention.matched_accuracy", 50),
         "At matched distances, does a better probe beat its untrained twin?":
         above("attention.best_matched_accuracy", "attention.best_matched_untrained"),
         "Does the paper's probe beat the words' tags and offset?": above("attention.binary_lead_over_tags", 0),
         "Does the better probe add to what those tell?": above("attention.binary_added", 0)},
        ["The paper's test is easy: word distance alone scores <attention.binary_offset_baseline>.",
         "Yet attention keeps <attention.gain_kept_when_matched>% of its gain where distance is useless."],
        under="The paper's two results",
    )),
    MainClaim("3.1", "02_attention_probes", "attention: which relation?", "extra_attention_confusion", Claim(
        "Attention weights tell which relation joins them.", "accuracy (%)",
        _published("attention.relation_accuracy"),
        {"Does it beat its untrained twin?": above("attention.relation_accuracy", "attention.relation_untrained"),
         "Does a better probe beat its own untrained twin?":
         above("attention.best_relation_accuracy", "attention.best_relation_untrained"),
         "Does the paper's probe beat the words' tags and offset?": above("attention.relation_lead_over_tags", 0),
         "Does the better probe add to what those tell?": above("attention.relation_added", 0)},
        ["The treebank's tags and the offset score <attention.relation_tags_baseline> with no model."],
        under="The paper's two results",
    ), [
        Claim("The relations that Table 2 finds hard are hard here too", "rank correlation of the relations' recall",
              above("attention.recall_agreement", 0.5), against="the recalls in the paper's Table 2", under="Table 2",
              data_of=["attention.relation_accuracy"]),
    ]),
    MainClaim("3.2.1", "04_parse_tree_geometry", "squared distance", "extra_squared_and_plain", Claim(
        "Trees fit squared distances better than plain ones.", "a probe's error saved by squaring (edges)",
        above("structural.error_saved_by_squaring", 0),
        {"Does squaring also raise the UUAS?": above("structural.squared_lead_over_plain", 0)},
        [_THEORY],
        against="a probe of plain distances", under="Must the distance be squared",
    ), [
        _theorem("No branching tree fits plain distances", "least misfit", above("trees.isometric_misfit", _EXACT),
                 "Plain distance"),
        _theorem("Theorem 1: every tree fits squared distances", "error", below("trees.canonical_error", _EXACT),
                 "Theorem 1"),
        _theorem("Theorem 2: no power below 2 fits every tree", "error of its bound",
                 below("trees.star_formula_error", _EXACT), "Theorem 2"),
        _theorem("Any power above 2 fits every tree", "error", below("trees.power_error", _EXACT), "Beyond the paper"),
        _theorem("Theorem 3: random branches have mean m", "measured ÷ stated",
                 number("trees.random_branch_mean", 1, better=0), "Theorem 3"),
        _theorem("Theorem 3: their standard deviation is √(m/2k)", "measured ÷ stated",
                 as_printed(number("trees.sd_over_printed", 1, better=0)), "Theorem 3",
                 "Its proof leads to m√(2/d), against which the ratio is <trees.sd_over_corrected>."),
    ]),
    MainClaim("3.2.2", "04_parse_tree_geometry", "the shape of a tree", "figure_07_ideal_and_actual", Claim(
        "BERT's parse trees are shaped like the ideal embedding.", "Procrustes distance",
        below("structural.procrustes_canonical_large", "structural.procrustes_fully_random_large"),
        {"Is the ideal nearer than a chain in word order?":
         below("structural.procrustes_canonical_large", "structural.procrustes_chain_in_word_order_large")},
        notes=[_PICTURES], against="the distance to random points", under="Claim 1",
    ), [
        Claim("They resemble random branches too", "Procrustes distance",
              below("structural.procrustes_random_branches_large", "structural.procrustes_fully_random_large"),
              against="the distance to random points"),
        Claim("Squared distance follows tree distance (Hewitt and Manning)", "Spearman",
              _published("structural.spearman_large", excuse=_LESS_DATA),
              against="their number, from the whole Penn Treebank", under="The paper's setting"),
        Claim("The probe recovers parse trees (Hewitt and Manning)", "UUAS",
              _published("structural.uuas_large", excuse=_LESS_DATA),
              {"Does it beat joining each word to the next?":
               above("structural.uuas_large", "structural.uuas_adjacent"),
               "Does the main model beat its untrained twin?": above("structural.uuas", "structural.uuas_untrained")},
              against="their number, from the whole Penn Treebank", under="The paper's setting"),
    ]),
    MainClaim("3.2.2", "04_parse_tree_geometry", "edge lengths", "figure_03_edge_lengths", Claim(
        "Each relation has an edge length of its own.", "gap between the extremes' intervals",
        above("structural.edge_length_gap_large", 0.5),
        against="one length for all relations", under="Claim 2",
    ), [
        Claim("The relations are in the order of Figure 3", "rank correlation",
              above("structural.figure_3_agreement_large", 0.5), notes=["We read its bars off the picture."],
              against="the paper's Figure 3"),
        Claim("The five relations that the text names are as long as Figure 3 shows", "mean miss",
              below("structural.edges_off_figure_large", 0.3), against="the paper's Figure 3"),
        Claim("Those five relations are as long as the text says", "mean miss",
              as_printed(below("structural.edges_off_text_large", 0.3)),
              notes=["The text swaps long and short for three of them."], against="the paper's text"),
    ]),
    MainClaim("3.2.2", "04_parse_tree_geometry", "close prepositions", "extra_prepositions", Claim(
        "Prepositions sit unexpectedly close to the words that they relate to.", "excess squared distance",
        below("structural.preposition_excess_links_leaves", 0),
        {"With one scheme for probe and trees, are they still half an edge too close?":
         below("structural.preposition_excess_leaves_leaves", -0.5),
         "Do the authors' own points fit trees with leaves as well as trees with links, to a point of UUAS?":
         below("structural.authors_lead_of_links", _POINT)},
        [_PICTURES,
         "As in the paper, the probe learns from trees in which a preposition is a link between two words, and is "
         "measured against trees in which it is a leaf.",
         "The authors' own outputs have an excess of <structural.authors_excess_drawn> against the trees that they "
         "drew, and <structural.authors_excess_links> against Stanford trees."],
        against="other pairs of words as far apart in the tree", under="Claim 3",
    )),
    MainClaim("4.1", "05_sense_atlas", "clusters of meaning", "extra_atlas_agreement", Claim(
        "A word's uses fall into clusters by meaning.", "agreement with homonyms' meanings (AMI), less layer 0's",
        above("atlas.homonym_agreement_gain", 0),
        {"Is the agreement also high?": above("atlas.homonym_agreement", 0.5)},
        [_PICTURES, "The meanings are model-labelled: a language model grouped SemCor's senses into them."],
        against="the clusters of layer 0", under="Are the clusters senses",
    ), [
        Claim("Clusters follow fine shades of meaning too", "agreement with WordNet's senses (AMI), less layer 0's",
              above("atlas.cluster_agreement_gain", 0),
              {"Is the agreement also high?": above("atlas.cluster_agreement", 0.5)},
              ["With coarse senses of the same words, the agreement is <atlas.coarse_agreement>."],
              against="the clusters of layer 0"),
        Claim("“die” falls into three or more clusters", "clusters", above("atlas.die_clusters", 2.5),
              against="the paper's Figure 4", under="Figure 4"),
        Claim("Within “die” lies a scale of how many die", "Spearman", above("atlas.count_spearman_die_vectors", 0),
              notes=["Few of its sentences state a number. For “died”, which has many more, the correlation is "
                     "<atlas.count_spearman_died_vectors>."],
              against="no correlation", under="Is there a scale"),
    ]),
    MainClaim("4.2", "06_sense_disambiguation", "the nearest centroid", "extra_wsd_by_layer", Claim(
        "The nearest centroid tells which sense a word has.", "F1", _published("wsd.f1"),
        {"Does it beat WordNet's first sense?": above("wsd.lead_over_first_sense", 0)},
        under="Table 1",
    ), [
        Claim("The baseline: the most frequent sense", "F1", _published("wsd.f1_most_frequent", better=0)),
        Claim("BERT beats ELMo", "F1", above("wsd.f1", PAPER["wsd.f1_elmo"]),
              notes=["ELMo's is the published score. It was not run here."], against="ELMo's published score"),
        Claim("F1 rises with every layer", "smallest step", above("wsd.smallest_layer_gain", 0),
              against="the layer before", under="Does it rise"),
    ]),
    MainClaim("4.2.1", "07_semantic_probe", "a subspace for senses", "extra_semantic_by_size", Claim(
        "Word senses lie in a small subspace.", "F1 in 128 dimensions", number("semantic.f1_128", _TRAINED[128]),
        {"Does it beat a random subspace of that size?": above("semantic.lead_over_random_128", 0)},
        ["The paper's clamp can be read in three ways. Ours is the one-sided reading, and not the literal one."],
        under="Table 1",
    ), [
        Claim("The paper's best probe, of 512 dimensions", "F1", number("semantic.f1_512", _TRAINED[512])),
        Claim("A trained probe beats a random one at every size", "smallest lead",
              above("semantic.smallest_lead_over_random", 0), against="a random matrix of the same size"),
        Claim("In 128 dimensions it still beats no probe", "lead", above("semantic.lead_over_no_probe_128", 0),
              {"Does it with the clamp read literally, and tuned alike?": above("semantic.reading_lead_two_sided", 0)},
              against="the vectors with no probe"),
        Claim("It helps early layers most", "extra gain", above("semantic.early_layers_extra_gain", 0),
              against="the probe's gain in the last layer", under="Does it help the early"),
        Claim("The loss needs its clamp", "lead on dev", above("semantic.clamp_lead_over_no_clamp", 0),
              {"Does it when both are tuned alike?": above("semantic.clamp_worth_one_sided", 0),
               "Does it with the clamp read literally?": above("semantic.clamp_worth_two_sided", 0)},
              against="the loss with no clamp", under="Which clamp"),
        Claim("A clamp of 0.1 is the best", "lead on dev", above("semantic.clamp_lead_over_other_clamps", 0),
              against="the best of the other clamps", under="Which clamp"),
    ]),
    MainClaim("4.3", "08_concatenation", "joined sentences", "figure_05_concatenation", Claim(
        "Joining two sentences pulls a word toward the other's sense.", "errors when joined (%), held-out centroids",
        above("concatenation.error_concatenated_held_out", "concatenation.error_individual_held_out"),
        {"Does a partner of the other sense add more errors than one of the same?":
         above("concatenation.error_sense_effect", 0),
         "Do errors rise with held-out centroids of the same written form?":
         above("concatenation.error_change_same_form_held_out", 0)},
        ["Errors grow <concatenation.error_growth_held_out> times. With the paper's centroids, which hold the word "
         "under test, they grow <concatenation.error_growth> times."],
        against="the same sentences alone", under="Figure 5",
    ), [
        Claim("The similarity ratio falls at every layer", "least change",
              below("concatenation.smallest_ratio_change", 0),
              {"Does it with held-out centroids?": below("concatenation.smallest_ratio_change_held_out", 0)},
              ["Read only the signs: a few cosines near zero can swamp an early layer's mean."],
              against="the same sentences alone"),
        _ratio("alone", "individual", _RAW["individual"]),
        _ratio("joined", "concatenated", _RAW["concatenated"]),
        _ratio("alone, through the probe", "individual_probed", _PROBED["individual"]),
        _ratio("joined, through the probe", "concatenated_probed", _PROBED["concatenated"]),
        _error("alone", "individual", _RAW["individual"]),
        _error("joined", "concatenated", _RAW["concatenated"]),
        Claim("A random sentence changes nothing", "change in ratio",
              nothing("concatenation.ratio_change_random", margin=_RATIO_MARGIN),
              # No control: the margin suits the paper's ratios, and would hide most of the held-out effect.
              notes=["With held-out centroids the change is <concatenation.ratio_change_random_held_out>, where the "
                     "other sense takes the ratio from <concatenation.ratio_individual_held_out> to "
                     "<concatenation.ratio_concatenated_held_out>."],
              against="the same sentences alone"),
        Claim("The probe lowers the errors when joined", "%",
              below("concatenation.error_concatenated_probed", "concatenation.error_concatenated"),
              {"Does it with held-out centroids and probes?": below("concatenation.probe_error_change_held_out", 0)},
              against="the errors with no probe", under="Through the semantic probe"),
    ]),
    MainClaim("6.7", "09_subspaces", "separate subspaces", "extra_subspaces_angles", Claim(
        "Syntax and senses lie in separate subspaces.", "how much faster the product's singular values fall",
        above("subspaces.product_falls_faster", 0),
        {"Do the subspaces overlap less than two sense probes do?":
         below("subspaces.overlap", "subspaces.overlap_seeds_senses"),
         "Do the singular values fall faster than for two random matrices?":
         above("subspaces.product_falls_faster", "subspaces.product_falls_faster_random"),
         "Do the subspaces overlap less than random ones?": below("subspaces.overlap", "subspaces.overlap_random")},
        ["Any two small subspaces of a large space are nearly orthogonal, so the paper's test cannot show more.",
         "Random subspaces would pass the first control too. It rules out a shared subspace, and no more.",
         "In the running model, erasing the syntax subspace costs <interventions.agreement_syntax_lead> points of "
         "agreement beyond chance, and erasing the sense subspace <interventions.senses_sense_lead> of F1."],
        against="the singular values of each probe alone", under="The paper's evidence",
        data_of=["subspaces.syntax_without_own", "subspaces.senses_without_own"],
    ), [
        Claim("A syntax probe does without the sense subspace", "change in UUAS, against a random deletion",
              provided(nothing("subspaces.syntax_without_other", margin=_POINT),
                       below("subspaces.syntax_without_own", 0)),
              notes=["Without its own subspace, against the same: <subspaces.syntax_without_own>."],
              against=_TWIN, under="Can a new probe"),
        Claim("Sense centroids do without the syntax subspace", "change in F1, against a random deletion",
              provided(nothing("subspaces.senses_without_other", margin=_POINT),
                       below("subspaces.senses_without_own", 0)),
              notes=["Without their own subspace, against the same: <subspaces.senses_without_own>."],
              against=_TWIN, under="Can a new probe"),
    ]),
]  # fmt: skip
