"""RNA-seq, proteins, isoforms, nested genes and UTRs. Prints rows of docs/benchmarks.md."""

from accuracy import calibration, trained_models
from common import PHYLOCRF, main, measure, row
from genome_sets import chosen, five_genomes
from self_training import annotate_row, others

import phylocrf
from phylocrf.data.intervals import Intervals
from phylocrf.verbs.evaluate import within

JUNCTIONS = "junctions.gff.gz"
GIVEN = {
    "fly": [("rna", JUNCTIONS), ("rna", "reads.bam")],
    "arabidopsis": [("rna", JUNCTIONS), ("proteins", "Aarenosa.proteins.faa.gz")],
    "zymoseptoria": [("proteins", "yeast_proteins.fa.gz")],
    "mammals": [("rna", "junctions.SJ.out.tab.gz")],
}


def predict(benchmark, models, **options):
    pairs = zip(models, benchmark.splits, strict=True)
    return [gene for model, split in pairs for gene in benchmark.predict(model, split, **options)]


def untrained(data):
    """Exon and gene F1 of models that never saw the evidence, without it and with it."""
    for name, benchmark in chosen(data).items():
        models = trained_models(data, name)
        truth = phylocrf.read_annotation(benchmark.annotation)
        for source, file in GIVEN.get(name, ()):
            for informants in [None, "none"] if source == "proteins" else [None]:
                cells = []
                for evidence in ({}, {source: data.folder / name / file}):
                    genes = predict(benchmark, models, evidence=evidence, informants=informants)
                    accuracy = benchmark.evaluate(genes)
                    cells += [accuracy.exon.f1, accuracy.gene.f1]
                row(
                    name,
                    file,
                    f"informants: {informants or 'all'}",
                    *cells,
                    calibration(truth, genes),
                )


def nested_found(benchmark, genes):
    """Of the test genes that lie in another's intron, between its coding exons."""
    truth = phylocrf.read_annotation(benchmark.annotation)
    index = Intervals((gene.region, gene) for gene in truth)
    tested = within(truth, benchmark.test_regions)
    nested = {
        (gene.sequence, gene.gene)
        for gene in tested
        for host in index.overlapping(gene.region)
        if host.gene != gene.gene
        and any(a <= gene.start and gene.end <= b for a, b in host.introns)
    }
    chains = {(gene.sequence, gene.exons) for gene in genes}
    found = {(gene.sequence, gene.gene) for gene in tested if (gene.sequence, gene.exons) in chains}
    return f"{len(nested & found)} of {len(nested)}"


def trained(data):
    """With junctions: exon, gene and transcript F1, the last with isoforms too; nested genes."""
    for name in ("fly", "arabidopsis"):
        benchmark = five_genomes(data.folder)[name]
        evidence = {"rna": data.folder / name / JUNCTIONS}
        with_junctions = benchmark._replace(sequence=benchmark.sequence | {"evidence": evidence})
        models = trained_models(data, name, "junctions", with_junctions.train)
        genes = predict(with_junctions, models)
        best = benchmark.evaluate(genes)
        every = benchmark.evaluate(predict(with_junctions, models, isoforms=True))
        figures = (best.exon.f1, best.gene.f1, best.transcript.f1, every.transcript.f1)
        row(name, *figures, nested_found(benchmark, genes))
        utr_row(
            f"{name}, all RNA-seq",
            benchmark,
            predict(benchmark, models, evidence=benchmark.rna, utrs=True),
        )


def utr_row(name, benchmark, genes):
    accuracy = phylocrf.evaluate(benchmark.with_utrs, genes, regions=benchmark.test_regions)
    row(name, accuracy.gene.f1, *accuracy.utrs.to_dict().values() if accuracy.utrs else "")


def constant_utrs(genes, five_prime, three_prime):
    for gene in genes:
        left, right = (five_prime, three_prime)[:: 1 if gene.strand == "+" else -1]
        yield gene.with_utrs([(max(gene.start - left, 0), gene.end + right)])


def without_evidence(data):
    """UTRs, the best constant lengths on the test genes themselves, isoforms and nested genes."""
    for name, benchmark in chosen(data).items():
        models = trained_models(data, name)
        genes = predict(benchmark, models, utrs=True)
        utr_row(name, benchmark, genes)
        truth = phylocrf.read_annotation(benchmark.with_utrs)
        tried = [
            phylocrf.evaluate(truth, constant_utrs(genes, n, n)).utrs for n in range(50, 400, 10)
        ]
        if all(tried):
            row("  constant", max(u.five_prime for u in tried), max(u.three_prime for u in tried))
        every = predict(benchmark, models, isoforms=True)
        f1 = (benchmark.evaluate(each).transcript.f1 for each in (genes, every))
        row("  transcripts; with isoforms; nested", *f1, nested_found(benchmark, genes))


def from_others(data):
    """`annotate`, from the best of the other four models. Proteins get no informants."""
    for name, source, file in [(n, *each) for n in ("fly", "arabidopsis") for each in GIVEN[n]]:
        benchmark = five_genomes(data.folder)[name]
        truth = phylocrf.read_annotation(benchmark.annotation)
        given = {"evidence": {source: data.folder / name / file}, "start_from": others(name)}
        sequence = (
            {"genome": benchmark.sequence["genome"]} if source == "proteins" else benchmark.sequence
        )
        annotate_row(f"{name}, {file}", truth, benchmark.test_regions, **sequence, **given)


def reading(data):
    """CPU seconds, the least of five runs. It needs samtools."""
    bam = data.folder / "fly/reads.bam"
    for command in ([*PHYLOCRF, "inspect"], ["samtools", "view", "-c"]):
        row(command[-1], f"{min(measure(*command, bam).cpu for _ in range(5)):.2f}")


if __name__ == "__main__":
    main([untrained, trained, without_evidence, from_others, reading], __doc__)
