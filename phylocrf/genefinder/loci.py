"""Grouping things that overlap."""

from collections.abc import Callable, Iterable

from phylocrf.data.region import Region


def group_loci[Item](items: Iterable[Item], place: Callable[[Item], Region]) -> list[list[Item]]:
    """Runs of items, in order of position, in which each overlaps an earlier one."""
    loci: list[list[Item]] = []
    reach = ("", 0)
    for item in sorted(items, key=place):
        sequence, start, end = place(item)
        if not loci or (sequence, start) >= reach:
            loci.append([])
        loci[-1].append(item)
        reach = max(reach, (sequence, end))
    return loci
