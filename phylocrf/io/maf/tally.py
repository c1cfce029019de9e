"""Counts of what a pass over an alignment found, and of all that it left out."""

from collections import Counter
from dataclasses import dataclass, field

from phylocrf.data.errors import some_of
from phylocrf.io.soft_mask import CaseCount


@dataclass
class Tally:
    # Blocks
    blocks: int = 0
    without_target: int = 0
    outside_regions: int = 0
    flipped: int = 0  # with the target on the minus strand
    wrong_size: int = 0  # with an informant row whose size field disagrees with its text

    # Rows and lines
    repeated_rows: int = 0  # dropped for a better row of the same informant in their block
    unknown_lines: int = 0
    ignored: Counter[str] = field(default_factory=Counter)  # rows of species not in the tree
    ancestors: Counter[str] = field(default_factory=Counter)  # rows, where there is no tree

    # Bases, by species
    bases: Counter[str] = field(default_factory=Counter)  # in blocks with the target
    repeated_bases: Counter[str] = field(default_factory=Counter)  # in further rows of a block
    overlaps: Counter[str] = field(default_factory=Counter)  # target bases an earlier block has

    # Bases of the target
    covered: int = 0  # in at least one of the blocks that were kept
    cases: CaseCount = field(default_factory=CaseCount)

    def add(self, other: Tally) -> None:
        for name, value in vars(other).items():
            total = getattr(self, name)
            if isinstance(total, Counter):
                total.update(value)
            else:
                setattr(self, name, total + value)

    def __str__(self) -> str:
        counts = {
            "had no target": self.without_target,
            "lay on sequences outside the regions": self.outside_regions,
            "had the target on the minus strand": self.flipped,
            "had an informant row that disagrees with its size field": self.wrong_size,
            "repeated informant rows were dropped": self.repeated_rows,
            "bases were dropped where blocks of one informant overlap": self.overlaps.total(),
            "lines of unknown kinds were skipped": self.unknown_lines,
        }
        blocks = "1 block" if self.blocks == 1 else f"{self.blocks:,} blocks"
        parts = [f"{blocks} of {len(self.bases):,} species, over {self.covered:,} target bases"]
        parts += [f"{count:,} {remark}" for remark, count in counts.items() if count]
        for reason, rows in {"ancestors": self.ancestors, "not in the tree": self.ignored}.items():
            if rows:
                names = some_of(sorted(rows))
                parts.append(f"{reason}, so ignored: {names} ({rows.total():,} rows)")
        if self.cases.is_nearly_all_lower:
            parts.append(f"the target is {self.cases}")
        return "; ".join(parts)
