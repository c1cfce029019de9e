"""What the features read from a window, against plain loops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phylocrf import Tree
from phylocrf.data.alphabet import decode, kmer_codes
from phylocrf.data.evidence import CODING, Evidence
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.layout import GeneLayout
from phylocrf.data.window import SPACER
from phylocrf.features import exons, frames, lookup
from phylocrf.features.base import FeatureContext
from phylocrf.features.evidence import Cover
from phylocrf.features.tables import digits
from phylocrf.features.view import View
from phylocrf.genefinder.sites import all_candidates
from tests.features.inputs import GRAMMAR
from tests.helpers import spaced

CODE = GeneticCode.ncbi()
SETTING = FeatureContext(GeneLayout(GRAMMAR), Tree.lone("t"), "t")


def view_of(rows):
    view = View(spaced(rows), [[name] for name in list(rows)[1:]])
    view.candidates = all_candidates(view.target, GRAMMAR)
    return view


@given(st.lists(st.integers(0, 6), max_size=30), st.integers(1, 8))
def test_kmer_codes(codes, k):
    padded = [4] * (k - 1) + codes
    kmers = [padded[at : at + k] for at in range(len(codes))]
    expected = [4**k if max(kmer) > 3 else int("".join(map(str, kmer)), 4) for kmer in kmers]
    assert kmer_codes(np.array(codes, np.uint8), k, k - 1).tolist() == expected


def test_lookups_equal_indexing():
    random = np.random.default_rng(0)
    table, codes, scores = (
        random.normal(size=(6, 9)),
        random.integers(9, size=50).astype(np.uint16),
        np.zeros((6, 50)),
    )
    lookup.gather_track(table, codes, scores)
    np.testing.assert_array_equal(scores, table[:, codes])
    position, group, scores = np.int32([10, 10, 10, 30]), np.uint8([0, 0, 1, 1]), np.zeros(4)
    lookup.gather_windows(table, np.array([[0, -1, 2], [2, 0, 4]]), codes, position, group, scores)
    first = table[[0, 1], codes[9:11]].sum()
    np.testing.assert_allclose(
        scores, [first, first, *(table[range(2, 6), codes[at : at + 4]].sum() for at in (10, 30))]
    )


@pytest.mark.parametrize(
    ("informant", "state"),
    [
        ("CCATGGCAAAACCCGGGTGACC", exons.WHOLE),
        ("CCATGGCC---CCCGGGTAACC", exons.WHOLE),
        ("CCATGGCC-AACCCG--TAACC", exons.WHOLE),
        ("CCACGGCCAAACCCGGGTAACC", exons.LOST_BOUNDARY),
        ("CCATGGCC-AACCCGGGTAACC", exons.SHIFTED),
        ("CCATGGCCTAACCCGGGTAACC", exons.STOPPED),
        ("CCATGGCCAAACCC        ", exons.UNSEEN),
    ],
)
def test_what_befell_an_exon(informant, state):
    view = view_of({"t": "CCATGGCCAAACCCGGGTAACC", "i": informant})
    kinds = view.candidates.kind[view.candidates.exons]
    (exon,) = np.flatnonzero((kinds == [GRAMMAR.kind("start"), GRAMMAR.kind("stop")]).all(axis=1))
    assert exons.exon_states(view)[0, exon] == state


@given(st.integers(0, 1000))
def test_open_frames(seed):
    view = view_of(
        {"t": decode(np.random.default_rng(seed).choice(4, 500, p=[0.2, 0.3, 0.3, 0.2]))}
    )
    text, codes = decode(view.target), frames.OpenFrames(SETTING).prepare(view)

    def first(flags):
        return flags.index(True) if True in flags else frames.REACH

    for site in np.flatnonzero(view.candidates.kind < 4)[::7]:
        here, expected = view.candidates.position[site] - view.candidates.phase[site], []
        for step in (-3, 3):
            places = [
                at
                for at in range(here + step, here + step * (frames.REACH + 1), step)
                if SPACER <= at < SPACER + 500
            ]
            stop = first([text[at : at + 3] in ("TAA", "TAG", "TGA") for at in places])
            others = ["ATG" in text[at + 1 : at + 5] for at in places]
            own = first([text[at : at + 3] == "ATG" for at in places[:stop]])
            expected += [stop, own, first(others), sum(others[: frames.REACH // 2])]
        np.testing.assert_array_equal(codes[:, site] % frames.BINS, frames.BIN_OF[expected])


def test_cover_counts_intervals_in_each_frame():
    rows = [
        (130, 140, 1, CODING, 1, 3),
        (135, 150, 1, CODING, 1, 8),
        (135, 150, -1, CODING, 1, 50),
        (130, 133, 1, CODING, 2, 1),
    ]
    window = spaced({"t": "A" * 40})
    window.evidence["hits"] = Evidence.from_rows(rows)
    feature = Cover(SETTING, source="hits", kinds=["coding"], framed=["coding"], levels=[5, 10])
    codes = feature.prepare(View(window))
    # The phase, and the bins of the count, the best score and the total.
    found = [
        [int(digit) for digit in digits(codes[2, at], 8, 4)] for at in (129, 130, 137, 144, 150)
    ]
    assert found == [[0, 0, 0, 0], [0, 1, 1, 1], [1, 2, 2, 3], [2, 1, 2, 2], [0, 0, 0, 0]]
    assert np.flatnonzero(codes[3]).tolist() == [130, 131, 132]
