"""A model together with the inputs that it is applied to."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from phylocrf.data import checks
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.region import Region
from phylocrf.io.genome import Genome
from phylocrf.learning.context import require_known_kinds
from phylocrf.learning.model import TrainedModel
from phylocrf.progress import log
from phylocrf.sources.inputs import Inputs

AnyModel = TypeVar("AnyModel", bound=TrainedModel)


@dataclass(frozen=True, eq=False, repr=False)
class Application(Generic[AnyModel]):
    model: AnyModel  # without the features that have nothing to read
    inputs: Inputs
    genome: Genome
    regions: list[Region] | None  # those that were asked for
    parts: list[Region]  # of them, or of the genome, that have sequence

    @classmethod
    def open(
        cls, model: AnyModel, inputs: Inputs, *, allow_missing_evidence: bool = False
    ) -> "Application[AnyModel]":
        checks.flag("allow_missing_evidence", allow_missing_evidence)
        _check_sources(set(model.evidence), set(inputs.evidence or ()), allow_missing_evidence)
        regions = inputs.open_regions(model.target)
        genome = inputs.open_genome(inputs.choose_species(model.setting.species), regions)
        require_known_kinds(model.recipe, genome)
        if len(genome.species) == 1 and len(model.setting.species) > 1:
            log.info("No informants: predicting from the target alone")
        return cls(model.reading_only(genome), inputs, genome, regions, genome.known_parts(regions))


def _check_sources(trained: set[str], given: set[str], may_be_missing: bool) -> None:
    if unknown := sorted(given - trained):
        raise InputError(
            f"the model knows no evidence named {some_of(unknown)};"
            f" it was trained with {some_of(sorted(trained))}"
            " (`train --from` adds a source to a model)"
        )
    if (missing := sorted(trained - given)) and not may_be_missing:
        raise InputError(
            f"the model was trained with the evidence {some_of(missing)}:"
            " give it with --evidence NAME=FILE, or do without by --allow-missing-evidence"
        )
