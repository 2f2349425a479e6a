"""lx.Classifier: predicts one label, or several, for each text."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.estimator import option
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.options import check_choice, check_int, check_number, short_repr
from lexarray.base.types import Array, Doubles, Longs, Texts
from lexarray.classify.explaining import WordWeights
from lexarray.classify.labels import as_column, as_indicator_matrix, encode_classes, encode_lists, has_lists
from lexarray.classify.learner import Learner
from lexarray.classify.sampling import choose_to_label
from lexarray.classify.targets import ClassTarget, MultiLabel, SingleLabel
from lexarray.classify.training_data import EncodedLabels
from lexarray.words.columns import to_list
from lexarray.words.table_rows import as_token_lists, reject_table_rows


def _check_class_weight(name: str, value: object) -> str | dict[Any, float]:
    if not isinstance(value, Mapping):
        return check_choice("class_weight, unless it is a dict,", value, ["balanced"])
    return {label: check_number(f"The class weight of {short_repr(label)}", value[label]) for label in value}


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class Classifier(Learner):
    """Learns to label texts.

    Labels are strings or numbers. For multi-label classification, give a list of them for each text, or a 0/1 matrix.
    None marks an unlabeled text, which all models but "mlp" also learn from.
    An option left at None takes the model's default. An option that the model does not take is an error.

    Args:
        model: "linear", an SVM on n-grams; or one of the neural models, which need PyTorch: "mlp", "embedding",
            "cnn", and the recurrent "rnn", "lstm" and "gru"; or "ensemble", which mixes a network with the linear model
            and takes the options of both.
        --- For all models ---
        class_weight: "balanced", to give each class the same total weight, or a dict from labels to weights.
        analyzer: how texts are tokenized: an Analyzer, or a dict of changes to the default, such as
            `{"remove": ["html"]}`. "linear" and "mlp" also take a list of Analyzers. The default is `Analyzer("auto")`,
            to which the linear model adds n-grams that suit the texts' script and length.
        max_tokens: the maximum size of the vocabulary. By default 20,000 for "mlp" and "embedding", and 50,000 for the
            other networks.
        seed: the seed of the random numbers.
        threads: how many threads to use. By default, all cores.
        progress: whether to show a progress bar. By default, only on a terminal.
        --- For the linear model ---
        C: the inverse of the regularization strength. By default it is chosen on held-out rows.
        embedder: an Embedder, or what one takes, such as a hub name. Its embeddings are used beside the n-grams, which
            helps most with few rows.
        --- For "ensemble" ---
        network: which neural model to mix in. By default "lstm".
        --- For all neural models ---
        encoder: an Encoder, such as one of subwords, in place of `analyzer` and `max_tokens`. A fitted one is used as
            it is. Otherwise a copy is fitted on the training rows.
        hidden: the widths of the dense layers. By default (64, 32) for "mlp", (64,) for "embedding", and otherwise ().
        schedule: "one-cycle", a learning rate that rises and then falls to zero; or "constant", with early stopping.
            The default is "constant" for "mlp" or if `patience` is given, and otherwise "one-cycle".
        epochs: the maximum number of epochs. By default up to 12 for a cycle, 20 with early stopping and 10 without,
            or more for few rows.
        batch_size: the number of texts in a step. By default 32 to 512, depending on the number of rows.
        optimizer: "adamw" (the default for a cycle), "adam" (the default for a constant rate), "rmsprop" or "sgd".
        learning_rate: a cycle's peak is by default 0.004, or 0.01 for "mlp" and "embedding". A constant rate is 0.001,
            or up to 0.004 for the larger default batches.
        dropout: the dropout rate before the dense, recurrent and convolutional layers. By default 0.3, or 0 for "mlp".
        validation: the fraction of rows to hold out. By default 0.1 up to 2,000 rows, or 0 with under 500 texts.
        patience: stop after this many epochs without a lower validation loss. By default 2 at a constant rate. 0 never
            stops early, and keeps the last weights instead of the best.
        device: the PyTorch device to train and predict on. By default a GPU, if there is one; under 1,000 texts are
            predicted on the CPU. It can be changed after fitting.
        --- For "embedding", "cnn" and the recurrent models ---
        dim: the width of the embedding. By default 192, or 64 for "embedding", or that of `vectors`.
        pooling: "mean" (the default), "max" or "flatten" for "embedding"; "max" (the default) or "mean" for the others,
            or "last" for the recurrent models.
        length: longer texts are truncated to this many tokens. By default it is chosen from the training texts.
        keep: whether a truncated text keeps its "start" (the default) or its "end".
        vectors: WordVectors to initialize the embedding with, or False for random values. By default, vectors are
            learned from the texts.
        freeze: whether training leaves those vectors unchanged.
        word_dropout: the fraction of tokens that training hides. By default 0.15.
        --- For "cnn" and the recurrent models ---
        units: the width of a layer. By default 256 filters over three tokens, or 128 units in each direction.
        layers: the number of such layers. By default 1.
        bidirectional: whether a recurrent layer also reads the text backwards. By default it does.

    >>> Classifier().fit(["good soup", "bad soup", "good tea", "bad tea"], [1, 0, 1, 0]).predict(["good rice"])
    array([1])
    """

    _target_types = SingleLabel, MultiLabel

    class_weight: str | Mapping[Any, float] | None = option(None, _check_class_weight)

    def _encode_labels(self, labels: Any, n_texts: int) -> EncodedLabels:
        if (y := as_indicator_matrix(labels, n_texts)) is not None:
            target = MultiLabel.of(np.arange(y.shape[1]), y, as_matrix=True)
        elif has_lists(values := as_column(labels, n_texts)):
            classes, y = encode_lists(values)
            target = MultiLabel.of(classes, y, as_matrix=False)
        else:
            classes, y = encode_classes(values, getattr(labels, "dtype", None))
            return EncodedLabels(SingleLabel(classes), y, self._class_weights(classes, np.bincount(y))[y])
        # A text's weight is the mean of its labels' weights.
        totals = np.einsum("ij,j->i", y, self._class_weights(target.classes, y.sum(axis=0)))
        return EncodedLabels(target, y, np.where(y.any(axis=1), totals / np.maximum(y.sum(axis=1), 1), 1))

    def _class_weights(self, classes: Array, counts: Array) -> Doubles:
        if isinstance(self.class_weight, str):
            # A few rows cannot stand for half of the data: no held-out one would be recognized, so every text would
            # become a toss-up. The exponent is 0.4 for two rows, 0.8 for five and 0.94 for ten.
            return np.asarray((counts.max() / np.maximum(counts, 1)) ** (counts**2 / (counts**2 + 6)))
        given, labels = self.class_weight or {}, classes.tolist()
        if unknown := given.keys() - set(labels):
            raise InputError(f"class_weight names {short_repr(unknown)}, but the labels are {short_repr(labels)}.")
        return np.array([given.get(label, 1) for label in labels], np.float64)

    @property
    def _target(self) -> ClassTarget:
        assert isinstance(self._predictor.target, ClassTarget)
        return self._predictor.target

    @property
    def classes_(self) -> Array:
        """The sorted labels, in the order of the columns of `predict_proba`."""
        return self._target.classes

    @property
    def thresholds_(self) -> Doubles:
        """For a multi-label model, the probability above which each of `classes_` is predicted."""
        if not isinstance(self._target, MultiLabel):
            raise AttributeError("Only a classifier that was fitted on lists of labels has thresholds.")
        return self._target.thresholds

    @accepts_xy
    def predict(self, texts: Texts) -> Any:
        """Predicts each text's label or labels.

        Args:
            texts: strings, lists of tokens, or a Corpus.

        Returns:
            An array of labels. After fitting on lists of labels, a list of lists; after a 0/1 matrix, such a matrix.
        """
        predicted = self._fitted().map_scores(texts, self._target.predictions, self.threads)
        return predicted.tolist() if isinstance(self._target, MultiLabel) and not self._target.as_matrix else predicted

    @accepts_xy
    def predict_proba(self, texts: Texts) -> Doubles:
        """Predicts the probability of each class.

        Args:
            texts: strings, lists of tokens, or a Corpus.

        Returns:
            An array with a row for each text and a column for each of `classes_`.
        """
        return self._fitted().map_scores(texts, self._target.probabilities, self.threads)

    @accepts_xy
    def decision_function(self, texts: Texts) -> Doubles:
        """Computes the scores that the predictions are based on.

        Args:
            texts: strings, lists of tokens, or a Corpus.

        Returns:
            A score for each text and class. With two classes there is one for each text, which is positive for the
            second class. In a multi-label model, a score is positive above the label's threshold.
        """
        return self._fitted().map_scores(texts, self._target.decisions, self.threads)

    def top(self, texts: Texts, k: int = 3) -> list[list[tuple[Any, float]]]:
        """Predicts each text's likeliest labels.

        Args:
            texts: strings, lists of tokens, or a Corpus.
            k: the number of labels for each text.

        Returns:
            For each text, (label, probability) pairs, the likeliest first.
        """
        k, result = check_int("k", k), []
        for _, scores in self._fitted().score_batches(texts, self.threads):
            best = np.argsort(-scores, axis=1, kind="stable")[:, :k]
            probabilities = np.take_along_axis(self._target.probabilities(scores), best, axis=1).tolist()
            labels = self.classes_[best].tolist()
            result += [list(zip(*row, strict=True)) for row in zip(labels, probabilities, strict=True)]
        return result

    def uncertain(self, texts: Texts, k: int = 100) -> Longs:
        """Chooses the texts whose labels would teach the model most.

        Among those closest to another prediction, it prefers texts with common words that the chosen ones lack. Blank
        texts, and near copies of a chosen one, are left out.

        Args:
            texts: the unlabeled texts: strings, lists of tokens, or a Corpus.
            k: the maximum number of texts to choose.

        Returns:
            Their indices, the most useful first.
        """
        k, rows = check_int("k", k), as_token_lists(to_list(reject_table_rows(texts)))
        order = np.argsort(self._fitted().map_scores(rows, self._target.certainty, self.threads), kind="stable")
        return choose_to_label(rows, order, k, thread_count(self.threads))

    def strongest(self, k: int = 10) -> dict[Any, WordWeights]:
        """Finds the words and phrases that raise each class's score most. Only the linear model supports this.

        Args:
            k: the maximum number of words for each class.

        Returns:
            For each label, (word, weight) pairs, the strongest first.
        """
        return dict(zip(self.classes_.tolist(), self._fitted().strongest(k, (1,), self.threads), strict=True))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        return dataclasses.replace(tags, estimator_type="classifier", classifier_tags=ClassifierTags(multi_label=True))
