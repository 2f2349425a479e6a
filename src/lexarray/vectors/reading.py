"""lx.read_vectors: other tools' files of word vectors."""

import codecs
import contextlib
import shutil
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterable
from typing import IO

import numpy as np

from lexarray.analysis.analyzer import Analyzer
from lexarray.base import options
from lexarray.base.archives import decompressed, peek
from lexarray.base.errors import InputError, LexarrayError, ReadError
from lexarray.base.signatures import advice_for, is_safetensors
from lexarray.base.types import Floats, PathLike
from lexarray.vectors import analyzer_file, fasttext_format, word2vec_format
from lexarray.vectors.word_vectors import WordVectors


def read_vectors(
    path: PathLike,
    *,
    limit: int | None = None,
    only: Iterable[str] | None = None,
    analyzer: Analyzer | None = None,
    encoding: str = "utf-8",
    errors: str = "strict",
    mmap: bool = False,
) -> WordVectors:
    """Reads word2vec text or binary, GloVe text, or fastText .vec or .bin; packed or not.

    Args:
        limit: stop after this many words.
        only: keep just these words; a Vocabulary will do. A fastText .bin gives vectors to unseen ones too.
        analyzer: how `embed` cuts texts. By default as `WordVectors.write` recorded, or else into words, lower-cased
            if nearly all of the file's words are.
        encoding, errors: how words are decoded, as in `bytes.decode`.
        mmap: leave a fastText .bin's n-gram table in its file, which then must not be written to.
    """
    limit = options.check_optional_int("limit", limit)
    encoding, errors = _decoding(encoding, errors)
    wanted = None if only is None else dict.fromkeys(options.check_strings("only", only))

    def decode(word: bytes, place: str) -> str:
        try:
            return word2vec_format.unescape(word.decode(encoding, errors))
        except UnicodeError:
            raise InputError(
                f"{place} has the word {options.short_repr(word)}, which is not {encoding}. "
                'Pass encoding=... or errors="replace" to lx.read_vectors; lexarray similar takes --encoding and '
                "--errors replace"
            ) from None

    try:
        with open(path, "rb") as raw, decompressed(raw, "") as (file, _), contextlib.ExitStack() as stack:
            if advice := advice_for(start := peek(file)):
                raise InputError(advice[0].lower() + advice[1:])
            if is_safetensors(start):
                raise InputError("it is a safetensors file. If lexarray saved it, open it with lx.load")
            if not start.startswith(fasttext_format.MAGIC):
                words, matrix, ngrams = *_read_word2vec(file, decode, limit, wanted), None
            else:
                if is_private := file is not raw:
                    shutil.copyfileobj(file, file := stack.enter_context(tempfile.TemporaryFile()))
                    file.flush()
                words, matrix, ngrams = fasttext_format.read(file, decode, limit, wanted, mmap or is_private)
    except ValueError as error:
        raise ReadError(f"{path} cannot be read as word vectors: {error}.") from None
    if analyzer is not None:
        return WordVectors(words, matrix, analyzer=analyzer, _char_ngrams=ngrams)
    vectors = WordVectors(words, matrix, analyzer=analyzer_file.default_analyzer(words), _char_ngrams=ngrams)
    try:
        if (state := analyzer_file.read(path)) is None:
            vectors._lacks_analyzer = ngrams is None and analyzer_file.are_morphemes(words)
        else:
            vectors._restore_analyzer_file(state)
    except LexarrayError:  # it may need the user's function, or Kiwi. Looking words up does not.
        vectors._lacks_analyzer = True
    return vectors


def _decoding(encoding: str, errors: str) -> tuple[str, str]:
    try:
        codecs.lookup_error(errors)
        return codecs.lookup(encoding).name, errors
    except LookupError as error:
        raise InputError(f'{error}. Try encoding="utf-8" or "cp949", and errors="strict" or "replace".') from None


def _read_word2vec(
    file: IO[bytes], decode: Callable[[bytes, str], str], limit: int | None, only: Collection[str] | None
) -> tuple[list[str], Floats]:
    dim, entries = word2vec_format.entries(file)
    words: dict[str, None] = {}
    cells, repeated = bytearray(), []
    with np.errstate(over="ignore"):
        for place, spelling, parse in entries:
            word = decode(spelling, place)
            if word in words:
                repeated.append(word)
            elif only is None or word in only:
                try:
                    vector = parse()
                except ValueError as error:
                    raise InputError(f"{place} is not a word and {dim} numbers ({str(error)[:100]})") from None
                if not np.isfinite(vector).all():
                    raise InputError(f"{place} holds numbers that are not finite. Remove it")
                words[word] = None
                cells += vector.tobytes()
                if len(words) in (limit, None if only is None else len(only)):
                    break
    if repeated:
        warnings.warn(
            f"Some words are listed more than once, and keep their first vector: {options.short_repr(repeated)}",
            stacklevel=3,
        )
    return list(words), np.frombuffer(cells, np.float32).reshape(-1, dim)
