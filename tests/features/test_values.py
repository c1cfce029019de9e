"""What features say about small cases that were worked out by hand."""

import numpy as np
import pytest

from phylocrf.data.evidence import EXON, INTRON, NO_FRAME
from phylocrf.features import codons, gaps
from phylocrf.features.base import Sample, Truth
from phylocrf.features.classifier_map import MappedClassifiers
from phylocrf.features.evidence import Ends, Exact
from phylocrf.features.markov import InterpolatedMarkov
from phylocrf.features.pairs import BoundaryClassifiers
from tests.features.inputs import (
    gene_context,
    in_text,
    scores_of,
    text_positions,
    text_spans,
    view_of,
)

SETTING = gene_context()
CLASSES = SETTING.layout.classes
# An exon from 3 to 12, an intron to 72, and an exon to 81. It has no other ATG, GT, GC or AG.
GENE = "CCC" + "ATGAAACCC" + "GT" + "C" * 56 + "AG" + "AAACCCTAA" + "CCC"
SOURCE = {"source": "hints", "kinds": ("exon", "intron"), "levels": (5, 10)}


def test_gaps_tell_indels_that_keep_the_frame_from_those_that_shift_it():
    view = view_of(
        "ACGTACGTACGTACGTAC",
        i="AC---CGT--GTACGT  ",
        insertions=[(1, 12, 6), (1, 14, 4)],
    )
    letters = {
        gaps.ABSENT: " ",
        gaps.ALIGNED: "=",
        gaps.DELETED: "-",
        gaps.IN_FRAME: "3",
        gaps.SHIFTING: "!",
    }
    (states,) = in_text(gaps.Gaps(SETTING).prepare(view))
    assert "".join(letters[state] for state in states) == "==3--===!-==3=!=  "


def test_each_clades_gaps_and_shared_frameshifts_have_their_own_weights():
    feature = gaps.Gaps(gene_context(("i", "j")))
    view = view_of("ACGTACGTAC", i="A-GTA-GTAC", j="A-GTACG-AC")

    def scored_positions(**weights):
        content = in_text(scores_of(feature, view, **weights).content)
        return np.flatnonzero(content[CLASSES.index("codon1")]).tolist()

    assert scored_positions(indel0=1) == [1, 5]
    assert scored_positions(indel1=1) == [1, 7]
    assert scored_positions(shared=1) == [1]


@pytest.mark.parametrize(
    ("ours", "theirs", "change"),
    [
        ("CTG", "CTG", codons.SAME),
        ("CTG", "TTA", codons.SYNONYMOUS),
        ("TAA", "TGA", codons.SYNONYMOUS),
        ("CTG", "ATT", codons.CONSERVATIVE),  # L to I: 2 in BLOSUM62
        ("GCT", "TCT", codons.CONSERVATIVE),  # A to S: 1
        ("GCT", "GGT", codons.NEUTRAL),  # A to G: 0
        ("GCT", "CCT", codons.NEUTRAL),  # A to P: -1
        ("GCT", "GAT", codons.RADICAL),  # A to D: -2
        ("TGG", "TGA", codons.NONSENSE),
        ("TAG", "CAG", codons.NONSENSE),
        ("CTG", "C-G", None),
        ("CNG", "CTG", None),
    ],
)
def test_a_codons_change_is_scored_at_its_middle_base(ours, theirs, change):
    kinds_of_change = np.arange(codons.SYNONYMOUS, codons.NONSENSE + 1)
    view = view_of(ours, i=theirs)
    feature = codons.CodonChanges(SETTING)
    content = scores_of(feature, view, change=kinds_of_change, same=-1).content
    expected = np.zeros((len(CLASSES), 3))
    expected[CLASSES.index("codon2"), 1] = {codons.SAME: -1, None: 0}.get(change, change)
    np.testing.assert_array_equal(in_text(content), expected)


def test_a_codons_change_reads_the_target_first():
    feature = codons.CodonChanges(SETTING)
    (pairs,) = in_text(feature.prepare(view_of("AAC", i="AGT")))
    assert divmod(int(pairs[1]), 65) == (0b00_00_01, 0b00_10_11)


@pytest.mark.parametrize(
    ("hints", "slot", "expected"),
    [
        # States 1 to 3 are an end with a summed score below 5, below 10, or more.
        ([(12, 72, 1, INTRON, 4)], "intron start", {3: "near", 12: 1}),
        ([(12, 72, 1, INTRON, 4)], "intron end", {72: 1, 81: "near"}),
        ([(12, 72, 1, INTRON, 4)], "exon start", {}),
        ([(12, 72, 0, INTRON, 5)], "intron start", {3: "near", 12: 2}),
        ([(12, 72, 1, INTRON, 4), (12, 60, 1, INTRON, 7)], "intron start", {3: "near", 12: 3}),
        ([(12, 72, -1, INTRON, 4)], "intron start", {}),
        ([(18, 40, 1, EXON, 4)], "exon start", {3: "near", 12: "close"}),
        ([(19, 41, 1, EXON, 4)], "exon start", {3: "near", 12: "near"}),
        ([(20, 42, 1, EXON, 4)], "exon end", {12: "near", 72: "near"}),
        ([(20, 41, 1, EXON, 4)], "exon end", {12: "near"}),
    ],
)
def test_ends_give_the_support_at_a_site_or_else_the_distance(hints, slot, expected):
    """Close is within 6 bases, and near within 30."""
    view = view_of(GENE, hints=[(*hint[:4], NO_FRAME, hint[4]) for hint in hints])
    feature = Ends(SETTING, **SOURCE)
    row = ["exon start", "exon end", "intron start", "intron end"].index(slot)
    kinds, states = divmod(feature.prepare(view)[row], feature.shape[-1])
    np.testing.assert_array_equal(kinds, view.candidates.kind)
    names = {8: "close", 9: "near"}
    found = {
        position: names.get(state, state)
        for position, state in zip(text_positions(view).tolist(), states.tolist(), strict=True)
        if state and position in (3, 12, 72, 81)
    }
    assert found == expected


def test_exact_scores_only_the_segment_with_both_ends_of_an_interval():
    hints = [
        (3, 12, 1, EXON, NO_FRAME, 4),
        (3, 12, 0, EXON, NO_FRAME, 3),
        (72, 80, 1, EXON, NO_FRAME, 50),
        (72, 81, -1, EXON, NO_FRAME, 50),
        (12, 72, 1, INTRON, NO_FRAME, 11),
    ]
    view = view_of(GENE, hints=hints)
    feature = Exact(SETTING, **SOURCE)
    assert (72, 81) in text_spans(view)
    # The weights of `exact` are by the interval's kind, and then for an intron and an exon.
    scores = scores_of(feature, view, exact=[100, 200, 300, 400], support2=1, support3=10).segment
    found = {span: score for span, score in zip(text_spans(view), scores, strict=True) if score}
    assert found == {(3, 12): 200 + 1, (12, 72): 300 + 1 + 10}


def test_coding_and_other_classes_have_their_own_markov_orders():
    """Every class has seen AAC and CAG, where only two bases of context tell what follows A."""
    feature = InterpolatedMarkov(SETTING, coding_order=2, noncoding_order=1, smoothing=1e-9)
    seen = feature.prepare(view_of("AACNCAGN" * 50))
    truths = [Truth(np.full(len(seen), label, np.int8), None) for label in range(len(CLASSES))]
    counted = feature.count(Sample([(seen, truth) for truth in truths], None))["counted"]
    content = in_text(scores_of(feature, view_of("AAC"), counted=counted, weight=3).content)
    # P(C | AA) is 1 in a codon, and P(C | A) is 1/2 elsewhere.
    expected = [3 * np.log(2) if name.startswith("codon") else 0 for name in CLASSES]
    np.testing.assert_allclose(content[:, 2], expected, atol=1e-6)
    assert not content[:, :2].any()


@pytest.mark.parametrize(
    ("score", "mapped"), [(-5, 10), (-1, 10), (0, 15), (1, 20), (1.5, 14), (3, -4), (9, -4)]
)
def test_a_classifiers_score_is_interpolated_between_control_points(score, mapped):
    """The control points are at -1, 1 and 3."""
    feature = MappedClassifiers(SETTING, windows={"donor": (0, 1)}, control_points=3)
    view = view_of(GENE, i=GENE)
    weights = {"counted": score, "lowest": -1, "spacing": 2, "values": [10, 20, -4]}
    boundary = scores_of(feature, view, **weights).boundary
    at_donor = text_positions(view) == 12
    np.testing.assert_allclose(boundary, np.where(at_donor, mapped, 0))


def test_the_map_starts_as_the_classifiers_own_score():
    random = np.random.default_rng(0)
    target, informant = ("".join(random.choice(list("ACGT"), 600)) for _ in range(2))
    view = view_of(target, i=informant)
    truth = Truth(None, random.random(len(view.candidates)) < 0.2)
    options = {"windows": {"donor": (-2, 4), "acceptor": (-4, 2)}, "penalty": 1.0}
    boundaries = []
    for feature, weights in (
        (BoundaryClassifiers(SETTING, **options), {"weight": 1}),
        (MappedClassifiers(SETTING, **options), {}),
    ):
        weights |= feature.count(Sample(iter([(feature.prepare(view), truth)]), None))
        boundaries.append(scores_of(feature, view, **weights).boundary)
    assert np.ptp(boundaries[0]) > 1
    np.testing.assert_allclose(*boundaries, atol=1e-9)
