"""The life cycle that all estimators share. It follows scikit-learn's conventions without importing scikit-learn.

An estimator is a dataclass whose fields are declared with `option`. It goes through three stages:

1. Its options are attributes, stored as the user gave them.
2. `_params()` validates the options and returns them as `Params`.
3. Fitting or loading creates an immutable `Model` from those params. `_adopt` stores it, and `_fitted()` returns it.
"""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, Self, TypeAlias, TypeVar, cast

from lexarray.analysis.analyzer import WORD_ANALYZER, Analyzer, as_analyzer, replace_unchecked, without_stems
from lexarray.base import storage
from lexarray.base.errors import InputError, NotFittedError
from lexarray.base.machine import MAX_THREADS
from lexarray.base.options import check_bool, check_choice, check_int, short_repr
from lexarray.base.state import Saved, State
from lexarray.base.types import PathLike

# The validated options, and whatever `Estimator._resolve` derives from them. A model's params are never modified.
Params: TypeAlias = SimpleNamespace
# Where a model came from. This decides what happens when an option changes; see `Estimator`.
Source: TypeAlias = Literal["fit", "file", "options"]


class Option(NamedTuple):
    """The declaration of one option. `option` explains the fields."""

    default: Any
    check: Callable[..., Any] | None = None
    limits: tuple[Any, ...] = ()
    is_saved: bool = False
    is_live: bool = False


def option(
    default: Any, check: Callable[..., Any] | None = None, *limits: Any, saved: bool = True, live: bool = False
) -> Any:
    """Declares an option of an estimator.

    Args:
        default: the default value. If it is None, then None is accepted without a check.
        check: called with the name, the value and `limits`. It raises, or returns the value as the model needs it.
        *limits: further arguments for `check`.
        saved: whether the estimator saves the option. If not, the model saves it, or it is specific to the machine.
        live: whether the option can be changed without a new fit.

    Returns:
        A dataclass field.
    """
    return dataclasses.field(default=default, metadata={"option": Option(default, check, limits, saved, live)})


def private_option(default: Any, check: Callable[..., Any]) -> Any:
    """Declares a saved setting for an earlier release's rule. Its name starts with _, and `__init__` omits it."""
    return dataclasses.field(default=default, init=False, metadata={"option": Option(default, check, is_saved=True)})


def threads_option() -> Any:
    return option(None, check_int, 1, MAX_THREADS, saved=False, live=True)


def replace_params(params: Params, **values: Any) -> Params:
    """A copy of `params` with some values replaced."""
    return Params(**vars(params) | values)


class Model(Protocol):
    """Everything that a fitted estimator needs for its results. It is immutable, so copies of an estimator share it."""

    @property
    def params(self) -> Params: ...

    def state(self) -> State:
        """The saved form, without the options that the estimator saves."""

    @classmethod
    def restore(cls, state: State, params_with: Callable[..., Params]) -> Self:
        """`params_with` takes the options that the model saved itself, and returns the complete params."""


ModelType = TypeVar("ModelType", bound=Model)


class Estimator(Saved, Generic[ModelType]):
    """The base class of all estimators.

    The effect of changing an option depends on the model's source:

    - "fit": the change has no effect until the next fit.
    - "file": using the estimator raises an error, since a loaded one is rarely refitted and the change would be lost.
    - "options": a model that needs no texts, such as one that hashes tokens, is rebuilt when it is next used.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _metadata: ClassVar[dict[str, tuple[str, ...]]] = {}  # the arguments that scikit-learn may route to each method
    _in_state: ClassVar[tuple[str, ...]] = "_model", "_source", "_has_changed"
    _default_analyzer: ClassVar[Analyzer] = WORD_ANALYZER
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
        return {field.name: field.metadata.get("option", Option(field.default)) for field in dataclasses.fields(cls)}

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        """The constructor's arguments and their defaults. In a user's subclass, these may differ from the options."""
        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}

    def _params(self, **overrides: Any) -> Params:
        """Validates the current options, after replacing some of them by `overrides`."""
        params = Params()
        for name, declared in self._options().items():
            value = overrides[name] if name in overrides else getattr(self, name)
            if declared.check and (value is not None or declared.default is not None):
                value = declared.check(name, value, *declared.limits)
            setattr(params, name, value)
        self._resolve(params)
        return params

    def _resolve(self, params: Params) -> None:
        """Subclasses check the options against each other here, and add derived values to `params`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Returns the options, as scikit-learn's `clone` and searches expect.

        Args:
            deep: also include the analyzer's options, with names such as `analyzer__ngrams`.

        Returns:
            The value of each option, as it was given.
        """
        params = {name: getattr(self, name) for name in self._defaults()}
        if deep and isinstance(analyzer := params.get("analyzer"), Analyzer):
            params |= {f"analyzer__{name}": value for name, value in analyzer.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Changes options. The names are checked now, and the values by the next `fit`.

        Args:
            **params: the new values. The analyzer's options have names such as `analyzer__ngrams`.

        Returns:
            This estimator.

        Raises:
            InputError: a name is not one of the options.
        """
        nested_keys = [key for key in params if key.startswith("analyzer__")]
        if changes := {key.removeprefix("analyzer__"): params.pop(key) for key in nested_keys}:
            analyzer = params.get("analyzer", getattr(self, "analyzer", None))
            params["analyzer"] = self._with_analyzer_options(analyzer, changes)
        for name in params:  # check all names first, so that an error changes nothing
            check_choice(f"An option of {type(self).__name__}", name, self._defaults())
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def _with_analyzer_options(self, analyzer: Any, changes: Mapping[str, Any]) -> Any:
        """The value of the `analyzer` option after these changes to the analyzer's own options."""
        return replace_unchecked(as_analyzer(analyzer, self._default_analyzer, check=False), dict(changes))

    def __repr__(self) -> str:
        defaults, values = self._defaults(), Estimator.get_params(self, deep=False)
        given = {name: values[name] for name in defaults if _differs(values[name], defaults[name])}
        shown = (f"{name}={repr(value) if name == 'analyzer' else short_repr(value)}" for name, value in given.items())
        return f"{type(self).__name__}({', '.join(shown)})"

    def _needs_texts(self, params: Params) -> bool:
        """Whether a model must be fitted. If not, it follows from the options alone."""
        return True

    def _adopt(self, model: ModelType, source: Source = "fit") -> Self:
        self._model, self._source, self._has_changed = model, source, False
        return self

    def _fitted(self) -> ModelType:
        """The model to use now. Raises NotFittedError if there is none."""
        if self._has_changed:
            self._adopt(self._updated_model(), self._source)
        assert self._model is not None
        return self._model

    def _updated_model(self) -> ModelType:
        """The model to use after an option was set. Subclasses build the models that follow from the options alone."""
        kind = type(self).__name__
        if self._model is None or self._source == "options":
            raise NotFittedError(f"This {kind} is not fitted yet. Call .fit first, or lx.load a saved one.")
        if self._source == "file":
            for name, declared in self._options().items():
                if not declared.is_live and _differs(getattr(self, name), loaded := getattr(self._model.params, name)):
                    raise InputError(
                        f"This {kind} was loaded with {name}={short_repr(loaded)}, and only a new fit can change that. "
                        "Call .fit, or set the option back."
                    )
        return self._model

    def save(self, path: PathLike, *, whole: bool = False) -> None:
        """Saves the fitted estimator to one file, which contains no pickle. Open it with `lx.load`.

        Args:
            path: where to write. If saving fails, an existing file stays intact.
            whole: also store any pretrained model, so that the file opens on a machine without a network. By default,
                the file records only the model's name, revision and checksums.

        Raises:
            NotFittedError: the estimator has not been fitted.
            OSError: the file cannot be written.
        """
        state = self._state()
        own_class = next(base for base in type(self).__mro__ if base.__module__.startswith("lexarray."))
        storage.write(path, own_class.__name__, state.with_optional_arrays() if check_bool("whole", whole) else state)

    def _state(self) -> State:
        model, saved = self._fitted(), [name for name, declared in self._options().items() if declared.is_saved]
        state, values = model.state(), {name.lstrip("_"): getattr(model.params, name) for name in saved}
        # The model writes an option itself if JSON cannot represent the value as it is.
        state.settings["options"] = values | state.settings.get("options", {})
        return state

    def _restored_model(self, state: State, **overrides: Any) -> ModelType:
        saved, values = state.get("options", dict), {}
        for name, declared in self._options().items():
            values[name] = saved.get(name.lstrip("_"), declared.default) if declared.is_saved else declared.default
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
            contents["attributes"]["analyzer"] = without_stems(contents["attributes"]["analyzer"])
        return contents

    def __deepcopy__(self, memo: object) -> Self:
        return copy.copy(self)

    def __sklearn_is_fitted__(self) -> bool:
        return self._source != "options" or not self._needs_texts(self._params())

    def get_metadata_routing(self) -> Any:
        """Tells scikit-learn's metadata routing which arguments it may pass to each method.

        Returns:
            A `sklearn.utils.metadata_routing.MetadataRequest`.
        """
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
        self._metadata_request = request  # scikit-learn's clone copies the attribute of this name
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        inputs, transformer = InputTags(two_d_array=False, string=True), TransformerTags(preserves_dtype=[])
        return Tags(None, TargetTags(required=False), transformer_tags=transformer, input_tags=inputs)


EstimatorType = TypeVar("EstimatorType", bound=Estimator[Any])


def model_of(estimator: Estimator[ModelType]) -> ModelType:
    """The estimator's model. Raises NotFittedError if there is none."""
    return estimator._fitted()


def fitted_params(estimator: Estimator[Any]) -> Params:
    """The params that the estimator's model was created with."""
    return cast(Params, estimator._fitted().params)


def params_of(estimator: Estimator[Any]) -> Params:
    """Validates and returns the estimator's current options."""
    return estimator._params()


def adopt_loaded(estimator: EstimatorType, model: Any) -> EstimatorType:
    """Gives an estimator a loaded or converted model, and sets its options to that model's."""
    vars(estimator).update({name: getattr(model.params, name) for name in estimator._options()})
    return estimator._adopt(model, "file" if estimator._needs_texts(model.params) else "options")


def for_inference(estimator: EstimatorType, threads: int | None) -> EstimatorType:
    """A copy that uses this many threads, shows no progress bar, and lacks the counts for further fitting."""
    copied = copy.copy(estimator)
    if copied._source != "options":
        copied._fitted()  # builds a pending model while the counts are still there
    vars(copied).pop("_counted", None)
    vars(copied).update({"threads": threads} | ({"progress": False} if "progress" in copied._options() else {}))
    return copied


def _differs(value: Any, other: Any) -> bool:
    return type(value) is not type(other) or bool(value != other)
