"""All that a user gets of a genome: genes wherever they lie, with isoforms and UTRs on request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from phylocrf.data import checks
from phylocrf.data.gene import Transcript
from phylocrf.data.region import Region
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.decode import Detail
from phylocrf.genefinder.prediction.summary import Summary
from phylocrf.genefinder.prediction.windows import find_genes
from phylocrf.genefinder.utrs.model import general_utr_model
from phylocrf.genefinder.utrs.placing import with_utrs
from phylocrf.io.genome import Genome
from phylocrf.parallel import Workers


@dataclass(frozen=True)
class Wanted:
    """The keywords of the public calls, under the same names."""

    utrs: bool = False
    isoforms: bool = False
    min_probability: float = 0.0

    def __post_init__(self) -> None:
        checks.flag("utrs", self.utrs)
        checks.flag("isoforms", self.isoforms)
        checks.real_number("min_probability", self.min_probability, 0, 1)


def find_transcripts(
    model: Model,
    genome: Genome,
    parts: Sequence[Region],
    workers: Workers,
    wanted: Wanted,
    *,
    window: int | None = None,
    summary: Summary | None = None,
) -> Iterator[Transcript]:
    transcripts = find_genes(
        model,
        genome,
        parts,
        workers,
        window=window,
        detail=Detail(overlaps=True, isoforms=wanted.isoforms, support=True),
        least_probability=wanted.min_probability,
        summary=summary,
    )
    if not wanted.utrs:
        return transcripts
    weights = model.utrs or general_utr_model()
    return with_utrs(transcripts, weights, model.crf.grammar, genome, parts, workers)
