"""Finding genes with no annotation and no model."""

from collections.abc import Sequence

from phylocrf.data import checks
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.tree import Tree
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.training.self_training import train_itself
from phylocrf.io.files import FilePath
from phylocrf.io.names import Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.learning.fitting import Run
from phylocrf.learning.recipe import Recipe
from phylocrf.sources.alignments import Paths
from phylocrf.sources.inputs import Inputs, Sources
from phylocrf.sources.lineage import open_with_any_tree
from phylocrf.verbs.application import Application
from phylocrf.verbs.predict import stream_genes
from phylocrf.verbs.results import Prediction


def annotate(
    *,
    alignment: Paths = None,
    relatives: Paths = None,
    tree: FilePath | Tree | None = None,
    target: str | None = None,
    genome: FilePath | None = None,
    regions: RegionSpec = None,
    informants: str | Sequence[str] | None = None,
    evidence: Sources = None,
    recipe: FilePath | Recipe = "default",
    genetic_code: int = 1,
    rename: Renames = None,
    seed: int = 0,
    threads: int | None = None,
) -> tuple[Prediction, Model]:
    """Train a gene finder on a genome's own sequence, and find the genes with it.

    :param alignment: One or more MAF files, aligned FASTA, or a packed store.
    :param relatives: Genomes to align to `genome`, in place of an alignment: FASTA or 2bit files,
        as a list or by their names.
    :param tree: The species tree, or its file. By default, the one in the MAF's header; failing
        that, one is estimated.
    :param target: The genome to annotate. By default, that of the alignment's first row.
    :param genome: The target's FASTA. It supplies the bases that no block covers. With no
        alignment, the target is used alone.
    :param regions: Where to train and predict: text such as `"chr1,chr2:1000-5000"`, a BED file,
        or `Region`s. By default, everywhere.
    :param informants: The informants to use: a list, `"A,B"` or `"none"`. By default, all.
    :param evidence: Files of hints, junctions, hits or repeats, each by a name of your choice.
    :param recipe: That of the last rounds: a `Recipe`, its file, or the name of a bundled one.
    :param genetic_code: NCBI's number for it.
    :param rename: New names for species and sequences, as a mapping or a file of two columns.
    :param seed: Fixes every random choice.
    :param threads: How many to use. By default, one for each core.
    :return: The genes, and the model that found them.
    :raises InputError: If an argument or a file cannot be used, or there is too little sequence.
    :raises TrainingError: If the scores stop being finite.
    """
    inputs = Inputs(
        alignment=alignment,
        relatives=relatives,
        genome=genome,
        tree=tree,
        target=target,
        regions=regions,
        informants=informants,
        evidence=evidence,
        rename=rename,
        threads=threads,
    )
    checks.whole_number("seed", seed)
    recipe = Recipe.load(recipe)
    grammar = recipe.grammar(GeneticCode.ncbi(genetic_code))
    opened, tree, wanted = open_with_any_tree(inputs)
    parts = opened.known_parts(wanted)
    with inputs.open_workers(opened) as workers:
        model = train_itself(opened, parts, tree, recipe, grammar, Run(workers, seed))
    return stream_genes(Application(model, inputs, opened, wanted, parts)).collect(), model
