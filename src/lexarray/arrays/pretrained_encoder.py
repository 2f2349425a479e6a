"""Builds an Encoder around a pretrained model's tokenizer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.encoder import PAD, Encoder
from lexarray.arrays.estimator import params_of
from lexarray.base.errors import InputError
from lexarray.base.options import check_bool, short_repr
from lexarray.base.types import PathLike
from lexarray.subwords.conventions import Conventions
from lexarray.subwords.published.files import PublishedFiles
from lexarray.subwords.reading import read_published
from lexarray.subwords.scheme import SubwordScheme
from lexarray.subwords.special_tokens import check_special_in_text, choose_padding
from lexarray.subwords.tokenizer import Tokenizer
from lexarray.words.vocabulary import unpack_vocabulary


def read_tokenizer(
    source: PathLike,
    *,
    special_in_text: bool | Iterable[str] | None = None,
    framed: bool = True,
    end: str | Sequence[str] | None = None,
    padding: str | None = None,
    pattern: str | None = None,
    config: Mapping[str, Any] | None = None,
    revision: str | None = None,
    threads: int | None = None,
) -> Encoder:
    """Reads a pretrained model's tokenizer. Texts are never truncated, even if the file sets a maximum length.

    Args:
        source: a model's folder, its name on the Hugging Face hub, or a file: a tokenizer.json, vocab.txt, vocab.json,
            SentencePiece .model or .tiktoken file. Settings are read from the tokenizer_config.json beside it.
        special_in_text: the special tokens that are matched in the input text: a list, True for all, or False for none.
            By default, those that are not control tokens, such as emoticons. Match [SEP] only in trusted texts.
        framed: add the model's start and end tokens to each text.
        end: a token, or a list of them, that ends each text in place of the model's end tokens. GPT-2 has none, so
            its training data needs `end="<|endoftext|>"`. It also applies under `framed=False`.
        padding: the padding token. By default it is the model's or, if it has none, the end-of-text token.
        pattern: how a .tiktoken file's texts are split: its encoding's name, such as "cl100k_base", or a regular
            expression.
        config: settings that replace those of tokenizer_config.json, such as `{"add_prefix_space": True}`.
        revision: a branch, tag or commit on the hub.
        threads: the number of threads. By default, all cores are used.

    Returns:
        An Encoder that produces the model's ids and needs no fit.

    Raises:
        NotFoundError: there is no such file or model, or it has no tokenizer.
        ReadError: a file is damaged or ambiguous, or uses a feature that lexarray does not implement.
        InputError: an option names a token that the tokenizer lacks, or does not apply to the source.
    """
    framed = check_bool("framed", framed)
    matched = None if special_in_text is None else check_special_in_text(special_in_text)
    end_tokens: list[Any] | None = None if end is None else list(end) if isinstance(end, list | tuple) else [end]
    published = read_published(PublishedFiles(source, revision), config, pattern, matched, end_tokens or [])
    padding = published.padding if padding is None else padding
    encoder = encoder_from_tokenizer(published.tokenizer, framed, padding, end_tokens, published.conventions)
    params_of(encoder.set_params(threads=threads))  # validates threads
    return encoder


def encoder_from_tokenizer(
    tokenizer: Tokenizer,
    framed: bool,
    padding: str | None,
    end: list[str] | None = None,
    conventions: Conventions | None = None,
) -> Encoder:
    start, own_end = ([tokenizer.tokens[i] for i in ids] if framed else [] for ids in (tokenizer.start, tokenizer.end))
    end = own_end if end is None else [_check_token("end", token, tokenizer) for token in end]
    padding = choose_padding(tokenizer) if padding is None else _check_token("padding", padding, tokenizer)
    roles = [token for token in (padding, tokenizer.unknown) if token is not None]
    reserved = sorted({*tokenizer.special, *tokenizer.unused, *roles, *start, *end}, key=tokenizer.table.find)
    return Encoder(
        Analyzer(SubwordScheme(tokenizer=tokenizer, conventions=conventions or Conventions()), lower=False, unify=()),
        vocabulary=unpack_vocabulary(tokenizer.table.packed(), list(map(tokenizer.table.find, reserved))),
        reserved=reserved,
        padding=PAD if padding is None else padding,
        unknown=tokenizer.unknown,
        start=start[0] if len(start) == 1 else start or None,
        end=end[0] if len(end) == 1 else end or None,
    )


def _check_token(option: str, token: object, tokenizer: Tokenizer) -> str:
    if not isinstance(token, str) or tokenizer.table.find(token) < 0:
        examples = f", such as {' or '.join(map(short_repr, tokenizer.special[:4]))}" if tokenizer.special else ""
        raise InputError(f"{option}={short_repr(token)} is not one of this tokenizer's tokens. Pass one{examples}.")
    return token
