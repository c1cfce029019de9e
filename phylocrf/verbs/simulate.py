"""Simulating an alignment whose genes or labels are known."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from phylocrf.crf.potentials import Path as Labeling
from phylocrf.data.alphabet import GAP, decode, reverse_complement
from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.genefinder.model import Model
from phylocrf.io.fasta import write_fasta
from phylocrf.io.files import FilePath, all_or_none, check_outputs, open_output
from phylocrf.io.gff import write_gff3
from phylocrf.io.maf import writer as maf_writer
from phylocrf.io.names import Names
from phylocrf.io.newick import format_tree
from phylocrf.io.tracks import Segment, write_bed
from phylocrf.learning.branch_lengths import in_substitutions
from phylocrf.progress import track
from phylocrf.segmenter.labels import LabelModel
from phylocrf.simulation.synthesis import Drawn, Synthesiser
from phylocrf.sources import inputs
from phylocrf.verbs.predict import load_model

_BLOCK = 1000
_MOST_CELLS = 2**31  # in one sequence's alignment


@dataclass(frozen=True)
class Simulation:
    """The files that were written."""

    alignment: Path
    tree: Path
    target: str
    genomes: dict[str, Path]
    truth: dict[str, Path]  # for each genome, its genes as GFF3 or its labels as BED


@dataclass(frozen=True)
class _Contig:
    """One genome's share of some columns."""

    name: str
    first: int
    is_minus: bool
    before: np.ndarray  # how many of its bases precede each column, and the end

    @property
    def length(self) -> int:
        return int(self.before[-1])

    def at(self, column: int) -> int:
        return int(self.before[column - self.first])


def simulate(
    model: Model | LabelModel | FilePath,
    folder: FilePath,
    *,
    tree: FilePath | Tree | None = None,
    target: str | None = None,
    length: int = 100_000,
    sequences: int = 1,
    contig_length: int | None = None,
    indels: float = 0.05,
    seed: int = 0,
) -> Simulation:
    """Draw `sequences` sequences of `length` columns, with the model's composition and rates.

    With `contig_length`, the informants are broken into contigs of about that size, on either
    strand. `indels` is the number of indels for each substitution.
    """
    given = [path for path in (model, tree) if isinstance(path, str | os.PathLike)]
    model, random = load_model(model), np.random.default_rng(seed)
    tree = inputs.open_tree(tree or model.tree, target, Names())
    tree = tree if tree is model.tree else in_substitutions(tree, like=model.tree)
    target = target or (model.target if model.target in tree.leaves else next(iter(tree.leaves)))
    species = tree.species(target)
    if np.isnan(tree.lengths).any() or (len(species) > 1 and not len(model.portrait.speeds)):
        raise InputError(
            "simulation needs a tree with all its lengths, and a model trained with informants"
        )
    if not 0 < length * len(species) <= _MOST_CELLS:
        raise InputError(
            f"length times species must be at most {_MOST_CELLS:,}; ask for more sequences"
        )
    stems = {name: inputs.file_stem(name) for name in species}
    root, suffix = Path(folder), "gff3" if isinstance(model, Model) else "bed"
    result = Simulation(
        root / "alignment.maf",
        root / "tree.nwk",
        target,
        {name: root / f"{stem}.fa" for name, stem in stems.items()},
        {name: root / f"{stem}.{suffix}" for name, stem in stems.items()},
    )
    check_outputs(
        [*result.genomes.values(), result.tree, result.alignment] if root.exists() else [], given
    )
    root.mkdir(parents=True, exist_ok=True)
    synthesiser = Synthesiser(model.portrait, tree, target, indels, random)
    records: dict[str, list] = {name: [] for name in species}
    truth: dict[str, list] = {name: [] for name in species}
    with all_or_none(), ExitStack() as outputs:
        outputs.enter_context(open_output(result.tree)).write(f"{format_tree(tree)}\n")
        maf = outputs.enter_context(open_output(result.alignment))
        maf.write(maf_writer.HEADER)
        for number in track(range(1, sequences + 1), sequences, "Simulating"):
            drawn = (
                synthesiser.genes(length, model.crf.grammar)
                if isinstance(model, Model)
                else synthesiser.labels(length)
            )
            contigs = [
                _break_up(row, f"seq{number}", contig_length if rank else None, random)
                for rank, row in enumerate(drawn.rows)
            ]
            for rows in _blocks(drawn.rows, species, contigs):
                maf_writer.write_block(rows, maf)
            for name, row, own in zip(species, drawn.rows, contigs, strict=True):
                for contig in own:
                    bases = row[contig.first :][: len(contig.before) - 1]
                    bases = bases[bases != GAP]
                    records[name].append(
                        (
                            contig.name,
                            decode(reverse_complement(bases) if contig.is_minus else bases),
                        )
                    )
                    truth[name] += (
                        _genes_on(contig, drawn)
                        if isinstance(model, Model)
                        else _segments_on(contig, drawn, model)
                    )
        for name in species:
            with open_output(result.genomes[name]) as stream:
                write_fasta(records[name], stream)
            with open_output(result.truth[name]) as stream:
                if isinstance(model, Model):
                    write_gff3(
                        truth[name], stream, {contig: len(text) for contig, text in records[name]}
                    )
                else:
                    write_bed(truth[name], stream)
    return result


def _break_up(
    row: np.ndarray, name: str, size: int | None, random: np.random.Generator
) -> list[_Contig]:
    breaks = (
        random.integers(len(row), size=random.poisson(len(row) / size) if size else 0)
        // _BLOCK
        * _BLOCK
    )
    return [
        _Contig(
            f"{name}_{number}" if size else name,
            start,
            bool(size and random.integers(2)),
            np.append(0, np.cumsum(row[start:end] != GAP, dtype=np.int32)).astype(np.int32),
        )
        for number, (start, end) in enumerate(pairwise(sorted({0, len(row), *breaks.tolist()})), 1)
    ]


def _blocks(
    rows: np.ndarray, species: tuple[str, ...], contigs: list[list[_Contig]]
) -> Iterator[list[maf_writer.MafRow]]:
    current = [0] * len(species)
    for start in range(0, rows.shape[1], _BLOCK):
        block = []
        for rank, (name, own) in enumerate(zip(species, contigs, strict=True)):
            current[rank] += current[rank] + 1 < len(own) and own[current[rank] + 1].first == start
            contig, text = own[current[rank]], decode(rows[rank, start : start + _BLOCK])
            block.append(
                maf_writer.MafRow(
                    f"{name}.{contig.name}",
                    contig.at(start),
                    "+-"[contig.is_minus],
                    contig.length,
                    text,
                )
            )
        yield block


def _genes_on(contig: _Contig, drawn: Drawn) -> list[Transcript]:
    """The genes on a contig, in its own coordinates. Those that its ends cut are partial."""
    first, last, genes = contig.first, contig.first + len(contig.before) - 1, []
    for gene in drawn.genes:
        kept = [(max(a, first), min(b, last)) for a, b in gene.exons if a < last and b > first]
        if not kept:
            continue
        step = 1 if gene.strand == "+" else -1
        lost = sum(
            max(min(b, first) - a if step == 1 else b - max(a, last), 0) for a, b in gene.exons
        )
        has_start, has_stop = (gene.start >= first, gene.end <= last)[::step]
        exons = tuple((contig.at(a), contig.at(b)) for a, b in kept)
        genes.append(
            Transcript(
                contig.name,
                gene.strand,
                exons,
                phase=-lost % 3,
                has_start=has_start,
                has_stop=has_stop,
            )
        )
    genes = [gene.mirrored(contig.length) for gene in genes[::-1]] if contig.is_minus else genes
    return [
        replace(gene, gene=f"{contig.name}.g{n}", name=f"{contig.name}.g{n}.t1")
        for n, gene in enumerate(genes, 1)
    ]


def _segments_on(contig: _Contig, drawn: Drawn, model: LabelModel) -> list[Segment]:
    classes = drawn.classes[contig.first :][: len(contig.before) - 1][np.diff(contig.before) > 0]
    cuts, labels = Labeling(classes[::-1] if contig.is_minus else classes).segments()
    spans = zip(pairwise(cuts.tolist()), labels, strict=True)
    return [
        Segment(Region(contig.name, *span), model.labels[label], 1)
        for span, label in spans
        if label
    ]
