"""Speed, memory and agreement, each beside a peer in the same run.

The peers are Debian's snap, augustus, phast and iqtree, and hmmlearn and bx-python.
"""

import gzip
import os
import re
import shutil
import tempfile

import numpy as np
from bundle import ENTRIES
from common import (
    PHYLOCRF,
    ROOT,
    TARGET,
    TEST,
    TRAIN,
    cpu_seconds,
    letters,
    main,
    measure,
    row,
    write_columns,
)
from genome_sets import chosen

import phylocrf
from phylocrf.io.evidence import read_evidence
from phylocrf.io.newick import format_tree
from phylocrf.jit import kernel

PREDICT = *PHYLOCRF, "predict", "--quiet", "--model", "zymoseptoria"
SATELLITE = "CAGGTGAGTCTCCTCCTTCTCTCCCTC"  # with donors and acceptors, and no stop codon
AUGUSTUS_SPECIES = {
    "zymoseptoria": "aspergillus_nidulans",
    "yeast": "saccharomyces_cerevisiae_S288C",
    "arabidopsis": "arabidopsis",
    "fly": "fly",
    "mammals": "human",
}
EXAMPLE = "--alignment", ROOT / "alignments/chr_10.maf.gz"


def megabases(fasta):
    return fasta.stat().st_size / 1e6


def ratio(name, ours, theirs, peer, memory=""):
    row(name, f"{ours:.2f}", f"{peer} {theirs:.2f}", theirs / ours, memory and f"{memory:.0f} MB")


def least(*command, repeats=3):
    return min(measure(*command) for _ in range(repeats))


def predict(data):
    genome, sample = data.fasta("genome.fa"), data.fasta("test.fa", TEST.split(","))
    snap = (
        measure("snap-hmm", "-quiet", data.fungus / "snap.hmm", sample).cpu
        * megabases(genome)
        / megabases(sample)
    )
    costs = [
        least(
            *PREDICT, "--alignment", data.alignment, "--threads", n, "-o", data.work / f"{n}.gff3"
        )
        for n in (1, 2)
    ]
    ratio("predict, whole genome", costs[0].cpu, snap, "SNAP", costs[0].megabytes)
    ratio(
        "the same on two threads, wall time",
        costs[1].wall,
        costs[0].wall,
        "one thread",
        costs[1].megabytes,
    )
    assert (data.work / "1.gff3").read_bytes() == (data.work / "2.gff3").read_bytes()
    store = data.work / "packed"
    packing = measure(*PHYLOCRF, "pack", "--alignment", data.alignment, "--threads", 1, "-o", store)
    print(
        f"pack: {packing.cpu:.1f} s, {sum(p.stat().st_size for p in store.rglob('*')) / 1e6:.0f} MB"
    )
    packed = least(*PREDICT, "--alignment", store, "--threads", 1)
    ratio("predict, from the packed store", packed.cpu, snap, "SNAP", packed.megabytes)


def five(data):
    """`predict` on each genome, against AUGUSTUS on a megabase of it; then on two threads."""
    for name, benchmark in chosen(data).items():
        model = phylocrf.load_model(ENTRIES[name].name)
        sequence = benchmark.sequence
        genome = phylocrf.open_alignment(
            sequence.get("alignment"), genome=sequence.get("genome"), target=model.target
        )
        parts = genome.known_parts()
        longest = max(parts, key=lambda part: part.length)
        bases = genome.target(longest.clip(longest.start, longest.start + 10**6))
        (sample := data.work / "sample.fa").write_text(f">sample\n{letters(bases)}\n")
        options = f"--species={AUGUSTUS_SPECIES[name]}", "--sample=0", "--softmasking=0"
        augustus = measure("augustus", *options, sample).cpu / len(bases)
        augustus *= sum(part.length for part in parts)

        command = [*PHYLOCRF, "predict", "--model", ENTRIES[name].name]
        command += ["--alignment", *sequence["alignment"]] if "alignment" in sequence else []
        command += ["--genome", sequence["genome"]] if "genome" in sequence else []
        one, two = (measure(*command, "--threads", count) for count in (1, 2))
        whole = measure(*command, "--threads", 1, "--utrs", "--isoforms")
        row(
            name,
            one.cpu,
            round(augustus),
            augustus / one.cpu,
            round(one.megabytes),
            one.wall / two.wall,
            whole.cpu,
        )


def tenfold(data):
    """Time and memory at one size of input and at ten times that."""

    def satellite(copies):
        path = data.work / "satellite.fa"
        path.write_text(f">s\n{SATELLITE * 11_111 * copies}\n")
        return *PREDICT, "--force", "--genome", path, "--threads", 1

    def reads(copies):
        path = data.work / "reads.bam"
        measure("samtools", "cat", "-o", path, *[data.folder / "fly/reads.bam"] * copies)
        return *PHYLOCRF, "inspect", path

    for name, command in {"a 0.3 Mb satellite": satellite, "0.7 million reads": reads}.items():
        costs = (measure(*command(copies)) for copies in (1, 10))
        row(name, *(f"{cost.cpu:.1f} s, {cost.megabytes:.0f} MB" for cost in costs))


def train(data):
    options = (
        "--alignment",
        data.alignment,
        "--tree",
        data.tree,
        "--target",
        TARGET,
        "--annotation",
        data.annotation,
    )
    ours = measure(
        *PHYLOCRF, "train", *options, "--regions", TRAIN, "-o", data.work / "split.model"
    )
    sample = data.fasta("chr_10.fa", ["chr_10"])
    # Its speed does not depend on which fungus its parameters are for.
    augustus = measure(
        "augustus", "--species=aspergillus_nidulans", "--sample=0", "--softmasking=0", sample
    ).cpu
    bases = phylocrf.Model.load(data.work / "split.model").provenance["bases"]
    ratio(
        "train, the split",
        ours.cpu,
        augustus * bases / 1e6 / megabases(sample),
        "AUGUSTUS predicting it",
        ours.megabytes,
    )
    print(f"wall time {ours.wall:.0f} s")


def start_up(data):
    with tempfile.TemporaryDirectory() as cache:
        first = measure(*PREDICT, *EXAMPLE, env=os.environ | {"NUMBA_CACHE_DIR": cache})
    print(
        f"--help {least(*PHYLOCRF, '--help').cpu:.2f} s; example"
        f" {least(*PREDICT, *EXAMPLE).cpu:.2f} s; first run {first.cpu:.0f} s"
    )


def iqtree(data, columns, tree, *options):
    prefix = data.work / "iqtree"
    cost = measure(
        "iqtree2",
        "-s",
        columns,
        "-te",
        tree,
        "-nt",
        1,
        "-redo",
        "-quiet",
        "-keep-ident",
        "-pre",
        prefix,
        *options,
    )
    return cost, float(
        re.search(r"Log-likelihood of the tree: (\S+)", prefix.with_suffix(".iqtree").read_text())[
            1
        ]
    )


def fit_tree(data):
    tree, mod = data.fungus / "binary.nwk", data.work / "genome.mod"
    theirs, optimum = iqtree(
        data, data.fasta("columns.fa", every_species=True), tree, "-m", "GTR+FO"
    )
    ours = least(
        *PHYLOCRF,
        "fit-tree",
        "--alignment",
        data.alignment,
        "--tree",
        tree,
        "--threads",
        1,
        "-o",
        mod,
    )
    ratio("fit-tree, whole genome", ours.cpu, theirs.cpu, "IQ-TREE", ours.megabytes)
    print(
        f"log-likelihood {phylocrf.TreeModel.load(mod).log_likelihood:.2f}; IQ-TREE's {optimum:.2f}"
    )


def phastcons(columns, mod, output):
    options = "--target-coverage 0.3 --expected-length 45 --rho 0.3 --require-informative none"
    options += " --seqname columns"
    return measure("phastCons", *options.split(), columns, mod, output=output)


def conservation(data):
    mod = data.made("genome.mod", phylocrf.fit_tree(**data.inputs, regions="chr_10").save)
    theirs = phastcons(data.fasta("columns.fa", every_species=True), mod, os.devnull)
    ours = least(
        *PHYLOCRF,
        "conservation",
        "--alignment",
        data.alignment,
        "--neutral",
        mod,
        "--threads",
        1,
        "-o",
        data.work / "scores.wig",
    )
    ratio("conservation, whole genome", ours.cpu, theirs.cpu, "phastCons", ours.megabytes)
    phastcons(
        data.fasta("columns10.fa", ["chr_10"], every_species=True), mod, data.work / "theirs.wig"
    )
    reported = read_evidence(data.work / "theirs.wig", {"columns": 10**7})["columns"].items
    posteriors = np.full(10**7, np.nan)
    for region, values in phylocrf.conservation(
        alignment=data.alignment, neutral=mod, regions="chr_10"
    ).posteriors():
        posteriors[region.start : region.end] = values
    print(
        "largest difference on chr_10:"
        f" {np.abs(posteriors[reported.start] - reported.score).max():.4f}"
    )


def deep_set(data, name):
    (alignment,), (tree,) = ((data.folder / name).glob(pattern) for pattern in ("*.maf.gz", "*.nh"))
    return {"alignment": alignment, "tree": tree}


def likelihoods(data):
    """The same model gives the same likelihood, and our fit is at least as good."""
    sets = {
        "13 fungi": {"alignment": data.alignment, "tree": data.fungus / "binary.nwk"},
        "53 birds": deep_set(data, "birds53"),
    }
    for name, inputs in sets.items():
        genome, regions = (
            phylocrf.open_alignment(**inputs),
            [phylocrf.Region("chr_10")] if "fungi" in name else None,
        )
        write_columns(
            columns := data.work / "own.fa",
            genome.species,
            [genome.window(p).bases for p in genome.known_parts(regions)],
        )
        ours, (mod, tree, out) = (
            phylocrf.fit_tree(**inputs, regions=regions),
            (data.work / n for n in ("own.mod", "own.nwk", "phast")),
        )
        ours.save(mod)
        ours.save(tree)
        measure("phyloFit", "--init-model", mod, "--lnl", "-o", out, columns)
        same = [phylocrf.TreeModel.load(out.with_suffix(".mod")).log_likelihood]
        rates = (ours.rates / ours.frequencies)[np.triu_indices(4, 1)]
        fixed = "GTR{{{}}}+F{{{}}}".format(
            *(",".join(map(str, own)) for own in (rates[:5] / rates[5], ours.frequencies))
        )
        same.append(iqtree(data, columns, tree, "-m", fixed, "-blfix", "-blmin", "1e-10")[1])
        tree.write_text(
            format_tree(
                phylocrf.read_tree(inputs["tree"])
                .keep(genome.species)
                .with_lengths(np.full(len(ours.tree), 0.05))
            )
        )
        best = iqtree(data, columns, tree, "-m", "GTR+FO")[1]
        measure("phyloFit", "--EM", "--tree", tree, "-o", out, columns)
        fits = phylocrf.TreeModel.load(out.with_suffix(".mod")).log_likelihood, best
        row(
            name,
            f"{ours.log_likelihood:.2f}",
            *(f"{value / ours.log_likelihood - 1:.0e}" for value in same),
            *(f"{value:.2f}" for value in fits),
        )


@kernel
def yardstick(matrix, below, above, repeats):
    """Nothing but edge updates, one array per state, in cache."""
    for _ in range(repeats):
        for state in range(4):
            a, c, g, t = matrix[state]
            out, (w, x, y, z) = above[state], (below[0], below[1], below[2], below[3])
            for column in range(len(out)):
                out[column] *= a * w[column] + c * x[column] + g * y[column] + t * z[column]


def deep_pruning(data):
    inputs = deep_set(data, "vertebrates100")
    genome, model = (
        phylocrf.open_alignment(**inputs),
        phylocrf.fit_tree(**inputs, substitution="hky85"),
    )
    window = genome.window(max(genome.known_parts(), key=lambda part: part.length))
    model.save(mod := data.work / "deep.mod")
    write_columns(columns := data.work / "deep.fa", window.species, [window.bases])
    whole = least("phyloFit", "--init-model", mod, "--lnl", "-o", data.work / "phast", columns).cpu
    reading = least(
        "msa_view", columns, "--out-format", "SS", "--unordered-ss", "--summary-only"
    ).cpu
    ours = cpu_seconds(lambda: model.log_likelihoods(window), 5)
    ratio(
        f"pruning, {len(window.species)} vertebrates",
        1000 * ours,
        1000 * (whole - reading),
        "ms; PHAST, less its reading,",
    )
    pruner = phylocrf.Pruner(model.tree, window.species)
    edge = np.full((1, len(model.tree), 4, 4), 0.25)
    seconds = cpu_seconds(lambda: pruner.log_partitions(edge, edge[:, 0, 0], window.bases), 5)
    plain = cpu_seconds(
        lambda: yardstick(edge[0, 0], np.ones((4, 512)), np.ones((4, 512)), 200_000), 3
    )
    print(
        f"G edge updates a second: {len(window) * (len(model.tree) - 1) / seconds / 1e9:.2f};"
        f" plain loop {512 * 200_000 / plain / 1e9:.2f}"
    )


def chain(data):
    from hmmlearn.hmm import CategoricalHMM

    for labels in (2, 5, 10, 20, 50):
        random, hmm = np.random.default_rng(0), CategoricalHMM(labels, implementation="scaling")
        hmm.startprob_, hmm.transmat_ = (
            random.dirichlet(np.ones(labels)),
            random.dirichlet(np.ones(labels), labels),
        )
        hmm.emissionprob_, seen = (
            random.dirichlet(np.ones(8), labels),
            random.integers(8, size=(10**8 // labels, 1)),
        )

        def infer(hmm=hmm, seen=seen):
            decoder, potentials = phylocrf.Chain.from_hmm(
                hmm.startprob_, hmm.transmat_, np.log(hmm.emissionprob_).take(seen[:, 0], axis=1)
            )
            return decoder.infer(potentials)

        infer(seen=seen[:9]).best_path, infer(seen=seen[:9]).marginals
        for name, ours, theirs in (
            ("best path", "best_path", hmm.decode),
            ("marginals", "marginals", hmm.score_samples),
        ):
            times = (
                cpu_seconds(lambda ours=ours: getattr(infer(), ours)),
                cpu_seconds(lambda theirs=theirs, seen=seen: theirs(seen)),
            )
            ratio(f"chain {name}, {labels} labels", *times, "hmmlearn")


def reading(data):
    import bx.align.maf

    def ours(path):
        genome = phylocrf.open_alignment(path, threads=1)
        for tile in (tile for part in genome.known_parts() for tile in part.tiles(250_000)):
            genome.window(tile)

    for name, source in {
        "13 fungi": data.alignment,
        "94 vertebrates": deep_set(data, "vertebrates100")["alignment"],
    }.items():
        with gzip.open(source) as packed, (path := data.work / "plain.maf").open("wb") as plain:
            plain.write(b"##maf version=1\n")
            shutil.copyfileobj(packed, plain)
        with path.open() as stream:
            theirs = cpu_seconds(lambda stream=stream: sum(1 for _ in bx.align.maf.Reader(stream)))
        ratio(
            f"MAF to arrays, {name}",
            cpu_seconds(lambda path=path: ours(path), 2),
            theirs,
            "bx-python's parse",
        )


def contigs(data):
    genome = phylocrf.open_alignment(**data.inputs)
    text = "".join(letters(genome[name, :].target) for name in genome.lengths) * 3
    (data.work / "one.fa").write_text(f">all\n{text[: 10**8]}\n")
    (data.work / "many.fa").write_text(
        "".join(f">c{n}\n{text[n * 1000 : n * 1000 + 1000]}\n" for n in range(10**5))
    )
    one, many = (
        measure(*PREDICT, "--genome", data.work / name, "--threads", 1)
        for name in ("one.fa", "many.fa")
    )
    ratio("100,000 contigs of 1 kb", many.cpu, one.cpu, "one sequence", many.megabytes)


def scale(data):
    def repeat(path):
        """Ten renamed copies, a block of each in turn, so the file is as unsorted as can be."""
        with gzip.open(data.alignment, "rb") as source, path.open("wb") as stream:
            for block in source.read().split(b"\n\n"):
                for copy in range(10):
                    stream.write(block.replace(b"IPO323.chr", b"IPO323.%dchr" % copy) + b"\n\n")

    path = data.made("tenfold.maf", repeat)
    cost = measure(*PREDICT, "--alignment", path, "--threads", 1)
    print(
        f"ten genomes, {path.stat().st_size / 1e9:.1f} GB of unsorted MAF: {cost.cpu:.0f} s,"
        f" {cost.megabytes:.0f} MB"
    )
    path.unlink()


def many_species(data):
    random, clades = np.random.default_rng(0), [f"s{n}:0.03" for n in range(470)]
    while len(clades) > 1:
        clades.append(
            f"({clades.pop(random.integers(len(clades)))},{clades.pop(random.integers(len(clades)))}):0.015"
        )
    tree, model = phylocrf.parse_tree(clades[0]), data.work / "deep.model"
    for sequences in (1, 4):
        made = phylocrf.simulate(
            "zymoseptoria",
            data.work / "deep",
            tree=tree,
            length=200_000,
            sequences=sequences,
            indels=0.01,
            seed=sequences,
        )
        if sequences == 1:
            options = (
                "--tree",
                made.tree,
                "--target",
                made.target,
                "--annotation",
                made.truth[made.target],
            )
            (recipe := data.work / "brief.toml").write_text(
                'extends = "default"\ntraining = { epochs = 1, least_steps = 0 }'
            )
            cost = measure(
                *PHYLOCRF,
                "train",
                "--alignment",
                made.alignment,
                *options,
                "--recipe",
                recipe,
                "-o",
                model,
            )
            print(f"470 species, one epoch on 0.2 Mb: {cost.cpu:.0f} s, {cost.megabytes:.0f} MB")
        cost = measure(
            *PHYLOCRF, "predict", "--model", model, "--alignment", made.alignment, "--threads", 1
        )
        print(
            f"470 species, predicting {0.2 * sequences:.1f} Mb: {cost.cpu:.1f} s,"
            f" {cost.megabytes:.0f} MB"
        )


def other_commands(data):
    """Those with no peer, on chr_10."""
    inputs = "--model", "zymoseptoria", "--alignment", data.alignment, "--regions"
    for command in (
        (
            "evaluate",
            "--reference",
            data.annotation,
            "--prediction",
            data.fungus / "jgi_2008.gtf.gz",
        ),
        (
            "score",
            *inputs,
            "chr_10",
            "--orfs",
            300,
            "--tracks",
            data.work / "tracks",
            "--track-format",
            "wig",
        ),
        ("plot", *inputs, "chr_10:450001-470000", "-o", data.work / "locus.png"),
        ("simulate", "--model", "zymoseptoria", "--length", 10**6, "-o", data.work / "simulated"),
        ("inspect", data.alignment, data.tree, data.annotation),
    ):
        cost = least(*PHYLOCRF, *command, repeats=2)
        print(f"{command[0]}: {cost.cpu:.1f} s, {cost.megabytes:.0f} MB")


if __name__ == "__main__":
    main(
        [
            predict,
            five,
            tenfold,
            train,
            start_up,
            fit_tree,
            conservation,
            likelihoods,
            deep_pruning,
            chain,
            reading,
            contigs,
            scale,
            many_species,
            other_commands,
        ],
        __doc__,
    )
