"""Which informants, evidence and recipes help, and by how much."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.features.phylogeny import Phylogeny
from phylocrf.genefinder.evaluation import compare
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.screen import Screen
from phylocrf.genefinder.training.corpus import Corpus, shared_sequences
from phylocrf.genefinder.training.reference import loci
from phylocrf.genefinder.training.screen import train_screen
from phylocrf.genefinder.training.steps import fit_gene_model
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, open_output, read_text
from phylocrf.io.genome import Genome
from phylocrf.io.names import Names, Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.learning.branch_lengths import complete_lengths
from phylocrf.learning.checkpoint import digest
from phylocrf.learning.fitting import Run
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import GENERATIVE
from phylocrf.parallel import Workers
from phylocrf.progress import log, track
from phylocrf.sources import inputs
from phylocrf.sources.alignments import Paths
from phylocrf.sources.columns import sample_columns
from phylocrf.studies.design import Variant, first_genes, plan_variants, split_folds, subtract
from phylocrf.studies.findings import BLOCK, Findings
from phylocrf.studies.report import write_report
from phylocrf.verbs.evaluate import within
from phylocrf.verbs.predict import find_genes
from phylocrf.version import __version__

Fold = tuple[list[Region], list[Region]]


@dataclass(frozen=True, eq=False)
class _Bench:
    """The inputs, parsed once."""

    genome: Genome
    tree: Tree
    transcripts: list[Transcript]
    code: GeneticCode
    seed: int
    # A screen reads the target alone, so runs on the same regions share one.
    screens: dict[tuple, Screen] = field(default_factory=dict)

    def run(self, job: tuple[Variant, Fold]) -> dict[str, Any]:
        (variant, (train, test)), began = job, time.thread_time()
        species = [
            name
            for rank, name in enumerate(self.genome.species)
            if not rank or name in variant.inputs
        ]
        evidence = {
            name: own for name, own in self.genome.evidence.items() if name in variant.inputs
        }
        genome, run = (
            replace(self.genome, species=tuple(species), evidence=evidence),
            Run(Workers(1), self.seed),
        )
        train = first_genes(train, self.transcripts, variant.genes) if variant.genes else train
        corpus = Corpus.gather(genome, self.transcripts, train, self.code)
        key = (*train, variant.recipe.training.objective == GENERATIVE)
        if key not in self.screens:
            self.screens[key] = train_screen(corpus, run, counted_only=bool(key[-1]))
        model = fit_gene_model(corpus, self.tree, variant.recipe, run, screen=self.screens[key])
        seconds = time.thread_time() - began
        # Genes that run off the test regions are left out on both sides.
        padded = genome.known_parts([r.widened(model.long_gene) for r in test])
        genes = within(find_genes(model, genome, padded, run.workers), test)
        return {
            "blocks": _count_by_block(within(self.transcripts, test), genes),
            "seconds": seconds,
            "branches": _branch_lengths(model),
        }

    def fingerprint(self, parts: Sequence[Region]) -> str:
        tracks = [
            array
            for own in self.genome.evidence.values()
            for t in own.values()
            for array in t.items
        ]
        facts = (
            __version__,
            self.genome.species,
            self.tree.names,
            self.transcripts,
            self.code,
            self.seed,
        )
        return digest(*facts, self.tree.lengths, *sample_columns(self.genome, parts), *tracks)


def experiment(
    folder: FilePath,
    *,
    annotation: FilePath | Iterable[Transcript],
    alignment: Paths = None,
    tree: FilePath | Tree | None = None,
    target: str | None = None,
    genome: FilePath | None = None,
    regions: RegionSpec = None,
    test_regions: RegionSpec = None,
    folds: int = 3,
    informants: str | Sequence[str] | None = None,
    evidence: inputs.Sources = None,
    designs: Sequence[str] = (),
    subsets: Mapping[str, Sequence[str]] | None = None,
    recipes: Sequence[FilePath] | Mapping[str, Recipe] = ("default",),
    sizes: Sequence[int] = (),
    genetic_code: int = 1,
    rename: Renames = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Findings:
    """Train and score each variant, and write results.tsv and report.html in `folder`.

    Scores come from `test_regions`, which are never trained on, or else from `folds`-fold cross
    validation. Finished runs are kept in the folder and not repeated. With nothing else to
    compare, the design is leave-one-out.
    """
    require("matplotlib", "plot")
    names, root = Names.load(rename), Path(folder)
    books = (
        dict(recipes)
        if isinstance(recipes, Mapping)
        else {str(r).removesuffix(".toml"): Recipe.load(r) for r in recipes}
    )
    target, tree = inputs.open_lineage(alignment, tree, target, informants, names)
    transcripts = inputs.open_annotation(annotation, target, names)
    opened = inputs.open_genome(
        alignment, genome, tree.species(target), names, None, evidence, threads
    )
    annotated = shared_sequences(opened, [t.region for t in transcripts])
    parts = opened.known_parts(inputs.open_regions(regions, target, names) or annotated)
    if test_regions:
        test = opened.known_parts(inputs.open_regions(test_regions, target, names))
        splits = [(subtract(parts, test), test)]
    else:
        splits = split_folds(parts, max(folds, 2))
    if not (splits[0][0] and any(within(transcripts, test) for _, test in splits)):
        raise InputError("there must be annotated genes both inside and outside the test regions")
    if clash := set(opened.species) & set(opened.evidence):
        raise InputError(f"{min(clash)} names both a species and a source of evidence")
    designs = designs or (() if subsets or sizes or len(books) > 1 else ["leave-one-out"])
    variants = plan_variants(
        [*opened.species[1:], *opened.evidence], books, designs, subsets or {}, sizes
    )

    bench = _Bench(
        opened,
        complete_lengths(tree, opened, splits[0][0]),
        transcripts,
        GeneticCode.ncbi(genetic_code),
        seed,
    )
    stamp, jobs = (
        bench.fingerprint(parts),
        [(variant, split) for variant in variants for split in splits],
    )
    files = [
        root / "runs" / f"{digest(stamp, v.recipe, v.inputs, v.genes, split)}.json"
        for v, split in jobs
    ]
    pending = {file: job for file, job in zip(files, jobs, strict=True) if not file.exists()}
    log.info(
        "Experiment: %d runs, of which %d are done already",
        len(set(files)),
        len(set(files)) - len(pending),
    )
    (root / "runs").mkdir(parents=True, exist_ok=True)
    with inputs.open_workers(threads, scheduler, opened) as workers:
        results = track(
            workers.map(_Bench.run, pending.values(), workers.share(bench)), len(pending), "Running"
        )
        for file, result in zip(pending, results, strict=True):
            with open_output(file) as stream:
                json.dump(result, stream)

    records = [_read_run(file) for file in files]
    by_variant = [
        records[first : first + len(splits)] for first in range(0, len(records), len(splits))
    ]
    findings = Findings.from_runs(variants, by_variant, bench.tree, target)
    findings.write_table(root / "results.tsv")
    write_report(findings, root / "report.html")
    return findings


def _read_run(file: Path) -> dict[str, Any]:
    try:
        return json.loads(read_text(file, 2**28))
    except ValueError:
        raise InputError(
            "this record of a run is damaged; delete it to run it again", file
        ) from None


def _count_by_block(truth: Sequence[Transcript], made: Sequence[Transcript]) -> dict[str, list]:
    """Each level's four counts in each block of the genome, which the bootstrap resamples."""
    blocks: dict[str, tuple[list, list]] = {}
    for locus in loci([*((t, 0) for t in truth), *((t, 1) for t in made)]):
        sides = blocks.setdefault(f"{locus[0][0].sequence}:{locus[0][0].start // BLOCK}", ([], []))
        for transcript, side in locus:
            sides[side].append(transcript)
    return {
        name: [list(vars(level).values()) for level in compare(*sides).levels.values()]
        for name, sides in blocks.items()
    }


def _branch_lengths(model: Model) -> dict[str, list[float]]:
    for name, feature in model.scorer.features.items():
        if isinstance(feature, Phylogeny):
            classes = model.setting.layout.classes
            lengths = feature.model.branch_lengths(model.crf.weights[name]).reshape(
                -1, len(classes), len(model.tree)
            )
            return dict(zip(classes, lengths.mean(axis=0).tolist(), strict=True))
    return {}
