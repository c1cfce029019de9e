"""Simulating an alignment whose genes or labels are known."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.tree import Tree
from phylocrf.genefinder.model import Model
from phylocrf.io.fasta import write_fasta
from phylocrf.io.files import FilePath, all_or_none, check_outputs, open_output
from phylocrf.io.maf import writer as maf_writer
from phylocrf.io.names import Names
from phylocrf.io.newick import format_tree
from phylocrf.learning.branch_lengths import in_substitutions
from phylocrf.progress import track
from phylocrf.segmenter.model import LabelModel
from phylocrf.simulation.contigs import break_up, maf_blocks
from phylocrf.simulation.genes import GeneSimulator
from phylocrf.simulation.labels import LabelSimulator
from phylocrf.simulation.simulator import Simulator
from phylocrf.sources.inputs import file_stem, open_tree
from phylocrf.verbs.load_model import load_model

_SIMULATORS: dict[str, type[Simulator]] = {
    Model.task: GeneSimulator,
    LabelModel.task: LabelSimulator,
}
_MOST_CELLS = 2**31  # in one sequence's alignment


@dataclass(frozen=True)
class Simulation:
    """The files that `simulate` wrote.

    :param alignment: The MAF.
    :param tree: The tree, as Newick.
    :param target: The name of the genome whose rows come first.
    :param genomes: The FASTA file of each genome.
    :param truth: For each genome, its genes as GFF3 or its labels as BED.
    """

    alignment: Path
    tree: Path
    target: str
    genomes: dict[str, Path]
    truth: dict[str, Path]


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
    """Draw genomes and their alignment, with the composition and the rates of a model's data.

    :param model: A model of genes or of labels, its file, or the name of a bundled model.
    :param folder: Where to write. It is made if need be.
    :param tree: A tree with all its lengths, or its file. By default, the model's.
    :param target: The genome that is drawn first, and from which the others evolve. By default,
        the model's target if the tree has it, and otherwise the first leaf.
    :param length: The number of columns in each sequence.
    :param sequences: How many sequences to draw.
    :param contig_length: If given, the informants are broken into contigs of about this size, on
        either strand.
    :param indels: The number of indels for each substitution, from 0 to 1.
    :param seed: Fixes every random choice.
    :return: The paths of the files.
    :raises InputError: If an argument is wrong, the tree lacks lengths, or the tree has several
        leaves and the model was trained without informants.
    """
    root = Path(checks.file_path("folder", folder))
    checks.whole_number("length", length, least=1)
    checks.whole_number("sequences", sequences, least=1, most=10**6)
    checks.real_number("indels", indels, 0, 1)
    if contig_length is not None:
        checks.whole_number("contig_length", contig_length, least=1)
    random = np.random.default_rng(checks.whole_number("seed", seed))
    input_files = [path for path in (model, tree) if isinstance(path, str | os.PathLike)]

    model = load_model(model)
    if target is not None:
        checks.instance("target", target, str)
    tree = open_tree(model.tree if tree is None else tree, target, Names())
    if tree is not model.tree:
        tree = in_substitutions(tree, like=model.tree)
    target = target or (model.target if model.target in tree.leaves else next(iter(tree.leaves)))
    species = tree.species(target)
    if np.isnan(tree.lengths).any():
        raise InputError("simulation needs a tree with all its lengths")
    if len(species) > 1 and not len(model.simulation.speeds):
        raise InputError("simulating relatives needs a model that was trained with informants")
    if length * len(species) > _MOST_CELLS:
        raise InputError(
            f"length times species must be at most {_MOST_CELLS:,}; ask for more sequences"
        )

    simulator = _SIMULATORS[model.task](model, tree, target, indels, random)
    files = Simulation(
        alignment=root / "alignment.maf",
        tree=root / "tree.nwk",
        target=target,
        genomes={name: root / f"{file_stem(name)}.fa" for name in species},
        truth={name: root / f"{file_stem(name)}.{simulator.suffix}" for name in species},
    )
    check_outputs([root], input_files, folders=True)
    if root.exists():
        outputs = [*files.genomes.values(), *files.truth.values(), files.tree, files.alignment]
        check_outputs(outputs, input_files)
    root.mkdir(parents=True, exist_ok=True)
    _draw_and_write(simulator, files, sequences, length, contig_length)
    return files


@all_or_none()
def _draw_and_write(
    simulator: Simulator, files: Simulation, sequences: int, length: int, contig_length: int | None
) -> None:
    species = list(files.genomes)
    texts: dict[str, dict[str, str]] = defaultdict(dict)  # by species, then contig
    truth: dict[str, list] = defaultdict(list)
    with open_output(files.alignment) as maf:
        maf.write(maf_writer.HEADER)
        for number in track(range(1, sequences + 1), sequences, "Simulating"):
            drawn = simulator.draw(length)
            contigs = []
            for name, row in zip(species, drawn.rows, strict=True):
                size = None if name == files.target else contig_length
                contigs.append(break_up(row, f"seq{number}", size, simulator.random))
                for contig in contigs[-1]:
                    texts[name][contig.name] = contig.text(row)
                    truth[name] += simulator.truth_on(contig, drawn)
            for block in maf_blocks(drawn.rows, species, contigs):
                maf_writer.write_block(block, maf)

    with open_output(files.tree) as stream:
        stream.write(f"{format_tree(simulator.tree)}\n")
    for name in species:
        with open_output(files.genomes[name]) as stream:
            write_fasta(texts[name].items(), stream)
        with open_output(files.truth[name]) as stream:
            lengths = {contig: len(text) for contig, text in texts[name].items()}
            simulator.write_truth(truth[name], stream, lengths)
