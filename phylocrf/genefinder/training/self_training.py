"""Training with no annotation: seed, then predict and retrain until the genes settle."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.region import Region, merge_regions
from phylocrf.data.tiling import spread_sample
from phylocrf.data.tree import Tree
from phylocrf.genefinder.evaluation import compare
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.windows import find_genes
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.seeds import SHORTEST_INTRON, find_seeds, with_vague_introns
from phylocrf.genefinder.training.sets import Corpora
from phylocrf.genefinder.training.steps import fit_gene_model
from phylocrf.io.genome import Genome
from phylocrf.learning.fitting import Run
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import Schedule
from phylocrf.progress import log

_SETTLED = 95.0  # gene F1 of one round against the last
_TILE = 1_000_000
_MOST_IN_FRAME = 0.35  # of the introns; a third is what chance gives


class _Stage(NamedTuple):
    recipe: Recipe
    genome: Genome
    parts: list[Region]
    most_rounds: int
    shortest_gene: int  # the coding length of a gene that it trusts
    intron_spread: (
        float  # and its introns' length, in interquartile ranges above the upper quartile
    )


def train_itself(
    genome: Genome, parts: Sequence[Region], tree: Tree, recipe: Recipe, grammar: Grammar, run: Run
) -> Model:
    """Counting finds the splice sites. Training then brings in the other features."""
    counting = _Stage(
        recipe=replace(Recipe.load("self-training"), starts=recipe.starts, introns=recipe.introns),
        genome=replace(genome, evidence={}),
        parts=merge_regions(spread_sample(parts, _TILE, 12_000_000)),
        most_rounds=8,
        shortest_gene=300,
        intron_spread=3,
    )
    # A model fits its own predictions with the features that made them and would learn no others,
    # so those are often hidden, and the margin is wide.
    training = _Stage(
        recipe=recipe.with_training(margin=4.0, dropout_below=Schedule.dropout_below, epochs=3),
        genome=genome,
        parts=merge_regions(spread_sample(parts, _TILE, 20_000_000)),
        most_rounds=4,
        shortest_gene=150,
        intron_spread=5,
    )
    seeds = find_seeds(counting.genome, counting.parts, grammar)
    corpus = Corpus.gather(counting.genome, seeds, counting.parts, grammar)
    log.info("Seeds: %d open reading frames", len(corpus.reference.parses))
    model = fit_gene_model(Corpora.of(with_vague_introns(corpus), tree), counting.recipe, run)
    for stage in (counting, training):
        model = _train_until_settled(model, stage, grammar, run)
    return replace(model, provenance=model.provenance | {"self_trained": True, "seed": run.seed})


def _train_until_settled(model: Model, stage: _Stage, grammar: Grammar, run: Run) -> Model:
    before: list[Transcript] = []
    for _ in range(stage.most_rounds):
        genes = list(find_genes(model, stage.genome, stage.parts, run.workers))
        agreement = compare(before, genes).gene.f1
        log.info("Found %d genes, %.0f%% of them as in the round before", len(genes), agreement)
        if agreement >= _SETTLED:
            break
        trusted, doubted = _sort_by_trust(genes, stage)
        corpus = Corpus.gather(stage.genome, trusted, stage.parts, grammar, doubted)
        # Each round's limit lies below its shortest introns, so without a floor it would sink.
        corpus = corpus.with_shortest_intron(SHORTEST_INTRON)
        model = fit_gene_model(
            Corpora.of(corpus, model.tree), stage.recipe, run, like=model.setting
        )
        before = genes
    return model


def _sort_by_trust(
    genes: Sequence[Transcript], stage: _Stage
) -> tuple[list[Transcript], list[Region]]:
    """Short genes are often false, and an outlandish intron often joins two neighbours.

    True introns are as often a multiple of 3 long as chance makes them. Any excess of such introns
    are stretches of coding sequence that were skipped. Learning from any of these breeds more.
    """
    lengths = [end - start for gene in genes for start, end in gene.introns] or [1]
    lower, upper = np.quantile(lengths, [0.25, 0.75])
    longest_intron = upper * (upper / lower) ** stage.intron_spread
    skips_codons = np.mean(np.remainder(lengths, 3) == 0) > _MOST_IN_FRAME
    trusted = []
    doubted = []
    for gene in genes:
        has_usual_introns = not any(
            end - start > longest_intron or (skips_codons and (end - start) % 3 == 0)
            for start, end in gene.introns
        )
        if gene.coding_length >= stage.shortest_gene and has_usual_introns:
            trusted.append(gene)
        else:
            doubted.append(gene.region)
    return trusted, doubted
