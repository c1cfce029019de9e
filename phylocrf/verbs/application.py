"""A model together with the inputs that it is applied to."""

from dataclasses import dataclass, replace

from phylocrf.data import checks
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.evidence import REPEATS
from phylocrf.data.region import Region
from phylocrf.features.base import INFORMANTS
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.ready_evidence import READY_SOURCES, reading, ready_sources
from phylocrf.io.genome import Genome
from phylocrf.learning.branch_lengths import complete_lengths
from phylocrf.learning.context import require_known_kinds
from phylocrf.learning.model import TrainedModel
from phylocrf.progress import log
from phylocrf.sources.inputs import Inputs
from phylocrf.sources.lineage import Lineage, open_near, open_with_any_tree


@dataclass(frozen=True, eq=False, repr=False)
class Application[AnyModel: TrainedModel]:
    model: AnyModel  # without the features that have nothing to read
    inputs: Inputs
    genome: Genome
    regions: list[Region] | None  # those that were asked for
    parts: list[Region]  # of them, or of the genome, that have sequence

    @classmethod
    def open(
        cls, model: AnyModel, inputs: Inputs, *, allow_missing_evidence: bool = False
    ) -> Application[AnyModel]:
        checks.flag("allow_missing_evidence", allow_missing_evidence)
        given = set(inputs.evidence or ())
        if isinstance(model, Model):
            # Repeats only flag genes, unless the model has learnt them.
            given -= {*READY_SOURCES, REPEATS} - set(model.evidence)
            _check_sources(set(model.evidence), given, allow_missing_evidence)
            moved, genome, regions = _open_for_genes(model, inputs)
            model = _reading_ready_sources(moved, genome)  # type: ignore[assignment]
        else:
            _check_sources(set(model.evidence), given, allow_missing_evidence)
            if inputs.tree is not None:
                raise InputError("only a gene model can be applied to another tree")
            model = model.for_target(inputs.renamed_target or model.target)
            regions = inputs.open_regions(model.target)
            genome = inputs.open_genome(inputs.choose_species(model.setting.species), regions)
        require_known_kinds(model.recipe, genome)
        if len(genome.species) == 1 and len(model.setting.species) > 1:
            log.info("No informants: predicting from the target alone")
        return cls(model.reading_only(genome), inputs, genome, regions, genome.known_parts(regions))


def _open_for_genes(model: Model, inputs: Inputs) -> tuple[Model, Genome, list[Region] | None]:
    """The model is moved to the inputs' tree, unless that is its own."""
    if not inputs.has_alignment:
        if inputs.tree is not None:
            raise InputError("a tree is of no use without an alignment or relatives")
        model = model.for_target(inputs.renamed_target or model.target)
        inputs.choose_species(model.setting.species)  # It refuses names that mean nothing.
    is_portable = not any(feature.fits_one_tree for feature in model.scorer.features.values())
    if model.borrows_tree_weights and inputs.has_alignment:
        opened = open_with_any_tree(inputs)
    else:
        if INFORMANTS not in model.scorer.sources and inputs.informants is None:
            inputs = replace(inputs, informants="none")
        opened = open_near(inputs, Lineage(model.target, model.tree), mixes=is_portable)
    genome, tree, regions = opened
    target = genome.species[0]
    is_known = len(genome.species) == 1 or tree.has_shape_of(model.tree)
    if is_known and target in model.tree.leaves:
        return model.for_target(target), genome, regions
    tree = complete_lengths(tree, genome, opened.parts)
    log.info("Applying the model to %s, on a new %r", target, tree)
    return model.for_tree(tree, target), genome, regions


def _reading_ready_sources(model: Model, genome: Genome) -> Model:
    usable = ready_sources(genome)
    for name, source in READY_SOURCES.items():
        if name in genome.evidence and name not in (*usable, *model.evidence):
            raise InputError(
                f"the evidence {name} has no {source.description}, and only those need no training"
                " (`train --from` adds any source to a model)"
            )
    return reading(model, usable)


def _check_sources(trained: set[str], given: set[str], may_be_missing: bool) -> None:
    if unknown := sorted(given - trained):
        raise InputError(
            f"the model knows no evidence named {some_of(unknown)};"
            f" it was trained with {some_of(sorted(trained))}"
            " (`train --from` adds a source to a model;"
            f" those named {' and '.join(READY_SOURCES)} need no training)"
        )
    if (missing := sorted(trained - given)) and not may_be_missing:
        raise InputError(
            f"the model was trained with the evidence {some_of(missing)}:"
            " give it with --evidence NAME=FILE, or do without by --allow-missing-evidence"
        )
