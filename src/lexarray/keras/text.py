"""Keras's functions that tokenize or hash a single text."""

import hashlib
from collections.abc import Callable, Iterable

from lexarray.base.options import check_choice
from lexarray.words.compatible_schemes import KERAS_FILTERS, keras_words
from lexarray.words.scheme import TokenizeFunction


def text_to_word_sequence(
    input_text: str, filters: Iterable[str] = KERAS_FILTERS, lower: bool = True, split: str = " "
) -> list[str]:
    """Splits a text into words, as Keras does.

    Args:
        input_text: the text.
        filters: characters that are removed, and that separate words.
        lower: lowercase the text.
        split: the separator between words.

    Returns:
        The words.
    """
    return keras_words(input_text, filters if isinstance(filters, str) else "".join(filters), lower, split)


def one_hot(
    input_text: str,
    n: int,
    filters: Iterable[str] = KERAS_FILTERS,
    lower: bool = True,
    split: str = " ",
    analyzer: TokenizeFunction | None = None,
) -> list[int]:
    """Hashes the words of a text with MD5. Unlike in Keras, the result is the same in every process.

    Args:
        input_text: the text.
        n: the size of the hashing space.
        filters: characters that are removed, and that separate words.
        lower: lowercase the text.
        split: the separator between words.
        analyzer: a function from a text to its words, in place of `filters`, `lower` and `split`.

    Returns:
        An id from 1 to n - 1 for each word. Different words can have the same id.
    """
    return hashing_trick(input_text, n, None, filters, lower, split, analyzer)


def hashing_trick(
    text: str,
    n: int,
    hash_function: Callable[[str], int] | str | None = None,
    filters: Iterable[str] = KERAS_FILTERS,
    lower: bool = True,
    split: str = " ",
    analyzer: TokenizeFunction | None = None,
) -> list[int]:
    """Hashes the words of a text.

    Args:
        text: the text.
        n: the size of the hashing space.
        hash_function: a function from a word to an integer, or "md5", which is the default.
        filters: characters that are removed, and that separate words.
        lower: lowercase the text.
        split: the separator between words.
        analyzer: a function from a text to its words, in place of `filters`, `lower` and `split`.

    Returns:
        An id from 1 to n - 1 for each word. Different words can have the same id.
    """
    if not callable(hash_function):
        check_choice("hash_function (unless it is a function)", hash_function or "md5", ["md5"])
        hash_function = _md5
    words = text_to_word_sequence(text, filters, lower, split) if analyzer is None else analyzer(text)
    return [1 + hashed % (n - 1) for hashed in map(hash_function, words)]


def _md5(word: str) -> int:
    return int.from_bytes(hashlib.md5(str(word).encode("utf-8", "surrogatepass"), usedforsecurity=False).digest())
