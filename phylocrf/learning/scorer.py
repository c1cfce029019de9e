"""A set of features: from views to potentials, and from their gradient back to the weights."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phylocrf.caching import cached_property
from phylocrf.crf.potentials import Potentials
from phylocrf.features.base import Arrays, Feature, Parameter, Setting
from phylocrf.features.view import View

Nested = dict[str, Arrays]  # by feature, then by array


class Prepared(NamedTuple):
    """A window as the features need it."""

    inputs: list[dict[str, Any]]  # by view, then by feature
    length: int
    sites: list[int]  # how many in each view
    segments: list[int]


@dataclass(frozen=True, eq=False)
class Scorer:
    setting: Setting
    features: Mapping[str, Feature]
    dtype: type = np.float32  # of content, which is the bulk of the work

    @cached_property
    def parameters(self) -> dict[str, dict[str, Parameter]]:
        return {name: feature.parameters() for name, feature in self.features.items()}

    @property
    def lists_segments(self) -> bool:
        return any(feature.lists_segments for feature in self.features.values())

    @property
    def sources(self) -> list[str]:
        """What some features need besides the target."""
        return sorted({feature.source for feature in self.features.values()} - {""})

    def without(self, sources: Collection[str]) -> "Scorer":
        kept = {name: own for name, own in self.features.items() if own.source not in sources}
        return Scorer(self.setting, kept, self.dtype)

    def prepare(self, views: Sequence[View]) -> Prepared:
        inputs = [
            {
                name: feature.prepare(view)
                for name, feature in self.features.items()
                if feature.per_strand or view is views[0]
            }
            for view in views
        ]
        segments = [len(view.segments) if self.lists_segments else 0 for view in views]
        return Prepared(inputs, len(views[0]), [len(view.candidates) for view in views], segments)

    def expand(self, weights: Nested) -> Nested:
        return {name: feature.expand(weights[name]) for name, feature in self.features.items()}

    def potentials(self, tables: Nested, prepared: Prepared) -> Potentials:
        """Run the features that have an entry in `tables`."""
        layout = self.setting.layout
        classes = len(layout.classes)
        potentials = Potentials(
            np.zeros((1 + (classes - 1) * len(prepared.inputs), prepared.length), self.dtype),
            np.zeros(layout.transitions),
            np.zeros(sum(prepared.sites)),
            np.zeros(layout.duration_shape),
            np.zeros(sum(prepared.segments)),
        )
        for strand, inputs in enumerate(prepared.inputs):
            content = potentials.content[:classes]
            own = _share(
                potentials, prepared, strand, np.zeros_like(content) if strand else content
            )
            for name in filter(tables.__contains__, inputs):
                self.features[name].forward(tables[name], inputs[name], own)
            if strand:
                potentials.content[0] += own.content[0, ::-1]
                potentials.content[classes:] = own.content[1:, ::-1]
        return potentials

    def backward(self, tables: Nested, prepared: Prepared, gradient: Potentials) -> Nested:
        """The gradient by the tables."""
        classes = len(self.setting.layout.classes)
        by = {
            name: {key: np.zeros(a.shape) for key, a in own.items()} for name, own in tables.items()
        }
        for strand, inputs in enumerate(prepared.inputs):
            content = gradient.content[:classes]
            if strand:
                content = np.vstack([content[:1, ::-1], gradient.content[classes:, ::-1]])
            own = _share(gradient, prepared, strand, content)
            for name in filter(tables.__contains__, inputs):
                self.features[name].backward(tables[name], inputs[name], own, by[name])
        return by

    def contract(self, weights: Nested, by_tables: Nested) -> Nested:
        return {
            name: self.features[name].contract(weights[name], by) for name, by in by_tables.items()
        }


def _share(whole: Potentials, prepared: Prepared, strand: int, content: np.ndarray) -> Potentials:
    """One view's part of the potentials."""
    site, segment = sum(prepared.sites[:strand]), sum(prepared.segments[:strand])
    return Potentials(
        content,
        whole.transition,
        whole.boundary[site : site + prepared.sites[strand]],
        whole.duration,
        whole.segment[segment : segment + prepared.segments[strand]],
    )
