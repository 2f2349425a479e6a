"""Builds an Encoder around a pretrained model's tokenizer."""

from collections.abc import Sequence
from typing import cast

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.encoder import PAD, Encoder
from lexarray.arrays.estimator import params_of
from lexarray.base.errors import InputError
from lexarray.base.options import check_bool, short_repr
from lexarray.base.types import PathLike
from lexarray.subwords.reading import read_tokenizer_file, tokenizer_from
from lexarray.subwords.scheme import SubwordScheme
from lexarray.subwords.special_tokens import choose_padding
from lexarray.subwords.tokenizer import Tokenizer
from lexarray.words.vocabulary import unpack_vocabulary


def read_tokenizer(
    source: PathLike,
    *,
    special_in_text: bool = False,
    framed: bool = True,
    end: str | Sequence[str] | None = None,
    padding: str | None = None,
    revision: str | None = None,
    threads: int | None = None,
) -> Encoder:
    """Reads a pretrained model's tokenizer. Texts are never truncated, even if the file sets a maximum length.

    Args:
        source: a tokenizer.json, a folder that contains one, or a model's name on the Hugging Face hub.
        special_in_text: match special tokens, such as [SEP], in the input text. Use it only for trusted texts.
        framed: add the model's start and end tokens to each text.
        end: a token, or a list of them, that ends each text in place of the model's end tokens. GPT-2 has none, so
            its training data needs `end="<|endoftext|>"`. It also applies under `framed=False`.
        padding: the padding token. By default it is the file's or, if the file has none, the end-of-text token.
        revision: a branch, tag or commit on the hub.
        threads: the number of threads. By default, all cores are used.

    Returns:
        An Encoder that produces the model's ids and needs no fit.

    Raises:
        NotFoundError: there is no such file or model, or it has no tokenizer.json.
        ReadError: the file is damaged, or uses a feature that lexarray does not implement.
        InputError: `end` or `padding` is not one of the tokens, or `revision` is given for a local path.
    """
    tokenizer = tokenizer_from(*read_tokenizer_file(source, revision), check_bool("special_in_text", special_in_text))
    encoder = encoder_from_tokenizer(tokenizer, check_bool("framed", framed), padding, end)
    params_of(encoder.set_params(threads=threads))  # validates threads
    return encoder


def encoder_from_tokenizer(
    tokenizer: Tokenizer, framed: bool, padding: str | None, end: str | Sequence[str] | None = None
) -> Encoder:
    start, own_end = ([tokenizer.tokens[i] for i in ids] if framed else [] for ids in (tokenizer.start, tokenizer.end))
    end = own_end if end is None else list(end) if isinstance(end, list | tuple) else [cast(str, end)]
    end = [_check_token("end", token, tokenizer) for token in end]
    padding = choose_padding(tokenizer) if padding is None else _check_token("padding", padding, tokenizer)
    roles = [token for token in (padding, tokenizer.unknown) if token is not None]
    reserved = sorted({*tokenizer.special, *tokenizer.unused, *roles, *start, *end}, key=tokenizer.table.find)
    return Encoder(
        Analyzer(SubwordScheme(tokenizer=tokenizer), lower=False, unify=()),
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
