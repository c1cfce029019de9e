import numpy as np
import pytest

import phylocrf
from phylocrf import TrainingError, Transcript
from phylocrf.data.alphabet import encode, reverse_complement
from phylocrf.features.signals import Signals
from phylocrf.genefinder.repeats import repeated_shares
from phylocrf.genefinder.self_training import plausibility
from phylocrf.genefinder.self_training.consensus import consensus_odds
from phylocrf.genefinder.self_training.trust import with_usual_structure, without_repeats
from tests.helpers import write


def spliced(lengths):
    return [Transcript("s", "+", ((0, 200), (200 + size, 400 + size))) for size in lengths]


def trusted_introns(lengths):
    trusted = with_usual_structure(spliced(lengths))
    return [end - start for gene in trusted for start, end in gene.introns]


def test_introns_that_keep_the_frame_are_doubted_only_when_they_are_too_many():
    assert trusted_introns([60, 61, 62, 63, 64, 65]) == [60, 61, 62, 63, 64, 65]
    assert trusted_introns([60, 61, 62, 63, 66, 69]) == [61, 62]


def test_an_outlandish_intron_is_doubted():
    assert trusted_introns([60, 61, 62, 64, 65, 5000]) == [60, 61, 62, 64, 65]


def test_repeated_kmers_are_counted_on_both_strands():
    first, second, third = np.random.default_rng(0).integers(4, size=(3, 114), dtype=np.uint8)
    half = np.append(reverse_complement(first)[:64], third[:50])
    assert repeated_shares([first, second, half], 2) == pytest.approx([0.5, 0, 0.5], abs=0.03)
    assert not repeated_shares([first, second, half], 3).any()


@pytest.mark.parametrize(
    ("families", "kept"), [("abcccd", [0, 1, 5]), ("abbc", [0, 1, 2, 3]), ("ababab", range(6))]
)
def test_repeats_are_doubted_unless_the_whole_genome_is_repeated(families, kept, tmp_path):
    texts = (np.random.default_rng(ord(name)).choice(list("ACGT"), 300) for name in families)
    fasta = write(tmp_path, "g.fa", f">s\n{''.join(map(''.join, texts))}\n")
    genes = [Transcript("s", "+", ((300 * n, 300 * n + 300),)) for n in range(len(families))]
    genome = phylocrf.open_alignment(genome=fasta, target="x")
    assert without_repeats(genes, genome) == [genes[number] for number in kept]


@pytest.mark.parametrize(
    ("signal", "offset", "usual", "others"),
    [
        ("donor", -3, "AAGGTAAGT", ["AAGGCAAGT", "AAGGTAACT", "AATGTAAGT"]),
        ("acceptor", -6, "TTTCAGG", ["TTTGAGG", "GTTCAGG", "TTTCAGC"]),
    ],
)
def test_the_consensus_lies_where_the_signal_does(signal, offset, usual, others):
    setting = phylocrf.load_model("human").setting
    signals = Signals(setting, k=1, windows={signal: (offset, offset + len(usual))})
    (odds,) = consensus_odds(signals, np.full(4, 0.25))

    def score(text):
        return odds[range(len(text)), encode(text)].sum()

    assert score(usual) > 5
    assert all(score(other) < score(usual) for other in others)


def test_genes_that_do_not_settle_or_only_step_over_stop_codons_are_refused():
    plausibility.require_settled(90)
    with pytest.raises(TrainingError, match="does not converge"):
        plausibility.require_settled(60)
    with pytest.raises(TrainingError, match="--genetic-code"):
        plausibility.require_plausible(spliced([60, 63, 64] * 50), None, [], None)
