"""What each feature on the tree is worth, and how a model fares on other species."""

from dataclasses import replace
from functools import partial

from accuracy import trained_models
from common import main, row
from genome_sets import chosen, five_genomes

import phylocrf
from phylocrf import Recipe
from phylocrf.features.base import INFORMANTS
from phylocrf.studies.design import Variant
from phylocrf.studies.findings import Findings
from phylocrf.studies.runs import Outcome, count_by_block
from phylocrf.verbs.evaluate import within

DEFAULT = Recipe.load("default")
SECOND_PASS = replace(DEFAULT, trained=("tree_*.*", "first_pass.*"))
SEEN = ["rheMac3", "mm10", "canFam3", "loxAfr3", "monDom5"]
UNSEEN = ["rn6", "oryCun2", "bosTau8", "echTel2", "dasNov3", "galGal4"]


def from_first_pass(data, name, label, recipe, **options):
    """For each split, the default model's first pass, trained on with that split alone."""
    benchmark = five_genomes(data.folder)[name]
    defaults = dict(zip(benchmark.splits, trained_models(data, name), strict=True))

    def train(split):
        first_pass = phylocrf.load_model(defaults[split]).without([INFORMANTS])
        return benchmark.train(split, alone=True, start_from=first_pass, recipe=recipe, **options)

    return trained_models(data, name, label, train)


def predictions(benchmark, models, **options):
    pairs = zip(models, benchmark.splits, strict=True)
    return [gene for model, split in pairs for gene in benchmark.predict(model, split, **options)]


def print_comparison(benchmark, genes, baseline):
    """Exon and gene F1, each with its difference from the baseline and a 95% interval."""
    truth = within(phylocrf.read_annotation(benchmark.annotation), benchmark.test_regions)
    runs = [
        [Outcome(count_by_block(truth, within(found, benchmark.test_regions)), 0, {})]
        for found in genes.values()
    ]
    variants = [Variant(label, DEFAULT, (), baseline=baseline) for label in genes]
    for variant, accuracy, exon, gene, _ in Findings.from_runs(variants, runs, None, "").rows:
        row(variant.name, accuracy.exon.f1, str(exon), accuracy.gene.f1, str(gene))


def ablation(data):
    recipes = {
        f"{feature} alone": SECOND_PASS.without(*set(DEFAULT.second_pass) - {feature})
        for feature in DEFAULT.second_pass
    }
    recipes["no branch factors"] = replace(SECOND_PASS, frozen=("*.branches",))
    recipes["nor trained rates"] = replace(SECOND_PASS, frozen=("*.branches", "*.rate_*"))
    for name, benchmark in chosen(data).items():
        if not benchmark.lineage:
            continue
        print(name)
        default = trained_models(data, name)
        if benchmark.other_sets():
            # Only the first pass then learns from the other sets, in every row alike.
            default = from_first_pass(data, name, "all", SECOND_PASS)
            votes = from_first_pass(data, name, "votes", "votes")
        else:
            votes = trained_models(data, name, "votes", partial(benchmark.train, recipe="votes"))
        genes = {
            "all": predictions(benchmark, default),
            "no informants": predictions(benchmark, default, informants="none"),
            "votes": predictions(benchmark, votes),
        }
        for label, recipe in recipes.items():
            genes[label] = predictions(benchmark, from_first_pass(data, name, label, recipe))
        print_comparison(benchmark, genes, "all")


def other_informants(data):
    """Vertebrates that the second pass was never trained on, and only very close or far ones."""
    benchmark = five_genomes(data.folder)["mammals"]
    default = trained_models(data, "mammals")
    on_seen = from_first_pass(data, "mammals", "five", SECOND_PASS, informants=SEEN)
    on_unseen = from_first_pass(data, "mammals", "six", SECOND_PASS, informants=UNSEEN)
    tree = benchmark.lineage["tree"]
    genes = {
        "none": predictions(benchmark, default, informants="none"),
        "six, trained on them": predictions(benchmark, on_unseen, informants=UNSEEN),
        "six, trained on five": predictions(benchmark, on_seen, informants=UNSEEN, tree=tree),
        "the same, with no tree": predictions(benchmark, on_seen, informants=UNSEEN),
        "macaque alone": predictions(benchmark, default, informants="rheMac3"),
        "chicken alone": predictions(benchmark, default, informants="galGal4"),
    }
    print_comparison(benchmark, genes, "none")


if __name__ == "__main__":
    main([ablation, other_informants], __doc__)
