"""Train the bundled models, measure them, and write them into the package."""

from dataclasses import replace
from typing import NamedTuple

from accuracy import trained_models
from common import ROOT, main, row
from genome_sets import Split, chosen, five_genomes

import phylocrf
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.utrs.model import GENERAL, UtrModel, UtrTables
from phylocrf.genefinder.utrs.training import learn_utrs
from phylocrf.io.archive import write_archive
from phylocrf.parallel import Workers
from phylocrf.sources.inputs import Inputs


class Entry(NamedTuple):
    name: str
    clade: str
    data: str


ENTRIES = {
    "zymoseptoria": Entry(
        "zymoseptoria", "filamentous fungi", "Zymoseptoria tritici, chr_1 to chr_7"
    ),
    "yeast": Entry("saccharomyces", "budding yeasts", "Saccharomyces cerevisiae, chrI to chrX"),
    "arabidopsis": Entry("arabidopsis", "flowering plants", "Arabidopsis thaliana, 20 Mb of Chr1"),
    "fly": Entry("drosophila", "insects", "Drosophila melanogaster, 19 Mb of chr2L"),
    "mammals": Entry("human", "mammals", "Homo sapiens, parts of chr1, 21, 22 and X, and loci"),
}
LENDER = (
    "zymoseptoria"  # of the weights on the tree, to a model that was trained without informants
)


def models(data):
    """A genome that is tested in folds is measured by them, and then trained on them all."""
    for name, benchmark in chosen(data).items():
        entry = ENTRIES[name]
        paths = trained_models(data, name)
        tested = zip(paths, benchmark.splits, strict=True)
        accuracy = benchmark.evaluate([g for p, s in tested for g in benchmark.predict(p, s)])
        if len(paths) > 1:
            everywhere = Split(benchmark.test_regions, test=None)
            paths = [
                data.made(f"{name}.model", lambda p, b=benchmark, s=everywhere: b.train(s).save(p))
            ]
        model = phylocrf.Model.load(paths[0])
        facts = {
            "clade": entry.clade,
            "data": entry.data,
            "exon_f1": round(accuracy.exon.f1, 1),
            "gene_f1": round(accuracy.gene.f1, 1),
        }
        if len(model.tree) == 1:
            facts["tree_weights_from"] = LENDER
        replace(model, provenance=model.provenance | facts).save(
            ROOT / f"phylocrf/bundled/{entry.name}.model"
        )
        row(entry.name, *facts.values())


def utrs(data):
    """The general weights, from the training regions of three genomes and any RNA-seq of them."""
    grammar = phylocrf.Grammar.standard(phylocrf.GeneticCode.ncbi())
    corpora = []
    for name in ("fly", "arabidopsis", "zymoseptoria"):
        benchmark = five_genomes(data.folder)[name]
        inputs = Inputs(
            **benchmark.sequence, evidence=benchmark.rna, regions=benchmark.splits[0].training
        )
        genome = inputs.open_genome([benchmark.lineage.get("target", name)])
        genes = phylocrf.read_annotation(benchmark.with_utrs)
        corpora.append(Corpus.gather(genome, genes, inputs.regions, grammar))
    nothing = UtrModel((UtrTables.zeros(), UtrTables.zeros()))
    with Workers() as workers:
        write_archive(GENERAL, {}, learn_utrs(corpora, nothing, workers).to_stored())


if __name__ == "__main__":
    main([utrs, models], __doc__)
