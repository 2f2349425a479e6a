"""What Classifier and Regressor share: the options, fitting, scoring in batches, and saving."""

import copy
import dataclasses
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.dense_rows import concatenate_batches
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import Estimator, Params, option, threads_option
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.options import check_bool, check_choice, check_int, check_number, short_repr
from lexarray.base.progress import progress_bar
from lexarray.base.row_errors import among_rows, naming_rows
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Ids, PathLike, Texts
from lexarray.classify import display, registry
from lexarray.classify.explaining import WordWeights, top_weights, weights_by_word
from lexarray.classify.labels import check_sample_weight, labeled_part
from lexarray.classify.model import History, Model
from lexarray.classify.targets import NumericTarget, Target
from lexarray.classify.training_data import EncodedLabels, TrainingData
from lexarray.embed.embedder import check_embedder
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.columns import iter_chunks, to_list
from lexarray.words.table_rows import as_token_lists, reject_table_rows

_MAX_WIDTH, _MAX_LAYERS, _MAX_LENGTH = 65_536, 100, 1_000_000
_SCORES_PER_BATCH = 1 << 21


@dataclasses.dataclass(frozen=True, eq=False)
class LearnerModel:
    """The fitted state of a Classifier or Regressor."""

    params: Params
    predictor: Model

    def score_batches(self, texts: Texts, threads: int | None) -> Iterator[tuple[Any, Doubles]]:
        """Yields batches of texts with their scores, so that memory stays bounded even with many classes."""
        size, threads = _SCORES_PER_BATCH // self.predictor.target.width, thread_count(threads)
        for _, chunk in iter_chunks(reject_table_rows(texts), 1_000_000):
            batches = [as_token_lists(chunk)]
            if len(batches[0]) > size:
                rows = list(batches[0])
                batches = [rows[start : start + size] for start in range(0, len(rows), size)]
            for batch in batches:
                yield batch, self.predictor.scores(batch, threads)

    def map_scores(self, texts: Texts, function: Callable[[Doubles], Array], threads: int | None) -> Array:
        """Applies `function` to the scores of each batch, and concatenates the results."""
        result = concatenate_batches((function(scores) for _, scores in self.score_batches(texts, threads)), texts)
        return function(np.empty((0, self.predictor.target.width))) if result is None else result

    def word_weights(self, text: Any, column: int, threads: int | None) -> dict[str, float]:
        """What each word or phrase adds to one of a text's scores. For a regressor, that is in the labels' unit."""
        target = self.predictor.target
        unit = target.std if isinstance(target, NumericTarget) else 1
        weights = weights_by_word(text, self.predictor.token_weights(text, column, thread_count(threads)))
        return weights if unit == 1 else {word: weight * unit for word, weight in weights.items()}

    def strongest(self, k: int, signs: tuple[int, ...], threads: int | None) -> list[WordWeights]:
        return self.predictor.strongest(check_int("k", k), signs, thread_count(threads))

    def state(self) -> State:
        params, predictor = self.params, self.predictor
        state = State({"own_analyzer": params.analyzer is not None, "own_encoder": params.encoder is not None})
        state.settings.update(model=params.model, target=predictor.target.settings(), history=predictor.history)
        if isinstance(weights := getattr(params, "class_weight", None), Mapping):
            pairs = [[np.array(label).item(), weight] for label, weight in weights.items()]  # JSON's keys are strings
            state.settings["options"] = {"class_weight": pairs}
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
        kind = check_choice("The target", state.part("target").get("kind"), params.target_types)
        target = params.target_types[kind].restore(state.part("target"))
        restore = registry.import_code(params.model, "restore")
        predictor = restore(state.part("fitted"), target, lambda **saved: params_with(**objects, **saved).settings)
        predictor.history = history = state.get("history", list)
        if not all(isinstance(row, dict) and set(map(type, row.values())) <= {int, float} for row in history):
            raise InputError("its history is malformed")
        if state.get("own_analyzer"):
            params.analyzer = predictor.preprocessor().analyzer
        if state.settings.get("own_encoder") and isinstance(predictor.preprocessor(), Encoder):
            params.encoder = predictor.preprocessor()
        params.embedder = copy.copy(predictor.embedder())
        return cls(params, predictor)


def _check_widths(name: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, list | tuple) or len(value) > _MAX_LAYERS:
        expected = f"the widths of up to {_MAX_LAYERS} layers, such as (64, 32)"
        raise InputTypeError(f"{name} must list {expected}, not {short_repr(value)}.")
    return tuple(check_int(f"Each width in {name}", width, 1, _MAX_WIDTH) for width in value)


def _check_vectors(name: str, value: Any) -> WordVectors | Literal[False]:
    if value is not False and not isinstance(value, WordVectors):
        raise InputTypeError(
            f"{name} must be WordVectors, as from lx.read_vectors(path), or False, not {short_repr(value)}."
        )
    return value


def _check_encoder(name: str, value: Any) -> Encoder:
    if not isinstance(value, Encoder):
        raise InputTypeError(f'{name} must be an Encoder, such as lx.Encoder(subwords="bpe"), not {short_repr(value)}.')
    if value.buckets is not None:
        raise InputError("A neural model needs an encoder with a vocabulary, not one that hashes. Leave out buckets.")
    return value


@dataclasses.dataclass(eq=False, repr=False)
class Learner(Estimator[LearnerModel]):
    """The base of Classifier and Regressor. `registry.MODELS` says which model takes which option, with its default."""

    _target_types: ClassVar[tuple[type[Target], ...]]
    _metadata: ClassVar = {"fit": ("sample_weight",), "score": ("sample_weight",)}
    _model_type = LearnerModel

    model: str = option("linear", check_choice, registry.MODELS)
    _: dataclasses.KW_ONLY
    seed: int = option(0, check_int, 0, 2**63 - 1)
    analyzer: Analyzer | Sequence[Analyzer] | None = option(None, saved=False)
    embedder: Any = option(None, check_embedder, saved=False)
    encoder: Encoder | None = option(None, _check_encoder, saved=False)
    max_tokens: int | None = option(None, check_int, 3)
    C: float | None = option(None, check_number, 1e-9)
    network: str | None = option(None, check_choice, registry.NETWORKS)
    hidden: Sequence[int] | None = option(None, _check_widths)
    dim: int | None = option(None, check_int, 1, _MAX_WIDTH)
    units: int | None = option(None, check_int, 1, _MAX_WIDTH)
    layers: int | None = option(None, check_int, 1, _MAX_LAYERS)
    bidirectional: bool | None = option(None, check_bool)
    pooling: str | None = option(None)
    length: int | None = option(None, check_int, 1, _MAX_LENGTH)
    keep: str | None = option(None, check_choice, ("start", "end"))
    vectors: WordVectors | Literal[False] | None = option(None, _check_vectors, saved=False)
    freeze: bool | None = option(None, check_bool, saved=False)
    epochs: int | None = option(None, check_int)
    batch_size: int | None = option(None, check_int)
    optimizer: str | None = option(None, check_choice, ("adamw", "adam", "rmsprop", "sgd"))
    schedule: str | None = option(None, check_choice, ("one-cycle", "constant"))
    learning_rate: float | None = option(None, check_number, 1e-12)
    dropout: float | None = option(None, check_number, 0, 0.95)
    word_dropout: float | None = option(None, check_number, 0, 0.95)
    validation: float | None = option(None, check_number, 0, 0.9)
    patience: int | None = option(None, check_int, 0)
    device: str | None = option(None, lambda name, device: str(device), saved=False, live=True)
    threads: int | None = threads_option()
    progress: bool | None = option(None, saved=False, live=True)

    def _resolve(self, params: Params) -> None:
        params.settings = registry.settings_for(params)
        params.target_types = {target.kind: target for target in self._target_types}

    def _with_analyzer_options(self, analyzer: Any, changes: Mapping[str, Any]) -> Any:
        """The default analyzer depends on the model and the texts, so changes to it are kept as a dict."""
        if isinstance(analyzer, Mapping | None):
            return {**(analyzer or {}), **changes}
        return super()._with_analyzer_options(analyzer, changes)

    def _encode_labels(self, labels: Any, n_texts: int) -> EncodedLabels:
        raise NotImplementedError

    def _training_data(self, texts: Texts, labels: Any, sample_weight: Any = None) -> TrainingData:
        threads = thread_count(self._params().threads)
        if not (rows := as_token_lists(to_list(reject_table_rows(texts)))):
            raise InputError("There are no texts to fit on: the corpus is empty, or is a generator that is used up.")
        with naming_rows(texts):
            labels, labeled = labeled_part(_labels_of(texts, labels), len(rows))
            with among_rows(labeled):
                encoded = self._encode_labels(labels, len(labeled))
        return TrainingData.of(rows, labeled, encoded, check_sample_weight(sample_weight, len(rows)), threads)

    def _fit_data(self, data: TrainingData) -> None:
        params = self._params()
        train = registry.import_code(params.model, "train")
        with progress_bar("Training", 1, self.progress) as report:
            job = data.job(params.seed, thread_count(params.threads), report)
            self._adopt(LearnerModel(params, train(job, params.settings)))

    def _fitted(self) -> LearnerModel:
        model = super()._fitted()
        return model if self.device is None else LearnerModel(model.params, model.predictor.on_device(str(self.device)))

    @property
    def _predictor(self) -> Model:
        return self._fitted().predictor

    @accepts_xy
    def fit(self, texts: Texts, labels: Any = None, sample_weight: Any = None) -> Self:
        """Trains the model.

        Args:
            texts: strings, lists of tokens, or a Corpus.
            labels: one for each text. By default, the labels of the Corpus. None, NaN or an empty string marks an
                unlabeled text. All models but "mlp" learn from those too.
            sample_weight: a weight of 0 or more for each text. Only the ratios matter.

        Returns:
            This estimator.

        Raises:
            InputError: if there are no texts, or an option, a label or a weight is invalid.
        """
        self._fit_data(self._training_data(texts, labels, sample_weight))
        return self

    @accepts_xy
    def score(self, texts: Texts, labels: Any = None, sample_weight: Any = None) -> float:
        """Computes the first of `metrics`.

        Args:
            texts: the texts to predict.
            labels: their true labels. By default, the labels of the Corpus.
            sample_weight: a weight for each text.

        Returns:
            The accuracy for classes, the micro F1 for lists of labels, or R² for numbers.
        """
        return next(iter(self.metrics(texts, labels, sample_weight).values()))

    def metrics(self, texts: Texts, labels: Any = None, sample_weight: Any = None) -> dict[str, float]:
        """Measures how well the labels of some texts are predicted. Unlabeled texts are left out.

        Args:
            texts: the texts to predict.
            labels: their true labels. By default, the labels of the Corpus.
            sample_weight: a weight for each text.

        Returns:
            "accuracy" and "macro F1" for classes; "micro F1" and "macro F1" for lists of labels; or "R²", "RMSE" and
            "mean absolute error" for numbers.
        """
        return self._predictor.target.metrics(*self._compare(texts, labels, sample_weight))

    def compare(self, texts: Texts, labels: Any = None) -> tuple[Array, Array]:
        """Predicts the labels of some texts, and checks that the true labels can be compared with them.

        Args:
            texts: the texts to predict.
            labels: their true labels. By default, the labels of the Corpus.

        Returns:
            The true and the predicted labels of the texts that have one, as two object arrays.

        Raises:
            InputError: if there are no texts, if the model knows none of the labels, or if a label is written
                differently than in training.
        """
        true, predicted, _ = self._compare(texts, labels, None)
        return np.fromiter(true, object, len(true)), np.fromiter(predicted, object, len(true))

    def _compare(self, texts: Texts, labels: Any, sample_weight: Any) -> tuple[list[Any], list[Any], Doubles]:
        target = self._predictor.target
        predicted = self._fitted().map_scores(texts, target.predictions, self.threads).tolist()
        if not predicted:
            raise InputError("There are no texts to score: the corpus is empty.")
        with naming_rows(texts):
            labels, rows = labeled_part(_labels_of(texts, labels), len(predicted))
            with among_rows(rows):
                true = target.check_test_labels(labels, len(rows))
        if not (weights := check_sample_weight(sample_weight, len(predicted))[rows]).any():
            raise InputError("Every labeled row has the weight 0. Check sample_weight.")
        return true, [predicted[row] for row in rows], weights

    def explain(self, texts: Texts, k: int = 10) -> list[WordWeights]:
        """Finds the words and phrases that contributed most to each prediction.

        Args:
            texts: the texts to explain.
            k: the maximum number of words for each text.

        Returns:
            For each text, (word, weight) pairs. A classifier lists those that add most to the score of the likeliest
            label. A regressor lists those that move its estimate furthest, up or down.
        """
        k, model = check_int("k", k), self._fitted()
        absolute = isinstance(model.predictor.target, NumericTarget)
        return [
            top_weights(model.word_weights(text, column, self.threads), k, absolute)
            for batch, scores in model.score_batches(texts, self.threads)
            for text, column in zip(batch, scores.argmax(axis=1).tolist(), strict=True)
        ]

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Tells scikit-learn's metadata routing whether to pass weights to `fit`.

        Args:
            sample_weight: True or False, the name under which they are routed, or None to make passing them an error.

        Returns:
            This estimator.
        """
        return self._request("fit", sample_weight=sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Tells scikit-learn's metadata routing whether to pass weights to `score`.

        Args:
            sample_weight: as for `set_fit_request`.

        Returns:
            This estimator.
        """
        return self._request("score", sample_weight=sample_weight)

    @property
    def history_(self) -> History:
        """Each epoch's loss and metric, on the training and validation rows. The linear model has one entry."""
        return self._predictor.history

    @property
    def front_(self) -> Encoder | Vectorizer:
        """The fitted preprocessor, which turns texts into the model's input."""
        return self._predictor.preprocessor()

    @property
    def n_parameters_(self) -> int:
        """The number of weights in the model."""
        return sum(layer.parameters for layer in self._predictor.layers())

    @property
    def vectors_(self) -> WordVectors:
        """The learned embedding, as word vectors."""
        if (vectors := self._predictor.word_vectors()) is None:
            raise AttributeError('The linear model, "mlp" and models of subwords have no word vectors.')
        return vectors

    def summary(self) -> str:
        """Describes the model's layers.

        Returns:
            A string with the name, shape and parameter count of each layer, which a notebook displays as a table.
        """
        return display.summary(self._predictor.layers())

    def plot_history(self, path: PathLike | None = None) -> Any:
        """Plots a network's loss and metric by epoch, on the training and validation rows. It needs the extra `plot`.

        Args:
            path: where to save the picture, in the format of its suffix.

        Returns:
            A matplotlib Figure.

        Raises:
            InputError: the model is the linear one, which has no epochs.
        """
        return display.plot_history(self.history_, self._predictor.target.metric, path)

    def __sklearn_clone__(self) -> Self:
        """As scikit-learn's `clone`, but a fitted `encoder` stays fitted, since its vocabulary is an option here."""
        from sklearn.base import clone

        params = self.get_params(deep=False)
        is_fitted = isinstance(self.encoder, Encoder) and self.encoder.__sklearn_is_fitted__()
        kept = {"encoder": copy.copy(params.pop("encoder"))} if is_fitted else {}
        cloned = type(self)(**{name: clone(value, safe=False) for name, value in params.items()}, **kept)
        if "_metadata_request" in vars(self):
            cloned._metadata_request = self.get_metadata_routing()
        return cloned

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = None
        tags.target_tags.required = True
        return tags


def training_data(learner: Learner, texts: Texts, labels: Any) -> TrainingData:
    """Checks and encodes the labels once, so that fits on different subsets of the rows have the same classes."""
    return learner._training_data(texts, labels)


def fit_data(learner: Learner, data: TrainingData) -> None:
    learner._fit_data(data)


def out_of_fold_scores(learner: Learner, data: TrainingData) -> tuple[Ids, Doubles, Target]:
    """Cross-validates a linear model. Returns indices into `data.rows`, their scores, and the tuned target."""
    from lexarray.classify.linear.training import fit_and_validate

    params = learner._params()
    with progress_bar("Checking labels", 1, learner.progress) as report:
        job = dataclasses.replace(data.job(params.seed, thread_count(params.threads), report), validates_all=True)
        result = fit_and_validate(job, params.settings)
    return result.held_out, result.scores, result.model.target


def _labels_of(texts: Texts, labels: Any) -> Any:
    labels = getattr(texts, "labels", None) if labels is None else labels
    if labels is None:
        remedy = "Pass one for each text, or name their column: --label NAME, or lx.read(label=...)."
        raise InputError(f"There are no labels. {remedy}")
    return labels
