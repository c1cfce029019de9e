"""The five benchmark genomes: their files, and where each is trained and tested."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from common import TARGET, TEST, TRAIN

import phylocrf
from phylocrf.io.regions import read_regions

YEAST_CHROMOSOMES = "I II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI"


class Split(NamedTuple):
    training: str | Path
    test: str | Path


class Benchmark(NamedTuple):
    sequence: dict  # the keywords that `predict` needs
    lineage: dict  # those that only `train` needs
    annotation: Path
    splits: list[Split]
    other_sets: Callable[[], list[dict]] = list  # that may be trained on too

    @property
    def rna(self):
        """All of the genome's RNA-seq, as `evidence`."""
        folder = self.annotation.parent
        files = [*folder.glob("junctions.*"), *folder.glob("reads.bam")]
        return {"rna": files} if files else {}

    @property
    def with_utrs(self):
        """The annotation that has them."""
        return next(self.annotation.parent.glob("annotation_utr.*"), self.annotation)

    def train(self, split, *, alone=False, informants=None, annotation=None, **options):
        """With `alone`, on this genome's own training regions and no other set."""
        given = {
            "annotation": annotation or self.with_utrs,
            "regions": split.training,
            "informants": informants,
        }
        others = [] if alone else self.other_sets()
        return phylocrf.train(sets=[self.sequence | self.lineage | given, *others], **options)

    def predict(self, model, split, **options):
        return phylocrf.predict(model, **self.sequence, regions=split.test, **options)

    @property
    def test_regions(self):
        return [region for split in self.splits for region in read_regions(split.test)]

    def evaluate(self, genes):
        """All the splits are pooled."""
        return phylocrf.evaluate(self.annotation, genes, regions=self.test_regions)


def five_genomes(folder):
    def benchmark(name, splits, target=None, tree="topology.nwk"):
        files = folder / name
        sequence = {"alignment": sorted(files.glob("*.maf.gz"))} if target else {}
        if (files / "genome.fa.gz").exists():
            sequence["genome"] = files / "genome.fa.gz"
        lineage = {"tree": files / tree, "target": target} if target else {}
        return Benchmark(sequence, lineage, files / "annotation.gff3.gz", splits)

    yeast = [f"chr{numeral}" for numeral in YEAST_CHROMOSOMES.split()]
    folds = [folder / "mammals/fold1.bed", folder / "mammals/fold2.bed"]
    mammals = benchmark("mammals", [Split(*folds), Split(*folds[::-1])], "hg38", "tree.nwk")
    return {
        "zymoseptoria": benchmark("zymoseptoria", [Split(TRAIN, TEST)], TARGET),
        "yeast": benchmark("yeast", [Split(",".join(yeast[:10]), ",".join(yeast[10:]))], "Scer"),
        "arabidopsis": benchmark(
            "arabidopsis", [Split("Chr1:1-20000000", "Chr1:20000001-25000000")], "Athaliana"
        ),
        "fly": benchmark("fly", [Split("chr2L:5000001-23513712", "chr2L:1-5000000")]),
        "mammals": mammals._replace(other_sets=partial(other_human_genes, folder)),
    }


def chosen(data):
    """Those of the five that were asked for."""
    benchmarks = five_genomes(data.folder)
    return {name: benchmarks[name] for name in data.genomes or benchmarks}


def other_human_genes(folder):
    """Further sets for `train`, less the loci that lie in the mammal folds."""
    overlapping = set((folder / "mammals/overlapping_human_loci.txt").read_text().split())
    sets = [
        {"genome": folder / "mammals/hg19.fa.gz", "annotation": folder / "mammals/hg19.gff3.gz"}
    ]
    for part in ("train", "test"):
        genes = phylocrf.read_annotation(folder / f"human/{part}.gtf.gz")
        allowed = [gene for gene in genes if gene.sequence not in overlapping]
        sets.append({"genome": folder / f"human/{part}.fa.gz", "annotation": allowed})
    primates = {
        "alignment": folder / "primates/alignment.maf.gz",
        "tree": folder / "primates/topology.nwk",
        "target": "Hsap",
        "annotation": folder / "primates/refFlat_hg19.chr22.txt",
        "rename": {"chr22": "22"},
    }
    return [*sets, primates]
