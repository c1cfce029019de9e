"""Recipes: which features, decoder and training make up a model. A recipe is data, never code."""

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

from click import IntRange

from phylocrf.data import checks
from phylocrf.data.errors import InputError, nearest
from phylocrf.data.evidence import Evidence
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.grammar import USUAL_INTRONS, USUAL_STARTS, Grammar
from phylocrf.features.base import (
    INFORMANTS,
    REGISTRY,
    USER_PREFIX,
    Feature,
    FeatureContext,
    is_built_in,
)
from phylocrf.features.evidence import describe_source
from phylocrf.features.first_pass import FirstPass
from phylocrf.io.files import FilePath, read_text
from phylocrf.learning.options import check_fields, check_names, checked_options
from phylocrf.learning.schedule import Schedule

FOLDER = Path(__file__).parent / "recipes"
FIRST_PASS = "first_pass"  # the feature by which a second pass reads the first
MOST_CLADES = 5  # the joint states of the clades must fit 16-bit codes

FeatureOptions = Mapping[str, Any]


@dataclass(frozen=True)
class Recipe:
    """The features of a model, its decoder, and how it is trained. It never changes.

    :param description: One line, which `phylocrf recipes` shows.
    :param decoder: `gcrf`, or `chain`, which cannot score whole segments.
    :param clades: How many consensus rows stand for the informants.
    :param trained: Patterns of the `feature.weight` names to train. The rest stay as counted.
    :param frozen: Patterns of the names to leave out of `trained`.
    :param evidence: The features that are made for each source of evidence.
    :param starts: The start codons.
    :param introns: The two bases at each end of an intron, such as `"GT-AG"`. A donor goes only
        with the acceptors that it is written with.
    :param site_filter: Whether a small model first discards the hopeless sites. Without it,
        training and prediction take several times as long.
    :param second_pass: The features that score only the sites that the others find likely. They
        are trained after the others.
    :param training: The objective, the optimiser and their settings.
    :param features: The options of each feature, by its name. The option `type` names its class,
        where the name does not.
    :raises InputError: If a feature or an option is unknown, or a value has the wrong type or is
        out of range.
    """

    description: str = ""
    decoder: Literal["gcrf", "chain"] = "gcrf"
    clades: Annotated[int, IntRange(1, MOST_CLADES)] = 4
    trained: tuple[str, ...] = ("*",)
    frozen: tuple[str, ...] = ()
    evidence: tuple[Literal["cover", "ends", "exact"], ...] = ("cover", "ends", "exact")
    starts: tuple[str, ...] = USUAL_STARTS
    introns: tuple[str, ...] = USUAL_INTRONS
    site_filter: bool = True
    second_pass: tuple[str, ...] = ()
    training: Schedule = field(default_factory=Schedule)
    features: Mapping[str, FeatureOptions] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_fields(self, "the recipe")
        _check_motifs("starts", self.starts, "[ACGT]{3}", example="ATG")
        _check_motifs("introns", self.introns, "[ACGT]{2}-[ACGT]{2}", example="GT-AG")
        features = {}
        for name, options in self.features.items():
            if name == FIRST_PASS:
                raise InputError(f"no feature can be named {FIRST_PASS}: a second pass adds that")
            kind = self._kind(name)
            if self.decoder == "chain" and kind.needs_lengths:
                raise InputError(f"a chain cannot use {name}, which scores whole segments")
            if name in self.second_pass and kind.scores_content:
                raise InputError(f"{name} may score every base, so it cannot be in the second pass")
            checked = checked_options(kind, _without_type(options), f"feature {name}")
            features[name] = {**options, **checked}
        object.__setattr__(self, "features", features)

    @classmethod
    def load(cls, source: FilePath | Recipe) -> Recipe:
        """Open a recipe.

        :param source: The name of a bundled recipe, or a TOML file. A `Recipe` is given back.
        :return: The recipe.
        :raises InputError: If there is no such recipe or file, or it is not a valid recipe.
        """
        if isinstance(source, Recipe):
            return source
        bundled = bundled_recipes()
        path = bundled.get(str(checks.file_path("recipe", source)), source)
        if not Path(path).exists():
            names = ", ".join(bundled)
            raise InputError(f"no such recipe or file; the bundled recipes are {names}", path)
        text = read_text(path)
        try:
            return cls.from_dict(tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"not a TOML recipe: {error}", path) from None
        except InputError as error:
            raise InputError(str(error), path) from None

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> Recipe:
        """Make a recipe from what a TOML file would hold.

        :param given: The keys of a recipe. `extends` names a bundled recipe to start from, and
            `NAME = false` among the features drops one of that recipe's.
        :return: The recipe.
        :raises InputError: If it is not a valid recipe.
        """
        settings = dict(_table("a recipe", given))
        base = cls()
        if "extends" in settings:
            base = cls.load(checks.choice("extends", settings.pop("extends"), bundled_recipes()))
        training = _table("training", settings.pop("training", {}))
        changes = _table("features", settings.pop("features", {}))
        check_names(cls, settings, "the recipe")
        features = _changed_features(base.features, changes)
        if settings.get("decoder") == "chain":
            kept = {*base.with_decoder("chain").features, *changes}
            features = {name: options for name, options in features.items() if name in kept}
        return replace(base.with_training(**training), features=features, **settings)

    def to_dict(self) -> dict[str, Any]:
        """:return: Plain values, from which `from_dict` makes the same recipe."""
        return asdict(self)

    def with_feature(
        self, name: str | type[Feature], kind: type[Feature] | None = None, **options: Any
    ) -> Recipe:
        """Add a feature, or change the options of one.

        :param name: The feature's name in the recipe, which is also its type unless `kind` or the
            option `type` is given. A class stands for its own name.
        :param kind: The class, such as `phylocrf.feature` returns.
        :param options: The feature's options.
        :return: A new recipe.
        :raises InputError: If the type or an option is unknown, a value is wrong, or the name
            could mean a built-in feature as well as one of your own.
        """
        if not isinstance(name, str):
            name = _registered_name(name)
        if kind is not None:
            options["type"] = _registered_name(kind)
        is_settled = "type" in options or (name in self.features and options)
        if USER_PREFIX + name in REGISTRY and not is_settled:
            raise InputError(
                f"{name} is the name of a built-in feature and of one of yours."
                f" Write with_feature({USER_PREFIX + name!r}) for yours,"
                f" or with_feature({name!r}, type={name!r}) for the built-in one"
            )
        return replace(self, features=_changed_features(self.features, {name: options}))

    def without(self, *names: str) -> Recipe:
        """Drop features.

        :param names: Their names. One that the recipe lacks is passed over.
        :return: A new recipe.
        :raises InputError: If a name is not text.
        """
        for name in names:
            checks.instance("a feature's name", name, str)
        kept = {name: options for name, options in self.features.items() if name not in names}
        return replace(self, features=kept)

    def with_training(self, /, **options: Any) -> Recipe:
        """Change how the model is trained.

        :param options: Keys of the `[training]` table.
        :return: A new recipe.
        :raises InputError: If a key is unknown, or a value has the wrong type or is out of range.
        """
        check_names(Schedule, options, "training")
        return replace(self, training=replace(self.training, **options))

    def with_decoder(self, decoder: str) -> Recipe:
        """Change the decoder.

        :param decoder: `gcrf`, or `chain`, which drops the features that score whole segments.
        :return: A new recipe.
        :raises InputError: If there is no such decoder.
        """
        recipe = self
        if checks.choice("decoder", decoder, ("gcrf", "chain")) == "chain":
            recipe = self.without(*self._segment_features)
        return replace(recipe, decoder=decoder)  # type: ignore[arg-type]

    @property
    def scores_segments(self) -> bool:
        """Whether some feature scores durations or whole segments."""
        return bool(self._segment_features)

    @property
    def has_user_features(self) -> bool:
        """Whether some feature's code is not phylocrf's own."""
        return not all(is_built_in(self._kind(name)) for name in self.features)

    def grammar(self, code: GeneticCode) -> Grammar:
        """The table of states and signals that this recipe's genes follow."""
        return Grammar.standard(code, self.starts, self.introns)

    def reads(self, source: str) -> bool:
        """Whether some feature reads the source of evidence that has this name."""
        return any(options.get("source") == source for options in self.features.values())

    def with_source(self, name: str, items: Evidence) -> Recipe:
        """Add the evidence features for a source, unless some feature already reads it."""
        if self.reads(name):
            return self
        options = {"source": name, **describe_source(items)}
        families = [
            f"evidence_{family}"
            for family in self.evidence
            if self.decoder != "chain" or family != "exact"
        ]
        added = {f"{family}_{name}": {"type": family, **options} for family in families}
        return replace(self, features={**self.features, **added})

    def trains(self, feature: str, weight: str) -> bool:
        """Whether training may move this array of a feature's weights."""

        def matches(patterns: tuple[str, ...]) -> bool:
            return any(fnmatchcase(f"{feature}.{weight}", pattern) for pattern in patterns)

        return matches(self.trained) and not matches(self.frozen)

    def build(self, setting: FeatureContext) -> dict[str, Feature]:
        """The features that have something to work on in this setting."""
        has_informants = len(setting.species) > 1
        features = {}
        for name, options in self.features.items():
            kind = self._kind(name)
            if kind.needs_genes and not setting.layout.code:
                continue
            try:
                feature = kind(setting, **_without_type(options))
                if has_informants or feature.source != INFORMANTS:
                    feature.check()
                    features[name] = feature
            except InputError as error:
                raise InputError(f"in feature {name}, {error}") from None
        if setting.layout.code and self.second_pass_of(features):
            features[FIRST_PASS] = FirstPass(setting)
        return features

    def second_pass_of(self, features: Collection[str]) -> tuple[str, ...]:
        """Those of some features, as `build` names them, that are in the second pass."""
        return tuple(name for name in features if name in (*self.second_pass, FIRST_PASS))

    @property
    def _segment_features(self) -> list[str]:
        return [name for name in self.features if self._kind(name).needs_lengths]

    def _kind(self, name: str) -> type[Feature]:
        kind = str(self.features[name].get("type", name))
        if kind not in REGISTRY:
            raise InputError(
                f"unknown feature type {kind}; the nearest are {nearest(kind, REGISTRY)}."
                " A feature of your own must be imported before its recipe or model is loaded"
            )
        return REGISTRY[kind]


def bundled_recipes() -> dict[str, Path]:
    """List the recipes that come with phylocrf.

    :return: The TOML file of each, by the name that `Recipe.load` takes.
    """
    return {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}


def _table(name: str, value: Any) -> Mapping[str, Any]:
    if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
        raise checks.refuse(name, "a table", value)
    return value


def _check_motifs(name: str, motifs: tuple[str, ...], pattern: str, example: str) -> None:
    if not (motifs and all(re.fullmatch(pattern, motif) for motif in motifs)):
        raise checks.refuse(name, f'a list such as ["{example}"]', list(motifs))


def _changed_features(
    features: Mapping[str, FeatureOptions], changes: Mapping[str, Any]
) -> dict[str, FeatureOptions]:
    changed = dict(features)
    for name, options in changes.items():
        if options is False:
            if name not in features and name not in REGISTRY:
                similar = nearest(name, features)
                raise InputError(f"there is no feature {name} to drop; the nearest are {similar}")
            changed.pop(name, None)
        elif isinstance(options, Mapping):
            changed[name] = {**features.get(name, {}), **options}
        else:
            raise checks.refuse(f"feature {name}", "a table of options, or false", options)
    return changed


def _registered_name(kind: Any) -> str:
    if not (isinstance(kind, type) and issubclass(kind, Feature) and kind is not Feature):
        raise checks.refuse("a feature", "a name, or a subclass of phylocrf.Feature", kind)
    if REGISTRY.get(kind.name) is not kind:
        raise InputError(f"a later feature is also named {kind.name}; give each its own name")
    return kind.name


def _without_type(options: FeatureOptions) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key != "type"}
