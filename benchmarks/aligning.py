"""Aligning relatives with `phylocrf align`, against LAST: the cost, and the genes that follow.

It needs LAST (Debian's last-align) and GNU time.
"""

import os
import shlex
from typing import NamedTuple

import numpy as np
from common import PHYLOCRF, main, measure, row

import phylocrf
from phylocrf.data.alphabet import UNKNOWN, decode
from phylocrf.io.regions import read_regions

ROMAN = "I II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI"
CHROMOSOMES = [f"chr{number}" for number in ROMAN.split()]
LAST = """
lastdb -c -uRY4 {index} {relative}
last-train --revsym --sample-number=200 {index} {genome} > {index}.scores
lastal -D1e7 -C2 --split -p {index}.scores {index} {genome}
"""


class Clade(NamedTuple):
    folder: str
    target: str
    relatives: list[str]
    training: str
    test: str

    def genome(self, data):
        return data.folder / self.folder / "genome.fa.gz"

    def annotation(self, data):
        return data.folder / self.folder / "annotation.gff3.gz"

    def fasta(self, data, relative):
        return data.folder / self.folder / f"{relative}.fa.gz"

    def ours(self, data):
        return data.work / f"{self.folder}.maf.gz"

    def lasts(self, data):
        return {name: data.work / f"{name}.last.maf" for name in self.relatives}

    def alignments(self, data):
        """As the part `cost` left them."""
        return {"LAST": self.lasts(data), "`align`": self.ours(data)}


CLADES = [
    Clade(
        folder="yeast",
        target="Scer",
        relatives=["SparEU", "SparNA", "Seub"],
        training=",".join(CHROMOSOMES[:10]),
        test=",".join(CHROMOSOMES[10:]),
    ),
    Clade(
        folder="arabidopsis",
        target="Athaliana",
        relatives=["Alyrata", "Aarenosa", "Bnapus_1", "Bnapus_2", "Bnapus_3"],
        training="Chr1:1-20000000",
        test="Chr1:20000001-25000000",
    ),
]


def run_align(genome, relatives, output, *options):
    command = ["align", "--genome", genome, "--relatives", *relatives, "-o", output, *options]
    return measure(*PHYLOCRF, *command, "--quiet")


def run_last(genome, relative, output):
    files = {"genome": genome, "relative": relative, "index": output.with_suffix("")}
    script = LAST.format(**{name: shlex.quote(str(path)) for name, path in files.items()})
    return measure("bash", "-ec", script, output=output)


def cost(data):
    """Both on one thread. Ours includes starting Python, the tree, and compressing the output."""
    warm_up = data.work / "warm-up.fa"
    warm_up.write_text(f">a\n{decode(np.random.default_rng(0).integers(4, size=10_000))}\n")
    run_align(warm_up, [f"copy={warm_up}"], os.devnull)  # compiles the kernels
    row("target", "LAST, CPU s", "`align`, CPU s", "ratio", "`align`, MB")
    for clade in CLADES:
        genome = clade.genome(data)
        lasts = clade.lasts(data)
        last = sum(run_last(genome, clade.fasta(data, name), lasts[name]).cpu for name in lasts)
        relatives = [clade.fasta(data, name) for name in clade.relatives]
        options = ["--target", clade.target, "--threads", 1]
        ours = run_align(genome, relatives, clade.ours(data), *options)
        row(clade.target, last, ours.cpu, f"{ours.cpu / last:.2f}", round(ours.megabytes))


def coverage(data):
    """Of the training regions. Run `cost` first."""
    row("relative", "aligner", "bases covered, %", "coding bases covered, %", "identity, %")
    for clade in CLADES:
        genes = phylocrf.read_annotation(clade.annotation(data))
        counts = {
            aligner: count_pairs(clade, data, alignment, genes)
            for aligner, alignment in clade.alignments(data).items()
        }
        for name in clade.relatives:
            for aligner, of_relatives in counts.items():
                row(name, aligner, *of_relatives[name])


def count_pairs(clade, data, alignment, genes):
    genome = phylocrf.open_alignment(alignment, genome=clade.genome(data), target=clade.target)
    windows = []
    masks = []
    for part in genome.known_parts(read_regions(clade.training)):
        is_coding = np.zeros(genome.lengths[part.sequence], bool)
        for gene in genes:
            for start, end in gene.exons if gene.sequence == part.sequence else ():
                is_coding[start:end] = True
        windows.append(genome.window(part).bases)
        masks.append(is_coding[part.start : part.end])
    bases = np.hstack(windows)
    is_coding = np.concatenate(masks)
    is_known = bases[0] < UNKNOWN
    percentages = {}
    for name, relative in zip(genome.species[1:], bases[1:], strict=True):
        is_paired = is_known & (relative < UNKNOWN)
        shares = [is_paired[is_known], is_paired[is_coding], (relative == bases[0])[is_paired]]
        percentages[name] = [100 * float(share.mean()) for share in shares]
    return percentages


def accuracy(data):
    """Train and predict on each alignment, with the same tree. Run `cost` first."""
    row("target", "aligner", "exon F1", "gene F1")
    for clade in CLADES:
        for aligner, alignment in clade.alignments(data).items():
            inputs = {"alignment": alignment, "genome": clade.genome(data)}
            model = phylocrf.train(
                **inputs,
                tree=data.folder / clade.folder / "topology.nwk",
                target=clade.target,
                annotation=clade.annotation(data),
                regions=clade.training,
            )
            genes = phylocrf.predict(model, **inputs, regions=clade.test)
            found = phylocrf.evaluate(clade.annotation(data), genes, regions=clade.test)
            row(clade.target, aligner, found.exon.f1, found.gene.f1)


if __name__ == "__main__":
    main([cost, coverage, accuracy], __doc__)
