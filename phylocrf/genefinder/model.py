"""A trained gene finder."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

from phylocrf.data.errors import InputError, nearest
from phylocrf.data.genetic_code import CODONS, GeneticCode
from phylocrf.data.tree import Tree
from phylocrf.features.base import Arrays, Setting
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.grammar import Grammar
from phylocrf.genefinder.screen import Screen, Tables
from phylocrf.genefinder.training.portrait import Portrait
from phylocrf.io.files import FilePath
from phylocrf.learning import model_file
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.scorer import Scorer
from phylocrf.phylo.clades import match_groups

_LONGEST_BOUND = 100_000


@dataclass(frozen=True, eq=False)
class Model:
    """It never changes, so threads can share it."""

    recipe: Recipe
    crf: GeneCRF
    screen: Screen
    portrait: Portrait
    long_gene: int  # the span of an unusually long training gene, which sizes the windows' overlap
    provenance: dict[str, Any]  # what it was trained on

    @property
    def scorer(self) -> Scorer:
        return self.crf.scorer

    @property
    def setting(self) -> Setting:
        return self.crf.scorer.setting

    @property
    def target(self) -> str:
        return self.setting.target

    @property
    def tree(self) -> Tree:
        return self.setting.tree

    @property
    def context(self) -> int:
        """How many bases on each side of a stretch are decoded with it."""
        return max(self.long_gene, 5000)

    def __str__(self) -> str:
        informants = len(self.setting.species) - 1
        genes, sequences = self.provenance.get("genes_used"), self.provenance.get("sequences")
        return (
            f"{self.target} with {informants} informants, trained on {genes} genes of {sequences}"
        )

    def without(self, sources: Collection[str]) -> "Model":
        return replace(self, crf=self.crf.without(sources))

    def for_target(self, target: str) -> "Model":
        """The same weights, applied to another genome of the tree."""
        if target == self.target:
            return self
        if target not in self.tree.leaves:
            raise InputError(
                f"{target} is not in the model's tree; the nearest names are"
                f" {nearest(target, self.tree.leaves)}."
                " --rename maps it to one of them, and `train --from` adapts the model to a new"
                " tree"
            )
        old = self.setting
        groups = match_groups(self.tree, target, self.tree, self.target, old.groups)
        setting = replace(old, target=target, groups=groups)
        features = {
            name: own for name, own in self.recipe.build(setting).items() if not own.fits_one_target
        }
        return replace(self, crf=replace(self.crf, scorer=Scorer(setting, features)))

    def save(self, path: FilePath) -> None:
        header = {
            "task": "genes",
            "recipe": self.recipe.to_dict(),
            "grammar": asdict(self.crf.grammar),
            "long_gene": self.long_gene,
            "sharpness": self.crf.sharpness,
            "screen_margin": self.screen.margin,
            "provenance": self.provenance,
        }
        arrays = {
            **self.portrait.to_stored(),
            **model_file.flatten("weights", self.crf.weights),
            **{f"screen/{name}": table for name, table in self.screen.tables._asdict().items()},
        }
        model_file.write_model(path, self.setting, header, arrays)

    @classmethod
    def load(cls, source: "Model | FilePath") -> "Model":
        """Open a model file, or a bundled model by its name."""
        return (
            source if isinstance(source, Model) else model_file.read_model(source, cls.from_stored)
        )

    @classmethod
    def from_stored(cls, header: model_file.Header, arrays: Arrays) -> "Model":
        if header["task"] != "genes":
            raise InputError("this needs a gene model, and the model was trained on labels")
        if not all(0 < header[key] < 1e9 for key in ("sharpness", "screen_margin", "long_gene")):
            raise ValueError("a setting is out of range")
        recipe, grammar = Recipe.from_dict(header["recipe"]), _stored_grammar(**header["grammar"])
        setting = model_file.stored_setting(header, grammar.layout)
        scorer = Scorer(setting, recipe.build(setting))
        crf = GeneCRF(
            grammar,
            scorer,
            model_file.stored_weights("weights", scorer, arrays),
            float(header["sharpness"]),
        )
        tables = Tables(*(arrays[f"screen/{name}"] for name in Tables._fields)).checked()
        screen = Screen(grammar.code, tables, float(header["screen_margin"]))
        return cls(
            recipe,
            crf,
            screen,
            Portrait.from_stored(arrays),
            int(header["long_gene"]),
            dict(header["provenance"]),
        )


def _stored_grammar(code: dict[str, str], **limits: int) -> Grammar:
    if len(code["amino_acids"]) != len(CODONS) or not all(
        1 <= n <= _LONGEST_BOUND for n in limits.values()
    ):
        raise ValueError("the grammar is out of range")
    return Grammar(GeneticCode(**code), **limits)
