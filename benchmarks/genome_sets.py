"""The five benchmark genomes: their files, and where each is trained and tested."""

from pathlib import Path
from typing import NamedTuple

from common import TARGET, TEST, TRAIN

import phylocrf
from phylocrf.io.regions import read_regions


class Split(NamedTuple):
    training: str | Path
    test: str | Path


class Benchmark(NamedTuple):
    sequence: dict  # the keywords that `predict` needs
    lineage: dict  # those that only `train` needs
    annotation: Path
    splits: list[Split]

    def train(self, split, **options):
        given = {"annotation": self.annotation, "regions": split.training}
        return phylocrf.train(**self.sequence, **self.lineage, **given | options)

    def predict(self, model, split, **options):
        return phylocrf.predict(model, **self.sequence, regions=split.test, **options)

    def evaluate(self, genes):
        """All the splits are pooled."""
        tests = [region for split in self.splits for region in read_regions(split.test)]
        return phylocrf.evaluate(self.annotation, genes, regions=tests)


def five_genomes(folder):
    def benchmark(name, splits, target=None, tree="topology.nwk"):
        files = folder / name
        sequence = {"alignment": sorted(files.glob("*.maf.gz"))} if target else {}
        if (files / "genome.fa.gz").exists():
            sequence["genome"] = files / "genome.fa.gz"
        lineage = {"tree": files / tree, "target": target} if target else {}
        return Benchmark(sequence, lineage, files / "annotation.gff3.gz", splits)

    yeast = [
        f"chr{n}"
        for n in [
            "I",
            "II",
            "III",
            "IV",
            "V",
            "VI",
            "VII",
            "VIII",
            "IX",
            "X",
            "XI",
            "XII",
            "XIII",
            "XIV",
            "XV",
            "XVI",
        ]
    ]
    folds = [folder / "mammals/fold1.bed", folder / "mammals/fold2.bed"]
    return {
        "zymoseptoria": benchmark("zymoseptoria", [Split(TRAIN, TEST)], TARGET),
        "yeast": benchmark("yeast", [Split(",".join(yeast[:10]), ",".join(yeast[10:]))], "Scer"),
        "arabidopsis": benchmark(
            "arabidopsis", [Split("Chr1:1-20000000", "Chr1:20000001-25000000")], "Athaliana"
        ),
        "fly": benchmark("fly", [Split("chr2L:5000001-23513712", "chr2L:1-5000000")]),
        "mammals": benchmark("mammals", [Split(*folds), Split(*folds[::-1])], "hg38", "tree.nwk"),
    }
