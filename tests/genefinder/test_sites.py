import numpy as np
import pytest

from phylocrf.data.alphabet import decode, encode
from phylocrf.data.candidates import signal_flags
from phylocrf.genefinder.open_frames import open_reading_frames
from tests.genefinder.grammars import GRAMMARS, rare_signals, usual


@pytest.mark.parametrize("make_grammar", GRAMMARS)
def test_flags_mark_every_motif_and_nothing_else(make_grammar):
    grammar = make_grammar()
    bases = np.random.default_rng(0).choice(7, 9000, p=[0.22] * 4 + [0.04] * 3).astype(np.uint8)
    text = decode(bases)
    expected = [
        sum(text.startswith(s.motifs, at + s.offset) << n for n, s in enumerate(grammar.signals))
        for at in range(3, len(text) - 3)
    ]
    assert signal_flags(bases, grammar).tolist() == [0, 0, 0, *expected, 0, 0, 0]


def frames(text, grammar, shortest=9):
    return [
        (orf.strand, *orf.exons) for orf in open_reading_frames(encode(text), grammar, shortest)
    ]


def test_open_reading_frames_run_from_the_farthest_start_to_a_stop():
    assert frames("CCATGATGCCCTAACCTTAGGGCATCCATGCCC", usual()) == [("+", (2, 14)), ("-", (16, 25))]


def test_open_reading_frames_begin_at_any_start_codon_of_the_grammar():
    assert frames("CCCTGATGCCCTAACC", usual()) == [("+", (5, 14))]
    assert frames("CCCTGATGCCCTAACC", rare_signals()) == [("+", (2, 14))]


def test_a_frame_that_runs_off_the_end_is_not_closed_by_another_frames_stop():
    assert frames("ATGCCCCCCCCCCTAA", usual()) == []
