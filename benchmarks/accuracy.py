"""Accuracy on the main split and beyond. Prints the rows of the tables in docs/benchmarks.md."""

import gzip
import subprocess
from collections import defaultdict
from dataclasses import replace

import numpy as np
from common import TARGET, TEST, TRAIN, main, row
from genome_sets import chosen, five_genomes

import phylocrf
from phylocrf import Recipe, Region
from phylocrf.data.alphabet import decode
from phylocrf.data.intervals import Intervals
from phylocrf.data.isoforms import group_by_gene
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.io.regions import read_regions
from phylocrf.studies.design import first_genes


def report(name, reference, genes, regions=None):
    accuracy = phylocrf.evaluate(reference, genes, regions=regions)
    row(name, accuracy.base.f1, accuracy.exon.f1, accuracy.gene.f1)
    return accuracy


def calibration_error(pairs):
    """The expected calibration error, over ten bins of equal width."""
    probability, right = np.array(pairs).T
    return np.abs(
        np.bincount(np.minimum(10 * probability, 9).astype(int), probability - right)
    ).sum() / len(pairs)


def calibration(truth, genes):
    """The error for exons, and for whole transcripts."""
    chains = {(t.sequence, t.strand, t.exons) for t in truth}
    exons = {(t.sequence, t.strand, exon) for t in truth for exon in t.exons}
    by_gene = [(g.probability, (g.sequence, g.strand, g.exons) in chains) for g in genes]
    by_exon = [
        (probability, (g.sequence, g.strand, exon) in exons)
        for g in genes
        for exon, probability in zip(g.exons, g.exon_probabilities, strict=True)
    ]
    return f"{calibration_error(by_exon):.3f}, {calibration_error(by_gene):.3f}"


def trained_models(data, name, label="default", train=None):
    """A model for each split of a genome. `train` makes one from a split."""
    benchmark = five_genomes(data.folder)[name]
    train = train or benchmark.train
    return [
        data.made(f"{name}{number}, {label}.model", lambda path, s=split: train(s).save(path))
        for number, split in enumerate(benchmark.splits)
    ]


def genomes(data):
    """Train, predict and evaluate on all five, with default settings."""
    for name, benchmark in chosen(data).items():
        models = zip(trained_models(data, name), benchmark.splits, strict=True)
        genes = [gene for model, split in models for gene in benchmark.predict(model, split)]
        accuracy = benchmark.evaluate(genes)
        truth = phylocrf.read_annotation(benchmark.annotation)
        row(name, *(level.f1 for level in accuracy.levels.values()), calibration(truth, genes))
        if name == "mammals":
            report("the same, on cgp.bed", truth, genes, data.folder / "mammals/cgp.bed")


def sampled(data):
    """Trained on every fourth gene."""
    for name, benchmark in chosen(data).items():
        loci = group_by_gene(phylocrf.read_annotation(benchmark.annotation))
        loci = sorted(loci, key=lambda isoforms: isoforms[0].region)
        sample = [transcript for isoforms in loci[::4] for transcript in isoforms]
        genes = []
        for split in benchmark.splits:
            genes += benchmark.predict(benchmark.train(split, alone=True, annotation=sample), split)
        row(name, *(level.f1 for level in benchmark.evaluate(genes).levels.values()))


def misfits(data):
    """Each genome's model on each genome alone: exon F1, and whether `predict` would stop."""
    benchmarks = five_genomes(data.folder)
    for name in benchmarks:
        model = trained_models(data, name)[0]
        cells = []
        for other in benchmarks.values():
            test = other.splits[0].test
            alone = {"genome": other.sequence.get("genome") or data.fasta("genome.fa")}
            try:
                genes = phylocrf.predict(model, **alone, regions=test)
                verdict = ""
            except phylocrf.InputError:
                genes = phylocrf.predict(model, **alone, regions=test, force=True)
                verdict = ", stops"
            accuracy = phylocrf.evaluate(other.annotation, genes, regions=test)
            cells.append(f"{accuracy.exon.f1:.0f}{verdict}")
        row(name, *cells)


def split(data):
    """The bundled model, which is the default recipe trained on the split."""
    truth = phylocrf.read_annotation(data.annotation)
    genes = phylocrf.predict("zymoseptoria", alignment=data.alignment, regions=TEST)
    print(dict(report("default", truth, genes, TEST).errors))
    report("the same, on chr_10", truth, genes, "chr_10")
    alone = phylocrf.predict(
        "zymoseptoria", alignment=data.alignment, regions=TEST, informants="none"
    )
    report("the same model, given no informants", truth, alone, TEST)
    few = first_genes([Region("chr_1")], truth, 200)
    for name, options in {
        "trained without informants": {"regions": TRAIN, "informants": "none"},
        "trained on 200 genes": {"regions": few},
    }.items():
        model = phylocrf.train(**data.inputs, annotation=truth, **options)
        report(name, truth, phylocrf.predict(model, alignment=data.alignment, regions=TEST), TEST)


def site_filter(data):
    """What the filter keeps of the test chromosomes, and what a far wider margin would gain."""
    model = phylocrf.Model.load("zymoseptoria")
    genome = phylocrf.open_alignment(**data.inputs)
    truth = phylocrf.read_annotation(data.annotation)
    corpus = Corpus.gather(genome, truth, read_regions(TEST), model.crf.grammar)
    for margin in (model.crf.site_filter.margin, 14.0):
        crf = replace(model.crf, site_filter=replace(model.crf.site_filter, margin=margin))
        kept = true = lost = 0
        for piece in corpus.pieces:
            views = crf.first_pass.views(genome.joined_window(piece.regions))
            for view, known in zip(views, piece.sites(), strict=True):
                kept += len(view.candidates)
                true += len(known)
                lost += np.count_nonzero(view.candidates.find(*known.T) < 0)
        genes = phylocrf.predict(replace(model, crf=crf), alignment=data.alignment, regions=TEST)
        density = f"{1000 * kept / corpus.bases:.0f} sites a kb"
        report(f"margin {margin:.1f}: {density}, {lost / true:.1%} lost", truth, genes, TEST)


def human(data):
    folder = data.folder / "human"
    model = phylocrf.train(genome=folder / "train.fa.gz", annotation=folder / "train.gtf.gz")
    report("human", folder / "test.gtf.gz", phylocrf.predict(model, genome=folder / "test.fa.gz"))


def other_targets(data):
    options = {"length": 500_000, "sequences": 8, "contig_length": 100_000}
    known, new = (
        phylocrf.simulate("zymoseptoria", data.work / f"simulated{n}", seed=n, **options)
        for n in (0, 1)
    )
    model = phylocrf.train(
        alignment=known.alignment, tree=known.tree, target=TARGET, annotation=known.truth[TARGET]
    )
    for name in (TARGET, "Zardabiliae_111"):
        genes = phylocrf.predict(
            model, alignment=new.alignment, target=name, genome=new.genomes[name]
        )
        report(f"simulated, --target {name}", new.truth[name], genes)

    other = "Ztritici_A26b"
    ours, theirs = (
        phylocrf.predict("zymoseptoria", alignment=data.alignment, target=name)
        for name in (TARGET, other)
    )
    lifted = [own for own in lift(data.alignment, other, ours) if own]
    structures = {(gene.sequence, gene.strand, gene.exons) for gene in theirs}
    same = sum(gene in structures for gene in lifted)
    print(
        f"{same} of {len(lifted)} genes that align whole to {other} have the same structure:"
        f" {same / len(lifted):.1%}"
    )


def lift(alignment, species, genes):
    """Each gene in another genome's coordinates, or None unless it aligns whole to one contig."""
    blocks = []
    with gzip.open(alignment, "rt") as stream:
        for fields in (
            line.split() for line in stream if line.startswith((f"s {TARGET}.", f"s {species}."))
        ):
            if fields[1].startswith(TARGET):
                lead = fields
                continue
            ours, theirs = (
                np.frombuffer(own[6].encode(), np.uint8) != ord("-") for own in (lead, fields)
            )
            place = np.where(theirs, int(fields[2]) + theirs.cumsum() - 1, -1)[ours]
            place = (
                np.where(place < 0, -1, int(fields[5]) - 1 - place) if fields[4] == "-" else place
            )
            region = Region(lead[1].partition(".")[2], int(lead[2]), int(lead[2]) + int(lead[3]))
            blocks.append((region, (region, fields[1].partition(".")[2], fields[4], place)))
    index = Intervals(blocks)
    for gene in genes:
        found = index.overlapping(gene.region)
        covered = sum(region.clip(gene.start, gene.end).length for region, *_ in found)
        if covered < gene.region.length or len({own[1:3] for own in found}) != 1:
            yield None
            continue
        places, (first, contig, strand, _) = np.concatenate([own[3] for own in found]), found[0]
        ends = places[np.array(gene.exons) - [0, 1] - first.start]
        exons = tuple(sorted((int(pair.min()), int(pair.max()) + 1) for pair in ends))
        yield (contig, "+-"[gene.strand != strand], exons) if ends.min() >= 0 else None


def compare(data, name, **options):
    findings = phylocrf.experiment(
        data.work / name,
        **data.inputs,
        annotation=data.annotation,
        **{"regions": TRAIN, "test_regions": TEST} | options,
    )
    for variant, accuracy, _, gene, seconds in findings.rows:
        gap = str(gene) if variant.baseline else ""
        row(variant.name, accuracy.exon.f1, accuracy.gene.f1, gap, round(seconds))


def on_both_decoders(recipes):
    return {
        f"{name}, {decoder}": recipe.with_decoder(decoder)
        for decoder in ("gcrf", "chain")
        for name, recipe in recipes.items()
    }


def regimes(data):
    recipes = {name: Recipe.load(name) for name in ("phylo-lc-crf", "phylo-hmm", "phylo-crf")}
    full = recipes["phylo-crf"]
    recipes["no tree"] = full.without("phylogeny")
    recipes["context"] = full.with_feature("phylogeny", context=1, lengths="scaled")
    codons = Recipe.from_dict({"extends": "phylo-crf", "trained": [*full.trained, "codon_tree.*"]})
    recipes["codons"] = codons.with_feature("codon_tree")
    compare(data, "regimes", recipe=on_both_decoders(recipes))


def objectives(data):
    default = Recipe.load("default")
    recipes = {"default": default, "likelihood": default.with_training(margin=0.0)}
    for name in ("margin", "label-accuracy", "boundary-accuracy"):
        recipes[name] = recipes["likelihood"].with_training(objective=name)
    compare(data, "objectives", recipe=on_both_decoders(recipes))


def published(data):
    """None has the site filter, which makes them slow, so they are trained on one chromosome."""
    recipes = {"default": replace(Recipe.load("default"), site_filter=False)}
    recipes |= {n: Recipe.load(n) for n in ("conrad", "contrast", "craig", "culotta", "gross")}
    compare(data, "published", recipe=recipes, regions="chr_7")


def optimisers(data):
    recipes = {
        name: Recipe.load("phylo-lc-crf").with_training(optimiser=name, epochs=3)
        for name in ("adam", "lbfgs", "rprop")
    }
    compare(data, "optimisers", recipe=recipes, regions="chr_7")


def informants(data):
    compare(data, "informants", regions="chr_7", test_regions="chr_10", leave_one_out=True)


def evidence(data):
    sources = {
        "blastx": data.made("blastx.tsv", lambda path: search_proteins(data, path)),
        "jgi": data.fungus / "jgi_2008.gtf.gz",
        "transposons": data.fungus / "transposons.gff.gz",
        "jgi_again": data.fungus / "jgi_2008.gtf.gz",
        "junctions": data.made("junctions.tab", lambda path: simulate_junctions(data, path)),
    }
    species = list(phylocrf.read_tree(data.tree).species(TARGET)[1:])
    rename = {str(number): f"chr_{number}" for number in range(1, 22)}
    for names in (
        ["blastx", "jgi", "transposons"],
        ["jgi"],
        ["jgi", "jgi_again"],
        ["junctions"],
    ):
        given = {
            "evidence": {name: sources[name] for name in names},
            "rename": rename,
            "informants": species,
        }
        model = phylocrf.train(**data.inputs, annotation=data.annotation, regions=TRAIN, **given)
        report(
            " + ".join(names),
            data.annotation,
            phylocrf.predict(model, alignment=data.alignment, regions=TEST, **given),
            TEST,
        )
    without = phylocrf.predict(
        model, alignment=data.alignment, regions=TEST, allow_missing_evidence=True
    )
    report("trained with junctions, run without", data.annotation, without, TEST)
    few = first_genes([Region("chr_1")], phylocrf.read_annotation(data.annotation), 300)
    model = phylocrf.train(
        **data.inputs, annotation=data.annotation, regions=few, start_from="zymoseptoria", **given
    )
    genes = phylocrf.predict(model, alignment=data.alignment, regions=TEST, **given)
    report("junctions added to the default from 300 genes", data.annotation, genes, TEST)
    print("its calibration error:", calibration(phylocrf.read_annotation(data.annotation), genes))


def search_proteins(data, path):
    """DIAMOND keeps the best hits of each query, so the genome goes in as overlapping pieces."""
    genome, pieces, database = (
        phylocrf.open_alignment(**data.inputs),
        data.work / "pieces.fa",
        data.work / "yeast",
    )
    with pieces.open("w") as stream:
        for name in f"{TRAIN},{TEST}".split(","):
            text = decode(genome[name, :].target)
            stream.writelines(
                f">{name}:{at}\n{text[at : at + 6000]}\n" for at in range(0, len(text), 5000)
            )
    subprocess.run(
        [
            "diamond",
            "makedb",
            "--quiet",
            "--in",
            data.fungus / "yeast_proteins.fa.gz",
            "-d",
            database,
        ],
        check=True,
    )
    hits = subprocess.run(
        ["diamond", "blastx", "--quiet", "-d", database, "-q", pieces],
        capture_output=True,
        text=True,
        check=True,
    )
    with path.open("w") as stream:
        for fields in map(str.split, hits.stdout.splitlines()):
            fields[0], at = fields[0].split(":")
            fields[6:8] = (str(int(at) + int(end)) for end in fields[6:8])
            stream.write("\t".join(fields) + "\n")


def simulate_junctions(data, path):
    """70% of the true introns, and as many false canonical ones with overlapping read counts.

    Half of the false ones join a true donor to a wrong true acceptor.
    """
    random, genome, by_strand = (
        np.random.default_rng(0),
        phylocrf.open_alignment(**data.inputs),
        defaultdict(list),
    )
    for gene in phylocrf.read_annotation(data.annotation):
        by_strand[gene.sequence, gene.strand] += gene.introns
    with path.open("w") as stream:
        for (name, strand), introns in by_strand.items():
            text, (left, right) = (
                decode(genome[name, :].target),
                ("GT", "AG") if strand == "+" else ("CT", "AC"),
            )
            true, false = [intron for intron in introns if random.random() < 0.7], set()
            while len(false) < len(true):
                if len(false) % 2:
                    first = random.integers(len(introns) - 3)
                    span = introns[first][0], introns[first + random.integers(1, 4)][1]
                else:
                    start, model = (
                        text.find(left, random.integers(len(text) - 5000)),
                        random.choice(introns),
                    )
                    span = start, text.find(right, start + model[1] - model[0] - 2) + 2
                if (
                    span[0] < span[1]
                    and text.startswith(left, span[0])
                    and text[span[1] - 2 : span[1]] == right
                    and span not in introns
                ):
                    false.add(span)
            for spans, typical in ((true, 12), (sorted(false), 4)):
                for start, end in spans:
                    reads = 1 + int(random.lognormal(np.log(typical), 1.2))
                    stream.write(
                        f"{name}\t{start + 1}\t{end}\t{1 + (strand == '-')}\t1\t0\t{reads}\t0\t30\n"
                    )


if __name__ == "__main__":
    main(
        [
            genomes,
            sampled,
            misfits,
            split,
            site_filter,
            human,
            other_targets,
            regimes,
            objectives,
            published,
            optimisers,
            informants,
            evidence,
        ],
        __doc__,
    )
