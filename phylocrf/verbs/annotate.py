"""Finding genes in a genome that has no known ones."""

from collections.abc import Sequence

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.tree import Tree
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.transcripts import Wanted
from phylocrf.genefinder.self_training.steps import train_itself
from phylocrf.io.files import FilePath
from phylocrf.io.names import Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.learning.fitting import Run
from phylocrf.learning.recipe import Recipe
from phylocrf.sources.alignments import Paths
from phylocrf.sources.inputs import Inputs, Sources
from phylocrf.sources.lineage import open_with_any_tree
from phylocrf.verbs.application import Application
from phylocrf.verbs.models import bundled_models
from phylocrf.verbs.predict import stream_genes
from phylocrf.verbs.results import Prediction

_NO_MODEL = "none"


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
    utrs: bool = False,
    isoforms: bool = False,
    min_probability: float = 0.0,
    start_from: Model | FilePath | Sequence[Model | FilePath] | None = None,
    recipe: FilePath | Recipe | None = None,
    genetic_code: int = 1,
    rename: Renames = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
) -> tuple[Prediction, Model]:
    """Adapt the best bundled model to a genome by self-training, and find the genes with it.

    A model that fits already is used as it is.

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
    :param evidence: Files by the names of their sources: `rna` for RNA-seq, `proteins`, `repeats`,
        and names of your choice for any other hints.
    :param utrs: Whether to give the transcripts their untranslated regions.
    :param isoforms: Whether to add alternative transcripts, after each gene's best.
    :param min_probability: Transcripts that are less probable are left out.
    :param start_from: The model to start from, its file or its name; a list to choose among; or
        `"none"`, to learn all from this genome. By default, the bundled models. This is `--from`.
    :param recipe: That of the last rounds: a `Recipe`, its file, or the name of a bundled one. By
        default, that of the model that it starts from, or else `"default"`.
    :param genetic_code: NCBI's number for it.
    :param rename: New names for species and sequences, as a mapping or a file of two columns.
    :param seed: Fixes every random choice.
    :param threads: How many to use. By default, one for each core.
    :param scheduler: The address of a Dask cluster to run on. It needs a packed store.
    :return: The genes, and the model that found them.
    :raises InputError: If an argument or a file cannot be used, or there is too little sequence.
    :raises TrainingError: If self-training does not converge, or its genes are implausible.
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
        scheduler=scheduler,
    )
    wanted = Wanted(utrs, isoforms, min_probability)
    checks.whole_number("seed", seed)
    code = GeneticCode.ncbi(genetic_code)
    models = _open_starts(start_from, code)
    recipe = None if recipe is None else Recipe.load(recipe)
    grammar = (recipe or next((each.recipe for each in models.values()), Recipe())).grammar(code)
    opened, tree, chosen = open_with_any_tree(inputs)
    parts = opened.known_parts(chosen)
    with inputs.open_workers(opened) as workers:
        model = train_itself(opened, parts, tree, models, recipe, grammar, Run(workers, seed))
    applied = Application(model, inputs, opened, chosen, parts)
    return stream_genes(applied, wanted).collect(), model


def _open_starts(start_from: object, code: GeneticCode) -> dict[str, Model]:
    """By their names. A model of another genetic code would end its genes at the wrong codons."""
    if start_from is None:
        bundled = bundled_models().items()
        return {name: model for name, model in bundled if model.crf.grammar.code == code}
    if start_from == _NO_MODEL:
        return {}
    models = {}
    for source in start_from if isinstance(start_from, list | tuple) else [start_from]:
        model = Model.load(source)  # type: ignore[arg-type]
        if model.crf.grammar.code != code:
            raise InputError(
                f"the model {source} has another genetic code;"
                f" give its own with --genetic-code, or start --from {_NO_MODEL}"
            )
        models[str(source)] = model
    return models
