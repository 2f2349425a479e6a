"""What all that has options and can be saved shares: scikit-learn's conventions, without importing it."""

import inspect
from typing import Any, ClassVar, Self

from lexarray.analysis.analyzer import Analyzer, as_analyzer, as_option, replace_unchecked
from lexarray.base import storage
from lexarray.base.errors import InputError, NotFittedError
from lexarray.base.options import check_bool, check_choice, short_repr
from lexarray.base.state import Saved
from lexarray.base.types import PathLike


class Estimator(Saved):
    """Options are attributes, kept as given. A fit freezes them: changing one changes nothing before the next.

    Only `_used_without_fit` take effect at once. An object that was loaded is seldom fitted again, so using it with
    any other option changed is an error.
    """

    _kind: ClassVar[str]
    _metadata: ClassVar[dict[str, tuple[str, ...]]] = {}  # what scikit-learn may route to each method
    _used_without_fit: ClassVar[tuple[str, ...]] = "threads", "progress"
    _loaded_options: dict[str, Any] | None = None  # until the next fit
    _changed_since_load: tuple[str, ...] = ()

    def _check(self) -> None:
        """Raises if an option is wrong."""
        raise NotImplementedError

    def _note_loaded(self) -> None:
        options = self.get_params(deep=False)
        self._loaded_options = {name: value for name, value in options.items() if name not in self._used_without_fit}

    def _note_fitted(self) -> None:
        for name in "_loaded_options", "_changed_since_load":
            vars(self).pop(name, None)

    def _needs_fit(self) -> ValueError:
        name, loaded = self._changed_since_load[0], self._loaded_options or {}
        return InputError(
            f"This {type(self).__name__} was loaded with {name}={short_repr(loaded[name])}, and only a new fit can "
            "change "
            "that. Call .fit, or set the option back."
        )

    def save(self, path: PathLike) -> None:
        """Writes one file, without pickle, that `lx.load` opens. If this fails, the old file stays whole."""
        storage.write(path, self._kind, self._state())

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options; with `deep`, also the analyzer's, named as in `analyzer__ngrams`."""
        params = {name: getattr(self, name) for name in self._defaults()}
        if deep and isinstance(analyzer := params.get("analyzer"), Analyzer):
            params |= {f"analyzer__{name}": value for name, value in analyzer.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Changes options for the next `fit`, which checks them. An analyzer's are named as in `analyzer__ngrams`."""
        nested = {
            name.removeprefix("analyzer__"): params.pop(name) for name in list(params) if name.startswith("analyzer__")
        }
        for name in params:
            check_choice(f"An option of {type(self).__name__}", name, self._defaults())
        if nested:
            params["analyzer"] = replace_unchecked(
                as_analyzer(params.get("analyzer", vars(self)["analyzer"]), False), nested
            )
        for name, value in params.items():
            setattr(self, name, value)
        if self._loaded_options is not None:
            loaded = self._loaded_options.items()
            self._changed_since_load = tuple(name for name, value in loaded if _differs(getattr(self, name), value))
        return self

    def __repr__(self) -> str:
        changed = [
            f"{name}={repr(value) if name == 'analyzer' else short_repr(value)}"
            for name, default in self._defaults().items()
            if _differs(value := getattr(self, name), default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __getstate__(self) -> dict[str, Any]:
        if self._changed_since_load:
            raise self._needs_fit()
        held = super().__getstate__()
        for name in "_loaded_options", "_changed_since_load":
            held["attributes"].pop(name, None)
        if held.get("model") or held.get("counted"):
            held["attributes"]["analyzer"] = as_option(held["attributes"]["analyzer"])
        return held

    def _not_fitted(self) -> NotFittedError:
        return NotFittedError(f"This {type(self).__name__} is not fitted yet. Call .fit first, or lx.load a saved one.")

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


def _differs(value: Any, other: Any) -> bool:
    return type(value) is not type(other) or bool(value != other)


class MayEmbed(Estimator):
    """An estimator that may depend on a pretrained model's files."""

    def save(self, path: PathLike, *, whole: bool = False) -> None:
        """Writes one file, without pickle, that `lx.load` opens. If this fails, the old file stays whole.

        Of a pretrained model it records the name, revision and checksums. With `whole` it holds the model too, and
        opens on a machine without a network.
        """
        state = self._state()
        storage.write(path, self._kind, state.with_optional_arrays() if check_bool("whole", whole) else state)
