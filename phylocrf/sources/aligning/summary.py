"""How well relatives align, and whether that is of any use to a gene finder."""

from dataclasses import asdict, dataclass
from typing import Any

from phylocrf.data.tree import Tree

_CLOSEST = 0.97  # identity; a strain of the target's own species adds next to nothing
_LEAST_COVERAGE = 0.1
# In a large genome little but the exons need align, and they are some tens of megabases.
_ENOUGH_BASES = 10_000_000

_TOO_CLOSE = "too close to help: there are too few differences to tell coding sequence by"
_TOO_FAR = "too far to help, or only a part of a genome: too little of the target aligns"


@dataclass(frozen=True)
class RelativeSummary:
    """How well one relative aligns to the target.

    :param name: The relative's name in the alignment.
    :param coverage: The share of the target's known bases that have a base of the relative.
    :param identity: The share of those pairs in which the bases are the same.
    :param warning: Why it is too close or too far to help in finding genes, or None.
    """

    name: str
    coverage: float
    identity: float
    warning: str | None = None

    @classmethod
    def judged(
        cls, name: str, coverage: float, identity: float, target_length: int
    ) -> RelativeSummary:
        warning = None
        if coverage < _LEAST_COVERAGE and coverage * target_length < _ENOUGH_BASES:
            warning = _TOO_FAR
        elif identity > _CLOSEST:
            warning = _TOO_CLOSE
        return cls(name, coverage, identity, warning)

    def __str__(self) -> str:
        facts = f"{self.name} covers {self.coverage:.1%} of the target"
        if self.coverage:
            facts += f" at {self.identity:.1%} identity"
        return f"{facts}. It is {self.warning}" if self.warning else facts


@dataclass(frozen=True)
class AlignmentSummary:
    """What :func:`align` returns. Printed, it is the table of ``phylocrf align``.

    :param target: The target's name in the alignment.
    :param relatives: How well each relative aligns, in the order given.
    :param tree: The estimated tree of the target and the relatives that align at all, with its
        lengths in substitutions per site. Its root is arbitrary.
    """

    target: str
    relatives: list[RelativeSummary]
    tree: Tree

    def records(self) -> list[dict[str, Any]]:
        """The relatives as rows, which `pandas.DataFrame` takes as they are.

        :return: A dictionary for each, with its `name`, `coverage`, `identity` and `warning`.
        """
        return [asdict(relative) for relative in self.relatives]

    def __str__(self) -> str:
        width = max(len("relative"), *(len(relative.name) for relative in self.relatives))
        lines = [f"{'relative':{width}}  coverage  identity"]
        for relative in self.relatives:
            identity = f"{relative.identity:.1%}" if relative.coverage else "-"
            cells = f"{relative.name:{width}}  {relative.coverage:8.1%}  {identity:>8}"
            lines.append(f"{cells}  {relative.warning}" if relative.warning else cells)
        return "\n".join(lines)
