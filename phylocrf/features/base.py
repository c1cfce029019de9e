"""The interface between features and everything else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from click import FloatRange

from phylocrf.crf.potentials import Potentials
from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.grammar import Grammar
from phylocrf.data.layout import GeneLayout, LabelCounts, Layout
from phylocrf.data.tree import Tree
from phylocrf.features.view import View

Arrays = dict[str, np.ndarray]
NotNegative = Annotated[float, FloatRange(min=0)]

INFORMANTS = "the informants"
USER_PREFIX = "user:"  # before the name of a user's feature, if a built-in one has that name
REGISTRY: dict[str, type[Feature]] = {}  # by the name that recipes use


@dataclass(frozen=True, eq=False)
class FeatureContext:
    """What features are told about the model they belong to. It is a feature's `setting`.

    :param layout: The numbering of the potentials. `layout.classes` names the rows of `content`.
    :param tree: The tree of the target and the informants.
    :param target: The target's name.
    :param groups: The informants in each clade, the nearest first.
    :param intron_scale: In training, the factor on the prior's width for what introns pay at each
        base. The longer they are, the more such a weight adds up to.
    """

    layout: Layout
    tree: Tree
    target: str
    groups: Sequence[Sequence[str]] = ()
    intron_scale: float = 1.0

    @cached_property
    def species(self) -> tuple[str, ...]:
        """The names of a window's rows, the target first."""
        return self.tree.species(self.target)

    @property
    def gene_layout(self) -> GeneLayout:
        """For features that set `needs_genes`."""
        assert isinstance(self.layout, GeneLayout)
        return self.layout

    @property
    def grammar(self) -> Grammar:
        """For features that set `needs_genes`: the states and signals of the genes."""
        return self.gene_layout.grammar


class Parameter(NamedTuple):
    """One array of a feature's weights.

    :param start: Its values before training, which are also the mean of its Gaussian prior.
    :param scale: The standard deviation of that prior, which also sizes its steps. 0 freezes it.
        An array gives one for each weight.
    """

    start: np.ndarray
    scale: float | np.ndarray


class Truth(NamedTuple):
    """The reference on one view.

    :param classes: That of each position; negative if unknown, or in the other strand's genes.
    :param sites: For each candidate, whether the reference uses it.
    """

    classes: np.ndarray
    sites: np.ndarray


class Sample(NamedTuple):
    """The training data, as `Feature.count` is given them.

    :param views: For each view, what the feature's `prepare` gave, and the truth there.
    :param label_counts: How often each transition was taken, and the lengths of the segments.
    """

    views: Iterable[tuple[Any, Truth]]
    label_counts: LabelCounts


@dataclass(frozen=True, eq=False)
class Feature:
    """Adds scores to potentials. Subclasses are dataclasses whose fields are a recipe's options.

    Only `forward` must be written. A feature holds no state, so threads can share it.
    Recipes know a subclass by its name or, if a built-in feature has that name, by `user:` and
    the name.

    :param setting: The classes, the tree and the clades of the model. The recipe supplies it.
    """

    setting: FeatureContext

    name: ClassVar[str]  # what recipes call it; the class's own name unless given
    # INFORMANTS or the name of some evidence. The feature is skipped when its source is missing.
    source: ClassVar[str] = ""
    needs_lengths: ClassVar[bool] = False  # it writes durations or segments, which a chain lacks
    needs_genes: ClassVar[bool] = False
    lists_segments: ClassVar[bool] = False  # `segment` has an entry for each of `View.segments`
    fits_one_tree: ClassVar[bool] = False  # its weights mean nothing on another tree
    fits_one_target: ClassVar[bool] = False  # or for another target in the same tree
    tree_weights: ClassVar[tuple[str, ...]] = ()  # those that start afresh on another tree
    scores_content: ClassVar[bool] = True  # if so, it cannot be in a second pass
    scores_spacing: ClassVar[bool] = False  # how dense and how long genes are
    per_strand: ClassVar[bool] = True  # false if it writes only what the strands share

    def __init_subclass__(cls) -> None:
        declares_name = "name" in vars(cls)
        cls.name = checks.instance("a feature's name", vars(cls).get("name", cls.__name__), str)
        if is_built_in(cls):
            if not declares_name:  # Only a base for other features.
                return
        elif cls.name in REGISTRY and is_built_in(REGISTRY[cls.name]):
            cls.name = USER_PREFIX + cls.name
        REGISTRY[cls.name] = cls

    def check(self) -> None:
        """Look over a user's subclass, before anything relies on it.

        :raises InputError: If it has no `forward`, or `parameters` gives anything but `Parameter`s
            with finite values.
        """
        if is_built_in(type(self)):
            return
        if type(self).forward is Feature.forward:
            raise InputError("the method forward must be written")
        parameters = checks.instance("the result of parameters()", self.parameters(), dict)
        for name, parameter in parameters.items():
            checks.instance("a parameter's name", name, str)
            start, scale = checks.instance(name, parameter, Parameter)
            is_array = isinstance(start, np.ndarray) and start.dtype.kind in "iuf"
            if not (is_array and np.isfinite(start).all()):
                raise checks.refuse(f"the start of {name}", "an array of finite numbers", start)
            if not (isinstance(scale, np.ndarray) and scale.shape == start.shape):
                checks.real_number(f"the scale of {name}", scale)

    def parameters(self) -> dict[str, Parameter]:
        """Declare the weights.

        :return: Each array of weights, by a name of the feature's choice.
        """
        return {}

    def count(self, sample: Sample) -> Arrays:
        """Make generative estimates, before training.

        :param sample: What `prepare` gave for each training view, with the reference on it.
        :return: Arrays that replace the starting values of the parameters with their names.
        """
        return {}

    def prepare(self, view: View) -> Any:
        """Compute whatever `forward` needs that does not depend on the weights.

        :param view: One strand of a window, read from 5' to 3'.
        :return: The `inputs` of `forward` and `backward`. Training keeps them.
        """
        return view

    def expand(self, weights: Arrays) -> Arrays:
        """Compute whatever `forward` needs that does not depend on the window.

        :param weights: The current values of the parameters.
        :return: The `tables` of `forward` and `backward`.
        """
        return weights

    def forward(self, tables: Arrays, inputs: Any, potentials: Potentials) -> None:
        """Add the feature's scores.

        :param tables: What `expand` gave.
        :param inputs: What `prepare` gave.
        :param potentials: The view's scores so far, to be added to in place.
        """
        raise NotImplementedError

    def backward(
        self, tables: Arrays, inputs: Any, gradient: Potentials, by_tables: Arrays
    ) -> None:
        """Add the gradient by each table. The default takes symmetric differences.

        :param tables: What `expand` gave.
        :param inputs: What `prepare` gave.
        :param gradient: The loss's gradient by the view's potentials.
        :param by_tables: The gradient by each table so far, to be added to in place.
        """
        for name, table in tables.items():
            for cell in np.ndindex(table.shape):
                step = 1e-5 * max(1.0, abs(float(table[cell])))
                for sign in (1, -1):
                    nudged = table.astype(float)
                    nudged[cell] += sign * step
                    scores = Potentials(*(np.zeros(array.shape) for array in gradient.arrays()))
                    self.forward(tables | {name: nudged}, inputs, scores)
                    by_tables[name][cell] += sign * scores.dot(gradient) / (2 * step)

    def contract(self, weights: Arrays, by_tables: Arrays) -> Arrays:
        """Carry a gradient back through `expand`.

        :param weights: The current values of the parameters.
        :param by_tables: The gradient by each table.
        :return: The gradient by each parameter.
        """
        return by_tables


def is_built_in(kind: type[Feature]) -> bool:
    return str(kind.__module__).startswith("phylocrf.")
