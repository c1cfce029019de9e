"""The runs that make up an experiment, and the regions that each is trained and scored on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from phylocrf.data.errors import InputError, nearest
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals, subtract
from phylocrf.data.region import Region
from phylocrf.learning.recipe import Recipe


@dataclass(frozen=True, repr=False)
class Variant:
    """One model of an experiment.

    :param name: What the table calls it.
    :param recipe: How it is trained.
    :param inputs: The informants and sources of evidence that it reads.
    :param genes: If given, it is trained on only this many.
    :param baseline: The name of the variant that it is compared with.
    :param about: The input whose worth it measures, if any.
    :param sign: -1 if that input is worth what this variant loses, and otherwise 1.
    """

    name: str
    recipe: Recipe
    inputs: tuple[str, ...]
    genes: int | None = None
    baseline: str = ""
    about: str = ""
    sign: int = 1

    def __repr__(self) -> str:
        return f"<Variant {self.name}>"


class Fold(NamedTuple):
    training: list[Region]
    test: list[Region]


@dataclass(frozen=True)
class Design:
    """What is to be compared."""

    recipes: Mapping[str, Recipe]
    subsets: Mapping[str, Sequence[str]]
    sizes: Sequence[int]  # of the learning curve
    leave_one_out: bool
    add_one: bool

    def variants(self, inputs: Sequence[str]) -> list[Variant]:
        """The first has the first recipe and all the inputs. The others vary it in one way."""
        (first_name, first_recipe), *other_recipes = self.recipes.items()
        full = Variant(first_name if other_recipes else "all", first_recipe, tuple(inputs))
        varied = replace(full, baseline=full.name)
        has_comparison = bool(other_recipes or self.subsets or self.sizes or self.add_one)
        leave_one_out = self.leave_one_out or not has_comparison

        variants = [full]
        for name, recipe in other_recipes:
            variants.append(replace(varied, name=name, recipe=recipe))
        if leave_one_out or self.add_one:
            variants.append(replace(varied, name="none", inputs=()))
        for name in inputs if leave_one_out else ():
            rest = tuple(other for other in inputs if other != name)
            without = replace(varied, name=f"without {name}", inputs=rest)
            variants.append(replace(without, about=name, sign=-1))
        for name in inputs if self.add_one else ():
            alone = replace(full, name=f"only {name}", inputs=(name,))
            variants.append(replace(alone, baseline="none", about=name))
        for name, members in self.subsets.items():
            variants.append(replace(varied, name=name, inputs=_subset(inputs, members)))
        for size in sorted(set(self.sizes)):
            variants.append(replace(varied, name=f"{size} genes", genes=size))
        if len({variant.name for variant in variants}) < len(variants):
            raise InputError("two variants have the same name; rename a subset")
        return variants


def _subset(inputs: Sequence[str], members: Sequence[str]) -> tuple[str, ...]:
    if unknown := sorted(set(members) - {*inputs, "none"}):
        raise InputError(
            f"{unknown[0]} is no informant or evidence;"
            f" the nearest names are {nearest(unknown[0], inputs)}"
        )
    return tuple(name for name in inputs if name in members)


def split_folds(parts: Sequence[Region], count: int) -> list[Fold]:
    """Each fold tests on one contiguous share of the parts."""
    *offsets, total = accumulate((part.length for part in parts), initial=0)
    folds = []
    for number in range(count):
        first = total * number // count
        last = total * (number + 1) // count
        shares = (
            part.clip(part.start + first - offset, part.start + last - offset)
            for part, offset in zip(parts, offsets, strict=True)
        )
        test = [share for share in shares if share.length > 0]
        folds.append(Fold(subtract(parts, test), test))
    return folds


def first_genes(
    parts: Sequence[Region], transcripts: Sequence[Transcript], count: int
) -> list[Region]:
    """The regions from their beginning up to the end of that many genes."""
    index = Intervals((transcript.region, transcript) for transcript in transcripts)
    seen = set()
    kept: list[Region] = []
    for part in parts:
        for transcript in index.overlapping(part):
            seen.add((transcript.sequence, transcript.gene))
            if len(seen) > count:
                return [*kept, part.clip(part.start, max(transcript.start, part.start + 1))]
        kept.append(part)
    return kept
