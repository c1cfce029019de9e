"""A trained gene finder."""

from dataclasses import asdict, dataclass, replace
from typing import Self

from phylocrf.data import checks
from phylocrf.data.errors import InputError, nearest
from phylocrf.data.grammar import Grammar
from phylocrf.data.tree import Tree
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.junctions import junctions_of
from phylocrf.genefinder.shortlist import Shortlist
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.genefinder.transfer import transferred, with_second_pass_of
from phylocrf.genefinder.utrs.model import UtrModel
from phylocrf.learning.model import TrainedModel, stored_crf
from phylocrf.learning.model_file import Stored, bundled_paths
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.simulation_parameters import SimulationParameters
from phylocrf.phylo.clades import match_groups

LEAST_CONTEXT = 5000
_LENDER = "tree_weights_from"  # a key of the provenance


@dataclass(frozen=True, eq=False, repr=False)
class Model(TrainedModel):
    """A gene finder, as `train`, `annotate` and `load_model` give it.

    It never changes, so threads can share it.

    :param recipe: Its features, and how it was trained.
    :param crf: Its weights, as `crf.weights[feature][name]`, and its grammar, as `crf.grammar`.
    :param simulation: Counts from the training data, from which `simulate` draws.
    :param provenance: What it was trained on.
    :param long_gene: The span of an unusually long training gene, in bases.
    :param utrs: The weights that place UTRs, or None if it uses those that come with phylocrf.
    """

    crf: GeneCRF
    long_gene: int
    utrs: UtrModel | None = None

    task = "genes"

    @property
    def context(self) -> int:
        """How many bases on each side of a stretch are decoded with it."""
        return max(self.long_gene, LEAST_CONTEXT)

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
                f" the nearest names are {nearest(target, self.tree.leaves)}"
            )
        return self.for_tree(self.tree, target)

    def for_tree(self, tree: Tree, target: str) -> Self:
        """The same weights, applied to any species.

        :param tree: Their tree, with its lengths in substitutions per site.
        :param target: The leaf to annotate.
        :return: A model without the factors on the training tree's branches, and without any
            feature whose weights fit only that tree.
        :raises InputError: If the tree has no such leaf, or lacks a length.
        """
        checks.instance("tree", tree, Tree).leaf(target)
        if not tree.has_lengths:
            raise InputError("every branch of a model's tree needs a length")
        if self.borrows_tree_weights and len(tree) > 1:
            lender = self.load(bundled_paths()[self.provenance[_LENDER]]).for_tree(tree, target)
            return replace(self, crf=with_second_pass_of(lender.crf, self.crf, self.recipe))
        groups = []
        if self.setting.groups and len(tree) > 1:
            groups = match_groups(tree, target, self.tree, self.target, self.setting.groups)
        setting = replace(
            self.setting, tree=tree if groups else Tree.lone(target), target=target, groups=groups
        )
        return replace(self, crf=transferred(self.crf, self.recipe, setting))

    def for_species(self, tree: Tree, target: str) -> Self:
        """As `for_tree`, but the model's own species keep their tree and its trained branches."""
        are_own = len(tree) == 1 or tree.leaves.keys() == self.tree.leaves.keys()
        if are_own and target in self.tree.leaves:
            return self.for_target(target)
        return self.for_tree(tree, target)

    @property
    def borrows_tree_weights(self) -> bool:
        """Whether it was trained without informants, and reads them as a bundled model does."""
        return len(self.tree) == 1 and str(self.provenance.get(_LENDER)) in bundled_paths()

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        header, arrays = stored
        if not 0 < header["long_gene"] < 1e9:
            raise ValueError("the length of a long gene is out of range")
        if not 0 <= header["exon_dependence"] <= 1:
            raise ValueError("the dependence of exons is out of range")
        recipe = Recipe.from_dict(header["recipe"])
        layout = junctions_of(Grammar.from_dict(header["grammar"])).layout
        crf = stored_crf(stored, recipe, layout)
        site_filter = None
        if recipe.site_filter:
            site_filter = SiteFilter.from_stored(layout, header["site_filter_margin"], arrays)
        second_pass = recipe.second_pass_of(crf.scorer.features)
        shortlist = Shortlist(**header["shortlist"]) if second_pass else None
        return cls(
            recipe=recipe,
            crf=GeneCRF(
                scorer=crf.scorer,
                weights=crf.weights,
                inverse_temperature=crf.inverse_temperature,
                site_filter=site_filter,
                second_pass=second_pass,
                shortlist=shortlist,
                exon_dependence=float(header["exon_dependence"]),
            ),
            simulation=SimulationParameters.from_stored(arrays),
            provenance=dict(header["provenance"]),
            long_gene=int(header["long_gene"]),
            utrs=UtrModel.from_stored(arrays),
        )

    def _particulars(self) -> Stored:
        stored = Stored({"grammar": self.crf.grammar.to_dict(), "long_gene": self.long_gene}, {})
        if site_filter := self.crf.site_filter:
            stored.header["site_filter_margin"] = site_filter.margin
            stored.arrays.update(site_filter.to_stored())
        stored.header["exon_dependence"] = self.crf.exon_dependence
        if self.crf.shortlist:
            stored.header["shortlist"] = asdict(self.crf.shortlist)
        if self.utrs:
            stored.arrays.update(self.utrs.to_stored())
        return stored
