"""The codes of junctions and of proteins' hits, against a look at each site."""

import numpy as np

from phylocrf.data.evidence import CODING, INTRON, NO_FRAME, START
from phylocrf.features.junction_context import JunctionContext
from phylocrf.features.protein_hits import ProteinSites
from tests.features.inputs import GRAMMAR, gene_context, text_positions, view_of

TEXT = "".join(np.random.default_rng(0).choice(list("ACGT"), 2500))


def intron_at(near):
    start = TEXT.index("GT", near)
    return start, TEXT.index("AG", start + 60) + 2


def test_a_sites_nearest_junctions():
    faint, strong = intron_at(300), intron_at(1500)
    hints = [(*faint, 1, INTRON, NO_FRAME, 2), (*strong, 1, INTRON, NO_FRAME, 50)]
    view = view_of(TEXT, hints=hints)
    feature = JunctionContext(gene_context(), source="hints")
    states = feature.prepare(view) % feature.shape[-1]
    for site, position in enumerate(text_positions(view)):
        for slot, (end, sign) in enumerate([(0, 1), (0, -1), (1, 1), (1, -1)]):
            found = [(sign * (position - faint[end]), 1), (sign * (position - strong[end]), 2)]
            distance, strength = min([(1000, 0), *(each for each in found if each[0] >= 0)])
            bins = sum(distance >= limit for limit in (1, 8, 25, 60, 150, 400))
            assert states[slot, site] == (distance < 1000) * (1 + 3 * bins + strength)


def test_a_site_is_named_by_hits_or_lies_in_one():
    start = TEXT.index("ATG", 200)
    intron = intron_at(900)
    hints = [
        (start, start + 600, 1, CODING, start % 3, 99),
        (start, start + 3, 1, START, NO_FRAME, 1),
        (*intron, 1, INTRON, NO_FRAME, 1),
        (1500, 2100, -1, CODING, 0, 99),
    ]
    view = view_of(TEXT, hints=hints)
    states = ProteinSites(gene_context(), source="hints").prepare(view)[0] % 4
    named = {(start, "start"), (intron[0], "donor"), (intron[1], "acceptor")}
    sites = zip(text_positions(view), view.candidates.kind, view.candidates.phase, strict=True)
    expected = [
        3
        if (position, GRAMMAR.kinds[kind].name) in named
        else (start + 15 <= position < start + 585) * (1 + ((position - phase - start) % 3 > 0))
        for position, kind, phase in sites
    ]
    assert states.tolist() == expected
    assert set(expected) == {0, 1, 2, 3}
