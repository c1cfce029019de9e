"""Aligning relatives with `phylocrf align`, against LAST: the cost, and the genes that follow.

It needs LAST (Debian's last-align) and GNU time.
"""

import gzip
import os
import shlex
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from Bio.Seq import reverse_complement
from common import PHYLOCRF, TARGET, main, measure, row

import phylocrf
from phylocrf.data.alphabet import UNKNOWN, decode
from phylocrf.io.regions import read_regions

ROMAN = "I II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI"
CHROMOSOMES = [f"chr{number}" for number in ROMAN.split()]
LONGEST_HOLE = 10_000
LAST = """
lastdb -c -uRY4 {index} {relative}
last-train --revsym --sample-number=200 {index} {genome} > {index}.scores
lastal -D1e7 -C2 --split -p {index}.scores {index} {genome}
"""


class Percentages(NamedTuple):
    bases: float  # of the target that have a base of the relative
    coding: float
    identity: float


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
        counts = {}
        for aligner, alignment in clade.alignments(data).items():
            genome = phylocrf.open_alignment(alignment, genome=clade.genome(data))
            counts[aligner] = count_pairs(genome, read_regions(clade.training), genes)
        for name in clade.relatives:
            for aligner, of_relatives in counts.items():
                row(name, aligner, *of_relatives[name])


def count_pairs(genome, regions, genes):
    windows = []
    masks = []
    for part in genome.known_parts(regions):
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
        percentages[name] = Percentages(*(100 * float(share.mean()) for share in shares))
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


def vertebrates(data):
    """Align anew the sequences that the human alignment holds, and train on both alignments."""
    folder = data.folder / "mammals"
    genome = folder / "genome.fa.gz"
    annotation = folder / "annotation.gff3.gz"
    given = folder / "alignment.maf.gz"
    ours = data.work / "mammals.maf.gz"
    relatives = data.made("vertebrates", lambda path: extract_relatives(given, "hg38", path))
    run_align(genome, sorted(relatives.iterdir()), ours, "--target", "hg38")

    folds = [folder / "fold1.bed", folder / "fold2.bed"]
    regions = [region for fold in folds for region in read_regions(fold)]
    genes = phylocrf.read_annotation(annotation)
    counts = [
        count_pairs(phylocrf.open_alignment(path, genome=genome, target="hg38"), regions, genes)
        for path in (given, ours)
    ]
    row("relative", "identity, %", "bases, given", "`align`", "coding bases, given", "`align`")
    for name in sorted(counts[0], key=lambda name: -counts[0][name].identity):
        before = counts[0][name]
        after = counts[1][name]
        row(name, before.identity, before.bases, after.bases, before.coding, after.coding)

    row("alignment", "exon F1", "gene F1")
    for title, alignment in {"given": given, "`align`": ours, "none": None}.items():
        inputs = {"alignment": alignment, "genome": genome}
        lineage = {"tree": folder / "tree.nwk", "target": "hg38"}
        predicted = []
        for training, test in (folds, folds[::-1]):
            model = phylocrf.train(**inputs, **lineage, annotation=annotation, regions=training)
            predicted += phylocrf.predict(model, **inputs, regions=test)
        found = phylocrf.evaluate(annotation, predicted, regions=regions)
        row(title, found.exon.f1, found.gene.f1)


def extract_relatives(alignment, target, folder):
    """Write each informant's rows as contigs, with N for the short stretches that are in no row."""
    pieces = defaultdict(list)
    with gzip.open(alignment, "rt") as stream:
        for line in stream:
            if line.startswith("s ") and not line.startswith(f"s {target}."):
                _, source, start, size, strand, length, text = line.split()
                bases = text.replace("-", "")
                if strand == "-":
                    start = int(length) - int(start) - int(size)
                    bases = reverse_complement(bases)
                pieces[source].append((int(start), bases))
    folder.mkdir()
    for source, rows in pieces.items():
        with (folder / f"{source.partition('.')[0]}.fa").open("a") as stream:
            end = -LONGEST_HOLE - 1
            for start, bases in sorted(rows):
                if start - end > LONGEST_HOLE:
                    stream.write(f"\n>{source}:{start}\n")
                    end = start
                stream.write("N" * (start - end) + bases[max(end - start, 0) :])
                end = max(end, start + len(bases))


def closeness(data):
    """What one informant adds. It trains on chr_7, and scores two other training chromosomes."""
    store = data.made(
        "zymoseptoria.zarr",
        lambda path: phylocrf.pack(data.alignment, path, tree=data.tree, target=TARGET),
    )
    window = phylocrf.open_alignment(store)["chr_6", :]
    row("informant", "identity, %", "exon F1", "gene F1")
    for name in (
        "none",
        "Ztritici_A26b",
        "Zpseudotritici_221",
        "Zardabiliae_111",
        "Spasserinii_P63",
    ):
        inputs = {"alignment": store, "informants": name}
        model = phylocrf.train(
            **inputs, tree=data.tree, target=TARGET, annotation=data.annotation, regions="chr_7"
        )
        genes = phylocrf.predict(model, **inputs, regions="chr_5,chr_6")
        found = phylocrf.evaluate(data.annotation, genes, regions="chr_5,chr_6")
        identity = ""
        if name in window.species:
            bases = window.bases[window.species.index(name)]
            identity = 100 * float((bases == window.target)[bases < UNKNOWN].mean())
        row(name, identity, found.exon.f1, found.gene.f1)


def size(data):
    """Random sequence, which lacks the repeats that slow a real genome. One thread."""
    rng = np.random.default_rng(0)
    target = rng.integers(4, size=10_000_000, dtype=np.uint8)
    is_changed = rng.random(len(target)) < 0.15
    related = (target + is_changed * rng.integers(1, 4, size=len(target))) % 4
    genome = data.work / "random.fa"
    genome.write_text(f">a\n{decode(target)}\n")
    row("relative, Mb", "CPU s for 10 Mb of target", "MB")
    for chromosomes in (1, 10, 30):
        relative = data.work / "relative.fa"
        with relative.open("w") as stream:
            stream.write(f">a\n{decode(related)}\n")
            for number in range(1, chromosomes):
                stream.write(f">{number}\n{decode(rng.integers(4, size=len(target)))}\n")
        spent = run_align(genome, [relative], os.devnull, "--threads", 1)
        row(10 * chromosomes, spent.cpu, round(spent.megabytes))
        relative.unlink()


if __name__ == "__main__":
    main([cost, coverage, accuracy, vertebrates, size, closeness], __doc__)
