"""Recipes: which features, decoder and training make up a model. A recipe is data, never code."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from phylocrf.data.errors import InputError, nearest
from phylocrf.data.evidence import Evidence
from phylocrf.features.base import INFORMANTS, REGISTRY, Feature, Setting
from phylocrf.features.evidence import describe_source
from phylocrf.io.files import FilePath, read_text
from phylocrf.learning.schedule import Schedule

FOLDER = Path(__file__).parent / "recipes"
MOST_CLADES = 5  # the joint states of the clades must fit 16-bit codes


@dataclass(frozen=True)
class Recipe:
    description: str = ""
    decoder: str = "gcrf"
    clades: int = 4
    trained: tuple[str, ...] = ("*",)  # patterns of feature.weight names; the rest stay as counted
    frozen: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ("cover", "ends", "exact")  # the features made for each source
    training: Schedule = field(default_factory=Schedule)
    features: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.decoder not in ("gcrf", "chain"):
            raise InputError("the decoder must be gcrf or chain")
        if not 1 <= self.clades <= MOST_CLADES:
            raise InputError(f"clades must be between 1 and {MOST_CLADES}")
        if not set(self.evidence) <= {"cover", "ends", "exact"}:
            raise InputError("evidence must list some of cover, ends and exact")
        for name, options in self.features.items():
            kind = self._kind(name)
            _check_options(kind, _own_options(options), f"feature {name}")
            if self.decoder == "chain" and kind.needs_lengths:
                raise InputError(f"a chain cannot use {name}, which scores whole segments")

    @classmethod
    def load(cls, source: "FilePath | Recipe") -> "Recipe":
        """A bundled recipe by name, or a TOML file."""
        if isinstance(source, Recipe):
            return source
        path = bundled_recipes().get(str(source), source)
        if not Path(path).exists():
            raise InputError(
                f"no such recipe or file; the bundled recipes are {', '.join(bundled_recipes())}",
                path,
            )
        try:
            return cls.from_dict(tomllib.loads(read_text(path)))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"not a TOML recipe: {error}", path) from None
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{path}: "), path) from None

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> "Recipe":
        """`extends` names a bundled recipe to start from; `NAME = false` drops one of its
        features."""
        given = dict(given)
        base = cls()
        if (parent := given.pop("extends", None)) is not None:
            if parent not in tuple(bundled_recipes()):
                raise InputError(f"extends must name one of {', '.join(bundled_recipes())}")
            base = cls.load(parent)
        training, changes = given.pop("training", {}), given.pop("features", {})
        if not (isinstance(training, Mapping) and isinstance(changes, Mapping)):
            raise InputError("training and features must be tables")
        features = dict(base.features)
        for name, options in changes.items():
            if options is False:
                features.pop(name, None)
            elif isinstance(options, Mapping):
                features[name] = {**features.get(name, {}), **options}
            else:
                raise InputError(f"feature {name} must be a table of options, or false")
        _check_options(cls, given, "the recipe")
        _check_options(Schedule, training, "training")
        if given.get("decoder") == "chain":
            inherited = base.with_decoder("chain").features
            features = {n: own for n, own in features.items() if n in inherited or n in changes}
        return replace(
            base,
            training=replace(base.training, **_frozen(training)),
            features=features,
            **_frozen(given),
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def with_feature(
        self, name: str, kind: type[Feature] | None = None, **options: Any
    ) -> "Recipe":
        """Add a feature, or change the options of one."""
        options = {**self.features.get(name, {}), **options}
        return replace(
            self, features={**self.features, name: options | ({"type": kind.name} if kind else {})}
        )

    def without(self, *names: str) -> "Recipe":
        return replace(
            self, features={n: own for n, own in self.features.items() if n not in names}
        )

    def with_training(self, **options: Any) -> "Recipe":
        return replace(self, training=replace(self.training, **options))

    def with_decoder(self, decoder: str) -> "Recipe":
        """Switching to the chain drops the features that score whole segments."""
        unfit = [name for name in self.features if self._kind(name).needs_lengths]
        return replace(self.without(*unfit) if decoder == "chain" else self, decoder=decoder)

    @property
    def scores_segments(self) -> bool:
        return any(self._kind(name).needs_lengths for name in self.features)

    def with_source(self, name: str, items: Evidence) -> "Recipe":
        """Add this recipe's evidence features for a source, unless some feature already
        reads it."""
        if any(options.get("source") == name for options in self.features.values()):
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
        def matches(patterns: tuple[str, ...]) -> bool:
            return any(fnmatchcase(f"{feature}.{weight}", str(pattern)) for pattern in patterns)

        return matches(self.trained) and not matches(self.frozen)

    def build(self, setting: Setting) -> dict[str, Feature]:
        """The features that have something to work on in this setting."""
        kinds = {name: self._kind(name) for name in self.features}
        features = {
            name: kind(setting, **_own_options(self.features[name]))
            for name, kind in kinds.items()
            if setting.layout.code or not kind.needs_genes
        }
        return {
            n: own
            for n, own in features.items()
            if len(setting.species) > 1 or own.source != INFORMANTS
        }

    def _kind(self, name: str) -> type[Feature]:
        kind = str(self.features[name].get("type", name))
        if kind not in REGISTRY:
            raise InputError(
                f"unknown feature type {kind}; the nearest are {nearest(kind, REGISTRY)}."
                " A feature of your own must be imported before its recipe or model is loaded"
            )
        return REGISTRY[kind]


def bundled_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}


def _frozen(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in options.items()
    }


def _own_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key != "type"}


def _check_options(kind: type, options: Mapping[str, Any], where: str) -> None:
    defaults = {option.name: option.default for option in fields(kind) if option.name != "setting"}
    alike = {bool: bool, int: int, float: (int, float), str: str, tuple: (list, tuple)}
    for key, value in options.items():
        if key not in defaults:
            raise InputError(f"{where} has no option {key}; its options are {', '.join(defaults)}")
        if not isinstance(value, alike.get(type(defaults[key]), object)):  # type: ignore[arg-type]
            raise InputError(f"in {where}, {key} must be a value like {defaults[key]!r}")
