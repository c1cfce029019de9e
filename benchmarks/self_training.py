"""`annotate` on genomes that no model has seen. Prints the rows of docs/annotate.md."""

import logging
import time

import numpy as np
from accuracy import calibration
from altered_genomes import Annotated
from bundle import ENTRIES
from common import main, row
from genome_sets import chosen, five_genomes

import phylocrf
from phylocrf import Region


def others(name):
    """The bundled models that were not trained on a genome."""
    return [entry.name for genome, entry in ENTRIES.items() if genome != name]


def fasta_inputs(data, name):
    """FASTA files alone where the set has them, and otherwise the alignment without its tree."""
    sequence = five_genomes(data.folder)[name].sequence
    relatives = [
        path.with_suffix("").with_suffix(".fa.gz") for path in sequence.get("alignment", ())
    ]
    if relatives and all(path.exists() for path in relatives):
        return {"genome": sequence["genome"], "relatives": relatives}
    return sequence


class StartName(logging.Handler):
    """Which model `annotate` said that it started from."""

    chosen = "none"

    def emit(self, record):
        if record.msg.startswith("Starting from"):
            self.chosen = record.args[0]


def annotate_row(label, truth, test=None, **options):
    start = StartName()
    logger = logging.getLogger("phylocrf")
    logger.setLevel(logging.INFO)
    logger.addHandler(start)
    began = time.process_time()
    try:
        genes, model = phylocrf.annotate(**options)
    except phylocrf.PhyloCRFError as error:
        row(label, start.chosen, f"stops: {error}")
        return
    finally:
        logger.removeHandler(start)
    seconds = round(time.process_time() - began)
    accuracy = phylocrf.evaluate(truth, genes, regions=test)
    tested = [g for g in genes if not test or any(r.contains(g.region) for r in test)]
    kept = "" if model.provenance.get("self_trained") else ", kept"
    f1 = f"{accuracy.exon.f1:.1f}, {accuracy.gene.f1:.1f}"
    row(label, start.chosen + kept, f1, calibration(truth, tested), seconds)


def genome_rows(data, start_from, *, alone=False):
    for name, benchmark in chosen(data).items():
        inputs = fasta_inputs(data, name)
        if alone and len(inputs) == 1 and "genome" in inputs:
            continue
        if alone:
            inputs = {"genome": inputs.get("genome") or data.fasta("genome.fa")}
        if len(benchmark.splits) > 1:  # The alignment ends with the folds.
            inputs = inputs | {"regions": benchmark.test_regions}
        truth = phylocrf.read_annotation(benchmark.annotation)
        annotate_row(name, truth, benchmark.test_regions, **inputs, start_from=start_from(name))


def from_others(data):
    """As for a new species: from the best of the other four models."""
    genome_rows(data, others)


def from_none(data):
    genome_rows(data, lambda _: "none")


def no_relatives(data):
    genome_rows(data, others, alone=True)


def own_species(data):
    """With every bundled model to choose from, and then `predict` with the right one."""
    for name, benchmark in chosen(data).items():
        truth = phylocrf.read_annotation(benchmark.annotation)
        regions = benchmark.test_regions
        annotate_row(name, truth, regions, **benchmark.sequence)
        genes = phylocrf.predict(ENTRIES[name].name, **benchmark.sequence, regions=regions)
        accuracy = benchmark.evaluate(genes)
        row("predict", "", f"{accuracy.exon.f1:.1f}, {accuracy.gene.f1:.1f}")


def extremes(data):
    """A training region of Arabidopsis, altered, unmasked, and without relatives."""
    plant = five_genomes(data.folder)["arabidopsis"]

    def first(bases):
        return Annotated.read(plant.sequence["genome"], plant.annotation, Region("Chr1", 0, bases))

    usual = first(4_000_000)
    genomes = {
        "4 Mb, as it is": lambda: usual,
        "1 Mb": lambda: first(1_000_000),
        "20% GC": lambda: usual.with_gc(0.2),
        "65% GC": lambda: usual.with_gc(0.65),
        "no introns": lambda: usual.with_introns(lambda intron: intron[:0]),
        "introns of 24 to 29 bases": lambda: usual.with_introns(
            lambda intron: np.append(intron[: 8 + len(intron) % 6], intron[-16:])
        ),
        "60% transposons": lambda: usual.with_transposons(0.6),
        "100 Mb, introns of 2.5 kb": lambda: first(20_000_000).with_long_introns(2500),
    }
    for label, make in genomes.items():
        if data.genomes and not any(part in label for part in data.genomes):
            continue
        genome = make()
        path = data.work / f"{label}.fa"
        genome.write(path)
        annotate_row(label, genome.genes, genome=path, start_from=others("arabidopsis"))


if __name__ == "__main__":
    main([from_others, from_none, no_relatives, own_species, extremes], __doc__)
