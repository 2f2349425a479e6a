"""Opens a pretrained model's tokenizer, in any of the formats in which it may be published."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.base.types import PathLike
from lexarray.subwords.added_tokens import SpecialInText
from lexarray.subwords.conventions import Conventions
from lexarray.subwords.published import classes
from lexarray.subwords.published.conversion import convert
from lexarray.subwords.published.files import Format, PublishedFiles, explaining
from lexarray.subwords.published.settings import Settings
from lexarray.subwords.published.tiktoken_file import check_pattern
from lexarray.subwords.special_tokens import text_tokens
from lexarray.subwords.tokenizer import Tokenizer, get_tokenizer


class Published(NamedTuple):
    """A tokenizer, with what its settings say about padding."""

    tokenizer: Tokenizer
    padding: str | None
    conventions: Conventions


def read_published(
    files: PublishedFiles,
    config: Mapping[str, Any] | None,
    pattern: str | None,
    special_in_text: SpecialInText | None,
    end: list[str],
) -> Published:
    """Unless `special_in_text` says otherwise, texts produce no control token, which those of `end` are too."""
    if pattern is not None:
        check_pattern(pattern)
    settings = Settings(files, config)
    known = classes.class_of(settings)
    path = files.vocabulary(known.file if known else None)
    source, spec, kind, roles, conventions = convert(files, path, settings, pattern)
    with explaining(path, source, kind):
        if special_in_text is None:
            special_in_text = not settings.flag("split_special_tokens") and text_tokens(spec, [*roles.values(), *end])
        tokenizer = get_tokenizer(source, special_in_text, spec)
    if isinstance(special_in_text, tuple) and (others := sorted(set(special_in_text) - set(tokenizer.special))):
        raise InputError(
            f"special_in_text lists {short_repr(others[0])}, which is not a special token of this tokenizer. "
            f"Those are {short_repr(tokenizer.special)}."
        )
    return Published(tokenizer, roles.get("pad_token") or None, conventions)


def tokenizer_from(source: bytes, path: PathLike) -> Tokenizer:
    """Compiles a tokenizer.json by itself, with no special token in texts. `path` is only used in error messages."""
    with explaining(path, source, Format.TOKENIZER_JSON):
        return get_tokenizer(source, False)
