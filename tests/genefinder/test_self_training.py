from phylocrf.genefinder.training.self_training import _sort_by_trust, _Stage

from phylocrf import Transcript

STAGE = _Stage(None, None, [], most_rounds=1, shortest_gene=300, intron_spread=3)


def trusted_introns(lengths):
    genes = [Transcript("s", "+", ((0, 200), (200 + size, 400 + size))) for size in lengths]
    trusted, doubted = _sort_by_trust(genes, STAGE)
    assert len(trusted) + len(doubted) == len(genes)
    return [end - start for gene in trusted for start, end in gene.introns]


def test_introns_that_keep_the_frame_are_doubted_only_when_they_are_too_many():
    assert trusted_introns([60, 61, 62, 63, 64, 65]) == [60, 61, 62, 63, 64, 65]
    assert trusted_introns([60, 61, 62, 63, 66, 69]) == [61, 62]


def test_an_outlandish_intron_is_doubted():
    assert trusted_introns([60, 61, 62, 64, 65, 5000]) == [60, 61, 62, 64, 65]
