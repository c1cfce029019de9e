"""Finding genes with no annotation: seed, then predict and retrain until the genes settle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.region import Region, merge_regions
from phylocrf.data.tree import Tree
from phylocrf.genefinder.evaluation import compare
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.seeds import find_seeds, with_vague_introns
from phylocrf.genefinder.training.steps import fit_gene_model
from phylocrf.io.files import FilePath
from phylocrf.io.genome import Genome
from phylocrf.io.maf.text import header_tree
from phylocrf.io.names import Names, Renames
from phylocrf.io.newick import parse_tree
from phylocrf.io.regions import RegionSpec
from phylocrf.learning.fitting import Run
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import Schedule
from phylocrf.parallel import Workers
from phylocrf.phylo.joining import join_neighbours
from phylocrf.progress import log
from phylocrf.sources import inputs
from phylocrf.sources.alignments import Paths, as_paths, default_target
from phylocrf.sources.columns import sample_columns
from phylocrf.verbs.predict import find_genes
from phylocrf.verbs.results import Prediction

_SETTLED = 95.0  # gene F1 of one round against the last


class _Phase(NamedTuple):
    recipe: Recipe
    bases: int  # how much of the genome it uses
    rounds: int  # at most
    shortest: int  # the coding length of a gene that it trusts
    spreads: float  # and its introns' length, in interquartile ranges above the upper quartile


def _phases(recipe: Recipe) -> list[_Phase]:
    """Counting finds the splice sites. Training then brings in the other features.

    A model fits its own predictions with the features that made them and would learn no others,
    so those are often hidden, and the margin is wide.
    """
    student = recipe.with_training(margin=4.0, dropout_below=Schedule.dropout_below, epochs=3)
    return [
        _Phase(Recipe.load("self-training"), 12_000_000, 8, 300, 3),
        _Phase(student, 20_000_000, 4, 150, 5),
    ]


def annotate(
    *,
    alignment: Paths = None,
    tree: FilePath | Tree | None = None,
    target: str | None = None,
    genome: FilePath | None = None,
    regions: RegionSpec = None,
    informants: str | Sequence[str] | None = None,
    evidence: inputs.Sources = None,
    recipe: FilePath | Recipe = "default",
    genetic_code: int = 1,
    rename: Renames = None,
    seed: int = 0,
    threads: int | None = None,
) -> tuple[Prediction, Model]:
    """Return the genes and the model that found them.

    Without `tree`, the one in the MAF's header is used, or else one is estimated.
    """
    names, code, recipe = Names.load(rename), GeneticCode.ncbi(genetic_code), Recipe.load(recipe)
    paths = as_paths(alignment)
    if paths and not tree and Path(paths[0]).is_file() and (text := header_tree(paths[0])):
        tree = parse_tree(text, names, paths[0])
    if paths and not target:
        target = default_target(paths, inputs.open_tree(tree, None, names) if tree else None, names)
    if tree or not paths:
        target, tree = inputs.open_lineage(paths, tree, target, informants, names)
    target = names(target or "")
    wanted = inputs.open_regions(regions, target, names)
    species = tree.species(target) if isinstance(tree, Tree) else None
    opened = inputs.open_genome(paths, genome, species or target, names, wanted, evidence, threads)
    parts = opened.known_parts(wanted)
    if not isinstance(tree, Tree):
        opened = opened.with_species(inputs.choose_species(opened.species, informants, names))
        tree = join_neighbours(opened.species, *sample_columns(opened, parts))
    with Workers(threads) as workers:
        model = _train_itself(opened, parts, tree, recipe, code, Run(workers, seed))
        genes = list(find_genes(model, opened, parts, workers))
    return Prediction(genes, opened.lengths, str(model)), model


def _train_itself(
    genome: Genome, parts: Sequence[Region], tree: Tree, recipe: Recipe, code: GeneticCode, run: Run
) -> Model:
    phases = _phases(recipe)
    sample, bare = _sample(parts, phases[0].bases), replace(genome, evidence={})
    corpus = Corpus.gather(bare, find_seeds(bare, sample, code), sample, code)
    log.info("Seeds: %d open reading frames", len(corpus.reference.used))
    model = fit_gene_model(with_vague_introns(corpus), tree, phases[0].recipe, run)
    for phase, inputs_used in zip(phases, (bare, genome), strict=True):
        sample = _sample(parts, phase.bases)
        before: list[Transcript] = []
        for _ in range(phase.rounds):
            genes = list(find_genes(model, inputs_used, sample, run.workers))
            agreement = compare(before, genes).gene.f1
            log.info("Found %d genes, %.0f%% of them as in the round before", len(genes), agreement)
            if agreement >= _SETTLED:
                break
            trusted, doubted = _sort_by_trust(genes, phase)
            corpus = Corpus.gather(inputs_used, trusted, sample, code, doubted)
            model, before = fit_gene_model(corpus, model.tree, phase.recipe, run), genes
    return replace(model, provenance=model.provenance | {"self_trained": True, "seed": run.seed})


def _sort_by_trust(
    genes: Sequence[Transcript], phase: _Phase
) -> tuple[list[Transcript], list[Region]]:
    """Short genes are often false, and an outlandish intron often joins two neighbours.

    Learning from either would breed more of them.
    """
    lengths = [end - start for gene in genes for start, end in gene.introns] or [1]
    low, high = np.quantile(lengths, [0.25, 0.75])
    longest = high * (high / low) ** phase.spreads
    trusted, doubted = [], []
    for gene in genes:
        if gene.coding_length >= phase.shortest and all(b - a <= longest for a, b in gene.introns):
            trusted.append(gene)
        else:
            doubted.append(gene.region)
    return trusted, doubted


def _sample(parts: Sequence[Region], bases: int) -> list[Region]:
    tiles = [tile for part in parts for tile in part.tiles(1_000_000)]
    return merge_regions(tiles[:: -(-sum(part.length for part in parts) // bases)])
