"""The ORF graph against a list of all parses, made by walking a grammar's table along the text."""

from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from phylocrf import InputError, Potentials, Region, SemiMarkov, Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.grammar import Frame, Grammar, Signal, State, stop_codons
from phylocrf.data.layout import CONVERGENT, DIVERGENT, FREE, TANDEM, GeneLayout
from phylocrf.data.window import SPACER
from phylocrf.features.view import View
from phylocrf.genefinder.junctions import junctions_of
from phylocrf.genefinder.orf_graph import build_lattice
from phylocrf.genefinder.parses import Site
from phylocrf.genefinder.prediction.paths import genes_on_path
from phylocrf.genefinder.sites import all_candidates
from tests.genefinder.grammars import GRAMMARS, rare_signals, trailer, usual
from tests.helpers import reverse_text, spaced

PIECES = [
    "ATG",
    "CAT",
    "CTG",
    "GT",
    "AG",
    "GC",
    "AC",
    "CT",
    "AT",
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
    "ATAC",
]
MOST_PARSES = 600


def all_genes(text, grammar):
    """Each gene on the plus strand, as a tuple of its sites."""
    stops = stop_codons(grammar.code)

    def is_at(kind, position):
        signal = grammar.kinds[kind]
        if not signal.motifs:
            return position == (0 if signal.from_state == "intergenic" else len(text))
        start = position + signal.offset
        return start >= 0 and text.startswith(signal.motifs, start)

    def exits(state):
        return [n for n, signal in enumerate(grammar.kinds) if signal.from_state == state.name]

    def walk(path, codon):
        """`codon` holds the bases of an unfinished codon."""
        start, entry, _ = path[-1]
        state = grammar.state(grammar.kinds[entry].to_state)
        if state is grammar.background:
            yield path
            return
        for position in range(start + 1, len(text) + 1):
            if state.frame is Frame.READ:
                codon += text[position - 1]
            has_stopped = codon in stops
            codon = codon if len(codon) < 3 else ""
            for kind in exits(state) if position - start >= state.shortest else ():
                signal = grammar.kinds[kind]
                leaves_frame = grammar.state(signal.to_state).frame is Frame.NONE
                needs_stop = state.frame is Frame.READ and leaves_frame and bool(signal.motifs)
                if is_at(kind, position) and needs_stop == has_stopped:
                    yield from walk((*path, Site(position, kind, len(codon))), codon)
            if has_stopped:
                return

    for kind in exits(grammar.background):
        signal = grammar.kinds[kind]
        has_any_phase = not signal.motifs and grammar.state(signal.to_state).frame is not Frame.NONE
        for position in (at for at in range(len(text)) if is_at(kind, at)):
            for phase in range(3 if has_any_phase else 1):
                yield from walk((Site(position, kind, phase),), "N" * phase)


class Case:
    def __init__(self, text, grammar, bound=3, seed=0):
        self.grammar = grammar.with_lengths(
            shortest={"intron": 4},
            bounds={"intergenic": bound, "intron": bound + 4, "exon": bound + 2},
        )
        self.junctions = junctions_of(self.grammar)
        self.layout = self.junctions.layout
        view = View(spaced({"target": text}))
        self.bases = view.target
        self.length = len(view)
        self.strands = [all_candidates(v.target, self.grammar) for v in (view, view.mirror())]

        # Every exon, and every intron however long, has a score of its own.
        spans = np.array(np.triu_indices(len(text) + 1, 1)) + SPACER
        self.listed = [np.vstack([sites.exons, sites.introns(*spans)]) for sites in self.strands]
        lattice = build_lattice(self.junctions, self.bases, self.strands, self.listed)
        self.decoder = SemiMarkov(lattice)
        shapes = (
            (1 + 2 * self.layout.per_strand, self.length),
            self.layout.transitions,
            sum(map(len, self.strands)),
            self.layout.duration_shape,
            sum(map(len, self.listed)),
        )
        random = np.random.default_rng(seed)
        self.potentials = Potentials(*(random.normal(size=shape) for shape in shapes))
        self.genes = [
            (is_minus, tuple(site._replace(position=site.position + SPACER) for site in path))
            for is_minus, strand in enumerate((text, reverse_text(text)))
            for path in all_genes(strand, self.grammar)
        ]

    def span(self, gene):
        is_minus, (first, *_, last) = gene
        if is_minus:
            return self.length - last.position, self.length - first.position
        return first.position, last.position

    def parses(self, after=-1):
        yield ()
        for gene in self.genes:
            start, end = self.span(gene)
            if start > after:
                yield from ((gene, *rest) for rest in self.parses(end))

    def counts(self, parse):
        """How often a parse uses each potential."""
        counts = self.potentials.zeros_like()
        counts.transition[FREE] = 2
        for left, right in pairwise((None, *parse, None)):
            start = self.span(left)[1] if left else 0
            end = self.span(right)[0] if right else self.length
            counts.content[0, start:end] = 1
            self.count_length(counts, self.grammar.background, end - start, self.gap(left, right))
        for gene in parse:
            self.count_gene(counts, *gene)
        return counts

    def gap(self, left, right):
        # Two genes can face each other only with their signals: edges lie at the sequence's ends.
        if not (left and right):
            return None
        return {(0, 1): CONVERGENT, (1, 0): DIVERGENT}.get((left[0], right[0]), TANDEM)

    def count_length(self, counts, state, length, segment_type):
        counts.transition[self.layout.stay(state)] += length - 1
        if segment_type is None or length >= state.bound:
            counts.duration[self.layout.tail_type(state), 0] += 1
        else:
            counts.duration[segment_type, length] += 1

    def count_gene(self, counts, is_minus, path):
        numbers = [int(self.strands[is_minus].find(*site)) for site in path]
        assert -1 not in numbers
        for number, site in zip(numbers, path, strict=True):
            counts.boundary[number + is_minus * len(self.strands[0])] += 1
            counts.transition[self.layout.signal_transition(site.kind, site.phase)] += 1
        listed = counts.segment[is_minus * len(self.listed[0]) :][: len(self.listed[is_minus])]
        for (first, last), ends in zip(pairwise(path), pairwise(numbers), strict=True):
            state = self.grammar.state(self.grammar.kinds[first.kind].to_state)
            inside = np.arange(first.position, last.position)
            classes = self.layout.content_class(state, is_minus)
            if state.frame is Frame.READ:
                classes += (inside - first.position + first.phase) % 3
            counts.content[classes, self.length - 1 - inside if is_minus else inside] = 1
            segment_type = self.layout.segment_type(first.kind, last.kind)
            self.count_length(counts, state, len(inside), segment_type)
            listed += (self.listed[is_minus] == ends).all(axis=1)

    def probability(self, gene):
        """That a gene has its introns, and no gene touches it."""
        intron = self.layout.content_class(self.grammar.introns[0], gene.strand == "-")
        allowed = np.ones(self.potentials.content.shape, bool)
        for span in gene.introns:
            allowed[:, slice(*span)] = (np.arange(len(allowed)) == intron)[:, None]
        for span in gene.exons:
            allowed[[0, intron], slice(*span)] = False
        allowed[1:, [gene.start - 1, gene.end]] = False
        return self.decoder.infer(self.potentials).probability(allowed)


@pytest.mark.parametrize("make_grammar", GRAMMARS)
@settings(max_examples=50)
@given(
    st.lists(st.sampled_from(PIECES), min_size=3, max_size=8),
    st.sampled_from([1, 2, 6]),
    st.sampled_from([1, 5]),
    st.integers(0, 1000),
)
def test_the_orf_graph_equals_a_list_of_all_parses(make_grammar, pieces, code, bound, seed):
    case = Case("".join(pieces), make_grammar(code), bound, seed)
    parses = list(islice(case.parses(), MOST_PARSES))
    assume(len(parses) < MOST_PARSES)
    counts = [case.counts(parse) for parse in parses]
    scores = np.array([uses.dot(case.potentials) for uses in counts])
    log_z, marginals = case.decoder.marginals(case.potentials)
    probabilities = np.exp(scores - log_z)
    assert log_z == pytest.approx(np.logaddexp.reduce(scores))
    assert case.decoder.best_path(case.potentials).score == pytest.approx(scores.max())
    for number, array in enumerate(marginals.arrays()):
        expected = np.tensordot(probabilities, [uses.arrays()[number] for uses in counts], 1)
        np.testing.assert_allclose(array, expected, atol=1e-6)

    inference = case.decoder.infer(case.potentials)
    regions = [Region("s", SPACER, case.length - SPACER)]
    path = inference.best_junctions
    for gene in genes_on_path(case.junctions, inference, path, case.bases, regions)[0]:
        (listed,) = (g for g in parses[scores.argmax()] if gene.start in range(*case.span(g)))
        has_gene = [listed in parse for parse in parses]
        assert gene.probability == pytest.approx(probabilities[has_gene].sum())
        assert "*" not in gene.protein
        assert gene.protein[0] == "M" or not gene.has_start


def test_the_extra_state_is_used_by_some_parses():
    case = Case("ATGTAACCTACC", trailer())
    _, marginals = case.decoder.marginals(case.potentials)
    trailer_class = case.layout.classes.index("trailer")
    assert marginals.content[trailer_class, SPACER + 6] > 0
    assert marginals.transition[case.layout.signal_transition(case.grammar.kind("cleavage"), 0)] > 0


@pytest.mark.parametrize(
    ("make_grammar", "text", "is_possible"),
    [
        (usual, "ATGCT GTCCAG ACCCTAA", True),
        (usual, "ATGTA GTCCAG ACCCTAA", False),  # TAA across the intron
        (usual, "ATGCT GCCCAG ACCCTAA", True),
        (usual, "ATGCT ATCCAC ACCCTAA", False),
        (usual, "CTGCT GTCCAG ACCCTAA", False),
        (rare_signals, "CTGCT GTCCAG ACCCTAA", True),
        (rare_signals, "ATGCT ATCCAC ACCCTAA", True),
        (rare_signals, "ATGTA ATCCAC ACCCTAA", False),
        (rare_signals, "ATGCT ATCCAG ACCCTAA", False),  # another donor's acceptor
        (rare_signals, "ATGCT GTCCAC ACCCTAA", False),
    ],
)
def test_which_genes_are_possible(make_grammar, text, is_possible):
    text = f"C{text.replace(' ', '')}C"
    gene = Transcript("", "+", ((1, 6), (12, 19))).shifted(SPACER)
    assert (Case(text, make_grammar()).probability(gene) > 0) == is_possible
    mirrored = Case(reverse_text(text), make_grammar())
    assert (mirrored.probability(gene.mirrored(mirrored.length)) > 0) == is_possible


def test_the_usual_numbering_is_the_one_that_stored_weights_have():
    layout = GeneLayout(usual())
    assert layout.classes == ("intergenic", "intron", "codon1", "codon2", "codon3")
    assert [kind.name for kind in layout.grammar.kinds] == (
        ["start", "stop", "donor", "acceptor", "exon_in", "exon_out", "intron_in", "intron_out"]
    )
    assert [kind.name for kind in layout.segment_types] == (
        ["tandem", "convergent", "divergent", "intron", "single", "initial", "internal", "terminal"]
    )


@pytest.mark.parametrize("make_grammar", GRAMMARS)
def test_a_table_is_stored_whole(make_grammar):
    assert Grammar.from_dict(make_grammar().to_dict()) == make_grammar()


@pytest.mark.parametrize(
    ("states", "signals", "rule"),
    [
        ([State("more", Frame.READ, 3)], [], "exactly one state"),
        ([State("intron")], [], "same name"),
        ([State("twin", like="intron")], [], "frame and lengths of intron"),
        ([], [Signal("jump", ("GT",), 0, "exon", "nowhere")], "join two of the states"),
        ([], [Signal("escape", ("GT",), 0, "intron", "intergenic")], "lose the reading frame"),
        ([], [Signal("far", ("GT",), 2, "exon", "intron")], "within 3 of the site"),
        ([], [Signal("halt", ("CCC",), -3, "exon", "intergenic")], "follow the stop codons"),
        ([], [replace(usual().signals[1], name="late")], "before the donors"),
    ],
)
def test_a_table_that_makes_no_sense_is_refused(states, signals, rule):
    table = usual()
    with pytest.raises(InputError, match=rule):
        replace(table, states=(*table.states, *states), signals=(*table.signals, *signals))


def test_a_stop_codon_cannot_start_a_gene():
    with pytest.raises(InputError, match="not stop codons"):
        Grammar.standard(GeneticCode.ncbi(), starts=["ATG", "TGA"])
