"""Texts and labels in, a model that labels texts out."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from lexarray.arrays.conventions import with_xy
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import Estimator
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base import options
from lexarray.base.machine import thread_count
from lexarray.base.progress import progress_bar
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Texts
from lexarray.learning.classify import labels as labelling
from lexarray.learning.classify.linear import LinearModel
from lexarray.learning.classify.model import Evidence, History, Model, softmax
from lexarray.learning.classify.settings import DEFAULTS, resolved
from lexarray.learning.vectors.word_vectors import WordVectors
from lexarray.words.analyzer import Analyzer, as_analyzer
from lexarray.words.columns import portions

MODELS = tuple(DEFAULTS)
_ALWAYS = ("model", "seed", "threads", "progress")


class Classifier(Estimator):
    """Learns to label texts. An option left at None takes its model's default; docs/classifiers.md lists them.

    Args:
        model: "linear", an SVM on n-grams; or, on PyTorch, "mlp", "embedding", "rnn", "lstm" or "gru".
        analyzer: how texts are cut. The linear model picks word or character n-grams by itself.
        max_tokens: the size of the vocabulary.
        C: the linear model's cost of an error; lower is smoother.
        hidden: the widths of the dense layers.
        dim, units: the widths of the embedding and of the recurrent layer.
        pooling: "mean" or "max"; "flatten" for "embedding"; "last" for the recurrent models.
        length, keep: longer texts are cut to this many tokens, keeping their "start" or "end".
        vectors, freeze: WordVectors that the embedding starts from, and whether it stays so.
        epochs, batch_size, optimizer, learning_rate, dropout: "adam", "rmsprop" or "sgd", and how it runs.
        validation: the share of rows to hold out; by default a tenth, from 500 rows.
        patience: stop after this many epochs without a better validation loss. 0 trains every epoch.
        device: where to train; by default a GPU if there is one.
        progress: whether to show a bar; by default on a terminal.

    >>> Classifier().fit(["good soup", "bad soup", "good tea", "bad tea"], [1, 0, 1, 0]).predict(["good rice"])
    array([1])
    """

    _kind = "Classifier"
    _metadata: ClassVar = {"score": ("sample_weight",)}
    _in_state = "classes_", "_model", "_fitted_with"

    classes_: Array
    _model: Model | None = None
    _fitted_with: dict[str, Any]  # what is saved of the options

    def __init__(
        self,
        model: str = "linear",
        *,
        seed: int = 0,
        analyzer: Analyzer | Sequence[Analyzer] | None = None,
        max_tokens: int | None = None,
        C: float | None = None,
        hidden: Sequence[int] | None = None,
        dim: int | None = None,
        units: int | None = None,
        pooling: str | None = None,
        length: int | None = None,
        keep: str | None = None,
        vectors: WordVectors | None = None,
        freeze: bool | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        dropout: float | None = None,
        validation: float | None = None,
        patience: int | None = None,
        device: str | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.model = model
        self.seed = seed
        self.analyzer = analyzer
        self.max_tokens = max_tokens
        self.C = C
        self.hidden = hidden
        self.dim = dim
        self.units = units
        self.pooling = pooling
        self.length = length
        self.keep = keep
        self.vectors = vectors
        self.freeze = freeze
        self.epochs = epochs
        self.batch_size = batch_size
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.validation = validation
        self.patience = patience
        self.device = device
        self.threads = threads
        self.progress = progress
        self._check()

    def _check(self) -> None:
        self._settings()
        thread_count(self.threads)
        if self.model in ("linear", "mlp"):
            Vectorizer(self.analyzer)
        else:
            as_analyzer(self.analyzer)

    def _settings(self) -> dict[str, Any]:
        given = {name: value for name, value in self.get_params(deep=False).items() if name not in _ALWAYS}
        return resolved(self.model, given) | {
            "model": self.model,
            "seed": options.whole("seed", self.seed, 0, 2**63 - 1),
        }

    @with_xy
    def fit(self, texts: Texts, labels: Any = None) -> Self:
        """Learns from texts and their labels, which are strings or numbers. A Corpus brings its own labels."""
        self._check()
        kind = _model_type(self.model)
        rows = [text or "" for _, portion in portions(texts) for text in portion]
        classes, targets = labelling.numbered(_labels_of(texts, labels), len(rows))
        with progress_bar("Training", 1, self.progress) as report:
            model = kind.fit(
                rows, targets, self._settings() | {"classes": len(classes)}, thread_count(self.threads), report
            )
        self._model, self.classes_, self._fitted_with = model, classes, self._saved_options()
        return self

    def _saved_options(self) -> dict[str, Any]:
        # The fitted model holds the analyzers and the embedding; the device is the next machine's business.
        left_out, checked = ("analyzer", "vectors", "freeze", "device", "threads", "progress"), self._settings()
        given = [name for name, value in self.get_params(deep=False).items() if value is not None]
        kept = {name: checked[name] for name in given if name not in left_out}
        return {"options": kept, "model": self.model, "own_analyzer": self.analyzer is not None}

    def _fitted(self) -> Model:
        if self._model is None:
            raise self._not_fitted()
        return self._model

    @with_xy
    def predict_proba(self, texts: Texts) -> Doubles:
        """A row for each text, with the probability of each of `classes_`."""
        model, threads = self._fitted(), thread_count(self.threads)
        scores = [model.scores(portion, threads) for _, portion in portions(texts)]
        return softmax(np.concatenate([np.empty((0, len(self.classes_))), *scores]))

    @with_xy
    def predict(self, texts: Texts) -> Array:
        best = self.predict_proba(texts).argmax(axis=1)
        predicted: Array = self.classes_[best]
        return predicted

    @with_xy
    def score(self, texts: Texts, labels: Any = None, sample_weight: Any = None) -> float:
        """The share of texts that get their label."""
        return float(np.average(np.equal(*self.compare(texts, labels)), weights=sample_weight))

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Whether, or under which name, scikit-learn's metadata routing passes weights to `score`."""
        return self._request("score", sample_weight=sample_weight)

    def compare(self, texts: Texts, labels: Any = None) -> tuple[Array, Array]:
        """The true and the predicted label of each text. True labels that can never match are an error."""
        predicted = self.predict(texts)
        true = labelling.listed(_labels_of(texts, labels), len(predicted))
        labelling.check_against(true, self.classes_.tolist())
        return np.array(true, object), predicted.astype(object)

    def explain(self, texts: Texts, k: int = 10) -> list[Evidence]:
        """For each text, the `k` n-grams that weighed most for its predicted label, with their weights."""
        model, threads, k = self._fitted(), thread_count(self.threads), options.whole("k", k)
        return [
            evidence
            for _, portion in portions(texts)
            for evidence in model.evidence(portion, model.scores(portion, threads).argmax(axis=1), k, threads)
        ]

    def strongest(self, k: int = 10) -> dict[Any, Evidence]:
        """For each class, the linear model's `k` heaviest n-grams."""
        if (found := self._fitted().strongest(options.whole("k", k))) is None:
            raise ValueError("In a neural model a token's weight depends on the text. Use .explain(texts).")
        return dict(zip(self.classes_.tolist(), found, strict=True))

    @property
    def history_(self) -> History:
        """Each epoch's loss and accuracy, on training and validation rows. The linear model has one accuracy."""
        return self._fitted().history

    @property
    def front_(self) -> Encoder | Vectorizer:
        """The fitted step that turns texts into the model's input."""
        return self._fitted().front

    @property
    def n_parameters_(self) -> int:
        return sum(layer.parameters for layer in self._fitted().layers())

    @property
    def vectors_(self) -> WordVectors:
        """The embedding that was learned."""
        vectors: WordVectors | None = getattr(self._fitted(), "vectors", lambda: None)()
        if vectors is None:
            raise AttributeError('Only "embedding" and the recurrent models learn word vectors.')
        return vectors

    def summary(self) -> str:
        """A table of the layers and their parameter counts."""
        rows = [(layer.name, " x ".join(map(str, layer.shape)), layer.parameters) for layer in self._fitted().layers()]
        return "\n".join(
            f"{name:<24}{shape:>16}{count:>14,}" for name, shape, count in [*rows, ("total", "", self.n_parameters_)]
        )

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags, tags.transformer_tags = "classifier", ClassifierTags(), None
        tags.target_tags.required = True
        return tags

    def _state(self) -> State:
        model = self._fitted()
        classes = {
            "labels": self.classes_.tolist(),
            "dtype": "U" if self.classes_.dtype.kind == "U" else self.classes_.dtype.name,
        }
        state = State(self._fitted_with | {"classes": classes, "history": model.history})
        state.put("fitted", model.state())
        return state

    def _restore(self, state: State) -> None:
        Classifier.__init__(self, **state.settings["options"])
        self._restore_model(state)
        if state.settings["own_analyzer"]:
            self.analyzer = self.front_.analyzer

    def _restore_model(self, state: State) -> None:
        saved, kind = state.settings["classes"], options.choice("model", state.settings["model"], MODELS)
        dtype = options.choice(
            "dtype", saved["dtype"], ["U", "object", *(np.dtype(code).name for code in "?bhiqBHIQefd")]
        )
        self.classes_ = np.array(labelling.listed(saved["labels"], len(saved["labels"])), dtype)
        count = options.whole("The number of classes", len(self.classes_), 2, labelling.MAX_CLASSES)
        model = _model_type(kind).restore(state.part("fitted"), kind, count)
        model.history = [{name: float(value) for name, value in entry.items()} for entry in state.settings["history"]]
        self._model = model
        self._fitted_with = {name: state.settings[name] for name in ("options", "model", "own_analyzer")}

    def _pickled(self) -> dict[str, Any]:
        return {"model": None if self._model is None else self._state().pickled()}

    def _unpickle(self, held: dict[str, Any]) -> None:
        if held["model"] is not None:
            self._restore_model(State.unpickled(held["model"]))


def _model_type(model: str) -> Any:
    if model == "linear":
        return LinearModel
    options.require_extra("torch", "torch", f"model={model!r}")
    from lexarray.learning.classify.neural import NeuralModel

    return NeuralModel


def _labels_of(texts: Texts, labels: Any) -> Any:
    if labels is None and (labels := getattr(texts, "labels", None)) is None:
        raise ValueError(
            "There are no labels. Pass one for each text, or name their column: --label NAME, or lx.read(label=...)."
        )
    return labels
