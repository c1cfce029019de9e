"""Checking that intervals lie on a genome's sequences."""

from collections.abc import Sequence

from phylocrf.data.errors import InputError, some_of
from phylocrf.data.region import Region
from phylocrf.io.genome import Genome


def shared_sequences(
    genome: Genome, regions: Sequence[Region], what: str = "annotation"
) -> list[Region]:
    """The genome's sequences that some annotated regions lie on."""
    mentioned = dict.fromkeys(region.sequence for region in regions)
    if mentioned.keys().isdisjoint(genome.lengths):
        raise InputError(
            f"the {what} and the genome share no sequence name:"
            f" the {what} has {some_of(mentioned)};"
            f" the genome has {some_of(genome.lengths)} (--rename maps names)"
        )
    for region in regions:
        # A gene may run past the end of a circular sequence, but it cannot start there.
        length = genome.lengths.get(region.sequence)
        if length is not None and region.start >= length:
            raise InputError(
                f"the {what} is of another assembly:"
                f" {region} lies beyond the end of {region.sequence}, which has {length:,} bases"
            )
    return [Region(name) for name in mentioned if name in genome.lengths]
