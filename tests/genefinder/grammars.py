"""Grammars that differ from the usual one in every way that a table can."""

from dataclasses import replace

from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.grammar import Grammar, Signal, State


def with_trailer(grammar):
    """One more state: a gene may go on after its stop codon, up to a CT or a TA."""
    start, stop, *splice_sites = grammar.signals
    return replace(
        grammar,
        states=(*grammar.states, State("trailer", shortest=2, bound=5)),
        signals=(
            start,
            stop,
            replace(stop, name="stop_before_trailer", to_state="trailer", like="stop"),
            *splice_sites,
            Signal("cleavage", ("CT", "TA"), -1, "trailer", "intergenic"),
        ),
    )


def usual(code=1):
    return Grammar.standard(GeneticCode.ncbi(code))


def rare_signals(code=1):
    return Grammar.standard(GeneticCode.ncbi(code), ["ATG", "CTG"], ["GT-AG", "GC-AG", "AT-AC"])


def trailer(code=1):
    return with_trailer(usual(code))


def many_signals(code=1):
    """More than fit the bits of a byte, and an acceptor that two kinds of intron share."""
    introns = ["GT-AG", "AT-AC", "GC-AG", "GC-AC"]
    return with_trailer(Grammar.standard(GeneticCode.ncbi(code), ["ATG"], introns))


GRAMMARS = [usual, rare_signals, trailer, many_signals]
