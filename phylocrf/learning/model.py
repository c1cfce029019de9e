"""What gene models and label models have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from phylocrf.crf.potentials import Potentials
from phylocrf.data import checks
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.layout import Layout
from phylocrf.data.tree import Tree
from phylocrf.features.base import INFORMANTS, FeatureContext
from phylocrf.io.files import FilePath
from phylocrf.io.genome import Genome
from phylocrf.learning import model_file
from phylocrf.learning.model_file import Stored
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.scorer import Nested, Prepared, Scorer
from phylocrf.learning.simulation_parameters import SimulationParameters


@dataclass(frozen=True, eq=False, repr=False)
class CRF:
    """A model's features with their weights. It is the model's `crf`.

    :param scorer: The features, as `scorer.features[name]`.
    :param weights: Their arrays, as `weights[feature][name]`.
    :param inverse_temperature: Scales every score, which calibrates and keeps the best path.
    """

    scorer: Scorer
    weights: Nested
    inverse_temperature: float = 1.0

    @cached_property
    def tables(self) -> Nested:
        return self.scorer.expand(self.weights)

    def potentials(self, prepared: Prepared) -> Potentials:
        return self.scorer.potentials(self.tables, prepared)

    def without(self, sources: Collection[str]) -> CRF:
        """The same weights, less the features that read some sources."""
        return replace(self, scorer=self.scorer.without(sources))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with the features {', '.join(self.scorer.features)}>"


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel(ABC):
    """It never changes, so threads can share it."""

    recipe: Recipe
    crf: CRF
    simulation: SimulationParameters
    provenance: dict[str, Any]  # what it was trained on

    task: ClassVar[str]  # what it finds, as a model file says it

    @property
    def scorer(self) -> Scorer:
        """The features."""
        return self.crf.scorer

    @property
    def setting(self) -> FeatureContext:
        """What the features are told: the classes, the tree and the clades."""
        return self.crf.scorer.setting

    @property
    def target(self) -> str:
        """The name of the genome that it annotates."""
        return self.setting.target

    @property
    def tree(self) -> Tree:
        """The tree of the target and the informants."""
        return self.setting.tree

    @property
    def evidence(self) -> list[str]:
        """The names of the sources of evidence that it was trained with."""
        return [source for source in self.scorer.sources if source != INFORMANTS]

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {self}\n"
            f"  informants: {some_of(self.setting.species[1:])}\n"
            f"  evidence: {some_of(self.evidence)}\n"
            f"  features: {some_of(self.scorer.features)}>"
        )

    def without(self, sources: Collection[str]) -> Self:
        """The same model, less the features that read some sources."""
        return replace(self, crf=self.crf.without(sources))

    def reading_only(self, genome: Genome) -> Self:
        """The same model, less the features that have nothing to read in a genome."""
        present = {*genome.evidence, *([INFORMANTS] if len(genome.species) > 1 else [])}
        return self.without(set(self.scorer.sources) - present)

    def for_target(self, target: str) -> Self:
        """The same weights, applied to another genome of the tree."""
        if target != self.target:
            raise InputError("only a gene model can be applied to another target")
        return self

    def save(self, path: FilePath) -> None:
        """Write the model to a file, which `load_model` opens.

        :param path: The file to write. It appears only when it is complete.
        :raises InputError: If the file cannot be written.
        """
        particular = self._particulars()
        header = {
            "task": self.task,
            "recipe": self.recipe.to_dict(),
            "inverse_temperature": self.crf.inverse_temperature,
            "provenance": self.provenance,
        }
        arrays = model_file.flatten(self.crf.weights) | self.simulation.to_stored()
        stored = Stored(header | particular.header, arrays | particular.arrays)
        model_file.write_model(checks.file_path("path", path), self.setting, stored)

    @classmethod
    def load(cls, source: Self | FilePath) -> Self:
        """Open a model of this kind.

        :param source: A model file, or the name of a bundled model. A model is given back.
        :return: The model.
        :raises InputError: If there is no such model, or it is damaged or of another kind.
        """
        return load_any(source, {cls.task: cls})  # type: ignore[return-value]

    @classmethod
    @abstractmethod
    def from_stored(cls, stored: Stored) -> Self: ...

    @abstractmethod
    def _particulars(self) -> Stored:
        """What only this kind of model stores."""


def load_any(source: Any, kinds: Mapping[str, type[TrainedModel]]) -> TrainedModel:
    """Open a model that is of one of some kinds, given by their tasks."""

    def kind_for(task: str) -> type[TrainedModel]:
        if task not in kinds:
            raise InputError(f"this needs a model of {' or '.join(kinds)}, not of {task}")
        return kinds[task]

    if isinstance(source, TrainedModel):
        kind_for(source.task)
        return source
    return model_file.read_model(
        checks.file_path("model", source),
        lambda stored: kind_for(stored.header["task"]).from_stored(stored),
    )


def stored_crf(stored: Stored, recipe: Recipe, layout: Layout) -> CRF:
    setting = model_file.stored_context(stored.header, layout)
    scorer = Scorer(setting, recipe.build(setting))
    inverse_temperature = float(stored.header["inverse_temperature"])
    if not 0 < inverse_temperature < 1e9:
        raise ValueError("the inverse temperature is out of range")
    return CRF(scorer, model_file.stored_weights(scorer, stored.arrays), inverse_temperature)
