"""The runs that make up an experiment, and the regions that each is trained and scored on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phylocrf.data.errors import InputError, nearest
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region, merge_regions
from phylocrf.learning.recipe import Recipe

DESIGNS = ("leave-one-out", "add-one")


@dataclass(frozen=True)
class Variant:
    name: str
    recipe: Recipe
    inputs: tuple[str, ...]  # informants and sources of evidence
    genes: int | None = None  # train on only this many
    baseline: str = ""  # the variant that it is compared with
    about: str = ""  # the input whose worth it measures
    sign: int = 1  # -1 if the input is worth what this variant loses


def plan_variants(
    units: Sequence[str],
    recipes: Mapping[str, Recipe],
    designs: Sequence[str],
    subsets: Mapping[str, Sequence[str]],
    sizes: Sequence[int],
) -> list[Variant]:
    """The first recipe with all inputs comes first. Everything but the other recipes varies it."""
    (first, recipe), *others = recipes.items()
    full = Variant(first if others else "all", recipe, tuple(units))
    variants = [
        full,
        *(Variant(name, own, full.inputs, baseline=full.name) for name, own in others),
    ]
    varied = replace(full, baseline=full.name)
    if unknown := set(designs) - set(DESIGNS):
        raise InputError(f"there is no design {min(unknown)}; the designs are {', '.join(DESIGNS)}")
    if designs:
        variants.append(replace(varied, name="none", inputs=()))
    for unit in units if "leave-one-out" in designs else ():
        rest = tuple(other for other in units if other != unit)
        variants.append(replace(varied, name=f"without {unit}", inputs=rest, about=unit, sign=-1))
    for unit in units if "add-one" in designs else ():
        variants.append(Variant(f"only {unit}", recipe, (unit,), baseline="none", about=unit))
    for name, members in subsets.items():
        for member in set(members) - set(units) - {"none"}:
            raise InputError(
                f"{member} is no informant or evidence; the nearest names are"
                f" {nearest(member, units)}"
            )
        variants.append(
            replace(varied, name=name, inputs=tuple(unit for unit in units if unit in members))
        )
    variants += [replace(varied, name=f"{size} genes", genes=size) for size in sorted(set(sizes))]
    if len({variant.name for variant in variants}) < len(variants):
        raise InputError("two variants have the same name; rename a subset")
    return variants


def split_folds(parts: Sequence[Region], count: int) -> list[tuple[list[Region], list[Region]]]:
    """For each fold, the training and the test regions. A fold is one contiguous share."""
    offsets = np.cumsum([0, *(part.length for part in parts)]).tolist()
    folds = []
    for fold in range(count):
        first, last = (offsets[-1] * edge // count for edge in (fold, fold + 1))
        shares = (
            part.clip(part.start + first - at, part.start + last - at)
            for part, at in zip(parts, offsets, strict=False)
        )
        test = [share for share in shares if share.length > 0]
        folds.append((subtract(parts, test), test))
    return folds


def subtract(parts: Sequence[Region], taken: Sequence[Region]) -> list[Region]:
    index, left = Intervals((region, region) for region in merge_regions(taken)), []
    for part in parts:
        edges = [
            part.start,
            *(edge for hole in index.overlapping(part) for edge in hole[1:]),
            part.end,
        ]
        left += [part.clip(*span) for span in zip(edges[::2], edges[1::2], strict=True)]
    return [region for region in left if region.length > 0]


def first_genes(
    parts: Sequence[Region], transcripts: Sequence[Transcript], count: int
) -> list[Region]:
    """The regions from their beginning up to the end of that many genes."""
    index, seen = Intervals((t.region, t) for t in transcripts), set()
    kept: list[Region] = []
    for part in parts:
        for transcript in index.overlapping(part):
            seen.add((transcript.sequence, transcript.gene))
            if len(seen) > count:
                return [*kept, part.clip(part.start, max(transcript.start, part.start + 1))]
        kept.append(part)
    return kept
