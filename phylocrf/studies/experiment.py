"""Which informants, evidence and recipes help, and by how much."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.intervals import subtract
from phylocrf.data.tree import Tree
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, all_or_none, check_outputs
from phylocrf.io.names import Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.learning.branch_lengths import complete_lengths
from phylocrf.learning.digests import digest, digest_genome
from phylocrf.learning.recipe import Recipe
from phylocrf.parallel import Workers
from phylocrf.progress import log, track
from phylocrf.sources.alignments import Paths
from phylocrf.sources.inputs import Inputs, Sources
from phylocrf.sources.lineage import open_lineage
from phylocrf.sources.sequences import shared_sequences
from phylocrf.studies.design import Design, Fold, split_folds
from phylocrf.studies.findings import Findings
from phylocrf.studies.report import write_report
from phylocrf.studies.runs import Job, Outcome, Runner
from phylocrf.verbs.evaluate import within


def experiment(
    folder: FilePath,
    *,
    annotation: FilePath | Iterable[Transcript],
    alignment: Paths = None,
    relatives: Paths = None,
    tree: FilePath | Tree | None = None,
    target: str | None = None,
    genome: FilePath | None = None,
    regions: RegionSpec = None,
    test_regions: RegionSpec = None,
    folds: int = 3,
    informants: str | Sequence[str] | None = None,
    evidence: Sources = None,
    recipe: FilePath | Recipe | Sequence[FilePath] | Mapping[str, Recipe] = "default",
    subset: Mapping[str, Sequence[str]] | None = None,
    learning_curve: Sequence[int] = (),
    leave_one_out: bool = False,
    add_one: bool = False,
    genetic_code: int = 1,
    rename: Renames = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
    command: str = "",
) -> Findings:
    """Train and score variants of a gene finder, and compare them on held-out genes.

    With nothing else to compare, each informant and source is left out in turn.

    :param folder: Where `results.tsv`, `report.html` and the finished runs are written. A run is
        not repeated while all of its inputs stay the same, unless it has a feature of your own.
    :param annotation: The known genes: a GFF3, GTF, genePred or BED12 file, or `Transcript`s.
    :param alignment: One or more MAF files, aligned FASTA, or a packed store.
    :param relatives: Genomes to align to `genome`, in place of an alignment: FASTA or 2bit files,
        as a list or by their names.
    :param tree: The species tree, or its file. An alignment needs one.
    :param target: The annotated genome, a leaf of the tree. An alignment needs one.
    :param genome: The target's FASTA. It supplies the bases that no block covers.
    :param regions: Where to train: text such as `"chr1,chr2:1000-5000"`, a BED file, or
        `Region`s. By default, the sequences that the annotation mentions.
    :param test_regions: Where to score. They are never trained on.
    :param folds: Without `test_regions`, the number of folds of cross validation.
    :param informants: The informants to use: a list, `"A,B"` or `"none"`. By default, all.
    :param evidence: Files of hints, junctions, hits or repeats, each by a name of your choice.
    :param recipe: One recipe, a list of names or files, or `Recipe`s by names of your choice. The
        others are compared with the first.
    :param subset: Further variants by their names, each a list of informants and sources.
    :param learning_curve: Numbers of genes, on each of which a further variant is trained.
    :param leave_one_out: Whether to drop each informant and source in turn.
    :param add_one: Whether to use each informant and source by itself.
    :param genetic_code: NCBI's number for it.
    :param rename: New names for species and sequences, as a mapping or a file of two columns.
    :param seed: Fixes every random choice.
    :param threads: How many runs to do at a time. By default, one for each core.
    :param scheduler: The address of a Dask cluster to run on. It needs a packed store.
    :param command: A note for the report, on how it was made.
    :return: The accuracy of each variant, and its difference from its baseline.
    :raises InputError: If an argument or a file cannot be used, or there are not annotated genes
        both inside and outside the test regions.
    :raises TrainingError: If the scores of a run stop being finite.
    """
    require("matplotlib", "plot")
    root = Path(checks.file_path("folder", folder))
    check_outputs([root], [], folders=True)
    inputs = Inputs(
        alignment=alignment,
        relatives=relatives,
        genome=genome,
        tree=tree,
        target=target,
        regions=regions,
        informants=informants,
        evidence=evidence,
        rename=rename,
        threads=threads,
        scheduler=scheduler,
    )
    test_inputs = replace(inputs, regions=test_regions)
    checks.whole_number("folds", folds, least=2, most=100)
    checks.whole_number("seed", seed)
    checks.instance("command", command, str)
    code = GeneticCode.ncbi(genetic_code)
    sizes = checks.items("learning_curve", learning_curve)
    design = Design(
        recipes=_load_recipes(recipe),
        subsets=_checked_subsets(subset),
        sizes=[checks.whole_number("each number of genes", size, least=1) for size in sizes],
        leave_one_out=checks.flag("leave_one_out", leave_one_out),
        add_one=checks.flag("add_one", add_one),
    )

    target, tree = open_lineage(inputs)
    transcripts = inputs.open_annotation(annotation, target)
    opened = inputs.open_genome(tree.species(target))
    if clash := set(opened.species) & set(opened.evidence):
        raise InputError(f"{min(clash)} names both a species and a source of evidence")
    annotated = shared_sequences(opened, [transcript.region for transcript in transcripts])
    parts = opened.known_parts(inputs.open_regions(target) or annotated)
    if test_regions is None:
        splits = split_folds(parts, folds)
    else:
        test = opened.known_parts(test_inputs.open_regions(target))
        splits = [Fold(subtract(parts, test), test)]
    if not (splits[0].training and any(within(transcripts, fold.test) for fold in splits)):
        raise InputError("there must be annotated genes both inside and outside the test regions")

    variants = design.variants([*opened.species[1:], *opened.evidence])
    tree = complete_lengths(tree, opened, splits[0].training)
    runner = Runner(opened, tree, transcripts, code, seed)
    jobs = [Job(variant, fold) for variant in variants for fold in splits]
    with inputs.open_workers(opened) as workers:
        outcomes = iter(_run_jobs(runner, jobs, root / "runs", workers))
    by_variant = [[next(outcomes) for _ in splits] for _ in variants]

    findings = Findings.from_runs(variants, by_variant, tree, target)
    with all_or_none():
        findings.write_table(root / "results.tsv")
        write_report(findings, splits, command, root / "report.html")
    return findings


def _load_recipes(given: Any) -> dict[str, Recipe]:
    if isinstance(given, Recipe):
        return {"all": given}
    if isinstance(given, Mapping):
        loaded = {name: Recipe.load(given[name]) for name in checks.names("recipe", given)}
    else:
        paths = [given] if isinstance(given, str | os.PathLike) else checks.items("recipe", given)
        loaded = {
            str(checks.file_path("each recipe", path)).removesuffix(".toml"): Recipe.load(path)
            for path in paths
        }
    if not loaded:
        raise InputError("give at least one recipe")
    return loaded


def _checked_subsets(subsets: Mapping[str, Collection[str]] | None) -> dict[str, list[str]]:
    if subsets is None:
        return {}
    if not isinstance(subsets, Mapping):
        raise checks.refuse("subset", "a mapping from names to lists", subsets)
    names = checks.names("subset", subsets)
    return {name: checks.names(f"subset {name}", subsets[name]) for name in names}


def _run_jobs(runner: Runner, jobs: Sequence[Job], folder: Path, workers: Workers) -> list[Outcome]:
    """Each outcome is kept in a file that is named for all of its inputs."""
    # Prediction reads some way beyond the test regions, so whole sequences count.
    used = {part.sequence for _, fold in jobs for part in (*fold.training, *fold.test)}
    parts = [part for part in runner.genome.known_parts() if part.sequence in used]
    tree = runner.tree
    shared = digest(
        digest_genome(runner.genome, parts, workers),
        *(tree.names, tree.parent, tree.lengths),
        *(runner.transcripts, runner.code, runner.seed),
    )
    files = [
        folder / f"{digest(shared, variant.recipe, variant.inputs, variant.genes, fold)}.json"
        for variant, fold in jobs
    ]
    # The code of a user's feature may have changed, which no digest would show.
    pending = {
        file: job
        for file, job in zip(files, jobs, strict=True)
        if job.variant.recipe.has_user_features or not file.exists()
    }
    distinct = len(set(files))
    log.info("Experiment: %d runs, of which %d are done already", distinct, distinct - len(pending))
    folder.mkdir(parents=True, exist_ok=True)
    outcomes = workers.map(Runner.run, pending.values(), workers.share(runner))
    for file, outcome in zip(pending, track(outcomes, len(pending), "Running"), strict=True):
        outcome.write(file)
    return [Outcome.read(file) for file in files]
