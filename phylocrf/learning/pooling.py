"""One set of weights for examples from several data sets, whose features differ in part."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from phylocrf.features.base import Parameter
from phylocrf.learning.scorer import Nested, Scorer

VERSION = " of set "  # between the name of a feature and the number of the set that has a version


@dataclass(frozen=True, eq=False, repr=False)
class PooledScorer(Scorer):
    """The model's features, and the versions of them that only some examples use.

    A version that has an owner reads the owner's weights, except those that belong to a tree.
    Any other version has all its weights to itself.
    """

    owners: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def parameters(self) -> dict[str, dict[str, Parameter]]:
        parameters = {name: feature.parameters() for name, feature in self.features.items()}
        for name in self.owners:
            parameters[name] = {key: parameters[name][key] for key in self._unshared(name)}
        return parameters

    def expand(self, weights: Nested) -> Nested:
        return super().expand(self._completed(weights))

    def contract(self, weights: Nested, by_tables: Nested) -> Nested:
        by_weights = super().contract(self._completed(weights), by_tables)
        for name, owner in self.owners.items():
            for key, gradient in by_weights.get(name, {}).items():
                if key not in self._unshared(name):
                    by_owner = by_weights.setdefault(owner, {})
                    by_owner[key] = by_owner.get(key, 0) + gradient
        return by_weights

    def _unshared(self, name: str) -> tuple[str, ...]:
        return self.features[name].tree_weights

    def _completed(self, weights: Nested) -> Nested:
        return weights | {
            name: weights[owner] | weights[name] for name, owner in self.owners.items()
        }
