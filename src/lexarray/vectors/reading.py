"""lx.read_vectors: reads the word vector files of other tools."""

import codecs
import shutil
import tempfile
from collections.abc import Iterable, Mapping

from lexarray.analysis.analyzer import Analyzer
from lexarray.base import options
from lexarray.base.archives import decompressed, peek
from lexarray.base.errors import InputError, ReadError
from lexarray.base.file_signatures import advice_for, is_safetensors
from lexarray.base.types import PathLike
from lexarray.vectors import analyzer_file, fasttext_format, word2vec_format
from lexarray.vectors.word_vectors import WordVectors, restore_analyzer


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
    """Reads word2vec text or binary, GloVe text, or fastText .vec or .bin files, compressed or not.

    Args:
        path: the file. Its format is detected from its contents.
        limit: stop after this many words.
        only: keep just these words, such as a Vocabulary. A fastText .bin also gives vectors to the unseen ones.
        analyzer: how `embed` tokenizes texts. The default is the analyzer that `WordVectors.write` recorded, or else
            plain words, lowercased if nearly all of the file's words are. A dict changes options of that default.
        encoding: the encoding of the words.
        errors: how to handle words that cannot be decoded, as in `bytes.decode`.
        mmap: memory-map the n-gram table of a fastText .bin. The file must then not be modified.

    Returns:
        The vectors, in the order of the file.

    Raises:
        InputError: if an option is invalid.
        ReadError: if the file is damaged or has another format.
    """
    limit = options.check_optional_int("limit", limit)
    wanted = None if only is None else dict.fromkeys(options.check_strings("only", only))
    try:
        codecs.lookup_error(errors)
        encoding = codecs.lookup(encoding).name
    except LookupError as error:
        raise InputError(f'{error}. Try encoding="utf-8" or "cp949", and errors="strict" or "replace".') from None

    def decode(word: bytes, location: str) -> str:
        try:
            return word2vec_format.unescape(word.decode(encoding, errors))
        except UnicodeError:
            raise InputError(
                f"{location} has the word {options.short_repr(word)}, which is not {encoding}. Pass encoding=... or "
                'errors="replace" to lx.read_vectors; lexarray similar takes --encoding and --errors replace'
            ) from None

    try:
        with open(path, "rb") as raw, decompressed(raw, "") as (file, _):
            head = peek(file)
            if advice := advice_for(head):
                raise InputError(advice[0].lower() + advice[1:])
            if is_safetensors(head):
                raise InputError("it is a safetensors file. If lexarray saved it, open it with lx.load")
            if not head.startswith(fasttext_format.MAGIC):
                words, matrix, ngrams = *word2vec_format.read(file, decode, limit, wanted), None
            elif file is raw:
                words, matrix, ngrams = fasttext_format.read(file, decode, limit, wanted, keep_mapped=mmap)
            else:
                with tempfile.TemporaryFile() as copy:
                    shutil.copyfileobj(file, copy)
                    copy.flush()
                    words, matrix, ngrams = fasttext_format.read(copy, decode, limit, wanted, keep_mapped=True)
    except ValueError as error:
        raise ReadError(f"{path} cannot be read as word vectors: {error}.") from None
    if not isinstance(analyzer, Mapping | None):
        return WordVectors(words, matrix, analyzer=analyzer, _char_ngrams=ngrams)
    vectors = WordVectors(words, matrix, analyzer=analyzer_file.default_analyzer(words), _char_ngrams=ngrams)
    restore_analyzer(vectors, path, analyzer or {})
    return vectors
