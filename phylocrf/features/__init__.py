"""One file per family of features. Importing a family makes its name known to recipes."""

from phylocrf.features import (  # noqa: F401
    classifier_map,
    codon_tree,
    codons,
    composition,
    conservation,
    evidence,
    exons,
    frames,
    gaps,
    kmers,
    lengths,
    markov,
    mask,
    pairs,
    phylogeny,
    signals,
    transitions,
)
