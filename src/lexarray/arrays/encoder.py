"""Texts to sequences of ids, and back."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Self

from lexarray.analysis.analyzer import Analyzer, as_analyzer, preserving
from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.counting import CountingEstimator
from lexarray.arrays.encoder_model import EncoderModel
from lexarray.arrays.estimator import Params, option, private_option, threads_option
from lexarray.arrays.fixed_vocabulary import materialize, with_reserved
from lexarray.arrays.sequences import Sequences
from lexarray.base.atomic_write import write_text
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.options import (
    check_bool,
    check_choice,
    check_int,
    check_optional_int,
    check_strings,
    reject_combination,
    short_repr,
)
from lexarray.base.types import Array, PathLike, Texts
from lexarray.subwords import learned
from lexarray.words.columns import is_missing
from lexarray.words.vocabulary import Lexicon

PAD, UNKNOWN = "<pad>", "<unk>"


def _check_tokens(name: str, value: object) -> str | tuple[str, ...]:
    if not isinstance(value, str | list | tuple):
        raise InputTypeError(f'{name} must be a token, such as "<s>", or a list of them, not {short_repr(value)}.')
    return str(value) if isinstance(value, str) else check_strings(name, value)


@dataclass(eq=False, repr=False)
class Encoder(CountingEstimator[EncoderModel]):
    """Turns each text into the ids of its tokens.

    Args:
        analyzer: how texts are cut; by default into lower-case words.
        max_tokens: the most ids there may be, the reserved ones included. The commonest tokens get them.
        min_count: a token needs this many occurrences to get an id; by default one.
        order: ids go by falling "frequency", ties by spelling, or as "first-seen".
        reserved: tokens that get the first ids and that no text produces.
        vocabulary: the tokens, in id order, instead of learning them. Reserved tokens that a plain list of
            words lacks go first. A dict, or a list that has a reserved token or starts with a special one,
            keeps every position.
        buckets: hash tokens into this many ids, the reserved ones included, instead of learning them.
        padding: the reserved token whose id pads short rows.
        unknown: the reserved token that stands for tokens without an id. If it is not reserved, they raise
            an error. None leaves them out, as Keras does, so that positions shift.
        start, end: tokens that open and close each row, and survive its cutting. They are reserved for you.
            A list gives several.
        subwords: "bpe" learns `max_tokens` pieces, 30,000 by default, that spell every token of the analyzer. A piece
            needs `min_count` occurrences and, unless that is given as 1, two different texts.
        threads: by default, all cores.

    >>> encoder = Encoder().fit(["red fox", "red hen"])
    >>> encoder.transform(["red shy fox"]).tolist()
    [[2, 1, 3]]
    """

    _model_type = EncoderModel

    analyzer: Analyzer | None = option(None, saved=False)
    _: KW_ONLY
    # These three are live because `extend` reads them.
    max_tokens: int | None = option(None, check_int, live=True)
    min_count: int | None = option(None, check_int, live=True)
    order: str = option("frequency", check_choice, ("frequency", "first-seen"), live=True)
    reserved: Sequence[str] = option((PAD, UNKNOWN), check_strings)
    vocabulary: Iterable[str] | None = option(None, saved=False)
    buckets: int | None = option(None, check_int)
    padding: str = option(PAD)
    unknown: str | None = option(UNKNOWN)
    start: str | Sequence[str] | None = option(None, _check_tokens)
    end: str | Sequence[str] | None = option(None, _check_tokens)
    subwords: str | None = option(None, check_choice, ("bpe",))
    threads: int | None = threads_option()
    # Whether a reserved token in a token list gets its id. Not so in encoders from 0.1.0 and from Keras.
    _reserved_in_lists: bool = private_option(True, check_bool)

    def __post_init__(self) -> None:
        self.vocabulary = materialize(self.vocabulary)
        super().__post_init__()

    def _resolve(self, params: Params) -> None:
        params.analyzer = as_analyzer(params.analyzer)
        params.start_tokens, params.end_tokens = (
            (one,) if isinstance(one, str) else one or () for one in (params.start, params.end)
        )
        params.reserved = reserved = tuple(dict.fromkeys([*params.reserved, *params.start_tokens, *params.end_tokens]))
        for name in "max_tokens", "buckets":
            check_optional_int(
                f"{name}, which counts the {len(reserved)} reserved,", getattr(params, name), len(reserved) + 1
            )
        roles = {"padding": params.padding, "unknown": params.unknown}
        for role, defaults in ("padding", [PAD]), ("unknown", [UNKNOWN, None]):
            if roles[role] not in (*reserved, *defaults):
                raise InputError(f"{role}={short_repr(roles[role])} must be a reserved token. Add it to reserved=.")
        reject_combination("buckets", params, vocabulary=None, max_tokens=None, min_count=1)
        reject_combination("subwords", params, vocabulary=None, buckets=None, order="frequency")
        if params.subwords is not None:
            learned.check_options(params.max_tokens, reserved)
        if params.vocabulary is not None:
            params.vocabulary = with_reserved(params.vocabulary, params.analyzer, reserved, roles)
            params.analyzer = preserving(params.analyzer, params.vocabulary)
            if (size := len(params.vocabulary)) > (params.max_tokens or size):
                raise InputError(
                    f"The vocabulary has {size:,} ids, more than max_tokens. Shorten it, or remove max_tokens."
                )
        params.analyzers, params.needs_texts = [params.analyzer], params.buckets is None and params.vocabulary is None
        params.allowed_in_lists = frozenset(reserved if params._reserved_in_lists else ()) - {params.padding}

    @property
    def vocabulary_(self) -> Lexicon:
        """The tokens and their ids: a `Vocabulary`, or `Buckets`. Its length is the rows that an embedding needs."""
        return self._fitted().lexicon

    def extend(self, texts: Texts) -> Self:
        """Appends the new tokens that occur `min_count` times in `texts`. No existing id moves."""
        if not self.__sklearn_is_fitted__():
            return self.fit(texts)
        model, counts, left_out = self._fitted().extended(self._params(), texts, thread_count(self.threads))
        if left_out:
            warnings.warn(
                f"{left_out:,} new tokens stay unknown: the vocabulary is full at max_tokens={self.max_tokens:,}. "
                "Raise it with .set_params(max_tokens=...) and extend again.",
                stacklevel=2,
            )
        if model.params.vocabulary is not None and self.vocabulary is not None:
            self.vocabulary = model.params.vocabulary
        if (counted := self._counted) is not None:
            self._counted = counted.plus(model.params, [counts], counted.is_private or not model.knows_all(counts))
        return self._adopt(model, "file" if self._source == "file" else "fit")

    @accepts_xy
    def transform(self, texts: Texts) -> Sequences:
        """The ids of each text."""
        return self._fitted().transform(texts, self.threads)

    def encode(self, text: str) -> list[int]:
        """The ids of one text, as a list."""
        model = self._fitted()
        if (short := model.short_texts) is not None and (ids := short.one(text)) is not None:
            return ids
        if not (isinstance(text, str) or is_missing(text)):
            raise InputTypeError(f"encode takes one text, not {short_repr(text)}. For many, use .transform.")
        return model.transform([text], 1).tolist()[0]

    @accepts_xy
    def fit_transform(self, texts: Texts, y: object = None) -> Sequences:
        """As `fit` and then `transform`, but each text is read and analysed once."""
        sequences: Sequences = self._fit_transform(texts)
        return sequences

    def write(self, path: PathLike) -> None:
        """Writes a tokenizer.json, from which Hugging Face's tokenizers gives the same ids, or says why none can."""
        from lexarray.subwords.writing import tokenizer_json  # which few programs need

        if Path(path).suffix.lower() != ".json":
            raise InputError(f"write makes a tokenizer.json, not {Path(path).name}. Use that name, or .save.")
        write_text(path, tokenizer_json(self._fitted()))

    def decode(self, ids: Sequences | Array | Iterable[Sequence[int]], *, reserved: bool = True) -> list[str]:
        """A text for each row of ids, from Sequences, a padded array or lists.

        Padding is skipped. Without `reserved`, so are the other reserved tokens, such as those that open a row.
        If the padding id is a real token too, as in GPT-2, only a run of it at one end of rows of equal length is
        padding.
        """
        model = self._fitted()
        if not isinstance(ids, Sequences):
            rows = list(ids.tolist() if hasattr(ids, "tolist") else ids)
            if rows and not isinstance(rows[0], Iterable):
                raise InputTypeError(
                    "decode takes one row of ids for each text. Wrap a single row in a list: decode([ids])."
                )
            ids = model.without_padding(Sequences.from_lists(rows, len(model.lexicon)))
        return model.decode(ids, check_bool("reserved", reserved))


def with_plain_token_lists(encoder: Encoder) -> Encoder:
    """Makes it treat a reserved token in a token list as any other word, as Keras does."""
    encoder._reserved_in_lists = False
    return encoder
