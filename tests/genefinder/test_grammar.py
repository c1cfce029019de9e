"""The ORF graph against a list of all parses, made from the text by the rules of biology alone."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from phylocrf import Potentials, Region, SemiMarkov, Transcript
from phylocrf.data import candidates as sites
from phylocrf.data.genetic_code import CODONS, GeneticCode
from phylocrf.data.window import SPACER
from phylocrf.genefinder import grammar as rules
from phylocrf.genefinder.grammar import Grammar
from phylocrf.genefinder.orf_graph import build_lattice
from phylocrf.genefinder.parses import genes_on_path
from phylocrf.genefinder.screen import both_strands
from phylocrf.genefinder.sites import find_signals, make_candidates
from tests.helpers import reverse_text, spaced

SHORTEST_INTRON = 4
PIECES = [
    "ATG",
    "CAT",
    "GT",
    "AG",
    "GC",
    "AC",
    "CT",
    "TAA",
    "TTA",
    "TGA",
    "TCA",
    "TAG",
    "CTA",
    "T",
    "A",
    "TA",
    "TG",
    "GTAG",
    "CTAC",
]


def all_genes(text, stops):
    """Each gene on the plus strand, as a tuple of (position, kind, phase) sites."""
    end = len(text)

    def exon(path, codon):
        start = path[-1][0]
        for at in range(start + 1, end + 1):
            codon += text[at - 1]
            if codon in stops:
                if at - start >= 3:
                    yield (*path, (at, sites.STOP, 0))
                return
            codon = codon if len(codon) < 3 else ""
            if at - start >= 3 and text[at : at + 2] in ("GT", "GC"):
                yield from intron((*path, (at, sites.DONOR, len(codon))), codon)
            if at - start >= 3 and at == end:
                yield (*path, (at, sites.EXON_OUT, len(codon)))

    def intron(path, codon):
        for at in range(path[-1][0] + SHORTEST_INTRON, end + 1):
            if text[at - 2 : at] == "AG":
                yield from exon((*path, (at, sites.ACCEPTOR, len(codon))), codon)
            if at == end:
                yield (*path, (at, sites.INTRON_OUT, len(codon)))

    for phase in range(3):
        yield from exon(((0, sites.EXON_IN, phase),), "N" * phase)
        yield from intron(((0, sites.INTRON_IN, phase),), "N" * phase)
    for at in range(end):
        if text[at : at + 3] == "ATG":
            yield from exon(((at, sites.START, 0),), "")


class Case:
    def __init__(self, text, code, bound, seed):
        self.grammar = grammar = Grammar(
            code, SHORTEST_INTRON, bound, bound + SHORTEST_INTRON, bound + 2
        )
        self.views = both_strands(spaced({"target": text}), ())
        for view in self.views:
            view.candidates = make_candidates(*find_signals(view.target, code))
        self.strands = [view.candidates for view in self.views]
        # Every exon, and every intron however long, has a score of its own.
        every_span = np.mgrid[: len(text) + 1, : len(text) + 1].reshape(2, -1) + SPACER
        spans = every_span[:, every_span[0] < every_span[1]]
        self.listed = [np.vstack([own.exons, own.introns(*spans)]) for own in self.strands]
        self.decoder = SemiMarkov(
            build_lattice(grammar, self.views[0].target, self.strands, self.listed)
        )
        self.length = len(self.views[0])
        shapes = (
            (9, self.length),
            rules.TRANSITIONS,
            sum(map(len, self.strands)),
            grammar.layout.duration_shape,
            sum(map(len, self.listed)),
        )
        random = np.random.default_rng(seed)
        self.potentials = Potentials(*(random.normal(size=shape) for shape in shapes))
        stops = [codon for codon, stop in zip(CODONS, code.is_stop, strict=False) if stop]
        self.genes = [
            (strand, tuple((at + SPACER, kind, phase) for at, kind, phase in gene))
            for strand, own in enumerate((text, reverse_text(text)))
            for gene in all_genes(own, stops)
        ]

    def span(self, gene):
        strand, (first, *_, last) = gene
        return (self.length - last[0], self.length - first[0]) if strand else (first[0], last[0])

    def parses(self, after=-1):
        yield ()
        for gene in self.genes:
            if self.span(gene)[0] > after:
                yield from ((gene, *rest) for rest in self.parses(self.span(gene)[1]))

    def counts(self, parse):
        """How often a parse uses each potential."""
        counts, grammar, at, previous = self.potentials.zeros_like(), self.grammar, 0, None
        counts.transition[rules.FREE] = 2

        def add_length(length, stay, kind, tail, bound):
            counts.transition[stay] += length - 1
            counts.duration[(tail, 0) if kind is None or length >= bound else (kind, length)] += 1

        for gene in (*parse, None):
            start, end = self.span(gene) if gene else (self.length, None)
            strand, path = gene or (0, ())
            facing = gene and (strand, path[-1 if strand else 0][1])
            whole = previous and facing and max(previous[1], facing[1]) <= sites.STOP
            kind = (
                {(0, 1): rules.CONVERGENT, (1, 0): rules.DIVERGENT}.get(
                    (previous[0], strand), rules.TANDEM
                )
                if whole
                else None
            )
            counts.content[0, at:start] = 1
            add_length(
                start - at, rules.STAY_INTERGENIC, kind, rules.TANDEM, grammar.intergenic_bound
            )
            at, previous = end, gene and (strand, path[0 if strand else -1][1])
            numbers = [int(self.strands[strand].find(*site)) for site in path]
            assert -1 not in numbers
            for number, (_, kind, phase) in zip(numbers, path, strict=True):
                counts.boundary[number + strand * len(self.strands[0])] += 1
                counts.transition[rules.signal_transition(kind, phase)] += 1
            for n in range(len(path) - 1):
                (first, opener, phase), (last, closer, _) = path[n : n + 2]
                inside = np.arange(first, last)
                if sites.OPENS_EXON[opener]:
                    classes = rules.CODON + (inside - first + phase) % 3
                    add_length(
                        last - first,
                        rules.STAY_EXON,
                        rules.EXON_TYPES.get((opener, closer)),
                        rules.SINGLE,
                        grammar.exon_bound,
                    )
                else:
                    classes, spliced = (
                        rules.INTRON,
                        (opener, closer) == (sites.DONOR, sites.ACCEPTOR),
                    )
                    add_length(
                        last - first,
                        rules.STAY_INTRON,
                        rules.INTRON_LENGTH if spliced else None,
                        rules.INTRON_LENGTH,
                        grammar.intron_bound,
                    )
                counts.content[
                    classes + 4 * strand, self.length - 1 - inside if strand else inside
                ] = 1
                own = counts.segment[strand * len(self.listed[0]) :][: len(self.listed[strand])]
                own += (self.listed[strand] == numbers[n : n + 2]).all(axis=1)
        return counts


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(PIECES), min_size=3, max_size=9),
    st.sampled_from([1, 2, 6]),
    st.integers(1, 6),
    st.integers(0, 1000),
)
def test_the_orf_graph_equals_a_list_of_all_parses(pieces, code, bound, seed):
    case = Case("".join(pieces), GeneticCode.ncbi(code), bound, seed)
    parses = list(case.parses())
    assume(len(parses) < 1500)
    counts = [case.counts(parse) for parse in parses]
    scores = np.array([own.dot(case.potentials) for own in counts])
    log_z, marginals = case.decoder.marginals(case.potentials)
    assert log_z == pytest.approx(np.logaddexp.reduce(scores))
    assert case.decoder.best_path(case.potentials).score == pytest.approx(scores.max())
    for kind, array in enumerate(marginals.arrays()):
        expected = sum(
            p * own.arrays()[kind] for p, own in zip(np.exp(scores - log_z), counts, strict=True)
        )
        np.testing.assert_allclose(array, expected, atol=1e-6)

    inference = case.decoder.infer(case.potentials)
    regions = [Region("s", SPACER, case.length - SPACER)]
    for gene in genes_on_path(
        case.grammar, inference, inference.best_junctions, case.views[0].target, regions
    )[0]:
        own = next(
            own
            for own in parses[scores.argmax()]
            if case.span(own)[0] <= gene.start < case.span(own)[1]
        )
        assert gene.probability == pytest.approx(
            np.exp(scores - log_z)[[own in parse for parse in parses]].sum()
        )
        assert "*" not in gene.protein


@pytest.mark.parametrize(
    ("text", "possible"), [("ATGCTGTCCAGACCCTAA", True), ("ATGTAGTCCAGACCCTAA", False)]
)
def test_no_stop_codon_forms_across_an_intron(text, possible):
    for own in (text, reverse_text(text)):
        case = Case(f"C{own}C", GeneticCode.ncbi(), 3, 0)
        gene = Transcript("", "+", ((1, 6), (12, 19))).shifted(SPACER)
        gene = gene if own == text else gene.mirrored(case.length)
        allowed = np.ones(case.potentials.content.shape, bool)
        allowed[:, slice(*gene.introns[0])] = np.isin(range(9), [1, 5])[:, None]
        allowed[0, gene.start : gene.end] = allowed[1:, [gene.start - 1, gene.end]] = False
        assert (case.decoder.infer(case.potentials).probability(allowed) > 0) == possible
