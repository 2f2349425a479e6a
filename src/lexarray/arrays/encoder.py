"""Texts to sequences of ids, and back."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.counting import CountingEstimator
from lexarray.arrays.encoder_model import EncoderModel
from lexarray.arrays.encoder_plan import PAD, UNKNOWN, EncoderPlan
from lexarray.arrays.fixed_vocabulary import kept_whole
from lexarray.arrays.sequences import Sequences
from lexarray.base.atomic_write import write_text
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import thread_count
from lexarray.base.options import check_bool, short_repr
from lexarray.base.state import State
from lexarray.base.types import Array, PathLike, Texts
from lexarray.words.columns import is_missing
from lexarray.words.vocabulary import Lexicon


class Encoder(CountingEstimator[EncoderPlan, EncoderModel]):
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
        reserved_in_lists: a reserved token in a token list gets its id, unless it is the padding.
        subwords: "bpe" learns `max_tokens` pieces, 30,000 by default, that spell every token of the analyzer. A piece
            needs `min_count` occurrences and, unless that is given as 1, two different texts.
        threads: by default, all cores.

    >>> encoder = Encoder().fit(["red fox", "red hen"])
    >>> encoder.transform(["red shy fox"]).tolist()
    [[2, 1, 3]]
    """

    _kind, _plan_type, _model_type = "Encoder", EncoderPlan, EncoderModel
    _used_without_fit = "threads", "max_tokens", "min_count", "order"  # by `extend`

    def __init__(
        self,
        analyzer: Analyzer | None = None,
        *,
        max_tokens: int | None = None,
        min_count: int | None = None,
        order: str = "frequency",
        reserved: Sequence[str] = (PAD, UNKNOWN),
        vocabulary: Iterable[str] | None = None,
        buckets: int | None = None,
        padding: str = PAD,
        unknown: str | None = UNKNOWN,
        start: str | Sequence[str] | None = None,
        end: str | Sequence[str] | None = None,
        reserved_in_lists: bool = True,
        subwords: str | None = None,
        threads: int | None = None,
    ) -> None:
        self.analyzer = analyzer
        self.max_tokens = max_tokens
        self.min_count = min_count
        self.order = order
        self.reserved = reserved
        self.vocabulary = kept_whole(vocabulary)
        self.buckets = buckets
        self.padding = padding
        self.unknown = unknown
        self.start = start
        self.end = end
        self.reserved_in_lists = reserved_in_lists
        self.subwords = subwords
        self.threads = threads
        self._check()

    def _restore(self, state: State) -> None:
        super()._restore(state)
        # With nothing to learn, it follows from its options, as it did before it was saved.
        if self._model is not None and not self._model.plan.learns:
            self._model, self._ready_made = None, self._model

    def _note_loaded(self) -> None:
        if self._model is not None:
            super()._note_loaded()

    @property
    def vocabulary_(self) -> Lexicon:
        """The tokens and their ids: a `Vocabulary`, or `Buckets`. Its length is the rows that an embedding needs."""
        return self._fitted().lexicon

    def extend(self, texts: Texts) -> Self:
        """Appends the new tokens that occur `min_count` times in `texts`. No existing id moves."""
        if not self.__sklearn_is_fitted__():
            return self.fit(texts)
        threads = thread_count(self.threads)
        model, counts, left_out = self._fitted().extended(self._plan(), texts, threads)
        if left_out:
            warnings.warn(
                f"{left_out:,} new tokens stay unknown: the vocabulary is full at max_tokens={self.max_tokens:,}. "
                "Raise it with .set_params(max_tokens=...) and extend again.",
                stacklevel=2,
            )
        if model.plan.vocabulary is not None and self.vocabulary is not None:
            self.vocabulary = model.plan.vocabulary
        if (counted := self._counted) is not None:
            self._counted = counted.plus(model.plan, [counts], counted.is_private or not model.knows_all(counts))
        self._model = model
        return self

    @accepts_xy
    def transform(self, texts: Texts) -> Sequences:
        """The ids of each text."""
        model = self._fitted()
        if (short := model.short_texts) is not None and (arrays := short.few(texts)) is not None:
            return model.as_framed(*arrays)
        return model.transform(texts, thread_count(self.threads))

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
        if not (plan := self._plan()).learns:
            return self.transform(self._fit_without_learning(plan, texts))
        model, counts, sequences = EncoderModel.learned_from(plan, texts, thread_count(self.threads))
        self._adopt(model, [counts])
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
