"""Real RNA-seq as the source `rna`, with no training. Prints the rows of docs/evidence.md."""

from accuracy import calibration
from bundle import ENTRIES
from common import PHYLOCRF, main, measure, row
from genome_sets import five_genomes
from self_training import annotate_row, others

import phylocrf

FILES = [("fly", "junctions.gff.gz"), ("fly", "reads.bam"), ("arabidopsis", "junctions.gff.gz")]


def bundled(data):
    for name, file in FILES:
        benchmark = five_genomes(data.folder)[name]
        truth = phylocrf.read_annotation(benchmark.annotation)
        evidence = {"rna": data.folder / name / file}
        genes = benchmark.predict(ENTRIES[name].name, *benchmark.splits, evidence=evidence)
        accuracy = benchmark.evaluate(genes)
        row(name, file, accuracy.exon.f1, accuracy.gene.f1, calibration(truth, genes))


def from_others(data):
    """`annotate`, from the best of the other four models."""
    for name, file in FILES[::2]:
        benchmark = five_genomes(data.folder)[name]
        truth = phylocrf.read_annotation(benchmark.annotation)
        given = {"evidence": {"rna": data.folder / name / file}, "start_from": others(name)}
        annotate_row(name, truth, benchmark.test_regions, **benchmark.sequence, **given)


def reading(data):
    """CPU seconds. It needs samtools."""
    bam = data.folder / "fly/reads.bam"
    row("phylocrf", measure(*PHYLOCRF, "inspect", bam).cpu)
    row("samtools view -c", measure("samtools", "view", "-c", bam).cpu)


if __name__ == "__main__":
    main([bundled, from_others, reading], __doc__)
