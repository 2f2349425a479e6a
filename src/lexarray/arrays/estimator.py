"""What Encoder, Vectorizer and Classifier share: scikit-learn's conventions, without importing it."""

import inspect
from typing import Any, ClassVar, Self

from lexarray.base import storage
from lexarray.base.options import choice, shown
from lexarray.base.state import Saved
from lexarray.base.types import PathLike
from lexarray.words.analyzer import Analyzer, as_analyzer


class NotFittedError(ValueError, AttributeError):
    """An object was used before `fit`."""


class Estimator(Saved):
    """Options are attributes, kept as given. A fit freezes them: changing one changes nothing before the next.

    Only `threads` takes effect at once, since no result depends on it.
    """

    _kind: ClassVar[str]

    def _check(self) -> None:
        """Raises if an option is wrong."""
        raise NotImplementedError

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
        """Changes options for the next `fit`. An analyzer's options are named as in `analyzer__ngrams`."""
        nested = {
            name.removeprefix("analyzer__"): params.pop(name) for name in list(params) if name.startswith("analyzer__")
        }
        changed = self.get_params(deep=False)
        for name, value in params.items():
            changed[choice(f"An option of {type(self).__name__}", name, changed)] = value
        if nested:
            changed["analyzer"] = as_analyzer(changed["analyzer"]).replace(**nested)
        for name, value in type(self)(**changed).get_params(deep=False).items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        changed = [
            f"{name}={repr(value) if name == 'analyzer' else shown(value)}"
            for name, default in self._defaults().items()
            if type(value := getattr(self, name)) is not type(default) or value != default
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def _not_fitted(self) -> NotFittedError:
        return NotFittedError(f"This {type(self).__name__} is not fitted yet. Call .fit first, or lx.load a saved one.")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(two_d_array=False, string=True),
        )
