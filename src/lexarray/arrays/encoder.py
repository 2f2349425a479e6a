"""Converts texts to sequences of ids, and back."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Self, cast

from lexarray.analysis.analyzer import WORD_ANALYZER, Analyzer, as_analyzer, preserving_tokens
from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.counting import CountingEstimator
from lexarray.arrays.encoder_model import EncoderModel
from lexarray.arrays.encoder_spans import transform_with_spans
from lexarray.arrays.estimator import Params, option, private_option, threads_option
from lexarray.arrays.fixed_vocabulary import materialize, with_reserved
from lexarray.arrays.sequences import Sequences
from lexarray.base import options
from lexarray.base.atomic_write import write_text
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.options import short_repr
from lexarray.base.types import Array, PathLike, Texts
from lexarray.subwords import byte_bpe, learned
from lexarray.words.columns import is_missing
from lexarray.words.vocabulary import Lexicon

PAD, UNKNOWN = "<pad>", "<unk>"


def _check_tokens(name: str, value: object) -> str | tuple[str, ...]:
    if not isinstance(value, str | list | tuple):
        raise InputTypeError(f'{name} must be a token, such as "<s>", or a list of them, not {short_repr(value)}.')
    return str(value) if isinstance(value, str) else options.check_strings(name, value)


def _byte_level_analyzer(given: Analyzer) -> Analyzer:
    """The analyzer whose tokens "byte-bpe" counts."""
    if given != WORD_ANALYZER:
        raise InputError(
            f'subwords="byte-bpe" keeps each text exactly as it is, so it cannot be combined with {given!r}. '
            'Leave out the analyzer, or use subwords="bpe".'
        )
    return Analyzer(byte_bpe.counting_scheme(), lower=False, unify=())


@dataclass(eq=False, repr=False)
class Encoder(CountingEstimator[EncoderModel]):
    """Turns each text into the ids of its tokens.

    Args:
        analyzer: how texts are tokenized. By default, into lowercase words.
        max_tokens: the maximum number of ids, including the reserved ones. The most frequent tokens get them.
        min_count: how many occurrences a token needs to get an id. By default, one.
        order: "frequency" assigns ids by descending count, and sorts tokens with equal counts. "first-seen" assigns
            them in order of appearance.
        reserved: tokens that get the first ids. Input text never produces them.
        vocabulary: the tokens in id order, instead of learning them. For a plain list of words, the reserved tokens
            are put first. A dict keeps every position, and so does a list that contains a reserved token or starts
            with a special one such as "<s>".
        buckets: hash the tokens into this many ids, including the reserved ones, instead of learning a vocabulary.
        padding: the reserved token that pads short rows.
        unknown: the reserved token that replaces tokens without an id. If it is not reserved, such tokens raise an
            error. None drops them, as Keras does, which shifts the positions of later tokens.
        start: a token, or a list of tokens, to put before each row. It is reserved automatically, and truncation
            keeps it.
        end: like `start`, but put after each row.
        subwords: "bpe" learns `max_tokens` pieces (30,000 by default), which can represent any token of the analyzer.
            "byte-bpe" learns pieces of the raw text's bytes, as GPT-2 does, so `decode` restores each text exactly. It
            takes no analyzer. A piece needs `min_count` occurrences. Unless `min_count=1` is passed, it must also
            occur in two different texts.
        threads: the number of threads. By default, all cores are used.

    Raises:
        InputError: an option has an invalid value, or conflicts with another.
        InputTypeError: an option has the wrong type.

    >>> encoder = Encoder().fit(["red fox", "red hen"])
    >>> encoder.transform(["red shy fox"]).tolist()
    [[2, 1, 3]]
    """

    _model_type = EncoderModel

    analyzer: Analyzer | None = option(None, saved=False)
    _: KW_ONLY
    # These three may change without a new fit, since `extend` reads them.
    max_tokens: int | None = option(None, options.check_int, live=True)
    min_count: int | None = option(None, options.check_int, live=True)
    order: str = option("frequency", options.check_choice, ("frequency", "first-seen"), live=True)
    reserved: Sequence[str] = option((PAD, UNKNOWN), options.check_strings)
    vocabulary: Iterable[str] | None = option(None, saved=False)
    buckets: int | None = option(None, options.check_int)
    padding: str = option(PAD)
    unknown: str | None = option(UNKNOWN)
    start: str | Sequence[str] | None = option(None, _check_tokens)
    end: str | Sequence[str] | None = option(None, _check_tokens)
    subwords: str | None = option(None, options.check_choice, ("bpe", "byte-bpe"))
    threads: int | None = threads_option()
    # Whether a reserved token in a token list gets its id. It does not in encoders from 0.1.0 or from Keras.
    _reserved_in_lists: bool = private_option(True, options.check_bool)

    def __post_init__(self) -> None:
        self.vocabulary = materialize(self.vocabulary)
        super().__post_init__()

    def _resolve(self, params: Params) -> None:
        params.analyzer = as_analyzer(params.analyzer)
        params.start_tokens = (params.start,) if isinstance(params.start, str) else params.start or ()
        params.end_tokens = (params.end,) if isinstance(params.end, str) else params.end or ()
        params.reserved = reserved = tuple(dict.fromkeys([*params.reserved, *params.start_tokens, *params.end_tokens]))
        for name, size in ("max_tokens", params.max_tokens), ("buckets", params.buckets):
            options.check_optional_int(f"{name}, which counts the {len(reserved)} reserved,", size, len(reserved) + 1)
        roles = {"padding": params.padding, "unknown": params.unknown}
        for role, defaults in ("padding", [PAD]), ("unknown", [UNKNOWN, None]):
            if roles[role] not in (*reserved, *defaults):
                raise InputError(f"{role}={short_repr(roles[role])} must be a reserved token. Add it to reserved=.")
        options.reject_combination("buckets", params, vocabulary=None, max_tokens=None, min_count=1)
        options.reject_combination("subwords", params, vocabulary=None, buckets=None, order="frequency")
        if params.subwords is not None:
            (learned if params.subwords == "bpe" else byte_bpe).check_options(params.max_tokens, reserved)
        if params.vocabulary is not None:
            params.vocabulary = with_reserved(params.vocabulary, params.analyzer, reserved, roles)
            params.analyzer = preserving_tokens(params.analyzer, params.vocabulary)
            if (size := len(params.vocabulary)) > (params.max_tokens or size):
                raise InputError(f"The vocabulary has {size:,} ids, more than max_tokens. Raise or remove max_tokens.")
        params.analyzers = [_byte_level_analyzer(params.analyzer) if params.subwords == "byte-bpe" else params.analyzer]
        params.needs_texts = params.buckets is None and params.vocabulary is None
        params.allowed_in_lists = frozenset(reserved if params._reserved_in_lists else ()) - {params.padding}

    @property
    def vocabulary_(self) -> Lexicon:
        """The tokens and their ids, as a `Vocabulary` or `Buckets`. Its length is the size of an embedding table."""
        return self._fitted().lexicon

    def extend(self, texts: Texts) -> Self:
        """Appends new tokens to the vocabulary, without changing any existing id. If unfitted, this is `fit`.

        Args:
            texts: strings or token lists. A new token must occur `min_count` times in them. If `max_tokens` leaves no
                room for some tokens, a warning says so.

        Returns:
            This encoder.

        Raises:
            InputError: the encoder uses `buckets` or `subwords`, which already cover every token.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(texts)
        model, counts, left_out = self._fitted().extended(self._params(), texts, thread_count(self.threads))
        if left_out:
            cause = f"{left_out:,} new tokens stay unknown: the vocabulary is full at max_tokens={self.max_tokens:,}."
            warnings.warn(f"{cause} Raise it with .set_params(max_tokens=...) and extend again.", stacklevel=2)
        if model.params.vocabulary is not None and self.vocabulary is not None:
            self.vocabulary = model.params.vocabulary
        if (counted := self._counted) is not None:
            self._counted = counted.plus(model.params, [counts], counted.is_private or not model.contains_all(counts))
        return self._adopt(model, "file" if self._source == "file" else "fit")

    @accepts_xy
    def transform(self, texts: Texts, pairs: Texts | None = None, *, spans: bool = False) -> Sequences:
        """Encodes many texts, or pairs of texts.

        Args:
            texts: strings or token lists.
            pairs: a second text for each. Both go in one row, with a pretrained model's template for pairs. Other
                encoders put the end tokens after each text.
            spans: also find each token's position and word, for the result's `spans` and `word_ids`.

        Returns:
            The ids of each text, neither padded nor truncated. Call `.pad()` on the result for an array.

        Raises:
            NotFittedError: the encoder has not been fitted.
            InputError: the numbers of texts and pairs differ; or a token is not in the vocabulary, and `unknown` is not
                a reserved token.
        """
        model = self._fitted()
        if spans is False or not options.check_bool("spans", spans):
            return (
                model.transform(texts, self.threads)
                if pairs is None
                else model.transform_pairs(texts, pairs, self.threads)
            )
        ids = transform_with_spans(model, texts, self.threads)
        return ids if pairs is None else model.pair_builder.join(ids, transform_with_spans(model, pairs, self.threads))

    def encode(self, text: str) -> list[int]:
        """Encodes one text.

        Args:
            text: the text.

        Returns:
            Its ids.

        Raises:
            InputTypeError: `text` is not a string.
        """
        model = self._fitted()
        encode_short = model.encode_short  # Python finds an attribute faster if it is not called at once
        if (ids := encode_short(text)) is not None:
            return ids
        if not (isinstance(text, str) or is_missing(text)):
            raise InputTypeError(f"encode takes one text, not {short_repr(text)}. For many, use .transform.")
        return model.transform([text], 1).tolist()[0]

    @accepts_xy
    def fit_transform(self, texts: Texts, y: object = None) -> Sequences:
        """Equals `fit` followed by `transform`, but reads and tokenizes each text only once.

        Args:
            texts: strings or token lists.
            y: ignored. It exists for scikit-learn's pipelines.

        Returns:
            The ids of each text.

        Raises:
            InputError: for the same reasons as `fit` and `transform`.
        """
        return cast(Sequences, self._fit_transform(texts))

    def write(self, path: PathLike) -> None:
        """Writes a tokenizer.json with which Hugging Face tokenizers produces the same ids.

        Args:
            path: where to write. The name must end in ".json".

        Raises:
            InputError: the name has another ending, or the format cannot express an option, such as stems or n-grams.
        """
        from lexarray.subwords.writing import tokenizer_json  # imported late, since few programs need it

        if Path(path).suffix.lower() != ".json":
            raise InputError(f"write creates a tokenizer.json, not {Path(path).name}. Use that name, or call .save.")
        write_text(path, tokenizer_json(self._fitted()))

    def decode(self, ids: Sequences | Array | Iterable[Sequence[int]], *, reserved: bool = True) -> list[str]:
        """Turns ids back into texts, and skips padding.

        The padding id may also be a real token, as in GPT-2. Then it counts as padding only if all rows have the same
        length, and only in a run at one end of the row.

        Args:
            ids: one row for each text, as Sequences, a padded array or lists.
            reserved: keep the other reserved tokens, such as start and end tokens, in the text.

        Returns:
            One text for each row.

        Raises:
            InputTypeError: `ids` is a single row instead of a list of rows.
            InputError: an id is out of range, or the encoder uses `buckets`, which cannot be decoded.
        """
        return self._fitted().decoder.decode(ids, reserved is True or options.check_bool("reserved", reserved))


def with_plain_token_lists(encoder: Encoder) -> Encoder:
    """Makes the encoder treat a reserved token in a token list like any other word, as Keras does."""
    encoder._reserved_in_lists = False
    return encoder
