"""The paper's checkable claims, in our words, each with the rule that judges it."""

from typing import NamedTuple

from helpers.report.published import PAPER
from helpers.report.rules import Rule, above, below, nothing, number


class Claim(NamedTuple):
    """In `note`, a metric's name in angle brackets stands for its value."""

    section: str
    text: str
    rule: Rule
    control: Rule | None = None
    note: str = ""


def _published(metric: str) -> Rule:
    return number(metric, PAPER[metric])


_EXACT = 1e-6
_TRAINED, _RAW, _PROBED = (PAPER[key] for key in ("semantic.f1_trained", "concatenation.raw", "concatenation.probed"))

CLAIMS = [
    Claim("3.1", "Attention tells whether two words are related (%)", _published("attention.binary_accuracy"),
          above("attention.gain_beyond_offset", 50),
          "Control: most of the gain over guessing should need more than word distance, which alone scores "
          "<attention.binary_offset_baseline>."),
    Claim("3.1", "Attention tells which relation it is (%)", _published("attention.relation_accuracy"),
          above("attention.relation_accuracy", "attention.relation_untrained"),
          "Control: an untrained model scores <attention.relation_untrained>. A better linear probe reaches "
          "<attention.best_relation_accuracy>."),
    Claim("3.1", "Attention encodes syntax (% at matched distances)", above("attention.matched_accuracy", 50)),
    Claim("3.1", "Table 2's relations are easy and hard in that order (Spearman of recall)",
          above("attention.recall_agreement", 0.5)),
    Claim("3.2.1", "A branching tree has no isometric embedding (least misfit)",
          above("trees.isometric_misfit", _EXACT)),
    Claim("3.2.1", "Theorem 1: every tree has a Pythagorean embedding (error)", below("trees.canonical_error", _EXACT)),
    Claim("3.2.1", "Theorem 2: large stars need p near 2 (error of the bound)",
          below("trees.star_formula_error", _EXACT)),
    Claim("3.2.1", "Embeddings exist for p above 2 (error)", below("trees.power_error", _EXACT)),
    Claim("3.2.1", "Theorem 3: random branches have mean m (ratio)", number("trees.random_branch_mean", 1)),
    Claim("3.2.1", "Theorem 3: their standard deviation is √(m/2k) (ratio)", number("trees.sd_over_printed", 1),
          note="Against m√(2/d) the ratio is <trees.sd_over_corrected>."),
    Claim("3.2.2", "Squared distance follows tree distance (Spearman; Hewitt and Manning)",
          _published("structural.spearman_large")),
    Claim("3.2.2", "The probe recovers parse trees (UUAS; Hewitt and Manning)", _published("structural.uuas_large"),
          note="We train on the treebank's free sample. Joining each word to the next scores "
          "<structural.uuas_adjacent>."),
    Claim("3.2.2", "BERT's trees resemble the canonical embedding (Procrustes distance)",
          below("structural.procrustes_canonical_large", "structural.procrustes_fully_random_large"),
          below("structural.procrustes_canonical_large", "structural.procrustes_chain_in_word_order_large"),
          "Control: a chain in word order is at <structural.procrustes_chain_in_word_order_large>."),
    Claim("3.2.2", "They resemble random branches too (Procrustes distance)",
          below("structural.procrustes_random_branches_large", "structural.procrustes_fully_random_large")),
    Claim("3.2.2", "Relations differ widely in length (gap between the extremes' intervals)",
          above("structural.edge_length_gap_large", 0.5)),
    Claim("3.2.2", "Edge lengths are as in Figure 3 (mean miss)", below("structural.edges_off_figure_large", 0.3)),
    Claim("3.2.2", "Edge lengths are as the text gives them (mean miss)", below("structural.edges_off_text_large", 0.3),
          note="The text and Figure 3 contradict each other."),
    Claim("3.2.2", "Prepositions sit unexpectedly close (excess squared distance)",
          below("structural.preposition_excess_links_leaves", 0),
          below("structural.preposition_excess_leaves_leaves", -0.5),
          "Control: half an edge of it should remain when the probe is trained and measured on one scheme; "
          "<structural.preposition_excess_leaves_leaves> does."),
    Claim("4.1", "“die” falls into three or more clusters", above("atlas.die_clusters", 2.5)),
    Claim("4.1", "Clusters are word senses (AMI gain over layer 0)", above("atlas.cluster_agreement_gain", 0),
          above("atlas.cluster_agreement", 0.5),
          "Control: agreement with WordNet's fine senses should pass 0.5, and is <atlas.cluster_agreement>."),
    Claim("4.1", "Within “die” lies a scale of how many die (Spearman)",
          above("atlas.count_spearman_die_vectors", "atlas.count_spearman_die_vectors_null"),
          note="Very few sentences state a number, so this test is weak. For “died” the scale is there: "
          "<atlas.count_spearman_died_vectors>."),
    Claim("4.2", "Nearest centroids disambiguate senses (F1)", _published("wsd.f1")),
    Claim("4.2", "The most frequent sense scores less (F1)", _published("wsd.f1_most_frequent")),
    Claim("4.2", "BERT beats ELMo's published score (F1)", above("wsd.f1", PAPER["wsd.f1_elmo"]),
          note="ELMo was not run here."),
    Claim("4.2", "F1 rises with every layer (smallest step)", above("wsd.smallest_layer_gain", 0)),
    Claim("4.2.1", "The best probe, m = 512 (F1)", number("semantic.f1_512", _TRAINED[512])),
    Claim("4.2.1", "The probe at m = 128 (F1)", number("semantic.f1_128", _TRAINED[128])),
    Claim("4.2.1", "A trained probe beats a random one at every size (smallest lead)",
          above("semantic.smallest_lead_over_random", 0)),
    Claim("4.2.1", "At m = 128 it still beats no probe (lead)", above("semantic.lead_over_no_probe_128", 0)),
    Claim("4.2.1", "It helps early layers most (extra gain)", above("semantic.early_layers_extra_gain", 0)),
    Claim("4.2.1", "The loss needs its clamp (lead on dev)", above("semantic.clamp_lead_over_no_clamp", 0)),
    Claim("4.2.1", "A clamp of 0.1 is the best (lead on dev)", above("semantic.clamp_lead_over_other_clamps", 0)),
    Claim("4.3", "Joining lowers the similarity ratio at every layer (least change)",
          below("concatenation.smallest_ratio_change", 0)),
    Claim("4.3", "The ratio alone", number("concatenation.ratio_individual", _RAW["individual"][0])),
    Claim("4.3", "The ratio joined", number("concatenation.ratio_concatenated", _RAW["concatenated"][0])),
    Claim("4.3", "Errors alone (%)", number("concatenation.error_individual", _RAW["individual"][1]),
          note="With the tested word left out of its own centroid: <concatenation.error_individual_held_out>."),
    Claim("4.3", "Errors joined (%)", number("concatenation.error_concatenated", _RAW["concatenated"][1]),
          note="With the tested word left out of its own centroid: <concatenation.error_concatenated_held_out>."),
    Claim("4.3", "Joining raises the error rate (%)",
          above("concatenation.error_concatenated", "concatenation.error_individual"),
          above("concatenation.error_concatenated_held_out", "concatenation.error_individual_held_out"),
          "Control: it must rise with held-out centroids too. It then grows <concatenation.error_growth_held_out> "
          "times, against <concatenation.error_growth>."),
    Claim("4.3", "A random sentence changes nothing (change in ratio)", nothing("concatenation.ratio_change_random")),
    Claim("4.3", "The ratio alone, through the probe",
          number("concatenation.ratio_individual_probed", _PROBED["individual"][0])),
    Claim("4.3", "The ratio joined, through the probe",
          number("concatenation.ratio_concatenated_probed", _PROBED["concatenated"][0])),
    Claim("4.3", "The probe lowers the errors when joined (%)",
          below("concatenation.error_concatenated_probed", "concatenation.error_concatenated"),
          note="With held-out centroids and probes: <concatenation.error_concatenated_probed_held_out> against "
          "<concatenation.error_concatenated_held_out>."),
    Claim("6.7", "The probes' product has faster-falling singular values (lead)",
          above("subspaces.product_falls_faster", 0), below("subspaces.product_falls_faster_random", 0),
          "Control: two random matrices should not show it. Their lead is <subspaces.product_falls_faster_random>."),
    Claim("6.7", "The subspaces are orthogonal beyond chance (overlap)",
          below("subspaces.overlap", "subspaces.overlap_random"),
          note="Any two small subspaces of a large space are nearly orthogonal."),
    Claim("6.7", "Syntax does without the sense subspace (change in UUAS)", nothing("subspaces.syntax_without_other"),
          below("subspaces.syntax_without_own", 0),
          "Control: losing its own subspace should hurt, and changes UUAS by <subspaces.syntax_without_own>."),
    Claim("6.7", "Senses do without the syntax subspace (change in F1)", nothing("subspaces.senses_without_other"),
          below("subspaces.senses_without_own", 0),
          "Control: losing their own subspace should hurt, and changes F1 by <subspaces.senses_without_own>. "
          "Each is one fit, so a change of a few tenths is weak evidence either way."),
]  # fmt: skip
