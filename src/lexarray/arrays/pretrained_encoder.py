"""lx.read_tokenizer"""

from pathlib import Path

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.encoder import PAD, Encoder
from lexarray.arrays.estimator import params_of
from lexarray.arrays.fixed_vocabulary import looks_like_padding
from lexarray.base import options
from lexarray.base.errors import InputError, NotFoundError, ReadError
from lexarray.base.hub import Repository
from lexarray.base.signatures import advice_for
from lexarray.base.types import PathLike
from lexarray.subwords.json_object import UnsupportedError
from lexarray.subwords.scheme import SubwordScheme
from lexarray.subwords.tokenizer import MAX_FILE_BYTES, Tokenizer, get_tokenizer
from lexarray.words.vocabulary import unpack_vocabulary


def read_tokenizer(
    source: PathLike,
    *,
    special_in_text: bool = False,
    framed: bool = True,
    padding: str | None = None,
    revision: str | None = None,
    threads: int | None = None,
) -> Encoder:
    """An Encoder with the ids of a pretrained model's tokenizer. No text is truncated, whatever its file says.

    Args:
        source: a tokenizer.json, a folder that holds one, or a model's name on the Hugging Face hub.
        special_in_text: let a text spell special tokens, such as [SEP]. Only for texts that you trust.
        framed: add the tokens that open and close each text for this model.
        padding: the token that pads. By default the file's; without one, the token that ends texts.
        revision: a branch, tag or commit on the hub.
    """
    path = Path(source).expanduser()
    if not path.exists() or path.is_dir():
        if (found := Repository(source, revision).file("tokenizer.json")) is None:
            raise NotFoundError(
                f"{source} has no tokenizer.json. Check the name, or make one from its other files with "
                "transformers.AutoTokenizer.from_pretrained(model).save_pretrained(folder)."
            )
        path = found
    elif revision is not None:
        raise InputError(f"{source} is a file, which has no revisions. Leave out revision.")
    with path.open("rb") as file:
        tokenizer = tokenizer_from(
            file.read(MAX_FILE_BYTES + 1), path, options.check_bool("special_in_text", special_in_text)
        )
    encoder = encoder_of(tokenizer, options.check_bool("framed", framed), padding).set_params(threads=threads)
    params_of(encoder)
    return encoder


def tokenizer_from(source: bytes, path: PathLike, special_in_text: bool = False) -> Tokenizer:
    """`path` names the file in errors."""
    try:
        return get_tokenizer(source, special_in_text)
    except UnsupportedError as error:
        raise ReadError(f"{path} needs what lexarray does not implement: {error}. Use tokenizers for it.") from None
    except ValueError as error:
        if (advice := advice_for(source[:512])) and "read_tokenizer" not in advice:
            raise ReadError(f"{path} is not a tokenizer.json. {advice}.") from None
        raise ReadError(
            f"{path} is not a tokenizer.json, or it is damaged ({error}). Pass the model's file of that name, or "
            "copy it again. What lexarray saved opens with lx.load."
        ) from None


def encoder_of(tokenizer: Tokenizer, framed: bool, padding: str | None) -> Encoder:
    start, end = ([tokenizer.tokens[at] for at in side if framed] for side in (tokenizer.start, tokenizer.end))
    if padding is None:
        padding = _padding_of(tokenizer)
    elif not isinstance(padding, str) or tokenizer.table.find(padding) < 0:
        raise InputError(
            f"padding={options.short_repr(padding)} is not one of this tokenizer's tokens. Name one that is."
        )
    roles = [token for token in (padding, tokenizer.unknown) if token is not None]
    reserved = sorted({*tokenizer.special, *tokenizer.unused, *roles, *start, *end}, key=tokenizer.table.find)
    vocabulary = unpack_vocabulary(tokenizer.table.packed(), list(map(tokenizer.table.find, reserved)))
    return Encoder(
        Analyzer(SubwordScheme(tokenizer=tokenizer), lower=False, unify=()),
        vocabulary=vocabulary,
        reserved=reserved,
        padding=PAD if padding is None else padding,
        unknown=tokenizer.unknown,
        start=start[0] if len(start) == 1 else start or None,
        end=end[0] if len(end) == 1 else end or None,
    )


def _padding_of(tokenizer: Tokenizer) -> str | None:
    """Models without a token for it are padded with the one that ends their texts, under a mask."""
    named = [tokenizer.padding, *filter(looks_like_padding, tokenizer.special), PAD, "[PAD]"]
    named += [token for token in tokenizer.tokens[:1] if token.strip() == PAD]  # as `write` hides it from texts
    ending = [token for token in ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>") if token in tokenizer.special]
    wanted = [*named, *ending, *tokenizer.special[:1]]
    return next((token for token in wanted if isinstance(token, str) and tokenizer.table.find(token) >= 0), None)
