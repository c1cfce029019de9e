"""A trained gene finder."""

from dataclasses import dataclass, replace
from typing import Self

from phylocrf.data.errors import InputError, nearest
from phylocrf.data.grammar import Grammar
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.junctions import junctions_of
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.learning.model import TrainedModel, stored_crf
from phylocrf.learning.model_file import Stored
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.scorer import Scorer
from phylocrf.learning.simulation_parameters import SimulationParameters
from phylocrf.phylo.clades import match_groups

_LEAST_CONTEXT = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Model(TrainedModel):
    """A gene finder, as `train`, `annotate` and `load_model` give it.

    It never changes, so threads can share it.

    :param recipe: Its features, and how it was trained.
    :param crf: Its weights, as `crf.weights[feature][name]`, and its grammar, as `crf.grammar`.
    :param simulation: Counts from the training data, from which `simulate` draws.
    :param provenance: What it was trained on.
    :param long_gene: The span of an unusually long training gene, in bases.
    """

    crf: GeneCRF
    long_gene: int

    task = "genes"

    @property
    def context(self) -> int:
        """How many bases on each side of a stretch are decoded with it."""
        return max(self.long_gene, _LEAST_CONTEXT)

    def __str__(self) -> str:
        informants = len(self.setting.species) - 1
        genes = self.provenance.get("genes_used")
        sequences = self.provenance.get("sequences")
        training = f"trained on {genes} genes of {sequences}"
        return f"{self.target} with {informants} informants, {training}"

    def for_target(self, target: str) -> Self:
        """The same weights, applied to another genome of the tree.

        :param target: A leaf of `tree`.
        :return: A model without the features whose weights fit only the first target.
        :raises InputError: If the tree has no such leaf.
        """
        if target == self.target:
            return self
        if target not in self.tree.leaves:
            raise InputError(
                f"{target} is not in the model's tree;"
                f" the nearest names are {nearest(target, self.tree.leaves)}."
                " --rename maps it to one of them,"
                " and `train --from` adapts the model to a new tree"
            )
        groups = match_groups(self.tree, target, self.tree, self.target, self.setting.groups)
        setting = replace(self.setting, target=target, groups=groups)
        features = {
            name: feature
            for name, feature in self.recipe.build(setting).items()
            if not feature.fits_one_target
        }
        return replace(self, crf=replace(self.crf, scorer=Scorer(setting, features)))

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        header, arrays = stored
        if not 0 < header["long_gene"] < 1e9:
            raise ValueError("the length of a long gene is out of range")
        recipe = Recipe.from_dict(header["recipe"])
        layout = junctions_of(Grammar.from_dict(header["grammar"])).layout
        crf = stored_crf(stored, recipe, layout)
        site_filter = None
        if recipe.site_filter:
            site_filter = SiteFilter.from_stored(layout, header["site_filter_margin"], arrays)
        return cls(
            recipe=recipe,
            crf=GeneCRF(crf.scorer, crf.weights, crf.inverse_temperature, site_filter),
            simulation=SimulationParameters.from_stored(arrays),
            provenance=dict(header["provenance"]),
            long_gene=int(header["long_gene"]),
        )

    def _particulars(self) -> Stored:
        stored = Stored({"grammar": self.crf.grammar.to_dict(), "long_gene": self.long_gene}, {})
        if site_filter := self.crf.site_filter:
            stored.header["site_filter_margin"] = site_filter.margin
            stored.arrays.update(site_filter.to_stored())
        return stored
