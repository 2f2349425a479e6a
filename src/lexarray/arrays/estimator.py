"""The life cycle that all estimators share. It follows scikit-learn's conventions without importing it."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, Self, TypeAlias, TypeVar

from lexarray.analysis.analyzer import WORDS, Analyzer, as_analyzer, as_option, replace_unchecked
from lexarray.base import storage
from lexarray.base.errors import InputError, NotFittedError
from lexarray.base.machine import MAX_THREADS
from lexarray.base.options import check_bool, check_choice, check_int, short_repr
from lexarray.base.state import Saved, State
from lexarray.base.types import PathLike

# The checked options, under their names, and whatever `Estimator._resolve` derives from them. Never changed in place.
Params: TypeAlias = SimpleNamespace
# What a model was made from. That decides what happens when an option changes; see `Estimator`.
Source: TypeAlias = Literal["fit", "file", "options"]


class Option(NamedTuple):
    check: Callable[[str, Any], Any] | None
    is_saved: bool
    is_live: bool


def option(
    default: Any, check: Callable[..., Any] | None = None, *limits: Any, saved: bool = True, live: bool = False
) -> Any:
    """Declares an option, as a field of an estimator's dataclass.

    Args:
        default: its default. If that is None, None is not checked.
        check: called with the name, the value and `limits`. It raises, or returns the value as the model needs it.
        saved: whether it is among a file's settings. If not, the model saves it, or it belongs to the machine.
        live: whether it can be changed without a new fit.
    """
    checker = check and (lambda name, value: None if value is None is default else check(name, value, *limits))
    return dataclasses.field(default=default, metadata={"option": Option(checker, saved, live)})


def private_option(default: Any, check: Callable[..., Any]) -> Any:
    """Declares a rule of an earlier release, which is saved but is not an argument. Its name starts with "_"."""
    return dataclasses.field(default=default, init=False, metadata={"option": Option(check, True, False)})


def threads_option() -> Any:
    return option(None, check_int, 1, MAX_THREADS, saved=False, live=True)


def changed(params: Params, **values: Any) -> Params:
    return Params(**vars(params) | values)


class Model(Protocol):
    """All that an estimator answers from. It is immutable, so copies of the estimator share it."""

    @property
    def params(self) -> Params: ...

    def state(self) -> State:
        """Without the options that the estimator saves."""

    @classmethod
    def restore(cls, state: State, params_with: Callable[..., Params]) -> Self:
        """`params_with` takes the options that `state` saved as objects, and returns them with the others."""


ModelType = TypeVar("ModelType", bound=Model)


class Estimator(Saved, Generic[ModelType]):
    """Options are attributes, kept as given. Checked, they become the `params` of a model.

    What changing an option does depends on where the model came from:
    - After a fit, nothing until the next fit.
    - After loading, using the estimator is an error, since it is seldom fitted again and the change would be lost.
    - A model that follows from the options alone is made again.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _metadata: ClassVar[dict[str, tuple[str, ...]]] = {}  # what scikit-learn may route to each method
    _in_state: ClassVar[tuple[str, ...]] = "_model", "_source", "_has_changed"
    _default_analyzer: ClassVar[Analyzer] = WORDS
    _model_type: type[ModelType]

    threads: int | None
    _model: ModelType | None = None
    _source: Source = "options"
    _has_changed = True  # an option was set since the model was last used

    def __post_init__(self) -> None:
        self._params()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in self.__dataclass_fields__ and name not in ("threads", "progress"):
            self._has_changed = True

    @classmethod
    @functools.cache
    def _options(cls) -> dict[str, Option]:
        return {
            field.name: field.metadata.get("option", Option(None, False, False)) for field in dataclasses.fields(cls)
        }

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        """From the signature, which a user's subclass may have changed."""
        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}

    def _params(self, **overrides: Any) -> Params:
        """Raises if an option is wrong."""
        given = {name: overrides[name] if name in overrides else getattr(self, name) for name in self._options()}
        checks = ((name, declared.check) for name, declared in self._options().items() if declared.check)
        params = Params(**given | {name: check(name, given[name]) for name, check in checks})
        self._resolve(params)
        return params

    def _resolve(self, params: Params) -> None:
        """Checks the options against each other, and adds what follows from them."""

    def _needs_texts(self, params: Params) -> bool:
        """Whether a model must be fitted, or follows from the options alone."""
        return True

    def _adopt(self, model: ModelType, source: Source = "fit") -> Self:
        self._model, self._source, self._has_changed = model, source, False
        return self

    def _fitted(self) -> ModelType:
        if self._has_changed:
            self._adopt(self._updated_model(), self._source)
        assert self._model is not None
        return self._model

    def _updated_model(self) -> ModelType:
        """The model to use after an option was set. Subclasses make the models that follow from their options."""
        if self._model is None or self._source == "options":
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call .fit first, or lx.load a saved one."
            )
        for name, declared in self._options().items() if self._source == "file" else ():
            if not declared.is_live and _differs(getattr(self, name), loaded := getattr(self._model.params, name)):
                raise InputError(
                    f"This {type(self).__name__} was loaded with {name}={short_repr(loaded)}, and only a new fit can "
                    "change that. Call .fit, or set the option back."
                )
        return self._model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options; with `deep`, also the analyzer's, named as in `analyzer__ngrams`."""
        params = {name: getattr(self, name) for name in self._defaults()}
        if deep and isinstance(analyzer := params.get("analyzer"), Analyzer):
            params |= {f"analyzer__{name}": value for name, value in analyzer.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Changes options for the next `fit`, which checks them. An analyzer's are named as in `analyzer__ngrams`."""
        nested = {
            key.removeprefix("analyzer__"): params.pop(key) for key in list(params) if key.startswith("analyzer__")
        }
        if nested:
            params["analyzer"] = self._adjusted(params.get("analyzer", getattr(self, "analyzer", None)), nested)
        for name in params:
            check_choice(f"An option of {type(self).__name__}", name, self._defaults())
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def _adjusted(self, analyzer: Any, changes: Mapping[str, Any]) -> Any:
        return replace_unchecked(as_analyzer(analyzer, self._default_analyzer, check=False), dict(changes))

    def __repr__(self) -> str:
        shown = [
            f"{name}={repr(value) if name == 'analyzer' else short_repr(value)}"
            for name, default in self._defaults().items()
            if _differs(value := getattr(self, name), default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def save(self, path: PathLike, *, whole: bool = False) -> None:
        """Writes one file, without pickle, that `lx.load` opens. If this fails, the old file stays intact.

        Of a pretrained model, the file records the name, revision and checksums. With `whole` it contains the model
        too, and opens on a machine without a network.
        """
        state, kind = self._state(), next(one for one in type(self).__mro__ if one.__module__.startswith("lexarray."))
        storage.write(path, kind.__name__, state.with_optional_arrays() if check_bool("whole", whole) else state)

    def _state(self) -> State:
        model = self._fitted()
        state, saved = model.state(), (name for name, declared in self._options().items() if declared.is_saved)
        # The model may write an option itself, if JSON cannot hold it as it is.
        options = {name.lstrip("_"): getattr(model.params, name) for name in saved} | state.settings.get("options", {})
        state.settings["options"] = options
        return state

    def _restored_model(self, state: State, **overrides: Any) -> ModelType:
        saved = state.get("options", dict)
        values = {
            name: saved.get(name.lstrip("_"), default) if declared.is_saved else default
            for name, declared in self._options().items()
            for default in [self.__dataclass_fields__[name].default]
        }
        return self._model_type.restore(state, lambda **objects: self._params(**values | overrides | objects))

    def _restore(self, state: State) -> None:
        adopt_loaded(self, self._restored_model(state))

    def _pickled(self) -> dict[str, Any]:
        return {"model": None if self._source == "options" else self._state().pickled()}

    def _unpickle(self, contents: dict[str, Any]) -> None:
        if contents["model"] is not None:
            self._adopt(self._restored_model(State.unpickled(contents["model"])))

    def __getstate__(self) -> dict[str, Any]:
        contents = super().__getstate__()
        if self._source != "options" and "analyzer" in contents["attributes"]:
            contents["attributes"]["analyzer"] = as_option(contents["attributes"]["analyzer"])
        return contents

    def __deepcopy__(self, memo: object) -> Self:
        return copy.copy(self)

    def __sklearn_is_fitted__(self) -> bool:
        return self._source != "options" or not self._needs_texts(self._params())

    def get_metadata_routing(self) -> Any:
        """What scikit-learn's metadata routing may pass to each method."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if (requested := vars(self).get("_metadata_request")) is not None:
            return get_routing_for_object(requested)
        request = MetadataRequest(type(self).__name__)
        for method, names in self._metadata.items():
            for name in names:
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def _request(self, method: str, **aliases: bool | str | None) -> Self:
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request = request  # the name under which scikit-learn's clone copies it
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(two_d_array=False, string=True),
        )


EstimatorType = TypeVar("EstimatorType", bound=Estimator[Any])


def model_of(estimator: Estimator[ModelType]) -> ModelType:
    """Raises NotFittedError if there is none."""
    return estimator._fitted()


def fitted_params(estimator: Estimator[Any]) -> Params:
    """The options that its model was made with."""
    params: Params = estimator._fitted().params
    return params


def params_of(estimator: Estimator[Any]) -> Params:
    """The current options, checked."""
    return estimator._params()


def adopt_loaded(estimator: EstimatorType, model: Any) -> EstimatorType:
    """Gives an estimator a model that was loaded or converted, and that model's options."""
    vars(estimator).update({name: getattr(model.params, name) for name in estimator._options()})
    return estimator._adopt(model, "file" if estimator._needs_texts(model.params) else "options")


def for_inference(estimator: EstimatorType, threads: int | None) -> EstimatorType:
    """A copy that runs on this many threads, without a progress bar or what only further fitting needs."""
    light = copy.copy(estimator)
    if light._source != "options":
        light._fitted()
    vars(light).pop("_counted", None)
    vars(light).update({"threads": threads} | ({"progress": False} if "progress" in light._options() else {}))
    return light


def _differs(value: Any, other: Any) -> bool:
    return type(value) is not type(other) or bool(value != other)
