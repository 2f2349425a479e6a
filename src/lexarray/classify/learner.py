"""What Classifier and Regressor share: the options, fitting, scoring in batches, and saving."""

import copy
import dataclasses
import functools
import importlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.dense_rows import concatenate_batches
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import Estimator, Params, option, threads_option
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.options import check_bool, check_choice, check_int, check_number
from lexarray.base.progress import progress_bar
from lexarray.base.row_errors import naming_rows
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Texts
from lexarray.classify import labels as labelling
from lexarray.classify import settings, splits
from lexarray.classify.explaining import Evidence, top_weights, weights_by_word
from lexarray.classify.linear.model import LinearModel
from lexarray.classify.linear.training import fit_linear
from lexarray.classify.model import History, Model, TrainingJob
from lexarray.classify.targets import NumericTarget, Target, restore_target
from lexarray.embed.embedder import check_embedder
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.columns import TokenList, iter_chunks, to_list
from lexarray.words.table_rows import reject_table_rows

_OWN = ("model", "seed", "threads", "progress", "class_weight")  # the options that are no model's
_BATCH_CELLS = 1 << 21  # scores that are computed at a time


@dataclasses.dataclass(frozen=True, eq=False)
class LearnerModel:
    """A fitted Classifier or Regressor."""

    params: Params
    predictor: Model

    def state(self) -> State:
        params, predictor = self.params, self.predictor
        given = {"own_analyzer": params.analyzer is not None, "own_encoder": params.encoder is not None}
        state = State(
            given | {"model": params.model, "target": predictor.target.settings(), "history": predictor.history}
        )
        if isinstance(weights := getattr(params, "class_weight", None), Mapping):  # as pairs: JSON's keys are strings
            state.settings["options"] = {"class_weight": [[np.array(one).item(), weights[one]] for one in weights]}
        state.put("fitted", predictor.state())
        return state

    @classmethod
    def restore(cls, state: State, params_with: Callable[..., Params]) -> Self:
        objects: dict[str, Any] = {"model": state.get("model")}
        if isinstance(pairs := state.get("options", dict).get("class_weight"), list):
            if not all(isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], Hashable) for pair in pairs):
                raise InputError("its class weights are malformed")
            objects["class_weight"] = dict(pairs)
        params = params_with(**objects)
        target, fitted = restore_target(state.part("target"), params.targets), state.part("fitted")
        predictor = (
            LinearModel.restore(fitted, target)
            if params.model == "linear"
            else _neural(params.model).NeuralModel.restore(fitted, params.model, target)
        )
        predictor.history = history = state.get("history", list)
        if not all(isinstance(one, dict) and all(type(x) in (int, float) for x in one.values()) for one in history):
            raise InputError("its history is malformed")
        if state.get("own_analyzer"):
            params.analyzer = predictor.preprocessor.analyzer
        if state.settings.get("own_encoder") and isinstance(predictor.preprocessor, Encoder):
            params.encoder = predictor.preprocessor
        if isinstance(predictor, LinearModel) and predictor.meaning is not None:
            params.embedder = copy.copy(predictor.meaning.embedder)
        return cls(params, predictor)


@dataclasses.dataclass(eq=False, repr=False)
class Learner(Estimator[LearnerModel]):
    _targets: ClassVar[tuple[type[Target], ...]]
    _metadata: ClassVar = {"fit": ("sample_weight",), "score": ("sample_weight",)}
    _model_type = LearnerModel

    model: str = option("linear", check_choice, settings.MODELS)
    _: dataclasses.KW_ONLY
    seed: int = option(0, check_int, 0, 2**63 - 1)
    analyzer: Analyzer | Sequence[Analyzer] | None = option(None, saved=False)
    embedder: Any = option(None, check_embedder, saved=False)
    encoder: Encoder | None = option(None, settings.check_encoder, saved=False)
    max_tokens: int | None = option(None, check_int, 3)
    C: float | None = option(None, check_number, 1e-9)
    hidden: Sequence[int] | None = option(None, settings.check_widths)
    dim: int | None = option(None, check_int, 1, settings.MAX_WIDTH)
    units: int | None = option(None, check_int, 1, settings.MAX_WIDTH)
    pooling: str | None = option(None)
    length: int | None = option(None, check_int, 1, settings.MAX_LENGTH)
    keep: str | None = option(None, check_choice, ("start", "end"))
    vectors: WordVectors | None = option(None, settings.check_vectors, saved=False)
    freeze: bool | None = option(None, check_bool, saved=False)
    epochs: int | None = option(None, check_int)
    batch_size: int | None = option(None, check_int)
    optimizer: str | None = option(None, check_choice, ("adam", "rmsprop", "sgd"))
    learning_rate: float | None = option(None, check_number, 1e-12)
    dropout: float | None = option(None, check_number, 0, 0.95)
    validation: float | None = option(None, check_number, 0, 0.9)
    patience: int | None = option(None, check_int, 0)
    device: str | None = option(None, lambda name, device: str(device), saved=False, live=True)
    threads: int | None = threads_option()
    progress: bool | None = option(None, saved=False, live=True)

    def _resolve(self, params: Params) -> None:
        given = {name: value for name, value in vars(params).items() if name not in _OWN}
        params.settings, params.targets = settings.checked(params.model, given), self._targets

    def _adjusted(self, analyzer: Any, changes: Mapping[str, Any]) -> Any:
        """The default depends on the model and the texts, so changes to it are kept as a dict."""
        return (
            {**(analyzer or {}), **changes}
            if isinstance(analyzer, Mapping | None)
            else super()._adjusted(analyzer, changes)
        )

    def _encoded(self, labels: Any, n_texts: int) -> tuple[Target, Array, Doubles]:
        """The target, the labels as it encodes them, and the weight that they give each row."""
        raise NotImplementedError

    @accepts_xy
    def fit(self, texts: Texts, labels: Any = None, sample_weight: Any = None) -> Self:
        """Learns from texts and their labels. A Corpus brings its own labels."""
        self._params()
        rows = _as_token_lists(to_list(reject_table_rows(texts)))
        if not rows:
            raise InputError(
                "There are no texts to fit on: the corpus is empty. If it is a generator, it may be used up."
            )
        with naming_rows(texts):
            target, y, weights = self._encoded(_labels_of(texts, labels), len(rows))
        return self._fit_rows(rows, target, y, weights * labelling.weights_of(sample_weight, len(rows)))

    def _fit_rows(self, rows: list[Any], target: Target, y: Array, weights: Doubles) -> Self:
        trainer = (
            fit_linear
            if self.model == "linear"
            else functools.partial(_neural(self.model, "training").fit_neural, self.model)
        )
        if not weights.any():
            raise InputError("Every row has the weight 0. Check class_weight and sample_weight.")
        if not (kept := weights > 1e-9 * weights.max()).all():
            rows, y, weights = [rows[at] for at in np.flatnonzero(kept)], y[kept], weights[kept]
        with progress_bar("Training", 1, self.progress) as report:
            job = TrainingJob(
                rows,
                target,
                y,
                weights / weights.mean(),
                splits.duplicate_groups(rows),
                int(self.seed),
                thread_count(self.threads),
                report,
            )
            params = self._params()
            return self._adopt(LearnerModel(params, trainer(job, params.settings)))

    @property
    def _predictor(self) -> Model:
        return self._fitted().predictor

    def _scored(self, texts: Texts) -> Iterator[tuple[Any, Doubles]]:
        """Some texts at a time, with their scores."""
        model, threads = self._predictor, thread_count(self.threads)
        size = _BATCH_CELLS // model.target.width
        for _, portion in iter_chunks(reject_table_rows(texts), 1_000_000):
            portion = _as_token_lists(portion)
            if len(portion) <= size:
                yield portion, model.scores(portion, threads)
                continue
            portion = list(portion)
            for first in range(0, len(portion), size):
                some = portion[first : first + size]
                yield some, model.scores(some, threads)

    def _gathered(self, texts: Texts, answer: Callable[[Doubles], Array]) -> Array:
        whole = concatenate_batches((answer(scores) for _, scores in self._scored(texts)), texts)
        return answer(np.empty((0, self._predictor.target.width))) if whole is None else whole

    @accepts_xy
    def score(self, texts: Texts, labels: Any = None, sample_weight: Any = None) -> float:
        """The first of `metrics`: accuracy for classes, micro F1 for lists of labels, and R² for numbers."""
        return next(iter(self.metrics(texts, labels, sample_weight).values()))

    def metrics(self, texts: Texts, labels: Any = None, sample_weight: Any = None) -> dict[str, float]:
        """How well the texts' labels are predicted, by each measure that suits them."""
        true, predicted = (part.tolist() for part in self.compare(texts, labels))
        return self._predictor.target.metrics(true, predicted, labelling.weights_of(sample_weight, len(true)))

    def compare(self, texts: Texts, labels: Any = None) -> tuple[Array, Array]:
        """The true and the predicted label of each text. True labels that can never match are an error."""
        target = self._predictor.target
        if not (predicted := self._gathered(texts, target.predictions).tolist()):
            raise InputError("There are no texts to score: the corpus is empty.")
        with naming_rows(texts):
            true = target.checked(_labels_of(texts, labels), len(predicted))
        return np.fromiter(true, object, len(true)), np.fromiter(predicted, object, len(true))

    def explain(self, texts: Texts, k: int = 10) -> list[Evidence]:
        """For each text, the `k` words or phrases that weighed most for its likeliest label, or on its number."""
        k, by_size = options.check_int("k", k), isinstance(self._predictor.target, NumericTarget)
        return [
            top_weights(self._word_weights(text, column), k, by_size)
            for some, scores in self._scored(texts)
            for text, column in zip(some, scores.argmax(axis=1).tolist(), strict=True)
        ]

    def _word_weights(self, text: Any, column: int) -> dict[str, float]:
        model = self._predictor
        unit = model.target.spread if isinstance(model.target, NumericTarget) else 1
        weights = Counter(weights_by_word(text, model.token_weights(text, column)))
        if isinstance(model, LinearModel):
            weights.update(model.meaning_weights(text, column, thread_count(self.threads)))
        return {word: weight * unit for word, weight in weights.items()}

    def _strongest(self, k: int, signs: tuple[int, ...]) -> list[Evidence]:
        if not isinstance(model := self._predictor, LinearModel):
            raise InputError("In a neural model a token's weight depends on the text. Use .explain(texts).")
        return model.strongest(options.check_int("k", k), signs, thread_count(self.threads))

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Whether, or under which name, scikit-learn's metadata routing passes weights to `fit`."""
        return self._request("fit", sample_weight=sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Whether, or under which name, scikit-learn's metadata routing passes weights to `score`."""
        return self._request("score", sample_weight=sample_weight)

    @property
    def history_(self) -> History:
        """Each epoch's loss and measure, on training and validation rows. The linear model has one entry."""
        return self._predictor.history

    @property
    def front_(self) -> Encoder | Vectorizer:
        """The fitted step that turns texts into the model's input."""
        return self._predictor.preprocessor

    @property
    def n_parameters_(self) -> int:
        """How many weights the model holds."""
        return sum(layer.parameters for layer in self._predictor.layers())

    @property
    def vectors_(self) -> WordVectors:
        """The embedding that was learned."""
        vectors: WordVectors | None = getattr(self._predictor, "vectors", lambda: None)()
        if vectors is None:
            raise AttributeError('Only "embedding" and the recurrent models learn word vectors, and not with subwords.')
        return vectors

    def summary(self) -> str:
        """A table of the layers and their parameter counts."""
        rows = [(layer.name, " x ".join(map(str, layer.shape)), layer.parameters) for layer in self._predictor.layers()]
        return "\n".join(
            f"{name:<24}{shape:>16}{count:>14,}" for name, shape, count in [*rows, ("total", "", self.n_parameters_)]
        )

    def __sklearn_clone__(self) -> Self:
        """As scikit-learn's own, but a fitted `encoder` stays fitted, since its ids are an option here."""
        from sklearn.base import clone

        params = self.get_params(deep=False)
        is_fitted = isinstance(self.encoder, Encoder) and self.encoder.__sklearn_is_fitted__()
        kept = {"encoder": copy.copy(params.pop("encoder"))} if is_fitted else {}
        twin = type(self)(**{name: clone(value, safe=False) for name, value in params.items()}, **kept)
        if "_metadata_request" in vars(self):
            twin._metadata_request = self.get_metadata_routing()
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags, tags.target_tags.required = None, True
        return tags


def _neural(model: str, part: str = "model") -> Any:
    options.require_extra("torch", "torch", f"model={model!r}")
    return importlib.import_module(f"lexarray.classify.neural.{part}")


def _as_token_lists(rows: Any) -> Any:
    """For rows that were checked together: a fold or a single one of them could look like a table's."""
    if not isinstance(rows, list) or set(map(type, rows)) == {str}:
        return rows
    return [row if isinstance(row, str) else TokenList(row) for row in rows]


def _labels_of(texts: Texts, labels: Any) -> Any:
    if labels is None and (labels := getattr(texts, "labels", None)) is None:
        raise InputError(
            "There are no labels. Pass one for each text, or name their column: --label NAME, or lx.read(label=...)."
        )
    return labels
